// SPDX-License-Identifier: MIT
/*
 * Random collectives against a naive model. Ranks draw what they must agree on from a common seed,
 * and each works out alone what it must receive. Types, displacements and being in place (where
 * the standard leaves that to one rank) are each rank's own choice.
 */
#include "selftests/support/mpi_buffer.h"
#include "selftests/support/mpi_job.h"

enum kind {
	BCAST,
	GATHER,
	GATHERV,
	SCATTER,
	SCATTERV,
	ALLGATHER,
	ALLGATHERV,
	ALLTOALL,
	ALLTOALLV,
	ALLTOALLW,
	REDUCE,
	ALLREDUCE,
	REDUCE_SCATTER_BLOCK,
	REDUCE_SCATTER,
	SCAN,
	EXSCAN,
	NR_KINDS
};

enum operation { SUM, MAX, COMPOSE };

/* In the model, the members of the second group are numbered from here on. */
#define SECOND_GROUP 64

struct team {
	MPI_Comm comm;
	int is_inter, rank, size, nr_peers;
	int first, first_peer; /* the model's numbers for rank 0 of each group */
	struct rng common;
};

struct trial {
	const struct team *team;
	enum kind kind;
	enum operation operation;
	uint64_t seed;
	int length; /* in words; the most, where blocks vary */
	int root, root_argument; /* the first is the model's number */
	bool in_place;
	struct buffer send, receive;
};

static struct rng own;

static bool is_varied(enum kind kind)
{
	return kind == GATHERV || kind == SCATTERV || kind == ALLGATHERV || kind == ALLTOALLV ||
	       kind == ALLTOALLW;
}

static bool has_root(enum kind kind)
{
	return kind <= SCATTERV || kind == REDUCE;
}

static bool is_same_for_all(enum kind kind)
{
	return kind == BCAST || kind == ALLGATHER || kind == ALLGATHERV;
}

static int self_of(const struct trial *trial)
{
	return trial->team->first + trial->team->rank;
}

static int length_of(const struct trial *trial, int from, int to)
{
	uint32_t hash;

	if (!is_varied(trial->kind))
		return trial->length;
	if (trial->in_place && trial->kind >= ALLTOALL)
		hash = hash_of(trial->seed, from + to, from * to, -1);
	else
		hash = hash_of(trial->seed, from, is_same_for_all(trial->kind) ? 0 : to, -1);
	return hash % 4 ? (int)(hash / 4 % (trial->length / 2 + 1) * 2) : 0;
}

static uint32_t word_of(const struct trial *trial, int from, int to, long word)
{
	return hash_of(trial->seed, from, is_same_for_all(trial->kind) ? 0 : to, word);
}

/* The members that a side has blocks for. */
struct span {
	int first, count;
};

static struct span span_of(const struct trial *trial, bool sending)
{
	struct span all = { trial->team->first_peer, trial->team->nr_peers }, none = { 0, 0 };
	bool is_root = self_of(trial) == trial->root;
	bool from_root = trial->kind != GATHER && trial->kind != GATHERV;

	if (!has_root(trial->kind))
		return sending && is_same_for_all(trial->kind) ? (struct span){ all.first, 1 } :
								 all;
	if (sending == from_root && is_root)
		return trial->kind == BCAST ? (struct span){ all.first, 1 } : all;
	if (sending == from_root || trial->root_argument < 0 || (is_root && trial->kind == BCAST))
		return none;
	return (struct span){ trial->root, 1 };
}

static void prepare_side(struct trial *trial, bool sending, bool has_many)
{
	struct buffer *buffer = sending ? &trial->send : &trial->receive;
	enum spacing spacing = has_many && is_varied(trial->kind) ? SCATTERED : END_TO_END;
	struct span span = span_of(trial, sending);
	int lengths[MAX_BLOCKS] = { 0 }, self = self_of(trial);

	for (int i = 0; i < span.count; i++)
		lengths[i] = sending ? length_of(trial, self, span.first + i) :
				       length_of(trial, span.first + i, self);
	buffer_create(buffer, &own, trial->kind == ALLTOALLW ? OWN_TYPES : spacing, lengths,
		      span.count);
	for (int i = 0; i < span.count; i++) {
		int peer = span.first + i;

		for (long word = 0; word < lengths[i]; word++) {
			bool starts_here = trial->in_place &&
					   (peer == self || trial->kind >= ALLTOALL);

			if (sending || starts_here)
				buffer_set(buffer, i, word, word_of(trial, self, peer, word));
			if (!sending)
				buffer_expect(buffer, i, word, word_of(trial, peer, self, word));
		}
	}
}

