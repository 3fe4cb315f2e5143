// SPDX-License-Identifier: MIT
/*
 * Accumulates and the atomic calls. What makes them atomic, from every origin, is a lock in the
 * target's struct control: we take it ourselves where the window is mapped, and elsewhere PAMI does.
 *
 * A few elements are unknown to PAMI. Those have a second lock, which the origin takes from any
 * distance, and holds over a get and a put. Different elements need not be atomic with each other.
 */
#include <stdlib.h>
#include <string.h>

#include "lib/mpi/rma/put_get.h"
#include "lib/mpi/type/format.h"

/* Others get the lock after this much. Every element's size and extent that PAMI has divides it. */
#define TURN_BYTES (64 << 10)

#define ACCUMULATING offsetof(struct control, accumulating)
#define EMULATING    offsetof(struct control, emulating)

struct accumulate {
	struct remote remote;
	struct data source, result; /* of no bytes where the call has none */
	size_t bytes;		    /* of the target, that take part */
	const void *compare;	    /* or NULL */
	MPI_Op op;
	struct datatype *element;
	struct combiner combiner;
};

static always_inline bool try_lock(uint64_t *lock)
{
	uint64_t unlocked = 0;

	return try_cmpxchg(lock, &unlocked, process.task + 1); /* LOCK, pairs with UNLOCK */
}

static always_inline void unlock(uint64_t *lock)
{
	smp_store_release(lock, 0); /* UNLOCK, pairs with LOCK here and in PAMI */
}

static int lock_word(struct target *target, size_t word, const char *call)
{
	struct backoff backoff = { 0 };

	for (;;) {
		uint64_t holder = 0;
		int err = target_exchange(target, word, process.task + 1, &holder, call);

		if (err || !holder)
			return err;
		err = back_off(&backoff, target->window);
		if (err)
			return err;
	}
}

static bool compare_fails(const struct accumulate *work, const void *found)
{
	return work->compare && memcmp(found, work->compare, work->bytes) != 0;
}

static int combine_turn(const struct accumulate *work, const struct data *to, size_t done,
			size_t bytes)
{
	const struct data *from = &work->source;

	if (work->result.bytes)
		data_copy(&work->result, done, to, done, bytes);
	if (done >= from->bytes || compare_fails(work, to->address))
		return MPI_SUCCESS;
	return pami_code(
		PAMI_Type_transform_data(from->address, data_layout(from), done, to->address,
					 to->type ? to->type->layout : work->combiner.element, done,
					 min_size(bytes, from->bytes - done),
					 work->combiner.function, NULL));
}

static int apply_here(const struct accumulate *work, const char *call)
{
	struct target *target = work->remote.target;
	struct data mapped = mapped_data(&work->remote);
	int err = MPI_SUCCESS;

	for (size_t done = 0; !err && done < work->bytes; done += TURN_BYTES) {
		err = lock_word(target, ACCUMULATING, call);
		if (err)
			return err;
		err = combine_turn(work, &mapped, done, min_size(work->bytes - done, TURN_BYTES));
		unlock(&target->mapped_control->accumulating);
	}
	return err;
}

static int start_in_pami(const void *argument, pami_event_function done_fn, void *cookie)
{
	const struct accumulate *work = argument;
	const struct target *target = work->remote.target;
	struct channel *channel = target->window->comm->channel;
	pamix_accumulate_t accumulate = {
		.rma = { .dest = channel_endpoint(channel, target->task),
			 .bytes = work->bytes,
			 .cookie = cookie,
			 .done_fn = done_fn },
		.addr = { work->source.address, work->remote.data.address },
		.type = { data_layout(&work->source), data_layout(&work->remote.data) },
		.element = work->combiner.element,
		.function = work->combiner.function,
		.result = work->result.type ? ((struct operation *)cookie)->packed :
					      work->result.address,
		.test = work->compare,
		.lock = &target->control->accumulating,
	};

	return pami_code(PAMIX_Accumulate(channel->context, &accumulate));
}

/* With the lock. @old and @operand are arrays of elements. */
static int emulate_locked(const struct accumulate *work, void *old, void *operand, const char *call)
{
	size_t count = work->source.bytes / work->element->size;
	struct data found = data_in(old, work->bytes / work->element->size, work->element);
	struct data update = data_in(operand, count, work->element);
	struct op *op;
	int err = target_move(work->remote.target, GET, &found, &work->remote.data, call);

	if (err)
		return err;
	data_copy(&work->result, 0, &found, 0, work->result.bytes);
	if (!count || compare_fails(work, old))
		return MPI_SUCCESS;
	data_copy(&update, 0, &work->source, 0, update.bytes);
	if (work->op != MPI_REPLACE)
		err = op_lookup(work->op, &op) ?: op_apply(op, old, operand, count, work->element);
	return err ?: target_move(work->remote.target, PUT, &update, &work->remote.data, call);
}

