// SPDX-License-Identifier: MIT
/* What goes wrong with files: the class, the text, who hears of it, and that nobody hangs. */
#include <errno.h>
#include <signal.h>
#include <sys/syscall.h>

#include "selftests/mpi/io/scratch_file.h"

#define WORLD MPI_COMM_WORLD
#define IGNORE MPI_STATUS_IGNORE

static char data[1 << 14];

/* These two stand in for libc's. With .stutters they are interrupted, and then move one byte. */
static struct {
	int error;
	bool stutters;
	unsigned int nr_calls;
} fault;

static ssize_t faulty(long number, int fd, const void *buffer, size_t bytes, off_t offset)
{
	errno = fault.stutters && fault.nr_calls++ % 2 ? EINTR : fault.error;
	return errno ? -1 : syscall(number, fd, buffer, fault.stutters ? 1 : bytes, offset);
}

ssize_t pwrite(int fd, const void *buffer, size_t bytes, off_t offset)
{
	return faulty(SYS_pwrite64, fd, buffer, bytes, offset);
}

ssize_t pread(int fd, void *buffer, size_t bytes, off_t offset)
{
	return faulty(SYS_pread64, fd, buffer, bytes, offset);
}

static void check_error(int class, const char *words, int code)
{
	CHECK_EQ(class_of(code), class);
	check_text_has(code, words);
}

static int try_open(const char *name, int amode)
{
	MPI_File file;
	int code = MPI_File_open(WORLD, name, amode, MPI_INFO_NULL, &file);

	CHECK(code ? file == MPI_FILE_NULL : !MPI_File_close(&file));
	return code;
}

FILE_TEST(opening, 3)
{
	char name[2 * PATH_MAX];

	check_error(MPI_ERR_NO_SUCH_FILE, path, try_open(path, MPI_MODE_RDONLY));
	check_error(MPI_ERR_NO_SUCH_FILE, path, MPI_File_delete(path, MPI_INFO_NULL));
	snprintf(name, sizeof(name), "%s/below", path);
	check_error(MPI_ERR_NO_SUCH_FILE, name, try_open(name, CREATE_RDWR));
	OK(try_open(path, CREATE_RDWR));
	check_error(MPI_ERR_BAD_FILE, name, try_open(name, CREATE_RDWR));
	check_error(MPI_ERR_NO_SUCH_FILE, "/absent", try_open(rank == 2 ? "/absent" : path, MPI_MODE_RDONLY));
	check_error(MPI_ERR_FILE_EXISTS, path, try_open(path, CREATE_RDWR | MPI_MODE_EXCL));
	check_error(MPI_ERR_BAD_FILE, folder, try_open(folder, MPI_MODE_RDONLY));
	check_error(MPI_ERR_BAD_FILE, "NULL", try_open(rank == 1 ? NULL : path, MPI_MODE_RDONLY));
	check_error(MPI_ERR_NO_SUCH_FILE, "two?lines", try_open("two\nlines", MPI_MODE_RDONLY));
	memset(name, 'x', sizeof(name) - 1);
	name[sizeof(name) - 1] = '\0';
	check_error(MPI_ERR_BAD_FILE, "too long", try_open(name, CREATE_RDWR));
	check_error(MPI_ERR_AMODE, path, try_open(path, MPI_MODE_CREATE));
	check_error(MPI_ERR_AMODE, path, try_open(path, MPI_MODE_RDONLY | MPI_MODE_CREATE));
	check_error(MPI_ERR_AMODE, path, try_open(path, MPI_MODE_RDWR | MPI_MODE_SEQUENTIAL));
	check_error(MPI_ERR_NOT_SAME, "amode", try_open(path, rank ? MPI_MODE_RDWR : MPI_MODE_RDONLY));

	CHECK(rank || (!chmod(folder, 0755) && !chmod(path, 0444)));
	MPI_Barrier(WORLD);
	/* Root may write any file, but not with another user's rights to files. */
	syscall(SYS_setfsuid, 65534);
	check_error(MPI_ERR_ACCESS, path, try_open(path, MPI_MODE_WRONLY));
	syscall(SYS_setfsuid, geteuid());
}

