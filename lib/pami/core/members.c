// SPDX-License-Identifier: MIT
/* Member lists: building one, and finding an endpoint's rank in it. */
#include "lib/pami/core/members.h"

#include <errno.h>
#include <stdlib.h>

#include "lib/util/error.h"

static int by_endpoint(const void *left, const void *right)
{
	uint64_t a = *(const uint64_t *)left >> 32, b = *(const uint64_t *)right >> 32;

	return (a > b) - (a < b);
}

static int sort_entries(struct member_list *members, size_t count)
{
	uint64_t *sorted = malloc(count * sizeof(*sorted));

	if (!sorted)
		return fail(-ENOMEM, "out of memory");
	members->sorted = sorted;
	for (size_t i = 0; i < count; i++)
		sorted[i] = (uint64_t)members->entries[i] << 32 | i;
	qsort(sorted, count, sizeof(*sorted), by_endpoint);
	for (size_t i = 1; i < count; i++)
		if (!by_endpoint(&sorted[i - 1], &sorted[i]))
			return fail(-EINVAL, "task %u is listed twice with one context",
				    mu_endpoint_task(sorted[i] >> 32));
	return 0;
}

int members_init(struct member_list *members, uint32_t *entries, size_t count, uint32_t width)
{
	uint32_t stride = count > 1 ? entries[1] - entries[0] : 1;
	bool strided = stride;
	int err;

	*members = (struct member_list){
		.size = count * width,
		.width = width,
		.first = entries[0],
		.stride = (int32_t)stride,
		.one_context = width == 1,
	};
	for (size_t i = 1; i < count; i++) {
		strided &= entries[i] - entries[i - 1] == stride;
		members->one_context &= mu_endpoint_index(entries[i]) ==
					mu_endpoint_index(entries[0]);
	}
	if (strided) {
		free(entries);
		return 0;
	}
	members->entries = entries;
	err = sort_entries(members, count);
	if (err)
		members_free(members);
	return err;
}

void members_free(struct member_list *members)
{
	free(members->entries);
	free(members->sorted);
}

static uint32_t entry_number(const struct member_list *members, uint32_t endpoint, uint32_t count)
{
	int64_t distance = (int64_t)endpoint - members->first;
	uint64_t key = (uint64_t)endpoint << 32;
	const uint64_t *found;

	if (members->entries) {
		found = bsearch(&key, members->sorted, count, sizeof(key), by_endpoint);
		return found ? (uint32_t)*found : NO_RANK;
	}
	if (members->stride != 1) {
		if (distance % members->stride)
			return NO_RANK;
		distance /= members->stride;
	}
	return distance >= 0 && distance < count ? distance : NO_RANK;
}

uint32_t members_rank(const struct member_list *members, uint32_t endpoint)
{
	uint32_t task = mu_endpoint_task(endpoint), index = mu_endpoint_index(endpoint), entry;

	if (index >= MU_MAX_UNITS)
		return NO_RANK;
	if (members->one_context && !index)
		endpoint = mu_endpoint(task, mu_endpoint_index(members->first));
	if (members->width == 1)
		return entry_number(members, endpoint, members->size);
	entry = entry_number(members, task, members->size / members->width);
	return entry == NO_RANK || index >= members->width ? NO_RANK :
							     entry * members->width + index;
}
