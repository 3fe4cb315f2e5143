// SPDX-License-Identifier: MIT
/*
 * The calls that start, wait for or test requests. They are written by hand, since they work on the
 * program's arrays in place, and raise an error on the communicator of the request that has it.
 */
#include <stdlib.h>

#include "lib/mpi/abi/common/convert.h"
#include "lib/mpi/abi/common/export.h"
#include "lib/mpi/p2p/p2p.h"

#define FEW_REQUESTS 64

/* This function's name, without the P of its PMPI_. */
#define CALL (__func__ + 1)
#define on_comm(comm, code) result_on_comm(comm, CALL, code)
#define on_world(code)	    on_comm(MPI_COMM_NULL, code)
#define check_output(status) check_status_given(status, #status)

/* Every error leaves through this function or conclude(), which give the ABI's number for it. */
static always_inline int result_on_comm(MPI_Comm comm, const char *call, int code)
{
	return likely(!code) ? MPI_SUCCESS : code_to(raise_on_comm(comm_find(comm), call, code));
}

static int refuse_request(MPI_Request handle)
{
	return failure(refuse_handle(id_in(handle), "request", MPI_ERR_REQUEST, "request"));
}

/* The request that a handle refers to now: for a persistent one, the request that it started. */
struct resolved_request {
	struct request *request; /* NULL if the handle is null or inactive */
	MPI_Request *handle;
	struct request **current; /* where a persistent request keeps .request; or NULL */
};

static always_inline int resolve(MPI_Request *handle, struct resolved_request *resolved)
{
	struct request *request = request_at(*handle);

	*resolved = (struct resolved_request){ request, handle, NULL };
	if (likely(request && request->kind < REQUEST_PERSISTENT))
		return MPI_SUCCESS;
	resolved->request = request = request_find(*handle);
	if (request && request->kind == REQUEST_PERSISTENT) {
		resolved->current = persistent_current(request);
		resolved->request = *resolved->current;
	}
	return request || *handle == MPI_REQUEST_NULL ? MPI_SUCCESS : refuse_request(*handle);
}

static always_inline bool is_pending(struct resolved_request resolved)
{
	return resolved.request && !request_is_done(resolved.request);
}

static always_inline int report_empty(MPI_Status *status)
{
	if (status != MPI_STATUS_IGNORE)
		*status = (MPI_Status){ .MPI_SOURCE = IN_ABI(MPI_ANY_SOURCE),
					.MPI_TAG = IN_ABI(MPI_ANY_TAG) };
	return MPI_SUCCESS;
}

static int report_generalised(struct request *request, MPI_Status *status)
{
	struct status queried;
	int err = generalised_query(request, &queried);

	status_report(status, &queried);
	return err;
}

static noinline int finish_generalised(struct request *request, MPI_Status *status)
{
	int err = report_generalised(request, status);

	return generalised_free(request) ?: err;
}

/* Reports and frees a request that is not pending. An error is to be raised on *@comm. */
static always_inline int finish(struct resolved_request resolved, MPI_Status *status,
				MPI_Comm *comm)
{
	struct request *request = resolved.request;
	struct vci *vci;
	int err;

	if (!request)
		return report_empty(status);
	if (unlikely(resolved.current))
		*resolved.current = NULL;
	else
		*resolved.handle = MPI_REQUEST_NULL;
	if (request == &request_sent) {
		status_report(status, &EMPTY_STATUS);
		return MPI_SUCCESS;
	}
	if (unlikely(request->kind == REQUEST_GENERALISED))
		return finish_generalised(request, status);
	status_report(status, &request->status);
	err = request->status.error;
	if (unlikely(err))
		*comm = comm_handle(request->comm);
	vci = request->comm->vci;
	vci_enter(vci);
	request_free(request);
	vci_leave_unchanged(vci);
	return err;
}

static always_inline int wait_one(MPI_Request *handle, MPI_Status *status, MPI_Comm *comm,
				  const char *call)
{
	struct resolved_request resolved;
	int err;

	if (*handle == REQUEST_SENT)
		return finish((struct resolved_request){ &request_sent, handle, NULL }, status,
			      comm);
	err = resolve(handle, &resolved);
	if (unlikely(err))
		return err;
	if (resolved.request)
		wait_for(resolved.request, call);
	return finish(resolved, status, comm);
}

int PMPI_Wait(MPI_Request *request, MPI_Status *status)
{
	MPI_Comm comm = MPI_COMM_WORLD;
	int err = check_running() ?: check_pointer(request) ?: check_output(status) ?:
		  wait_one(request, status, &comm, CALL);

	return unlikely(err) ? on_comm(comm, err) : keep_up_progress();
}
EXPORT_MPI(Wait);

