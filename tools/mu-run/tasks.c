// SPDX-License-Identifier: MIT
#include "tools/mu-run/tasks.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <unistd.h>

#include "lib/job/cpus.h"
#include "lib/job/word.h"
#include "tools/mu-run/binding.h"
#include "tools/mu-run/preload.h"
#include "tools/mu-run/report.h"

/* Descriptors that mu-run needs beside one for each task. */
enum { SPARE_FILES = 16 };

static bool raise_file_limit(struct tasks *tasks)
{
	unsigned int nr_tasks = tasks->options->nr_tasks;
	struct rlimit raised;

	getrlimit(RLIMIT_NOFILE, &tasks->file_limit);
	raised = (struct rlimit){ tasks->file_limit.rlim_max, tasks->file_limit.rlim_max };
	if (raised.rlim_max < nr_tasks + SPARE_FILES) {
		report("%u tasks need %u open files, but the hard limit (ulimit -Hn) is %llu",
		       nr_tasks, nr_tasks + SPARE_FILES, (unsigned long long)raised.rlim_max);
		return false;
	}
	setrlimit(RLIMIT_NOFILE, &raised);
	return true;
}

/* It also fills any closed standard stream, whose number a socket would otherwise get. */
static int open_null(void)
{
	int fd;

	do
		fd = open("/dev/null", O_RDWR);
	while (fd >= 0 && fd <= STDERR_FILENO);
	return fd;
}

static bool outnumber_cpus(unsigned int nr_tasks)
{
	cpu_set_t allowed;

	cpus_allowed(&allowed);
	return nr_tasks > (unsigned int)CPU_COUNT(&allowed) || nr_tasks > cpus_quota();
}

static bool export_fake_node_settings(unsigned int nr_tasks)
{
	struct word yield = word_of(getenv("SOFTMU_YIELD") ?: "");
	bool is_auto = !yield.length || word_is(yield, "auto");

	/* The library counts only its own node's tasks, but here all nodes share the CPUs. */
	if (is_auto && outnumber_cpus(nr_tasks) && setenv("SOFTMU_YIELD", "on", 1))
		return false;
	return !setenv("SOFTMU_NET_INTERFACE", "lo", 1);
}

bool tasks_init(struct tasks *tasks, const struct options *options, const sigset_t *signal_mask)
{
	*tasks = (struct tasks){ .options = options, .signal_mask = *signal_mask };
	tasks->null_fd = open_null();
	if (tasks->null_fd < 0) {
		report("cannot open /dev/null: %m");
		return false;
	}
	if (!raise_file_limit(tasks))
		return false;

	tasks->pids = calloc(options->nr_tasks, sizeof(pid_t));
	tasks->exec_errors = mmap(NULL, options->nr_tasks * sizeof(int), PROT_READ | PROT_WRITE,
				  MAP_SHARED | MAP_ANONYMOUS, -1, 0);
	if (!tasks->pids || tasks->exec_errors == MAP_FAILED) {
		report("no memory for %u tasks", options->nr_tasks);
		return false;
	}
	if (options->fake_nodes && !export_fake_node_settings(options->nr_tasks)) {
		report("no memory for the tasks' environment");
		return false;
	}
	if (options->mpi && !preload_mpi())
		return false;
	if (options->bind)
		tasks->binding = binding_plan(options->nr_tasks);
	if (options->report_bindings)
		binding_report(tasks->binding);
	return true;
}

void tasks_destroy(struct tasks *tasks)
{
	if (tasks->exec_errors && tasks->exec_errors != MAP_FAILED)
		munmap(tasks->exec_errors, tasks->options->nr_tasks * sizeof(int));
	if (tasks->null_fd >= 0)
		close(tasks->null_fd);
	binding_free(tasks->binding);
	free(tasks->pids);
}

static bool export_number(const char *name, unsigned int number)
{
	char text[16];

	snprintf(text, sizeof(text), "%u", number);
	return !setenv(name, text, 1);
}

static bool export_identity(unsigned int task, const struct nodes *nodes, int pmi_fd)
{
	/* An outer launcher's. */
	unsetenv("PMI_PORT");
	unsetenv("PMI_ID");
	unsetenv("PMI_SPAWNED");
	return export_number("PMI_FD", pmi_fd) && export_number("PMI_RANK", task) &&
	       export_number("PMI_SIZE", nodes->nr_tasks) &&
	       export_number("MPI_LOCALRANKID", nodes_place_of(nodes, task)) &&
	       export_number("MPI_LOCALNRANKS", nodes_nr_places(nodes, nodes_node_of(nodes, task)));
}

/* In the child. Returns only on failure, with errno set. */
static void become_task(const struct tasks *tasks, unsigned int task, int pmi_fd)
{
	const struct options *options = tasks->options;

	if (task != 0 && dup2(tasks->null_fd, STDIN_FILENO) < 0)
		return;
	/* PMI_FD takes over that number, which is low enough for select() and any file limit. */
	if (dup2(pmi_fd, tasks->null_fd) < 0 ||
	    !export_identity(task, &options->nodes, tasks->null_fd))
		return;
	binding_apply(tasks->binding, task);
	setrlimit(RLIMIT_NOFILE, &tasks->file_limit);
	sigprocmask(SIG_SETMASK, &tasks->signal_mask, NULL);
	execvp(options->command[0], options->command);
}

bool tasks_start_next(struct tasks *tasks, int pmi_fd)
{
	unsigned int task = tasks->nr_started;
	pid_t keeper = getpid(), pid = fork();

	if (pid < 0)
		return false;
	if (!pid) {
		/* The last resort, should both of mu-run's processes be killed at once. */
		prctl(PR_SET_PDEATHSIG, SIGKILL);
		if (getppid() == keeper)
			become_task(tasks, task, pmi_fd);
		tasks->exec_errors[task] = errno;
		_exit(STATUS_CANNOT_EXECUTE);
	}
	tasks->pids[task] = pid;
	tasks->nr_started++;
	tasks->nr_running++;
	return true;
}

int tasks_forget(struct tasks *tasks, pid_t pid)
{
	for (unsigned int task = 0; task < tasks->nr_started; task++) {
		if (tasks->pids[task] == pid) {
			tasks->pids[task] = 0;
			tasks->nr_running--;
			return (int)task;
		}
	}
	return -1;
}

void tasks_signal(const struct tasks *tasks, int signal)
{
	for (unsigned int task = 0; task < tasks->nr_started; task++)
		if (tasks->pids[task])
			kill(tasks->pids[task], signal);
}
