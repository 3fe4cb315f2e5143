// SPDX-License-Identifier: MIT
/* MPICH's questions about GPU memory. They cannot be left unsupported: an error would mean yes. */
#include "lib/mpi/runtime/error.h"

#define ANSWER_NO(name)				\
	exported int PMPIX_##name(void);	\
	int PMPIX_##name(void)			\
	{					\
		return 0;			\
	}					\
	exported int MPIX_##name(void) __attribute__((weak, alias("PMPIX_" #name)))

ANSWER_NO(Query_cuda_support);
ANSWER_NO(Query_hip_support);
ANSWER_NO(Query_ze_support);

exported int PMPIX_GPU_query_support(int gpu_type, int *is_supported);
exported int MPIX_GPU_query_support(int gpu_type, int *is_supported)
	__attribute__((weak, alias("PMPIX_GPU_query_support")));

int PMPIX_GPU_query_support(int gpu_type, int *is_supported)
{
	if (is_supported)
		*is_supported = 0;
	return on_world(check_pointer(is_supported));
}
