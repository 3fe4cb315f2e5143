/* SPDX-License-Identifier: (GPL-2.0 WITH Linux-syscall-note) OR MIT */
/*
 * Packets of a service FIFO: how an executor in user space reaches another task's memory.
 *
 * Each is a header that carries all that it needs, so that any thread of the receiving task can
 * serve it while it holds the unit's claim. Answers go to the service FIFO of the slot's origin.
 * The driver neither writes nor serves these: its doorbell reaches both address spaces.
 */
#ifndef _UAPI_SOFTMU_SERVICE_H
#define _UAPI_SOFTMU_SERVICE_H

#include <linux/types.h>
#include <softmu/descriptor.h>

#define MU_SERVICE_CHUNK_BYTES 32768

enum mu_service_kind {
	MU_SERVICE_PUT = 8,
	MU_SERVICE_GET = 9,
	MU_SERVICE_ATOMIC = 10,
	MU_SERVICE_COUNT = 11,
	MU_SERVICE_SCATTER = 12,
	MU_SERVICE_GATHER = 13,
	MU_SERVICE_ACCUMULATE = 14,
};

/* One chunk of a direct put; the chunk is the packet's data. */
struct mu_service_put {
	__aligned_u64 target;
	__aligned_u64 reception_counter;
	__aligned_u64 ack_counter; /* with the last chunk: answer with MU_SERVICE_COUNT */
};

/* One direct put of a remote get. */
struct mu_service_get {
	__aligned_u64 sent_counter;
	struct mu_direct_put put;
};

/*
 * A chunk for memory with a shape (softmu/shape.h), which follows in the header if there is one.
 * One 64-bit word there, here or in a gather, is instead the shape's address in the target's task.
 */
struct mu_service_scatter {
	struct mu_service_put put; /* .target is where the shape is placed */
	__aligned_u64 offset;	   /* of the chunk, in packed bytes */
};

/* A get with shapes. The target's follows in the header, and the source's is the packet's data. */
struct mu_service_gather {
	struct mu_service_get get;
	__aligned_u64 source_offset;
	__aligned_u64 target_offset;
	__aligned_u64 source_shape; /* without data: a shape in the serving task, or 0 for none */
	__u8 streams;		    /* answer through the service FIFO, even to mapped memory */
	__u8 keyed;  /* between nodes: the sender's memory is registered, as these two say */
	__u8 pull;   /* the other way round: the sender has the source, and its counters */
	__u8 reserved[5];
	__aligned_u64 key, key_address;
};

enum mu_atomic_op {
	MU_ATOMIC_NONE = 0,
	MU_ATOMIC_SET = 1,
	MU_ATOMIC_ADD = 2,
	MU_ATOMIC_OR = 3,
	MU_ATOMIC_AND = 4,
	MU_ATOMIC_XOR = 5,
};

/* Answered with a put of the old value to .result, or if that is 0 with a count. */
struct mu_service_atomic {
	__aligned_u64 target;
	__aligned_u64 value;
	__aligned_u64 test;
	__aligned_u64 result;
	__aligned_u64 counter; /* in the origin; falls by .bytes. 0: no answer */
	__u8 op;
	__u8 bytes;   /* 4 or 8 */
	__u8 compare; /* apply .op only to a word that equals .test */
	__u8 reserved[5];
};

#define MU_ACCUMULATE_CHUNK_BYTES 12288

/*
 * Combines the packet's data into memory while it holds the word at .lock, which is 0 or its
 * holder's task plus 1. If the memory has a shape, a 64-bit packed offset and a shape follow in the
 * header. Answered as an atomic is; .counter falls by .bytes. With one word of data it fits a slot.
 */
struct mu_service_accumulate {
	__aligned_u64 target;
	__aligned_u64 lock;
	__aligned_u64 result;
	__aligned_u64 counter;
	__u32 bytes;   /* the data's, unless .function needs none */
	__u8 element;  /* its place among the predefined types of pami.h */
	__u8 function; /* and among the data functions there */
	__u8 compare;  /* the data is one element, and then what the memory must equal for it to apply */
	__u8 reserved;
};

struct mu_service_count {
	__aligned_u64 counter;
	__aligned_u64 amount;
};

#endif
