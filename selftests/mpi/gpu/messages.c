// SPDX-License-Identifier: MIT
/* Messages, packing and files, with buffers in device and managed memory. */
#include "selftests/mpi/gpu/placed.h"

enum mode { STANDARD, SYNCHRONOUS, BUFFERED, PERSISTENT, NR_MODES };

static void start_send(enum mode mode, struct placed *buffer, int to, MPI_Request *request)
{
	(mode == STANDARD    ? MPI_Isend :
	 mode == SYNCHRONOUS ? MPI_Issend :
	 mode == BUFFERED    ? MPI_Ibsend :
			       MPI_Send_init)(BLOCK(buffer), to, 0, WORLD, request);
	if (mode == PERSISTENT)
		MPI_Start(request);
}

GPU_TEST(random_messages, 2)
{
	static char space[2 << 20];
	struct rng shared = { test_seed() }, own = { test_seed() + 1 + rank };
	void *attached = upload(rank ? ON_DEVICE : ON_HOST, space, sizeof(space));

	MPI_Buffer_attach(attached, sizeof(space));
	for (int round = 0; round < 150; round++) {
		int length = any_length(&shared, 17), peer = rng_below(&shared, 5) ? !rank : rank;
		bool is_unexpected = rng_below(&own, 2);
		uint64_t seed = rng_next(&shared);
		struct placed sent, received;
		MPI_Request requests[2];

		place_block(&sent, &own, length, seed + rank, true);
		place_block(&received, &own, length, seed + peer, false);
		if (!is_unexpected)
			MPI_Irecv(BLOCK(&received), peer, 0, WORLD, &requests[0]);
		MPI_Barrier(WORLD);
		start_send(rng_below(&own, NR_MODES), &sent, peer, &requests[1]);
		if (is_unexpected) {
			MPI_Probe(peer, 0, WORLD, IGNORE);
			MPI_Irecv(BLOCK(&received), peer, 0, WORLD, &requests[0]);
		}
		MPI_Waitall(2, requests, MPI_STATUSES_IGNORE);
		if (requests[1] != MPI_REQUEST_NULL)
			MPI_Request_free(&requests[1]);
		CHECK(placed_was_right(&sent) && placed_was_right(&received));
	}
	MPI_Buffer_detach(&attached, &(int){ 0 });
}

static uint32_t *words_from(uint64_t seed, size_t count)
{
	uint32_t *words = malloc(count * WORD);

	CHECK(words);
	for (size_t i = 0; i < count; i++)
		words[i] = hash_of(seed, 0, 0, (long)i);
	return words;
}

/* Rank 0 sends @nr_messages at once, as parts of one buffer. */
static void pass_words(enum place from, enum place to, size_t count, int nr_messages, uint64_t seed)
{
	size_t total = count * nr_messages;
	uint32_t *words = words_from(seed + rank, total), *expected = words_from(seed, total);
	uint32_t *buffer = upload(rank ? to : from, words, total * WORD);
	MPI_Request requests[64];

	for (int i = 0; i < nr_messages; i++)
		if (rank)
			MPI_Irecv(buffer + i * count, (int)count, MPI_UNSIGNED, 0, 0, WORLD,
				  &requests[i]);
		else
			MPI_Isend(buffer + i * count, (int)count, MPI_UNSIGNED, 1, 0, WORLD,
				  &requests[i]);
	MPI_Waitall(nr_messages, requests, MPI_STATUSES_IGNORE);
	download(words, buffer, total * WORD);
	CHECK(!memcmp(words, expected, total * WORD));
	free(words);
	free(expected);
}

GPU_TEST(longer_than_every_pinned_buffer, 2)
{
	for (enum place from = 0; from < NR_PLACES; from++)
		for (enum place to = 0; to < NR_PLACES; to++)
			pass_words(from, to, (5 << 20) / WORD + 3, 1, from * NR_PLACES + to);
}

GPU_TEST(many_at_once_pin_little, 2)
{
	pass_words(POOLED, ON_DEVICE, 100000, 64, 1);
	CHECK(!stand_in || stand_in->pinned <= 18);
}

static bool is_on_one_node(void)
{
	MPI_Comm node;
	int members;

	MPI_Comm_split_type(WORLD, MPI_COMM_TYPE_SHARED, 0, MPI_INFO_NULL, &node);
	MPI_Comm_size(node, &members);
	MPI_Comm_free(&node);
	return members == size;
}

/* Each round frees its buffer, and the next is likely to get the same address. */
GPU_TEST(an_allocation_is_opened_once_and_never_after_it_is_freed, 2)
{
	unsigned int expected = is_on_one_node() && rank ? 100 : 0;

	for (int round = 0; round < 100; round++)
		pass_words(ON_DEVICE, round % 2 ? ON_DEVICE : ON_HOST, 10000, 3, round);
	CHECK(!stand_in ||
	      (stand_in->opens == expected && stand_in->opens - stand_in->closes <= 64));
}

