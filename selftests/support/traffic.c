// SPDX-License-Identifier: MIT
#include "selftests/support/traffic.h"

enum { MAX_SKEW = 16, GUARD_BYTES = 16, GUARD_SEED = 77 };

struct traffic_peer {
	uint32_t sent;
	uint32_t handled;
};

enum send_style { SEND_IMMEDIATE, SEND_BOTH_CALLBACKS, SEND_LOCAL_CALLBACK, SEND_REMOTE_CALLBACK };

struct message {
	struct message_sizes sizes;
	size_t dispatch;
	enum send_style style;
	size_t header_skew, data_skew, receive_skew;
	uint64_t header_seed, data_seed;
};

struct outgoing {
	LIST_ENTRY(outgoing) link;
	struct traffic *traffic;
	struct message message;
	char *header, *data; /* NULL once the library has given them back */
};

struct incoming {
	struct traffic *traffic;
	struct message message;
	char bytes[];
};

struct message_sizes small_messages(struct rng *rng, size_t sequence)
{
	size_t header = random_size(rng, 64);

	return (struct message_sizes){ header, random_size(rng, 128) };
}

struct message_sizes mixed_messages(struct rng *rng, size_t sequence)
{
	size_t header = random_size(rng, 256);

	return (struct message_sizes){ header, random_size(rng, 128 * KIB) };
}

static struct message describe(const struct traffic *traffic, pami_endpoint_t from,
			       pami_endpoint_t to, size_t sequence)
{
	struct rng rng = rng_for((uint64_t)from << 32 | to);
	struct message message;

	rng = rng_for(rng.state + sequence);
	message.sizes = traffic->sizer(&rng, sequence);
	message.dispatch = rng_below(&rng, NR_TRAFFIC_DISPATCHES);
	message.style = SEND_BOTH_CALLBACKS + rng_below(&rng, 3);
	if (message.sizes.header + message.sizes.data <= traffic->send_immediate_max &&
	    rng_below(&rng, 2))
		message.style = SEND_IMMEDIATE;
	message.header_skew = rng_below(&rng, MAX_SKEW);
	message.data_skew = rng_below(&rng, MAX_SKEW);
	message.receive_skew = rng_below(&rng, MAX_SKEW);
	message.header_seed = rng_next(&rng);
	message.data_seed = rng_next(&rng);
	return message;
}

static struct traffic_peer *peer_at(struct traffic *traffic, pami_endpoint_t endpoint)
{
	pami_task_t id;
	size_t offset;

	CHECK_OK(PAMI_Endpoint_query(endpoint, &id, &offset));
	CHECK(id < task.nr_tasks && offset < MAX_CONTEXTS);
	return &traffic->peers[offset * task.nr_tasks + id];
}

static void check_callback(const struct traffic *traffic, pami_context_t context,
			   pami_result_t result)
{
	CHECK_OK(result);
	CHECK(context == traffic->context);
	CHECK(!traffic->initiating);
}

static void data_arrived(pami_context_t context, void *cookie, pami_result_t result)
{
	struct incoming *in = cookie;
	const char *data = in->bytes + GUARD_BYTES + in->message.receive_skew;

	check_callback(in->traffic, context, result);
	CHECK(pattern_matches(data - GUARD_BYTES, GUARD_BYTES, GUARD_SEED));
	CHECK(pattern_matches(data, in->message.sizes.data, in->message.data_seed));
	CHECK(pattern_matches(data + in->message.sizes.data, GUARD_BYTES, GUARD_SEED));
	in->traffic->received++;
	free(in);
}

static void receive_later(struct traffic *traffic, const struct message *message, pami_recv_t *recv)
{
	struct incoming *in =
		allocate(sizeof(*in) + MAX_SKEW + 2 * GUARD_BYTES + message->sizes.data);
	char *data = in->bytes + GUARD_BYTES + message->receive_skew;

	in->traffic = traffic;
	in->message = *message;
	pattern_fill(data - GUARD_BYTES, GUARD_BYTES, GUARD_SEED);
	pattern_fill(data + message->sizes.data, GUARD_BYTES, GUARD_SEED);
	recv->cookie = in;
	recv->local_fn = data_arrived;
	recv->addr = data;
	/* These hints say that the fields go unread. */
	if (traffic->hints.recv_contiguous == PAMI_HINT_ENABLE) {
		recv->type = in;
		recv->offset = MIB;
	}
	if (traffic->hints.recv_copy == PAMI_HINT_ENABLE)
		recv->data_fn = PAMI_DATA_NOOP;
}

static void check_delivery(const struct traffic *traffic, struct message_sizes sizes,
			   bool immediate)
{
	if (traffic->hints.recv_immediate == PAMI_HINT_DISABLE)
		CHECK(!immediate);
	else if (sizes.header + sizes.data <= traffic->recv_immediate_max)
		CHECK(immediate);
	else if (sizes.data)
		CHECK(!immediate);
}

