// SPDX-License-Identifier: MIT
/*
 * The messages of wide collectives. A letter that comes before its collective has started is held.
 * To bound those, a receiver gives credit for the letters that it is done with, and a sender with
 * too much out waits until each further letter has been read. Nothing is ever refused, so one
 * geometry's letters do not hold up another's.
 *
 * Credit goes to a counter of the sender's. As a message it would hold up the receiver's fences
 * until the sender's next advance.
 */
#include <stdlib.h>

#include "lib/mu/remote/remote.h"
#include "lib/mu/remote/sender_query.h"
#include "lib/mu/xfer/inject.h"
#include "lib/pami/coll/sched/hierarchy.h"

#define WINDOW_COST (256 << 10)
#define CREDIT_COST (WINDOW_COST / 4)
#define LETTER_COST 256 /* besides its data */

struct postmark {
	uint64_t key, instance; /* of the geometry */
	uint64_t layout; /* see wide_lengths.c */
	uint64_t credit_counter; /* its sender's */
	uint32_t id;
	uint32_t signature;
	uint32_t failure; /* its sender's; then there is no data */
	uint32_t has_died : 1; /* the task that .failure names, as far as the sender knows */
	uint32_t count : 31; /* of the collectives before this one */
};

/* A header's size tells a letter from a notice. */
_Static_assert(sizeof(struct postmark) > sizeof(struct mu_question), "headers look alike");

/* One that we send, or expect. */
struct letter {
	struct link link; /* first: the context frees these by their links */
	struct postmark postmark;
	struct seat *seat;
	struct wide *wide; /* NULL if we have sent it and wait for it no longer */
	struct remote *with;
	struct operation *awaited; /* stands for it, so that its sender's loss ends the wait */
	struct landing landing;
	size_t bytes;
	uint32_t rank; /* of the other member */
	bool asked[MU_WHERE_IS + 1]; /* by enum mu_question_kind */
};

static void note_result(const struct letter *letter, pami_result_t result)
{
	letter->wide->pending--;
	if (result != PAMI_SUCCESS)
		wide_fail(letter->seat, result == PAMI_ENOMEM ?
						FAILURE_MEMORY :
						mu_peer_task(letter->with->peer) + 1);
}

static void unlist(struct queue *queue, struct letter *letter)
{
	struct link *before = NULL;

	for (struct link *item = queue->first; item != &letter->link; item = item->next)
		before = item;
	queue_remove(queue, before, &letter->link);
}

/* It also serves for a letter whose data will never be read, and whose operation then goes on. */
static void letter_sent(pami_context_t context, void *cookie, pami_result_t result)
{
	struct letter *letter = cookie;

	if (!letter->wide)
		return;
	unlist(&letter->wide->sent, letter);
	note_result(letter, result);
	letter->wide = NULL;
}

static void failure_sent(pami_context_t context, void *cookie, pami_result_t result)
{
	const struct letter *letter = cookie;

	atomic_sub(&letter->seat->geometry->nodes->nr_unsent, 1); /* pairs with mail_close() */
}

static void letter_landed(pami_context_t context, void *letter, pami_result_t result)
{
	note_result(letter, result);
	free(letter);
}

static bool names_a_death(uint32_t failure)
{
	return failure && failure < FAILURE_MEMORY && mu_remote_is_said_dead(failure - 1);
}

/* The factor is odd, so signatures that differ only in their upper halves stay apart. */
static uint32_t short_signature(uint64_t signature)
{
	return (uint32_t)signature + signature_length(signature) * 0x9e3779b9;
}

/* Returns NULL with the seat's failure set. Contexts pair off as in an active-message collective. */
static struct letter *start_letter(struct seat *seat, struct collective *collective, uint32_t rank)
{
	const struct geometry *geometry = seat->geometry;
	uint32_t endpoint = members_endpoint_for(&geometry->members, rank,
						 seat->context->unit.endpoint);
	struct mu_peer *peer = mu_peer_get(&seat->context->unit, endpoint);
	struct remote *remote = peer ? remote_of(peer) : NULL;
	struct letter *letter = remote ? malloc(sizeof(*letter)) : NULL;

