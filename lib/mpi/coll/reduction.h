/* SPDX-License-Identifier: MIT */
/* Between the calls that reduce and the ways of doing so. */
#ifndef LIB_MPI_COLL_REDUCTION_H
#define LIB_MPI_COLL_REDUCTION_H

#include "lib/mpi/coll/collective.h"
#include "lib/mpi/type/op.h"

/* A call's arguments, checked. Counts are in instances of .type. */
struct reduction {
	pami_xfer_type_t kind; /* ALLREDUCE, REDUCE, SCAN or REDUCE_SCATTER */
	struct comm *comm;
	struct op *op;
	struct datatype *type;

	const void *source; /* in place, it is .target */
	size_t count;
	void *target;
	size_t target_count; /* 0 at a rank that gets no result */

	int root;	   /* of a reduce */
	bool exclusive;	   /* of a scan */
	const int *shares; /* of a reduce-scatter; NULL if each is .target_count */
};

int reduction_run(const struct reduction *reduction, MPI_Request *request, const char *call);

#endif
