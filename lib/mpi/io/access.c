// SPDX-License-Identifier: MIT
/* The calls that read and write: their checks, their places in the file, and their requests. */
#include "lib/mpi/io/access.h"

#include <stdlib.h>

#include "lib/mpi/progress/progress.h"

/* The page cache takes so much in less time than it takes to wake a thread. */
#define MAX_IMMEDIATE_BYTES (16 << 10)

static int check_mode(const struct file *file, unsigned int how)
{
	if (!(how & IO_WRITE) && file->amode & MPI_MODE_WRONLY)
		return fail(MPI_ERR_ACCESS, "\"%s\" was opened with MPI_MODE_WRONLY",
			    file->posix.name);
	return (how & IO_WRITE ? check_writable(file) : MPI_SUCCESS) ?:
	       (how & IO_SHARED ? MPI_SUCCESS : check_seekable(file));
}

/* Fills in all but .at. */
static int measure(struct io_access *access, const struct access_args *given)
{
	static const struct data_names names = { "buf", "count", "datatype" };
	const struct view *view = &given->file->view;
	struct conversion *memory = &access->memory;
	int err = check_mode(given->file, given->how) ?:
		  data_describe(&memory->data, given->buffer, given->count, given->type, &names);

	/* As in MPICH, an access through an empty view is no error. */
	if (err || !memory->data.bytes || !view->stored->size)
		return err;
	memory->buffer = given->buffer;
	memory->type = given->type;
	access->bytes = memory->data.bytes;
	err = conversion_prepare(memory, view->datarep);
	if (!err && memory->datarep &&
	    __builtin_mul_overflow(memory->data.bytes / memory->unit->size, memory->stored_bytes,
				   &access->bytes))
		return fail(MPI_ERR_COUNT, "count is %lld, which is more than a file holds",
			    given->count);
	if (!err && access->bytes % view->etype_bytes)
		return fail(MPI_ERR_IO, "%lu bytes of \"%s\" are accessed, and an etype has %lu",
			    access->bytes, given->file->posix.name, view->etype_bytes);
	return err;
}

/* Checks the call, and moves the pointer that it uses past its data. */
static int prepare(struct io_access *access, const struct access_args *given, const char *call)
{
	struct file *file = given->file;
	MPI_Offset position = given->offset, etypes;
	int err;

	*access = (struct io_access){ .file = file, .writes = given->how & IO_WRITE };
	err = measure(access, given);
	etypes = err ? 0 : (MPI_Offset)(access->bytes / file->view.etype_bytes);
	if ((given->how & IO_ORDERED) == IO_ORDERED)
		err = file_advance_ordered(file, err, etypes, &position, call);
	else if (given->how & IO_SHARED)
		err = err ?: file_advance_shared(file, etypes, &position, call);
	else if (!(given->how & IO_AT))
		position = atomic_add(&file->position, etypes);
	access->is_placed = !err;
	return err ?: view_locate(&file->view, position, access->bytes, &access->at);
}

/* An ordered call has told all ranks of an error in its arguments already. */
static bool must_take_part(unsigned int how, int err, const struct io_access *access)
{
	return how & IO_ALL && !(err && how & IO_SHARED && !access->is_placed);
}

static struct status status_of(const struct io_access *access, int err)
{
	const struct conversion *memory = &access->memory;
	struct status status = EMPTY_STATUS;

	status.error = err;
	status.bytes = memory->datarep && access->done ?
			       access->done / memory->stored_bytes * memory->unit->size :
			       access->done;
	return status;
}

/* As in MPICH, the individual pointer ends after what was read or written. */
static void give_back_the_rest(const struct io_access *access, unsigned int how)
{
	uint64_t etype_bytes = access->file->view.etype_bytes;

	if (!(how & (IO_AT | IO_SHARED)) && access->is_placed && access->done < access->bytes)
		atomic_sub(&access->file->position, (access->bytes - access->done) / etype_bytes);
}

