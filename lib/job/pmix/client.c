// SPDX-License-Identifier: MIT
#include "lib/job/pmix/client.h"

#include <errno.h>
#include <limits.h>
#include <pmix.h>
#include <pthread.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdio.h>
#include <string.h>
#include <sys/eventfd.h>
#include <unistd.h>

#include "lib/util/fd.h"

/* The ballot of a task that has no objection. */
static const char assent = 1;

static error_recorder *record_error;
static pmix_proc_t self;
static bool is_initialized;
static uint32_t job_size;
static int ballot_err; /* of the vote that is under way */

/* libpmix's thread stores a fence's status, and then signals the eventfd. */
static _Atomic pmix_status_t fence_status;
static int fence_fd;

static int fail_to(const char *action, pmix_status_t status)
{
	record_error("cannot %s through PMIx: %s", action, PMIx_Error_string(status));
	return status == PMIX_ERR_NOMEM ? -ENOMEM : -ECONNRESET;
}

static void set_flag(pmix_info_t *info, const char *name)
{
	*info = (pmix_info_t){ .value = { .type = PMIX_BOOL, .data.flag = true } };
	PMIX_LOAD_KEY(info->key, name);
}

/* Without PMIX_IMMEDIATE, the server would wait for a missing key to turn up. */
static pmix_status_t get_value(pmix_rank_t rank, const char *key, pmix_value_t **value)
{
	pmix_proc_t owner = self;
	pmix_info_t immediate;

	owner.rank = rank;
	set_flag(&immediate, PMIX_IMMEDIATE);
	return PMIx_Get(&owner, key, &immediate, 1, value);
}

static pmix_status_t get_number(pmix_rank_t rank, const char *key, uint32_t *number)
{
	pmix_value_t *value;
	pmix_status_t status = get_value(rank, key, &value);

	if (status != PMIX_SUCCESS)
		return status;
	if (value->type == PMIX_UINT32)
		*number = value->data.uint32;
	else
		status = PMIX_ERR_TYPE_MISMATCH;
	PMIX_VALUE_RELEASE(value);
	return status;
}

static int put(const char *key, const void *bytes, size_t size)
{
	pmix_value_t value = { .type = PMIX_BYTE_OBJECT, .data.bo = { (char *)bytes, size } };
	pmix_status_t status = PMIx_Put(PMIX_GLOBAL, key, &value);

	if (status == PMIX_SUCCESS)
		status = PMIx_Commit();
	return status == PMIX_SUCCESS ? 0 : fail_to("publish a value", status);
}

/* Sets *@found to false for a value that is just the one byte of an assent. */
static int get(unsigned int owner, const char *key, void *bytes, size_t size, bool *found)
{
	pmix_value_t *value;
	pmix_status_t status = get_value(owner, key, &value);
	size_t stored;

	if (status != PMIX_SUCCESS)
		return fail_to("look up another task's value", status);
	stored = value->type == PMIX_BYTE_OBJECT ? value->data.bo.size : 0;
	*found = stored == size;
	if (*found)
		memcpy(bytes, value->data.bo.bytes, size);
	PMIX_VALUE_RELEASE(value);
	if (*found || stored == sizeof(assent))
		return 0;
	record_error("the PMIx key %s is garbled; do all tasks use one libpami?", key);
	return -EPROTO;
}

static void fence_done(pmix_status_t status, void *unused)
{
	fence_status = status;
	eventfd_write(fence_fd, 1);
}

/* The fence brings all values to every node, so no look-up depends on a node that has ended. */
static int fence_enter(void)
{
	static pmix_info_t collect; /* must outlast the call */
	pmix_status_t status;

	set_flag(&collect, PMIX_COLLECT_DATA);
	status = PMIx_Fence_nb(NULL, 0, &collect, 1, fence_done, NULL);
	if (status == PMIX_OPERATION_SUCCEEDED)
		fence_done(PMIX_SUCCESS, NULL);
	else if (status != PMIX_SUCCESS)
		return fail_to("enter a barrier", status);
	return fence_fd;
}

static int fence_wait(void)
{
	eventfd_t count;

	if (TEMP_FAILURE_RETRY(eventfd_read(fence_fd, &count)))
		return fail_to("wait for a barrier", PMIX_ERROR);
	return fence_status == PMIX_SUCCESS ? 0 : fail_to("pass a barrier", fence_status);
}

/* Runs a fence even after an error @err, so that the others miss a value rather than hang. */
static int fence_after(int err)
{
	int result = fence_enter();

	if (result >= 0)
		result = fence_wait();
	return err ?: result;
}