static void call_exchange(struct trial *trial, void *from, void *to, MPI_Request *request)
{
	const struct buffer *send = &trial->send, *receive = &trial->receive;
	MPI_Comm comm = trial->team->comm;
	int root = trial->root_argument;

	if (trial->kind == BCAST && self_of(trial) == trial->root)
		EITHER(MPI_Bcast, MPI_Ibcast, request, AS_EVEN(from, send), root, comm);
	else if (trial->kind == BCAST)
		EITHER(MPI_Bcast, MPI_Ibcast, request, AS_EVEN(to, receive), root, comm);
	else if (trial->kind == GATHER)
		EITHER(MPI_Gather, MPI_Igather, request, AS_EVEN(from, send), AS_EVEN(to, receive),
		       root, comm);
	else if (trial->kind == GATHERV)
		EITHER(MPI_Gatherv, MPI_Igatherv, request, AS_EVEN(from, send),
		       AS_VARIED(to, receive), root, comm);
	else if (trial->kind == SCATTER)
		EITHER(MPI_Scatter, MPI_Iscatter, request, AS_EVEN(from, send),
		       AS_EVEN(to, receive), root, comm);
	else if (trial->kind == SCATTERV)
		EITHER(MPI_Scatterv, MPI_Iscatterv, request, AS_VARIED(from, send),
		       AS_EVEN(to, receive), root, comm);
	else if (trial->kind == ALLGATHER)
		EITHER(MPI_Allgather, MPI_Iallgather, request, AS_EVEN(from, send),
		       AS_EVEN(to, receive), comm);
	else if (trial->kind == ALLGATHERV)
		EITHER(MPI_Allgatherv, MPI_Iallgatherv, request, AS_EVEN(from, send),
		       AS_VARIED(to, receive), comm);
	else if (trial->kind == ALLTOALL)
		EITHER(MPI_Alltoall, MPI_Ialltoall, request, AS_EVEN(from, send),
		       AS_EVEN(to, receive), comm);
	else if (trial->kind == ALLTOALLV)
		EITHER(MPI_Alltoallv, MPI_Ialltoallv, request, AS_VARIED(from, send),
		       AS_VARIED(to, receive), comm);
	else
		EITHER(MPI_Alltoallw, MPI_Ialltoallw, request, AS_TYPED(from, send, displacements),
		       AS_TYPED(to, receive, displacements), comm);
}

static void start_exchange(struct trial *trial, MPI_Request *request)
{
	bool scatters = trial->kind == SCATTER || trial->kind == SCATTERV;
	bool idle_receive = scatters && trial->in_place;
	MPI_Datatype copy;

	prepare_side(trial, true, scatters || trial->kind >= ALLTOALL);
	prepare_side(trial, false, !scatters);

	/* The type and the arrays go as soon as the call returns. */
	MPI_Type_dup(trial->receive.arguments.types[0], &copy);
	if (rng_below(&own, 2))
		trial->receive.arguments.types[0] = copy;
	call_exchange(trial, trial->in_place && !scatters ? MPI_IN_PLACE : trial->send.base,
		      idle_receive ? MPI_IN_PLACE : trial->receive.base, request);
	MPI_Type_free(&copy);
}

/* A word is the map x -> high * x + low, modulo 2^16. These compose, and do not commute. */
static uint32_t combine(enum operation operation, uint32_t earlier, uint32_t later)
{
	uint32_t factor = later >> 16 | 1;

	if (operation == SUM)
		return earlier + later;
	if (operation == MAX)
		return earlier > later ? earlier : later;
	return (earlier >> 16 | 1) * factor << 16 | ((earlier * factor + later) & 0xffff);
}

