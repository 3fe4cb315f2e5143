/* SPDX-License-Identifier: MIT */
/* What can be measured. A new test is a row in tests.c, and the functions that the row names. */
#ifndef MU_PERF_TESTS_H
#define MU_PERF_TESTS_H

#include "tools/mu-perf/worker.h"

/* One timed stretch of a test; the same in every task. */
struct round {
	size_t bytes;
	size_t operations;
	size_t window; /* the most operations in flight */
	size_t threads; /* each of which makes all the operations */
	uint64_t serial; /* varies the data, so that an earlier round's cannot pass the check */
};

/* Every task calls each of the functions, with barriers in between. Only run() is timed. */
struct test {
	const char *name;
	const char *summary;
	size_t unit; /* sizes are rounded up to a multiple; 0 if the test has only fixed_bytes */
	size_t fixed_bytes;
	size_t window;
	bool round_trip; /* an operation goes there and back, and is reported as two */
	bool threaded; /* runs in one task, with one thread and then with several */
	bool collective;
	pami_xfer_type_t kind; /* of a collective */
	size_t (*span)(const struct worker *worker,
		       size_t bytes); /* of a buffer, if above @bytes */
	void (*begin)(struct worker *worker); /* before the first round of the first size */
	void (*end)(struct worker *worker);
	void (*prepare)(struct worker *worker, const struct round *round);
	void (*run)(struct worker *worker, const struct round *round);
	bool (*check)(const struct worker *worker, const struct round *round);
};

/* Ends with a NULL name. */
extern const struct test tests[];

/* pattern.c. In each round a task has an endless pattern, and @offset is a place in that. */
void pattern_write(void *buffer, const struct round *round, pami_task_t task, size_t offset,
		   size_t bytes);
bool pattern_matches(const void *buffer, const struct round *round, pami_task_t task, size_t offset,
		     size_t bytes);
void pattern_prepare(struct worker *worker, const struct round *round);
bool pattern_arrived(const struct worker *worker, const struct round *round, pami_task_t from);
bool pattern_check_at_responder(const struct worker *worker, const struct round *round);
bool pattern_check_at_initiator(const struct worker *worker, const struct round *round);

/* send.c */
void send_register(struct worker *worker);
void send_ping_pong(struct worker *worker, const struct round *round);
bool send_ping_pong_check(const struct worker *worker, const struct round *round);
void send_stream(struct worker *worker, const struct round *round);
void send_strided(struct worker *worker, const struct round *round);

/* strided.c */
size_t strided_span(const struct worker *worker, size_t bytes);
void strided_begin(struct worker *worker);
void strided_end(struct worker *worker);
void strided_prepare(struct worker *worker, const struct round *round);
bool strided_check_at_responder(const struct worker *worker, const struct round *round);
bool strided_check_at_initiator(const struct worker *worker, const struct round *round);

/* threads.c */
void threads_begin(struct worker *worker);
void threads_end(struct worker *worker);
void threads_prepare(struct worker *worker, const struct round *round);
void threads_run(struct worker *worker, const struct round *round);
bool threads_check(const struct worker *worker, const struct round *round);
size_t threads_cores(const struct worker *worker, size_t threads); /* that so many run on */

/* rma.c */
void put_run(struct worker *worker, const struct round *round);
void get_run(struct worker *worker, const struct round *round);
void put_strided(struct worker *worker, const struct round *round);
void get_strided(struct worker *worker, const struct round *round);
void rmw_prepare(struct worker *worker, const struct round *round);
void rmw_run(struct worker *worker, const struct round *round);
bool rmw_check(const struct worker *worker, const struct round *round);

/* armci.c */
void armci_begin(struct worker *worker);
void armci_end(struct worker *worker);
void armci_puts(struct worker *worker, const struct round *round);
void armci_gets(struct worker *worker, const struct round *round);

/* collectives.c */
void collective_repeat(struct worker *worker, const struct round *round, pami_collective_t command);
void barrier_run(struct worker *worker, const struct round *round);
void broadcast_run(struct worker *worker, const struct round *round);
bool broadcast_check(const struct worker *worker, const struct round *round);
size_t members_span(const struct worker *worker, size_t bytes);
void gather_prepare(struct worker *worker, const struct round *round);
void gather_run(struct worker *worker, const struct round *round);
bool gather_check(const struct worker *worker, const struct round *round);
void allgather_run(struct worker *worker, const struct round *round);
bool allgather_check(const struct worker *worker, const struct round *round);
void scatter_prepare(struct worker *worker, const struct round *round);
void scatter_run(struct worker *worker, const struct round *round);
bool scatter_check(const struct worker *worker, const struct round *round);
void alltoall_run(struct worker *worker, const struct round *round);
bool alltoall_check(const struct worker *worker, const struct round *round);

/* reductions.c */
void sum_prepare(struct worker *worker, const struct round *round);
void allreduce_run(struct worker *worker, const struct round *round);
bool allreduce_check(const struct worker *worker, const struct round *round);
void reduce_run(struct worker *worker, const struct round *round);
bool reduce_check(const struct worker *worker, const struct round *round);
void scan_run(struct worker *worker, const struct round *round);
bool scan_check(const struct worker *worker, const struct round *round);

/* What the buffers must hold for any test, whatever the sizes asked for. */
enum { STREAM_WINDOW = 64, MIN_BUFFER_BYTES = STREAM_WINDOW * sizeof(unsigned long) };

#endif
