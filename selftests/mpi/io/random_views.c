// SPDX-License-Identifier: MIT
/*
 * Random views, buffers, hints and calls, against a copy of the file that is kept byte by byte. What
 * a round writes depends only on the offset, so ranks whose views overlap agree.
 */
#include "lib/util/base.h"
#include "selftests/mpi/io/scratch_file.h"
#include "selftests/support/mpi_types.h"
#include "selftests/support/task.h"

enum { FILE_BYTES = 1 << 16, MAX_PIECES = 64 };

static struct rng common, own;
static uint8_t model[FILE_BYTES];
static size_t model_bytes;

/* The offset in the file of each byte of a filetype's first instance. */
struct naive_view {
	MPI_Offset disp;
	MPI_Aint extent;
	size_t size;
	MPI_Aint places[FILE_BYTES];
};

static struct naive_view view;

static size_t place_of(size_t at)
{
	return view.disp + at / view.size * view.extent + view.places[at % view.size];
}

static MPI_Info random_hints(void)
{
	static const char *const choices[][5] = {
		{ "cb_buffer_size", "64", "1000", "4k", "128k" },
		{ "cb_nodes", "1", "2", "3", "100" },
		{ "romio_cb_write", "enable", "automatic", "automatic", "disable" },
		{ "romio_cb_read", "enable", "automatic", "automatic", "disable" },
		{ "romio_ds_write", "enable", "automatic", "automatic", "disable" },
		{ "romio_ds_read", "enable", "automatic", "automatic", "disable" },
		{ "ind_rd_buffer_size", "64", "333", "4k", "1M" },
		{ "ind_wr_buffer_size", "64", "333", "4k", "1M" },
	};
	MPI_Info info;

	MPI_Info_create(&info);
	for (size_t i = 0; i < ARRAY_SIZE(choices); i++)
		if (!rng_below(&common, 3))
			MPI_Info_set(info, choices[i][0], choices[i][1 + rng_below(&common, 4)]);
	return info;
}

/* The ranks share out the pieces of a period, and sometimes leave some to nobody. */
static MPI_Datatype share_of_period(void)
{
	int lengths[MAX_PIECES], starts[MAX_PIECES], count = 0, at = 0;
	int nr_pieces = 1 + (int)rng_below(&common, MAX_PIECES), has_holes = !rng_below(&common, 3);
	int longest = 1 << rng_below(&common, 9), is_regular = (int)rng_below(&common, 2);
	MPI_Datatype list, type;

	for (int i = 0; i < nr_pieces; i++) {
		int length = is_regular ? longest : 1 + (int)rng_below(&common, longest);
		int owner = (is_regular ? i : (int)rng_below(&common, 1000)) % (size + has_holes);

		for (int k = 0; owner == rank && k < length; k++)
			view.places[view.size++] = at + k;
		lengths[count] = length;
		starts[count] = at;
		count += owner == rank;
		at += length;
	}
	view.extent = at;
	view.disp = (MPI_Offset)rng_below(&common, 100);
	MPI_Type_indexed(count, lengths, starts, MPI_BYTE, &list);
	MPI_Type_create_resized(list, 0, at, &type);
	MPI_Type_free(&list);
	return type;
}

/* Its offsets may fall; and unless it is for writing, overlap. */
static MPI_Datatype any_type(bool writes)
{
	for (;;) {
		struct model_type *model_type = (writes ? model_type_receivable :
							  model_type_random)(&own, 3,
									     MPI_DATATYPE_NULL);
		MPI_Datatype type = MPI_DATATYPE_NULL;

		if (model_type->extent >= 0 && model_type->size < FILE_BYTES &&
		    model_type->true_extent < FILE_BYTES / 4) {
			view.size = model_type->size;
			view.extent = model_type->extent;
			view.disp = (MPI_Offset)rng_below(&own, 300) + labs(model_type->true_lb);
			for (size_t i = 0; i < view.size; i++)
				view.places[i] = model_type->places[i];
			MPI_Type_dup(model_type->handle, &type);
		}
		model_type_free(model_type);
		if (type != MPI_DATATYPE_NULL)
			return type;
	}
}

static void set_random_view(MPI_File file, bool writes)
{
	MPI_Info info = random_hints();
	MPI_Datatype type;

	view.size = 0;
	type = rng_below(&common, 3) ? share_of_period() : any_type(writes);
	MPI_Type_commit(&type);
	OK(MPI_File_set_view(file, view.disp, MPI_BYTE, type, "native", info));
	MPI_Type_free(&type);
	MPI_Info_free(&info);
}

enum call {
	AT,
	AT_ALL,
	POINTER,
	POINTER_ALL,
	I_AT,
	I_AT_ALL,
	I_POINTER,
	I_POINTER_ALL,
	SPLIT,
	SPLIT_AT,
	NR_CALLS
};

