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

/* How long an exit waits for another thread to finish its request to the launcher. */
enum { EXIT_TIMEOUT_SECONDS = 2 };

/* A task's result in a collective step, as it travels through the launcher's store. */
struct step_outcome {
	int32_t result;
	uint32_t task;
	char text[360];
};

_Static_assert(sizeof(struct step_outcome) <= LAUNCHER_VALUE_MAX, "an outcome must fit one value");

static const struct launcher_ops *launcher; /* NULL for a program on its own */
static struct job self = { .nr_tasks = 1 };
static int appnum = -1;
static pid_t connected_pid; /* this process, for as long as the launcher listens to it */
static unsigned int nr_steps;
static unsigned char own_card[JOB_CARD_BYTES];
static bool has_card, exiting_cleanly, failing;
static atomic_bool finished;

/* Held for each request to the launcher, since a thread may look up a card as another exits. */
static struct mutex launcher_lock = MUTEX_INITIALIZER;

static int lock_launcher(void)
{
	/* Test before locking too: a thread that keeps asking must not starve the exiting one. */
	if (!finished) {
		mutex_lock(&launcher_lock);
		if (!finished)
			return 0;
		mutex_unlock(&launcher_lock);
	}
	return fail(-ESHUTDOWN, "this task is exiting, and has left its launcher");
}

static int unlock_launcher(int result)
{
	mutex_unlock(&launcher_lock);
	return result;
}

/* A forked child shares the connection, but must not use it on its parent's behalf. */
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
	deadline.tv_sec += EXIT_TIMEOUT_SECONDS;
	if (pthread_mutex_timedlock(&launcher_lock.raw, &deadline))
		return;
	launcher_lock.cancel_state = cancel_disable();
	WRITE_ONCE(connected_pid, 0);
	launcher->finalize();
	mutex_unlock(&launcher_lock);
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

/* Every collective step has a key of its own, since not all launchers can overwrite a value. */
static void next_key(char key[LAUNCHER_KEY_MAX])
{
	snprintf(key, LAUNCHER_KEY_MAX, "softmu-%u", nr_steps++);
}

static void outcome_init(struct step_outcome *outcome, int result)
{
	*outcome = (struct step_outcome){ .result = result, .task = self.task };
	if (result)
		snprintf(outcome->text, sizeof(outcome->text), "%s", error_text());
}

static int outcome_to_error(const struct step_outcome *outcome)
{
	int size = sizeof(outcome->text);

	if (!outcome->result)
		return 0;
	if (outcome->task == self.task)
		return fail(outcome->result, "%.*s", size, outcome->text);
	return fail(outcome->result, "task %u: %.*s", outcome->task, size, outcome->text);
}

/* Returns a descriptor that turns readable once all tasks have entered. */
static int agree_enter(const char *key, const struct step_outcome *own)
{
	return launcher->vote_enter(key, own->result ? own : NULL, sizeof(*own));
}

static int agree_wait(const char *key, const struct step_outcome *own)
{
	struct step_outcome other;
	bool found = false;
	int err = launcher->vote_wait(key, &other, sizeof(other), &found);

	if (own->result)
		return outcome_to_error(own);
	return err || !found ? err : outcome_to_error(&other);
}

static int agree(int result)
{
	char key[LAUNCHER_KEY_MAX];
	struct step_outcome own;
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
	return lock_launcher() ?: unlock_launcher(agree(result));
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

static int find_local_ranks(void)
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

static int finish_connect(void)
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
		err = finish_connect();
	err = err ?: find_local_ranks();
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
 * Local rank 0 serves its files from within the agreement that ends the hand-over. So it need not
 * count its clients, and does not wait for a client that cannot reach it. Closes @listener.
 */
static int serve_and_agree(int listener, const struct handover_ticket *ticket,
			   const struct handover_files *files)
{
	struct step_outcome success = { 0 }, serving;
	char key[LAUNCHER_KEY_MAX];
	int barrier, err;

	next_key(key);
	barrier = agree_enter(key, &success);
	outcome_init(&serving,
		     barrier < 0 ? barrier : handover_serve(listener, ticket, files, barrier));
	close(listener);
	err = barrier < 0 ? barrier : agree_wait(key, &success);
	/* A failure to serve does not matter if every task had got the files by then. */
	return err && serving.result ? outcome_to_error(&serving) : err;
}

static int send_files(const char *key, int result, const struct handover_files *files)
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

static int receive_files(const char *key, struct handover_files *files)
{
	struct handover_ticket ticket;
	int err = agree(0);

	if (err)
		return err;
	err = launcher_fetch(launcher, job_task_at(&self, 0), key, &ticket, sizeof(ticket));
	files->count = 0;
	err = agree(err ?: handover_receive(&ticket, files));
	if (err)
		handover_close(files);
	return err;
}

/* Two agreements: that every node has a ticket, and that every task has its node's files. */
static int share_files(int result, struct handover_files *files)
{
	char key[LAUNCHER_KEY_MAX];

	snprintf(key, sizeof(key), "softmu-ticket-%u-%u", nr_steps, self.node);
	if (self.nr_local_ranks == 1)
		return agree(result) ?: agree(0);
	return self.local_rank == 0 ? send_files(key, result, files) : receive_files(key, files);
}

int job_share_files(int result, struct handover_files *files)
{
	if (self.nr_tasks == 1)
		return result;
	return lock_launcher() ?: unlock_launcher(share_files(result, files));
}

static void card_key(char key[LAUNCHER_KEY_MAX], unsigned int task)
{
	snprintf(key, LAUNCHER_KEY_MAX, "softmu-card-%u", task);
}

static int publish_card(const void *card)
{
	char key[LAUNCHER_KEY_MAX];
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
	return lock_launcher() ?: unlock_launcher(publish_card(card));
}

static int look_up_card(unsigned int task, void *card)
{
	char key[LAUNCHER_KEY_MAX];

	if (task >= self.nr_tasks)
		return fail(-EINVAL, "a job of %u has no task %u", self.nr_tasks, task);
	if (!has_card)
		return fail(-ENOENT, "the tasks have not published their cards");
	if (task == self.task) {
		memcpy(card, own_card, sizeof(own_card));
		return 0;
	}
	card_key(key, task);
	return launcher_fetch(launcher, task, key, card, JOB_CARD_BYTES);
}

int job_look_up_card(unsigned int task, void *card)
{
	return lock_launcher() ?: unlock_launcher(look_up_card(task, card));
}
