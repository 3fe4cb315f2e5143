/* SPDX-License-Identifier: MIT */
/*
 * Three ways for MPI ranks to swap parts of their arrays: messages, puts between fences, and puts
 * to passive targets.
 *
 * A put lands without its target's consent, so the target must be done with that memory. Nothing
 * here asks. Instead a program takes turns between two areas: while a rank works on one, its peers
 * can be at most one exchange ahead, and that exchange fills the other.
 */
#ifndef EXAMPLES_EXCHANGE_H
#define EXAMPLES_EXCHANGE_H

#include <mpi.h>
#include <sched.h>
#include <time.h>
#include <unistd.h>

#include "mpi_example.h"

#define CACHE_LINE	 64
#define SPIN_SECONDS	 50e-6
#define PATIENCE_SECONDS 1e-3
#define NAP_NS		 20000

/* Some of a rank's memory. Offsets count the exchange's elements. */
struct part {
	MPI_Aint offset;
	MPI_Datatype type;
};

/* Links come in pairs, one at either end, and two ranks have at most one pair. */
struct link {
	int peer;
	struct part out;     /* what we give */
	struct part landing; /* where that goes in the peer: its .in */
	struct part in;	     /* where we get what it gives */
};

struct exchange {
	enum variant variant;
	char *memory;
	int element_bytes;
	MPI_Win win;
	double seconds; /* spent exchanging */

	MPI_Request *requests;

	/* Each rank has a cache line here, whose first byte counts its deliveries to us. */
	volatile unsigned char *counters;
	MPI_Win counters_win;
	unsigned char round;
	double spin_seconds;
};

static void *address_of(const struct exchange *exchange, struct part part)
{
	return exchange->memory + part.offset * exchange->element_bytes;
}

static void exchange_by_messages(struct exchange *exchange, const struct link *links, int count)
{
	MPI_Request *request = exchange->requests;

	for (const struct link *link = links; link < links + count; link++)
		MPI_Irecv(address_of(exchange, link->in), 1, link->in.type, link->peer, 0,
			  MPI_COMM_WORLD, request++);
	for (const struct link *link = links; link < links + count; link++)
		MPI_Isend(address_of(exchange, link->out), 1, link->out.type, link->peer, 0,
			  MPI_COMM_WORLD, request++);
	MPI_Waitall(2 * count, exchange->requests, MPI_STATUSES_IGNORE);
}

static void put_parts(struct exchange *exchange, const struct link *links, int count)
{
	for (const struct link *link = links; link < links + count; link++)
		MPI_Put(address_of(exchange, link->out), 1, link->out.type, link->peer,
			link->landing.offset, 1, link->landing.type, exchange->win);
}

/* The fence also opens the next epoch. It makes every rank wait for all, peers or not. */
static void exchange_by_fence(struct exchange *exchange, const struct link *links, int count)
{
	put_parts(exchange, links, count);
	MPI_Win_fence(0, exchange->win);
}

/* MPI has no call that sleeps until a put lands. So spin, then offer the CPU, then take naps. */
static void await_delivery(struct exchange *exchange, int peer)
{
	const volatile unsigned char *counter = &exchange->counters[(size_t)peer * CACHE_LINE];
	unsigned char previous = exchange->round - 1;
	double since = *counter == previous ? MPI_Wtime() : 0;

	while (*counter == previous) {
		double waited = MPI_Wtime() - since;

		if (waited >= PATIENCE_SECONDS)
			nanosleep(&(struct timespec){ .tv_nsec = NAP_NS }, NULL);
		else if (waited >= exchange->spin_seconds)
			sched_yield();
		MPI_Win_sync(exchange->counters_win);
	}
}

/*
 * A counter is one byte, which cannot be seen half written. It may wrap, since it is never more
 * than one round behind ours or ahead.
 */
