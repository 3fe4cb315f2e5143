/* SPDX-License-Identifier: MIT */
/*
 * Files. Each has a communicator of its own, and one descriptor in every rank.
 *
 * An access (access.h) is a range of its view's stream (view.h). independent.c moves that by
 * system calls, and two_phase.c through aggregators. A non-blocking call runs the same code on a
 * queue's thread (queue.h).
 */
#ifndef LIB_MPI_IO_FILE_H
#define LIB_MPI_IO_FILE_H

#include "lib/mpi/io/agree.h"
#include "lib/mpi/io/posix.h"
#include "lib/mpi/io/queue.h"
#include "lib/mpi/io/view.h"
#include "lib/mpi/runtime/info.h"

enum hint {
	HINT_CB_BUFFER_SIZE,
	HINT_CB_NODES,
	HINT_CB_CONFIG_LIST, /* aggregators on a node */
	HINT_CB_READ,
	HINT_CB_WRITE,
	HINT_DS_READ,
	HINT_DS_WRITE,
	HINT_IND_RD_BUFFER_SIZE,
	HINT_IND_WR_BUFFER_SIZE,
	HINT_STRIPING_UNIT,
	HINT_STRIPING_FACTOR,
	HINT_FILE_PERM,
	NR_HINTS,
};

/* The values of the hints that are switches. 0 stands for any hint that was not given. */
enum { SWITCH_AUTOMATIC = 1, SWITCH_ENABLE, SWITCH_DISABLE };

/* The ranks that access the file in a two-phase call, and what those calls keep. */
struct aggregators {
	int count, own; /* our index among them, or -1 */
	int *ranks;
	uint64_t chunk_bytes;
	char *buffer; /* ours, from first need on */
	struct view_part *parts; /* for each, in the current round */
	int64_t *maxima, *sums;
};

struct file {
	struct object object;
	struct comm *comm;
	struct errhandler *errhandler; /* NULL while it is the default */
	struct list node; /* among the open files */
	int amode;
	struct posix_file posix;
	struct view view;
	int64_t hints[NR_HINTS];
	struct aggregators aggregators;

	/* The file pointers count etypes. The shared one is a word of rank 0's, at this address. */
	MPI_Offset position;
	int64_t *shared_position;

	struct io_queue independent, collective;
	struct request *split; /* of the split collective that has begun, or NULL */
	unsigned int split_how;
};

extern struct object_table file_table;

/* file.c: the work of the calls of the same names. Only MPI_File_close() raises its own error. */
int file_open(struct comm *comm, const char *filename, int amode, struct info *info,
	      struct file **file, const char *call);
int file_close(struct file *file, const char *call);
int file_delete(const char *filename);
int file_sync(struct file *file, const char *call);
int file_resize(struct file *file, MPI_Offset size, int (*resize)(struct posix_file *, MPI_Offset),
		const char *call);
int file_set_atomicity(struct file *file, bool flag, const char *call);

/* Begins a blocking collective call. A @quiet one waits for independent accesses too. */
struct io_call file_begin_call(struct file *file, bool quiet, const char *call);

int check_writable(const struct file *file);
int check_seekable(const struct file *file);

/* For MPI_Finalize(), before and after its barrier. The program may have left files open. */
int files_drain(const char *call);
void files_stop(const char *call);

/* errors.c. A NULL @file is MPI_FILE_NULL, whose handler a new file inherits. */
int file_set_errhandler(struct file *file, struct errhandler *handler);
struct errhandler *file_get_errhandler(struct file *file);
void file_inherit_errhandler(struct file *file);

/* hints.c */
void hints_read(struct info *info, int64_t hints[NR_HINTS]);

/* Collective. Rank 0's hints count, and replace those of the same keys. @info may be NULL. */
int file_apply_hints(struct file *file, struct info *info, struct io_call *call);
int file_set_info(struct file *file, struct info *info, const char *call);
int file_get_info(const struct file *file, struct info **info);

/* Has writes sieve from now on, if the hints allow it. All ranks call this, with no access under way. */
void file_want_sieving(struct file *file);

/* aggregators.c */
int aggregators_choose(struct aggregators *aggregators, const struct file *file,
		       const int64_t hints[NR_HINTS]);
void aggregators_free(struct aggregators *aggregators, const struct comm *comm);

/* pointers.c: views and file pointers. */
int file_set_view(struct file *file, MPI_Offset disp, struct datatype *etype,
		  struct datatype *filetype, const char *datarep, struct info *info,
		  const char *call);
void file_get_view(const struct file *file, MPI_Offset *disp, struct datatype **etype,
		   struct datatype **filetype, char *datarep);
int file_type_extent(const struct file *file, struct datatype *type, MPI_Count *extent);
int file_byte_offset(const struct file *file, MPI_Offset position, MPI_Offset *disp);
int file_seek(struct file *file, MPI_Offset offset, int whence);
int file_seek_shared(struct file *file, MPI_Offset offset, int whence, const char *call);

/* Adds @etypes to the shared pointer, and gives its old value. */
int file_advance_shared(struct file *file, MPI_Offset etypes, MPI_Offset *old, const char *call);

/* Collective. As file_advance_shared(), in the order of the ranks. */
int file_advance_ordered(struct file *file, int err, MPI_Offset etypes, MPI_Offset *old,
			 const char *call);

#endif
