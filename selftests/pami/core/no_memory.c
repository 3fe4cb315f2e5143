// SPDX-License-Identifier: MIT
/*
 * Allocations fail in advances and in the library's threads. Every message, acknowledgement and
 * callback must still come, once, and no waiter may sleep through the return of memory.
 */
#include <pthread.h>
#include <stdatomic.h>

#include "selftests/support/am_collective_model.h"
#include "selftests/support/failing_malloc.h"
#include "selftests/support/job.h"
#include "selftests/support/layout.h"
#include "selftests/support/pattern.h"
#include "selftests/support/waiting.h"

#define LONG_HEADER_BYTES (40 * KIB)
#define MAX_BYTES (600 * KIB) /* more than two stages of a receive with a data function */
#define BALLAST_BYTES (3 * MIB)

static atomic_uint failure_percent;
static atomic_size_t nr_failures;
static _Thread_local bool spared; /* set while the test starts operations */

static bool must_fail(void *caller, size_t bytes)
{
	static atomic_uint_fast64_t calls;
	struct rng rng;

	if (!failure_percent || spared || !is_in_library(caller, "/libpami.so"))
		return false;
	rng = rng_for(calls++);
	if (rng_below(&rng, 100) >= failure_percent)
		return false;
	nr_failures++;
	return true;
}

static void step_starving(void)
{
	spared = false;
	step_blocking();
	spared = true;
}

static void start(void)
{
	spared = true;
	task_start(1);
	start_failing_malloc();
}

static void finish(void)
{
	failure_percent = 0;
	CHECK(task_sum(nr_failures));
	task_finish();
}

enum { PLAIN, COMBINED, STRIDED, KEPT, NR_WAYS };
enum { NR_MESSAGES = 24, BLOCK = 24, STRIDE = 40 };

struct header {
	uint64_t seed, way;
	char rest[LONG_HEADER_BYTES];
};

struct arrival {
	uint64_t seed, way;
	size_t bytes;
	char *buffer;
	pamix_message_t kept;
};

static struct layout strided;
static size_t nr_landed, nr_events;
static char *mapped_inbox; /* peers can map it, so they share the copying of what lands here */
static bool inbox_is_taken;

static void copy_by_function(void *target, void *source, size_t bytes, void *cookie)
{
	for (size_t i = 0; i < bytes; i++)
		((char *)target)[i] += ((char *)source)[i];
}

static void check_arrival(pami_context_t context, void *cookie, pami_result_t result)
{
	static char packed[MAX_BYTES];
	struct arrival *arrival = cookie;

	CHECK_OK(result);
	if (arrival->way == STRIDED)
		layout_gather(&strided, arrival->buffer, 0, arrival->bytes, packed);
	CHECK(pattern_matches(arrival->way == STRIDED ? packed : arrival->buffer, arrival->bytes,
			      arrival->seed));
	if (arrival->buffer == mapped_inbox)
		inbox_is_taken = false;
	else
		free(arrival->buffer);
	free(arrival);
	nr_landed++;
}

static pami_recv_t landing_for(struct arrival *arrival)
{
	bool mapped = arrival->way == PLAIN && !inbox_is_taken;

	inbox_is_taken |= mapped;
	arrival->buffer = mapped ? mapped_inbox : allocate(2 * arrival->bytes + STRIDE);
	return (pami_recv_t){
		.cookie = arrival,
		.local_fn = check_arrival,
		.addr = arrival->buffer,
		.type = arrival->way == STRIDED ? strided.type : PAMI_TYPE_BYTE,
		.data_fn = arrival->way == COMBINED ? copy_by_function : PAMI_DATA_COPY,
	};
}

