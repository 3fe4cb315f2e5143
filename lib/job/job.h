/* SPDX-License-Identifier: MIT */
/*
 * Who am I, and who are the others. Functions return 0 or a negative errno, with the cause in
 * error_text(). One thread calls them at a time.
 */
#ifndef LIB_JOB_JOB_H
#define LIB_JOB_JOB_H

struct job {
	unsigned int task;
	unsigned int nr_tasks;
};

/* Asks the launcher; a program started alone is a job of one. Call it once. */
int job_start(struct job *job);

/*
 * Collective: task 0 hands the open file *@fd to all the others, which get a close-on-exec copy
 * in *@fd. If task 0 has none to give it passes a negative errno instead, and every task fails
 * with that and with task 0's error_text().
 */
int job_share_file(int *fd);

/*
 * Collective: each task passes its own 0 or negative errno. All get 0 if all passed 0, and
 * otherwise fail, with the error_text() of a task that did.
 */
int job_agree(int result);

/* Takes leave of the launcher as the process exits. A nonzero exit status ends the whole job. */
void job_finish(void);

#endif
