// SPDX-License-Identifier: MIT
/* Registered memory, and RDMA of any length. */
#include <errno.h>
#include <stdlib.h>

#include "lib/net/connection.h"

struct net_memory {
	struct link_memory *registered;
	uint32_t refcount;
};

struct net_rdma {
	struct net_rdma *next;
	struct net_rdma_request left; /* the part that has not completed */
	size_t in_flight; /* bytes; 0 while the link has no space */
	enum net_rdma_state state;
	bool unwanted; /* net_rdma_end() was called: free it when it is no longer busy */
};

static struct net_rdma *busy;

struct net_memory *net_memory_open(void *start, size_t bytes, bool writable)
{
	struct net_memory *memory = net.limits.max_rdma_bytes ? malloc(sizeof(*memory)) : NULL;
	int err;

	if (!memory)
		return NULL;
	memory->refcount = 1;
	net_lock();
	err = net.closed ? -ENOTCONN :
			   net.link->memory_open(start, bytes, writable, &memory->registered);
	net_unlock();
	if (!err)
		return memory;
	free(memory);
	return NULL;
}

struct net_memory *net_memory_get(struct net_memory *memory)
{
	net_lock();
	memory->refcount++;
	net_unlock();
	return memory;
}

static void memory_put(struct net_memory *memory)
{
	if (--memory->refcount)
		return;
	if (!net.closed)
		net.link->memory_close(memory->registered);
	free(memory);
}

void net_memory_put(struct net_memory *memory)
{
	net_lock();
	memory_put(memory);
	net_unlock();
}

bool net_memory_export_key(struct net_memory *memory, uint32_t task, const void *byte,
			   struct link_key *key)
{
	struct connection *conn;
	bool exported;

	net_lock();
	conn = conn_for(task);
	exported = conn && conn->peer && !net.closed &&
		   !net.link->export_key(conn->peer, memory->registered, byte, key);
	net_unlock();
	return exported;
}

static void finish(struct net_rdma *rdma, enum net_rdma_state state)
{
	struct net_rdma **pprev = &busy;

	while (*pprev != rdma)
		pprev = &(*pprev)->next;
	*pprev = rdma->next;
	memory_put(rdma->left.memory);
	if (rdma->unwanted)
		free(rdma);
	else /* pairs with net_rdma_state(): what was read is visible */
		smp_store_release(&rdma->state, state);
	net.refused = true;
	note_space();
}

static void issue(struct net_rdma *rdma)
{
	const struct net_rdma_request *left = &rdma->left;
	struct connection *conn = net.by_task[left->task];
	size_t bytes = left->bytes < net.limits.max_rdma_bytes ? left->bytes :
								 net.limits.max_rdma_bytes;
	int err = -ENOTCONN;

	if (conn && conn->state == CONN_OPEN && !net.closed && !rdma->unwanted)
		err = left->is_read ? net.link->read(conn->peer, left->memory->registered,
						     left->local, left->remote, bytes, rdma) :
				      net.link->write(conn->peer, left->memory->registered,
						      left->local, left->remote, bytes, rdma);
	rdma->in_flight = err ? 0 : bytes;
	if (err == -EAGAIN)
		note_stall();
	else if (err)
		finish(rdma, NET_RDMA_FAILED);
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
		finish(rdma, succeeded ? NET_RDMA_DONE : NET_RDMA_FAILED);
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

void rdmas_fail(struct connection *conn)
{
	struct net_rdma *next;

	for (struct net_rdma *rdma = busy; rdma; rdma = next) {
		next = rdma->next;
		if (rdma->left.task == conn->task)
			finish(rdma, NET_RDMA_FAILED);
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
	return smp_load_acquire(&rdma->state); /* pairs with finish() */
}

void net_rdma_end(struct net_rdma *rdma)
{
	net_lock();
	rdma->unwanted = true;
	if (rdma->state != NET_RDMA_BUSY)
		free(rdma);
	net_unlock();
}
