// SPDX-License-Identifier: MIT
/* Attributes: their callbacks, their order, and their values between C and Fortran. */
#include <pthread.h>

#include "lib/util/base.h"
#include "selftests/support/mpi_job.h"

#ifndef MPI_ABI_VERSION
#include "lib/mpi/abi/mpich/callbacks.h"

/* MPICH's Fortran library calls these. */
int MPII_Comm_set_attr(MPI_Comm comm, int keyval, void *value, enum value_form form);
int MPII_Comm_get_attr(MPI_Comm comm, int keyval, void *value, int *flag, enum value_form form);
int MPII_Win_get_attr(MPI_Win win, int keyval, void *value, int *flag, enum value_form form);
#endif

#define ABSENT (-1L)

static long deletions; /* the values deleted, one decimal digit each */
static int delete_result, copy_result;

static int note_deletion(MPI_Comm comm, int keyval, void *value, void *extra_state)
{
	if (!delete_result)
		deletions = deletions * 10 + (long)value;
	return delete_result;
}

static int add_extra(MPI_Comm comm, int keyval, void *extra_state, void *in, void *out, int *flag)
{
	*(void **)out = pointer_to(address_of(in) + address_of(extra_state));
	*flag = extra_state != NULL;
	return copy_result;
}

static int new_keyval(MPI_Copy_function *copy_fn, long extra)
{
	int keyval;

	MPI_Comm_create_keyval(copy_fn, note_deletion, &keyval, pointer_to(extra));
	return keyval;
}

static MPI_Comm dup_of(MPI_Comm comm)
{
	MPI_Comm copy;

	CHECK_EQ(MPI_Comm_dup(comm, &copy), MPI_SUCCESS);
	return copy;
}

static void set(MPI_Comm comm, int keyval, long value)
{
	CHECK_EQ(MPI_Comm_set_attr(comm, keyval, pointer_to(value)), MPI_SUCCESS);
}

static long get(MPI_Comm comm, int keyval)
{
	void *value;
	int flag;

	CHECK_EQ(MPI_Comm_get_attr(comm, keyval, &value, &flag), MPI_SUCCESS);
	return flag ? (long)value : ABSENT;
}

MPI_TEST(copied_and_deleted_in_order, 2)
{
	int keyvals[] = { new_keyval(MPI_COMM_DUP_FN, 0), new_keyval(MPI_COMM_NULL_COPY_FN, 0),
			  new_keyval(add_extra, 0), new_keyval(add_extra, 5) };
	MPI_Comm first = dup_of(MPI_COMM_WORLD), second;

	for (int i = 0; i < 4; i++)
		set(first, keyvals[i], i + 1);
	second = dup_of(first);
	CHECK_EQ(get(second, keyvals[0]), 1);
	CHECK_EQ(get(second, keyvals[1]), ABSENT);
	CHECK_EQ(get(second, keyvals[2]), ABSENT);
	CHECK_EQ(get(second, keyvals[3]), 9);
	MPI_Comm_free(&second);
	CHECK_EQ(deletions, 91);

	deletions = 0;
	set(first, keyvals[0], 7);
	MPI_Comm_delete_attr(first, keyvals[2]);
	CHECK_EQ(get(first, keyvals[2]), ABSENT);
	/* Attributes outlive their keyvals. */
	for (int i = 0; i < 4; i++) {
		MPI_Comm_free_keyval(&keyvals[i]);
		CHECK_EQ(keyvals[i], MPI_KEYVAL_INVALID);
	}
	MPI_Comm_free(&first);
	CHECK_EQ(deletions, 13742);
}

MPI_TEST(callbacks_fail, 1)
{
	int plain = new_keyval(MPI_COMM_DUP_FN, 0), failing = new_keyval(add_extra, 1);
	MPI_Comm comm, copy;

	return_errors();
	comm = dup_of(MPI_COMM_WORLD);
	set(comm, plain, 1);
	set(comm, failing, 2);
	copy_result = MPI_ERR_INTERN;
	CHECK_CLASS(MPI_ERR_INTERN, MPI_Comm_dup(comm, &copy));
	CHECK_EQ(deletions, 1);

	delete_result = -5;
	CHECK_CLASS(MPI_ERR_OTHER, MPI_Comm_delete_attr(comm, failing));
	CHECK_CLASS(MPI_ERR_OTHER, MPI_Comm_set_attr(comm, failing, NULL));
	CHECK_EQ(get(comm, failing), 2);
	delete_result = 0;
	MPI_Comm_free(&comm);
	CHECK_EQ(deletions, 121);
}

static int delete_both(MPI_Comm comm, int keyval, void *value, void *other_keyval)
{
	CHECK_EQ(get(comm, keyval), (long)value);
	return MPI_Comm_delete_attr(comm, keyval) ?:
	       MPI_Comm_delete_attr(comm, *(int *)other_keyval);
}

