// SPDX-License-Identifier: MIT
/* Joining the job on a backing that all tasks agree on, and leaving it at exit. */
#include "lib/mu/gpu/gpu.h"
#include "lib/mu/shm/node.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "lib/mu/progress/drain.h"
#include "lib/mu/progress/engine.h"
#include "lib/mu/remote/remote.h"
#include "lib/mu/shm/memfd.h"
#include "lib/mu/shm/oversubscription.h"
#include "lib/util/cancel.h"
#include "lib/util/error.h"

struct mu_node mu_node = { .fd = -1 };

static pthread_once_t start_once = PTHREAD_ONCE_INIT;
static bool launched, started;
static int start_result;
static char start_error[512];

int mu_segment_alloc(uint32_t segment, uint64_t bytes)
{
	return mu_node.backing->alloc(mu_node.fd, segment, bytes);
}

void *mu_segment_map(uint32_t segment, uint64_t offset, uint64_t bytes)
{
	return mu_node.backing->map(mu_node.fd, segment, offset, bytes);
}

void *mu_atomic_open(uint32_t domain, uint32_t id, uint64_t bytes, const char *name)
{
	uint32_t segment = mu_segment(domain, MU_SEGMENT_ATOMIC, id);
	struct mu_atomic_header *header;

	if (mu_segment_alloc(segment, bytes))
		return NULL;
	header = mu_segment_map(segment, 0, bytes);
	if (!header || READ_ONCE(header->name[0]))
		return header;
	WRITE_ONCE(header->bytes, bytes);
	memcpy(header->name, name, strnlen(name, sizeof(header->name) - 1));
	return header;
}

/* The files that a node's first task hands to the others. The last is only for the driver. */
enum { HEAP_FILE, JOB_MEMFD, DRIVER_FILE };

static int add_file(struct handover_files *files, int fd)
{
	if (fd >= 0)
		files->fds[files->count++] = fd;
	return fd < 0 ? fd : 0;
}

static int create_job(struct handover_files *files)
{
	enum backing_choice choice = mu_node.settings.backing;
	struct mu_status status = {
		.magic = MU_MAGIC,
		.abi_version = MU_ABI_VERSION,
		.backing = MU_BACKING_EMBEDDED,
		.nr_tasks = mu_node.job.nr_local_ranks,
	};
	int driver_fd = -1, err;

	if (status.nr_tasks > MU_MAX_TASKS)
		return fail(-EINVAL, "%u tasks on one node; the limit is %u", status.nr_tasks,
			    MU_MAX_TASKS);
	err = add_file(files, memfd_create_shared("softmu-heap"));
	if (err)
		return err;
	mu_arenas_start(files->fds[HEAP_FILE]);
	snprintf(status.name, sizeof(status.name), "%s", program_invocation_short_name);
	if (choice != BACKING_EMBEDDED)
		driver_fd = mu_driver_create(status.nr_tasks, choice == BACKING_DRIVER, &status);
	if (driver_fd < 0 && choice == BACKING_DRIVER)
		return fail(driver_fd, "SOFTMU_BACKING=driver, but %s", error_text());
	if (driver_fd < 0 && choice == BACKING_AUTO)
		log_info("the driver is not used: %s", error_text());
	err = add_file(files, mu_embedded_create(&status));
	add_file(files, driver_fd);
	return err;
}

/* The node's first task has chosen the backing for all its tasks. */
static int join_backing(const struct handover_files *files)
{
	if (mu_node.job.local_rank) {
		mu_arenas_start(files->fds[HEAP_FILE]);
		mu_embedded_join(files->fds[JOB_MEMFD]);
	}
	if (files->count > DRIVER_FILE) {
		mu_node.backing = &mu_driver_backing;
		mu_node.fd = mu_driver_join(files->fds[DRIVER_FILE], mu_node.job.local_rank);
		return mu_node.fd < 0 ? mu_node.fd : 0;
	}
	if (mu_node.settings.backing == BACKING_DRIVER)
		return fail(-ENODEV,
			    "SOFTMU_BACKING=driver, but the node's first task chose embedded");
	mu_node.backing = &mu_embedded_backing;
	mu_node.fd = files->fds[JOB_MEMFD];
	return 0;
}

