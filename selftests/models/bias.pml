/* SPDX-License-Identifier: MIT */
/*
 * The biased lock of lib/mpi/runtime/biased_lock.h. Two threads of the program take it, and may earn
 * the bias at any turn. The engine only tries it. A thread's exit is not modelled.
 *
 * One thread at a time is inside, each sees what the last one did there, and nobody waits for ever.
 */
#define BIAS 0 /* a thread plus 1, or 0 */
#define WORD 1
#define HELD(thread) (2 + (thread))
#define NR_WORDS 4
#include "memory.pml"

#define VCI_STATE 0

byte inside;

inline use()
{
	d_step { touch(VCI_STATE); inside++; assert(inside == 1) };
	d_step { touch(VCI_STATE); inside-- }
}

/* membarrier() is a full barrier in its caller, and at some moment in each other thread. */
inline revoke_bias()
{
	WRITE_ONCE(BIAS, 0);
	if
	:: KEPT(REVOKE) -> !buffered[me] -> begin_brief_sleep(); BRIEF_SLEEP_IS_OVER
	:: else -> !buffered[me]
	fi
}

inline bias_enter()
{
	if
	:: WRITE_ONCE(HELD(me), 1); READ_ONCE(word, BIAS)
	:: !KEPT(ENTER) -> READ_ONCE(word, BIAS); WRITE_ONCE(HELD(me), 1)
	fi
}

inline lock_unbiased()
{
	do
	:: update(LOCK, word, WORD, word == 0, 1);
		if
		:: word -> await_news()
		:: else -> break
		fi
	od;
	READ_ONCE(thread, BIAS);
	if
	:: thread ->
		revoke_bias();
		do
		:: load_acquire(WAIT, word, HELD(thread - 1));
			if
			:: word -> await_news()
			:: else -> break
			fi
		od
	:: else
	fi;
	thread = 0
}

active [2] proctype program()
{
	byte me = _pid - 1, turns = 3 - _pid, word, thread;

	do
	:: turns ->
		turns--;
		bias_enter();
		if
		:: word == me + 1 -> use(); store_release(LEAVE, HELD(me), 0)
		:: else ->
			store_release(LEAVE, HELD(me), 0);
			lock_unbiased();
			if
			:: use(); store_release(UNLOCK, WORD, 0)
			:: WRITE_ONCE(HELD(me), 1);
				WRITE_ONCE(BIAS, me + 1);
				store_release(UNLOCK, WORD, 0);
				use();
				store_release(LEAVE, HELD(me), 0)
			fi
		fi;
		word = 0
	:: else -> break
	od
}

active proctype engine()
{
	byte me = 2, word, thread;

	update(LOCK, word, WORD, word == 0, 1);
	if
	:: word == 0 ->
		READ_ONCE(thread, BIAS);
		if
		:: thread -> revoke_bias(); load_acquire(WAIT, word, HELD(thread - 1))
		:: else
		fi;
		if
		:: word -> WRITE_ONCE(BIAS, thread)
		:: else -> use()
		fi;
		store_release(UNLOCK, WORD, 0)
	:: else
	fi
}
