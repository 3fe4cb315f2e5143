/* SPDX-License-Identifier: MIT */
/*
 * PAMI, the Parallel Active Message Interface, at the level of Blue Gene/Q's V1R2M2.
 * Link with -lpami.
 *
 * A job is a set of tasks, one a process. A task creates a client, and in it one or more contexts.
 * Operations start on a context and never block. They report completion through callbacks, which
 * run inside PAMI_Context_advance(). A callback may start more operations on its context, but must
 * not advance it.
 *
 * A context belongs to one thread at a time, unless a function says otherwise. How the threads
 * agree on that is up to the program. Separate contexts need no agreement.
 *
 * Every parameter struct may be reused as soon as the call that took it returns.
 */
#ifndef PAMI_H
#define PAMI_H

#include <stdint.h>
#include <stdlib.h>
#include <sys/uio.h>

#include "pami_sys.h"

#ifdef __cplusplus
extern "C" {
#endif

#pragma GCC visibility push(default)

/*
 * Results and handles
 * ===================
 */

typedef enum {
	PAMI_SUCCESS = 0,
	PAMI_NERROR = -1,
	PAMI_ERROR = 1, /* a failure that no other code describes */
	PAMI_INVAL = 2, /* a bad argument */
	PAMI_UNIMPL = 3, /* not offered by this library */
	PAMI_EAGAIN = 4, /* nothing done; a later call may succeed */
	PAMI_ENOMEM = 5,
	PAMI_SHUTDOWN = 6,
	PAMI_CHECK_ERRNO = 7, /* errno has the reason */
	PAMI_OTHER = 8,
	PAMI_RESULT_EXT = 1000, /* extensions number theirs from here */
} pami_result_t;

typedef void *pami_client_t;
typedef void *pami_context_t;
typedef void *pami_type_t;
typedef void *pami_geometry_t;
typedef void *pami_extension_t;

/* A rank in the job, from 0. */
typedef uint32_t pami_task_t;

/*
 * A context of some task: (offset << 23) | task, where offset is the context's index in the array
 * given to PAMI_Context_createv(). So a task's number also names its first context.
 */
typedef uint32_t pami_endpoint_t;

/* One way to run one kind of collective on one geometry. */
typedef size_t pami_algorithm_t;

/* Space for the library's record of a posted function. */
typedef uintptr_t pami_work_t[PAMI_WORK_SIZE_STATIC / sizeof(uintptr_t)];

/* Names a range of memory. It may be copied and sent to other tasks like any other bytes. */
typedef uintptr_t pami_memregion_t[PAMI_CLIENT_MEMREGION_SIZE_STATIC / sizeof(uintptr_t)];

/* Every variable in this header has its value before any constructor runs. Never assign to one. */
extern pami_client_t PAMI_CLIENT_NULL;
extern pami_type_t PAMI_TYPE_NULL;
extern pami_context_t PAMI_CONTEXT_NULL;
extern pami_geometry_t PAMI_GEOMETRY_NULL;
extern pami_algorithm_t PAMI_ALGORITHM_NULL;
extern pami_endpoint_t PAMI_ENDPOINT_NULL; /* all ones */

/* Reports that an operation has ended, and how. */
typedef void (*pami_event_function)(pami_context_t context, void *cookie, pami_result_t result);

/* Folds @bytes of @source into @target. One transfer may take many calls, each of whole atoms. */
typedef void (*pami_data_function)(void *target, void *source, size_t bytes, void *cookie);

/* Posted work. It answers PAMI_EAGAIN to be called again, and anything else when it is done. */
typedef pami_result_t (*pami_work_function)(pami_context_t context, void *cookie);

/* Writes why this thread's last failed call failed. Returns the length of the text written. */
size_t PAMI_Error_text(char *string, size_t length);

/*
 * Attributes
 * ==========
 *
 * A query takes an array of names and stores a value beside each; a name that the object does not
 * have is PAMI_INVAL. So is an update of anything but PAMI_GEOMETRY_OPTIMIZE. Calls that create
 * objects pass over names that mean nothing to them. Values are in intval unless noted.
 */

typedef enum {
	PAMI_CLIENT_CLOCK_MHZ = 100,
	PAMI_CLIENT_CONST_CONTEXTS, /* nonzero: NUM_CONTEXTS is the same in all tasks */
	PAMI_CLIENT_HWTHREADS_AVAILABLE, /* CPUs that this task can count on; at least 1 */
	PAMI_CLIENT_MEMREGION_SIZE, /* bytes in use in a pami_memregion_t */
	PAMI_CLIENT_MEM_SIZE, /* of the node, in MiB */
	PAMI_CLIENT_NUM_TASKS,
	PAMI_CLIENT_NUM_LOCAL_TASKS, /* on this node, counting the caller */
	PAMI_CLIENT_LOCAL_TASKS, /* intarray: their ranks */
	PAMI_CLIENT_NUM_CONTEXTS, /* the most that can be created */
	PAMI_CLIENT_PROCESSOR_NAME, /* chararray: different in every task */
	PAMI_CLIENT_TASK_ID,
	PAMI_CLIENT_WTIMEBASE_MHZ, /* rate of PAMI_Wtimebase() */
	PAMI_CLIENT_WTICK, /* doubleval: resolution of PAMI_Wtime(), in seconds */
	PAMI_CLIENT_NONCONTIG, /* advice at creation */
	PAMI_CLIENT_MEMORY_OPTIMIZE, /* advice at creation */

	PAMI_CONTEXT_DISPATCH_ID_MAX = 200, /* the last id that can be registered */

	PAMI_DISPATCH_RECV_IMMEDIATE_MAX = 300, /* header + data that reach a handler whole */
	PAMI_DISPATCH_SEND_IMMEDIATE_MAX, /* header + data that PAMI_Send_immediate() takes */
	PAMI_DISPATCH_ATOM_SIZE_MAX, /* of the type in a typed send */

	PAMI_GEOMETRY_OPTIMIZE = 400, /* nonzero: list accelerated algorithms too */
	PAMI_GEOMETRY_NONCONTIG, /* advice at creation */
	PAMI_GEOMETRY_MEMORY_OPTIMIZE, /* advice at creation */

	PAMI_TYPE_DATA_SIZE = 500, /* packed bytes in one instance */
	PAMI_TYPE_DATA_EXTENT, /* from one instance to the next */
	PAMI_TYPE_ATOM_SIZE, /* the unit that a data function never sees split */

	PAMI_ATTRIBUTE_NAME_EXT = 1000, /* extensions number theirs from here */
} pami_attribute_name_t;

/* The arrays belong to the library. */
typedef union {
	size_t intval;
	double doubleval;
	const char *chararray;
	const size_t *intarray;
} pami_attribute_value_t;

typedef struct {
	pami_attribute_name_t name;
	pami_attribute_value_t value;
} pami_configuration_t;

/* For programs' own use. */
typedef char *pami_user_key_t;
typedef char *pami_user_value_t;

typedef struct {
	pami_user_key_t key;
	pami_user_value_t value;
} pami_user_config_t;

/*
 * Clients
 * =======
 *
 * A client talks to the clients of the same name in other tasks. Creating one may wait for those
 * tasks, so they must all create theirs in the same order.
 */

pami_result_t PAMI_Client_create(const char *name, pami_client_t *client,
				 pami_configuration_t configuration[], size_t num_configs);

/* Sets *@client to NULL. Contexts that it still has go with it. */
pami_result_t PAMI_Client_destroy(pami_client_t *client);

pami_result_t PAMI_Client_query(pami_client_t client, pami_configuration_t configuration[],
				size_t num_configs);
pami_result_t PAMI_Client_update(pami_client_t client, pami_configuration_t configuration[],
				 size_t num_configs);

/* Seconds, and ticks, since some fixed moment. @client may be NULL. */
double PAMI_Wtime(pami_client_t client);
unsigned long long PAMI_Wtimebase(pami_client_t client);

/*
 * Contexts and endpoints
 * ======================
 */

/* Involves no other task. What others have already sent to these contexts is waiting in them. */
pami_result_t PAMI_Context_createv(pami_client_t client, pami_configuration_t configuration[],
				   size_t num_configs, pami_context_t contexts[], size_t ncontexts);

/* Sets every handle in @contexts to NULL. */
pami_result_t PAMI_Context_destroyv(pami_context_t *contexts, size_t ncontexts);

pami_result_t PAMI_Context_query(pami_context_t context, pami_configuration_t configuration[],
				 size_t num_configs);
pami_result_t PAMI_Context_update(pami_context_t context, pami_configuration_t configuration[],
				  size_t num_configs);

/*
 * Has a later advance of @context call @fn. Any thread may post at any time. @work is in use until
 * the last call of @fn begins; that call may free it or post it anew.
 */
pami_result_t PAMI_Context_post(pami_context_t context, pami_work_t *work, pami_work_function fn,
				void *cookie);

/*
 * Moves operations forward and runs their callbacks. Returns PAMI_SUCCESS as soon as a poll finds
 * something to do, or PAMI_EAGAIN after @maximum polls that found nothing.
 */
pami_result_t PAMI_Context_advance(pami_context_t context, size_t maximum);
pami_result_t PAMI_Context_advancev(pami_context_t contexts[], size_t count, size_t maximum);

/* Locks, advances and unlocks each context that no other thread has locked. Succeeds when idle. */
pami_result_t PAMI_Context_trylock_advancev(pami_context_t contexts[], size_t count,
					    size_t maximum);

/*
 * A lock that threads may use to share a context. It is recursive: its holder may take it again,
 * and unlocks once for each time. Trying it while another thread holds it gives PAMI_EAGAIN.
 */
pami_result_t PAMI_Context_lock(pami_context_t context);
pami_result_t PAMI_Context_trylock(pami_context_t context);
pami_result_t PAMI_Context_unlock(pami_context_t context);

pami_result_t PAMI_Endpoint_create(pami_client_t client, pami_task_t task, size_t offset,
				   pami_endpoint_t *endpoint);
pami_result_t PAMI_Endpoint_query(pami_endpoint_t endpoint, pami_task_t *task, size_t *offset);

/* Lets @context forget peers with which it has nothing in flight, and takes them up again. */
pami_result_t PAMI_Purge(pami_context_t context, pami_endpoint_t *dest, size_t count);
pami_result_t PAMI_Resume(pami_context_t context, pami_endpoint_t *dest, size_t count);

/*
 * Hints
 * =====
 *
 * Each field holds a pami_hint_t. A dispatch's hints are terms: registration fails if they cannot
 * be met, and every task must give the same ones. The hints of a send or a collective are advice.
 */

typedef enum {
	PAMI_HINT_DEFAULT = 0,
	PAMI_HINT_ENABLE = 1,
	PAMI_HINT_DISABLE = 2,
	PAMI_HINT_INVALID = 3,
} pami_hint_t;

/* What enabling each one says, and in brackets its default. */
typedef struct {
	unsigned int multicontext : 2; /* [on] the program advances all its contexts */
	unsigned int long_header : 2; /* [on] headers may exceed RECV_IMMEDIATE_MAX */
	unsigned int recv_contiguous : 2; /* [off] pami_recv_t's type and offset go unread */
	unsigned int recv_copy : 2; /* [off] its data_fn and data_cookie go unread */
	unsigned int recv_immediate : 2; /* [by size] data always comes with the handler */
	unsigned int consistency : 2; /* [off] handlers run in the order of the sends */
	unsigned int buffer_registered : 2; /* [off] buffers are inside memory regions */
	unsigned int remote_async_progress : 2; /* [off] receivers need not advance */
	unsigned int use_rdma : 2; /* [either] data must move by RDMA */
	unsigned int use_shmem : 2; /* [either] destinations are on this node */
	unsigned int queue_immediate : 2; /* [on] immediate sends never give PAMI_EAGAIN */
} pami_dispatch_hint_t;

typedef struct {
	unsigned int reserved0 : 12;
	unsigned int buffer_registered : 2;
	unsigned int remote_async_progress : 2;
	unsigned int use_rdma : 2;
	unsigned int use_shmem : 2;
	unsigned int reserved1 : 2;
} pami_send_hint_t;

typedef struct {
	unsigned int multicontext : 2;
	unsigned int reserved0 : 20;
} pami_collective_hint_t;

/*
 * Active messages
 * ===============
 *
 * A message is a header and data, either of which may be empty. It causes one call of the handler
 * that the destination has registered under its dispatch id, and waits if there is none yet.
 */

typedef struct {
	struct iovec header;
	struct iovec data;
	size_t dispatch; /* must be registered on the sending context as well */
	pami_send_hint_t hints;
	pami_endpoint_t dest;
} pami_send_immediate_t;

/* Both functions run at the sender, in this order. Either may be NULL. */
typedef struct {
	void *cookie;
	pami_event_function local_fn; /* the header and data may be reused */
	pami_event_function remote_fn; /* the destination has the message */
} pami_send_event_t;

typedef struct {
	pami_send_immediate_t send;
	pami_send_event_t events;
} pami_send_t;

/* send.data gives the address at which the layout starts, and the number of packed bytes. */
typedef struct {
	pami_send_immediate_t send;
	pami_send_event_t events;
	struct {
		pami_type_t type;
		size_t offset; /* packed bytes to skip */
		pami_data_function data_fn;
		void *data_cookie;
	} typed;
} pami_send_typed_t;

/* A handler's answer to "where shall the data go?". It starts out as a plain copy of bytes. */
typedef struct {
	void *cookie;
	pami_event_function local_fn; /* all the data is there; may be NULL */
	void *addr;
	pami_type_t type;
	size_t offset; /* packed bytes to skip */
	pami_data_function data_fn;
	void *data_cookie;
} pami_recv_t;

/*
 * The handler of a message. One of @pipe_addr and @recv is NULL. Either the @data_size bytes are at
 * @pipe_addr, or they are yet to come and the handler fills in @recv. The header is always whole.
 * None of the pointers is good after the return.
 */
typedef void (*pami_dispatch_p2p_function)(pami_context_t context, void *cookie,
					   const void *header_addr, size_t header_size,
					   const void *pipe_addr, size_t data_size,
					   pami_endpoint_t origin, pami_recv_t *recv);

/* Handlers of active-message collectives. @origin is the root, @data_size one member's share. */
typedef void (*pami_dispatch_ambroadcast_function)(pami_context_t context, void *cookie,
						   const void *header_addr, size_t header_size,
						   const void *pipe_addr, size_t data_size,
						   pami_endpoint_t origin, pami_geometry_t geometry,
						   pami_recv_t *recv);
typedef void (*pami_dispatch_amscatter_function)(pami_context_t context, void *cookie,
						 const void *header_addr, size_t header_size,
						 const void *pipe_addr, size_t data_size,
						 pami_endpoint_t origin, pami_geometry_t geometry,
						 pami_recv_t *recv);

/* In these two, @send describes what the member contributes. */
typedef void (*pami_dispatch_amgather_function)(pami_context_t context, void *cookie,
						const void *header_addr, size_t header_size,
						size_t data_size, pami_endpoint_t origin,
						pami_geometry_t geometry, pami_recv_t *send);
typedef void (*pami_dispatch_amreduce_function)(pami_context_t context, void *cookie,
						const void *header_addr, size_t header_size,
						size_t data_size, pami_endpoint_t origin,
						pami_geometry_t geometry, pami_data_function *op,
						pami_recv_t *send);

typedef union {
	pami_dispatch_p2p_function p2p;
	pami_dispatch_ambroadcast_function ambroadcast;
	pami_dispatch_amscatter_function amscatter;
	pami_dispatch_amgather_function amgather;
	pami_dispatch_amreduce_function amreduce;
} pami_dispatch_callback_function;

/* Makes fn.p2p the handler of id @dispatch on this one context. */
pami_result_t PAMI_Dispatch_set(pami_context_t context, size_t dispatch,
				pami_dispatch_callback_function fn, void *cookie,
				pami_dispatch_hint_t options);
pami_result_t PAMI_Dispatch_query(pami_context_t context, size_t dispatch,
				  pami_configuration_t configuration[], size_t num_configs);
pami_result_t PAMI_Dispatch_update(pami_context_t context, size_t dispatch,
				   pami_configuration_t configuration[], size_t num_configs);

/* Copies the message before it returns. More than SEND_IMMEDIATE_MAX bytes are PAMI_INVAL. */
pami_result_t PAMI_Send_immediate(pami_context_t context, pami_send_immediate_t *parameters);

/* Any size. Leave the header and the data alone until events.local_fn. */
pami_result_t PAMI_Send(pami_context_t context, pami_send_t *parameters);
pami_result_t PAMI_Send_typed(pami_context_t context, pami_send_typed_t *parameters);

/*
 * Remote memory access
 * ====================
 *
 * Put and get name memory by its address in the task that owns it, and any memory will do. Rput and
 * rget name it by region and offset. The target runs no callback. These operations may pass each
 * other and messages; callbacks and fences are the way to order them.
 */

typedef struct {
	pami_endpoint_t dest;
	pami_send_hint_t hints;
	size_t bytes; /* packed */
	void *cookie;
	pami_event_function done_fn; /* put: the source may be reused; get: the data is here */
} pami_rma_t;

typedef struct {
	void *local;
	void *remote;
} pami_rma_addr_t;

/* The two layouts, both as types of the calling task. */
typedef struct {
	pami_type_t local;
	pami_type_t remote;
} pami_rma_typed_t;

typedef struct {
	pami_event_function rdone_fn; /* the target can see the data; gets rma.cookie */
} pami_rma_put_t;

typedef struct {
	pami_memregion_t *mr; /* for the remote side, our copy of the peer's region */
	size_t offset; /* from the address that was registered */
} pami_rma_mr_t;

typedef struct {
	pami_rma_mr_t local;
	pami_rma_mr_t remote;
} pami_rdma_t;

typedef struct {
	pami_rma_t rma;
	pami_rma_addr_t addr;
	pami_rma_put_t put;
} pami_put_simple_t;

typedef struct {
	pami_rma_t rma;
	pami_rma_addr_t addr;
	pami_rma_typed_t type;
	pami_rma_put_t put;
} pami_put_typed_t;

typedef struct {
	pami_rma_t rma;
	pami_rma_addr_t addr;
} pami_get_simple_t;

typedef struct {
	pami_rma_t rma;
	pami_rma_addr_t addr;
	pami_rma_typed_t type;
} pami_get_typed_t;

typedef struct {
	pami_rma_t rma;
	pami_rdma_t rdma;
	pami_rma_put_t put;
} pami_rput_simple_t;

typedef struct {
	pami_rma_t rma;
	pami_rdma_t rdma;
	pami_rma_typed_t type;
	pami_rma_put_t put;
} pami_rput_typed_t;

typedef struct {
	pami_rma_t rma;
	pami_rdma_t rdma;
} pami_rget_simple_t;

typedef struct {
	pami_rma_t rma;
	pami_rdma_t rdma;
	pami_rma_typed_t type;
} pami_rget_typed_t;

pami_result_t PAMI_Put(pami_context_t context, pami_put_simple_t *parameters);
pami_result_t PAMI_Put_typed(pami_context_t context, pami_put_typed_t *parameters);
pami_result_t PAMI_Get(pami_context_t context, pami_get_simple_t *parameters);
pami_result_t PAMI_Get_typed(pami_context_t context, pami_get_typed_t *parameters);
pami_result_t PAMI_Rput(pami_context_t context, pami_rput_simple_t *parameters);
pami_result_t PAMI_Rput_typed(pami_context_t context, pami_rput_typed_t *parameters);
pami_result_t PAMI_Rget(pami_context_t context, pami_rget_simple_t *parameters);
pami_result_t PAMI_Rget_typed(pami_context_t context, pami_rget_typed_t *parameters);

/* *@bytes_out says how much of the range the region covers. Regions are free to overlap. */
pami_result_t PAMI_Memregion_create(pami_context_t context, void *address, size_t bytes_in,
				    size_t *bytes_out, pami_memregion_t *memregion);
pami_result_t PAMI_Memregion_destroy(pami_context_t context, pami_memregion_t *memregion);

/*
 * Read-modify-write
 * =================
 */

/* FETCH and COMPARE are flags. SET to XOR are not: an operation has one of them at most. */
typedef enum {
	PAMI_ATOMIC_FETCH = 1,
	PAMI_ATOMIC_COMPARE = 2,

	PAMI_ATOMIC_SET = 4,
	PAMI_ATOMIC_ADD = 8,
	PAMI_ATOMIC_OR = 12,
	PAMI_ATOMIC_AND = 16,
	PAMI_ATOMIC_XOR = 20,

	PAMI_ATOMIC_FETCH_SET = 5,
	PAMI_ATOMIC_FETCH_ADD = 9,
	PAMI_ATOMIC_FETCH_OR = 13,
	PAMI_ATOMIC_FETCH_AND = 17,
	PAMI_ATOMIC_FETCH_XOR = 21,

	PAMI_ATOMIC_COMPARE_SET = 6,
	PAMI_ATOMIC_COMPARE_ADD = 10,
	PAMI_ATOMIC_COMPARE_OR = 14,
	PAMI_ATOMIC_COMPARE_AND = 18,
	PAMI_ATOMIC_COMPARE_XOR = 22,

	PAMI_ATOMIC_FETCH_COMPARE_SET = 7,
	PAMI_ATOMIC_FETCH_COMPARE_ADD = 11,
	PAMI_ATOMIC_FETCH_COMPARE_OR = 15,
	PAMI_ATOMIC_FETCH_COMPARE_AND = 19,
	PAMI_ATOMIC_FETCH_COMPARE_XOR = 23,
} pami_atomic_t;

/* Pointers that the operation does not need may be NULL. */
typedef struct {
	pami_endpoint_t dest;
	pami_send_hint_t hints;
	void *cookie;
	pami_event_function done_fn;
	void *local; /* FETCH: gets the old value, whether or not it changed */
	void *remote; /* the word, by its address at dest */
	void *value; /* the operand of SET to XOR */
	void *test; /* COMPARE: the word changes only if it equals this */
	pami_atomic_t operation;
	pami_type_t type; /* int, long or long long, signed or not */
} pami_rmw_t;

/* Updates one remote word atomically. *value and *test are read before it returns. */
pami_result_t PAMI_Rmw(pami_context_t context, pami_rmw_t *parameters);

/*
 * Fences
 * ======
 *
 * A fence calls @done_fn when every operation that @context started before it is complete, here
 * and at its destination. The other tasks take no part.
 */

/* Mark the stretch of a program that uses fences. SoftMU does not require them. */
pami_result_t PAMI_Fence_begin(pami_context_t context);
pami_result_t PAMI_Fence_end(pami_context_t context);

pami_result_t PAMI_Fence_all(pami_context_t context, pami_event_function done_fn, void *cookie);

/* Covers only the operations addressed to @target. */
pami_result_t PAMI_Fence_endpoint(pami_context_t context, pami_event_function done_fn, void *cookie,
				  pami_endpoint_t target);

/*
 * Types and data functions
 * ========================
 */

/* Raw bytes. The functions on integers treat them as unsigned char. */
extern pami_type_t PAMI_TYPE_BYTE;

/* Integers */
extern pami_type_t PAMI_TYPE_SIGNED_CHAR;
extern pami_type_t PAMI_TYPE_UNSIGNED_CHAR;
extern pami_type_t PAMI_TYPE_SIGNED_SHORT;
extern pami_type_t PAMI_TYPE_UNSIGNED_SHORT;
extern pami_type_t PAMI_TYPE_SIGNED_INT;
extern pami_type_t PAMI_TYPE_UNSIGNED_INT;
extern pami_type_t PAMI_TYPE_SIGNED_LONG;
extern pami_type_t PAMI_TYPE_UNSIGNED_LONG;
extern pami_type_t PAMI_TYPE_SIGNED_LONG_LONG;
extern pami_type_t PAMI_TYPE_UNSIGNED_LONG_LONG;

/* Reals */
extern pami_type_t PAMI_TYPE_FLOAT;
extern pami_type_t PAMI_TYPE_DOUBLE;
extern pami_type_t PAMI_TYPE_LONG_DOUBLE;

/* Logicals of so many bytes */
extern pami_type_t PAMI_TYPE_LOGICAL1;
extern pami_type_t PAMI_TYPE_LOGICAL2;
extern pami_type_t PAMI_TYPE_LOGICAL4;
extern pami_type_t PAMI_TYPE_LOGICAL8;

/* Complex numbers: two floats, two doubles */
extern pami_type_t PAMI_TYPE_SINGLE_COMPLEX;
extern pami_type_t PAMI_TYPE_DOUBLE_COMPLEX;

/* Pairs: a C struct of a value and an index, with its padding */
extern pami_type_t PAMI_TYPE_LOC_2INT;
extern pami_type_t PAMI_TYPE_LOC_2FLOAT;
extern pami_type_t PAMI_TYPE_LOC_2DOUBLE;
extern pami_type_t PAMI_TYPE_LOC_SHORT_INT;
extern pami_type_t PAMI_TYPE_LOC_FLOAT_INT;
extern pami_type_t PAMI_TYPE_LOC_DOUBLE_INT;
extern pami_type_t PAMI_TYPE_LOC_LONG_INT;
extern pami_type_t PAMI_TYPE_LOC_LONGDOUBLE_INT;

/* The predefined data functions are tokens to hand to the library. They cannot be called. */

/* On any type. COPY is NULL. */
extern pami_data_function PAMI_DATA_COPY;
extern pami_data_function PAMI_DATA_NOOP;

/* On integers and reals */
extern pami_data_function PAMI_DATA_MAX;
extern pami_data_function PAMI_DATA_MIN;

/* On integers, which wrap around, reals and complex numbers */
extern pami_data_function PAMI_DATA_SUM;
extern pami_data_function PAMI_DATA_PROD;

/* On integers and logicals, giving 0 or 1 */
extern pami_data_function PAMI_DATA_LAND;
extern pami_data_function PAMI_DATA_LOR;
extern pami_data_function PAMI_DATA_LXOR;

/* On integers */
extern pami_data_function PAMI_DATA_BAND;
extern pami_data_function PAMI_DATA_BOR;
extern pami_data_function PAMI_DATA_BXOR;

/* On pairs. Equal values yield the lower index. */
extern pami_data_function PAMI_DATA_MAXLOC;
extern pami_data_function PAMI_DATA_MINLOC;

/*
 * A derived type is a list of blocks, drawn by a cursor that starts at 0. Each add call is
 *
 *	cursor += offset;
 *	repeat count times: put the block, or the subtype, at the cursor; cursor += stride;
 *
 * in arithmetic that wraps, so the cursor can go back. Where it ends is the type's extent.
 */
pami_result_t PAMI_Type_create(pami_type_t *type);
pami_result_t PAMI_Type_add_simple(pami_type_t type, size_t bytes, size_t offset, size_t count,
				   size_t stride);
pami_result_t PAMI_Type_add_typed(pami_type_t type, pami_type_t subtype, size_t offset,
				  size_t count, size_t stride);

/* Ends the adding and makes the type usable. Each block must be a whole number of atoms. */
pami_result_t PAMI_Type_complete(pami_type_t type, size_t atom_size);
pami_result_t PAMI_Type_destroy(pami_type_t *type);

/* A complete type as bytes, which the library keeps, and a complete type from such bytes. */
pami_result_t PAMI_Type_serialize(pami_type_t type, void **address, size_t *size);
pami_result_t PAMI_Type_deserialize(pami_type_t *type, void *address, size_t size);

pami_result_t PAMI_Type_query(pami_type_t type, pami_configuration_t configuration[],
			      size_t num_configs);

/* Moves data between two local layouts through @data_fn. Offsets and @size count packed bytes. */
pami_result_t PAMI_Type_transform_data(void *src_addr, pami_type_t src_type, size_t src_offset,
				       void *dst_addr, pami_type_t dst_type, size_t dst_offset,
				       size_t size, pami_data_function data_fn, void *cookie);

/*
 * Geometries
 * ==========
 *
 * A geometry is an ordered group of endpoints on which collectives run.
 *
 * Creating, updating and destroying one are collective, and end by calling @fn on @context. The
 * members keep the order in which they are given. @id is not 0, and differs from that of any other
 * geometry of any member. If there is a @parent, all its tasks must make the call, and those left
 * out pass NULL for @geometry; with PAMI_GEOMETRY_NULL, the members alone make it.
 */

/* As a @context_offset: all the contexts of each task. */
extern size_t PAMI_ALL_CONTEXTS;

/* The tasks from lo to hi, inclusive. */
typedef struct {
	pami_task_t lo;
	pami_task_t hi;
} pami_geometry_range_t;

/* The first context of every task, in rank order. It lives as long as the client. */
pami_result_t PAMI_Geometry_world(pami_client_t client, pami_geometry_t *world);

pami_result_t PAMI_Geometry_create_taskrange(pami_client_t client, size_t context_offset,
					     pami_configuration_t configuration[],
					     size_t num_configs, pami_geometry_t *geometry,
					     pami_geometry_t parent, unsigned int id,
					     pami_geometry_range_t *slices, size_t slice_count,
					     pami_context_t context, pami_event_function fn,
					     void *cookie);
pami_result_t PAMI_Geometry_create_tasklist(pami_client_t client, size_t context_offset,
					    pami_configuration_t configuration[],
					    size_t num_configs, pami_geometry_t *geometry,
					    pami_geometry_t parent, unsigned int id,
					    pami_task_t *tasks, size_t task_count,
					    pami_context_t context, pami_event_function fn,
					    void *cookie);

/* A task calls this once, even if several of the endpoints are its own. */
pami_result_t PAMI_Geometry_create_endpointlist(pami_client_t client,
						pami_configuration_t configuration[],
						size_t num_configs, pami_geometry_t *geometry,
						unsigned int id, pami_endpoint_t *endpoints,
						size_t endpoint_count, pami_context_t context,
						pami_event_function fn, void *cookie);

/* Sets *@geometry to NULL. Its id is free again when @fn, if any, runs. */
pami_result_t PAMI_Geometry_destroy(pami_client_t client, pami_geometry_t *geometry,
				    pami_context_t context, pami_event_function fn, void *cookie);

pami_result_t PAMI_Geometry_query(pami_geometry_t geometry, pami_configuration_t configuration[],
				  size_t num_configs);

/* Query the algorithms afresh afterwards. */
pami_result_t PAMI_Geometry_update(pami_geometry_t geometry, pami_configuration_t configuration[],
				   size_t num_configs, pami_context_t context,
				   pami_event_function fn, void *cookie);

/*
 * Algorithms
 * ==========
 */

typedef enum {
	PAMI_XFER_BROADCAST = 0,
	PAMI_XFER_ALLREDUCE,
	PAMI_XFER_REDUCE,
	PAMI_XFER_ALLGATHER,
	PAMI_XFER_ALLGATHERV,
	PAMI_XFER_ALLGATHERV_INT,
	PAMI_XFER_SCATTER,
	PAMI_XFER_SCATTERV,
	PAMI_XFER_SCATTERV_INT,
	PAMI_XFER_GATHER,
	PAMI_XFER_GATHERV,
	PAMI_XFER_GATHERV_INT,
	PAMI_XFER_BARRIER,
	PAMI_XFER_ALLTOALL,
	PAMI_XFER_ALLTOALLV,
	PAMI_XFER_ALLTOALLV_INT,
	PAMI_XFER_SCAN,
	PAMI_XFER_REDUCE_SCATTER,
	PAMI_XFER_AMBROADCAST,
	PAMI_XFER_AMSCATTER,
	PAMI_XFER_AMGATHER,
	PAMI_XFER_AMREDUCE,
	PAMI_XFER_COUNT,
	PAMI_XFER_TYPE_EXT = 1000, /* extensions number theirs from here */
} pami_xfer_type_t;

/* An algorithm's objections to a call; a bitmask of 0 means that it has none. */
typedef union metadata_result_t {
	unsigned int bitmask;
	struct {
		unsigned int unspecified : 1;
		unsigned int range : 1;
		unsigned int align_send_buffer : 1;
		unsigned int align_recv_buffer : 1;
		unsigned int datatype_op : 1;
		unsigned int contiguous_send : 1;
		unsigned int contiguous_recv : 1;
		unsigned int continuous_send : 1;
		unsigned int continuous_recv : 1;
		unsigned int nonlocal : 1;
	} check;
} metadata_result_t;

typedef struct pami_xfer_t *xfer_p;
typedef metadata_result_t (*pami_metadata_function)(struct pami_xfer_t *in);

/* What an algorithm demands, what it can do, and where it is fast. */
typedef struct {
	char *name;
	unsigned int version;
	pami_metadata_function check_fn;
	size_t range_lo;
	size_t range_hi;
	unsigned int send_min_align;
	unsigned int recv_min_align;
	union {
		unsigned int bitmask_correct;
		struct {
			unsigned int checkrequired : 1; /* ask check_fn about every call */
			unsigned int nonlocal : 1; /* and pool the members' answers */
			unsigned int rangeminmax : 1; /* range_lo <= bytes <= range_hi */
			unsigned int sendminalign : 1; /* send_min_align applies */
			unsigned int recvminalign : 1; /* recv_min_align applies */
			unsigned int alldtop : 1; /* takes any type with any function */
			unsigned int contigsflags : 1; /* no holes in the send type */
			unsigned int contigrflags : 1; /* nor in the receive type */
			unsigned int continsflags : 1; /* no gaps between send segments */
			unsigned int continrflags : 1; /* nor between receive segments */
			unsigned int blocking : 1; /* PAMI_Collective() can wait */
			unsigned int inplace : 1; /* takes one buffer for both sides */
			unsigned int asyncflowctl : 1; /* needs a barrier now and then */
			unsigned int oneatatime : 1; /* end one before starting the next */
			unsigned int global_order : 4; /* one order of calls over all geometries */
		} values;
	} check_correct;
	union {
		unsigned int bitmask_perf;
		struct {
			unsigned int hw_accel : 1;
		} values;
	} check_perf;
	size_t range_lo_perf;
	size_t range_hi_perf;
	unsigned int min_align_perf;
} pami_metadata_t;

/*
 * Algorithms come in two lists. Those of list 0 take any call; those of list 1 have conditions,
 * which their metadata states. This stores the two lengths in @lengths[0] and @lengths[1].
 */
pami_result_t PAMI_Geometry_algorithms_num(pami_geometry_t geometry, pami_xfer_type_t type,
					   size_t *lengths);

/* Fetches the first @num0 of list 0 and the first @num1 of list 1. @md0 and @md1 are optional. */
pami_result_t PAMI_Geometry_algorithms_query(pami_geometry_t geometry, pami_xfer_type_t type,
					     pami_algorithm_t *algs0, pami_metadata_t *md0,
					     size_t num0, pami_algorithm_t *algs1,
					     pami_metadata_t *md1, size_t num1);

/*
 * Collectives
 * ===========
 *
 * All members start a geometry's collectives in the same order, and may have several going at once.
 * A root is named by its endpoint. Counts and displacements are in instances of the type, and where
 * members have a slot each, a count is that of one slot. Fields that matter only at the root are
 * not read elsewhere. Arrays of counts must stay until cb_done.
 */

/* As sndbuf, or as the rcvbuf of a scatter's root: my part is already in the other buffer. */
#define PAMI_IN_PLACE ((void *)-1L)

typedef struct {
	pami_endpoint_t root;
	char *buf;
	pami_type_t type;
	size_t typecount;
} pami_broadcast_t;

typedef struct {
	char *sndbuf;
	pami_type_t stype;
	size_t stypecount;
	char *rcvbuf;
	pami_type_t rtype;
	size_t rtypecount;
	pami_data_function op;
	void *data_cookie;
	int commutative;
} pami_allreduce_t;

typedef struct {
	pami_endpoint_t root;
	char *sndbuf;
	pami_type_t stype;
	size_t stypecount;
	char *rcvbuf;
	pami_type_t rtype;
	size_t rtypecount;
	pami_data_function op;
	void *data_cookie;
	int commutative;
} pami_reduce_t;

typedef struct {
	char *sndbuf;
	pami_type_t stype;
	size_t stypecount;
	char *rcvbuf;
	pami_type_t rtype;
	size_t rtypecount;
	pami_data_function op;
	void *data_cookie;
	int exclusive; /* nonzero: a member's result leaves out its own data */
} pami_scan_t;

typedef struct {
	char *sndbuf;
	pami_type_t stype;
	size_t stypecount; /* the sum of rcounts */
	char *rcvbuf;
	pami_type_t rtype;
	size_t *rcounts; /* what each member gets */
	pami_data_function op;
	void *data_cookie;
	int commutative;
} pami_reduce_scatter_t;

typedef struct {
	char *sndbuf;
	pami_type_t stype;
	size_t stypecount;
	char *rcvbuf;
	pami_type_t rtype;
	size_t rtypecount;
} pami_allgather_t;

typedef struct {
	char *sndbuf;
	pami_type_t stype;
	size_t stypecount;
	char *rcvbuf;
	pami_type_t rtype;
	size_t *rtypecounts;
	size_t *rdispls;
} pami_allgatherv_t;

typedef struct {
	char *sndbuf;
	pami_type_t stype;
	int stypecount;
	char *rcvbuf;
	pami_type_t rtype;
	int *rtypecounts;
	int *rdispls;
} pami_allgatherv_int_t;

typedef struct {
	pami_endpoint_t root;
	char *sndbuf;
	pami_type_t stype;
	size_t stypecount;
	char *rcvbuf;
	pami_type_t rtype;
	size_t rtypecount;
} pami_gather_t;

typedef struct {
	pami_endpoint_t root;
	char *sndbuf;
	pami_type_t stype;
	size_t stypecount;
	char *rcvbuf;
	pami_type_t rtype;
	size_t *rtypecounts;
	size_t *rdispls;
} pami_gatherv_t;

typedef struct {
	pami_endpoint_t root;
	char *sndbuf;
	pami_type_t stype;
	int stypecount;
	char *rcvbuf;
	pami_type_t rtype;
	int *rtypecounts;
	int *rdispls;
} pami_gatherv_int_t;

typedef struct {
	pami_endpoint_t root;
	char *sndbuf;
	pami_type_t stype;
	size_t stypecount;
	char *rcvbuf;
	pami_type_t rtype;
	size_t rtypecount;
} pami_scatter_t;

typedef struct {
	pami_endpoint_t root;
	char *sndbuf;
	pami_type_t stype;
	size_t *stypecounts;
	size_t *sdispls;
	char *rcvbuf;
	pami_type_t rtype;
	size_t rtypecount;
} pami_scatterv_t;

typedef struct {
	pami_endpoint_t root;
	char *sndbuf;
	pami_type_t stype;
	int *stypecounts;
	int *sdispls;
	char *rcvbuf;
	pami_type_t rtype;
	int rtypecount;
} pami_scatterv_int_t;

typedef struct {
	char *sndbuf;
	pami_type_t stype;
	size_t stypecount;
	char *rcvbuf;
	pami_type_t rtype;
	size_t rtypecount;
} pami_alltoall_t;

typedef struct {
	char *sndbuf;
	pami_type_t stype;
	size_t *stypecounts;
	size_t *sdispls;
	char *rcvbuf;
	pami_type_t rtype;
	size_t *rtypecounts;
	size_t *rdispls;
} pami_alltoallv_t;

typedef struct {
	char *sndbuf;
	pami_type_t stype;
	int *stypecounts;
	int *sdispls;
	char *rcvbuf;
	pami_type_t rtype;
	int *rtypecounts;
	int *rdispls;
} pami_alltoallv_int_t;

/* A barrier has no parameters, but ISO C has no empty struct. */
typedef struct {
	char unused;
} pami_barrier_t;

/*
 * The root alone starts an active-message collective; the other members meet it in a handler. All
 * but the broadcast call the root's handler too, and end with the local_fn that it names, never
 * with cb_done.
 */

typedef struct {
	size_t dispatch;
	void *user_header; /* the same for all members */
	size_t headerlen;
	void *sndbuf;
	pami_type_t stype;
	size_t stypecount;
} pami_ambroadcast_t;

typedef struct {
	size_t dispatch;
	void *headers; /* headerlen bytes for each member */
	size_t headerlen;
	void *sndbuf;
	pami_type_t stype;
	size_t stypecount;
} pami_amscatter_t;

typedef struct {
	size_t dispatch;
	void *headers; /* headerlen bytes for each member */
	size_t headerlen;
	void *rcvbuf;
	pami_type_t rtype;
	size_t rtypecount;
} pami_amgather_t;

typedef struct {
	size_t dispatch;
	void *user_header; /* the same for all members */
	size_t headerlen;
	void *rcvbuf;
	pami_type_t rtype;
	size_t rtypecount;
	void *data_cookie;
	int commutative;
} pami_amreduce_t;

typedef union {
	pami_allreduce_t xfer_allreduce;
	pami_broadcast_t xfer_broadcast;
	pami_reduce_t xfer_reduce;
	pami_allgather_t xfer_allgather;
	pami_allgatherv_t xfer_allgatherv;
	pami_allgatherv_int_t xfer_allgatherv_int;
	pami_scatter_t xfer_scatter;
	pami_scatterv_t xfer_scatterv;
	pami_scatterv_int_t xfer_scatterv_int;
	pami_gather_t xfer_gather;
	pami_gatherv_t xfer_gatherv;
	pami_gatherv_int_t xfer_gatherv_int;
	pami_alltoall_t xfer_alltoall;
	pami_alltoallv_t xfer_alltoallv;
	pami_alltoallv_int_t xfer_alltoallv_int;
	pami_ambroadcast_t xfer_ambroadcast;
	pami_amscatter_t xfer_amscatter;
	pami_amgather_t xfer_amgather;
	pami_amreduce_t xfer_amreduce;
	pami_scan_t xfer_scan;
	pami_barrier_t xfer_barrier;
	pami_reduce_scatter_t xfer_reduce_scatter;
} pami_collective_t;

typedef struct pami_xfer_t {
	pami_event_function cb_done; /* this member's buffers are its own again */
	void *cookie;
	pami_algorithm_t algorithm; /* selects the geometry, and the member of cmd */
	pami_collective_hint_t options;
	pami_collective_t cmd;
} pami_xfer_t;

/* Starts a collective. @context must be a member of the algorithm's geometry. */
pami_result_t PAMI_Collective(pami_context_t context, pami_xfer_t *cmd);

/* Registers, on this one context, a handler for the active-message collective @algorithm. */
pami_result_t PAMI_AMCollective_dispatch_set(pami_context_t context, pami_algorithm_t algorithm,
					     size_t dispatch, pami_dispatch_callback_function fn,
					     void *cookie, pami_collective_hint_t options);

/*
 * Extensions
 * ==========
 */

/* @name is the full name, such as "EXT_bgq_l2atomic". One that is not offered is PAMI_UNIMPL. */
pami_result_t PAMI_Extension_open(pami_client_t client, const char *name,
				  pami_extension_t *extension);
pami_result_t PAMI_Extension_close(pami_extension_t extension);

/* The extension's function or datum called @name, in any case of letters, or NULL. */
void *PAMI_Extension_symbol(pami_extension_t extension, const char *name);

#pragma GCC visibility pop

#ifdef __cplusplus
}
#endif

#endif
