// SPDX-License-Identifier: MIT
/* Types for Fortran's kinds, as gfortran selects them. */
#include <float.h>
#include <string.h>

#include "lib/mpi/type/calls.h"
#include "lib/mpi/type/format.h"
#include "lib/mpi/type/typemap.h"

/* Decimal digits and exponents, the smallest kind first. */
struct kind {
	int precision, range;
	enum named_type type, complex_type;
};

static const struct kind integer_kinds[] = {
	{ .range = 2, .type = NAMED_MPI_INTEGER1 },
	{ .range = 4, .type = NAMED_MPI_INTEGER2 },
	{ .range = 9, .type = NAMED_MPI_INTEGER4 },
	{ .range = 18, .type = NAMED_MPI_INTEGER8 },
	{ .range = 38, .type = NAMED_MPI_INTEGER16 },
	{ 0 },
};

static const struct kind real_kinds[] = {
	{ 6, 37, NAMED_MPI_REAL4, NAMED_MPI_COMPLEX8 },
	{ 15, 307, NAMED_MPI_REAL8, NAMED_MPI_COMPLEX16 },
	{ LDBL_DIG, -LDBL_MIN_10_EXP, NAMED_MPI_LONG_DOUBLE, NAMED_MPI_C_LONG_DOUBLE_COMPLEX },
#if !LONG_DOUBLE_IS_PAIR
	{ 33, 4931, NAMED_MPI_REAL16, NAMED_MPI_COMPLEX32 },
#endif
	{ 0 },
};

/* The program cannot free these, so the same arguments give the same one. */
static struct queue made;
static pthread_mutex_t made_lock = PTHREAD_MUTEX_INITIALIZER;

static int find_or_make(const struct recipe *recipe, enum named_type named, struct datatype **found)
{
	struct datatype *type;
	int err;

	for (struct slist_node *node = made.first; node; node = node->next) {
		type = container_of(node, struct datatype, node);
		if (type->contents.combiner == recipe->combiner &&
		    !memcmp(type->contents.integers, recipe->numbers->values.items,
			    recipe->numbers->nr * sizeof(int))) {
			*found = type;
			return MPI_SUCCESS;
		}
	}
	err = datatype_create(1, &type);
	if (err)
		return err;
	typemap_add(type, 0, 1, 0, &named_types[named]);
	err = datatype_publish(type, recipe, found);
	if (err)
		return err;
	type->predefined = type->committed = true;
	queue_add(&made, &type->node);
	return MPI_SUCCESS;
}

void kinds_stop(void)
{
	while (made.first) {
		struct datatype *type = container_of(queue_pop(&made), struct datatype, node);

		type->predefined = false;
		datatype_put(type);
	}
}

/* MPI_UNDEFINED is negative, and so every kind satisfies it. */
int type_for_kind(int combiner, int p, int r, struct datatype **newtype)
{
	bool integer = combiner == MPI_COMBINER_F90_INTEGER;
	const struct kind *kind = integer ? integer_kinds : real_kinds;
	const int arguments[] = { p, r };
	struct recipe recipe = {
		.combiner = combiner,
		.numbers = { { INTEGERS, COUNTS_IN(arguments + integer), 2 - integer } },
	};
	int err;

	if (p == MPI_UNDEFINED && r == MPI_UNDEFINED)
		return fail(MPI_ERR_ARG, "%s MPI_UNDEFINED", integer ? "r is" : "both p and r are");
	while (kind->type && (kind->precision < p || kind->range < r))
		kind++;
	if (!kind->type)
		return integer ? fail(MPI_ERR_ARG, "no integer has a range r of %d", r) :
				 fail(MPI_ERR_ARG,
				      "no real has a precision p of %d and a range r of %d", p, r);
	pthread_mutex_lock(&made_lock);
	err = find_or_make(&recipe,
			   combiner == MPI_COMBINER_F90_COMPLEX ? kind->complex_type : kind->type,
			   newtype);
	pthread_mutex_unlock(&made_lock);
	return err;
}

int type_match_size(int typeclass, int size, struct datatype **type)
{
	static const enum named_type sized[][6] = {
		[MPI_TYPECLASS_REAL] = { NAMED_MPI_REAL2, NAMED_MPI_REAL4, NAMED_MPI_REAL8, NAMED_MPI_REAL16 },
		[MPI_TYPECLASS_INTEGER] = { NAMED_MPI_INTEGER1, NAMED_MPI_INTEGER2, NAMED_MPI_INTEGER4, NAMED_MPI_INTEGER8,
					    NAMED_MPI_INTEGER16 },
		[MPI_TYPECLASS_COMPLEX] = { NAMED_MPI_COMPLEX4, NAMED_MPI_COMPLEX8, NAMED_MPI_COMPLEX16,
					    NAMED_MPI_COMPLEX32 },
	};

	if (typeclass < MPI_TYPECLASS_REAL || typeclass > MPI_TYPECLASS_COMPLEX)
		return fail(MPI_ERR_ARG, "typeclass is %d", typeclass);
	for (const enum named_type *named = sized[typeclass]; *named; named++) {
		if (named_types[*named].size == size) {
			*type = &named_types[*named];
			return MPI_SUCCESS;
		}
	}
	return fail(MPI_ERR_ARG, "no type of that class has a size of %d", size);
}
