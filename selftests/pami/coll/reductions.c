// SPDX-License-Identifier: MIT
/* Every predefined type with every predefined function, in each collective that reduces. */
#include "selftests/support/job.h"
#include "selftests/support/team.h"

enum class { INTEGER = 1, REAL = 2, LOGICAL = 4, COMPLEX = 8, PAIR = 16, ANY = 31 };
enum op { COPY, NOOP, MAX, MIN, SUM, PROD, LAND, LOR, LXOR, BAND, BOR, BXOR, MAXLOC, MINLOC };
enum scalar { NONE, S8, U8, S16, U16, S32, U32, S64, U64, F32, F64, F80 };

static const size_t scalar_sizes[] = { 0, 1, 1, 2, 2, 4, 4, 8, 8, 4, 8, sizeof(long double) };

static const struct {
	const pami_data_function *function;
	unsigned int classes;
} ops[] = {
	[COPY] = { &PAMI_DATA_COPY, ANY },
	[NOOP] = { &PAMI_DATA_NOOP, ANY },
	[MAX] = { &PAMI_DATA_MAX, INTEGER | REAL },
	[MIN] = { &PAMI_DATA_MIN, INTEGER | REAL },
	[SUM] = { &PAMI_DATA_SUM, INTEGER | REAL | COMPLEX },
	[PROD] = { &PAMI_DATA_PROD, INTEGER | REAL | COMPLEX },
	[LAND] = { &PAMI_DATA_LAND, INTEGER | LOGICAL },
	[LOR] = { &PAMI_DATA_LOR, INTEGER | LOGICAL },
	[LXOR] = { &PAMI_DATA_LXOR, INTEGER | LOGICAL },
	[BAND] = { &PAMI_DATA_BAND, INTEGER },
	[BOR] = { &PAMI_DATA_BOR, INTEGER },
	[BXOR] = { &PAMI_DATA_BXOR, INTEGER },
	[MAXLOC] = { &PAMI_DATA_MAXLOC, PAIR },
	[MINLOC] = { &PAMI_DATA_MINLOC, PAIR },
};

/* The second scalar, an index or an imaginary part, begins halfway. */
static const struct type {
	const pami_type_t *handle;
	enum class class;
	size_t size;
	enum scalar first, second;
} types[] = {
	{ &PAMI_TYPE_BYTE, INTEGER, 1, U8, NONE },
	{ &PAMI_TYPE_SIGNED_CHAR, INTEGER, 1, S8, NONE },
	{ &PAMI_TYPE_UNSIGNED_CHAR, INTEGER, 1, U8, NONE },
	{ &PAMI_TYPE_SIGNED_SHORT, INTEGER, 2, S16, NONE },
	{ &PAMI_TYPE_UNSIGNED_SHORT, INTEGER, 2, U16, NONE },
	{ &PAMI_TYPE_SIGNED_INT, INTEGER, 4, S32, NONE },
	{ &PAMI_TYPE_UNSIGNED_INT, INTEGER, 4, U32, NONE },
	{ &PAMI_TYPE_SIGNED_LONG, INTEGER, 8, S64, NONE },
	{ &PAMI_TYPE_UNSIGNED_LONG, INTEGER, 8, U64, NONE },
	{ &PAMI_TYPE_SIGNED_LONG_LONG, INTEGER, 8, S64, NONE },
	{ &PAMI_TYPE_UNSIGNED_LONG_LONG, INTEGER, 8, U64, NONE },
	{ &PAMI_TYPE_FLOAT, REAL, 4, F32, NONE },
	{ &PAMI_TYPE_DOUBLE, REAL, 8, F64, NONE },
	{ &PAMI_TYPE_LONG_DOUBLE, REAL, 16, F80, NONE },
	{ &PAMI_TYPE_LOGICAL1, LOGICAL, 1, U8, NONE },
	{ &PAMI_TYPE_LOGICAL2, LOGICAL, 2, U16, NONE },
	{ &PAMI_TYPE_LOGICAL4, LOGICAL, 4, U32, NONE },
	{ &PAMI_TYPE_LOGICAL8, LOGICAL, 8, U64, NONE },
	{ &PAMI_TYPE_SINGLE_COMPLEX, COMPLEX, 8, F32, F32 },
	{ &PAMI_TYPE_DOUBLE_COMPLEX, COMPLEX, 16, F64, F64 },
	{ &PAMI_TYPE_LOC_2INT, PAIR, 8, S32, S32 },
	{ &PAMI_TYPE_LOC_2FLOAT, PAIR, 8, F32, F32 },
	{ &PAMI_TYPE_LOC_2DOUBLE, PAIR, 16, F64, F64 },
	{ &PAMI_TYPE_LOC_SHORT_INT, PAIR, 8, S16, S32 },
	{ &PAMI_TYPE_LOC_FLOAT_INT, PAIR, 8, F32, S32 },
	{ &PAMI_TYPE_LOC_DOUBLE_INT, PAIR, 16, F64, S32 },
	{ &PAMI_TYPE_LOC_LONG_INT, PAIR, 16, S64, S32 },
	{ &PAMI_TYPE_LOC_LONGDOUBLE_INT, PAIR, 32, F80, S32 },
};

