// SPDX-License-Identifier: MIT
/*
 * What all ranks have started ends while they compute. Seeded random programs check that, and that
 * results are right whenever the engine takes over. The ranks signal each other beside MPI.
 */
#include <errno.h>
#include <fenv.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <pthread.h>
#include <stddef.h>
#include <sys/prctl.h>
#include <sys/syscall.h>

#include "lib/pami/private.h"
#include "selftests/support/mpi_job.h"
#include "selftests/support/pattern.h"
#include "selftests/support/waiting.h"

#define WORLD MPI_COMM_WORLD

enum { MAX_OPERATIONS = 6, MAX_RANKS = 4, MAX_COUNT = 1 << 16 };

enum kind {
	SEND,
	SYNCHRONOUS_SEND,
	CANCELLED_SEND,
	BARRIER,
	BROADCAST,
	ALLREDUCE,
	ALLTOALL,
	ALLTOALLW,
	NEIGHBOURS,
	DUPLICATE,
	OWN_REDUCTION, /* this alone needs every rank's calls */
	NR_KINDS,
};

/* All ranks draw the same operations. */
struct operation {
	enum kind kind;
	int count, from, to, tag;
	uint32_t salt, *sent, *received;
	int counts[MAX_RANKS], offsets[MAX_RANKS];
	MPI_Datatype types[MAX_RANKS];
	MPI_Comm copy;
};

struct program {
	MPI_Comm ring;
	uint64_t *rounds_done; /* shared by the ranks */
	struct rng common, own;
};

static MPI_Op own_sum;
static _Thread_local bool is_program_thread;
static bool pestering;

static uint32_t value_of(const struct operation *op, int sender, int index)
{
	return op->salt + 1000003U * sender + 7U * index;
}

static void add(void *in, void *inout, int *count, MPI_Datatype *type)
{
	CHECK(is_program_thread);
	for (int i = 0; i < *count; i++)
		((uint32_t *)inout)[i] += ((uint32_t *)in)[i];
}

static void draw(struct operation *op, struct rng *rng, enum kind nr_kinds, int tag)
{
	*op = (struct operation){ .kind = rng_below(rng, nr_kinds), .tag = tag };
	op->count = (int)random_size(rng, MAX_COUNT);
	op->from = (int)rng_below(rng, size);
	op->to = (op->from + 1 + (int)rng_below(rng, size - 1)) % size;
	op->salt = rng_next(rng);
	op->sent = allocate(sizeof(uint32_t) * (size * op->count + 1));
	op->received = allocate(sizeof(uint32_t) * (size * op->count + 1));
	for (int i = 0; i < size * op->count; i++) {
		op->sent[i] = value_of(op, rank, i);
		op->received[i] = op->kind == BROADCAST ? op->sent[i] : 0;
	}
	for (int peer = 0; peer < size; peer++) {
		op->counts[peer] = op->count;
		op->offsets[peer] = peer * op->count * (int)sizeof(uint32_t);
		op->types[peer] = MPI_UINT32_T;
	}
}

static void start_message(struct operation *op, MPI_Comm comm, MPI_Request *request)
{
	if (rank == op->from)
		(op->kind == SEND ? MPI_Isend : MPI_Issend)(op->sent, op->count, MPI_UINT32_T,
							    op->to, op->tag, comm, request);
	if (rank == op->from && op->kind == CANCELLED_SEND)
		MPI_Cancel(request);
	if (rank == op->to && op->kind != CANCELLED_SEND)
		MPI_Irecv(op->received, op->count, MPI_UINT32_T,
			  op->salt % 2 ? op->from : MPI_ANY_SOURCE, op->tag, comm, request);
}

