/* SPDX-License-Identifier: MIT */
/* Where a stream of packed bytes goes: through a type and a data function into memory. */
#ifndef LIB_PAMI_TYPE_UNPACK_H
#define LIB_PAMI_TYPE_UNPACK_H

#include "lib/pami/type/datatype.h"

struct sink {
	struct mu_view to;
	const struct datatype *type; /* of .to; NULL discards the bytes */
	pami_data_function combine;  /* NULL is a copy */
	void *cookie;
	size_t granule; /* .combine gets multiples of it */
	bool calls_program;
};

/*
 * Has a sink whose .to and .type are set take @bytes through @fn, which sees them as @elements.
 * On false the reason is worded for @call.
 */
bool sink_set_function(struct sink *sink, pami_data_function fn, void *cookie,
		       const struct datatype *elements, size_t bytes, const char *call);

/* Takes the @bytes that come after the first @done. Both are multiples of the granule. */
void sink_pour(const struct sink *sink, size_t done, struct mu_view from, size_t bytes);

#endif