static int put_own_host(void)
{
	uint32_t host;
	pmix_status_t status = get_number(self.rank, PMIX_NODEID, &host);

	if (status == PMIX_SUCCESS && host >= JOB_MAX_TASKS)
		status = PMIX_ERR_BAD_PARAM;
	if (status != PMIX_SUCCESS)
		return fail_to("learn this task's node", status);
	return put("softmu-host", &host, sizeof(host));
}

/*
 * Task 0 gathers each task's own node and publishes the table. Under Open MPI 4 nothing shorter
 * works: remote tasks have no PMIX_NODEID, PMIx_Resolve_peers() can hang, and PMIX_LOCAL_PEERS can
 * be another node's.
 */
static int locate(uint32_t *hosts, unsigned int nr_tasks)
{
	size_t size = nr_tasks * sizeof(*hosts);
	int err = fence_after(put_own_host());
	bool found;

	if (self.rank == 0) {
		for (uint32_t task = 0; task < nr_tasks && !err; task++)
			err = get(task, "softmu-host", &hosts[task], sizeof(*hosts), &found);
		err = err ?: put("softmu-hosts", hosts, size);
	}
	return fence_after(err) ?: get(0, "softmu-hosts", hosts, size, &found);
}

static int get_appnum(int *appnum)
{
	uint32_t number;
	pmix_status_t status = get_number(self.rank, PMIX_APPNUM, &number);

	*appnum = status == PMIX_SUCCESS && number <= INT_MAX ? (int)number : -1;
	return 0;
}

static int put_ballot(const char *key, const void *objection, size_t size)
{
	return objection ? put(key, objection, size) : put(key, &assent, sizeof(assent));
}

/*
 * A value belongs to the task that put it, and not every server can search all tasks for a key. So
 * each task casts a ballot, task 0 reads them, and a second fence brings its verdict to all.
 */
static int vote_enter(const char *key, const void *objection, size_t size)
{
	/* Enter the fence even if the put fails, or the others would hang. Task 0 will notice. */
	ballot_err = put_ballot(key, objection, size);
	return fence_enter();
}

static int vote_wait(const char *key, void *objection, size_t size, bool *found)
{
	char verdict_key[LAUNCHER_KEY_MAX + sizeof("-verdict")];
	int err = fence_wait() ?: ballot_err;

	snprintf(verdict_key, sizeof(verdict_key), "%s-verdict", key);
	*found = false;
	if (self.rank == 0) {
		for (uint32_t task = 0; task < job_size && !err && !*found; task++)
			err = get(task, key, objection, size, found);
		err = err ?: put_ballot(verdict_key, *found ? objection : NULL, size);
	}
	return fence_after(err) ?: get(0, verdict_key, objection, size, found);
}

static void finalize(void)
{
	if (is_initialized)
		PMIx_Finalize(NULL, 0);
}

static void send_abort(int status, bool after_loss)
{
	PMIx_Abort(status, "a task of SoftMU has aborted the job", NULL, 0);
}

/* libpmix starts a thread, which must not take the program's signals. */
static pmix_status_t init_without_signals(void)
{
	sigset_t all, usual;
	pmix_status_t status;

	sigfillset(&all);
	pthread_sigmask(SIG_SETMASK, &all, &usual);
	status = PMIx_Init(&self, NULL, 0);
	pthread_sigmask(SIG_SETMASK, &usual, NULL);
	return status;
}

static int connect_to_server(error_recorder *record, struct job *job)
{
	pmix_status_t status = init_without_signals();

	record_error = record;
	if (status != PMIX_SUCCESS)
		return fail_to("reach the launcher", status);
	is_initialized = true;
	status = get_number(PMIX_RANK_WILDCARD, PMIX_JOB_SIZE, &job_size);
	if (status != PMIX_SUCCESS)
		return fail_to("learn the job's size", status);
	if (self.rank >= job_size) {
		record_error("the launcher calls this task %u of %u", self.rank, job_size);
		return -EPROTO;
	}
	fence_fd = fd_above_stdio(eventfd(0, EFD_CLOEXEC));
	if (fence_fd < 0) {
		record_error("cannot open an eventfd for PMIx: %m");
		return -EMFILE;
	}
	*job = (struct job){ .task = self.rank, .nr_tasks = job_size };
	return 0;
}

const struct launcher_client softmu_pmix = {
	.abi_version = CLIENT_ABI_VERSION,
	.connect = connect_to_server,
	.ops = {
		.locate = locate,
		.get_appnum = get_appnum,
		.put = put,
		.get = get,
		.vote_enter = vote_enter,
		.vote_wait = vote_wait,
		.finalize = finalize,
		.abort = send_abort,
	},
};
