// SPDX-License-Identifier: MIT
/*
 * How a task has ended is seen only by its neighbours and its contacts. They keep it in their node's
 * fates, and deaths are passed on from contact to contact. A task that hears of one calls the dead
 * task itself, so hearsay never ends a contact with a task that lives.
 *
 * A task whose first call is refused, and whose node has heard nothing, makes an *inquiry*: it asks
 * the other's neighbours one by one, and then everybody else, until somebody knows.
 */
#include "lib/net/connection.h"

/* A stopped task would hold an inquiry up. What it says later of a death still counts. */
#define TURN_NS (250 * NSEC_PER_MSEC)

enum net_fate net_known_fate(uint32_t task)
{
	return READ_ONCE(net.fates->of_task[task]);
}

/* A goodbye outweighs a report of death, which may come from a task that merely lost touch. */
void net_note_fate(uint32_t task, enum net_fate fate)
{
	uint8_t unknown = NET_VANISHED;

	if (fate == NET_EXITED) {
		WRITE_ONCE(net.fates->of_task[task], fate);
	} else if (fate == NET_DIED && try_cmpxchg(&net.fates->of_task[task], &unknown, fate)) {
		atomic_add(&net.fates->nr_deaths, 1); /* pairs with net_pass_on_deaths() */
		net.hooks->heard_of_death();
	}
}

static void tell_fate(struct contact *contact, uint32_t task, enum net_fate fate)
{
	if (contact->state == CONTACT_OPEN && !contact->said_bye && contact->task != task)
		contact_tell(contact, RECORD_FATE, (uint64_t)task << 8 | fate);
}

static void pass_on_death(uint32_t task)
{
	struct contact *dead = job_is_local(net.job, task) ? NULL : contact_for(task);

	net.passed_on[task] = true;
	for (struct contact *contact = net.contacts; contact; contact = contact->next)
		tell_fate(contact, task, NET_DIED);
	if (dead && dead->state == CONTACT_ENDED && dead->fate == NET_VANISHED) {
		dead->fate = NET_DIED;
		net.hooks->gone(task, NET_DIED);
	}
}

void net_pass_on_deaths(void)
{
	uint32_t nr_deaths =
		smp_load_acquire(&net.fates->nr_deaths); /* pairs with net_note_fate() */

	if (nr_deaths == net.nr_passed_on || net.closed)
		return;
	net.nr_passed_on = nr_deaths;
	for (uint32_t task = 0; task < net.job->nr_tasks; task++)
		if (net_known_fate(task) == NET_DIED && !net.passed_on[task])
			pass_on_death(task);
}

void fate_tell_deaths(struct contact *contact)
{
	for (uint32_t task = 0; net.nr_passed_on && task < net.job->nr_tasks; task++)
		if (net.passed_on[task])
			tell_fate(contact, task, net_known_fate(task));
}

/* The asker has found its port closed, and a task that exits tells its neighbours before that. */
static enum net_fate fate_of_gone(uint32_t task)
{
	if (!job_is_local(net.job, task))
		return net_known_fate(task);
	return net.hooks->has_exited(task) ? NET_EXITED : NET_DIED;
}

void fate_take_record(struct contact *contact, const struct record *record)
{
	uint64_t task = record->kind == RECORD_FATE ? record->value >> 8 : record->value;

	if (task >= net.job->nr_tasks) {
		net_count(rejected, 1);
	} else if (record->kind == RECORD_INQUIRY) {
		tell_fate(contact, task, fate_of_gone(task));
	} else {
		if (contact->asked_about == task + 1)
			contact->asked_about = 0;
		net_note_fate(task, record->value & 0xff);
	}
}

/* Whose turn it is, or NULL to pass. There are two laps, and the first is for its neighbours. */
static struct contact *next_to_ask(const struct contact *gone)
{
	const struct job *job = net.job;
	uint32_t task = (gone->task + gone->nr_passed) % job->nr_tasks;
	bool is_first_lap = gone->nr_passed < job->nr_tasks;

	if (job_is_local(job, task) ||
	    is_first_lap != (job->node_of[task] == job->node_of[gone->task]))
		return NULL;
	return contact_for(task);
}

/* A contact has one question at a time, so that its socket never fills. */
static bool has_had_its_turn(struct contact *gone, struct contact *other, int64_t now)
{
	if (!other || other->state >= CONTACT_ENDING || now - gone->turn_ns > TURN_NS)
		return true;
	if (gone->is_asking)
		return other->asked_about != gone->task + 1;
	if (other->state == CONTACT_OPEN && !other->asked_about) {
		gone->is_asking = true;
		other->asked_about = gone->task + 1;
		contact_tell(other, RECORD_INQUIRY, gone->task);
	}
	return false;
}

/* If its whole node was killed, only those of its tasks that had contacts are known to have died. */
static bool has_a_dead_neighbour(uint32_t gone)
{
	for (uint32_t task = 0; task < net.job->nr_tasks; task++)
		if (net.job->node_of[task] == net.job->node_of[gone] &&
		    net_known_fate(task) == NET_DIED)
			return true;
	return false;
}

bool fate_inquire(struct contact *gone)
{
	int64_t now = now_ns();

	gone->fate = net_known_fate(gone->task);
	if (gone->fate != NET_VANISHED || net.leaving)
		return true;
	if (!gone->gone_ns) {
		gone->gone_ns = now;
		gone->turn_ns = now;
	}
	for (; gone->nr_passed < 2 * net.job->nr_tasks; gone->nr_passed++) {
		if (!has_had_its_turn(gone, next_to_ask(gone), now))
			return false;
		gone->is_asking = false;
		gone->turn_ns = now;
	}
	/* Its contacts wait for its last frames before they speak of its death. */
	if (now - gone->gone_ns <= 2 * GRACE_NS)
		return false;
	if (has_a_dead_neighbour(gone->task))
		gone->fate = NET_DIED;
	return true;
}
