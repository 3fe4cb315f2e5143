// SPDX-License-Identifier: MIT
/*
 * Matching is flat: a message costs about as many instructions among thousands as among a few. One
 * rank sends to itself, so that it never waits, and in the order that is worst for a search.
 */
#include "selftests/cost/instructions.h"
#include "selftests/support/mpi_job.h"

enum { FEW = 64, MANY_TAGS = 16384, MANY_COMMS = 1024 };

/* With MPI_ANY_TAG, only communicators can tell the messages apart. */
static const struct form {
	const char *name;
	int source;
	bool any_tag;
} forms[] = {
	{ "no wildcard", 0, false },
	{ "any source", MPI_ANY_SOURCE, false },
	{ "any tag", 0, true },
	{ "any source and tag", MPI_ANY_SOURCE, true },
};

static MPI_Comm comms[MANY_COMMS];
static MPI_Request requests[2 * MANY_TAGS];

/* A few shorter messages would come from the library's spares, and only many from malloc(). */
static struct {
	int number, rest[16];
} sent[MANY_TAGS], got[MANY_TAGS];

static MPI_Comm comm_of(const struct form *form, int i)
{
	return comms[form->any_tag ? i : 0];
}

static void post_receives(const struct form *form, int count)
{
	for (int i = 0; i < count; i++)
		MPI_Irecv(&got[i], sizeof(*got), MPI_BYTE, form->source, form->any_tag ? MPI_ANY_TAG : i,
			  comm_of(form, i), &requests[i]);
}

static void send_in_reverse(const struct form *form, int count)
{
	for (int i = count; i--;)
		MPI_Isend(&sent[i], sizeof(*sent), MPI_BYTE, 0, i, comm_of(form, i), &requests[count + i]);
}

static uint64_t instructions_per_message(const struct form *form, bool posts_first, int count)
{
	uint64_t instructions;

	memset(got, 0, sizeof(got));
	start_counting();
	if (posts_first)
		post_receives(form, count);
	send_in_reverse(form, count);
	if (!posts_first)
		post_receives(form, count);
	MPI_Waitall(2 * count, requests, MPI_STATUSES_IGNORE);
	instructions = stop_counting();
	CHECK(!memcmp(got, sent, count * sizeof(*got)));
	return instructions / count;
}

static bool is_flat(const struct form *form, bool posts_first)
{
	int many = form->any_tag ? MANY_COMMS : MANY_TAGS;
	uint64_t among_few = instructions_per_message(form, posts_first, FEW);
	char what[80];

	snprintf(what, sizeof(what), "%s, among %d %s", form->name, many,
		 posts_first ? "receives" : "messages");
	return is_within(what, instructions_per_message(form, posts_first, many),
			 among_few * 5 / 4);
}

static void count_every_form(void)
{
	bool flat = true;

	for (int i = 0; i < MANY_COMMS; i++)
		MPI_Comm_dup(MPI_COMM_WORLD, &comms[i]);
	for (int i = 0; i < MANY_TAGS; i++)
		sent[i].number = ~i;
	/* Tables and pools grow, and symbols are bound, before anything is compared. */
	instructions_per_message(forms, true, MANY_TAGS);
	instructions_per_message(forms + 1, false, MANY_TAGS);
	for (size_t i = 0; i < ARRAY_LENGTH(forms); i++) {
		flat &= is_flat(&forms[i], true);
		flat &= is_flat(&forms[i], false);
	}
	CHECK(flat);
}

JOB_BODY(forms)
{
	mpi_job_run(MPI_THREAD_SINGLE, count_every_form);
}

TEST(the_length_of_a_queue_does_not_count)
{
	ASSERT_EQ(0, job_run_counted("forms", 1));
}

COUNTED_TEST_MAIN
