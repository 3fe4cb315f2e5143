// SPDX-License-Identifier: MIT
/* Creating and freeing windows. */
#include "lib/mpi/rma/window.h"

#include <stdlib.h>

#include "lib/mpi/coll/collective.h"
#include "lib/mpi/comm/derive.h"
#include "lib/pami/private.h"

/* Past this total, the address space of a freed window is worth one more barrier. */
#define LARGE_WINDOW_BYTES (4 << 20)

struct object_table window_table;

/* The description of its memory that each rank sends to all. */
struct window_desc {
	uint64_t base, size;
	struct control *control; /* NULL if it has failed */
	uint64_t disp_unit;
	uint32_t node, is_on_device;
};

int refuse_target(const struct window *window, int rank)
{
	return fail(MPI_ERR_RANK, "the target's rank is %d, and the window has ranks 0 to %d",
		    abi_rank(rank), window->nr_targets - 1);
}

int raise_on_window(struct window *window, const char *call, int code)
{
	if (!window)
		return raise_on_comm(&comm_world, call, code);
	return errhandler_raise(&window->errhandler,
				(struct subject){ KIND_WINDOW, &window->object }, call, code);
}

static void destroy(struct window *window)
{
	for (int rank = 0; window->targets && rank < window->nr_targets; rank++) {
		free(window->targets[rank].ranges);
		softmu_gpu_import_put(window->targets[rank].import, true);
	}
	free(window->targets);
	catalogue_free(window);
	PAMIX_Memory_free(process.client, window->allocation);
	PAMIX_Memory_free(process.client, window->control);
	errhandler_set(&window->errhandler, NULL);
	if (window->comm)
		comm_release(window->comm);
	table_remove(&window_table, &window->object);
}

static int allocate(size_t bytes, void *memory)
{
	return pami_code(PAMIX_Memory_alloc(process.client, bytes, memory));
}

/* Makes the allocations that can fail in one rank alone. */
static int allocate_local(struct window *window)
{
	int err = MPI_SUCCESS;

	window->targets = calloc(window->nr_targets, sizeof(*window->targets));
	if (!window->targets)
		return fail_memory();
	if (window->flavor == MPI_WIN_FLAVOR_ALLOCATE && window->size) {
		err = allocate(window->size, &window->allocation);
		window->base = window->allocation;
	}
	return err ?: allocate(sizeof(*window->control), &window->control);
}

static void *map(uint32_t task, uint64_t address, size_t bytes)
{
	if (task == process.task)
		return pointer_to(address);
	return PAMIX_Memory_map(process.client, task, pointer_to(address), bytes);
}

static int init_target(struct window *window, int rank, const struct window_desc *desc)
{
	struct target *target = &window->targets[rank];
	uint32_t task = group_task(window->comm->group, rank);

	if (!desc->control)
		return fail(MPI_ERR_NO_MEM, "rank %d has no memory for the window", rank);
	if (window->flavor == MPI_WIN_FLAVOR_SHARED && desc->node != process.node)
		return fail(MPI_ERR_RMA_SHARED, "rank %d of comm is on another node", rank);
	*target = (struct target){
		.mapped_control = map(task, address_of(desc->control), sizeof(*desc->control)),
		.base = desc->base,
		.size = desc->size,
		.control = desc->control,
		.disp_unit = desc->disp_unit,
		.task = task,
		.is_on_device = desc->is_on_device,
		.window = window,
	};
	if (desc->base && target->mapped_control)
		target->mapped = map(task, desc->base, desc->size);
	list_init(&target->flushers);
	return MPI_SUCCESS;
}

/* Returns where the window at rank 0's @start lies here, once our part has pages; or NULL. */
static char *map_and_back(const struct window *window, uint64_t start, uint64_t total)
{
	uint32_t owner = window->targets[0].task;
	uint64_t own_start = start;

	for (int rank = 0; rank < window->comm->rank; rank++)
		own_start += window->targets[rank].size;
	if (softmu_memory_back(owner, pointer_to(own_start), window->size) != PAMI_SUCCESS)
		return NULL;
	return map(owner, start, total);
}

static uint64_t total_bytes(const struct window *window)
{
	uint64_t total = 0;

	for (int rank = 0; rank < window->nr_targets; rank++)
		if (__builtin_add_overflow(total, window->targets[rank].size, &total))
			return UINT64_MAX;
	return total;
}

/*
 * Rank 0 reserves all of it, contiguously, and each rank backs its own part, which so lies on its
 * NUMA node. Returns an error in every rank if any cannot.
 */
static int share(struct window *window, struct window_desc *descs, const char *call)
{
	struct comm *comm = window->comm;
	uint64_t total = total_bytes(window), start;
	struct window_desc own = { 0 };
	char *mapped;
	int err = MPI_SUCCESS, coll_err;

	if (!comm->rank)
		err = pami_code(softmu_memory_alloc_unbacked(total, &window->allocation));
	start = address_of(window->allocation);
	coll_err = comm_broadcast(comm, &start, sizeof(start), 0, call);
	mapped = start && !coll_err ? map_and_back(window, start, total) : NULL;
	own.base = address_of(mapped);
	coll_err = coll_err ?: comm_allgather(comm, &own, descs, sizeof(own), call);
	for (int rank = 0; !err && !coll_err && rank < comm->size; rank++)
		if (!descs[rank].base || !window->targets[rank].mapped_control)
			err = fail(MPI_ERR_NO_MEM, "rank %d cannot get or map the window's memory",
				   rank);
	if (err || coll_err)
		return err ?: coll_err;
	for (size_t rank = 0, offset = 0; rank < (size_t)comm->size; rank++) {
		window->targets[rank].mapped = mapped + offset;
		window->targets[rank].base = descs[rank].base + offset;
		offset += window->targets[rank].size;
	}
	window->base = window->targets[comm->rank].mapped;
	return MPI_SUCCESS;
}