static void compose(void *in, void *inout, int *count, MPI_Datatype *type)
{
	const struct shape *shape = shapes;

	while (shape->type != *type)
		CHECK(++shape < shapes + NR_SHAPES);
	for (long word = 0; word < (long)*count * shape->nr_words; word++) {
		uint32_t *later = (uint32_t *)inout + word_place(shape, word);

		*later = combine(COMPOSE, ((uint32_t *)in)[word_place(shape, word)], *later);
	}
}

/* Where the result of @member starts. Both groups share out the same total. */
static int share_start(const struct trial *trial, int member)
{
	const struct team *team = trial->team;
	int share = trial->length * (team->is_inter ? team->nr_peers : 1);

	if (trial->kind == REDUCE_SCATTER_BLOCK || !member || member == team->size)
		return member * share;
	return member * share - (int)(hash_of(trial->seed, member, 0, -1) % 3) * (share / 4 * 2);
}

static int nr_contributors(const struct trial *trial)
{
	if (trial->kind >= SCAN)
		return trial->team->rank + (trial->kind == SCAN);
	return trial->kind != REDUCE || self_of(trial) == trial->root ? trial->team->nr_peers : 0;
}

static void expect_result(struct trial *trial, int start, int end)
{
	int first = trial->team->first_peer, nr = nr_contributors(trial);

	for (long word = start; nr && word < end; word++) {
		uint32_t result = word_of(trial, first, 0, word);

		for (int i = 1; i < nr; i++)
			result = combine(trial->operation, result,
					 word_of(trial, first + i, 0, word));
		buffer_expect(&trial->receive, 0, word - start, result);
	}
}

static void call_reduction(struct trial *trial, MPI_Op op, MPI_Request *request)
{
	void *from = trial->in_place ? MPI_IN_PLACE : trial->send.base, *to = trial->receive.base;
	int count = trial->send.arguments.counts[0], *shares = trial->receive.arguments.counts;
	const struct shape *shape = trial->send.shapes[0];
	MPI_Comm comm = trial->team->comm;
	MPI_Datatype type = shape->type;

	for (int i = 0; i < trial->team->size; i++)
		shares[i] = (share_start(trial, i + 1) - share_start(trial, i)) / shape->nr_words;
	if (!trial->in_place && !nr_contributors(trial))
		to = NULL;
	if (trial->kind == REDUCE)
		EITHER(MPI_Reduce, MPI_Ireduce, request, from, to, count, type, op,
		       trial->root_argument, comm);
	else if (trial->kind == ALLREDUCE)
		EITHER(MPI_Allreduce, MPI_Iallreduce, request, from, to, count, type, op, comm);
	else if (trial->kind == REDUCE_SCATTER_BLOCK)
		EITHER(MPI_Reduce_scatter_block, MPI_Ireduce_scatter_block, request, from, to,
		       shares[0], type, op, comm);
	else if (trial->kind == REDUCE_SCATTER)
		EITHER(MPI_Reduce_scatter, MPI_Ireduce_scatter, request, from, to, shares, type, op,
		       comm);
	else if (trial->kind == SCAN)
		EITHER(MPI_Scan, MPI_Iscan, request, from, to, count, type, op, comm);
	else
		EITHER(MPI_Exscan, MPI_Iexscan, request, from, to, count, type, op, comm);
}

static void start_reduction(struct trial *trial, MPI_Request *request)
{
	bool scatters = trial->kind == REDUCE_SCATTER || trial->kind == REDUCE_SCATTER_BLOCK;
	int length = scatters ? share_start(trial, trial->team->size) : trial->length;
	MPI_Op op = trial->operation == SUM ? MPI_SUM : MPI_MAX;
	int member = trial->team->rank;
	struct rng again = own;

	buffer_create(&trial->send, &own, END_TO_END, &length, 1);
	buffer_create(&trial->receive, &again, END_TO_END, &length, 1);
	for (long word = 0; word < length; word++)
		buffer_set(trial->in_place ? &trial->receive : &trial->send, 0, word,
			   word_of(trial, self_of(trial), 0, word));
	expect_result(trial, scatters ? share_start(trial, member) : 0,
		      scatters ? share_start(trial, member + 1) : length);
	if (trial->operation == COMPOSE)
		MPI_Op_create(compose, false, &op);
	call_reduction(trial, op, request);
	if (trial->operation == COMPOSE)
		MPI_Op_free(&op);
}