/* Resolves @handle, polls if that may help, and says whether it is still pending. */
static int test_one(MPI_Request *handle, struct resolved_request *resolved, int *flag)
{
	int err = check_running() ?: check_pointer(flag) ?: resolve(handle, resolved);

	if (err)
		return err;
	if (is_pending(*resolved))
		progress_poll(resolved->request->comm->vci);
	else
		keep_up_progress();
	*flag = !is_pending(*resolved);
	return MPI_SUCCESS;
}

int PMPI_Test(MPI_Request *request, int *flag, MPI_Status *status)
{
	MPI_Comm comm = MPI_COMM_WORLD;
	struct resolved_request resolved;
	int err = check_pointer(request) ?: check_output(status) ?:
		  test_one(request, &resolved, flag);

	if (!err && *flag)
		err = finish(resolved, status, &comm);
	return on_comm(comm, err);
}
EXPORT_MPI(Test);

int PMPI_Request_get_status(MPI_Request request, int *flag, MPI_Status *status)
{
	struct resolved_request resolved;
	int err = check_output(status) ?: test_one(&request, &resolved, flag);

	if (err || !*flag)
		return on_world(err);
	if (!resolved.request || resolved.request == &request_sent)
		return report_empty(status);
	if (resolved.request->kind == REQUEST_GENERALISED)
		return on_world(report_generalised(resolved.request, status));
	status_report(status, &resolved.request->status);
	return on_comm(comm_handle(resolved.request->comm), resolved.request->status.error);
}
EXPORT_MPI(Request_get_status);

/* The statuses of a call that completes many requests. MPI_ERROR is set only if one fails. */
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
		next_status(outcome)->MPI_ERROR = code_to(error_in_call(err, call));
	}
	outcome->first_error = outcome->first_error ?: err;
}

static always_inline void note(struct outcome *outcome, int err, const char *call)
{
	if (unlikely(err || outcome->first_error))
		note_error(outcome, err, call);
	outcome->count++;
}

/*
 * The handler gets a code with the cause, which a fatal handler prints. The program gets the bare
 * class, since it compares the result with MPI_ERR_IN_STATUS.
 */
static int conclude(const struct outcome *outcome, const char *call)
{
	char cause[MPI_MAX_ERROR_STRING];
	int code;

	if (likely(!outcome->first_error))
		return MPI_SUCCESS;
	error_describe(outcome->first_error, cause);
	code = fail(MPI_ERR_IN_STATUS, "%s", cause);
	raise_on_comm(comm_find(outcome->comm), call,
		      error_is_muted(outcome->first_error) ? error_mute(code) : code);
	return IN_ABI(MPI_ERR_IN_STATUS);
}

static always_inline int check_several(int count, const MPI_Request array_of_requests[],
				       const MPI_Status *array_of_statuses)
{
	return check_running() ?: check_count(count) ?: check_array(array_of_requests, count) ?:
	       (count > 0 ? check_output(array_of_statuses) : MPI_SUCCESS);
}

/* Finishes the remaining requests that are done, and marks the others MPI_ERR_PENDING. */
static int finish_all(struct outcome *outcome, int count, MPI_Request requests[], const char *call)
{
	while (outcome->count < count) {
		struct resolved_request resolved;
		int err = resolve(&requests[outcome->count], &resolved);

		if (!err)
			err = is_pending(resolved) ?
				      MPI_ERR_PENDING :
				      finish(resolved, next_status(outcome), &outcome->comm);
		note(outcome, err, call);
	}
	return conclude(outcome, call);
}

/* Frees the receives from @first on that have succeeded on one VCI, under one lock. Returns the next. */
static always_inline int free_done_receives(MPI_Request handles[], int first, int count)
{
	struct request *request = request_at(handles[first]);
	struct vci *vci = request ? request->comm->vci : NULL;

	if (!vci || !bias_enter(&vci->lock))
		return first;
	while (request && request->comm->vci == vci && request->kind == REQUEST_RECEIVE &&
	       request->done && !request->status.error) {
		request_free(request);
		handles[first++] = MPI_REQUEST_NULL;
		request = first < count ? request_at(handles[first]) : NULL;
	}
	vci_leave_unchanged(vci);
	return first;
}

