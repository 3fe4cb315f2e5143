// SPDX-License-Identifier: MIT
#include "selftests/support/task.h"

#include <dirent.h>
#include <fcntl.h>
#include <linux/capability.h>
#include <sched.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <unistd.h>

enum { WAIT_SECONDS = 60, POLLS_PER_YIELD = 128, LINGER_POLLS = 1000 };
enum { GUEST_SLOWDOWN = 16, SANITIZER_SLOWDOWN = 4 };

struct task task;

void check_result(pami_result_t result, pami_result_t wanted, const char *call, const char *file,
		  int line)
{
	char text[512] = "";

	if (result == wanted)
		return;
	if (result != PAMI_SUCCESS)
		PAMI_Error_text(text, sizeof(text));
	fprintf(stderr, "%s:%d: failed in task %u: %s gave %d, not %d. %s\n", file, line, task.id,
		call, result, wanted, text);
	exit(1);
}

pami_attribute_value_t task_attribute(pami_attribute_name_t name)
{
	pami_configuration_t query = { .name = name };

	CHECK_OK(PAMI_Client_query(task.client, &query, 1));
	return query.value;
}

size_t dispatch_attribute(pami_context_t context, size_t dispatch, pami_attribute_name_t name)
{
	pami_configuration_t query = { .name = name };

	CHECK_OK(PAMI_Dispatch_query(context, dispatch, &query, 1));
	return query.value.intval;
}

pami_algorithm_t first_algorithm(pami_client_t client, pami_xfer_type_t type)
{
	pami_algorithm_t algorithm;
	pami_geometry_t world;

	CHECK_OK(PAMI_Geometry_world(client, &world));
	CHECK_OK(PAMI_Geometry_algorithms_query(world, type, &algorithm, NULL, 1, NULL, NULL, 0));
	return algorithm;
}

void task_create_contexts(size_t nr_contexts)
{
	CHECK_OK(PAMI_Context_createv(task.client, NULL, 0, task.contexts, nr_contexts));
	task.nr_contexts = nr_contexts;
	task.context = task.contexts[0];
	task.barrier = first_algorithm(task.client, PAMI_XFER_BARRIER);
	task.broadcast = first_algorithm(task.client, PAMI_XFER_BROADCAST);
	task.allreduce = first_algorithm(task.client, PAMI_XFER_ALLREDUCE);
}

void task_start(size_t nr_contexts)
{
	CHECK_OK(PAMI_Client_create("selftest", &task.client, NULL, 0));
	task.id = task_attribute(PAMI_CLIENT_TASK_ID).intval;
	task.nr_tasks = task_attribute(PAMI_CLIENT_NUM_TASKS).intval;
	if (nr_contexts)
		task_create_contexts(nr_contexts);
}

void task_stop(void)
{
	if (task.nr_contexts)
		CHECK_OK(PAMI_Context_destroyv(task.contexts, task.nr_contexts));
	task.nr_contexts = 0;
	task.context = NULL;
	CHECK_OK(PAMI_Client_destroy(&task.client));
}

void task_finish(void)
{
	task_barrier();
	task_stop();
}

pami_endpoint_t endpoint_of(pami_task_t id, size_t offset)
{
	pami_endpoint_t endpoint;

	CHECK_OK(PAMI_Endpoint_create(task.client, id, offset, &endpoint));
	return endpoint;
}

void set_handler(pami_context_t context, size_t dispatch, pami_dispatch_p2p_function handler,
		 void *cookie, pami_dispatch_hint_t hints)
{
	pami_dispatch_callback_function function = { .p2p = handler };

	CHECK_OK(PAMI_Dispatch_set(context, dispatch, function, cookie, hints));
}

pami_result_t send_header(pami_context_t context, pami_endpoint_t dest, size_t dispatch,
			  const void *header, size_t bytes)
{
	pami_send_immediate_t send = {
		.header = { (void *)header, bytes },
		.dispatch = dispatch,
		.dest = dest,
	};

	return PAMI_Send_immediate(context, &send);
}

void count_event(pami_context_t context, void *cookie, pami_result_t result)
{
	CHECK_OK(result);
	++*(size_t *)cookie;
}

void count_message(pami_context_t context, void *cookie, const void *header, size_t header_bytes,
		   const void *data, size_t data_bytes, pami_endpoint_t origin, pami_recv_t *recv)
{
	CHECK(data && !recv);
	++*(size_t *)cookie;
}

