// SPDX-License-Identifier: MIT
/*
 * The input is what happens to one task's connections: callers, records, frames, failures and the
 * passing of time. The sockets and the link are mocks. A caller without the secret gets nowhere, a
 * frame without the token is dropped, both are counted, and the credits always add up.
 */
#include <errno.h>
#include <sys/random.h>

#include "lib/net/connection.h"
#include "selftests/fuzz/fuzz.h"

#define NR_TASKS 5
#define OWN_TASK 1 /* which shares its node with task 2 */
#define MAX_SOCKETS 64

static const uint32_t node_of[NR_TASKS] = { 0, 1, 1, 2, 2 };
static const struct job job = { .task = OWN_TASK,
				.nr_tasks = NR_TASKS,
				.node = 1,
				.node_of = node_of };
static const struct net_card card = { .client_secret = "our knock", .server_secret = "our answer" };
static const struct net_card other_card = { .client_secret = "their knock",
					    .server_secret = "their answer" };

static struct input input;

static struct world {
	struct oob_socket sockets[MAX_SOCKETS];
	size_t nr_sockets;
	struct link_peer {
		bool is_open, is_connected;
		bool has_proved, is_gone;
		enum net_exit_state exit_state;
	} peers[NR_TASKS];
	struct connection *by_task[NR_TASKS];
	bool death_forwarded[NR_TASKS];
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

void wake_serving_thread(void)
{
}

void note_space(void)
{
}

void note_stall(void)
{
}

bool fd_limit_raise(unsigned int count)
{
	return true;
}

uint64_t fd_shortage(void)
{
	return fails() ? UINT64_C(1024) << 32 | OWN_TASK : 0;
}

int job_look_up_card(unsigned int task, void *found)
{
	memcpy(found, &other_card, sizeof(other_card));
	return fails() ? -EPROTO : 0;
}

static struct oob_socket *new_socket(void)
{
	return world.nr_sockets < MAX_SOCKETS ? &world.sockets[world.nr_sockets++] : NULL;
}

struct oob_socket *oob_connect(const struct net_card *to, int *err)
{
	*err = EMFILE;
	return fails() ? NULL : new_socket();
}

void oob_close(struct oob_socket *oob)
{
	if (!oob || oob->fd < 0)
		return;
	if (oob->conn)
		oob->conn->oob = NULL;
	oob->fd = -1;
}

bool oob_send(struct oob_socket *oob, const struct oob_record *record)
{
	if (!oob)
		return false;
	CHECK(oob->fd >= 0);
	if (record->kind == RECORD_REFUSED && !oob->conn)
		CHECK(!memcmp(oob->record.secret, card.client_secret, NET_SECRET_BYTES));
	else if (record->kind != RECORD_HELLO && record->kind != RECORD_COLLISION)
		CHECK(oob->conn && world.peers[oob->conn->task].has_proved);
	return !fails();
}

int port_check_start(const struct net_card *to)
{
	return -1;
}

bool port_check_end(int *probe)
{
	return fails();
}

static int peer_open(void *owner, struct link_card *own, struct link_peer **peer)
{
	if (fails())
		return -ENOMEM;
	*peer = &world.peers[((struct connection *)owner)->task];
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

static void gone(uint32_t task, enum net_exit_state exit_state)
{
	struct link_peer *peer = &world.peers[task];

	CHECK(!peer->is_open);
	CHECK(!peer->is_gone || (peer->exit_state == NET_VANISHED && exit_state == NET_DIED));
	peer->is_gone = true;
	peer->exit_state = exit_state;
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
static struct oob_record take_record(bool is_call)
{
	unsigned int kind = take_below(&input, 15);
	struct oob_record record = { .kind = kind == 0  ? RECORD_HELLO :
					     kind == 14 ? take_number(&input) :
							  RECORD_WELCOME + kind - 1 };

	record.task = take_number(&input);
	record.value = take_number(&input);
	memcpy(record.secret, is_call ? card.client_secret : other_card.server_secret,
	       NET_SECRET_BYTES);
	if (fails()) {
		uint8_t *byte = (uint8_t *)&record + take_below(&input, sizeof(record));

		*byte ^= take_below(&input, 256);
	}
	return record;
}

static void hear_stranger(struct oob_socket *oob)
{
	const struct oob_record *hello = &oob->record;
	uint32_t rejected = world.traffic.rejected;
	bool is_sound;

	oob->record = take_record(true);
	is_sound = hello->kind == RECORD_HELLO && is_remote(hello->task) &&
		   !memcmp(hello->secret, card.client_secret, NET_SECRET_BYTES);
	if (is_sound)
		world.peers[hello->task].has_proved = true;
	conn_handle_record(oob);
	CHECK_EQ(world.traffic.rejected, rejected + !is_sound);
	CHECK(is_sound || (oob->fd < 0 && !oob->conn));
}

/* As oob_progress() would, on the socket of @conn. */
static void serve_socket(struct connection *conn)
{
	static const int errors[] = { ECONNRESET, ECONNREFUSED, ETIMEDOUT };
	int err = fails() ? errors[take_below(&input, ARRAY_SIZE(errors))] : 0;
	struct oob_socket *oob = conn->oob;

	if (conn->state == CONN_CONNECTING) {
		conn_connect_done(conn, err);
	} else if (err) {
		oob_close(oob);
		conn_lost(conn, err);
	} else {
		oob->record = take_record(false);
		world.peers[conn->task].has_proved |=
			oob->record.kind == RECORD_WELCOME &&
			!memcmp(oob->record.secret, other_card.server_secret, NET_SECRET_BYTES);
		conn_handle_record(oob);
	}
}

static void hear_frame(const struct connection *from)
{
	struct frame_header head[2] = { { from->token_in, from->task, take_number(&input) } };
	size_t bytes = sizeof(head) - take_below(&input, sizeof(head) + 1);
	uint32_t rejected = world.traffic.rejected, delivered = world.nr_delivered;
	void *frame = malloc(bytes ?: 1);
	bool is_sound;

	if (fails())
		head->task = take_number(&input);
	if (fails())
		head->token ^= take_number(&input);
	from = head->task < NR_TASKS ? world.by_task[head->task] : NULL;
	is_sound = bytes >= sizeof(*head) && from && from->token_in == head->token && from->granted;
	CHECK(frame);
	frame_received(memcpy(frame, head, bytes), bytes);
	free(frame);
	CHECK_EQ(world.traffic.rejected, rejected + !is_sound);
	CHECK_EQ(world.nr_delivered, delivered + (is_sound && bytes > sizeof(*head)));
}

static void let_time_pass(struct connection *due)
{
	for (struct connection *conn = net.conns; conn; conn = conn->next)
		if (conn->deadline_ns)
			conn->deadline_ns = conn == due ? 1 : INT64_MAX;
	conn_handle_deadlines();
	net_forward_deaths();
	net.loss_probe_ns = !!net.loss_probe_ns;
	loss_probe_if_due();
	frames_flush();
}

/* In any state: a connection that tried again would wait for ever on its failed link. */
static void break_link(struct connection *conn)
{
	conn_link_broke(conn, "the input says so");
	CHECK(conn->state >= CONN_CLOSING);
}

static void step(void)
{
	unsigned int event = take_below(&input, 8), task = take_below(&input, NR_TASKS);
	struct connection *conn = world.by_task[task];

	if (event == 0 && world.nr_sockets < MAX_SOCKETS)
		hear_stranger(new_socket());
	else if (event == 1 && is_remote(task))
		net_post(task, "word", 4);
	else if (event == 2)
		let_time_pass(conn);
	else if (event == 3 && conn && conn->peer)
		break_link(conn);
	else if (event <= 5 && conn)
		hear_frame(conn);
	else if (conn && conn->oob)
		serve_socket(conn);
}

static void check_accounts(void)
{
	struct net sums = { .free_credits = net.limits.nr_receives };

	for (const struct connection *conn = net.conns; conn; conn = conn->next) {
		bool has_ended = conn->state == CONN_CLOSED;

		CHECK(conn->granted <= sums.free_credits);
		sums.free_credits -= conn->granted;
		sums.nr_open += conn->was_opened && !has_ended;
		sums.nr_need_credits += conn->needs_credits;
		sums.nr_deadlines += !!conn->deadline_ns;
		for (struct queued_frame *queued = conn->first_queued; queued;
		     queued = queued->next)
			sums.nr_queued++;
		CHECK_EQ(has_ended, world.peers[conn->task].is_gone);
		/* Something will move it on. */
		CHECK(has_ended || conn->oob || conn->deadline_ns);
	}
	CHECK_EQ(net.free_credits, sums.free_credits);
	CHECK_EQ(net.nr_open, sums.nr_open);
	CHECK_EQ(net.nr_need_credits, sums.nr_need_credits);
	CHECK_EQ(net.nr_deadlines, sums.nr_deadlines);
	CHECK_EQ(net.nr_queued, sums.nr_queued);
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
			    .exit_states = calloc(1, net_exit_states_bytes(NR_TASKS)),
			    .death_forwarded = world.death_forwarded,
			    .timeout_ns = 30 * NSEC_PER_SEC };
	net.limits.nr_receives = 1 + take_below(&input, 64);
	net.limits.loses_silently = true;
	net.free_credits = net.limits.nr_receives;
	while (input.left) {
		step();
		check_accounts();
	}
	for (int task = 0; task < NR_TASKS; task++) {
		if (world.by_task[task])
			frames_discard(world.by_task[task]);
		free(world.by_task[task]);
	}
	free(net.exit_states);
	return 0;
}
