/* SPDX-License-Identifier: MIT */
/* A client is a domain of the MU, with its contexts and its geometries. */
#ifndef LIB_PAMI_CORE_CLIENT_H
#define LIB_PAMI_CORE_CLIENT_H

#include "lib/mu/shm/domain.h"
#include "lib/pami/core/geometry.h"

#define MAX_CLIENTS  32
#define MAX_CONTEXTS MU_MAX_UNITS

struct client {
	bool live;
	bool lengths_may_differ; /* see lengths.h */
	char *name;
	struct mu_domain domain;
	pthread_mutex_t lock; /* guards .geometries and .world */
	void *geometries; /* a tsearch() tree, by id */
	struct geometry *world;
	/* A destroyed context stays here, so that what it has queued still goes out. */
	struct context *contexts[MAX_CONTEXTS];
};

/* Returns the live client behind a handle, or NULL with the error text set for @call. */
struct client *client_of(pami_client_t handle, const char *call);
/* Whether @address is that of a context of any client. @address is not dereferenced. */
bool is_a_context(const void *address);

#endif
