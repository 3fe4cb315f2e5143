// SPDX-License-Identifier: MIT
/* The lists of algorithms. Every algorithm takes any arguments, so none is conditional. */
#include "lib/pami/coll/algorithm.h"

#include <string.h>

#include "lib/pami/coll/collective.h"

pami_algorithm_t PAMI_ALGORITHM_NULL;

struct listing {
	struct geometry *geometry;
	pami_xfer_type_t kind;
	enum variant first;
	size_t count;
};

const char *kind_name(pami_xfer_type_t kind)
{
	static const char *const names[] = {
		[PAMI_XFER_BROADCAST] = "broadcast",
		[PAMI_XFER_ALLREDUCE] = "allreduce",
		[PAMI_XFER_REDUCE] = "reduce",
		[PAMI_XFER_ALLGATHER] = "allgather",
		[PAMI_XFER_ALLGATHERV] = "allgatherv",
		[PAMI_XFER_ALLGATHERV_INT] = "allgatherv",
		[PAMI_XFER_SCATTER] = "scatter",
		[PAMI_XFER_SCATTERV] = "scatterv",
		[PAMI_XFER_SCATTERV_INT] = "scatterv",
		[PAMI_XFER_GATHER] = "gather",
		[PAMI_XFER_GATHERV] = "gatherv",
		[PAMI_XFER_GATHERV_INT] = "gatherv",
		[PAMI_XFER_BARRIER] = "barrier",
		[PAMI_XFER_ALLTOALL] = "alltoall",
		[PAMI_XFER_ALLTOALLV] = "alltoallv",
		[PAMI_XFER_ALLTOALLV_INT] = "alltoallv",
		[PAMI_XFER_SCAN] = "scan",
		[PAMI_XFER_REDUCE_SCATTER] = "reduce-scatter",
	};

	return names[kind];
}

static bool has_variants(pami_xfer_type_t kind)
{
	return kind != PAMI_XFER_BARRIER && !is_active_message_kind(kind);
}

static bool list(pami_geometry_t handle, pami_xfer_type_t kind, struct listing *listing,
		 const char *call)
{
	struct geometry *geometry = geometry_of(handle, call);

	if (!geometry)
		return false;
	if ((unsigned int)kind >= PAMI_XFER_COUNT)
		return refuse(false, call, "%d is not a kind of collective", kind);
	*listing = (struct listing){ geometry, kind, VARIANT_ADAPTIVE, 1 };
	if (has_variants(kind) && READ_ONCE(geometry->optimized))
		listing->count = NR_VARIANTS;
	else if (has_variants(kind))
		listing->first = VARIANT_STAGED;
	return true;
}

static pami_algorithm_t handle_at(const struct listing *listing, size_t i)
{
	return (uintptr_t)&listing->geometry->algorithms[listing->kind][listing->first + i];
}

static const char *name_at(const struct listing *listing, size_t i)
{
	static const char *const names[NR_VARIANTS] = {
		[VARIANT_ADAPTIVE] = "I0:Adaptive:SHMEM:-",
		[VARIANT_STAGED] = "I0:Staged:SHMEM:-",
		[VARIANT_DIRECT] = "I0:Direct:SHMEM:-",
	};

	if (has_variants(listing->kind))
		return names[listing->first + i];
	return listing->kind == PAMI_XFER_BARRIER ? "I0:AtomicPages:SHMEM:-" : "I0:Flat:P2P:P2P";
}

static pami_metadata_t metadata_at(const struct listing *listing, size_t i)
{
	enum variant variant = has_variants(listing->kind) ? listing->first + i : VARIANT_ADAPTIVE;

	return (pami_metadata_t){
		.name = (char *)name_at(listing, i),
		.version = 1,
		.range_hi = SIZE_MAX,
		.check_correct.values.alldtop = 1,
		.check_correct.values.inplace = !is_active_message_kind(listing->kind),
		.range_lo_perf = variant == VARIANT_DIRECT ? DIRECT_MIN_BYTES : 0,
		.range_hi_perf = variant == VARIANT_STAGED ? DIRECT_MIN_BYTES - 1 : SIZE_MAX,
	};
}

pami_result_t PAMI_Geometry_algorithms_num(pami_geometry_t geometry, pami_xfer_type_t kind,
					   size_t *lengths)
{
	struct listing listing;

	if (!list(geometry, kind, &listing, __func__))
		return PAMI_INVAL;
	if (!lengths)
		return invalid(__func__, "lengths is NULL");
	lengths[0] = listing.count;
	lengths[1] = 0;
	return PAMI_SUCCESS;
}

pami_result_t PAMI_Geometry_algorithms_query(pami_geometry_t geometry, pami_xfer_type_t kind,
					     pami_algorithm_t *always, pami_metadata_t *always_data,
					     size_t nr_always, pami_algorithm_t *conditional,
					     pami_metadata_t *conditional_data,
					     size_t nr_conditional)
{
	struct listing listing;

	if (!list(geometry, kind, &listing, __func__))
		return PAMI_INVAL;
	if (nr_always && !always)
		return invalid(__func__, "the array for algorithms is NULL");
	for (size_t i = 0; i < min_size(nr_always, listing.count); i++) {
		always[i] = handle_at(&listing, i);
		if (always_data)
			always_data[i] = metadata_at(&listing, i);
	}
	return PAMI_SUCCESS;
}

pami_result_t PAMIX_Geometry_algorithm(pami_geometry_t geometry, pami_xfer_type_t kind,
				       const char *name, pami_algorithm_t *algorithm)
{
	struct listing listing;

	if (!list(geometry, kind, &listing, __func__))
		return PAMI_INVAL;
	if (!name || !algorithm)
		return invalid(__func__, "%s is NULL", name ? "algorithm" : "name");
	for (size_t i = 0; i < listing.count; i++) {
		if (!strncmp(name_at(&listing, i), name, strlen(name))) {
			*algorithm = handle_at(&listing, i);
			return PAMI_SUCCESS;
		}
	}
	return invalid(__func__, "no algorithm's name begins with \"%s\"; the first is \"%s\"",
		       name, name_at(&listing, 0));
}
