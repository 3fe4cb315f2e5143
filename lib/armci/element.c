// SPDX-License-Identifier: MIT
/* The element types of an accumulate. */
#include "lib/armci/transfer.h"
#include "lib/pami/type/kernels.h"

#define ADD(element) &softmu_kernels[ELEMENT_##element][KERNEL_ADD_SCALED]

static const int int_one = 1;
static const long long_one = 1;
static const float float_one[] = { 1, 0 };
static const double double_one[] = { 1, 0 };

static const struct element_type elements[] = {
	[ARMCI_ACC_INT] = { sizeof(int), &PAMI_TYPE_SIGNED_INT, ADD(S32), &int_one },
	[ARMCI_ACC_LNG] = { sizeof(long), &PAMI_TYPE_SIGNED_LONG, ADD(S64), &long_one },
	[ARMCI_ACC_FLT] = { sizeof(float), &PAMI_TYPE_FLOAT, ADD(FLOAT), float_one },
	[ARMCI_ACC_DBL] = { sizeof(double), &PAMI_TYPE_DOUBLE, ADD(DOUBLE), double_one },
	[ARMCI_ACC_CPL] = { 2 * sizeof(float), &PAMI_TYPE_SINGLE_COMPLEX, ADD(FLOAT_COMPLEX), float_one },
	[ARMCI_ACC_DCP] = { 2 * sizeof(double), &PAMI_TYPE_DOUBLE_COMPLEX, ADD(DOUBLE_COMPLEX), double_one },
};

const struct element_type *element_of(int type)
{
	if (type < 0 || type >= (int)ARRAY_SIZE(elements))
		die("type is %d, which is no ARMCI_ACC_ constant", type);
	return &elements[type];
}
