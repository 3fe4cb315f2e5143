// SPDX-License-Identifier: MIT
#include "lib/mpi/type/op.h"

#include "lib/mpi/runtime/process.h"
#include "lib/mpi/type/format.h"
#include "lib/mpi/type/typemap.h"
#include "lib/util/cancel.h"

#define STAGE_BYTES 4096

#define PREDEFINED(op, commutes, token) \
	[OP_PLACE(op)] = { { { .handle = (op) }, true, .commutative = (commutes) }, #op, &(token) }

static struct predefined_op {
	struct op op;
	const char *name;
	const pami_data_function *token;
} predefined_ops[NR_OP_PLACES] = {
	PREDEFINED(MPI_MAX, true, PAMI_DATA_MAX),
	PREDEFINED(MPI_MIN, true, PAMI_DATA_MIN),
	PREDEFINED(MPI_SUM, true, PAMI_DATA_SUM),
	PREDEFINED(MPI_PROD, true, PAMI_DATA_PROD),
	PREDEFINED(MPI_LAND, true, PAMI_DATA_LAND),
	PREDEFINED(MPI_BAND, true, PAMI_DATA_BAND),
	PREDEFINED(MPI_LOR, true, PAMI_DATA_LOR),
	PREDEFINED(MPI_BOR, true, PAMI_DATA_BOR),
	PREDEFINED(MPI_LXOR, true, PAMI_DATA_LXOR),
	PREDEFINED(MPI_BXOR, true, PAMI_DATA_BXOR),
	PREDEFINED(MPI_MINLOC, true, PAMI_DATA_MINLOC),
	PREDEFINED(MPI_MAXLOC, true, PAMI_DATA_MAXLOC),
	PREDEFINED(MPI_REPLACE, false, PAMI_DATA_COPY),
	PREDEFINED(MPI_NO_OP, false, PAMI_DATA_NOOP),
};

static struct table ops;

/* By the places of a named type and of an operation. No .element: they do not go together. */
static struct combiner combiners[NR_NAMED_TYPES][NR_OP_PLACES];

static bool is_predefined(MPI_Op handle)
{
	return handle >= MPI_MAX && handle <= MPI_NO_OP;
}

static bool is_for_one_sided(MPI_Op handle)
{
	return handle == MPI_REPLACE || handle == MPI_NO_OP;
}

static struct combiner *combiner_of(MPI_Op op, const struct datatype *named)
{
	return &combiners[named - named_types][OP_PLACE(op)];
}

void combiners_add(const struct datatype *type)
{
	const struct format *format = type->format;

	for (MPI_Op op = MPI_MAX; op <= MPI_NO_OP; op++) {
		if (!(format->ops >> OP_PLACE(op) & 1) && !is_for_one_sided(op))
			continue;
		*combiner_of(op, type) = (struct combiner){
			format->pami ? *format->pami : type->layout,
			format->own[OP_PLACE(op)] ?: *predefined_ops[OP_PLACE(op)].token,
		};
	}
}

/* The named type behind one of Fortran's kinds, or NULL. */
static noinline const struct datatype *kind_element(MPI_Datatype handle)
{
	const struct datatype *type = datatype_find(handle);

	return type && type->predefined ? type->element : NULL;
}

bool op_combiner(MPI_Op op, MPI_Datatype type, struct combiner *combiner)
{
	const struct datatype *named = named_type(type) ?: kind_element(type);

	if (unlikely(!named || !is_predefined(op)))
		return false;
	*combiner = *combiner_of(op, named);
	return combiner->element;
}

int op_lookup(MPI_Op handle, struct op **op)
{
	*op = is_predefined(handle) ? &predefined_ops[OP_PLACE(handle)].op :
				      table_find(&ops, sizeof(**op), handle);
	return *op ? MPI_SUCCESS : fail_handle(MPI_ERR_OP, "op", handle, "operation");
}

struct op *op_hold(struct op *op)
{
	if (op && !op->predefined)
		object_hold(&op->object);
	return op;
}

void op_drop(struct op *op)
{
	if (!op || op->predefined || !object_drop(&op->object))
		return;
	extra_state_destroy(&op->function.state);
	table_remove(&ops, &op->object);
}

int op_check(const struct op *op, const struct datatype *type)
{
	MPI_Op handle = op->object.handle;
	const char *name;

	if (!op->predefined)
		return MPI_SUCCESS;
	name = predefined_ops[OP_PLACE(handle)].name;
	if (is_for_one_sided(handle))
		return fail(MPI_ERR_OP, "op is %s, which only one-sided calls take", name);
	if (!type->element && type->size)
		return fail(MPI_ERR_OP, "op is %s, and datatype mixes predefined types", name);
	if (type->element && !combiner_of(handle, type->element)->element)
		return fail(MPI_ERR_OP, "op is %s, which does not apply to %s", name,
			    type->element->name);
	return MPI_SUCCESS;
}

static void call_function(const struct user_function *function, void *in, void *inout, int count,
			  MPI_Datatype type)
{
	if (function->proxy)
		function->proxy(in, inout, count, type, function->plain);
	else if (function->plain)
		function->plain(in, inout, &count, &type);
	else if (function->large)
		function->large(in, inout, &(MPI_Count){ count }, &type);
	else
		function->stateful(in, inout, count, type, function->state.pointer);
}

/* Even the functions that take an MPI_Count get an int: MPICH's Fortran library narrows it. */
static void call_program(const struct op *op, uint64_t in, uint64_t inout, size_t count,
			 const struct datatype *type)
{
	int state = cancel_disable(); /* a collective calls it with its channel locked */

	while (count) {
		size_t batch = min_size(count, INT32_MAX);

		call_function(&op->function, pointer_to(in), pointer_to(inout), (int)batch,
			      type->object.handle);
		in += batch * type->extent;
		inout += batch * type->extent;
		count -= batch;
	}
	cancel_restore(state);
}

/* Both sides have one layout. */
static int combine(const struct combiner *combiner, const struct data *in, const struct data *inout)
{
	pami_type_t layout = in->type ? in->type->layout : combiner->element;

	return pami_code(PAMI_Type_transform_data(in->address, layout, 0, inout->address, layout, 0,
						  in->bytes, combiner->function, NULL));
}

/* PAMI would write a pair's padding, where a derived type may have other data: it gets copies. */
static noinline int combine_padded(const struct combiner *combiner, const struct data *in,
				   const struct data *inout, struct datatype *pair)
{
	char stages[2][STAGE_BYTES];
	size_t most = STAGE_BYTES / pair->extent;

	for (size_t done = 0; done < in->bytes; done += most * pair->size) {
		size_t count = min_size((in->bytes - done) / pair->size, most);
		struct data source = data_in(stages[0], count, pair);
		struct data target = data_in(stages[1], count, pair);
		struct data whole_source = data_of(stages[0], count * pair->extent);
		struct data whole_target = data_of(stages[1], count * pair->extent);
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

int op_apply(struct op *op, const void *in, void *inout, size_t count, struct datatype *type)
{
	struct data source = data_in(in, count, type), target = data_in(inout, count, type);
	const struct combiner *combiner;

	if (!op->predefined)
		call_program(op, address_of(in), address_of(inout), count, type);
	if (!op->predefined || !source.bytes)
		return MPI_SUCCESS;
	combiner = combiner_of(op->object.handle, type->element);
	if (type->element->size != type->element->extent)
		return combine_padded(combiner, &source, &target, type->element);
	return combine(combiner, &source, &target);
}

int PMPI_Reduce_local(const void *inbuf, void *inoutbuf, int count, MPI_Datatype datatype,
		      MPI_Op op)
{
	struct datatype *type;
	struct data data;
	struct op *found;
	int err = datatype_lookup(datatype, "datatype", &type) ?:
		  check_data(&data, inbuf, count, datatype) ?:
		  check_data(&data, inoutbuf, count, datatype) ?: op_lookup(op, &found) ?:
		  op_check(found, type);

	if (!err && data.bytes && inbuf == inoutbuf)
		err = fail(MPI_ERR_BUFFER, "inbuf and inoutbuf are the same");
	return on_world(err ?: op_apply(found, inbuf, inoutbuf, count, type));
}
EXPORT_MPI(Reduce_local);

int op_create(struct user_function function, int commute, MPI_Op *op)
{
	bool user_fn = function.plain || function.large || function.stateful; /* for the message */
	struct op *created;
	int err = check_running() ?: check_pointer(user_fn) ?: check_pointer(op);

	if (err)
		return err;
	created = table_add(&ops, sizeof(*created), KIND_OP);
	if (!created)
		return fail_memory();
	created->commutative = commute;
	created->function = function;
	*op = created->object.handle;
	return MPI_SUCCESS;
}

int PMPI_Op_create(MPI_User_function *user_fn, int commute, MPI_Op *op)
{
	return on_world(op_create((struct user_function){ .plain = user_fn }, commute, op));
}
EXPORT_MPI(Op_create);

LATER_MPI(int, Op_create_c, (large_user_function * user_fn, int commute, MPI_Op *op))
{
	return on_world(op_create((struct user_function){ .large = user_fn }, commute, op));
}
EXPORT_MPI(Op_create_c);

int PMPI_Op_free(MPI_Op *op)
{
	struct op *found;
	int err = check_running() ?: check_pointer(op) ?: op_lookup(*op, &found);

	if (err)
		return on_world(err);
	if (found->predefined)
		return on_world(fail(MPI_ERR_OP, "op is predefined"));
	if (!object_unname(&found->object))
		return on_world(fail(MPI_ERR_OP, "op has been freed already"));
	op_drop(found);
	*op = MPI_OP_NULL;
	return MPI_SUCCESS;
}
EXPORT_MPI(Op_free);

int PMPI_Op_commutative(MPI_Op op, int *commute)
{
	struct op *found;
	int err = check_running() ?: op_lookup(op, &found) ?: check_pointer(commute);

	if (!err)
		*commute = found->commutative;
	return on_world(err);
}
EXPORT_MPI(Op_commutative);
