// SPDX-License-Identifier: MIT
/*
 * Error codes and their texts. A code from fail() is a class, and the serial number of its text in
 * a ring; one whose text has been overwritten still has its class.
 */
#include "lib/mpi/error.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "lib/mpi/process.h"

#define CLASS_BITS  7
#define LAST_CLASS  MPI_ERR_ABI
#define LAST_SERIAL ((MPI_ERR_LASTCODE >> CLASS_BITS) - 1)
#define RING_TEXTS  128

struct record {
	int code;
	bool names_call;
	char text[MPI_MAX_ERROR_STRING];
};

/* A class or a code that the program has added. */
struct addition {
	int class; /* -1 once it is removed; its number is not used again */
	char *text;
};

int last_used_code = MPI_ERR_LASTCODE;

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER; /* guards what follows */
static struct record ring[RING_TEXTS];
static int last_serial;
static struct addition *additions; /* from MPI_ERR_LASTCODE + 1 on */
static int nr_additions;

static const char *const class_texts[LAST_CLASS + 1] = {
	[MPI_SUCCESS] = "no error",
	[MPI_ERR_BUFFER] = "bad buffer",
	[MPI_ERR_COUNT] = "bad count",
	[MPI_ERR_TYPE] = "bad datatype",
	[MPI_ERR_TAG] = "bad tag",
	[MPI_ERR_COMM] = "bad communicator",
	[MPI_ERR_RANK] = "bad rank",
	[MPI_ERR_ROOT] = "bad root",
	[MPI_ERR_GROUP] = "bad group",
	[MPI_ERR_OP] = "bad operation",
	[MPI_ERR_TOPOLOGY] = "bad topology",
	[MPI_ERR_DIMS] = "bad dimensions",
	[MPI_ERR_ARG] = "bad argument",
	[MPI_ERR_UNKNOWN] = "unknown error",
	[MPI_ERR_TRUNCATE] = "message truncated",
	[MPI_ERR_OTHER] = "failure",
	[MPI_ERR_INTERN] = "internal error",
	[MPI_ERR_IN_STATUS] = "error in a status",
	[MPI_ERR_PENDING] = "request still pending",
	[MPI_ERR_REQUEST] = "bad request",
	[MPI_ERR_ACCESS] = "no access to the file",
	[MPI_ERR_AMODE] = "bad access mode",
	[MPI_ERR_BAD_FILE] = "bad file name",
	[MPI_ERR_CONVERSION] = "conversion failed",
	[MPI_ERR_DUP_DATAREP] = "data representation exists",
	[MPI_ERR_FILE_EXISTS] = "file exists",
	[MPI_ERR_FILE_IN_USE] = "file in use",
	[MPI_ERR_FILE] = "bad file",
	[MPI_ERR_INFO] = "bad info object",
	[MPI_ERR_INFO_KEY] = "bad info key",
	[MPI_ERR_INFO_VALUE] = "bad info value",
	[MPI_ERR_INFO_NOKEY] = "no such info key",
	[MPI_ERR_IO] = "input or output failed",
	[MPI_ERR_NAME] = "no such service name",
	[MPI_ERR_NO_MEM] = "no memory",
	[MPI_ERR_NOT_SAME] = "arguments differ between ranks",
	[MPI_ERR_NO_SPACE] = "no space",
	[MPI_ERR_NO_SUCH_FILE] = "no such file",
	[MPI_ERR_PORT] = "bad port",
	[MPI_ERR_QUOTA] = "quota exceeded",
	[MPI_ERR_READ_ONLY] = "read-only file",
	[MPI_ERR_SERVICE] = "bad service name",
	[MPI_ERR_SPAWN] = "spawning failed",
	[MPI_ERR_UNSUPPORTED_DATAREP] = "unsupported data representation",
	[MPI_ERR_UNSUPPORTED_OPERATION] = "unsupported operation",
	[MPI_ERR_WIN] = "bad window",
	[MPI_ERR_BASE] = "bad base address",
	[MPI_ERR_LOCKTYPE] = "bad lock type",
	[MPI_ERR_KEYVAL] = "bad attribute key",
	[MPI_ERR_RMA_CONFLICT] = "conflicting accesses to a window",
	[MPI_ERR_RMA_SYNC] = "wrong synchronisation of a window",
	[MPI_ERR_SIZE] = "bad size",
	[MPI_ERR_DISP] = "bad displacement",
	[MPI_ERR_ASSERT] = "bad assertion",
	[MPI_ERR_RMA_RANGE] = "access outside a window",
	[MPI_ERR_RMA_ATTACH] = "memory cannot be attached",
	[MPI_ERR_RMA_SHARED] = "memory cannot be shared",
	[MPI_ERR_RMA_FLAVOR] = "wrong flavour of window",
	[MPI_ERR_SESSION] = "bad session",
	[MPI_ERR_PROC_ABORTED] = "a process has aborted",
	[MPI_ERR_VALUE_TOO_LARGE] = "value too large",
	[MPI_ERR_ERRHANDLER] = "bad error handler",
	[MPI_ERR_ABI] = "the ABI is set already",
};

static int record(int class, const char *text, bool names_call)
{
	struct record *entry;
	int code;

	pthread_mutex_lock(&lock);
	last_serial = last_serial % LAST_SERIAL + 1;
	code = last_serial << CLASS_BITS | class;
	entry = &ring[last_serial % RING_TEXTS];
	entry->code = code;
	entry->names_call = names_call;
	snprintf(entry->text, sizeof(entry->text), "%s", text);
	pthread_mutex_unlock(&lock);
	return code;
}

