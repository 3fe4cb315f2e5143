// SPDX-License-Identifier: MIT
/* The library's threads: their stacks, in a program with much static TLS, and their end. */
#include <dlfcn.h>
#include <pthread.h>
#include <stdatomic.h>
#include <sys/resource.h>

#include "selftests/support/job.h"
#include "selftests/support/layout.h"
#include "selftests/support/waiting.h"

#define TLS_BYTES (3 * MIB)
#define TLS_RESERVE "GLIBC_TUNABLES=glibc.rtld.optional_static_tls=4000000"

_Thread_local char ballast[TLS_BYTES];
static size_t least_stack_bytes = SIZE_MAX;

int pthread_create(pthread_t *thread, const pthread_attr_t *attributes, void *(*run)(void *),
		   void *argument)
{
	__typeof__(pthread_create) *next = dlsym(RTLD_NEXT, "pthread_create");
	size_t bytes;

	if (attributes && !pthread_attr_getstacksize(attributes, &bytes) &&
	    bytes < least_stack_bytes)
		least_stack_bytes = bytes;
	return next(thread, attributes, run, argument);
}

/* It goes down page by page, so that it cannot step over the guard. */
static pami_result_t use_a_deep_stack(pami_context_t context, void *done)
{
	volatile char frame[7 * MIB];

	for (size_t at = sizeof(frame); at; at -= KIB)
		frame[at - 1] = 1;
	*(atomic_bool *)done = frame[KIB - 1];
	return PAMI_SUCCESS;
}

static void run_on_the_communication_thread(void)
{
	pami_result_t (*enable)(pami_context_t context, int event);
	pami_extension_t extension;
	atomic_bool done = false;
	pami_work_t work;

	CHECK_OK(PAMI_Extension_open(task.client, "EXT_async_progress", &extension));
	enable = PAMI_Extension_symbol(extension, "enable");
	CHECK_OK(PAMI_Context_post(task.context, &work, use_a_deep_stack, &done));
	CHECK_OK(enable(task.context, 0));
	COMPUTE_UNTIL(done);
}

/* Its deepest work is an accumulate that fetches, with a layout. */
static void run_on_the_engine(void)
{
	enum { NR_WORDS = 10000 };
	static uint64_t target[2 * NR_WORDS], source[NR_WORDS] = { 5 }, old[NR_WORDS];
	struct layout every_other = layout_strided(8, 16, 1);
	uint64_t *finished = task_shared_words(1);
	size_t done = 0;
	pamix_accumulate_t accumulate = {
		.rma = { .dest = 1, .bytes = sizeof(source), .cookie = &done, .done_fn = count_event },
		.addr = { source, task_address_in(1, target) },
		.type = { PAMI_TYPE_BYTE, every_other.type },
		.element = PAMI_TYPE_UNSIGNED_LONG_LONG,
		.function = PAMI_DATA_SUM,
		.result = old,
	};
	void *lock;

	CHECK_OK(PAMIX_Memory_alloc(task.client, 8, &lock));
	accumulate.lock = task_address_in(1, lock);
	if (task.id == 0) {
		CHECK_OK(PAMIX_Accumulate(task.context, &accumulate));
		ADVANCE_UNTIL(done);
		mu_l2_store(finished, 1);
	}
	COMPUTE_UNTIL(mu_l2_load(finished));
	CHECK_EQ(target[0], task.id ? 5 : 0);
	layout_free(&every_other);
}

JOB_BODY(use_the_stacks)
{
	task_start(1);
	/* A sanitizer may have TLS of its own, of up to a megabyte. */
	CHECK(getenv("GLIBC_TUNABLES") || least_stack_bytes < TLS_BYTES + 3 * MIB / 2);
	run_on_the_engine();
	run_on_the_communication_thread();
	task_stop();
}

static int run_with_stack_limit(rlim_t bytes, const char *environment)
{
	struct rlimit limit;

	CHECK_EQ(getrlimit(RLIMIT_STACK, &limit), 0);
	limit.rlim_cur = bytes < limit.rlim_max ? bytes : limit.rlim_max;
	CHECK_EQ(setrlimit(RLIMIT_STACK, &limit), 0);
	return job_run("use_the_stacks", 2, environment);
}

TEST(stacks_suffice_under_any_limit)
{
	unsetenv("GLIBC_TUNABLES");
	EXPECT_EQ(0, run_with_stack_limit(RLIM_INFINITY, NULL));
	EXPECT_EQ(0, run_with_stack_limit(8 * MIB, NULL));
	EXPECT_EQ(0, run_with_stack_limit(8 * MIB, TLS_RESERVE));
	EXPECT_EQ(0, run_with_stack_limit(256 * KIB, NULL));
}

static size_t threads_at_exit;

static ssize_t await_threads(void *cookie, const char *data, size_t bytes)
{
	/* A thread that has been joined may still be listed for a moment. */
	for (int tries = 0; count_entries("/proc/self/task") != threads_at_exit; tries++) {
		if (tries == 5000)
			_exit(1);
		usleep(1000);
	}
	return (ssize_t)bytes;
}

/* exit() flushes streams last, after the destructors of all libraries. */
static void expect_threads_at_exit(size_t count)
{
	static FILE *stream;

	stream = fopencookie(NULL, "w", (cookie_io_functions_t){ .write = await_threads });
	CHECK(stream);
	fputc('.', stream);
	threads_at_exit = count;
}

/* A leak checker would report its memory. */
NODE_TEST(the_engine_ends_at_exit_once_no_client_is_left, 2)
{
	task_start(1);
	expect_threads_at_exit(count_entries("/proc/self/task") - 1);
	task_finish();
}

/* Its end would tell the peers that the task can write nothing more. */
NODE_TEST(the_engine_stays_while_there_is_a_client, 2)
{
	task_start(1);
	expect_threads_at_exit(count_entries("/proc/self/task"));
	task_barrier();
}

JOB_TEST_MAIN
