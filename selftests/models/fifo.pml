/* SPDX-License-Identifier: MIT */
/*
 * A many-sender FIFO: lib/mu/fifo/fifo.c, mu_receive_from() and abandoned_slot.c. Four packets go through two
 * slots, and the second sender may die on the way.
 *
 * Each packet arrives once, whole and in its sender's order; no living sender's slot is made void;
 * and nobody waits for ever. The spill area moves with the slots, so it is part of the payload.
 */
#define SLOTS 2
#define MORTAL 1
#define RECEIVER 2

#define TAIL 0
#define HEAD 1
#define HEAD_SEEN 2
#define ENDED 3
#define INTENT(sender) (4 + (sender)) /* a position plus 1 */
#define LABEL(position) (6 + (position) % SLOTS)
#define NR_WORDS 8
#include "memory.pml"

#define STAMP(position) ((position) + 1)
#define VOID 128
#define IS_DUE(label, position) (((label) & ~VOID) == STAMP(position))
#define FITS(tail, head) ((tail) >= (head) - 1 && (tail) + 1 - (head) <= SLOTS)
#define PACKETS 2 /* of each sender */

byte origin[SLOTS], payload[SLOTS];
byte published[2], received[2];

inline may_die()
{
	if
	:: me == MORTAL -> goto die
	:: true
	fi
}

active [2] proctype sender()
{
	byte me = _pid - 1, tail, seen;

write_shared:
	acquire_if(true, tail, TAIL);
has_room:
	load_acquire(ROOM_SEEN, seen, HEAD_SEEN);
	if
	:: FITS(tail, seen)
	:: else ->
		load_acquire(ROOM, seen, HEAD);
		if
		:: FITS(tail, seen) -> store_release(RELEASE_SEEN, HEAD_SEEN, seen)
		:: else ->
			acquire_if(true, seen, TAIL);
			if
			:: d_step { seen != tail -> tail = seen; seen = 0 }; goto has_room
			:: else
			fi;
			store_release(INTEND, INTENT(me), 0);
			/* The caller tries again; tries that would end alike are left out. */
			memory[TAIL] != tail || FITS(tail, memory[HEAD]);
			goto write_shared
		fi
	fi;
	atomic { store_release(INTEND, INTENT(me), tail + 1); seen = 0; may_die() };
	atomic {
		update(RESERVE, seen, TAIL, seen == tail, tail + 1);
		if
		:: seen != tail -> tail = seen; seen = 0; goto has_room
		:: else -> seen = 0
		fi
	};
	atomic {
		d_step {
			touch(tail % SLOTS);
			origin[tail % SLOTS] = me;
			payload[tail % SLOTS] = published[me]
		};
		may_die()
	};
	atomic {
		store_release(PUBLISH, LABEL(tail), STAMP(tail));
		published[me]++;
		tail = 0;
		if
		:: published[me] < PACKETS -> goto write_shared
		:: else
		fi
	};
die:
	atomic {
		tail = 0;
		if
		:: me == MORTAL -> store_release(DEPART, ENDED, true)
		:: else
		fi
	}
}

active proctype receiver()
{
	byte me = RECEIVER, head, word;

peek:
	load_acquire(OBSERVE, word, LABEL(head));
	if
	:: IS_DUE(word, head) ->
		d_step {
			touch(head % SLOTS);
			if
			:: word & VOID
			:: else ->
				assert(payload[head % SLOTS] == received[origin[head % SLOTS]]);
				received[origin[head % SLOTS]]++
			fi;
			head++;
			word = 0
		};
		store_release(RELEASE, HEAD, head);
		goto peek
	:: else
	fi;

	/* recover(). Its grace period only saves time, so there is none here. */
	atomic { acquire_if(true, word, TAIL); if :: word == head -> goto idle :: else fi };
	atomic { acquire_if(true, word, ENDED); if :: !word -> goto idle :: else fi };
	atomic {
		acquire_if(true, word, INTENT(MORTAL));
		if :: word != head + 1 -> goto idle :: else fi
	};
	atomic {
		acquire_if(true, word, INTENT(0));
		if :: word == head + 1 && KEPT(SPARE_THE_LIVING) -> goto idle :: else fi
	};
	atomic {
		load_acquire(OBSERVE, word, LABEL(head));
		if :: IS_DUE(word, head) && KEPT(LAST_LOOK) -> goto peek :: else fi
	};
	d_step { touch(head % SLOTS); word = 0 };
	release_if(true, LABEL(head), VOID | STAMP(head));
	goto peek;

idle:
	atomic {
		word = 0;
		if
		:: await_news(); goto peek
		:: timeout -> assert(received[0] == PACKETS && received[1] == published[1])
		fi
	}
}
