// SPDX-License-Identifier: MIT
/* The start and the end of ARMCI in a process. */
#include "lib/armci/group.h"
#include "lib/armci/mail.h"
#include "lib/armci/operation.h"
#include "lib/armci/patch.h"

struct process process;

static void meet_peers(MPI_Comm comm)
{
	pami_configuration_t facts[] = {
		{ .name = PAMI_CLIENT_TASK_ID },
		{ .name = PAMI_CLIENT_NUM_TASKS },
	};
	int *tasks = NULL;

	must(PAMI_Client_query(process.client, facts, ARRAY_SIZE(facts)));
	process.nr_procs = (int)facts[1].value.intval;
	if (comm != MPI_COMM_WORLD)
		tasks = mpi_tasks_of(comm, &process.nr_procs);
	process.peers = allocate(process.nr_procs, sizeof(*process.peers));
	for (int proc = 0; proc < process.nr_procs; proc++) {
		process.peers[proc].task = tasks ? tasks[proc] : proc;
		if (process.peers[proc].task == facts[0].value.intval)
			process.me = proc;
	}
	free(tasks);
}

static void share_locks(void)
{
	void **locks = allocate(process.nr_procs, sizeof(*locks));

	if (group_allocate(world, locks, sizeof(uint64_t)))
		die("a process has no shared memory");
	for (int proc = 0; proc < process.nr_procs; proc++) {
		struct peer *peer = &process.peers[proc];

		peer->lock = locks[proc];
		peer->mapped_lock = PAMIX_Memory_map(process.client, peer->task, peer->lock,
						     sizeof(uint64_t));
	}
	free(locks);
}

/* Without MPI, MPI_COMM_WORLD still means all the tasks. */
static int start(MPI_Comm comm, const char *call)
{
	process.call = call;
	if (process.starts++)
		return 0;
	must(PAMI_Client_create("SoftMU ARMCI", &process.client, NULL, 0));
	must(PAMI_Context_createv(process.client, NULL, 0, &process.context, 1));
	meet_peers(comm);
	domains_start();
	waits_start();
	mail_start();
	groups_start(mpi_duplicate(comm));
	share_locks();
	return 0;
}

static int stop(const char *call)
{
	enter(call);
	if (--process.starts)
		return 0;
	group_release(world, self()->lock);
	mutexes_stop();
	groups_stop();
	layouts_stop();
	must(PAMI_Context_destroyv(&process.context, 1));
	must(PAMI_Client_destroy(&process.client));
	mail_stop();
	free(process.peers);
	process = (struct process){ 0 };
	return 0;
}

int ARMCI_Init(void)
{
	return start(MPI_COMM_WORLD, __func__);
}
PROFILED(ARMCI_Init);

int ARMCI_Init_args(int *argc, char ***argv)
{
	return start(MPI_COMM_WORLD, __func__);
}
PROFILED(ARMCI_Init_args);

int ARMCI_Init_thread(int level)
{
	process.call = __func__;
	if (level < MPI_THREAD_MULTIPLE)
		return start(MPI_COMM_WORLD, __func__);
	complain("threads must take turns: ask for MPI_THREAD_SERIALIZED");
	return FAILED;
}
PROFILED(ARMCI_Init_thread);

/* Global Arrays takes this one's result for a truth value. */
int ARMCI_Init_mpi_comm(MPI_Comm comm)
{
	process.call = __func__;
	if (!mpi_is_running())
		die("MPI is not initialised");
	return comm != MPI_COMM_NULL && !start(comm, __func__);
}
PROFILED(ARMCI_Init_mpi_comm);

int ARMCI_Initialized(void)
{
	return process.starts > 0;
}
PROFILED(ARMCI_Initialized);

int ARMCI_Finalize(void)
{
	return stop(__func__);
}
PROFILED(ARMCI_Finalize);

void ARMCI_Cleanup(void)
{
}

void armci_msg_init(int *argc, char ***argv)
{
	start(MPI_COMM_WORLD, __func__);
}

void armci_msg_finalize(void)
{
	stop(__func__);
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
