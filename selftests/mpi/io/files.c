// SPDX-License-Identifier: MIT
/* Modes, pointers, hints, locks, and progress while the program computes. */
#include <pthread.h>

#include "selftests/mpi/io/scratch_file.h"
#include "selftests/support/syscall_counter.h"

#define WORLD MPI_COMM_WORLD
#define IGNORE MPI_STATUS_IGNORE

static MPI_Offset size_of(MPI_File file)
{
	MPI_Offset bytes;

	OK(MPI_File_get_size(file, &bytes));
	return bytes;
}

static MPI_Offset position_of(MPI_File file, bool is_shared)
{
	MPI_Offset position;

	OK(is_shared ? MPI_File_get_position_shared(file, &position) :
		       MPI_File_get_position(file, &position));
	return position;
}

FILE_TEST(modes_and_sizes, 3)
{
	MPI_File file = open_with(WORLD, CREATE_RDWR | MPI_MODE_EXCL, "file_perm", "0600");
	char prefixed[PATH_MAX + 8];
	struct stat facts;
	int amode;

#ifndef MPI_ABI_VERSION /* the standard ABI has no MPI_Fint */
	CHECK(MPI_File_f2c(MPI_File_c2f(file)) == file);
#endif
	OK(MPI_File_get_amode(file, &amode));
	CHECK_EQ(amode, CREATE_RDWR | MPI_MODE_EXCL);
	OK(MPI_File_preallocate(file, 5000));
	OK(MPI_File_preallocate(file, 10));
	CHECK_EQ(size_of(file), 5000);
	OK(MPI_File_set_size(file, 12));
	OK(MPI_File_sync(file));
	OK(MPI_File_close(&file));
	CHECK(file == MPI_FILE_NULL && !stat(path, &facts) && (facts.st_mode & 0777) == 0600);

	file = open_file(MPI_MODE_WRONLY | MPI_MODE_APPEND);
	CHECK(position_of(file, false) == 12 && position_of(file, true) == 12);
	OK(MPI_File_write_ordered(file, &rank, 1, MPI_INT, IGNORE));
	OK(MPI_File_close(&file));

	/* With this prefix every access takes a lock. */
	snprintf(prefixed, sizeof(prefixed), "nfs:%s", path);
	OK(MPI_File_open(WORLD, prefixed, MPI_MODE_RDONLY, MPI_INFO_NULL, &file));
	OK(MPI_File_read_at_all(file, 12 + 4L * rank, &amode, 1, MPI_INT, IGNORE));
	CHECK(amode == rank && size_of(file) == 12 + 4L * size);
	OK(MPI_File_close(&file));

	CHECK_EQ(chdir(folder), 0);
	OK(MPI_File_open(WORLD, "UFS:at 12:30", CREATE_RDWR | MPI_MODE_DELETE_ON_CLOSE,
			 MPI_INFO_NULL, &file));
	CHECK(!access("at 12:30", F_OK) && !chdir("/"));
	OK(MPI_File_close(&file));
}

static void check_hint(MPI_File file, const char *key, const char *expected)
{
	char value[MPI_MAX_INFO_VAL + 1] = "";
	MPI_Info info;
	int flag;

	OK(MPI_File_get_info(file, &info));
	MPI_Info_get(info, key, MPI_MAX_INFO_VAL, value, &flag);
	MPI_Info_free(&info);
	CHECK(!strcmp(value, expected));
}

static void set_hint(MPI_File file, const char *key, const char *value)
{
	MPI_Info info;

	MPI_Info_create(&info);
	MPI_Info_set(info, key, value);
	OK(MPI_File_set_info(file, info));
	MPI_Info_free(&info);
}

FILE_TEST(hints_are_reported, 3)
{
	MPI_File file = open_with(WORLD, CREATE_RDWR, "cb_buffer_size", rank ? "1" : " 2 MiB");

	check_hint(file, "cb_buffer_size", "2097152");
	check_hint(file, "romio_cb_write", "automatic");
	check_hint(file, "filename", path);
	set_hint(file, "cb_buffer_size", "much");
	set_hint(file, "cb_config_list", "*:*");
	check_hint(file, "cb_buffer_size", "2097152");
	check_hint(file, "cb_nodes", "3");
	set_hint(file, "cb_nodes", "2");
	check_hint(file, "cb_nodes", "2");
	set_hint(file, "collective_buffering", "false");
	check_hint(file, "romio_cb_read", "disable");
	set_hint(file, "unheard_of", "1");
	check_hint(file, "unheard_of", "");
	OK(MPI_File_close(&file));
}

