/* SPDX-License-Identifier: MIT */
/*
 * What a link plug-in does: reliable, ordered frames between tasks, and RDMA. It exports one
 * symbol, softmu_link, and uses none of libpami's.
 *
 * The caller does the rest: it finds peers, checks that they belong to the job, carries their
 * cards, notices their deaths, and hands out credits so that no more than .nr_receives frames are
 * ever on their way to a task. It makes one call at a time, from any thread. No call waits for a
 * peer, though connecting, closing and registering may wait for the kernel or the NIC.
 */
#ifndef LIB_NET_LINK_H
#define LIB_NET_LINK_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <sys/socket.h>

#define LINK_ABI_VERSION 4
#define LINK_CARD_BYTES	 128
#define LINK_FRAME_BYTES (36 << 10) /* the most in a frame; its buffers are aligned to 8 or more */

struct link_peer;
struct link_memory;

/* A business card: what the other end needs to connect to this one. It goes between machines. */
struct link_card {
	uint8_t bytes[LINK_CARD_BYTES];
};

/* Lets a peer reach registered memory. .address is the link's own name for a byte of it. */
struct link_key {
	uint64_t key;
	uint64_t address;
};

struct link_host {
	/* Only poll() calls these three. They may call anything but poll() and close(). */
	void (*received)(const void *frame, size_t bytes); /* @frame is valid until the return */
	void (*rdma_done)(void *cookie, bool succeeded);
	void (*broken)(void *owner); /* a peer has failed; .fail precedes, peer_close() follows */

	/* Sets the error text, and returns @err. */
	int (*fail)(int err, const char *format, ...) __attribute__((format(printf, 2, 3)));

	const char *device;		/* SOFTMU_NET_DEVICE, or "" */
	const struct sockaddr *address; /* the IP address by which other nodes reach this one */
};

struct link_limits {
	char name[32]; /* for people: the device or the provider */
	uint32_t nr_receives; /* frames that can arrive, from all peers, with no call of poll() */
	uint64_t max_rdma_bytes; /* in one write or read; 0 if there is no RDMA */
	bool pins; /* registering costs time and locked memory */
	bool worth_caching; /* .pins, and a child still inherits registered memory */
	bool writes_only; /* read() is not to be called, by us or on our memory */
	bool loses_silently; /* a connection may lose frames with no call of broken() */
};

/* An int result is 0, or a negative errno after .fail. -EAGAIN means no space, and skips .fail. */
struct link_ops {
	uint32_t abi_version;

	/* -ENODEV: there is no hardware for this link. @host lasts until close(). */
	int (*open)(const struct link_host *host, struct link_limits *limits);
	void (*close)(void);

	/* Each end opens, gets the other's card, and connects; only then is it sent anything. */
	int (*peer_open)(void *owner, struct link_card *own, struct link_peer **peer);
	int (*peer_connect)(struct link_peer *peer, const struct link_card *other);
	/*
	 * Frames in flight may be lost. Nothing more is reported for @peer, not even the end of an
	 * RDMA; and no RDMA with @peer, started by either end, touches our memory any more.
	 */
	void (*peer_close)(struct link_peer *peer);

	/* Returns a buffer for a frame of @bytes, or NULL for no space. The next call is send(). */
	void *(*reserve)(struct link_peer *peer, size_t bytes);
	/* Sends the reserved frame. On -EAGAIN nothing is sent, and the reservation is void. */
	int (*send)(struct link_peer *peer, size_t bytes);

	/* Registers memory for RDMA by us and by peers. Unless @writable, it can only be read. */
	int (*memory_open)(void *start, size_t bytes, bool writable, struct link_memory **memory);
	void (*memory_close)(struct link_memory *memory);
	/* The key is for @peer alone, which need not be connected yet. */
	int (*export_key)(struct link_peer *peer, struct link_memory *memory, const void *byte,
			  struct link_key *key);

	/*
	 * rdma_done() follows, when the bytes are in place: a later frame to that peer finds
	 * them there. Adding n to a key's .address names the byte n further on.
	 */
	int (*write)(struct link_peer *peer, struct link_memory *memory, const void *source,
		     struct link_key target, size_t bytes, void *cookie);
	int (*read)(struct link_peer *peer, struct link_memory *memory, void *target,
		    struct link_key source, size_t bytes, void *cookie);

	/* Handles a bounded batch of events and returns their number, completed sends included. */
	int (*poll)(void);

	/*
	 * Returns a descriptor, always the same, that turns readable when poll() next has work; or
	 * -EAGAIN if poll() has work now; or -ENOTSUP if the link can only be polled.
	 */
	int (*arm)(void);
};

extern const struct link_ops softmu_link;

#endif
