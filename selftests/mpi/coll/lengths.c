// SPDX-License-Identifier: MIT
/*
 * Collectives whose receivers give more room than they get, or less. Every rank draws the same
 * random table of lengths and rooms, and checks each byte of its buffer against it.
 */
#include "selftests/support/mpi_job.h"
#include "selftests/support/random.h"
#include "selftests/support/task.h"

#define NR_RANKS 17 /* so many take shared memory even where blocks vary */
#define MAX_BYTES  (300 << 10)
#define ONE_STEP   (8 << 10) /* on a node, a gather's senders may differ only up to here */
#define UNTOUCHED  0xff
#define BUFFER_BYTES (2 * (size_t)NR_RANKS * MAX_BYTES)

enum kind {
	BCAST,
	SCATTER,
	SCATTERV,
	GATHER,
	GATHERV,
	ALLGATHER,
	ALLGATHERV,
	ALLTOALL,
	ALLTOALLV,
	ALLTOALLW,
	NR_KINDS
};

/* Ranks are those of the world. A communicator's members are a range of them. */
struct party {
	MPI_Comm comm;
	bool is_inter;
	int first_peer, nr_peers;
	int cut; /* the first rank of an intercommunicator's second group */
};

struct trial {
	enum kind kind;
	int number, root;
	bool blocks, strided, in_place;
	int sent[NR_RANKS][NR_RANKS], room[NR_RANKS][NR_RANKS]; /* by sender, then receiver */
};

/* One side of our call. */
struct side {
	int counts[NR_RANKS], places[NR_RANKS], byte_places[NR_RANKS];
	MPI_Datatype types[NR_RANKS];
};

static uint8_t *source, *target;
static MPI_Datatype spaced_byte;
static struct rng rng;

static bool is_gather(enum kind kind)
{
	return kind == GATHER || kind == GATHERV;
}

static bool is_allgather(enum kind kind)
{
	return kind == ALLGATHER || kind == ALLGATHERV;
}

static bool has_root(enum kind kind)
{
	return kind <= GATHERV;
}

static bool sends_one_block(enum kind kind)
{
	return kind == BCAST || (kind >= GATHER && kind <= ALLGATHERV);
}

static bool varies_sends(enum kind kind)
{
	return kind == SCATTERV || kind >= ALLTOALLV;
}

static bool varies_rooms(enum kind kind)
{
	return kind == GATHERV || kind == ALLGATHERV || kind >= ALLTOALLV;
}

/* Each range has a protocol of its own. */
static int draw_length(int most)
{
	static const int limits[] = { 0, 9, 48, 300, ONE_STEP, 40 << 10, 100 << 10, MAX_BYTES };
	int limit = limits[rng_below(&rng, 8)];

	return (int)rng_below(&rng, (limit < most ? limit : most) + 1);
}

static void draw_sends(struct trial *trial)
{
	bool differ = !rng_below(&rng, 2);
	int most = trial->kind == GATHER && differ ? ONE_STEP : MAX_BYTES,
	    usual = draw_length(most);

	for (int from = 0; from < size; from++) {
		int length = differ ? draw_length(most) : usual;

		if (trial->kind == GATHER && from == trial->root && !rng_below(&rng, 3))
			length = draw_length(MAX_BYTES);
		for (int to = 0; to < size; to++)
			trial->sent[from][to] = varies_sends(trial->kind) && differ ?
							draw_length(most) :
							length;
	}
}

static void draw_rooms(struct trial *trial)
{
	uint32_t rarity = 1 + rng_below(&rng, 2 * size);

	for (int to = 0; to < size; to++) {
		bool is_odd = !rng_below(&rng, rarity);
		int even = is_odd ? draw_length(MAX_BYTES) : trial->sent[trial->root][to];

		for (int from = 0; from < size; from++) {
			int own = is_odd && rng_below(&rng, 2) ? draw_length(MAX_BYTES) :
								 trial->sent[from][to];

			if (trial->kind == ALLTOALLW && (!own || !trial->sent[from][to]))
				own = trial->sent[from][to]; /* an empty block takes no message */
			trial->room[from][to] = varies_rooms(trial->kind) ? own : even;
		}
	}
}

