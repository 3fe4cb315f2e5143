// SPDX-License-Identifier: MIT
/*
 * The node's lock guards all of this. A room joins or leaves a list by one store-release [LINK],
 * which pairs with the next taking of that lock: so a task that dies here can only leak a room.
 */
#include "lib/mu/shm/registry.h"

#include <errno.h>
#include <stdlib.h>
#include <sys/mman.h>

#include "lib/mu/shm/node_lock.h"
#include "lib/util/error.h"

#define MAX_ROOMS	(1 << 18)
#define FIRST_ROOM	(MU_COMMON_ROOM + 1)
#define ROOMS_PER_BLOCK 1024
#define NR_BLOCKS	(MAX_ROOMS / ROOMS_PER_BLOCK)
#define NR_BUCKETS	4096

/* The domain's atomic segments are its roster, the rooms', the board, and the blocks. */
#define BOARD_ID (MAX_ROOMS * MU_ROOM_SEGMENTS)

struct room {
	uint64_t key;
	uint32_t bytes;	 /* of its first segment, which ends with its holders */
	uint32_t places; /* 0 while it is free */
	uint32_t vacant;
	uint32_t next; /* in its key's bucket while it has vacant places; or among the free */
};

struct block {
	struct mu_atomic_header header;
	struct room rooms[ROOMS_PER_BLOCK];
};

struct board {
	struct mu_atomic_header header;
	uint32_t nr_rooms; /* from FIRST_ROOM on, that have ever been used */
	uint32_t first_free;
	uint32_t departures_seen, nr_gone; /* at the latest search for abandoned rooms */
	uint32_t buckets[NR_BUCKETS];
};

/* What this task has mapped. Blocks come on first need. */
struct mu_meetings {
	struct board *board;
	struct block *blocks[NR_BLOCKS];
};

/* The task that a place of a room is for. */
struct holder {
	uint16_t place; /* on the node */
	bool has_come, has_left;
};

static uint32_t segment_id(uint32_t room, int which)
{
	return (room - MU_COMMON_ROOM) * MU_ROOM_SEGMENTS + 1 + which;
}

static uint32_t first_segment(const struct mu_domain *domain, uint32_t room)
{
	return mu_segment(domain->number, MU_SEGMENT_ATOMIC, segment_id(room, 0));
}

void *mu_room_open(const struct mu_domain *domain, uint32_t room, int which, uint64_t bytes,
		   const char *name)
{
	return mu_atomic_open(domain->number, segment_id(room, which), bytes, name);
}

/* NULL if its block cannot be mapped. */
static struct room *room_at(struct mu_domain *domain, uint32_t number)
{
	uint32_t index = number / ROOMS_PER_BLOCK;
	struct block **block = &domain->meetings->blocks[index];

	if (!*block)
		*block = mu_atomic_open(domain->number, BOARD_ID + 1 + index, sizeof(**block),
					"rooms");
	return *block ? &(*block)->rooms[number % ROOMS_PER_BLOCK] : NULL;
}

static uint32_t *bucket_of(const struct mu_domain *domain, uint64_t key)
{
	return &domain->meetings->board->buckets[key % NR_BUCKETS];
}

/* Takes a room out of its bucket, if it is there. Returns false if a block cannot be mapped. */
static bool stop_waiting(struct mu_domain *domain, uint32_t number)
{
	const struct room *room = room_at(domain, number);
	uint32_t *link = bucket_of(domain, room->key);

	while (*link && *link != number) {
		struct room *earlier = room_at(domain, *link);

		if (!earlier)
			return false;
		link = &earlier->next;
	}
	if (*link)
		smp_store_release(link, room->next); /* LINK */
	return true;
}

static int take_room(struct mu_domain *domain)
{
	struct board *board = domain->meetings->board;
	uint32_t number = board->first_free ?: FIRST_ROOM + board->nr_rooms;
	const struct room *room;

	if (number == MAX_ROOMS)
		return fail(-ENOMEM, "the client already has %u geometries", board->nr_rooms);
	room = room_at(domain, number);
	if (!room)
		return -ENOMEM;
	if (board->first_free)
		smp_store_release(&board->first_free, room->next); /* LINK */
	else
		board->nr_rooms++;
	return (int)number;
}

/* The room must be in no list. */
static void free_room(struct mu_domain *domain, uint32_t number)
{
	struct board *board = domain->meetings->board;
	struct room *room = room_at(domain, number);
	uint32_t first = first_segment(domain, number);

	room->places = 0;
	mu_node.backing->free(mu_node.fd, first, first + MU_ROOM_SEGMENTS - 1);
	room->next = board->first_free;
	smp_store_release(&board->first_free, number); /* LINK */
}

static struct holder *holders_of(const struct room *room, void *pages)
{
	return (struct holder *)((char *)pages + room->bytes) - room->places;
}

static void free_if_abandoned(struct mu_domain *domain, uint32_t number, void *pages)
{
	const struct room *room = room_at(domain, number);
	const struct holder *holders = holders_of(room, pages);

	for (uint32_t i = 0; i < room->places; i++)
		if (!holders[i].has_left && !mu_has_closed(domain, holders[i].place))
			return;
	if (stop_waiting(domain, number))
		free_room(domain, number);
}

