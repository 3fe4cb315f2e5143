/* SPDX-License-Identifier: (GPL-2.0 WITH Linux-syscall-note) OR MIT */
/*
 * A job's shared memory: one sparse file, laid out alike by /dev/softmu and by a memfd.
 *
 * The file is cut into windows of 1 GiB, each the home of one segment. A segment's number says
 * what it is, so that tasks find each other's pages with no directory. Any task may allocate any
 * segment, and zeroed pages are ready for use: a sender need not wait for its receiver.
 *
 * Bells. A bell is a word that a thread sets before it sleeps on it. A sender publishes, passes a
 * compiler barrier and loads the bell; if that is set, it swaps in 0 and wakes the sleepers.
 * With no fence at the sender, a packet and a sleeper can miss each other while the packet is in
 * a store buffer. So the sleeper sets the bell, fences [ARM], looks for work, sleeps briefly, and
 * looks once more before it sleeps long.
 */
#ifndef _UAPI_SOFTMU_LAYOUT_H
#define _UAPI_SOFTMU_LAYOUT_H

#include <linux/types.h>
#include <softmu/descriptor.h>
#include <softmu/fifo.h>

#define MU_MAGIC 0x554d7466 /* "ftMU" */
#define MU_ABI_VERSION 1

/*
 * A job on the driver has such a memfd too, for the segments that the driver refuses. Its segment 0
 * is a struct mu_status with no tasks, which names the driver's job and has its key.
 */
#define MU_MEMFD_NAME "softmu-job"

#define MU_MAX_TASKS 4096
#define MU_MAX_UNITS 64 /* of one task in one domain */
#define MU_MAX_DOMAINS 256
#define MU_NAME_BYTES 32
#define MU_KEY_WORDS 2

/* An endpoint names a unit within a domain: a task, and which of its units. */
#define MU_ENDPOINT_SHIFT 23

static inline __u32 mu_endpoint(__u32 task, __u32 index)
{
	return index << MU_ENDPOINT_SHIFT | task;
}

static inline __u32 mu_endpoint_task(__u32 endpoint)
{
	return endpoint & ((1U << MU_ENDPOINT_SHIFT) - 1);
}

static inline __u32 mu_endpoint_index(__u32 endpoint)
{
	return endpoint >> MU_ENDPOINT_SHIFT;
}

/* A segment number is domain:8, type:2, id:22. Domains keep a job's libraries apart. */
#define MU_WINDOW_SHIFT 30
#define MU_SEGMENT_ID_BITS 22
#define MU_DOMAIN_SEGMENTS (4U << MU_SEGMENT_ID_BITS)

enum mu_segment_type {
	MU_SEGMENT_STATUS = 0, /* number 0 alone; made with the job */
	MU_SEGMENT_UNIT = 1,
	MU_SEGMENT_ATOMIC = 2,
};

static inline __u32 mu_segment(__u32 domain, __u32 type, __u32 id)
{
	return domain * MU_DOMAIN_SEGMENTS | type << MU_SEGMENT_ID_BITS | id;
}

static inline __u32 mu_segment_domain(__u32 segment)
{
	return segment / MU_DOMAIN_SEGMENTS;
}

static inline __u32 mu_segment_type(__u32 segment)
{
	return segment >> MU_SEGMENT_ID_BITS & 3;
}

static inline __u32 mu_segment_id(__u32 segment)
{
	return segment & ((1U << MU_SEGMENT_ID_BITS) - 1);
}

static inline __u64 mu_segment_offset(__u32 segment)
{
	return (__u64)segment << MU_WINDOW_SHIFT;
}

static inline __u32 mu_unit_segment(__u32 domain, __u32 endpoint)
{
	return mu_segment(domain, MU_SEGMENT_UNIT,
			  mu_endpoint_task(endpoint) * MU_MAX_UNITS + mu_endpoint_index(endpoint));
}

