// SPDX-License-Identifier: MIT
/* Reductions, which ARMCI calls global operations, and selections. */
#include <string.h>

#include "lib/armci/group.h"

union armci_number {
	int i;
	long l;
	long long ll;
	float f;
	double d;
};

static const struct number_type {
	size_t bytes;
	const pami_type_t *pami;
	bool is_real;
} number_types[] = {
	[ARMCI_INT] = { sizeof(int), &PAMI_TYPE_SIGNED_INT, false },
	[ARMCI_LONG] = { sizeof(long), &PAMI_TYPE_SIGNED_LONG, false },
	[ARMCI_LONG_LONG] = { sizeof(long long), &PAMI_TYPE_SIGNED_LONG_LONG, false },
	[ARMCI_FLOAT] = { sizeof(float), &PAMI_TYPE_FLOAT, true },
	[ARMCI_DOUBLE] = { sizeof(double), &PAMI_TYPE_DOUBLE, true },
};

/* op_of() takes the first match by prefix, so "&&" must precede "&", and "||" precede "|". */
static const struct armci_op {
	const char *name;
	const pami_data_function *function;
	enum { NUMBERS, MAGNITUDES, BITS, BOOLEANS } takes;
} ops[] = {
	{ "+", &PAMI_DATA_SUM, NUMBERS },
	{ "*", &PAMI_DATA_PROD, NUMBERS },
	{ "min", &PAMI_DATA_MIN, NUMBERS },
	{ "max", &PAMI_DATA_MAX, NUMBERS },
	{ "absmin", &PAMI_DATA_MIN, MAGNITUDES },
	{ "absmax", &PAMI_DATA_MAX, MAGNITUDES },
	{ "&&", &PAMI_DATA_LAND, BOOLEANS },
	{ "land", &PAMI_DATA_LAND, BOOLEANS },
	{ "||", &PAMI_DATA_LOR, BOOLEANS },
	{ "lor", &PAMI_DATA_LOR, BOOLEANS },
	{ "&", &PAMI_DATA_BAND, BITS },
	{ "band", &PAMI_DATA_BAND, BITS },
	{ "|", &PAMI_DATA_BOR, BITS },
	{ "bor", &PAMI_DATA_BOR, BITS },
	{ "or", &PAMI_DATA_BOR, BITS },
};

static const struct number_type *number_type_of(int type)
{
	if (type < 0 || type >= (int)ARRAY_SIZE(number_types))
		die("type is %d, which is not from ARMCI_INT to ARMCI_DOUBLE", type);
	return &number_types[type];
}

/* A string from Fortran has no terminator, so only its start is compared. */
static const struct armci_op *op_of(const char *op)
{
	check_pointer(op);
	for (size_t i = 0; i < ARRAY_SIZE(ops); i++)
		if (!strncmp(op, ops[i].name, strlen(ops[i].name)))
			return &ops[i];
	die("op is \"%.8s\", which is unknown", op);
}

static void make_absolute(void *x, int count, int type)
{
	for (int i = 0; i < count; i++) {
		if (type == ARMCI_INT)
			((int *)x)[i] = abs(((int *)x)[i]);
		else if (type == ARMCI_LONG)
			((long *)x)[i] = labs(((long *)x)[i]);
		else if (type == ARMCI_LONG_LONG)
			((long long *)x)[i] = llabs(((long long *)x)[i]);
		else if (type == ARMCI_FLOAT)
			((float *)x)[i] = __builtin_fabsf(((float *)x)[i]);
		else
			((double *)x)[i] = __builtin_fabs(((double *)x)[i]);
	}
}

static void reduce(struct armci_group *group, int scope, void *x, int count, const char *name,
		   int type)
{
	const struct number_type *number = number_type_of(type);
	const struct armci_op *op = op_of(name);

	check_buffer(x, count);
	if (number->is_real && (op->takes == BITS || op->takes == BOOLEANS))
		die("op is \"%s\", which takes integers", op->name);
	group = group_scope(group, scope);
	if (!group || !count)
		return;
	if (op->takes == MAGNITUDES)
		make_absolute(x, count, type);
	/* A group of one runs no collective, but a logical result must still be 0 or 1. */
	if (op->takes == BOOLEANS && group->size == 1)
		must(PAMI_Type_transform_data(x, *number->pami, 0, x, *number->pami, 0,
					      count * number->bytes, *op->function, NULL));
	group_allreduce(group, x, count, *number->pami, *op->function);
}

