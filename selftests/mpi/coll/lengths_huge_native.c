// SPDX-License-Identifier: MIT
/* A length past 32 bits has a word of its own in a post, which only a roomy receiver reads. */
#include "selftests/support/huge.h"
#include "selftests/support/mpi_job.h"

MPI_TEST(a_broadcast_past_4_gib_leaves_the_spare_room_alone, 2)
{
	const int unit = 1 << 20, sent = (int)(FOUR_GIB / unit) + 1;
	char *data = huge_map();
	MPI_Datatype type;

	(rank ? huge_clear : huge_fill)(data);
	MPI_Type_contiguous(unit, MPI_BYTE, &type);
	MPI_Type_commit(&type);
	MPI_Bcast(data, rank ? sent + 2 : sent, type, 0, MPI_COMM_WORLD);
	if (rank)
		huge_check(data, 0, (size_t)sent * unit);
	MPI_Type_free(&type);
}

JOB_TEST_MAIN
