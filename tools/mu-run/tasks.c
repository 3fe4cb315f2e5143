// SPDX-License-Identifier: MIT
#include "tools/mu-run/tasks.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <unistd.h>

#include "lib/util/cpus.h"
#include "lib/util/parse.h"
#include "tools/mu-run/binding.h"
#include "tools/mu-run/environment.h"
#include "tools/mu-run/report.h"

static void raise_file_limit(struct tasks *tasks)
{
	struct rlimit raised;

	getrlimit(RLIMIT_NOFILE, &tasks->file_limit);
	raised = (struct rlimit){ tasks->file_limit.rlim_max, tasks->file_limit.rlim_max };
	setrlimit(RLIMIT_NOFILE, &raised);
}

static bool outnumber_cpus(unsigned int nr_tasks)
{
	cpu_set_t allowed;

	cpus_allowed(&allowed);
	return nr_tasks > (unsigned int)CPU_COUNT(&allowed) || nr_tasks > cpus_quota();
}

static bool export_fake_node_settings(const struct tasks *tasks)
{
	struct word yield = word_of(getenv("SOFTMU_YIELD") ?: "");
	bool is_auto = !yield.length || word_is(yield, "auto");

	/* The library counts only its own node's tasks, but here all nodes share the CPUs. */
	if (is_auto && tasks->outnumber_cpus && setenv("SOFTMU_YIELD", "on", 1))
		return false;
	return !setenv("SOFTMU_NET_INTERFACE", "lo", 1);
}

bool tasks_init(struct tasks *tasks, const struct options *options, const struct output *output,
		const sigset_t *signal_mask)
{
	*tasks =
		(struct tasks){ .options = options, .output = output, .signal_mask = *signal_mask };
	tasks->null_fd = open("/dev/null", O_RDWR);
	if (tasks->null_fd < 0) {
		report("cannot open /dev/null: %m");
		return false;
	}
	raise_file_limit(tasks);

	tasks->pids = calloc(options->nr_tasks, sizeof(pid_t));
	tasks->exec_errors = mmap(NULL, options->nr_tasks * sizeof(int), PROT_READ | PROT_WRITE,
				  MAP_SHARED | MAP_ANONYMOUS, -1, 0);
	if (!tasks->pids || tasks->exec_errors == MAP_FAILED) {
		report("no memory for %u tasks", options->nr_tasks);
		return false;
	}
	tasks->outnumber_cpus = options->fake_nodes && outnumber_cpus(options->nr_tasks);
	tasks->binding = binding_plan(&options->binding, options->nr_tasks);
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

static bool enter_folder(const char *folder)
{
	char path[PATH_MAX];

	return !folder || (!chdir(folder) && getcwd(path, sizeof(path)) && !setenv("PWD", path, 1));
}

static bool take_streams(const struct tasks *tasks, unsigned int task, const int ends[NR_STREAMS])
{
	for (int i = 0; i < NR_STREAMS; i++)
		if (ends[i] >= 0 && dup2(ends[i], STDOUT_FILENO + i) < 0)
			return false;
	return task == 0 || dup2(tasks->null_fd, STDIN_FILENO) >= 0;
}

/* In the child. Returns only on failure, with errno set. */
static void become_task(const struct tasks *tasks, unsigned int task, int pmi_fd)
{
	const struct options *options = tasks->options;
	const struct program *program = options_program_of(options, task);
	const char *our_path = getenv("PATH");

	if (!enter_folder(program->folder) || !environment_adopt(options, program) ||
	    (options->fake_nodes && !export_fake_node_settings(tasks)))
		return;
	/* PMI_FD takes over that number, which is low enough for select() and any file limit. */
	if (dup2(pmi_fd, tasks->null_fd) < 0 ||
	    !export_identity(task, &options->nodes, tasks->null_fd))
		return;
	binding_apply(tasks->binding, task);
	setrlimit(RLIMIT_NOFILE, &tasks->file_limit);
	sigprocmask(SIG_SETMASK, &tasks->signal_mask, NULL);
	execvp(environment_find_command(program, getenv("PATH") ?: our_path),
	       program->command.items);
}

static bool fork_task(struct tasks *tasks, int pmi_fd, const int ends[NR_STREAMS])
{
	unsigned int task = tasks->nr_started;
	pid_t keeper = getpid(), pid = fork();

	if (pid < 0)
		return false;
	if (!pid) {
		/* The last resort, should both of mu-run's processes be killed at once. */
		prctl(PR_SET_PDEATHSIG, SIGKILL);
		if (getppid() == keeper && take_streams(tasks, task, ends))
			become_task(tasks, task, pmi_fd);
		tasks->exec_errors[task] = errno;
		_exit(STATUS_CANNOT_EXECUTE);
	}
	tasks->pids[task] = pid;
	tasks->nr_started++;
	tasks->nr_running++;
	return true;
}

bool tasks_start_next(struct tasks *tasks, int pmi_fd)
{
	int ends[NR_STREAMS];
	bool started = output_connect(tasks->output, tasks->nr_started, ends) &&
		       fork_task(tasks, pmi_fd, ends);

	for (int i = 0; i < NR_STREAMS; i++)
		if (ends[i] >= 0)
			close(ends[i]);
	return started;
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
