// SPDX-License-Identifier: MIT
#include "lib/job/pmi.h"

#include <errno.h>
#include <poll.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>
#include <sys/socket.h>
#include <unistd.h>

#include "lib/job/pmi_line.h"
#include "lib/job/pmi_mapping.h"
#include "lib/util/error.h"
#include "lib/util/socket.h"

_Static_assert(2 * LAUNCHER_VALUE_MAX < PMI_VALUE_MAX, "a value must fit in hexadecimal");

static struct {
	int fd;
	char kvs_name[PMI_KVS_NAME_MAX];
	struct pmi_input input;
} pmi;

static const char hex_digits[] = "0123456789abcdef";

/* Returns 0 if a failed send or receive should be retried: the socket may be nonblocking. */
static int wait_to_retry(short events)
{
	struct pollfd launcher = { .fd = pmi.fd, .events = events };

	if (errno != EINTR && errno != EAGAIN)
		return fail(-ECONNRESET, "lost the connection to the launcher: %m");
	poll(&launcher, 1, -1);
	return 0;
}

__attribute__((format(printf, 1, 2))) static int request(const char *format, ...)
{
	char text[PMI_LINE_MAX];
	size_t length, done = 0;
	va_list args;

	va_start(args, format);
	vsnprintf(text, sizeof(text), format, args);
	va_end(args);
	length = strlen(text);
	text[length++] = '\n';

	while (done < length) {
		ssize_t sent = socket_send(pmi.fd, text + done, length - done, MSG_NOSIGNAL);

		if (sent >= 0)
			done += sent;
		else if (wait_to_retry(POLLOUT))
			return -ECONNRESET;
	}
	return 0;
}

static int receive_more(void)
{
	struct pmi_input *input = &pmi.input;
	ssize_t got = socket_receive(pmi.fd, input->bytes + input->length,
				     sizeof(input->bytes) - input->length, 0);

	if (got < 0)
		return wait_to_retry(POLLIN);
	if (!got)
		return fail(-ECONNRESET, "lost the connection to the launcher: it hung up");
	input->length += got;
	return 0;
}

static int await(const char *command, struct pmi_line *reply)
{
	int err;

	while ((err = pmi_line_take(reply, &pmi.input)) == -EAGAIN) {
		err = receive_more();
		if (err)
			return err;
	}
	if (err)
		return fail(-EPROTO, "the launcher's reply is not PMI-1; expected cmd=%s", command);
	if (!pmi_line_has(reply, "cmd", command))
		return fail(-EPROTO, "the launcher replied %s=%s; expected cmd=%s",
			    reply->fields[0].key, reply->fields[0].value, command);
	return 0;
}

static bool refused(const struct pmi_line *reply)
{
	return pmi_line_value(reply, "rc") && !pmi_line_has(reply, "rc", "0");
}

int pmi_introduce(int fd, int id, struct job *job)
{
	struct pmi_line reply;
	int size = 0, rank = -1;
	int err;

	pmi.fd = fd;
	err = request("cmd=initack pmiid=%d", id) ?: await("initack", &reply);
	/* Three lines follow, which set size, rank and debug. */
	for (int i = 0; i < 3 && !err; i++) {
		err = await("set", &reply);
		if (!err && !pmi_parse_int(pmi_line_value(&reply, "size"), &size))
			pmi_parse_int(pmi_line_value(&reply, "rank"), &rank);
	}
	if (err)
		return err;
	if (rank < 0 || rank >= size)
		return fail(-EPROTO, "the launcher calls this task %d of %d", rank, size);
	*job = (struct job){ .task = rank, .nr_tasks = size };
	return 0;
}

int pmi_init(int fd)
{
	struct pmi_line reply;
	const char *name;
	int err;

	pmi.fd = fd;
	err = request("cmd=init pmi_version=1 pmi_subversion=1");
	err = err ?: await("response_to_init", &reply);
	if (err)
		return err;
	if (refused(&reply))
		return fail(-EPROTO, "the launcher refuses PMI-1; use mu-run or mpiexec.hydra");

	err = request("cmd=get_my_kvsname") ?: await("my_kvsname", &reply);
	if (err)
		return err;
	name = pmi_line_value(&reply, "kvsname");
	if (!name || strlen(name) >= sizeof(pmi.kvs_name))
		return fail(-EPROTO, "the launcher gave no usable name for its key-value store");
	memcpy(pmi.kvs_name, name, strlen(name) + 1);
	return 0;
}

static void finalize(void)
{
	struct pmi_line reply;

	if (!request("cmd=finalize"))
		await("finalize_ack", &reply);
	close(pmi.fd);
	pmi.input.length = 0;
}

