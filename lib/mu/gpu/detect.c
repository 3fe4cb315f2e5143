// SPDX-License-Identifier: MIT
/*
 * Whether a process could ever have GPU memory. Asking the driver about each buffer takes longer
 * than a small send, so other processes must not, even on a node that has a GPU. It is not enough
 * to look for CUDA's libraries: its static runtime, and Python's modules, load them later.
 */
#include <link.h>
#include <string.h>

#include "lib/mu/gpu/gpu.h"

/* An object may need GPU buffers if one of the names in its dynamic string table has these. */
static const char *const signs[] = { "libcuda", "dlopen", "GOMP_offload_register",
				     "MPIX_Query_cuda_support", "MPIX_GPU_query_support" };

/* These have some sign, but load CUDA only on behalf of an object that has one too. */
static const char *const innocents[] = { "libc.so",   "libdl.so", "ld-",      "ld64.",
					 "libpami.", "libmpi",	  "libarmci.", "libgomp.",
					 "libomp.",  "libiomp5.", "libasan.",  "libtsan.",
					 "libubsan." };

static bool is_innocent(const char *path)
{
	const char *slash = strrchr(path, '/'), *name = slash ? slash + 1 : path;

	for (size_t i = 0; i < ARRAY_SIZE(innocents); i++)
		if (!strncmp(name, innocents[i], strlen(innocents[i])))
			return true;
	return false;
}

static bool has_sign(const struct dl_phdr_info *object, const Elf64_Dyn *entry)
{
	uint64_t names = 0, bytes = 0;

	for (; entry->d_tag != DT_NULL; entry++) {
		if (entry->d_tag == DT_STRTAB)
			names = entry->d_un.d_ptr;
		if (entry->d_tag == DT_STRSZ)
			bytes = entry->d_un.d_val;
	}
	/* The loader cannot relocate a section that is read-only, such as the vDSO's. */
	if (names < object->dlpi_addr)
		names += object->dlpi_addr;
	for (size_t i = 0; i < ARRAY_SIZE(signs); i++)
		if (memmem(pointer_to(names), bytes, signs[i], strlen(signs[i])))
			return true;
	return false;
}

static int look_at(struct dl_phdr_info *object, size_t size, void *unused)
{
	for (int i = 0; i < object->dlpi_phnum; i++)
		if (object->dlpi_phdr[i].p_type == PT_DYNAMIC && !is_innocent(object->dlpi_name))
			return has_sign(object, pointer_to(object->dlpi_addr +
							   object->dlpi_phdr[i].p_vaddr));
	return false;
}

bool mu_may_use_cuda(void)
{
	return dl_iterate_phdr(look_at, NULL);
}
