// SPDX-License-Identifier: MIT
/* The constructors that list or repeat blocks. */
#include "lib/mpi/runtime/process.h"
#include "lib/mpi/type/typemap.h"

/* Starts a type of one piece, for a constructor that has an oldtype. */
static int start_from(MPI_Datatype oldtype, struct datatype **old, struct datatype **type)
{
	return datatype_lookup(oldtype, "oldtype", old) ?: datatype_create(1, type);
}

int PMPI_Type_contiguous(int count, MPI_Datatype oldtype, MPI_Datatype *newtype)
{
	struct recipe recipe = { MPI_COMBINER_CONTIGUOUS,
				 { { &count, 1 } },
				 .types = &oldtype,
				 .nr_types = 1 };
	struct datatype *old, *type;
	int err = check_count(count) ?: start_from(oldtype, &old, &type);

	if (err)
		return on_world(err);
	typemap_add(type, 0, count, old->extent, old);
	return on_world(datatype_publish(type, &recipe, newtype));
}
EXPORT_MPI(Type_contiguous);

int PMPI_Type_create_resized(MPI_Datatype oldtype, MPI_Aint lb, MPI_Aint extent,
			     MPI_Datatype *newtype)
{
	struct recipe recipe = {
		.combiner = MPI_COMBINER_RESIZED,
		.addresses = (MPI_Aint[]){ lb, extent },
		.nr_addresses = 2,
		.types = &oldtype,
		.nr_types = 1,
	};
	struct datatype *old, *type;
	int err = start_from(oldtype, &old, &type);

	if (err)
		return on_world(err);
	typemap_add(type, 0, 1, 0, old);
	typemap_resize(type, lb, extent);
	return on_world(datatype_publish(type, &recipe, newtype));
}
EXPORT_MPI(Type_create_resized);

static int vector(int combiner, int count, int blocklength, MPI_Aint stride, MPI_Datatype oldtype,
		  MPI_Datatype *newtype)
{
	bool in_bytes = combiner == MPI_COMBINER_HVECTOR;
	struct recipe recipe = {
		.combiner = combiner,
		.integers = { { (int[]){ count, blocklength, (int)stride }, in_bytes ? 2 : 3 } },
		.addresses = &stride,
		.nr_addresses = in_bytes,
		.types = &oldtype,
		.nr_types = 1,
	};
	struct datatype *old, *block, *type;
	int err = check_count(count) ?: check_length(blocklength) ?:
		  datatype_lookup(oldtype, "oldtype", &old) ?:
		  datatype_repeat(blocklength, old->extent, old, &block);

	if (err)
		return err;
	err = datatype_create(1, &type);
	if (!err)
		typemap_add(type, 0, count, (wide_int)stride * (in_bytes ? 1 : old->extent), block);
	datatype_drop(block);
	return err ?: datatype_publish(type, &recipe, newtype);
}

int PMPI_Type_vector(int count, int blocklength, int stride, MPI_Datatype oldtype,
		     MPI_Datatype *newtype)
{
	return on_world(vector(MPI_COMBINER_VECTOR, count, blocklength, stride, oldtype, newtype));
}
EXPORT_MPI(Type_vector);

int PMPI_Type_create_hvector(int count, int blocklength, MPI_Aint stride, MPI_Datatype oldtype,
			     MPI_Datatype *newtype)
{
	return on_world(vector(MPI_COMBINER_HVECTOR, count, blocklength, stride, oldtype, newtype));
}
EXPORT_MPI(Type_create_hvector);

int PMPI_Type_hvector(int count, int blocklength, MPI_Aint stride, MPI_Datatype oldtype,
		      MPI_Datatype *newtype)
{
	return on_world(vector(MPI_COMBINER_HVECTOR, count, blocklength, stride, oldtype, newtype));
}
EXPORT_MPI(Type_hvector);

/* The arguments of the five constructors that list blocks. */
struct block_list {
	int count;
	const int *lengths;
	const void *displacements;
	const MPI_Datatype *types;
	bool one_length, one_type;
	bool in_bytes; /* displacements are MPI_Aints; otherwise ints, which count extents */
};

static int check_blocks(const struct block_list *blocks)
{
	const void *array_of_blocklengths = blocks->lengths, *array_of_types = blocks->types;
	const void *array_of_displacements = blocks->displacements;
	int count = blocks->count, blocklength = blocks->one_length ? *blocks->lengths : 0;
	struct datatype *old;

	return check_running() ?: check_count(count) ?: check_array(array_of_blocklengths, count) ?:
	       check_array(array_of_displacements, count) ?: check_array(array_of_types, count) ?:
	       check_length(blocklength) ?:
	       (blocks->one_type ? datatype_lookup(*blocks->types, "oldtype", &old) : MPI_SUCCESS);
}