/* Reals are small whole numbers, so all arithmetic is exact. */
struct value {
	__int128 first, second;
};

union scalar_bytes {
	int8_t s8;
	int16_t s16;
	int32_t s32;
	int64_t s64;
	float f32;
	double f64;
	long double f80;
};

struct reduction {
	const struct type *type;
	enum op op;
	pami_xfer_type_t kind;
	size_t share; /* the vector has this many elements for each member */
	pami_task_t root;
	uint64_t seed;
};

static struct rng common;

/* What is left of @number in a scalar. */
static __int128 wrapped(enum scalar scalar, __int128 number)
{
	__int128 range = (__int128)1 << (scalar < F32 ? 8 * scalar_sizes[scalar] : 64);
	bool is_signed = scalar >= F32 || scalar % 2;

	number &= range - 1;
	return is_signed && number >= range / 2 ? number - range : number;
}

static void store(enum scalar scalar, void *to, __int128 number)
{
	union scalar_bytes bytes = { 0 };

	switch (scalar) {
	case F32:
		bytes.f32 = (float)(int64_t)number;
		break;
	case F64:
		bytes.f64 = (double)(int64_t)number;
		break;
	case F80:
		bytes.f80 = (int64_t)number;
		break;
	case S8:
	case U8:
		bytes.s8 = (int8_t)number;
		break;
	case S16:
	case U16:
		bytes.s16 = (int16_t)number;
		break;
	case S32:
	case U32:
		bytes.s32 = (int32_t)number;
		break;
	default:
		bytes.s64 = (int64_t)number;
	}
	memcpy(to, &bytes, scalar_sizes[scalar]);
}

/* Reals are compared by value, because of padding and of zero's sign. */
static bool holds(enum scalar scalar, const void *at, __int128 number)
{
	union scalar_bytes found = { 0 }, wanted = { 0 };

	memcpy(&found, at, scalar_sizes[scalar]);
	store(scalar, &wanted, number);
	if (scalar == F32)
		return found.f32 == wanted.f32;
	if (scalar == F64)
		return found.f64 == wanted.f64;
	if (scalar == F80)
		return found.f80 == wanted.f80;
	return memcmp(at, (char *)&wanted, scalar_sizes[scalar]) == 0;
}

static struct value input(const struct reduction *reduction, pami_task_t id, size_t index)
{
	const struct type *type = reduction->type;
	struct rng rng = { reduction->seed + (index << 8 | id) };
	__int128 first = (int)rng_below(&rng, 7) - 3, second = (int)rng_below(&rng, 7) - 3;

