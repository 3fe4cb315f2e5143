/* SPDX-License-Identifier: (GPL-2.0 WITH Linux-syscall-note) OR MIT */
/*
 * Descriptors, and the injection FIFO that holds them until somebody executes them.
 *
 * Addresses are virtual addresses. The source task is the one whose FIFO holds the descriptor.
 * A counter is an aligned 64-bit word anywhere in its task's memory, or 0 for none; it falls
 * only after the bytes that it counts are visible.
 *
 *   producer                                 executor
 *
 *   load-acquire head         [SPACE]        compare-and-swap claim from 0      [CLAIM]
 *   write the descriptor                     load-acquire tail                  [FETCH]
 *   store-release tail        [INJECT]       execute, store-release head        [RETIRE]
 *                                            store-release claim = 0            [UNCLAIM]
 *
 * INJECT pairs with FETCH, RETIRE with SPACE, and UNCLAIM with the next CLAIM.
 */
#ifndef _UAPI_SOFTMU_DESCRIPTOR_H
#define _UAPI_SOFTMU_DESCRIPTOR_H

#include <linux/types.h>

#define MU_INJECTION_SLOTS 512
#define MU_REMOTE_GET_MAX 64

enum mu_descriptor_kind {
	MU_DESCRIPTOR_MEMORY_FIFO = 1,
	MU_DESCRIPTOR_DIRECT_PUT = 2,
	MU_DESCRIPTOR_REMOTE_GET = 3,
	MU_DESCRIPTOR_USER = 128, /* this and above: for an executor in user space alone */
};

/* The packet or put goes to the destination's service FIFO. The doorbell refuses this flag. */
#define MU_DESCRIPTOR_F_SERVICE 0x01

/* One packet for the destination's reception FIFO. */
struct mu_memory_fifo {
	__aligned_u64 header;
	__aligned_u64 data;
	__u16 header_bytes;
	__u16 data_bytes;
	__u8 packet_kind;
	__u8 dispatch;
	__u16 reserved0;
	__aligned_u64 reserved1[2];
};

/* Bytes to an address of the destination. */
struct mu_direct_put {
	__aligned_u64 source;
	__aligned_u64 target;
	__aligned_u64 bytes;
	__aligned_u64 reception_counter; /* in the destination; falls by .bytes */
	__aligned_u64 ack_counter;	 /* in the source; falls by 1 when all has landed */
};

/*
 * Descriptors for the destination to execute as their source: packets and puts, all addressed
 * to the task that asks. An executor that runs out of room updates both fields and goes on later.
 */
struct mu_remote_get {
	__aligned_u64 descriptors;
	__u32 count;
	__u32 reserved0;
	__aligned_u64 reserved1[3];
};

/* Reserved fields are zero. */
struct mu_descriptor {
	__u8 kind;
	__u8 flags;
	__u16 reserved;
	__u32 dest;		    /* an endpoint of the same domain */
	__aligned_u64 sent_counter; /* in the source; falls by 1 when its memory has been read */
	union {
		struct mu_memory_fifo packet;
		struct mu_direct_put put;
		struct mu_remote_get get;
	};
	__aligned_u64 cookie; /* the producer's own */
};

enum mu_claim {
	MU_CLAIM_FREE = 0,
	MU_CLAIM_CONTEXT = 1,
	MU_CLAIM_ENGINE = 2,
	MU_CLAIM_DRIVER = 3,
};

struct mu_injection {
	__u32 claim; /* also admits its holder to the unit's service FIFO */
	__u32 head;
	__u32 tail;
	__u32 backlog; /* descriptors queued in all, with those that the producer holds back */
	__aligned_u64 executed;
	__aligned_u64 failed;
	__aligned_u64 reserved[12];
};

#endif
