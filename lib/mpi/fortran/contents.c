// SPDX-License-Identifier: MIT
/* Follows the constructors of datatypes, from what MPI_Type_get_contents() says. */
#include <stdlib.h>

#include "lib/mpi/fortran/contents.h"

struct contents {
	struct contents *next;
	MPI_Datatype type;
	int combiner, nr_types;
	MPI_Count extent; /* of .types[0] */
	int *integers;
	MPI_Datatype *types;
	MPI_Aint addresses[];
};

struct walk {
	const struct contents *contents;
	part_visitor *visit;
	void *context;
};

/* In a dimension of @size, the indexes in blocks that begin at @first and then every @period. */
struct share {
	MPI_Count size, first, block, period;
};

/* Fortran programs keep these as two elements of an array. */
static const MPI_Datatype halves[][2] = {
	{ MPI_2INTEGER, MPI_INTEGER },
	{ MPI_2INT, MPI_INT },
	{ MPI_2REAL, MPI_REAL },
	{ MPI_2DOUBLE_PRECISION, MPI_DOUBLE_PRECISION },
	{ MPI_COMPLEX, MPI_REAL },
	{ MPI_DOUBLE_COMPLEX, MPI_DOUBLE_PRECISION },
	{ MPI_COMPLEX8, MPI_REAL4 },
	{ MPI_COMPLEX16, MPI_REAL8 },
	{ MPI_COMPLEX32, MPI_REAL16 },
};

struct envelope {
	MPI_Count nr_integers, nr_addresses, nr_large_counts, nr_types;
	int combiner;
};

static struct envelope envelope_of(MPI_Datatype type)
{
	struct envelope envelope = { 0 };

	PMPI_Type_get_envelope_c(type, &envelope.nr_integers, &envelope.nr_addresses,
				 &envelope.nr_large_counts, &envelope.nr_types, &envelope.combiner);
	if (envelope.combiner == MPI_COMBINER_VALUE_INDEX)
		envelope.nr_types = 0;
	return envelope;
}

/* Adds to the front of @known. A predefined type gets no .types. */
static int decode(const struct call *call, struct contents **known, MPI_Datatype type)
{
	struct envelope envelope = envelope_of(type);
	struct contents *contents;
	MPI_Count lb;
	int err;

	if (envelope.nr_large_counts)
		return call_refuse(call, MPI_ERR_TYPE,
				   "a datatype with large counts spans a gap of an array section");
	contents = malloc(sizeof(*contents) + envelope.nr_addresses * sizeof(MPI_Aint) +
			  (envelope.nr_integers + envelope.nr_types) * sizeof(int));
	if (!contents)
		return call_lacks_memory(call);
	*contents =
		(struct contents){ .next = *known, .type = type, .combiner = envelope.combiner };
	contents->integers = (int *)(contents->addresses + envelope.nr_addresses);
	contents->types = contents->integers + envelope.nr_integers;
	*known = contents;
	if (!envelope.nr_types)
		return MPI_SUCCESS;
	err = PMPI_Type_get_contents_c(type, envelope.nr_integers, envelope.nr_addresses, 0,
				       envelope.nr_types, contents->integers, contents->addresses,
				       NULL, contents->types);
	if (err)
		return err;
	contents->nr_types = envelope.nr_types;
	return PMPI_Type_get_extent_c(contents->types[0], &lb, &contents->extent);
}

void contents_free(struct contents *known)
{
	while (known) {
		struct contents *next = known->next;

		for (int i = 0; i < known->nr_types; i++)
			if (envelope_of(known->types[i]).nr_types)
				PMPI_Type_free(&known->types[i]);
		free(known);
		known = next;
	}
}

static int visit_block(const struct walk *walk, MPI_Count offset, MPI_Count i)
{
	const struct contents *contents = walk->contents;
	const int *integers = contents->integers;
	MPI_Datatype type = contents->types[0];
	MPI_Count length = integers[1];

	switch (contents->combiner) {
	case MPI_COMBINER_VECTOR:
		offset += i * integers[2] * contents->extent;
		break;
	case MPI_COMBINER_HVECTOR:
		offset += i * contents->addresses[0];
		break;
	case MPI_COMBINER_INDEXED_BLOCK:
		offset += integers[2 + i] * contents->extent;
		break;
	case MPI_COMBINER_HINDEXED_BLOCK:
		offset += contents->addresses[i];
		break;
	case MPI_COMBINER_INDEXED:
		offset += integers[1 + i + integers[0]] * contents->extent;
		length = integers[1 + i];
		break;
	default: /* hindexed, or a struct */
		offset += contents->addresses[i];
		length = integers[1 + i];
		type = contents->types[contents->combiner == MPI_COMBINER_STRUCT ? i : 0];
	}
	return walk->visit(walk->context, type, offset, length);
}

