/* SPDX-License-Identifier: MIT */
/* What can be measured. A new test is a row in tests.c, and the functions that the row names. */
#ifndef MU_PERF_TESTS_H
#define MU_PERF_TESTS_H

#include "worker.h"

/* One timed stretch of a test; the same in every task. */
struct round {
	size_t bytes;
	size_t operations;
	size_t window; /* the most operations in flight */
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
	void (*prepare)(struct worker *worker, const struct round *round);
	void (*run)(struct worker *worker, const struct round *round);
	bool (*check)(const struct worker *worker, const struct round *round);
};

/* Ends with a NULL name. */
extern const struct test tests[];

/* pattern.c */
void pattern_prepare(struct worker *worker, const struct round *round);
bool pattern_arrived(const struct worker *worker, const struct round *round, pami_task_t from);
bool pattern_check_at_responder(const struct worker *worker, const struct round *round);
bool pattern_check_at_initiator(const struct worker *worker, const struct round *round);

/* send.c */
void send_register(struct worker *worker);
void send_ping_pong(struct worker *worker, const struct round *round);
bool send_ping_pong_check(const struct worker *worker, const struct round *round);
void send_stream(struct worker *worker, const struct round *round);

/* rma.c */
void put_run(struct worker *worker, const struct round *round);
void get_run(struct worker *worker, const struct round *round);
void rmw_prepare(struct worker *worker, const struct round *round);
void rmw_run(struct worker *worker, const struct round *round);
bool rmw_check(const struct worker *worker, const struct round *round);

/* collectives.c */
void barrier_run(struct worker *worker, const struct round *round);
void broadcast_run(struct worker *worker, const struct round *round);
bool broadcast_check(const struct worker *worker, const struct round *round);
void allreduce_prepare(struct worker *worker, const struct round *round);
void allreduce_run(struct worker *worker, const struct round *round);
bool allreduce_check(const struct worker *worker, const struct round *round);

/* What the buffers must hold for any test, whatever the sizes asked for. */
enum { STREAM_WINDOW = 64, MIN_BUFFER_BYTES = STREAM_WINDOW * sizeof(unsigned long) };

#endif
