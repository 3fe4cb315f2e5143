/* SPDX-License-Identifier: MIT */
/* A set of a node's tasks, by their places. Zeroed, it is empty. */
#ifndef TOOLS_MU_STAT_PLACES_H
#define TOOLS_MU_STAT_PLACES_H

#include <softmu/layout.h>
#include <stdbool.h>
#include <stdint.h>

#define NO_PLACE    MU_MAX_TASKS
#define PLACE_WORDS (MU_MAX_TASKS / 64)

struct places {
	uint64_t words[PLACE_WORDS];
};

static inline bool places_has(const struct places *set, uint32_t place)
{
	return set->words[place / 64] >> place % 64 & 1;
}

static inline void places_add(struct places *set, uint32_t place)
{
	set->words[place / 64] |= 1ULL << place % 64;
}

static inline void places_remove(struct places *set, uint32_t place)
{
	set->words[place / 64] &= ~(1ULL << place % 64);
}

static inline void places_add_all(struct places *set, const struct places *more)
{
	for (int i = 0; i < PLACE_WORDS; i++)
		set->words[i] |= more->words[i];
}

static inline struct places places_in_both(const struct places *a, const struct places *b)
{
	struct places both;

	for (int i = 0; i < PLACE_WORDS; i++)
		both.words[i] = a->words[i] & b->words[i];
	return both;
}

static inline bool places_within(const struct places *part, const struct places *whole)
{
	for (int i = 0; i < PLACE_WORDS; i++) {
		if (part->words[i] & ~whole->words[i])
			return false;
	}
	return true;
}

/* The first from @place on, or NO_PLACE. */
static inline uint32_t places_next(const struct places *set, uint32_t place)
{
	for (; place < NO_PLACE; place = (place | 63) + 1) {
		uint64_t rest = set->words[place / 64] >> place % 64;

		if (rest)
			return place + __builtin_ctzll(rest);
	}
	return NO_PLACE;
}

static inline bool places_is_empty(const struct places *set)
{
	return places_next(set, 0) == NO_PLACE;
}

#define for_each_place(place, set)					\
	for (uint32_t place = places_next(set, 0); (place) < NO_PLACE;	\
	     (place) = places_next(set, (place) + 1))

#endif
