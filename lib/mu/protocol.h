/* SPDX-License-Identifier: MIT */
/*
 * The table that chooses every transfer's protocol, from its size, layout, memory type and peer.
 *
 * A long message comes here twice. Its sender chooses whether the data goes at once or waits for the
 * receiver. If it waits, the receiver then chooses how it moves, as the origin of a put or a get does.
 *
 * The first row wins whose sizes fit, and whose traits the transfer all has. Some traits are only
 * hopes, since memory may refuse to be mapped or registered. A caller whose attempt fails drops that
 * trait, and asks again. A fast path is a first row that its caller has tested inline:
 * a message that fits one packet, or a put or a get on memory that is mapped already. The peer that
 * answers a get has two rows left, a mapped copy and a stream, and tries them in that order.
 *
 * The table is constant and the search inline, so each caller is left with the few comparisons
 * that matter to it. The file needs nothing else of lib/mu, since libmpi includes it too.
 */
#ifndef LIB_MU_PROTOCOL_H
#define LIB_MU_PROTOCOL_H

#include "lib/util/log.h"

/* This is below a lane's 64 KiB, where a rendezvous has caught up. */
#define MU_EAGER_MAX_BYTES (56 << 10)

enum mu_trait {
	/* What is asked for. */
	MU_SENDS = 1 << 0,	 /* a message, whose receiver has yet to name a buffer */
	MU_MOVES = 1 << 1,	 /* a put, a get, or the data of a rendezvous */
	MU_IS_MPI = 1 << 2,	 /* libmpi frames and matches the message itself */
	MU_ENDS_EARLY = 1 << 3,	 /* the send may end before its receive has begun */
	MU_FITS_PACKET = 1 << 4, /* header and data are within SOFTMU_IMMEDIATE_MAX */
	MU_COMBINES = 1 << 5,	 /* a data function takes the place of the copy */

	/* The layout at both ends, and the type of our own memory. */
	MU_CONTIGUOUS = 1 << 6,
	MU_HOST_MEMORY = 1 << 7,
	MU_DEVICE_MEMORY = 1 << 17,

	/* The peer. */
	MU_ON_NODE = 1 << 8,
	MU_OFF_NODE = 1 << 9,
	MU_HAS_DRIVER = 1 << 10,
	MU_HAS_OWN_CPU = 1 << 11,
	MU_OVERSUBSCRIBED = 1 << 12,

	/* The hopes. */
	MU_MAY_MAP = 1 << 13,	   /* we may be able to map the peer's buffer */
	MU_PEER_MAY_MAP = 1 << 14, /* and the peer ours */
	MU_MAY_RING = 1 << 15,
	MU_MAY_REGISTER = 1 << 16,
	MU_MAY_IMPORT = 1 << 18, /* the peer's buffer is on a device, and we have its key */
	MU_MAY_STAGE = 1 << 19, /* there may be a pinned buffer to spare */
};

enum mu_protocol {
	MU_EAGER,
	MU_EAGER_FRAGMENTS,
	MU_EAGER_FROM_DEVICE,
	MU_RTS_WITH_DATA,
	MU_RENDEZVOUS,
	MU_DEVICE_IPC,
	MU_SPLIT_COPY,
	MU_MAPPED_COPY,
	MU_BOUNCE,
	MU_PINNED_BOUNCE,
	MU_DOORBELL,
	MU_RDMA,
	MU_STREAMED,
};

