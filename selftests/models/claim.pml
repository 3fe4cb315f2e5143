/* SPDX-License-Identifier: MIT */
/*
 * The claim, and a flow's passing between producer and executor: lib/mu/xfer/inject.c and mu_execute().
 * The owner sends three packets, and the destination may be full at any time. Both the owner and
 * the engine execute.
 *
 * Packets leave once and in order; one thread at a time has the flow's state, and one the
 * executor's; and nothing stays queued.
 */
#define PACKETS 3

#define CLAIM_WORD 0
#define QUEUED 1
#define BACKLOG 2
#define SUBMITTED 3 /* the stack, as a set of requests */
#define NR_WORDS 4
#include "memory.pml"

/* Plain words. */
#define FLOW_STATE 0
#define EXECUTOR_STATE 1
#define REQUEST(n) (2 + (n))
byte written;  /* the flow's state */
byte requests; /* the executor's: flow->requests, as a set */

#define FRONT (requests & 1 -> 0 : (requests & 2 -> 1 : 2))

bool may_be_full = true, engine_done;

inline flow_write(number, done)
{
	atomic {
		d_step { touch(FLOW_STATE); skip };
		if
		:: may_be_full -> done = false
		:: assert(written == number); written++; done = true
		fi
	}
}

inline run_backlog()
{
	READ_ONCE(word, SUBMITTED);
	if
	:: word -> update(TAKE, word, SUBMITTED, true, 0)
	:: else
	fi;
	d_step { touch(EXECUTOR_STATE); requests = requests | word };
	do
	:: requests ->
		d_step { word = FRONT; touch(REQUEST(word)); skip };
		flow_write(word, went);
		if
		:: d_step { went -> requests = requests & ~(1 << word); retired++ }
		:: else -> break
		fi
	:: else -> break
	od;
	if
	:: retired ->
		update(HAND_BACK, word, QUEUED, true, word - retired);
		update_if(true, word, BACKLOG, true, word - retired)
	:: else
	fi
}

inline execute()
{
	update(CLAIM, word, CLAIM_WORD, word == 0, me + 1);
	if
	:: word == 0 ->
		READ_ONCE(word, BACKLOG);
		if
		:: word -> run_backlog()
		:: else
		fi;
		store_release(UNCLAIM, CLAIM_WORD, 0)
	:: else
	fi;
	d_step { word = 0; retired = 0; went = false }
}

active proctype owner()
{
	byte me = 0, number, word, retired;
	bool went;

	for (number : 0 .. PACKETS - 1) {
		load_acquire(BYPASS, word, QUEUED);
		if
		:: word == 0 -> flow_write(number, went)
		:: else -> went = false
		fi;
		if
		:: went
		:: else ->
			d_step { touch(REQUEST(number)); skip };
			update_if(true, word, QUEUED, true, word + 1);
			update_if(true, word, BACKLOG, true, word + 1);
			update(PUSH, word, SUBMITTED, true, word | 1 << number);
			if
			:: execute()
			:: true
			fi
		fi
	}
	engine_done && !buffered[1] -> may_be_full = false;
	execute();
	assert(written == PACKETS && !memory[QUEUED] && !memory[BACKLOG])
}

active proctype engine()
{
	byte me = 1, word, retired;
	bool went;

	do
	:: execute()
	:: break
	od;
	engine_done = true
}
