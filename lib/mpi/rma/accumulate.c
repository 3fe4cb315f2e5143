// SPDX-License-Identifier: MIT
/*
 * Accumulates and the atomic calls. What makes them atomic, from every origin, is a lock in the
 * target's struct control: we take it ourselves where the window is mapped, and elsewhere PAMI
 * does.
 *
 * A few elements are unknown to PAMI. Those have a second lock, which the origin takes from any
 * distance, and holds over a get and a put. Different elements need not be atomic with each other.
 */
#include <stdlib.h>
#include <string.h>

#include "lib/mpi/rma/accumulate.h"
#include "lib/mpi/type/format.h"

#define EMULATING offsetof(struct control, emulating)

struct accumulate {
	struct target_buffer remote;
	struct data source, result; /* of no bytes where the call has none */
	size_t bytes;		    /* of the target, that take part */
	const void *compare;	    /* or NULL */
	struct op *op;
	struct datatype *element;
	struct combiner combiner;
};

static int lock_for_emulation(struct target *target, const char *call)
{
	struct word_wait wait = { 0 };

	for (;;) {
		uint64_t holder = 0;
		int err = target_compare_swap(target, EMULATING, process.task + 1, &holder, call);

		if (err || !holder)
			return err;
		err = word_wait_pause(&wait, target->window);
		if (err)
			return err;
	}
}

static bool compare_fails(const struct accumulate *work, const void *found)
{
	return work->compare && memcmp(found, work->compare, work->bytes) != 0;
}

static int combine_chunk(const struct accumulate *work, const struct data *to, size_t done,
			 size_t bytes)
{
	const struct data *from = &work->source;
	uint64_t found;

	if (work->result.bytes)
		data_copy(&work->result, done, to, done, bytes);
	if (work->compare)
		data_copy((struct data[]){ data_of(&found, bytes) }, 0, to, 0, bytes);
	if (done >= from->bytes || compare_fails(work, &found))
		return MPI_SUCCESS;
	return pami_code(
		PAMI_Type_transform_data(from->address, data_layout(from), done, to->address,
					 to->type ? to->type->layout : work->combiner.element, done,
					 min_size(bytes, from->bytes - done),
					 work->combiner.function, NULL));
}

static int apply_mapped(const struct accumulate *work)
{
	struct target *target = work->remote.target;
	uint64_t *lock = &target->mapped_control->accumulating;
	struct data mapped = mapped_data(&work->remote);
	int err = MPI_SUCCESS;

	for (size_t done = 0, part; !err && done < work->bytes; done += part) {
		int dead_holder = accumulate_lock(lock, process.task);

		part = min_size(work->bytes - done, ACCUMULATE_LOCKED_BYTES);
		if (likely(dead_holder < 0))
			err = combine_chunk(work, &mapped, done, part);
		else
			err = fail(MPI_ERR_OTHER, "task %d has died in the middle of an accumulate",
				   dead_holder);
		accumulate_unlock(lock);
	}
	return err;
}

static int start_in_pami(const void *argument, pami_event_function done_fn, void *cookie)
{
	const struct accumulate *work = argument;
	const struct target *target = work->remote.target;
	struct vci *vci = target->window->comm->vci;
	pamix_accumulate_t accumulate = {
		.rma = { .dest = vci_endpoint(vci, target->task),
			 .bytes = work->bytes,
			 .cookie = cookie,
			 .done_fn = done_fn },
		.addr = { work->source.address, work->remote.data.address },
		.type = { data_layout(&work->source), data_layout(&work->remote.data) },
		.element = work->combiner.element,
		.function = work->combiner.function,
		.result = work->result.type ? ((struct rma_operation *)cookie)->packed :
					      work->result.address,
		.test = work->compare,
		.lock = &target->control->accumulating,
	};

	return pami_code(PAMIX_Accumulate(vci->context, &accumulate));
}

/* The emulation lock is held. @old and @operand are arrays of elements. */
static int emulate_locked(const struct accumulate *work, void *old, void *operand, const char *call)
{
	size_t count = work->source.bytes / work->element->size;
	struct data found = data_in(old, work->bytes / work->element->size, work->element);
	struct data update = data_in(operand, count, work->element);
	int err = target_move(work->remote.target, GET, &found, &work->remote.data, call);

	if (err)
		return err;
	data_copy(&work->result, 0, &found, 0, work->result.bytes);
	if (!count || compare_fails(work, old))
		return MPI_SUCCESS;
	data_copy(&update, 0, &work->source, 0, update.bytes);
	if (work->op->named != OP_MPI_REPLACE)
		err = op_apply(work->op, old, operand, count, work->element);
	return err ?: target_move(work->remote.target, PUT, &update, &work->remote.data, call);
}

static int emulate(const struct accumulate *work, const char *call)
{
	size_t array_bytes = work->bytes / work->element->size * work->element->extent;
	struct target *target = work->remote.target;
	uint64_t self = process.task + 1;
	char *arrays = calloc(2, array_bytes);
	int err = arrays ? lock_for_emulation(target, call) : fail_memory();

	if (!err) {
		err = emulate_locked(work, arrays, arrays + array_bytes, call);
		err = target_compare_swap(target, EMULATING, 0, &self, call) ?: err;
	}
	free(arrays);
	return err;
}

/* Whether PAMI has the element, with no padding. */
static bool pami_has(const struct datatype *element)
{
	return element->format->pami && element->size == element->extent;
}

