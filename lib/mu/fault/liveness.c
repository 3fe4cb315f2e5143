// SPDX-License-Identifier: MIT
#include "lib/mu/fault/liveness.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "lib/mu/shm/bell.h"
#include "lib/mu/shm/node.h"

#define PERIOD_NS (250 * NSEC_PER_MSEC)

int64_t mu_vigil_period(void)
{
	return mu_node.backing->sees_deaths || mu_node.job.nr_places == 1 ? -1 : PERIOD_NS;
}

static bool has_robust_mutexes(void)
{
	size_t bytes;
	void *head;

	return !syscall(SYS_get_robust_list, 0, &head, &bytes);
}

static struct flock record_of(uint32_t place)
{
	return (struct flock){ .l_type = F_WRLCK,
			       .l_whence = SEEK_SET,
			       .l_start = place,
			       .l_len = 1 };
}

void mu_vigil_begin(void)
{
	struct mu_commons_task *self = &mu_node.commons->tasks[mu_node.job.place];
	struct flock record = record_of(mu_node.job.place);
	pthread_mutexattr_t attributes;

	if (mu_vigil_period() < 0)
		return;
	self->locks_record = !has_robust_mutexes() && !fcntl(mu_node.fd, F_SETLK, &record);
	if (self->locks_record)
		return;
	pthread_mutexattr_init(&attributes);
	pthread_mutexattr_setpshared(&attributes, PTHREAD_PROCESS_SHARED);
	pthread_mutexattr_setrobust(&attributes, PTHREAD_MUTEX_ROBUST);
	pthread_mutex_init(&self->life, &attributes);
	pthread_mutexattr_destroy(&attributes);
	pthread_mutex_lock(&self->life);
}

static void publish_end(uint32_t place)
{
	struct mu_task_status *status = &mu_node.status->tasks[place];
	uint32_t running = MU_TASK_RUNNING;

	try_cmpxchg(&status->state, &running, MU_TASK_DEAD); /* pairs with mu_task_state() */
	smp_store_release(&status->ended, 1); /* DEPART, pairs with mu_task_has_ended() */
	mu_announce_departure();
}

/* Should the finder die too before it has told anyone, the next one finds both. */
static void look_at(uint32_t place)
{
	uint32_t task = job_task_at(&mu_node.job, place);
	struct mu_commons_task *other = &mu_node.commons->tasks[place];
	struct flock record = record_of(place);

	if (mu_task_state(task) == MU_TASK_ABSENT || mu_task_has_ended(task))
		return;
	if (other->locks_record) {
		if (!fcntl(mu_node.fd, F_GETLK, &record) && record.l_type == F_UNLCK)
			publish_end(place);
	} else if (pthread_mutex_trylock(&other->life) == EOWNERDEAD) {
		publish_end(place);
		pthread_mutex_unlock(&other->life);
	}
}

void mu_vigil_look(void)
{
	uint32_t *looks = &mu_node.commons->vigil_looks;
	static uint32_t looks_seen;
	static int64_t next_ns;
	int64_t now;

	if (mu_vigil_period() < 0)
		return;
	now = now_ns();
	if (now < next_ns)
		return;
	next_ns = now + PERIOD_NS * 3 / 4;
	if (!try_cmpxchg(looks, &looks_seen, looks_seen + 1))
		return;
	looks_seen++;
	for (uint32_t place = 0; place < mu_node.job.nr_places; place++)
		if (place != mu_node.job.place)
			look_at(place);
}
