// SPDX-License-Identifier: MIT
/* The kernels. Each is written in PTX at its first use, and the driver compiles it for the device. */
#include <stdio.h>

#include "lib/gpu/cuda/context.h"
#include "lib/util/base.h"

/*
 * A column of blocks strides over the words of one struct gpu_piece. The arguments are the type of
 * the registers, the size of a word three times, and what happens to a word.
 */
static const char template[] =
	".version 6.0\n"
	".target sm_50\n"
	".address_size 64\n"
	".visible .entry " KERNEL_NAME "(.param .u64 pieces)\n"
	"{\n"
	".reg .pred p, q;\n"
	".reg .u32 column, row, rows, thread, threads;\n"
	".reg .u64 piece, to, to_stride, from, from_stride, block_words, words;\n"
	".reg .u64 word, step, block, within, target, source;\n"
	".reg .%s a, b;\n"
	"mov.u32 column, %%ctaid.x;\n"
	"mov.u32 row, %%ctaid.y;\n"
	"mov.u32 rows, %%nctaid.y;\n"
	"mov.u32 thread, %%tid.x;\n"
	"mov.u32 threads, %%ntid.x;\n"
	"ld.param.u64 piece, [pieces];\n"
	"mad.wide.u32 piece, column, 48, piece;\n"
	"ld.global.u64 to, [piece+0];\n"
	"ld.global.u64 to_stride, [piece+8];\n"
	"ld.global.u64 from, [piece+16];\n"
	"ld.global.u64 from_stride, [piece+24];\n"
	"ld.global.u64 block_words, [piece+32];\n"
	"ld.global.u64 words, [piece+40];\n"
	"div.u64 block_words, block_words, %u;\n"
	"mul.lo.u64 words, words, block_words;\n"
	"cvt.u64.u32 word, thread;\n"
	"mad.wide.u32 word, row, threads, word;\n"
	"mul.wide.u32 step, rows, threads;\n"
	"next:\n"
	"setp.ge.u64 p, word, words;\n"
	"@p ret;\n"
	"div.u64 block, word, block_words;\n"
	"mul.lo.u64 within, block, block_words;\n"
	"sub.u64 within, word, within;\n"
	"mad.lo.u64 target, block, to_stride, to;\n"
	"mad.lo.u64 target, within, %u, target;\n"
	"mad.lo.u64 source, block, from_stride, from;\n"
	"mad.lo.u64 source, within, %u, source;\n"
	"%s"
	"add.u64 word, word, step;\n"
	"bra next;\n"
	"}\n";

_Static_assert(sizeof(struct gpu_piece) == 48, "the template has a piece's layout");

#define LOGIC(name) \
	"setp.ne.u64 p, a, 0;\nsetp.ne.u64 q, b, 0;\n" name ".pred p, p, q;\nselp.u64 a, 1, 0, p;\n"

/*
 * These set a, the target's word, and get the registers' type twice. They give the same bits as the
 * CPU's loops: ".rn" rules out a fused operation, and a comparison with a NaN keeps a.
 */
static const char *const on_integers[NR_GPU_OPS] = {
	[GPU_MAX] = "max.%s a, a, b;\n",
	[GPU_MIN] = "min.%s a, a, b;\n",
	[GPU_SUM] = "add.%s a, a, b;\n",
	[GPU_PROD] = "mul.lo.%s a, a, b;\n",
	[GPU_LAND] = LOGIC("and"),
	[GPU_LOR] = LOGIC("or"),
	[GPU_LXOR] = LOGIC("xor"),
	[GPU_BAND] = "and.b64 a, a, b;\n",
	[GPU_BOR] = "or.b64 a, a, b;\n",
	[GPU_BXOR] = "xor.b64 a, a, b;\n",
}, *const on_reals[NR_GPU_OPS] = {
	[GPU_MAX] = "setp.gt.%s p, b, a;\nselp.%s a, b, a, p;\n",
	[GPU_MIN] = "setp.lt.%s p, b, a;\nselp.%s a, b, a, p;\n",
	[GPU_SUM] = "add.rn.%s a, a, b;\n",
	[GPU_PROD] = "mul.rn.%s a, a, b;\n",
};

struct compilation {
	struct gpu *gpu;
	char text[sizeof(template) + 256];
	void *function;
};

/* Integers of any size are widened to 64 bits as they are loaded. */
static void write_text(struct compilation *work, struct gpu_kernel kernel)
{
	bool is_real = kernel.number == GPU_REAL;
	char word[8], registers[8], operation[96], body[256];

	snprintf(word, sizeof(word), "%c%u", "usf"[kernel.number], 8 * kernel.bytes & 0xff);
	snprintf(registers, sizeof(registers), "%c%u", word[0],
		 is_real ? 8 * kernel.bytes & 0xff : 64);
	if (kernel.bytes == 16) {
		snprintf(
			body, sizeof(body),
			"ld.global.v2.u64 {a, b}, [source];\nst.global.v2.u64 [target], {a, b};\n");
	} else if (kernel.op == GPU_COPY) {
		snprintf(body, sizeof(body),
			 "ld.global.%s a, [source];\nst.global.%s [target], a;\n", word, word);
	} else {
		snprintf(operation, sizeof(operation),
			 (is_real ? on_reals : on_integers)[kernel.op], registers, registers);
		snprintf(
			body, sizeof(body),
			"ld.global.%s a, [target];\nld.global.%s b, [source];\n%sst.global.%s [target], a;\n",
			word, word, operation, word);
	}
	snprintf(work->text, sizeof(work->text), template, registers, kernel.bytes, kernel.bytes,
		 kernel.bytes, body);
}

static void *compile(void *argument)
{
	struct compilation *work = argument;
	struct thread_state before = context_enter(work->gpu);
	void *module;

	must(cuModuleLoadData, &module, work->text);
	must(cuModuleGetFunction, &work->function, module, KERNEL_NAME);
	context_leave(before);
	return NULL;
}

/* The driver's compiler gets a thread of its own, since the engine's stack is too small for it. */
static noinline void *create_function(struct gpu *gpu, struct gpu_kernel kernel)
{
	struct compilation work = { .gpu = gpu };
	pthread_t thread;

	write_text(&work, kernel);
	if (pthread_create(&thread, NULL, compile, &work))
		compile(&work);
	else
		pthread_join(thread, NULL);
	return work.function;
}

void *kernel_function(struct gpu *gpu, struct gpu_kernel kernel)
{
	void **known = &gpu->kernels[kernel.op][kernel.number][__builtin_ctz(kernel.bytes)];
	void *function;

	mutex_lock(&gpu->lock);
	function = *known = *known ?: create_function(gpu, kernel);
	mutex_unlock(&gpu->lock);
	return function;
}
