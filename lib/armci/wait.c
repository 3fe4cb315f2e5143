// SPDX-License-Identifier: MIT
#include "lib/armci/wait.h"

#define LIVENESS_CHECK_NS (100 * NSEC_PER_MSEC)

/*
 * MPI's traffic does not wake our context, so a thread that may call MPI sleeps in short naps and
 * advances MPI between them. The naps double in length, up to 6.4 ms.
 */
#define FIRST_NAP_NS  (200 * NSEC_PER_USEC)
#define NAP_DOUBLINGS 5

struct armci_wait {
	condition_function *is_met;
	void *cookie;
	bool for_message; /* PAMI itself fails any other wait for an exited process */
	int sender;	  /* may be ANY_PROC */
	unsigned int naps;
	int64_t next_check;
};

/* ARMCI cannot go on without one of its processes, which may have held a mutex. */
static void handle_death(pami_context_t context, void *unused, pami_task_t task)
{
	for (const struct armci_process *world = &process; world; world = world->outer)
		for (int proc = 0; proc < world->nr_procs; proc++)
			if (world->peers[proc].task == task)
				die_of_peer_failure();
}

void waits_start(void)
{
	must(PAMIX_Context_on_death(process.context, handle_death, NULL));
}

static bool is_running(int proc)
{
	pami_task_t task = process.peers[proc].task;
	pami_result_t result = PAMIX_Task_check(process.context, task);

	if (result == PAMI_ERROR)
		die_of_peer_failure();
	return result != PAMI_SHUTDOWN;
}

static void check_sender(int sender)
{
	if (sender != ANY_PROC) {
		if (!is_running(sender))
			die_of_peer_exit(process.peers[sender].task);
		return;
	}
	for (int proc = 0; proc < process.nr_procs; proc++)
		if (proc != process.me && is_running(proc))
			return;
	/* A process that has always been alone is waiting for a thread of its own. */
	if (process.nr_procs > 1)
		die("no other process is left to send");
}

static void check_liveness(struct armci_wait *wait)
{
	int64_t now = now_ns();

	if (now < wait->next_check)
		return;
	if (wait->next_check)
		check_sender(wait->sender);
	wait->next_check = now + LIVENESS_CHECK_NS;
}

/* Other threads' traffic may end context_wait() early, so the clock decides when a nap ends. */
static void nap(struct armci_wait *wait)
{
	int64_t left = mpi_is_callable() ? FIRST_NAP_NS << wait->naps : LIVENESS_CHECK_NS;
	int64_t end = now_ns() + left;

	while (left > 0 && context_wait(wait->is_met, wait->cookie, left) &&
	       !wait->is_met(wait->cookie))
		left = end - now_ns();
	wait->naps += wait->naps < NAP_DOUBLINGS;
}

static noinline void wait_long(struct armci_wait *wait)
{
	for (nap(wait); !wait->is_met(wait->cookie);) {
		if (wait->for_message)
			check_liveness(wait);
		context_call_unlocked(mpi_advance);
		if (!wait->is_met(wait->cookie))
			nap(wait);
	}
}

/* Most waits end with the first event, and so neither read the clock nor call MPI. */
static always_inline void run_wait(struct armci_wait *wait)
{
	if (advance_is_due())
		context_call_unlocked(mpi_advance);
	if (wait->is_met(wait->cookie))
		return;
	context_wait(wait->is_met, wait->cookie, FIRST_NAP_NS);
	if (!wait->is_met(wait->cookie))
		wait_long(wait);
}

void wait_until(condition_function *is_met, void *cookie)
{
	run_wait(&(struct armci_wait){ .is_met = is_met, .cookie = cookie });
}

void set_flag(pami_context_t context, void *flag, pami_result_t result)
{
	must(result);
	*(bool *)flag = true;
}

static bool is_set(void *flag)
{
	return *(bool *)flag;
}

void wait_for_flag(bool *flag)
{
	wait_until(is_set, flag);
}

void wait_for_message(bool *arrived, int sender)
{
	run_wait(&(struct armci_wait){ is_set, arrived, .for_message = true, .sender = sender });
}

void advance_all(void)
{
	context_poll_if_free();
	mpi_advance();
}