static void handle(pami_context_t context, void *cookie, const void *header, size_t header_bytes,
		   const void *data, size_t data_bytes, pami_endpoint_t origin, pami_recv_t *recv)
{
	const struct traffic_route *route = cookie;
	struct traffic *traffic = route->traffic;
	struct message due = describe(traffic, origin, traffic->self,
				      peer_at(traffic, origin)->handled++);

	check_callback(traffic, context, PAMI_SUCCESS);
	CHECK_EQ(header_bytes, due.sizes.header);
	CHECK_EQ(data_bytes, due.sizes.data);
	CHECK_EQ(route - traffic->routes, due.dispatch);
	CHECK(!data != !recv);
	CHECK((uintptr_t)header % 8 == 0 && (uintptr_t)data % 8 == 0);
	check_delivery(traffic, due.sizes, data);
	/* First, so that the checks below see it if sending disturbs the message in hand. */
	if (traffic->on_message)
		traffic->on_message(traffic, origin);
	CHECK(pattern_matches(header, header_bytes, due.header_seed));
	if (recv) {
		receive_later(traffic, &due, recv);
		return;
	}
	CHECK(pattern_matches(data, data_bytes, due.data_seed));
	traffic->received++;
}

/* The bytes end where the allocation does, so that a sanitizer sees a read beyond them. */
static struct iovec make_part(char **allocation, size_t skew, size_t bytes, uint64_t seed)
{
	*allocation = allocate(skew + bytes);
	pattern_fill(*allocation + skew, bytes, seed);
	return (struct iovec){ bytes ? *allocation + skew : NULL, bytes };
}

/* Spoils the buffers, so that it shows if the library was not done with them. */
static void take_back_buffers(struct outgoing *out)
{
	CHECK(out->header);
	explicit_bzero(out->header + out->message.header_skew, out->message.sizes.header);
	explicit_bzero(out->data + out->message.data_skew, out->message.sizes.data);
	free(out->header);
	free(out->data);
	out->header = out->data = NULL;
}

static void finish_send(struct outgoing *out)
{
	out->traffic->unfinished--;
	LIST_REMOVE(out, link);
	free(out);
}

static void sent_locally(pami_context_t context, void *cookie, pami_result_t result)
{
	struct outgoing *out = cookie;

	check_callback(out->traffic, context, result);
	take_back_buffers(out);
	if (out->message.style == SEND_LOCAL_CALLBACK)
		finish_send(out);
}

static void sent_remotely(pami_context_t context, void *cookie, pami_result_t result)
{
	struct outgoing *out = cookie;

	check_callback(out->traffic, context, result);
	if (out->message.style == SEND_REMOTE_CALLBACK)
		take_back_buffers(out);
	CHECK(!out->header);
	finish_send(out);
}

static void start_send(struct outgoing *out, pami_send_t *send)
{
	enum send_style style = out->message.style;

	if (style == SEND_IMMEDIATE) {
		CHECK_OK(PAMI_Send_immediate(out->traffic->context, &send->send));
		take_back_buffers(out);
		finish_send(out);
		return;
	}
	send->events.cookie = out;
	send->events.local_fn = style == SEND_REMOTE_CALLBACK ? NULL : sent_locally;
	send->events.remote_fn = style == SEND_LOCAL_CALLBACK ? NULL : sent_remotely;
	CHECK_OK(PAMI_Send(out->traffic->context, send));
}

static void send_next(struct traffic *traffic, pami_endpoint_t dest)
{
	struct message next = describe(traffic, traffic->self, dest,
				       peer_at(traffic, dest)->sent++);
	struct outgoing *out = allocate(sizeof(*out));
	pami_send_t send = { .send = { .dispatch = next.dispatch, .dest = dest } };

	out->traffic = traffic;
	out->message = next;
	LIST_INSERT_HEAD(&traffic->sends, out, link);
	traffic->unfinished++;
	send.send.header = make_part(&out->header, next.header_skew, next.sizes.header,
				     next.header_seed);
	send.send.data = make_part(&out->data, next.data_skew, next.sizes.data, next.data_seed);
	/* Real programs leave garbage here. */
	memcpy(&send.send.hints, &next.data_seed, sizeof(send.send.hints));
	traffic->initiating = true;
	start_send(out, &send);
	traffic->initiating = false;
	explicit_bzero(&send, sizeof(send));
}

void traffic_send(struct traffic *traffic, pami_endpoint_t dest, size_t count)
{
	while (count--)
		send_next(traffic, dest);
}

struct traffic *traffic_open(size_t offset, message_sizer sizer, pami_dispatch_hint_t hints)
{
	struct traffic *traffic = allocate(sizeof(*traffic));
	pami_context_t context = task.contexts[offset];

	traffic->context = context;
	traffic->self = endpoint_of(task.id, offset);
	traffic->sizer = sizer;
	traffic->hints = hints;
	traffic->peers = allocate(MAX_CONTEXTS * task.nr_tasks * sizeof(*traffic->peers));
	traffic->initiating = true;
	for (size_t id = 0; id < NR_TRAFFIC_DISPATCHES; id++) {
		traffic->routes[id].traffic = traffic;
		set_handler(context, id, handle, &traffic->routes[id], hints);
	}
	traffic->initiating = false;
	traffic->send_immediate_max = dispatch_attribute(context, 0,
							 PAMI_DISPATCH_SEND_IMMEDIATE_MAX);
	traffic->recv_immediate_max = dispatch_attribute(context, 0,
							 PAMI_DISPATCH_RECV_IMMEDIATE_MAX);
	return traffic;
}

void traffic_wait(struct traffic *traffic, size_t received)
{
	ADVANCE_UNTIL(traffic->received >= received);
	ADVANCE_UNTIL(!traffic->unfinished);
}

void traffic_close(struct traffic *traffic, size_t received)
{
	traffic_wait(traffic, received);
	CHECK_EQ(traffic->received, received);
	free(traffic->peers);
	free(traffic);
}
