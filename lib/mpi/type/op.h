/* SPDX-License-Identifier: MIT */
/* Reduction operations. */
#ifndef LIB_MPI_TYPE_OP_H
#define LIB_MPI_TYPE_OP_H

#include "lib/mpi/type/datatype.h"

/* The predefined operations, as type/named.h lists types. A row has PAMI's token. */
#define NAMED_OPS(ROW) \
	ROW(MPI_MAX, PAMI_DATA_MAX) \
	ROW(MPI_MIN, PAMI_DATA_MIN) \
	ROW(MPI_SUM, PAMI_DATA_SUM) \
	ROW(MPI_PROD, PAMI_DATA_PROD) \
	ROW(MPI_LAND, PAMI_DATA_LAND) \
	ROW(MPI_BAND, PAMI_DATA_BAND) \
	ROW(MPI_LOR, PAMI_DATA_LOR) \
	ROW(MPI_BOR, PAMI_DATA_BOR) \
	ROW(MPI_LXOR, PAMI_DATA_LXOR) \
	ROW(MPI_BXOR, PAMI_DATA_BXOR) \
	ROW(MPI_MINLOC, PAMI_DATA_MINLOC) \
	ROW(MPI_MAXLOC, PAMI_DATA_MAXLOC) \
	ROW(MPI_REPLACE, PAMI_DATA_COPY) \
	ROW(MPI_NO_OP, PAMI_DATA_NOOP)

#define NAMED_OP_ID(name, ...) OP_##name,

enum named_op { OP_OF_PROGRAM, NAMED_OPS(NAMED_OP_ID) NR_NAMED_OPS };

struct op {
	struct object object;
	enum named_op named;
	bool commutative;
	struct callback callback; /* of the program's own */
};

/* A predefined operation on a predefined type, in PAMI's terms. */
struct combiner {
	pami_type_t element; /* its size is the MPI type's extent: a pair has its padding */
	pami_data_function function; /* one of PAMI's tokens, or a function of ours */
};

extern struct op named_ops[NR_NAMED_OPS] __attribute__((visibility("hidden")));
extern struct object_table op_table __attribute__((visibility("hidden")));
extern struct combiner combiners[NR_NAMED_TYPES][NR_NAMED_OPS]
	__attribute__((visibility("hidden")));

/* The result has no .element unless both are named, and go together. */
static always_inline const struct combiner *combiner_of(const struct op *op,
							const struct datatype *type)
{
	return &combiners[type->named][op->named];
}

static always_inline bool is_for_one_sided(const struct op *op)
{
	return op->named >= OP_MPI_REPLACE;
}

int op_create(struct callback callback, bool commutes, struct op **op);
int op_free(struct op *op);

/* An operation in use outlives MPI_Op_free(). Both take NULL. */
struct op *op_get(struct op *op);
void op_put(struct op *op);

/* @op is NULL if the handle named none. */
int check_op_handle(const struct op *op);

/* Fails unless @op is user-defined, or applies to @type's element and is not REPLACE or NO_OP. */
int check_op_applies(const struct op *op, const struct datatype *type);

/* As op_apply(), for a predefined operation. Either buffer may be on a device. */
int op_combine(const struct op *op, const struct data *in, const struct data *inout,
	       struct datatype *element);

/* inout[i] = in[i] op inout[i] in host memory, for any pair that check_op_applies() has passed. */
int op_apply(struct op *op, const void *in, void *inout, size_t count, struct datatype *type);

/* The work of MPI_Reduce_local(), whose buffers have been checked. */
int op_reduce_local(struct op *op, const void *in, void *inout, size_t count,
		    struct datatype *type);

#endif
