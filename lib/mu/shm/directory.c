// SPDX-License-Identifier: MIT
#include "lib/mu/shm/directory.h"

#include <errno.h>
#include <softmu/atomic.h>
#include <string.h>
#include <sys/mman.h>

#include "lib/mu/shm/node.h"
#include "lib/mu/shm/node_lock.h"
#include "lib/util/error.h"
#include "lib/util/hash.h"

#define MAX_WORDS_BYTES (mu_segment_offset(1) - sizeof(struct mu_atomic_header))

/* The node's lock guards these two private tables as well as the directory. */
static uint64_t entered[MU_MAX_DOMAINS]; /* the serial that each domain had when we entered it */
static struct {
	struct mu_atomic_header *pages;
	uint64_t refs;
} opened[MU_MAX_KEYS + 1];

static struct mu_directory *lock_directory(void)
{
	mu_node_lock();
	return &mu_node.shared->directory;
}

static uint64_t hash_name(const char *name)
{
	return fnv1a_hash(FNV1A_START, name, strlen(name));
}

/* Returns the new entry's number, or 0 if the table is full. */
static int add_name(struct mu_directory *directory, struct mu_name *table, int count,
		    struct mu_name name)
{
	for (int i = 1; i < count; i++) {
		if (table[i].serial)
			continue;
		table[i] = name;
		mu_l2_store(&table[i].serial, ++directory->last_serial);
		return i;
	}
	return 0;
}

static int oldest_unentered(const struct mu_name *domains, uint64_t hash)
{
	int found = 0;

	for (int i = 1; i < MU_MAX_DOMAINS; i++) {
		if (!domains[i].serial || domains[i].hash != hash || domains[i].serial == entered[i])
			continue;
		if (!found || domains[i].serial < domains[found].serial)
			found = i;
	}
	return found;
}

int mu_directory_enter_domain(const char *name)
{
	struct mu_name wanted = { .hash = hash_name(name), .users = mu_node.job.nr_local_ranks };
	struct mu_directory *directory = lock_directory();
	int domain = oldest_unentered(directory->domains, wanted.hash);

	if (!domain)
		domain = add_name(directory, directory->domains, MU_MAX_DOMAINS, wanted);
	if (domain)
		entered[domain] = directory->domains[domain].serial;
	mu_node_unlock();
	if (!domain)
		return fail(-ENOSPC, "the job has %d clients that some task has yet to destroy",
			    MU_MAX_DOMAINS - 1);
	return domain;
}

void mu_directory_leave_domain(uint32_t domain, bool others_are_gone)
{
	struct mu_directory *directory = lock_directory();
	uint32_t first = mu_segment(domain, 0, 0);

	if (!--directory->domains[domain].users || others_are_gone) {
		mu_node.backing->free(mu_node.fd, first, first + MU_DOMAIN_SEGMENTS - 1);
		mu_l2_store(&directory->domains[domain].serial, 0);
	}
	mu_node_unlock();
}

static void free_key_if_unused(struct mu_directory *directory, int id)
{
	uint32_t segment = mu_segment(0, MU_SEGMENT_ATOMIC, id);

	if (directory->keys[id].users)
		return;
	mu_node.backing->free(mu_node.fd, segment, segment);
	mu_l2_store(&directory->keys[id].serial, 0);
}

static int get_key(struct mu_directory *directory, const char *key, size_t bytes)
{
	struct mu_name wanted = { .hash = hash_name(key), .bytes = bytes };
	struct mu_name *keys = directory->keys;
	int id = MU_MAX_KEYS;

	while (id && !(keys[id].serial && keys[id].hash == wanted.hash))
		id--;
	if (!id)
		id = add_name(directory, keys, MU_MAX_KEYS + 1, wanted);
	if (!id)
		return fail(-ENOMEM, "the job already has %d keys of atomic words", MU_MAX_KEYS);
	if (keys[id].bytes != bytes)
		return fail(-EINVAL, "key \"%s\" is in use with another size", key);
	if (!opened[id].refs)
		opened[id].pages = mu_atomic_open(0, id, bytes, key);
	if (!opened[id].pages) {
		free_key_if_unused(directory, id);
		return -ENOMEM;
	}
	opened[id].refs++;
	keys[id].users++;
	return id;
}

int mu_directory_get_words(const char *key, size_t bytes, void **words)
{
	struct mu_directory *directory;
	int id;

	if (bytes > MAX_WORDS_BYTES)
		return fail(-ENOMEM, "atomic words under one key take less than 1 GiB");
	directory = lock_directory();
	id = get_key(directory, key, sizeof(struct mu_atomic_header) + bytes);
	if (id > 0)
		*words = opened[id].pages + 1;
	mu_node_unlock();
	return id > 0 ? 0 : id;
}

int mu_directory_put_words(void *words)
{
	struct mu_directory *directory = lock_directory();
	int id = MU_MAX_KEYS;

	while (id && !(opened[id].refs && opened[id].pages + 1 == words))
		id--;
	if (id) {
		if (!--opened[id].refs)
			munmap(opened[id].pages, directory->keys[id].bytes);
		directory->keys[id].users--;
		free_key_if_unused(directory, id);
	}
	mu_node_unlock();
	return id ? 0 : fail(-EINVAL, "%p is not the start of atomic words of this task", words);
}
