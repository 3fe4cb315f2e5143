// SPDX-License-Identifier: MIT
#include "tools/mu-run/keeper.h"

#include <errno.h>
#include <limits.h>
#include <poll.h>
#include <stdint.h>
#include <string.h>
#include <sys/signalfd.h>
#include <sys/wait.h>
#include <unistd.h>

#include "lib/util/base.h"
#include "tools/mu-run/descendants.h"
#include "tools/mu-run/grace.h"
#include "tools/mu-run/pmi_server.h"
#include "tools/mu-run/procfs.h"
#include "tools/mu-run/report.h"
#include "tools/mu-run/tasks.h"

/* A job goes through these in order, and is over as soon as no process is left. */
enum phase {
	RUNNING, /* until the time limit, if there is one */
	LINGERING, /* for LINGER_MS, so that tasks about to exit can have their last words */
	SIGNALLED, /* for SIGNALLED_MS, and again for as long as a grace lasts */
	KILLING, /* anew every SWEEP_MS */
};

enum { LINGER_MS = 250, SIGNALLED_MS = 1000, SWEEP_MS = 50 };

/* Tasks started between two looks at signals and requests. */
enum { START_BATCH = 32 };

struct keeper {
	const struct options *options;
	struct tasks tasks;
	struct pmi_server *server;
	int signal_fd;
	enum phase phase;
	int64_t deadline_ms; /* of the phase */
	struct grace grace;
	bool starting;
	bool over;
	int status; /* of the first failure */
	bool status_seen[256];
	int named_early; /* a task reported before it was reaped, or -1 */
};

static void enter_phase(struct keeper *keeper, enum phase phase, int duration_ms)
{
	keeper->phase = phase;
	keeper->deadline_ms = now_ms() + duration_ms;
}

/*
 * The tasks stay in the caller's process group, where the terminal serves them. The keeper now
 * leaves it, so that a SIGKILL for the whole group spares it to deal with any who left too.
 */
static void stop_starting(struct keeper *keeper)
{
	if (keeper->starting)
		setsid();
	keeper->starting = false;
}

/* Returns how many processes got it. */
static int signal_everyone(const struct keeper *keeper, int signal)
{
	int nr_signalled = descendants_signal(signal);

	if (nr_signalled >= 0)
		return nr_signalled;
	tasks_signal(&keeper->tasks, signal);
	return (int)keeper->tasks.nr_running;
}

static void end_soon(struct keeper *keeper)
{
	if (keeper->phase == RUNNING)
		enter_phase(keeper, LINGERING, LINGER_MS);
}

/* @signal is 0 if the tasks have had theirs. */
static void end_now(struct keeper *keeper, int signal)
{
	if (keeper->phase >= SIGNALLED)
		return;
	stop_starting(keeper);
	enter_phase(keeper, SIGNALLED, SIGNALLED_MS);
	signal_everyone(keeper, signal);
}

/* Returns whether no failure before had this status. */
static bool note_failure(struct keeper *keeper, int status)
{
	bool is_new = !keeper->status_seen[status];

	keeper->status_seen[status] = true;
	if (!keeper->status)
		keeper->status = status;
	return is_new;
}

static void kill_everyone(struct keeper *keeper)
{
	/* What is left may be beyond our reach, such as another user's process. */
	if (!signal_everyone(keeper, SIGKILL) && !keeper->tasks.nr_running)
		keeper->over = true;
	enter_phase(keeper, KILLING, SWEEP_MS);
}

static void end_phase(struct keeper *keeper)
{
	int64_t left_ms = keeper->phase == SIGNALLED ? grace_left_ms(&keeper->grace) : 0;

	if (keeper->phase == RUNNING) {
		report("ending the job at its time limit of %g s",
		       (double)keeper->options->timeout_ms / 1000);
		note_failure(keeper, STATUS_TIMED_OUT);
	}
	if (keeper->phase < SIGNALLED)
		end_now(keeper, SIGTERM);
	else if (left_ms > 0)
		enter_phase(keeper, SIGNALLED, (int)min_ns(left_ms, SIGNALLED_MS));
	else
		kill_everyone(keeper);
}

static void task_failed(struct keeper *keeper, int task, int wait_status)
{
	int signal = WIFSIGNALED(wait_status) ? WTERMSIG(wait_status) : 0;
	int status = signal ? STATUS_SIGNAL_BASE + signal : WEXITSTATUS(wait_status);

	/* While a job ends, a thousand tasks that fail alike deserve one line. */
	if (!note_failure(keeper, status) && keeper->phase != RUNNING)
		return;
	if (signal)
		report("task %d was killed by %s%s", task, describe_signal(signal),
		       WCOREDUMP(wait_status) ? ", core dumped" : "");
	else
		report("task %d exited with status %d", task, status);
	if (!keeper->options->keep_going)
		end_soon(keeper);
}

