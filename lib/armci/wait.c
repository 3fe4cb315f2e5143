// SPDX-License-Identifier: MIT
#include "lib/armci/wait.h"

#define AUDIT_NS (100 * NSEC_PER_MSEC)

/* MPI's news does not wake our context. Beside it we take naps, which double up to 6.4 ms. */
#define FIRST_NAP_NS  (200 * NSEC_PER_USEC)
#define NAP_DOUBLINGS 5

struct wait {
	condition_function *is_met;
	void *cookie;
	bool for_message; /* PAMI fails all else that waits for a process that has left */
	int sender;	  /* or ANY_PROC */
	unsigned int naps;
	int64_t next_audit;
};

/* ARMCI cannot go on without one of its processes, which may have held a mutex. */
static void mourn(pami_context_t context, void *unused, pami_task_t task)
{
	for (const struct process *level = &process; level; level = level->outer)
		for (int proc = 0; proc < level->nr_procs; proc++)
			if (level->peers[proc].task == task)
				die_of_loss();
}

void waits_start(void)
{
	must(PAMIX_Context_on_death(process.context, mourn, NULL));
}

static bool is_present(int proc)
{
	pami_task_t task = process.peers[proc].task;
	pami_result_t result = PAMIX_Task_check(process.context, task);

	if (result == PAMI_ERROR)
		die_of_loss();
	return result != PAMI_SHUTDOWN;
}

static void check_sender(int sender)
{
	if (sender != ANY_PROC) {
		if (!is_present(sender))
			die_of_departure(process.peers[sender].task);
		return;
	}
	for (int proc = 0; proc < process.nr_procs; proc++)
		if (proc != process.me && is_present(proc))
			return;
	/* A process that has always been alone is waiting for a thread of its own. */
	if (process.nr_procs > 1)
		die("no other process is left to send");
}

static void audit(struct wait *wait)
{
	int64_t now = now_ns();

	if (now < wait->next_audit)
		return;
	if (wait->next_audit)
		check_sender(wait->sender);
	wait->next_audit = now + AUDIT_NS;
}

/* Other threads' traffic may end every nap early, so the clock says when one is over. */
static void nap(struct wait *wait)
{
	int64_t left = mpi_admits_this_thread() ? FIRST_NAP_NS << wait->naps : AUDIT_NS;
	int64_t end = now_ns() + left;

	while (left > 0 && context_wait(wait->is_met, wait->cookie, left) &&
	       !wait->is_met(wait->cookie))
		left = end - now_ns();
	wait->naps += wait->naps < NAP_DOUBLINGS;
}

static noinline void wait_long(struct wait *wait)
{
	for (nap(wait); !wait->is_met(wait->cookie);) {
		if (wait->for_message)
			audit(wait);
		context_call_unlocked(mpi_advance);
		if (!wait->is_met(wait->cookie))
			nap(wait);
	}
}

/* Most waits end with the first event, and need neither the clock nor a question to MPI. */
static always_inline void run(struct wait *wait)
{
	if (is_time_to_look_around())
		context_call_unlocked(mpi_advance);
	if (wait->is_met(wait->cookie))
		return;
	context_wait(wait->is_met, wait->cookie, FIRST_NAP_NS);
	if (!wait->is_met(wait->cookie))
		wait_long(wait);
}

void wait_until(condition_function *is_met, void *cookie)
{
	run(&(struct wait){ .is_met = is_met, .cookie = cookie });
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
	run(&(struct wait){ is_set, arrived, .for_message = true, .sender = sender });
}

void look_around(void)
{
	context_poll_if_free();
	mpi_advance();
}
