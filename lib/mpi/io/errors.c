// SPDX-License-Identifier: MIT
/* The error handlers of files. */
#include "lib/mpi/io/file.h"
#include "lib/util/cancel.h"

static struct errhandler *null_files_handler;

static struct errhandler **slot_of(struct file *file)
{
	return file ? &file->errhandler : &null_files_handler;
}

int file_set_errhandler(struct file *file, struct errhandler *handler)
{
	if (handler)
		return errhandler_replace(slot_of(file), KIND_FILE, handler);
	errhandler_set(slot_of(file), NULL);
	return MPI_SUCCESS;
}

struct errhandler *file_get_errhandler(struct file *file)
{
	return errhandler_is_set(slot_of(file)) ? errhandler_get_user(slot_of(file)) :
						  &errors_return;
}

void file_inherit_errhandler(struct file *file)
{
	if (errhandler_is_set(&null_files_handler))
		file->errhandler = errhandler_get(&null_files_handler);
}

/* The default is MPI_ERRORS_RETURN, and many programs never look. So it leaves a line. */
int raise_on_file(struct file *file, const char *call, int code)
{
	struct subject subject = { KIND_FILE, file ? &file->object : NULL };
	bool is_muted = error_is_muted(code);
	char text[MPI_MAX_ERROR_STRING];
	int state;

	if (errhandler_is_set(slot_of(file)))
		return errhandler_raise(slot_of(file), subject, call, code);
	code = error_in_call(code, call);
	if (is_muted || !code)
		return code;
	error_describe(code, text);
	state = cancel_disable();
	fprintf(stderr, "softmu: %s\n", text);
	cancel_restore(state);
	return code;
}
