/* SPDX-License-Identifier: MIT */
/* A packet or a descriptor as named fields, so that text and JSON tell the same story. */
#ifndef TOOLS_MU_STAT_RECORD_H
#define TOOLS_MU_STAT_RECORD_H

#include "tools/mu-stat/text.h"

#define RECORD_MAX_FIELDS 16

enum field_type { FIELD_NUMBER, FIELD_HEX, FIELD_ENDPOINT, FIELD_WORD, FIELD_BYTES };

struct field {
	const char *name;
	enum field_type type;
	uint64_t value; /* for FIELD_BYTES, how many */
	const uint8_t *bytes;
	struct text word;
};

struct record {
	uint32_t position;
	const char *state;
	struct text kind; /* empty if the slot holds nothing that can be read */
	struct field fields[RECORD_MAX_FIELDS];
	size_t nr_fields;
};

/* These fill in the kind and the fields. A @header or @data that has been overwritten is NULL. */
void record_packet(struct record *record, const struct mu_slot *slot, const uint8_t *header,
		   const uint8_t *data, uint32_t most_bytes);
void record_descriptor(struct record *record, const struct mu_descriptor *descriptor);

void record_print_heading(void);
void record_print(const struct record *record);
void record_write_json(const struct record *record);

#endif
