// SPDX-License-Identifier: MIT
/* Each flavour of window with each synchronisation: seeded operations on random types, and a model. */
#include "selftests/support/mpi_types.h"
#include "selftests/support/mpi_window.h"
#include "selftests/support/pattern.h"

enum sync { FENCE, GROUPS, LOCK, LOCK_ALL, NR_SYNCS };
enum kind { PUT, GET, ACCUMULATE, GET_ACCUMULATE, NR_KINDS };

#define WINDOW_BYTES (256 * KIB)

/* In a round each rank works on the one that is .shift after it. Both ends can derive this. */
struct round {
	enum kind kind;
	bool has_request;
	struct model_type *target_type;
	int count;
	MPI_Aint place; /* of the target's type in its window */
	MPI_Op op;
	uint64_t seed;
};

static struct round round_of(uint64_t number, int origin, enum sync sync)
{
	struct rng rng = rng_for(number * 64 + origin);
	struct round round = { .kind = rng_below(&rng, NR_KINDS) };
	const MPI_Op ops[] = { MPI_SUM, MPI_BXOR, MPI_REPLACE, MPI_NO_OP };
	struct model_type *type;
	MPI_Aint step;

	for (;; model_type_free(type)) {
		type = model_type_receivable(&rng, (int)rng_below(&rng, 3), MPI_UNSIGNED);
		if (labs(type->true_lb) + type->true_extent < (MPI_Aint)WINDOW_BYTES / 2)
			break;
	}
	step = labs(type->extent) ?: 1;
	round.has_request = sync >= LOCK && rng_below(&rng, 2);
	round.target_type = type;
	round.count = 1 + (int)random_size(&rng, WINDOW_BYTES / 2 / step);
	round.count = type->extent ? round.count : 1;
	round.place = -type->true_lb + (type->extent < 0 ? (round.count - 1) * step : 0);
	round.place = round.place > 0 ? round.place : 0;
	round.op = ops[rng_below(&rng, round.kind == ACCUMULATE ? 3 : 4)];
	round.seed = rng_next(&rng);
	return round;
}

static size_t words_of(const struct round *round)
{
	return round->count * round->target_type->size / sizeof(unsigned int);
}

/* Does the round on a copy of the target's memory, word by word. */
static void imitate(const struct round *round, char *memory, unsigned int *old)
{
	const struct model_type *type = round->target_type;
	unsigned int *source = allocate(words_of(round) * sizeof(*source)), word;
	size_t each = type->size / sizeof(word);
	MPI_Op op = round->kind == PUT ? MPI_REPLACE : round->kind == GET ? MPI_NO_OP : round->op;

	pattern_fill(source, words_of(round) * sizeof(word), round->seed);
	for (size_t i = 0; i < words_of(round); i++) {
		char *at = memory + round->place + (MPI_Aint)(i / each) * type->extent +
			   type->places[i % each * sizeof(word)];

		memcpy(&old[i], at, sizeof(word));
		word = op == MPI_SUM	 ? old[i] + source[i] :
		       op == MPI_BXOR	 ? old[i] ^ source[i] :
		       op == MPI_REPLACE ? source[i] :
					   old[i];
		memcpy(at, &word, sizeof(word));
	}
	free(source);
}

/* The origin's words lie one in a row or every other, by @type. */
static void operate(const struct round *round, const struct test_window *window, int to,
		    unsigned int *source, unsigned int *result, MPI_Datatype type)
{
	MPI_Datatype theirs = round->target_type->handle;
	MPI_Aint at = window->starts[to] + round->place;
	int words = (int)words_of(round), count = round->count;
	MPI_Request request = MPI_REQUEST_NULL;
	MPI_Win win = window->win;

	if (round->kind == PUT && round->has_request)
		MPI_Rput(source, words, type, to, at, count, theirs, win, &request);
	else if (round->kind == PUT)
		MPI_Put(source, words, type, to, at, count, theirs, win);
	else if (round->kind == GET && round->has_request)
		MPI_Rget(result, words, type, to, at, count, theirs, win, &request);
	else if (round->kind == GET)
		MPI_Get(result, words, type, to, at, count, theirs, win);
	else if (round->kind == ACCUMULATE && round->has_request)
		MPI_Raccumulate(source, words, type, to, at, count, theirs, round->op, win,
				&request);
	else if (round->kind == ACCUMULATE)
		MPI_Accumulate(source, words, type, to, at, count, theirs, round->op, win);
	else if (round->has_request)
		MPI_Rget_accumulate(source, words, type, result, words, type, to, at, count, theirs,
				    round->op, win, &request);
	else
		MPI_Get_accumulate(source, words, type, result, words, type, to, at, count, theirs,
				   round->op, win);
	if (round->target_type->combiner != MPI_COMBINER_NAMED)
		MPI_Type_free(&round->target_type->handle);
	MPI_Wait(&request, MPI_STATUS_IGNORE);
	if (round->has_request)
		memset(source, 0, words_of(round) * sizeof(*source));
}

