// SPDX-License-Identifier: MIT
#include "selftests/support/job.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <poll.h>
#include <sched.h>
#include <signal.h>
#include <stdbool.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#define BODY_OPTION	"--job-body"
#define GRACE_SECONDS	5

static struct job_body *bodies;

void job_body_register(struct job_body *body)
{
	body->next = bodies;
	bodies = body;
}

static const struct job_body *find_body(const char *name)
{
	for (const struct job_body *body = bodies; body; body = body->next) {
		if (!strcmp(body->name, name))
			return body;
	}
	fprintf(stderr, "# there is no JOB_BODY(%s)\n", name);
	exit(1);
}

void job_body_dispatch(int argc, char **argv)
{
	if (argc != 3 || strcmp(argv[1], BODY_OPTION) != 0)
		return;
	/* What a task printed should outlive its crash. */
	setvbuf(stdout, NULL, _IOLBF, 0);
	find_body(argv[2])->run();
	exit(0);
}

static const char *own_path(void)
{
	static char path[PATH_MAX];

	if (!path[0])
		CHECK(readlink("/proc/self/exe", path, sizeof(path) - 1) > 0);
	return path;
}

/* In a list, so that the leak checker sees that they are still wanted. */
struct kept_path {
	struct kept_path *next;
	char text[PATH_MAX];
};

const char *build_path(const char *relative)
{
	static const char folder[] = "/selftests/";
	static struct kept_path *kept;
	struct kept_path *path = malloc(sizeof(*path));
	const char *self = own_path();
	const char *end = self + strlen(self);

	CHECK(path);
	/* This program lies at some depth below BUILD/selftests. */
	do {
		end = memrchr(self, '/', end - self);
		CHECK(end);
	} while (strncmp(end, folder, strlen(folder)) != 0);
	CHECK(snprintf(path->text, PATH_MAX, "%.*s/%s", (int)(end - self), self, relative) <
	      PATH_MAX);
	path->next = kept;
	kept = path;
	return kept->text;
}

static void add_environment(const char *environment)
{
	char *words = strdup(environment);
	char *rest;

	CHECK(words);
	for (char *word = strtok_r(words, " ", &rest); word; word = strtok_r(NULL, " ", &rest)) {
		char *equals = strchr(word, '=');

		CHECK(equals);
		*equals = '\0';
		CHECK_EQ(setenv(word, equals + 1, 1), 0);
	}
	free(words);
}

static bool on_hosts(void)
{
	return test_nodes() && strchr(test_nodes(), ',');
}

static _Noreturn void exec_launcher(const char *option, const char *body_name,
				    unsigned int nr_tasks, int output)
{
	int input = open("/dev/null", O_RDONLY | O_CLOEXEC);
	const char *words[16], **word = words;
	char count[16];

	snprintf(count, sizeof(count), "%u", nr_tasks);
	CHECK(input >= 0 && dup2(input, STDIN_FILENO) >= 0);
	CHECK(dup2(output, STDOUT_FILENO) >= 0 && dup2(output, STDERR_FILENO) >= 0);
	*word++ = on_hosts() ? "mpiexec.hydra" : build_path("bin/mu-run");
	if (test_nodes()) {
		*word++ = on_hosts() ? "-hosts" : "--fake-nodes";
		*word++ = test_nodes();
	}
	*word++ = "-n";
	*word++ = count;
	if (!on_hosts())
		*word++ = option;
	if (test_emulator())
		*word++ = test_emulator();
	*word++ = own_path();
	*word++ = BODY_OPTION;
	*word++ = body_name;
	*word = NULL;
	execvp(words[0], (char **)words);
	perror(words[0]);
	_exit(127);
}

static bool ends_within(pid_t child, int seconds)
{
	struct pollfd ended = { .fd = (int)syscall(SYS_pidfd_open, child, 0), .events = POLLIN };
	int ready;

	CHECK(ended.fd >= 0);
	do {
		ready = poll(&ended, 1, seconds * 1000);
	} while (ready < 0 && errno == EINTR);
	close(ended.fd);
	return ready > 0;
}

static int wait_for_launcher(pid_t launcher)
{
	bool timed_out = !ends_within(launcher, JOB_SECONDS);
	int status;

	if (timed_out) {
		kill(launcher, SIGTERM);
		if (!ends_within(launcher, GRACE_SECONDS))
			kill(launcher, SIGKILL);
	}
	CHECK_EQ(TEMP_FAILURE_RETRY(waitpid(launcher, &status, 0)), launcher);
	if (timed_out)
		return JOB_TIMED_OUT;
	return WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status);
}