GPU_TEST(a_reset_of_the_device, 2)
{
	for (int round = 0; round < 3; round++) {
		pass_words(ON_DEVICE, ON_DEVICE, 10000, 1, round);
		pass_words(ON_HOST, ON_DEVICE, 100000, 1, round);
		MPI_Barrier(WORLD);
		CHECK_EQ(cuda.cuDevicePrimaryCtxReset_v2(0), 0);
		use_device();
	}
}

/* The blocks have odd lengths and places, and are too many for one launch or for a packet. */
GPU_TEST(an_irregular_type, 2)
{
	enum { NR_BLOCKS = 9000, BYTES = NR_BLOCKS * 16 };
	static int lengths[NR_BLOCKS], places[NR_BLOCKS];
	uint8_t *bytes = (void *)words_from(rank, BYTES / WORD),
		*other = (void *)words_from(!rank, BYTES / WORD);
	uint8_t *expected = (void *)words_from(rank, BYTES / WORD),
		*buffer = upload(ON_DEVICE, bytes, BYTES);
	struct rng rng = { 1 };
	MPI_Datatype type;

	for (int i = 0; i < NR_BLOCKS; i++) {
		lengths[i] = 1 + (int)rng_below(&rng, 8);
		places[i] = 16 * i + (int)rng_below(&rng, 8);
		memcpy(expected + places[i], other + places[i], lengths[i]);
	}
	MPI_Type_indexed(NR_BLOCKS, lengths, places, MPI_BYTE, &type);
	MPI_Type_commit(&type);
	MPI_Sendrecv_replace(buffer, 1, type, !rank, 0, !rank, 0, WORLD, IGNORE);
	MPI_Type_free(&type);
	download(bytes, buffer, BYTES);
	CHECK(!memcmp(bytes, expected, BYTES) && (!stand_in || stand_in->launches));
	free(bytes);
	free(other);
	free(expected);
}

GPU_TEST(addresses_from_the_bottom, 1)
{
	int words[4] = { 1, 2, 3, 4 }, found[2], *buffer = upload(ON_DEVICE, words, sizeof(words));
	MPI_Datatype type;
	MPI_Aint address;

	MPI_Get_address(buffer + 1, &address);
	MPI_Type_create_hindexed_block(1, 2, &address, MPI_INT, &type);
	MPI_Type_commit(&type);
	MPI_Sendrecv(MPI_BOTTOM, 1, type, 0, 0, found, 2, MPI_INT, 0, 0, WORLD, IGNORE);
	MPI_Type_free(&type);
	CHECK(found[0] == 2 && found[1] == 3);
	download(words, buffer, sizeof(words));
}

GPU_TEST(packing, 1)
{
	static char space[8 << 10];
	struct rng rng = { test_seed() };

	for (int round = 0; round < 60; round++) {
		char *packed = upload(any_place(&rng), space, sizeof(space));
		int length = any_length(&rng, 10);
		struct placed from, to;

		place_block(&from, &rng, length, round, true);
		place_block(&to, &rng, length, round, false);
		if (round % 2) {
			MPI_Pack(BLOCK(&from), packed, sizeof(space), &(int){ 3 }, WORLD);
			MPI_Unpack(packed, sizeof(space), &(int){ 3 }, BLOCK(&to), WORLD);
		} else {
			MPI_Pack_external("external32", BLOCK(&from), packed, sizeof(space),
					  &(MPI_Aint){ 3 });
			MPI_Unpack_external("external32", packed, sizeof(space), &(MPI_Aint){ 3 },
					    BLOCK(&to));
		}
		download(space, packed, sizeof(space));
		CHECK(placed_was_right(&from) && placed_was_right(&to));
	}
}

static void check_kinds(MPI_Info info)
{
	char value[MPI_MAX_INFO_VAL + 1] = "";

	MPI_Info_get(info, "mpi_memory_alloc_kinds", MPI_MAX_INFO_VAL, value, &(int){ 0 });
	CHECK(!strcmp(value, "mpi,system,cuda"));
}

