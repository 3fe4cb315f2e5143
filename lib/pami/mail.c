// SPDX-License-Identifier: MIT
/* The messages of wide collectives. */
#include <stdlib.h>

#include "lib/mu/hash.h"
#include "lib/mu/notice.h"
#include "lib/mu/remote.h"
#include "lib/pami/wide.h"

struct postmark {
	uint64_t key, instance; /* of the geometry */
	uint32_t id;
	uint32_t signature;
	uint64_t failure; /* its sender's; then there is no data */
};

/* One that we send, or expect. */
struct letter {
	struct link link; /* first: the context frees these by their links */
	struct postmark postmark;
	struct seat *seat;
	struct wide *wide;
	struct remote *with;
	struct operation *awaited; /* stands for it, so that its sender's loss ends the wait */
	struct landing landing;
	size_t bytes;
	uint32_t rank; /* of the other member */
	bool asked; /* whether it has destroyed the geometry */
};

static void note_result(const struct letter *letter, pami_result_t result)
{
	letter->wide->pending--;
	if (result != PAMI_SUCCESS)
		wide_fail(letter->seat, result == PAMI_ENOMEM ?
						FAILURE_MEMORY :
						mu_peer_task(letter->with->peer) + 1);
}

static void letter_sent(pami_context_t context, void *letter, pami_result_t result)
{
	note_result(letter, result);
}

static void letter_landed(pami_context_t context, void *letter, pami_result_t result)
{
	note_result(letter, result);
	free(letter);
}

/* Returns NULL with the seat's failure set. Contexts pair off as in an active-message collective. */
static struct letter *start_letter(struct seat *seat, struct collective *collective, uint32_t rank)
{
	const struct geometry *geometry = seat->geometry;
	uint32_t endpoint = members_endpoint_for(&geometry->members, rank,
						 seat->context->unit.endpoint);
	struct mu_peer *peer = mu_peer_get(&seat->context->unit, endpoint);
	struct letter *letter = peer && remote_of(peer) ? malloc(sizeof(*letter)) : NULL;

	if (!letter) {
		wide_fail(seat, FAILURE_MEMORY);
		return NULL;
	}
	*letter = (struct letter){
		.postmark = { geometry->key, geometry->nodes->instance, geometry->id,
			      collective->signature, seat->failure },
		.seat = seat,
		.wide = collective->wide,
		.with = peer->upper,
		.rank = rank,
	};
	letter->wide->pending++;
	return letter;
}

void mail_send(struct seat *seat, struct collective *collective, uint32_t to, struct block block,
	       const struct datatype *type)
{
	struct letter *letter = start_letter(seat, collective, to);
	struct outgoing message = {
		.dispatch = DISPATCH_MAIL,
		.data = block.view,
		.bytes = seat->failure ? 0 : block.bytes,
		.type = type,
		.scratch = letter,
		.events = { .cookie = letter, .local_fn = seat->failure ? NULL : letter_sent },
	};

	if (!letter)
		return;
	message.header = (struct iovec){ &letter->postmark, sizeof(letter->postmark) };
	if (send_message(seat->context, letter->with->peer, &message, COLLECTIVE_CALL))
		letter_landed(seat->context, letter, PAMI_ENOMEM);
	else if (!message.events.local_fn)
		collective->wide->pending--;
}

static void open_letter(struct context *context, struct letter *letter,
			const struct message *message)
{
	const struct postmark *postmark = message->header;
	struct landing landing = letter->landing;

	if (postmark->failure)
		wide_fail(letter->seat, postmark->failure);
	else if (postmark->signature != letter->postmark.signature ||
		 message->envelope.bytes != letter->bytes)
		wide_fail(letter->seat, FAILURE_MISMATCH);
	if (letter->seat->failure)
		landing.sink.type = NULL;
	receive_into(context, message, &landing);
}

static uint64_t instance_of_held(const struct link *link)
{
	const struct held_message *held = container_of(link, struct held_message, link);

	return ((const struct postmark *)held->message.header)->instance;
}

static uint64_t instance_of_expected(const struct link *link)
{
	return container_of(link, struct letter, link)->postmark.instance;
}

/* The first of that geometry, which is most often the first of all. */
static void *take_first(struct queue *queue, uint64_t (*instance_of)(const struct link *),
			uint64_t instance)
{
	struct link *before = NULL, *item = queue->first;

	for (; item && instance_of(item) != instance; item = item->next)
		before = item;
	if (item)
		queue_remove(queue, before, item);
	return item;
}

static void letter_lost(pami_context_t context, void *cookie, pami_result_t result)
{
	struct letter *letter = cookie;
	struct link *before = NULL;

	for (struct link *item = letter->with->expected.first; item != &letter->link;
	     item = item->next)
		before = item;
	queue_remove(&letter->with->expected, before, &letter->link);
	letter_landed(context, letter, result);
}

void mail_expect(struct seat *seat, struct collective *collective, uint32_t from,
		 struct block block, const struct datatype *type)
{
	struct letter *letter = seat->failure ? NULL : start_letter(seat, collective, from);
	pami_send_event_t on_loss = { .cookie = letter, .remote_fn = letter_lost };
	struct context *context = seat->context;
	struct held_message *held;

