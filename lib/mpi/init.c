// SPDX-License-Identifier: MIT
/* The start and the end of MPI in a process. */
#include <stdio.h>

#include "lib/mpi/coll/collective.h"
#include "lib/mpi/coll/schedule.h"
#include "lib/mpi/comm/derive.h"
#include "lib/mpi/io/file.h"
#include "lib/mpi/p2p/p2p.h"
#include "lib/mpi/progress/progress.h"
#include "lib/mpi/progress/wait_report.h"
#include "lib/mpi/runtime/memory.h"
#include "lib/mu/device.h"
#include "lib/pami/private.h"
#include "lib/util/cancel.h"

static int join_job(void)
{
	pami_configuration_t facts[] = {
		{ .name = PAMI_CLIENT_TASK_ID },
		{ .name = PAMI_CLIENT_NUM_TASKS },
		{ .name = PAMI_CLIENT_LOCAL_TASKS },
		{ .name = PAMIX_CLIENT_CROWDED },
	};
	int err = pami_code(PAMI_Client_create("SoftMU MPI", &process.client, NULL, 0)) ?:
		  pami_code(PAMI_Client_query(process.client, facts, ARRAY_SIZE(facts)));

	if (err)
		return err;
	process.task = facts[0].value.intval;
	process.nr_tasks = facts[1].value.intval;
	process.node = facts[2].value.intarray[0];
	process.oversubscribed = facts[3].value.intval;
	process.appnum = softmu_appnum();
	process.has_gpu = softmu_gpu_is_supported();
	process.address_floor = process.has_gpu ? INTPTR_MAX : 0;
	return MPI_SUCCESS;
}

/* Ranks may differ in their levels of threading and in their GPUs. A VCI is usable only if all have it. */
static int agree_on_abilities(bool has_vcis, const char *call)
{
	enum { VCIS = 1, GPU = 2 };
	int common = 0;
	int err = comm_allreduce_int(&comm_world,
				     (has_vcis ? VCIS : 0) | (process.has_gpu ? GPU : 0),
				     PAMI_DATA_BAND, &common, call);

	process.nr_vcis = common & VCIS ? MAX_VCIS : 1;
	process.all_have_gpus = common & GPU;
	return err;
}

static int start(int level, const char *call)
{
	uint32_t nr_vcis = level == MPI_THREAD_MULTIPLE ? MAX_VCIS : 1;
	int err;

	if (process.state != STATE_UNINITIALIZED)
		return fail(MPI_ERR_OTHER, "MPI has been initialised before");
	process.thread_level = level;
	process.main_thread = pthread_self();
	process.threaded = level == MPI_THREAD_MULTIPLE;
	process.nr_vcis = 1;
	biased_locks_start();
	err = join_job() ?: vcis_start(nr_vcis) ?: datatypes_start() ?: comms_start();
	if (err)
		return err;
	softmu_engine_set_hook(vcis_take_over);
	waits_start();
	err = agree_on_abilities(nr_vcis > 1, call);
	if (!err) /* STATE, pairs with process_get_state() */
		smp_store_release(&process.state, STATE_RUNNING);
	return err;
}

int process_init(int required, int *provided, const char *call)
{
	int level = required < MPI_THREAD_SINGLE   ? MPI_THREAD_SINGLE :
		    required > MPI_THREAD_MULTIPLE ? MPI_THREAD_MULTIPLE :
						     required;
	int state = cancel_disable(), err = start(level, call);

	cancel_restore(state);
	if (!err && provided)
		*provided = level;
	return err;
}

static int delete_attributes(void)
{
	comm_release_failed_duplicates();
	return attributes_clear(OWNER(KIND_COMM, &comm_self)) ?:
	       attributes_clear(OWNER(KIND_COMM, &comm_world));
}

static void stop(void)
{
	int state = cancel_disable();

	softmu_engine_set_hook(NULL);
	waits_stop();
	vcis_stop();
	comms_stop();
	memory_trim_cache();
	softmu_gpu_trim();
	PAMI_Client_destroy(&process.client);
	datatypes_stop();
	smp_store_release(&process.state, STATE_FINALIZED); /* STATE, as in start() */
	cancel_restore(state);
}

int process_finalize(const char *call)
{
	/* The barrier keeps every rank answering, cancellations too, until all have arrived. */
	int err = check_running() ?: delete_attributes() ?: buffer_flush(call) ?:
		  files_drain(call) ?: comm_barrier(&comm_world, call);

	if (err)
		err = raise_on_comm(NULL, call, err);
	if (process.state != STATE_RUNNING)
		return err;
	files_stop(call);
	stop();
	return err;
}

void process_abort(int errorcode)
{
	char text[64];

	snprintf(text, sizeof(text), "rank %u calls MPI_Abort with code %d", process.task,
		 errorcode);
	softmu_abort(errorcode, false, text);
}
