// SPDX-License-Identifier: MIT
/* The predefined types and data functions. */
#include "lib/pami/type/datatype.h"

#include "lib/pami/type/kernels.h"

_Static_assert(sizeof(int) == 4 && sizeof(long) == 8, "the table picks loops for LP64");

_Static_assert(KERNEL_MINLOC + 1 == NR_DATA_FUNCTIONS, "a token for each data function");

#define FOR_EACH_DATA_FUNCTION(each) \
	each(COPY) each(NOOP) each(MAX) each(MIN) each(SUM) each(PROD) each(LAND) each(LOR) \
	each(LXOR) each(BAND) each(BOR) each(BXOR) each(MAXLOC) each(MINLOC)

#define TOKEN(name) pami_data_function PAMI_DATA_##name = (pami_data_function)KERNEL_##name;
#define NAME(name)  [KERNEL_##name] = "PAMI_DATA_" #name,

FOR_EACH_DATA_FUNCTION(TOKEN)

const char *data_function_name(pami_data_function fn)
{
	static const char *const names[NR_DATA_FUNCTIONS] = { FOR_EACH_DATA_FUNCTION(NAME) };

	return data_function_is_predefined(fn) ? names[(uintptr_t)fn] : "a user's data function";
}

#define TYPE(index, handle, c_type, type_class, row) \
	[index] = { \
		.size = sizeof(c_type), .extent = sizeof(c_type), .atom = sizeof(c_type), \
		.class = (type_class), .element = &predefined_types[index], .name = #handle, \
		.combine = softmu_kernels[row], \
	},

const struct pami_type mixed_element = {
	.size = 1,
	.name = "mixed elements",
	.combine = softmu_kernels[ELEMENT_MIXED],
};

#define FOR_EACH_PREDEFINED_TYPE(each) \
	each(0, PAMI_TYPE_BYTE, unsigned char, TYPE_CLASS_BYTE, ELEMENT_U8) \
	each(1, PAMI_TYPE_SIGNED_CHAR, signed char, TYPE_CLASS_INTEGER, ELEMENT_S8) \
	each(2, PAMI_TYPE_UNSIGNED_CHAR, unsigned char, TYPE_CLASS_INTEGER, ELEMENT_U8) \
	each(3, PAMI_TYPE_SIGNED_SHORT, short, TYPE_CLASS_INTEGER, ELEMENT_S16) \
	each(4, PAMI_TYPE_UNSIGNED_SHORT, unsigned short, TYPE_CLASS_INTEGER, ELEMENT_U16) \
	each(5, PAMI_TYPE_SIGNED_INT, int, TYPE_CLASS_INTEGER, ELEMENT_S32) \
	each(6, PAMI_TYPE_UNSIGNED_INT, unsigned int, TYPE_CLASS_INTEGER, ELEMENT_U32) \
	each(7, PAMI_TYPE_SIGNED_LONG, long, TYPE_CLASS_INTEGER, ELEMENT_S64) \
	each(8, PAMI_TYPE_UNSIGNED_LONG, unsigned long, TYPE_CLASS_INTEGER, ELEMENT_U64) \
	each(9, PAMI_TYPE_SIGNED_LONG_LONG, long long, TYPE_CLASS_INTEGER, ELEMENT_S64) \
	each(10, PAMI_TYPE_UNSIGNED_LONG_LONG, unsigned long long, TYPE_CLASS_INTEGER, ELEMENT_U64) \
	each(11, PAMI_TYPE_FLOAT, float, TYPE_CLASS_REAL, ELEMENT_FLOAT) \
	each(12, PAMI_TYPE_DOUBLE, double, TYPE_CLASS_REAL, ELEMENT_DOUBLE) \
	each(13, PAMI_TYPE_LONG_DOUBLE, long double, TYPE_CLASS_REAL, ELEMENT_LONG_DOUBLE) \
	each(14, PAMI_TYPE_LOGICAL1, uint8_t, TYPE_CLASS_LOGICAL, ELEMENT_LOGICAL8) \
	each(15, PAMI_TYPE_LOGICAL2, uint16_t, TYPE_CLASS_LOGICAL, ELEMENT_LOGICAL16) \
	each(16, PAMI_TYPE_LOGICAL4, uint32_t, TYPE_CLASS_LOGICAL, ELEMENT_LOGICAL32) \
	each(17, PAMI_TYPE_LOGICAL8, uint64_t, TYPE_CLASS_LOGICAL, ELEMENT_LOGICAL64) \
	each(18, PAMI_TYPE_SINGLE_COMPLEX, float _Complex, TYPE_CLASS_COMPLEX, ELEMENT_FLOAT_COMPLEX) \
	each(19, PAMI_TYPE_DOUBLE_COMPLEX, double _Complex, TYPE_CLASS_COMPLEX, ELEMENT_DOUBLE_COMPLEX) \
	each(20, PAMI_TYPE_LOC_2INT, struct int_int, TYPE_CLASS_PAIR, ELEMENT_INT_INT) \
	each(21, PAMI_TYPE_LOC_2FLOAT, struct float_float, TYPE_CLASS_PAIR, ELEMENT_FLOAT_FLOAT) \
	each(22, PAMI_TYPE_LOC_2DOUBLE, struct double_double, TYPE_CLASS_PAIR, ELEMENT_DOUBLE_DOUBLE) \
	each(23, PAMI_TYPE_LOC_SHORT_INT, struct short_int, TYPE_CLASS_PAIR, ELEMENT_SHORT_INT) \
	each(24, PAMI_TYPE_LOC_FLOAT_INT, struct float_int, TYPE_CLASS_PAIR, ELEMENT_FLOAT_INT) \
	each(25, PAMI_TYPE_LOC_DOUBLE_INT, struct double_int, TYPE_CLASS_PAIR, ELEMENT_DOUBLE_INT) \
	each(26, PAMI_TYPE_LOC_LONG_INT, struct long_int, TYPE_CLASS_PAIR, ELEMENT_LONG_INT) \
	each(27, PAMI_TYPE_LOC_LONGDOUBLE_INT, struct long_double_int, TYPE_CLASS_PAIR, ELEMENT_LONG_DOUBLE_INT)

#define HANDLE(index, name, ...) pami_type_t name = (pami_type_t)&predefined_types[index];

const struct pami_type predefined_types[NR_PREDEFINED_TYPES] = { FOR_EACH_PREDEFINED_TYPE(TYPE) };
FOR_EACH_PREDEFINED_TYPE(HANDLE)

pami_type_t PAMI_TYPE_NULL;

/* PAMI_TYPE_LOGICAL4's earlier name, which old programs declare for themselves. */
__attribute__((visibility("default")))
pami_type_t PAMI_TYPE_LOGICAL = (pami_type_t)&predefined_types[16];