/* Closes @output. */
static void print_as_comments(int output)
{
	FILE *file = fdopen(output, "r");
	char *line = NULL;
	size_t room = 0;

	CHECK(file);
	rewind(file);
	while (getline(&line, &room, file) > 0)
		printf("# %.*s\n", (int)strcspn(line, "\n"), line);
	free(line);
	fclose(file);
}

/* Two guests have a device whose memory both can map. */
static int offer_device_words(void)
{
	const char *path = getenv("MU_VM_SHARED") ?: "";
	int words = open(path, O_RDWR | O_CLOEXEC);
	void *memory = mmap(NULL, JOB_WORDS_BYTES, PROT_WRITE, MAP_SHARED, words, 0);

	CHECK(memory != MAP_FAILED);
	munmap(memset(memory, 0, JOB_WORDS_BYTES), JOB_WORDS_BYTES);
	CHECK_EQ(setenv("SELFTEST_WORDS", path, 1), 0);
	return words;
}

/* Nodes share no atomic pages, so task_shared_words() needs a file that all can open. */
static int offer_words(void)
{
	char path[64];
	int words;

	if (on_hosts())
		return offer_device_words();
	words = memfd_create("selftest words", MFD_CLOEXEC);
	CHECK(words >= 0 && ftruncate(words, JOB_WORDS_BYTES) == 0);
	snprintf(path, sizeof(path), "/proc/%d/fd/%d", getpid(), words);
	CHECK_EQ(setenv("SELFTEST_WORDS", path, 1), 0);
	return words;
}

int job_run(const char *body_name, unsigned int nr_tasks, const char *environment)
{
	return job_run_with("--", body_name, nr_tasks, environment);
}

int job_run_with(const char *option, const char *body_name, unsigned int nr_tasks,
		 const char *environment)
{
	/* A file rather than a pipe: it never fills, and no stray child keeps us reading. */
	int output = memfd_create("job output", MFD_CLOEXEC);
	int words = offer_words();
	pid_t launcher;
	int status;

	/* A misspelt name must not pass for a job that was meant to fail. */
	find_body(body_name);
	CHECK(output >= 0 && fcntl(output, F_SETFL, O_APPEND) == 0);
	fflush(NULL);
	launcher = fork();
	CHECK(launcher >= 0);
	if (!launcher) {
		if (environment)
			add_environment(environment);
		exec_launcher(option, body_name, nr_tasks, output);
	}
	status = wait_for_launcher(launcher);
	print_as_comments(output);
	close(words);
	if (status == JOB_TIMED_OUT)
		printf("# %s, %u tasks: stopped after %d s\n", body_name, nr_tasks, JOB_SECONDS);
	fflush(stdout);
	return status;
}

/* mu-run's status is the victim's, so each survivor vouches for itself with a byte. */
bool job_outlives_one(const char *body_name, unsigned int nr_tasks, const char *settings)
{
	int file = memfd_create("survivors", 0);
	char environment[128];
	off_t vouched;
	int status;

	CHECK(file >= 0 && fcntl(file, F_SETFL, O_APPEND) == 0);
	snprintf(environment, sizeof(environment), "SURVIVORS_FD=%d %s", file, settings);
	status = job_run_with("--keep-going", body_name, nr_tasks, environment);
	vouched = lseek(file, 0, SEEK_END);
	close(file);
	return status == 128 + SIGKILL && vouched == nr_tasks - 1;
}

void job_vouch(void)
{
	CHECK_EQ(write((int)strtol(getenv("SURVIVORS_FD") ?: "-1", NULL, 10), "", 1), 1);
}

void job_keep_to_cpus(int count)
{
	cpu_set_t cpus;
	int kept = 0;

	CHECK_EQ(sched_getaffinity(0, sizeof(cpus), &cpus), 0);
	for (int cpu = 0; cpu < CPU_SETSIZE; cpu++)
		if (CPU_ISSET(cpu, &cpus) && ++kept > count)
			CPU_CLR(cpu, &cpus);
	CHECK_EQ(sched_setaffinity(0, sizeof(cpus), &cpus), 0);
}
