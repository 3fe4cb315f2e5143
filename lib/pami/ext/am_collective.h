/* SPDX-License-Identifier: MIT */
/*
 * The collectives that only their root calls. It sends each member an *invitation*, which brings
 * the data of a broadcast or a scatter. To a gather or a reduce, members answer with a
 * *contribution*. Both are active messages under ids of the library's own.
 */
#ifndef LIB_PAMI_EXT_AM_COLLECTIVE_H
#define LIB_PAMI_EXT_AM_COLLECTIVE_H

#include "lib/pami/core/geometry.h"
#include "lib/pami/p2p/message.h"

/* The program's header follows. */
struct invitation {
	uint64_t key; /* of the geometry */
	uint32_t geometry_id;
	uint32_t kind;
	uint64_t dispatch;
	uint64_t bytes;
	uint64_t member; /* the address of the root's record of this member */
};

struct contribution {
	uint64_t member;
	uint64_t refused; /* the member has no data to give */
};

/* Returns the geometry of the root's own invitation, even if the program has destroyed it since. */
struct geometry *am_root_geometry(uint64_t member);

/* After the root's own handler: takes over the callback in *@recv to end the collective. */
void am_root_adopt(uint64_t member, pami_recv_t *recv, const struct pami_type *elements,
		   pami_data_function op);

void am_roots_clear_callbacks(struct context *context);
void am_roots_free(struct context *context);

/* In am_member.c. Retries the invitations that had no handler. Returns whether any found one. */
bool am_member_replay(struct context *context);

void am_handlers_clear(struct context *context);

#endif
