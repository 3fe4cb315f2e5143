// SPDX-License-Identifier: MIT
/*
 * Initialisation and finalisation. Initialising again among the processes of the current world only
 * raises a count. Initialising among other processes makes a new world, and suspends the current
 * one until the new one is finalised.
 */
#include "lib/armci/group.h"
#include "lib/armci/messages.h"
#include "lib/armci/operation.h"
#include "lib/armci/strided.h"
#include "lib/util/cancel.h"

struct armci_process process;
_Thread_local struct armci_thread this_thread;

/* This lock is held through each initialisation and finalisation, and guards the flags below. */
static struct mutex init_lock = MUTEX_INITIALIZER;
static bool we_started_mpi, program_ends_mpi;

/*
 * The sum of .nr_inits over all worlds. ARMCI_Initialized() reads it without the lock, because the
 * lock's holder may be calling from a callback of MPI.
 */
static int total_inits;

static void join_job(void)
{
	pami_configuration_t attributes[] = {
		{ .name = PAMI_CLIENT_TASK_ID },
		{ .name = PAMI_CLIENT_NUM_TASKS },
	};
	void *lock;

	must(PAMI_Client_create("SoftMU ARMCI", &process.client, NULL, 0));
	must(PAMI_Context_createv(process.client, NULL, 0, &process.context, 1));
	must(PAMI_Client_query(process.client, attributes, ARRAY_SIZE(attributes)));
	must(PAMIX_Memory_alloc(process.client, sizeof(*process.lock), &lock));
	process.task = attributes[0].value.intval;
	process.nr_tasks = attributes[1].value.intval;
	process.lock = lock;
	waits_start();
	messages_start();
}

/* libpami's destructors run after this one, and stop the engine only if no client is left. */
static void __attribute__((destructor)) leave_job(void)
{
	if (!mutex_trylock(&init_lock))
		return;
	if (process.client && !process.nr_inits)
		PAMI_Client_destroy(&process.client);
	mutex_unlock(&init_lock);
}

static void push_world(void)
{
	struct armci_process *outer = allocate(1, sizeof(*outer));

	*outer = process;
	process.outer = outer;
	process.nr_inits = 0;
	process.nr_nodes = 0;
	process.world = NULL;
	process.mutexes = NULL;
}

/* With NULL for @tasks, the world is all the tasks. */
static void init_peers(const int *tasks, int count)
{
	process.nr_procs = tasks ? count : (int)process.nr_tasks;
	process.peers = allocate(process.nr_procs, sizeof(*process.peers));
	for (int proc = 0; proc < process.nr_procs; proc++) {
		process.peers[proc].task = tasks ? tasks[proc] : proc;
		if (process.peers[proc].task == process.task)
			process.me = proc;
	}
}

static void allgather_locks(void)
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
	/* Duplicate first, since MPI's attribute callbacks may use the current world. */
	MPI_Comm copy = mpi_duplicate(comm);

	if (!process.client)
		join_job();
	push_world();
	init_peers(tasks, count);
	domains_start();
	groups_start(copy);
	allgather_locks();
}

static void close_world(void)
{
	struct armci_process *outer = process.outer;

	fence_all();
	context_lock();
	messages_flush();
	context_unlock();
	group_barrier(process.world);
	context_lock();
	messages_discard();
	strided_cache_clear();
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

static void count_init(void)
{
	WRITE_ONCE(process.nr_inits, process.nr_inits + 1);
	/* STARTED, pairs with ARMCI_Initialized(). */
	smp_store_release(&total_inits, total_inits + 1);
}

/* Without MPI, MPI_COMM_WORLD still means all the tasks. */
static void start(void)
{
	if (!process.nr_inits)
		open_world(MPI_COMM_WORLD, NULL, 0);
	count_init();
}

static void start_among(MPI_Comm comm)
{
	int count, *tasks = mpi_tasks_of(comm, &count);

	/* All ranks must agree, since some of them may have suspended the matching world. */
	if (!mpi_all_true(comm, is_the_world(tasks, count)))
		open_world(comm, tasks, count);
	count_init();
	free(tasks);
}

static void stop(void)
{
	WRITE_ONCE(total_inits, total_inits - 1);
	if (process.nr_inits > 1)
		WRITE_ONCE(process.nr_inits, process.nr_inits - 1);
	else
		close_world();
}

static void enter_init(const char *call)
{
	this_thread.call = call;
	mutex_lock(&init_lock);
	mpi_find();
}

static int start_for(const char *call)
{
	enter_init(call);
	start();
	mutex_unlock(&init_lock);
	return 0;
}

int ARMCI_Init(void)
{
	return start_for(__func__);
}
PROFILED(ARMCI_Init);

int ARMCI_Init_args(int *argc, char ***argv)
{
	enter_init(__func__);
	we_started_mpi |= mpi_start(argc, argv);
	start();
	mutex_unlock(&init_lock);
	return 0;
}
PROFILED(ARMCI_Init_args);

int ARMCI_Init_thread(int level)
{
	return start_for(__func__);
}
PROFILED(ARMCI_Init_thread);

/* Global Arrays reads the result of this call as a boolean, so success is 1. */
int ARMCI_Init_mpi_comm(MPI_Comm comm)
{
	enter_init(__func__);
	if (!mpi_is_running())
		die("MPI is not initialised");
	if (comm != MPI_COMM_NULL)
		start_among(comm);
	mutex_unlock(&init_lock);
	return comm != MPI_COMM_NULL;
}
PROFILED(ARMCI_Init_mpi_comm);

int ARMCI_Initialized(void)
{
	return smp_load_acquire(&total_inits) > 0; /* pairs with STARTED */
}
PROFILED(ARMCI_Initialized);

int ARMCI_Finalize(void)
{
	mutex_lock(&init_lock);
	enter(__func__);
	stop();
	mutex_unlock(&init_lock);
	return 0;
}
PROFILED(ARMCI_Finalize);

void ARMCI_Cleanup(void)
{
}

void armci_msg_init(int *argc, char ***argv)
{
	enter_init(__func__);
	we_started_mpi |= mpi_start(argc, argv);
	program_ends_mpi = mpi_is_running() && !we_started_mpi;
	start();
	mutex_unlock(&init_lock);
}

/* ARMCI may be finalised already: Global Arrays finalises it even if it did not initialise it. */
void armci_msg_finalize(void)
{
	bool ends_mpi;

	enter_init(__func__);
	if (process.nr_inits)
		stop();
	ends_mpi = !program_ends_mpi;
	mutex_unlock(&init_lock);
	/* We unlock first, since the program's callbacks in MPI_Finalize() may call us. */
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
