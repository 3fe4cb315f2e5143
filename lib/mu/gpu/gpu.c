// SPDX-License-Identifier: MIT
/* Loading the plug-in, and telling a device's memory from the host's. */
#include "lib/mu/gpu/gpu.h"

#include <errno.h>
#include <stdio.h>

#include "lib/job/abort.h"
#include "lib/job/settings.h"
#include "lib/util/cancel.h"
#include "lib/util/error.h"
#include "lib/util/plugin.h"

const struct gpu_ops *mu_gpu;
intptr_t mu_address_floor;

const struct mu_shape mu_gpu_contiguous = {
	.nr_runs = 1,
	.reach = 1,
	.runs = { { .stride = 1, .count = MU_RUN_ENDLESS, .bytes = 1 } },
};

static pthread_once_t load_once = PTHREAD_ONCE_INIT;
static char why_not[256];
static enum gpu_choice choice;

static void die(const char *text)
{
	abort_job(1, false, text);
}

static const char *load_plugin(void)
{
	const struct gpu_ops *ops;
	struct settings settings;
	const char *refusal;

	choice = settings_read(&settings) ? GPU_OFF : settings.gpu;
	if (choice == GPU_OFF)
		return "SOFTMU_GPU is off";
	if (choice == GPU_AUTO && !mu_may_use_cuda())
		return "nothing in the process can load CUDA";
	ops = plugin_open("cuda", "softmu_gpu_ops_1");
	refusal = ops ? ops->start(die) : error_text();
	if (refusal)
		return refusal;
	mu_gpu = ops;
	mu_device_copy = mu_gpu_copy;
	mu_address_floor = INTPTR_MAX;
	return "";
}

static void load(void)
{
	int cancel_state = cancel_disable();

	snprintf(why_not, sizeof(why_not), "%s", load_plugin());
	cancel_restore(cancel_state);
}

bool softmu_gpu_is_supported(void)
{
	pthread_once(&load_once, load);
	return mu_gpu;
}

int mu_gpu_start(void)
{
	if (softmu_gpu_is_supported())
		log_info("buffers may be in CUDA's memory");
	else if (choice == GPU_ON)
		return fail(-ENODEV, "SOFTMU_GPU=on, but %s", why_not);
	else
		log_info("buffers must be in host memory: %s", why_not);
	return 0;
}

static uint64_t first_address(const struct mu_iter *iter)
{
	struct mu_span first;

	mu_iter_spans(iter, &(uint64_t){ 1 }, &first, 1);
	return first.address;
}

bool softmu_gpu_holds(uint64_t address)
{
	struct gpu_memory memory;

	return mu_gpu->find(address, true, &memory);
}

bool mu_gpu_mark_slow(struct mu_iter *iter)
{
	if (iter->shape == &mu_gpu_contiguous)
		return true;
	if (!softmu_gpu_holds(first_address(iter)))
		return false;
	iter->shape = iter->shape ?: &mu_gpu_contiguous;
	return true;
}

static struct gpu *gpu_at(uint64_t address)
{
	struct gpu_memory memory;

	return mu_gpu->find(address, false, &memory) ? memory.gpu : NULL;
}

struct gpu *mu_gpu_of(const struct mu_iter *iter)
{
	return iter->shape ? gpu_at(first_address(iter)) : NULL;
}

uint64_t softmu_gpu_scratch_get(uint64_t beside, uint64_t bytes)
{
	return mu_gpu->scratch_get(gpu_at(beside), bytes);
}

void softmu_gpu_scratch_put(uint64_t address)
{
	mu_gpu->scratch_put(gpu_at(address), address);
}
