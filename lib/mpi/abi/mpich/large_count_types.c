// SPDX-License-Identifier: MIT
/*
 * The _c forms of the calls that make and decode types. Every type is made by the int forms, and
 * decodes as they have made it: with integers and addresses, and no large counts.
 */
#include <limits.h>
#include <stdlib.h>

#include "lib/mpi/abi/mpich/large_count.h"
#include "lib/mpi/type/datatype.h"

/* As whole runs of INT_MAX, and the rest. Each call raises its own error. */
static int contiguous_in_runs(int nr_runs, int rest, MPI_Datatype oldtype, MPI_Datatype *newtype)
{
	MPI_Datatype parts[2] = { MPI_DATATYPE_NULL, MPI_DATATYPE_NULL };
	MPI_Aint lb, extent, offsets[2] = { 0 };
	int err = PMPI_Type_get_extent(oldtype, &lb, &extent);

	if (!err && __builtin_mul_overflow((MPI_Aint)nr_runs * INT_MAX, extent, &offsets[1]))
		err = result_on_comm(MPI_COMM_NULL, "MPI_Type_contiguous_c",
				     fail(MPI_ERR_COUNT, "count is more than memory holds"));
	err = err ?: PMPI_Type_vector(nr_runs, INT_MAX, INT_MAX, oldtype, &parts[0]);
	err = err ?: PMPI_Type_contiguous(rest, oldtype, &parts[1]);
	err = err ?: PMPI_Type_create_struct(2, (int[]){ 1, 1 }, offsets, parts, newtype);
	for (size_t i = 0; i < ARRAY_SIZE(parts); i++)
		if (parts[i] != MPI_DATATYPE_NULL)
			PMPI_Type_free(&parts[i]);
	return err;
}

LATER_MPI(int, Type_contiguous_c, (MPI_Count count, MPI_Datatype oldtype, MPI_Datatype *newtype))
{
	if (count < 0 || !fits_int(count / INT_MAX))
		return on_world(fail(MPI_ERR_COUNT, "count is %lld", count));
	if (fits_int(count))
		return PMPI_Type_contiguous((int)count, oldtype, newtype);
	return contiguous_in_runs((int)(count / INT_MAX), (int)(count % INT_MAX), oldtype, newtype);
}
EXPORT_MPI(Type_contiguous_c);

LATER_MPI(int, Type_vector_c,
	  (MPI_Count count, MPI_Count blocklength, MPI_Count stride, MPI_Datatype oldtype,
	   MPI_Datatype *newtype))
{
	int err = check_int_count(count) ?: check_int(blocklength) ?: check_int(stride);

	return err ? on_world(err) :
		     PMPI_Type_vector((int)count, (int)blocklength, (int)stride, oldtype, newtype);
}
EXPORT_MPI(Type_vector_c);

LATER_MPI(int, Type_create_hvector_c,
	  (MPI_Count count, MPI_Count blocklength, MPI_Count stride, MPI_Datatype oldtype,
	   MPI_Datatype *newtype))
{
	int err = check_int_count(count) ?: check_int(blocklength);

	return err ? on_world(err) :
		     PMPI_Type_create_hvector((int)count, (int)blocklength, stride, oldtype,
					      newtype);
}
EXPORT_MPI(Type_create_hvector_c);

LATER_MPI(int, Type_indexed_c,
	  (MPI_Count count, const MPI_Count array_of_blocklengths[],
	   const MPI_Count array_of_displacements[], MPI_Datatype oldtype, MPI_Datatype *newtype))
{
	int *blocklengths = NULL, *displacements = NULL;
	int err = check_int_count(count) ?:
		  narrow_values(array_of_blocklengths, count, &blocklengths) ?:
		  narrow_values(array_of_displacements, count, &displacements);

	err = err ? on_world(err) :
		    PMPI_Type_indexed((int)count, blocklengths, displacements, oldtype, newtype);
	free(blocklengths);
	free(displacements);
	return err;
}
EXPORT_MPI(Type_indexed_c);

LATER_MPI(int, Type_create_hindexed_c,
	  (MPI_Count count, const MPI_Count array_of_blocklengths[],
	   const MPI_Count array_of_displacements[], MPI_Datatype oldtype, MPI_Datatype *newtype))
{
	int *blocklengths = NULL;
	int err = check_int_count(count) ?:
		  narrow_values(array_of_blocklengths, count, &blocklengths);

	err = err ? on_world(err) :
		    PMPI_Type_create_hindexed((int)count, blocklengths,
					      as_aints(array_of_displacements), oldtype, newtype);
	free(blocklengths);
	return err;
}
EXPORT_MPI(Type_create_hindexed_c);

LATER_MPI(int, Type_create_indexed_block_c,
	  (MPI_Count count, MPI_Count blocklength, const MPI_Count array_of_displacements[],
	   MPI_Datatype oldtype, MPI_Datatype *newtype))
{
	int *displacements = NULL;
	int err = check_int_count(count) ?: check_int(blocklength) ?:
		  narrow_values(array_of_displacements, count, &displacements);

	err = err ? on_world(err) :
		    PMPI_Type_create_indexed_block((int)count, (int)blocklength, displacements,
						   oldtype, newtype);
	free(displacements);
	return err;
}
EXPORT_MPI(Type_create_indexed_block_c);

