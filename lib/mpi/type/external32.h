/* SPDX-License-Identifier: MIT */
/* MPI's portable representation: big-endian, IEEE, and with sizes that the standard fixes. */
#ifndef LIB_MPI_TYPE_EXTERNAL32_H
#define LIB_MPI_TYPE_EXTERNAL32_H

#include "lib/mpi/type/datatype.h"

enum packing { PACK, UNPACK };

/* Between @data, which is whole instances of @type, and the bytes at @external. */
int external32_convert(enum packing direction, const struct data *data, const struct datatype *type,
		       void *external);

#endif
