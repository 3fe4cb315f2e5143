// SPDX-License-Identifier: MIT
#include "selftests/support/huge.h"

#include <fcntl.h>
#include <stdint.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/param.h>
#include <unistd.h>

#include "selftests/support/random.h"
#include "selftests/support/task.h"

/* The buffer is made of tiles. All but a few are mappings of one file. */
#define TILE	  (4 * MIB)
#define NR_TILES  (HUGE_BYTES / TILE + 1)
#define ALIAS	  1 /* one of the tiles that map the file */
#define STALE	  0xff

static const size_t own_tiles[] = {
	0, TWO_GIB / TILE - 1, TWO_GIB / TILE, FOUR_GIB / TILE - 1, FOUR_GIB / TILE,
};

static bool is_own(size_t tile)
{
	for (size_t i = 0; i < ARRAY_LENGTH(own_tiles); i++)
		if (own_tiles[i] == tile)
			return true;
	return false;
}

char *huge_map(void)
{
	char *buffer = mmap(NULL, NR_TILES * TILE, PROT_READ | PROT_WRITE,
			    MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
	int file = memfd_create("aliased", MFD_CLOEXEC);

	CHECK(buffer != MAP_FAILED);
	CHECK(file >= 0 && fallocate(file, 0, 0, TILE) == 0);
	/* A million page faults would take longer than the transfers do. */
	for (size_t tile = 0; tile < NR_TILES; tile++)
		CHECK(is_own(tile) ||
		      mmap(buffer + tile * TILE, TILE, PROT_READ | PROT_WRITE,
			   MAP_SHARED | MAP_FIXED | MAP_POPULATE, file, 0) != MAP_FAILED);
	close(file);
	return buffer;
}

/* What a source's tile holds: no byte is STALE, and no two tiles are alike. */
static const char *contents_of(size_t tile)
{
	static char *series;
	struct rng rng = { 1 };

	if (!series) {
		series = allocate(TILE + NR_TILES);
		for (size_t i = 0; i < TILE + NR_TILES; i++)
			series[i] = (char)rng_below(&rng, STALE);
	}
	return series + tile;
}

static void fill_tile(char *buffer, size_t tile)
{
	memcpy(buffer + tile * TILE, contents_of(tile), TILE);
}

void huge_fill(char *buffer)
{
	fill_tile(buffer, ALIAS);
	for (size_t i = 0; i < ARRAY_LENGTH(own_tiles); i++)
		fill_tile(buffer, own_tiles[i]);
}

void huge_clear(char *buffer)
{
	memset(buffer + ALIAS * TILE, STALE, TILE);
	for (size_t i = 0; i < ARRAY_LENGTH(own_tiles); i++)
		memset(buffer + own_tiles[i] * TILE, STALE, TILE);
}

static bool is_stale(const char *bytes, size_t count)
{
	return !count || ((uint8_t)bytes[0] == STALE && !memcmp(bytes, bytes + 1, count - 1));
}

static size_t offset_in(size_t tile, size_t at)
{
	return at < tile * TILE ? 0 : MIN(at - tile * TILE, TILE);
}

static void fill_tile_bits(char *buffer, size_t tile, size_t bytes, unsigned char mask)
{
	const char *contents = contents_of(tile);

	for (size_t i = 0, end = offset_in(tile, bytes); i < end; i++)
		buffer[tile * TILE + i] = (char)(contents[i] | ~mask);
}

void huge_fill_bits(char *buffer, size_t bytes, unsigned char mask)
{
	huge_clear(buffer);
	fill_tile_bits(buffer, ALIAS, bytes, mask);
	for (size_t i = 0; i < ARRAY_LENGTH(own_tiles); i++)
		fill_tile_bits(buffer, own_tiles[i], bytes, mask);
}

static bool tile_is_right(const char *buffer, size_t tile, size_t from, size_t to)
{
	size_t first = offset_in(tile, from), end = offset_in(tile, to);
	const char *bytes = buffer + tile * TILE;

	if (is_stale(bytes, first) && is_stale(bytes + end, TILE - end) &&
	    !memcmp(bytes + first, contents_of(tile) + first, end - first))
		return true;
	fprintf(stderr, "after a transfer from offset %#zx to %#zx, the tile at %#zx is wrong\n",
		from, to, tile * TILE);
	return false;
}

/* A transfer that reaches any tile that maps the file must cover the whole of ALIAS. */
void huge_check(const char *buffer, size_t from, size_t to)
{
	CHECK(tile_is_right(buffer, ALIAS, from, to));
	for (size_t i = 0; i < ARRAY_LENGTH(own_tiles); i++)
		CHECK(tile_is_right(buffer, own_tiles[i], from, to));
}