	if (!letter)
		return;
	letter->bytes = block.bytes;
	letter->landing =
		(struct landing){ { .to = block.view, .type = type }, letter_landed, letter };
	held = take_first(&letter->with->mail, instance_of_held, letter->postmark.instance);
	if (held) {
		open_letter(context, letter, &held->message);
		free(held);
		return;
	}
	letter->awaited = operation_start(context, letter->with->peer, on_loss, COLLECTIVE_CALL);
	if (!letter->awaited) {
		letter_landed(context, letter, PAMI_ENOMEM);
		return;
	}
	operation_await(letter->awaited, &letter->awaited->remote, 1);
	queue_add(&letter->with->expected, &letter->link);
	mu_remote_watch(context->unit.domain, mu_peer_task(letter->with->peer));
}

static bool is_unwanted(struct context *context, const struct postmark *postmark)
{
	struct geometry *geometry = geometry_find(context->client, postmark->id, postmark->key);
	uint32_t unused;

	if (!geometry || geometry->nodes->instance != postmark->instance)
		return mu_notice_find(context->unit.domain, postmark->instance, &unused);
	for (uint32_t i = 0; i < geometry->nr_seats; i++)
		if (READ_ONCE(geometry->seats[i].failed_on) == context)
			return true;
	return false;
}

bool mail_receive(struct context *context, const struct message *message)
{
	const struct postmark *postmark = message->header;
	struct letter *letter = take_first(&message->from->expected, instance_of_expected,
					   postmark->instance);
	struct held_message *held;

	if (letter) {
		operation_put(context, letter->awaited);
		open_letter(context, letter, message);
		return true;
	}
	if (is_unwanted(context, postmark)) {
		message_acknowledge(message);
		return true;
	}
	held = message_hold(message);
	if (held)
		queue_add(&message->from->mail, &held->link);
	return held;
}

void mail_cancel(struct context *context, const struct geometry *geometry)
{
	uint64_t instance = geometry->nodes->instance;

	for (struct mu_peer *peer = mu_first_peer(&context->unit); peer; peer = peer->next) {
		struct remote *remote = peer->upper;
		struct held_message *held;
		struct letter *letter;

		while (remote &&
		       (letter = take_first(&remote->expected, instance_of_expected, instance))) {
			operation_put(context, letter->awaited);
			letter_landed(context, letter, PAMI_SUCCESS);
		}
		while (remote && (held = take_first(&remote->mail, instance_of_held, instance))) {
			message_acknowledge(&held->message);
			free(held);
		}
	}
}

#define HAS_ENDED (UINT64_C(1) << 32)

static uint64_t tag_of(const struct geometry *geometry, uint32_t rank)
{
	return mu_hash(geometry->nodes->instance, &rank, sizeof(rank));
}

static uint64_t *end_of_neighbour(const struct geometry *geometry, uint32_t rank)
{
	const struct geometry *local = geometry->nodes->local;
	uint32_t endpoint = members_endpoint(&geometry->members, rank);

	return &local->pages->members[members_rank(&local->members, endpoint)].wide_end;
}

/* Our last letters may still be on their way, so the news is a count of collectives. */
void mail_close(struct context *context, const struct geometry *geometry)
{
	for (uint32_t i = 0; i < geometry->nr_seats; i++) {
		const struct seat *seat = &geometry->seats[i];

		WRITE_ONCE(*end_of_neighbour(geometry, seat->rank), HAS_ENDED | seat->nr_done);
		mu_notice_post(context->unit.domain, tag_of(geometry, seat->rank), seat->nr_done);
	}
	mu_notice_post(context->unit.domain, geometry->nodes->instance, 0); /* for is_unwanted() */
	mail_cancel(context, geometry);
}

static bool check_sender(struct context *context, struct letter *letter)
{
	struct seat *seat = letter->seat;
	uint32_t task = mu_peer_task(letter->with->peer), count = 0;
	uint64_t tag = tag_of(seat->geometry, letter->rank);
	bool has_ended;

	if (mu_is_neighbour(task)) {
		uint64_t end = READ_ONCE(*end_of_neighbour(seat->geometry, letter->rank));

		has_ended = end;
		count = (uint32_t)end;
	} else {
		letter->asked = letter->asked ||
				mu_notice_ask(context->unit.domain, task, tag, seat->nr_done);
		has_ended = context->departures_seen &&
			    mu_notice_find(context->unit.domain, tag, &count);
	}
	if (has_ended && !mu_count_passes(count, seat->nr_done))
		wide_fail(seat, FAILURE_MISMATCH);
	/* A neighbour wakes nobody as it goes. */
	return seat->failure || !letter->asked;
}

bool mail_check_senders(struct context *context)
{
	bool due = false;

	for (struct link *link = context->awaited.first; link; link = link->next) {
		const struct remote *remote = container_of(link, struct remote, link);

		for (struct link *item = remote->expected.first; item; item = item->next) {
			struct letter *letter = container_of(item, struct letter, link);

			if (letter->seat->geometry->id)
				due |= check_sender(context, letter);
		}
	}
	return due;
}
