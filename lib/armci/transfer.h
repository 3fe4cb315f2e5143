/* SPDX-License-Identifier: MIT */
/*
 * One put, get or accumulate. It is done at once by loads and stores where the remote side is
 * mapped, and otherwise becomes a PAMI operation.
 */
#ifndef LIB_ARMCI_TRANSFER_H
#define LIB_ARMCI_TRANSFER_H

#include "lib/armci/strided.h"

struct action {
	enum { PUT, GET, ACCUMULATE } kind;
	int type; /* .type and .scale are for ACCUMULATE only */
	void *scale;
};

/* The element type of an accumulate. */
struct element_type {
	size_t bytes;
	const pami_type_t *pami;
	const pami_data_function *add; /* to += *cookie * from, at any alignment */
	const void *one;
};

/* element.c: looks up an ARMCI_ACC_ constant, and ends the job if @type is none. */
const struct element_type *element_of(int type);

/* Both functions may change @desc. @handle is as for operation_commit(). */
void transfer(const struct action *action, struct strided_desc *desc, struct armci_peer *peer,
	      armci_hdl_t *handle);
void accumulate(const struct action *action, struct strided_desc *desc, struct armci_peer *peer,
		armci_hdl_t *handle);

/* If the @remote side of @desc is mapped, points it at the mapping and returns true. */
static always_inline bool side_map(const struct strided_desc *desc, struct strided_side *remote,
				   const struct armci_peer *peer)
{
	size_t below, span = strided_span(desc, remote, &below);
	char *mapped = peer_map(peer, remote->start - below, span);

	if (mapped)
		remote->start = mapped + below;
	return mapped;
}

#endif
