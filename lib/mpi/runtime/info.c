// SPDX-License-Identifier: MIT
/* An info object is a list of pairs, in the order in which their keys came. */
#include "lib/mpi/runtime/info.h"

#include <stdlib.h>
#include <string.h>

#include "lib/mpi/runtime/process.h"

struct pair {
	struct pair *next;
	const char *value; /* follows the key */
	char key[];
};

struct info {
	struct object object;
	pthread_mutex_t lock;
	struct pair *pairs;
	int nr_pairs;
};

static struct table info_table;

/* MPI_INFO_ENV is filled when it is first used, and again once the job is known. */
static struct info environment = { .lock = PTHREAD_MUTEX_INITIALIZER };

/* The link to @key's pair, or the NULL at the list's end. */
static struct pair **find_pair(struct info *info, const char *key)
{
	struct pair **link = &info->pairs;

	while (*link && strcmp((*link)->key, key) != 0)
		link = &(*link)->next;
	return link;
}

static int put_pair(struct info *info, const char *key, const char *value)
{
	size_t key_bytes = strlen(key) + 1, value_bytes = strlen(value) + 1;
	struct pair *pair = malloc(sizeof(*pair) + key_bytes + value_bytes);
	struct pair **link, *old;

	if (!pair)
		return fail_memory();
	memcpy(pair->key, key, key_bytes);
	pair->value = memcpy(pair->key + key_bytes, value, value_bytes);

	pthread_mutex_lock(&info->lock);
	link = find_pair(info, key);
	old = *link;
	pair->next = old ? old->next : NULL;
	*link = pair;
	info->nr_pairs += !old;
	pthread_mutex_unlock(&info->lock);
	free(old);
	return MPI_SUCCESS;
}

static int find_info(MPI_Info handle, struct info **info)
{
	*info = handle == MPI_INFO_ENV ? &environment :
					 table_find(&info_table, sizeof(**info), handle);
	return *info ? MPI_SUCCESS : fail_handle(MPI_ERR_INFO, "info", handle, "info object");
}

static int fill_environment(void)
{
	static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
	static bool filled, knew_job;
	bool knows_job = process.stage != STAGE_UNBORN;
	int err = MPI_SUCCESS;

	pthread_mutex_lock(&lock);
	if (!filled || knows_job != knew_job) {
		err = info_describe_process(MPI_INFO_ENV, 0, NULL);
		filled = !err;
		knew_job = knows_job;
	}
	pthread_mutex_unlock(&lock);
	return err;
}

static int info_lookup(MPI_Info handle, struct info **info)
{
	int err = find_info(handle, info);

	return handle == MPI_INFO_ENV ? fill_environment() : err;
}

int info_check(MPI_Info info)
{
	struct info *found;

	return info == MPI_INFO_NULL ? MPI_SUCCESS : find_info(info, &found);
}

int info_create(MPI_Info *info)
{
	struct info *made = table_add(&info_table, sizeof(*made), KIND_INFO);

	if (!made)
		return fail_memory();
	pthread_mutex_init(&made->lock, NULL);
	*info = made->object.handle;
	return MPI_SUCCESS;
}

static void info_destroy(MPI_Info info)
{
	struct info *found = table_find(&info_table, sizeof(*found), info);

	if (!found)
		return;
	for (struct pair *pair = found->pairs, *next; pair; pair = next) {
		next = pair->next;
		free(pair);
	}
	pthread_mutex_destroy(&found->lock);
	table_remove(&info_table, &found->object);
}

int info_hand_over(MPI_Info made, int err, MPI_Info *info)
{
	if (err)
		info_destroy(made);
	else
		*info = made;
	return err;
}

int info_put(MPI_Info info, const char *key, const char *value)
{
	struct info *found;

	return find_info(info, &found) ?: put_pair(found, key, value);
}

/* Copies what fits in @room bytes, with a terminator. Returns the whole length, or -1 for none. */
static int read_value(struct info *info, const char *key, char *value, size_t room)
{
	const struct pair *pair;
	int length = -1;

	pthread_mutex_lock(&info->lock);
	pair = *find_pair(info, key);
	if (pair)
		length = (int)strlen(pair->value);
	if (pair && room)
		*(char *)mempcpy(value, pair->value, min_size(length, room - 1)) = '\0';
	pthread_mutex_unlock(&info->lock);
	return length;
}

static int check_key(const char *key)
{
	if (!key || !*key)
		return fail(MPI_ERR_INFO_KEY, "key is %s", key ? "empty" : "NULL");
	if (strnlen(key, MPI_MAX_INFO_KEY + 1) > MPI_MAX_INFO_KEY)
		return fail(MPI_ERR_INFO_KEY, "key is longer than %d", MPI_MAX_INFO_KEY);
	return MPI_SUCCESS;
}

static int check_value(const char *value)
{
	if (!value)
		return fail(MPI_ERR_INFO_VALUE, "value is NULL");
	if (strnlen(value, MPI_MAX_INFO_VAL + 1) > MPI_MAX_INFO_VAL)
		return fail(MPI_ERR_INFO_VALUE, "value is longer than %d", MPI_MAX_INFO_VAL);
	return MPI_SUCCESS;
}

