// SPDX-License-Identifier: MIT
/* Memory allocation. We keep no records, since PAMI can tell whether an address is mapped. */
#include <string.h>

#include "lib/armci/group.h"
#include "lib/armci/operation.h"

#define NO_MEMORY pointer_to(UINT64_MAX) /* sent by a member whose allocation failed */

static void *allocate_shared(armci_size_t bytes)
{
	void *memory = NULL;

	check_count(bytes);
	if (!bytes || PAMIX_Memory_alloc(process.client, bytes, &memory) == PAMI_SUCCESS)
		return memory;
	print_pami_error();
	return NO_MEMORY;
}

int group_allocate(const struct armci_group *group, void **addresses, armci_size_t bytes)
{
	bool failed = false;

	check_pointer(addresses);
	addresses[group->rank] = allocate_shared(bytes);
	group_allgather(group, addresses, sizeof(*addresses));
	for (int rank = 0; rank < group->size; rank++)
		failed |= addresses[rank] == NO_MEMORY;
	if (!failed)
		return 0;
	if (addresses[group->rank] != NO_MEMORY)
		must(PAMIX_Memory_free(process.client, addresses[group->rank]));
	memset(addresses, 0, group->size * sizeof(*addresses));
	return FAILED;
}

int group_release(const struct armci_group *group, void *memory)
{
	fence_all();
	group_barrier(group);
	must(PAMIX_Memory_free(process.client, memory));
	return 0;
}

int ARMCI_Malloc(void **addresses, armci_size_t bytes)
{
	enter(__func__);
	return group_allocate(own_default_group(), addresses, bytes);
}
PROFILED(ARMCI_Malloc);

int ARMCI_Malloc_group(void **addresses, armci_size_t bytes, ARMCI_Group *group)
{
	enter(__func__);
	return group_allocate(own_group_of(group), addresses, bytes);
}
PROFILED(ARMCI_Malloc_group);

int ARMCI_Malloc_memdev(void **addresses, armci_size_t bytes, const char *device)
{
	enter(__func__);
	return group_allocate(own_default_group(), addresses, bytes);
}
PROFILED(ARMCI_Malloc_memdev);

int ARMCI_Malloc_group_memdev(void **addresses, armci_size_t bytes, ARMCI_Group *group,
			      const char *device)
{
	enter(__func__);
	return group_allocate(own_group_of(group), addresses, bytes);
}
PROFILED(ARMCI_Malloc_group_memdev);

int ARMCI_Free(void *memory)
{
	enter(__func__);
	return group_release(own_default_group(), memory);
}
PROFILED(ARMCI_Free);

int ARMCI_Free_group(void *memory, ARMCI_Group *group)
{
	enter(__func__);
	return group_release(own_group_of(group), memory);
}
PROFILED(ARMCI_Free_group);

int ARMCI_Free_memdev(void *memory)
{
	enter(__func__);
	return group_release(own_default_group(), memory);
}
PROFILED(ARMCI_Free_memdev);

void *ARMCI_Malloc_local(armci_size_t bytes)
{
	void *memory;

	enter(__func__);
	memory = allocate_shared(bytes);
	return memory == NO_MEMORY ? NULL : memory;
}
PROFILED(ARMCI_Malloc_local);

int ARMCI_Free_local(void *memory)
{
	enter(__func__);
	must(PAMIX_Memory_free(process.client, memory));
	return 0;
}
PROFILED(ARMCI_Free_local);

int ARMCI_Uses_shm(void)
{
	return 0;
}

int ARMCI_Uses_shm_grp(ARMCI_Group *group)
{
	return 0;
}

void ARMCI_Set_shm_limit(unsigned long bytes)
{
}

void ARMCI_Access_begin(void *memory)
{
	smp_mb(); /* pairs with WRITTEN in transfer_calls.c */
}
PROFILED(ARMCI_Access_begin);

void ARMCI_Access_end(void *memory)
{
	smp_mb(); /* WRITTEN, for the program's stores: pairs with a get and ARMCI_Access_begin() */
}
PROFILED(ARMCI_Access_end);
