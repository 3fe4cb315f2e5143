/* SPDX-License-Identifier: (GPL-2.0 WITH Linux-syscall-note) OR MIT */
/*
 * What a node's MPI ranks are blocked in. The words of the job-wide atomic segment named
 * MU_WAITS_KEY are a board for each task, by its place. Only that task writes to it.
 *
 * The writer makes .sequence odd [OPEN], writes, and makes it even [CLOSE]. A copy is good if
 * .sequence was even and the same before and after it.
 *
 * Reserved fields are 0, and may gain a meaning within a version, as may flags and kinds. A name
 * that fills its field has no NUL.
 */
#ifndef _UAPI_SOFTMU_WAITS_H
#define _UAPI_SOFTMU_WAITS_H

#include <softmu/layout.h>

#define MU_WAITS_KEY "softmu-mpi-waits"
#define MU_WAITS_VERSION 1

#define MU_BOARD_BYTES 8192
#define MU_BOARD_WAITS 16
#define MU_BOARD_REQUESTS 64
#define MU_BOARD_MESSAGES 8
#define MU_BOARD_COMMS 8

/* A rank or a tag. Tags below it are the library's own. */
#define MU_BOARD_ANY (-1)

enum mu_board_kind {
	MU_BOARD_OTHER = 0, /* nothing is known of who can end it */
	MU_BOARD_RECEIVE = 1,
	MU_BOARD_PROBE = 2,
	MU_BOARD_SEND = 3,
	MU_BOARD_COLLECTIVE = 4,
	MU_BOARD_ONE_SIDED = 5,
	MU_BOARD_GENERALISED = 6,
};

#define MU_REQUEST_UNDER_WAY 0x1 /* it has been matched, or is done */

/* Only a receive, a probe and a send have .rank and .tag; and .task, unless .rank is any. */
struct mu_board_request {
	__u16 kind;
	__u16 flags;
	__u32 comm; /* an id, which no other live communicator with the same members has */
	__s32 rank; /* the peer's, in the communicator */
	__u32 task; /* the peer's number in the whole job: its rank in MPI_COMM_WORLD */
	__s32 tag;
	__u32 reserved;
};

/* A blocked thread. Any one of its requests ends the wait. */
struct mu_board_wait {
	char call[MU_NAME_BYTES];
	__aligned_u64 waited_ns;
	__aligned_u64 events; /* grows whenever the thread finds work to do, for any request */
	__u32 nr_requests;
	__u16 first, nr_listed; /* those that the board's .requests had room for */
	__aligned_u64 reserved;
};

/* A message that has come, and that no receive has matched. */
struct mu_board_message {
	__u32 comm;
	__s32 rank;
	__u32 task;
	__s32 tag;
	__aligned_u64 bytes;
	__aligned_u64 reserved;
};

/* The members of an intercommunicator are both its groups. */
struct mu_board_comm {
	__u32 id;
	__u32 nr_elsewhere; /* members on other nodes */
	char name[MU_NAME_BYTES];
	__aligned_u64 reserved[3];
	__aligned_u64 members[MU_MAX_TASKS / 64]; /* a bit for each place */
};

#define MU_BOARD_THREADED 0x1  /* threads that are not blocked may call MPI meanwhile */
#define MU_BOARD_FINALIZED 0x2 /* it has called MPI_Finalize(), and will start nothing more */

/* It is written ten times a second while some thread is blocked, and when a wait ends. */
struct mu_board {
	__u32 sequence;
	__u32 version; /* 0 before MPI_Init() */
	__u32 flags;
	__u32 changes; /* grows when a wait appears or ends */

	/* Each array has the first of them, as far as it has room. */
	__u32 nr_waits;
	__u32 nr_comms;
	__aligned_u64 nr_messages; /* 0 unless some thread is blocked */
	__aligned_u64 reserved0[12];

	struct mu_board_wait waits[MU_BOARD_WAITS];
	struct mu_board_request requests[MU_BOARD_REQUESTS];
	struct mu_board_message messages[MU_BOARD_MESSAGES]; /* of one communicator: oldest first */
	struct mu_board_comm comms[MU_BOARD_COMMS];
	__aligned_u64 reserved1[80];
};

#endif