static void choose_root(struct trial *trial, struct team *team)
{
	int group = team->is_inter ? (int)rng_below(&team->common, 2) * SECOND_GROUP : 0;
	int root = (int)rng_below(&team->common,
				  group == team->first ? team->size : team->nr_peers);

	trial->root = group + root;
	trial->root_argument = root;
	if (team->is_inter && group == team->first)
		trial->root_argument = root == team->rank ? MPI_ROOT : MPI_PROC_NULL;
}

static void start(struct trial *trial, struct team *team, enum kind kind, int length,
		  MPI_Request *request)
{
	*trial = (struct trial){ .team = team, .kind = kind, .length = length };
	trial->seed = rng_next(&team->common);
	trial->operation = rng_below(&team->common, 2) ? COMPOSE :
							 rng_below(&team->common, COMPOSE);
	choose_root(trial, team);
	trial->in_place = !rng_below(&team->common, 3) && !team->is_inter && kind != BCAST &&
			  (!has_root(kind) || self_of(trial) == trial->root);
	if (kind < REDUCE)
		start_exchange(trial, request);
	else
		start_reduction(trial, request);
	memset(&trial->send.arguments, 0xff, sizeof(trial->send.arguments));
	memset(&trial->receive.arguments, 0xff, sizeof(trial->receive.arguments));
}

static void finish(struct trial *trial)
{
	bool is_scatter = trial->kind == SCATTER || trial->kind == SCATTERV;
	bool sent = buffer_was_right(&trial->send), received = buffer_was_right(&trial->receive);

	if (sent && (received || (is_scatter && trial->in_place)))
		return;
	fprintf(stderr,
		"rank %d of %d%s: kind %d, operation %d, %d words, root %d, in place %d: wrong %s\n",
		trial->team->rank, trial->team->size, trial->team->is_inter ? " (inter)" : "",
		trial->kind, trial->operation, trial->length, trial->root, trial->in_place,
		sent ? "recvbuf" : "sendbuf");
	exit(1);
}

static struct team team_of(MPI_Comm comm, bool second)
{
	struct team team = { .comm = comm, .first = second ? SECOND_GROUP : 0 };

	MPI_Comm_rank(comm, &team.rank);
	MPI_Comm_size(comm, &team.size);
	MPI_Comm_test_inter(comm, &team.is_inter);
	team.nr_peers = team.size;
	if (team.is_inter) {
		MPI_Comm_remote_size(comm, &team.nr_peers);
		team.first_peer = SECOND_GROUP - team.first;
	}
	rng_seed(&team.common, test_seed() + (uint64_t)team.size * team.nr_peers);
	return team;
}

/* The first @cut ranks, backwards; and the others, in an order that mixes the nodes. */
static struct team part_of_world(int cut)
{
	MPI_Comm comm;

	MPI_Comm_split(MPI_COMM_WORLD, rank >= cut, rank < cut ? -rank : (rank - cut) % 2, &comm);
	return team_of(comm, false);
}

static struct team bridge_in_world(int cut)
{
	MPI_Comm local = part_of_world(cut).comm, comm;

	MPI_Intercomm_create(local, 0, MPI_COMM_WORLD, rank < cut ? cut : cut - 1, 0, &comm);
	MPI_Comm_free(&local);
	return team_of(comm, rank >= cut);
}

static enum kind nr_kinds(const struct team *team)
{
	return team->is_inter ? SCAN : NR_KINDS;
}

/* PAMI changes its ways after a line, at 16 KiB in all, and at 64 KiB a block. */
static int any_length(struct team *team, bool large)
{
	static const int limits[] = { 2, 4, 8, 10, 100, 700 };

	if (large)
		return 2 * (7000 + (int)rng_below(&team->common, 12000));
	return 2 * (int)rng_below(&team->common, limits[rng_below(&team->common, 6)]);
}

