// SPDX-License-Identifier: MIT
/* Converts between a type's native form and external32. */
#include "lib/mpi/type/external32.h"

#include <stdlib.h>
#include <string.h>

#include "lib/mpi/type/format.h"
#include "lib/mpi/type/typemap.h"

_Static_assert(__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__, "numbers are reversed");

#define BOUNCE_BYTES 4096

struct conversion {
	enum packing direction;
	const struct data *data;
	size_t done; /* of the data's packed stream */
	uint8_t *external;
};

/* A real number, an integer, or half of a complex number. */
struct number {
	const struct format *format;
	size_t bytes, external_bytes;
};

union value {
	uint8_t bytes[sizeof(quad)];
	long double extended;
	quad quadruple;
};

/* An integer that is too wide loses its upper bytes, as the standard advises. */
static void encode(const struct number *number, uint8_t *external, const uint8_t *native)
{
	union value value = { 0 };

	memcpy(&value, native, number->bytes);
	if (number->format->is_long_double)
		value.quadruple = value.extended;
	for (size_t i = 0; i < number->external_bytes; i++)
		external[i] = value.bytes[number->external_bytes - 1 - i];
}

static void decode(const struct number *number, uint8_t *native, const uint8_t *external)
{
	union value value;

	memset(&value, number->format->is_signed && external[0] & 0x80 ? 0xff : 0, sizeof(value));
	for (size_t i = 0; i < number->external_bytes; i++)
		value.bytes[i] = external[number->external_bytes - 1 - i];
	if (number->format->is_long_double)
		value.extended = (long double)value.quadruple;
	memcpy(native, &value, number->bytes);
}

/* Converts the next @bytes of the stream, which are all of the basic @type. */
static void convert_run(struct conversion *conversion, const struct datatype *type, size_t bytes)
{
	size_t parts = type->format->is_complex ? 2 : 1;
	struct number number = { type->format, type->size / parts, type->external_size / parts };
	uint8_t bounce[BOUNCE_BYTES];

	while (bytes) {
		struct data chunk = data_of(bounce, min_size(bytes, sizeof(bounce)));

		if (conversion->direction == PACK)
			data_copy(&chunk, 0, conversion->data, conversion->done, chunk.bytes);
		for (size_t at = 0; at < chunk.bytes; at += number.bytes) {
			if (conversion->direction == PACK)
				encode(&number, conversion->external, bounce + at);
			else
				decode(&number, bounce + at, conversion->external);
			conversion->external += number.external_bytes;
		}
		if (conversion->direction == UNPACK)
			data_copy(conversion->data, conversion->done, &chunk, 0, chunk.bytes);
		conversion->done += chunk.bytes;
		bytes -= chunk.bytes;
	}
}

/* A level of the walk: instances of .type that are still to end, and the first one's next piece. */
struct convert_level {
	const struct datatype *type;
	size_t left, next;
};

int external32_convert(enum packing direction, const struct data *data, size_t offset,
		       const struct datatype *type, size_t count, void *external)
{
	struct conversion conversion = { direction, data, offset, external };
	struct convert_level *levels;

	if (!count)
		return MPI_SUCCESS;
	levels = malloc((type->depth + 1) * sizeof(*levels));
	if (!levels)
		return fail_memory();
	levels[0] = (struct convert_level){ type, count, 0 };
	for (size_t depth = 1; depth;) {
		struct convert_level *level = &levels[depth - 1];
		const struct datatype *element = level->type->element;

		if (element && !element->nr_pieces) {
			convert_run(&conversion, element, level->left * level->type->size);
			depth--;
		} else if (level->next < level->type->nr_pieces) {
			const struct piece *piece = &level->type->pieces[level->next++];

			levels[depth++] = (struct convert_level){ piece->type, piece->count, 0 };
		} else {
			level->next = 0;
			depth -= !--level->left;
		}
	}
	free(levels);
	return MPI_SUCCESS;
}
