// SPDX-License-Identifier: MIT
/* What MPI takes of its process follows what the program uses, and fits the process's limits. */
#include <fcntl.h>
#include <sys/mman.h>
#include <sys/resource.h>

#include "selftests/support/mpi_job.h"
#include "selftests/support/usage.h"

#define KIB 1024L
#define MIB (KIB * KIB)
#define GIB (KIB * MIB)

#define CHECK_AT_MOST(bytes, most) check_at_most(bytes, most, #bytes)

static void check_at_most(long bytes, long most, const char *what)
{
	if (bytes > most)
		fprintf(stderr, "%s is %ld, and may be %ld\n", what, bytes, most);
	CHECK(bytes <= most);
}

/* A sanitized build counts only the memfds. */
static long own_bytes(const char *field)
{
	return is_sanitized() ? 0 : (long)status_bytes(field);
}

static long shared_bytes(void)
{
	long bytes;

	MPI_Barrier(MPI_COMM_WORLD);
	bytes = (long)(memfd_bytes("softmu-job") + memfd_bytes("softmu-heap"));
	MPI_Barrier(MPI_COMM_WORLD);
	return bytes;
}

/* Each rank puts its number in every rank's last word. */
static void use_window(MPI_Win window, const int *base, long bytes)
{
	long first = bytes / (long)sizeof(int) - size;

	MPI_Win_fence(0, window);
	for (int target = 0; target < size; target++)
		MPI_Put(&rank, 1, MPI_INT, target, first + rank, 1, MPI_INT, window);
	MPI_Win_fence(0, window);
	for (int origin = 0; origin < size; origin++)
		CHECK_EQ(base[first + origin], origin);
}

static void use_each_flavour(long bytes)
{
	MPI_Win window;
	int *base;

	MPI_Win_allocate(bytes, sizeof(int), MPI_INFO_NULL, MPI_COMM_WORLD, &base, &window);
	use_window(window, base, bytes);
	MPI_Win_free(&window);
	MPI_Win_allocate_shared(bytes, sizeof(int), MPI_INFO_NULL, MPI_COMM_WORLD, &base, &window);
	use_window(window, base, bytes);
	MPI_Win_free(&window);
}

MPI_TEST(address_space_follows_windows, 4)
{
	long before = own_bytes("VmSize");

	use_each_flavour(4 * KIB);
	CHECK_AT_MOST(own_bytes("VmSize") - before, 8 * MIB);
	use_each_flavour(32 * MIB);
	CHECK_AT_MOST(own_bytes("VmSize") - before, 8 * MIB);
}

