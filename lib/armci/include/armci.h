/* SPDX-License-Identifier: MIT */
/*
 * ARMCI, the Aggregate Remote Memory Copy Interface, as Global Arrays uses it. Link with -larmci.
 *
 * A process is named by its rank, @proc, and its memory by the address that it has there. A call
 * that returns a status gives 0 for success. A bad argument, or the death of a process, ends the
 * job with a message. Any number of threads may be inside the library.
 */
#ifndef SOFTMU_ARMCI_H
#define SOFTMU_ARMCI_H

#include <mpi.h> /* for the type MPI_Comm; a program need not link with MPI */
#include <stdint.h>
#include <stdlib.h>

#ifdef __cplusplus
extern "C" {
#endif
#pragma GCC visibility push(default)

/* Initialisation and finalisation are collective, and nest. With MPI, initialise MPI first. */
int ARMCI_Init(void);
int ARMCI_Init_args(int *argc, char ***argv); /* starts MPI, if that is loaded and nobody has */
int ARMCI_Init_thread(int level); /* every level is granted */
int ARMCI_Init_mpi_comm(MPI_Comm comm); /* among its ranks: 1, or 0 for MPI_COMM_NULL */
int ARMCI_Initialized(void);
int ARMCI_Finalize(void);
void ARMCI_Cleanup(void); /* does nothing: a process leaves nothing behind */
void ARMCI_Error(const char *message, int code) __attribute__((__noreturn__));

/*
 * Groups. The struct may be copied; its copies end with the group. An allocation, a barrier or a
 * collective that takes no group is over the default one, which is the world at first.
 */
typedef struct {
	MPI_Comm comm; /* MPI_COMM_NULL in a process that is no member, or has no MPI */
	int id;
} ARMCI_Group;

/* @ranks are those of the parent, or of the default group. Only the new members need to call. */
void ARMCI_Group_create(int count, int *ranks, ARMCI_Group *group);
void ARMCI_Group_create_child(int count, int *ranks, ARMCI_Group *group, ARMCI_Group *parent);
void ARMCI_Group_free(ARMCI_Group *group);
int ARMCI_Group_rank(ARMCI_Group *group, int *rank); /* fails, with -1, if we are no member */
void ARMCI_Group_size(ARMCI_Group *group, int *size);
void ARMCI_Group_set_default(ARMCI_Group *group);
void ARMCI_Group_get_default(ARMCI_Group *group);
void ARMCI_Group_get_world(ARMCI_Group *group);
int ARMCI_Absolute_id(ARMCI_Group *group, int rank);
MPI_Comm armci_group_comm(ARMCI_Group *group);

/*
 * Memory. A collective allocation fills in each member's address, NULL where @bytes is 0. If it
 * fails in one member, it fails in all. A @device is ignored.
 */
typedef long armci_size_t;

int ARMCI_Malloc(void **addresses, armci_size_t bytes);
int ARMCI_Malloc_group(void **addresses, armci_size_t bytes, ARMCI_Group *group);
int ARMCI_Malloc_memdev(void **addresses, armci_size_t bytes, const char *device);
int ARMCI_Malloc_group_memdev(void **addresses, armci_size_t bytes, ARMCI_Group *group,
			      const char *device);
int ARMCI_Free(void *memory);
int ARMCI_Free_group(void *memory, ARMCI_Group *group);
int ARMCI_Free_memdev(void *memory);
void *ARMCI_Malloc_local(armci_size_t bytes);
int ARMCI_Free_local(void *memory);

/* Both return 0: another process's address cannot be used for loads and stores. */
int ARMCI_Uses_shm(void);
int ARMCI_Uses_shm_grp(ARMCI_Group *group);
void ARMCI_Set_shm_limit(unsigned long bytes); /* does nothing */

/* Memory barriers, to put around a process's loads and stores of its own memory. */
void ARMCI_Access_begin(void *memory);
void ARMCI_Access_end(void *memory);

/*
 * Transfers. A blocking one is complete at both ends when it returns. The Nb forms are unordered,
 * and are complete after a wait or a fence. A handle may be NULL, and may cover many transfers.
 */
typedef struct {
	uint64_t first, end; /* private */
} armci_hdl_t;

/* An accumulate is dst += *scale * src, atomic for each element, also against ARMCI_Rmw(). */
enum { ARMCI_ACC_INT, ARMCI_ACC_LNG, ARMCI_ACC_FLT, ARMCI_ACC_DBL, ARMCI_ACC_CPL, ARMCI_ACC_DCP };

int ARMCI_Put(void *src, void *dst, int bytes, int proc);
int ARMCI_Get(void *src, void *dst, int bytes, int proc);
int ARMCI_Acc(int type, void *scale, void *src, void *dst, int bytes, int proc);
int ARMCI_NbPut(void *src, void *dst, int bytes, int proc, armci_hdl_t *handle);
int ARMCI_NbGet(void *src, void *dst, int bytes, int proc, armci_hdl_t *handle);
int ARMCI_NbAcc(int type, void *scale, void *src, void *dst, int bytes, int proc,
		armci_hdl_t *handle);

/* Strided: blocks of count[0] bytes. Level i repeats count[i + 1] times, stride[i] bytes apart. */
#define ARMCI_MAX_STRIDE_LEVEL 8

int ARMCI_PutS(void *src, int src_stride[], void *dst, int dst_stride[], int count[], int levels,
	       int proc);
int ARMCI_GetS(void *src, int src_stride[], void *dst, int dst_stride[], int count[], int levels,
	       int proc);
int ARMCI_AccS(int type, void *scale, void *src, int src_stride[], void *dst, int dst_stride[],
	       int count[], int levels, int proc);
int ARMCI_NbPutS(void *src, int src_stride[], void *dst, int dst_stride[], int count[], int levels,
		 int proc, armci_hdl_t *handle);
int ARMCI_NbGetS(void *src, int src_stride[], void *dst, int dst_stride[], int count[], int levels,
		 int proc, armci_hdl_t *handle);
int ARMCI_NbAccS(int type, void *scale, void *src, int src_stride[], void *dst, int dst_stride[],
		 int count[], int levels, int proc, armci_hdl_t *handle);

/* Vectors: sets of segments. All the segments of a set have the same length. */
typedef struct {
	void **src_ptr_array;
	void **dst_ptr_array;
	int bytes;
	int ptr_array_len;
} armci_giov_t;

int ARMCI_PutV(armci_giov_t *sets, int count, int proc);
int ARMCI_GetV(armci_giov_t *sets, int count, int proc);
int ARMCI_AccV(int type, void *scale, armci_giov_t *sets, int count, int proc);
int ARMCI_NbPutV(armci_giov_t *sets, int count, int proc, armci_hdl_t *handle);
int ARMCI_NbGetV(armci_giov_t *sets, int count, int proc, armci_hdl_t *handle);
int ARMCI_NbAccV(int type, void *scale, armci_giov_t *sets, int count, int proc,
		 armci_hdl_t *handle);

/* A put, and once that is visible, a put of @value to @flag. */
int ARMCI_Put_flag(void *src, void *dst, int bytes, int *flag, int value, int proc);
int ARMCI_PutS_flag(void *src, int src_stride[], void *dst, int dst_stride[], int count[],
		    int levels, int *flag, int value, int proc);

int ARMCI_PutValueInt(int value, void *dst, int proc);
int ARMCI_PutValueLong(long value, void *dst, int proc);
int ARMCI_PutValueFloat(float value, void *dst, int proc);
int ARMCI_PutValueDouble(double value, void *dst, int proc);
int ARMCI_NbPutValueInt(int value, void *dst, int proc, armci_hdl_t *handle);
int ARMCI_NbPutValueLong(long value, void *dst, int proc, armci_hdl_t *handle);
int ARMCI_NbPutValueFloat(float value, void *dst, int proc, armci_hdl_t *handle);
int ARMCI_NbPutValueDouble(double value, void *dst, int proc, armci_hdl_t *handle);
int ARMCI_GetValueInt(void *src, int proc);
long ARMCI_GetValueLong(void *src, int proc);
float ARMCI_GetValueFloat(void *src, int proc);
double ARMCI_GetValueDouble(void *src, int proc);

/* Local copies. "Write" packs strided memory into @packed, and "read" unpacks it. */
void ARMCI_Copy(void *src, void *dst, int bytes);
void armci_write_strided(void *start, int levels, int stride[], int count[], char *packed);
void armci_read_strided(void *start, int levels, int stride[], int count[], char *packed);

/* Completion. Every handle aggregates, so the two calls that ask for that change nothing. */
void ARMCI_INIT_HANDLE(armci_hdl_t *handle);
void ARMCI_SET_AGGREGATE_HANDLE(armci_hdl_t *handle);
void ARMCI_UNSET_AGGREGATE_HANDLE(armci_hdl_t *handle);
int ARMCI_Wait(armci_hdl_t *handle);
int ARMCI_Test(armci_hdl_t *handle); /* 0 if complete, else 1 */
int ARMCI_WaitProc(int proc);
int ARMCI_WaitAll(void);
void ARMCI_Fence(int proc);
void ARMCI_GroupFence(ARMCI_Group *group);
void ARMCI_AllFence(void);
void ARMCI_Barrier(void); /* an all-fence, then a barrier */

/*
 * *@local gets the old *@remote. An add adds @increment to *@remote; a swap stores the old *@local
 * there.
 */
enum { ARMCI_FETCH_AND_ADD, ARMCI_FETCH_AND_ADD_LONG, ARMCI_SWAP, ARMCI_SWAP_LONG };

int ARMCI_Rmw(int op, void *local, void *remote, int increment, int proc);

/* Creation and destruction are collective over the world. Each process hosts @count mutexes. */
int ARMCI_Create_mutexes(int count);
int ARMCI_Destroy_mutexes(void);
void ARMCI_Lock(int mutex, int proc);
void ARMCI_Unlock(int mutex, int proc);

/* A domain's ids number the nodes. A negative @id means the caller's. */
typedef int armci_domain_t;
enum { ARMCI_DOMAIN_SMP };

int armci_domain_count(armci_domain_t domain);
int armci_domain_id(armci_domain_t domain, int proc);
int armci_domain_my_id(armci_domain_t domain);
int armci_domain_same_id(armci_domain_t domain, int proc);
int armci_domain_nprocs(armci_domain_t domain, int id);
int armci_domain_glob_proc_id(armci_domain_t domain, int id, int index);
int ARMCI_Same_node(int proc);

/* The profiling interface: aliases for a profiler that overrides the ARMCI_ names. */
extern __typeof__(ARMCI_Init) PARMCI_Init;
extern __typeof__(ARMCI_Init_args) PARMCI_Init_args;
extern __typeof__(ARMCI_Init_thread) PARMCI_Init_thread;
extern __typeof__(ARMCI_Init_mpi_comm) PARMCI_Init_mpi_comm;
extern __typeof__(ARMCI_Initialized) PARMCI_Initialized;
extern __typeof__(ARMCI_Finalize) PARMCI_Finalize;
extern __typeof__(ARMCI_Malloc) PARMCI_Malloc;
extern __typeof__(ARMCI_Malloc_group) PARMCI_Malloc_group;
extern __typeof__(ARMCI_Malloc_memdev) PARMCI_Malloc_memdev;
extern __typeof__(ARMCI_Malloc_group_memdev) PARMCI_Malloc_group_memdev;
extern __typeof__(ARMCI_Free) PARMCI_Free;
extern __typeof__(ARMCI_Free_group) PARMCI_Free_group;
extern __typeof__(ARMCI_Free_memdev) PARMCI_Free_memdev;
extern __typeof__(ARMCI_Malloc_local) PARMCI_Malloc_local;
extern __typeof__(ARMCI_Free_local) PARMCI_Free_local;
extern __typeof__(ARMCI_Access_begin) PARMCI_Access_begin;
extern __typeof__(ARMCI_Access_end) PARMCI_Access_end;
extern __typeof__(ARMCI_Put) PARMCI_Put;
extern __typeof__(ARMCI_Get) PARMCI_Get;
extern __typeof__(ARMCI_Acc) PARMCI_Acc;
extern __typeof__(ARMCI_NbPut) PARMCI_NbPut;
extern __typeof__(ARMCI_NbGet) PARMCI_NbGet;
extern __typeof__(ARMCI_NbAcc) PARMCI_NbAcc;
extern __typeof__(ARMCI_PutS) PARMCI_PutS;
extern __typeof__(ARMCI_GetS) PARMCI_GetS;
extern __typeof__(ARMCI_AccS) PARMCI_AccS;
extern __typeof__(ARMCI_NbPutS) PARMCI_NbPutS;
extern __typeof__(ARMCI_NbGetS) PARMCI_NbGetS;
extern __typeof__(ARMCI_NbAccS) PARMCI_NbAccS;
extern __typeof__(ARMCI_PutV) PARMCI_PutV;
extern __typeof__(ARMCI_GetV) PARMCI_GetV;
extern __typeof__(ARMCI_AccV) PARMCI_AccV;
extern __typeof__(ARMCI_NbPutV) PARMCI_NbPutV;
extern __typeof__(ARMCI_NbGetV) PARMCI_NbGetV;
extern __typeof__(ARMCI_NbAccV) PARMCI_NbAccV;
extern __typeof__(ARMCI_Put_flag) PARMCI_Put_flag;
extern __typeof__(ARMCI_PutS_flag) PARMCI_PutS_flag;
extern __typeof__(ARMCI_PutValueInt) PARMCI_PutValueInt;
extern __typeof__(ARMCI_PutValueLong) PARMCI_PutValueLong;
extern __typeof__(ARMCI_PutValueFloat) PARMCI_PutValueFloat;
extern __typeof__(ARMCI_PutValueDouble) PARMCI_PutValueDouble;
extern __typeof__(ARMCI_NbPutValueInt) PARMCI_NbPutValueInt;
extern __typeof__(ARMCI_NbPutValueLong) PARMCI_NbPutValueLong;
extern __typeof__(ARMCI_NbPutValueFloat) PARMCI_NbPutValueFloat;
extern __typeof__(ARMCI_NbPutValueDouble) PARMCI_NbPutValueDouble;
extern __typeof__(ARMCI_GetValueInt) PARMCI_GetValueInt;
extern __typeof__(ARMCI_GetValueLong) PARMCI_GetValueLong;
extern __typeof__(ARMCI_GetValueFloat) PARMCI_GetValueFloat;
extern __typeof__(ARMCI_GetValueDouble) PARMCI_GetValueDouble;
extern __typeof__(ARMCI_Wait) PARMCI_Wait;
extern __typeof__(ARMCI_Test) PARMCI_Test;
extern __typeof__(ARMCI_WaitProc) PARMCI_WaitProc;
extern __typeof__(ARMCI_WaitAll) PARMCI_WaitAll;
extern __typeof__(ARMCI_Fence) PARMCI_Fence;
extern __typeof__(ARMCI_GroupFence) PARMCI_GroupFence;
extern __typeof__(ARMCI_AllFence) PARMCI_AllFence;
extern __typeof__(ARMCI_Barrier) PARMCI_Barrier;
extern __typeof__(ARMCI_Rmw) PARMCI_Rmw;
extern __typeof__(ARMCI_Create_mutexes) PARMCI_Create_mutexes;
extern __typeof__(ARMCI_Destroy_mutexes) PARMCI_Destroy_mutexes;
extern __typeof__(ARMCI_Lock) PARMCI_Lock;
extern __typeof__(ARMCI_Unlock) PARMCI_Unlock;

#pragma GCC visibility pop
#ifdef __cplusplus
}
#endif

#include "message.h"

#endif
