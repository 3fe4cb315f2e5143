// SPDX-License-Identifier: MIT
/*
 * Keyvals, and lists of attributes. One lock guards them all, and is never held in a callback,
 * since libraries free communicators and delete other attributes from theirs.
 */
#include <stdlib.h>

#include "lib/mpi/runtime/attribute.h"

struct keyval {
	struct object object; /* each attribute has a reference */
	enum object_kind kind;
	struct callback copier, deleter;
};

struct attribute {
	struct attribute *older;
	struct keyval *keyval;
	void *value;
	int as_int; /* .value again, for C to point to if it is FORM_INT */
	enum value_form form;
	bool dying; /* its delete callback is running, and may still read it */
};

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static struct object_table keyval_table;

static const char *keyval_noun(enum object_kind kind)
{
	return kind == KIND_COMM     ? "keyval for communicators" :
	       kind == KIND_DATATYPE ? "keyval for datatypes" :
				       "keyval for windows";
}

/* With the lock. A freed keyval is found for as long as an attribute has it. */
static int keyval_lookup(int id, enum object_kind kind, struct keyval **keyval)
{
	*keyval = table_find(&keyval_table, sizeof(**keyval), id);
	if (*keyval && (*keyval)->kind == kind)
		return MPI_SUCCESS;
	return fail(MPI_ERR_KEYVAL, "keyval is %#x, which is predefined, freed or no %s", id,
		    keyval_noun(kind));
}

/* With the lock. */
static void keyval_put(struct keyval *keyval)
{
	if (object_put(&keyval->object))
		table_remove(&keyval_table, &keyval->object);
}

int keyval_create(enum object_kind kind, struct callback copier, struct callback deleter,
		  int *keyval)
{
	struct keyval *created = table_add(&keyval_table, sizeof(*created), KIND_KEYVAL);

	if (!created)
		return fail_memory();
	created->kind = kind;
	created->copier = copier;
	created->deleter = deleter;
	*keyval = created->object.id;
	return MPI_SUCCESS;
}

/* With the lock. */
static bool is_gone(int keyval)
{
	const struct object *at = table_at(&keyval_table, sizeof(struct keyval), keyval);

	return keyval == id_of(KIND_KEYVAL, id_index(keyval)) && at && !at->id;
}

/* Libraries free a keyval in its delete callback, so once for each attribute. MPICH allows that. */
int keyval_free(enum object_kind kind, int keyval)
{
	struct keyval *found = NULL;
	int err;

	pthread_mutex_lock(&lock);
	err = is_gone(keyval) ? MPI_SUCCESS : keyval_lookup(keyval, kind, &found);
	if (!err && found && object_put_user(&found->object))
		keyval_put(found);
	pthread_mutex_unlock(&lock);
	return err;
}

void keyval_set_proxies(int keyval, void (*copier)(void), void (*deleter)(void))
{
	struct keyval *found = table_find(&keyval_table, sizeof(*found), keyval);

	if (found) {
		found->copier.proxy = copier;
		found->deleter.proxy = deleter;
	}
}

static void store(struct attribute *attribute, void *value, enum value_form form)
{
	attribute->value = value;
	attribute->as_int = (int)address_of(value);
	attribute->form = form;
}

/* C sees a number that Fortran stored through a pointer to it. */
static void *value_in_c(struct attribute *attribute)
{
	if (attribute->form == FORM_POINTER)
		return attribute->value;
	return attribute->form == FORM_INT ? (void *)&attribute->as_int : (void *)&attribute->value;
}

/* With the lock. The attribute is in no list yet. */
static struct attribute *create(struct keyval *keyval, void *value, enum value_form form)
{
	struct attribute *attribute = calloc(1, sizeof(*attribute));

	if (attribute) {
		object_get(&keyval->object);
		attribute->keyval = keyval;
		store(attribute, value, form);
	}
	return attribute;
}

/* With the lock. */
static void destroy(struct attribute *attribute)
{
	keyval_put(attribute->keyval);
	free(attribute);
}

static void push(struct attributes *list, struct attribute *attribute)
{
	attribute->older = list->newest;
	list->newest = attribute;
}

static struct attribute *find(const struct attributes *list, const struct keyval *keyval)
{
	struct attribute *attribute = list->newest;

	while (attribute && attribute->keyval != keyval)
		attribute = attribute->older;
	return attribute;
}

/* A callback may return any number, but a handler must get an error code. */
static int callback_code(int result, const char *callback)
{
	if (!result || error_class(result) >= 0)
		return result;
	return fail(MPI_ERR_OTHER, "an attribute's %s callback returned %d", callback,
		    abi_code(result));
}

/* A proxy gets the value as it was stored, since it is told the form too. */
static void *value_for(const struct callback *callback, struct attribute *attribute)
{
	return callback->proxy ? attribute->value : value_in_c(attribute);
}

