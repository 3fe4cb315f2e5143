// SPDX-License-Identifier: MIT
/*
 * The input is what happens to one task's contacts: callers, records, frames, failures and the
 * passing of time. The sockets and the link are mocks. A caller without the secret gets nowhere, a
 * frame without the pass is dropped, both are counted, and the credits always add up.
 */
#include <errno.h>
#include <sys/random.h>

#include "lib/net/connection.h"
#include "selftests/fuzz/fuzz.h"

#define NR_TASKS 5
#define OWN_TASK 1 /* which shares its node with task 2 */
#define MAX_LINES 64

static const uint32_t node_of[NR_TASKS] = { 0, 1, 1, 2, 2 };
static const struct job job = { .task = OWN_TASK,
				.nr_tasks = NR_TASKS,
				.node = 1,
				.node_of = node_of };
static const struct net_card card = { .knock = "our knock", .answer = "our answer" };
static const struct net_card other_card = { .knock = "their knock", .answer = "their answer" };

static struct input input;

static struct world {
	struct line lines[MAX_LINES];
	size_t nr_lines;
	struct link_peer {
		bool is_open, is_connected;
		bool has_proved, is_gone;
		enum net_fate fate;
	} peers[NR_TASKS];
	struct contact *by_task[NR_TASKS];
	bool passed_on[NR_TASKS];
	struct mu_link_traffic traffic;
	unsigned int nr_delivered;
	uint8_t last_random;
} world;

static bool fails(void)
{
	return take_below(&input, 16) == 15;
}

ssize_t getrandom(void *buffer, size_t length, unsigned int flags)
{
	memset(buffer, ++world.last_random, length);
	return length;
}

void serve_kick(void)
{
}

void note_room(void)
{
}

void note_stall(void)
{
}

bool files_raise_limit(unsigned int count)
{
	return true;
}

uint64_t files_shortage(void)
{
	return fails() ? UINT64_C(1024) << 32 | OWN_TASK : 0;
}

int job_look_up_card(unsigned int task, void *found)
{
	memcpy(found, &other_card, sizeof(other_card));
	return fails() ? -EPROTO : 0;
}

static struct line *new_line(void)
{
	return world.nr_lines < MAX_LINES ? &world.lines[world.nr_lines++] : NULL;
}

struct line *line_dial(const struct net_card *to, int *err)
{
	*err = EMFILE;
	return fails() ? NULL : new_line();
}

void line_close(struct line *line)
{
	if (!line || line->fd < 0)
		return;
	if (line->contact)
		line->contact->line = NULL;
	line->fd = -1;
}

bool line_send(struct line *line, const struct record *record)
{
	if (!line)
		return false;
	CHECK(line->fd >= 0);
	if (record->kind == RECORD_REFUSED && !line->contact)
		CHECK(!memcmp(line->record.secret, card.knock, NET_SECRET_BYTES));
	else if (record->kind != RECORD_HELLO && record->kind != RECORD_CROSSED)
		CHECK(line->contact && world.peers[line->contact->task].has_proved);
	return !fails();
}

int probe_start(const struct net_card *to)
{
	return -1;
}

bool probe_end(int *probe)
{
	return fails();
}

static int peer_open(void *owner, struct link_card *own, struct link_peer **peer)
{
	if (fails())
		return -ENOMEM;
	*peer = &world.peers[((struct contact *)owner)->task];
	(*peer)->is_open = true;
	return 0;
}

static int peer_connect(struct link_peer *peer, const struct link_card *other)
{
	CHECK(peer->is_open && peer->has_proved && !peer->is_connected);
	peer->is_connected = !fails();
	return peer->is_connected ? 0 : -EINVAL;
}

static void peer_close(struct link_peer *peer)
{
	CHECK(peer->is_open);
	peer->is_open = false;
}

