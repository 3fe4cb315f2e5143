/* SPDX-License-Identifier: MIT */
/*
 * The link over InfiniBand and RoCE. Each peer has a reliable queue pair; all of them share one
 * receive queue, one completion queue and one pool of buffers.
 *
 * The completion queue cannot overflow. It has an entry for every receive buffer and for every
 * request that may be outstanding, since even an unsignalled request completes if it fails.
 */
#ifndef LIB_NET_VERBS_VERBS_H
#define LIB_NET_VERBS_VERBS_H

#include <infiniband/verbs.h>

#include "lib/net/link.h"

#define MAX_INLINE_BYTES 512

static inline uint64_t min_u64(uint64_t a, uint64_t b)
{
	return a < b ? a : b;
}

struct port {
	struct ibv_context *context;
	struct ibv_device_attr device;
	struct ibv_port_attr attr;
	struct ibv_gid_entry gid;
	uint8_t number;
};

/* Free send buffers of one size, each holding the address of the next. */
struct buffer_list {
	void *top;
	uint32_t nr_buffers; /* free or not */
};

enum { BUFFER_SMALL, BUFFER_LARGE, NR_BUFFER_SIZES };

struct verbs_pool {
	char *base; /* the receive buffers come first */
	size_t bytes;
	struct ibv_mr *mr;
	uint32_t nr_receives;
	struct buffer_list free_lists[NR_BUFFER_SIZES];
};

enum verbs_request_kind {
	REQUEST_SMALL = BUFFER_SMALL,
	REQUEST_LARGE,
	REQUEST_INLINE,
	REQUEST_RDMA
};

/* An entry of a send queue. Its address is its wr_id, which is even; a receive's wr_id is odd. */
struct verbs_request {
	struct link_peer *peer;
	void *resource; /* the buffer, or the cookie of an RDMA */
	enum verbs_request_kind kind;
};

struct link_peer {
	struct ibv_qp *qp;
	void *owner;
	struct link_peer *next, **pprev;
	const char *failure; /* why the connection is lost, or NULL */
	bool reported;	     /* by broken() */
	bool connected;
	bool receives_ended; /* the queue pair will take no more from the shared queue */
	uint32_t first_psn;
	uint32_t max_rdma_bytes;
	uint32_t nr_buffers_used[NR_BUFFER_SIZES];
	uint32_t nr_unsignalled; /* since the last signalled request */
	uint32_t posted, retired;
	struct verbs_request requests[]; /* a ring of verbs.queue_depth */
};

struct verbs {
	const struct link_host *host;
	pid_t opener;
	struct port port;
	struct ibv_pd *pd;
	struct ibv_comp_channel *channel;
	struct ibv_cq *cq;
	struct ibv_srq *srq;
	struct verbs_pool pool;

	uint32_t queue_depth; /* a power of two */
	uint32_t inline_asked, inline_bytes;
	uint32_t max_requests, nr_requests, nr_unsignalled; /* of all peers */

	struct link_peer *peers;
	uint32_t nr_unreported; /* peers that have failed */
	const char *failure;	/* of the whole device */
};

extern struct verbs verbs;

#define verbs_fail(err, ...) verbs.host->fail(err, "verbs: " __VA_ARGS__)

/* link.c */
int verbs_refused(const char *action, int error);
bool verbs_inherited(void);

/* port.c */
int port_open(struct port *port);

/* pool.c */
int pool_open(uint32_t max_receives);
void pool_close(void);
int pool_post_receive(uint32_t index);
int memory_open(void *start, size_t bytes, bool writable, struct link_memory **memory);
void memory_close(struct link_memory *memory);
int memory_export_key(struct link_peer *peer, struct link_memory *memory, const void *byte,
		      struct link_key *key);

#define SMALL_BUFFER_BYTES 1024

struct link_memory {
	struct ibv_mr *mr; /* NULL for no bytes */
};

static inline void *receive_buffer(uint32_t index)
{
	return verbs.pool.base + (size_t)index * LINK_FRAME_BYTES;
}

static inline void buffer_list_push(struct buffer_list *list, void *buffer)
{
	*(void **)buffer = list->top;
	list->top = buffer;
}

static inline void *buffer_list_pop(struct buffer_list *list)
{
	void *buffer = list->top;

	list->top = *(void **)buffer;
	return buffer;
}

/* peer.c */
int peer_probe_limits(void);
uint32_t peer_max_rdma_bytes(void);
int peer_open(void *owner, struct link_card *own, struct link_peer **peer);
int peer_connect(struct link_peer *peer, const struct link_card *other);
void peer_close(struct link_peer *peer);

/* request.c */
void *request_reserve(struct link_peer *peer, size_t bytes);
int request_send(struct link_peer *peer, size_t bytes);
int request_write(struct link_peer *peer, struct link_memory *memory, const void *source,
		  struct link_key target, size_t bytes, void *cookie);
int request_read(struct link_peer *peer, struct link_memory *memory, void *target,
		 struct link_key source, size_t bytes, void *cookie);
void request_retire(const struct verbs_request *last);
void request_abandon_all(struct link_peer *peer);

/* completion.c */
int completion_open(void);
void completion_close(void);
int completion_poll(void);
int completion_arm(void);
void completion_drain(void);
void completion_discard(uint32_t qp_num);

/* event.c */
int event_open(void);
void event_close(void);
int event_arm(void);
void event_check(bool idle);
void event_await_last_receive(struct link_peer *peer);
void event_peer_failed(struct link_peer *peer, const char *reason);
void event_device_failed(const char *reason);
int event_report(void);

#endif
