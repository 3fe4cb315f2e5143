/* SPDX-License-Identifier: MIT */
/* What most tasks of a test job need from libpami. Whatever goes wrong in here ends the task. */
#ifndef SELFTESTS_SUPPORT_TASK_H
#define SELFTESTS_SUPPORT_TASK_H

#include <pamix.h>
#include <stdbool.h>
#include <time.h>

#include "selftests/support/check.h"

#define ARRAY_LENGTH(array) (sizeof(array) / sizeof((array)[0]))
#define KIB ((size_t)1024)
#define MIB (KIB * KIB)
#define MAX_CONTEXTS 64
#define NO_HINTS ((pami_dispatch_hint_t){ 0 })

extern struct task {
	pami_client_t client;
	pami_task_t id;
	size_t nr_tasks;
	pami_context_t context; /* the first one */
	pami_context_t contexts[MAX_CONTEXTS];
	size_t nr_contexts;
	pami_algorithm_t barrier, broadcast, allreduce; /* on the world */
} task;

/* Fills in task. With no contexts, task_create_contexts() may follow later. */
void task_start(size_t nr_contexts);
void task_create_contexts(size_t nr_contexts);

/* Destroys the contexts and the client: at once, or after a barrier. */
void task_stop(void);
void task_finish(void);

#define CHECK_OK(call) check_result(call, PAMI_SUCCESS, #call, __FILE__, __LINE__)
#define CHECK_RESULT(call, wanted) check_result(call, wanted, #call, __FILE__, __LINE__)
void check_result(pami_result_t result, pami_result_t wanted, const char *call, const char *file,
		  int line);

pami_attribute_value_t task_attribute(pami_attribute_name_t name);
size_t dispatch_attribute(pami_context_t context, size_t dispatch, pami_attribute_name_t name);
pami_algorithm_t first_algorithm(pami_client_t client, pami_xfer_type_t type);
pami_endpoint_t endpoint_of(pami_task_t id, size_t offset);
void set_handler(pami_context_t context, size_t dispatch, pami_dispatch_p2p_function handler,
		 void *cookie, pami_dispatch_hint_t hints);

/* PAMI_Send_immediate() of a header alone. */
pami_result_t send_header(pami_context_t context, pami_endpoint_t dest, size_t dispatch,
			  const void *header, size_t bytes);

/* A callback, and a handler of immediate messages, that add one to the size_t at @cookie. */
void count_event(pami_context_t context, void *cookie, pami_result_t result);
void count_message(pami_context_t context, void *cookie, const void *header, size_t header_bytes,
		   const void *data, size_t data_bytes, pami_endpoint_t origin, pami_recv_t *recv);

/*
 * Waits. One that lasts too long fails, and says where. Now and then they yield the CPU, since the
 * library cannot know of a test's threads. COMPUTE_UNTIL() never enters the library.
 */
struct wait {
	const char *condition;
	const char *file;
	int line;
	unsigned int idle_polls;
	time_t start;
};

void wait_step(struct wait *wait, pami_context_t contexts[], size_t count);

/* Callbacks change the condition. Were it bare, clang would warn that the loop cannot end. */
static inline bool not_yet(bool condition)
{
	return !condition;
}

#define ADVANCEV_UNTIL(contexts, count, condition)					\
	for (struct wait wait_ = { #condition, __FILE__, __LINE__, 0, 0 }; not_yet(condition);)	\
		wait_step(&wait_, contexts, count)
#define ADVANCE_UNTIL(condition) ADVANCEV_UNTIL(task.contexts, task.nr_contexts, condition)
#define COMPUTE_UNTIL(condition) ADVANCEV_UNTIL(NULL, 0, condition)

/* Advances for a while, so that what must not happen has its chance. */
void task_linger(void);

/* Collectives on the world. They advance all of the task's contexts until they are done. */
void task_collective(pami_xfer_t *xfer);
void task_barrier(void);
void task_broadcast(pami_task_t root, void *buffer, size_t bytes);
uint64_t task_sum(uint64_t mine);

/* What task @owner passed as @mine. */
void *task_address_in(pami_task_t owner, void *mine);

/* Zeroed words that all tasks share, for signals that need no advance. */
uint64_t *task_shared_words(size_t count);

/* Of a folder, with "." and "..". */
size_t count_entries(const char *path);

/* For root too. Call it before there are threads, since each has its own capabilities. */
void limit_locked_memory(size_t bytes);

/* Zeroed memory; never NULL. */
void *allocate(size_t bytes);

/* @count, or a small part of it in a guest, or under an emulator or a sanitizer. */
size_t scaled(size_t count);

#endif