static bool is_on_device(const struct window *window)
{
	return process.has_gpu && window->flavor == MPI_WIN_FLAVOR_CREATE && window->size &&
	       softmu_gpu_holds(address_of(window->base));
}

/* Maps the memory that ranks of our node have on devices. The rest is reached through its owner. */
static int import_from_devices(struct window *window, const struct window_desc *descs,
			       const char *call)
{
	struct gpu_key own = { 0 }, *keys;
	bool is_needed = false;
	int err;

	for (int rank = 0; rank < window->nr_targets; rank++)
		is_needed |= descs[rank].is_on_device;
	if (!is_needed)
		return MPI_SUCCESS;
	keys = calloc(window->nr_targets, sizeof(*keys));
	if (!keys)
		error_die(fail_memory(), call);
	if (descs[window->comm->rank].is_on_device)
		softmu_gpu_export(address_of(window->base), window->size, &own);
	err = comm_allgather(window->comm, &own, keys, sizeof(own), call);
	for (int rank = 0; !err && process.has_gpu && rank < window->nr_targets; rank++) {
		struct target *target = &window->targets[rank];
		uint64_t shift = 0;

		if (target->task != process.task && target->mapped_control)
			target->import = softmu_gpu_import(target->task, &keys[rank], NULL, &shift);
		if (target->import)
			target->mapped = pointer_to(target->base + shift);
	}
	free(keys);
	return err;
}

static int join(struct window *window, MPI_Aint disp_unit, const char *call)
{
	struct window_desc *descs = calloc(window->nr_targets, sizeof(*descs));
	int err = allocate_local(window), coll_err;
	struct window_desc own = {
		address_of(window->base), window->size, window->control, disp_unit, process.node,
		is_on_device(window)
	};

	/* Without these few bytes we cannot even tell the others. */
	if (!descs)
		error_die(fail_memory(), call);
	coll_err = comm_allgather(window->comm, &own, descs, sizeof(own), call);
	err = err ?: coll_err;
	for (int rank = 0; !err && rank < window->nr_targets; rank++)
		err = init_target(window, rank, &descs[rank]);
	err = err ?: import_from_devices(window, descs, call);
	if (!err && window->flavor == MPI_WIN_FLAVOR_SHARED)
		err = share(window, descs, call);
	free(descs);
	return err;
}

int window_create(int flavor, void **base, MPI_Aint size, MPI_Aint disp_unit, struct comm *parent,
		  struct window **result, const char *call)
{
	struct window *window;
	int err;

	if (size < 0)
		return fail(MPI_ERR_SIZE, "size is %ld", size);
	if (disp_unit <= 0)
		return fail(MPI_ERR_DISP, "disp_unit is %ld", disp_unit);
	if (flavor == MPI_WIN_FLAVOR_CREATE && size && !*base)
		return fail(MPI_ERR_BASE, "base is NULL");
	window = table_add(&window_table, sizeof(*window), KIND_WINDOW);
	if (!window)
		error_die(fail_memory(), call);
	window->nr_targets = parent->size;
	window->base = flavor == MPI_WIN_FLAVOR_CREATE ? *base : NULL;
	window->size = size;
	window->disp_unit = int_or_undefined(disp_unit);
	window->flavor = flavor;
	window->model = MPI_WIN_UNIFIED;
	list_init(&window->touched);
	pthread_mutex_init(&window->ranges_lock, NULL);
	err = comm_duplicate_bare(parent, &window->comm, call) ?: join(window, disp_unit, call);
	if (err) {
		destroy(window);
		return err;
	}
	*base = window->base;
	*result = window;
	return MPI_SUCCESS;
}

static int check_closed(const struct window *window)
{
	if (has_access_epoch(window) || window->posted.ranks)
		return fail(MPI_ERR_RMA_SYNC, "an epoch of the window is still open");
	return MPI_SUCCESS;
}

/* A program that is short of address space may want it back at once, the other ranks' parts too. */
static void unmap_in_all(struct window *window, const char *call)
{
	PAMIX_Memory_free(process.client, window->allocation);
	window->allocation = NULL;
	comm_barrier(window->comm, call);
	softmu_memory_trim();
}

int window_free(struct window *window, const char *call)
{
	/* After the barrier nobody reaches our memory. A failure leaves it, since somebody may. */
	int err = check_closed(window) ?: attributes_clear(OWNER(KIND_WINDOW, window)) ?:
		  window_flush(window, call) ?: comm_barrier(window->comm, call);

	if (err)
		return err;
	if (window->flavor != MPI_WIN_FLAVOR_CREATE && total_bytes(window) > LARGE_WINDOW_BYTES)
		unmap_in_all(window, call);
	destroy(window);
	return MPI_SUCCESS;
}
