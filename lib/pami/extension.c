// SPDX-License-Identifier: MIT
/* Extensions by name, and atomic words for programs. */
#include <errno.h>
#include <pamix.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include "lib/pami/client.h"
#include "lib/pami/result.h"

struct symbol {
	const char *name;
	void *value;
};

struct extension {
	const char *name;
	const struct symbol *symbols; /* up to a NULL name */
};

static pami_result_t get_words(void **words, size_t bytes, const char *key, const char *call)
{
	int err;

	if (!words || !key)
		return invalid(call, "%s is NULL", key ? "the pointer for the result" : "key");
	if (!bytes)
		return invalid(call, "the size is 0");
	err = mu_directory_get_words(key, bytes, words);
	return err ? result_of(err, call) : PAMI_SUCCESS;
}

static pami_result_t put_words(void *words, const char *call)
{
	int err = mu_directory_put_words(words);

	return err ? result_of(err, call) : PAMI_SUCCESS;
}

pami_result_t PAMIX_L2_alloc(pami_client_t client, const char *key, size_t count, uint64_t **words)
{
	size_t bytes = count > SIZE_MAX / sizeof(**words) ? SIZE_MAX : count * sizeof(**words);

	return client_of(client, __func__) ? get_words((void **)words, bytes, key, __func__) :
					     PAMI_INVAL;
}

pami_result_t PAMIX_L2_free(pami_client_t client, uint64_t *words)
{
	return client_of(client, __func__) ? put_words(words, __func__) : PAMI_INVAL;
}

static pami_result_t proc_memalign(void **words, size_t align, size_t bytes, const char *key)
{
	if (!words || !bytes || align & (align - 1))
		return invalid(__func__,
			       "it needs a pointer, a size, and a power of two to align to");
	if (posix_memalign(words, align < MU_LINE_BYTES ? MU_LINE_BYTES : align, bytes))
		return refuse(PAMI_ENOMEM, __func__, "out of memory");
	memset(*words, 0, bytes);
	return PAMI_SUCCESS;
}

static void proc_free(void *words)
{
	free(words);
}

static pami_result_t node_memalign(void **words, size_t align, size_t bytes, const char *key)
{
	if (align & (align - 1) || align > sizeof(struct mu_atomic_header))
		return invalid(__func__, "the alignment must be a power of two, up to %zu",
			       sizeof(struct mu_atomic_header));
	return get_words(words, bytes, key, __func__);
}

static void node_free(void *words)
{
	put_words(words, __func__);
}

static const struct symbol l2atomic_symbols[] = {
	{ "node_memalign", node_memalign },
	{ "node_free", node_free },
	{ "proc_memalign", proc_memalign },
	{ "proc_free", proc_free },
	{ NULL, NULL },
};

static const struct extension extensions[] = {
	{ "EXT_bgq_l2atomic", l2atomic_symbols },
};

static const struct extension *extension_of(pami_extension_t handle, const char *call)
{
	for (size_t i = 0; i < ARRAY_SIZE(extensions); i++)
		if (handle == &extensions[i])
			return handle;
	return refuse(NULL, call, "%p is not an extension", handle);
}

pami_result_t PAMI_Extension_open(pami_client_t client, const char *name,
				  pami_extension_t *extension)
{
	if (!client_of(client, __func__))
		return PAMI_INVAL;
	if (!name || !extension)
		return invalid(__func__, "%s is NULL", name ? "extension" : "name");
	for (size_t i = 0; i < ARRAY_SIZE(extensions); i++) {
		if (!strcmp(name, extensions[i].name)) {
			*extension = (void *)&extensions[i];
			return PAMI_SUCCESS;
		}
	}
	return refuse(PAMI_UNIMPL, __func__, "there is no extension \"%s\"", name);
}

pami_result_t PAMI_Extension_close(pami_extension_t extension)
{
	return extension_of(extension, __func__) ? PAMI_SUCCESS : PAMI_INVAL;
}

void *PAMI_Extension_symbol(pami_extension_t handle, const char *name)
{
	const struct extension *extension = extension_of(handle, __func__);

	if (!extension)
		return NULL;
	if (!name)
		return refuse(NULL, __func__, "name is NULL");
	for (const struct symbol *symbol = extension->symbols; symbol->name; symbol++)
		if (!strcasecmp(name, symbol->name))
			return symbol->value;
	return refuse(NULL, __func__, "%s has no symbol \"%s\"", extension->name, name);
}
