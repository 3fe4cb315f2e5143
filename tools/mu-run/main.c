// SPDX-License-Identifier: MIT
/*
 * mu-run is two processes, so that one is left to clean up when the other is killed. The front,
 * in this file, is the one that the user started: it relays signals to its child, the keeper, and
 * returns its status. Both are subreapers, so no descendant of a task can slip away to init.
 */
#include <poll.h>
#include <stdlib.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include "lib/base.h"
#include "tools/mu-run/descendants.h"
#include "tools/mu-run/keeper.h"
#include "tools/mu-run/options.h"
#include "tools/mu-run/report.h"

enum { SWEEP_MS = 10 };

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

	/* A report that nobody reads must not kill us before the tasks are gone. */
	blocked = signals->awaited;
	sigaddset(&blocked, SIGPIPE);
	sigprocmask(SIG_BLOCK, &blocked, &signals->original_mask);
}

static int become_keeper(const struct options *options, const struct signal_sets *signals,
			 pid_t front)
{
	/* Under its own name, it survives a kill of everything called mu-run. */
	prctl(PR_SET_NAME, "mu-keeper");
	prctl(PR_SET_CHILD_SUBREAPER, 1);
	prctl(PR_SET_PDEATHSIG, SIGNAL_FRONT_DIED);
	if (getppid() != front)
		return STATUS_LAUNCHER_FAILED;
	return keeper_run(options, signals);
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

int main(int argc, char **argv)
{
	struct signal_sets signals;
	struct options options;
	int wait_status, ending_signal = 0;
	pid_t front = getpid(), keeper;

	options_parse(&options, argc, argv);
	block_signals(&signals);
	prctl(PR_SET_CHILD_SUBREAPER, 1);
	keeper = fork();
	if (keeper < 0) {
		report("cannot start the job: %m");
		return STATUS_LAUNCHER_FAILED;
	}
	if (!keeper)
		return become_keeper(&options, &signals, front);

	wait_status = await_keeper(keeper, &signals.awaited, &ending_signal);
	if (WIFSIGNALED(wait_status)) {
		report("the job's keeper was killed by %s", describe_signal(WTERMSIG(wait_status)));
		kill_orphans();
		return STATUS_LAUNCHER_FAILED;
	}
	if (ending_signal && WEXITSTATUS(wait_status) == STATUS_SIGNAL_BASE + ending_signal)
		die_of(ending_signal);
	return WEXITSTATUS(wait_status);
}
