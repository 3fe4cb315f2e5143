// SPDX-License-Identifier: MIT
/* An interpreter may load libmpi after libarmci, and for one module alone. */
#include <dlfcn.h>

#include "selftests/armci/world.h"

JOB_TEST(mpi_is_found, 2)
{
	void *library = dlopen(build_path("lib/libmpi.so.12"), RTLD_NOW | RTLD_LOCAL);
	ARMCI_Group world;

	CHECK(library);
	armci_msg_init(NULL, NULL);
	ARMCI_Group_get_world(&world);
	CHECK(world.comm != MPI_COMM_NULL);
	armci_msg_finalize();
}

JOB_TEST_MAIN