static void start(struct operation *op, MPI_Comm comm, MPI_Request *request)
{
	MPI_Datatype type = MPI_UINT32_T;

	*request = MPI_REQUEST_NULL;
	if (op->kind <= CANCELLED_SEND)
		start_message(op, comm, request);
	else if (op->kind == BARRIER)
		MPI_Ibarrier(comm, request);
	else if (op->kind == BROADCAST)
		MPI_Ibcast(op->received, op->count, type, op->from, comm, request);
	else if (op->kind == ALLTOALL)
		MPI_Ialltoall(op->sent, op->count, type, op->received, op->count, type, comm,
			      request);
	else if (op->kind == ALLTOALLW)
		MPI_Ialltoallw(op->sent, op->counts, op->offsets, op->types, op->received,
			       op->counts, op->offsets, op->types, comm, request);
	else if (op->kind == NEIGHBOURS)
		MPI_Ineighbor_alltoall(op->sent, op->count, type, op->received, op->count, type,
				       comm, request);
	else if (op->kind == DUPLICATE)
		MPI_Comm_idup(comm, &op->copy, request);
	else
		MPI_Iallreduce(op->sent, op->received, op->count, type,
			       op->kind == ALLREDUCE ? MPI_SUM : own_sum, comm, request);
}

static uint32_t expected(const struct operation *op, int index)
{
	int block = index / op->count, within = index % op->count;
	uint32_t sum = 0;

	switch (op->kind) {
	case SEND:
	case SYNCHRONOUS_SEND:
		return rank == op->to && !block ? value_of(op, op->from, index) : 0;
	case BROADCAST:
		return value_of(op, block ? rank : op->from, index);
	case ALLTOALL:
	case ALLTOALLW:
		return value_of(op, block, rank * op->count + within);
	case NEIGHBOURS:
		return block > 1 ? 0 :
				   value_of(op, (rank + size + (block ? 1 : -1)) % size,
					    !block * op->count + within);
	case ALLREDUCE:
	case OWN_REDUCTION:
		for (int peer = 0; !block && peer < size; peer++)
			sum += value_of(op, peer, index);
		return sum;
	default:
		return 0;
	}
}

static void check_and_free(struct operation *op, const MPI_Status *status)
{
	int cancelled;

	for (int i = 0; i < size * op->count; i++)
		if (op->received[i] != expected(op, i))
			CHECK_EQ(op->received[i], expected(op, i));
	if (op->kind == CANCELLED_SEND && rank == op->from) {
		MPI_Test_cancelled(status, &cancelled);
		CHECK(cancelled);
	}
	if (op->kind == DUPLICATE)
		MPI_Comm_free(&op->copy);
	free(op->sent);
	free(op->received);
}

/* A pause ends before, during or after the engine's takeover. */
static void compute_a_little(struct rng *rng)
{
	double seconds = (double)random_size(rng, 400) * 1e-6;

	if (rng_below(rng, 4) == 0)
		usleep((useconds_t)(seconds * 1e6));
	else
		for (double end = seconds_now() + seconds; seconds_now() < end;)
			;
}

/* In half of the rounds, all ranks but one stay out of MPI until that one has finished. */
static void run_round(struct program *program, uint64_t round)
{
	int count = 1 + (int)rng_below(&program->common, MAX_OPERATIONS), done;
	int waiter = (int)rng_below(&program->common, 2 * (uint64_t)size);
	bool is_new = rng_below(&program->common, 4) == 0;
	struct operation ops[MAX_OPERATIONS];
	MPI_Request requests[MAX_OPERATIONS];
	MPI_Status statuses[MAX_OPERATIONS];
	MPI_Comm comm = program->ring;

	if (is_new)
		MPI_Comm_dup(program->ring, &comm);
	for (int i = 0; i < count; i++)
		draw(&ops[i], &program->common, waiter < size ? OWN_REDUCTION : NR_KINDS,
		     (int)round * MAX_OPERATIONS + i);
	for (int i = 0; i < count; i++) {
		start(&ops[i], comm, &requests[i]);
		compute_a_little(&program->own);
	}
	if (waiter < size && rank != waiter)
		COMPUTE_UNTIL(mu_l2_load(program->rounds_done) > round);
	for (int i = (int)rng_below(&program->own, 8); waiter >= size && i; i--) {
		MPI_Request_get_status(requests[i % count], &done, MPI_STATUS_IGNORE);
		compute_a_little(&program->own);
	}
	MPI_Waitall(count, requests, statuses);
	if (rank == waiter)
		mu_l2_store_max(program->rounds_done, round + 1);
	for (int i = 0; i < count; i++)
		check_and_free(&ops[i], &statuses[i]);
	if (is_new)
		MPI_Comm_free(&comm);
	/* A later round's waiter must not let this round's ranks go. */
	MPI_Barrier(program->ring);
}

