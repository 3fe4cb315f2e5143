// SPDX-License-Identifier: MIT
/* Types for Fortran's kinds, as gfortran selects them. */
#include <float.h>
#include <string.h>

#include "lib/mpi/runtime/process.h"
#include "lib/mpi/type/format.h"
#include "lib/mpi/type/typemap.h"

/* Decimal digits and exponents, the smallest kind first. */
struct kind {
	int precision, range;
	MPI_Datatype type, complex_type;
};

static const struct kind integer_kinds[] = {
	{ .range = 2, .type = MPI_INTEGER1 },
	{ .range = 4, .type = MPI_INTEGER2 },
	{ .range = 9, .type = MPI_INTEGER4 },
	{ .range = 18, .type = MPI_INTEGER8 },
	{ .range = 38, .type = MPI_INTEGER16 },
	{ 0 },
};

static const struct kind real_kinds[] = {
	{ 6, 37, MPI_REAL4, MPI_COMPLEX8 },
	{ 15, 307, MPI_REAL8, MPI_COMPLEX16 },
	{ LDBL_DIG, -LDBL_MIN_10_EXP, MPI_LONG_DOUBLE, MPI_C_LONG_DOUBLE_COMPLEX },
#if !LONG_DOUBLE_IS_PAIR
	{ 33, 4931, MPI_REAL16, MPI_COMPLEX32 },
#endif
	{ 0 },
};

/* The program cannot free these, so the same arguments give the same one. */
static struct queue made;
static pthread_mutex_t made_lock = PTHREAD_MUTEX_INITIALIZER;

static int find_or_make(const struct recipe *recipe, MPI_Datatype named, MPI_Datatype *newtype)
{
	struct datatype *type;
	int err;

	for (struct link *link = made.first; link; link = link->next) {
		type = container_of(link, struct datatype, link);
		if (type->contents.combiner == recipe->combiner &&
		    !memcmp(type->contents.integers, recipe->integers[0].values,
			    recipe->integers[0].count * sizeof(int))) {
			*newtype = type->object.handle;
			return MPI_SUCCESS;
		}
	}
	err = datatype_create(1, &type);
	if (err)
		return err;
	typemap_add(type, 0, 1, 0, named_type(named));
	err = datatype_publish(type, recipe, newtype);
	if (err)
		return err;
	type->predefined = type->committed = true;
	queue_add(&made, &type->link);
	return MPI_SUCCESS;
}

void kinds_stop(void)
{
	while (made.first) {
		struct datatype *type = container_of(queue_pop(&made), struct datatype, link);

		type->predefined = false;
		datatype_drop(type);
	}
}

/* MPI_UNDEFINED is negative, and so asks for nothing. */
static int select_kind(int combiner, int p, int r, MPI_Datatype *newtype)
{
	bool integer = combiner == MPI_COMBINER_F90_INTEGER;
	const struct kind *kind = integer ? integer_kinds : real_kinds;
	const int arguments[] = { p, r };
	struct recipe recipe = { combiner, .integers = { { arguments + integer, 2 - integer } } };
	int err = check_running() ?: check_pointer(newtype);

	if (err)
		return err;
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

int PMPI_Type_create_f90_integer(int r, MPI_Datatype *newtype)
{
	return on_world(select_kind(MPI_COMBINER_F90_INTEGER, MPI_UNDEFINED, r, newtype));
}
EXPORT_MPI(Type_create_f90_integer);

int PMPI_Type_create_f90_real(int p, int r, MPI_Datatype *newtype)
{
	return on_world(select_kind(MPI_COMBINER_F90_REAL, p, r, newtype));
}
EXPORT_MPI(Type_create_f90_real);

int PMPI_Type_create_f90_complex(int p, int r, MPI_Datatype *newtype)
{
	return on_world(select_kind(MPI_COMBINER_F90_COMPLEX, p, r, newtype));
}
EXPORT_MPI(Type_create_f90_complex);

static int match_size(int typeclass, int size, MPI_Datatype *datatype)
{
	static const MPI_Datatype sized[][6] = {
		[MPI_TYPECLASS_REAL] = { MPI_REAL2, MPI_REAL4, MPI_REAL8, MPI_REAL16 },
		[MPI_TYPECLASS_INTEGER] = { MPI_INTEGER1, MPI_INTEGER2, MPI_INTEGER4, MPI_INTEGER8,
					    MPI_INTEGER16 },
		[MPI_TYPECLASS_COMPLEX] = { MPI_COMPLEX4, MPI_COMPLEX8, MPI_COMPLEX16,
					    MPI_COMPLEX32 },
	};

	if (typeclass < MPI_TYPECLASS_REAL || typeclass > MPI_TYPECLASS_COMPLEX)
		return fail(MPI_ERR_ARG, "typeclass is %d", typeclass);
	for (const MPI_Datatype *handle = sized[typeclass]; *handle; handle++) {
		if ((int)builtin_type_size(*handle) == size) {
			*datatype = *handle;
			return MPI_SUCCESS;
		}
	}
	return fail(MPI_ERR_ARG, "no type of that class has a size of %d", size);
}

int PMPI_Type_match_size(int typeclass, int size, MPI_Datatype *datatype)
{
	return on_world(check_running() ?: check_pointer(datatype) ?:
			match_size(typeclass, size, datatype));
}
EXPORT_MPI(Type_match_size);