	if (!letter) {
		wide_fail(seat, FAILURE_MEMORY);
		return NULL;
	}
	*letter = (struct letter){
		.postmark = { geometry->key, nodes_instance(geometry->nodes),
			      collective->wide->layout, address_of(&remote->mail_credit),
			      geometry->id, short_signature(collective->signature), seat->failure,
			      names_a_death(seat->failure), seat->nr_done },
		.seat = seat,
		.wide = collective->wide,
		.with = remote,
		.rank = rank,
	};
	letter->wide->pending++;
	return letter;
}

/* The data of a longer letter stays with its sender. */
static uint32_t cost_of(size_t bytes)
{
	return LETTER_COST + min_size(bytes, IMMEDIATE_MAX);
}

/* The counter goes up, and so never fires. Without memory, the credit goes with the next. */
static void give_credit(const struct message *read)
{
	const struct postmark *postmark = read->header;
	struct remote *from = read->from;
	uint32_t credit = from->mail_read + cost_of(read->envelope.bytes);
	struct mu_service_count count = { postmark->credit_counter, -(uint64_t)credit };
	struct mu_packet packet = mu_header_packet(MU_SERVICE_COUNT, &count, sizeof(count));

	from->mail_read = credit;
	if (credit >= CREDIT_COST && mu_inject_packet(&from->peer->flows[MU_FLOW_REQUESTS], &packet,
						      MU_DATA_GOES, NULL) >= 0)
		from->mail_read = 0;
}

static bool has_credit(const struct remote *to)
{
	return to->mail_sent - READ_ONCE(to->mail_credit.remaining) < WINDOW_COST;
}

static void discard(const struct message *message)
{
	give_credit(message);
	message_acknowledge(message);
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
		.events = { .cookie = letter, .local_fn = seat->failure ? failure_sent : letter_sent },
		.copies = true, /* since the collective may end before the letter has gone */
	};

	if (!letter)
		return;
	message.header = (struct iovec){ &letter->postmark, sizeof(letter->postmark) };
	/* Nobody may ever advance the context that it goes to. */
	if (seat->failure == FAILURE_CONTEXTS)
		message.events.local_fn = NULL;
	if (!seat->failure && !has_credit(letter->with))
		message.events = (pami_send_event_t){ .cookie = letter, .remote_fn = letter_sent };
	if (send_message(seat->context, letter->with->peer, &message, COLLECTIVE_CALL)) {
		letter_landed(seat->context, letter, PAMI_ENOMEM);
		return;
	}
	letter->with->mail_sent += cost_of(message.bytes);
	if (!seat->failure) {
		queue_add(&letter->wide->sent, &letter->link);
		return;
	}
	collective->wide->pending--;
	if (message.events.local_fn)
		atomic_add(&seat->geometry->nodes->nr_unsent, 1);
}

static void open_letter(struct context *context, struct letter *letter,
			const struct message *message)
{
	const struct postmark *postmark = message->header;
	struct landing landing = letter->landing;

	if (postmark->has_died)
		mu_remote_hear_of_death(postmark->failure - 1);
	if (postmark->failure)
		wide_fail(letter->seat, postmark->failure);
	else if (postmark->signature != letter->postmark.signature ||
		 postmark->count != letter->postmark.count)
		wide_fail(letter->seat, FAILURE_MISMATCH);
	else if (postmark->layout != letter->wide->layout ||
		 message->envelope.bytes != letter->bytes)
		wide_fit_letter(letter->seat, postmark->layout, message->envelope.bytes,
				letter->bytes, &landing.sink);
	if (letter->seat->failure)
		landing.sink.type = NULL;
	give_credit(message);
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

	unlist(&letter->with->expected, letter);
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

/* A letter's sender has seen the geometry's creation end, so we have had the geometry too. */
static bool is_unwanted(struct context *context, const struct postmark *postmark)
{
	struct geometry *geometry = geometry_find(context->client, postmark->id, postmark->key);

	if (!geometry || nodes_instance(geometry->nodes) != postmark->instance)
		return !mu_subject_exists(context->unit.domain, postmark->key, postmark->instance);
	if (geometry->members.one_context)
		return READ_ONCE(geometry->seats->failed_on);
	for (uint32_t i = 0; i < geometry->nr_seats; i++)
		if (READ_ONCE(geometry->seats[i].failed_on) == context)
			return true;
	return false;
}

static bool take_letter(struct context *context, const struct message *message)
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
		discard(message);
		return true;
	}
	held = message_hold(message);
	if (held)
		queue_add(&message->from->mail, &held->link);
	return held;
}

