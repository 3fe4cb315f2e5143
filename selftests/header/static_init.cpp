// SPDX-License-Identifier: MIT
/* C++ programs copy the exported variables into tables before main(), and before any client. */
#include <cstdio>
#include <iterator>
#include <set>

#include "selftests/header/abi.h"

static const pami_type_t types[] = {
	PAMI_TYPE_BYTE,
	PAMI_TYPE_SIGNED_CHAR,
	PAMI_TYPE_UNSIGNED_CHAR,
	PAMI_TYPE_SIGNED_SHORT,
	PAMI_TYPE_UNSIGNED_SHORT,
	PAMI_TYPE_SIGNED_INT,
	PAMI_TYPE_UNSIGNED_INT,
	PAMI_TYPE_SIGNED_LONG,
	PAMI_TYPE_UNSIGNED_LONG,
	PAMI_TYPE_SIGNED_LONG_LONG,
	PAMI_TYPE_UNSIGNED_LONG_LONG,
	PAMI_TYPE_FLOAT,
	PAMI_TYPE_DOUBLE,
	PAMI_TYPE_LONG_DOUBLE,
	PAMI_TYPE_LOGICAL1,
	PAMI_TYPE_LOGICAL2,
	PAMI_TYPE_LOGICAL4,
	PAMI_TYPE_LOGICAL8,
	PAMI_TYPE_SINGLE_COMPLEX,
	PAMI_TYPE_DOUBLE_COMPLEX,
	PAMI_TYPE_LOC_2INT,
	PAMI_TYPE_LOC_2FLOAT,
	PAMI_TYPE_LOC_2DOUBLE,
	PAMI_TYPE_LOC_SHORT_INT,
	PAMI_TYPE_LOC_FLOAT_INT,
	PAMI_TYPE_LOC_DOUBLE_INT,
	PAMI_TYPE_LOC_LONG_INT,
	PAMI_TYPE_LOC_LONGDOUBLE_INT,
};

static const pami_data_function functions[] = {
	PAMI_DATA_COPY,
	PAMI_DATA_NOOP,
	PAMI_DATA_MAX,
	PAMI_DATA_MIN,
	PAMI_DATA_SUM,
	PAMI_DATA_PROD,
	PAMI_DATA_LAND,
	PAMI_DATA_LOR,
	PAMI_DATA_LXOR,
	PAMI_DATA_BAND,
	PAMI_DATA_BOR,
	PAMI_DATA_BXOR,
	PAMI_DATA_MAXLOC,
	PAMI_DATA_MINLOC,
};

static const pami_endpoint_t no_endpoint = PAMI_ENDPOINT_NULL;
static const size_t all_contexts = PAMI_ALL_CONTEXTS;

static bool types_are_distinct()
{
	const std::set<pami_type_t> distinct(std::begin(types), std::end(types));

	return distinct.size() == 28 && distinct.count(nullptr) == 0;
}

static bool functions_are_numbered()
{
	uintptr_t token = 0;

	for (pami_data_function function : functions) {
		if (reinterpret_cast<uintptr_t>(function) != token++)
			return false;
	}
	return token == 14;
}

static bool report(int number, const char *name, bool passed)
{
	printf("%sok %d %s\n", passed ? "" : "not ", number, name);
	return passed;
}

int main()
{
	bool passed = true;

	printf("TAP version 13\n1..4\n");
	passed &= report(1, "types", types_are_distinct());
	passed &= report(2, "data_functions", functions_are_numbered());
	passed &= report(3, "special_values",
			 no_endpoint == UINT32_MAX && all_contexts == SIZE_MAX);
	passed &= report(4, "c_linkage", PAMI_Wtime(nullptr) >= 0);
	return passed ? 0 : 1;
}
