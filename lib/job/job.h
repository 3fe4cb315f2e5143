/* SPDX-License-Identifier: MIT */
/*
 * The job: this task's number, the nodes of all tasks, and collective steps through the launcher.
 * Functions return 0 or a negative errno, with the cause in error_text(). One thread calls them at
 * a time. None is a cancellation point.
 */
#ifndef LIB_JOB_JOB_H
#define LIB_JOB_JOB_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "lib/job/handover.h"

#define JOB_MAX_TASKS  (1U << 23)
#define JOB_CARD_BYTES 128

/* A task's *local rank* is its index among the tasks of its node, in the order of their numbers. */
struct job {
	unsigned int task, nr_tasks;
	unsigned int local_rank, nr_local_ranks;
	unsigned int node, nr_nodes; /* numbered in the order of their first tasks */

	/* All three are NULL in a job of one node, where a task's local rank is its number. */
	const uint32_t *node_of, *local_rank_of; /* by task */
	const uint32_t *task_at;		 /* by local rank on this node */
};

static inline bool job_is_local(const struct job *job, unsigned int task)
{
	return !job->node_of || job->node_of[task] == job->node;
}

static inline unsigned int job_local_rank_of(const struct job *job, unsigned int task)
{
	return job->local_rank_of ? job->local_rank_of[task] : task;
}

static inline unsigned int job_task_at(const struct job *job, unsigned int local_rank)
{
	return job->task_at ? job->task_at[local_rank] : local_rank;
}

/* Fills in @job from the launcher; a program started alone is a job of one. Call it once. */
int job_start(struct job *job);

/*
 * Collective: on each node, local rank 0 hands its open @files to its local peers, which get
 * close-on-exec copies. If local rank 0 has no files, it passes a negative errno as @result, and
 * every task of the job fails with the error_text() of such a task.
 */
int job_share_files(int result, struct handover_files *files);

/*
 * Collective: each task passes its own 0 or negative errno. All get 0 if all passed 0, and
 * otherwise fail, with the error_text() of a task that did.
 */
int job_agree(int result);

/*
 * Collective, and called once: stores this task's business card with the launcher, for any task to
 * look up later. A card has JOB_CARD_BYTES, and tells how to reach its task.
 */
int job_publish_card(const void *card);

/*
 * Fetches @task's card. Any thread may call this, also while the process exits: after job_finish()
 * it gives -ESHUTDOWN. It blocks for the launcher's answer, and while another thread is in a
 * collective call above.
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

/* Disconnects from the launcher as the process exits. A nonzero exit status ends the job. */
void job_finish(void);

#endif