/* As opposed to giving up, by exit() or abort(). */
static bool was_killed(int wait_status)
{
	return WIFSIGNALED(wait_status) && WTERMSIG(wait_status) != SIGABRT;
}

/*
 * Peers learn of a death before the kernel has freed the victim's memory, and can give up before
 * we hear of it. So a task that is dying just now comes before the first that gives up. So does one
 * that is exiting with an error, if @exits_count.
 */
static void name_earlier_death(struct keeper *keeper, bool exits_count)
{
	const struct tasks *tasks = &keeper->tasks;

	if (keeper->status || !procfs_is_ours())
		return;
	for (unsigned int task = 0; task < tasks->nr_started; task++) {
		int wait_status = tasks->pids[task] ? procfs_exit_status(tasks->pids[task]) : 0;

		if (pmi_server_has_aborted(keeper->server, task))
			continue;
		if (was_killed(wait_status) || (wait_status && exits_count)) {
			keeper->named_early = (int)task;
			task_failed(keeper, (int)task, wait_status);
			return;
		}
	}
}

static bool is_running(const struct tasks *tasks, unsigned int task)
{
	return tasks->pids[task] && !procfs_exit_status(tasks->pids[task]);
}

static void heed_server(struct keeper *keeper)
{
	const struct pmi_verdict *verdict = pmi_server_verdict(keeper->server);

	if (!verdict->status || keeper->phase != RUNNING)
		return;
	/* A task that is still there has not caused another's exit by its own. */
	name_earlier_death(keeper, is_running(&keeper->tasks, verdict->task));
	report("%s", verdict->reason);
	note_failure(keeper, verdict->status);
	end_soon(keeper);
}

static void exec_failed(struct keeper *keeper, unsigned int task)
{
	const struct program *program = options_program_of(keeper->options, task);
	int err = keeper->tasks.exec_errors[task];

	if (note_failure(keeper, err == ENOENT ? STATUS_NOT_FOUND : STATUS_CANNOT_EXECUTE))
		report("cannot run %s: %s", program->command.items[0], strerror(err));
	end_now(keeper, SIGTERM);
}

static void child_exited(struct keeper *keeper, pid_t pid, int wait_status)
{
	int task = tasks_forget(&keeper->tasks, pid);

	/* Once we have sent a signal, deaths are our doing. */
	if (task < 0 || keeper->phase >= SIGNALLED)
		return;
	/*
	 * In the order of cause and effect: the aborts as they were sent, the exit, a barrier left
	 * short. But if this task has failed without a word, another's abort is the effect.
	 */
	pmi_server_serve(keeper->server);
	pmi_server_drain(keeper->server, task);
	if (!wait_status || pmi_server_has_aborted(keeper->server, task) ||
	    pmi_server_verdict(keeper->server)->task == (unsigned int)task)
		heed_server(keeper);
	if (keeper->tasks.exec_errors[task]) {
		exec_failed(keeper, task);
	} else if (wait_status && task != keeper->named_early) {
		if (!was_killed(wait_status))
			name_earlier_death(keeper, false);
		task_failed(keeper, task, wait_status);
	}
	pmi_server_task_gone(keeper->server, task);
	heed_server(keeper);
}

/* SIGCHLDs merge into one that names the @first to die, while waitpid(-1) goes by age. */
static void reap(struct keeper *keeper, pid_t first)
{
	int wait_status;
	pid_t pid;

	if (first > 0 && waitpid(first, &wait_status, WNOHANG) > 0)
		child_exited(keeper, first, wait_status);
	while ((pid = waitpid(-1, &wait_status, WNOHANG)) > 0)
		child_exited(keeper, pid, wait_status);
}

static void interrupted(struct keeper *keeper, const struct signalfd_siginfo *info)
{
	int signal = (int)info->ssi_signo;
	bool is_relayed = info->ssi_code == SI_QUEUE;

	if (keeper->grace.signal) {
		if (grace_is_refused(&keeper->grace, is_relayed))
			kill_everyone(keeper);
		return;
	}
	if (note_failure(keeper, STATUS_SIGNAL_BASE + signal))
		report("ending the job on %s", describe_signal(signal));
	end_now(keeper, is_relayed && info->ssi_int == RELAY_TASKS_HAVE_IT ? 0 : signal);
	grace_begin(&keeper->grace, signal, is_relayed, keeper->options->grace_ms);
	keeper->deadline_ms = min_ns(keeper->deadline_ms, keeper->grace.end_ms);
}

