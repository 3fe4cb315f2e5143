// SPDX-License-Identifier: MIT
/* Datatypes for sections: a few vectors if the items tile the runs, and otherwise a struct. */
#include <stdlib.h>

#include "lib/mpi/fortran/contents.h"
#include "lib/mpi/fortran/mapping.h"

struct shape {
	MPI_Count size, extent, true_lb, true_extent;
};

struct mapping {
	const struct call *call;
	const char *argument;
	struct section section;
	struct contents *known;

	/* The blocks of the struct. */
	MPI_Count nr_blocks, room, *lengths, *offsets;
	MPI_Datatype *types;
};

static int shape_read(struct shape *shape, MPI_Datatype type)
{
	MPI_Count lb;

	return PMPI_Type_size_c(type, &shape->size) ?:
	       PMPI_Type_get_extent_c(type, &lb, &shape->extent) ?:
	       PMPI_Type_get_true_extent_c(type, &shape->true_lb, &shape->true_extent);
}

static int refuse_reach(const struct mapping *mapping)
{
	return call_refuse(mapping->call, MPI_ERR_BUFFER,
			   "%s is an array section of %lld bytes, and the data reaches outside it",
			   mapping->argument, mapping->section.bytes);
}

static bool tiles_runs(const struct shape *shape, const struct section *section)
{
	return shape->true_lb >= 0 && shape->true_lb + shape->true_extent <= shape->extent &&
	       section->run % shape->extent == 0;
}

/*
 * A *slice* of level 0 is a run, and one of level n + 1 is dimension n's slices of level n. The
 * first items of a section are some whole slices of each level, from the highest, and then a part
 * of a run.
 */
static int map_tiles(const struct mapping *mapping, const struct mapped *given, MPI_Count extent,
		     MPI_Datatype *result)
{
	const struct section *section = &mapping->section;
	MPI_Count lengths[CFI_MAX_RANK + 1], offsets[CFI_MAX_RANK + 1];
	MPI_Datatype types[CFI_MAX_RANK + 1], slice = given->type;
	MPI_Count per_run = section->run / extent, per_slice = per_run;
	MPI_Count left = given->count - given->count % per_run;
	int first = CFI_MAX_RANK + 1, err = MPI_SUCCESS;

	if (given->count > section->bytes / extent)
		return refuse_reach(mapping);
	/* The blocks are found from the last to the first. */
	if (left < given->count) {
		types[--first] = given->type;
		lengths[first] = given->count - left;
		offsets[first] = section_offset(section, left * extent);
	}
	for (int level = 0; left && !err; level++) {
		MPI_Count size = section->dims[level].extent, stride = section->dims[level].stride;
		MPI_Count length = level ? 1 : per_run, count = left / per_slice;
		MPI_Datatype part = MPI_DATATYPE_NULL, whole = given->type;

		count = count > size ? count % size : count;
		left -= count * per_slice;
		if (count)
			err = PMPI_Type_create_hvector_c(count, length, stride, slice, &part);
		if (count && !err) {
			types[--first] = part;
			lengths[first] = 1;
			offsets[first] = section_offset(section, left * extent);
		}
		if (left && !err)
			err = PMPI_Type_create_hvector_c(size, length, stride, slice, &whole);
		if (slice != given->type)
			PMPI_Type_free(&slice);
		slice = whole;
		per_slice *= size;
	}
	if (!err && first == CFI_MAX_RANK && types[first] != given->type) {
		*result = types[first];
		return MPI_SUCCESS;
	}
	err = err ?: PMPI_Type_create_struct_c(CFI_MAX_RANK + 1 - first, lengths + first,
					       offsets + first, types + first, result);
	for (int i = first; i <= CFI_MAX_RANK; i++)
		if (types[i] != given->type)
			PMPI_Type_free(&types[i]);
	return err;
}

static bool grow(void *array, MPI_Count count, size_t item_bytes)
{
	void *grown = reallocarray(*(void **)array, count, item_bytes);

	if (grown)
		*(void **)array = grown;
	return grown;
}

static int add_block(struct mapping *mapping, MPI_Datatype type, MPI_Count offset, MPI_Count length)
{
	if (mapping->nr_blocks == mapping->room) {
		MPI_Count room = 2 * mapping->room + 64;

		if (!grow(&mapping->lengths, room, sizeof(*mapping->lengths)) ||
		    !grow(&mapping->offsets, room, sizeof(*mapping->offsets)) ||
		    !grow(&mapping->types, room, sizeof(*mapping->types)))
			return call_lacks_memory(mapping->call);
		mapping->room = room;
	}
	mapping->lengths[mapping->nr_blocks] = length;
	mapping->offsets[mapping->nr_blocks] = offset;
	mapping->types[mapping->nr_blocks++] = type;
	return MPI_SUCCESS;
}

/* The items that lie in one run make a block. One that spans a gap is taken apart. */
static int place(void *context, MPI_Datatype type, MPI_Count packed, MPI_Count count)
{
	struct mapping *mapping = context;
	const struct section *section = &mapping->section;
	struct shape shape;
	int err = shape_read(&shape, type);

	while (!err && shape.size && count) {
		MPI_Count first = packed + shape.true_lb, taken = 1;
		MPI_Count spare = section->run - first % section->run - shape.true_extent;

		if (first < 0 || first + shape.true_extent > section->bytes)
			return refuse_reach(mapping);
		if (spare >= 0 && shape.extent > 0)
			taken = min_size(count, spare / shape.extent + 1);
		if (spare >= 0)
			err = add_block(mapping, type,
					section_offset(section, first) - shape.true_lb, taken);
		else
			err = contents_visit(mapping->call, &mapping->known, type, packed, place,
					     mapping);
		packed += taken * shape.extent;
		count -= taken;
	}
	return err;
}

static int map_pieces(struct mapping *mapping, const struct mapped *given, MPI_Datatype *result)
{
	int err = place(mapping, given->type, 0, given->count) ?:
		  PMPI_Type_create_struct_c(mapping->nr_blocks, mapping->lengths, mapping->offsets,
					    mapping->types, result);

	contents_free(mapping->known);
	free(mapping->lengths);
	free(mapping->offsets);
	free(mapping->types);
	return err;
}

int map_section(const struct call *call, struct mapped *mapped, const CFI_cdesc_t *descriptor,
		const char *argument)
{
	struct mapping mapping = { .call = call, .argument = argument };
	MPI_Datatype made = MPI_DATATYPE_NULL;
	struct shape shape;
	int err;

	/* The call itself refuses a bad count or a null type, if they matter to it. */
	section_read(&mapping.section, descriptor);
	if (!mapping.section.rank || mapped->count <= 0 || mapped->type == MPI_DATATYPE_NULL)
		return MPI_SUCCESS;
	err = shape_read(&shape, mapped->type);
	if (err || !shape.size)
		return err;
	err = tiles_runs(&shape, &mapping.section) ?
		      map_tiles(&mapping, mapped, shape.extent, &made) :
		      map_pieces(&mapping, mapped, &made);
	if (err)
		return err;
	*mapped = (struct mapped){ 1, made, true };
	return PMPI_Type_commit(&mapped->type);
}

void unmap(struct mapped *mapped)
{
	if (mapped->is_made)
		PMPI_Type_free(&mapped->type);
}