static void *reserve(struct link_peer *peer, size_t bytes)
{
	static uint64_t room[8];

	CHECK(peer->is_open && peer->is_connected && world.by_task[peer - world.peers]->credits);
	return fails() ? NULL : room;
}

static int transmit(struct link_peer *peer, size_t bytes)
{
	return !fails() ? 0 : take_below(&input, 2) ? -EAGAIN : -EPIPE;
}

static const struct link_ops mock_link = { .peer_open = peer_open,
					   .peer_connect = peer_connect,
					   .peer_close = peer_close,
					   .reserve = reserve,
					   .send = transmit };

static bool received(uint32_t task, const void *frame, size_t bytes)
{
	CHECK(world.peers[task].has_proved && !world.peers[task].is_gone);
	world.nr_delivered++;
	if (take_below(&input, 2))
		net_post(task, frame, bytes);
	return true;
}

static void gone(uint32_t task, enum net_fate fate)
{
	struct link_peer *peer = &world.peers[task];

	CHECK(!peer->is_open);
	CHECK(!peer->is_gone || (peer->fate == NET_VANISHED && fate == NET_DIED));
	peer->is_gone = true;
	peer->fate = fate;
}

static void heard_of_death(void)
{
}

static bool has_exited(uint32_t task)
{
	CHECK(node_of[task] == job.node);
	return fails();
}

static const struct net_hooks hooks = { .received = received,
					.gone = gone,
					.heard_of_death = heard_of_death,
					.has_exited = has_exited };

static bool is_remote(uint64_t task)
{
	return task < NR_TASKS && node_of[task] != job.node;
}

/* Right but for what the input spoils, since no search would find a secret. */
static struct record take_record(bool is_call)
{
	unsigned int kind = take_below(&input, 15);
	struct record record = { .kind = kind == 0  ? RECORD_HELLO :
					 kind == 14 ? take_number(&input) :
						      RECORD_WELCOME + kind - 1 };

	record.task = take_number(&input);
	record.value = take_number(&input);
	memcpy(record.secret, is_call ? card.knock : other_card.answer, NET_SECRET_BYTES);
	if (fails()) {
		uint8_t *byte = (uint8_t *)&record + take_below(&input, sizeof(record));

		*byte ^= take_below(&input, 256);
	}
	return record;
}

static void hear_stranger(struct line *line)
{
	const struct record *hello = &line->record;
	uint32_t rejected = world.traffic.rejected;
	bool is_sound;

	line->record = take_record(true);
	is_sound = hello->kind == RECORD_HELLO && is_remote(hello->task) &&
		   !memcmp(hello->secret, card.knock, NET_SECRET_BYTES);
	if (is_sound)
		world.peers[hello->task].has_proved = true;
	contact_take_record(line);
	CHECK_EQ(world.traffic.rejected, rejected + !is_sound);
	CHECK(is_sound || (line->fd < 0 && !line->contact));
}

/* As lines_serve() would, on the line of @contact. */
static void serve_line(struct contact *contact)
{
	static const int errors[] = { ECONNRESET, ECONNREFUSED, ETIMEDOUT };
	int err = fails() ? errors[take_below(&input, ARRAY_SIZE(errors))] : 0;
	struct line *line = contact->line;

	if (contact->state == CONTACT_DIALING) {
		contact_dialed(contact, err);
	} else if (err) {
		line_close(line);
		contact_lost(contact, err);
	} else {
		line->record = take_record(false);
		world.peers[contact->task].has_proved |=
			line->record.kind == RECORD_WELCOME &&
			!memcmp(line->record.secret, other_card.answer, NET_SECRET_BYTES);
		contact_take_record(line);
	}
}

