// SPDX-License-Identifier: MIT
/* Creating and checking reduction operations, and applying them locally. */
#include "lib/mpi/type/op.h"

#include <stdlib.h>

#include "lib/mpi/type/format.h"
#include "lib/mpi/type/typemap.h"
#include "lib/util/cancel.h"

#define BOUNCE_BYTES 4096

#define OP_ROW(name, token)    [OP_##name] = { .named = OP_##name, .commutative = OP_##name < OP_MPI_REPLACE },
#define NAME_ROW(name, token)  [OP_##name] = #name,
#define TOKEN_ROW(name, token) [OP_##name] = &(token),

struct op named_ops[NR_NAMED_OPS] = { NAMED_OPS(OP_ROW) };
struct object_table op_table;
struct combiner combiners[NR_NAMED_TYPES][NR_NAMED_OPS];

static const char *const names[] = { NAMED_OPS(NAME_ROW) };
static const pami_data_function *const tokens[] = { NAMED_OPS(TOKEN_ROW) };

void combiners_add(const struct datatype *type)
{
	const struct format *format = type->format;

	for (enum named_op op = OP_OF_PROGRAM + 1; op < NR_NAMED_OPS; op++) {
		if (!(format->ops >> op & 1) && !is_for_one_sided(&named_ops[op]))
			continue;
		combiners[type->named][op] = (struct combiner){
			format->pami ? *format->pami : type->layout,
			format->pami || is_for_one_sided(&named_ops[op]) ?
				*tokens[op] :
				softmu_kernels[format->element][(uintptr_t)*tokens[op]],
		};
	}
}

int check_op_handle(const struct op *op)
{
	return op ? MPI_SUCCESS :
		    fail(MPI_ERR_OP, "op is a null handle, has been freed, or is no operation");
}

struct op *op_get(struct op *op)
{
	if (op && !op->named)
		object_get(&op->object);
	return op;
}

void op_put(struct op *op)
{
	if (!op || op->named || !object_put(&op->object))
		return;
	callback_destroy(&op->callback);
	table_remove(&op_table, &op->object);
}

int check_op_applies(const struct op *op, const struct datatype *type)
{
	const char *name = names[op->named];

	if (!op->named)
		return MPI_SUCCESS;
	if (is_for_one_sided(op))
		return fail(MPI_ERR_OP, "op is %s, which only one-sided calls take", name);
	if (!type->element && type->size)
		return fail(MPI_ERR_OP, "op is %s, and datatype mixes predefined types", name);
	if (type->element && !combiner_of(op, type->element)->element)
		return fail(MPI_ERR_OP, "op is %s, which does not apply to %s", name,
			    type->element->name);
	return MPI_SUCCESS;
}

/* Even the functions that take an MPI_Count get an int: MPICH's Fortran library narrows it. */
static void call_program(const struct op *op, uint64_t in, uint64_t inout, size_t count,
			 const struct datatype *type)
{
	int state = cancel_disable(); /* it may be in the middle of a collective */

	while (count) {
		size_t batch = min_size(count, INT32_MAX);

		abi_call_op(&op->callback, pointer_to(in), pointer_to(inout), (int)batch, type);
		in += batch * type->extent;
		inout += batch * type->extent;
		count -= batch;
	}
	cancel_restore(state);
}

static pami_type_t layout_for(const struct combiner *combiner, const struct data *data)
{
	return data->type ? data->type->layout : combiner->element;
}

static int combine(const struct combiner *combiner, const struct data *in, const struct data *inout)
{
	return pami_code(PAMI_Type_transform_data(in->address, layout_for(combiner, in), 0,
						  inout->address, layout_for(combiner, inout), 0,
						  in->bytes, combiner->function, NULL));
}

/* PAMI would write a pair's padding, where a derived type may have other data: it gets copies. */
static noinline int combine_padded(const struct combiner *combiner, const struct data *in,
				   const struct data *inout, struct datatype *pair)
{
	char bounce[2][BOUNCE_BYTES];
	size_t most = BOUNCE_BYTES / pair->extent;

	for (size_t done = 0; done < in->bytes; done += most * pair->size) {
		size_t count = min_size((in->bytes - done) / pair->size, most);
		struct data source = data_in(bounce[0], count, pair);
		struct data target = data_in(bounce[1], count, pair);
		struct data whole_source = data_of(bounce[0], count * pair->extent);
		struct data whole_target = data_of(bounce[1], count * pair->extent);
		int err;

		data_copy(&source, 0, in, done, source.bytes);
		data_copy(&target, 0, inout, done, target.bytes);
		err = combine(combiner, &whole_source, &whole_target);
		if (err)
			return err;
		data_copy(inout, done, &target, 0, target.bytes);
	}
	return MPI_SUCCESS;
}

int op_combine(const struct op *op, const struct data *in, const struct data *inout,
	       struct datatype *element)
{
	if (!in->bytes)
		return MPI_SUCCESS;
	if (element->size != element->extent)
		return combine_padded(combiner_of(op, element), in, inout, element);
	return combine(combiner_of(op, element), in, inout);
}

int op_apply(struct op *op, const void *in, void *inout, size_t count, struct datatype *type)
{
	struct data source = data_in(in, count, type), target = data_in(inout, count, type);

	if (op->named)
		return op_combine(op, &source, &target, type->element);
	call_program(op, address_of(in), address_of(inout), count, type);
	return MPI_SUCCESS;
}

/* The program's function runs on the CPU, so it gets copies of what is on a device. */
static noinline int apply_to_copies(struct op *op, const struct data *in, const struct data *inout,
				    size_t count, struct datatype *type)
{
	int64_t low;
	size_t span = datatype_span(type, count, &low);
	char *copies = reallocarray(NULL, 2, span);
	uint64_t origin = address_of(copies) - low;
	struct data source = data_in(pointer_to(origin), count, type);
	struct data target = data_in(pointer_to(origin + span), count, type);

	if (!copies)
		return fail_memory();
	data_copy(&source, 0, in, 0, in->bytes);
	data_copy(&target, 0, inout, 0, in->bytes);
	call_program(op, origin, origin + span, count, type);
	data_copy(inout, 0, &target, 0, in->bytes);
	free(copies);
	return MPI_SUCCESS;
}

int op_reduce_local(struct op *op, const void *in, void *inout, size_t count, struct datatype *type)
{
	struct data source, target;
	int err = check_type(type, "datatype") ?: check_op_applies(op, type) ?:
		  data_find(&source, in, count, type) ?: data_find(&target, inout, count, type);

	if (err)
		return err;
	if (source.bytes && in == inout)
		return fail(MPI_ERR_BUFFER, "inbuf and inoutbuf are the same");
	if (op->named)
		return op_combine(op, &source, &target, type->element);
	if (data_is_on_device(&source) || data_is_on_device(&target))
		return apply_to_copies(op, &source, &target, count, type);
	return op_apply(op, in, inout, count, type);
}

int op_create(struct callback callback, bool commutes, struct op **op)
{
	*op = table_add(&op_table, sizeof(**op), KIND_OP);
	if (!*op)
		return fail_memory();
	(*op)->commutative = commutes;
	(*op)->callback = callback;
	return MPI_SUCCESS;
}

int op_free(struct op *op)
{
	if (op->named)
		return fail(MPI_ERR_OP, "op is predefined");
	if (!object_put_user(&op->object))
		return fail(MPI_ERR_OP, "op has been freed already");
	op_put(op);
	return MPI_SUCCESS;
}
