// SPDX-License-Identifier: MIT
#include "lib/job/pmi_mapping.h"

#include <stdlib.h>
#include <string.h>

#include "lib/job/job.h"
#include "lib/util/base.h"

struct mapping_block {
	uint32_t first, nr_nodes, each;
};

struct host_table {
	uint32_t *hosts;
	unsigned int nr_tasks, nr_assigned;
};

static void skip_blanks(const char **text)
{
	*text += strspn(*text, " \t");
}

static bool parse_literal(const char **text, const char *literal)
{
	skip_blanks(text);
	if (strncmp(*text, literal, strlen(literal)) != 0)
		return false;
	*text += strlen(literal);
	return true;
}

static bool parse_number(const char **text, uint32_t *number)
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

static bool parse_block(const char **text, struct mapping_block *block)
{
	*block = (struct mapping_block){ .nr_nodes = 1, .each = 1 };
	if (!parse_literal(text, "("))
		return parse_number(text, &block->first);
	return parse_number(text, &block->first) && parse_literal(text, ",") &&
	       parse_number(text, &block->nr_nodes) && parse_literal(text, ",") &&
	       parse_number(text, &block->each) && parse_literal(text, ")");
}

static bool assign_block(const char **text, struct host_table *table)
{
	struct mapping_block block;
	uint64_t count;

	if (!parse_block(text, &block) || block.first + block.nr_nodes > JOB_MAX_TASKS)
		return false;
	count = (uint64_t)block.nr_nodes * block.each;
	for (uint64_t i = 0; i < count && table->nr_assigned < table->nr_tasks; i++)
		table->hosts[table->nr_assigned++] = block.first + i / block.each;
	return true;
}

/* Repeats the assignments since task @first, so that they occur @nr_rounds times in all. */
static void repeat(struct host_table *table, unsigned int first, uint64_t nr_rounds)
{
	unsigned int period = table->nr_assigned - first;
	unsigned int end = min_size(first + period * nr_rounds, table->nr_tasks);

	for (unsigned int task = table->nr_assigned; task < end; task++)
		table->hosts[task] = table->hosts[task - period];
	table->nr_assigned = end;
}

static bool assign_item(const char **text, struct host_table *table)
{
	unsigned int first = table->nr_assigned;
	uint32_t nr_rounds;

	if (!parse_literal(text, "["))
		return assign_block(text, table);
	do {
		if (!assign_block(text, table))
			return false;
	} while (parse_literal(text, ","));
	if (!parse_literal(text, "]x") || !parse_number(text, &nr_rounds))
		return false;
	repeat(table, first, nr_rounds);
	return true;
}

bool pmi_mapping_parse(const char *text, uint32_t *hosts, unsigned int nr_tasks)
{
	struct host_table table = { .hosts = hosts, .nr_tasks = nr_tasks };

	if (!parse_literal(&text, "(") || !parse_literal(&text, "vector"))
		return false;
	while (parse_literal(&text, ","))
		if (!assign_item(&text, &table))
			return false;
	if (!parse_literal(&text, ")"))
		return false;
	skip_blanks(&text);
	if (*text || !table.nr_assigned)
		return false;
	repeat(&table, 0, nr_tasks);
	return true;
}
