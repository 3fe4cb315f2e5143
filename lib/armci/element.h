/* SPDX-License-Identifier: MIT */
/* The types that accumulates take. */
#ifndef LIB_ARMCI_ELEMENT_H
#define LIB_ARMCI_ELEMENT_H

#include "lib/armci/strided.h"

struct element {
	size_t bytes;
	const pami_type_t *pami;
	block_function *add; /* to += *cookie * from, at any alignment */
	const void *one;
};

const struct element *element_of(int type);

#endif
