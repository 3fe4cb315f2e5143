/* SPDX-License-Identifier: MIT */
/* Reduction operations. */
#ifndef LIB_MPI_TYPE_OP_H
#define LIB_MPI_TYPE_OP_H

#include "lib/mpi/type/datatype.h"

/* MPI-4's MPI_User_function_c. */
typedef void large_user_function(void *in, void *inout, MPI_Count *len, MPI_Datatype *datatype);

/* MPICH's MPIX_User_function_x, and the proxy through which MPICH 4.0 calls a function in C++. */
typedef void stateful_user_function(void *in, void *inout, MPI_Count len, MPI_Datatype datatype,
				    void *state);
typedef void op_proxy(void *in, void *inout, int len, MPI_Datatype datatype,
		      MPI_User_function *function);

/* The program's operation has one of the three functions. */
struct user_function {
	MPI_User_function *plain;
	op_proxy *proxy; /* calls .plain for us, unless it is NULL */
	large_user_function *large;
	stateful_user_function *stateful;
	struct extra_state state; /* of .stateful */
};

struct op {
	struct object object;
	bool predefined, commutative;
	struct user_function function;
};

/* A predefined operation on a predefined type, in PAMI's terms. */
struct combiner {
	pami_type_t element; /* its size is the MPI type's extent: a pair has its padding */
	pami_data_function function; /* one of PAMI's tokens, or a function of ours */
};

int op_create(struct user_function function, int commute, MPI_Op *op);
int op_lookup(MPI_Op handle, struct op **op);

/* As for datatypes. */
struct op *op_hold(struct op *op);
void op_drop(struct op *op);

/* MPI_ERR_OP unless @op is the program's, or applies to @type's element. Not REPLACE or NO_OP. */
int op_check(const struct op *op, const struct datatype *type);

/* For a predefined @op and @type. False if they do not go together. Takes REPLACE and NO_OP. */
bool op_combiner(MPI_Op op, MPI_Datatype type, struct combiner *combiner);

/* inout[i] = in[i] op inout[i], for any pair that op_check() has passed. */
int op_apply(struct op *op, const void *in, void *inout, size_t count, struct datatype *type);

#endif
