// SPDX-License-Identifier: MIT
#include "lib/armci/beside_mpi.h"

#include <dlfcn.h>

#include "lib/util/cancel.h"

#define LIBMPI	"libmpi.so.12"
#define NR_TAGS 32768 /* every MPI has at least this many tags */

#define MPI_CALLS(X)									\
	X(Allreduce) X(Comm_create_group) X(Comm_dup) X(Comm_free) X(Comm_group)	\
	X(Comm_get_attr) X(Finalize) X(Finalized)					\
	X(Group_free) X(Group_incl) X(Group_size) X(Group_translate_ranks)		\
	X(Init) X(Initialized) X(Iprobe) X(Is_thread_main) X(Query_thread)

/* NOLINTNEXTLINE(bugprone-macro-parentheses): the argument is a member's name. */
#define DECLARE(name) __typeof__(PMPI_##name) *name;
#define LOOK_UP(name) mpi.name = look_up(library, "PMPI_" #name);

static struct {
	MPI_CALLS(DECLARE)
} mpi;

static bool is_found;

/* Below MPI_THREAD_MULTIPLE, this lock keeps two of our threads from being inside MPI at once. */
static struct mutex serial_lock = MUTEX_INITIALIZER;

static void *look_up(void *library, const char *name)
{
	void *function = dlsym(library, name);

	if (!function)
		die(LIBMPI " has no %s", name);
	return function;
}

/* A profiler has to see MPI start and end, but none of the calls that we make for ourselves. */
static void *profiled(const char *name, void *unprofiled)
{
	return dlsym(RTLD_DEFAULT, name) ?: unprofiled;
}

/* Weak references would miss a libmpi that dlopen() has loaded after us. */
void mpi_find(void)
{
	void *library = is_found ? NULL : dlopen(LIBMPI, RTLD_LAZY | RTLD_NOLOAD);

	if (!library)
		return;
	MPI_CALLS(LOOK_UP)
	mpi.Init = profiled("MPI_Init", mpi.Init);
	mpi.Finalize = profiled("MPI_Finalize", mpi.Finalize);
	smp_store_release(&is_found, true); /* FOUND, pairs with mpi_is_running() */
}

static void must_mpi(int code)
{
	if (code != MPI_SUCCESS)
		die("MPI failed with code %d", code);
}

static bool mpi_flag(int (*query)(int *flag))
{
	int flag;

	must_mpi(query(&flag));
	return flag;
}

bool mpi_is_running(void)
{
	/* Pairs with FOUND. */
	return smp_load_acquire(&is_found) && mpi_flag(mpi.Initialized) && !mpi_flag(mpi.Finalized);
}

bool mpi_start(int *argc, char ***argv)
{
	if (!is_found || mpi_flag(mpi.Initialized))
		return false;
	must_mpi(mpi.Init(argc, argv));
	return true;
}

void mpi_stop(void)
{
	if (mpi_is_running())
		must_mpi(mpi.Finalize());
}

static int thread_level(void)
{
	int level;

	must_mpi(mpi.Query_thread(&level));
	return level;
}

bool mpi_is_callable(void)
{
	return mpi_is_running() &&
	       (thread_level() >= MPI_THREAD_SERIALIZED || mpi_flag(mpi.Is_thread_main));
}

/* If another thread holds serial_lock, that thread is advancing MPI already. */
void mpi_advance(void)
{
	int found;

	if (!mpi_is_callable() || !mutex_trylock(&serial_lock))
		return;
	mpi.Iprobe(0, NR_TAGS - 1, MPI_COMM_SELF, &found, MPI_STATUS_IGNORE);
	mutex_unlock(&serial_lock);
}

static void serialize_begin(void)
{
	if (thread_level() < MPI_THREAD_MULTIPLE)
		mutex_lock(&serial_lock);
}

static void serialize_end(void)
{
	if (thread_level() < MPI_THREAD_MULTIPLE)
		mutex_unlock(&serial_lock);
}

/* A process's rank in MPI_COMM_WORLD is its PAMI task. */
int *mpi_tasks_of(MPI_Comm comm, int *count)
{
	MPI_Group group, world;
	int *ranks, *tasks;

	serialize_begin();
	must_mpi(mpi.Comm_group(comm, &group) ?: mpi.Comm_group(MPI_COMM_WORLD, &world));
	must_mpi(mpi.Group_size(group, count));
	ranks = allocate(*count, sizeof(*ranks));
	tasks = allocate(*count, sizeof(*tasks));
	for (int rank = 0; rank < *count; rank++)
		ranks[rank] = rank;
	must_mpi(mpi.Group_translate_ranks(group, *count, ranks, world, tasks));
	must_mpi(mpi.Group_free(&group) ?: mpi.Group_free(&world));
	serialize_end();
	free(ranks);
	return tasks;
}

bool mpi_all_true(MPI_Comm comm, bool here)
{
	int own = here, all;

	serialize_begin();
	must_mpi(mpi.Allreduce(&own, &all, 1, MPI_INT, MPI_LAND, comm));
	serialize_end();
	return all;
}

MPI_Comm mpi_duplicate(MPI_Comm comm)
{
	MPI_Comm copy = MPI_COMM_NULL;

	if (mpi_is_running())
		must_mpi(mpi.Comm_dup(comm, &copy));
	return copy;
}

MPI_Comm mpi_subset(MPI_Comm parent, const int *ranks, int count, unsigned int tag)
{
	MPI_Comm comm = MPI_COMM_NULL;
	MPI_Group all, some;
	int *tag_ub, is_set;

	if (parent == MPI_COMM_NULL || !mpi_is_running())
		return comm;
	serialize_begin();
	must_mpi(mpi.Comm_group(parent, &all) ?: mpi.Group_incl(all, count, ranks, &some));
	must_mpi(mpi.Comm_get_attr(MPI_COMM_WORLD, MPI_TAG_UB, &tag_ub, &is_set));
	must_mpi(mpi.Comm_create_group(parent, some, (int)(tag % (*tag_ub + 1U)), &comm));
	must_mpi(mpi.Group_free(&some) ?: mpi.Group_free(&all));
	serialize_end();
	return comm;
}

void mpi_free(MPI_Comm *comm)
{
	if (*comm == MPI_COMM_NULL || !mpi_is_running())
		return;
	serialize_begin();
	must_mpi(mpi.Comm_free(comm));
	serialize_end();
}
