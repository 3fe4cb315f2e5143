/* SPDX-License-Identifier: MIT */
/*
 * Random transfers against a naive reference. Each thread has a slice of each target's memory, and a
 * shadow of it. Blocking calls follow each other with no fence, so their order is tested too.
 */
#ifndef SELFTESTS_ARMCI_MODEL_H
#define SELFTESTS_ARMCI_MODEL_H

#include "selftests/armci/world.h"
#include "selftests/support/random.h"

enum { SLICE = 160 << 10, MAX_BLOCKS = 256, STEPS = 30, RAW = ARMCI_ACC_DCP + 1 };
enum kind { PUT, GET, ACC };
enum form { CONTIGUOUS, STRIDED, VECTOR };

static const int element_bytes[] = { 4, 8, 4, 8, 8, 16, [RAW] = 1 };

struct end {
	int stride[ARMCI_MAX_STRIDE_LEVEL];
	int offsets[MAX_BLOCKS];
};

struct step {
	enum kind kind;
	enum form form;
	int type, proc;
	double scale[2]; /* holds one element of any type */
	int levels, count[ARMCI_MAX_STRIDE_LEVEL + 1], blocks;
	struct end local, remote;
};

struct model {
	char buffer[SLICE], expected[SLICE], shadows[MAX_PROCS][SLICE];
};

static _Thread_local struct rng rng;
static _Thread_local struct model *model;

static inline int below(int limit)
{
	return (int)rng_below(&rng, limit);
}

static inline bool is_complex(int type)
{
	return type == ARMCI_ACC_CPL || type == ARMCI_ACC_DCP;
}

/* A complex number is two of these. All are small whole numbers, so that every sum is exact. */
static inline long number_at(int type, const void *array, int i)
{
	if (type == ARMCI_ACC_INT)
		return ((const int *)array)[i];
	if (type == ARMCI_ACC_LNG)
		return ((const long *)array)[i];
	if (type == ARMCI_ACC_FLT || type == ARMCI_ACC_CPL)
		return (long)((const float *)array)[i];
	return (long)((const double *)array)[i];
}

static inline void set_number(int type, void *array, int i, long value)
{
	if (type == RAW)
		((char *)array)[i] = (char)value;
	else if (type == ARMCI_ACC_INT)
		((int *)array)[i] = (int)value;
	else if (type == ARMCI_ACC_LNG)
		((long *)array)[i] = value;
	else if (type == ARMCI_ACC_FLT || type == ARMCI_ACC_CPL)
		((float *)array)[i] = (float)value;
	else
		((double *)array)[i] = (double)value;
}

static inline int numbers_in(int type, int bytes)
{
	return bytes / element_bytes[type] * (1 + is_complex(type));
}

/* Blocks do not overlap, some levels are dense, and some run backwards. */
static inline void choose_end(const struct step *step, struct end *end)
{
	int size = element_bytes[step->type], span = step->count[0], start = 0;

	for (int level = 0; level < step->levels; level++) {
		int stride = span + (level < 3 ? size * below(3) : 0);

		span = stride * step->count[level + 1];
		end->stride[level] = below(5) ? stride : -stride;
		start += end->stride[level] < 0 ? span - stride : 0;
	}
	CHECK(span <= SLICE);
	start += size * below((SLICE - span) / size / (below(2) ? 1 : 500) + 1);
	for (int block = 0; block < step->blocks; block++) {
		end->offsets[block] = start;
		for (int level = 0, rest = block; level < step->levels;
		     rest /= step->count[++level])
			end->offsets[block] += rest % step->count[level + 1] * end->stride[level];
	}
}

static inline void choose_step(struct step *step, int type)
{
	int size = element_bytes[type], room;

	*step = (struct step){ below(type == RAW ? 2 : 3), below(3), type, below(nr_procs),
			       .blocks = 1 };
	step->levels = step->form == CONTIGUOUS ? 0 : below(ARMCI_MAX_STRIDE_LEVEL + 1);
	for (int level = 1; level <= step->levels; level++) {
		step->count[level] = 1 + below(step->blocks > MAX_BLOCKS / 4 ? 1 : 4);
		step->blocks *= step->count[level];
	}
	room = below(4) ? 4 : SLICE * 3 / 4 / step->blocks / size - 4;
	step->count[0] = size * below(room);
	set_number(type, step->scale, 0, below(2) ? 1 : below(5) - 2);
	if (is_complex(type) && below(2))
		set_number(type, step->scale, 1, below(5) - 2);
	choose_end(step, &step->local);
	choose_end(step, &step->remote);
}

static inline void add_naively(const struct step *step, void *to, const void *from)
{
	int type = step->type;
	long re = number_at(type, step->scale, 0);
	long im = is_complex(type) ? number_at(type, step->scale, 1) : 0;

	for (int i = 0; i < numbers_in(type, step->count[0]); i++) {
		long cross = im ? (i % 2 ? im : -im) * number_at(type, from, i ^ 1) : 0;

		set_number(type, to, i,
			   number_at(type, to, i) + re * number_at(type, from, i) + cross);
	}
}