static int map_job_pages(void)
{
	unsigned int nr_tasks = mu_node.job.nr_local_ranks;
	size_t shared_bytes = sizeof(struct mu_node_shared) +
			      nr_tasks * (sizeof(struct mu_shared_task) + sizeof(*mu_node.arenas));

	mu_node.status = mu_segment_map(0, 0, mu_status_bytes(nr_tasks));
	if (!mu_node.status)
		return -ENOMEM;
	if (mu_node.status->abi_version != MU_ABI_VERSION)
		return fail(-EPROTO, "the node's first task has ABI version %u, and this task %u",
			    mu_node.status->abi_version, MU_ABI_VERSION);
	mu_node.shared = mu_atomic_open(0, 0, shared_bytes, "commons");
	if (!mu_node.shared)
		return -ENOMEM;
	mu_node.arenas = (struct mu_arena_table *)&mu_node.shared->tasks[nr_tasks];
	return 0;
}

static int join_node(const struct handover_files *files)
{
	struct mu_task_status *self;
	int err = join_backing(files);

	if (!err)
		err = map_job_pages();
	if (!err)
		err = mu_gpu_start();
	if (!err)
		err = mu_engine_start();
	if (err)
		return err;
	self = mu_own_status();
	self->pid = getpid();
	self->number = mu_node.job.task;
	snprintf(self->name, sizeof(self->name), "%s", program_invocation_short_name);
	/* JOIN, pairs with mu_task_state(): whoever sees us running finds our mutex held. */
	smp_store_release(&self->state, MU_TASK_RUNNING);
	mu_add_cpu_load();
	return 0;
}

/* A task that fails on its own still takes part in each collective step, so that none hangs. */
static int join_job(void)
{
	struct handover_files files = { 0 };
	int err;

	softmu_gpu_is_supported(); /* decides now, before a launcher's libraries are in the process */
	err = job_start(&mu_node.job);
	if (err)
		return err;
	launched = true;
	err = job_agree(settings_read(&mu_node.settings));
	if (err)
		return err;
	log_start(mu_node.settings.log, mu_node.job.task);
	err = job_share_files(mu_node.job.local_rank ? 0 : create_job(&files), &files);
	if (err) {
		handover_close(&files);
		return err;
	}
	err = job_agree(join_node(&files));
	if (err)
		return err;
	log_info("%s backing; local rank %u of %u, in a job of %u tasks",
		 mu_node.backing == &mu_driver_backing ? "driver" : "embedded",
		 mu_node.job.local_rank, mu_node.job.nr_local_ranks, mu_node.job.nr_tasks);
	mu_detect_oversubscription();
	return mu_spans_nodes() ? mu_remote_start() : 0;
}

static void note_fork(void)
{
	mu_node.forked = true;
}

/*
 * The libraries under us open descriptors whenever they like, and one that took the number of a
 * closed standard stream would receive the program's output. Reads and writes fail on these
 * placeholders just as on a closed descriptor.
 */
static void fill_closed_streams(void)
{
	int fd;

	do {
		fd = open("/", O_PATH | O_CLOEXEC);
	} while (fd >= 0 && fd <= STDERR_FILENO);
	if (fd >= 0)
		close(fd);
}

static void start(void)
{
	int cancel_state = cancel_disable();

	fill_closed_streams();
	pthread_atfork(NULL, NULL, note_fork);
	start_result = join_job();
	started = !start_result;
	if (!started)
		snprintf(start_error, sizeof(start_error), "%s", error_text());
	cancel_restore(cancel_state);
}

int mu_node_start(void)
{
	if (mu_node.forked)
		return fail(-EPERM,
			    "this process is a forked child of a task, and is no task itself");
	pthread_once(&start_once, start);
	return started ? 0 : fail(start_result, "%s", start_error);
}

/* A destructor runs after the program's atexit() handlers, which may still communicate. */
static void __attribute__((destructor)) finish(void)
{
	if (mu_node.forked)
		return;
	if (started)
		mu_node_exit();
	if (launched)
		job_finish();
}
