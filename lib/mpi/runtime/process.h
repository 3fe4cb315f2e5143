/* SPDX-License-Identifier: MIT */
/* What MPI_Init() finds out. It is constant until MPI_Finalize(). */
#ifndef LIB_MPI_RUNTIME_PROCESS_H
#define LIB_MPI_RUNTIME_PROCESS_H

#include "lib/mpi/runtime/error.h"

enum stage { STAGE_UNBORN, STAGE_RUNNING, STAGE_FINALIZED };

struct process {
	enum stage stage;
	bool threaded; /* MPI_THREAD_MULTIPLE: below that, nothing is locked */
	pami_client_t client;
	uint32_t task, nr_tasks; /* our rank in MPI_COMM_WORLD, and its size */
	uint32_t node;		 /* the first task of our node */
	uint32_t nr_channels;	 /* the same in every task */
	int appnum;		 /* negative if the launcher gives none */
	int thread_level;
	pthread_t main_thread;
};

extern struct process process __attribute__((visibility("hidden")));

/* The lookup of a communicator covers this check. */
int refuse_stage(void) __attribute__((cold));

static always_inline int check_running(void)
{
	return likely(process.stage == STAGE_RUNNING) ? MPI_SUCCESS : failure(refuse_stage());
}

/* A thread may wait for another's MPI_Init() by asking, so this pairs with STAGE in init.c. */
static inline enum stage process_stage(void)
{
	return smp_load_acquire(&process.stage);
}

int process_host_name(char *name, int *length);
double process_clock_tick(void);

/* These three are in init.c, above all that they start and stop. @provided may be NULL. */
int process_init(int required, int *provided, const char *call);
int process_finalize(const char *call); /* raises its own error, while there is a handler */
void process_abort(int errorcode) __attribute__((noreturn));

#endif
