// SPDX-License-Identifier: MIT
/* Creating, recording and freeing derived types. */
#include <stdlib.h>

#include "lib/mpi/type/calls.h"
#include "lib/mpi/type/typemap.h"

struct object_table datatype_table;

int check_type(const struct datatype *type, const char *argument)
{
	if (type)
		return MPI_SUCCESS;
	return fail(MPI_ERR_TYPE, "%s is a null handle, has been freed, or is no datatype",
		    argument);
}

int check_committed(const struct datatype *type, const char *argument)
{
	if (type && !READ_ONCE(type->committed))
		return fail(MPI_ERR_TYPE, "%s is not committed", argument);
	return check_type(type, argument);
}

struct datatype *datatype_get(struct datatype *type)
{
	if (type && !type->predefined)
		object_get(&type->object);
	return type;
}

static always_inline void release(struct datatype *type, struct queue *dying)
{
	if (type && !type->predefined && object_put(&type->object))
		queue_add(dying, &type->node);
}

static void destroy(struct datatype *type, struct queue *dying)
{
	if (type->vector.old)
		type = vector_cache_exchange(type);
	if (!type)
		return;
	for (size_t i = 0; i < type->nr_pieces; i++)
		release(type->pieces[i].type, dying);
	for (MPI_Count i = 0; i < type->contents.nr_types; i++)
		release(type->contents.types[i], dying);
	release(type->twin, dying);
	typemap_free(type);
	if (type->contents.addresses != type->few_contents)
		free(type->contents.addresses);
	table_remove(&datatype_table, &type->object);
}

/* A queue stands in for recursion, since types nest without limit. */
void datatype_put(struct datatype *type)
{
	struct queue dying = { 0 };

	release(type, &dying);
	while (dying.first)
		destroy(container_of(queue_pop(&dying), struct datatype, node), &dying);
}

/* Leaves no type behind if @err is an error. */
static int keep_unless(int err, struct datatype **type)
{
	if (err) {
		datatype_put(*type);
		*type = NULL;
	}
	return err;
}

int datatype_create(size_t capacity, struct datatype **type)
{
	*type = table_add(&datatype_table, sizeof(**type), KIND_DATATYPE);
	if (!*type)
		return fail_memory();
	(*type)->object.user_refs = 0;
	return keep_unless(typemap_start(*type, capacity), type);
}

int datatype_repeat(MPI_Count count, int128 stride, struct datatype *inner, struct datatype **type)
{
	int err = datatype_create(1, type);

	if (err)
		return err;
	typemap_add(*type, 0, count, stride, inner);
	return keep_unless(typemap_finish(*type), type);
}

/* A type decodes as the int form would have made it, wherever that form could have. */
static bool needs_large_counts(const struct recipe *recipe)
{
	for (size_t i = 0; i < ARRAY_SIZE(recipe->numbers); i++) {
		const struct numbers *numbers = &recipe->numbers[i];

		if (numbers->kind != COUNTS || numbers->values.are_ints)
			continue;
		for (MPI_Count j = 0; j < numbers->nr; j++)
			if (!fits_int(count_at(numbers->values, j)))
				return true;
	}
	return false;
}

static void record_numbers(struct contents *to, const struct numbers *numbers, bool is_large)
{
	if (numbers->values.are_ints && numbers->kind != ADDRESSES && !is_large) {
		memcpy(to->integers + to->nr_integers, numbers->values.items,
		       numbers->nr * sizeof(int));
		to->nr_integers += numbers->nr;
		return;
	}
	for (MPI_Count i = 0; i < numbers->nr; i++) {
		MPI_Count value = count_at(numbers->values, i);

		if (is_large && numbers->kind != INTEGERS)
			to->counts[to->nr_counts++] = value;
		else if (numbers->kind == ADDRESSES)
			to->addresses[to->nr_addresses++] = value;
		else
			to->integers[to->nr_integers++] = (int)value;
	}
}

/* The arrays share one allocation, which .addresses begins. A type has either those or .counts. */
static int record(struct datatype *type, const struct recipe *recipe)
{
	struct contents *contents = &type->contents;
	size_t nr_types = recipe->nr_types + !!recipe->old + !!recipe->second;
	size_t nr_long = 0, nr_ints = 0, bytes;
	bool is_large = needs_large_counts(recipe);

	for (size_t i = 0; i < ARRAY_SIZE(recipe->numbers); i++) {
		const struct numbers *numbers = &recipe->numbers[i];

		if (numbers->kind == ADDRESSES || (is_large && numbers->kind == COUNTS))
			nr_long += numbers->nr;
		else
			nr_ints += numbers->nr;
	}
	bytes = nr_long * sizeof(MPI_Aint) + nr_types * sizeof(void *) + nr_ints * sizeof(int);
	contents->addresses = bytes <= sizeof(type->few_contents) ? type->few_contents :
								    malloc(bytes);
	if (!contents->addresses)
		return fail_memory();
	contents->counts = (void *)contents->addresses;
	contents->types = (void *)(contents->addresses + nr_long);
	contents->integers = (void *)(contents->types + nr_types);
	contents->combiner = recipe->combiner;
	for (size_t i = 0; i < ARRAY_SIZE(recipe->numbers); i++)
		if (recipe->numbers[i].nr)
			record_numbers(contents, &recipe->numbers[i], is_large);
	for (size_t i = 0; i < nr_types; i++) {
		struct datatype *given = i ? recipe->second : recipe->old;

		contents->types[contents->nr_types++] = datatype_get(given ?:
								     abi_type_at(recipe->types, i));
	}
	return MPI_SUCCESS;
}

int datatype_publish(struct datatype *type, const struct recipe *recipe, struct datatype **newtype)
{
	int err = typemap_finish(type) ?: record(type, recipe);

	*newtype = type;
	type->object.user_refs = !err; /* no other thread knows the type yet */
	return keep_unless(err, newtype);
}

/* If a delete callback fails, the program keeps its handle. */
int type_free(struct datatype *type)
{
	int err = MPI_SUCCESS;

	if (type->predefined)
		return fail(MPI_ERR_TYPE, "datatype is predefined");
	if (!object_put_user(&type->object))
		return fail(MPI_ERR_TYPE, "datatype has been freed already");
	if (!READ_ONCE(type->object.user_refs))
		err = attributes_clear(OWNER(KIND_DATATYPE, type));
	if (err)
		object_get_user(&type->object);
	datatype_put(type);
	return err;
}

int type_duplicate(struct datatype *old, struct datatype **copy)
{
	struct datatype *type;
	int err = datatype_create(1, &type);

	if (err)
		return err;
	typemap_add(type, 0, 1, 0, old);
	type->committed = READ_ONCE(old->committed);
	err = datatype_publish(type, &(struct recipe){ MPI_COMBINER_DUP, .old = old }, copy);
	if (err)
		return err;
	err = attributes_copy(OWNER(KIND_DATATYPE, old), &type->attributes);
	if (err) {
		type_free(type);
		*copy = NULL;
	}
	return err;
}
