// SPDX-License-Identifier: MIT
/* Opening extensions, and looking up their symbols. */
#include "lib/pami/ext/extension.h"

#include <string.h>
#include <strings.h>

#include "lib/pami/core/client.h"
#include "lib/pami/core/result.h"
#include "lib/pami/ext/torus.h"

struct extension {
	const char *name;
	const struct symbol *symbols;
	int (*prepare)(void); /* optional, at each open: 0, or a negative errno with its text */
};

static const struct extension extensions[] = {
	{ "EXT_async_progress", .symbols = async_progress_symbols },
	{ "EXT_bgq_l2atomic", .symbols = l2atomic_symbols },
	{ "EXT_is_local_task", .symbols = is_local_task_symbols, .prepare = is_local_task_prepare },
	{ "EXT_torus_network", .symbols = torus_network_symbols, .prepare = torus_prepare },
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
		int err;

		if (strcmp(name, extensions[i].name) != 0)
			continue;
		err = extensions[i].prepare ? extensions[i].prepare() : 0;
		if (err)
			return result_of(err, __func__);
		*extension = (void *)&extensions[i];
		return PAMI_SUCCESS;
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
