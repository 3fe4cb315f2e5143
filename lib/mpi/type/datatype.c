// SPDX-License-Identifier: MIT
/* The lives of derived types. */
#include <stdlib.h>

#include "lib/mpi/runtime/process.h"
#include "lib/mpi/type/typemap.h"

static struct table datatypes;

struct datatype *datatype_find(MPI_Datatype handle)
{
	return named_type(handle) ?: table_find(&datatypes, sizeof(struct datatype), handle);
}

int datatype_lookup(MPI_Datatype handle, const char *argument, struct datatype **type)
{
	*type = datatype_find(handle);
	return check_running() ?: *type ? MPI_SUCCESS :
					  fail_handle(MPI_ERR_TYPE, argument, handle, "datatype");
}

int datatype_lookup_committed(MPI_Datatype handle, const char *argument, struct datatype **type)
{
	int err = datatype_lookup(handle, argument, type);

	if (!err && !READ_ONCE((*type)->committed))
		return fail(MPI_ERR_TYPE, "%s is not committed", argument);
	return err;
}

struct datatype *datatype_hold(struct datatype *type)
{
	if (type && !type->predefined)
		object_hold(&type->object);
	return type;
}

static void release(struct datatype *type, struct queue *dying)
{
	if (type && !type->predefined && object_drop(&type->object))
		queue_add(dying, &type->link);
}

static void destroy(struct datatype *type, struct queue *dying)
{
	for (size_t i = 0; i < type->nr_pieces; i++)
		release(type->pieces[i].type, dying);
	for (int i = 0; i < type->contents.nr_types; i++)
		release(type->contents.types[i], dying);
	if (type->layout)
		PAMI_Type_destroy(&type->layout);
	free(type->pieces);
	free(type->contents.addresses);
	table_remove(&datatypes, &type->object);
}

/* A queue stands in for recursion, since types nest without limit. */
void datatype_drop(struct datatype *type)
{
	struct queue dying = { 0 };

	release(type, &dying);
	while (dying.first)
		destroy(container_of(queue_pop(&dying), struct datatype, link), &dying);
}

/* Leaves no type behind if @err is an error. */
static int keep_unless(int err, struct datatype **type)
{
	if (err) {
		datatype_drop(*type);
		*type = NULL;
	}
	return err;
}

int datatype_create(size_t room, struct datatype **type)
{
	*type = table_add(&datatypes, sizeof(**type), KIND_DATATYPE);
	if (!*type)
		return fail_memory();
	(*type)->object.names = 0;
	return keep_unless(typemap_start(*type, room), type);
}

int datatype_repeat(int count, wide_int stride, struct datatype *inner, struct datatype **type)
{
	int err = datatype_create(1, type);

	if (err)
		return err;
	typemap_add(*type, 0, count, stride, inner);
	return keep_unless(typemap_finish(*type), type);
}

/* The three arrays share one allocation, which .addresses begins. */
static int record(struct contents *contents, const struct recipe *recipe)
{
	size_t nr_integers = 0;

	for (size_t i = 0; i < ARRAY_SIZE(recipe->integers); i++)
		nr_integers += recipe->integers[i].count;
	if (nr_integers > INT32_MAX)
		return fail(MPI_ERR_COUNT, "the new type has more arguments than an int can count");
	contents->addresses = malloc(recipe->nr_addresses * sizeof(MPI_Aint) +
				     recipe->nr_types * sizeof(void *) + nr_integers * sizeof(int));
	if (!contents->addresses)
		return fail_memory();
	contents->types = (void *)(contents->addresses + recipe->nr_addresses);
	contents->integers = (void *)(contents->types + recipe->nr_types);
	contents->combiner = recipe->combiner;
	for (int i = 0; i < recipe->nr_addresses; i++)
		contents->addresses[contents->nr_addresses++] = recipe->addresses[i];
	for (int i = 0; i < recipe->nr_types; i++)
		contents->types[contents->nr_types++] =
			datatype_hold(datatype_find(recipe->types[i]));
	for (size_t i = 0; i < ARRAY_SIZE(recipe->integers); i++)
		for (int j = 0; j < recipe->integers[i].count; j++)
			contents->integers[contents->nr_integers++] = recipe->integers[i].values[j];
	return MPI_SUCCESS;
}

int datatype_publish(struct datatype *type, const struct recipe *recipe, MPI_Datatype *newtype)
{
	int err = check_pointer(newtype) ?: typemap_finish(type) ?: record(&type->contents, recipe);

	if (!err)
		*newtype = object_name(&type->object);
	datatype_drop(type);
	return err;
}

int PMPI_Type_commit(MPI_Datatype *datatype)
{
	struct datatype *type;
	int err = check_pointer(datatype) ?: datatype_lookup(*datatype, "datatype", &type);

	if (!err)
		WRITE_ONCE(type->committed, true);
	return on_world(err);
}
EXPORT_MPI(Type_commit);

/* If a delete callback fails, the program keeps its handle. */
static int unname(struct datatype *type)
{
	int err = MPI_SUCCESS;

	if (type->predefined)
		return fail(MPI_ERR_TYPE, "datatype is predefined");
	if (!object_unname(&type->object))
		return fail(MPI_ERR_TYPE, "datatype has been freed already");
	if (!READ_ONCE(type->object.names))
		err = attributes_clear(&type->attributes, type->object.handle);
	if (err)
		object_name(&type->object);
	datatype_drop(type);
	return err;
}

int PMPI_Type_free(MPI_Datatype *datatype)
{
	struct datatype *type;
	int err = check_pointer(datatype) ?: datatype_lookup(*datatype, "datatype", &type) ?:
		  unname(type);

	if (!err)
		*datatype = MPI_DATATYPE_NULL;
	return on_world(err);
}
EXPORT_MPI(Type_free);

static int duplicate(MPI_Datatype oldtype, struct datatype *old, MPI_Datatype *newtype)
{
	struct recipe recipe = { MPI_COMBINER_DUP, .types = &oldtype, .nr_types = 1 };
	struct datatype *type;
	MPI_Datatype handle;
	int err = datatype_create(1, &type);

	if (err)
		return err;
	typemap_add(type, 0, 1, 0, old);
	type->committed = READ_ONCE(old->committed);
	err = datatype_publish(type, &recipe, &handle);
	if (err)
		return err;
	err = attributes_copy(&old->attributes, oldtype, &type->attributes);
	if (err)
		unname(type);
	*newtype = err ? MPI_DATATYPE_NULL : handle;
	return err;
}

int PMPI_Type_dup(MPI_Datatype oldtype, MPI_Datatype *newtype)
{
	struct datatype *old;

	return on_world(datatype_lookup(oldtype, "oldtype", &old) ?: check_pointer(newtype) ?:
			duplicate(oldtype, old, newtype));
}
EXPORT_MPI(Type_dup);