static void exchange_passively(struct exchange *exchange, const struct link *links, int count)
{
	put_parts(exchange, links, count);
	/* Puts have no order: the data must have landed before a counter says so. */
	MPI_Win_flush_all(exchange->win);
	exchange->round++;
	for (const struct link *link = links; link < links + count; link++)
		MPI_Put(&exchange->round, 1, MPI_BYTE, link->peer, (MPI_Aint)rank * CACHE_LINE, 1,
			MPI_BYTE, exchange->counters_win);
	MPI_Win_flush_all(exchange->counters_win);
	for (const struct link *link = links; link < links + count; link++)
		await_delivery(exchange, link->peer);
	/* Pairs with the peers' first flush: our loads of the data follow those of the counters. */
	MPI_Win_sync(exchange->win);
}

/* Returns when every .in has arrived, and every .out may be overwritten. */
static void exchange_run(struct exchange *exchange, const struct link *links, int count)
{
	double start = MPI_Wtime();

	if (exchange->variant == POINT_TO_POINT)
		exchange_by_messages(exchange, links, count);
	else if (exchange->variant == FENCE)
		exchange_by_fence(exchange, links, count);
	else
		exchange_passively(exchange, links, count);
	exchange->seconds += MPI_Wtime() - start;
}

/* MPI's own memory is the fastest for a window: the other ranks of a node can map it. */
static void *allocate_zeroed_window(MPI_Aint bytes, int element_bytes, MPI_Win *win)
{
	int *model, found;
	void *memory;

	MPI_Win_allocate(bytes, element_bytes, MPI_INFO_NULL, MPI_COMM_WORLD, &memory, win);
	MPI_Win_get_attr(*win, MPI_WIN_MODEL, &model, &found);
	if (!found || *model != MPI_WIN_UNIFIED)
		die("this MPI's windows do not let loads and stores mix with puts");
	return memset(memory, 0, bytes);
}

static bool ranks_outnumber_cpus(void)
{
	MPI_Comm node;
	int ranks_here;

	MPI_Comm_split_type(MPI_COMM_WORLD, MPI_COMM_TYPE_SHARED, 0, MPI_INFO_NULL, &node);
	MPI_Comm_size(node, &ranks_here);
	MPI_Comm_free(&node);
	return ranks_here > sysconf(_SC_NPROCESSORS_ONLN);
}

/* Collective. Returns this rank's memory, zeroed. */
static void *exchange_open(struct exchange *exchange, enum variant variant, MPI_Aint nr_elements,
			   int element_bytes)
{
	*exchange = (struct exchange){ .variant = variant, .element_bytes = element_bytes };
	exchange->memory = allocate_zeroed_window(nr_elements * element_bytes, element_bytes,
						  &exchange->win);
	if (variant == POINT_TO_POINT) {
		exchange->requests = allocate(2 * (size_t)nr_ranks, sizeof(MPI_Request));
	} else if (variant == FENCE) {
		MPI_Win_fence(MPI_MODE_NOPRECEDE, exchange->win);
	} else {
		/* Spinning only delays a peer that needs this very CPU. */
		exchange->spin_seconds = ranks_outnumber_cpus() ? 0 : SPIN_SECONDS;
		exchange->counters = allocate_zeroed_window((MPI_Aint)nr_ranks * CACHE_LINE, 1,
							    &exchange->counters_win);
		/* One epoch lasts the whole run. Nobody locks exclusively, so nothing is checked. */
		MPI_Win_lock_all(MPI_MODE_NOCHECK, exchange->win);
		MPI_Win_lock_all(MPI_MODE_NOCHECK, exchange->counters_win);
		MPI_Win_sync(exchange->win);
		MPI_Win_sync(exchange->counters_win);
		MPI_Barrier(MPI_COMM_WORLD);
	}
	return exchange->memory;
}

static void exchange_close(struct exchange *exchange)
{
	if (exchange->variant == PASSIVE) {
		MPI_Win_unlock_all(exchange->win);
		MPI_Win_unlock_all(exchange->counters_win);
		MPI_Win_free(&exchange->counters_win);
	}
	MPI_Win_free(&exchange->win);
	free(exchange->requests);
}

#endif