/* Whether a blocking call of that rank returns at once, unseen by the others. */
static bool is_empty_at(const struct trial *trial, int at)
{
	bool is_root = at == trial->root, has_both = is_root || !has_root(trial->kind);
	bool sends = has_both || trial->kind == GATHER;
	bool receives = trial->kind == BCAST ? !is_root : has_both || trial->kind == SCATTER;

	if (trial->in_place && has_both)
		sends = false;
	return !varies_sends(trial->kind) && !varies_rooms(trial->kind) &&
	       !(sends && trial->sent[at][0]) && !(receives && trial->room[0][at]);
}

static void draw_trial(struct trial *trial, const struct party *party, int number)
{
	*trial = (struct trial){ .kind = number % NR_KINDS, .number = number };
	trial->root = (int)rng_below(&rng, size);
	trial->blocks = rng_below(&rng, 3);
	trial->strided = rng_next(&rng) >> rank & 1;
	trial->strided &= !rng_below(&rng, 3);
	trial->in_place = !rng_below(&rng, 3) && !party->is_inter &&
			  (is_gather(trial->kind) || is_allgather(trial->kind));
	draw_sends(trial);
	draw_rooms(trial);
	for (int from = 0; trial->in_place && is_allgather(trial->kind) && from < size; from++)
		for (int to = 0; to < size; to++)
			trial->sent[from][to] = trial->room[from][from];
	for (int at = 0; at < size; at++)
		trial->blocks &= party->is_inter ? trial->sent[at][0] && trial->room[0][at] :
						   is_empty_at(trial, at) == is_empty_at(trial, 0);
}

static uint8_t byte_at(const struct trial *trial, int from, int to, size_t offset)
{
	return (offset + offset / 251 + trial->number + 7 * from +
		(sends_one_block(trial->kind) ? 0 : 41 * to)) %
	       UNTOUCHED;
}

/* Whether we get a block from that peer. */
static bool gets_from(const struct trial *trial, int from)
{
	if (!has_root(trial->kind))
		return true;
	if (is_gather(trial->kind))
		return rank == trial->root && !(trial->in_place && from == rank);
	return from == trial->root && (trial->kind != BCAST || rank != from);
}

static void lay_out(struct side *side, const struct party *party, const struct trial *trial,
		    bool sends)
{
	bool is_one = sends ? sends_one_block(trial->kind) : trial->kind <= SCATTERV;
	int stride = !sends && trial->strided ? 2 : 1;

	for (int i = 0, place = 0; i < party->nr_peers; i++) {
		int peer = party->first_peer + i;

		side->counts[i] = sends ? trial->sent[rank][peer] : trial->room[peer][rank];
		side->places[i] = place;
		side->byte_places[i] = place * stride;
		side->types[i] = stride == 2 ? spaced_byte : MPI_BYTE;
		place += is_one ? 0 : side->counts[i];
	}
}

static int root_argument(const struct party *party, int root)
{
	if (!party->is_inter || (root < party->cut) != (rank < party->cut))
		return root - party->first_peer;
	return root == rank ? MPI_ROOT : MPI_PROC_NULL;
}

