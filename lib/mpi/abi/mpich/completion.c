// SPDX-License-Identifier: MIT
/* The calls that wait for requests, or test them. */
#include <stdlib.h>

#include "lib/mpi/p2p/p2p.h"
#include "lib/mpi/progress/progress.h"

#define FEW_REQUESTS 64

/* What a handle stands for just now. */
struct standing {
	MPI_Request *active;	 /* the handle to finish; NULL if it is null or inactive */
	struct request *request; /* behind that; NULL for a send that needed none */
};

static always_inline int resolve(MPI_Request *handle, struct standing *standing)
{
	struct request *request = request_find(*handle);

	if (unlikely(request && request->kind >= REQUEST_PERSISTENT)) {
		if (request->kind != REQUEST_PERSISTENT)
			return failure(request_refuse(*handle));
		handle = persistent_current(request);
		request = request_find(*handle);
	}
	*standing = (struct standing){ handle, request };
	if (likely(request || *handle == REQUEST_SENT))
		return MPI_SUCCESS;
	standing->active = NULL;
	return *handle == MPI_REQUEST_NULL ? MPI_SUCCESS : failure(request_refuse(*handle));
}

static always_inline bool is_pending(struct standing standing)
{
	return standing.request && !request_is_done(standing.request);
}

static always_inline int report_empty(MPI_Status *status)
{
	if (status != MPI_STATUS_IGNORE)
		*status = EMPTY_STATUS;
	return MPI_SUCCESS;
}

static noinline int finish_generalised(struct request *request, MPI_Status *status)
{
	int err = generalised_query(request, status);

	return generalised_free(request) ?: err;
}

/* For one that is not pending. On an error, *@comm is the communicator to raise it on. */
static always_inline int finish(struct standing standing, MPI_Status *status, MPI_Comm *comm)
{
	struct request *request = standing.request;
	struct channel *channel;
	int err;

	if (!standing.active)
		return report_empty(status);
	*standing.active = MPI_REQUEST_NULL;
	if (!request) {
		status_report(status, &EMPTY_STATUS);
		return MPI_SUCCESS;
	}
	if (unlikely(request->kind == REQUEST_GENERALISED))
		return finish_generalised(request, status);
	status_report(status, &request->status);
	err = request->status.MPI_ERROR;
	if (unlikely(err))
		*comm = request->comm->object.handle;
	channel = request->comm->channel;
	channel_enter(channel);
	request_free(request);
	channel_leave(channel);
	return err;
}

static always_inline int wait_one(MPI_Request *handle, MPI_Status *status, MPI_Comm *comm,
				  const char *call)
{
	struct standing standing = { handle, NULL };
	int err = *handle == REQUEST_SENT ? MPI_SUCCESS : resolve(handle, &standing);

	if (unlikely(err))
		return err;
	if (standing.request)
		wait_for(standing.request, call);
	return finish(standing, status, comm);
}

int wait_and_finish(MPI_Request *handle, MPI_Status *status, MPI_Comm *comm, const char *call)
{
	return wait_one(handle, status, comm, call);
}

int PMPI_Wait(MPI_Request *request, MPI_Status *status)
{
	MPI_Comm comm = MPI_COMM_WORLD;
	int err = check_running() ?: check_pointer(request) ?: check_pointer(status) ?:
		  wait_one(request, status, &comm, __func__);

	return unlikely(err) ? on_comm(comm, err) : keep_up_progress();
}
EXPORT_MPI(Wait);

/* Resolves @handle, polls if that may help, and says whether it is still pending. */
static int test_one(MPI_Request *handle, struct standing *standing, int *flag)
{
	int err = check_running() ?: check_pointer(flag) ?: resolve(handle, standing);

	if (err)
		return err;
	if (is_pending(*standing))
		progress_poll(standing->request->comm->channel);
	else
		keep_up_progress();
	*flag = !is_pending(*standing);
	return MPI_SUCCESS;
}

int PMPI_Test(MPI_Request *request, int *flag, MPI_Status *status)
{
	MPI_Comm comm = MPI_COMM_WORLD;
	struct standing standing;
	int err = check_pointer(request) ?: check_pointer(status) ?:
		  test_one(request, &standing, flag);

	if (!err && *flag)
		err = finish(standing, status, &comm);
	return on_comm(comm, err);
}
EXPORT_MPI(Test);

int PMPI_Request_get_status(MPI_Request request, int *flag, MPI_Status *status)
{
	struct standing standing;
	int err = check_pointer(status) ?: test_one(&request, &standing, flag);

	if (err || !*flag)
		return on_world(err);
	if (!standing.request)
		return report_empty(status);
	if (standing.request->kind == REQUEST_GENERALISED)
		return on_world(generalised_query(standing.request, status));
	status_report(status, &standing.request->status);
	return on_comm(standing.request->comm->object.handle, standing.request->status.MPI_ERROR);
}
EXPORT_MPI(Request_get_status);