void wait_step(struct wait *wait, pami_context_t contexts[], size_t count)
{
	pami_result_t result = count ? PAMI_Context_advancev(contexts, count, 1) : PAMI_EAGAIN;
	time_t now = time(NULL);

	if (result != PAMI_EAGAIN)
		CHECK_OK(result);
	else if (++wait->idle_polls % POLLS_PER_YIELD == 0)
		sched_yield();
	if (!wait->start)
		wait->start = now;
	if (now - wait->start <= WAIT_SECONDS)
		return;
	fprintf(stderr, "%s:%d: failed in task %u: waited %d s for %s\n", wait->file, wait->line,
		task.id, WAIT_SECONDS, wait->condition);
	exit(1);
}

void task_linger(void)
{
	size_t polls = scaled(LINGER_POLLS);

	ADVANCE_UNTIL(polls-- == 0);
}

void task_collective(pami_xfer_t *xfer)
{
	static size_t collective_done;

	collective_done = 0;
	xfer->cb_done = count_event;
	xfer->cookie = &collective_done;
	CHECK_OK(PAMI_Collective(task.context, xfer));
	ADVANCE_UNTIL(collective_done);
}

void task_barrier(void)
{
	task_collective(&(pami_xfer_t){ .algorithm = task.barrier });
}

void task_broadcast(pami_task_t root, void *buffer, size_t bytes)
{
	pami_xfer_t xfer = { .algorithm = task.broadcast };

	xfer.cmd.xfer_broadcast = (pami_broadcast_t){ root, buffer, PAMI_TYPE_BYTE, bytes };
	task_collective(&xfer);
}

uint64_t task_sum(uint64_t mine)
{
	uint64_t sum = 0;
	pami_xfer_t xfer = {
		.algorithm = task.allreduce,
		.cmd.xfer_allreduce = {
			.sndbuf = (char *)&mine, .stype = PAMI_TYPE_UNSIGNED_LONG_LONG,
			.rcvbuf = (char *)&sum, .rtype = PAMI_TYPE_UNSIGNED_LONG_LONG,
			.stypecount = 1, .rtypecount = 1, .op = PAMI_DATA_SUM,
		},
	};

	task_collective(&xfer);
	return sum;
}

void *task_address_in(pami_task_t owner, void *mine)
{
	task_broadcast(owner, &mine, sizeof(mine));
	return mine;
}

static uint64_t *words_in_file(size_t count)
{
	static size_t used;
	size_t page = getpagesize(), bytes = (count * sizeof(uint64_t) / page + 1) * page;
	int fd = open(getenv("SELFTEST_WORDS") ?: "", O_RDWR | O_CLOEXEC);
	uint64_t *words;

	CHECK(fd >= 0 && used + bytes <= JOB_WORDS_BYTES);
	words = mmap(NULL, bytes, PROT_READ | PROT_WRITE, MAP_SHARED, fd, (off_t)used);
	CHECK(words != MAP_FAILED);
	close(fd);
	used += bytes;
	return words;
}

uint64_t *task_shared_words(size_t count)
{
	static unsigned int serial;
	uint64_t *words;
	char key[32];

	snprintf(key, sizeof(key), "selftest %u", serial++);
	if (test_nodes() && task.nr_tasks > 1)
		words = words_in_file(count);
	else
		CHECK_OK(PAMIX_L2_alloc(task.client, key, count, &words));
	/* They last only while somebody has them. */
	if (task.nr_contexts)
		task_barrier();
	return words;
}

size_t count_entries(const char *path)
{
	DIR *folder = opendir(path);
	size_t count = 0;

	CHECK(folder);
	while (readdir(folder))
		count++;
	closedir(folder);
	return count;
}

void limit_locked_memory(size_t bytes)
{
	struct __user_cap_header_struct header = { .version = _LINUX_CAPABILITY_VERSION_3 };
	struct __user_cap_data_struct sets[2];

	CHECK_EQ(setrlimit(RLIMIT_MEMLOCK, &(struct rlimit){ bytes, bytes }), 0);
	CHECK_EQ(syscall(SYS_capget, &header, sets), 0);
	sets[CAP_TO_INDEX(CAP_IPC_LOCK)].effective &= ~CAP_TO_MASK(CAP_IPC_LOCK);
	CHECK_EQ(syscall(SYS_capset, &header, sets), 0);
}

void *allocate(size_t bytes)
{
	void *memory = calloc(1, bytes ?: 1);

	CHECK(memory);
	return memory;
}

size_t scaled(size_t count)
{
	size_t slowdown = getenv("MU_VM_MODULE") || test_emulator() ? GUEST_SLOWDOWN : 1;

#if defined(__SANITIZE_ADDRESS__) || defined(__SANITIZE_THREAD__)
	slowdown = soak_is_asked_for() ? slowdown : SANITIZER_SLOWDOWN;
#endif
	return (count + slowdown - 1) / slowdown;
}