/* A receiver that has moved on has read the letter, or else has failed and never will. */
static void give_up_sending(struct letter *letter, enum mu_whereabouts receiver)
{
	if (receiver == MU_OTHER_UNIT)
		wide_fail(letter->seat, FAILURE_CONTEXTS);
	letter_sent(letter->seat->context, letter, PAMI_SUCCESS);
}

static void take_receivers_notice(const struct seat *seat, const struct remote *from,
				  const struct mu_question *notice)
{
	struct link *next;

	if (seat->pages || nodes_instance(seat->geometry->nodes) != notice->instance ||
	    seat->nr_done != notice->count)
		return;
	for (struct link *item = first_collective(seat)->wide->sent.first; item; item = next) {
		struct letter *letter = container_of(item, struct letter, link);

		next = item->next;
		if (letter->with == from)
			give_up_sending(letter, notice->whereabouts);
	}
}

/* A notice comes behind its sender's letters, so one that is still expected is not on its way. */
static void take_notice(const struct remote *from, const struct mu_question *notice)
{
	for (struct link *item = from->expected.first; item; item = item->next) {
		struct letter *letter = container_of(item, struct letter, link);

		if (letter->postmark.instance != notice->instance)
			continue;
		if (notice->kind == MU_HAS_ENDED)
			wide_fail(letter->seat, FAILURE_MISMATCH);
		else if (letter->seat->nr_done != notice->count)
			continue;
		else if (notice->kind == MU_IS_BEHIND)
			wide_fail(letter->seat, letter->wide->departed);
		else
			wide_fail(letter->seat, notice->whereabouts == MU_OTHER_UNIT ?
							FAILURE_CONTEXTS :
							FAILURE_MISMATCH);
	}
}

bool mail_receive(struct context *context, const struct message *message)
{
	const struct mu_question *notice = message->header;

	if (message->header_bytes == sizeof(struct postmark))
		return take_letter(context, message);
	take_notice(message->from, notice);
	for (struct seat *seat = context->seats; seat && notice->kind == MU_WHERE_IS;
	     seat = seat->next)
		take_receivers_notice(seat, message->from, notice);
	return true;
}

void mail_discard_unwanted(struct context *context, const struct geometry *geometry)
{
	for (struct mu_peer *peer = mu_first_peer(&context->unit); peer; peer = peer->next) {
		struct remote *remote = peer->upper;
		struct queue mail = remote ? queue_take(&remote->mail) : (struct queue){ 0 };

		while (mail.first) {
			struct held_message *held = container_of(queue_pop(&mail),
								 struct held_message, link);
			const struct postmark *postmark = held->message.header;

			if (postmark->key != geometry->key || !is_unwanted(context, postmark)) {
				queue_add(&remote->mail, &held->link);
				continue;
			}
			discard(&held->message);
			free(held);
		}
	}
}

void mail_cancel(struct context *context, const struct geometry *geometry)
{
	uint64_t instance = nodes_instance(geometry->nodes);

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
			discard(&held->message);
			free(held);
		}
	}
}

bool mail_close(struct context *context, const struct geometry *geometry)
{
	/* Pairs with failure_sent(). A notice must not overtake the news of the true cause. */
	if (!nodes_instance(geometry->nodes) || smp_load_acquire(&geometry->nodes->nr_unsent))
		return false;
	for (uint32_t i = 0; i < geometry->nr_seats; i++)
		atomic_or(&own_pages_of(&geometry->seats[i])->wide_calls, WIDE_ENDED);
	mu_subject_close(context->unit.domain, &geometry->nodes->subject);
	mail_cancel(context, geometry);
	return true;
}