MPI_TEST(callbacks_call_mpi, 1)
{
	int older = new_keyval(MPI_COMM_DUP_FN, 0), newer;
	MPI_Comm comm = dup_of(MPI_COMM_WORLD);

	MPI_Comm_create_keyval(MPI_COMM_NULL_COPY_FN, delete_both, &newer, &older);
	set(comm, older, 1);
	set(comm, newer, 2);
	MPI_Comm_free(&comm);
	CHECK_EQ(deletions, 1);
}

JOB_TEST(finalize_deletes_those_of_self, 1)
{
	MPI_Init(NULL, NULL);
	for (int i = 1; i <= 3; i++)
		set(MPI_COMM_SELF, new_keyval(MPI_COMM_DUP_FN, 0), i);
	MPI_Finalize();
	CHECK_EQ(deletions, 321);
}

MPI_TEST(bad_keyvals, 1)
{
	int keyval = new_keyval(MPI_COMM_DUP_FN, 0), stale = keyval, fixed = MPI_TAG_UB, flag;
	void *value;

	return_errors();
	CHECK_CLASS(MPI_ERR_KEYVAL, MPI_Type_set_attr(MPI_INT, keyval, NULL));
	CHECK_CLASS(MPI_ERR_KEYVAL, MPI_Win_free_keyval(&keyval));
	CHECK_CLASS(MPI_ERR_KEYVAL,
		    MPI_Attr_get(MPI_COMM_WORLD, MPI_KEYVAL_INVALID, &value, &flag));
	CHECK_CLASS(MPI_ERR_KEYVAL, MPI_Attr_get(MPI_COMM_WORLD, MPI_WIN_BASE, &value, &flag));
	CHECK_CLASS(MPI_ERR_KEYVAL, MPI_Attr_put(MPI_COMM_WORLD, MPI_TAG_UB, NULL));
	CHECK_CLASS(MPI_ERR_KEYVAL, MPI_Attr_delete(MPI_COMM_WORLD, MPI_TAG_UB));
	CHECK_CLASS(MPI_ERR_KEYVAL, MPI_Keyval_free(&fixed));
	CHECK_CLASS(MPI_ERR_COMM, MPI_Comm_set_attr(MPI_COMM_NULL, keyval, NULL));
	CHECK_CLASS(MPI_ERR_WIN, MPI_Win_get_attr(MPI_WIN_NULL, MPI_WIN_BASE, &value, &flag));
	CHECK_CLASS(MPI_ERR_ARG, MPI_Comm_get_attr(MPI_COMM_WORLD, keyval, &value, NULL));

	set(MPI_COMM_WORLD, keyval, 1);
	MPI_Comm_free_keyval(&keyval);
	CHECK_EQ(MPI_Comm_delete_attr(MPI_COMM_WORLD, stale), MPI_SUCCESS);
	CHECK_CLASS(MPI_ERR_KEYVAL, MPI_Comm_set_attr(MPI_COMM_WORLD, stale, NULL));
}

static int pointed_to(MPI_Comm comm, int keyval)
{
	CHECK(get(comm, keyval) != ABSENT);
	return *(int *)pointer_to(get(comm, keyval));
}

MPI_TEST(predefined, 3)
{
	int class;

	CHECK(pointed_to(MPI_COMM_WORLD, MPI_TAG_UB) >= 32767);
	CHECK_EQ(pointed_to(MPI_COMM_WORLD, MPI_HOST), MPI_PROC_NULL);
	CHECK_EQ(pointed_to(MPI_COMM_WORLD, MPI_IO), MPI_ANY_SOURCE);
	CHECK_EQ(pointed_to(MPI_COMM_WORLD, MPI_WTIME_IS_GLOBAL), 0);
	CHECK_EQ(pointed_to(MPI_COMM_SELF, MPI_UNIVERSE_SIZE), size);
	CHECK_EQ(pointed_to(MPI_COMM_WORLD, MPI_APPNUM), 0);
	MPI_Add_error_class(&class);
	CHECK_EQ(pointed_to(MPI_COMM_WORLD, MPI_LASTUSEDCODE), class);
}

static int add_extra_to_type(MPI_Datatype type, int keyval, void *extra_state, void *in, void *out,
			     int *flag)
{
	return add_extra(MPI_COMM_NULL, keyval, extra_state, in, out, flag);
}

static int note_type_deletion(MPI_Datatype type, int keyval, void *value, void *extra_state)
{
	int bytes;

	MPI_Type_size(type, &bytes);
	CHECK_EQ(bytes, 2 * sizeof(int));
	return note_deletion(MPI_COMM_NULL, keyval, value, extra_state);
}

MPI_TEST(of_datatypes, 1)
{
	MPI_Datatype pair, copy;
	int keyval, flag;
	void *value;

	MPI_Type_create_keyval(add_extra_to_type, note_type_deletion, &keyval, pointer_to(1));
	MPI_Type_contiguous(2, MPI_INT, &pair);
	MPI_Type_set_attr(pair, keyval, pointer_to(3));
	MPI_Type_dup(pair, &copy);
	MPI_Type_get_attr(copy, keyval, &value, &flag);
	CHECK(flag && value == pointer_to(4));
	MPI_Type_delete_attr(pair, keyval);
	MPI_Type_free(&pair);
	MPI_Type_free(&copy);
	CHECK_EQ(deletions, 34);
	MPI_Type_free_keyval(&keyval);
}