int file_access(const struct access_args *given, struct status *status, const char *name)
{
	/* Another thread may free the type meanwhile, and even prepare() may wait. */
	struct datatype *type = datatype_get(given->type);
	struct io_access access;
	int err = prepare(&access, given, name);

	if (must_take_part(given->how, err, &access)) {
		struct io_call call = file_begin_call(given->file, false, name);

		err = access_collectively(&access, err, &call);
	} else if (!err) {
		err = access_independently(&access);
	}
	give_back_the_rest(&access, given->how);
	*status = status_of(&access, err);
	datatype_put(type);
	return err ?: keep_up_progress();
}

struct queued_access {
	struct io_job job;
	struct io_access access;
	int err; /* in the arguments */
	const char *call;
};

static void run_queued(struct io_job *job)
{
	struct queued_access *queued = container_of(job, struct queued_access, job);
	struct io_access *access = &queued->access;
	struct io_call call = { access->file->comm, queued->call, .is_aside = true };
	int err = job->queue->is_collective ? access_collectively(access, queued->err, &call) :
					      access_independently(access);

	job->status = status_of(access, err);
}

static void destroy_queued(struct io_job *job)
{
	datatype_put(container_of(job, struct queued_access, job)->access.memory.type);
	free(job);
}

static int enqueue(struct io_queue *queue, const struct io_access *access, int err,
		   struct request **request, const char *call)
{
	struct queued_access *queued = malloc(sizeof(*queued));

	if (!queued)
		return fail_memory();
	*queued = (struct queued_access){ { .run = run_queued, .destroy = destroy_queued },
					  *access,
					  err,
					  call };
	datatype_get(access->memory.type);
	err = io_queue_add(queue, &queued->job, request);
	if (err)
		destroy_queued(&queued->job);
	return err;
}

/* No thread of ours calls the program, so its own conversions are done within the call. */
static bool is_immediate(const struct io_access *access)
{
	const struct file *file = access->file;

	return file->view.datarep->kind == DATAREP_OF_PROGRAM ||
	       (access->bytes <= MAX_IMMEDIATE_BYTES && file->posix.system == FS_LOCAL &&
		!file->posix.is_atomic && !view_has_holes(&file->view) &&
		!READ_ONCE(file->independent.nr_unfinished));
}

/* Without memory to queue its part, a rank takes part at once: the others would wait for ever. */
static int start_collective(struct io_access *access, int err, struct request **request,
			    const char *name)
{
	struct file *file = access->file;
	struct io_call call;
	int queue_err;

	if (!err && file->view.datarep->kind == DATAREP_OF_PROGRAM) {
		err = access_independently(access);
		access->has_moved = true;
	}
	queue_err = enqueue(&file->collective, access, err, err ? NULL : request, name);
	if (!queue_err)
		return err;
	call = file_begin_call(file, false, name);
	return access_collectively(access, err ?: queue_err, &call);
}

static int start_independent(struct io_access *access, struct request **request, const char *call)
{
	int err;

	if (!is_immediate(access))
		return enqueue(&access->file->independent, access, MPI_SUCCESS, request, call);
	err = access_independently(access);
	return io_request_done(access->file->comm, status_of(access, err), request);
}

int file_start_access(const struct access_args *given, struct request **request, const char *call)
{
	struct datatype *type = datatype_get(given->type);
	struct io_access access;
	int err = prepare(&access, given, call);

	if (must_take_part(given->how, err, &access))
		err = start_collective(&access, err, request, call);
	else if (!err)
		err = start_independent(&access, request, call);
	if (err)
		give_back_the_rest(&access, given->how);
	datatype_put(type);
	return err;
}

int file_begin_split(const struct access_args *given, const char *call)
{
	struct file *file = given->file;

	if (file->split)
		return fail(MPI_ERR_IO, "a split collective on \"%s\" has begun already",
			    file->posix.name);
	file->split_how = given->how;
	return file_start_access(given, &file->split, call);
}

int file_end_split(struct file *file, unsigned int how, struct status *status, const char *call)
{
	struct request *request = file->split;

	if (!request || how != file->split_how)
		return fail(MPI_ERR_IO, "no such split collective on \"%s\" has begun",
			    file->posix.name);
	file->split = NULL;
	wait_for(request, call);
	*status = request->status;
	return wait_and_free(request, call);
}