/* The ranks' words alternate in the file, so that the collective calls aggregate. */
GPU_TEST(files, 2)
{
	struct rng shared = { test_seed() }, own = { test_seed() + 1 + rank };
	char path[] = "/tmp/softmu-gpu-XXXXXX";
	MPI_Datatype stripe;
	MPI_File file;
	MPI_Info info;

	CHECK(rank || !close(mkstemp(path)));
	MPI_Bcast(path, sizeof(path), MPI_CHAR, 0, WORLD);
	MPI_File_set_errhandler(MPI_FILE_NULL, MPI_ERRORS_ARE_FATAL);
	MPI_File_open(WORLD, path, MPI_MODE_RDWR | MPI_MODE_DELETE_ON_CLOSE, MPI_INFO_NULL, &file);
	MPI_Type_create_resized(MPI_UNSIGNED, 0, size * WORD, &stripe);
	MPI_Type_commit(&stripe);
	for (int round = 0; round < 24; round++) {
		int length = any_length(&shared, 15);
		struct placed from, to;
		MPI_Request request;

		MPI_File_set_view(file, rank * WORD, MPI_UNSIGNED, stripe,
				  round % 4 ? "native" : "external32", MPI_INFO_NULL);
		place_block(&from, &own, length, 2 * round + rank, true);
		place_block(&to, &own, length, 2 * round + rank, false);
		(rng_below(&shared, 2) ? MPI_File_write_at_all :
					 MPI_File_write_at)(file, 0, BLOCK(&from), IGNORE);
		MPI_Barrier(WORLD);
		(rng_below(&shared, 2) ? MPI_File_iread_at_all :
					 MPI_File_iread_at)(file, 0, BLOCK(&to), &request);
		MPI_Wait(&request, IGNORE);
		CHECK(placed_was_right(&from) && placed_was_right(&to));
	}
	MPI_File_get_info(file, &info);
	check_kinds(info);
	MPI_Info_free(&info);
	MPI_Type_free(&stripe);
	MPI_File_close(&file);
}

/* NOLINTBEGIN(readability-non-const-parameter): MPI fixes the signatures. */
static int store_inverted(void *words, MPI_Datatype type, int count, void *stored, MPI_Offset first,
			  void *state)
{
	for (int i = 0; i < count; i++)
		((uint32_t *)stored)[i] = ~((uint32_t *)words)[first + i];
	return MPI_SUCCESS;
}

static int load_inverted(void *words, MPI_Datatype type, int count, void *stored, MPI_Offset first,
			 void *state)
{
	for (int i = 0; i < count; i++)
		((uint32_t *)words)[first + i] = ~((uint32_t *)stored)[i];
	return MPI_SUCCESS;
}
/* NOLINTEND(readability-non-const-parameter) */

static int extent_of_word(MPI_Datatype type, MPI_Aint *extent, void *state)
{
	*extent = WORD;
	return MPI_SUCCESS;
}

GPU_TEST(the_programs_conversions_get_host_memory, 1)
{
	enum { COUNT = 300000 };
	uint32_t *words = words_from(1, 2L * COUNT),
		 *buffer = upload(ON_DEVICE, words, 2L * COUNT * WORD);
	char path[] = "/tmp/softmu-gpu-XXXXXX";
	MPI_File file;

	CHECK(!close(mkstemp(path)));
	MPI_File_set_errhandler(MPI_FILE_NULL, MPI_ERRORS_ARE_FATAL);
	MPI_Register_datarep("inverted", load_inverted, store_inverted, extent_of_word, NULL);
	MPI_File_open(WORLD, path, MPI_MODE_RDWR | MPI_MODE_DELETE_ON_CLOSE, MPI_INFO_NULL, &file);
	MPI_File_set_view(file, 0, MPI_UNSIGNED, MPI_UNSIGNED, "inverted", MPI_INFO_NULL);
	MPI_File_write_at(file, 0, buffer, COUNT, MPI_UNSIGNED, IGNORE);
	MPI_File_read_at(file, 0, buffer + COUNT, COUNT, MPI_UNSIGNED, IGNORE);
	MPI_File_close(&file);
	download(words, buffer, 2L * COUNT * WORD);
	CHECK(!memcmp(words, words + COUNT, COUNT * WORD));
	free(words);
}

MPI_TEST(support_is_reported_and_host_memory_works_before_cuda_starts, 2)
{
	MPI_Info info;

	CHECK(MPIX_Query_cuda_support() && !MPIX_Query_hip_support());
	check_kinds(MPI_INFO_ENV);
	MPI_Comm_get_info(WORLD, &info);
	check_kinds(info);
	MPI_Info_free(&info);
	pass_words(ON_HOST, ON_HOST, 100000, 2, 1);
	/* A rank that has made no context gets none for receiving. */
	if (!rank)
		use_device();
	pass_words(ON_DEVICE, ON_HOST, 100000, 2, 2);
	CHECK(!stand_in || !rank || !(stand_in->opens + stand_in->pinned));
}

JOB_TEST_WITH(the_setting_turns_support_off, 1, "SOFTMU_GPU=off")
{
	CHECK(!MPIX_Query_cuda_support());
	MPI_Init(NULL, NULL);
	MPI_Finalize();
}

JOB_TEST_MAIN