	if (type->class & (INTEGER | LOGICAL) && rng_below(&rng, 2))
		first = rng_next(&rng);
	return (struct value){ wrapped(type->first, first), type->second ? second : 0 };
}

static struct value combine(enum op op, struct value a, struct value b)
{
	unsigned __int128 x = a.first, y = b.first;

	switch (op) {
	case COPY:
		return b;
	case MAX:
	case MAXLOC:
		return b.first > a.first || (x == y && b.second < a.second) ? b : a;
	case MIN:
	case MINLOC:
		return b.first < a.first || (x == y && b.second < a.second) ? b : a;
	case SUM:
		return (struct value){ x + y, a.second + b.second };
	case PROD:
		return (struct value){ x * y - a.second * b.second, x * b.second + a.second * y };
	case LAND:
		return (struct value){ x && y, 0 };
	case LOR:
		return (struct value){ x || y, 0 };
	case LXOR:
		return (struct value){ !x != !y, 0 };
	case BAND:
		return (struct value){ x & y, 0 };
	case BOR:
		return (struct value){ x | y, 0 };
	case BXOR:
		return (struct value){ x ^ y, 0 };
	default:
		return a;
	}
}

static void check_output(const struct reduction *reduction, const char *output)
{
	bool shared_out = reduction->kind == PAMI_XFER_REDUCE_SCATTER;
	size_t nr_folded = reduction->kind == PAMI_XFER_SCAN ? task.id + 1 : task.nr_tasks;
	size_t start = shared_out ? task.id * reduction->share : 0;
	size_t end = start + reduction->share * (shared_out ? 1 : task.nr_tasks);
	const struct type *type = reduction->type;

	for (size_t i = start; i < end; i++, output += type->size) {
		struct value value = input(reduction, 0, i);

		for (pami_task_t id = 1; id < nr_folded; id++)
			value = combine(reduction->op, value, input(reduction, id, i));
		if (holds(type->first, output, value.first) &&
		    holds(type->second, output + type->size / 2, value.second))
			continue;
		fprintf(stderr, "failed in task %u: kind %d, type %td, function %d, element %zu\n",
			task.id, reduction->kind, type - types, reduction->op, i);
		exit(1);
	}
}

static pami_collective_t command(const struct reduction *reduction, char *from, char *to,
				 size_t *shares)
{
	pami_data_function op = *ops[reduction->op].function;
	size_t count = reduction->share * task.nr_tasks;
	pami_type_t type = *reduction->type->handle;
	pami_task_t root = reduction->root;
	pami_allreduce_t allreduce = { from, type, count, to, type, count, .op = op };
	pami_reduce_t reduce = { root, from, type, count, to, type, count, .op = op };
	pami_scan_t scan = { from, type, count, to, type, count, .op = op };
	pami_reduce_scatter_t scatter = { from, type, count, to, type, shares, .op = op };

	if (reduction->kind == PAMI_XFER_ALLREDUCE)
		return (pami_collective_t){ .xfer_allreduce = allreduce };
	if (reduction->kind == PAMI_XFER_REDUCE)
		return (pami_collective_t){ .xfer_reduce = reduce };
	if (reduction->kind == PAMI_XFER_SCAN)
		return (pami_collective_t){ .xfer_scan = scan };
	return (pami_collective_t){ .xfer_reduce_scatter = scatter };
}

