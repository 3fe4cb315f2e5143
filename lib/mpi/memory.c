// SPDX-License-Identifier: MIT
/* MPI_Alloc_mem(): memory that the node's other ranks map. */
#include <search.h>
#include <stdlib.h>

#include "lib/mpi/info.h"
#include "lib/mpi/process.h"

/* Shared pages cost two system calls and their faults, which a smaller buffer never earns back. */
#define SHARED_MIN_BYTES (64 << 10)
#define ALIGNMENT	 64

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static void *private_blocks; /* a tsearch() tree */

static int by_address(const void *left, const void *right)
{
	return (address_of(left) > address_of(right)) - (address_of(left) < address_of(right));
}

static int allocate_private(size_t bytes, void **memory)
{
	void *block = NULL;
	bool listed;

	if (posix_memalign(&block, ALIGNMENT, bytes ?: 1))
		return fail_memory();
	pthread_mutex_lock(&lock);
	listed = tsearch(block, &private_blocks, by_address);
	pthread_mutex_unlock(&lock);
	if (!listed) {
		free(block);
		return fail_memory();
	}
	*memory = block;
	return MPI_SUCCESS;
}

int PMPI_Alloc_mem(MPI_Aint size, MPI_Info info, void *baseptr)
{
	int err = check_running() ?: info_check(info) ?: check_pointer(baseptr);

	if (!err && size < 0)
		err = fail(MPI_ERR_ARG, "size is %ld", size);
	if (!err)
		err = size < SHARED_MIN_BYTES ?
			      allocate_private(size, baseptr) :
			      pami_code(PAMIX_Memory_alloc(process.client, size, baseptr));
	return on_world(err);
}
EXPORT_MPI(Alloc_mem);

int PMPI_Free_mem(void *base)
{
	bool is_private;
	int err = check_running();

	if (err)
		return on_world(err);
	pthread_mutex_lock(&lock);
	is_private = tdelete(base, &private_blocks, by_address);
	pthread_mutex_unlock(&lock);
	if (is_private)
		free(base);
	else if (PAMIX_Memory_free(process.client, base) != PAMI_SUCCESS)
		err = fail(MPI_ERR_BASE, "base is %p, which MPI_Alloc_mem did not give", base);
	return on_world(err);
}
EXPORT_MPI(Free_mem);