void armci_msg_gop_scope(int scope, void *x, int count, const char *op, int type)
{
	enter(__func__);
	reduce(implicit_group(scope), scope, x, count, op, type);
}

void armci_msg_reduce(void *x, int count, const char *op, int type)
{
	enter(__func__);
	reduce(own_default_group(), SCOPE_ALL, x, count, op, type);
}

void armci_msg_reduce_scope(int scope, void *x, int count, const char *op, int type)
{
	enter(__func__);
	reduce(implicit_group(scope), scope, x, count, op, type);
}

void armci_msg_group_gop_scope(int scope, void *x, int count, const char *op, int type,
			       ARMCI_Group *group)
{
	enter(__func__);
	reduce(own_group_of(group), scope, x, count, op, type);
}

/* Each type of number has a reduction on the default group, one on any, and one on the node. */
#define DEFINE_TYPED_REDUCTIONS(prefix, type, code)						\
	void armci_msg_##prefix##gop(type x[], int count, const char *op)			\
	{											\
		enter(__func__);								\
		reduce(own_default_group(), SCOPE_ALL, x, count, op, code);			\
	}											\
	void armci_msg_group_##prefix##gop(type x[], int count, const char *op, ARMCI_Group *group) \
	{											\
		enter(__func__);								\
		reduce(own_group_of(group), SCOPE_ALL, x, count, op, code);			\
	}											\
	void armci_msg_clus_##prefix##gop(type x[], int count, const char *op)			\
	{											\
		enter(__func__);								\
		reduce(process.world, SCOPE_NODE, x, count, op, code);				\
	}

DEFINE_TYPED_REDUCTIONS(i, int, ARMCI_INT)
DEFINE_TYPED_REDUCTIONS(l, long, ARMCI_LONG)
DEFINE_TYPED_REDUCTIONS(ll, long long, ARMCI_LONG_LONG)
DEFINE_TYPED_REDUCTIONS(f, float, ARMCI_FLOAT)
DEFINE_TYPED_REDUCTIONS(d, double, ARMCI_DOUBLE)

struct selection_entry {
	union armci_number value;
	long contributes;
};

static bool is_less(const union armci_number *a, const union armci_number *b, int type)
{
	switch (type) {
	case ARMCI_INT:
		return a->i < b->i;
	case ARMCI_LONG:
		return a->l < b->l;
	case ARMCI_LONG_LONG:
		return a->ll < b->ll;
	case ARMCI_FLOAT:
		return a->f < b->f;
	default:
		return a->d < b->d;
	}
}

static int select_rank(const struct selection_entry *all, int count, int type, bool least)
{
	int best = NO_RANK;

	for (int rank = 0; rank < count; rank++)
		if (all[rank].contributes &&
		    (best == NO_RANK || is_less(&all[least ? rank : best].value,
						&all[least ? best : rank].value, type)))
			best = rank;
	return best;
}

static void select_record(int scope, void *record, int bytes, const char *name, int type,
			  bool contribute)
{
	size_t value_bytes = number_type_of(type)->bytes;
	const struct armci_op *op = op_of(name);
	bool least = op->function == &PAMI_DATA_MIN;
	const struct armci_group *group;
	struct selection_entry *all;
	int best;

	check_pointer(record);
	if (bytes < (int)value_bytes)
		die("a record of %d bytes cannot hold a value of %zu", bytes, value_bytes);
	if (op->takes != NUMBERS || (!least && op->function != &PAMI_DATA_MAX))
		die("op is \"%s\", not min or max", op->name);
	group = group_scope(implicit_group(scope), scope);
	if (!group)
		return;
	all = allocate(group->size, sizeof(*all));
	memcpy(&all[group->rank].value, record, value_bytes);
	all[group->rank].contributes = contribute;
	group_allgather(group, all, sizeof(*all));
	best = select_rank(all, group->size, type, least);
	free(all);
	if (best != NO_RANK)
		group_broadcast(group, record, bytes, best);
}

void armci_msg_sel(void *record, int bytes, const char *op, int type, int contribute)
{
	enter(__func__);
	select_record(SCOPE_ALL, record, bytes, op, type, contribute);
}

void armci_msg_sel_scope(int scope, void *record, int bytes, const char *op, int type,
			 int contribute)
{
	enter(__func__);
	select_record(scope, record, bytes, op, type, contribute);
}