static inline __u32 mu_unit_endpoint(__u32 segment)
{
	__u32 id = mu_segment_id(segment);

	return mu_endpoint(id / MU_MAX_UNITS, id % MU_MAX_UNITS);
}

/* The status segment. The driver writes to it, and believes only MU_TASK_EXITED. */

enum mu_backing { MU_BACKING_DRIVER = 1, MU_BACKING_EMBEDDED = 2 };

enum mu_task_state {
	MU_TASK_ABSENT = 0,
	MU_TASK_RUNNING = 1,
	MU_TASK_EXITED = 2, /* set by the task, when it has nothing more to send */
	MU_TASK_DEAD = 3,   /* its address space went while it was running */
};

/* A task's engine is the thread that serves its units while the task computes. */
enum mu_engine_bell {
	MU_ENGINE_AWAKE = 0,
	MU_ENGINE_DOZING = 1, /* will look by itself soon; ring it if you are tired of waiting */
	MU_ENGINE_ASLEEP = 2, /* ring it whenever you leave it work */
};

/* A task's dealings with other nodes. */
struct mu_link_traffic {
	char link[24]; /* empty in a job of one node */
	__aligned_u64 frames_sent, bytes_sent;
	__aligned_u64 frames_received, bytes_received;
	__aligned_u64 rdma_bytes; /* that this task has had the link write or read */
	__u32 contacts;
	__u32 rejected; /* callers and frames that were not the job's, or malformed */
	__aligned_u64 reserved;
};

/* In these pages and in ioctls, tasks are numbered by their local ranks. */
struct mu_task_status {
	__u32 state;
	__u32 pid; /* as the task sees it; only for show */
	__u32 engine_bell;
	__u32 ended; /* its address space is gone; until then an exited task may still write */
	char name[16];
	__aligned_u64 engine_rings; /* system calls by this task to get an engine going */
	__u32 number; /* in the whole job, as origins, lane owners and intents have it */
	__u32 stale_regions; /* grows when a region that the task has attached goes stale */
	struct mu_link_traffic traffic;
};

struct mu_status {
	__u32 magic;
	__u32 abi_version;
	__u32 backing;
	__u32 nr_tasks;
	__aligned_u64 job_id;
	char name[MU_NAME_BYTES];
	__u32 departures; /* grows after a task has ended, or has left a domain */
	__u32 reserved0;
	__aligned_u64 key[MU_KEY_WORDS]; /* only in the memfd of a job on the driver */
	__aligned_u64 reserved1[6];
	struct mu_task_status tasks[];
};

static inline __u64 mu_status_bytes(__u32 nr_tasks)
{
	return sizeof(struct mu_status) + (__u64)nr_tasks * sizeof(struct mu_task_status);
}

/* An atomic segment is this header, then the words. Its allocator fills in .bytes. */
struct mu_atomic_header {
	__aligned_u64 bytes; /* of the segment, as asked for */
	char name[MU_NAME_BYTES];
	__aligned_u64 reserved[11];
};

/* A unit segment: all the FIFOs of one endpoint. */

#define MU_NR_LANES 8
#define MU_UNIT_REGIONS 64

enum mu_fifo_number {
	MU_FIFO_RECEPTION = 0, /* many senders; read by the unit's owner */
	MU_FIFO_SERVICE = 1,   /* many senders; read by whoever holds the unit's claim */
	MU_FIFO_LANE = 2,      /* the first lane: one sender; read by the unit's owner */
	MU_NR_FIFOS = MU_FIFO_LANE + MU_NR_LANES,
};

#define MU_RECEPTION_LINES 2048
#define MU_SERVICE_LINES 8192
#define MU_LANE_LINES 1024

enum mu_unit_state {
	MU_UNIT_UNOPENED = 0, /* packets wait for it */
	MU_UNIT_OPEN = 1,
	MU_UNIT_CLOSED = 2, /* nobody will read it again */
};

