/* SPDX-License-Identifier: MIT */
/* Moving one patch: at once where the remote side is mapped, or else as an operation of PAMI's. */
#ifndef LIB_ARMCI_TRANSFER_H
#define LIB_ARMCI_TRANSFER_H

#include "lib/armci/element.h"

struct action {
	enum { PUT, GET, ADD } kind;
	int type; /* these two are for ADD */
	void *scale;
};

/* Both may change the patch. @handle is as for operation_commit(). */
void transfer(const struct action *action, struct patch *patch, struct peer *peer,
	      armci_hdl_t *handle);
void accumulate(const struct action *action, struct patch *patch, struct peer *peer,
		armci_hdl_t *handle);

/* Points the patch's @remote side to where it is mapped, if it is. */
static always_inline bool side_map(const struct patch *patch, struct side *remote,
				   const struct peer *peer)
{
	size_t below, span = patch_span(patch, remote, &below);
	char *mapped = peer_map(peer, remote->start - below, span);

	if (mapped)
		remote->start = mapped + below;
	return mapped;
}

#endif
