/* SPDX-License-Identifier: MIT */
/* Takes a datatype apart, by one level. */
#ifndef LIB_MPI_FORTRAN_CONTENTS_H
#define LIB_MPI_FORTRAN_CONTENTS_H

#include "lib/mpi/fortran/call.h"

struct contents;

/* Is told of @count items of @type, which begin @offset bytes into the buffer. */
typedef int part_visitor(void *context, MPI_Datatype type, MPI_Count offset, MPI_Count count);

/*
 * Visits the parts of an item of @type that lies at @offset, in their order. Their types are
 * valid until the list @known is freed, which also saves asking about a type twice.
 */
int contents_visit(const struct call *call, struct contents **known, MPI_Datatype type,
		   MPI_Count offset, part_visitor *visit, void *context);
void contents_free(struct contents *known);

#endif
