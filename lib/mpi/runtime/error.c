// SPDX-License-Identifier: MIT
/*
 * Error codes and their texts. A code from fail() is a class, and the serial number of its text in
 * a ring; one whose text has been overwritten still has its class.
 */
#include "lib/mpi/runtime/error.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>

#include "lib/mpi/runtime/abi.h"
#include "lib/mpi/runtime/process.h"
#include "lib/pami/private.h"

#define CLASS_BITS  7
#define LAST_CLASS  MPI_ERR_ABI
#define LAST_SERIAL ((MPI_ERR_LASTCODE >> CLASS_BITS) - 1)
#define RING_TEXTS  128

struct record {
	int code;
	bool names_call, is_muted;
	char text[MPI_MAX_ERROR_STRING];
};

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER; /* guards what follows */
static struct record ring[RING_TEXTS];
static int last_serial;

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
	entry->is_muted = false;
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
	return record(result == PAMI_ENOMEM	 ? MPI_ERR_NO_MEM :
		      result == PAMI_INVAL	 ? MPI_ERR_ARG :
		      result == SOFTMU_TRUNCATED ? MPI_ERR_TRUNCATE :
						   MPI_ERR_OTHER,
		      after_call && !strncmp(text, "PAMI", 4) ? after_call + 2 : text, false);
}

/* Under the lock. */
static struct record *record_of(int code)
{
	struct record *entry = &ring[((unsigned int)code >> CLASS_BITS) % RING_TEXTS];

	return code && entry->code == code ? entry : NULL;
}

int error_mute(int code)
{
	pthread_mutex_lock(&lock);
	if (record_of(code))
		record_of(code)->is_muted = true;
	pthread_mutex_unlock(&lock);
	return code;
}

bool error_is_muted(int code)
{
	bool is_muted;

	pthread_mutex_lock(&lock);
	is_muted = record_of(code) && record_of(code)->is_muted;
	pthread_mutex_unlock(&lock);
	return is_muted;
}

int error_class(int code)
{
	int class = code & ((1 << CLASS_BITS) - 1);

	if (code == MPI_ERR_LASTCODE)
		return code;
	if (code < MPI_ERR_LASTCODE)
		return code >= 0 && class <= LAST_CLASS && (class || !code) ? class : -1;
	return added_error_class(code);
}

static const char *class_text(int class)
{
	return class >= 0 && class <= LAST_CLASS && class_texts[class] ? class_texts[class] :
									 "error of no known kind";
}

void error_describe(int code, char *text)
{
	const char *words = class_text(error_class(code));

	if (added_error_describe(code, text))
		return;
	pthread_mutex_lock(&lock);
	if (record_of(code))
		words = record_of(code)->text;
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
	snprintf(text, MPI_MAX_ERROR_STRING, "%.60s%s: %.40s%s%.360s", call, where,
		 strcmp(kind, cause) ? kind : "", strcmp(kind, cause) ? ": " : "", cause);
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
	/* Another rank's death has no class of its own. */
	bool may_be_loss = class == MPI_ERR_OTHER && process.state == STATE_RUNNING &&
			   process.nr_tasks > 1;

	describe_in_call(code, call, text);
	softmu_abort(abi_code(class > 0 && class <= LAST_CLASS ? class : MPI_ERR_OTHER),
		     may_be_loss, text);
}

int check_error_code(int errorcode)
{
	return error_class(errorcode) >= 0 ?
		       MPI_SUCCESS :
		       fail(MPI_ERR_ARG, "%d is no error code", abi_code(errorcode));
}
