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

static inline uint64_t smaller(uint64_t a, uint64_t b)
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
struct shelf {
	void *top;
	uint32_t nr_buffers; /* free or not */
};

enum { SHELF_SMALL, SHELF_LARGE, NR_SHELVES };

struct pool {
	char *base; /* the receive buffers come first */
	size_t bytes;
	struct ibv_mr *mr;
	uint32_t nr_receives;
	struct shelf shelves[NR_SHELVES];
};

enum request_kind { REQUEST_SMALL = SHELF_SMALL, REQUEST_LARGE, REQUEST_INLINE, REQUEST_RDMA };

/* An entry of a send queue. Its address is the wr_id; that of a receive is odd. */
struct request {
	struct link_peer *peer;
	void *held; /* the buffer, or the cookie of an RDMA */
	enum request_kind kind;
};

struct link_peer {
	struct ibv_qp *qp;
	void *owner;
	struct link_peer *next, **link;
	const char *failure; /* why the connection is lost, or NULL */
	bool reported;	     /* by broken() */
	bool connected;
	bool receives_ended; /* the queue pair will take no more from the shared queue */
	uint32_t first_psn;
	uint32_t max_rdma_bytes;
	uint32_t nr_held[NR_SHELVES];
	uint32_t nr_unsignalled; /* since the last signalled request */
	uint32_t posted, retired;
	struct request requests[]; /* a ring of verbs.queue_depth */
};

struct verbs {
	const struct link_host *host;
	pid_t opener;
	struct port port;
	struct ibv_pd *pd;
	struct ibv_comp_channel *channel;
	struct ibv_cq *cq;
	struct ibv_srq *srq;
	struct pool pool;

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
int memory_lend(struct link_peer *peer, struct link_memory *memory, const void *byte,
		struct link_key *key);

#define SMALL_BUFFER_BYTES 1024

struct link_memory {
	struct ibv_mr *mr; /* NULL for no bytes */
};

static inline void *receive_buffer(uint32_t index)
{
	return verbs.pool.base + (size_t)index * LINK_FRAME_BYTES;
}

static inline void shelf_put(struct shelf *shelf, void *buffer)
{
	*(void **)buffer = shelf->top;
	shelf->top = buffer;
}

static inline void *shelf_take(struct shelf *shelf)
{
	void *buffer = shelf->top;

	shelf->top = *(void **)buffer;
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
void request_retire(const struct request *last);
void request_abandon_all(struct link_peer *peer);

/* completion.c */
int completion_open(void);
void completion_close(void);
int completion_poll(void);
int completion_arm(void);
void completion_gather(void);
void completion_forget(uint32_t qp_num);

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
