/* SPDX-License-Identifier: MIT */
/* A private copy of what the jobs show, with every count brought within its bounds. */
#ifndef TOOLS_MU_STAT_SNAPSHOT_H
#define TOOLS_MU_STAT_SNAPSHOT_H

#include "tools/mu-stat/job_file.h"
#include "tools/mu-stat/text.h"

struct filter {
	bool by_job, by_task;
	uint64_t job;
	uint32_t task;
	const char *client; /* a name or a number; NULL for all */
};

/* Lanes and reception FIFOs count at the receiver; the paths of enum mu_path at the copier. */
enum { ROUTE_LANE, ROUTE_FIFO, ROUTE_COPIED, NR_ROUTES = ROUTE_COPIED + MU_NR_PATHS };

struct traffic {
	uint64_t packets, stalls, bytes[NR_ROUTES]; /* in an interval */
	uint64_t waiting, backlog;		    /* at its end */
	double fill;				    /* of the fullest FIFO, from 0 to 1 */
};

struct task_view {
	uint32_t number, pid, state, engine_bell;
	uint64_t engine_rings;
	struct text name;
	struct text link; /* empty in a job of one node */
	uint32_t in_job; /* its number there; .number is its place on this node */
	struct mu_link_traffic between;
	struct traffic totals; /* since the task began */
};

struct fifo_view {
	uint32_t head, tail;
	uint32_t waiting, waiting_lines;
	uint64_t packets, bytes, stalls;
	bool owned; /* a lane that a sender holds */
	uint32_t owner;
};

struct injection_view {
	uint32_t claim, head, tail, waiting, backlog;
	uint64_t executed, failed;
};

struct unit_view {
	uint32_t segment, endpoint, state;
	uint64_t copied[MU_NR_PATHS];
	struct injection_view injection;
	struct fifo_view fifos[MU_NR_FIFOS];
};

struct atomic_view {
	uint32_t segment;
	uint64_t bytes, nr_words;
	struct text name;
};

/* Units and atomic segments are in the order of their segment numbers. */
struct domain_view {
	uint32_t number;
	struct text name;
	struct unit_view *units;
	struct atomic_view *atomics;
	size_t nr_units, nr_atomics;
};

/* What the driver says of a job's regions. */
struct pins_view {
	bool known;
	uint64_t bytes, refusals;
	uint64_t user_bytes, limit_bytes;
};

struct job_view {
	uint64_t id, inode;
	enum mu_backing backing;
	bool summary; /* from netlink: it has no domains, and says nothing of engines */
	struct text name;
	uint32_t size; /* in tasks. It and .shared_bytes take no notice of the filter. */
	uint64_t shared_bytes;
	uint64_t copied[MU_NR_PATHS]; /* nor do these sums */
	struct pins_view pins;
	struct task_view *tasks;
	struct domain_view *domains;
	size_t nr_tasks, nr_domains;
	struct job_file file; /* closed without SNAPSHOT_KEEP_FILES */
};

static inline bool is_same_job(const struct job_view *a, const struct job_view *b)
{
	return a->backing == b->backing && a->id == b->id && a->inode == b->inode;
}

static inline uint64_t copied_once(const struct job_view *job)
{
	return job->copied[MU_PATH_REGION] + job->copied[MU_PATH_DOORBELL];
}

static inline uint64_t copied_in_all(const struct job_view *job)
{
	return copied_once(job) + job->copied[MU_PATH_STREAMED];
}

struct snapshot {
	double seconds; /* when it was taken, on the monotonic clock */
	struct job_view *jobs;
	size_t nr_jobs;
};

/* An open file keeps a finished job's memory, so only a reader of packets asks for it. */
enum snapshot_files { SNAPSHOT_CLOSE_FILES, SNAPSHOT_KEEP_FILES };

/* Jobs that lack the filter's task or client are left out. */
void snapshot_take(struct snapshot *snapshot, const struct filter *filter,
		   enum snapshot_files files);
void snapshot_free(struct snapshot *snapshot);

/* Ends the program with an error if the filter asks for something and the snapshot is empty. */
void snapshot_require_match(const struct snapshot *snapshot, const struct filter *filter);

/* How far a ring's tail is ahead of its head, from 0 to @size. */
uint32_t ring_distance(uint32_t head, uint32_t tail, uint32_t size);

#endif
