// SPDX-License-Identifier: MIT
#include "lib/job/mapping.h"

#include <stdlib.h>
#include <string.h>

#include "lib/job/job.h"

struct block {
	uint32_t first, nr_nodes, each;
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
	return take_word(text, "(") && take_number(text, &block->first) && take_word(text, ",") &&
	       take_number(text, &block->nr_nodes) && take_word(text, ",") &&
	       take_number(text, &block->each) && take_word(text, ")") &&
	       block->first + block->nr_nodes <= JOB_MAX_TASKS;
}

bool mapping_parse(const char *text, uint32_t *hosts, unsigned int nr_tasks)
{
	unsigned int dealt = 0;
	struct block block;

	if (!take_word(&text, "(") || !take_word(&text, "vector"))
		return false;
	while (take_word(&text, ",")) {
		if (!take_block(&text, &block))
			return false;
		for (uint64_t i = 0; i < (uint64_t)block.nr_nodes * block.each && dealt < nr_tasks;
		     i++)
			hosts[dealt++] = block.first + i / block.each;
	}
	if (!take_word(&text, ")"))
		return false;
	skip_blanks(&text);
	if (*text || !dealt)
		return false;
	for (unsigned int task = dealt; task < nr_tasks; task++)
		hosts[task] = hosts[task - dealt];
	return true;
}
