// SPDX-License-Identifier: MIT
/* Atomic words for programs: the PAMIX_L2_ calls, and EXT_bgq_l2atomic. */
#include <pamix.h>
#include <stdlib.h>
#include <string.h>

#include "lib/mu/shm/node.h"
#include "lib/pami/core/client.h"
#include "lib/pami/core/result.h"
#include "lib/pami/ext/extension.h"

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

const struct symbol l2atomic_symbols[] = {
	{ "node_memalign", node_memalign },
	{ "node_free", node_free },
	{ "proc_memalign", proc_memalign },
	{ "proc_free", proc_free },
	{ NULL, NULL },
};
