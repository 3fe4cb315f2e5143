// SPDX-License-Identifier: MIT
#include "tools/mu-run/keeper.h"

#include <errno.h>
#include <poll.h>
#include <stdint.h>
#include <string.h>
#include <sys/signalfd.h>
#include <sys/wait.h>
#include <unistd.h>

#include "lib/base.h"
#include "tools/mu-run/descendants.h"
#include "tools/mu-run/pmi_server.h"
#include "tools/mu-run/procfs.h"
#include "tools/mu-run/report.h"
#include "tools/mu-run/tasks.h"

/* A job goes through these in order, and is over as soon as no process is left. */
enum phase {
	RUNNING,
	LINGERING, /* for LINGER_MS, so that tasks about to exit can have their last words */
	SIGNALLED, /* for GRACE_MS */
	KILLING, /* anew every SWEEP_MS */
};

enum { LINGER_MS = 250, GRACE_MS = 1000, SWEEP_MS = 50 };

/* Tasks started between two looks at signals and requests. */
enum { START_BATCH = 32 };

struct keeper {
	const struct options *options;
	struct tasks tasks;
	struct pmi_server *server;
	int signal_fd;
	enum phase phase;
	int64_t deadline_ms; /* of any phase but RUNNING */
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
	enter_phase(keeper, SIGNALLED, GRACE_MS);
	signal_everyone(keeper, signal);
}

static void end_phase(struct keeper *keeper)
{
	if (keeper->phase == LINGERING) {
		end_now(keeper, SIGTERM);
		return;
	}
	/* What is left may be beyond our reach, such as another user's process. */
	if (!signal_everyone(keeper, SIGKILL) && !keeper->tasks.nr_running)
		keeper->over = true;
	enter_phase(keeper, KILLING, SWEEP_MS);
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
 * we hear of it. So a task that is dying just now comes before the first that gives up.
 */
static void name_earlier_death(struct keeper *keeper)
{
	const struct tasks *tasks = &keeper->tasks;

	if (keeper->status || !procfs_is_ours())
		return;
	for (unsigned int task = 0; task < tasks->nr_started; task++) {
		int wait_status = tasks->pids[task] ? procfs_exit_status(tasks->pids[task]) : 0;

		if (was_killed(wait_status)) {
			keeper->named_early = (int)task;
			task_failed(keeper, (int)task, wait_status);
			return;
		}
	}
}

static void heed_server(struct keeper *keeper)
{
	const struct pmi_verdict *verdict = pmi_server_verdict(keeper->server);

	if (!verdict->status || keeper->phase != RUNNING)
		return;
	name_earlier_death(keeper);
	report("%s", verdict->reason);
	note_failure(keeper, verdict->status);
	end_soon(keeper);
}

static void exec_failed(struct keeper *keeper, int err)
{
	if (note_failure(keeper, err == ENOENT ? STATUS_NOT_FOUND : STATUS_CANNOT_EXECUTE))
		report("cannot run %s: %s", keeper->options->command[0], strerror(err));
	end_now(keeper, SIGTERM);
}

static void child_exited(struct keeper *keeper, pid_t pid, int wait_status)
{
	int task = tasks_forget(&keeper->tasks, pid);

	/* Once we have sent a signal, deaths are our doing. */
	if (task < 0 || keeper->phase >= SIGNALLED)
		return;
	/* In the order of cause and effect: an abort, the exit, a barrier left short. */
	pmi_server_drain(keeper->server, task);
	heed_server(keeper);
	if (keeper->tasks.exec_errors[task]) {
		exec_failed(keeper, keeper->tasks.exec_errors[task]);
	} else if (wait_status && task != keeper->named_early) {
		if (!was_killed(wait_status))
			name_earlier_death(keeper);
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
	bool tasks_have_it = info->ssi_code == SI_QUEUE && info->ssi_int == RELAY_TASKS_HAVE_IT;

	if (note_failure(keeper, STATUS_SIGNAL_BASE + signal))
		report("ending the job on %s", describe_signal(signal));
	end_now(keeper, tasks_have_it ? 0 : signal);
}

static void handle_signals(struct keeper *keeper)
{
	struct signalfd_siginfo info;

	while (read(keeper->signal_fd, &info, sizeof(info)) == sizeof(info)) {
		int signal = (int)info.ssi_signo;

		if (signal == SIGCHLD)
			reap(keeper, (pid_t)info.ssi_pid);
		else if (signal == SIGNAL_FRONT_DIED)
			end_now(keeper, SIGTERM);
		else if (signal_ends_job(signal))
			interrupted(keeper, &info);
		else
			tasks_signal(&keeper->tasks, signal);
	}
}

static void start_task(struct keeper *keeper)
{
	struct tasks *tasks = &keeper->tasks;
	int pmi_fd = pmi_server_connect(keeper->server, tasks->nr_started);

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

static int poll_timeout_ms(const struct keeper *keeper)
{
	int64_t left = keeper->deadline_ms - now_ms();

	if (keeper->starting)
		return 0;
	if (keeper->phase == RUNNING)
		return -1;
	return left > 0 ? (int)left : 0;
}

static bool has_children(void)
{
	siginfo_t info;

	return !waitid(P_ALL, 0, &info, WEXITED | WNOHANG | WNOWAIT);
}

static void step(struct keeper *keeper)
{
	struct pollfd sources[] = {
		{ .fd = keeper->signal_fd, .events = POLLIN },
		{ .fd = pmi_server_fd(keeper->server), .events = POLLIN },
	};

	for (int i = 0; i < START_BATCH && keeper->starting; i++)
		start_task(keeper);
	poll(sources, 2, poll_timeout_ms(keeper));
	handle_signals(keeper);
	pmi_server_serve(keeper->server);
	heed_server(keeper);

	if (!keeper->starting && !keeper->tasks.nr_running) {
		/* Whatever the tasks left behind ends with the job. */
		end_soon(keeper);
		keeper->over = !has_children();
	}
	if (!keeper->over && keeper->phase != RUNNING && now_ms() >= keeper->deadline_ms)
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

int keeper_run(const struct options *options, const struct signal_sets *signals)
{
	struct keeper keeper = { .options = options, .starting = true, .named_early = -1 };
	int status = STATUS_LAUNCHER_FAILED;

	if (tasks_init(&keeper.tasks, options, &signals->original_mask))
		status = run_job(&keeper, &signals->awaited);
	tasks_destroy(&keeper.tasks);
	return status;
}