FILE_TEST(pointers_count_etypes, 1)
{
	int numbers[7] = { 0 };
	MPI_File file = open_file(CREATE_RDWR);
	MPI_Datatype type, etype, filetype;
	char datarep[MPI_MAX_DATAREP_STRING];
	MPI_Status status;
	MPI_Offset disp;

	/* The ints lie at 8, 12, 24, 28; 32, 36, 48, 52; and so on. */
	MPI_Type_vector(2, 2, 4, MPI_INT, &type);
	MPI_Type_commit(&type);
	OK(MPI_File_set_view(file, 8, MPI_INT, type, "internal", MPI_INFO_NULL));
	MPI_Type_free(&type);
	OK(MPI_File_get_view(file, &disp, &etype, &filetype, datarep));
	CHECK(disp == 8 && etype == MPI_INT && !strcmp(datarep, "internal"));
	MPI_Type_free(&filetype);
	OK(MPI_File_write(file, numbers, 7, MPI_INT, IGNORE));
	CHECK(position_of(file, false) == 7 && size_of(file) == 52);
	for (int bytes = 52; bytes >= 0; bytes--) {
		static const int starts[] = { 8, 12, 24, 28, 32, 36, 48, 52 };
		int etypes = 0;

		while (starts[etypes] < bytes)
			etypes++;
		OK(MPI_File_set_size(file, bytes));
		OK(MPI_File_seek(file, 0, MPI_SEEK_END));
		CHECK_EQ(position_of(file, false), etypes);
	}
	OK(MPI_File_set_size(file, 28));
	OK(MPI_File_seek(file, 1, MPI_SEEK_CUR));
	OK(MPI_File_read(file, numbers, 7, MPI_INT, &status));
	CHECK(bytes_in(&status) == 8 && position_of(file, false) == 3);
	OK(MPI_File_close(&file));
}

/* Programs give a rank with no share an empty view, and not always a count of 0. */
FILE_TEST(an_empty_view_moves_nothing, 2)
{
	MPI_File file = open_file(CREATE_RDWR);
	int numbers[2] = { 1, 2 };
	MPI_Datatype type;
	MPI_Status status;

	MPI_Type_contiguous(rank ? 0 : 2, MPI_INT, &type);
	MPI_Type_commit(&type);
	for (int i = 0; i < 2; i++) {
		OK(MPI_File_set_view(file, 0, i ? type : MPI_INT, type, "native", MPI_INFO_NULL));
		OK(MPI_File_write_all(file, numbers, 2, MPI_INT, &status));
		CHECK(bytes_in(&status) == (rank ? 0 : 8) && size_of(file) == 8);
		OK(MPI_File_read_at(file, 0, numbers, 2, MPI_INT, &status));
		CHECK_EQ(bytes_in(&status), rank ? 0 : 8);
		CHECK(!rank || !position_of(file, false));
	}
	CHECK_CLASS(MPI_ERR_TYPE,
		    MPI_File_set_view(file, 0, type, MPI_2INT, "native", MPI_INFO_NULL));
	MPI_Type_free(&type);
	OK(MPI_File_close(&file));
}

FILE_TEST(the_shared_pointer_gives_each_record_one_place, 4)
{
	enum { EACH = 50 };
	int found[4 * EACH + 1 + 2 + 3], seen[4] = { 0 }, own[3] = { rank, rank, rank };
	MPI_File file = open_file(MPI_MODE_CREATE | MPI_MODE_WRONLY | MPI_MODE_SEQUENTIAL);
	MPI_Request request;

	OK(MPI_File_write_ordered(file, "", 0, MPI_CHAR, IGNORE));
	OK(MPI_File_write_ordered(file, own, rank, MPI_INT, IGNORE));
	OK(MPI_File_set_view(file, MPI_DISPLACEMENT_CURRENT, MPI_INT, MPI_INT, "native",
			     MPI_INFO_NULL));
	for (int i = 0; i < EACH; i += 2) {
		OK(MPI_File_write_shared(file, &rank, 1, MPI_INT, IGNORE));
		OK(MPI_File_iwrite_shared(file, &rank, 1, MPI_INT, &request) ?:
		   MPI_Wait(&request, IGNORE));
	}
	OK(MPI_File_close(&file));
	CHECK_EQ(read_plainly(found, sizeof(found)), sizeof(found));
	CHECK(!memcmp(found, (int[]){ 1, 2, 2, 3, 3, 3 }, 6 * sizeof(int)));
	for (int i = 6; i < 6 + 4 * EACH; i++)
		seen[found[i] & 3]++;
	CHECK(seen[0] == EACH && seen[1] == EACH && seen[2] == EACH && seen[3] == EACH);

	file = open_file(MPI_MODE_RDONLY);
	OK(MPI_File_seek_shared(file, -(MPI_Offset)sizeof(found), MPI_SEEK_END));
	memset(own, 0, sizeof(own));
	OK(MPI_File_read_ordered_begin(file, own, rank, MPI_INT) ?:
	   MPI_File_read_ordered_end(file, own, IGNORE));
	CHECK(!rank || own[rank - 1] == rank);
	CHECK_EQ(position_of(file, true), 6 * sizeof(int));
	OK(MPI_File_close(&file));
}

