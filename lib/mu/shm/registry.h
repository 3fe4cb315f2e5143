/* SPDX-License-Identifier: MIT */
/*
 * How some of a domain's tasks find atomic pages of their own, with no message. The n-th time
 * that each brings the same key, they all get the same *room*.
 * A room is a few atomic segments, all but the first of which its users allocate on need. It is
 * freed when the holder of each place has left it or has gone.
 */
#ifndef LIB_MU_SHM_REGISTRY_H
#define LIB_MU_SHM_REGISTRY_H

#include "lib/mu/shm/domain.h"

#define MU_COMMON_ROOM	 1 /* needs no meeting, and lasts as long as the domain */
#define MU_ROOM_SEGMENTS 2

struct mu_meeting {
	uint64_t key;
	uint32_t places; /* in all */
	uint32_t taken;	 /* by this call */
	uint64_t bytes;
	const char *name;
	/* The task that is to take each of the places. */
	uint32_t (*task_at)(const void *cookie, uint32_t index);
	const void *cookie;
};

/* Returns the room's number or a negative errno. *@pages is its first segment, mapped. */
int mu_meeting_join(struct mu_domain *domain, const struct mu_meeting *meeting, void **pages);

/* Gives up this task's places, and unmaps the @pages that it got on joining. */
void mu_meeting_leave(struct mu_domain *domain, uint32_t room, void *pages);

/* Allocates and maps segment @which of a room. */
void *mu_room_open(const struct mu_domain *domain, uint32_t room, int which, uint64_t bytes,
		   const char *name);

void mu_meetings_close(struct mu_domain *domain);

#endif
