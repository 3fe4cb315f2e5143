// SPDX-License-Identifier: MIT
/* Opening, closing, flushing and resizing files. */
#include "lib/mpi/io/file.h"

#include <stdlib.h>

#include "lib/mpi/comm/derive.h"
#include "lib/mpi/progress/progress.h"

#define ACCESS_MODES (MPI_MODE_RDONLY | MPI_MODE_WRONLY | MPI_MODE_RDWR)
#define ALL_MODES \
	(ACCESS_MODES | MPI_MODE_CREATE | MPI_MODE_EXCL | MPI_MODE_DELETE_ON_CLOSE | \
	 MPI_MODE_UNIQUE_OPEN | MPI_MODE_APPEND | MPI_MODE_SEQUENTIAL)

struct object_table file_table;

static pthread_mutex_t open_files_lock = PTHREAD_MUTEX_INITIALIZER;
static struct list open_files = { &open_files, &open_files };

int check_writable(const struct file *file)
{
	if (file->amode & MPI_MODE_RDONLY)
		return fail(MPI_ERR_READ_ONLY, "\"%s\" was opened with MPI_MODE_RDONLY",
			    file->posix.name);
	return MPI_SUCCESS;
}

int check_seekable(const struct file *file)
{
	if (file->amode & MPI_MODE_SEQUENTIAL)
		return fail(MPI_ERR_UNSUPPORTED_OPERATION,
			    "\"%s\" was opened with MPI_MODE_SEQUENTIAL", file->posix.name);
	return MPI_SUCCESS;
}

static int check_amode(const struct file *file)
{
	int amode = file->amode;
	const char *fault = NULL;

	if (amode & ~ALL_MODES)
		fault = "bits that are no modes";
	else if (__builtin_popcount(amode & ACCESS_MODES) != 1)
		fault = "not exactly one of MPI_MODE_RDONLY, MPI_MODE_WRONLY and MPI_MODE_RDWR";
	else if (amode & MPI_MODE_RDONLY && amode & (MPI_MODE_CREATE | MPI_MODE_EXCL))
		fault = "MPI_MODE_CREATE or MPI_MODE_EXCL beside MPI_MODE_RDONLY";
	else if (amode & MPI_MODE_RDWR && amode & MPI_MODE_SEQUENTIAL)
		fault = "MPI_MODE_SEQUENTIAL beside MPI_MODE_RDWR";
	return fault ? fail(MPI_ERR_AMODE, "amode for \"%s\" has %s", file->posix.name, fault) :
		       MPI_SUCCESS;
}

struct io_call file_begin_call(struct file *file, bool quiet, const char *call)
{
	io_queue_drain(&file->collective, call);
	if (quiet)
		io_queue_drain(&file->independent, call);
	return (struct io_call){ .comm = file->comm, .name = call };
}

/* After a failure, others may still write to what they know of our memory. So that is left. */
static void destroy(struct file *file)
{
	struct comm *comm = file->comm;

	if (file->node.next) {
		pthread_mutex_lock(&open_files_lock);
		list_remove(&file->node);
		pthread_mutex_unlock(&open_files_lock);
	}
	if (comm) {
		io_queue_close(&file->independent);
		io_queue_close(&file->collective);
		aggregators_free(&file->aggregators, comm);
		if (!comm->rank && !READ_ONCE(comm->broken))
			PAMIX_Memory_free(process.client, file->shared_position);
		comm->file = NULL;
		comm_release(comm);
	}
	view_free(&file->view);
	posix_free(&file->posix);
	errhandler_set(&file->errhandler, NULL);
	table_remove(&file_table, &file->object);
}

/* What the ranks learn in opening a file. */
enum { FACT_SYSTEM, FACT_BYTES, FACT_SHARED_POSITION, FACT_LOCKS_WRITES, NR_FACTS };

/* The program may change its folder before it closes the file. */
static void make_path_absolute(struct posix_file *posix)
{
	char *folder = posix->path[0] == '/' ? NULL : get_current_dir_name(), *path;

	if (folder && asprintf(&path, "%s/%s", folder, posix->path) >= 0) {
		free(posix->path);
		posix->path = path;
	}
	free(folder);
}

static int open_first(struct file *file, struct info *info, int64_t facts[NR_FACTS])
{
	int64_t hints[NR_HINTS] = { [HINT_FILE_PERM] = 0666 };
	struct posix_file *posix = &file->posix;
	MPI_Offset bytes = 0;
	int err;

	hints_read(info, hints);
	err = pami_code(PAMIX_Memory_alloc(process.client, sizeof(*file->shared_position),
					   (void **)&file->shared_position)) ?:
	      posix_open(posix, file->amode, true, hints[HINT_FILE_PERM]) ?:
	      (file->amode & MPI_MODE_APPEND ? posix_get_size(posix, &bytes) : MPI_SUCCESS);
	if (err)
		return err;
	if (file->amode & MPI_MODE_DELETE_ON_CLOSE)
		make_path_absolute(posix);
	*file->shared_position = facts[FACT_BYTES] = bytes;
	facts[FACT_SHARED_POSITION] = (int64_t)address_of(file->shared_position);
	facts[FACT_LOCKS_WRITES] = posix->system == FS_LOCAL && !(file->amode & MPI_MODE_RDONLY) &&
				   !posix_set_marker(posix);
	return MPI_SUCCESS;
}

