// SPDX-License-Identifier: MIT
#include "lib/armci/messages.h"

#include <string.h>

#include "lib/armci/group.h"

#define DISPATCH 0

struct armci_msg_header {
	struct armci_msg_key key;
	int sender;
};

struct armci_msg {
	struct armci_msg *next;
	struct armci_msg_header header;
	bool complete;
	size_t bytes;
	char data[];
};

/* A posted receive. It lives on the stack of the thread that waits for the message. */
struct armci_posted_recv {
	struct armci_posted_recv *next;
	struct armci_msg_header wanted; /* the sender may be ANY_PROC */
	struct armci_msg *message;
	bool matched;
};

static struct armci_msg *unexpected, **unexpected_end = &unexpected;
static struct armci_posted_recv *posted_recvs;

static bool matches(const struct armci_msg_header *header, const struct armci_msg_header *wanted)
{
	return !memcmp(&header->key, &wanted->key, sizeof(wanted->key)) &&
	       (wanted->sender == ANY_PROC || header->sender == wanted->sender);
}

static void deliver(struct armci_msg *message)
{
	for (struct armci_posted_recv **pos = &posted_recvs; *pos; pos = &(*pos)->next) {
		if (matches(&message->header, &(*pos)->wanted)) {
			(*pos)->message = message;
			(*pos)->matched = true;
			*pos = (*pos)->next;
			return;
		}
	}
	*unexpected_end = message;
	unexpected_end = &message->next;
}

static void arrive(pami_context_t context, void *cookie, const void *head, size_t head_bytes,
		   const void *data, size_t bytes, pami_endpoint_t origin, pami_recv_t *recv)
{
	struct armci_msg *message = allocate(1, sizeof(*message) + bytes);

	memcpy(&message->header, head, sizeof(message->header));
	message->bytes = bytes;
	message->complete = !recv;
	if (recv) {
		recv->addr = message->data;
		recv->cookie = &message->complete;
		recv->local_fn = set_flag;
	} else if (bytes) {
		memcpy(message->data, data, bytes);
	}
	deliver(message);
}

void messages_start(void)
{
	must(PAMI_Dispatch_set(process.context, DISPATCH,
			       (pami_dispatch_callback_function){ .p2p = arrive }, NULL,
			       (pami_dispatch_hint_t){ .consistency = PAMI_HINT_ENABLE }));
}

static struct armci_msg *dequeue(struct armci_msg **pos)
{
	struct armci_msg *message = *pos;

	*pos = message->next;
	if (!*pos)
		unexpected_end = pos;
	return message;
}

/* Fences peer by peer: a fence to all would wait for other worlds, which need not be in ARMCI. */
void messages_flush(void)
{
	for (int proc = 0; proc < process.nr_procs; proc++) {
		bool done = false;

		if (!process.peers[proc].needs_flush)
			continue;
		must(PAMI_Fence_endpoint(process.context, set_flag, &done,
					 process.peers[proc].task));
		wait_for_flag(&done);
	}
}

void messages_discard(void)
{
	for (struct armci_msg **pos = &unexpected; *pos;) {
		struct armci_msg *message = *pos;

		if (message->header.key.world != process.world->id) {
			pos = &message->next;
			continue;
		}
		dequeue(pos);
		wait_for_flag(&message->complete);
		free(message);
	}
}

void message_send(struct armci_msg_key key, const void *data, size_t bytes, int proc)
{
	struct armci_msg_header header = { key, process.me };
	bool sent = false;
	pami_send_t send = {
		.send = { .header = { &header, sizeof(header) },
			  .data = { (void *)data, bytes },
			  .dispatch = DISPATCH,
			  .dest = peer_of(proc)->task },
		.events = { .cookie = &sent, .local_fn = set_flag },
	};

	process.peers[proc].needs_flush = true;
	must(PAMI_Send(process.context, &send));
	wait_for_flag(&sent);
}

static struct armci_msg *match_or_wait(struct armci_msg_header wanted)
{
	struct armci_posted_recv posted = { .wanted = wanted }, **end = &posted_recvs;

	for (struct armci_msg **pos = &unexpected; *pos; pos = &(*pos)->next)
		if (matches(&(*pos)->header, &wanted))
			return dequeue(pos);
	while (*end)
		end = &(*end)->next;
	*end = &posted;
	wait_for_message(&posted.matched, wanted.sender);
	/* NOLINTNEXTLINE(clang-analyzer-core.StackAddressEscape): deliver() has unlinked it. */
	return posted.message;
}

int message_receive(struct armci_msg_key key, void *buffer, size_t capacity, int *length, int proc)
{
	struct armci_msg *message = match_or_wait((struct armci_msg_header){ key, proc });

	proc = message->header.sender;
	if (message->bytes > capacity)
		die("process %d sent %zu bytes, and there is room for %zu", proc, message->bytes,
		    capacity);
	wait_for_flag(&message->complete);
	if (message->bytes)
		memcpy(buffer, message->data, message->bytes);
	if (length)
		*length = (int)message->bytes;
	free(message);
	return proc;
}

static struct armci_msg_key user_key(int tag)
{
	return (struct armci_msg_key){ MESSAGE_USER, .world = process.world->id, .tag = tag };
}

void armci_msg_snd(int tag, void *buffer, int bytes, int proc)
{
	enter(__func__);
	check_buffer(buffer, bytes);
	context_lock();
	message_send(user_key(tag), buffer, bytes, proc);
	context_unlock();
}

static int receive(int tag, void *buffer, int capacity, int *length, int proc)
{
	check_buffer(buffer, capacity);
	context_lock();
	proc = message_receive(user_key(tag), buffer, capacity, length, proc);
	context_unlock();
	return proc;
}

void armci_msg_rcv(int tag, void *buffer, int capacity, int *length, int proc)
{
	enter(__func__);
	check_index(proc, process.nr_procs, "proc");
	receive(tag, buffer, capacity, length, proc);
}

int armci_msg_rcvany(int tag, void *buffer, int capacity, int *length)
{
	enter(__func__);
	return receive(tag, buffer, capacity, length, ANY_PROC);
}
