// SPDX-License-Identifier: MIT
#include "lib/mu/meeting.h"

#include <errno.h>
#include <sys/mman.h>

#include "lib/job/error.h"

#define BOARD_SEGMENT_ID 1 /* room 0 would be the roster and this */
#define MAX_ROOMS	 (1 << 18)
#define MAX_NOTICES	 MU_MAX_TASKS

struct notice {
	uint64_t key;
	uint32_t room;
	uint32_t places;
	uint32_t vacant; /* 0 while the notice is free */
};

/* The directory's lock guards it. Single stores post and take down, so a death can only leak. */
struct mu_meeting_board {
	struct mu_atomic_header header;
	uint32_t nr_notices; /* those beyond are free */
	struct notice notices[MAX_NOTICES];
	uint64_t rooms[MAX_ROOMS / 64]; /* a bit for each that is in use */
};

void *mu_room_open(const struct mu_domain *domain, uint32_t room, int which, uint64_t bytes,
		   const char *name)
{
	return mu_atomic_open(domain->number, 2 * room + which, bytes, name);
}

static int take_room(struct mu_meeting_board *board)
{
	board->rooms[0] |= 1 | 1 << MU_COMMON_ROOM;
	for (size_t word = 0; word < ARRAY_SIZE(board->rooms); word++) {
		uint64_t unused = ~board->rooms[word];

		if (unused) {
			board->rooms[word] |= unused & -unused;
			return (int)(word * 64 + __builtin_ctzll(unused));
		}
	}
	return fail(-ENOMEM, "the client already has %d geometries", MAX_ROOMS - 2);
}

static void free_room(struct mu_domain *domain, uint32_t room)
{
	uint32_t first = mu_segment(domain->number, MU_SEGMENT_ATOMIC, 2 * room);

	mu_node.backing->free(mu_node.fd, first, first + 1);
	domain->board->rooms[room / 64] &= ~(UINT64_C(1) << room % 64);
}

void mu_room_free(struct mu_domain *domain, uint32_t room)
{
	mu_directory_lock();
	free_room(domain, room);
	mu_directory_unlock();
}

/* The notice for @key, or else a free one, or NULL. */
static struct notice *find_notice(struct mu_meeting_board *board, uint64_t key)
{
	struct notice *unused = NULL;

	while (board->nr_notices && !board->notices[board->nr_notices - 1].vacant)
		board->nr_notices--;
	for (struct notice *notice = board->notices; notice < board->notices + board->nr_notices;
	     notice++) {
		if (!notice->vacant)
			unused = unused ?: notice;
		else if (notice->key == key)
			return notice;
	}
	if (!unused && board->nr_notices < MAX_NOTICES)
		unused = &board->notices[board->nr_notices++];
	return unused;
}

static int join(struct mu_domain *domain, const struct mu_meeting *meeting, void **pages)
{
	struct notice *notice = find_notice(domain->board, meeting->key);
	uint32_t vacant;
	int room;

	if (!notice)
		return fail(-ENOMEM, "%d geometries are already waiting for members", MAX_NOTICES);
	vacant = notice->vacant ?: meeting->places;
	if (notice->vacant && (notice->places != meeting->places || meeting->taken > vacant))
		return fail(-EINVAL, "another task counts %u members, and this one %u",
			    notice->places, meeting->places);
	room = notice->vacant ? (int)notice->room : take_room(domain->board);
	if (room < 0)
		return room;
	*pages = mu_room_open(domain, room, 0, meeting->bytes, meeting->name);
	if (!*pages) {
		if (!notice->vacant)
			free_room(domain, room);
		return -ENOMEM;
	}
	notice->key = meeting->key;
	notice->room = room;
	notice->places = meeting->places;
	/* Pairs with the taking over of the lock, should we die now. */
	smp_store_release(&notice->vacant, vacant - meeting->taken);
	return room;
}

int mu_meeting_join(struct mu_domain *domain, const struct mu_meeting *meeting, void **pages)
{
	int room = -ENOMEM;

	mu_directory_lock();
	if (!domain->board)
		domain->board = mu_atomic_open(domain->number, BOARD_SEGMENT_ID,
					       sizeof(*domain->board), "meetings");
	if (domain->board)
		room = join(domain, meeting, pages);
	mu_directory_unlock();
	return room;
}

void mu_meetings_close(struct mu_domain *domain)
{
	if (domain->board)
		munmap(domain->board, sizeof(*domain->board));
}
