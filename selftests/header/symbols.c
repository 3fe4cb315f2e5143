// SPDX-License-Identifier: MIT
/* What the header declares, the library exports; and what the compiler alone cannot check. */
#include <string.h>

#include "selftests/header/abi.h"
#include "selftests/support/job.h"

#define FUNCTION(name) ((void (*)(void))(name))

/* Volatile, so that the linker has to find every one. */
static void (*const volatile functions[])(void) = {
	FUNCTION(PAMI_Client_create),
	FUNCTION(PAMI_Client_destroy),
	FUNCTION(PAMI_Client_query),
	FUNCTION(PAMI_Client_update),
	FUNCTION(PAMI_Context_createv),
	FUNCTION(PAMI_Context_destroyv),
	FUNCTION(PAMI_Context_query),
	FUNCTION(PAMI_Context_update),
	FUNCTION(PAMI_Context_post),
	FUNCTION(PAMI_Context_advance),
	FUNCTION(PAMI_Context_advancev),
	FUNCTION(PAMI_Context_trylock_advancev),
	FUNCTION(PAMI_Context_lock),
	FUNCTION(PAMI_Context_trylock),
	FUNCTION(PAMI_Context_unlock),
	FUNCTION(PAMI_Endpoint_create),
	FUNCTION(PAMI_Endpoint_query),
	FUNCTION(PAMI_Purge),
	FUNCTION(PAMI_Resume),
	FUNCTION(PAMI_Wtime),
	FUNCTION(PAMI_Wtimebase),
	FUNCTION(PAMI_Error_text),
	FUNCTION(PAMI_Dispatch_set),
	FUNCTION(PAMI_Dispatch_query),
	FUNCTION(PAMI_Dispatch_update),
	FUNCTION(PAMI_Send),
	FUNCTION(PAMI_Send_immediate),
	FUNCTION(PAMI_Send_typed),
	FUNCTION(PAMI_Put),
	FUNCTION(PAMI_Put_typed),
	FUNCTION(PAMI_Get),
	FUNCTION(PAMI_Get_typed),
	FUNCTION(PAMI_Rput),
	FUNCTION(PAMI_Rput_typed),
	FUNCTION(PAMI_Rget),
	FUNCTION(PAMI_Rget_typed),
	FUNCTION(PAMI_Memregion_create),
	FUNCTION(PAMI_Memregion_destroy),
	FUNCTION(PAMI_Rmw),
	FUNCTION(PAMI_Fence_begin),
	FUNCTION(PAMI_Fence_end),
	FUNCTION(PAMI_Fence_all),
	FUNCTION(PAMI_Fence_endpoint),
	FUNCTION(PAMI_Type_create),
	FUNCTION(PAMI_Type_add_simple),
	FUNCTION(PAMI_Type_add_typed),
	FUNCTION(PAMI_Type_complete),
	FUNCTION(PAMI_Type_destroy),
	FUNCTION(PAMI_Type_serialize),
	FUNCTION(PAMI_Type_deserialize),
	FUNCTION(PAMI_Type_query),
	FUNCTION(PAMI_Type_transform_data),
	FUNCTION(PAMI_Geometry_world),
	FUNCTION(PAMI_Geometry_create_taskrange),
	FUNCTION(PAMI_Geometry_create_tasklist),
	FUNCTION(PAMI_Geometry_create_endpointlist),
	FUNCTION(PAMI_Geometry_destroy),
	FUNCTION(PAMI_Geometry_query),
	FUNCTION(PAMI_Geometry_update),
	FUNCTION(PAMI_Geometry_algorithms_num),
	FUNCTION(PAMI_Geometry_algorithms_query),
	FUNCTION(PAMI_Collective),
	FUNCTION(PAMI_AMCollective_dispatch_set),
	FUNCTION(PAMI_Extension_open),
	FUNCTION(PAMI_Extension_close),
	FUNCTION(PAMI_Extension_symbol),
};

TEST(every_function_links)
{
	ASSERT_EQ(66, ARRAY_SIZE(functions));
	for (size_t i = 0; i < ARRAY_SIZE(functions); i++)
		EXPECT_TRUE(functions[i] != NULL);
}

TEST(special_values)
{
	EXPECT_EQ(NULL, PAMI_CLIENT_NULL);
	EXPECT_EQ(NULL, PAMI_CONTEXT_NULL);
	EXPECT_EQ(NULL, PAMI_GEOMETRY_NULL);
	EXPECT_EQ(NULL, PAMI_TYPE_NULL);
	EXPECT_EQ(0, PAMI_ALGORITHM_NULL);
	EXPECT_EQ(UINT32_MAX, PAMI_ENDPOINT_NULL);
	EXPECT_EQ(SIZE_MAX, PAMI_ALL_CONTEXTS);
	EXPECT_EQ(UINTPTR_MAX, (uintptr_t)PAMI_IN_PLACE);
}

/* Exported, but not in the header. */
extern pami_type_t PAMI_TYPE_LOGICAL;

TEST(old_name_of_logical4)
{
	EXPECT_EQ(PAMI_TYPE_LOGICAL4, PAMI_TYPE_LOGICAL);
}

TEST(endpoint_encoding)
{
	pami_task_t task = 0;
	size_t offset = 0;

	ASSERT_EQ(PAMI_SUCCESS, PAMI_Endpoint_query(63U << 23 | 70000, &task, &offset));
	EXPECT_EQ(70000, task);
	EXPECT_EQ(63, offset);
}

TEST(send_hints_line_up_with_dispatch_hints)
{
	static const pami_dispatch_hint_t dispatch = {
		.buffer_registered = 1,
		.remote_async_progress = 2,
		.use_rdma = 3,
	};
	pami_send_hint_t send;

	memcpy(&send, &dispatch, sizeof(send));
	EXPECT_TRUE(send.reserved0 == 0 && send.buffer_registered == 1);
	EXPECT_TRUE(send.remote_async_progress == 2 && send.use_rdma == 3 && send.use_shmem == 0);
}

TEST_HARNESS_MAIN