static void on_message(pami_context_t context, void *cookie, const void *bytes_of_header,
		       size_t header_bytes, const void *data, size_t bytes, pami_endpoint_t origin,
		       pami_recv_t *recv)
{
	const struct header *header = bytes_of_header;
	struct arrival *arrival;

	CHECK(pattern_matches(header->rest, header_bytes - offsetof(struct header, rest),
			      header->seed));
	if (!recv) {
		CHECK(pattern_matches(data, bytes, header->seed));
		nr_landed++;
		return;
	}
	arrival = allocate(sizeof(*arrival));
	*arrival = (struct arrival){ .seed = header->seed, .way = header->way, .bytes = bytes };
	if (header->way == KEPT && PAMIX_Message_keep(recv, &arrival->kept) == PAMI_SUCCESS)
		CHECK_OK(PAMIX_Message_receive(context, arrival->kept,
					       (pami_recv_t[]){ landing_for(arrival) }, bytes));
	else
		*recv = landing_for(arrival);
}

static void send_random_message(struct rng *rng, struct header *header, char *data, size_t id)
{
	size_t rest = rng_below(rng, 6) ? 0 : LONG_HEADER_BYTES;
	size_t bytes = rng_below(rng, 2) ? random_size(rng, MAX_BYTES) : rng_below(rng, MAX_BYTES);
	pami_send_t send = {
		.send = { .header = { header, offsetof(struct header, rest) + rest },
			  .data = { data, bytes },
			  .dispatch = id,
			  .dest = (task.id + 1) % task.nr_tasks },
		.events = { &nr_events, count_event, count_event },
	};

	header->seed = rng_next(rng);
	header->way = rng_below(rng, NR_WAYS);
	pattern_fill(header->rest, rest, header->seed);
	pattern_fill(data, bytes, header->seed);
	CHECK_OK(PAMI_Send(task.context, &send));
}

/* While this put streams, acknowledgements to @dest queue behind it, and so need memory. */
static void put_ballast(pami_task_t dest, void *ours, void *theirs)
{
	pami_put_simple_t put = {
		.rma = { .dest = dest, .bytes = BALLAST_BYTES, .cookie = &nr_events },
		.addr = { ours, theirs },
		.put.rdone_fn = count_event,
	};

	CHECK_OK(PAMI_Put(task.context, &put));
}

static char *allocate_mapped(size_t bytes)
{
	void *memory;

	CHECK_OK(PAMIX_Memory_alloc(task.client, bytes, &memory));
	return memory;
}

static void *address_in(pami_task_t wanted, void *mine)
{
	void *found = NULL;

	for (pami_task_t owner = 0; owner < task.nr_tasks; owner++) {
		void *address = task_address_in(owner, mine);

		found = owner == wanted ? address : found;
	}
	return found;
}

static void exchange_messages(void)
{
	static struct header headers[NR_MESSAGES];
	static char ballast[2][BALLAST_BYTES], unmapped[NR_MESSAGES * MAX_BYTES];
	char *mapped, *their_ballast;
	pami_task_t previous;
	struct rng rng;

	start();
	rng = rng_for(task.id);
	previous = (task.id + task.nr_tasks - 1) % task.nr_tasks;
	strided = layout_strided(BLOCK, STRIDE, 1);
	mapped = allocate_mapped(sizeof(unmapped));
	mapped_inbox = allocate_mapped(MAX_BYTES);
	their_ballast = address_in(previous, ballast[1]);
	failure_percent = 60;
	/* Each round has an id of its own, so the messages of a sender that is ahead are held. */
	for (size_t round = 1; round <= 2 + scaled(10); round++) {
		set_handler(task.context, round, on_message, NULL, NO_HINTS);
		put_ballast(previous, ballast[0], their_ballast);
		for (size_t i = 0; i < NR_MESSAGES; i++)
			send_random_message(&rng, &headers[i],
					    (i % 2 ? mapped : unmapped) + i * MAX_BYTES, round);
		CHECK_OK(PAMI_Fence_all(task.context, count_event, &nr_events));
		STEP_UNTIL(step_starving, nr_landed >= round * NR_MESSAGES &&
						  nr_events >= round * (2 * NR_MESSAGES + 2));
		CHECK_EQ(nr_landed, round * NR_MESSAGES);
		CHECK_EQ(nr_events, round * (2 * NR_MESSAGES + 2));
	}
	layout_free(&strided);
	finish();
}

