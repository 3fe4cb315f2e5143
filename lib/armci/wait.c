// SPDX-License-Identifier: MIT
#include "lib/armci/wait.h"

#define AUDIT_NS (100 * NSEC_PER_MSEC)

/* MPI's news does not wake our context. Beside it we take naps, which double up to 6.4 ms. */
#define FIRST_NAP_NS  (200 * NSEC_PER_USEC)
#define NAP_DOUBLINGS 5

/* ARMCI cannot go on without one of its processes, which may have held a mutex. */
static void mourn(pami_context_t context, void *unused, pami_task_t task)
{
	for (int proc = 0; proc < process.nr_procs; proc++)
		if (process.peers[proc].task == task)
			die_of_loss(task, "died");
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
		die_of_loss(task, "died");
	return result != PAMI_SHUTDOWN;
}

static void check_sender(int sender)
{
	if (sender != ANY_PROC) {
		if (!is_present(sender))
			die_of_loss(process.peers[sender].task, "left");
		return;
	}
	for (int proc = 0; proc < process.nr_procs; proc++)
		if (proc != process.me && is_present(proc))
			return;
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

void wait_more(struct wait *wait)
{
	int64_t nap = mpi_is_running() ? FIRST_NAP_NS << wait->naps : AUDIT_NS;
	pami_result_t result = PAMIX_Context_wait(process.context, (double)nap / NSEC_PER_SEC);

	if (result != PAMI_EAGAIN) {
		must(result);
		count_poll();
		return;
	}
	wait->naps += wait->naps < NAP_DOUBLINGS;
	mpi_advance();
	if (wait->for_message)
		audit(wait);
}

void set_flag(pami_context_t context, void *flag, pami_result_t result)
{
	must(result);
	*(bool *)flag = true;
}

void wait_for_flag(const bool *flag)
{
	struct wait wait = { 0 };

	while (!*flag)
		wait_more(&wait);
}

void look_around(void)
{
	pami_result_t result = PAMIX_Context_poll(process.context, 1);

	if (result != PAMI_EAGAIN)
		must(result);
	mpi_advance();
}
