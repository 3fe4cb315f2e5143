// SPDX-License-Identifier: MIT
/*
 * mu-run is two processes, so that one is left to clean up when the other is killed. The front,
 * in this file, is the one that the user started: it relays signals to its child, the keeper, writes
 * the tasks' output, and returns the keeper's status. Both are subreapers, so no descendant of a
 * task can slip away to init.
 */
#include <poll.h>
#include <stdlib.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include "lib/util/base.h"
#include "tools/mu-run/descendants.h"
#include "tools/mu-run/hydra.h"
#include "tools/mu-run/keeper.h"
#include "tools/mu-run/options.h"
#include "tools/mu-run/report.h"

enum { SWEEP_MS = 10 };

/* A job that a signal has ended waits only so long for a slow reader of its output. */
enum { LAST_OUTPUT_MS = 3000, SIGNAL_CHECK_MS = 100 };

static void block_signals(struct signal_sets *signals)
{
	static const int awaited[] = { SIGCHLD, SIGINT, SIGTERM, SIGQUIT, SIGUSR1, SIGUSR2 };
	/* Whatever we inherited: children must be waited for, and one that stops is no news. */
	const struct sigaction on_child = { .sa_handler = SIG_DFL, .sa_flags = SA_NOCLDSTOP };
	struct sigaction on_hangup;
	sigset_t blocked;

	sigaction(SIGCHLD, &on_child, NULL);
	sigemptyset(&signals->awaited);
	for (size_t i = 0; i < ARRAY_SIZE(awaited); i++)
		sigaddset(&signals->awaited, awaited[i]);
	sigaddset(&signals->awaited, SIGNAL_FRONT_DIED);
	/* Not under nohup. */
	if (!sigaction(SIGHUP, NULL, &on_hangup) && on_hangup.sa_handler != SIG_IGN)
		sigaddset(&signals->awaited, SIGHUP);

	/* Output that cannot be written must not kill us before the tasks are gone. */
	blocked = signals->awaited;
	sigaddset(&blocked, SIGPIPE);
	sigaddset(&blocked, SIGXFSZ);
	sigprocmask(SIG_BLOCK, &blocked, &signals->original_mask);
}

static int become_keeper(const struct options *options, const struct output *output,
			 const struct signal_sets *signals, pid_t front)
{
	/* Under its own name, it survives a kill of everything called mu-run. */
	prctl(PR_SET_NAME, "mu-keeper");
	prctl(PR_SET_CHILD_SUBREAPER, 1);
	prctl(PR_SET_PDEATHSIG, SIGNAL_FRONT_DIED);
	if (getppid() != front)
		return STATUS_LAUNCHER_FAILED;
	return keeper_run(options, output, signals);
}

static void relay(pid_t keeper, const siginfo_t *info)
{
	/* The terminal's keys signal the whole process group. */
	bool typed = info->si_code == SI_KERNEL && info->si_signo != SIGHUP;
	union sigval value = { .sival_int = typed ? RELAY_TASKS_HAVE_IT : RELAY_TO_TASKS };

	sigqueue(keeper, info->si_signo, value);
}

/* Returns the keeper's wait status, and the first signal that ended the job, if one did. */
static int await_keeper(pid_t keeper, const sigset_t *awaited, int *ending_signal)
{
	int wait_status;

	while (waitpid(keeper, &wait_status, WNOHANG) != keeper) {
		siginfo_t info;
		int signal = sigwaitinfo(awaited, &info);

		if (signal < 0 || signal == SIGCHLD || signal == SIGNAL_FRONT_DIED)
			continue;
		if (!*ending_signal && signal_ends_job(signal))
			*ending_signal = signal;
		relay(keeper, &info);
	}
	return wait_status;
}

static void kill_orphans(void)
{
	while (descendants_signal(SIGKILL) > 0) {
		poll(NULL, 0, SWEEP_MS);
		while (waitpid(-1, NULL, WNOHANG) > 0)
			;
	}
}

/* Returns whether all of it was written, as far as anyone reads it. */
static bool await_output(struct output *output, const sigset_t *awaited, int *ending_signal)
{
	int64_t deadline_ms = *ending_signal ? now_ms() + LAST_OUTPUT_MS : INT64_MAX;
	bool lost = false;

	while (!output_finish(output, SIGNAL_CHECK_MS, &lost)) {
		int signal = sigtimedwait(awaited, NULL, &(struct timespec){ 0 });

		if (signal_ends_job(signal))
			*ending_signal = *ending_signal ?: signal;
		if (signal_ends_job(signal) || now_ms() >= deadline_ms)
			return false;
	}
	return !lost;
}

/* A shell leaves its loop on Ctrl-C only if the command died of the signal. */
static void die_of(int ending_signal)
{
	sigset_t set;

	sigemptyset(&set);
	sigaddset(&set, ending_signal);
	prctl(PR_SET_DUMPABLE, 0);
	raise(ending_signal);
	sigprocmask(SIG_UNBLOCK, &set, NULL);
}

static int await_job(pid_t keeper, struct output *output, const sigset_t *awaited)
{
	int ending_signal = 0, wait_status = await_keeper(keeper, awaited, &ending_signal);
	int status = WIFSIGNALED(wait_status) ? STATUS_LAUNCHER_FAILED : WEXITSTATUS(wait_status);

	if (WIFSIGNALED(wait_status))
		kill_orphans();
	if (!await_output(output, awaited, &ending_signal) && !status)
		status = ending_signal ? STATUS_SIGNAL_BASE + ending_signal :
					 STATUS_LAUNCHER_FAILED;
	if (WIFSIGNALED(wait_status))
		report("the job's keeper was killed by %s", describe_signal(WTERMSIG(wait_status)));
	if (ending_signal && status == STATUS_SIGNAL_BASE + ending_signal)
		die_of(ending_signal);
	return status;
}

int main(int argc, char **argv)
{
	static struct options options;
	static struct output output;
	struct signal_sets signals;
	pid_t front = getpid(), keeper;

	options_parse(&options, argc, argv);
	if (options.remote_host)
		hydra_take_over(&options);
	output_plan(&output, &options);
	block_signals(&signals);
	prctl(PR_SET_CHILD_SUBREAPER, 1);
	keeper = fork();
	if (keeper < 0)
		give_up("cannot start the job: %m");
	if (!keeper)
		return become_keeper(&options, &output, &signals, front);
	output_start_relays(&output);
	return await_job(keeper, &output, &signals.awaited);
}
