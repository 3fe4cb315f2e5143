// SPDX-License-Identifier: MIT
#include "lib/job/pmi_mapping.h"

#include <stdlib.h>
#include <string.h>

#include "lib/job/job.h"
#include "lib/util/base.h"

struct block {
	uint32_t first, nr_nodes, each;
};

struct dealer {
	uint32_t *hosts;
	unsigned int nr_tasks, nr_dealt;
};

static void skip_blanks(const char **text)
{
	*text += strspn(*text, " \t");
}

static bool take_word(const char **text, const char *word)
{
	skip_blanks(text);
	if (strncmp(*text, word, strlen(word)) != 0)
		return false;
	*text += strlen(word);
	return true;
}

static bool take_number(const char **text, uint32_t *number)
{
	unsigned long value;
	char *end;

	skip_blanks(text);
	if (**text < '0' || **text > '9')
		return false;
	value = strtoul(*text, &end, 10);
	*text = end;
	*number = value;
	return value <= JOB_MAX_TASKS;
}

static bool take_block(const char **text, struct block *block)
{
	*block = (struct block){ .nr_nodes = 1, .each = 1 };
	if (!take_word(text, "("))
		return take_number(text, &block->first);
	return take_number(text, &block->first) && take_word(text, ",") &&
	       take_number(text, &block->nr_nodes) && take_word(text, ",") &&
	       take_number(text, &block->each) && take_word(text, ")");
}

static bool deal_block(const char **text, struct dealer *dealer)
{
	struct block block;
	uint64_t count;

	if (!take_block(text, &block) || block.first + block.nr_nodes > JOB_MAX_TASKS)
		return false;
	count = (uint64_t)block.nr_nodes * block.each;
	for (uint64_t i = 0; i < count && dealer->nr_dealt < dealer->nr_tasks; i++)
		dealer->hosts[dealer->nr_dealt++] = block.first + i / block.each;
	return true;
}

/* Makes what has been dealt since task @first the first of @nr_rounds equal rounds. */
static void repeat(struct dealer *dealer, unsigned int first, uint64_t nr_rounds)
{
	unsigned int period = dealer->nr_dealt - first;
	unsigned int end = min_size(first + period * nr_rounds, dealer->nr_tasks);

	for (unsigned int task = dealer->nr_dealt; task < end; task++)
		dealer->hosts[task] = dealer->hosts[task - period];
	dealer->nr_dealt = end;
}

static bool deal_item(const char **text, struct dealer *dealer)
{
	unsigned int first = dealer->nr_dealt;
	uint32_t nr_rounds;

	if (!take_word(text, "["))
		return deal_block(text, dealer);
	do {
		if (!deal_block(text, dealer))
			return false;
	} while (take_word(text, ","));
	if (!take_word(text, "]x") || !take_number(text, &nr_rounds))
		return false;
	repeat(dealer, first, nr_rounds);
	return true;
}

bool mapping_parse(const char *text, uint32_t *hosts, unsigned int nr_tasks)
{
	struct dealer dealer = { .hosts = hosts, .nr_tasks = nr_tasks };

	if (!take_word(&text, "(") || !take_word(&text, "vector"))
		return false;
	while (take_word(&text, ","))
		if (!deal_item(&text, &dealer))
			return false;
	if (!take_word(&text, ")"))
		return false;
	skip_blanks(&text);
	if (*text || !dealer.nr_dealt)
		return false;
	repeat(&dealer, 0, nr_tasks);
	return true;
}
