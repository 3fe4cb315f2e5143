// SPDX-License-Identifier: MIT
/* The fast paths of lib/mpi/abi/common/fast_path.h, which only a long-busy pair takes. */
#include "selftests/support/mpi_job.h"
#include "selftests/support/pattern.h"

/* A burst outruns a lane, so that sends go from the fast path to the queue and back. */
enum { MOST_MESSAGES = 2500, MOST_BYTES = 40, BURSTS = 6 };

static char sent[MOST_MESSAGES][MOST_BYTES], got[MOST_MESSAGES][MOST_BYTES];
static MPI_Request requests[2 * MOST_MESSAGES];
static MPI_Status statuses[2 * MOST_MESSAGES];

/* Every rank draws the same lengths, and sends to the next one. */
static void burst(MPI_Comm comm, struct rng *rng)
{
	int count = 1 + (int)rng_below(rng, MOST_MESSAGES), lengths[MOST_MESSAGES], me, n, bytes;
	char expected[MOST_BYTES];

	MPI_Comm_rank(comm, &me);
	MPI_Comm_size(comm, &n);
	memset(got, 0, sizeof(got));
	for (int i = 0; i < count; i++)
		MPI_Irecv(got[i], MOST_BYTES, MPI_CHAR, (me + n - 1) % n, i % 3, comm,
			  &requests[i]);
	for (int i = 0; i < count; i++) {
		lengths[i] = (int)rng_below(rng, MOST_BYTES + 1);
		pattern_fill(sent[i], MOST_BYTES, i * n + me);
		requests[count + i] = MPI_REQUEST_NULL;
		if (rng_below(rng, 2))
			MPI_Send(sent[i], lengths[i], MPI_CHAR, (me + 1) % n, i % 3, comm);
		else
			MPI_Isend(sent[i], lengths[i], MPI_CHAR, (me + 1) % n, i % 3, comm,
				  &requests[count + i]);
	}
	MPI_Waitall(2 * count, requests, statuses);
	for (int i = 0; i < count; i++) {
		pattern_fill(expected, MOST_BYTES, i * n + (me + n - 1) % n);
		memset(expected + lengths[i], 0, MOST_BYTES - lengths[i]);
		MPI_Get_count(&statuses[i], MPI_CHAR, &bytes);
		CHECK_EQ(bytes, lengths[i]);
		CHECK_EQ(statuses[i].MPI_SOURCE, (me + n - 1) % n);
		CHECK_EQ(statuses[i].MPI_TAG, i % 3);
		CHECK(!memcmp(got[i], expected, MOST_BYTES));
	}
}

MPI_TEST(bursts_arrive_in_order_whatever_the_ranks_stride, 4)
{
	/* In order, reversed, every other one, and in no regular order. */
	const int colours[] = { 0, 0, rank % 2, 0 }, keys[] = { rank, -rank, rank, rank ^ 1 };
	struct rng rng = rng_for(0);
	MPI_Comm comm;

	for (size_t way = 0; way < sizeof(keys) / sizeof(keys[0]); way++) {
		MPI_Comm_split(MPI_COMM_WORLD, colours[way], keys[way], &comm);
		for (int i = 0; i < BURSTS; i++)
			burst(comm, &rng);
		MPI_Comm_free(&comm);
	}
}

static void refuse_each_argument(int other)
{
	const struct {
		void *buffer;
		int count;
		MPI_Datatype type;
		int rank, tag, class;
	} cases[] = {
		{ NULL, 1, MPI_INT, other, 0, MPI_ERR_BUFFER },
		{ MPI_IN_PLACE, 1, MPI_INT, other, 0, MPI_ERR_BUFFER },
		{ got, -1, MPI_INT, other, 0, MPI_ERR_COUNT },
		{ got, 1, (MPI_Datatype)MPI_SUM, other, 0, MPI_ERR_TYPE },
		{ got, 1, MPI_INT, 2, 0, MPI_ERR_RANK },
		{ got, 1, MPI_INT, other, -3, MPI_ERR_TAG },
		{ got, 1, MPI_INT, other, 1 << 30, MPI_ERR_TAG },
	};

	for (size_t i = 0; i < sizeof(cases) / sizeof(cases[0]); i++) {
		__auto_type c = cases[i];

		CHECK_CLASS(c.class,
			    MPI_Send(c.buffer, c.count, c.type, c.rank, c.tag, MPI_COMM_WORLD));
		CHECK_CLASS(c.class, MPI_Isend(c.buffer, c.count, c.type, c.rank, c.tag,
					       MPI_COMM_WORLD, requests));
		CHECK_CLASS(c.class, MPI_Irecv(c.buffer, c.count, c.type, c.rank, c.tag,
					       MPI_COMM_WORLD, requests));
	}
	CHECK_CLASS(MPI_ERR_ARG, MPI_Isend(got, 1, MPI_INT, other, 0, MPI_COMM_WORLD, NULL));
	CHECK_CLASS(MPI_ERR_ARG, MPI_Irecv(got, 1, MPI_INT, other, 0, MPI_COMM_WORLD, NULL));
}

MPI_TEST(a_busy_pair_is_checked_like_any_other, 2)
{
	struct rng rng = rng_for(1);
	int two[] = { 1, 2 }, one[] = { 0, 0 };

	MPI_Comm_set_errhandler(MPI_COMM_WORLD, MPI_ERRORS_RETURN);
	for (int i = 0; i < BURSTS; i++)
		burst(MPI_COMM_WORLD, &rng);
	refuse_each_argument(!rank);
	MPI_Irecv(one, 1, MPI_INT, !rank, 0, MPI_COMM_WORLD, requests);
	MPI_Barrier(MPI_COMM_WORLD);
	MPI_Send(two, 2, MPI_INT, !rank, 0, MPI_COMM_WORLD);
	CHECK_CLASS(MPI_ERR_TRUNCATE, MPI_Wait(requests, MPI_STATUS_IGNORE));
	CHECK(one[0] == 1 && one[1] == 0);
}

JOB_TEST_MAIN
