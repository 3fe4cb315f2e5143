// SPDX-License-Identifier: MIT
/* Buffered sends, and the buffer that the program attaches for them. */
#include "lib/mpi/large_count.h"
#include "lib/mpi/p2p.h"
#include "lib/mpi/progress.h"

/* A message in the buffer, with its packed data after it. They are listed in address order. */
struct block {
	struct block *next;
	size_t bytes;
	MPI_Request request;
};

_Static_assert(sizeof(struct block) + _Alignof(struct block) <= MPI_BSEND_OVERHEAD,
	       "block too big");

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER; /* taken outside channels; guards these */
static bool attached;
static char *buffer;
static size_t buffer_bytes;
static struct block *blocks;

/* The first gap that is large enough, as the link that is to point at it; or NULL. */
static struct block **find_room(size_t bytes, struct block **place)
{
	uintptr_t start = (uintptr_t)buffer;

	for (struct block **link = &blocks;; link = &(*link)->next) {
		uintptr_t end = *link ? (uintptr_t)*link : (uintptr_t)buffer + buffer_bytes;

		start += -start % _Alignof(struct block);
		if (start <= end && end - start >= sizeof(struct block) + bytes) {
			*place = pointer_to(start);
			return link;
		}
		if (!*link)
			return NULL;
		start = (uintptr_t)(*link + 1) + (*link)->bytes;
	}
}

/* Frees the blocks whose sends are over; with a @call, after waiting for each. */
static int reap(const char *call)
{
	int first_error = MPI_SUCCESS;
	MPI_Comm comm;

	for (struct block **link = &blocks; *link;) {
		struct block *block = *link;
		int err;

		if (!call && !request_is_done(request_find(block->request))) {
			link = &block->next;
			continue;
		}
		err = wait_and_finish(&block->request, MPI_STATUS_IGNORE, &comm, call);
		first_error = first_error ?: err;
		*link = block->next;
	}
	return first_error;
}

static int send_copy(struct transfer send)
{
	struct data original = send.data;
	struct block *block, **link;
	int err;

	/* First of all, or a block that is done with would push this one into the middle. */
	if (blocks)
		channels_poll();
	err = reap(NULL);
	if (err)
		return err;
	link = find_room(original.bytes, &block);
	if (!link)
		return fail(MPI_ERR_BUFFER, "the attached buffer of %zu bytes has no room for %zu",
			    buffer_bytes, original.bytes);
	send.data = data_of(block + 1, original.bytes);
	data_copy(&send.data, 0, &original, 0, original.bytes);
	err = send_slowly(&send, SEND_STANDARD, &block->request, NULL);
	if (err || block->request == REQUEST_SENT)
		return err;
	block->bytes = original.bytes;
	block->next = *link;
	*link = block;
	return MPI_SUCCESS;
}

/* NOLINTNEXTLINE(misc-no-recursion): the copy is sent in standard mode. */
int send_buffered(const struct transfer *send)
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
	err = reap(call);
	pthread_mutex_unlock(&lock);
	return err;
}

static int attach(void *address, MPI_Count size)
{
	int err = check_running();

	if (err)
		return err;
	if (size < 0)
		return fail(MPI_ERR_ARG, "size is %lld", size);
	if (size && !address)
		return fail(MPI_ERR_BUFFER, "buffer is NULL");
	if (address == MPI_BUFFER_AUTOMATIC)
		return fail(MPI_ERR_UNSUPPORTED_OPERATION, "buffer is MPI_BUFFER_AUTOMATIC");
	pthread_mutex_lock(&lock);
	if (attached) {
		err = fail(MPI_ERR_BUFFER, "a buffer is attached already");
	} else {
		attached = true;
		buffer = address;
		buffer_bytes = size;
	}
	pthread_mutex_unlock(&lock);
	return err;
}

int PMPI_Buffer_attach(void *address, int size)
{
	return on_world(attach(address, size));
}
EXPORT_MPI(Buffer_attach);

LATER_MPI(int, Buffer_attach_c, (void *address, MPI_Count size))
{
	return on_world(attach(address, size));
}
EXPORT_MPI(Buffer_attach_c);

/* The buffer is given back even if a send from it has failed. */
static int detach(void **address, MPI_Count *size, const char *call)
{
	int err;

	pthread_mutex_lock(&lock);
	err = reap(call);
	*address = buffer;
	*size = (MPI_Count)buffer_bytes;
	attached = false;
	buffer = NULL;
	buffer_bytes = 0;
	pthread_mutex_unlock(&lock);
	return err;
}

int PMPI_Buffer_detach(void *buffer_addr, int *size)
{
	MPI_Count bytes;
	int err = check_running() ?: check_pointer(buffer_addr) ?: check_pointer(size);

	if (err)
		return on_world(err);
	err = detach(buffer_addr, &bytes, __func__);
	*size = int_or_undefined(bytes);
	return on_world(err);
}
EXPORT_MPI(Buffer_detach);

LATER_MPI(int, Buffer_detach_c, (void *buffer_addr, MPI_Count *size))
{
	int err = check_running() ?: check_pointer(buffer_addr) ?: check_pointer(size);

	return on_world(err ?: detach(buffer_addr, size, __func__));
}
EXPORT_MPI(Buffer_detach_c);
