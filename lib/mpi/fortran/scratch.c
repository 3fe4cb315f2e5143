// SPDX-License-Identifier: MIT
/* Keeps the copies of sections until their calls have completed. */
#include <pthread.h>
#include <stdlib.h>
#include <string.h>

#include "lib/mpi/fortran/scratch.h"

/* In MPICH's ABI, the numbers that follow a null handle are never handles. */
#define FIRST_ALIAS (MPI_REQUEST_NULL + 1)
#define NR_ALIASES  (1 << 24)

struct scratch {
	struct scratch *sibling; /* another copy for the same call */
	struct section section;
	enum copy_back back;

	/* These are used in the first copy of a non-blocking call. */
	struct scratch *next_pending, *next_revealed;
	MPI_Request request, alias;
	MPI_Request *place; /* the program's variable, while that holds .request */

	/* With BACK_IF_CHANGED, the bytes are there twice: the second time as they were. */
	_Alignas(max_align_t) char packed[];
};

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
struct scratch *scratch_pending;

int scratch_add(const struct call *call, struct scratch **copies, void **buffer,
		const CFI_cdesc_t *descriptor, enum copy_back back)
{
	struct section section;
	struct scratch *copy;

	section_read(&section, descriptor);
	if (!section.rank)
		return MPI_SUCCESS;
	copy = malloc(sizeof(*copy) + section.bytes * (back == BACK_IF_CHANGED ? 2 : 1));
	if (!copy)
		return call_lacks_memory(call);
	*copy = (struct scratch){ .sibling = *copies, .section = section, .back = back };
	section_pack(&section, copy->packed);
	if (back == BACK_IF_CHANGED)
		memcpy(copy->packed + section.bytes, copy->packed, section.bytes);
	*copies = copy;
	*buffer = copy->packed;
	return MPI_SUCCESS;
}

/* Only the first time counts: the program may have changed the array since. */
static void deliver(struct scratch *copies)
{
	for (struct scratch *copy = copies; copy; copy = copy->sibling) {
		if (copy->back == BACK_ALWAYS)
			section_unpack(&copy->section, copy->packed, NULL);
		else if (copy->back == BACK_IF_CHANGED)
			section_unpack(&copy->section, copy->packed,
				       copy->packed + copy->section.bytes);
		copy->back = BACK_NEVER;
	}
}

void scratch_finish(struct scratch *copies)
{
	deliver(copies);
	while (copies) {
		struct scratch *sibling = copies->sibling;

		free(copies);
		copies = sibling;
	}
}

/* With the lock. Returns the link to the copies that have @alias, or else the list's last. */
static struct scratch **link_to(MPI_Request alias)
{
	struct scratch **link = &scratch_pending;

	while (*link && (*link)->alias != alias)
		link = &(*link)->next_pending;
	return link;
}

void scratch_defer(struct scratch *copies, MPI_Request *request, int err)
{
	static unsigned int turn;
	struct scratch **link;

	if (!copies || err || *request == MPI_REQUEST_NULL) {
		scratch_finish(copies);
		return;
	}
	copies->request = *request;
	pthread_mutex_lock(&lock);
	do {
		copies->alias = FIRST_ALIAS + turn++ % NR_ALIASES;
		link = link_to(copies->alias);
	} while (*link);
	WRITE_ONCE(*link, copies);
	pthread_mutex_unlock(&lock);
	*request = copies->alias;
}

struct scratch *scratch_reveal_slowly(MPI_Request *requests, int count)
{
	struct scratch *revealed = NULL;

	for (int i = 0; i < count; i++) {
		struct scratch *copies;

		if ((unsigned int)requests[i] - FIRST_ALIAS >= NR_ALIASES)
			continue;
		pthread_mutex_lock(&lock);
		copies = *link_to(requests[i]);
		/* A handle that is stale, or there twice, is left for libmpi to refuse. */
		if (copies && !copies->place) {
			copies->place = &requests[i];
			copies->next_revealed = revealed;
			revealed = copies;
			requests[i] = copies->request;
		}
		pthread_mutex_unlock(&lock);
	}
	return revealed;
}

static bool is_complete(MPI_Request request)
{
	int flag = false;

	PMPI_Request_get_status(request, &flag, MPI_STATUS_IGNORE);
	return flag;
}

void scratch_conceal_slowly(struct scratch *revealed, bool ask)
{
	while (revealed) {
		struct scratch *copies = revealed;
		bool is_gone = *copies->place == MPI_REQUEST_NULL;

		revealed = copies->next_revealed;
		if (!is_gone && ask && is_complete(copies->request))
			deliver(copies);
		pthread_mutex_lock(&lock);
		if (is_gone)
			WRITE_ONCE(*link_to(copies->alias), copies->next_pending);
		else
			*copies->place = copies->alias;
		copies->place = NULL;
		pthread_mutex_unlock(&lock);
		if (is_gone)
			scratch_finish(copies);
	}
}