int PMPI_Waitall(int count, MPI_Request array_of_requests[], MPI_Status *array_of_statuses)
{
	struct outcome outcome = { .statuses = array_of_statuses, .comm = MPI_COMM_WORLD };
	int err = check_several(count, array_of_requests, array_of_statuses);

	if (unlikely(err))
		return on_world(err);
	for (int i = 0; i < count; i++) {
		if (array_of_requests[i] != REQUEST_SENT &&
		    array_of_statuses == MPI_STATUSES_IGNORE)
			i = free_done_receives(array_of_requests, i, count);
		if (i == count)
			break;
		err = wait_one(&array_of_requests[i],
			       array_of_statuses == MPI_STATUSES_IGNORE ? MPI_STATUS_IGNORE :
									  &array_of_statuses[i],
			       &outcome.comm, CALL);
		if (likely(!err))
			continue;
		/* After a failure, the other requests may never complete. */
		outcome.count = i;
		note(&outcome, err, CALL);
		return finish_all(&outcome, count, array_of_requests, CALL);
	}
	return keep_up_progress();
}
EXPORT_MPI(Waitall);

struct survey {
	int nr_active, nr_pending;
	bool has_failure;
	uint32_t vcis; /* a bit for each VCI that has a pending request */
};

/* @pending, if not NULL, gets the pending requests. */
static int survey(int count, MPI_Request requests[], struct survey *found, struct request **pending)
{
	*found = (struct survey){ 0 };
	for (int i = 0; i < count; i++) {
		struct resolved_request resolved;
		int err = resolve(&requests[i], &resolved);

		if (err)
			return err;
		found->nr_active += !!resolved.request;
		if (!is_pending(resolved)) {
			found->has_failure |= resolved.request && resolved.request->status.error;
			continue;
		}
		found->vcis |= 1U << resolved.request->comm->vci->index;
		if (pending)
			pending[found->nr_pending] = resolved.request;
		found->nr_pending++;
	}
	return MPI_SUCCESS;
}

static int poll_and_survey(int count, MPI_Request requests[], struct survey *found)
{
	int err = survey(count, requests, found, NULL);

	if (err || !found->nr_pending)
		return err ?: keep_up_progress();
	for (uint32_t mask = found->vcis; mask; mask &= mask - 1)
		progress_poll(&vcis[__builtin_ctz(mask)]);
	return survey(count, requests, found, NULL);
}

/* Waits until some active request is done. Returns at once if none is active. */
static int wait_and_survey(int count, MPI_Request requests[], struct survey *found,
			   const char *call)
{
	struct request *few[FEW_REQUESTS];
	struct request **pending = count > FEW_REQUESTS ? calloc(count, sizeof(few[0])) : few;
	int err = pending ? survey(count, requests, found, pending) : fail_memory();

	if (!err && found->nr_pending && found->nr_pending == found->nr_active)
		wait_for_any(pending, found->nr_pending, call);
	/* Poll anyway, or requests that are always done would starve the others. */
	else if (!err && found->nr_pending)
		progress_poll(pending[0]->comm->vci);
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
	return finish_all(&outcome, count, array_of_requests, CALL);
}
EXPORT_MPI(Testall);

/* The first request from @index on that can be finished, or MPI_UNDEFINED. */
static int find_ready(int count, MPI_Request requests[], int index,
		      struct resolved_request *resolved)
{
	for (; index < count; index++)
		if (!resolve(&requests[index], resolved) && resolved->request &&
		    !is_pending(*resolved))
			return index;
	return MPI_UNDEFINED;
}

static int finish_any(int count, MPI_Request requests[], const struct survey *found, int *index,
		      MPI_Status *status, const char *call)
{
	MPI_Comm comm = MPI_COMM_WORLD;
	struct resolved_request resolved;
	int err;

	*index = find_ready(count, requests, 0, &resolved);
	if (*index == MPI_UNDEFINED)
		return found->nr_active ? MPI_SUCCESS : report_empty(status);
	err = finish(resolved, status, &comm);
	return result_on_comm(comm, call, err);
}

int PMPI_Waitany(int count, MPI_Request array_of_requests[], int *index, MPI_Status *status)
{
	struct survey found;
	int err = check_output(status) ?: check_several(count, array_of_requests, status) ?:
		  check_pointer(index) ?: wait_and_survey(count, array_of_requests, &found, CALL);

	return err ? on_world(err) :
		     finish_any(count, array_of_requests, &found, index, status, CALL);
}
EXPORT_MPI(Waitany);

