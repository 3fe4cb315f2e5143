// SPDX-License-Identifier: MIT
#include "tools/mu-run/output.h"

#include <fcntl.h>
#include <poll.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <unistd.h>

#include "tools/mu-run/relay.h"
#include "tools/mu-run/report.h"

/* Descriptors that either process needs beside those for the tasks. */
enum { SPARE_FILES = 16 };

/* Once a user's pipes have 64 MiB in all, Linux gives every new one the least it can. */
enum { PIPE_DEFAULT = 64 << 10, PIPES_TOTAL = 16 << 20 };

/* A socket would otherwise get the number of a closed stream. */
static void fill_closed_streams(void)
{
	int fd;

	do
		fd = open("/dev/null", O_RDWR);
	while (fd >= 0 && fd <= STDERR_FILENO);
	if (fd < 0)
		give_up("cannot open /dev/null: %m");
	close(fd);
}

static bool needs_relay(const struct options *options, const struct stat *file)
{
	return options->labels || (options->nr_tasks > 1 && !S_ISCHR(file->st_mode));
}

static bool has_files_for(unsigned int nr_tasks, unsigned int each, bool must)
{
	unsigned int needed = nr_tasks * each + SPARE_FILES;
	struct rlimit limit;

	getrlimit(RLIMIT_NOFILE, &limit);
	if (must && limit.rlim_max < needed)
		give_up("%u tasks need %u open files, but the hard limit (ulimit -Hn) is %llu",
			nr_tasks, needed, (unsigned long long)limit.rlim_max);
	return limit.rlim_max >= needed;
}

static struct outlet open_outlet(bool is_relayed)
{
	int ends[2] = { -1, -1 };

	if (is_relayed && socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends))
		give_up("cannot pass on the tasks' output: %m");
	return (struct outlet){ .front_socket = ends[0], .keeper_socket = ends[1] };
}

/* One pipe for both streams keeps a task's lines in order, but cannot say which stream had them. */
static bool shares_pipe(const struct output *output)
{
	return output->is_merged && output->options->labels != LABELS_OPEN_MPI;
}

void output_plan(struct output *output, const struct options *options)
{
	bool relays_out, relays_err;
	struct stat out, err;

	fill_closed_streams();
	if ((options->merge_stderr && dup2(STDOUT_FILENO, STDERR_FILENO) < 0) ||
	    fstat(STDOUT_FILENO, &out) || fstat(STDERR_FILENO, &err))
		give_up("cannot use standard output and error: %m");
	relays_out = needs_relay(options, &out);
	relays_err = needs_relay(options, &err);
	output->options = options;
	output->is_merged = relays_out && out.st_dev == err.st_dev && out.st_ino == err.st_ino;

	has_files_for(options->nr_tasks, 1, true);
	/* Short of descriptors, a job that shares standard error is better than none. */
	if (relays_out && relays_err && !shares_pipe(output))
		relays_err = has_files_for(options->nr_tasks, 2, options->labels);
	output->outlets[0] = open_outlet(relays_out);
	output->outlets[1] = open_outlet(relays_err && !output->is_merged);
}

void output_start_relays(struct output *output)
{
	struct rlimit limit;

	getrlimit(RLIMIT_NOFILE, &limit);
	limit.rlim_cur = limit.rlim_max;
	setrlimit(RLIMIT_NOFILE, &limit);
	for (int i = 0; i < NR_STREAMS; i++) {
		struct outlet *outlet = &output->outlets[i];

		if (outlet->front_socket < 0)
			continue;
		close(outlet->keeper_socket);
		outlet->relay = relay_start(output->options, outlet->front_socket,
					    STDOUT_FILENO + i);
	}
}

bool output_finish(struct output *output, int ms, bool *lost)
{
	for (int i = 0; i < NR_STREAMS; i++) {
		struct outlet *outlet = &output->outlets[i];

		if (outlet->relay && !relay_join(outlet->relay, ms, lost))
			return false;
		outlet->relay = NULL;
	}
	return true;
}

/* Sets *@end to the end for writing of a new pipe to the stream's relay, if it has one. */
static bool open_pipe(const struct output *output, struct pipe_owner owner, int *end)
{
	int socket = output->outlets[output->is_merged ? 0 : owner.stream - 1].keeper_socket;
	int share = PIPES_TOTAL / NR_STREAMS / (int)output->options->nr_tasks;
	int ends[2];
	bool done;

	if (socket < 0)
		return true;
	if (pipe2(ends, O_CLOEXEC))
		return false;
	*end = ends[1];
	if (owner.task > 0 && share < PIPE_DEFAULT)
		fcntl(ends[0], F_SETPIPE_SZ, share);
	done = !fcntl(ends[0], F_SETFL, O_NONBLOCK) && relay_send_pipe(socket, owner, ends[0]);
	close(ends[0]);
	return done;
}

bool output_join_as_keeper(const struct output *output)
{
	int end = -1;
	bool done;

	for (int i = 0; i < NR_STREAMS; i++)
		if (output->outlets[i].front_socket >= 0)
			close(output->outlets[i].front_socket);
	done = open_pipe(output, (struct pipe_owner){ TASK_KEEPER, STDERR_FILENO }, &end);
	if (end >= 0) {
		done = done && dup2(end, STDERR_FILENO) >= 0;
		close(end);
	}
	return done;
}

int output_congested_fd(const struct output *output)
{
	for (int i = 0; i < NR_STREAMS; i++) {
		struct pollfd socket = { .fd = output->outlets[i].keeper_socket,
					 .events = POLLOUT };

		if (socket.fd >= 0 && !poll(&socket, 1, 0))
			return socket.fd;
	}
	return -1;
}

bool output_connect(const struct output *output, unsigned int task, int ends[NR_STREAMS])
{
	ends[0] = ends[1] = -1;
	if (!open_pipe(output, (struct pipe_owner){ (int)task, STDOUT_FILENO }, &ends[0]))
		return false;
	if (!shares_pipe(output))
		return open_pipe(output, (struct pipe_owner){ (int)task, STDERR_FILENO }, &ends[1]);
	ends[1] = fcntl(ends[0], F_DUPFD_CLOEXEC, 0);
	return ends[1] >= 0;
}
