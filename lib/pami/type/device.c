// SPDX-License-Identifier: MIT
/* Types and data functions on a device's memory. */
#include "lib/mu/gpu/gpu.h"
#include "lib/pami/private.h"
#include "lib/pami/type/datatype.h"
#include "lib/pami/type/kernels.h"
#include "lib/pami/type/unpack.h"

pami_result_t softmu_type_for_device(pami_type_t original, pami_type_t *twin)
{
	const struct pami_type *type = datatype_of(original, __func__);
	pami_result_t result = type ? PAMI_Type_create(twin) : PAMI_INVAL;
	struct pami_type *fresh = *twin;

	if (result != PAMI_SUCCESS)
		return result;
	result = PAMI_Type_add_typed(fresh, original, 0, 1, type->extent) ?:
		 PAMI_Type_complete(fresh, type->atom);
	if (result != PAMI_SUCCESS)
		PAMI_Type_destroy(twin);
	else if (!fresh->shape)
		fresh->shape = &mu_gpu_contiguous;
	return result;
}

/* Finds the kernel that does what one of our loops does. Other elements share these ones' loops. */
static bool find_kernel(pami_data_function loop, size_t granule, struct gpu_kernel *kernel)
{
	static const struct gpu_kernel words[NR_ELEMENTS] = {
		[ELEMENT_U8] = { 0, GPU_UNSIGNED, 1 },	[ELEMENT_S8] = { 0, GPU_SIGNED, 1 },
		[ELEMENT_U16] = { 0, GPU_UNSIGNED, 2 }, [ELEMENT_S16] = { 0, GPU_SIGNED, 2 },
		[ELEMENT_U32] = { 0, GPU_UNSIGNED, 4 }, [ELEMENT_S32] = { 0, GPU_SIGNED, 4 },
		[ELEMENT_U64] = { 0, GPU_UNSIGNED, 8 }, [ELEMENT_S64] = { 0, GPU_SIGNED, 8 },
		[ELEMENT_FLOAT] = { 0, GPU_REAL, 4 },	[ELEMENT_DOUBLE] = { 0, GPU_REAL, 8 },
	};
	static const enum kernel_op ops[NR_GPU_OPS] = {
		[GPU_MAX] = KERNEL_MAX,	  [GPU_MIN] = KERNEL_MIN,   [GPU_SUM] = KERNEL_SUM,
		[GPU_PROD] = KERNEL_PROD, [GPU_LAND] = KERNEL_LAND, [GPU_LOR] = KERNEL_LOR,
		[GPU_LXOR] = KERNEL_LXOR, [GPU_BAND] = KERNEL_BAND, [GPU_BOR] = KERNEL_BOR,
		[GPU_BXOR] = KERNEL_BXOR,
	};

	/* A bitwise loop serves every integer, so the widest word that fits is tried first. */
	for (int element = ELEMENT_DOUBLE; element; element--) {
		*kernel = words[element];
		for (; kernel->bytes && kernel->bytes <= granule && ++kernel->op < NR_GPU_OPS;)
			if (softmu_kernels[element][ops[kernel->op]] == loop)
				return true;
	}
	return false;
}

/* The CPU combines in pinned memory, half of which is for each side. */
static void combine_on_host(const struct unpacker *unpacker, struct gpu *gpu, struct mu_iter to,
			    struct mu_iter from, size_t bytes)
{
	size_t most = GPU_STAGING_BYTES / 2 / unpacker->granule * unpacker->granule;
	struct gpu_queue *queue = mu_gpu->queue_get(gpu, false);
	uint8_t *target = queue->staging, *source = target + GPU_STAGING_BYTES / 2;

	for (size_t done = 0; done < bytes; done += most) {
		size_t part = min_size(bytes - done, most);

		mu_iter_copy(mu_iter_of(target), mu_iter_after(to, done), part);
		mu_iter_copy(mu_iter_of(source), mu_iter_after(from, done), part);
		unpacker->combine(target, source, part, unpacker->cookie);
		mu_iter_copy(mu_iter_after(to, done), mu_iter_of(target), part);
	}
	mu_gpu->queue_put(queue);
}

bool combine_with_device(const struct unpacker *unpacker, size_t done, struct mu_iter from,
			 size_t bytes)
{
	struct mu_iter to = mu_iter_after(unpacker->to, done);
	struct gpu *target = bytes ? mu_gpu_of(&to) : NULL;
	struct gpu *either = bytes ? target ?: mu_gpu_of(&from) : NULL;
	struct gpu_kernel kernel;

	if (either && !(target && find_kernel(unpacker->combine, unpacker->granule, &kernel) &&
			mu_gpu_combine(target, &to, &from, bytes, kernel)))
		combine_on_host(unpacker, either, to, from, bytes);
	return either;
}
