// SPDX-License-Identifier: MIT
/* mu-stat waits on each backing, and across nodes. */
#include "selftests/mpi/progress/hang.h"

#define HEADINGS                                         \
	"RANK WAITED CALL FOR PEER TAG COMMUNICATOR\n" \
	"0 MPI_Recv receive 2 7 MPI_COMM_WORLD\n"

HANG_TEST(MPI_THREAD_SINGLE, receive_against_barrier, 3)
{
	if (test_nodes())
		expect_soon(WAITS_TEXT " | grep -v -e UNMATCHED -e internal",
			    HEADINGS "No cycle found.\n"
				     "Waiting for other nodes, whose ranks are unknown here: 0");
	else
		expect_soon(WAITS_TEXT, HEADINGS "1 MPI_Barrier collective 0 - MPI_COMM_WORLD\n"
						 "2 MPI_Barrier collective 0 - MPI_COMM_WORLD\n"
						 "Deadlock: 0 -> 2 -> 0\n"
						 "Stuck: 0-2");
	if (!rank)
		receive_from(2, 7);
	MPI_Barrier(MPI_COMM_WORLD);
}

JOB_TEST_MAIN
