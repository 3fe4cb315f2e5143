// SPDX-License-Identifier: MIT
/* The error classes, codes and texts that the program adds. */
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "lib/mpi/runtime/abi.h"
#include "lib/mpi/runtime/error.h"

/* A class or a code. */
struct addition {
	int class; /* -1 once it is removed; its number is not used again */
	int nr_codes; /* of a class */
	char *text;
};

int last_used_code = MPI_ERR_LASTCODE;

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER; /* guards what follows */
static struct addition *additions; /* from MPI_ERR_LASTCODE + 1 on */
static int nr_additions, capacity;

/* Under the lock. */
static struct addition *addition_of(int code)
{
	struct addition *addition;

	if (code <= MPI_ERR_LASTCODE || code - MPI_ERR_LASTCODE > nr_additions)
		return NULL;
	addition = &additions[code - MPI_ERR_LASTCODE - 1];
	return addition->class < 0 ? NULL : addition;
}

int added_error_class(int code)
{
	const struct addition *addition;
	int class;

	pthread_mutex_lock(&lock);
	addition = addition_of(code);
	class = addition ? addition->class : -1;
	pthread_mutex_unlock(&lock);
	return class;
}

bool added_error_describe(int code, char *text)
{
	const struct addition *addition;

	pthread_mutex_lock(&lock);
	addition = addition_of(code);
	if (addition)
		snprintf(text, MPI_MAX_ERROR_STRING, "%s", addition->text ?: "");
	pthread_mutex_unlock(&lock);
	return addition;
}

/* Under the lock. */
static bool make_space(void)
{
	int wanted = (int)min_size(2 * (size_t)capacity + 16, INT_MAX - MPI_ERR_LASTCODE);
	struct addition *grown;

	if (nr_additions < capacity)
		return true;
	grown = wanted > capacity ? reallocarray(additions, wanted, sizeof(*grown)) : NULL;
	if (grown) {
		additions = grown;
		capacity = wanted;
	}
	return grown;
}

/* Under the lock. A predefined class keeps no count. */
static void count_codes(int class, int change)
{
	struct addition *addition = addition_of(class);

	if (addition)
		addition->nr_codes += change;
}

int error_add(int class, int *code)
{
	bool has_space;

	pthread_mutex_lock(&lock);
	has_space = make_space();
	if (has_space) {
		*code = MPI_ERR_LASTCODE + 1 + nr_additions;
		additions[nr_additions++] = (struct addition){ .class = class ?: *code };
		if (class)
			count_codes(class, 1);
		else
			WRITE_ONCE(last_used_code, *code);
	}
	pthread_mutex_unlock(&lock);
	return has_space ? MPI_SUCCESS : fail_memory();
}

int check_error_class(int errorclass)
{
	if (!errorclass || error_class(errorclass) != errorclass)
		return fail(MPI_ERR_ARG, "errorclass is %d, which is no error class",
			    abi_code(errorclass));
	return MPI_SUCCESS;
}

/* As in MPICH, a string that is too long is cut. */
int error_add_string(int errorcode, const char *string)
{
	char *copy = strndup(string, MPI_MAX_ERROR_STRING - 1);
	struct addition *addition;

	if (!copy)
		return fail_memory();
	pthread_mutex_lock(&lock);
	addition = addition_of(errorcode);
	free(addition ? addition->text : copy);
	if (addition)
		addition->text = copy;
	pthread_mutex_unlock(&lock);
	return addition ? MPI_SUCCESS :
			  fail(MPI_ERR_ARG, "errorcode is %d, which the program has not added",
			       abi_code(errorcode));
}

/* Under the lock. A text must go before its code, and codes before their class. */
static const char *removal_error(enum removal removal, int code)
{
	const struct addition *addition = addition_of(code);

	if (!addition)
		return "the program has not added";
	if (removal == REMOVE_TEXT)
		return addition->text ? NULL : "has no string";
	if ((addition->class == code) != (removal == REMOVE_CLASS))
		return addition->class == code ? "is a class" : "is no class";
	if (addition->nr_codes)
		return "still has codes";
	return addition->text ? "still has a string" : NULL;
}

int error_remove(enum removal removal, int code, const char *argument)
{
	const char *reason;

	pthread_mutex_lock(&lock);
	reason = removal_error(removal, code);
	if (!reason) {
		struct addition *addition = &additions[code - MPI_ERR_LASTCODE - 1];

		free(addition->text);
		addition->text = NULL;
		if (removal == REMOVE_CODE)
			count_codes(addition->class, -1);
		if (removal != REMOVE_TEXT)
			addition->class = -1;
	}
	pthread_mutex_unlock(&lock);
	return reason ? fail(MPI_ERR_ARG, "%s is %d, which %s", argument, abi_code(code), reason) :
			MPI_SUCCESS;
}
