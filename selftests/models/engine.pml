/* SPDX-License-Identifier: MIT */
/*
 * The engine's sleep: run() in lib/mu/progress/engine.c, and mu_wake_engine_if_asleep(). Two senders leave it work,
 * with no fence, and ring only if it is asleep.
 *
 * The engine serves both. Its long sleep has no timeout here, so a lost wake-up is a deadlock.
 */
#define BELL 0
#define LABEL(sender) (1 + (sender))
#define NR_WORDS 3
#include "memory.pml"

#define AWAKE 0
#define DOZING 1
#define ASLEEP 2
#define QUIET_DOZES 1

bool waiting; /* in the futex's queue */
byte served;

active [2] proctype sender()
{
	byte me = _pid - 1, bell;

	if
	:: release_if(true, LABEL(me), 1); READ_ONCE(bell, BELL)
	:: !KEPT(COMPILER_BARRIER) -> READ_ONCE(bell, BELL); release_if(true, LABEL(me), 1)
	fi;
	if
	:: bell == ASLEEP ->
		update_if(true, bell, BELL, true, AWAKE);
		if
		:: bell != AWAKE -> waiting = false
		:: else
		fi
	:: else
	fi
}

active proctype engine()
{
	byte me = 2, quiet_looks = QUIET_DOZES, state, word, from;
	bool rung, found;

	do
	:: served == 3 -> break
	:: else ->
		READ_ONCE(word, BELL);
		state = (quiet_looks >= QUIET_DOZES && word != AWAKE -> ASLEEP : DOZING);
		if
		:: KEPT(ARM) -> update_if(true, word, BELL, true, state)
		:: else -> READ_ONCE(word, BELL); WRITE_ONCE(BELL, state)
		fi;
		d_step { rung = (word == AWAKE); found = false };
		for (from : 0 .. 1) {
			acquire_if(true, word, LABEL(from));
			d_step {
				found = found || word && !(served & 1 << from);
				served = served | word << from
			}
		}
		if
		:: found ->
			WRITE_ONCE(BELL, AWAKE);
			d_step { quiet_looks = 0; state = DOZING };
			update_if(true, word, BELL, true, state)
		:: !found && rung -> quiet_looks = 0
		:: !found && !rung && quiet_looks <= QUIET_DOZES + 1 -> quiet_looks++
		:: else
		fi;

		/* sleep_once() */
		waiting = (LATEST(BELL) == state);
		if
		:: quiet_looks > QUIET_DOZES + KEPT(SECOND_LOOK) -> !waiting
		:: else ->
			begin_brief_sleep();
			/* A late wake-up for an earlier ring must not cut it short. */
			!waiting && LATEST(BELL) != state || BRIEF_SLEEP_IS_OVER || !KEPT(BRIEF_SLEEP);
			waiting = false
		fi
	od
}
