// SPDX-License-Identifier: MIT
/* The calls for derived types, further geometries and active-message collectives: all refuse. */
#include "lib/pami/result.h"

static pami_result_t absent(const char *call)
{
	return refuse(PAMI_UNIMPL, call, "this version of SoftMU does not have the call");
}

pami_result_t PAMI_Send_typed(pami_context_t context, pami_send_typed_t *parameters)
{
	return absent(__func__);
}

pami_result_t PAMI_Put_typed(pami_context_t context, pami_put_typed_t *parameters)
{
	return absent(__func__);
}

pami_result_t PAMI_Get_typed(pami_context_t context, pami_get_typed_t *parameters)
{
	return absent(__func__);
}

pami_result_t PAMI_Rput_typed(pami_context_t context, pami_rput_typed_t *parameters)
{
	return absent(__func__);
}

pami_result_t PAMI_Rget_typed(pami_context_t context, pami_rget_typed_t *parameters)
{
	return absent(__func__);
}

pami_result_t PAMI_Type_create(pami_type_t *type)
{
	return absent(__func__);
}

pami_result_t PAMI_Type_add_simple(pami_type_t type, size_t bytes, size_t offset, size_t count,
				   size_t stride)
{
	return absent(__func__);
}

pami_result_t PAMI_Type_add_typed(pami_type_t type, pami_type_t subtype, size_t offset,
				  size_t count, size_t stride)
{
	return absent(__func__);
}

pami_result_t PAMI_Type_complete(pami_type_t type, size_t atom_size)
{
	return absent(__func__);
}

pami_result_t PAMI_Type_destroy(pami_type_t *type)
{
	return absent(__func__);
}

pami_result_t PAMI_Type_serialize(pami_type_t type, void **address, size_t *size)
{
	return absent(__func__);
}

pami_result_t PAMI_Type_deserialize(pami_type_t *type, void *address, size_t size)
{
	return absent(__func__);
}

pami_result_t PAMI_Type_query(pami_type_t type, pami_configuration_t configuration[],
			      size_t num_configs)
{
	return absent(__func__);
}

pami_result_t PAMI_Type_transform_data(void *src_addr, pami_type_t src_type, size_t src_offset,
				       void *dst_addr, pami_type_t dst_type, size_t dst_offset,
				       size_t size, pami_data_function data_fn, void *cookie)
{
	return absent(__func__);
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
