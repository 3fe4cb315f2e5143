/* SPDX-License-Identifier: MIT */
/* A PMI-1 client. Functions return 0 or a negative errno, with the cause in error_text(). */
#ifndef LIB_JOB_PMI_H
#define LIB_JOB_PMI_H

#include "lib/job/job.h"
#include "lib/job/pmi_line.h"

struct pmi {
	int fd;
	char kvs_name[PMI_KVS_NAME_MAX];
	struct pmi_input input;
};

/* With PMI_PORT, the step before pmi_init(): trades the launcher's @id for a place in the job. */
int pmi_introduce(struct pmi *pmi, int id, struct job *job);

int pmi_init(struct pmi *pmi);
int pmi_finalize(struct pmi *pmi);

/*
 * Publishes up to PMI_BYTES_MAX bytes, which other tasks can get after the next barrier.
 * -EEXIST if the launcher refuses, as some do when the key has a value.
 */
enum { PMI_BYTES_MAX = PMI_VALUE_MAX / 2 - 1 };
int pmi_put(struct pmi *pmi, const char *key, const void *bytes, size_t size);

/* Fetches exactly @size bytes, or sets *@found to false, which is no error. */
int pmi_get(struct pmi *pmi, const char *key, void *bytes, size_t size, bool *found);

/* A barrier in two halves. Between them, pmi->fd turns readable once all tasks have entered. */
int pmi_barrier_enter(struct pmi *pmi);
int pmi_barrier_wait(struct pmi *pmi);

#endif
