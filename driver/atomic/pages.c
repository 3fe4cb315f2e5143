// SPDX-License-Identifier: GPL-2.0
#include <linux/sched.h>

#include "driver/atomic/pages.h"
#include "driver/debugfs.h"

/* Staging buffers live here too; the file "memory" has all of them. */
#define MAX_WORDS_SHOWN 64

bool mu_atomic_pages_are_valid(u64 bytes)
{
	return bytes >= sizeof(struct mu_atomic_header) && bytes <= mu_segment_offset(1);
}

void mu_atomic_pages_init(struct mu_segment *segment)
{
	struct mu_atomic_header *header = segment->memory;

	header->bytes = segment->bytes;
}

void mu_atomic_pages_show(struct seq_file *out, const struct mu_segment *segment)
{
	const struct mu_atomic_header *header = segment->memory;
	size_t i, nr_words = (segment->bytes - sizeof(*header)) / sizeof(u64), nonzero = 0;
	const u64 *words = (const u64 *)(header + 1);

	seq_printf(out, "atomic %u domain %u words %zu name ", mu_segment_id(segment->number),
		   mu_segment_domain(segment->number), nr_words);
	mu_show_name(out, header->name, sizeof(header->name));
	for (i = 0; i < nr_words; i++) {
		u64 word = READ_ONCE(words[i]);

		if (word && nonzero++ < MAX_WORDS_SHOWN)
			seq_printf(out, "  %zu: %#llx\n", i, word);
		if (i % (PAGE_SIZE / sizeof(u64)) == 0)
			cond_resched();
	}
	if (nonzero > MAX_WORDS_SHOWN)
		seq_printf(out, "  and %zu more that are not zero\n", nonzero - MAX_WORDS_SHOWN);
}