static int add_block(struct datatype *type, const struct block_list *blocks, int i)
{
	int length = blocks->lengths[blocks->one_length ? 0 : i];
	struct datatype *old;
	wide_int offset;
	int err = datatype_lookup(blocks->types[blocks->one_type ? 0 : i],
				  "an item of array_of_types", &old);

	if (err)
		return err;
	if (length < 0)
		return fail(MPI_ERR_ARG, "array_of_blocklengths[%d] is %d", i, length);
	if (blocks->in_bytes)
		offset = ((const MPI_Aint *)blocks->displacements)[i];
	else
		offset = (wide_int)((const int *)blocks->displacements)[i] * old->extent;
	typemap_add(type, offset, length, old->extent, old);
	return MPI_SUCCESS;
}

static int list_blocks(int combiner, const struct block_list *blocks, MPI_Datatype *newtype)
{
	int count = blocks->count;
	struct recipe recipe = {
		.combiner = combiner,
		.integers = {
			{ &count, 1 },
			{ blocks->lengths, blocks->one_length ? 1 : count },
			{ blocks->displacements, blocks->in_bytes ? 0 : count },
		},
		.addresses = blocks->displacements,
		.nr_addresses = blocks->in_bytes ? count : 0,
		.types = blocks->types,
		.nr_types = blocks->one_type ? 1 : count,
	};
	struct datatype *type = NULL;
	int err = check_blocks(blocks) ?: datatype_create(count, &type);

	if (!err)
		type->pads = combiner == MPI_COMBINER_STRUCT;
	for (int i = 0; !err && i < count; i++)
		err = add_block(type, blocks, i);
	if (err)
		datatype_drop(type);
	return err ?: datatype_publish(type, &recipe, newtype);
}

int PMPI_Type_indexed(int count, const int array_of_blocklengths[],
		      const int array_of_displacements[], MPI_Datatype oldtype,
		      MPI_Datatype *newtype)
{
	struct block_list blocks = { count, array_of_blocklengths, array_of_displacements, &oldtype,
				     .one_type = true };

	return on_world(list_blocks(MPI_COMBINER_INDEXED, &blocks, newtype));
}
EXPORT_MPI(Type_indexed);

int PMPI_Type_create_indexed_block(int count, int blocklength, const int array_of_displacements[],
				   MPI_Datatype oldtype, MPI_Datatype *newtype)
{
	struct block_list blocks = { count,	   &blocklength,       array_of_displacements,
				     &oldtype, .one_length = true, .one_type = true };

	return on_world(list_blocks(MPI_COMBINER_INDEXED_BLOCK, &blocks, newtype));
}
EXPORT_MPI(Type_create_indexed_block);

int PMPI_Type_create_hindexed_block(int count, int blocklength,
				    const MPI_Aint array_of_displacements[], MPI_Datatype oldtype,
				    MPI_Datatype *newtype)
{
	struct block_list blocks = { count,		  &blocklength,	      array_of_displacements,
				     &oldtype,	      .one_length = true, .one_type = true,
				     .in_bytes = true };

	return on_world(list_blocks(MPI_COMBINER_HINDEXED_BLOCK, &blocks, newtype));
}
EXPORT_MPI(Type_create_hindexed_block);

static int hindexed(int count, const int *lengths, const MPI_Aint *displacements,
		    MPI_Datatype oldtype, MPI_Datatype *newtype)
{
	struct block_list blocks = { count,	   lengths,	     displacements,
				     &oldtype, .one_type = true, .in_bytes = true };

	return list_blocks(MPI_COMBINER_HINDEXED, &blocks, newtype);
}

int PMPI_Type_create_hindexed(int count, const int array_of_blocklengths[],
			      const MPI_Aint array_of_displacements[], MPI_Datatype oldtype,
			      MPI_Datatype *newtype)
{
	return on_world(
		hindexed(count, array_of_blocklengths, array_of_displacements, oldtype, newtype));
}
EXPORT_MPI(Type_create_hindexed);

int PMPI_Type_hindexed(int count, int array_of_blocklengths[], MPI_Aint array_of_displacements[],
		       MPI_Datatype oldtype, MPI_Datatype *newtype)
{
	return on_world(
		hindexed(count, array_of_blocklengths, array_of_displacements, oldtype, newtype));
}
EXPORT_MPI(Type_hindexed);

static int structure(int count, const int *lengths, const MPI_Aint *displacements,
		     const MPI_Datatype *types, MPI_Datatype *newtype)
{
	struct block_list blocks = { count, lengths, displacements, types, .in_bytes = true };

	return list_blocks(MPI_COMBINER_STRUCT, &blocks, newtype);
}

int PMPI_Type_create_struct(int count, const int array_of_blocklengths[],
			    const MPI_Aint array_of_displacements[],
			    const MPI_Datatype array_of_types[], MPI_Datatype *newtype)
{
	return on_world(structure(count, array_of_blocklengths, array_of_displacements,
				  array_of_types, newtype));
}
EXPORT_MPI(Type_create_struct);

int PMPI_Type_struct(int count, int array_of_blocklengths[], MPI_Aint array_of_displacements[],
		     MPI_Datatype array_of_types[], MPI_Datatype *newtype)
{
	return on_world(structure(count, array_of_blocklengths, array_of_displacements,
				  array_of_types, newtype));
}
EXPORT_MPI(Type_struct);