#define START(Name, name, ...) \
	(trial->blocks ? MPI_##Name(__VA_ARGS__, comm) : MPI_I##name(__VA_ARGS__, comm, request))

static int start(const struct trial *trial, const struct side *s, const struct side *r, int root,
		 MPI_Comm comm, MPI_Request *request)
{
	bool in_place = trial->in_place && (rank == trial->root || is_allgather(trial->kind));
	const void *from = in_place ? MPI_IN_PLACE : source;
	MPI_Datatype byte = MPI_BYTE, type = r->types[0];
	int count = s->counts[0], room = r->counts[0];

	switch (trial->kind) {
	case BCAST:
		return rank == trial->root ? START(Bcast, bcast, source, count, byte, root) :
					     START(Bcast, bcast, target, room, type, root);
	case SCATTER:
		return START(Scatter, scatter, from, count, byte, target, room, type, root);
	case SCATTERV:
		return START(Scatterv, scatterv, from, s->counts, s->places, byte, target, room,
			     type, root);
	case GATHER:
		return START(Gather, gather, from, count, byte, target, room, type, root);
	case GATHERV:
		return START(Gatherv, gatherv, from, count, byte, target, r->counts, r->places,
			     type, root);
	case ALLGATHER:
		return START(Allgather, allgather, from, count, byte, target, room, type);
	case ALLGATHERV:
		return START(Allgatherv, allgatherv, from, count, byte, target, r->counts,
			     r->places, type);
	case ALLTOALL:
		return START(Alltoall, alltoall, from, count, byte, target, room, type);
	case ALLTOALLV:
		return START(Alltoallv, alltoallv, from, s->counts, s->places, byte, target,
			     r->counts, r->places, type);
	default:
		return START(Alltoallw, alltoallw, from, s->counts, s->byte_places, s->types,
			     target, r->counts, r->byte_places, r->types);
	}
}

/* Checks and wipes each block. Returns whether any was too long; that may be there in part. */
static bool check_blocks(const struct party *party, const struct trial *trial, const struct side *r)
{
	size_t stride = trial->strided ? 2 : 1;
	bool truncated = false;

	for (int i = 0; i < party->nr_peers; i++) {
		int from = party->first_peer + i, sent = trial->sent[from][rank];
		uint8_t *byte = target + r->byte_places[i];

		if (!gets_from(trial, from))
			continue;
		truncated |= sent > r->counts[i];
		for (int at = 0; at < sent && at < r->counts[i]; at++, byte += stride) {
			if (sent <= r->counts[i] || *byte != UNTOUCHED)
				CHECK_EQ(*byte, byte_at(trial, from, rank, at));
			*byte = UNTOUCHED;
		}
	}
	return truncated;
}

static void run_trial(const struct party *party, const struct trial *trial)
{
	MPI_Request request = MPI_REQUEST_NULL;
	struct side s, r;
	int err;

	lay_out(&s, party, trial, true);
	lay_out(&r, party, trial, false);
	for (int i = 0; i < (sends_one_block(trial->kind) ? 1 : party->nr_peers); i++)
		for (int at = 0; at < s.counts[i]; at++)
			source[s.places[i] + at] = byte_at(trial, rank, party->first_peer + i, at);
	for (int at = 0; trial->in_place && is_allgather(trial->kind) && at < s.counts[0]; at++)
		target[r.byte_places[rank] + (trial->strided ? 2 * at : at)] = source[at];
	err = start(trial, &s, &r, root_argument(party, trial->root), party->comm, &request) ?:
	      MPI_Wait(&request, MPI_STATUS_IGNORE);
	CHECK_CLASS(check_blocks(party, trial, &r) ? MPI_ERR_TRUNCATE : MPI_SUCCESS, err);
	CHECK(target[0] == UNTOUCHED && !memcmp(target, target + 1, BUFFER_BYTES - 1));
}

/* The buffers are MPI's own, so that large blocks are copied once. */
static void run_trials(struct party party, int nr_trials)
{
	struct trial trial;

	rng_seed(&rng, test_seed());
	MPI_Alloc_mem(BUFFER_BYTES, MPI_INFO_NULL, &source);
	MPI_Alloc_mem(BUFFER_BYTES, MPI_INFO_NULL, &target);
	memset(target, UNTOUCHED, BUFFER_BYTES);
	MPI_Type_create_resized(MPI_BYTE, 0, 2, &spaced_byte);
	MPI_Type_commit(&spaced_byte);
	MPI_Comm_set_errhandler(party.comm, MPI_ERRORS_RETURN);
	for (int number = 0; number < nr_trials; number++) {
		draw_trial(&trial, &party, number);
		run_trial(&party, &trial);
	}
	MPI_Type_free(&spaced_byte);
	MPI_Free_mem(source);
	MPI_Free_mem(target);
}

MPI_TEST(two_ranks, 2)
{
	run_trials((struct party){ MPI_COMM_WORLD, false, 0, size, 0 }, scaled(400));
}

MPI_TEST(five_ranks, 5)
{
	run_trials((struct party){ MPI_COMM_WORLD, false, 0, size, 0 }, scaled(400));
}

static void run_with_many(void)
{
	run_trials((struct party){ MPI_COMM_WORLD, false, 0, size, 0 }, 10 + scaled(50));
}

NODE_TEST(many_ranks, NR_RANKS)
{
	mpi_job_run(MPI_THREAD_SINGLE, run_with_many);
}

MPI_TEST(between_groups, 5)
{
	int cut = 2, first = rank < cut ? cut : 0;
	MPI_Comm half, bridge;

	MPI_Comm_split(MPI_COMM_WORLD, first, rank, &half);
	MPI_Intercomm_create(half, 0, MPI_COMM_WORLD, first, 0, &bridge);
	run_trials((struct party){ bridge, true, first, first ? size - cut : cut, cut },
		   scaled(150));
	MPI_Comm_free(&bridge);
	MPI_Comm_free(&half);
}

static void call_empty_collectives(MPI_Comm comm, int root)
{
	MPI_Datatype types[2] = { MPI_INT, MPI_INT };
	int zeroes[2] = { 0 };

	MPI_Bcast(NULL, 0, MPI_INT, root, comm);
	MPI_Gather(NULL, 0, MPI_INT, NULL, 0, MPI_INT, root, comm);
	MPI_Scatter(NULL, 0, MPI_INT, NULL, 0, MPI_INT, root, comm);
	MPI_Allgather(NULL, 0, MPI_INT, NULL, 0, MPI_INT, comm);
	MPI_Alltoall(NULL, 0, MPI_INT, NULL, 0, MPI_INT, comm);
	MPI_Alltoallw(NULL, zeroes, zeroes, types, NULL, zeroes, zeroes, types, comm);
}

/* Rank 1 never calls them. */
MPI_TEST(empty_collectives_return_at_once, 2)
{
	int value = rank;
	MPI_Comm bridge;

	MPI_Intercomm_create(MPI_COMM_SELF, 0, MPI_COMM_WORLD, !rank, 0, &bridge);
	if (!rank) {
		call_empty_collectives(MPI_COMM_WORLD, 0);
		call_empty_collectives(MPI_COMM_WORLD, 1);
		call_empty_collectives(bridge, MPI_ROOT);
		call_empty_collectives(bridge, 0);
	}
	MPI_Bcast(&value, 1, MPI_INT, 1, MPI_COMM_WORLD);
	CHECK_EQ(value, 1);
	MPI_Comm_free(&bridge);
}

/* The senders count different steps, so the root cannot follow them all. */
NODE_TEST(a_gather_of_long_and_short_blocks_fails, 3)
{
	static char sent[2 * ONE_STEP], received[3][2 * ONE_STEP];
	int err;

	MPI_Init(NULL, NULL);
	MPI_Comm_rank(MPI_COMM_WORLD, &rank);
	return_errors();
	err = MPI_Gather(sent, rank * ONE_STEP, MPI_BYTE, received, sizeof(sent), MPI_BYTE, 0,
			 MPI_COMM_WORLD);
	if (!rank)
		check_text_has(err, "sizes");
	MPI_Finalize();
}

/* Multiplicative hashing with the golden ratio confuses lengths that are a Fibonacci number apart. */
JOB_TEST(lengths_that_hash_alike_are_told_apart, 2)
{
	enum { SHORT = 3, LONG = SHORT + 24157817 };
	uint8_t *bytes = allocate(LONG);
	int err;

	MPI_Init(NULL, NULL);
	MPI_Comm_rank(MPI_COMM_WORLD, &rank);
	return_errors();
	memset(bytes, rank, LONG);
	CHECK_EQ(MPI_Bcast(bytes, rank ? LONG : SHORT, MPI_BYTE, 0, MPI_COMM_WORLD), MPI_SUCCESS);
	CHECK(!bytes[0] && !bytes[SHORT - 1] && bytes[SHORT] == rank && bytes[LONG - 1] == rank);
	err = MPI_Allreduce(MPI_IN_PLACE, bytes, rank ? LONG : SHORT, MPI_BYTE, MPI_BOR,
			    MPI_COMM_WORLD);
	check_text_has(err, "sizes");
	free(bytes);
	MPI_Finalize();
}

JOB_TEST_MAIN