static int call_delete(struct attribute *attribute, struct subject subject)
{
	const struct keyval *keyval = attribute->keyval;

	if (!keyval->deleter.function)
		return MPI_SUCCESS;
	return abi_call_delete(&keyval->deleter, subject, keyval->object.id, attribute->form,
			       value_for(&keyval->deleter, attribute));
}

/* With the lock, which it gives up meanwhile. The attribute stays if its callback fails. */
static int evict(const struct attribute_owner *owner, struct attribute *attribute)
{
	struct attribute **at = &owner->list->newest;
	int err;

	attribute->dying = true;
	pthread_mutex_unlock(&lock);
	err = callback_code(call_delete(attribute, owner->subject), "delete");
	pthread_mutex_lock(&lock);
	attribute->dying = false;
	if (err)
		return err;
	while (*at != attribute)
		at = &(*at)->older;
	*at = attribute->older;
	destroy(attribute);
	return MPI_SUCCESS;
}

/* Evicts all attributes of @keyval, or all if it is NULL, including any that are set meanwhile. */
static int evict_all(const struct attribute_owner *owner, const struct keyval *keyval)
{
	struct attribute *attribute = owner->list->newest;

	while (attribute) {
		int err;

		if (attribute->dying || (keyval && attribute->keyval != keyval)) {
			attribute = attribute->older;
			continue;
		}
		err = evict(owner, attribute);
		if (err)
			return err;
		attribute = owner->list->newest;
	}
	return MPI_SUCCESS;
}

/* With the lock. */
static int replace(const struct attribute_owner *owner, struct attribute *attribute)
{
	int err;

	if (!attribute)
		return fail_memory();
	err = evict_all(owner, attribute->keyval);
	if (err)
		destroy(attribute);
	else
		push(owner->list, attribute);
	return err;
}

int attribute_set(const struct attribute_owner *owner, int keyval, void *value,
		  enum value_form form)
{
	struct keyval *found;
	int err;

	pthread_mutex_lock(&lock);
	err = keyval_lookup(keyval, owner->subject.kind, &found) ?:
	      replace(owner, create(found, value, form));
	pthread_mutex_unlock(&lock);
	return err;
}

int attribute_get(const struct attribute_owner *owner, int keyval, void **value, int *flag,
		  enum value_form form)
{
	struct keyval *found;
	int err;

	pthread_mutex_lock(&lock);
	err = keyval_lookup(keyval, owner->subject.kind, &found);
	if (!err) {
		struct attribute *attribute = find(owner->list, found);

		*flag = attribute != NULL;
		if (attribute)
			*value = form == FORM_POINTER ? value_in_c(attribute) : attribute->value;
	}
	pthread_mutex_unlock(&lock);
	return err;
}

int attribute_delete(const struct attribute_owner *owner, int keyval)
{
	struct keyval *found;
	int err;

	pthread_mutex_lock(&lock);
	err = keyval_lookup(keyval, owner->subject.kind, &found);
	if (!err) {
		struct attribute *attribute = find(owner->list, found);

		if (attribute && !attribute->dying)
			err = evict(owner, attribute);
	}
	pthread_mutex_unlock(&lock);
	return err;
}

int attributes_clear(const struct attribute_owner *owner)
{
	int err;

	pthread_mutex_lock(&lock);
	err = evict_all(owner, NULL);
	pthread_mutex_unlock(&lock);
	return err;
}

/* Gives @attribute the value that its callback makes of the one that it has. */
static int call_copy(struct attribute *attribute, struct subject subject, int *flag)
{
	const struct keyval *keyval = attribute->keyval;
	void *value = value_for(&keyval->copier, attribute), *copy = NULL;
	int result = abi_call_copy(&keyval->copier, subject, keyval->object.id, attribute->form,
				   value, &copy, flag);

	if (keyval->copier.proxy)
		store(attribute, copy, attribute->form);
	else if (copy != value) /* C may hand back its pointer to Fortran's number, which stays */
		store(attribute, copy, FORM_POINTER);
	return result;
}

/* With the lock. Callbacks may change @from, so they work on copies. The oldest comes first. */
static int snapshot(const struct attributes *from, struct attributes *copies)
{
	for (const struct attribute *each = from->newest; each; each = each->older) {
		struct attribute *copy;

		if (each->dying || !each->keyval->copier.function)
			continue;
		copy = create(each->keyval, each->value, each->form);
		if (!copy)
			return fail_memory();
		push(copies, copy);
	}
	return MPI_SUCCESS;
}

int attributes_copy(const struct attribute_owner *from, struct attributes *to)
{
	struct attributes copies = {};
	int err;

	pthread_mutex_lock(&lock);
	err = snapshot(from->list, &copies);
	while (copies.newest) {
		struct attribute *copy = copies.newest;
		int flag = 0;

		copies.newest = copy->older;
		pthread_mutex_unlock(&lock);
		err = err ?: callback_code(call_copy(copy, from->subject, &flag), "copy");
		pthread_mutex_lock(&lock);
		if (!err && flag)
			push(to, copy);
		else
			destroy(copy);
	}
	pthread_mutex_unlock(&lock);
	return err;
}