/* A task may go after the other holders have left, and then nobody else would free its rooms. */
static void free_rooms_of_the_gone(struct mu_domain *domain)
{
	struct board *board = domain->meetings->board;
	uint32_t departures = smp_load_acquire(&mu_node.status->departures); /* see ANNOUNCE */
	uint32_t nr_gone = 0;

	if (departures == board->departures_seen)
		return;
	for (uint32_t place = 0; place < mu_node.job.nr_places; place++)
		nr_gone += mu_has_closed(domain, place);
	for (uint32_t i = 0; nr_gone != board->nr_gone && i < board->nr_rooms; i++) {
		const struct room *room = room_at(domain, FIRST_ROOM + i);
		uint32_t bytes = room && room->places ? room->bytes : 0;
		void *pages = bytes ? mu_segment_map(first_segment(domain, FIRST_ROOM + i), 0,
						     bytes) :
				      NULL;

		if (!pages)
			continue;
		free_if_abandoned(domain, FIRST_ROOM + i, pages);
		munmap(pages, bytes);
	}
	board->departures_seen = departures;
	board->nr_gone = nr_gone;
}

static uint64_t bytes_with_holders(const struct mu_meeting *meeting)
{
	return meeting->bytes + meeting->places * sizeof(struct holder);
}

/* Returns the number of a new room, with every place vacant, that the empty @link now leads to. */
static int open_room(struct mu_domain *domain, const struct mu_meeting *meeting, uint32_t *link,
		     void **pages)
{
	uint64_t bytes = bytes_with_holders(meeting);
	int number = take_room(domain);
	struct holder *holders;
	struct room *room;

	if (number < 0)
		return number;
	*pages = mu_room_open(domain, number, 0, bytes, meeting->name);
	if (!*pages) {
		free_room(domain, number);
		return -ENOMEM;
	}
	holders = (struct holder *)((char *)*pages + meeting->bytes);
	for (uint32_t i = 0; i < meeting->places; i++)
		holders[i].place = mu_place_of(meeting->task_at(meeting->cookie, i));
	room = room_at(domain, number);
	*room = (struct room){ .key = meeting->key, .bytes = bytes, .vacant = meeting->places };
	smp_store_release(&room->places, meeting->places); /* as a LINK, for the search above */
	smp_store_release(link, number);		   /* LINK */
	return number;
}

static bool has_come_before(const struct room *room, void *pages)
{
	const struct holder *holders = holders_of(room, pages);

	for (uint32_t i = 0; i < room->places; i++)
		if (holders[i].place == mu_node.job.place)
			return holders[i].has_come;
	return false;
}

/*
 * Returns the room's number, or 0 if it is not for this meeting. A room that waits for a dead member
 * still has its key when a task brings that again, and that task may not even have left it yet.
 */
static int enter_room(struct mu_domain *domain, const struct mu_meeting *meeting, uint32_t number,
		      void **pages)
{
	const struct room *room = room_at(domain, number);

	if (!room)
		return -ENOMEM;
	if (room->key != meeting->key)
		return 0;
	if (room->places != meeting->places)
		return fail(-EINVAL, "another task counts %u members, and this one %u",
			    room->places, meeting->places);
	*pages = mu_segment_map(first_segment(domain, number), 0, room->bytes);
	if (!*pages)
		return -ENOMEM;
	if (!has_come_before(room, *pages))
		return (int)number;
	munmap(*pages, room->bytes);
	*pages = NULL;
	return 0;
}

static int join(struct mu_domain *domain, const struct mu_meeting *meeting, void **pages)
{
	uint32_t *link = bucket_of(domain, meeting->key);
	struct holder *holders;
	struct room *room;
	int number = 0;

	free_rooms_of_the_gone(domain);
	while (*link && !(number = enter_room(domain, meeting, *link, pages)))
		link = &room_at(domain, *link)->next;
	number = number ?: open_room(domain, meeting, link, pages);
	if (number < 0)
		return number;
	room = room_at(domain, number);
	holders = holders_of(room, *pages);
	for (uint32_t i = 0; i < room->places; i++)
		holders[i].has_come |= holders[i].place == mu_node.job.place;
	if (room->vacant == meeting->taken)
		smp_store_release(link, room->next); /* LINK */
	room->vacant -= meeting->taken;
	return number;
}

static int open_board(struct mu_domain *domain)
{
	if (!domain->meetings)
		domain->meetings = calloc(1, sizeof(*domain->meetings));
	if (!domain->meetings)
		return fail(-ENOMEM, "out of memory");
	if (!domain->meetings->board)
		domain->meetings->board = mu_atomic_open(domain->number, BOARD_ID,
							 sizeof(struct board), "meetings");
	return domain->meetings->board ? 0 : -ENOMEM;
}

int mu_meeting_join(struct mu_domain *domain, const struct mu_meeting *meeting, void **pages)
{
	int room;

	mu_node_lock();
	room = open_board(domain) ?: join(domain, meeting, pages);
	mu_node_unlock();
	return room;
}

void mu_meeting_leave(struct mu_domain *domain, uint32_t number, void *pages)
{
	const struct room *room;
	struct holder *holders;
	uint32_t bytes;

	mu_node_lock();
	room = room_at(domain, number);
	bytes = room->bytes;
	holders = holders_of(room, pages);
	for (uint32_t i = 0; i < room->places; i++)
		holders[i].has_left |= holders[i].place == mu_node.job.place;
	free_if_abandoned(domain, number, pages);
	mu_node_unlock();
	munmap(pages, bytes);
}

void mu_meetings_close(struct mu_domain *domain)
{
	struct mu_meetings *meetings = domain->meetings;

	for (int i = 0; meetings && i < NR_BLOCKS; i++)
		if (meetings->blocks[i])
			munmap(meetings->blocks[i], sizeof(struct block));
	if (meetings && meetings->board)
		munmap(meetings->board, sizeof(struct board));
	free(meetings);
}