static int emulate(const struct accumulate *work, const char *call)
{
	size_t array_bytes = work->bytes / work->element->size * work->element->extent;
	struct target *target = work->remote.target;
	uint64_t self = process.task + 1;
	char *arrays = calloc(2, array_bytes);
	int err = arrays ? lock_word(target, EMULATING, call) : fail_memory();

	if (!err) {
		err = emulate_locked(work, arrays, arrays + array_bytes, call);
		err = target_exchange(target, EMULATING, 0, &self, call) ?: err;
	}
	free(arrays);
	return err;
}

/* Whether PAMI has the element, with no padding, and every operation on it. */
static bool pami_has(const struct datatype *element)
{
	bool has = element->format->pami && element->size == element->extent;

	for (size_t place = 0; place < NR_OP_PLACES; place++)
		has &= !element->format->own[place];
	return has;
}

static int carry_out(struct accumulate *work, MPI_Request *handle, const char *call)
{
	struct target *target = work->remote.target;
	struct accumulate fetch;

	if (!work->bytes)
		return operation_is_over(handle);
	if (!pami_has(work->element))
		return emulate(work, call) ?: operation_is_over(handle);
	if (target->mapped)
		return apply_here(work, call) ?: operation_is_over(handle);
	if (!work->source.bytes || work->source.bytes == work->bytes)
		return operation_start(target, start_in_pami, work, &work->result, handle, call);
	/* The source is shorter than the result: fetch all of that, and then its part again. */
	fetch = *work;
	fetch.combiner.function = PAMI_DATA_NOOP;
	work->bytes = work->source.bytes;
	work->result.bytes = work->bytes;
	return operation_start(target, start_in_pami, &fetch, &fetch.result, NULL, call) ?:
	       target_flush(target, call) ?:
	       operation_start(target, start_in_pami, work, &work->result, handle, call);
}

static int check_element(const struct accumulate *work, const struct data *data,
			 MPI_Datatype handle, const char *argument)
{
	struct datatype *type;

	if (!data->bytes || datatype_lookup(handle, argument, &type) ||
	    (type->element && type->element->format == work->element->format))
		return MPI_SUCCESS;
	return fail(MPI_ERR_TYPE, "%s and target_datatype are not made of the same predefined type",
		    argument);
}

/* For a call whose buffers have been read. @fetches says whether it has a result. */
static int settle(struct accumulate *work, MPI_Op op, bool fetches)
{
	size_t room = work->remote.data.bytes;
	struct op *found;
	int err = op_lookup(op, &found);

	if (err)
		return err;
	if (!found->predefined || (op == MPI_NO_OP && !fetches))
		return fail(MPI_ERR_OP, "op is not one that an accumulate takes");
	if (work->source.bytes > room || (fetches && work->result.bytes < room))
		return fail(MPI_ERR_TRUNCATE,
			    "the target has %zu bytes, the origin %zu, the result %zu", room,
			    work->source.bytes, work->result.bytes);
	work->op = op;
	work->bytes = fetches ? room : work->source.bytes;
	work->result.bytes = fetches ? room : 0;
	work->element = work->remote.type->element;
	if (!work->bytes)
		return MPI_SUCCESS;
	if (!work->element)
		return fail(MPI_ERR_TYPE, "target_datatype mixes predefined types");
	if (!op_combiner(op, work->element->object.handle, &work->combiner))
		return op_check(found, work->element) ?: fail(MPI_ERR_OP, "op does not apply");
	if (!work->source.bytes)
		work->combiner.function = PAMI_DATA_NOOP;
	return MPI_SUCCESS;
}

/* The buffers of the most general call. */
struct buffers {
	const void *origin_addr;
	int origin_count;
	MPI_Datatype origin_datatype;
	bool fetches;
	void *result_addr;
	int result_count;
	MPI_Datatype result_datatype;
	const void *compare;
};

