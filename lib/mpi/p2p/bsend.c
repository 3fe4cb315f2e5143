// SPDX-License-Identifier: MIT
/*
 * Buffered sends, and the buffer that the program attaches for them.
 *
 * The buffer is a ring: a message goes behind the latest one, or else at the start. Sends end in
 * any order, so the space may lie in gaps elsewhere. A search for those would be linear, and such a
 * message takes its bytes from malloc() instead, while it counts against the buffer all the same.
 */
#include <stdlib.h>

#include "lib/mpi/p2p/p2p.h"
#include "lib/mu/device.h"

/* A message, with its packed data after it. */
struct bsend_block {
	struct list list; /* in one of the two lists below */
	struct slist_node finished;
	size_t bytes;
	struct request *request;
	bool is_outside;
};

_Static_assert(sizeof(struct bsend_block) + _Alignof(struct bsend_block) <= MPI_BSEND_OVERHEAD,
	       "block too big");

/* Blocks whose sends are over. They are pushed inside a VCI, where the lock cannot be taken. */
static struct stack finished;

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER; /* taken outside VCIs; guards these */
static bool attached;
static bool is_on_device; /* then every block lies outside */
static char *buffer;
static size_t buffer_bytes, used_bytes;
static struct list inside = { &inside, &inside }; /* in address order */
static struct list outside = { &outside, &outside };
static struct list *latest = &inside; /* or the block before it, once it has gone */

static struct bsend_block *block_of(struct list *item)
{
	return container_of(item, struct bsend_block, list);
}

/* Places a block after @item. Returns NULL unless @bytes fit before the next block. */
static struct bsend_block *place_after(struct list *item, size_t bytes)
{
	uintptr_t start = item == &inside ? address_of(buffer) :
					    address_of(block_of(item) + 1) + block_of(item)->bytes;
	uintptr_t end = item->next == &inside ? address_of(buffer) + buffer_bytes :
						address_of(block_of(item->next));
	struct bsend_block *block;

	start += -start % _Alignof(struct bsend_block);
	if (is_on_device || start > end || end - start < bytes)
		return NULL;
	block = pointer_to(start);
	block->is_outside = false;
	list_append(item->next, &block->list);
	latest = &block->list;
	return block;
}

static struct bsend_block *place_outside(size_t bytes)
{
	struct bsend_block *block = malloc(bytes);

	if (block) {
		block->is_outside = true;
		list_append(&outside, &block->list);
	}
	return block;
}

static int block_create(size_t data_bytes, struct bsend_block **block)
{
	size_t bytes = sizeof(**block) + data_bytes;

	if (bytes > buffer_bytes - used_bytes)
		return fail(MPI_ERR_BUFFER, "the attached buffer of %zu bytes has no room for %zu",
			    buffer_bytes, data_bytes);
	*block = place_after(latest, bytes) ?: place_after(&inside, bytes) ?: place_outside(bytes);
	if (!*block)
		return fail_memory();
	(*block)->bytes = data_bytes;
	used_bytes += bytes;
	return MPI_SUCCESS;
}

static void block_free(struct bsend_block *block)
{
	used_bytes -= sizeof(*block) + block->bytes;
	if (latest == &block->list)
		latest = block->list.previous;
	list_remove(&block->list);
	if (block->is_outside)
		free(block);
}

static int block_finish(struct bsend_block *block, const char *call)
{
	int err = wait_and_free(block->request, call);

	block_free(block);
	return err;
}

static void note_finished(struct request *request)
{
	stack_push(&finished, &((struct bsend_block *)request->owner)->finished);
}

/* Frees the blocks whose sends are over, and returns the first error among those. */
static int reap(void)
{
	int first_error = MPI_SUCCESS;
	struct queue blocks = { 0 };

	stack_take(&finished, &blocks);
	while (blocks.first) {
		int err = block_finish(
			container_of(queue_pop(&blocks), struct bsend_block, finished), NULL);

		first_error = first_error ?: err;
	}
	return first_error;
}

/* Frees at least this block. */
static int wait_for_block(struct bsend_block *block, const char *call)
{
	struct request *request = block->request;
	struct vci *vci = request->comm->vci;
	bool is_finished;

	vci_enter(vci);
	is_finished = request->done;
	request->adopted = false;
	vci_leave(vci);
	return is_finished ? reap() : block_finish(block, call);
}

static int wait_for_blocks(const char *call)
{
	int first_error = MPI_SUCCESS;

	while (used_bytes) {
		struct list *first = list_is_empty(&inside) ? outside.next : inside.next;
		int err = wait_for_block(block_of(first), call);

		first_error = first_error ?: err;
	}
	return first_error;
}

static int send_copy(struct p2p_args send)
{
	struct vci *vci = send.comm->vci;
	struct data original = send.data;
	struct bsend_block *block;
	int err;

	/* The program may know that earlier messages were received before we have heard so. */
	if (used_bytes)
		progress_poll_all();
	err = reap() ?: block_create(original.bytes, &block);
	if (err)
		return err;
	send.data = data_of(block + 1, original.bytes);
	data_copy(&send.data, 0, &original, 0, original.bytes);
	err = send_general(&send, SEND_STANDARD, &block->request, NULL);
	if (err || block->request == &request_sent) {
		block_free(block);
		return err;
	}
	vci_enter(vci);
	request_adopt(block->request, note_finished, block);
	vci_leave(vci);
	return MPI_SUCCESS;
}

/* NOLINTNEXTLINE(misc-no-recursion): the copy is sent in standard mode. */
int send_buffered(const struct p2p_args *send)
{
	int err;

	pthread_mutex_lock(&lock);
	err = attached ? send_copy(*send) : fail(MPI_ERR_BUFFER, "no buffer is attached");
	pthread_mutex_unlock(&lock);
	return err;
}

int buffer_flush(const char *call)
{
	int err;

	pthread_mutex_lock(&lock);
	err = wait_for_blocks(call);
	pthread_mutex_unlock(&lock);
	return err;
}

int buffer_attach(void *address, MPI_Count size)
{
	int err = MPI_SUCCESS;

	if (size < 0)
		return fail(MPI_ERR_ARG, "size is %lld", size);
	if (size && !address)
		return fail(MPI_ERR_BUFFER, "buffer is NULL");
	pthread_mutex_lock(&lock);
	if (attached) {
		err = fail(MPI_ERR_BUFFER, "a buffer is attached already");
	} else {
		attached = true;
		is_on_device = process.has_gpu && softmu_gpu_holds(address_of(address));
		buffer = address;
		buffer_bytes = size;
	}
	pthread_mutex_unlock(&lock);
	return err;
}

int buffer_detach(void **address, MPI_Count *size, const char *call)
{
	int err;

	pthread_mutex_lock(&lock);
	err = wait_for_blocks(call);
	*address = buffer;
	*size = (MPI_Count)buffer_bytes;
	attached = false;
	buffer = NULL;
	buffer_bytes = 0;
	pthread_mutex_unlock(&lock);
	return err;
}