/* The statuses of a call that completes several. Their errors are set only if there is one. */
struct outcome {
	MPI_Status *statuses;
	int count;
	int first_error;
	MPI_Comm comm;
};

static always_inline MPI_Status *next_status(const struct outcome *outcome)
{
	return outcome->statuses == MPI_STATUSES_IGNORE ? MPI_STATUS_IGNORE :
							  &outcome->statuses[outcome->count];
}

static noinline void note_error(struct outcome *outcome, int err, const char *call)
{
	if (outcome->statuses != MPI_STATUSES_IGNORE) {
		for (int i = 0; !outcome->first_error && i < outcome->count; i++)
			outcome->statuses[i].MPI_ERROR = MPI_SUCCESS;
		next_status(outcome)->MPI_ERROR = error_in_call(err, call);
	}
	outcome->first_error = outcome->first_error ?: err;
}

static always_inline void note(struct outcome *outcome, int err, const char *call)
{
	if (unlikely(err || outcome->first_error))
		note_error(outcome, err, call);
	outcome->count++;
}

/* A handler is told the cause, which a fatal one prints. Programs compare with the bare class. */
static int conclude(const struct outcome *outcome, const char *call)
{
	char cause[MPI_MAX_ERROR_STRING];

	if (likely(!outcome->first_error))
		return MPI_SUCCESS;
	error_describe(outcome->first_error, cause);
	raise_on_comm(outcome->comm, call, fail(MPI_ERR_IN_STATUS, "%s", cause));
	return MPI_ERR_IN_STATUS;
}

static always_inline int check_several(int count, const MPI_Request array_of_requests[],
				       const MPI_Status *array_of_statuses)
{
	return check_running() ?: check_count(count) ?: check_array(array_of_requests, count) ?:
	       check_array(array_of_statuses, count);
}

/* Finishes the rest of the requests as far as they are done. */
static int finish_all(struct outcome *outcome, int count, MPI_Request requests[], const char *call)
{
	while (outcome->count < count) {
		struct standing standing;
		int err = resolve(&requests[outcome->count], &standing);

		if (!err)
			err = is_pending(standing) ?
				      MPI_ERR_PENDING :
				      finish(standing, next_status(outcome), &outcome->comm);
		note(outcome, err, call);
	}
	return conclude(outcome, call);
}

int PMPI_Waitall(int count, MPI_Request array_of_requests[], MPI_Status *array_of_statuses)
{
	struct outcome outcome = { .statuses = array_of_statuses, .comm = MPI_COMM_WORLD };
	int err = check_several(count, array_of_requests, array_of_statuses);

	if (unlikely(err))
		return on_world(err);
	for (int i = 0; i < count; i++) {
		err = wait_one(&array_of_requests[i],
			       array_of_statuses == MPI_STATUSES_IGNORE ? MPI_STATUS_IGNORE :
									  &array_of_statuses[i],
			       &outcome.comm, __func__);
		if (likely(!err))
			continue;
		/* After a failure the others may never end. */
		outcome.count = i;
		note(&outcome, err, __func__);
		return finish_all(&outcome, count, array_of_requests, __func__);
	}
	return keep_up_progress();
}
EXPORT_MPI(Waitall);

struct survey {
	int nr_active, nr_pending;
	bool has_failure;
	uint32_t channels; /* a bit for each that has a pending one */
};

/* @pending, if not NULL, gets the pending requests. */
static int survey(int count, MPI_Request requests[], struct survey *found, struct request **pending)
{
	*found = (struct survey){ 0 };
	for (int i = 0; i < count; i++) {
		struct standing standing;
		int err = resolve(&requests[i], &standing);

		if (err)
			return err;
		found->nr_active += !!standing.active;
		if (!is_pending(standing)) {
			found->has_failure |= standing.request &&
					      standing.request->status.MPI_ERROR;
			continue;
		}
		found->channels |= 1U << standing.request->comm->channel->index;
		if (pending)
			pending[found->nr_pending] = standing.request;
		found->nr_pending++;
	}
	return MPI_SUCCESS;
}

static int poll_and_survey(int count, MPI_Request requests[], struct survey *found)
{
	int err = survey(count, requests, found, NULL);

	if (err || !found->nr_pending)
		return err ?: keep_up_progress();
	for (uint32_t mask = found->channels; mask; mask &= mask - 1)
		progress_poll(&channels[__builtin_ctz(mask)]);
	return survey(count, requests, found, NULL);
}