LATER_MPI(int, Type_create_hindexed_block_c,
	  (MPI_Count count, MPI_Count blocklength, const MPI_Count array_of_displacements[],
	   MPI_Datatype oldtype, MPI_Datatype *newtype))
{
	int err = check_int_count(count) ?: check_int(blocklength);

	return err ? on_world(err) :
		     PMPI_Type_create_hindexed_block((int)count, (int)blocklength,
						     as_aints(array_of_displacements), oldtype,
						     newtype);
}
EXPORT_MPI(Type_create_hindexed_block_c);

LATER_MPI(int, Type_create_struct_c,
	  (MPI_Count count, const MPI_Count array_of_blocklengths[],
	   const MPI_Count array_of_displacements[], const MPI_Datatype array_of_types[],
	   MPI_Datatype *newtype))
{
	int *blocklengths = NULL;
	int err = check_int_count(count) ?:
		  narrow_values(array_of_blocklengths, count, &blocklengths);

	err = err ? on_world(err) :
		    PMPI_Type_create_struct((int)count, blocklengths,
					    as_aints(array_of_displacements), array_of_types,
					    newtype);
	free(blocklengths);
	return err;
}
EXPORT_MPI(Type_create_struct_c);

LATER_MPI(int, Type_create_subarray_c,
	  (int ndims, const MPI_Count array_of_sizes[], const MPI_Count array_of_subsizes[],
	   const MPI_Count array_of_starts[], int order, MPI_Datatype oldtype,
	   MPI_Datatype *newtype))
{
	int *sizes = NULL, *subsizes = NULL, *starts = NULL;
	int err = narrow_values(array_of_sizes, ndims, &sizes) ?:
		  narrow_values(array_of_subsizes, ndims, &subsizes) ?:
		  narrow_values(array_of_starts, ndims, &starts);

	err = err ? on_world(err) :
		    PMPI_Type_create_subarray(ndims, sizes, subsizes, starts, order, oldtype,
					      newtype);
	free(sizes);
	free(subsizes);
	free(starts);
	return err;
}
EXPORT_MPI(Type_create_subarray_c);

LATER_MPI(int, Type_create_darray_c,
	  (int size, int rank, int ndims, const MPI_Count array_of_gsizes[],
	   const int array_of_distribs[], const int array_of_dargs[], const int array_of_psizes[],
	   int order, MPI_Datatype oldtype, MPI_Datatype *newtype))
{
	int *gsizes = NULL;
	int err = narrow_values(array_of_gsizes, ndims, &gsizes);

	err = err ? on_world(err) :
		    PMPI_Type_create_darray(size, rank, ndims, gsizes, array_of_distribs,
					    array_of_dargs, array_of_psizes, order, oldtype,
					    newtype);
	free(gsizes);
	return err;
}
EXPORT_MPI(Type_create_darray_c);

LATER_MPI(int, Type_create_resized_c,
	  (MPI_Datatype oldtype, MPI_Count lb, MPI_Count extent, MPI_Datatype *newtype))
{
	return PMPI_Type_create_resized(oldtype, lb, extent, newtype);
}
EXPORT_MPI(Type_create_resized_c);

LATER_MPI(int, Type_get_envelope_c,
	  (MPI_Datatype datatype, MPI_Count *num_integers, MPI_Count *num_addresses,
	   MPI_Count *num_large_counts, MPI_Count *num_datatypes, int *combiner))
{
	struct datatype *type;
	int err = datatype_lookup(datatype, "datatype", &type) ?: check_pointer(num_integers) ?:
		  check_pointer(num_addresses) ?: check_pointer(num_large_counts) ?:
		  check_pointer(num_datatypes) ?: check_pointer(combiner);

	if (err)
		return on_world(err);
	*num_integers = type->contents.nr_integers;
	*num_addresses = type->contents.nr_addresses;
	*num_large_counts = 0;
	*num_datatypes = type->contents.nr_types;
	*combiner = type->contents.combiner;
	return MPI_SUCCESS;
}
EXPORT_MPI(Type_get_envelope_c);

/* No type needs more room than an int can count. */
static int room_of(MPI_Count room)
{
	return fits_int(room) ? (int)room : room > 0 ? INT_MAX : INT_MIN;
}

LATER_MPI(int, Type_get_contents_c,
	  (MPI_Datatype datatype, MPI_Count max_integers, MPI_Count max_addresses,
	   MPI_Count max_large_counts, MPI_Count max_datatypes, int array_of_integers[],
	   MPI_Aint array_of_addresses[], MPI_Count array_of_large_counts[],
	   MPI_Datatype array_of_datatypes[]))
{
	return PMPI_Type_get_contents(datatype, room_of(max_integers), room_of(max_addresses),
				      room_of(max_datatypes), array_of_integers, array_of_addresses,
				      array_of_datatypes);
}
EXPORT_MPI(Type_get_contents_c);
