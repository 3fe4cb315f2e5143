// SPDX-License-Identifier: MIT
/*
 * The start and the end of ARMCI in a process. A start among the processes of the current world is
 * only counted. One among others makes a new world, and sets the current one aside until that ends.
 */
#include "lib/armci/group.h"
#include "lib/armci/messages.h"
#include "lib/armci/operation.h"
#include "lib/armci/strided.h"
#include "lib/util/cancel.h"

struct process process;
_Thread_local struct thread this_thread;

/* It is held through each start and end, and guards what follows it. */
static struct mutex start_lock = MUTEX_INITIALIZER;
static bool we_started_mpi, program_ends_mpi;

/* Of all worlds. It is read without the lock, whose holder may be in a callback of MPI. */
static int nr_starts;

static void join_job(void)
{
	pami_configuration_t facts[] = {
		{ .name = PAMI_CLIENT_TASK_ID },
		{ .name = PAMI_CLIENT_NUM_TASKS },
	};
	void *lock;

	must(PAMI_Client_create("SoftMU ARMCI", &process.client, NULL, 0));
	must(PAMI_Context_createv(process.client, NULL, 0, &process.context, 1));
	must(PAMI_Client_query(process.client, facts, ARRAY_SIZE(facts)));
	must(PAMIX_Memory_alloc(process.client, sizeof(*process.lock), &lock));
	process.task = facts[0].value.intval;
	process.nr_tasks = facts[1].value.intval;
	process.lock = lock;
	waits_start();
	mail_start();
}

/* libpami's destructors come after this one, and end its thread only if no client is left. */
static void __attribute__((destructor)) leave_job(void)
{
	if (!mutex_trylock(&start_lock))
		return;
	if (process.client && !process.starts)
		PAMI_Client_destroy(&process.client);
	mutex_unlock(&start_lock);
}

static void set_world_aside(void)
{
	struct process *outer = allocate(1, sizeof(*outer));

	*outer = process;
	process.outer = outer;
	process.starts = 0;
	process.nr_nodes = 0;
	process.world = NULL;
	process.mutexes = NULL;
}

/* With NULL for @tasks, the world is all the tasks. */
static void meet_peers(const int *tasks, int count)
{
	process.nr_procs = tasks ? count : (int)process.nr_tasks;
	process.peers = allocate(process.nr_procs, sizeof(*process.peers));
	for (int proc = 0; proc < process.nr_procs; proc++) {
		process.peers[proc].task = tasks ? tasks[proc] : proc;
		if (process.peers[proc].task == process.task)
			process.me = proc;
	}
}

static void share_locks(void)
{
	uint64_t **locks = allocate(process.nr_procs, sizeof(*locks));

	locks[process.me] = process.lock;
	group_allgather(process.world, locks, sizeof(*locks));
	for (int proc = 0; proc < process.nr_procs; proc++)
		process.peers[proc].lock = locks[proc];
	free(locks);
}

static void open_world(MPI_Comm comm, const int *tasks, int count)
{
	MPI_Comm copy =
		mpi_duplicate(comm); /* first, since its callbacks may use the current world */

	if (!process.client)
		join_job();
	set_world_aside();
	meet_peers(tasks, count);
	domains_start();
	groups_start(copy);
	share_locks();
}

static void close_world(void)
{
	struct process *outer = process.outer;

	fence_all();
	context_lock();
	mail_flush();
	context_unlock();
	group_barrier(process.world);
	context_lock();
	mail_drop();
	layouts_stop();
	context_unlock();
	mutexes_stop();
	groups_stop();
	free(process.peers);
	process = *outer;
	free(outer);
}

static bool is_the_world(const int *tasks, int count)
{
	if (count != process.nr_procs)
		return false;
	for (int proc = 0; proc < count; proc++)
		if (process.peers[proc].task != (pami_task_t)tasks[proc])
			return false;
	return true;
}

static void count_start(void)
{
	WRITE_ONCE(process.starts, process.starts + 1);
	smp_store_release(&nr_starts, nr_starts + 1); /* STARTED, pairs with ARMCI_Initialized() */
}

/* Without MPI, MPI_COMM_WORLD still means all the tasks. */
static void start(void)
{
	if (!process.starts)
		open_world(MPI_COMM_WORLD, NULL, 0);
	count_start();
}

static void start_among(MPI_Comm comm)
{
	int count, *tasks = mpi_tasks_of(comm, &count);

	/* Some of the ranks may have set that world aside. */
	if (!mpi_holds_in_all(comm, is_the_world(tasks, count)))
		open_world(comm, tasks, count);
	count_start();
	free(tasks);
}

static void stop(void)
{
	WRITE_ONCE(nr_starts, nr_starts - 1);
	if (process.starts > 1)
		WRITE_ONCE(process.starts, process.starts - 1);
	else
		close_world();
}

static void lock_for(const char *call)
{
	this_thread.call = call;
	mutex_lock(&start_lock);
	mpi_find();
}

static int start_for(const char *call)
{
	lock_for(call);
	start();
	mutex_unlock(&start_lock);
	return 0;
}

int ARMCI_Init(void)
{
	return start_for(__func__);
}
PROFILED(ARMCI_Init);

int ARMCI_Init_args(int *argc, char ***argv)
{
	lock_for(__func__);
	we_started_mpi |= mpi_start(argc, argv);
	start();
	mutex_unlock(&start_lock);
	return 0;
}
PROFILED(ARMCI_Init_args);

int ARMCI_Init_thread(int level)
{
	return start_for(__func__);
}
PROFILED(ARMCI_Init_thread);

/* Global Arrays takes this one's result for a truth value. */
int ARMCI_Init_mpi_comm(MPI_Comm comm)
{
	lock_for(__func__);
	if (!mpi_is_running())
		die("MPI is not initialised");
	if (comm != MPI_COMM_NULL)
		start_among(comm);
	mutex_unlock(&start_lock);
	return comm != MPI_COMM_NULL;
}
PROFILED(ARMCI_Init_mpi_comm);

int ARMCI_Initialized(void)
{
	return smp_load_acquire(&nr_starts) > 0; /* pairs with STARTED */
}
PROFILED(ARMCI_Initialized);

int ARMCI_Finalize(void)
{
	mutex_lock(&start_lock);
	enter(__func__);
	stop();
	mutex_unlock(&start_lock);
	return 0;
}
PROFILED(ARMCI_Finalize);

void ARMCI_Cleanup(void)
{
}

void armci_msg_init(int *argc, char ***argv)
{
	lock_for(__func__);
	we_started_mpi |= mpi_start(argc, argv);
	program_ends_mpi = mpi_is_running() && !we_started_mpi;
	start();
	mutex_unlock(&start_lock);
}

/* ARMCI may have ended already: Global Arrays ends it even if it found it running. */
void armci_msg_finalize(void)
{
	bool ends_mpi;

	lock_for(__func__);
	if (process.starts)
		stop();
	ends_mpi = !program_ends_mpi;
	mutex_unlock(&start_lock);
	/* The program's callbacks in MPI_Finalize() may call us. */
	if (ends_mpi)
		mpi_stop();
}

int armci_msg_me(void)
{
	enter(__func__);
	return process.me;
}

int armci_msg_nproc(void)
{
	enter(__func__);
	return process.nr_procs;
}

double armci_timer(void)
{
	return PAMI_Wtime(NULL);
}
