// SPDX-License-Identifier: MIT
#include "lib/pami/type/unpack.h"

#include "lib/pami/core/result.h"
#include "lib/pami/type/derived.h"

#define BOUNCE_BYTES 8192
#define NR_SPANS     32

bool datatype_holds(const struct datatype *type, const void *base, size_t bytes, const char *what,
		    const char *call)
{
	if (bytes && !type->size)
		return refuse(false, call, "the type of %s is empty, and cannot hold %zu bytes",
			      what, bytes);
	/* No page is ever mapped at the addresses that a layout of offsets would give. */
	if (bytes && !base &&
	    (type->shape ? mu_shape_root(type->shape)->offset + type->shape->low : type->origin) <
		    4096)
		return refuse(false, call, "%s is NULL", what);
	return true;
}

bool sink_set_function(struct sink *sink, pami_data_function fn, void *cookie,
		       const struct datatype *elements, size_t bytes, const char *call)
{
	size_t granule = datatype_granule(elements, fn), cuts = 0;

	sink->combine = NULL;
	sink->granule = 1;
	sink->calls_program = !data_function_is_predefined(fn);
	if (fn == PAMI_DATA_NOOP)
		sink->type = NULL;
	if (fn == PAMI_DATA_NOOP || fn == PAMI_DATA_COPY)
		return true;
	if (sink->to.shape)
		cuts = sink->to.offset % granule | derived_type_of(sink->type)->grain % granule;
	sink->combine = datatype_combiner(elements, fn);
	sink->cookie = cookie;
	sink->granule = granule;
	if (!sink->combine || bytes % granule)
		return refuse(false, call, "%s does not apply to %zu bytes of %s",
			      data_function_name(fn), bytes, elements->element->name);
	return !cuts || refuse(false, call, "the layout or its offset would cut atoms of %zu bytes",
			       granule);
}

static void combine_flat(const struct sink *sink, size_t done, uint8_t *from, size_t left)
{
	struct mu_view to = mu_view_after(sink->to, done);
	struct mu_span spans[NR_SPANS];

	while (left) {
		uint64_t bytes = left;
		size_t count = mu_view_spans(&to, &bytes, spans, NR_SPANS);

		for (struct mu_span *span = spans; span < spans + count; span++) {
			for (uint64_t i = 0; i < span->count; i++, from += span->bytes)
				sink->combine(pointer_to(span->address + i * span->stride), from,
					      span->bytes, sink->cookie);
		}
		to.offset += bytes;
		left -= bytes;
	}
}

/* The source's blocks may end in the middle of the target's atoms. */
static noinline void combine_shaped(const struct sink *sink, size_t done, struct mu_view from,
				    size_t bytes)
{
	_Alignas(64) uint8_t bounce[BOUNCE_BYTES];
	size_t most = sizeof(bounce) / sink->granule * sink->granule;

	for (size_t at = 0; at < bytes; at += most) {
		size_t part = min_size(bytes - at, most);

		mu_view_copy(mu_view_of(bounce), mu_view_after(from, at), part);
		combine_flat(sink, done + at, bounce, part);
	}
}

void sink_pour(const struct sink *sink, size_t done, struct mu_view from, size_t bytes)
{
	if (!sink->type)
		return;
	if (!sink->combine)
		mu_view_copy(mu_view_after(sink->to, done), from, bytes);
	else if (from.shape)
		combine_shaped(sink, done, from, bytes);
	else
		combine_flat(sink, done, mu_view_start(&from), bytes);
}

pami_result_t PAMI_Type_transform_data(void *src_addr, pami_type_t src_type, size_t src_offset,
				       void *dst_addr, pami_type_t dst_type, size_t dst_offset,
				       size_t size, pami_data_function data_fn, void *cookie)
{
	const struct datatype *from = datatype_of(src_type, __func__);
	const struct datatype *to = from ? datatype_of(dst_type, __func__) : NULL;
	struct sink sink = { .type = to };

	if (!to || !datatype_holds(from, src_addr, size, "src_addr", __func__) ||
	    !datatype_holds(to, dst_addr, size, "dst_addr", __func__))
		return PAMI_INVAL;
	sink.to = datatype_view(to, address_of(dst_addr), dst_offset);
	/* Plain bytes say nothing of what they are, so there the source's type counts. */
	if (!sink_set_function(&sink, data_fn, cookie, to == byte_type() ? from : to, size,
			       __func__))
		return PAMI_INVAL;
	sink_pour(&sink, 0, datatype_view(from, address_of(src_addr), src_offset), size);
	return PAMI_SUCCESS;
}