/* Each of these stands for a call that reads or for its twin that writes. */
#define EITHER(prefix, suffix, ...) \
	(writes ? MPI_File_##prefix##write##suffix(file, __VA_ARGS__) : \
		  MPI_File_##prefix##read##suffix(file, __VA_ARGS__))
#define DATA buffer->base, buffer->count, buffer->type->handle

static int start_call(MPI_File file, enum call call, bool writes, MPI_Offset at,
		      const struct model_buffer *buffer, MPI_Request *request)
{
	switch (call) {
	case I_AT:
		return EITHER(i, _at, at, DATA, request);
	case I_AT_ALL:
		return EITHER(i, _at_all, at, DATA, request);
	case I_POINTER:
		return EITHER(i, , DATA, request);
	default:
		return EITHER(i, _all, DATA, request);
	}
}

static int make_call(MPI_File file, enum call call, bool writes, MPI_Offset at,
		     const struct model_buffer *buffer, MPI_Status *status)
{
	MPI_Request request;

	switch (call) {
	case AT:
		return EITHER(, _at, at, DATA, status);
	case AT_ALL:
		return EITHER(, _at_all, at, DATA, status);
	case POINTER:
		return EITHER(, , DATA, status);
	case POINTER_ALL:
		return EITHER(, _all, DATA, status);
	case SPLIT:
		return EITHER(, _all_begin, DATA) ?: EITHER(, _all_end, buffer->base, status);
	case SPLIT_AT:
		return EITHER(, _at_all_begin, at, DATA) ?:
		       EITHER(, _at_all_end, buffer->base, status);
	default:
		return start_call(file, call, writes, at, buffer, &request) ?:
		       MPI_Wait(&request, status);
	}
}

/* How many bytes of the stream, from @at on, lie below @limit. */
static size_t bytes_below(size_t at, size_t limit, size_t most)
{
	size_t bytes = 0;

	while (view.size && bytes < most && place_of(at + bytes) < limit)
		bytes++;
	return bytes;
}

static void write_round(MPI_File file, enum call call, size_t at, struct model_buffer *buffer)
{
	static uint8_t packed[FILE_BYTES], is_written[FILE_BYTES], found[FILE_BYTES + 1];
	uint8_t salt = rng_next(&common);
	MPI_Status status;

	memset(is_written, 0, sizeof(is_written));
	for (size_t i = 0; i < buffer->bytes; i++) {
		packed[i] = place_of(at + i) % 251 + salt;
		is_written[place_of(at + i)] = true;
	}
	model_buffer_write(buffer, packed, buffer->bytes);
	OK(make_call(file, call, true, (MPI_Offset)at, buffer, &status));
	CHECK_EQ(bytes_in(&status), buffer->bytes);
	MPI_Allreduce(MPI_IN_PLACE, is_written, FILE_BYTES, MPI_BYTE, MPI_BOR, MPI_COMM_WORLD);
	for (size_t i = 0; i < FILE_BYTES; i++) {
		model[i] = is_written[i] ? i % 251 + salt : model[i];
		model_bytes = is_written[i] && i >= model_bytes ? i + 1 : model_bytes;
	}
	CHECK_EQ(read_plainly(found, sizeof(found)), model_bytes);
	CHECK(!memcmp(found, model, model_bytes));
}

static void read_round(MPI_File file, enum call call, size_t at, struct model_buffer *buffer)
{
	static uint8_t packed[FILE_BYTES];
	size_t bytes = bytes_below(at, model_bytes, buffer->bytes);
	MPI_Status status;

	for (size_t i = 0; i < bytes; i++)
		packed[i] = model[place_of(at + i)];
	OK(make_call(file, call, false, (MPI_Offset)at, buffer, &status));
	CHECK_EQ(bytes_in(&status), bytes);
	CHECK(model_buffer_holds(buffer, packed, bytes));
}

static void one_round(MPI_File file)
{
	bool writes = rng_below(&common, 2), is_whole = rng_below(&common, 2);
	enum call call = rng_below(&common, NR_CALLS);
	size_t at, most = 1 + rng_below(&common, 1 << rng_below(&common, 17));
	struct model_type *type = model_type_receivable(&own, is_whole ? 0 : 3,
							is_whole ? MPI_BYTE : MPI_DATATYPE_NULL);
	struct model_buffer buffer;
	MPI_Offset place;

	set_random_view(file, writes);
	/* Ranks that all take what lies below one offset tile the file, if their views do. */
	at = is_whole ? 0 : rng_below(&own, 200);
	buffer = model_buffer_create(type, (int)(bytes_below(at, most, FILE_BYTES) / type->size),
				     rng_next(&own));
	OK(MPI_File_seek(file, (MPI_Offset)at, MPI_SEEK_SET));
	OK(MPI_File_get_byte_offset(file, (MPI_Offset)at, &place));
	CHECK(!view.size || place == (MPI_Offset)place_of(at));
	(writes ? write_round : read_round)(file, call, at, &buffer);
	model_buffer_free(&buffer);
	model_type_free(type);
}

static void run_rounds(size_t nr_rounds)
{
	MPI_File file = open_file(CREATE_RDWR);

	rng_seed(&common, test_seed() + size);
	rng_seed(&own, test_seed() + 1000L * (1 + rank));
	for (size_t round = 0; round < scaled(soaking() ? 20 * nr_rounds : nr_rounds); round++) {
		OK(MPI_File_set_atomicity(file, !rng_below(&common, 10)));
		one_round(file);
		if (rng_below(&common, 8))
			continue;
		model_bytes = rng_below(&common, model_bytes + 1);
		memset(model + model_bytes, 0, FILE_BYTES - model_bytes);
		OK(MPI_File_set_size(file, (MPI_Offset)model_bytes));
	}
	OK(MPI_File_close(&file));
}

FILE_TEST(one_rank, 1)
{
	run_rounds(300);
}

FILE_TEST(two_ranks, 2)
{
	run_rounds(500);
}

FILE_TEST(five_ranks, 5)
{
	run_rounds(200);
}

FILE_TEST_AT(MPI_THREAD_MULTIPLE, three_threaded_ranks, 3)
{
	run_rounds(150);
}

JOB_TEST_MAIN