FILE_TEST(a_failed_write_reaches_every_rank, 3)
{
	static const int errors[][2] = { { ENOSPC, MPI_ERR_NO_SPACE }, { EDQUOT, MPI_ERR_QUOTA },
					 { EROFS, MPI_ERR_READ_ONLY }, { EIO, MPI_ERR_IO } };
	MPI_File file = open_with(WORLD, CREATE_RDWR, "cb_buffer_size", "1k");
	MPI_Request request;

	for (int i = 0; i < 8; i++) {
		int class = errors[i % 4][1];

		view_stripes(file, 8, i < 4 ? rank : 0, i < 4 ? size : 1);
		fault.error = rank == i % size ? errors[i % 4][0] : 0;
		check_error(class, path,
			    MPI_File_write_all(file, data, sizeof(data), MPI_BYTE, IGNORE));
		check_error(class, path,
			    MPI_File_read_all(file, data, sizeof(data), MPI_BYTE, IGNORE));
		OK(MPI_File_iwrite_all(file, data, sizeof(data), MPI_BYTE, &request));
		check_error(class, path, MPI_Wait(&request, IGNORE));
		check_error(class, path, MPI_File_write_ordered(file, data, 8, MPI_BYTE, IGNORE));
		fault.error = 0;
		OK(MPI_File_write_at_all(file, 0, data, sizeof(data), MPI_BYTE, IGNORE));
	}
	OK(MPI_File_close(&file));
}

FILE_TEST(short_and_interrupted_calls_go_on, 2)
{
	MPI_File file = open_file(CREATE_RDWR);
	char back[100] = "";
	MPI_Status status;

	memset(data, 'a' + rank, sizeof(data));
	fault.stutters = true;
	view_stripes(file, 8, rank, size);
	OK(MPI_File_write_all(file, data, 48, MPI_BYTE, IGNORE));
	OK(MPI_File_write(file, data, 48, MPI_BYTE, IGNORE));
	MPI_Barrier(WORLD);
	OK(MPI_File_read_at(file, 0, back, sizeof(back), MPI_BYTE, &status));
	CHECK(bytes_in(&status) == 96 && !memcmp(back, data, 96));
	OK(MPI_File_close(&file));
}

static MPI_File file_to_write;
static int nr_flushes;

/* Stands in for libc's. Its write is one that another thread ends just too late for the flush. */
int fsync(int fd)
{
	if (!nr_flushes++)
		OK(MPI_File_write(file_to_write, data, 1, MPI_INT, IGNORE));
	return 0;
}

FILE_TEST(a_write_during_a_flush_gets_the_next, 1)
{
	file_to_write = open_file(CREATE_RDWR);
	OK(MPI_File_write(file_to_write, data, 1, MPI_INT, IGNORE));
	for (int i = 0; i < 3; i++)
		OK(MPI_File_sync(file_to_write));
	CHECK_EQ(nr_flushes, 2);
	OK(MPI_File_close(&file_to_write));
}

FILE_TEST(closing_reports_a_split_write_that_was_never_ended, 2)
{
	MPI_File file;

	OK(MPI_File_open(WORLD, "/dev/full", MPI_MODE_WRONLY, MPI_INFO_NULL, &file));
	OK(MPI_File_write_all_begin(file, data, 1, MPI_INT));
	check_error(MPI_ERR_NO_SPACE, "/dev/full", MPI_File_close(&file));
}

FILE_TEST(a_refused_access_leaves_the_pointer, 1)
{
	MPI_File file = open_file(CREATE_RDWR);
	MPI_Offset position;
	MPI_Request request;

	OK(MPI_File_seek(file, LLONG_MAX, MPI_SEEK_SET));
	CHECK_CLASS(MPI_ERR_ARG, MPI_File_write(file, data, 1, MPI_INT, IGNORE));
	CHECK_CLASS(MPI_ERR_ARG, MPI_File_iwrite(file, data, 1, MPI_INT, &request));
	CHECK_CLASS(MPI_ERR_ARG, MPI_File_iwrite_all(file, data, 1, MPI_INT, &request));
	OK(MPI_File_get_position(file, &position));
	CHECK_EQ(position, LLONG_MAX);
	OK(MPI_File_close(&file));
}