JOB_TEST(messages_and_their_callbacks_all_come, 3)
{
	exchange_messages();
}

/* Only tasks with CPUs of their own share a copy. */
JOB_TEST_WITH(also_where_both_ends_copy, 2, "SOFTMU_YIELD=off")
{
	exchange_messages();
}

/* The fetches of a long accumulate are more than a FIFO holds, so its answers queue. */
JOB_TEST(gets_and_accumulates_are_answered_once, 2)
{
	enum { NR_WORDS = 200000 };
	static uint64_t target[NR_WORDS], ones[NR_WORDS], old[NR_WORDS], got[NR_WORDS];
	pami_rma_t rma = { .bytes = sizeof(target), .cookie = &nr_events, .done_fn = count_event };
	struct layout every_other;
	void *lock, *theirs;

	start();
	every_other = layout_strided(8, 16, 1);
	rma.dest = !task.id;
	lock = address_in(rma.dest, allocate_mapped(8));
	theirs = address_in(rma.dest, target);
	for (size_t i = 0; i < NR_WORDS; i++)
		ones[i] = 1;
	failure_percent = 60;
	for (size_t round = 0; round < 2 + scaled(4); round++) {
		pami_get_typed_t get = { rma,
					 { got, theirs },
					 { PAMI_TYPE_BYTE, every_other.type } };

		CHECK_OK(PAMIX_Accumulate(task.context,
					  &(pamix_accumulate_t){ rma,
								 { ones, theirs },
								 { PAMI_TYPE_BYTE, PAMI_TYPE_BYTE },
								 PAMI_TYPE_UNSIGNED_LONG_LONG,
								 PAMI_DATA_SUM,
								 .result = old,
								 .lock = lock }));
		STEP_UNTIL(step_starving, nr_events == 2 * round + 1);
		get.rma.bytes /= 2;
		CHECK_OK(PAMI_Get_typed(task.context, &get));
		STEP_UNTIL(step_starving, nr_events == 2 * round + 2);
		for (size_t i = 0; i < NR_WORDS; i++)
			CHECK(old[i] == round && got[i / 2] == round + 1);
	}
	layout_free(&every_other);
	finish();
}

JOB_TEST(active_message_collectives_complete, 3)
{
	struct team team;

	start();
	team_open_world(&team);
	failure_percent = 60;
	for (size_t round = 0; round < 2 + scaled(6); round++)
		am_run_round(&team, 12 * round, round % 2, step_starving);
	team_close(&team);
	finish();
}

/* By then the waiter has gone to sleep, and the sender rings no more. */
static void *return_memory_late(void *unused)
{
	STEP_UNTIL(sched_yield, nr_failures);
	usleep(100000);
	failure_percent = 0;
	return NULL;
}

/* The first message has to be held, which takes memory; the second is behind it. */
JOB_TEST(a_waiter_notices_that_memory_is_back, 2)
{
	pthread_t thread;
	uint64_t *ready;

	start();
	ready = task_shared_words(1);
	set_handler(task.context, 0, count_message, &nr_landed, NO_HINTS);
	if (task.id == 1) {
		ADVANCE_UNTIL(mu_l2_load(ready));
		set_handler(task.context, 1, count_message, &nr_landed, NO_HINTS);
		CHECK_OK(send_header(task.context, 0, 1, NULL, 0));
		CHECK_OK(send_header(task.context, 0, 0, NULL, 0));
	} else {
		failure_percent = 100;
		mu_l2_store(ready, 1);
		CHECK_EQ(pthread_create(&thread, NULL, return_memory_late, NULL), 0);
		STEP_UNTIL(step_starving, nr_landed);
		CHECK_EQ(pthread_join(thread, NULL), 0);
	}
	finish();
}

JOB_TEST_MAIN
