// SPDX-License-Identifier: MIT
/* What MPI-5 lets a program ask about the ABI. */
#include <stdio.h>
#include <string.h>

#include "lib/mpi/abi/common/entry.h"

/* A key whose value is the size of a type, or whether there is such a type. */
struct fact {
	const char *key;
	MPI_Datatype type;
	enum { SIZE, SUPPORTED } question;
};

static const struct fact c_facts[] = {
	{ "mpi_aint_size", MPI_AINT, SIZE },
	{ "mpi_count_size", MPI_COUNT, SIZE },
	{ "mpi_offset_size", MPI_OFFSET, SIZE },
};

static const struct fact fortran_facts[] = {
	{ "mpi_logical_size", MPI_LOGICAL, SIZE },
	{ "mpi_integer_size", MPI_INTEGER, SIZE },
	{ "mpi_real_size", MPI_REAL, SIZE },
	{ "mpi_double_precision_size", MPI_DOUBLE_PRECISION, SIZE },
	{ "mpi_logical1_supported", MPI_LOGICAL1, SUPPORTED },
	{ "mpi_logical2_supported", MPI_LOGICAL2, SUPPORTED },
	{ "mpi_logical4_supported", MPI_LOGICAL4, SUPPORTED },
	{ "mpi_logical8_supported", MPI_LOGICAL8, SUPPORTED },
	{ "mpi_logical16_supported", MPI_LOGICAL16, SUPPORTED },
	{ "mpi_integer1_supported", MPI_INTEGER1, SUPPORTED },
	{ "mpi_integer2_supported", MPI_INTEGER2, SUPPORTED },
	{ "mpi_integer4_supported", MPI_INTEGER4, SUPPORTED },
	{ "mpi_integer8_supported", MPI_INTEGER8, SUPPORTED },
	{ "mpi_integer16_supported", MPI_INTEGER16, SUPPORTED },
	{ "mpi_real2_supported", MPI_REAL2, SUPPORTED },
	{ "mpi_real4_supported", MPI_REAL4, SUPPORTED },
	{ "mpi_real8_supported", MPI_REAL8, SUPPORTED },
	{ "mpi_real16_supported", MPI_REAL16, SUPPORTED },
	{ "mpi_complex4_supported", MPI_COMPLEX4, SUPPORTED },
	{ "mpi_complex8_supported", MPI_COMPLEX8, SUPPORTED },
	{ "mpi_complex16_supported", MPI_COMPLEX16, SUPPORTED },
	{ "mpi_complex32_supported", MPI_COMPLEX32, SUPPORTED },
	{ "mpi_double_complex_supported", MPI_DOUBLE_COMPLEX, SUPPORTED },
};

/* This works before MPI_Init(), since the handle of a builtin type gives its size. */
static int set_fact(struct info *info, const struct fact *fact)
{
	char size[8];

	if (fact->question == SUPPORTED)
		return info_set(info, fact->key, is_builtin_type(fact->type) ? "true" : "false");
	snprintf(size, sizeof(size), "%d", (int)builtin_type_size(fact->type));
	return info_set(info, fact->key, size);
}

static int describe(const struct fact *facts, size_t nr_facts, struct info **info)
{
	int err = info_create(info);

	if (err)
		return err;
	for (size_t i = 0; !err && i < nr_facts; i++)
		err = set_fact(*info, &facts[i]);
	return info_keep_unless(err, *info);
}

int abi_describe_c(struct info **info)
{
	return describe(c_facts, ARRAY_SIZE(c_facts), info);
}

int abi_describe_fortran(struct info **info)
{
	return describe(fortran_facts, ARRAY_SIZE(fortran_facts), info);
}

/* The values are those of the reductions: the integers 1 and 0. */
int abi_fortran_booleans(int logical_size, void *logical_true, void *logical_false)
{
	if (logical_size < 1 || logical_size > 16 || logical_size & (logical_size - 1))
		return fail(MPI_ERR_ARG, "logical_size is %d", logical_size);
	memset(logical_true, 0, logical_size);
	memset(logical_false, 0, logical_size);
	((char *)logical_true)[__BYTE_ORDER__ == __ORDER_BIG_ENDIAN__ ? logical_size - 1 : 0] = 1;
	return MPI_SUCCESS;
}
