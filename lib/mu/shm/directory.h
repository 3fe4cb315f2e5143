/* SPDX-License-Identifier: MIT */
/* Turns the names that tasks share into numbers: of domains, and of atomic segments. */
#ifndef LIB_MU_SHM_DIRECTORY_H
#define LIB_MU_SHM_DIRECTORY_H

#include <softmu/layout.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define MU_MAX_KEYS 1024

struct mu_name {
	uint64_t serial; /* order of creation; 0 while the entry is free */
	uint64_t hash;
	uint64_t bytes;
	uint64_t users;
};

/*
 * The node's lock guards the directory. A single store to .serial creates or destroys an entry.
 * Entry 0 of each table is not used: domain 0 and its atomic segment 0 are the job's own.
 */
struct mu_directory {
	uint64_t last_serial;
	struct mu_name domains[MU_MAX_DOMAINS];
	struct mu_name keys[MU_MAX_KEYS + 1];
};

/* The n-th time that each task enters a name, they all get the same domain. */
int mu_directory_enter_domain(const char *name);

/* Frees the domain's segments if the caller is the last to leave, or if @others_are_gone. */
void mu_directory_leave_domain(uint32_t domain, bool others_are_gone);

/* Zeroed atomic pages, shared by all who hold the same key. */
int mu_directory_get_words(const char *key, size_t bytes, void **words);
int mu_directory_put_words(void *words);

#endif