static const struct mu_protocol_row {
	const char *name;
	size_t min_bytes, max_bytes;
	uint32_t needs;
} mu_protocols[] = {
	/* One packet has the header and the data. */
	[MU_EAGER] = { "eager", 0, SIZE_MAX, MU_SENDS | MU_ENDS_EARLY | MU_FITS_PACKET },

	/* Packets follow at once, so that both ends copy together. They spend the sender's credit. */
	[MU_EAGER_FRAGMENTS] = { "eager fragments", 0, MU_EAGER_MAX_BYTES,
				 MU_SENDS | MU_ENDS_EARLY | MU_IS_MPI | MU_HOST_MEMORY },

	/* Each fragment is a copy by the device, so a rendezvous catches up sooner. */
	[MU_EAGER_FROM_DEVICE] = { "eager fragments", 0, 8 << 10,
				   MU_SENDS | MU_ENDS_EARLY | MU_IS_MPI | MU_DEVICE_MEMORY },

	/* So little data costs a receiver no more than a request to send (RTS) does. */
	[MU_RTS_WITH_DATA] = { "RTS with data", 0, 256, MU_SENDS | MU_IS_MPI },

	/* Only an RTS goes. The data stays with the sender until the receiver has a buffer. */
	[MU_RENDEZVOUS] = { "rendezvous", 0, SIZE_MAX, MU_SENDS },

	/* We map the peer's allocation, and our device copies from it. */
	[MU_DEVICE_IPC] = { "CUDA IPC", 0, SIZE_MAX, MU_MOVES | MU_ON_NODE | MU_MAY_IMPORT },

	/* Each end copies half, through its mapping. Below this size, asking costs more than it saves. */
	[MU_SPLIT_COPY] = { "split copy", 64 << 10, SIZE_MAX,
			    MU_MOVES | MU_ON_NODE | MU_MAY_MAP | MU_PEER_MAY_MAP | MU_HAS_OWN_CPU |
				    MU_HOST_MEMORY },

	/* We copy with loads and stores, on the peer's arena or a region. */
	[MU_MAPPED_COPY] = { "mapped copy", 0, SIZE_MAX, MU_MOVES | MU_ON_NODE | MU_MAY_MAP },

	/* The engine runs no data function, so the data comes through a bounce buffer. */
	[MU_BOUNCE] = { "bounce buffer", 0, SIZE_MAX, MU_MOVES | MU_COMBINES },

	/* The device takes a few large pieces from pinned memory far sooner than a stream's chunks. */
	[MU_PINNED_BOUNCE] = { "pinned bounce buffer", 8 << 10, SIZE_MAX,
			       MU_MOVES | MU_MAY_STAGE | MU_DEVICE_MEMORY },

	/* The kernel copies at a third of a stream's speed, but a stream needs both tasks on a CPU. */
	[MU_DOORBELL] = { "doorbell", 64 << 10, SIZE_MAX,
			  MU_MOVES | MU_ON_NODE | MU_HAS_DRIVER | MU_OVERSUBSCRIBED | MU_MAY_RING |
				  MU_CONTIGUOUS | MU_HOST_MEMORY },

	/* The link moves the data between registered buffers. */
	[MU_RDMA] = { "RDMA", 64 << 10, SIZE_MAX,
		      MU_MOVES | MU_OFF_NODE | MU_MAY_REGISTER | MU_CONTIGUOUS | MU_HOST_MEMORY },

	/* One end copies chunks into a service FIFO, and the other end out of it. */
	[MU_STREAMED] = { "streamed", 0, SIZE_MAX, MU_MOVES },
};

static always_inline enum mu_protocol mu_protocol_for(size_t bytes, uint32_t traits)
{
#pragma GCC unroll 16
	for (enum mu_protocol protocol = 0; protocol < MU_STREAMED; protocol++) {
		const struct mu_protocol_row *row = &mu_protocols[protocol];

		if (!(row->needs & ~traits) && bytes >= row->min_bytes && bytes <= row->max_bytes)
			return protocol;
	}
	return MU_STREAMED;
}

static always_inline bool mu_is_eager_in_mpi(enum mu_protocol protocol)
{
	return protocol == MU_EAGER_FRAGMENTS || protocol == MU_EAGER_FROM_DEVICE;
}

/* @what is a call's name, or such words as "a receive". */
static always_inline void mu_log_protocol(enum mu_protocol protocol, const char *what, size_t bytes,
					  uint32_t task)
{
	log_debug("%s of %zu bytes, with task %u: %s", what, bytes, task,
		  mu_protocols[protocol].name);
}

#endif