/*
 * An abort has no reply. Its line is sent whole or not at all, so it cannot tear another thread's
 * request. Only mu-run reads "cause": under --keep-going, an abort that follows from a death does
 * not end the job.
 */
static void send_abort(int status, bool after_loss)
{
	char line[64];
	int length = snprintf(line, sizeof(line), "cmd=abort exitcode=%d%s\n", status,
			      after_loss ? " cause=loss" : "");

	socket_send(pmi.fd, line, length, MSG_DONTWAIT | MSG_NOSIGNAL);
}

/* Values travel in hexadecimal: launchers disagree about blanks and '='. */
static void encode(char *text, const unsigned char *bytes, size_t size)
{
	for (size_t i = 0; i < size; i++) {
		*text++ = hex_digits[bytes[i] >> 4];
		*text++ = hex_digits[bytes[i] & 15];
	}
	*text = '\0';
}

static unsigned int digit_value(char digit)
{
	return digit <= '9' ? digit - '0' : digit - 'a' + 10;
}

static bool decode(unsigned char *bytes, size_t size, const char *text)
{
	if (!text || strspn(text, hex_digits) != 2 * size || text[2 * size])
		return false;
	for (size_t i = 0; i < size; i++)
		bytes[i] = digit_value(text[2 * i]) << 4 | digit_value(text[2 * i + 1]);
	return true;
}

static int put(const char *key, const void *bytes, size_t size)
{
	char value[PMI_VALUE_MAX];
	struct pmi_line reply;
	int err;

	if (size > LAUNCHER_VALUE_MAX)
		return fail(-EMSGSIZE, "%zu bytes are too many for the PMI key %s", size, key);
	encode(value, bytes, size);
	err = request("cmd=put kvsname=%s key=%s value=%s", pmi.kvs_name, key, value);
	err = err ?: await("put_result", &reply);
	if (!err && refused(&reply))
		return fail(-EEXIST, "the launcher refused to store the PMI key %s", key);
	return err;
}

static int get_text(const char *key, struct pmi_line *reply)
{
	return request("cmd=get kvsname=%s key=%s", pmi.kvs_name, key) ?:
	       await("get_result", reply);
}

/* The job has one store, so it does not matter who put the key. */
static int get(unsigned int owner, const char *key, void *bytes, size_t size, bool *found)
{
	struct pmi_line reply;
	int err = get_text(key, &reply);

	if (err)
		return err;
	*found = !refused(&reply);
	if (*found && !decode(bytes, size, pmi_line_value(&reply, "value")))
		return fail(-EPROTO, "the PMI key %s is garbled; do all tasks use one libpami?",
			    key);
	return 0;
}

static int locate(uint32_t *hosts, unsigned int nr_tasks)
{
	struct pmi_line reply;
	const char *mapping;
	int err = get_text("PMI_process_mapping", &reply);

	if (err)
		return err;
	/* An empty value, like none, comes from a launcher that cannot tell. */
	mapping = pmi_line_value(&reply, "value");
	if (refused(&reply) || !mapping || !*mapping)
		return fail(-ENODATA, "the launcher gives no PMI_process_mapping");
	if (!pmi_mapping_parse(mapping, hosts, nr_tasks))
		return fail(-EPROTO, "the launcher's PMI_process_mapping is malformed: %.200s",
			    mapping);
	return 0;
}

static int get_appnum(int *appnum)
{
	struct pmi_line reply;
	int err = request("cmd=get_appnum") ?: await("appnum", &reply);

	if (err || refused(&reply) || !pmi_parse_int(pmi_line_value(&reply, "appnum"), appnum))
		*appnum = -1;
	return err;
}

/* All objections go to one key, so each task reads only one. A later put may be refused. */
static int vote_enter(const char *key, const void *objection, size_t size)
{
	int err = objection ? put(key, objection, size) : 0;

	if (err && err != -EEXIST)
		return err;
	return request("cmd=barrier_in") ?: pmi.fd;
}

static int vote_wait(const char *key, void *objection, size_t size, bool *found)
{
	struct pmi_line reply;
	int err = await("barrier_out", &reply);

	if (!err && refused(&reply))
		return fail(-EPROTO, "the launcher reports that a barrier failed");
	return err ?: get(0, key, objection, size, found);
}

const struct launcher_ops pmi_ops = {
	.locate = locate,
	.get_appnum = get_appnum,
	.put = put,
	.get = get,
	.vote_enter = vote_enter,
	.vote_wait = vote_wait,
	.finalize = finalize,
	.abort = send_abort,
};