static MPI_Group group_of_one(const struct test_window *window, int member)
{
	MPI_Group all, one;

	MPI_Win_get_group(window->win, &all);
	MPI_Group_incl(all, 1, &member, &one);
	MPI_Group_free(&all);
	return one;
}

static void open_epoch(const struct test_window *window, enum sync sync, int to, int from)
{
	MPI_Group target = group_of_one(window, to), origin = group_of_one(window, from);

	if (sync == FENCE) {
		MPI_Win_fence(MPI_MODE_NOPRECEDE, window->win);
	} else if (sync == GROUPS) {
		MPI_Win_post(origin, 0, window->win);
		MPI_Win_start(target, 0, window->win);
	} else {
		MPI_Barrier(window->comm);
	}
	if (sync == LOCK)
		MPI_Win_lock(to % 2 ? MPI_LOCK_SHARED : MPI_LOCK_EXCLUSIVE, to, 0, window->win);
	if (sync == LOCK_ALL)
		MPI_Win_lock_all(0, window->win);
	MPI_Group_free(&target);
	MPI_Group_free(&origin);
}

static void close_epoch(const struct test_window *window, enum sync sync, int to)
{
	if (sync == FENCE) {
		MPI_Win_fence(MPI_MODE_NOSUCCEED, window->win);
	} else if (sync == GROUPS) {
		MPI_Win_complete(window->win);
		for (int over = 0; to % 2 && !over;)
			MPI_Win_test(window->win, &over);
		if (to % 2 == 0)
			MPI_Win_wait(window->win);
	} else {
		if (sync == LOCK)
			MPI_Win_unlock(to, window->win);
		else
			MPI_Win_unlock_all(window->win);
		MPI_Barrier(window->comm);
	}
}

static void play(const struct test_window *window, enum sync sync, uint64_t number,
		 MPI_Datatype spaced)
{
	int shift = (int)(number % window->size), to = (window->rank + shift) % window->size;
	int from = (window->rank + window->size - shift) % window->size;
	struct round ours = round_of(number, window->rank, sync),
		     theirs = round_of(number, from, sync);
	size_t words = words_of(&ours), stride = 1 + ours.seed % 2;
	unsigned int *old = allocate(2 * WINDOW_BYTES),
		     *source = allocate(2 * words * sizeof(*old));
	unsigned int *result = allocate(2 * words * sizeof(*old));
	char *model = allocate(WINDOW_BYTES);

	pattern_fill(window->base, WINDOW_BYTES, number + window->rank);
	pattern_fill(source, words * sizeof(*source), ours.seed);
	for (size_t i = words; i--;)
		source[i * stride] = source[i];
	open_epoch(window, sync, to, from);
	operate(&ours, window, to, source, result, stride == 1 ? MPI_UNSIGNED : spaced);
	close_epoch(window, sync, to);

	pattern_fill(model, WINDOW_BYTES, number + window->rank);
	imitate(&theirs, model, old);
	CHECK(!memcmp(model, window->base, WINDOW_BYTES));
	pattern_fill(model, WINDOW_BYTES, number + to);
	imitate(&ours, model, old);
	for (size_t i = 0; (ours.kind == GET || ours.kind == GET_ACCUMULATE) && i < words * stride;
	     i++)
		CHECK_EQ(result[i], i % stride ? 0 : old[i / stride]);
	model_type_free(ours.target_type);
	model_type_free(theirs.target_type);
	free(old);
	free(source);
	free(result);
	free(model);
}

static void play_everything(void)
{
	uint64_t number = 0;
	MPI_Datatype spaced;

	MPI_Type_create_resized(MPI_UNSIGNED, 0, 2 * sizeof(unsigned int), &spaced);
	MPI_Type_commit(&spaced);
	FOR_EACH_FLAVOR(flavor)
	{
		struct test_window window = window_open(flavor, WINDOW_BYTES);

		for (size_t i = 0; i < NR_SYNCS * (2 + scaled(30) / size); i++)
			play(&window, i % NR_SYNCS, number++, spaced);
		window_close(&window);
	}
	MPI_Type_free(&spaced);
}

MPI_TEST(alone, 1)
{
	play_everything();
}

MPI_TEST(among_five, 5)
{
	play_everything();
}

MPI_THREADS_TEST(among_three_with_locks_for_threads, 3)
{
	play_everything();
}

JOB_TEST_MAIN
