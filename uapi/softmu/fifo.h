/* SPDX-License-Identifier: (GPL-2.0 WITH Linux-syscall-note) OR MIT */
/*
 * Packet FIFOs.
 *
 * A FIFO is two rings that move together: slots of one cache line, and a spill area of lines for
 * payload that does not fit its slot. Payload never lands where a stamp is read, so old bytes
 * cannot pass for a packet. Positions count up and wrap at 2^32; zeroed memory is an empty FIFO.
 *
 *   sender                                   receiver
 *
 *   load-acquire head         [ROOM]         load-acquire slot.label      [OBSERVE]
 *   move tail past the packet                read the payload, if the stamp is the one due
 *   write the payload                        store-release head           [RELEASE]
 *   store-release slot.label  [PUBLISH]
 *   ring the unit's bell if it is set (see layout.h)
 *
 * PUBLISH pairs with OBSERVE: whoever sees the stamp sees the payload.
 * RELEASE pairs with ROOM: a slot is read before it is written again.
 *
 * Where there are many senders, they move the tail by compare-and-swap. A lane has one sender,
 * which stores it. The receiver never reads the tail to find a packet.
 */
#ifndef _UAPI_SOFTMU_FIFO_H
#define _UAPI_SOFTMU_FIFO_H

#include <linux/types.h>

#define MU_LINE_BYTES 64
#define MU_FIFO_SLOTS 1024
#define MU_SLOT_BODY_BYTES 48

/* Header plus data of a packet for a reception FIFO or a lane: 16 KiB and an envelope. */
#define MU_PACKET_MAX_BYTES (16384 + 256)

/* Packets of a reception FIFO or a lane. */
enum mu_packet_kind {
	MU_PACKET_MESSAGE = 0,
	MU_PACKET_LANE_OPEN = 1,  /* start reading lane number .dispatch */
	MU_PACKET_LANE_CLOSE = 2, /* drain that lane before the next packet, then free it */
	MU_PACKET_VOID = 3,	  /* in any FIFO: stands in a slot whose sender died */
	/* 8 to 15 are in service.h. */
	MU_PACKET_USER = 16,	  /* this and above: whatever the tasks agree on */
};

union mu_label {
	__aligned_u64 word;
	struct {
		__u16 stamp; /* mu_stamp() of the slot's position */
		__u8 kind;
		__u8 dispatch;
		__u16 header_bytes;
		__u16 data_bytes;
	};
};

/*
 * The payload is a header, then data at the next multiple of 8. The body holds both if they fit,
 * or else the header alone if that fits. The rest spills, in one piece.
 */
struct mu_slot {
	union mu_label label;
	__u32 origin;	 /* the sender's endpoint */
	__u32 spill_end; /* the line position after the spill; only set if there is one */
	__u8 body[MU_SLOT_BODY_BYTES];
};

/*
 * In a packet that spills, a byte of the body that the header leaves free may advise the receiver
 * to write to each line of the data when it has read it. Either side may ignore that.
 */
#define MU_SLOT_ADVICE (MU_SLOT_BODY_BYTES - 1)
#define MU_ADVICE_TAKE_LINES 0xa1

union mu_position {
	__aligned_u64 word;
	struct {
		__u32 slot;
		__u32 line;
	};
};

/* Each side has two cache lines to itself, since CPUs fetch lines in pairs. */
struct mu_ring {
	union mu_position tail;
	union mu_position head_seen; /* a copy of head that spares senders the receiver's line */
	__aligned_u64 stalls;	     /* how often a sender had to start queueing */
	__aligned_u64 senders_reserved[13];

	union mu_position head;
	__aligned_u64 packets; /* received so far */
	__aligned_u64 bytes;
	__aligned_u64 receiver_reserved[13];
};

static inline __u16 mu_stamp(__u32 slot_position)
{
	return (__u16)(slot_position + 1);
}

static inline __u32 mu_padded(__u32 header_bytes)
{
	return (header_bytes + 7) & ~7U;
}

/* Where the data starts in the spill. */
static inline __u32 mu_spilt_header(__u32 header_bytes)
{
	return header_bytes > MU_SLOT_BODY_BYTES ? mu_padded(header_bytes) : 0;
}

static inline __u32 mu_spill_lines(__u32 header_bytes, __u32 data_bytes)
{
	if (mu_padded(header_bytes) + data_bytes <= MU_SLOT_BODY_BYTES)
		return 0;
	return (mu_spilt_header(header_bytes) + data_bytes + MU_LINE_BYTES - 1) / MU_LINE_BYTES;
}

/* The tail after one more packet. A spill that would run off the ring starts over at line 0. */
static inline union mu_position mu_tail_after(union mu_position tail, __u32 lines, __u32 ring_lines)
{
	__u32 left = ring_lines - (tail.line & (ring_lines - 1));

	tail.slot++;
	tail.line += lines > left ? left + lines : lines;
	return tail;
}

static inline int mu_tail_fits(union mu_position tail, union mu_position head, __u32 ring_lines)
{
	return tail.slot - head.slot <= MU_FIFO_SLOTS && tail.line - head.line <= ring_lines;
}

/* The byte offset, in the spill area, of @lines lines that end at position @end. */
static inline __u32 mu_spill_offset(__u32 end, __u32 lines, __u32 ring_lines)
{
	return ((end - lines) & (ring_lines - 1)) * MU_LINE_BYTES;
}

#endif