static void *run_program(void *program)
{
	is_program_thread = true;
	for (uint64_t round = 0; round < (soaking() ? 20000 : 20 + scaled(200)); round++)
		run_round(program, round);
	return NULL;
}

/* Has the engine look for work at moments that have nothing to do with the program. */
static void *pester_engine(void *unused)
{
	struct rng rng = rng_for(100 + rank);

	while (__atomic_load_n(&pestering, __ATOMIC_RELAXED)) {
		softmu_engine_ring();
		usleep(random_size(&rng, 500));
	}
	return NULL;
}

static void run_programs(int nr_threads, bool pesters)
{
	struct program programs[2];
	pthread_t second, pest;

	task_start(1);
	MPI_Op_create(add, true, &own_sum);
	for (int i = 0; i < nr_threads; i++) {
		programs[i] = (struct program){ .rounds_done = task_shared_words(1),
						.common = rng_for(i),
						.own = rng_for(10 + 2 * rank + i) };
		MPI_Cart_create(WORLD, 1, &size, (int[]){ true }, false, &programs[i].ring);
	}
	pestering = pesters;
	CHECK_EQ(pthread_create(&pest, NULL, pester_engine, NULL), 0);
	if (nr_threads > 1)
		CHECK_EQ(pthread_create(&second, NULL, run_program, &programs[1]), 0);
	run_program(&programs[0]);
	if (nr_threads > 1)
		CHECK_EQ(pthread_join(second, NULL), 0);
	__atomic_store_n(&pestering, false, __ATOMIC_RELAXED);
	CHECK_EQ(pthread_join(pest, NULL), 0);
	for (int i = 0; i < nr_threads; i++)
		MPI_Comm_free(&programs[i].ring);
	MPI_Op_free(&own_sum);
	task_finish();
}

MPI_TEST(two_ranks_finish_for_each_other, 2)
{
	run_programs(1, false);
}

MPI_TEST(so_do_four_whose_engines_are_pestered, MAX_RANKS)
{
	run_programs(1, true);
}

MPI_THREADS_TEST(so_do_threads, 3)
{
	run_programs(2, true);
}

static void refuse_membarrier(void)
{
	struct sock_filter rules[] = {
		BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr)),
		BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_membarrier, 0, 1),
		BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ERRNO | EPERM),
		BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
	};

	CHECK_EQ(prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0), 0);
	CHECK_EQ(syscall(SYS_seccomp, SECCOMP_SET_MODE_FILTER, SECCOMP_FILTER_FLAG_TSYNC,
			 &(struct sock_fprog){ ARRAY_LENGTH(rules), rules }),
		 0);
}

/* Rank 0 never has the call, and rank 1 loses it when its locks are already biased. */
JOB_BODY(confined)
{
	bool is_early = !strcmp(getenv("PMI_RANK") ?: "", "0");

	if (is_early)
		refuse_membarrier();
	MPI_Init(NULL, NULL);
	MPI_Comm_rank(WORLD, &rank);
	MPI_Comm_size(WORLD, &size);
	CHECK_EQ(is_early, rank == 0);
	refuse_membarrier();
	run_programs(1, false);
	MPI_Finalize();
}

TEST(so_do_ranks_without_membarrier)
{
	if (test_emulator())
		SKIP(return, "an emulator takes no seccomp filter");
	ASSERT_EQ(0, job_run("confined", 2, NULL));
}

