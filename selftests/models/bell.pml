/* SPDX-License-Identifier: MIT */
/*
 * An owner's sleep: look_twice() in lib/pami/progress/wait.c, lib/mu/progress/sleep.c and mu_wake_unit(). Two
 * senders publish a packet each, with no fence.
 *
 * The owner gets both. Its long sleep has no timeout here, so a lost wake-up is a deadlock.
 */
#define BELL 0
#define LABEL(sender) (1 + (sender))
#define NR_WORDS 3
#include "memory.pml"

#define SLEEPER 1

bool waiting; /* in the futex's queue */
byte received;

active [2] proctype sender()
{
	byte me = _pid - 1, bell;

	if
	:: release_if(true, LABEL(me), 1); READ_ONCE(bell, BELL)
	:: !KEPT(COMPILER_BARRIER) -> READ_ONCE(bell, BELL); release_if(true, LABEL(me), 1)
	fi;
	if
	:: bell ->
		update_if(true, bell, BELL, true, 0);
		if
		:: bell & SLEEPER -> waiting = false
		:: else
		fi
	:: else
	fi
}

inline look()
{
	for (from : 0 .. 1) {
		acquire_if(true, word, LABEL(from));
		if
		:: word && !(received & 1 << from) -> received = received | 1 << from; goto disarm
		:: else
		fi
	}
}

/* mu_sleep(). The kernel compares the bell and queues the sleeper in one step. */
inline sleep(is_over)
{
	do
	:: atomic { waiting = LATEST(BELL) & SLEEPER; rung = !waiting };
		if
		:: rung -> break
		:: !rung && !waiting
		:: !rung && is_over -> waiting = false; break
		fi
	od
}

active proctype owner()
{
	byte me = 2, word, from;
	bool rung;

arm:
	if
	:: KEPT(ARM) -> update_if(true, word, BELL, true, word | SLEEPER)
	:: else -> WRITE_ONCE(BELL, SLEEPER)
	fi;
	look();
	if
	:: KEPT(BRIEF_SLEEP) -> begin_brief_sleep(); sleep(BRIEF_SLEEP_IS_OVER)
	:: else
	fi;
	if
	:: KEPT(SECOND_LOOK) -> look()
	:: else
	fi;
	sleep(false);
	look();
	goto arm;
disarm:
	atomic { skip; update_if(true, word, BELL, true, word & ~SLEEPER) };
	if
	:: received != 3 -> goto arm
	:: else
	fi
}
