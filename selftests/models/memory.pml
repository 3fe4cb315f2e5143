/* SPDX-License-Identifier: MIT */
/*
 * Weak memory for up to three threads, each of which calls itself "me".
 *
 * A store to an atomic word waits in its thread's buffer, and lands at any later time and in any
 * order, except that a release waits for all before it and stores to one word keep their order.
 * Loads of atomic words are in program order.
 *
 * Plain words follow C11 instead: each access must happen after the last one, by a chain of
 * releases and acquires. That covers their stores being late and their loads early or late.
 *
 * A model defines NR_WORDS first. The ordering point that $WITHOUT names is relaxed.
 */
c_code {
	static int kept(const char *point)
	{
		static const char *without;

		if (!without)
			without = getenv("WITHOUT") ? getenv("WITHOUT") : "";
		return strcmp(point, without) != 0;
	}
}
/* Without the parentheses spin takes any call for a side effect. */
#define KEPT(point) c_expr { (kept)(#point) }

#define THREADS 3
#define DEPTH 3

/* A set of plain words. A model that has more than 8 of them makes it a short. */
#ifndef SET
#define SET byte
#define EVERY_WORD 255
#endif

typedef Store {
	byte word, value;
	SET carries;
	bit release;
	bit awaited /* a brief sleep lasts until it has landed */
}

byte memory[NR_WORDS];
Store buffer[THREADS * DEPTH];
byte buffered[THREADS];

/* Sets of plain words whose last access a thread has seen, or an acquire would show it. */
SET knows[THREADS] = EVERY_WORD;
SET carries[NR_WORDS];

byte news; /* the threads that have not looked since memory last changed */
hidden byte i_, j_, found_;

#define AT(thread, n) buffer[(thread) * DEPTH + (n)]
#define HOLDS(thread, n, w) (buffered[thread] > (n) && AT(thread, n).word == (w))

inline put(w, v, ordered)
{
	AT(me, buffered[me]).word = w;
	AT(me, buffered[me]).value = v;
	AT(me, buffered[me]).release = ordered;
	AT(me, buffered[me]).carries = (ordered -> knows[me] : 0);
	buffered[me]++
}

#define LATEST(w) (HOLDS(me, 2, w) -> AT(me, 2).value : (HOLDS(me, 1, w) -> AT(me, 1).value : \
	(HOLDS(me, 0, w) -> AT(me, 0).value : memory[w])))
#define PENDING(w) (HOLDS(me, 0, w) || HOLDS(me, 1, w) || HOLDS(me, 2, w))

#define READ_ONCE(to, w) to = LATEST(w)
#define WRITE_ONCE(w, v) d_step { buffered[me] < DEPTH -> put(w, v, false) }

#define acquire_if(ordered, to, w) atomic { \
	knows[me] = knows[me] | (ordered && !PENDING(w) -> carries[w] : 0); to = LATEST(w) }
#define release_if(ordered, w, v) d_step { \
	buffered[me] < DEPTH -> found_ = ordered; put(w, v, found_) }

/* Reads w into old and, if the condition holds, writes v. Both may use old. */
#define update_if(ordered, old, w, condition, v) d_step { \
	(ordered -> !buffered[me] : !PENDING(w)) -> \
	old = memory[w]; \
	knows[me] = knows[me] | (ordered -> carries[w] : 0); \
	if \
	:: condition -> \
		memory[w] = v; \
		carries[w] = carries[w] | (ordered -> knows[me] : 0); \
		news = 7 \
	:: else \
	fi }

/* check_native.sh removes, in turn, each point that a model names in one of these or in KEPT. */
#define load_acquire(point, to, w) acquire_if(KEPT(point), to, w)
#define store_release(point, w, v) release_if(KEPT(point), w, v)
#define update(point, old, w, condition, v) update_if(KEPT(point), old, w, condition, v)

/* Goes with every read or write of plain word p. */
inline touch(p)
{
	assert(knows[me] & 1 << (p)); /* or it is a data race */
	for (i_ : 0 .. THREADS - 1) {
		knows[i_] = knows[i_] & ~(1 << (p))
	}
	for (i_ : 0 .. NR_WORDS - 1) {
		carries[i_] = carries[i_] & ~(1 << (p))
	}
	for (i_ : 0 .. THREADS * DEPTH - 1) {
		buffer[i_].carries = buffer[i_].carries & ~(1 << (p))
	}
	knows[me] = knows[me] | 1 << (p)
}

/* Goes in polling loops, so that polling for ever is a deadlock, which spin reports. */
#define await_news() d_step { news & 1 << me -> news = news & ~(1 << me) }

/* All that is assumed of time: a brief sleep outlasts the stores that were buffered at its start. */
inline begin_brief_sleep()
{
	d_step {
		for (i_ : 0 .. THREADS * DEPTH - 1) {
			buffer[i_].awaited = (i_ % DEPTH < buffered[i_ / DEPTH])
		}
		skip
	}
}
#define AWAITS(thread) (AT(thread, 0).awaited || AT(thread, 1).awaited || AT(thread, 2).awaited)
#define BRIEF_SLEEP_IS_OVER (!AWAITS(0) && !AWAITS(1) && !AWAITS(2))

inline land(thread, n)
{
	memory[AT(thread, n).word] = AT(thread, n).value;
	carries[AT(thread, n).word] = AT(thread, n).carries;
	news = 7;
	buffered[thread]--;
	for (i_ : thread * DEPTH + n .. thread * DEPTH + DEPTH - 1) {
		j_ = (i_ < thread * DEPTH + buffered[thread]);
		buffer[i_].word = (j_ -> buffer[i_ + 1].word : 0);
		buffer[i_].value = (j_ -> buffer[i_ + 1].value : 0);
		buffer[i_].carries = (j_ -> buffer[i_ + 1].carries : 0);
		buffer[i_].release = (j_ -> buffer[i_ + 1].release : 0);
		buffer[i_].awaited = (j_ -> buffer[i_ + 1].awaited : 0)
	}
	skip
}

#define MAY_PASS(thread, n) (buffered[thread] > n && !AT(thread, n).release && \
	AT(thread, 0).word != AT(thread, n).word && AT(thread, n - 1).word != AT(thread, n).word)
#define LANDINGS(thread) \
	:: d_step { buffered[thread] -> land(thread, 0) } \
	:: d_step { MAY_PASS(thread, 1) -> land(thread, 1) } \
	:: d_step { MAY_PASS(thread, 2) -> land(thread, 2) }

active proctype store_buffers()
{
end:	do
	LANDINGS(0)
	LANDINGS(1)
	LANDINGS(2)
	od
}