/* The sender has gone to sleep before its receive is posted, and the engine too. */
MPI_TEST(a_late_receive_is_served, 2)
{
	uint64_t *sent;
	MPI_Request request;
	int word = 7 * !rank;

	task_start(1);
	sent = task_shared_words(1);
	if (rank == 0) {
		MPI_Ssend(&word, 1, MPI_INT, 1, 0, WORLD);
		mu_l2_store(sent, 1);
	} else {
		usleep(200000);
		MPI_Irecv(&word, 1, MPI_INT, 0, 0, WORLD, &request);
		COMPUTE_UNTIL(mu_l2_load(sent));
		MPI_Wait(&request, MPI_STATUS_IGNORE);
	}
	CHECK_EQ(word, 7);
	task_finish();
}

#ifndef __SANITIZE_THREAD__ /* these look at a buffer that the engine is writing */
MPI_TEST(data_arrives_while_nobody_waits, 2)
{
	enum { COUNT = 1 << 16 };
	int *data = allocate(COUNT * sizeof(int));
	MPI_Request request;

	data[COUNT - 1] = !rank;
	if (rank == 1)
		MPI_Irecv(data, COUNT, MPI_INT, 0, 0, WORLD, &request);
	usleep(200000);
	if (rank == 0)
		MPI_Isend(data, COUNT, MPI_INT, 1, 0, WORLD, &request);
	task_start(1);
	COMPUTE_UNTIL(__atomic_load_n(&data[COUNT - 1], __ATOMIC_RELAXED));
	task_barrier();
	MPI_Wait(&request, MPI_STATUS_IGNORE);
	free(data);
	task_finish();
}

MPI_TEST(the_engine_rounds_as_the_program_does, 2)
{
	double part = rank ? 0x1p-80 : 1;
	volatile double sum = 0;
	MPI_Request request;

	CHECK_EQ(fesetround(FE_UPWARD), 0);
	MPI_Iallreduce(&part, (double *)&sum, 1, MPI_DOUBLE, MPI_SUM, WORLD, &request);
	COMPUTE_UNTIL(sum != 0);
	MPI_Wait(&request, MPI_STATUS_IGNORE);
	CHECK(sum == 1 + 0x1p-52);
}
#endif

MPI_TEST(an_engine_that_waits_sleeps, 2)
{
	MPI_Request requests[2];
	struct usage start;

	MPI_Irecv(NULL, 0, MPI_BYTE, !rank, 0, WORLD, &requests[0]);
	if (rank == 0)
		MPI_Ibarrier(WORLD, &requests[1]);
	usleep(200000);
	start = usage_now();
	usleep(500000);
	check_slept_since(start);
	if (rank == 1)
		MPI_Ibarrier(WORLD, &requests[1]);
	MPI_Send(NULL, 0, MPI_BYTE, !rank, 0, WORLD);
	MPI_Waitall(2, requests, MPI_STATUSES_IGNORE);
}

/* Rank 1 owes the scan a call of its operation until rank 2 has finished the next collective. */
MPI_TEST(collectives_on_one_communicator_overlap, 3)
{
	int received[2], one = 1, sum;
	MPI_Request scan, exchange;
	uint64_t *stage;
	MPI_Comm ring;

	is_program_thread = true;
	task_start(1);
	stage = task_shared_words(1);
	MPI_Op_create(add, true, &own_sum);
	MPI_Cart_create(WORLD, 1, &size, (int[]){ true }, false, &ring);
	COMPUTE_UNTIL(rank == 1 || mu_l2_load(stage));
	MPI_Iexscan(&one, &sum, 1, MPI_INT, own_sum, ring, &scan);
	MPI_Ineighbor_allgather(&rank, 1, MPI_INT, received, 1, MPI_INT, ring, &exchange);
	if (rank == 1) {
		mu_l2_store(stage, 1);
		COMPUTE_UNTIL(mu_l2_load(stage) == 2);
	}
	MPI_Wait(&exchange, MPI_STATUS_IGNORE);
	if (rank == 2)
		mu_l2_store(stage, 2);
	MPI_Wait(&scan, MPI_STATUS_IGNORE);
	CHECK(received[0] == (rank + 2) % 3 && received[1] == (rank + 1) % 3);
	CHECK(rank == 0 || sum == rank);
	MPI_Comm_free(&ring);
	MPI_Op_free(&own_sum);
	task_finish();
}