int PMPI_Info_create(MPI_Info *info)
{
	return on_world(check_pointer(info) ?: info_create(info));
}
EXPORT_MPI(Info_create);

int PMPI_Info_free(MPI_Info *info)
{
	struct info *found;
	int err = check_pointer(info) ?: find_info(*info, &found);

	if (err)
		return on_world(err);
	if (found == &environment)
		return on_world(fail(MPI_ERR_INFO, "info is MPI_INFO_ENV"));
	info_destroy(*info);
	*info = MPI_INFO_NULL;
	return MPI_SUCCESS;
}
EXPORT_MPI(Info_free);

int PMPI_Info_set(MPI_Info info, const char *key, const char *value)
{
	struct info *found;
	int err = info_lookup(info, &found) ?: check_key(key) ?: check_value(value);

	return on_world(err ?: put_pair(found, key, value));
}
EXPORT_MPI(Info_set);

static int delete_pair(struct info *info, const char *key)
{
	struct pair **link, *pair;

	pthread_mutex_lock(&info->lock);
	link = find_pair(info, key);
	pair = *link;
	if (pair) {
		*link = pair->next;
		info->nr_pairs--;
	}
	pthread_mutex_unlock(&info->lock);
	if (!pair)
		return fail(MPI_ERR_INFO_NOKEY, "key \"%s\" is not in info", key);
	free(pair);
	return MPI_SUCCESS;
}

int PMPI_Info_delete(MPI_Info info, const char *key)
{
	struct info *found;

	return on_world(info_lookup(info, &found) ?: check_key(key) ?: delete_pair(found, key));
}
EXPORT_MPI(Info_delete);

int PMPI_Info_get(MPI_Info info, const char *key, int valuelen, char *value, int *flag)
{
	struct info *found;
	int err = info_lookup(info, &found) ?: check_key(key) ?: check_length(valuelen);

	err = err ?: check_pointer(value) ?: check_pointer(flag);
	if (!err)
		*flag = read_value(found, key, value, (size_t)valuelen + 1) >= 0;
	return on_world(err);
}
EXPORT_MPI(Info_get);

int PMPI_Info_get_valuelen(MPI_Info info, const char *key, int *valuelen, int *flag)
{
	struct info *found;
	int length;
	int err = info_lookup(info, &found) ?: check_key(key) ?: check_pointer(valuelen);

	err = err ?: check_pointer(flag);
	if (err)
		return on_world(err);
	length = read_value(found, key, NULL, 0);
	*flag = length >= 0;
	if (*flag)
		*valuelen = length;
	return MPI_SUCCESS;
}
EXPORT_MPI(Info_get_valuelen);

LATER_MPI(int, Info_get_string,
	  (MPI_Info info, const char *key, int *buflen, char *value, int *flag))
{
	struct info *found;
	int length;
	int err = info_lookup(info, &found) ?: check_key(key) ?: check_pointer(buflen);

	err = err ?: check_length(*buflen) ?: check_array(value, *buflen) ?: check_pointer(flag);
	if (err)
		return on_world(err);
	length = read_value(found, key, value, *buflen);
	*flag = length >= 0;
	if (*flag)
		*buflen = length + 1;
	return MPI_SUCCESS;
}
EXPORT_MPI(Info_get_string);

int PMPI_Info_get_nkeys(MPI_Info info, int *nkeys)
{
	struct info *found;
	int err = info_lookup(info, &found) ?: check_pointer(nkeys);

	if (err)
		return on_world(err);
	pthread_mutex_lock(&found->lock);
	*nkeys = found->nr_pairs;
	pthread_mutex_unlock(&found->lock);
	return MPI_SUCCESS;
}
EXPORT_MPI(Info_get_nkeys);

static int read_key(struct info *info, int n, char *key)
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

int PMPI_Info_get_nthkey(MPI_Info info, int n, char *key)
{
	struct info *found;
	int err = info_lookup(info, &found) ?: check_length(n) ?: check_pointer(key);

	return on_world(err ?: read_key(found, n, key));
}
EXPORT_MPI(Info_get_nthkey);

static int copy_pairs(struct info *from, MPI_Info to)
{
	int err = MPI_SUCCESS;

	pthread_mutex_lock(&from->lock);
	for (const struct pair *pair = from->pairs; pair && !err; pair = pair->next)
		err = info_put(to, pair->key, pair->value);
	pthread_mutex_unlock(&from->lock);
	return err;
}

int PMPI_Info_dup(MPI_Info info, MPI_Info *newinfo)
{
	struct info *found;
	MPI_Info made;
	int err = info_lookup(info, &found) ?: check_pointer(newinfo) ?: info_create(&made);

	return on_world(err ?: info_hand_over(made, copy_pairs(found, made), newinfo));
}
EXPORT_MPI(Info_dup);

LATER_MPI(int, Info_create_env, (int argc, char *argv[], MPI_Info *info))
{
	MPI_Info made;
	int err = check_length(argc) ?: check_pointer(info) ?: info_create(&made);

	return on_world(err ?: info_hand_over(made, info_describe_process(made, argc, argv), info));
}
EXPORT_MPI(Info_create_env);
