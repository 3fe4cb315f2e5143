/* SPDX-License-Identifier: MIT */
/* An *unpacker* moves a stream of packed bytes through a type and a data function into memory. */
#ifndef LIB_PAMI_TYPE_UNPACK_H
#define LIB_PAMI_TYPE_UNPACK_H

#include "lib/pami/type/datatype.h"

struct unpacker {
	struct mu_iter to;
	const struct pami_type *type; /* of .to; NULL discards the bytes */
	pami_data_function combine; /* NULL is a copy */
	void *cookie;
	size_t granule; /* .combine gets multiples of this many bytes */
	bool calls_program;
};

bool unpacker_set_combiner(struct unpacker *unpacker, pami_data_function fn, void *cookie,
			   const struct pami_type *elements, size_t bytes, const char *call);

/*
 * Makes an unpacker whose .to and .type are set pass @bytes through @fn, which sees them as
 * @elements. On false the error text is set for @call.
 */
static inline bool unpacker_set_function(struct unpacker *unpacker, pami_data_function fn,
					 void *cookie, const struct pami_type *elements,
					 size_t bytes, const char *call)
{
	if (fn != PAMI_DATA_COPY && fn != PAMI_DATA_NOOP)
		return unpacker_set_combiner(unpacker, fn, cookie, elements, bytes, call);
	unpacker->combine = NULL;
	unpacker->granule = 1;
	unpacker->calls_program = false;
	if (fn == PAMI_DATA_NOOP)
		unpacker->type = NULL;
	return true;
}

/* device.c: as unpack_bytes(), or returns false with nothing done if both sides are host memory. */
bool combine_with_device(const struct unpacker *unpacker, size_t done, struct mu_iter from,
			 size_t bytes);

/* Unpacks the @bytes that come after the first @done. Both are multiples of the granule. */
void unpack_bytes(const struct unpacker *unpacker, size_t done, struct mu_iter from, size_t bytes);

#endif
