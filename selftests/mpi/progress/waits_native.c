// SPDX-License-Identifier: MIT
/* mu-stat waits on the usual mistakes, and on waits that only look like them. */
#include "selftests/mpi/progress/hang.h"

static void compute_for_ever(void)
{
	for (;;)
		pause();
}

static void receive_from_either(int one, int other)
{
	MPI_Request requests[3] = { MPI_REQUEST_NULL };
	int index;

	MPI_Irecv(NULL, 0, MPI_INT, one, 0, MPI_COMM_WORLD, &requests[1]);
	MPI_Irecv(NULL, 0, MPI_INT, other, 0, MPI_COMM_WORLD, &requests[2]);
	MPI_Waitany(3, requests, &index, MPI_STATUS_IGNORE);
}

HANG_TEST(MPI_THREAD_SINGLE, deadlocks, 10)
{
	expect_soon(WAITS_TEXT, "RANK WAITED CALL FOR PEER TAG COMMUNICATOR\n"
				"0 MPI_Recv receive 1 any MPI_COMM_WORLD\n"
				"1 MPI_Recv receive 0 any MPI_COMM_WORLD\n"
				"2 MPI_Ssend send 3 5 MPI_COMM_WORLD\n"
				"3 MPI_Ssend send 2 5 MPI_COMM_WORLD\n"
				"4 MPI_Recv receive 5 1 MPI_COMM_WORLD\n"
				"5 MPI_Recv receive 6 1 MPI_COMM_WORLD\n"
				"6 MPI_Recv receive 4 1 MPI_COMM_WORLD\n"
				"7 MPI_Waitany receive 0 0 MPI_COMM_WORLD\n"
				"or receive 4 0 MPI_COMM_WORLD\n"
				"8 MPI_Probe probe 9 3 MPI_COMM_WORLD\n"
				"9 MPI_Finalize collective 0-8 - MPI_COMM_WORLD\n"
				"RANK UNMATCHED FROM TAG COMMUNICATOR\n"
				"2 4 B 3 5 MPI_COMM_WORLD\n"
				"3 4 B 2 5 MPI_COMM_WORLD\n"
				"Deadlock: 0 -> 1 -> 0\n"
				"Deadlock: 2 -> 3 -> 2\n"
				"Deadlock: 4 -> 5 -> 6 -> 4\n"
				"Rank 8 waits for 9, which called MPI_Finalize.\n"
				"Stuck: 0-8");
	if (rank < 2)
		receive_from(rank ^ 1, MPI_ANY_TAG);
	else if (rank < 4)
		MPI_Ssend(&rank, 1, MPI_INT, rank ^ 1, 5, MPI_COMM_WORLD);
	else if (rank < 7)
		receive_from(4 + rank % 3, 1);
	else if (rank == 7)
		receive_from_either(0, 4);
	else if (rank == 8)
		MPI_Probe(9, 3, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
}

/* Rank 1 computes, and may yet release them all. Rank 6 has had its long wait. */
HANG_TEST(MPI_THREAD_SINGLE, long_waits_and_a_wrong_tag, 7)
{
	expect_soon(WAITS_JSON("[.ranks[].state], .stuck, .cycles, (.ranks[0] | "
			       ".waits[0].seconds > 0.3, .unmatched_count, "
			       "[.unmatched[].tag], (.unmatched[0] | [.peer, .bytes]))"),
		    "[blocked,running,blocked,blocked,blocked,blocked,running]\n[]\n[]\n"
		    "true\n20\n[100,101,102,103,104,105,106,107]\n[1,4]");
	if (rank == 1) {
		for (int tag = 100; tag < 120; tag++)
			MPI_Send(&rank, 1, MPI_INT, 0, tag, MPI_COMM_WORLD);
		usleep(150000);
		MPI_Send(NULL, 0, MPI_INT, 6, 0, MPI_COMM_WORLD);
	} else if (rank == 2) {
		receive_from_either(3, 1);
	} else if (rank == 4) {
		receive_from(MPI_ANY_SOURCE, 0);
	} else {
		receive_from(rank == 3 || rank == 5 ? rank - 1 : 1, 0);
	}
	compute_for_ever();
}

/* Each rank waits for the other, while the reductions that will release them send no packet. */
HANG_TEST(MPI_THREAD_SINGLE, slow_collectives_are_no_deadlock, 2)
{
	static unsigned char zeros[16 << 20];
	MPI_Request last;

	expect_soon(WAITS_JSON("[.ranks[] | .state, .waits[].call], .stuck"),
		    "[working,MPI_Wait,working,MPI_Recv]\n[]");
	/* They run one at a time, for far longer than the job lives. */
	for (int i = 0; i < 20000; i++)
		MPI_Iallreduce(MPI_IN_PLACE, zeros, sizeof(zeros), MPI_UNSIGNED_CHAR, MPI_SUM,
			       MPI_COMM_WORLD, &last);
	if (rank)
		receive_from(0, 0);
	MPI_Wait(&last, MPI_STATUS_IGNORE);
}

static void *receive_reversed(void *comm)
{
	MPI_Recv(NULL, 0, MPI_INT, rank, 2, *(MPI_Comm *)comm, MPI_STATUS_IGNORE);
	return NULL;
}

HANG_TEST(MPI_THREAD_MULTIPLE, threads, 2)
{
	pthread_t thread;
	MPI_Comm reversed;

	expect_soon(WAITS_JSON(".cycles, (.ranks[0].waits | map(.requests[] | [.tag, .peer, "
			       ".peer_in_communicator, .communicator.name]) | sort)"),
		    "[{ranks:[0,1],certain:false}]\n[[1,1,1,MPI_COMM_WORLD],[2,1,0,reversed]]");
	MPI_Comm_split(MPI_COMM_WORLD, 0, -rank, &reversed);
	MPI_Comm_set_name(reversed, "reversed");
	CHECK_EQ(pthread_create(&thread, NULL, receive_reversed, &reversed), 0);
	receive_from(!rank, 1);
}

JOB_TEST_MAIN
