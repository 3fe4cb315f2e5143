/* SPDX-License-Identifier: MIT */
/* The key-value stores through which tasks find each other. */
#ifndef MU_RUN_KVS_H
#define MU_RUN_KVS_H

#include <stdbool.h>

struct kvs {
	void *tree; /* NULL when empty */
};

/* Replaces any earlier value. Fails only for lack of memory. */
bool kvs_put(struct kvs *kvs, const char *store, const char *key, const char *value);

/* NULL if there is none; valid until the next put. */
const char *kvs_get(const struct kvs *kvs, const char *store, const char *key);

void kvs_clear(struct kvs *kvs);

#endif
