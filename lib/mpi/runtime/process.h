/* SPDX-License-Identifier: MIT */
/* What MPI_Init() finds out. It is constant until MPI_Finalize(). */
#ifndef LIB_MPI_RUNTIME_PROCESS_H
#define LIB_MPI_RUNTIME_PROCESS_H

#include "lib/mpi/runtime/error.h"

enum process_state { STATE_UNINITIALIZED, STATE_RUNNING, STATE_FINALIZED };

struct process {
	enum process_state state;
	bool threaded; /* the level is MPI_THREAD_MULTIPLE */
	bool oversubscribed; /* the node has more tasks than CPUs, so an idle poll yields */
	bool has_gpu; /* buffers may be on a device */
	bool all_have_gpus;
	intptr_t address_floor; /* 0, or with .has_gpu the highest address: see is_address() */
	pami_client_t client;
	uint32_t task, nr_tasks; /* our rank in MPI_COMM_WORLD, and its size */
	uint32_t node;		 /* the first task of our node */
	uint32_t nr_vcis;	 /* the same in every task */
	int appnum;		 /* negative if the launcher gives none */
	int thread_level;
	pthread_t main_thread;
};

extern struct process process __attribute__((visibility("hidden")));

/* A call that looks up a communicator needs no check_running(): the lookup fails instead. */
int refuse_state(void) __attribute__((cold));

static always_inline int check_running(void)
{
	return likely(process.state == STATE_RUNNING) ? MPI_SUCCESS : failure(refuse_state());
}

/* A thread may poll for another's MPI_Init(), so this pairs with STATE in init.c. */
static inline enum process_state process_get_state(void)
{
	return smp_load_acquire(&process.state);
}

int process_host_name(char *name, int *length);
double process_clock_tick(void);

/* These three are in init.c, above all that they start and stop. @provided may be NULL. */
int process_init(int required, int *provided, const char *call);
int process_finalize(const char *call); /* raises its own error, while there is a handler */
void process_abort(int errorcode) __attribute__((noreturn));

#endif
