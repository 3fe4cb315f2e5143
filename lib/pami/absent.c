// SPDX-License-Identifier: MIT
/* The calls for derived types, further geometries and active-message collectives: all refuse. */
#include "lib/pami/result.h"

static pami_result_t absent(const char *call)
{
	return refuse(PAMI_UNIMPL, call, "this version of SoftMU does not have the call");
}

pami_result_t PAMI_Geometry_create_taskrange(pami_client_t client, size_t context_offset,
					     pami_configuration_t configuration[],
					     size_t num_configs, pami_geometry_t *geometry,
					     pami_geometry_t parent, unsigned int id,
					     pami_geometry_range_t *slices, size_t slice_count,
					     pami_context_t context, pami_event_function fn,
					     void *cookie)
{
	return absent(__func__);
}

pami_result_t PAMI_Geometry_create_tasklist(pami_client_t client, size_t context_offset,
					    pami_configuration_t configuration[],
					    size_t num_configs, pami_geometry_t *geometry,
					    pami_geometry_t parent, unsigned int id,
					    pami_task_t *tasks, size_t task_count,
					    pami_context_t context, pami_event_function fn,
					    void *cookie)
{
	return absent(__func__);
}

pami_result_t PAMI_Geometry_create_endpointlist(pami_client_t client,
						pami_configuration_t configuration[],
						size_t num_configs, pami_geometry_t *geometry,
						unsigned int id, pami_endpoint_t *endpoints,
						size_t endpoint_count, pami_context_t context,
						pami_event_function fn, void *cookie)
{
	return absent(__func__);
}

pami_result_t PAMI_Geometry_destroy(pami_client_t client, pami_geometry_t *geometry,
				    pami_context_t context, pami_event_function fn, void *cookie)
{
	return absent(__func__);
}

pami_result_t PAMI_Geometry_update(pami_geometry_t geometry, pami_configuration_t configuration[],
				   size_t num_configs, pami_context_t context,
				   pami_event_function fn, void *cookie)
{
	return absent(__func__);
}

pami_result_t PAMI_AMCollective_dispatch_set(pami_context_t context, pami_algorithm_t algorithm,
					     size_t dispatch, pami_dispatch_callback_function fn,
					     void *cookie, pami_collective_hint_t options)
{
	return absent(__func__);
}
