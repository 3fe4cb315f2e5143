// SPDX-License-Identifier: MIT
/* Registered memory, and RDMA of any length. */
#include <errno.h>
#include <stdlib.h>

#include "lib/net/connection.h"

struct net_memory {
	struct link_memory *registered;
	uint32_t holds;
};

struct net_rdma {
	struct net_rdma *next;
	struct net_rdma_request left;
	size_t in_flight; /* bytes; 0 while the link has no room */
	enum net_rdma_state state;
	bool unwanted; /* it is freed when it is no longer busy */
};

static struct net_rdma *busy;

struct net_memory *net_memory_open(void *start, size_t bytes, bool writable)
{
	struct net_memory *memory = net.limits.max_rdma_bytes ? malloc(sizeof(*memory)) : NULL;
	int err;

	if (!memory)
		return NULL;
	memory->holds = 1;
	net_lock();
	err = net.closed ? -ENOTCONN :
			   net.link->memory_open(start, bytes, writable, &memory->registered);
	net_unlock();
	if (!err)
		return memory;
	free(memory);
	return NULL;
}

struct net_memory *net_memory_hold(struct net_memory *memory)
{
	net_lock();
	memory->holds++;
	net_unlock();
	return memory;
}

static void drop(struct net_memory *memory)
{
	if (--memory->holds)
		return;
	if (!net.closed)
		net.link->memory_close(memory->registered);
	free(memory);
}

void net_memory_drop(struct net_memory *memory)
{
	net_lock();
	drop(memory);
	net_unlock();
}

bool net_memory_lend(struct net_memory *memory, uint32_t task, const void *byte,
		     struct link_key *key)
{
	struct contact *contact;
	bool lent;

	net_lock();
	contact = contact_for(task);
	lent = contact && contact->peer && !net.closed &&
	       !net.link->lend(contact->peer, memory->registered, byte, key);
	net_unlock();
	return lent;
}

static void conclude(struct net_rdma *rdma, enum net_rdma_state state)
{
	struct net_rdma **link = &busy;

	while (*link != rdma)
		link = &(*link)->next;
	*link = rdma->next;
	drop(rdma->left.memory);
	if (rdma->unwanted)
		free(rdma);
	else /* pairs with net_rdma_state(): what was read is visible */
		smp_store_release(&rdma->state, state);
	net.refused = true;
	note_room();
}

static void issue(struct net_rdma *rdma)
{
	const struct net_rdma_request *left = &rdma->left;
	struct contact *contact = net.by_task[left->task];
	size_t bytes = left->bytes < net.limits.max_rdma_bytes ? left->bytes :
								 net.limits.max_rdma_bytes;
	int err = -ENOTCONN;

	if (contact && contact->state == CONTACT_OPEN && !net.closed && !rdma->unwanted)
		err = left->is_read ? net.link->read(contact->peer, left->memory->registered,
						     left->local, left->remote, bytes, rdma) :
				      net.link->write(contact->peer, left->memory->registered,
						      left->local, left->remote, bytes, rdma);
	rdma->in_flight = err ? 0 : bytes;
	if (err == -EAGAIN)
		note_stall();
	else if (err)
		conclude(rdma, NET_RDMA_FAILED);
}

void rdma_done(void *cookie, bool succeeded)
{
	struct net_rdma *rdma = cookie;

	if (succeeded) {
		net_count(rdma_bytes, rdma->in_flight);
		rdma->left.local = (char *)rdma->left.local + rdma->in_flight;
		rdma->left.remote.address += rdma->in_flight;
		rdma->left.bytes -= rdma->in_flight;
	}
	if (succeeded && rdma->left.bytes)
		issue(rdma);
	else
		conclude(rdma, succeeded ? NET_RDMA_DONE : NET_RDMA_FAILED);
}

void rdmas_retry(void)
{
	struct net_rdma *next;

	for (struct net_rdma *rdma = busy; rdma; rdma = next) {
		next = rdma->next;
		if (!rdma->in_flight)
			issue(rdma);
	}
}

void rdmas_fail(struct contact *contact)
{
	struct net_rdma *next;

	for (struct net_rdma *rdma = busy; rdma; rdma = next) {
		next = rdma->next;
		if (rdma->left.task == contact->task)
			conclude(rdma, NET_RDMA_FAILED);
	}
}

struct net_rdma *net_rdma_start(const struct net_rdma_request *request)
{
	struct net_rdma *rdma = malloc(sizeof(*rdma));

	if (!rdma)
		return NULL;
	net_lock();
	*rdma = (struct net_rdma){ .next = busy, .left = *request };
	busy = rdma;
	issue(rdma);
	net_unlock();
	/* NOLINTNEXTLINE(clang-analyzer-unix.Malloc): only an unwanted one is freed as it ends. */
	return rdma;
}

enum net_rdma_state net_rdma_state(const struct net_rdma *rdma)
{
	return smp_load_acquire(&rdma->state); /* pairs with conclude() */
}

void net_rdma_end(struct net_rdma *rdma)
{
	net_lock();
	rdma->unwanted = true;
	if (rdma->state != NET_RDMA_BUSY)
		free(rdma);
	net_unlock();
}
