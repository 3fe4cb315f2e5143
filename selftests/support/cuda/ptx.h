/* SPDX-License-Identifier: MIT */
/* An interpreter for as much of PTX as the library's kernels use. It aborts on anything else. */
#ifndef SELFTESTS_SUPPORT_CUDA_PTX_H
#define SELFTESTS_SUPPORT_CUDA_PTX_H

#include <stddef.h>
#include <stdint.h>

struct ptx_program;

struct ptx_launch {
	const struct ptx_program *program;
	unsigned int columns, rows, threads;
	uint64_t parameter;
};

struct ptx_program *ptx_compile(const char *text);

/* @reach returns where the CPU finds what a kernel addresses. */
void ptx_run(const struct ptx_launch *launch, void *(*reach)(uint64_t address, size_t bytes));

#endif