/* Rank 0 would have to call the operation, and computes instead. */
MPI_TEST(the_programs_operation_holds_up_no_other_collective, 2)
{
	enum { LONG = 1 << 16 };
	static uint32_t terms[LONG], sums[LONG];
	MPI_Request requests[3];
	uint64_t *stage;
	uint32_t share;
	int total = 1;

	is_program_thread = true;
	task_start(1);
	stage = task_shared_words(1);
	MPI_Op_create(add, true, &own_sum);
	terms[1] = rank + 1;
	COMPUTE_UNTIL(rank == 0 || mu_l2_load(stage));
	MPI_Iallreduce(terms, sums, LONG, MPI_UINT32_T, own_sum, WORLD, &requests[0]);
	MPI_Ireduce_scatter_block(terms, &share, 1, MPI_UINT32_T, own_sum, WORLD, &requests[1]);
	MPI_Iallreduce(MPI_IN_PLACE, &total, 1, MPI_INT, MPI_SUM, WORLD, &requests[2]);
	if (rank == 0) {
		mu_l2_store(stage, 1);
		COMPUTE_UNTIL(mu_l2_load(stage) == 2);
	}
	MPI_Wait(&requests[2], MPI_STATUS_IGNORE);
	mu_l2_store(stage, 2);
	MPI_Waitall(2, requests, MPI_STATUSES_IGNORE);
	CHECK(total == 2 && sums[1] == 3 && share == (rank ? 3 : 0));
	MPI_Op_free(&own_sum);
	task_finish();
}

static void *keep_calling(void *unused)
{
	char name[MPI_MAX_OBJECT_NAME];

	while (__atomic_load_n(&pestering, __ATOMIC_RELAXED))
		MPI_Comm_get_name(WORLD, name, &(int){ 0 });
	return NULL;
}

/* The other thread is never away, and never polls. */
MPI_THREADS_TEST(a_busy_thread_starves_no_sleeper, 2)
{
	pthread_t busy;

	if (rank == 0) {
		usleep(100000);
		MPI_Send(NULL, 0, MPI_BYTE, 1, 0, WORLD);
		return;
	}
	pestering = true;
	CHECK_EQ(pthread_create(&busy, NULL, keep_calling, NULL), 0);
	MPI_Recv(NULL, 0, MPI_BYTE, 0, 0, WORLD, MPI_STATUS_IGNORE);
	__atomic_store_n(&pestering, false, __ATOMIC_RELAXED);
	CHECK_EQ(pthread_join(busy, NULL), 0);
}

/* Rank 0's reduce fails while the reduce-scatter before it still waits for rank 2. */
MPI_TEST(a_failure_spares_earlier_collectives, 3)
{
	int terms[] = { 1, 1, 1 }, sum = 0, unused, done;
	MPI_Request earlier, later;
	MPI_Comm comm;

	is_program_thread = true;
	MPI_Op_create(add, true, &own_sum);
	MPI_Comm_dup(WORLD, &comm);
	MPI_Comm_set_errhandler(comm, MPI_ERRORS_RETURN);
	if (rank == 2)
		MPI_Recv(NULL, 0, MPI_BYTE, 0, 0, WORLD, MPI_STATUS_IGNORE);
	MPI_Ireduce_scatter_block(terms, &sum, 1, MPI_INT, own_sum, comm, &earlier);
	MPI_Ireduce(terms, &unused, 1 + (rank == 1), MPI_INT, own_sum, 0, comm, &later);
	CHECK_CLASS(rank ? MPI_SUCCESS : MPI_ERR_TRUNCATE, MPI_Wait(&later, MPI_STATUS_IGNORE));
	if (rank == 0) {
		MPI_Request_get_status(earlier, &done, MPI_STATUS_IGNORE);
		CHECK(!done);
		MPI_Send(NULL, 0, MPI_BYTE, 2, 0, WORLD);
	}
	CHECK_EQ(MPI_Wait(&earlier, MPI_STATUS_IGNORE), MPI_SUCCESS);
	CHECK_EQ(sum, 3);
	MPI_Comm_free(&comm);
	MPI_Op_free(&own_sum);
}

JOB_TEST_MAIN
