/* SPDX-License-Identifier: MIT */
/*
 * The steps of collectives: begin_step() and wait_is_over() in lib/pami/coll/collective.c, and
 * consume_slices() in reduction.c. Member 0 publishes in a flag line, a bounce buffer or a share of one, and runs
 * ahead unless the step is a reduction's. Then it also leaves a result, which member 1 collects a
 * step later.
 *
 * Member 1 takes what was offered for that very step, with no data race, and nobody is stuck.
 */
#define NR_FLAGS 4
#define NR_STEPS 5

#define STEP_OF(member, step) ((member) * NR_FLAGS + (step) % NR_FLAGS)
#define NR_WORDS (2 * NR_FLAGS)
#define SET short
#define EVERY_WORD 1023
#include "memory.pml"

/* Plain words. Each holds the number of the step that filled it. */
#define FLAG_DATA(step) ((step) % NR_FLAGS)
#define SHARE(step) (NR_FLAGS + (step) % NR_FLAGS) /* a bounce buffer is its own and the next but one */
#define RESULT(step) (2 * NR_FLAGS + (step) % 2)
byte plain[10];

#define SMALL 0
#define NARROW 1
#define STAGED 2
#define SLICED 3
byte kinds[NR_FLAGS]; /* with the flag line's data, as its signature is */

inline fill(p, number)
{
	d_step { touch(p); plain[p] = number }
}

inline take(p, number)
{
	d_step { touch(p); assert(plain[p] == number); plain[p] = 0 }
}

inline await_other(wanted)
{
	do
	:: load_acquire(ARRIVE, seen, STEP_OF(1 - me, wanted));
		if
		:: atomic { seen >= wanted -> seen = 0; break }
		:: else -> await_news()
		fi
	od
}

active proctype offerer()
{
	byte me = 0, step, floor, needed, seen, kind;
	byte stage_free_at[2]; /* bounce_steps[] + 1 */
	byte share_free_at[2]; /* full_steps[] + 1 */

	for (step : 1 .. NR_STEPS) {
		atomic {
			select(kind : SMALL .. SLICED);
			needed = floor;
			if
			:: KEPT(FLAG_REUSE) && needed + NR_FLAGS < step + 1 ->
				needed = step - NR_FLAGS / 2
			:: else
			fi;
			if
			:: KEPT(STAGE_REUSE) && kind >= STAGED && needed < stage_free_at[step % 2] ->
				needed = stage_free_at[step % 2]
			:: KEPT(SHARE_REUSE) && kind == NARROW && needed < share_free_at[step % 2] ->
				needed = share_free_at[step % 2]
			:: else
			fi
		};
		if
		:: needed != floor -> await_other(needed); floor = needed
		:: else
		fi;
		atomic {
			if
			:: kind != SMALL -> stage_free_at[step % 2] = step + 1; fill(SHARE(step), step)
			:: else
			fi;
			if
			:: kind >= STAGED -> share_free_at[step % 2] = step + 1; fill(SHARE(step + 2), step)
			:: else
			fi;
			fill(FLAG_DATA(step), step);
			kinds[FLAG_DATA(step)] = kind
		};
		store_release(FLAG, STEP_OF(me, step), step);
		if
		:: kind == SLICED ->
			if
			:: KEPT(RESULT_REUSE) -> await_other(step); floor = step
			:: else
			fi;
			fill(RESULT(step), step)
		:: else
		fi
	}
}

active proctype taker()
{
	byte me = 1, step, seen, kind;

	for (step : 1 .. NR_STEPS) {
		store_release(FLAG, STEP_OF(me, step), step);
		await_other(step);
		atomic {
			if
			:: kind == SLICED -> take(RESULT(step - 1), step - 1)
			:: else
			fi;
			take(FLAG_DATA(step), step);
			kind = kinds[FLAG_DATA(step)];
			kinds[FLAG_DATA(step)] = 0;
			if
			:: kind != SMALL -> take(SHARE(step), step)
			:: else
			fi;
			if
			:: kind >= STAGED -> take(SHARE(step + 2), step)
			:: else
			fi
		}
	}
}
