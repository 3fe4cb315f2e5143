// SPDX-License-Identifier: MIT
/* Barrier, broadcast and allreduce, as steps. */
#include "lib/pami/collective.h"
#include "lib/pami/datatype.h"

/* While all members' data together is no more, each reduces all of it, and saves a step. */
#define WHOLE_REDUCTION_BYTES (16 << 10)

static const char call[] = "PAMI_Collective";

static size_t stages_for(size_t bytes)
{
	return bytes ? (bytes - 1) / STAGE_SIZE + 1 : 1;
}

static always_inline const struct datatype *measure(pami_type_t handle, size_t count, size_t *bytes)
{
	const struct datatype *type = datatype_of(handle, call);

	if (!type)
		return NULL;
	if (__builtin_mul_overflow(count, type->size, bytes))
		return refuse(NULL, call, "%zu of %s do not fit in memory", count, type->name);
	return type;
}

static pami_result_t prepare_barrier(const struct geometry *geometry,
				     const pami_collective_t *arguments,
				     struct collective *collective)
{
	collective->nr_steps = 1;
	collective->source = NULL;
	return PAMI_SUCCESS;
}

const struct method barrier_method = { "I0:AtomicPages:SHMEM:-", prepare_barrier, NULL };

static pami_result_t prepare_broadcast(const struct geometry *geometry,
				       const pami_collective_t *arguments,
				       struct collective *collective)
{
	const pami_broadcast_t *broadcast = &arguments->xfer_broadcast;

	if (!measure(broadcast->type, broadcast->typecount, &collective->bytes))
		return PAMI_INVAL;
	if (broadcast->root >= geometry->size)
		return invalid(call, "root %#x is not a member of the geometry", broadcast->root);
	if (!broadcast->buf && collective->bytes)
		return invalid(call, "buf is NULL");
	collective->nr_steps = stages_for(collective->bytes);
	collective->root = broadcast->root;
	collective->target = (uint8_t *)broadcast->buf;
	collective->source = broadcast->root == geometry->rank ? collective->target : NULL;
	return PAMI_SUCCESS;
}

/* The root fills the next stage while the others empty this one. */
static void take_broadcast(struct geometry *geometry, const struct collective *collective)
{
	if (collective->root != geometry->rank && collective->bytes)
		memcpy(collective->target + collective->step * STAGE_SIZE,
		       offer_of(geometry, collective, collective->root),
		       step_bytes(collective, collective->step));
}

const struct method broadcast_method = { "I0:Staged:SHMEM:-", prepare_broadcast, take_broadcast };

static bool reduces_whole(const struct geometry *geometry, size_t bytes)
{
	return bytes <= POST_BYTES ||
	       (bytes <= WHOLE_REDUCTION_BYTES && bytes * geometry->size <= WHOLE_REDUCTION_BYTES);
}

static pami_result_t prepare_allreduce(const struct geometry *geometry,
				       const pami_collective_t *arguments,
				       struct collective *collective)
{
	const pami_allreduce_t *reduce = &arguments->xfer_allreduce;
	const struct datatype *type = measure(reduce->rtype, reduce->rtypecount,
					      &collective->bytes);
	bool in_place = reduce->sndbuf == PAMI_IN_PLACE;
	size_t offered = collective->bytes;

	if (!type || (!in_place && !measure(reduce->stype, reduce->stypecount, &offered)))
		return PAMI_INVAL;
	if (offered != collective->bytes)
		return invalid(call, "%zu bytes are sent and %zu received", offered,
			       collective->bytes);
	if (offered && (!reduce->sndbuf || !reduce->rcvbuf || reduce->rcvbuf == PAMI_IN_PLACE))
		return invalid(call, "%s is not a buffer", reduce->sndbuf ? "rcvbuf" : "sndbuf");
	collective->combine = datatype_combiner(type, reduce->op);
	if (!collective->combine)
		return invalid(call, "%s does not apply to %s", data_function_name(reduce->op),
			       type->name);
	collective->combine_cookie = reduce->data_cookie;
	collective->target = (uint8_t *)reduce->rcvbuf;
	collective->source = in_place ? collective->target : (uint8_t *)reduce->sndbuf;
	collective->nr_steps = reduces_whole(geometry, offered) ? 1 : stages_for(offered) + 1;
	return PAMI_SUCCESS;
}

/* Always in member order, so that every member and every run gets the same bits. */
static always_inline void reduce_offers(struct geometry *geometry,
					const struct collective *collective, uint8_t *result,
					size_t offset, size_t bytes)
{
	const uint8_t *first = offer_of(geometry, collective, 0) + offset;

	if (bytes <= POST_BYTES)
		mu_copy_small(result, first, bytes);
	else
		memcpy(result, first, bytes);
	for (uint32_t member = 1; bytes && member < geometry->size; member++)
		collective->combine(result, offer_of(geometry, collective, member) + offset, bytes,
				    collective->combine_cookie);
}

/* Each member reduces a slice of this step's stages, and copies out the last step's result. */
static void take_slices(struct geometry *geometry, const struct collective *collective)
{
	size_t step = collective->step, bytes = step_bytes(collective, step);
	size_t lines = (bytes + MU_LINE_BYTES - 1) / MU_LINE_BYTES;
	size_t start = lines * geometry->rank / geometry->size * MU_LINE_BYTES;
	size_t end = min_size(lines * (geometry->rank + 1) / geometry->size * MU_LINE_BYTES, bytes);

	if (start < end)
		reduce_offers(geometry, collective,
			      geometry->pages->results[geometry->step % 2] + start, start,
			      end - start);
	if (step)
		memcpy(collective->target + (step - 1) * STAGE_SIZE,
		       geometry->pages->results[(geometry->step - 1) % 2],
		       step_bytes(collective, step - 1));
}

static noinline void take_stages(struct geometry *geometry, const struct collective *collective)
{
	if (collective->nr_steps == 1)
		reduce_offers(geometry, collective, collective->target, 0, collective->bytes);
	else
		take_slices(geometry, collective);
}

static void take_allreduce(struct geometry *geometry, const struct collective *collective)
{
	if (likely(collective->bytes <= POST_BYTES))
		reduce_offers(geometry, collective, collective->target, 0, collective->bytes);
	else
		take_stages(geometry, collective);
}

const struct method allreduce_method = { "I0:Sliced:SHMEM:-", prepare_allreduce, take_allreduce };
