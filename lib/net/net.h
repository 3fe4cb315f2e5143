/* SPDX-License-Identifier: MIT */
/*
 * Ordered frames and RDMA between this task and the tasks of other nodes. Only a job that spans
 * nodes comes here. Unless its comment says otherwise, a function needs net_lock() held. None
 * blocks, except that the first call for a task waits for the launcher.
 */
#ifndef LIB_NET_NET_H
#define LIB_NET_NET_H

#include <softmu/layout.h>

#include "lib/job/job.h"
#include "lib/job/settings.h"
#include "lib/net/link.h"

#define NET_FRAME_BYTES (LINK_FRAME_BYTES - 16)

enum net_exit_state {
	NET_VANISHED, /* it was gone before we first connected, and nobody knows how */
	NET_EXITED,
	NET_DIED, /* or cannot be reached any more */
};

/* What a node knows of how other tasks have ended. Its tasks share this, and it starts zeroed. */
struct net_exit_states {
	uint32_t nr_deaths;
	uint8_t of_task[]; /* enum net_exit_state */
};

static inline size_t net_exit_states_bytes(uint32_t nr_tasks)
{
	return sizeof(struct net_exit_states) + nr_tasks;
}

/* All but .heard_of_death run under the lock, in whichever thread polls. */
struct net_hooks {
	/* Returns false if the frame is malformed. @frame is valid until the call returns. */
	bool (*received)(uint32_t task, const void *frame, size_t bytes);
	/* Follows the last frame from @task. A call with NET_DIED may follow NET_VANISHED. */
	void (*gone)(uint32_t task, enum net_exit_state exit_state);
	/* The node knows of a new death: each of its tasks is to call net_forward_deaths(). */
	void (*heard_of_death)(void);
	/* Whether a task of this node has ended in good order, or is about to. */
	bool (*has_exited)(uint32_t task);
	/* What net_reserve() has refused may go now, or an RDMA has ended. */
	void (*space)(void);
	/*
	 * Follows every poll. Returns true to ask for another poll soon, even if nothing arrives.
	 */
	bool (*polled)(void);
};

/* Collective, and without the lock. One thread, the *serving thread*, then stays in net_serve(). */
int net_start(const struct job *job, const struct settings *settings, const struct net_hooks *hooks,
	      struct mu_link_traffic *traffic, struct net_exit_states *exit_states);
_Noreturn void net_serve(void);

/*
 * Without the lock: waits until peers have all our frames, or for @seconds with nothing moving.
 * With @awaits_stopped that limit does not apply to a stopped task that may still lack frames.
 */
void net_leave(unsigned int seconds, bool awaits_stopped);

/* Closes a forked child's sockets, which would hide the parent's death, and releases the lock. */
void net_close_in_child(void);

const struct link_limits *net_limits(void);

void net_lock(void);
bool net_trylock(void);
void net_unlock(void);

/* For the program's threads. While they poll, the serving thread keeps out of their way. */
void net_poll(void);
void net_advance(void); /* polls, unless its calls are rare */
bool net_is_serving_thread(void);

/* Without the lock: the caller will not poll for some time. */
void net_stop_polling(void);

/* Space for a frame, or NULL for none yet. Connects to @task if need be. net_send() must follow. */
void *net_reserve(uint32_t task, size_t bytes);
bool net_send(uint32_t task, size_t bytes);

/* Sends a short frame, or queues a copy to go in order. False if no connection can be made. */
bool net_post(uint32_t task, const void *frame, size_t bytes);

/* Does net_post() for every task that we have a connection with. */
void net_post_to_all(const void *frame, size_t bytes);

/* Tells our peers of the deaths that the node knows of, and connects to the dead to make sure. */
void net_forward_deaths(void);

/* These two need no lock. */
void net_note_exit_state(uint32_t task, enum net_exit_state exit_state);
enum net_exit_state net_exit_state_of(uint32_t task);

/* Needs no lock. For a @task that is gone: why it cannot be reached although it lives, or NULL. */
const char *net_unreachable_reason(uint32_t task);

/* Registers memory and returns one reference, or NULL. These four take the lock themselves. */
struct net_memory *net_memory_open(void *start, size_t bytes, bool writable);
struct net_memory *net_memory_get(struct net_memory *memory);
void net_memory_put(struct net_memory *memory);
bool net_memory_export_key(struct net_memory *memory, uint32_t task, const void *byte,
			   struct link_key *key);

enum net_rdma_state { NET_RDMA_BUSY, NET_RDMA_DONE, NET_RDMA_FAILED };

struct net_rdma_request {
	uint32_t task;
	bool is_read;
	struct net_memory *memory; /* contains .local; a started RDMA takes over a reference */
	void *local;
	struct link_key remote;
	size_t bytes;
};

/* Call these without the lock. Starting gives NULL without memory. An RDMA may be ended early. */
struct net_rdma *net_rdma_start(const struct net_rdma_request *request);
enum net_rdma_state net_rdma_state(const struct net_rdma *rdma);
void net_rdma_end(struct net_rdma *rdma);

#endif