static void try_all_kinds(struct team team, int nr_rounds, int nr_large)
{
	struct trial trial;

	for (int round = 0; round < nr_rounds * (soaking_natively() ? 20 : 1); round++) {
		for (enum kind kind = 0; kind < nr_kinds(&team); kind++) {
			int length = any_length(&team, round % nr_rounds < nr_large);
			MPI_Request request = MPI_REQUEST_NULL;

			start(&trial, &team, kind, length,
			      rng_below(&team.common, 2) ? &request : NULL);
			MPI_Wait(&request, MPI_STATUS_IGNORE);
			finish(&trial);
		}
	}
	if (team.comm != MPI_COMM_WORLD && team.comm != MPI_COMM_SELF)
		MPI_Comm_free(&team.comm);
}

static void begin(void)
{
	shapes_create();
	rng_seed(&own, test_seed() * 1000 + rank);
}

MPI_TEST(two_ranks, 2)
{
	begin();
	try_all_kinds(team_of(MPI_COMM_WORLD, false), 80, 8);
	try_all_kinds(team_of(MPI_COMM_SELF, false), 10, 1);
	try_all_kinds(bridge_in_world(1), 20, 2);
}

MPI_TEST(groups_of_every_size, 8)
{
	begin();
	try_all_kinds(team_of(MPI_COMM_WORLD, false), 10, 0);
	for (int cut = 1; cut <= 4; cut++)
		try_all_kinds(part_of_world(cut), 12, cut == 3);
}

/* From here on, an allgatherv and an alltoallv are PAMI's. */
MPI_TEST(nine_ranks, 9)
{
	begin();
	try_all_kinds(team_of(MPI_COMM_WORLD, false), 6, 0);
}

MPI_TEST(between_groups, 5)
{
	begin();
	for (int cut = 1; cut < size; cut++)
		try_all_kinds(bridge_in_world(cut), 12, cut == 2);
}

#define NR_TEAMS  4
#define PER_TEAM  24
#define NR_TRIALS (NR_TEAMS * PER_TEAM)

static void pass_around_ring(int message)
{
	int received = -1;

	MPI_Sendrecv(&message, 1, MPI_INT, (rank + 1) % size, 0, &received, 1, MPI_INT,
		     (rank + size - 1) % size, MPI_ANY_TAG, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
	CHECK_EQ(received, message);
}

/* Each rank takes the communicators in an order of its own, and waits in yet another. */
MPI_TEST(many_at_once, 5)
{
	static struct trial trials[NR_TRIALS];
	MPI_Request requests[NR_TRIALS];
	struct team teams[NR_TEAMS];
	int started[NR_TEAMS] = { 0 };

	begin();
	teams[0] = team_of(MPI_COMM_WORLD, false);
	teams[1] = part_of_world(0);
	teams[2] = part_of_world(2);
	teams[3] = bridge_in_world(3);
	for (int i = 0; i < NR_TRIALS; i++) {
		int t = (int)rng_below(&own, NR_TEAMS), length;

		while (started[t] == PER_TEAM)
			t = (t + 1) % NR_TEAMS;
		length = any_length(&teams[t], ++started[t] % 12 == 0);
		start(&trials[i], &teams[t], rng_below(&teams[t].common, nr_kinds(&teams[t])),
		      length, &requests[i]);
		if (i % 8 == 0)
			pass_around_ring(i);
	}
	for (int t = 1; t < NR_TEAMS; t++)
		MPI_Comm_free(&teams[t].comm);
	MPI_Barrier(MPI_COMM_WORLD);
	for (int left = NR_TRIALS; left; left--) {
		int i = (int)rng_below(&own, NR_TRIALS);

		while (requests[i] == MPI_REQUEST_NULL)
			i = (i + 1) % NR_TRIALS;
		MPI_Wait(&requests[i], MPI_STATUS_IGNORE);
		finish(&trials[i]);
	}
}

static void try_many_ranks(void)
{
	begin();
	try_all_kinds(team_of(MPI_COMM_WORLD, false), 1, 0);
	try_all_kinds(bridge_in_world(2), 1, 0);
}

/* More peers than have messages in flight at a time. So many links would take long to set up. */
NODE_TEST(beyond_the_window, 35)
{
	mpi_job_run(MPI_THREAD_SINGLE, try_many_ranks);
}

JOB_TEST_MAIN
