/* SPDX-License-Identifier: MIT */
/*
 * ARMCI's messages and collectives. They do not fence. A collective that takes no group is over the
 * default group, and its root is a rank in that; with SCOPE_NODE it is over the whole node. Any other
 * root or process is a rank in the world.
 */
#ifndef SOFTMU_ARMCI_MESSAGE_H
#define SOFTMU_ARMCI_MESSAGE_H

#include "armci.h"

#ifdef __cplusplus
extern "C" {
#endif
#pragma GCC visibility push(default)

/* Who takes part: all processes, each node's processes separately, or the first of each node. */
enum { SCOPE_ALL, SCOPE_NODE, SCOPE_MASTERS };

enum { ARMCI_INT, ARMCI_LONG, ARMCI_LONG_LONG, ARMCI_FLOAT, ARMCI_DOUBLE };

/*
 * armci_msg_init() acts as ARMCI_Init_args(). armci_msg_finalize() ends ARMCI, and then MPI, unless
 * the program had started MPI itself before armci_msg_init().
 */
void armci_msg_init(int *argc, char ***argv);
void armci_msg_finalize(void);

void armci_msg_abort(int code) __attribute__((__noreturn__));
int armci_msg_me(void);
int armci_msg_nproc(void);
double armci_timer(void); /* seconds */

/* A long send waits for its receiver to be in the library. @length may be NULL. */
void armci_msg_snd(int tag, void *buffer, int bytes, int proc);
void armci_msg_rcv(int tag, void *buffer, int room, int *length, int proc);
int armci_msg_rcvany(int tag, void *buffer, int room, int *length); /* returns the sender */

void armci_msg_barrier(void);
void armci_msg_group_barrier(ARMCI_Group *group);
extern __typeof__(armci_msg_barrier) parmci_msg_barrier;
extern __typeof__(armci_msg_group_barrier) parmci_msg_group_barrier;

/* The caller's parent and children in a binary tree of the world's @scope; -1 for none. */
void armci_msg_bintree(int scope, int *root, int *up, int *left, int *right);

void armci_msg_bcast(void *buffer, int bytes, int root);
void armci_msg_brdcst(void *buffer, int bytes, int root);
void armci_msg_bcast_scope(int scope, void *buffer, int bytes, int root);
void armci_msg_group_bcast_scope(int scope, void *buffer, int bytes, int root, ARMCI_Group *group);
void armci_msg_clus_brdcst(void *buffer, int bytes); /* from the first process of each node */

/* Each member fills in its own entry of the @count addresses, and gets the others. */
void armci_exchange_address(void *addresses[], int count);
void armci_exchange_address_grp(void *addresses[], int count, ARMCI_Group *group);

/*
 * Reductions in place, with the result in every member. @op begins with +, *, min, max, absmin or
 * absmax; or for integers with &&, land, ||, lor, &, band, |, bor or or, which is bitwise.
 */
void armci_msg_gop_scope(int scope, void *x, int count, const char *op, int type);
void armci_msg_reduce(void *x, int count, const char *op, int type);
void armci_msg_reduce_scope(int scope, void *x, int count, const char *op, int type);
void armci_msg_igop(int *x, int count, const char *op);
void armci_msg_lgop(long *x, int count, const char *op);
void armci_msg_llgop(long long *x, int count, const char *op);
void armci_msg_fgop(float *x, int count, const char *op);
void armci_msg_dgop(double *x, int count, const char *op);

void armci_msg_group_gop_scope(int scope, void *x, int count, const char *op, int type,
			       ARMCI_Group *group);
void armci_msg_group_igop(int *x, int count, const char *op, ARMCI_Group *group);
void armci_msg_group_lgop(long *x, int count, const char *op, ARMCI_Group *group);
void armci_msg_group_llgop(long long *x, int count, const char *op, ARMCI_Group *group);
void armci_msg_group_fgop(float *x, int count, const char *op, ARMCI_Group *group);
void armci_msg_group_dgop(double *x, int count, const char *op, ARMCI_Group *group);

/* Reductions within each node. */
void armci_msg_clus_igop(int *x, int count, const char *op);
void armci_msg_clus_lgop(long *x, int count, const char *op);
void armci_msg_clus_llgop(long long *x, int count, const char *op);
void armci_msg_clus_fgop(float *x, int count, const char *op);
void armci_msg_clus_dgop(double *x, int count, const char *op);

/*
 * @record starts with a value of @type. All get the record of the contributor whose value is the
 * "min" or the "max"; among equals, that of the first.
 */
void armci_msg_sel(void *record, int bytes, const char *op, int type, int contribute);
void armci_msg_sel_scope(int scope, void *record, int bytes, const char *op, int type,
			 int contribute);

#pragma GCC visibility pop
#ifdef __cplusplus
}
#endif

#endif
