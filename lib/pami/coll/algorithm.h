/* SPDX-License-Identifier: MIT */
/* What an algorithm handle names: a geometry, a kind of collective, and a way to run it. */
#ifndef LIB_PAMI_COLL_ALGORITHM_H
#define LIB_PAMI_COLL_ALGORITHM_H

#include "lib/pami/core/geometry.h"

struct algorithm {
	struct geometry *geometry;
	pami_xfer_type_t kind;
	enum variant variant;
};

static inline bool is_active_message_kind(pami_xfer_type_t kind)
{
	return kind >= PAMI_XFER_AMBROADCAST;
}

/* The _INT kinds differ only in the width of one member's arrays, so members may mix the two. */
static inline pami_xfer_type_t without_int_arrays(pami_xfer_type_t kind)
{
	const uint32_t with_ints = 1 << PAMI_XFER_ALLGATHERV_INT | 1 << PAMI_XFER_SCATTERV_INT |
				   1 << PAMI_XFER_GATHERV_INT | 1 << PAMI_XFER_ALLTOALLV_INT;

	return kind - (with_ints >> kind & 1);
}

/* Returns a word for the log, such as "allreduce". @kind is no active-message collective. */
const char *kind_name(pami_xfer_type_t kind);

/* Decodes an algorithm handle. On false the error text is set for @call. */
static always_inline bool algorithm_of(const struct context *context, pami_algorithm_t handle,
				       struct algorithm *algorithm, const char *call)
{
	struct geometry *geometry = geometry_around(handle);
	uintptr_t index = geometry ? handle - (uintptr_t)geometry->algorithms : UINTPTR_MAX;

	if (unlikely(index >= sizeof(geometry->algorithms) || geometry->client != context->client))
		return refuse(false, call, "algorithm is not one of this client's geometries");
	*algorithm = (struct algorithm){ geometry, index / NR_VARIANTS, index % NR_VARIANTS };
	return true;
}

#endif
