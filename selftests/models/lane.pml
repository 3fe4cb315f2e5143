/* SPDX-License-Identifier: MIT */
/*
 * Opening and closing a lane: lib/mu/xfer/peer.c and receive.c. Two senders compete for one lane of one
 * slot. The first sends before, on and after it; the second takes it over or does without.
 *
 * Each sender's messages arrive once, whole and in order; the lane has one sender at a time, and
 * ends up free. fifo.pml has the reception FIFO; here it never fills, and a label holds it all.
 */
#define RECEIVER 2

#define OWNER 0
#define LANE_HEAD 1
#define LANE_LABEL 2
#define TAIL 3
#define LABEL(position) (4 + (position))
#define NR_WORDS 11
#include "memory.pml"

/* Plain words. The lane's tail and head_seen are handed from sender to sender, so they count. */
#define LANE_SLOT 0
#define LANE_TAIL 1
byte lane_origin, lane_payload, lane_tail, head_seen;

#define MESSAGE 1
#define OPEN 2
#define CLOSE 3
#define PACKET(kind) (kind | me << 2 | sent[me] << 3)

byte sent[2], received[2];

inline write_shared(kind)
{
	update_if(true, word, TAIL, true, word + 1);
	atomic {
		store_release(PUBLISH, LABEL(word), PACKET(kind));
		sent[me] = sent[me] + (kind == MESSAGE);
		word = 0
	}
}

/* As mu_send_small() does it, with the tail last; has_space() is its way out. */
inline write_lane()
{
	d_step { touch(LANE_TAIL); word = head_seen };
	do
	:: word == lane_tail -> break
	:: else -> await_news(); load_acquire(ROOM, word, LANE_HEAD)
	od;
	atomic {
		head_seen = word;
		touch(LANE_SLOT);
		lane_origin = me;
		lane_payload = sent[me];
		sent[me]++
	};
	store_release(PUBLISH_ON_LANE, LANE_LABEL, lane_tail + 1);
	d_step { touch(LANE_TAIL); lane_tail++; word = 0 }
}

active [2] proctype sender()
{
	byte me = _pid - 1, word;

	if
	:: me == 0 -> write_shared(MESSAGE)
	:: else
	fi;
	update(TAKE_LANE, word, OWNER, word == 0, me + 1);
	if
	:: word == 0 ->
		if
		:: write_shared(OPEN);
			do
			:: sent[me] < (me == 0 -> 3 : 1) -> write_lane()
			:: else -> break
			od;
			write_shared(CLOSE)
		:: me == 1 -> store_release(FREE_LANE, OWNER, 0) /* no room for the open */
		fi
	:: else
	fi;
	if
	:: me == 0 -> write_shared(MESSAGE)
	:: else
	fi
}

inline deliver(from, number)
{
	assert(received[from] == number);
	received[from]++
}

/* Leaves found set if there was a packet. */
inline receive_from_lane()
{
	atomic {
		load_acquire(OBSERVE_ON_LANE, found, LANE_LABEL);
		found = (found == lane_head + 1)
	};
	if
	:: found ->
		d_step { touch(LANE_SLOT); deliver(lane_origin, lane_payload); lane_head++ };
		store_release(RELEASE, LANE_HEAD, lane_head)
	:: else
	fi
}

active proctype receiver()
{
	byte me = RECEIVER, head, lane_head, label, found;
	bool open;

	/* It may turn to either FIFO at any time. Looks that would find nothing are left out. */
	do
	:: (open || !KEPT(WAIT_FOR_OPEN)) && memory[LANE_LABEL] == lane_head + 1 ->
		receive_from_lane()
	:: head < 7 && memory[LABEL(head)] ->
		load_acquire(OBSERVE, label, LABEL(head));
		if
		:: d_step { (label & 3) == MESSAGE -> deliver((label >> 2 & 1), label >> 3) }
		:: d_step { (label & 3) == OPEN -> assert(!open); open = true }
		:: (label & 3) == CLOSE ->
			found = KEPT(DRAIN_AT_CLOSE);
			do
			:: found -> receive_from_lane()
			:: else -> break
			od;
			atomic { open = false; touch(LANE_TAIL); lane_tail = lane_head };
			store_release(FREE_LANE, OWNER, 0)
		fi;
		d_step { head++; label = 0; found = 0 }
	:: timeout -> break
	od;
	assert(received[0] == sent[0] && received[1] == sent[1] && !memory[OWNER])
}
