/* SPDX-License-Identifier: MIT */
/* MPI's portable representation: big-endian, IEEE, and with sizes that the standard fixes. */
#ifndef LIB_MPI_TYPE_EXTERNAL32_H
#define LIB_MPI_TYPE_EXTERNAL32_H

#include "lib/mpi/type/datatype.h"

enum packing { PACK, UNPACK };

/* Between @count instances of @type, from the packed @offset in @data on, and @external. */
int external32_convert(enum packing direction, const struct data *data, size_t offset,
		       const struct datatype *type, size_t count, void *external);

#endif