/* Bits of a unit's bell: who is to be woken. */
#define MU_BELL_SLEEPER 0x1 /* a futex, or MU_IOCTL_WAIT */
#define MU_BELL_POLLER 0x2  /* poll() on the task's file; the driver sets it */
#define MU_BELL_RELAY 0x4   /* the task's engine, which passes it on */
#define MU_BELL_OWNER 0x8   /* wakes nobody: see mu_sleep() in the library */

/* The ways that bytes leave a unit, other than in packets of its receiver's FIFOs. */
enum mu_path {
	MU_PATH_STREAMED = 0, /* two copies, through a service FIFO or a collective's stages */
	MU_PATH_REGION = 1,   /* one copy, by loads and stores on mapped memory */
	MU_PATH_DOORBELL = 2, /* one copy, by the driver */
	MU_NR_PATHS = 3,
};

/* Who writes packets on a unit's behalf. */
enum mu_role { MU_ROLE_OWNER = 0, MU_ROLE_EXECUTOR = 1, MU_NR_ROLES = 2 };

/*
 * A sender names a slot here before it tries to reserve it. If the sender dies with the slot
 * unpublished, the receiver can tell that no living sender has it, and step over it.
 */
union mu_intent {
	__aligned_u64 word;
	struct {
		__u32 fifo; /* mu_intent_fifo(), or 0 for none */
		__u32 slot;
	};
};

static inline __u32 mu_intent_fifo(__u32 endpoint, __u32 fifo)
{
	return (fifo + 1) << 30 | endpoint;
}

struct mu_sender {
	union mu_intent intent;
	__aligned_u64 copied[MU_NR_PATHS]; /* bytes */
	__aligned_u64 reserved[12];
};

struct mu_unit_control {
	/* Read for every packet, so seldom written. */
	__u32 bell;
	__u32 state;
	__u32 room_wanted; /* some bit of room_waiters may be set */
	__u32 written;	   /* a peer has written to memory that it maps; a waiting owner clears it */
	__u32 reserved0[28];

	__u32 lane_owner[MU_NR_LANES]; /* an endpoint plus 1, taken by compare-and-swap from 0 */
	__u32 lanes_wanted;	       /* a busy sender found none free: give back idle ones */
	__u32 reserved1[21];
	union mu_intent link_intent; /* for packets from other nodes */

	struct mu_injection injection;
	struct mu_sender senders[MU_NR_ROLES];
	struct mu_ring rings[MU_NR_FIFOS];

	/* Tasks whose engines the receiver rings when it next makes room. */
	__aligned_u64 room_waiters[MU_MAX_TASKS / 64];

	/* A place for the stale words of regions that the unit attaches. */
	__u32 stale[MU_NR_ROLES][MU_UNIT_REGIONS];
};

struct mu_unit_pages {
	union {
		struct mu_unit_control control;
		__u8 control_space[32768];
	};
	struct mu_descriptor descriptors[MU_INJECTION_SLOTS];
	struct mu_slot slots[MU_NR_FIFOS][MU_FIFO_SLOTS];
	__u8 spill[MU_RECEPTION_LINES + MU_SERVICE_LINES + MU_NR_LANES * MU_LANE_LINES]
		  [MU_LINE_BYTES];
};

static inline __u32 mu_fifo_lines(__u32 fifo)
{
	if (fifo >= MU_FIFO_LANE)
		return MU_LANE_LINES;
	return fifo == MU_FIFO_SERVICE ? MU_SERVICE_LINES : MU_RECEPTION_LINES;
}

/* Where a FIFO's spill area starts in mu_unit_pages.spill. */
static inline __u32 mu_fifo_first_line(__u32 fifo)
{
	if (fifo < MU_FIFO_LANE)
		return fifo == MU_FIFO_SERVICE ? MU_RECEPTION_LINES : 0;
	return MU_RECEPTION_LINES + MU_SERVICE_LINES + (fifo - MU_FIFO_LANE) * MU_LANE_LINES;
}

#endif