/* Rank 0 goes first, since only one may create the file. */
static int open_everywhere(struct file *file, int err, struct info *info, const char *name)
{
	struct io_call call = { .comm = file->comm, .name = name };
	struct datatype *byte = &named_types[NAMED_MPI_BYTE];
	int64_t facts[NR_FACTS + 1] = { 0 };
	bool is_first = !file->comm->rank;

	err = io_agree_same(&call, err ?: check_amode(file), file->amode, "amode") ?:
	      io_agree(&call, is_first ? open_first(file, info, facts) : MPI_SUCCESS);
	if (err)
		return err;
	err = is_first ? MPI_SUCCESS : posix_open(&file->posix, file->amode, false, 0);
	facts[FACT_SYSTEM] = file->posix.system;
	err = io_agree_on(&call, err ?: view_create(&file->view, 0, byte, byte, &native_datarep),
			  facts, NR_FACTS);
	if (err)
		return err;
	file->posix.system = facts[FACT_SYSTEM];
	file->posix.locks_writes = facts[FACT_LOCKS_WRITES];
	file->position = facts[FACT_BYTES];
	file->shared_position = pointer_to(facts[FACT_SHARED_POSITION]);
	return file_apply_hints(file, info, &call);
}

int file_open(struct comm *comm, const char *filename, int amode, struct info *info,
	      struct file **result, const char *call)
{
	struct file *file = table_add(&file_table, sizeof(*file), KIND_FILE);
	int name_err = file ? posix_prepare(&file->posix, filename) : MPI_SUCCESS;
	int err = comm_agree_locally(comm, file ? MPI_SUCCESS : fail_memory(), call);

	if (!file)
		return failure(err);
	err = err ?: comm_duplicate_bare(comm, &file->comm, call);
	if (!err) {
		file->amode = amode;
		io_queue_init(&file->independent, file->comm, false);
		io_queue_init(&file->collective, file->comm, true);
		err = open_everywhere(file, name_err, info, call);
	}
	if (err) {
		destroy(file);
		return err;
	}
	file->comm->file = file;
	file_inherit_errhandler(file);
	pthread_mutex_lock(&open_files_lock);
	list_append(&open_files, &file->node);
	pthread_mutex_unlock(&open_files_lock);
	*result = file;
	return MPI_SUCCESS;
}

/* Returns the error of a split collective that the program has not ended. */
static int drop_split(struct file *file, const char *call)
{
	return file->split ? wait_and_free(file->split, call) : MPI_SUCCESS;
}

/* Rank 0's descriptor has the marker, which must outlast the others' writes. */
int file_close(struct file *file, const char *name)
{
	struct io_call call = file_begin_call(file, true, name);
	bool is_first = !file->comm->rank;
	int split_err = drop_split(file, name);
	int err = io_agree(&call, is_first ? MPI_SUCCESS : posix_close(&file->posix));
	int first_err = is_first ? posix_close(&file->posix) : MPI_SUCCESS;

	if (is_first && file->amode & MPI_MODE_DELETE_ON_CLOSE)
		first_err = posix_delete(&file->posix) ?: first_err;
	first_err = io_agree(&call, first_err);
	err = split_err ?: err ?: first_err;
	if (err)
		err = raise_on_file(file, name, err);
	destroy(file);
	return err;
}

int files_drain(const char *call)
{
	list_for_each(item, &open_files)
		file_begin_call(container_of(item, struct file, node), true, call);
	return MPI_SUCCESS;
}

void files_stop(const char *call)
{
	struct file *file;

	while ((file = list_first(&open_files, struct file, node))) {
		file_begin_call(file, true, call);
		drop_split(file, call);
		destroy(file);
	}
	file_set_errhandler(NULL, NULL);
	datareps_stop();
}

int file_delete(const char *filename)
{
	struct posix_file posix;
	int err = posix_prepare(&posix, filename) ?: posix_delete(&posix);

	posix_free(&posix);
	return err;
}

int file_sync(struct file *file, const char *name)
{
	struct io_call call = file_begin_call(file, true, name);

	return io_agree(&call, posix_sync(&file->posix));
}

int file_resize(struct file *file, MPI_Offset size, int (*resize)(struct posix_file *, MPI_Offset),
		const char *name)
{
	struct io_call call = file_begin_call(file, true, name);
	int err = check_length(size) ?: check_writable(file) ?: check_seekable(file);

	return io_agree_same(&call, err, size, "size") ?:
	       io_agree(&call, file->comm->rank ? MPI_SUCCESS : resize(&file->posix, size));
}

int file_set_atomicity(struct file *file, bool flag, const char *name)
{
	struct io_call call = file_begin_call(file, true, name);
	int err = io_agree_same(&call, MPI_SUCCESS, flag, "flag");

	if (!err)
		file->posix.is_atomic = flag;
	return err;
}
