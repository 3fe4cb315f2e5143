// SPDX-License-Identifier: MIT
/* The numbers and addresses that stand for something, which one ABI's layer must convert. */
#include <limits.h>

#include "selftests/support/mpi_job.h"

#define WORLD MPI_COMM_WORLD

/* Our header for MPICH's ABI leaves these out. */
int MPI_Abi_get_version(int *abi_major, int *abi_minor);
int MPI_Abi_get_info(MPI_Info *info);
int MPI_Abi_get_fortran_info(MPI_Info *info);
int MPI_Abi_set_fortran_info(MPI_Info info);
int MPI_Abi_get_fortran_booleans(int logical_size, void *logical_true, void *logical_false,
				 int *is_set);
int MPI_Abi_set_fortran_booleans(int logical_size, void *logical_true, void *logical_false);
int MPI_Status_get_source(const MPI_Status *status, int *source);
int MPI_Status_set_source(MPI_Status *status, int source);
int MPI_Status_get_tag(const MPI_Status *status, int *tag);
int MPI_Status_set_tag(MPI_Status *status, int tag);
int MPI_Status_get_error(const MPI_Status *status, int *error);
int MPI_Status_set_error(MPI_Status *status, int error);

static void check_key(MPI_Info info, const char *key, const char *expected)
{
	char value[16];
	int flag;

	MPI_Info_get(info, key, sizeof(value) - 1, value, &flag);
	CHECK(flag && !strcmp(value, expected));
}

JOB_TEST(the_abi_describes_itself_before_init, 1)
{
	int major, minor, yes, no, is_set;
	MPI_Info info;

	MPI_Get_version(&major, &minor);
	CHECK(major == MPI_VERSION && minor == MPI_SUBVERSION);
	MPI_Abi_get_version(&major, &minor);
#ifdef MPI_ABI_VERSION
	CHECK(major == 1 && minor == 0);
#else
	CHECK(major == -1 && minor == -1);
#endif
	MPI_Abi_get_info(&info);
	check_key(info, "mpi_aint_size", "8");
	check_key(info, "mpi_count_size", "8");
	check_key(info, "mpi_offset_size", "8");
	MPI_Info_free(&info);
	MPI_Abi_get_fortran_info(&info);
	check_key(info, "mpi_logical_size", "4");
	check_key(info, "mpi_complex32_supported", "true");
	MPI_Abi_get_fortran_booleans(sizeof(yes), &yes, &no, &is_set);
	CHECK(is_set && yes == 1 && no == 0);

	MPI_Init(NULL, NULL);
	return_errors();
	CHECK_CLASS(MPI_ERR_ABI, MPI_Abi_set_fortran_info(info));
	CHECK_CLASS(MPI_ERR_ABI, MPI_Abi_set_fortran_booleans(sizeof(yes), &yes, &no));
	MPI_Info_free(&info);
	MPI_Finalize();
}

/* The levels that no other test asks for. */
MPI_TEST_AT(MPI_THREAD_FUNNELED, funneled, 1)
{
	int level;

	MPI_Query_thread(&level);
	CHECK_EQ(level, MPI_THREAD_FUNNELED);
	MPI_T_init_thread(MPI_THREAD_SERIALIZED, &level);
	CHECK_EQ(level, MPI_THREAD_SERIALIZED);
	MPI_T_finalize();
}

static void check_refused(int code, int class, const char *argument, int number)
{
	char words[64];

	snprintf(words, sizeof(words), "%s is %d,", argument, number);
	CHECK_CLASS(class, code);
	check_text_has(code, words);
}

/* What is special in one ABI is a mistake in the other, and the text must show it as it was given. */
MPI_TEST(each_negative_rank_and_tag_is_special_or_refused, 1)
{
	MPI_Group group;
	MPI_Win win;
	int word = 0, flag;

	return_errors();
	MPI_Comm_group(WORLD, &group);
	MPI_Win_create(&word, sizeof(word), 1, MPI_INFO_NULL, WORLD, &win);
	MPI_Win_set_errhandler(win, MPI_ERRORS_RETURN);
	MPI_Win_lock_all(0, win);
	for (int number = -1; number >= -6; number--) {
		int sent = MPI_Send(&word, 1, MPI_INT, number, 0, WORLD);
		int put = MPI_Put(&flag, 1, MPI_INT, number, 0, 1, MPI_INT, win);
		int by_source = MPI_Iprobe(number, 0, WORLD, &flag, MPI_STATUS_IGNORE);
		int by_tag = MPI_Iprobe(0, number, WORLD, &flag, MPI_STATUS_IGNORE);
		int other = 0,
		    translated = MPI_Group_translate_ranks(group, 1, &number, group, &other);

		if (number == MPI_PROC_NULL) {
			CHECK(!sent && !put && !translated && other == MPI_PROC_NULL);
		} else {
			check_refused(sent, MPI_ERR_RANK, "dest", number);
			check_refused(put, MPI_ERR_RANK, "rank", number);
			CHECK_CLASS(MPI_ERR_RANK, translated);
		}
		if (number == MPI_PROC_NULL || number == MPI_ANY_SOURCE)
			CHECK_EQ(by_source, MPI_SUCCESS);
		else
			check_refused(by_source, MPI_ERR_RANK, "source", number);
		if (number == MPI_ANY_TAG)
			CHECK_EQ(by_tag, MPI_SUCCESS);
		else
			check_refused(by_tag, MPI_ERR_TAG, "tag", number);
		check_refused(MPI_Send(&word, 1, MPI_INT, 0, number, WORLD), MPI_ERR_TAG, "tag",
			      number);
		check_refused(MPI_Bcast(&word, 1, MPI_INT, number, WORLD), MPI_ERR_ROOT, "root",
			      number);
	}
	MPI_Win_unlock_all(win);
	MPI_Win_free(&win);
	MPI_Group_free(&group);
}