int error_create(int class, const char *format, ...)
{
	char text[MPI_MAX_ERROR_STRING];
	va_list arguments;

	va_start(arguments, format);
	vsnprintf(text, sizeof(text), format, arguments);
	va_end(arguments);
	return record(class, text, false);
}

int error_from_pami(pami_result_t result)
{
	char text[MPI_MAX_ERROR_STRING];
	const char *after_call;

	PAMI_Error_text(text, sizeof(text));
	after_call = strstr(text, ": ");
	return record(result == PAMI_ENOMEM ? MPI_ERR_NO_MEM :
		      result == PAMI_INVAL  ? MPI_ERR_ARG :
					      MPI_ERR_OTHER,
		      after_call && !strncmp(text, "PAMI", 4) ? after_call + 2 : text, false);
}

int error_bad_handle(int class, const char *argument, int handle, const char *noun)
{
	if (!((uint32_t)handle >> 30) && !handle_index(handle))
		return error_create(class, "%s is a null handle, and must be a %s", argument, noun);
	return error_create(class, "%s is %#x, which is no %s or has been freed", argument, handle,
			    noun);
}

/* Both under the lock. */
static struct addition *addition_of(int code)
{
	struct addition *addition;

	if (code <= MPI_ERR_LASTCODE || code - MPI_ERR_LASTCODE > nr_additions)
		return NULL;
	addition = &additions[code - MPI_ERR_LASTCODE - 1];
	return addition->class < 0 ? NULL : addition;
}

static const struct record *record_of(int code)
{
	const struct record *entry = &ring[((unsigned int)code >> CLASS_BITS) % RING_TEXTS];

	return code && entry->code == code ? entry : NULL;
}

int error_class(int code)
{
	int class = code & ((1 << CLASS_BITS) - 1);

	if (code == MPI_ERR_LASTCODE)
		return code;
	if (code < MPI_ERR_LASTCODE)
		return code >= 0 && class <= LAST_CLASS && (class || !code) ? class : -1;
	pthread_mutex_lock(&lock);
	class = addition_of(code) ? addition_of(code)->class : -1;
	pthread_mutex_unlock(&lock);
	return class;
}

static const char *class_text(int class)
{
	return class >= 0 && class <= LAST_CLASS && class_texts[class] ? class_texts[class] :
									 "error of no known kind";
}

void error_describe(int code, char *text)
{
	const char *words = class_text(error_class(code));

	pthread_mutex_lock(&lock);
	if (record_of(code))
		words = record_of(code)->text;
	else if (addition_of(code))
		words = addition_of(code)->text ?: "";
	snprintf(text, MPI_MAX_ERROR_STRING, "%s", words);
	pthread_mutex_unlock(&lock);
}

static bool lacks_call(int code)
{
	bool lacks;

	pthread_mutex_lock(&lock);
	lacks = record_of(code) && !record_of(code)->names_call;
	pthread_mutex_unlock(&lock);
	return lacks;
}

static void describe_in_call(int code, const char *call, char text[MPI_MAX_ERROR_STRING])
{
	char cause[MPI_MAX_ERROR_STRING], where[32] = "";
	const char *kind = class_text(error_class(code));

	error_describe(code, cause);
	if (process.nr_tasks)
		snprintf(where, sizeof(where), " on rank %u", process.task);
	snprintf(text, MPI_MAX_ERROR_STRING, "%.60s%s: %.40s%s%.360s",
		 call + !strncmp(call, "PMPI", 4), where, strcmp(kind, cause) ? kind : "",
		 strcmp(kind, cause) ? ": " : "", cause);
}

/* Codes that come from the program go back to it as they are. */
int error_in_call(int code, const char *call)
{
	char text[MPI_MAX_ERROR_STRING];

	if (!lacks_call(code))
		return code;
	describe_in_call(code, call, text);
	return record(error_class(code), text, true);
}

void error_die(int code, const char *call)
{
	char text[MPI_MAX_ERROR_STRING];
	int class = error_class(code);

	describe_in_call(code, call, text);
	fprintf(stderr, "softmu: %s\n", text);
	/* We may know of a death before the launcher does, which should name that and then end us. */
	if (class == MPI_ERR_OTHER && process.stage == STAGE_RUNNING && process.nr_tasks > 1)
		nap_ns(NSEC_PER_SEC);
	process_abort(class > 0 && class <= LAST_CLASS ? class : MPI_ERR_OTHER);
}

static int check_code(int errorcode)
{
	return error_class(errorcode) >= 0 ? MPI_SUCCESS :
					     fail(MPI_ERR_ARG, "%d is no error code", errorcode);
}

int PMPI_Error_class(int errorcode, int *errorclass)
{
	int err = check_pointer(errorclass) ?: check_code(errorcode);

	if (!err)
		*errorclass = error_class(errorcode);
	return on_world(err);
}
EXPORT_MPI(Error_class);

int PMPI_Error_string(int errorcode, char *string, int *resultlen)
{
	int err = check_pointer(string) ?: check_pointer(resultlen) ?: check_code(errorcode);

	if (err)
		return on_world(err);
	error_describe(errorcode, string);
	*resultlen = (int)strlen(string);
	return MPI_SUCCESS;
}
EXPORT_MPI(Error_string);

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
