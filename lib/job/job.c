// SPDX-License-Identifier: MIT
#include "lib/job/job.h"

#include <errno.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

#include "lib/job/detect.h"
#include "lib/job/handover.h"
#include "lib/job/hostnames.h"
#include "lib/job/placement.h"
#include "lib/util/base.h"
#include "lib/util/cancel.h"
#include "lib/util/error.h"

/* How long an exit waits for another thread to finish its talk with the launcher. */
enum { EXIT_PATIENCE_SECONDS = 2 };

/* A task's result in a collective step, as it travels through the launcher's store. */
struct outcome {
	int32_t result;
	uint32_t task;
	char text[360];
};

_Static_assert(sizeof(struct outcome) <= PROTOCOL_VALUE_MAX, "an outcome must fit one value");

static const struct protocol *launcher; /* NULL for a program on its own */
static struct job self = { .nr_tasks = 1 };
static int appnum = -1;
static pid_t connected_pid; /* this process, for as long as the launcher listens to it */
static unsigned int nr_steps;
static unsigned char own_card[JOB_CARD_BYTES];
static bool has_card, exiting_cleanly, failing;
static atomic_bool finished;

/* Held for each talk with the launcher, since a thread may look up a card as another exits. */
static struct mutex talk_lock = MUTEX_INITIALIZER;

static int begin_talk(void)
{
	/* Look first too: a thread that asks again and again must not keep the exit from the lock. */
	if (!finished) {
		mutex_lock(&talk_lock);
		if (!finished)
			return 0;
		mutex_unlock(&talk_lock);
	}
	return fail(-ESHUTDOWN, "this task is exiting, and has left its launcher");
}

static int end_talk(int result)
{
	mutex_unlock(&talk_lock);
	return result;
}

/* A forked child shares the connection, but must not speak in its parent's name. */
static bool is_connected(void)
{
	return smp_load_acquire(&connected_pid) == getpid(); /* pairs with CONNECT */
}

void job_abort(int status, bool after_loss)
{
	if (is_connected())
		launcher->abort(status, after_loss);
}

/*
 * Launchers end the job when a task goes without finalizing, which is what a failure should do.
 * The exit handler and the library's destructor run in either order; the later one acts.
 */
static void finalize_if_due(void)
{
	struct timespec deadline;

	if (!exiting_cleanly || !finished || !is_connected())
		return;
	clock_gettime(CLOCK_REALTIME, &deadline);
	deadline.tv_sec += EXIT_PATIENCE_SECONDS;
	if (pthread_mutex_timedlock(&talk_lock.raw, &deadline))
		return;
	talk_lock.cancel_state = cancel_disable();
	WRITE_ONCE(connected_pid, 0);
	launcher->finalize();
	mutex_unlock(&talk_lock);
}

static void note_exit_status(int status, void *unused)
{
	exiting_cleanly = (status & 0xff) == 0;
	WRITE_ONCE(failing, !exiting_cleanly);
	finalize_if_due();
}

bool job_is_failing(void)
{
	return READ_ONCE(failing);
}

void job_finish(void)
{
	finished = true;
	finalize_if_due();
}

/* Every collective step has a key of its own, since not all launchers can overwrite one. */
static void next_key(char key[PROTOCOL_KEY_MAX])
{
	snprintf(key, PROTOCOL_KEY_MAX, "softmu-%u", nr_steps++);
}

static void outcome_init(struct outcome *outcome, int result)
{
	*outcome = (struct outcome){ .result = result, .task = self.task };
	if (result)
		snprintf(outcome->text, sizeof(outcome->text), "%s", error_text());
}

static int outcome_adopt(const struct outcome *outcome)
{
	int size = sizeof(outcome->text);

	if (!outcome->result)
		return 0;
	if (outcome->task == self.task)
		return fail(outcome->result, "%.*s", size, outcome->text);
	return fail(outcome->result, "task %u: %.*s", outcome->task, size, outcome->text);
}

/* Returns a descriptor that turns readable once all tasks have entered. */
static int agree_enter(const char *key, const struct outcome *own)
{
	return launcher->vote_enter(key, own->result ? own : NULL, sizeof(*own));
}

static int agree_wait(const char *key, const struct outcome *own)
{
	struct outcome other;
	bool found = false;
	int err = launcher->vote_wait(key, &other, sizeof(other), &found);

	if (own->result)
		return outcome_adopt(own);
	return err || !found ? err : outcome_adopt(&other);
}

static int agree(int result)
{
	char key[PROTOCOL_KEY_MAX];
	struct outcome own;
	int barrier;

	outcome_init(&own, result);
	next_key(key);
	barrier = agree_enter(key, &own);
	return barrier < 0 ? barrier : agree_wait(key, &own);
}

int job_agree(int result)
{
	if (self.nr_tasks == 1)
		return result;
	return begin_talk() ?: end_talk(agree(result));
}

static int locate(uint32_t *hosts)
{
	int err = launcher->locate(hosts, self.nr_tasks);

	if (err != -ENODATA)
		return err;
	err = agree(hostnames_publish(launcher, self.task));
	err = err ?: agree(self.task ? 0 : hostnames_number(launcher, hosts, self.nr_tasks));
	return err ?: hostnames_fetch(launcher, hosts, self.nr_tasks);
}

