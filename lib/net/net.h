/* SPDX-License-Identifier: MIT */
/*
 * Ordered frames and RDMA between this task and those of other nodes. Only a job that spans nodes
 * comes here. Unless it says otherwise, a function wants the lock held. None blocks, but
 * that the first for a task waits for the launcher.
 */
#ifndef LIB_NET_NET_H
#define LIB_NET_NET_H

#include <softmu/layout.h>

#include "lib/job/job.h"
#include "lib/job/settings.h"
#include "lib/net/link.h"

#define NET_FRAME_BYTES (LINK_FRAME_BYTES - 16)

enum net_fate {
	NET_VANISHED, /* it was gone before we first called, and nobody knows how */
	NET_EXITED,
	NET_DIED, /* or cannot be reached any more */
};

/* What the tasks of a node know of how others have ended. They share it, and it starts as zeros. */
struct net_fates {
	uint32_t nr_deaths;
	uint8_t of_task[]; /* enum net_fate */
};

static inline size_t net_fates_bytes(uint32_t nr_tasks)
{
	return sizeof(struct net_fates) + nr_tasks;
}

/* All but .heard_of_death run under the lock, in whichever thread polls. */
struct net_hooks {
	/* Returns false if the frame is malformed. It lasts until the call returns. */
	bool (*received)(uint32_t task, const void *frame, size_t bytes);
	/* After the last frame that will ever come from @task. NET_DIED may follow NET_VANISHED. */
	void (*gone)(uint32_t task, enum net_fate fate);
	/* The node's fates have a new death: each task here is to call net_pass_on_deaths(). */
	void (*heard_of_death)(void);
	/* Whether a task of this node has ended in good order, or is about to. */
	bool (*has_exited)(uint32_t task);
	/* What net_reserve() has refused may go now, or an RDMA has ended. */
	void (*room)(void);
	/* After every poll. Returns whether it wants another soon, even if nothing arrives. */
	bool (*polled)(void);
};

/* Collective, and without the lock. Then a thread must go and stay in net_serve(). */
int net_start(const struct job *job, const struct settings *settings, const struct net_hooks *hooks,
	      struct mu_link_traffic *traffic, struct net_fates *fates);
_Noreturn void net_serve(void);

/*
 * Without the lock: waits until peers have all our frames, or for @seconds with nothing moving.
 * With @awaits_stopped there is no such limit for a stopped task that may lack some.
 */
void net_leave(unsigned int seconds, bool awaits_stopped);

/* In a forked child, whose copies of the sockets would hide the parent's death. It unlocks. */
void net_forget(void);

const struct link_limits *net_limits(void);

void net_lock(void);
bool net_trylock(void);
void net_unlock(void);

/* For the program's threads. While they poll, the serving thread keeps out of their way. */
void net_poll(void);
void net_advance(void); /* polls, unless its calls are rare */
bool net_is_serving_thread(void);

/* Without the lock: the caller will not poll for some time. */
void net_hand_over(void);

/* Room for a frame, or NULL for none yet. It calls @task if need be. net_send() must follow. */
void *net_reserve(uint32_t task, size_t bytes);
bool net_send(uint32_t task, size_t bytes);

/* A short frame that goes as soon as it can, in its turn. False if a contact cannot be made. */
bool net_post(uint32_t task, const void *frame, size_t bytes);

/* Posts it to every task that we are in touch with. */
void net_post_to_all(const void *frame, size_t bytes);

/* Tells our contacts of the deaths in the node's fates, and calls those tasks to make sure. */
void net_pass_on_deaths(void);

/* These two need no lock. */
void net_note_fate(uint32_t task, enum net_fate fate);
enum net_fate net_known_fate(uint32_t task);

/* For a task that is gone, and needs no lock: why it cannot be reached although it lives, or NULL. */
const char *net_obstacle(uint32_t task);

/* Registered memory, with one hold; or NULL. These four take the lock themselves. */
struct net_memory *net_memory_open(void *start, size_t bytes, bool writable);
struct net_memory *net_memory_hold(struct net_memory *memory);
void net_memory_drop(struct net_memory *memory);
bool net_memory_lend(struct net_memory *memory, uint32_t task, const void *byte,
		     struct link_key *key);

enum net_rdma_state { NET_RDMA_BUSY, NET_RDMA_DONE, NET_RDMA_FAILED };

struct net_rdma_request {
	uint32_t task;
	bool is_read;
	struct net_memory *memory; /* around .local; a started RDMA takes over one hold */
	void *local;
	struct link_key remote;
	size_t bytes;
};

/* None wants the lock held. NULL for lack of memory. It may be ended at any time. */
struct net_rdma *net_rdma_start(const struct net_rdma_request *request);
enum net_rdma_state net_rdma_state(const struct net_rdma *rdma);
void net_rdma_end(struct net_rdma *rdma);

#endif
