// SPDX-License-Identifier: MIT
/* Info objects: setting, reading and copying their pairs. */
#include "lib/mpi/runtime/info.h"

#include <stdlib.h>
#include <string.h>

#include "lib/mpi/runtime/process.h"

struct pair {
	struct pair *next;
	const char *value; /* follows the key */
	char key[];
};

struct object_table info_table;
struct info info_env = { .lock = PTHREAD_MUTEX_INITIALIZER };

/* Returns the pointer to @key's pair, or to the NULL at the list's end. */
static struct pair **find_pair(struct info *info, const char *key)
{
	struct pair **at = &info->pairs;

	while (*at && strcmp((*at)->key, key) != 0)
		at = &(*at)->next;
	return at;
}

int info_set(struct info *info, const char *key, const char *value)
{
	size_t key_bytes = strlen(key) + 1, value_bytes = strlen(value) + 1;
	struct pair *pair = malloc(sizeof(*pair) + key_bytes + value_bytes);
	struct pair **at, *old;

	if (!pair)
		return fail_memory();
	memcpy(pair->key, key, key_bytes);
	pair->value = memcpy(pair->key + key_bytes, value, value_bytes);

	pthread_mutex_lock(&info->lock);
	at = find_pair(info, key);
	old = *at;
	pair->next = old ? old->next : NULL;
	*at = pair;
	info->nr_pairs += !old;
	pthread_mutex_unlock(&info->lock);
	free(old);
	return MPI_SUCCESS;
}

int info_prepare(const struct info *info)
{
	static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
	static bool filled, knew_job;
	bool knows_job;
	int err = MPI_SUCCESS;

	if (info != &info_env)
		return MPI_SUCCESS;
	pthread_mutex_lock(&lock);
	knows_job = process.state != STATE_UNINITIALIZED;
	if (!filled || knows_job != knew_job) {
		err = info_describe_process(&info_env, 0, NULL);
		filled = !err;
		knew_job = knows_job;
	}
	pthread_mutex_unlock(&lock);
	return err;
}

int info_create(struct info **info)
{
	*info = table_add(&info_table, sizeof(**info), KIND_INFO);
	if (!*info)
		return fail_memory();
	pthread_mutex_init(&(*info)->lock, NULL);
	return MPI_SUCCESS;
}

int info_free(struct info *info)
{
	if (info == &info_env)
		return fail(MPI_ERR_INFO, "info is MPI_INFO_ENV");
	for (struct pair *pair = info->pairs, *next; pair; pair = next) {
		next = pair->next;
		free(pair);
	}
	pthread_mutex_destroy(&info->lock);
	table_remove(&info_table, &info->object);
	return MPI_SUCCESS;
}

int info_keep_unless(int err, struct info *made)
{
	if (err)
		info_free(made);
	return err;
}

int check_info_key(const char *key)
{
	if (!key || !*key)
		return fail(MPI_ERR_INFO_KEY, "key is %s", key ? "empty" : "NULL");
	if (strnlen(key, MPI_MAX_INFO_KEY + 1) > MPI_MAX_INFO_KEY)
		return fail(MPI_ERR_INFO_KEY, "key is longer than %d", MPI_MAX_INFO_KEY);
	return MPI_SUCCESS;
}

int check_info_value(const char *value)
{
	if (!value)
		return fail(MPI_ERR_INFO_VALUE, "value is NULL");
	if (strnlen(value, MPI_MAX_INFO_VAL + 1) > MPI_MAX_INFO_VAL)
		return fail(MPI_ERR_INFO_VALUE, "value is longer than %d", MPI_MAX_INFO_VAL);
	return MPI_SUCCESS;
}

int info_delete(struct info *info, const char *key)
{
	struct pair **at, *pair;

	pthread_mutex_lock(&info->lock);
	at = find_pair(info, key);
	pair = *at;
	if (pair) {
		*at = pair->next;
		info->nr_pairs--;
	}
	pthread_mutex_unlock(&info->lock);
	if (!pair)
		return fail(MPI_ERR_INFO_NOKEY, "key \"%s\" is not in info", key);
	free(pair);
	return MPI_SUCCESS;
}

int info_read_key(struct info *info, int n, char *key)
{
	const struct pair *pair;

	pthread_mutex_lock(&info->lock);
	pair = info->pairs;
	for (int i = 0; pair && i < n; i++)
		pair = pair->next;
	if (pair)
		memcpy(key, pair->key, pair->value - pair->key);
	pthread_mutex_unlock(&info->lock);
	return pair ? MPI_SUCCESS : fail(MPI_ERR_ARG, "n is %d, past the last key", n);
}

int info_duplicate(struct info *info, struct info **copy)
{
	int err = info_create(copy);

	if (err)
		return err;
	pthread_mutex_lock(&info->lock);
	for (const struct pair *pair = info->pairs; pair && !err; pair = pair->next)
		err = info_set(*copy, pair->key, pair->value);
	pthread_mutex_unlock(&info->lock);
	return info_keep_unless(err, *copy);
}

bool info_read(struct info *info, const char *key, char *value, size_t capacity, int *length)
{
	const struct pair *pair;

	pthread_mutex_lock(&info->lock);
	pair = *find_pair(info, key);
	if (pair && capacity)
		*(char *)mempcpy(value, pair->value, strnlen(pair->value, capacity - 1)) = '\0';
	if (pair && length)
		*length = (int)strlen(pair->value);
	pthread_mutex_unlock(&info->lock);
	return pair;
}

int info_count(struct info *info)
{
	int count;

	pthread_mutex_lock(&info->lock);
	count = info->nr_pairs;
	pthread_mutex_unlock(&info->lock);
	return count;
}