static int find_places(void)
{
	uint32_t *hosts;
	int err;

	if (self.nr_tasks > JOB_MAX_TASKS)
		return fail(-E2BIG, "the launcher started %u tasks, but a job has at most %u",
			    self.nr_tasks, JOB_MAX_TASKS);
	hosts = calloc(self.nr_tasks, sizeof(*hosts));
	if (!hosts)
		return fail(-ENOMEM, "no memory for the nodes of %u tasks", self.nr_tasks);
	err = launcher && self.nr_tasks > 1 ? locate(hosts) : 0;
	err = err ?: placement_fill(&self, hosts);
	free(hosts);
	return err;
}

static int greet_launcher(void)
{
	smp_store_release(&connected_pid, getpid()); /* CONNECT, pairs with is_connected() */
	if (on_exit(note_exit_status, NULL))
		return fail(-ENOMEM, "no memory for an exit handler");
	return launcher->get_appnum(&appnum);
}

int job_start(struct job *job)
{
	int cancel_state = cancel_disable();
	int err = launcher_connect(&launcher, &self);

	if (!err && launcher)
		err = greet_launcher();
	err = err ?: find_places();
	if (!err)
		*job = self;
	cancel_restore(cancel_state);
	return err;
}

int job_appnum(void)
{
	return appnum;
}

/*
 * The giver serves from within the agreement that closes the hand-over. So it need not count the
 * takers, and does not wait for one who cannot reach it. Closes @listener.
 */
static int serve_and_agree(int listener, const struct handover_ticket *ticket,
			   const struct handover_files *files)
{
	struct outcome success = { 0 }, serving;
	char key[PROTOCOL_KEY_MAX];
	int barrier, err;

	next_key(key);
	barrier = agree_enter(key, &success);
	outcome_init(&serving,
		     barrier < 0 ? barrier : handover_serve(listener, ticket, files, barrier));
	close(listener);
	err = barrier < 0 ? barrier : agree_wait(key, &success);
	/* If serving broke down only after everyone had the file, all is well. */
	return err && serving.result ? outcome_adopt(&serving) : err;
}

static int give_files(const char *key, int result, const struct handover_files *files)
{
	struct handover_ticket ticket;
	int listener = result ?: handover_listen(&ticket);
	int err;

	if (listener < 0)
		return agree(listener);
	err = agree(launcher->put(key, &ticket, sizeof(ticket)));
	if (!err)
		return serve_and_agree(listener, &ticket, files);
	close(listener);
	return err;
}

static int take_files(const char *key, struct handover_files *files)
{
	struct handover_ticket ticket;
	int err = agree(0);

	if (err)
		return err;
	err = protocol_fetch(launcher, job_task_at(&self, 0), key, &ticket, sizeof(ticket));
	files->count = 0;
	err = agree(err ?: handover_take(&ticket, files));
	if (err)
		handover_close(files);
	return err;
}

/* Two agreements: that every node has a ticket, and that every task has its node's files. */
static int share_files(int result, struct handover_files *files)
{
	char key[PROTOCOL_KEY_MAX];

	snprintf(key, sizeof(key), "softmu-ticket-%u-%u", nr_steps, self.node);
	if (self.nr_places == 1)
		return agree(result) ?: agree(0);
	return self.place == 0 ? give_files(key, result, files) : take_files(key, files);
}

int job_share_files(int result, struct handover_files *files)
{
	if (self.nr_tasks == 1)
		return result;
	return begin_talk() ?: end_talk(share_files(result, files));
}

static void card_key(char key[PROTOCOL_KEY_MAX], unsigned int task)
{
	snprintf(key, PROTOCOL_KEY_MAX, "softmu-card-%u", task);
}

static int publish_card(const void *card)
{
	char key[PROTOCOL_KEY_MAX];
	int err;

	if (has_card)
		return fail(-EEXIST, "this task has published its card already");
	card_key(key, self.task);
	memcpy(own_card, card, sizeof(own_card));
	err = self.nr_tasks > 1 ? agree(launcher->put(key, card, JOB_CARD_BYTES)) : 0;
	has_card = !err;
	return err;
}

int job_publish_card(const void *card)
{
	return begin_talk() ?: end_talk(publish_card(card));
}

static int look_up_card(unsigned int task, void *card)
{
	char key[PROTOCOL_KEY_MAX];

	if (task >= self.nr_tasks)
		return fail(-EINVAL, "a job of %u has no task %u", self.nr_tasks, task);
	if (!has_card)
		return fail(-ENOENT, "the tasks have not published their cards");
	if (task == self.task) {
		memcpy(card, own_card, sizeof(own_card));
		return 0;
	}
	card_key(key, task);
	return protocol_fetch(launcher, task, key, card, JOB_CARD_BYTES);
}

int job_look_up_card(unsigned int task, void *card)
{
	return begin_talk() ?: end_talk(look_up_card(task, card));
}
