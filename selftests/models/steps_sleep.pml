/* SPDX-License-Identifier: MIT */
/*
 * A member that sleeps in a collective: publish_step() in lib/pami/coll/collective.c, and
 * member_wake_others() and member_note_sleep() in member.c, around the sleep of bell.pml.
 * Two members publish, and the first runs a step
 * ahead. Each wakes the third only if it sees both flag lines of the step that the sleeper has named.
 *
 * The long sleep has no timeout here, so a lost wake-up is a deadlock.
 */
#define BELL 0
#define NR_SLEEPERS 1
#define SLEEPER 2
#define AWAITED_STEP 3
#define STEP_OF(member, step) (4 + (member) + 2 * ((step) - 1))
#define NR_WORDS 8
#include "memory.pml"

bool waiting; /* in the futex's queue */

inline wake_members()
{
	(!KEPT(FENCE) || !buffered[me]);
	acquire_if(true, word, STEP_OF(1 - me, step));
	if
	:: word -> acquire_if(true, word, SLEEPER)
	:: else
	fi;
	if
	:: word -> READ_ONCE(word, AWAITED_STEP)
	:: else
	fi;
	if
	:: word == step -> READ_ONCE(word, BELL)
	:: else -> word = 0
	fi;
	if
	:: word -> update_if(true, word, BELL, true, 0)
	:: else
	fi;
	if
	:: word -> waiting = false
	:: else
	fi
}

active [2] proctype poster()
{
	byte me = _pid - 1, step, word;

	for (step : 1 .. 2 - me) {
		if
		:: release_if(true, STEP_OF(me, step), 1); READ_ONCE(word, NR_SLEEPERS)
		:: !KEPT(COMPILER_BARRIER) ->
			READ_ONCE(word, NR_SLEEPERS); release_if(true, STEP_OF(me, step), 1)
		fi;
		if
		:: word -> wake_members()
		:: else
		fi;
		word = 0
	}
}

/* As wait_is_over(), it remembers who has arrived. */
inline look()
{
	do
	:: arrived == 2 -> goto done
	:: else ->
		acquire_if(true, word, STEP_OF(arrived, 1));
		if
		:: word -> arrived++
		:: else -> break
		fi
	od
}

inline sleep(is_over)
{
	do
	:: atomic { waiting = LATEST(BELL); rung = !waiting };
		if
		:: rung -> break
		:: !rung && !waiting
		:: !rung && is_over -> waiting = false; break
		fi
	od
}

active proctype sleeper()
{
	byte me = 2, word, arrived;
	bool rung;

	WRITE_ONCE(AWAITED_STEP, 1);
	release_if(true, SLEEPER, 1);
	update_if(true, word, NR_SLEEPERS, true, word + 1);
arm:
	atomic { skip; update_if(true, word, BELL, true, 1) };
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
done:
	skip
}