enum { STRIPE = 16, NR_STRIPES = 1 << 10, OWN_BYTES = STRIPE * NR_STRIPES };

FILE_TEST(atomic_mode_never_shows_half_a_write, 3)
{
	static char data[OWN_BYTES];
	MPI_File file = open_with(WORLD, CREATE_RDWR, "ind_wr_buffer_size", "1k");

	OK(MPI_File_set_size(file, 2L * OWN_BYTES));
	view_stripes(file, STRIPE, 0, 2);
	OK(MPI_File_set_atomicity(file, true));
	for (int turn = 0; turn < 100; turn++) {
		memset(data, turn * size + rank, sizeof(data));
		OK(MPI_File_write_at(file, 0, data, OWN_BYTES, MPI_BYTE, IGNORE));
		OK(MPI_File_read_at(file, 0, data, OWN_BYTES, MPI_BYTE, IGNORE));
		CHECK(!memcmp(data, data + 1, OWN_BYTES - 1));
	}
	OK(MPI_File_close(&file));
}

/* Rank 0 sieves, while rank 1 writes into its holes without a view, through the same open or another. */
static void write_beside_a_sieve(MPI_Comm comm)
{
	static char data[OWN_BYTES], found[2 * OWN_BYTES];
	MPI_File file = open_with(comm, CREATE_RDWR, NULL, NULL);

	view_stripes(file, STRIPE, 0, rank ? 1 : 2);
	for (int turn = 1; turn < 20; turn++) {
		memset(data, turn, sizeof(data));
		MPI_Barrier(WORLD);
		for (int i = 0; i < (rank ? NR_STRIPES : 8); i++)
			OK(MPI_File_write_at(file, rank ? (2L * i + 1) * STRIPE : 0, data,
					     rank ? STRIPE : OWN_BYTES, MPI_BYTE, IGNORE));
		MPI_Barrier(WORLD);
		CHECK_EQ(read_plainly(found, sizeof(found)), sizeof(found));
		CHECK(found[0] == turn && !memcmp(found, found + 1, sizeof(found) - 1));
	}
	OK(MPI_File_close(&file));
}

FILE_TEST(sieving_loses_no_other_write, 2)
{
	write_beside_a_sieve(WORLD);
	write_beside_a_sieve(MPI_COMM_SELF);
}

static void count_calls_of_stripes(void)
{
	static char data[OWN_BYTES];
	MPI_File file = open_with(WORLD, CREATE_RDWR, "romio_ds_write", "enable");
	size_t before;

	view_stripes(file, STRIPE, 0, 2);
	before = syscalls_made();
	OK(MPI_File_write_at(file, 0, data, OWN_BYTES, MPI_BYTE, IGNORE));
	OK(MPI_File_read_at(file, 0, data, OWN_BYTES, MPI_BYTE, IGNORE));
	CHECK(syscalls_made() - before < NR_STRIPES / 20);
	OK(MPI_File_close(&file));
}

FILE_TEST_AT(MPI_THREAD_SERIALIZED, small_pieces_share_system_calls, 1)
{
	if (test_emulator())
		puts("skipped: an emulator has no seccomp");
	else
		run_counting_syscalls(count_calls_of_stripes);
}