static inline void predict(const struct step *step)
{
	for (int block = 0; block < step->blocks; block++) {
		char *local = model->buffer + step->local.offsets[block];
		char *remote = model->shadows[step->proc] + step->remote.offsets[block];

		for (int i = 0; i < numbers_in(step->type, step->count[0]); i++)
			set_number(step->type, local, i, below(199) - 99);
		if (step->kind == PUT)
			memcpy(remote, local, step->count[0]);
		else if (step->kind == ACC)
			add_naively(step, remote, local);
		memcpy(model->expected + step->local.offsets[block], remote, step->count[0]);
		if (step->kind != GET)
			memcpy(model->expected + step->local.offsets[block], local, step->count[0]);
	}
}

/* A step's arguments, in all three forms. */
struct call {
	void *src[MAX_BLOCKS], *dst[MAX_BLOCKS];
	int *src_stride, *dst_stride;
	armci_giov_t sets[2];
};

static inline void spell_out(struct step *step, char *slice, struct call *call)
{
	bool gets = step->kind == GET;
	int half = step->blocks / 2;

	for (int block = 0; block < step->blocks; block++) {
		(gets ? call->dst : call->src)[block] = model->buffer + step->local.offsets[block];
		(gets ? call->src : call->dst)[block] = slice + step->remote.offsets[block];
	}
	call->src_stride = gets ? step->remote.stride : step->local.stride;
	call->dst_stride = gets ? step->local.stride : step->remote.stride;
	call->sets[0] = (armci_giov_t){ call->src, call->dst, step->count[0], half };
	call->sets[1] = (armci_giov_t){ call->src + half, call->dst + half, step->count[0],
					step->blocks - half };
}

/* The call of the step's kind, among those whose names have this @prefix and @suffix. */
#define BY_KIND(prefix, suffix, ...)						\
	(step->kind == PUT ? ARMCI_##prefix##Put##suffix(__VA_ARGS__) :		\
	 step->kind == GET ? ARMCI_##prefix##Get##suffix(__VA_ARGS__) :		\
			     ARMCI_##prefix##Acc##suffix(step->type, step->scale, __VA_ARGS__))

static inline int call_blocking(struct step *step, struct call *call)
{
	if (step->form == CONTIGUOUS)
		return BY_KIND(, , call->src[0], call->dst[0], step->count[0], step->proc);
	if (step->form == VECTOR)
		return BY_KIND(, V, call->sets, 2, step->proc);
	return BY_KIND(, S, call->src[0], call->src_stride, call->dst[0], call->dst_stride,
		       step->count, step->levels, step->proc);
}

static inline int call_with(struct step *step, struct call *call, armci_hdl_t *handle)
{
	if (step->form == CONTIGUOUS)
		return BY_KIND(Nb, , call->src[0], call->dst[0], step->count[0], step->proc,
			       handle);
	if (step->form == VECTOR)
		return BY_KIND(Nb, V, call->sets, 2, step->proc, handle);
	return BY_KIND(Nb, S, call->src[0], call->src_stride, call->dst[0], call->dst_stride,
		       step->count, step->levels, step->proc, handle);
}

static inline void call_and_complete(struct step *step, struct call *call)
{
	armci_hdl_t handle = { rng_next(&rng) >> below(64), rng_next(&rng) >> below(64) };
	int way = below(6);
	ARMCI_Group world;

	ARMCI_Group_get_world(&world);
	CHECK_EQ(call_with(step, call, way < 2 ? &handle : NULL), 0);
	if (way == 0)
		CHECK_EQ(ARMCI_Wait(&handle), 0);
	while (way == 1 && ARMCI_Test(&handle))
		usleep(1);
	if (way == 2)
		CHECK_EQ(ARMCI_WaitProc(step->proc), 0);
	if (way == 3)
		ARMCI_Fence(step->proc);
	if (way == 4)
		ARMCI_GroupFence(&world);
	if (way == 5)
		CHECK_EQ(ARMCI_WaitAll(), 0);
}

/* The slice of number @slice must be zero in every process. */
static inline void run_model_in(const struct area *area, int slice, int type)
{
	size_t ours = (size_t)slice * SLICE;
	struct step step;
	struct call call = { 0 };

	model = calloc(1, sizeof(*model));
	CHECK(model);
	for (int i = 0; i < (soaking_natively() ? 100 * STEPS : STEPS); i++) {
		choose_step(&step, type);
		predict(&step);
		spell_out(&step, (char *)area->at[step.proc] + ours, &call);
		if (below(2))
			CHECK_EQ(call_blocking(&step, &call), 0);
		else
			call_and_complete(&step, &call);
		CHECK(!memcmp(model->buffer, model->expected, SLICE));
	}
	for (int proc = 0; proc < nr_procs; proc++) {
		ARMCI_Get((char *)area->at[proc] + ours, model->buffer, SLICE, proc);
		CHECK(!memcmp(model->buffer, model->shadows[proc], SLICE));
	}
	free(model);
}

static inline void run_model(int type, bool ordinary)
{
	struct area area = area_create((size_t)nr_procs * SLICE, ordinary);

	run_model_in(&area, me, type);
	area_free(&area);
}

static inline void transfers_match_the_model(int first_type)
{
	rng_seed(&rng, test_seed() * MAX_PROCS + me);
	for (int type = first_type; type <= RAW; type++) {
		run_model(type, false);
		run_model(type, true);
	}
}

#endif
