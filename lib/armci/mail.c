// SPDX-License-Identifier: MIT
#include "lib/armci/mail.h"

#include <string.h>

#define DISPATCH 0

struct envelope {
	struct subject subject;
	int sender;
};

struct letter {
	struct letter *next;
	struct envelope envelope;
	bool whole;
	size_t bytes;
	char data[];
};

static struct letter *inbox, **inbox_end = &inbox;

static void arrive(pami_context_t context, void *cookie, const void *header, size_t header_bytes,
		   const void *data, size_t bytes, pami_endpoint_t origin, pami_recv_t *recv)
{
	struct letter *letter = allocate(1, sizeof(*letter) + bytes);

	memcpy(&letter->envelope, header, sizeof(letter->envelope));
	letter->bytes = bytes;
	letter->whole = !recv;
	*inbox_end = letter;
	inbox_end = &letter->next;
	if (recv) {
		recv->addr = letter->data;
		recv->cookie = &letter->whole;
		recv->local_fn = set_flag;
	} else if (bytes) {
		memcpy(letter->data, data, bytes);
	}
}

void mail_start(void)
{
	must(PAMI_Dispatch_set(process.context, DISPATCH,
			       (pami_dispatch_callback_function){ .p2p = arrive }, NULL,
			       (pami_dispatch_hint_t){ .consistency = PAMI_HINT_ENABLE }));
}

static struct letter *take(struct letter **link)
{
	struct letter *letter = *link;

	*link = letter->next;
	if (!*link)
		inbox_end = link;
	return letter;
}

void mail_stop(void)
{
	while (inbox)
		free(take(&inbox));
}

void mail_send(struct subject subject, const void *data, size_t bytes, int proc)
{
	struct envelope envelope = { subject, process.me };
	bool sent = false;
	pami_send_t send = {
		.send = { .header = { &envelope, sizeof(envelope) },
			  .data = { (void *)data, bytes },
			  .dispatch = DISPATCH,
			  .dest = peer_of(proc)->task },
		.events = { .cookie = &sent, .local_fn = set_flag },
	};

	must(PAMI_Send(process.context, &send));
	wait_for_flag(&sent);
}

static bool matches(const struct envelope *envelope, const struct subject *subject, int proc)
{
	return !memcmp(&envelope->subject, subject, sizeof(*subject)) &&
	       (proc == ANY_PROC || envelope->sender == proc);
}

int mail_receive(struct subject subject, void *buffer, size_t room, int *length, int proc)
{
	struct wait wait = { .for_message = true, .sender = proc };
	struct letter **link = &inbox, *letter;

	while (!*link || !matches(&(*link)->envelope, &subject, proc))
		if (*link)
			link = &(*link)->next;
		else
			wait_more(&wait);
	letter = take(link);
	proc = letter->envelope.sender;
	if (letter->bytes > room)
		die("process %d sent %zu bytes, and there is room for %zu", proc, letter->bytes,
		    room);
	wait_for_flag(&letter->whole);
	if (letter->bytes)
		memcpy(buffer, letter->data, letter->bytes);
	if (length)
		*length = (int)letter->bytes;
	free(letter);
	return proc;
}

static struct subject program_subject(int tag, const void *buffer, int bytes, const char *call)
{
	enter(call);
	check_buffer(buffer, bytes);
	return (struct subject){ .topic = TOPIC_PROGRAM, .tag = tag };
}

void armci_msg_snd(int tag, void *buffer, int bytes, int proc)
{
	mail_send(program_subject(tag, buffer, bytes, __func__), buffer, bytes, proc);
}

void armci_msg_rcv(int tag, void *buffer, int room, int *length, int proc)
{
	struct subject subject = program_subject(tag, buffer, room, __func__);

	check_index(proc, process.nr_procs, "proc");
	mail_receive(subject, buffer, room, length, proc);
}

int armci_msg_rcvany(int tag, void *buffer, int room, int *length)
{
	return mail_receive(program_subject(tag, buffer, room, __func__), buffer, room, length,
			    ANY_PROC);
}