int PMPI_Testany(int count, MPI_Request array_of_requests[], int *index, int *flag,
		 MPI_Status *status)
{
	struct survey found;
	int err = check_output(status) ?: check_several(count, array_of_requests, status) ?:
		  check_pointer(index) ?: check_pointer(flag) ?:
		  poll_and_survey(count, array_of_requests, &found);

	if (err)
		return on_world(err);
	err = finish_any(count, array_of_requests, &found, index, status, CALL);
	*flag = !found.nr_active || *index != MPI_UNDEFINED;
	return err;
}
EXPORT_MPI(Testany);

static int finish_some(int incount, MPI_Request array_of_requests[], int *outcount,
		       int array_of_indices[], MPI_Status *array_of_statuses, bool waits,
		       const char *call)
{
	struct outcome outcome = { .statuses = array_of_statuses, .comm = MPI_COMM_WORLD };
	struct resolved_request resolved;
	struct survey found;
	int err = check_several(incount, array_of_requests, array_of_statuses) ?:
		  check_pointer(outcount) ?: check_array(array_of_indices, incount);

	if (!err)
		err = waits ? wait_and_survey(incount, array_of_requests, &found, call) :
			      poll_and_survey(incount, array_of_requests, &found);
	if (err)
		return result_on_comm(MPI_COMM_WORLD, call, err);
	for (int i = 0; (i = find_ready(incount, array_of_requests, i, &resolved)) != MPI_UNDEFINED;
	     i++) {
		array_of_indices[outcome.count] = i;
		note(&outcome, finish(resolved, next_status(&outcome), &outcome.comm), call);
	}
	*outcount = found.nr_active ? outcome.count : MPI_UNDEFINED;
	return conclude(&outcome, call);
}

int PMPI_Waitsome(int incount, MPI_Request array_of_requests[], int *outcount,
		  int array_of_indices[], MPI_Status *array_of_statuses)
{
	return finish_some(incount, array_of_requests, outcount, array_of_indices,
			   array_of_statuses, true, CALL);
}
EXPORT_MPI(Waitsome);

int PMPI_Testsome(int incount, MPI_Request array_of_requests[], int *outcount,
		  int array_of_indices[], MPI_Status *array_of_statuses)
{
	return finish_some(incount, array_of_requests, outcount, array_of_indices,
			   array_of_statuses, false, CALL);
}
EXPORT_MPI(Testsome);

static int start_all(int count, const MPI_Request array_of_requests[], const char *call)
{
	for (int i = 0; i < count; i++) {
		struct request *request = request_find(array_of_requests[i]);
		int err = request ? persistent_start(request) :
				    refuse_request(array_of_requests[i]);

		if (unlikely(err))
			return result_on_comm(comm_handle(request ? request->comm : NULL), call,
					      err);
	}
	return MPI_SUCCESS;
}

int PMPI_Start(MPI_Request *request)
{
	int err = check_running() ?: check_pointer(request);

	return err ? on_world(err) : start_all(1, request, CALL);
}
EXPORT_MPI(Start);

int PMPI_Startall(int count, MPI_Request array_of_requests[])
{
	int err = check_running() ?: check_count(count) ?: check_array(array_of_requests, count);

	return err ? on_world(err) : start_all(count, array_of_requests, CALL);
}
EXPORT_MPI(Startall);

static int receive_message(void *buf, MPI_Count count, MPI_Datatype datatype, MPI_Message *message,
			   MPI_Status *status, const char *call)
{
	static const struct data_names names = { "buf", "count", "datatype" };
	struct request *found, *request;
	MPI_Comm comm = MPI_COMM_NULL;
	MPI_Request handle;
	struct data data;
	int err = check_running() ?: check_pointer(message) ?: check_output(status) ?:
		  data_describe(&data, buf, count, datatype_find(datatype), &names) ?:
		  check_handle(found = message_find(*message), *message, "message", MPI_ERR_REQUEST,
			       "message") ?:
		  receive_matched(found, data, &request);

	if (!err) {
		*message = MPI_MESSAGE_NULL;
		handle = request_handle(request);
		err = wait_one(&handle, status, &comm, call);
	}
	return result_on_comm(comm, call, err);
}

int PMPI_Mrecv(void *buf, int count, MPI_Datatype datatype, MPI_Message *message,
	       MPI_Status *status)
{
	return receive_message(buf, count, datatype, message, status, CALL);
}
EXPORT_MPI(Mrecv);

int PMPI_Mrecv_c(void *buf, MPI_Count count, MPI_Datatype datatype, MPI_Message *message,
		 MPI_Status *status)
{
	return receive_message(buf, count, datatype, message, status, CALL);
}
EXPORT_MPI(Mrecv_c);
