// SPDX-License-Identifier: MIT
/* Exchanges in derived types, of the kinds that DDTBench found in applications. */
#include "patterns.h"

enum { MAX_BLOCKS = 1 << 15, ROW = 64, PARTICLE = 3 };

/* The type, and where the first double of each of its blocks lies. */
static MPI_Datatype type;
static int starts[MAX_BLOCKS], lengths[MAX_BLOCKS], nr_blocks;

static void place_evenly(int count, int length, int stride)
{
	nr_blocks = count / length;
	for (int i = 0; i < nr_blocks; i++) {
		starts[i] = i * stride;
		lengths[i] = length;
	}
}

/* A face of a 3D array, @depth cells deep along the contiguous dimension. */
static void create_face(int count, int depth)
{
	place_evenly(count, depth, ROW);
	MPI_Type_create_subarray(3, (int[]){ nr_blocks / ROW, ROW, ROW },
				 (int[]){ nr_blocks / ROW, ROW, depth }, (int[]){ 0, 0, 0 },
				 MPI_ORDER_C, MPI_DOUBLE, &type);
	MPI_Type_commit(&type);
}

static void create_thin_face(int count)
{
	create_face(count, 1);
}

static void create_deep_face(int count)
{
	create_face(count, 2);
}

/* A face across the middle dimension has whole rows. */
static void create_rows(int count)
{
	place_evenly(count, ROW, 8 * ROW);
	MPI_Type_vector(nr_blocks, ROW, 8 * ROW, MPI_DOUBLE, &type);
	MPI_Type_commit(&type);
}

/* Particles near a boundary, or with @varies the unknowns of a mesh, at irregular places. */
static void place_irregularly(int count, bool varies)
{
	unsigned int random = 1;

	nr_blocks = count / PARTICLE;
	for (int i = 0, at = 0; i < nr_blocks; i++) {
		random = random * 1103515245 + 12345;
		lengths[i] = varies ? 1 + (int)(random >> 20) % (2 * PARTICLE - 1) : PARTICLE;
		starts[i] = at;
		at += lengths[i] + PARTICLE * (1 + (int)(random >> 16) % 4);
	}
}

static void place_particles(int count)
{
	place_irregularly(count, false);
}

static void place_unknowns(int count)
{
	place_irregularly(count, true);
}

static void commit_indexed(void)
{
	MPI_Type_indexed(nr_blocks, lengths, starts, MPI_DOUBLE, &type);
	MPI_Type_commit(&type);
}

static void create_particles(int count)
{
	place_particles(count);
	MPI_Type_create_indexed_block(nr_blocks, PARTICLE, starts, MPI_DOUBLE, &type);
	MPI_Type_commit(&type);
}

static void create_unknowns(int count)
{
	place_unknowns(count);
	commit_indexed();
}

/* Two fields of each struct in an array. */
static void create_fields(int count)
{
	MPI_Datatype fields, element;

	nr_blocks = count / 2;
	for (int i = 0; i < nr_blocks; i++) {
		starts[i] = i / 2 * 8 + i % 2 * 5;
		lengths[i] = i % 2 ? 1 : 3;
	}
	MPI_Type_create_struct(2, lengths, (MPI_Aint[]){ 0, 5 * sizeof(double) },
			       (MPI_Datatype[]){ MPI_DOUBLE, MPI_DOUBLE }, &fields);
	MPI_Type_create_resized(fields, 0, 8 * sizeof(double), &element);
	MPI_Type_contiguous(nr_blocks / 2, element, &type);
	MPI_Type_commit(&type);
	MPI_Type_free(&element);
	MPI_Type_free(&fields);
}

static void free_type(void)
{
	MPI_Type_free(&type);
}

static void exchange(int count)
{
	double ours = mark_of(rank), theirs = mark_of(partner);
	bool is_right = true;

	for (int i = 0; i < nr_blocks; i++)
		out[starts[i]] = ours;
	MPI_Sendrecv(out, 1, type, partner, 0, in, 1, type, partner, 0, WORLD, MPI_STATUS_IGNORE);
	for (int i = 0; i < nr_blocks; i++)
		is_right &= in[starts[i]] == theirs;
	expect(is_right);
}

static void build_and_exchange(int count)
{
	commit_indexed();
	exchange(count);
	free_type();
}

static void build_face_and_exchange(int count)
{
	create_deep_face(count);
	exchange(count);
	free_type();
}

/* The receiver stores a matrix of complex numbers by columns, as in an FFT. */
static void create_columns(int count)
{
	MPI_Datatype column, narrow;

	MPI_Type_vector(count / 2 / ROW, 2, 2 * ROW, MPI_DOUBLE, &column);
	MPI_Type_create_resized(column, 0, 2 * sizeof(double), &narrow);
	MPI_Type_contiguous(ROW, narrow, &type);
	MPI_Type_commit(&type);
	MPI_Type_free(&narrow);
	MPI_Type_free(&column);
}

static void transpose(int count)
{
	fill(out, count, mark_of(rank));
	MPI_Sendrecv(out, count, MPI_DOUBLE, partner, 0, in, 1, type, partner, 0, WORLD,
		     MPI_STATUS_IGNORE);
	check(in, count, mark_of(partner));
}

static void pack_and_unpack(int count)
{
	int position = 0;
	char *packed = (char *)out + BUFFER_BYTES / 2;

	out[starts[nr_blocks - 1]] = mark_of(rank);
	MPI_Pack(out, 1, type, packed, BUFFER_BYTES / 2, &position, WORLD);
	MPI_Unpack(packed, position, &(int){ 0 }, in, 1, type, WORLD);
	check(&in[starts[nr_blocks - 1]], 1, mark_of(rank));
}

const struct pattern type_patterns[] = {
	{ "thin_face", .turn = exchange, { 4 * KIB, 32 * KIB }, create_thin_face, free_type },
	{ "deep_face", .turn = exchange, { 16 * KIB, 64 * KIB }, create_deep_face, free_type },
	{ "rows", .turn = exchange, { 32 * KIB, 512 * KIB }, create_rows, free_type },
	{ "particles", .turn = exchange, { 6 * KIB, 192 * KIB }, create_particles, free_type },
	{ "unknowns", .turn = exchange, { 48 * KIB }, create_unknowns, free_type },
	{ "fields", .turn = exchange, { 32 * KIB }, create_fields, free_type },
	{ "transpose", .turn = transpose, { 256 * KIB }, create_columns, free_type },
	{ "pack", .turn = pack_and_unpack, { 48 * KIB }, create_unknowns, free_type },
	{ "built_face", .turn = build_face_and_exchange, { 4 * KIB } },
	{ "built_particles", .turn = build_and_exchange, { 48 * KIB }, place_particles },
	{ "built_unknowns", .turn = build_and_exchange, { 48 * KIB }, place_unknowns },
	{ .name = NULL },
};
