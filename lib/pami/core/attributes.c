// SPDX-License-Identifier: MIT
/* Answers a list of attribute queries. */
#include "lib/pami/core/attributes.h"

#include "lib/pami/core/result.h"

pami_result_t query_attributes(const void *object, attribute_fn attribute,
			       pami_configuration_t wanted[], size_t count, const char *call)
{
	pami_result_t result = PAMI_SUCCESS;

	if (!object)
		return PAMI_INVAL;
	if (count && !wanted)
		return invalid(call, "configuration is NULL");
	for (size_t i = 0; i < count; i++)
		if (!attribute(object, wanted[i].name, &wanted[i].value))
			result = invalid(call, "attribute %d is unknown here", wanted[i].name);
	return result;
}
