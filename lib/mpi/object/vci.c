// SPDX-License-Identifier: MIT
/* Opening, closing and locking VCIs. */
#include "lib/mpi/object/vci.h"

#include <pthread.h>
#include <stdlib.h>

#include "lib/pami/private.h"
#include "lib/util/backoff.h"
#include "lib/util/cancel.h"

/* The credit of all peers together, unless that would leave each less than MIN_CREDIT. */
#define TOTAL_CREDIT   (256 << 20)
#define MAX_CREDIT  (8 << 20)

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
		.fd = -1,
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
	if (!err && process.threaded)
		err = pami_code(PAMIX_Context_fd(vci->context, &vci->fd));
	return err ?: receiver_start(vci);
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
	watcher_wake();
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

/* Unlocking wakes nobody, so this polls. Holders are brief, and pollers give way to .wanted. */
void vci_lock_slow(struct vci *vci)
{
	struct backoff backoff = { 0 };

	atomic_add(&vci->wanted, 1);
	while (READ_ONCE(vci->lock) || !vci_trylock(vci))
		backoff_pause(&backoff);
	atomic_sub(&vci->wanted, 1);
}

void vci_run_deferred(struct vci *vci)
{
	while (vci->deferred.first) {
		struct continuation *next = container_of(queue_pop(&vci->deferred),
							 struct continuation, node);

		next->run(next);
	}
}
