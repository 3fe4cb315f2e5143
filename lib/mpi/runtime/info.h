/* SPDX-License-Identifier: MIT */
/* An info object is a list of pairs, in the order of their insertion. It needs no MPI_Init(). */
#ifndef LIB_MPI_RUNTIME_INFO_H
#define LIB_MPI_RUNTIME_INFO_H

#include "lib/mpi/runtime/error.h"

struct info {
	struct object object;
	pthread_mutex_t lock;
	struct pair *pairs;
	int nr_pairs;
};

extern struct info info_env;
extern struct object_table info_table;

/* Fills info_env on first use, and again once the job is known. Other objects are left alone. */
int info_prepare(const struct info *info);

int info_create(struct info **info);
int info_duplicate(struct info *info, struct info **copy);
int info_free(struct info *info);

/* Returns @err, and frees @made if that is an error. */
int info_keep_unless(int err, struct info *made);

int check_info_key(const char *key);
int check_info_value(const char *value);

int info_set(struct info *info, const char *key, const char *value);
int info_delete(struct info *info, const char *key);
int info_count(struct info *info);
int info_read_key(struct info *info, int n, char *key);

/*
 * Returns whether @key is there. If so, this copies what fits of its value into @capacity bytes,
 * with a terminator, and sets *@length, unless that is NULL, to the whole value's length.
 */
bool info_read(struct info *info, const char *key, char *value, size_t capacity, int *length);

/* Begins the hints of a communicator, a window or a file. */
int info_create_with_memory_kinds(struct info **info);

/* Sets MPI_INFO_ENV's keys. Without @argv, the command is the one that the kernel knows. */
int info_describe_process(struct info *info, int argc, char *argv[]);

#endif
