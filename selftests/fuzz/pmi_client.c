// SPDX-License-Identifier: MIT
/*
 * The input is all that a launcher says, through a socket pair. Every call either fails with a
 * reason, or gives a result that is in range and that the launcher did send.
 */
#include <sys/socket.h>
#include <unistd.h>

#include "lib/job/pmi.h"
#include "lib/job/pmi_line.h"
#include "lib/util/error.h"
#include "selftests/fuzz/fuzz.h"

#define NR_TASKS 7

static struct input said;

static bool worked(int result)
{
	CHECK(result >= 0 || *error_text());
	error_record("%s", "");
	return result >= 0;
}

static void check_was_sent(const uint8_t value[4])
{
	char text[32];
	int length = sprintf(text, "value=%02x%02x%02x%02x", value[0], value[1], value[2],
			     value[3]);

	CHECK(memmem(said.next, said.left, text, length));
}

/* It goes on after a failure, so that a later call meets what was meant for another. */
static void converse(int fd)
{
	uint32_t hosts[NR_TASKS] = { 0 };
	uint8_t value[4] = { 1, 2, 3, 4 };
	bool found = false;
	struct job job;
	int appnum;

	if (said.left % 2 && worked(pmi_introduce(fd, 1, &job)))
		CHECK(job.task < job.nr_tasks);
	worked(pmi_init(fd));
	if (!worked(pmi_ops.get_appnum(&appnum)))
		CHECK_EQ(appnum, -1);
	if (worked(pmi_ops.locate(hosts, NR_TASKS)))
		for (int task = 0; task < NR_TASKS; task++)
			CHECK(hosts[task] < JOB_MAX_TASKS);
	worked(pmi_ops.put("mine", value, sizeof(value)));
	if (worked(pmi_ops.get(1, "yours", value, sizeof(value), &found)) && found)
		check_was_sent(value);
	if (worked(pmi_ops.vote_enter("vote", value, sizeof(value))) &&
	    worked(pmi_ops.vote_wait("vote", value, sizeof(value), &found)) && found)
		check_was_sent(value);
	pmi_ops.abort(1, found);
	pmi_ops.finalize();
}

/* Nothing that the launcher has said can make a request malformed, or two out of one. */
static void check_requests(int fd)
{
	struct pmi_input input = { 0 };
	struct pmi_line line;
	ssize_t got;

	while ((got = read(fd, input.bytes + input.length, PMI_LINE_MAX - input.length)) > 0) {
		input.length += got;
		while (memchr(input.bytes, '\n', input.length)) {
			CHECK_EQ(pmi_line_take(&line, &input), 0);
			CHECK(!strcmp(line.fields[0].key, "cmd") && line.nr_fields <= 4);
		}
	}
	CHECK_EQ(input.length, 0);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	int ends[2];

	said = (struct input){ data, size };
	CHECK(!socketpair(AF_UNIX, SOCK_STREAM, 0, ends));
	CHECK_EQ(write(ends[0], data, size), size);
	CHECK(!shutdown(ends[0], SHUT_WR));
	converse(ends[1]);
	check_requests(ends[0]);
	close(ends[0]);
	return 0;
}
