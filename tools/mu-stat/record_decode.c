// SPDX-License-Identifier: MIT
#include <softmu/service.h>
#include <sys/param.h>

#include "tools/mu-stat/array.h"
#include "tools/mu-stat/record.h"

union service_header {
	struct mu_service_put put;
	struct mu_service_get get;
	struct mu_service_atomic atomic;
	struct mu_service_count count;
};

static struct field *add(struct record *record, const char *name, enum field_type type,
			 uint64_t value)
{
	struct field *field = &record->fields[record->nr_fields++];

	*field = (struct field){ .name = name, .type = type, .value = value };
	return field;
}

static void add_word(struct record *record, const char *name, struct text word)
{
	add(record, name, FIELD_WORD, 0)->word = word;
}

static struct text packet_kind_name(uint8_t kind)
{
	static const char *const names[] = {
		[MU_PACKET_MESSAGE] = "message",
		[MU_PACKET_LANE_OPEN] = "lane-open",
		[MU_PACKET_LANE_CLOSE] = "lane-close",
		[MU_PACKET_VOID] = "void",
		[MU_SERVICE_PUT] = "put",
		[MU_SERVICE_GET] = "get",
		[MU_SERVICE_ATOMIC] = "atomic",
		[MU_SERVICE_COUNT] = "count",
		[MU_SERVICE_SCATTER] = "scatter",
		[MU_SERVICE_GATHER] = "gather",
		[MU_SERVICE_ACCUMULATE] = "accumulate",
	};

	if (kind >= MU_PACKET_USER)
		return text_of("user+%d", kind - MU_PACKET_USER);
	return listed_name(names, ARRAY_SIZE(names), kind);
}

static void add_direct_put(struct record *record, const struct mu_direct_put *put)
{
	add(record, "source", FIELD_HEX, put->source);
	add(record, "target", FIELD_HEX, put->target);
	add(record, "bytes", FIELD_NUMBER, put->bytes);
	add(record, "reception_counter", FIELD_HEX, put->reception_counter);
	add(record, "ack_counter", FIELD_HEX, put->ack_counter);
}

static void add_atomic(struct record *record, const struct mu_service_atomic *atomic)
{
	static const char *const names[] = {
		[MU_ATOMIC_NONE] = "none",
		[MU_ATOMIC_SET] = "set",
		[MU_ATOMIC_ADD] = "add",
		[MU_ATOMIC_OR] = "or",
		[MU_ATOMIC_AND] = "and",
		[MU_ATOMIC_XOR] = "xor",
	};

	add_word(record, "op", listed_name(names, ARRAY_SIZE(names), atomic->op));
	add(record, "bytes", FIELD_NUMBER, atomic->bytes);
	add(record, "target", FIELD_HEX, atomic->target);
	add(record, "value", FIELD_HEX, atomic->value);
	if (atomic->compare)
		add(record, "test", FIELD_HEX, atomic->test);
	add(record, "result", FIELD_HEX, atomic->result);
	add(record, "counter", FIELD_HEX, atomic->counter);
}

/* False if this is no service header that we know. */
static bool add_service_header(struct record *record, union mu_label label, const uint8_t *bytes)
{
	union service_header header = { 0 };

	memcpy(&header, bytes, MIN(label.header_bytes, sizeof(header)));
	if (label.kind == MU_SERVICE_PUT && label.header_bytes == sizeof(header.put)) {
		add(record, "target", FIELD_HEX, header.put.target);
		add(record, "reception_counter", FIELD_HEX, header.put.reception_counter);
		add(record, "ack_counter", FIELD_HEX, header.put.ack_counter);
	} else if (label.kind == MU_SERVICE_GET && label.header_bytes == sizeof(header.get)) {
		add(record, "sent_counter", FIELD_HEX, header.get.sent_counter);
		add_direct_put(record, &header.get.put);
	} else if (label.kind == MU_SERVICE_ATOMIC && label.header_bytes == sizeof(header.atomic)) {
		add_atomic(record, &header.atomic);
	} else if (label.kind == MU_SERVICE_COUNT && label.header_bytes == sizeof(header.count)) {
		add(record, "counter", FIELD_HEX, header.count.counter);
		add(record, "amount", FIELD_NUMBER, header.count.amount);
	} else {
		return false;
	}
	return true;
}

void record_packet(struct record *record, const struct mu_slot *slot, const uint8_t *header,
		   const uint8_t *data, uint32_t most_bytes)
{
	union mu_label label = slot->label;
	bool names_lane = label.kind == MU_PACKET_LANE_OPEN || label.kind == MU_PACKET_LANE_CLOSE;

	record->kind = packet_kind_name(label.kind);
	add(record, "origin", FIELD_ENDPOINT, slot->origin);
	add(record, names_lane ? "lane" : "dispatch", FIELD_NUMBER, label.dispatch);
	add(record, "header_bytes", FIELD_NUMBER, label.header_bytes);
	add(record, "data_bytes", FIELD_NUMBER, label.data_bytes);
	if (header && !add_service_header(record, label, header))
		add(record, "header", FIELD_BYTES, MIN(label.header_bytes, most_bytes))->bytes =
			header;
	if (data)
		add(record, "data", FIELD_BYTES, MIN(label.data_bytes, most_bytes))->bytes = data;
}

static struct text descriptor_kind_name(uint8_t kind)
{
	static const char *const names[] = {
		[MU_DESCRIPTOR_MEMORY_FIFO] = "memory-fifo",
		[MU_DESCRIPTOR_DIRECT_PUT] = "direct-put",
		[MU_DESCRIPTOR_REMOTE_GET] = "remote-get",
	};

	if (kind >= MU_DESCRIPTOR_USER)
		return text_of("user+%d", kind - MU_DESCRIPTOR_USER);
	return listed_name(names, ARRAY_SIZE(names), kind);
}

static void add_memory_fifo(struct record *record, const struct mu_descriptor *descriptor)
{
	const struct mu_memory_fifo *packet = &descriptor->packet;
	bool service = descriptor->flags & MU_DESCRIPTOR_F_SERVICE;

	add_word(record, "fifo", fifo_name(service ? MU_FIFO_SERVICE : MU_FIFO_RECEPTION));
	add_word(record, "packet", packet_kind_name(packet->packet_kind));
	add(record, "dispatch", FIELD_NUMBER, packet->dispatch);
	add(record, "header_bytes", FIELD_NUMBER, packet->header_bytes);
	add(record, "data_bytes", FIELD_NUMBER, packet->data_bytes);
	add(record, "header_address", FIELD_HEX, packet->header);
	add(record, "data_address", FIELD_HEX, packet->data);
}

void record_descriptor(struct record *record, const struct mu_descriptor *descriptor)
{
	record->kind = descriptor_kind_name(descriptor->kind);
	add(record, "dest", FIELD_ENDPOINT, descriptor->dest);
	if (descriptor->kind == MU_DESCRIPTOR_MEMORY_FIFO) {
		add_memory_fifo(record, descriptor);
	} else if (descriptor->kind == MU_DESCRIPTOR_DIRECT_PUT) {
		add_direct_put(record, &descriptor->put);
	} else if (descriptor->kind == MU_DESCRIPTOR_REMOTE_GET) {
		add(record, "descriptors", FIELD_HEX, descriptor->get.descriptors);
		add(record, "count", FIELD_NUMBER, descriptor->get.count);
	}
	add(record, "flags", FIELD_HEX, descriptor->flags);
	add(record, "sent_counter", FIELD_HEX, descriptor->sent_counter);
	add(record, "cookie", FIELD_HEX, descriptor->cookie);
}