/* Whoever has killed the front wants no waiting. */
static void front_died(struct keeper *keeper)
{
	keeper->grace.end_ms = 0;
	end_now(keeper, SIGTERM);
}

static void handle_signals(struct keeper *keeper)
{
	struct signalfd_siginfo info;

	while (read(keeper->signal_fd, &info, sizeof(info)) == sizeof(info)) {
		int signal = (int)info.ssi_signo;

		if (signal == SIGCHLD)
			reap(keeper, (pid_t)info.ssi_pid);
		else if (signal == SIGNAL_FRONT_DIED)
			front_died(keeper);
		else if (signal_ends_job(signal))
			interrupted(keeper, &info);
		else
			tasks_signal(&keeper->tasks, signal);
	}
}

static void start_task(struct keeper *keeper)
{
	struct tasks *tasks = &keeper->tasks;
	const struct program *program = options_program_of(keeper->options, tasks->nr_started);
	int pmi_fd = pmi_server_connect(keeper->server, tasks->nr_started,
					program - keeper->options->programs);

	if (pmi_fd < 0 || !tasks_start_next(tasks, pmi_fd)) {
		report("cannot start task %u: %m", tasks->nr_started);
		note_failure(keeper, STATUS_LAUNCHER_FAILED);
		end_now(keeper, SIGTERM);
	}
	if (pmi_fd >= 0)
		close(pmi_fd);
	if (tasks->nr_started == keeper->options->nr_tasks)
		stop_starting(keeper);
}

/* Returns what to wait for if a relay has fallen behind, or -1. */
static int start_batch(struct keeper *keeper)
{
	for (int i = 0; i < START_BATCH && keeper->starting; i++) {
		int congested_fd = output_congested_fd(keeper->tasks.output);

		if (congested_fd >= 0)
			return congested_fd;
		start_task(keeper);
	}
	return -1;
}

static int time_left_ms(const struct keeper *keeper)
{
	int64_t left = keeper->deadline_ms - now_ms();

	return left > 0 ? (int)min_ns(left, INT_MAX) : 0;
}

static bool has_children(void)
{
	siginfo_t info;

	return !waitid(P_ALL, 0, &info, WEXITED | WNOHANG | WNOWAIT);
}

static void step(struct keeper *keeper)
{
	int congested_fd = start_batch(keeper);
	struct pollfd sources[] = {
		{ .fd = keeper->signal_fd, .events = POLLIN },
		{ .fd = pmi_server_fd(keeper->server), .events = POLLIN },
		{ .fd = congested_fd, .events = POLLOUT },
	};

	poll(sources, ARRAY_SIZE(sources),
	     keeper->starting && congested_fd < 0 ? 0 : time_left_ms(keeper));
	handle_signals(keeper);
	pmi_server_serve(keeper->server);
	heed_server(keeper);

	if (!keeper->starting && !keeper->tasks.nr_running) {
		/* Whatever the tasks left behind ends with the job. */
		end_soon(keeper);
		keeper->over = !has_children();
	}
	if (!keeper->over && now_ms() >= keeper->deadline_ms)
		end_phase(keeper);
}

static int run_job(struct keeper *keeper, const sigset_t *awaited)
{
	keeper->signal_fd = signalfd(-1, awaited, SFD_CLOEXEC | SFD_NONBLOCK);
	if (keeper->signal_fd < 0) {
		report("cannot wait for signals: %m");
		return STATUS_LAUNCHER_FAILED;
	}
	keeper->server = pmi_server_create(&keeper->options->nodes);
	if (!keeper->server) {
		report("cannot set up the PMI server: %m");
		keeper->status = STATUS_LAUNCHER_FAILED;
	}
	while (keeper->server && !keeper->over)
		step(keeper);
	pmi_server_destroy(keeper->server);
	close(keeper->signal_fd);
	return keeper->status;
}

int keeper_run(const struct options *options, const struct output *output,
	       const struct signal_sets *signals)
{
	struct keeper keeper = { .options = options, .starting = true, .named_early = -1 };
	int status = STATUS_LAUNCHER_FAILED;

	if (!output_join_as_keeper(output))
		give_up("cannot pass on the tasks' output: %m");
	keeper.deadline_ms = options->timeout_ms ? now_ms() + options->timeout_ms : INT64_MAX;
	if (tasks_init(&keeper.tasks, options, output, &signals->original_mask))
		status = run_job(&keeper, &signals->awaited);
	tasks_destroy(&keeper.tasks);
	return status;
}
