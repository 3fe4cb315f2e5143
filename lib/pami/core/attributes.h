/* SPDX-License-Identifier: MIT */
#ifndef LIB_PAMI_CORE_ATTRIBUTES_H
#define LIB_PAMI_CORE_ATTRIBUTES_H

#include <pami.h>
#include <stdbool.h>

/* Fills in one attribute of @object, or returns false if it has no such. */
typedef bool (*attribute_fn)(const void *object, int name, pami_attribute_value_t *value);

/* Answers all the names that it knows. A NULL @object is a bad handle, already worded. */
pami_result_t query_attributes(const void *object, attribute_fn attribute,
			       pami_configuration_t wanted[], size_t count, const char *call);

static inline bool answer(size_t *value, size_t number)
{
	*value = number;
	return true;
}

#endif
