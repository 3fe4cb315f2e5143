/* SPDX-License-Identifier: MIT */
/* The reductions: their arguments, and the fast paths of reduce and allreduce. */
#ifndef LIB_MPI_COLL_REDUCTION_H
#define LIB_MPI_COLL_REDUCTION_H

#include "lib/mpi/coll/collective.h"
#include "lib/mpi/type/op.h"

/* A call's arguments, checked. Counts are in instances of .type. */
struct reduction {
	pami_xfer_type_t kind; /* one of the four reductions; or BROADCAST, for a result */
	struct comm *comm;
	struct op *op;
	struct datatype *type;

	const void *source; /* in place, it is .target */
	size_t count;
	void *target;
	size_t target_count; /* 0 at a rank that gets no result */

	int root;	   /* of a reduce */
	bool exclusive;	   /* of a scan */
	struct counts shares; /* of a reduce-scatter; no .items if each is .target_count */
};

int reduction_run(const struct reduction *reduction, struct request **request, const char *call);

/* Adds the steps of a reduction in host memory, which has data. */
void schedule_reduction(struct schedule *sched, const struct reduction *reduction, bool blocks,
			const char *call);

/* Allocates scratch for .count instances, and returns their origin, which may lie outside it. */
void *schedule_scratch(struct schedule *sched, const struct reduction *reduction);

static inline size_t reduction_share(const struct reduction *reduction, int rank)
{
	return reduction->shares.items ? (size_t)count_at(reduction->shares, rank) :
					 reduction->target_count;
}

/* True if a buffer is contiguous elements with no padding, which PAMI would overwrite. */
static inline bool reduction_is_contiguous(const struct datatype *type)
{
	return type->dense && type->extent == type->size &&
	       type->element->extent == type->element->size;
}

/* The arguments that every reduction has, unchecked: .type and .op are NULL for a bad handle. */
struct operands {
	const void *sendbuf;
	void *recvbuf;
	MPI_Count count;
	struct datatype *type;
	struct op *op;
	struct comm *comm;
};

/* reduction_calls.c. For a reduce-scatter, .count is each rank's share unless there are @shares. */
int reduce_checked(const struct operands *given, int root, struct request **request,
		   const char *call);
int allreduce_checked(const struct operands *given, struct request **request, const char *call);
int coll_scan(const struct operands *given, bool exclusive, struct request **request,
	      const char *call);
int coll_reduce_scatter(const struct operands *given, const struct counts *shares,
			struct request **request, const char *call);

/* Solvers depend on the latency of reduce and allreduce, so simple cases go straight to PAMI. */
static always_inline bool is_fast_reduction(struct operands given)
{
	return !given.comm->is_inter && given.count > 0 && given.count <= INT32_MAX && given.type &&
	       given.type->simple && given.op && !is_for_one_sided(given.op) &&
	       combiner_of(given.op, given.type)->element;
}

/* True if the buffers suit a rank that gets the result. Only .sendbuf may be IN_PLACE. */
static always_inline bool may_receive(struct operands given)
{
	return given.sendbuf && given.sendbuf != given.recvbuf && is_address(given.recvbuf);
}

/* The copy lets the original live in registers. */
#define COPY_OF_OPERANDS(original) ((const struct operands[]){ original })

static always_inline int coll_reduce(struct operands given, int root, struct request **request,
				     const char *call)
{
	const struct combiner *combiner;
	pami_xfer_t xfer;

	if (request ||
	    unlikely(!is_fast_reduction(given) ||
		     !(root == given.comm->rank ? may_receive(given) : is_address(given.sendbuf))))
		return reduce_checked(COPY_OF_OPERANDS(given), root, request, call);
	combiner = combiner_of(given.op, given.type);
	xfer.cmd.xfer_reduce = (pami_reduce_t){
		.root = comm_endpoint(given.comm, root),
		.sndbuf = (char *)given.sendbuf,
		.stype = combiner->element,
		.stypecount = given.count,
		.rcvbuf = given.recvbuf,
		.rtype = combiner->element,
		.rtypecount = given.count,
		.op = combiner->function,
	};
	return run_collective(given.comm, PAMI_XFER_REDUCE, &xfer, call);
}

static always_inline int coll_allreduce(struct operands given, struct request **request,
					const char *call)
{
	const struct combiner *combiner;
	pami_xfer_t xfer;

	if (request || unlikely(!may_receive(given) || !is_fast_reduction(given)))
		return allreduce_checked(COPY_OF_OPERANDS(given), request, call);
	combiner = combiner_of(given.op, given.type);
	xfer.cmd.xfer_allreduce = (pami_allreduce_t){
		.sndbuf = (char *)given.sendbuf,
		.stype = combiner->element,
		.stypecount = given.count,
		.rcvbuf = given.recvbuf,
		.rtype = combiner->element,
		.rtypecount = given.count,
		.op = combiner->function,
	};
	return run_collective(given.comm, PAMI_XFER_ALLREDUCE, &xfer, call);
}

#endif
