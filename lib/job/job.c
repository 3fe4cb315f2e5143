// SPDX-License-Identifier: MIT
#include "lib/job/job.h"

#include <errno.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "lib/job/error.h"
#include "lib/job/handover.h"
#include "lib/job/launcher.h"
#include "lib/job/pmi.h"

/* A task's result in a collective step, as it travels through the launcher's store. */
struct outcome {
	int32_t result;
	uint32_t task;
	char text[360];
};

struct offer {
	struct outcome outcome;
	struct handover_ticket ticket;
};

_Static_assert(sizeof(struct offer) <= PMI_BYTES_MAX, "an offer must fit one PMI value");

static struct pmi pmi = { .fd = -1 };
static struct job self = { .nr_tasks = 1 };
static unsigned int nr_steps;
static bool exiting_cleanly, finished;

/*
 * Hydra ends the job when a task goes without finalizing, which is what a failure should do.
 * The exit handler and the library's destructor run in either order; the later one acts.
 */
static void finalize_if_due(void)
{
	if (!exiting_cleanly || !finished || pmi.fd < 0)
		return;
	pmi_finalize(&pmi);
	close(pmi.fd);
	pmi.fd = -1;
}

static void note_exit_status(int status, void *unused)
{
	exiting_cleanly = (status & 0xff) == 0;
	finalize_if_due();
}

void job_finish(void)
{
	finished = true;
	finalize_if_due();
}

int job_start(struct job *job)
{
	int err = launcher_connect(&pmi, &self);

	if (!err && pmi.fd >= 0) {
		if (on_exit(note_exit_status, NULL))
			return fail(-ENOMEM, "no memory for an exit handler");
		err = pmi_init(&pmi);
	}
	if (!err)
		*job = self;
	return err;
}

/* Every collective step has a key of its own, since not all launchers can overwrite one. */
static void next_key(char key[PMI_KEY_MAX])
{
	snprintf(key, PMI_KEY_MAX, "softmu-%u", nr_steps++);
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

/* Only tasks that failed write, all to one key, so that everyone has just one to read. */
static int agree_enter(const char *key, const struct outcome *own)
{
	int err = own->result ? pmi_put(&pmi, key, own, sizeof(*own)) : 0;

	return err && err != -EEXIST ? err : pmi_barrier_enter(&pmi);
}

static int agree_wait(const char *key, const struct outcome *own)
{
	struct outcome other;
	bool found = false;
	int err = pmi_barrier_wait(&pmi);

	if (own->result)
		return outcome_adopt(own);
	err = err ?: pmi_get(&pmi, key, &other, sizeof(other), &found);
	return err || !found ? err : outcome_adopt(&other);
}

int job_agree(int result)
{
	char key[PMI_KEY_MAX];
	struct outcome own;

	if (self.nr_tasks == 1)
		return result;
	outcome_init(&own, result);
	next_key(key);
	return agree_enter(key, &own) ?: agree_wait(key, &own);
}

/*
 * Task 0 serves from within the agreement that closes the hand-over. So it need not count the
 * takers, and does not wait for one who cannot reach it. Closes @listener.
 */
static int serve_and_agree(int listener, const struct handover_ticket *ticket, int file)
{
	struct outcome success = { 0 }, serving;
	char key[PMI_KEY_MAX];
	int err;

	next_key(key);
	err = agree_enter(key, &success);
	outcome_init(&serving, err ?: handover_serve(listener, ticket, file, pmi.fd));
	close(listener);
	err = err ?: agree_wait(key, &success);
	/* If serving broke down only after everyone had the file, all is well. */
	return err && serving.result ? outcome_adopt(&serving) : err;
}

static int give_file(const char *key, int file)
{
	struct offer offer = { 0 };
	int listener = file < 0 ? file : handover_listen(&offer.ticket);
	int err;

	outcome_init(&offer.outcome, listener < 0 ? listener : 0);
	err = pmi_put(&pmi, key, &offer, sizeof(offer));
	err = err ?: pmi_barrier_enter(&pmi) ?: pmi_barrier_wait(&pmi);
	if (listener < 0)
		return outcome_adopt(&offer.outcome);
	if (!err)
		return serve_and_agree(listener, &offer.ticket, file);
	close(listener);
	return err;
}

static int take_file(const char *key, int *fd)
{
	struct offer offer;
	bool found = false;
	int file, err;

	err = pmi_barrier_enter(&pmi) ?: pmi_barrier_wait(&pmi);
	err = err ?: pmi_get(&pmi, key, &offer, sizeof(offer), &found);
	if (err)
		return err;
	if (!found)
		return fail(-EPROTO, "task 0 offered no file; do all tasks use one libpami?");
	if (offer.outcome.result)
		return outcome_adopt(&offer.outcome);

	file = handover_take(&offer.ticket);
	err = job_agree(file < 0 ? file : 0);
	if (!err)
		*fd = file;
	else if (file >= 0)
		close(file);
	return err;
}

int job_share_file(int *fd)
{
	char key[PMI_KEY_MAX];

	if (self.nr_tasks == 1)
		return *fd < 0 ? *fd : 0;
	next_key(key);
	return self.task == 0 ? give_file(key, *fd) : take_file(key, fd);
}
