// SPDX-License-Identifier: MIT
#include "lib/mu/vigil.h"

#include <errno.h>

#include "lib/mu/departure.h"
#include "lib/mu/node.h"

#define PERIOD_NS (250 * NSEC_PER_MSEC)

int64_t mu_vigil_period(void)
{
	return mu_node.backing->sees_deaths || mu_node.job.nr_places == 1 ? -1 : PERIOD_NS;
}

void mu_vigil_begin(void)
{
	pthread_mutex_t *life = &mu_node.commons->tasks[mu_node.job.place].life;
	pthread_mutexattr_t attributes;

	if (mu_vigil_period() < 0)
		return;
	pthread_mutexattr_init(&attributes);
	pthread_mutexattr_setpshared(&attributes, PTHREAD_PROCESS_SHARED);
	pthread_mutexattr_setrobust(&attributes, PTHREAD_MUTEX_ROBUST);
	pthread_mutex_init(life, &attributes);
	pthread_mutexattr_destroy(&attributes);
	pthread_mutex_lock(life);
}

/* Should the finder die too before it has told anyone, the next one finds both. */
static void look_at(uint32_t place)
{
	uint32_t task = job_task_at(&mu_node.job, place);
	struct mu_task_status *status = &mu_node.status->tasks[place];
	pthread_mutex_t *life = &mu_node.commons->tasks[place].life;

	if (mu_task_state(task) == MU_TASK_ABSENT || mu_task_has_ended(task) ||
	    pthread_mutex_trylock(life) != EOWNERDEAD)
		return;
	if (mu_task_state(task) == MU_TASK_RUNNING)
		WRITE_ONCE(status->state, MU_TASK_DEAD);
	smp_store_release(&status->ended, 1); /* DEPART, pairs with mu_task_has_ended() */
	mu_announce_departure();
	pthread_mutex_unlock(life);
}

void mu_vigil_look(void)
{
	static int64_t next_ns;
	int64_t now;

	if (mu_vigil_period() < 0)
		return;
	now = now_ns();
	if (now < next_ns)
		return;
	next_ns = now + PERIOD_NS * 3 / 4;
	for (uint32_t place = 0; place < mu_node.job.nr_places; place++)
		if (place != mu_node.job.place)
			look_at(place);
}