static struct share subarray_share(const int *integers, int dimension)
{
	const int ndims = integers[0], *size = &integers[1 + dimension];

	return (struct share){ *size, size[2 * ndims], size[ndims], *size };
}

static struct share darray_share(const int *integers, int dimension)
{
	const int ndims = integers[2], *size = &integers[3 + dimension];
	const int distribution = size[ndims], *nr_owners = &size[3 * ndims];
	MPI_Count block = size[2 * ndims], rank = integers[1];

	if (distribution == MPI_DISTRIBUTE_NONE)
		return (struct share){ *size, 0, *size, *size };
	if (block == MPI_DISTRIBUTE_DFLT_DARG)
		block = distribution == MPI_DISTRIBUTE_BLOCK ? (*size - 1) / *nr_owners + 1 : 1;
	/* The grid of processes is in C's order, whatever the array's. */
	for (int later = 1; dimension + later < ndims; later++)
		rank /= nr_owners[later];
	return (struct share){ *size, rank % *nr_owners * block, block, *nr_owners * block };
}

/* @level counts dimensions from the one that varies fastest. */
static struct share share_at(const struct contents *contents, int level)
{
	const int *integers = contents->integers;
	bool is_darray = contents->combiner == MPI_COMBINER_DARRAY;
	int ndims = integers[is_darray ? 2 : 0];
	int order = integers[is_darray ? 3 + 4 * ndims : 1 + 3 * ndims];
	int dimension = order == MPI_ORDER_C ? ndims - 1 - level : level;

	return is_darray ? darray_share(integers, dimension) : subarray_share(integers, dimension);
}

static int visit_array(const struct walk *walk, MPI_Count offset, int level)
{
	struct share share = share_at(walk->contents, level);
	MPI_Count step = walk->contents->extent;
	int err = MPI_SUCCESS;

	for (int faster = 0; faster < level; faster++)
		step *= share_at(walk->contents, faster).size;
	for (MPI_Count first = share.first; !err && first < share.size; first += share.period) {
		MPI_Count count = min_size(share.block, share.size - first);

		if (!level)
			err = walk->visit(walk->context, walk->contents->types[0],
					  offset + first * step, count);
		for (MPI_Count i = first; level && !err && i < first + count; i++)
			err = visit_array(walk, offset + i * step, level - 1);
	}
	return err;
}

static int visit_parts(const struct walk *walk, MPI_Count offset)
{
	const struct contents *contents = walk->contents;
	int err = MPI_SUCCESS;

	switch (contents->combiner) {
	case MPI_COMBINER_DUP:
	case MPI_COMBINER_RESIZED:
		return walk->visit(walk->context, contents->types[0], offset, 1);
	case MPI_COMBINER_CONTIGUOUS:
		return walk->visit(walk->context, contents->types[0], offset,
				   contents->integers[0]);
	case MPI_COMBINER_SUBARRAY:
		return visit_array(walk, offset, contents->integers[0] - 1);
	case MPI_COMBINER_DARRAY:
		return visit_array(walk, offset, contents->integers[2] - 1);
	}
	for (int i = 0; !err && i < contents->integers[0]; i++)
		err = visit_block(walk, offset, i);
	return err;
}

int contents_visit(const struct call *call, struct contents **known, MPI_Datatype type,
		   MPI_Count offset, part_visitor *visit, void *context)
{
	const struct contents *contents = *known;

	while (contents && contents->type != type)
		contents = contents->next;
	if (!contents) {
		int err = decode(call, known, type);

		if (err)
			return err;
		contents = *known;
	}
	if (contents->nr_types)
		return visit_parts(&(struct walk){ contents, visit, context }, offset);
	for (size_t i = 0; i < ARRAY_SIZE(halves); i++)
		if (type == halves[i][0])
			return visit(context, halves[i][1], offset, 2);
	return call_refuse(call, MPI_ERR_TYPE,
			   "an item of a predefined datatype spans a gap of an array section");
}
