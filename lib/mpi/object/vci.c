// SPDX-License-Identifier: MIT
/* Opening, closing and locking VCIs. */
#include "lib/mpi/object/vci.h"

#include <pthread.h>
#include <stdlib.h>

#include "lib/pami/private.h"
#include "lib/util/cancel.h"

/* The credit of all peers together, unless that would leave each less than MIN_CREDIT. */
#define TOTAL_CREDIT   (256 << 20)
#define MAX_CREDIT  (8 << 20)

/* So many rounds empty a full FIFO. The limit keeps a sender that never stops from holding us. */
#define ROUNDS_FOR_SLEEPER 32

struct vci vcis[MAX_VCIS];

/* This lock may be taken inside a VCI, so its holder must enter no VCI. */
static pthread_mutex_t opening_lock = PTHREAD_MUTEX_INITIALIZER;
static uint32_t nr_started;

static int start_one(struct vci *vci, uint32_t index)
{
	uint32_t credit = min_size(TOTAL_CREDIT / process.nr_tasks, MAX_CREDIT);

	*vci = (struct vci){
		.index = index,
		.credit = credit > MIN_CREDIT ? credit : MIN_CREDIT,
		.review_ns = NEVER_NS,
	};
	list_init(&vci->cancelling);
	list_init(&vci->borrowers);
	if (matcher_init(&vci->matcher) || !match_table_init(&vci->cancellable))
		return fail_memory();
	return MPI_SUCCESS;
}

int vcis_start(uint32_t count)
{
	int err = MPI_SUCCESS;

	for (; !err && nr_started < count; nr_started++)
		err = start_one(&vcis[nr_started], nr_started);
	return err ?: vci_open(&vcis[0]);
}

/* A retry reuses whatever a failed attempt has created. */
static int open_context(struct vci *vci)
{
	int err = MPI_SUCCESS;

	if (!vci->peers)
		vci->peers = calloc(process.nr_tasks, sizeof(*vci->peers));
	if (!vci->peers)
		return fail_memory();
	if (!vci->context)
		err = pami_code(softmu_context_add(process.client, vci->index, &vci->context));
	if (err)
		return err;
	vci->pending = softmu_context_share_pending(vci->context);
	vci->ends_batch = softmu_context_batch_flag(vci->context);
	vci->peers[process.task].credit = vci->credit;
	fegetmode(&vci->fp_mode);
	return receiver_start(vci);
}

int vci_open(struct vci *vci)
{
	int err = MPI_SUCCESS, cancel_state;

	if (vci_is_open(vci))
		return MPI_SUCCESS;
	cancel_state = cancel_disable();
	pthread_mutex_lock(&opening_lock);
	if (!vci->is_open) {
		err = open_context(vci);
		smp_store_release(&vci->is_open, !err); /* OPEN, pairs with vci_is_open() */
	}
	pthread_mutex_unlock(&opening_lock);
	cancel_restore(cancel_state);
	if (sleepers_exist())
		softmu_engine_ring();
	return err;
}

void vcis_stop(void)
{
	for (struct vci *vci = vcis; vci < vcis + nr_started; vci++) {
		receiver_stop(vci);
		credit_stop(vci);
		matcher_free(&vci->matcher);
		free(vci->cancellable.buckets);
		free(vci->peers);
		if (vci->context)
			PAMI_Context_destroyv(&vci->context, 1);
	}
}

void vci_take_back(struct vci *vci)
{
	if (vci->taken_ns)
		WRITE_ONCE(vci->pending->grace_ns,
			   now_ns() - vci->taken_ns < MU_GRACE_NS ? MU_GRACE_NS : 0);
	vci->taken_ns = 0;
	if (vci->armed) {
		softmu_context_disarm(vci->context);
		WRITE_ONCE(vci->armed, false);
		vci_note_leaving(vci);
		if (sleepers_exist())
			softmu_engine_ring();
		else
			softmu_engine_wake_if_asleep();
	}
	while (vci->for_program.first)
		queue_add(&vci->deferred, queue_pop(&vci->for_program));
	WRITE_ONCE(vci->needs_program, false);
	if (!held_by_bias)
		bias_count_turn(&vci->lock);
}

void vci_enter_slow(struct vci *vci)
{
	lock_unbiased(&vci->lock);
	vci_take_back(vci);
}

/* A sender that sleeps rings nobody's engine, so we read its RTS before we go on to compute. */
static void read_awaited_messages(struct vci *vci)
{
	xchg(&vci->pending->awaited, false);
	for (int i = 0; i < ROUNDS_FOR_SLEEPER && softmu_context_has_messages(vci->context); i++)
		PAMIX_Context_poll(vci->context, 1);
}

void vci_leave_slow(struct vci *vci)
{
	if (READ_ONCE(vci->pending->awaited))
		read_awaited_messages(vci);
	vci_run_deferred(vci);
	vci_note_leaving(vci);
	if (READ_ONCE(vci->pending->collectives))
		softmu_engine_wake_if_asleep();
}

void vci_defer_to_program(struct vci *vci, struct continuation *continuation)
{
	queue_add(&vci->for_program, &continuation->node);
	WRITE_ONCE(vci->needs_program, true);
	sleepers_wake();
}

void vci_run_deferred(struct vci *vci)
{
	while (vci->deferred.first) {
		struct continuation *next = container_of(queue_pop(&vci->deferred),
							 struct continuation, node);

		next->run(next);
	}
}