/* Only the ABI's own numbers are taken, and so not those that the core has in their place. */
MPI_TEST(no_other_number_stands_for_a_constant, 1)
{
	int one = 1, zero = 0;
	MPI_Datatype type;
	MPI_Comm comm;
	MPI_Win win;

	return_errors();
	MPI_Win_create_dynamic(MPI_INFO_NULL, WORLD, &win);
	MPI_Win_set_errhandler(win, MPI_ERRORS_RETURN);
	for (int number = 0; number < 400; number++) {
		bool is_order = number == MPI_ORDER_C || number == MPI_ORDER_FORTRAN;
		bool is_lock = number == MPI_LOCK_SHARED || number == MPI_LOCK_EXCLUSIVE;
		bool is_distribution = number == MPI_DISTRIBUTE_NONE ||
				       number == MPI_DISTRIBUTE_BLOCK ||
				       number == MPI_DISTRIBUTE_CYCLIC;

		CHECK_EQ(!MPI_Type_create_subarray(1, &one, &one, &zero, number, MPI_INT, &type) &&
				 !MPI_Type_free(&type),
			 is_order);
		CHECK_EQ(!MPI_Type_create_darray(1, 0, 1, &one, &number, &one, &one, MPI_ORDER_C,
						 MPI_INT, &type) &&
				 !MPI_Type_free(&type),
			 is_distribution);
		CHECK_EQ(!MPI_Win_lock(number, 0, 0, win) && !MPI_Win_unlock(0, win), is_lock);
		CHECK_EQ(!MPI_Type_match_size(number, 1, &type), number == MPI_TYPECLASS_INTEGER);
		CHECK_EQ(!MPI_Comm_split_type(WORLD, number, 0, MPI_INFO_NULL, &comm) &&
				 comm != MPI_COMM_NULL && !MPI_Comm_free(&comm),
			 number == MPI_COMM_TYPE_SHARED);
	}
	/* The ABIs have these two bits the other way round. */
	CHECK_CLASS(MPI_ERR_ASSERT, MPI_Win_post(MPI_GROUP_EMPTY, MPI_MODE_NOPRECEDE, win));
	CHECK_EQ(MPI_Win_post(MPI_GROUP_EMPTY, MPI_MODE_NOSTORE, win), MPI_SUCCESS);
	MPI_Win_wait(win);
	MPI_Win_free(&win);
}

/* In the standard ABI, MPI_DISTRIBUTE_BLOCK is also a good length for a block. */
MPI_TEST(contents_give_the_numbers_back, 1)
{
	int distribs[] = { MPI_DISTRIBUTE_CYCLIC, MPI_DISTRIBUTE_BLOCK }, psizes[] = { 2, 1 };
	int dargs[] = { MPI_DISTRIBUTE_BLOCK, MPI_DISTRIBUTE_DFLT_DARG }, integers[12];
	MPI_Count gsizes[] = { 2L * MPI_DISTRIBUTE_BLOCK, 1LL << 32 }, counts[2], bytes;
	MPI_Datatype type, old;

	MPI_Type_create_darray_c(2, 0, 2, gsizes, distribs, dargs, psizes, MPI_ORDER_FORTRAN,
				 MPI_BYTE, &type);
	MPI_Type_size_c(type, &bytes);
	CHECK_EQ(bytes, (MPI_Count)MPI_DISTRIBUTE_BLOCK << 32);
	MPI_Type_get_contents_c(type, 12, 0, 2, 1, integers, NULL, counts, &old);
	CHECK(!memcmp(&integers[3], distribs, sizeof(distribs)));
	CHECK(!memcmp(&integers[5], dargs, sizeof(dargs)));
	CHECK(integers[9] == MPI_ORDER_FORTRAN && old == MPI_BYTE);
	MPI_Type_free(&type);
}

static int last_code;

static void note_code(MPI_Comm *comm, int *code, ...)
{
	last_code = *code;
}

static void check_it_comes_back(int number)
{
	MPI_Status status = { 0 };
	int back;

	MPI_Comm_call_errhandler(WORLD, number);
	CHECK_EQ(last_code, number);
	MPI_Status_set_error(&status, number);
	MPI_Status_set_source(&status, number);
	MPI_Status_set_tag(&status, number);
	CHECK(status.MPI_ERROR == number && status.MPI_SOURCE == number &&
	      status.MPI_TAG == number);
	CHECK(!MPI_Status_get_error(&status, &back) && back == number);
	CHECK(!MPI_Status_get_source(&status, &back) && back == number);
	CHECK(!MPI_Status_get_tag(&status, &back) && back == number);
}

