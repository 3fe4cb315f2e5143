/* SPDX-License-Identifier: MIT */
/* What the generated entry points of every ABI, and so the clauses of mpi.api, may use. */
#ifndef LIB_MPI_ABI_COMMON_ENTRY_H
#define LIB_MPI_ABI_COMMON_ENTRY_H

#include <stdio.h>

#include "lib/mpi/abi/common/callbacks.h"
#include "lib/mpi/abi/common/export.h"
#include "lib/mpi/abi/common/fast_path.h"
#include "lib/mpi/coll/movement.h"
#include "lib/mpi/coll/reduction.h"
#include "lib/mpi/comm/calls.h"
#include "lib/mpi/comm/derive.h"
#include "lib/mpi/io/access.h"
#include "lib/mpi/runtime/memory.h"
#include "lib/mpi/tool/mpi_t.h"
#include "lib/mpi/topo/topology.h"
#include "lib/mpi/type/calls.h"

#define maybe_unused __attribute__((__unused__))

#define check_given(pointer, name) \
	(likely(pointer) ? MPI_SUCCESS : fail(MPI_ERR_ARG, "%s is NULL", name))
#define refuse_call() fail(MPI_ERR_UNSUPPORTED_OPERATION, "SoftMU does not have this call")
#define NAMES(...) ({ static const struct data_names names_ = { __VA_ARGS__ }; &names_; })

/* These gather arguments that have the same names in all their calls. */
#define TRANSFER(data, rank, tag) ((struct p2p_args){ comm, data, rank, tag })
#define OPERANDS(count) ((struct operands){ sendbuf, recvbuf, count, datatype, op, comm })
#define ACCESS(how, offset) (&(struct access_args){ fh, how, offset, buf, count, datatype })
#define TARGET(count, type) \
	(&(struct target_arguments){ win, target_rank, target_disp, count, type })

/* Follows type_get_contents(), which has written the core's numbers among the @integers. */
static inline void give_contents(const struct datatype *type, int integers[],
				 MPI_Datatype handles[])
{
	contents_to(&type->contents, integers);
	for (MPI_Count i = 0; i < type->contents.nr_types; i++)
		handles[i] = datatype_handle(type_content(type, i));
}

/* attributes.c: as attribute_get(), and for the predefined keyvals too. */
int get_attribute(const struct attribute_owner *owner, int keyval, void **value, int *flag,
		  enum value_form form);

/* abi_query.c */
int abi_describe_c(struct info **info);
int abi_describe_fortran(struct info **info);
int abi_fortran_booleans(int logical_size, void *logical_true, void *logical_false);
#define refuse_fortran_setting() fail(MPI_ERR_ABI, "the library knows the types of gfortran")

#endif
