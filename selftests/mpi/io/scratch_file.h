/* SPDX-License-Identifier: MIT */
/* A file that all ranks of a test know, in a folder that goes when the test ends. */
#ifndef SELFTESTS_MPI_IO_SCRATCH_FILE_H
#define SELFTESTS_MPI_IO_SCRATCH_FILE_H

#include <fcntl.h>
#include <limits.h>
#include <sys/stat.h>
#include <unistd.h>

#include "selftests/support/mpi_job.h"

#define OK(call) check_ok(call, __LINE__)
#define CREATE_RDWR (MPI_MODE_CREATE | MPI_MODE_RDWR)

static char folder[PATH_MAX - 32], path[PATH_MAX];

static inline void check_ok(int code, int line)
{
	char text[MPI_MAX_ERROR_STRING];

	if (!code)
		return;
	MPI_Error_string(code, text, &(int){ 0 });
	fprintf(stderr, "line %d: %s\n", line, text);
	exit(1);
}

static inline void make_folder(void)
{
	snprintf(folder, sizeof(folder), "%s/softmu-io-XXXXXX", getenv("TMPDIR") ?: "/tmp");
	CHECK(rank || mkdtemp(folder));
	MPI_Bcast(folder, sizeof(folder), MPI_CHAR, 0, MPI_COMM_WORLD);
	snprintf(path, sizeof(path), "%s/data", folder);
	MPI_File_set_errhandler(MPI_FILE_NULL, MPI_ERRORS_RETURN);
}

static inline void remove_folder(void)
{
	MPI_Barrier(MPI_COMM_WORLD);
	if (rank)
		return;
	unlink(path);
	CHECK_EQ(rmdir(folder), 0);
}

#define FILE_TEST_AT(level, name, nr_ranks)	\
	static void file_body_##name(void);	\
	MPI_TEST_AT(level, name, nr_ranks)	\
	{					\
		make_folder();			\
		file_body_##name();		\
		remove_folder();		\
	}					\
	static void file_body_##name(void)

#define FILE_TEST(name, nr_ranks) FILE_TEST_AT(MPI_THREAD_SINGLE, name, nr_ranks)

static inline MPI_File open_with(MPI_Comm comm, int amode, const char *key, const char *value)
{
	MPI_File file;
	MPI_Info info;

	MPI_Info_create(&info);
	if (key)
		MPI_Info_set(info, key, value);
	OK(MPI_File_open(comm, path, amode, info, &file));
	MPI_Info_free(&info);
	return file;
}

static inline MPI_File open_file(int amode)
{
	return open_with(MPI_COMM_WORLD, amode, NULL, NULL);
}

/* Reads the file behind MPI's back. Returns how many of the @bytes it has. */
static inline size_t read_plainly(void *buffer, size_t bytes)
{
	int fd = open(path, O_RDONLY);
	ssize_t found = pread(fd, buffer, bytes, 0);

	CHECK(found >= 0);
	close(fd);
	return found;
}

/* Of every @period stripes of @bytes, the view shows the one that is @ours. */
static inline void view_stripes(MPI_File file, int bytes, int ours, int period)
{
	MPI_Datatype stripe, type;

	MPI_Type_contiguous(bytes, MPI_BYTE, &stripe);
	MPI_Type_create_resized(stripe, 0, (MPI_Aint)bytes * period, &type);
	MPI_Type_commit(&type);
	OK(MPI_File_set_view(file, (MPI_Offset)bytes * ours, MPI_BYTE, type, "native",
			     MPI_INFO_NULL));
	MPI_Type_free(&type);
	MPI_Type_free(&stripe);
}

#endif