static const struct member_pages *neighbour_of(const struct letter *letter)
{
	const struct geometry *geometry = letter->seat->geometry, *local = geometry->nodes->local;
	uint32_t rank = members_rank(&local->members,
				     members_endpoint(&geometry->members, letter->rank));

	return &local->pages->members[rank];
}

/* A neighbour's last letters may still be on their way, so its count of collectives decides. */
static void check_neighbour(const struct letter *letter)
{
	uint64_t calls = READ_ONCE(neighbour_of(letter)->wide_calls);

	if (calls & WIDE_ENDED && !has_called(calls, letter->seat->nr_done))
		wide_fail(letter->seat, FAILURE_MISMATCH);
}

/* Returns whether it has been asked, now or before. */
static bool ask(struct letter *letter, enum mu_question_kind kind, uint32_t count)
{
	struct mu_question question = { letter->postmark.key, letter->postmark.instance, kind,
					.count = count };

	if (!letter->asked[kind])
		letter->asked[kind] = mu_notice_ask(letter->with->peer, DISPATCH_MAIL, &question);
	return letter->asked[kind];
}

/*
 * Of the other member; MU_NOT_STARTED says to come back soon. One on another node counts as being
 * on the right context until its notice comes.
 */
static enum mu_whereabouts find_out_context(struct letter *letter)
{
	const struct seat *seat = letter->seat;

	if (!seat->geometry->members.one_context)
		return MU_SAME_UNIT;
	if (!mu_is_neighbour(mu_peer_task(letter->with->peer)))
		return ask(letter, MU_WHERE_IS, seat->nr_done) ? MU_SAME_UNIT : MU_NOT_STARTED;
	return member_whereabouts(neighbour_of(letter), seat->nr_done,
				  mu_endpoint_index(seat->context->unit.endpoint));
}

static bool has_unread_packets(const struct mu_unit *unit)
{
	for (uint32_t i = 0; i < unit->nr_open_lanes; i++)
		if (mu_fifo_ready(&unit->open_lanes[i]))
			return true;
	return mu_ring_occupied(unit->reception.ring);
}

/* The letters of a neighbour that has moved on are in our FIFOs, if they were sent to us at all. */
static bool check_senders_context(struct letter *letter)
{
	enum mu_whereabouts sender = find_out_context(letter);

	if (sender == MU_OTHER_UNIT)
		wide_fail(letter->seat, FAILURE_CONTEXTS);
	else if (sender == MU_MOVED_ON && !has_unread_packets(&letter->seat->context->unit))
		wide_fail(letter->seat, FAILURE_MISMATCH);
	return sender != MU_SAME_UNIT;
}

bool mail_check_receivers(struct wide *wide)
{
	struct link *next;
	bool due = false;

	for (struct link *item = wide->sent.first; item; item = next) {
		struct letter *letter = container_of(item, struct letter, link);
		enum mu_whereabouts receiver = find_out_context(letter);

		next = item->next;
		if (receiver == MU_OTHER_UNIT || receiver == MU_MOVED_ON)
			give_up_sending(letter, receiver);
		due |= receiver != MU_SAME_UNIT;
	}
	return due;
}

/* Returns whether to come back soon. */
static bool check_sender(struct letter *letter)
{
	bool can_be_destroyed = letter->seat->geometry->id;

	if (!mu_is_neighbour(mu_peer_task(letter->with->peer)))
		return (can_be_destroyed && !ask(letter, MU_HAS_ENDED, 0)) ||
		       (letter->wide->departed &&
			!ask(letter, MU_IS_BEHIND, letter->seat->nr_done));
	if (can_be_destroyed)
		check_neighbour(letter);
	return can_be_destroyed; /* since a neighbour wakes nobody as it does so */
}

bool mail_check_senders(struct context *context)
{
	bool due = false;

	for (struct link *link = context->awaited.first; link; link = link->next) {
		const struct remote *remote = container_of(link, struct remote, link);

		for (struct link *item = remote->expected.first; item; item = item->next) {
			due |= check_sender(container_of(item, struct letter, link));
			due |= check_senders_context(container_of(item, struct letter, link));
		}
	}
	return due;
}