static int read_buffers(struct accumulate *work, const struct buffers *buffers, MPI_Op op)
{
	static const struct data_names origin = { "origin_addr", "origin_count",
						  "origin_datatype" };
	static const struct data_names result = { "result_addr", "result_count",
						  "result_datatype" };
	int err = MPI_SUCCESS;

	if (op != MPI_NO_OP)
		err = data_describe(&work->source, buffers->origin_addr, buffers->origin_count,
				    buffers->origin_datatype, &origin);
	if (!err && buffers->fetches)
		err = data_describe(&work->result, buffers->result_addr, buffers->result_count,
				    buffers->result_datatype, &result);
	return err;
}

static noinline int accumulate(const struct buffers *buffers, int rank, MPI_Aint disp, int count,
			       MPI_Datatype datatype, MPI_Op op, MPI_Win win, MPI_Request *handle,
			       const char *call)
{
	struct accumulate work = { .compare = buffers->compare };
	struct window *window;
	int err = window_lookup(win, &window) ?: read_buffers(&work, buffers, op) ?:
		  read_remote(&work.remote, window, rank, disp, count, datatype, handle, call);

	if (!err && !work.remote.target)
		return operation_is_over(handle);
	err = err ?: settle(&work, op, buffers->fetches) ?:
	      check_element(&work, &work.source, buffers->origin_datatype, "origin_datatype") ?:
	      check_element(&work, &work.result, buffers->result_datatype, "result_datatype") ?:
	      carry_out(&work, handle, call);
	return result_on_window(win, call, err);
}

int PMPI_Accumulate(const void *origin_addr, int origin_count, MPI_Datatype origin_datatype,
		    int target_rank, MPI_Aint target_disp, int target_count,
		    MPI_Datatype target_datatype, MPI_Op op, MPI_Win win)
{
	struct buffers buffers = { origin_addr, origin_count, origin_datatype, .fetches = false };

	return accumulate(&buffers, target_rank, target_disp, target_count, target_datatype, op,
			  win, NULL, __func__);
}
EXPORT_MPI(Accumulate);

int PMPI_Raccumulate(const void *origin_addr, int origin_count, MPI_Datatype origin_datatype,
		     int target_rank, MPI_Aint target_disp, int target_count,
		     MPI_Datatype target_datatype, MPI_Op op, MPI_Win win, MPI_Request *request)
{
	struct buffers buffers = { origin_addr, origin_count, origin_datatype, .fetches = false };

	return on_window(win, check_pointer(request)) ?:
	       accumulate(&buffers, target_rank, target_disp, target_count, target_datatype, op,
			  win, request, __func__);
}
EXPORT_MPI(Raccumulate);

int PMPI_Get_accumulate(const void *origin_addr, int origin_count, MPI_Datatype origin_datatype,
			void *result_addr, int result_count, MPI_Datatype result_datatype,
			int target_rank, MPI_Aint target_disp, int target_count,
			MPI_Datatype target_datatype, MPI_Op op, MPI_Win win)
{
	struct buffers buffers = { origin_addr, origin_count, origin_datatype, true,
				   result_addr, result_count, result_datatype, NULL };

	return accumulate(&buffers, target_rank, target_disp, target_count, target_datatype, op,
			  win, NULL, __func__);
}
EXPORT_MPI(Get_accumulate);

int PMPI_Rget_accumulate(const void *origin_addr, int origin_count, MPI_Datatype origin_datatype,
			 void *result_addr, int result_count, MPI_Datatype result_datatype,
			 int target_rank, MPI_Aint target_disp, int target_count,
			 MPI_Datatype target_datatype, MPI_Op op, MPI_Win win, MPI_Request *request)
{
	struct buffers buffers = { origin_addr, origin_count, origin_datatype, true,
				   result_addr, result_count, result_datatype, NULL };

	return on_window(win, check_pointer(request)) ?:
	       accumulate(&buffers, target_rank, target_disp, target_count, target_datatype, op,
			  win, request, __func__);
}
EXPORT_MPI(Rget_accumulate);

static int check_predefined(MPI_Datatype datatype, bool is_compared)
{
	struct combiner unused;
	struct datatype *type;
	int err = datatype_lookup(datatype, "datatype", &type);

	if (!err && !type->predefined)
		return fail(MPI_ERR_TYPE, "datatype is not predefined");
	/* Integers, logicals and bytes are those that have bits or truth. */
	if (!err && is_compared && !op_combiner(MPI_BOR, datatype, &unused) &&
	    !op_combiner(MPI_LOR, datatype, &unused))
		return fail(MPI_ERR_TYPE, "datatype is %s, which cannot be compared", type->name);
	return err;
}