static void reduce(const struct reduction *reduction)
{
	const struct type *type = reduction->type;
	size_t count = reduction->share * task.nr_tasks, shares[MAX_MEMBERS];
	char *from = allocate(count * type->size), *to = allocate(count * type->size);
	pami_xfer_t xfer = {
		.algorithm = algorithm_at(world_geometry(), reduction->kind, rng_next(&common)),
		.cmd = command(reduction, from, to, shares),
	};

	for (pami_task_t id = 0; id < task.nr_tasks; id++)
		shares[id] = reduction->share;
	for (size_t i = 0; i < count; i++) {
		struct value value = input(reduction, task.id, i);

		store(type->first, from + i * type->size, value.first);
		store(type->second, from + i * type->size + type->size / 2, value.second);
	}
	if (ops[reduction->op].classes & type->class) {
		task_collective(&xfer);
		if (reduction->kind != PAMI_XFER_REDUCE || task.id == reduction->root)
			check_output(reduction, to);
	} else {
		CHECK_RESULT(PAMI_Collective(task.context, &xfer), PAMI_INVAL);
	}
	free(from);
	free(to);
}

/* Some vectors are long enough to be reduced in slices. */
static size_t random_share(const struct type *type)
{
	if (rng_below(&common, 512) < scaled(32))
		return 4 * KIB / type->size + rng_below(&common, 8);
	return 1 + rng_below(&common, 8);
}

JOB_TEST(valid_pairs_work_and_others_are_refused, 3)
{
	static const pami_xfer_type_t kinds[] = { PAMI_XFER_ALLREDUCE, PAMI_XFER_REDUCE,
						  PAMI_XFER_SCAN, PAMI_XFER_REDUCE_SCATTER };
	struct reduction reduction;

	task_start(1);
	common = rng_for(0);
	for (size_t pair = 0; pair < ARRAY_LENGTH(types) * ARRAY_LENGTH(ops); pair++) {
		reduction.type = &types[pair / ARRAY_LENGTH(ops)];
		reduction.op = pair % ARRAY_LENGTH(ops);
		/* The guest tries each pair in one kind only. */
		for (size_t i = 0; i < scaled(ARRAY_LENGTH(kinds)); i++) {
			reduction.kind =
				kinds[(i + pair + pair / ARRAY_LENGTH(ops)) % ARRAY_LENGTH(kinds)];
			reduction.share = random_share(reduction.type);
			reduction.root = rng_below(&common, task.nr_tasks);
			reduction.seed = rng_next(&common);
			reduce(&reduction);
		}
	}
	task_finish();
}

/* The sum of a row of words goes to every other word of the same buffer, or to the next. */
static void reduce_onto_source(pami_algorithm_t algorithm, size_t count, size_t shift,
			       size_t stride)
{
	uint64_t *words = allocate((2 * count + 1) * sizeof(*words));
	pami_type_t result;
	pami_xfer_t xfer = { .algorithm = algorithm };

	CHECK_OK(PAMI_Type_create(&result));
	CHECK_OK(
		PAMI_Type_add_typed(result, PAMI_TYPE_UNSIGNED_LONG, 8 * shift, count, 8 * stride));
	CHECK_OK(PAMI_Type_complete(result, 8));
	for (size_t i = 0; i < count; i++)
		words[i] = 3 * i + task.id;
	xfer.cmd.xfer_allreduce = (pami_allreduce_t){ (char *)words,
						      PAMI_TYPE_UNSIGNED_LONG,
						      count,
						      (char *)words,
						      result,
						      1,
						      PAMI_DATA_SUM,
						      NULL,
						      1 };
	task_collective(&xfer);
	for (size_t i = 0; i < count; i++)
		CHECK_EQ(words[shift + i * stride], 6 * i + 1);
	CHECK_OK(PAMI_Type_destroy(&result));
	free(words);
}

JOB_TEST(one_buffer_may_have_two_layouts, 2)
{
	task_start(1);
	for (size_t count = 4, turn = 0; count <= 1 << 16; count *= 4) {
		reduce_onto_source(algorithm_at(world_geometry(), PAMI_XFER_ALLREDUCE, turn++),
				   count, 0, 2);
		reduce_onto_source(algorithm_at(world_geometry(), PAMI_XFER_ALLREDUCE, turn++),
				   count, 1, 1);
	}
	task_finish();
}

JOB_TEST_MAIN
