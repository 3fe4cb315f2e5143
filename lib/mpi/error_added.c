// SPDX-License-Identifier: MIT
/* The error classes, codes and texts that the program adds. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "lib/mpi/error.h"

/* A class or a code. */
struct addition {
	int class; /* -1 once it is removed; its number is not used again */
	char *text;
};

int last_used_code = MPI_ERR_LASTCODE;

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER; /* guards what follows */
static struct addition *additions; /* from MPI_ERR_LASTCODE + 1 on */
static int nr_additions;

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

/* With MPI_SUCCESS for a @class, it adds one. */
static int add(int class, int *code)
{
	struct addition *grown;

	pthread_mutex_lock(&lock);
	grown = realloc(additions, (nr_additions + (size_t)1) * sizeof(*grown));
	if (grown) {
		additions = grown;
		*code = MPI_ERR_LASTCODE + 1 + nr_additions;
		additions[nr_additions++] = (struct addition){ class ?: *code, NULL };
		if (!class)
			WRITE_ONCE(last_used_code, *code);
	}
	pthread_mutex_unlock(&lock);
	return grown ? MPI_SUCCESS : fail_memory();
}

int PMPI_Add_error_class(int *errorclass)
{
	return on_world(check_pointer(errorclass) ?: add(MPI_SUCCESS, errorclass));
}
EXPORT_MPI(Add_error_class);

int PMPI_Add_error_code(int errorclass, int *errorcode)
{
	int err = check_pointer(errorcode);

	if (!err && (!errorclass || error_class(errorclass) != errorclass))
		err = fail(MPI_ERR_ARG, "errorclass is %d, which is no error class", errorclass);
	return on_world(err ?: add(errorclass, errorcode));
}
EXPORT_MPI(Add_error_code);

static int set_text(int errorcode, const char *string)
{
	struct addition *addition;
	char *copy;

	if (strlen(string) >= MPI_MAX_ERROR_STRING)
		return fail(MPI_ERR_ARG, "string is longer than MPI_MAX_ERROR_STRING allows");
	copy = strdup(string);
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
			       errorcode);
}

int PMPI_Add_error_string(int errorcode, const char *string)
{
	return on_world(check_pointer(string) ?: set_text(errorcode, string));
}
EXPORT_MPI(Add_error_string);

enum removal { REMOVE_TEXT, REMOVE_CODE, REMOVE_CLASS };

/* Under the lock. A text must go before its code, and codes before their class. */
static const char *obstacle_to(enum removal removal, int code)
{
	const struct addition *addition = addition_of(code);

	if (!addition)
		return "the program has not added";
	if (removal == REMOVE_TEXT)
		return addition->text ? NULL : "has no string";
	if ((addition->class == code) != (removal == REMOVE_CLASS))
		return addition->class == code ? "is a class" : "is no class";
	for (int i = 0; i < nr_additions; i++)
		if (additions[i].class == code && &additions[i] != addition)
			return "still has codes";
	return addition->text ? "still has a string" : NULL;
}

static int remove_addition(enum removal removal, int code, const char *argument)
{
	const char *obstacle;

	pthread_mutex_lock(&lock);
	obstacle = obstacle_to(removal, code);
	if (!obstacle) {
		struct addition *addition = &additions[code - MPI_ERR_LASTCODE - 1];

		free(addition->text);
		*addition = (struct addition){ removal == REMOVE_TEXT ? addition->class : -1,
					       NULL };
	}
	pthread_mutex_unlock(&lock);
	return obstacle ? fail(MPI_ERR_ARG, "%s is %d, which %s", argument, code, obstacle) :
			  MPI_SUCCESS;
}

LATER_MPI(int, Remove_error_class, (int errorclass))
{
	return on_world(remove_addition(REMOVE_CLASS, errorclass, "errorclass"));
}
EXPORT_MPI(Remove_error_class);

LATER_MPI(int, Remove_error_code, (int errorcode))
{
	return on_world(remove_addition(REMOVE_CODE, errorcode, "errorcode"));
}
EXPORT_MPI(Remove_error_code);

LATER_MPI(int, Remove_error_string, (int errorcode))
{
	return on_world(remove_addition(REMOVE_TEXT, errorcode, "errorcode"));
}
EXPORT_MPI(Remove_error_string);
