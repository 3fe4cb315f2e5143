/* SPDX-License-Identifier: MIT */
/* The loop that all PAMI query calls share. */
#ifndef LIB_PAMI_CORE_ATTRIBUTES_H
#define LIB_PAMI_CORE_ATTRIBUTES_H

#include <pami.h>
#include <stdbool.h>

/* Fills in one attribute of @object. Returns false if @name is unknown. */
typedef bool (*attribute_fn)(const void *object, int name, pami_attribute_value_t *value);

/* Answers every known name. A NULL @object is a bad handle, whose error text is already set. */
pami_result_t query_attributes(const void *object, attribute_fn attribute,
			       pami_configuration_t wanted[], size_t count, const char *call);

static inline bool set_value(size_t *value, size_t number)
{
	*value = number;
	return true;
}

#endif
