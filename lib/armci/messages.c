// SPDX-License-Identifier: MIT
#include "lib/armci/messages.h"

#include <string.h>

#include "lib/armci/group.h"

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

/* A thread that waits for a letter. */
struct receiver {
	struct receiver *next;
	struct envelope wanted; /* the sender may be ANY_PROC */
	struct letter *letter;
	bool matched;
};

static struct letter *inbox, **inbox_end = &inbox;
static struct receiver *receivers;

static bool matches(const struct envelope *envelope, const struct envelope *wanted)
{
	return !memcmp(&envelope->subject, &wanted->subject, sizeof(wanted->subject)) &&
	       (wanted->sender == ANY_PROC || envelope->sender == wanted->sender);
}

static void deliver(struct letter *letter)
{
	for (struct receiver **link = &receivers; *link; link = &(*link)->next) {
		if (matches(&letter->envelope, &(*link)->wanted)) {
			(*link)->letter = letter;
			(*link)->matched = true;
			*link = (*link)->next;
			return;
		}
	}
	*inbox_end = letter;
	inbox_end = &letter->next;
}

static void arrive(pami_context_t context, void *cookie, const void *header, size_t header_bytes,
		   const void *data, size_t bytes, pami_endpoint_t origin, pami_recv_t *recv)
{
	struct letter *letter = allocate(1, sizeof(*letter) + bytes);

	memcpy(&letter->envelope, header, sizeof(letter->envelope));
	letter->bytes = bytes;
	letter->whole = !recv;
	if (recv) {
		recv->addr = letter->data;
		recv->cookie = &letter->whole;
		recv->local_fn = set_flag;
	} else if (bytes) {
		memcpy(letter->data, data, bytes);
	}
	deliver(letter);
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

/* A fence to all would also wait for the processes of other worlds, which need not be in ARMCI. */
void mail_flush(void)
{
	for (int proc = 0; proc < process.nr_procs; proc++) {
		bool done = false;

		if (!process.peers[proc].has_mail)
			continue;
		must(PAMI_Fence_endpoint(process.context, set_flag, &done,
					 process.peers[proc].task));
		wait_for_flag(&done);
	}
}

void mail_drop(void)
{
	for (struct letter **link = &inbox; *link;) {
		struct letter *letter = *link;

		if (letter->envelope.subject.world != process.world->id) {
			link = &letter->next;
			continue;
		}
		take(link);
		wait_for_flag(&letter->whole);
		free(letter);
	}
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

	process.peers[proc].has_mail = true;
	must(PAMI_Send(process.context, &send));
	wait_for_flag(&sent);
}

static struct letter *await(struct envelope wanted)
{
	struct receiver receiver = { .wanted = wanted }, **end = &receivers;

	for (struct letter **link = &inbox; *link; link = &(*link)->next)
		if (matches(&(*link)->envelope, &wanted))
			return take(link);
	while (*end)
		end = &(*end)->next;
	*end = &receiver;
	wait_for_message(&receiver.matched, wanted.sender);
	/* NOLINTNEXTLINE(clang-analyzer-core.StackAddressEscape): deliver() has unlinked it. */
	return receiver.letter;
}

int mail_receive(struct subject subject, void *buffer, size_t room, int *length, int proc)
{
	struct letter *letter = await((struct envelope){ subject, proc });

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

static struct subject program_subject(int tag)
{
	return (struct subject){ .topic = TOPIC_PROGRAM, .world = process.world->id, .tag = tag };
}

void armci_msg_snd(int tag, void *buffer, int bytes, int proc)
{
	enter(__func__);
	check_buffer(buffer, bytes);
	context_lock();
	mail_send(program_subject(tag), buffer, bytes, proc);
	context_unlock();
}

static int receive(int tag, void *buffer, int room, int *length, int proc)
{
	check_buffer(buffer, room);
	context_lock();
	proc = mail_receive(program_subject(tag), buffer, room, length, proc);
	context_unlock();
	return proc;
}

void armci_msg_rcv(int tag, void *buffer, int room, int *length, int proc)
{
	enter(__func__);
	check_index(proc, process.nr_procs, "proc");
	receive(tag, buffer, room, length, proc);
}

int armci_msg_rcvany(int tag, void *buffer, int room, int *length)
{
	enter(__func__);
	return receive(tag, buffer, room, length, ANY_PROC);
}