static int note_window_deletion(MPI_Win win, int keyval, void *value, void *owner)
{
	CHECK_EQ(win, *(MPI_Win *)owner);
	return note_deletion(MPI_COMM_NULL, keyval, value, NULL);
}

static void *of_window(MPI_Win win, int keyval)
{
	void *value;
	int flag;

	MPI_Win_get_attr(win, keyval, &value, &flag);
	CHECK(flag);
	return value;
}

MPI_TEST(of_windows, 2)
{
	int memory[6], keyval, flag;
	void *value;
	MPI_Win win;

	MPI_Win_create(memory, sizeof(memory), sizeof(int), MPI_INFO_NULL, MPI_COMM_WORLD, &win);
	MPI_Win_get_attr(win, MPI_WIN_BASE, &value, &flag);
	CHECK(flag && value == memory);
	CHECK_EQ(*(MPI_Aint *)of_window(win, MPI_WIN_SIZE), sizeof(memory));
	CHECK_EQ(*(int *)of_window(win, MPI_WIN_DISP_UNIT), sizeof(int));
	CHECK_EQ(*(int *)of_window(win, MPI_WIN_CREATE_FLAVOR), MPI_WIN_FLAVOR_CREATE);
	CHECK_EQ(*(int *)of_window(win, MPI_WIN_MODEL), MPI_WIN_UNIFIED);
#ifndef MPI_ABI_VERSION /* in MPICH's ABI, Fortran's keys are one more */
	MPII_Win_get_attr(win, MPI_WIN_BASE + 1, &value, &flag, FORM_AINT);
	CHECK(flag && value == memory);
	MPII_Win_get_attr(win, MPI_WIN_SIZE + 1, &value, &flag, FORM_AINT);
	CHECK(flag && value == pointer_to(sizeof(memory)));
#endif

	MPI_Win_create_keyval(MPI_WIN_NULL_COPY_FN, note_window_deletion, &keyval, &win);
	MPI_Win_set_attr(win, keyval, pointer_to(1));
	MPI_Win_delete_attr(win, keyval);
	MPI_Win_set_attr(win, keyval, pointer_to(2));
	MPI_Win_free_keyval(&keyval);
	MPI_Win_free(&win);
	CHECK_EQ(deletions, 12);
}

#ifndef MPI_ABI_VERSION /* only MPICH's ABI has Fortran */
MPI_TEST(between_languages, 1)
{
	const MPI_Aint big = (1L << 40) + 5;
	MPI_Comm comm = dup_of(MPI_COMM_WORLD), copy;
	int keyval, flag;
	void *value;

	MPI_Comm_create_keyval(MPI_COMM_DUP_FN, MPI_COMM_NULL_DELETE_FN, &keyval, NULL);
	MPI_Comm_set_attr(comm, keyval, &flag);
	MPII_Comm_get_attr(comm, keyval, &value, &flag, FORM_AINT);
	CHECK(flag && value == &flag);
	MPII_Comm_set_attr(comm, keyval, pointer_to(-3), FORM_INT);
	CHECK_EQ(pointed_to(comm, keyval), -3);

	/* The copy must not point into the original. */
	MPII_Comm_set_attr(comm, keyval, pointer_to(big), FORM_AINT);
	copy = dup_of(comm);
	MPI_Comm_free(&comm);
	CHECK_EQ(*(MPI_Aint *)pointer_to(get(copy, keyval)), big);
	MPII_Comm_get_attr(copy, keyval, &value, &flag, FORM_AINT);
	CHECK(flag && value == pointer_to(big));
	MPI_Comm_free(&copy);
}
#endif

static void *churn(void *unused)
{
	for (int i = 0; i < 2000; i++) {
		int keyval;

		MPI_Comm_create_keyval(MPI_COMM_DUP_FN, MPI_COMM_NULL_DELETE_FN, &keyval, NULL);
		set(MPI_COMM_WORLD, keyval, 0);
		set(MPI_COMM_WORLD, keyval, i);
		CHECK_EQ(get(MPI_COMM_WORLD, keyval), i);
		MPI_Comm_delete_attr(MPI_COMM_WORLD, keyval);
		CHECK_EQ(get(MPI_COMM_WORLD, keyval), ABSENT);
		MPI_Comm_free_keyval(&keyval);
	}
	return NULL;
}

MPI_THREADS_TEST(threads_share_a_list, 1)
{
	pthread_t threads[4];

	for (int i = 0; i < 4; i++)
		CHECK_EQ(pthread_create(&threads[i], NULL, churn, NULL), 0);
	for (int i = 0; i < 4; i++)
		pthread_join(threads[i], NULL);
}

JOB_TEST_MAIN