/* Rank 0 could map all these buffers, but then its own malloc() would starve. */
MPI_TEST(transfers_leave_a_limited_address_space_to_the_program, 5)
{
	long before = own_bytes("VmSize");
	char *buffer;

	if (!is_sanitized())
		set_limit(RLIMIT_AS, before + GIB);
	MPI_Alloc_mem(50 * MIB, MPI_INFO_NULL, &buffer);
	memset(buffer, rank, MIB);
	if (rank)
		MPI_Send(buffer, MIB, MPI_BYTE, 0, 0, MPI_COMM_WORLD);
	for (int source = 1; !rank && source < size; source++) {
		MPI_Recv(buffer, MIB, MPI_BYTE, source, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
		CHECK_EQ(buffer[MIB - 1], source);
	}
	/* The engine thread may have got an arena of 64 MiB from malloc() meanwhile. */
	CHECK_AT_MOST(own_bytes("VmSize") - before, (50 + 64 + 64) * MIB);
	MPI_Free_mem(buffer);
}

/* mlockall() makes every new mapping resident, as a leak checker's scan does. */
MPI_TEST(a_small_window_makes_little_resident, 2)
{
	long before = shared_bytes();

	CHECK_EQ(mlockall(MCL_FUTURE), 0);
	use_each_flavour(4 * KIB);
	CHECK_AT_MOST(shared_bytes() - before, MIB);
}

static void work_in_little_memory(void)
{
	char *memory;

	use_each_flavour(MIB);
	MPI_Alloc_mem(GIB, MPI_INFO_NULL, &memory);
	memory[GIB - 1] = 1;
	MPI_Free_mem(memory);
}

static void exceed_the_file_size(void)
{
	MPI_Win window;
	char *base;
	int code;

	work_in_little_memory();
	return_errors();
	code = MPI_Win_allocate_shared(8 * MIB, 1, MPI_INFO_NULL, MPI_COMM_WORLD, &base, &window);
	CHECK_CLASS(MPI_ERR_NO_MEM, code);
	if (!rank)
		check_text_has(code, "ulimit -f");
	/* The room of each is used again. */
	for (int i = 0; i < 100; i++)
		use_each_flavour(MIB);
}

JOB_TEST(under_a_hard_limit_on_file_sizes, 3)
{
	set_limit(RLIMIT_FSIZE, 16 * MIB);
	mpi_job_run(MPI_THREAD_SINGLE, exceed_the_file_size);
}

JOB_TEST(under_a_soft_limit_on_file_sizes, 3)
{
	struct rlimit limit;

	CHECK_EQ(getrlimit(RLIMIT_FSIZE, &limit), 0);
	limit.rlim_cur = 4 * KIB;
	CHECK_EQ(setrlimit(RLIMIT_FSIZE, &limit), 0);
	mpi_job_run(MPI_THREAD_SINGLE, work_in_little_memory);
	CHECK(!getrlimit(RLIMIT_FSIZE, &limit) && limit.rlim_cur == 4 * KIB);
}

static void print_to_closed_streams(void)
{
	close(STDIN_FILENO);
	use_each_flavour(4 * KIB);
	MPI_Send(NULL, 0, MPI_BYTE, rank, 0, MPI_COMM_WORLD);
	for (int fd = STDIN_FILENO; fd <= STDOUT_FILENO; fd++)
		CHECK(write(fd, "lost", 4) < 0 && errno == EBADF);
}

JOB_TEST(closed_streams_stay_closed, 2)
{
	close(STDIN_FILENO);
	close(STDOUT_FILENO);
	mpi_job_run(MPI_THREAD_MULTIPLE, print_to_closed_streams);
}

static void run_small_collectives(MPI_Comm comm)
{
	int counts[] = { 8, 8, 8, 8 }, displacements[] = { 0, 8, 16, 24 };
	double mine[128] = { 0 }, all[128];

	MPI_Allreduce(mine, all, 128, MPI_DOUBLE, MPI_SUM, comm);
	MPI_Reduce(mine, all, 128, MPI_DOUBLE, MPI_SUM, 0, comm);
	MPI_Bcast(mine, 128, MPI_DOUBLE, 0, comm);
	MPI_Allgather(mine, 8, MPI_DOUBLE, all, 8, MPI_DOUBLE, comm);
	MPI_Alltoall(mine, 8, MPI_DOUBLE, all, 8, MPI_DOUBLE, comm);
	MPI_Allgatherv(mine, 8, MPI_DOUBLE, all, counts, displacements, MPI_DOUBLE, comm);
	MPI_Alltoallv(mine, counts, displacements, MPI_DOUBLE, all, counts, displacements,
		      MPI_DOUBLE, comm);
}

MPI_TEST(a_communicator_costs_16_kib_a_rank, 4)
{
	enum { COUNT = 200 };
	long before = shared_bytes() / size + own_bytes("RssAnon");
	MPI_Comm comms[COUNT];

	for (int i = 0; i < COUNT; i++) {
		MPI_Comm_dup(MPI_COMM_WORLD, &comms[i]);
		run_small_collectives(comms[i]);
	}
	CHECK_AT_MOST((shared_bytes() / size + own_bytes("RssAnon") - before) / COUNT, 16 * KIB);
	for (int i = 0; i < COUNT; i++)
		MPI_Comm_free(&comms[i]);
}

MPI_THREADS_TEST(channels_cost_nothing_until_they_are_used, 2)
{
	MPI_Comm comm;

	CHECK_AT_MOST(shared_bytes() / size + own_bytes("RssAnon"), 4 * MIB);
	MPI_Comm_dup(MPI_COMM_WORLD, &comm);
	run_small_collectives(comm);
	CHECK_AT_MOST(shared_bytes() / size + own_bytes("RssAnon"), 6 * MIB);
	MPI_Comm_free(&comm);
}

/* A rank that polled a lock at start-up would be switched out tens of thousands of times. */
MPI_TEST(many_ranks_cost_each_little, 128)
{
	long tables = own_bytes("VmPTE");
	MPI_Request requests[128];
	struct rusage usage;
	MPI_Win window;
	int *base, got;

	CHECK_EQ(getrusage(RUSAGE_SELF, &usage), 0);
	CHECK_AT_MOST(usage.ru_nvcsw, 2000);
	for (int peer = 0; peer < size; peer++)
		MPI_Isend(&rank, 1, MPI_INT, peer, 0, MPI_COMM_WORLD, &requests[peer]);
	for (int peer = 0; peer < size; peer++) {
		MPI_Recv(&got, 1, MPI_INT, peer, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
		CHECK_EQ(got, peer);
	}
	MPI_Waitall(size, requests, MPI_STATUSES_IGNORE);
	MPI_Win_allocate(4 * KIB, sizeof(int), MPI_INFO_NULL, MPI_COMM_WORLD, &base, &window);
	use_window(window, base, 4 * KIB);
	CHECK_AT_MOST((own_bytes("VmPTE") - tables) / size, 3 * KIB);
	MPI_Win_free(&window);
}

JOB_TEST_MAIN
