// SPDX-License-Identifier: MIT
/* Every process adds its rank to a counter through ARMCI, and the first prints the sum. */
#include <armci.h>
#include <stdio.h>

int main(void)
{
	void **counters;
	int rank, old;

	ARMCI_Init();
	rank = armci_msg_me();
	counters = calloc(armci_msg_nproc(), sizeof(*counters));
	ARMCI_Malloc(counters, sizeof(int));
	*(int *)counters[rank] = 0;
	ARMCI_Barrier();
	ARMCI_Rmw(ARMCI_FETCH_AND_ADD, &old, counters[0], rank, 0);
	ARMCI_Barrier();
	if (!rank)
		printf("%d\n", *(int *)counters[0]);
	ARMCI_Free(counters[rank]);
	free(counters);
	return ARMCI_Finalize();
}