MPI_TEST(any_number_comes_back_as_it_was_given, 1)
{
	MPI_Errhandler handler;

	MPI_Comm_create_errhandler(note_code, &handler);
	MPI_Comm_set_errhandler(WORLD, handler);
	MPI_Errhandler_free(&handler);
	for (int number = -10; number < 20000; number++)
		check_it_comes_back(number);
	for (int step = 0; step < 200; step++) {
		check_it_comes_back((1 << 30) - 50 + step);
		check_it_comes_back(INT_MAX - step);
	}
}

MPI_TEST(classes_keep_their_meaning, 1)
{
	char text[MPI_MAX_ERROR_STRING];

	return_errors();
	check_text_has(MPI_ERR_REQUEST, "bad request");
	check_text_has(MPI_ERR_IN_STATUS, "error in a status");
	check_text_has(MPI_ERR_RMA_SYNC, "synchronisation");
	check_text_has(MPI_ERR_ABI, "ABI");
	for (int class = MPI_SUCCESS; class <= MPI_ERR_ABI; class ++)
		CHECK_CLASS(class, class);
	CHECK_CLASS(MPI_T_ERR_INVALID_NAME, MPI_T_ERR_INVALID_NAME);
	CHECK_CLASS(MPI_ERR_LASTCODE, MPI_ERR_LASTCODE);
	check_text_has(MPI_Error_string(100, text, &(int){ 0 }), "100 is no error code");
}

#ifdef MPI_ABI_VERSION
/* A predefined handle is its own integer, and any other stays clear of those, below 4096. */
#define CHECK_INTEGERS(kind, predefined, made)					\
	CHECK(MPI_##kind##_toint(predefined) == (intptr_t)(predefined) &&	\
	      MPI_##kind##_fromint((int)(intptr_t)(predefined)) == (predefined) && \
	      (unsigned int)MPI_##kind##_toint(made) >= 4096 &&			\
	      MPI_##kind##_fromint(MPI_##kind##_toint(made)) == (made))

static void add_nothing(void *in, void *inout, int *count, MPI_Datatype *type)
{
}

MPI_TEST(handles_are_integers_too, 1)
{
	MPI_Errhandler handler;
	MPI_Request request;
	MPI_Message message;
	MPI_Datatype type;
	MPI_Group group;
	MPI_Comm comm;
	MPI_Info info;
	MPI_File file;
	MPI_Win win;
	MPI_Op op;

	MPI_Comm_dup(WORLD, &comm);
	CHECK_INTEGERS(Comm, WORLD, comm);
	MPI_Comm_create_errhandler(note_code, &handler);
	CHECK_INTEGERS(Errhandler, MPI_ERRORS_RETURN, handler);
	MPI_File_open(comm, "/dev/null", MPI_MODE_RDONLY, MPI_INFO_NULL, &file);
	CHECK_INTEGERS(File, MPI_FILE_NULL, file);
	MPI_Comm_group(comm, &group);
	CHECK_INTEGERS(Group, MPI_GROUP_EMPTY, group);
	MPI_Info_create(&info);
	CHECK_INTEGERS(Info, MPI_INFO_ENV, info);
	MPI_Op_create(add_nothing, 1, &op);
	CHECK_INTEGERS(Op, MPI_SUM, op);
	MPI_Type_dup(MPI_INT, &type);
	CHECK_INTEGERS(Type, MPI_INT, type);
	MPI_Win_create_dynamic(MPI_INFO_NULL, comm, &win);
	CHECK_INTEGERS(Win, MPI_WIN_NULL, win);
	MPI_Isend(NULL, 0, MPI_INT, 0, 0, comm, &request);
	CHECK_INTEGERS(Request, MPI_REQUEST_NULL, request);
	MPI_Mprobe(0, 0, comm, &message, MPI_STATUS_IGNORE);
	CHECK_INTEGERS(Message, MPI_MESSAGE_NO_PROC, message);
	CHECK(MPI_Session_fromint(MPI_Session_toint(MPI_SESSION_NULL)) == MPI_SESSION_NULL);
	MPI_Mrecv(NULL, 0, MPI_INT, &message, MPI_STATUS_IGNORE);
	MPI_Wait(&request, MPI_STATUS_IGNORE);
	MPI_Win_free(&win);
	MPI_File_close(&file);
}

/* The ABI reserves many more numbers than it uses. */
MPI_TEST(unused_handles_are_refused, 1)
{
	int nr_types = 0, nr_ops = 0, number;

	return_errors();
	for (int handle = 0; handle < 4096; handle++) {
		nr_types += !MPI_Type_size(MPI_Type_fromint(handle), &number);
		nr_ops += !MPI_Op_commutative(MPI_Op_fromint(handle), &number);
	}
	CHECK_EQ(nr_types, 70);
	CHECK_EQ(nr_ops, 14);
}
#endif

JOB_TEST_MAIN
