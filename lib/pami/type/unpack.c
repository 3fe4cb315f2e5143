// SPDX-License-Identifier: MIT
/* Unpacking through a type and a data function, and PAMI_Type_transform_data(). */
#include "lib/pami/type/unpack.h"

#include "lib/mu/gpu/gpu.h"
#include "lib/pami/core/result.h"
#include "lib/pami/type/derived.h"

#define STACK_BOUNCE_BYTES 8192
#define NR_SPANS	   32

bool datatype_can_hold_slow(const struct pami_type *type, const void *base, size_t bytes,
			    const char *what, const char *call)
{
	if (!type->size)
		return refuse(false, call, "the type of %s is empty, and cannot hold %zu bytes",
			      what, bytes);
	/* With a NULL base the offsets must be addresses, and the first page is never mapped. */
	if (type->origin +
		    (type->shape ? mu_shape_root(type->shape)->offset + type->shape->low : 0) <
	    4096)
		return refuse(false, call, "%s is NULL", what);
	return true;
}

bool unpacker_set_combiner(struct unpacker *unpacker, pami_data_function fn, void *cookie,
			   const struct pami_type *elements, size_t bytes, const char *call)
{
	size_t granule = datatype_granule(elements, fn), cuts = 0;

	unpacker->calls_program = !data_function_is_predefined(fn);
	if (unpacker->type->shape)
		cuts = unpacker->to.offset % granule |
		       derived_type_of(unpacker->type)->grain % granule;
	unpacker->combine = datatype_combiner(elements, fn);
	unpacker->cookie = cookie;
	unpacker->granule = granule;
	if (!unpacker->combine || bytes % granule)
		return refuse(false, call, "%s does not apply to %zu bytes of %s",
			      data_function_name(fn), bytes, elements->element->name);
	return !cuts || refuse(false, call, "the layout or its offset would cut atoms of %zu bytes",
			       granule);
}

static void combine_contig(const struct unpacker *unpacker, size_t done, uint8_t *from, size_t left)
{
	struct mu_iter to = mu_iter_after(unpacker->to, done);
	struct mu_span spans[NR_SPANS];

	while (left) {
		uint64_t bytes = left;
		size_t count = mu_iter_spans(&to, &bytes, spans, NR_SPANS);

		for (struct mu_span *span = spans; span < spans + count; span++) {
			for (uint64_t i = 0; i < span->count; i++, from += span->bytes)
				unpacker->combine(pointer_to(span->address + i * span->stride),
						  from, span->bytes, unpacker->cookie);
		}
		to.offset += bytes;
		left -= bytes;
	}
}

/* The source's blocks may end in the middle of the target's atoms. */
static noinline void combine_shaped(const struct unpacker *unpacker, size_t done,
				    struct mu_iter from, size_t bytes)
{
	_Alignas(64) uint8_t bounce[STACK_BOUNCE_BYTES];
	size_t most = sizeof(bounce) / unpacker->granule * unpacker->granule;

	for (size_t at = 0; at < bytes; at += most) {
		size_t part = min_size(bytes - at, most);

		mu_iter_copy(mu_iter_of(bounce), mu_iter_after(from, at), part);
		combine_contig(unpacker, done + at, bounce, part);
	}
}

void unpack_bytes(const struct unpacker *unpacker, size_t done, struct mu_iter from, size_t bytes)
{
	if (!unpacker->type)
		return;
	if (!unpacker->combine)
		mu_iter_copy(mu_iter_after(unpacker->to, done), from, bytes);
	else if (unlikely(mu_gpu) && combine_with_device(unpacker, done, from, bytes))
		return;
	else if (from.shape)
		combine_shaped(unpacker, done, from, bytes);
	else
		combine_contig(unpacker, done, mu_iter_start(&from), bytes);
}

pami_result_t PAMI_Type_transform_data(void *src_addr, pami_type_t src_type, size_t src_offset,
				       void *dst_addr, pami_type_t dst_type, size_t dst_offset,
				       size_t size, pami_data_function data_fn, void *cookie)
{
	const struct pami_type *from = datatype_of(src_type, __func__);
	const struct pami_type *to = from ? datatype_of(dst_type, __func__) : NULL;
	struct unpacker unpacker = { .type = to };

	if (!to || !datatype_can_hold(from, src_addr, size, "src_addr", __func__) ||
	    !datatype_can_hold(to, dst_addr, size, "dst_addr", __func__))
		return PAMI_INVAL;
	unpacker.to = datatype_iter(to, address_of(dst_addr), dst_offset);
	/* Raw bytes have no element type, so for a target of bytes the source's type counts. */
	if (!unpacker_set_function(&unpacker, data_fn, cookie, to == byte_type() ? from : to, size,
				   __func__))
		return PAMI_INVAL;
	unpack_bytes(&unpacker, 0, datatype_iter(from, address_of(src_addr), src_offset), size);
	return PAMI_SUCCESS;
}