FILE_TEST(the_programs_own_lock_stops_no_write, 1)
{
	static char data[OWN_BYTES];
	int fd = open(path, O_CREAT | O_RDWR, 0600);
	MPI_File file;

	CHECK_EQ(lockf(fd, F_LOCK, 0), 0);
	file = open_file(MPI_MODE_RDWR);
	view_stripes(file, STRIPE, 0, 2);
	OK(MPI_File_write(file, data, OWN_BYTES, MPI_BYTE, IGNORE));
	OK(MPI_File_close(&file));
	close(fd);
}

FILE_TEST(an_open_file_may_be_locked_for_reading, 1)
{
	MPI_File file = open_file(CREATE_RDWR);
	int fd = open(path, O_RDONLY);

	CHECK_EQ(fcntl(fd, F_SETLK, &(struct flock){ .l_type = F_RDLCK }), 0);
	OK(MPI_File_write(file, &fd, 1, MPI_INT, IGNORE));
	OK(MPI_File_close(&file));
	close(fd);
}

static void compute_until_file_has(off_t bytes)
{
	struct stat facts = { 0 };

	while (facts.st_size < bytes)
		CHECK(!usleep(1000) && !stat(path, &facts));
}

/* No rank calls MPI until the second access has reached the file. */
FILE_TEST(accesses_end_while_the_program_computes, 3)
{
	static char data[OWN_BYTES];
	MPI_File file = open_with(WORLD, CREATE_RDWR, "cb_buffer_size", "4k");
	MPI_Request requests[3];

	view_stripes(file, STRIPE, rank, size);
	OK(MPI_File_iwrite_all(file, data, OWN_BYTES, MPI_BYTE, &requests[0]));
	OK(MPI_File_iwrite_all(file, data, OWN_BYTES, MPI_BYTE, &requests[1]));
	compute_until_file_has(2L * size * OWN_BYTES);
	OK(MPI_File_iwrite(file, data, OWN_BYTES, MPI_BYTE, &requests[2]));
	compute_until_file_has(3L * size * OWN_BYTES);
	OK(MPI_Cancel(&requests[2]) ?: MPI_Waitall(3, requests, MPI_STATUSES_IGNORE));
	OK(MPI_File_close(&file));
}

/* Two files' collectives start in opposite orders, and an independent access passes both. */
FILE_TEST(accesses_do_not_wait_for_each_other, 2)
{
	static char data[OWN_BYTES];
	MPI_File files[] = { open_file(CREATE_RDWR), open_file(MPI_MODE_RDWR) };
	MPI_Request requests[2], own;

	for (int i = 0; i < 2; i++)
		view_stripes(files[i], STRIPE, rank, size);
	if (rank)
		MPI_Barrier(WORLD);
	for (int i = 0; i < 2; i++)
		OK(MPI_File_iwrite_all(files[i ^ rank], data, OWN_BYTES, MPI_BYTE, &requests[i]));
	OK(MPI_File_iwrite(files[0], data, OWN_BYTES, MPI_BYTE, &own) ?: MPI_Wait(&own, IGNORE));
	if (!rank)
		MPI_Barrier(WORLD);
	OK(MPI_Wait(&requests[0], IGNORE) ?: MPI_Request_free(&requests[1]));
	OK(MPI_File_close(&files[0]));
	/* MPI_Finalize() closes the other. */
}

static void *append_records(void *file)
{
	for (int i = 0; i < 100; i++) {
		MPI_Request request;
		MPI_Status status;

		OK(MPI_File_iwrite(file, "12345678", 8, MPI_CHAR, &request) ?:
		   MPI_Wait(&request, &status));
		OK(MPI_File_write(file, "12345678", 8, MPI_CHAR, &status));
	}
	return NULL;
}

FILE_TEST_AT(MPI_THREAD_MULTIPLE, threads_share_a_file, 2)
{
	static char found[2 * 3 * 200 * 8 + 1];
	MPI_File file = open_file(CREATE_RDWR);
	pthread_t threads[3];

	view_stripes(file, 8, rank, size);
	for (int i = 0; i < 3; i++)
		CHECK_EQ(pthread_create(&threads[i], NULL, append_records, file), 0);
	for (int i = 0; i < 3; i++)
		pthread_join(threads[i], NULL);
	OK(MPI_File_close(&file));
	CHECK_EQ(read_plainly(found, sizeof(found)), sizeof(found) - 1);
	CHECK(found[0] == '1' && !memcmp(found, found + 8, sizeof(found) - 9));
}

JOB_TEST_MAIN
