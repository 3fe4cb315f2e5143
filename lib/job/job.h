/* SPDX-License-Identifier: MIT */
/*
 * Who am I, and who are the others. Functions return 0 or a negative errno, with the cause in
 * error_text(). One thread calls them at a time. None is a cancellation point.
 */
#ifndef LIB_JOB_JOB_H
#define LIB_JOB_JOB_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "lib/job/handover.h"

#define JOB_MAX_TASKS  (1U << 23)
#define JOB_CARD_BYTES 128

/* The tasks of a node have *places* there, from 0, in the order of their numbers. */
struct job {
	unsigned int task, nr_tasks;
	unsigned int place, nr_places;
	unsigned int node, nr_nodes; /* numbered in the order of their first tasks */

	/* All three are NULL in a job of one node, where a task's place is its number. */
	const uint32_t *node_of, *place_of; /* by task */
	const uint32_t *task_at;	    /* by place on this node */
};

static inline bool job_is_local(const struct job *job, unsigned int task)
{
	return !job->node_of || job->node_of[task] == job->node;
}

static inline unsigned int job_place_of(const struct job *job, unsigned int task)
{
	return job->place_of ? job->place_of[task] : task;
}

static inline unsigned int job_task_at(const struct job *job, unsigned int place)
{
	return job->task_at ? job->task_at[place] : place;
}

/* Asks the launcher; a program started alone is a job of one. Call it once. */
int job_start(struct job *job);

/*
 * Collective: on each node, the task at place 0 hands its open @files to the others there, which get
 * close-on-exec copies. If it has none to give, its @result is a negative errno, and every task of
 * the job fails, with the error_text() of a task that had none.
 */
int job_share_files(int result, struct handover_files *files);

/*
 * Collective: each task passes its own 0 or negative errno. All get 0 if all passed 0, and
 * otherwise fail, with the error_text() of a task that did.
 */
int job_agree(int result);

/* Collective, and once: leaves JOB_CARD_BYTES with the launcher, for any task to look up later. */
int job_publish_card(const void *card);

/*
 * Any thread may call this, also while the process exits: after job_finish() it gives -ESHUTDOWN.
 * It blocks for the launcher's answer, and while another thread is in a collective call above.
 */
int job_look_up_card(unsigned int task, void *card);

/* Which program of the launcher's command line this task runs, from 0; -1 if nothing says. */
int job_appnum(void);

/*
 * Asks the launcher, if there is one, to end the job with @status. Any thread may call it at any
 * time. @after_loss says that this task gives up because another one has gone.
 */
void job_abort(int status, bool after_loss);

/* Whether this task is exiting with a status that will end the job. */
bool job_is_failing(void);

/* Takes leave of the launcher as the process exits. A nonzero exit status ends the whole job. */
void job_finish(void);

#endif