FILE_TEST(bad_arguments_in_one_rank_fail_all, 2)
{
	MPI_File file = open_file(CREATE_RDWR), stale = file;
	MPI_Datatype type = rank ? MPI_DATATYPE_NULL : MPI_INT;
	MPI_Request request;
	int code;

	CHECK_CLASS(MPI_ERR_COUNT, MPI_File_write_all(file, data, -rank, MPI_INT, IGNORE));
	CHECK_CLASS(MPI_ERR_TYPE, MPI_File_read_ordered(file, data, 1, type, IGNORE));
	CHECK_CLASS(MPI_ERR_ARG, MPI_File_write_at_all(file, -rank, data, 1, MPI_INT, IGNORE));
	code = MPI_File_iwrite_all(file, rank ? NULL : data, 1, MPI_INT, &request);
	CHECK_CLASS(MPI_ERR_BUFFER, code ?: MPI_Wait(&request, IGNORE));
	CHECK_CLASS(MPI_ERR_TYPE,
		    MPI_File_set_view(file, 0, MPI_INT, type, "native", MPI_INFO_NULL));
	CHECK_CLASS(MPI_ERR_TYPE,
		    MPI_File_set_view(file, 0, MPI_INT, MPI_SHORT, "native", MPI_INFO_NULL));
	CHECK_CLASS(MPI_ERR_ARG,
		    MPI_File_set_view(file, -rank, MPI_INT, MPI_INT, "native", MPI_INFO_NULL));
	CHECK_CLASS(MPI_ERR_UNSUPPORTED_DATAREP,
		    MPI_File_set_view(file, 0, MPI_INT, MPI_INT, "xdr", MPI_INFO_NULL));
	CHECK_CLASS(MPI_ERR_NOT_SAME, MPI_File_set_size(file, rank));
	CHECK_CLASS(MPI_ERR_NOT_SAME, MPI_File_set_atomicity(file, rank));
	CHECK_CLASS(MPI_ERR_ARG, MPI_File_seek_shared(file, -1, MPI_SEEK_SET));

	OK(MPI_File_set_view(file, 0, MPI_INT, MPI_INT, "native", MPI_INFO_NULL));
	CHECK_CLASS(MPI_ERR_ARG, MPI_File_write_at(file, LLONG_MAX / 2, data, 1, MPI_INT, IGNORE));
	CHECK_CLASS(MPI_ERR_ARG, MPI_File_seek(file, 0, 7));
	CHECK_CLASS(MPI_ERR_IO, MPI_File_write(file, data, 3, MPI_BYTE, IGNORE));
	CHECK_CLASS(MPI_ERR_IO, MPI_File_write_all_end(file, data, IGNORE));
	OK(MPI_File_write_all_begin(file, data, 1, MPI_INT));
	CHECK_CLASS(MPI_ERR_IO, MPI_File_read_all_begin(file, data, 1, MPI_INT));
	OK(MPI_File_close(&file));
	CHECK_CLASS(MPI_ERR_FILE, MPI_File_sync(stale));

	file = open_file(MPI_MODE_RDONLY);
	check_error(MPI_ERR_READ_ONLY, path, MPI_File_write_all(file, data, 1, MPI_INT, IGNORE));
	check_error(MPI_ERR_READ_ONLY, path, MPI_File_set_size(file, 0));
	OK(MPI_File_close(&file));
	file = open_file(MPI_MODE_WRONLY | MPI_MODE_SEQUENTIAL);
	check_error(MPI_ERR_ACCESS, path, MPI_File_read_shared(file, data, 1, MPI_INT, IGNORE));
	check_error(MPI_ERR_UNSUPPORTED_OPERATION, path,
		    MPI_File_write(file, data, 1, MPI_INT, IGNORE));
	OK(MPI_File_close(&file));
}

static MPI_File handled_file;
static int nr_handled;

