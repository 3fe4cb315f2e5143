// SPDX-License-Identifier: MIT
#include "lib/mu/shm/liveness.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "lib/mu/shm/bell.h"
#include "lib/mu/shm/node.h"

#define PERIOD_NS (250 * NSEC_PER_MSEC)

int64_t mu_liveness_period(void)
{
	return mu_node.backing->sees_deaths || mu_node.job.nr_local_ranks == 1 ? -1 : PERIOD_NS;
}

static bool has_robust_mutexes(void)
{
	size_t bytes;
	void *head;

	return !syscall(SYS_get_robust_list, 0, &head, &bytes);
}

static struct flock record_of(uint32_t local_rank)
{
	return (struct flock){ .l_type = F_WRLCK,
			       .l_whence = SEEK_SET,
			       .l_start = local_rank,
			       .l_len = 1 };
}

void mu_liveness_start(void)
{
	struct mu_shared_task *self = &mu_node.shared->tasks[mu_node.job.local_rank];
	struct flock record = record_of(mu_node.job.local_rank);
	pthread_mutexattr_t attributes;

	if (mu_liveness_period() < 0)
		return;
	self->uses_record_lock = !has_robust_mutexes() && !fcntl(mu_node.fd, F_SETLK, &record);
	if (self->uses_record_lock)
		return;
	pthread_mutexattr_init(&attributes);
	pthread_mutexattr_setpshared(&attributes, PTHREAD_PROCESS_SHARED);
	pthread_mutexattr_setrobust(&attributes, PTHREAD_MUTEX_ROBUST);
	pthread_mutex_init(&self->liveness_mutex, &attributes);
	pthread_mutexattr_destroy(&attributes);
	pthread_mutex_lock(&self->liveness_mutex);
}

static void publish_end(uint32_t local_rank)
{
	struct mu_task_status *status = &mu_node.status->tasks[local_rank];
	uint32_t running = MU_TASK_RUNNING;

	try_cmpxchg(&status->state, &running, MU_TASK_DEAD); /* pairs with mu_task_state() */
	smp_store_release(&status->ended, 1); /* DEPART, pairs with mu_task_has_ended() */
	mu_announce_exit();
}

/* If the task that detects a death dies before announcing it, the next check detects both. */
static void check_task(uint32_t local_rank)
{
	uint32_t task = job_task_at(&mu_node.job, local_rank);
	struct mu_shared_task *other = &mu_node.shared->tasks[local_rank];
	struct flock record = record_of(local_rank);

	if (mu_task_state(task) == MU_TASK_ABSENT || mu_task_has_ended(task))
		return;
	if (other->uses_record_lock) {
		if (!fcntl(mu_node.fd, F_GETLK, &record) && record.l_type == F_UNLCK)
			publish_end(local_rank);
	} else if (pthread_mutex_trylock(&other->liveness_mutex) == EOWNERDEAD) {
		publish_end(local_rank);
		pthread_mutex_unlock(&other->liveness_mutex);
	}
}

bool mu_liveness_has_ended(uint32_t task)
{
	if (mu_liveness_period() >= 0 && task != mu_node.job.task && mu_is_local(task))
		check_task(mu_local_rank(task));
	return mu_task_has_ended(task);
}

void mu_liveness_check(void)
{
	uint32_t *checks = &mu_node.shared->liveness_checks;
	static uint32_t checks_seen;
	static int64_t next_ns;
	int64_t now;

	if (mu_liveness_period() < 0)
		return;
	now = now_ns();
	if (now < next_ns)
		return;
	next_ns = now + PERIOD_NS * 3 / 4;
	if (!try_cmpxchg(checks, &checks_seen, checks_seen + 1))
		return;
	checks_seen++;
	for (uint32_t local_rank = 0; local_rank < mu_node.job.nr_local_ranks; local_rank++)
		if (local_rank != mu_node.job.local_rank)
			check_task(local_rank);
}
