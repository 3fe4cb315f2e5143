/* SPDX-License-Identifier: MIT */
/*
 * How some of a domain's tasks find atomic pages of their own, with no message. Those who bring
 * the same key get the same *room*, until all its places are taken; then the key is free again.
 * A room is two atomic segments, the second of which its users allocate if they need it.
 */
#ifndef LIB_MU_MEETING_H
#define LIB_MU_MEETING_H

#include "lib/mu/domain.h"

#define MU_COMMON_ROOM 1 /* needs no meeting, and lasts as long as the domain */

struct mu_meeting {
	uint64_t key;
	uint32_t places; /* in all */
	uint32_t taken;	 /* by this call */
	uint64_t bytes;
	const char *name;
};

/* Returns the room's number or a negative errno. *@pages is its first segment, mapped. */
int mu_meeting_join(struct mu_domain *domain, const struct mu_meeting *meeting, void **pages);

/* For the last to leave. */
void mu_room_free(struct mu_domain *domain, uint32_t room);

/* Allocates and maps segment @which, 0 or 1. */
void *mu_room_open(const struct mu_domain *domain, uint32_t room, int which, uint64_t bytes,
		   const char *name);

void mu_meetings_close(struct mu_domain *domain);

#endif