static noinline int accumulate_one(const void *origin_addr, const void *compare, void *result_addr,
				   MPI_Datatype datatype, int rank, MPI_Aint disp, MPI_Op op,
				   MPI_Win win, const char *call)
{
	struct buffers buffers = {
		origin_addr, 1, datatype, true, result_addr, 1, datatype, compare
	};

	return result_on_window(win, call,
				check_running() ?: check_predefined(datatype, compare)) ?:
	       accumulate(&buffers, rank, disp, 1, datatype, op, win, NULL, call);
}

static always_inline bool is_counter_type(MPI_Datatype datatype)
{
	switch (datatype) {
	case MPI_INT:
	case MPI_UNSIGNED:
	case MPI_LONG:
	case MPI_UNSIGNED_LONG:
	case MPI_LONG_LONG:
	case MPI_UNSIGNED_LONG_LONG:
	case MPI_INT32_T:
	case MPI_UINT32_T:
	case MPI_INT64_T:
	case MPI_UINT64_T:
		return true;
	default:
		return false;
	}
}

/* @bytes is a constant. */
static always_inline void fetch_and_add(void *word, const void *operand, void *result, size_t bytes)
{
	uint64_t wide[2];
	uint32_t narrow[2];

	if (bytes == sizeof(*wide)) {
		memcpy(&wide[0], word, bytes);
		memcpy(&wide[1], operand, bytes);
		wide[1] += wide[0];
		memcpy(word, &wide[1], bytes);
		memcpy(result, &wide[0], bytes);
	} else {
		memcpy(&narrow[0], word, bytes);
		memcpy(&narrow[1], operand, bytes);
		narrow[1] += narrow[0];
		memcpy(word, &narrow[1], bytes);
		memcpy(result, &narrow[0], bytes);
	}
}

static noinline int fetch_and_add_remotely(struct target *target, uint64_t offset,
					   const void *operand, void *result, size_t bytes,
					   const char *call)
{
	struct accumulate work;

	/* No more than start_in_pami() reads. Sums wrap, so the sign makes no difference. */
	work.remote.target = target;
	work.remote.data = data_of(pointer_to(target->base + offset), bytes);
	work.source = data_of(operand, bytes);
	work.result = data_of(result, bytes);
	work.bytes = bytes;
	work.compare = NULL;
	work.combiner.element = bytes == sizeof(int) ? PAMI_TYPE_UNSIGNED_INT :
						       PAMI_TYPE_UNSIGNED_LONG;
	work.combiner.function = PAMI_DATA_SUM;
	return operation_start(target, start_in_pami, &work, NULL, NULL, call);
}

int PMPI_Fetch_and_op(const void *origin_addr, void *result_addr, MPI_Datatype datatype,
		      int target_rank, MPI_Aint target_disp, MPI_Op op, MPI_Win win)
{
	size_t bytes = builtin_type_size(datatype);
	struct target *target = NULL;
	uint64_t offset = 0;
	char *word;

	/* Shared counters are what most programs have this call for. */
	if (likely(op == MPI_SUM && is_counter_type(datatype) && (intptr_t)origin_addr > 0 &&
		   (intptr_t)result_addr > 0))
		target = find_quickly(win, target_rank, target_disp, bytes, &offset);
	if (target && unlikely(!target->mapped) && target->window->flavor != MPI_WIN_FLAVOR_DYNAMIC)
		return on_window(win, fetch_and_add_remotely(target, offset, origin_addr,
							     result_addr, bytes, __func__));
	if (unlikely(!target || !target->mapped ||
		     !try_lock(&target->mapped_control->accumulating)))
		return accumulate_one(origin_addr, NULL, result_addr, datatype, target_rank,
				      target_disp, op, win, __func__);
	word = target->mapped + offset;
	if (bytes == sizeof(uint64_t))
		fetch_and_add(word, origin_addr, result_addr, sizeof(uint64_t));
	else
		fetch_and_add(word, origin_addr, result_addr, sizeof(uint32_t));
	unlock(&target->mapped_control->accumulating);
	return keep_up_progress();
}
EXPORT_MPI(Fetch_and_op);

int PMPI_Compare_and_swap(const void *origin_addr, const void *compare_addr, void *result_addr,
			  MPI_Datatype datatype, int target_rank, MPI_Aint target_disp, MPI_Win win)
{
	return on_window(win, check_pointer(compare_addr)) ?:
	       accumulate_one(origin_addr, compare_addr, result_addr, datatype, target_rank,
			      target_disp, MPI_REPLACE, win, __func__);
}
EXPORT_MPI(Compare_and_swap);