/* Until some active request is not pending, unless none is active. */
static int wait_and_survey(int count, MPI_Request requests[], struct survey *found,
			   const char *call)
{
	struct request *few[FEW_REQUESTS];
	struct request **pending = count > FEW_REQUESTS ? calloc(count, sizeof(few[0])) : few;
	int err = pending ? survey(count, requests, found, pending) : fail_memory();

	if (!err && found->nr_pending && found->nr_pending == found->nr_active)
		wait_for_any(pending, found->nr_pending, call);
	/* Without this, requests that are always ready would keep the others from ever being so. */
	else if (!err && found->nr_pending)
		progress_poll(pending[0]->comm->channel);
	else
		keep_up_progress();
	if (pending != few)
		free(pending);
	return err;
}

int PMPI_Testall(int count, MPI_Request array_of_requests[], int *flag,
		 MPI_Status *array_of_statuses)
{
	struct outcome outcome = { .statuses = array_of_statuses, .comm = MPI_COMM_WORLD };
	struct survey found;
	int err = check_several(count, array_of_requests, array_of_statuses) ?:
		  check_pointer(flag) ?: poll_and_survey(count, array_of_requests, &found);

	if (err)
		return on_world(err);
	*flag = !found.nr_pending;
	if (!*flag && !found.has_failure)
		return MPI_SUCCESS;
	return finish_all(&outcome, count, array_of_requests, __func__);
}
EXPORT_MPI(Testall);

/* The first request from @index on that can be finished, or MPI_UNDEFINED. */
static int find_ready(int count, MPI_Request requests[], int index, struct standing *standing)
{
	for (; index < count; index++)
		if (!resolve(&requests[index], standing) && standing->active &&
		    !is_pending(*standing))
			return index;
	return MPI_UNDEFINED;
}

static int finish_any(int count, MPI_Request requests[], const struct survey *found, int *index,
		      MPI_Status *status, const char *call)
{
	MPI_Comm comm = MPI_COMM_WORLD;
	struct standing standing;
	int err;

	*index = find_ready(count, requests, 0, &standing);
	if (*index == MPI_UNDEFINED)
		return found->nr_active ? MPI_SUCCESS : report_empty(status);
	err = finish(standing, status, &comm);
	return result_on_comm(comm, call, err);
}

int PMPI_Waitany(int count, MPI_Request array_of_requests[], int *index, MPI_Status *status)
{
	struct survey found;
	int err = check_pointer(status) ?: check_several(count, array_of_requests, status) ?:
		  check_pointer(index) ?:
		  wait_and_survey(count, array_of_requests, &found, __func__);

	return err ? on_world(err) :
		     finish_any(count, array_of_requests, &found, index, status, __func__);
}
EXPORT_MPI(Waitany);

int PMPI_Testany(int count, MPI_Request array_of_requests[], int *index, int *flag,
		 MPI_Status *status)
{
	struct survey found;
	int err = check_pointer(status) ?: check_several(count, array_of_requests, status) ?:
		  check_pointer(index) ?: check_pointer(flag) ?:
		  poll_and_survey(count, array_of_requests, &found);

	if (err)
		return on_world(err);
	err = finish_any(count, array_of_requests, &found, index, status, __func__);
	*flag = !found.nr_active || *index != MPI_UNDEFINED;
	return err;
}
EXPORT_MPI(Testany);

static int finish_some(int incount, MPI_Request array_of_requests[], int *outcount,
		       int array_of_indices[], MPI_Status *array_of_statuses, bool waits,
		       const char *call)
{
	struct outcome outcome = { .statuses = array_of_statuses, .comm = MPI_COMM_WORLD };
	struct standing standing;
	struct survey found;
	int err = check_several(incount, array_of_requests, array_of_statuses) ?:
		  check_pointer(outcount) ?: check_array(array_of_indices, incount);

	if (!err)
		err = waits ? wait_and_survey(incount, array_of_requests, &found, call) :
			      poll_and_survey(incount, array_of_requests, &found);
	if (err)
		return result_on_comm(MPI_COMM_WORLD, call, err);
	for (int i = 0; (i = find_ready(incount, array_of_requests, i, &standing)) != MPI_UNDEFINED;
	     i++) {
		array_of_indices[outcome.count] = i;
		note(&outcome, finish(standing, next_status(&outcome), &outcome.comm), call);
	}
	*outcount = found.nr_active ? outcome.count : MPI_UNDEFINED;
	return conclude(&outcome, call);
}

int PMPI_Waitsome(int incount, MPI_Request array_of_requests[], int *outcount,
		  int array_of_indices[], MPI_Status *array_of_statuses)
{
	return finish_some(incount, array_of_requests, outcount, array_of_indices,
			   array_of_statuses, true, __func__);
}
EXPORT_MPI(Waitsome);

int PMPI_Testsome(int incount, MPI_Request array_of_requests[], int *outcount,
		  int array_of_indices[], MPI_Status *array_of_statuses)
{
	return finish_some(incount, array_of_requests, outcount, array_of_indices,
			   array_of_statuses, false, __func__);
}
EXPORT_MPI(Testsome);