static void handle(MPI_File *file, int *code, ...)
{
	handled_file = *file;
	nr_handled++;
}

FILE_TEST(a_file_inherits_the_null_files_handler, 1)
{
	MPI_Errhandler handler;
	MPI_Request request;
	MPI_File file;

	MPI_File_create_errhandler(handle, &handler);
	OK(MPI_File_set_errhandler(MPI_FILE_NULL, handler));
	MPI_Errhandler_free(&handler);
	CHECK(try_open(path, MPI_MODE_RDONLY) && nr_handled == 1 && handled_file == MPI_FILE_NULL);
	OK(MPI_File_open(WORLD, "/dev/full", MPI_MODE_WRONLY, MPI_INFO_NULL, &file));
	OK(MPI_File_iwrite(file, data, 1, MPI_INT, &request));
	check_error(MPI_ERR_NO_SPACE, "/dev/full", MPI_Wait(&request, IGNORE));
	OK(MPI_File_call_errhandler(file, MPI_ERR_IO));
	CHECK(nr_handled == 3 && handled_file == file);
	OK(MPI_File_close(&file));
}

/* Returns how many lines all ranks have left since the last call. */
static int count_lines(FILE *log)
{
	static int before;
	int lines = 0, total, added;

	rewind(log);
	for (int letter; (letter = getc(log)) != EOF;)
		lines += letter == '\n';
	MPI_Allreduce(&lines, &total, 1, MPI_INT, MPI_SUM, WORLD);
	added = total - before;
	before = total;
	return added;
}

MPI_TEST(the_default_handler_leaves_one_line, 3)
{
	int saved = dup(STDERR_FILENO), lines[5];
	FILE *log = tmpfile();
	MPI_Errhandler handler;
	MPI_File file;

	dup2(fileno(log), STDERR_FILENO);
	try_open("/absent/data", MPI_MODE_RDONLY);
	MPI_File_delete("/absent/data", MPI_INFO_NULL);
	lines[0] = count_lines(log);
	try_open("/absent/data", CREATE_RDWR);
	lines[1] = count_lines(log);
	MPI_File_open(WORLD, "/dev/full", MPI_MODE_WRONLY, MPI_INFO_NULL, &file);
	MPI_File_write_all(file, data, 1, MPI_INT, IGNORE);
	lines[2] = count_lines(log);
	MPI_File_write(file, data, 1, MPI_INT, IGNORE);
	lines[3] = count_lines(log);
	MPI_File_get_errhandler(file, &handler);
	MPI_File_set_errhandler(file, handler);
	MPI_File_write(file, data, 1, MPI_INT, IGNORE);
	lines[4] = count_lines(log);
	dup2(saved, STDERR_FILENO);
	fclose(log);
	CHECK(handler == MPI_ERRORS_RETURN &&
	      !memcmp(lines, (int[]){ 0, 1, 1, 3, 0 }, sizeof(lines)));
	OK(MPI_File_close(&file));
}

JOB_BODY(loses_a_rank)
{
	MPI_Request request;
	MPI_File file;

	MPI_Init(NULL, NULL);
	MPI_Comm_rank(WORLD, &rank);
	return_errors();
	MPI_File_set_errhandler(MPI_FILE_NULL, MPI_ERRORS_RETURN);
	OK(MPI_File_open(WORLD, "/dev/null", MPI_MODE_WRONLY, MPI_INFO_NULL, &file));
	view_stripes(file, 8, rank, 3);
	OK(MPI_File_write_all(file, data, sizeof(data), MPI_BYTE, IGNORE));
	if (rank == 1) {
		usleep(100000);
		raise(SIGKILL);
	}
	OK(MPI_File_iwrite_all(file, data, sizeof(data), MPI_BYTE, &request));
	CHECK_CLASS(MPI_ERR_OTHER, MPI_Wait(&request, IGNORE));
	CHECK_CLASS(MPI_ERR_OTHER, MPI_File_close(&file));
	job_vouch();
}

TEST(a_death_ends_the_call)
{
	ASSERT_TRUE(job_outlives_one("loses_a_rank", 3, ""));
}

JOB_TEST_MAIN