static int execute(struct accumulate *work, struct request **request, const char *call)
{
	struct target *target = work->remote.target;
	struct accumulate fetch;

	if (!work->bytes)
		return operation_complete_now(request);
	if (!pami_has(work->element))
		return emulate(work, call) ?: operation_complete_now(request);
	if (target->mapped)
		return apply_mapped(work) ?: operation_complete_now(request);
	if (!work->source.bytes || work->source.bytes == work->bytes)
		return operation_start(target, start_in_pami, work, &work->result, request, call);
	/* The source is shorter than the result: fetch all of that, and then its part again. */
	fetch = *work;
	fetch.combiner.function = PAMI_DATA_NOOP;
	work->bytes = work->source.bytes;
	work->result.bytes = work->bytes;
	return operation_start(target, start_in_pami, &fetch, &fetch.result, NULL, call) ?:
	       target_flush(target, call) ?:
	       operation_start(target, start_in_pami, work, &work->result, request, call);
}

static int check_element(const struct accumulate *work, const struct data *data,
			 const struct datatype *type, const char *argument)
{
	if (!data->bytes || (type->element && type->element->format == work->element->format))
		return MPI_SUCCESS;
	return fail(MPI_ERR_TYPE, "%s and target_datatype are not made of the same predefined type",
		    argument);
}

/* Checks the operation and the lengths, and picks the combiner. @fetches means it has a result. */
static int prepare_accumulate(struct accumulate *work, struct op *op, bool fetches)
{
	size_t target_bytes = work->remote.data.bytes;

	if (!op->named || (op->named == OP_MPI_NO_OP && !fetches))
		return fail(MPI_ERR_OP, "op is not one that an accumulate takes");
	if (work->source.bytes > target_bytes || (fetches && work->result.bytes < target_bytes))
		return fail(MPI_ERR_TRUNCATE,
			    "the target has %zu bytes, the origin %zu, the result %zu",
			    target_bytes, work->source.bytes, work->result.bytes);
	work->op = op;
	work->bytes = fetches ? target_bytes : work->source.bytes;
	work->result.bytes = fetches ? target_bytes : 0;
	work->element = work->remote.type->element;
	if (!work->bytes)
		return MPI_SUCCESS;
	if (!work->element)
		return fail(MPI_ERR_TYPE, "target_datatype mixes predefined types");
	work->combiner = *combiner_of(op, work->element);
	if (!work->combiner.element)
		return check_op_applies(op, work->element) ?: fail(MPI_ERR_OP, "op does not apply");
	if (!work->source.bytes)
		work->combiner.function = PAMI_DATA_NOOP;
	return MPI_SUCCESS;
}

int rma_accumulate(const struct origin_arguments *origin, const struct target_arguments *target,
		   struct op *op, struct request **request, const char *call)
{
	struct accumulate work = { .source = origin->source, .compare = origin->compare };
	int err = read_remote(&work.remote, target, request, call);

	if (!err && !work.remote.target)
		return operation_complete_now(request);
	if (origin->result)
		work.result = *origin->result;
	return err ?: check_op_handle(op) ?: prepare_accumulate(&work, op, origin->result) ?:
	       check_element(&work, &work.source, origin->source_type, "origin_datatype") ?:
	       check_element(&work, &work.result, origin->result_type, "result_datatype") ?:
	       execute(&work, request, call);
}

static int check_predefined(const struct datatype *type, bool is_compared)
{
	if (!type->predefined)
		return fail(MPI_ERR_TYPE, "datatype is not predefined");
	/* Only integers, logicals and bytes may be compared: the types with MPI_BOR or MPI_LOR. */
	if (is_compared && !combiner_of(&named_ops[OP_MPI_BOR], type->element)->element &&
	    !combiner_of(&named_ops[OP_MPI_LOR], type->element)->element)
		return fail(MPI_ERR_TYPE, "datatype is %s, which cannot be compared", type->name);
	return MPI_SUCCESS;
}

int rma_accumulate_one(const void *operand, const void *compare, void *result,
		       const struct target_arguments *target, struct op *op, const char *call)
{
	static const struct data_names names[] = { { "origin_addr", "count", "datatype" },
						   { "result_addr", "count", "datatype" } };
	struct datatype *type = target->type;
	_Alignas(16) char on_host[16]; /* the widest type that can be compared */
	struct data fetched;
	struct origin_arguments origin = { data_of(NULL, 0), type, &fetched, type, compare };
	int err = check_predefined(type, compare);

	if (!err && compare && unlikely(process.has_gpu)) {
		struct data given;

		err = data_find(&given, compare, 1, type);
		data_copy((struct data[]){ data_of(on_host, given.bytes) }, 0, &given, 0,
			  given.bytes);
		origin.compare = on_host;
	}
	if (!err && op != &named_ops[OP_MPI_NO_OP])
		err = data_describe(&origin.source, operand, 1, type, &names[0]);
	return err ?: data_describe(&fetched, result, 1, type, &names[1]) ?:
	       rma_accumulate(&origin, target, op, NULL, call);
}

int fetch_and_add_remotely(struct target *target, uint64_t offset, const void *operand,
			   void *result, size_t bytes, const char *call)
{
	struct accumulate work;

	/* Set only what start_in_pami() reads. Sums wrap, so the sign makes no difference. */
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
