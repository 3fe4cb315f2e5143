// SPDX-License-Identifier: MIT
/*
 * Learning how a remote task has ended. Only its local peers and the tasks connected to it see
 * that. They store it in their node's exit states, and deaths are forwarded along connections. A
 * task that hears of a death connects to the dead task itself, so a false report never closes a
 * connection to a living task.
 *
 * A task whose first connect is refused, and whose node has heard nothing, runs a query: it asks
 * the missing task's local peers one by one, and then all other tasks, until one of them knows.
 */
#include "lib/net/connection.h"

/* The wait for each reply, or a stopped task would block a query. A late report still counts. */
#define TURN_NS (250 * NSEC_PER_MSEC)

enum net_exit_state net_exit_state_of(uint32_t task)
{
	return READ_ONCE(net.exit_states->of_task[task]);
}

/* A bye outweighs a report of death, which may come from a task that merely lost its connection. */
void net_note_exit_state(uint32_t task, enum net_exit_state exit_state)
{
	uint8_t unknown = NET_VANISHED;

	if (exit_state == NET_EXITED) {
		WRITE_ONCE(net.exit_states->of_task[task], exit_state);
	} else if (exit_state == NET_DIED &&
		   try_cmpxchg(&net.exit_states->of_task[task], &unknown, exit_state)) {
		atomic_add(&net.exit_states->nr_deaths, 1); /* pairs with net_forward_deaths() */
		net.hooks->heard_of_death();
	}
}

static void send_exit_state(struct connection *conn, uint32_t task, enum net_exit_state exit_state)
{
	if (conn->state == CONN_OPEN && !conn->sent_bye && conn->task != task)
		conn_send_record(conn, RECORD_EXIT_STATE, (uint64_t)task << 8 | exit_state);
}

static void forward_death(uint32_t task)
{
	struct connection *dead = job_is_local(net.job, task) ? NULL : conn_for(task);

	net.death_forwarded[task] = true;
	for (struct connection *conn = net.conns; conn; conn = conn->next)
		send_exit_state(conn, task, NET_DIED);
	if (dead && dead->state == CONN_CLOSED && dead->exit_state == NET_VANISHED) {
		dead->exit_state = NET_DIED;
		net.hooks->gone(task, NET_DIED);
	}
}

void net_forward_deaths(void)
{
	uint32_t nr_deaths = smp_load_acquire(
		&net.exit_states->nr_deaths); /* pairs with net_note_exit_state() */

	if (nr_deaths == net.nr_deaths_forwarded || net.closed)
		return;
	net.nr_deaths_forwarded = nr_deaths;
	for (uint32_t task = 0; task < net.job->nr_tasks; task++)
		if (net_exit_state_of(task) == NET_DIED && !net.death_forwarded[task])
			forward_death(task);
}

void exit_state_send_deaths(struct connection *conn)
{
	for (uint32_t task = 0; net.nr_deaths_forwarded && task < net.job->nr_tasks; task++)
		if (net.death_forwarded[task])
			send_exit_state(conn, task, net_exit_state_of(task));
}

/* The asker found @task's port closed. A task that exits tells its local peers before that. */
static enum net_exit_state exit_state_of_gone(uint32_t task)
{
	if (!job_is_local(net.job, task))
		return net_exit_state_of(task);
	return net.hooks->has_exited(task) ? NET_EXITED : NET_DIED;
}

void exit_state_handle_record(struct connection *conn, const struct oob_record *record)
{
	uint64_t task = record->kind == RECORD_EXIT_STATE ? record->value >> 8 : record->value;

	if (task >= net.job->nr_tasks) {
		net_count(rejected, 1);
	} else if (record->kind == RECORD_EXIT_QUERY) {
		send_exit_state(conn, task, exit_state_of_gone(task));
	} else {
		if (conn->asked_about == task + 1)
			conn->asked_about = 0;
		net_note_exit_state(task, record->value & 0xff);
	}
}

/* Returns whom to ask next, or NULL to skip a task. The first of two laps asks @gone's node. */
static struct connection *next_to_ask(const struct connection *gone)
{
	const struct job *job = net.job;
	uint32_t task = (gone->task + gone->query_cursor) % job->nr_tasks;
	bool is_first_lap = gone->query_cursor < job->nr_tasks;

	if (job_is_local(job, task) ||
	    is_first_lap != (job->node_of[task] == job->node_of[gone->task]))
		return NULL;
	return conn_for(task);
}

/* A connection carries one query at a time, so that its socket never fills. */
static bool has_had_its_turn(struct connection *gone, struct connection *other, int64_t now)
{
	if (!other || other->state >= CONN_CLOSING || now - gone->turn_start_ns > TURN_NS)
		return true;
	if (gone->is_asking)
		return other->asked_about != gone->task + 1;
	if (other->state == CONN_OPEN && !other->asked_about) {
		gone->is_asking = true;
		other->asked_about = gone->task + 1;
		conn_send_record(other, RECORD_EXIT_QUERY, gone->task);
	}
	return false;
}

/* If a whole node was killed, only its tasks that had connections are known to have died. */
static bool has_dead_local_peer(uint32_t gone)
{
	for (uint32_t task = 0; task < net.job->nr_tasks; task++)
		if (net.job->node_of[task] == net.job->node_of[gone] &&
		    net_exit_state_of(task) == NET_DIED)
			return true;
	return false;
}

bool exit_state_query(struct connection *gone)
{
	int64_t now = now_ns();

	gone->exit_state = net_exit_state_of(gone->task);
	if (gone->exit_state != NET_VANISHED || net.leaving)
		return true;
	if (!gone->gone_ns) {
		gone->gone_ns = now;
		gone->turn_start_ns = now;
	}
	for (; gone->query_cursor < 2 * net.job->nr_tasks; gone->query_cursor++) {
		if (!has_had_its_turn(gone, next_to_ask(gone), now))
			return false;
		gone->is_asking = false;
		gone->turn_start_ns = now;
	}
	/* The missing task's peers wait for its last frames before they report its death. */
	if (now - gone->gone_ns <= 2 * GRACE_NS)
		return false;
	if (has_dead_local_peer(gone->task))
		gone->exit_state = NET_DIED;
	return true;
}