static void hear_frame(const struct contact *from)
{
	struct frame_head head[2] = { { from->pass_in, from->task, take_number(&input) } };
	size_t bytes = sizeof(head) - take_below(&input, sizeof(head) + 1);
	uint32_t rejected = world.traffic.rejected, delivered = world.nr_delivered;
	void *frame = malloc(bytes ?: 1);
	bool is_sound;

	if (fails())
		head->task = take_number(&input);
	if (fails())
		head->pass ^= take_number(&input);
	from = head->task < NR_TASKS ? world.by_task[head->task] : NULL;
	is_sound = bytes >= sizeof(*head) && from && from->pass_in == head->pass && from->granted;
	CHECK(frame);
	frame_received(memcpy(frame, head, bytes), bytes);
	free(frame);
	CHECK_EQ(world.traffic.rejected, rejected + !is_sound);
	CHECK_EQ(world.nr_delivered, delivered + (is_sound && bytes > sizeof(*head)));
}

static void let_time_pass(struct contact *due)
{
	for (struct contact *contact = net.contacts; contact; contact = contact->next)
		if (contact->deadline_ns)
			contact->deadline_ns = contact == due ? 1 : INT64_MAX;
	contacts_tend();
	net_pass_on_deaths();
	net.audit_ns = !!net.audit_ns;
	audit_if_due();
	frames_flush();
}

/* In any state: a contact that called again would wait for ever on its failed connection. */
static void break_link(struct contact *contact)
{
	contact_link_broke(contact, "the input says so");
	CHECK(contact->state >= CONTACT_ENDING);
}

static void step(void)
{
	unsigned int event = take_below(&input, 8), task = take_below(&input, NR_TASKS);
	struct contact *contact = world.by_task[task];

	if (event == 0 && world.nr_lines < MAX_LINES)
		hear_stranger(new_line());
	else if (event == 1 && is_remote(task))
		net_post(task, "word", 4);
	else if (event == 2)
		let_time_pass(contact);
	else if (event == 3 && contact && contact->peer)
		break_link(contact);
	else if (event <= 5 && contact)
		hear_frame(contact);
	else if (contact && contact->line)
		serve_line(contact);
}

static void check_accounts(void)
{
	struct net sums = { .spare_credits = net.limits.nr_receives };

	for (const struct contact *contact = net.contacts; contact; contact = contact->next) {
		bool has_ended = contact->state == CONTACT_ENDED;

		CHECK(contact->granted <= sums.spare_credits);
		sums.spare_credits -= contact->granted;
		sums.nr_open += contact->counted && !has_ended;
		sums.nr_wanting += contact->is_wanting;
		sums.nr_unsettled += !!contact->deadline_ns;
		for (struct posted_frame *post = contact->first_post; post; post = post->next)
			sums.nr_posts++;
		CHECK_EQ(has_ended, world.peers[contact->task].is_gone);
		/* Something will move it on. */
		CHECK(has_ended || contact->line || contact->deadline_ns);
	}
	CHECK_EQ(net.spare_credits, sums.spare_credits);
	CHECK_EQ(net.nr_open, sums.nr_open);
	CHECK_EQ(net.nr_wanting, sums.nr_wanting);
	CHECK_EQ(net.nr_unsettled, sums.nr_unsettled);
	CHECK_EQ(net.nr_posts, sums.nr_posts);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	input = (struct input){ data, size };
	world = (struct world){ 0 };
	net = (struct net){ .job = &job,
			    .hooks = &hooks,
			    .link = &mock_link,
			    .card = card,
			    .traffic = &world.traffic,
			    .by_task = world.by_task,
			    .fates = calloc(1, net_fates_bytes(NR_TASKS)),
			    .passed_on = world.passed_on,
			    .timeout_ns = 30 * NSEC_PER_SEC };
	net.limits.nr_receives = 1 + take_below(&input, 64);
	net.limits.loses_silently = true;
	net.spare_credits = net.limits.nr_receives;
	while (input.left) {
		step();
		check_accounts();
	}
	for (int task = 0; task < NR_TASKS; task++) {
		if (world.by_task[task])
			frames_discard(world.by_task[task]);
		free(world.by_task[task]);
	}
	free(net.fates);
	return 0;
}
