// SPDX-License-Identifier: MIT
/* The input is a PMI_process_mapping. It must mean what a pattern and plain counting find. */
#include <regex.h>

#include "lib/job/job.h"
#include "lib/job/pmi_mapping.h"
#include "selftests/fuzz/fuzz.h"

#define NR_TASKS 23
#define NUMBER " *[0-9]+ *"
#define BLOCK "(" NUMBER "| *\\(" NUMBER "," NUMBER "," NUMBER "\\) *)"
#define ITEM "(" BLOCK "| *\\[" BLOCK "(," BLOCK ")*]x" NUMBER ")"
#define MAPPING "^ *\\( *vector *(," ITEM ")*\\) *$"

static bool is_well_formed(const char *text)
{
	static regex_t form;
	static bool compiled;

	CHECK(compiled || !regcomp(&form, MAPPING, REG_EXTENDED | REG_NOSUB));
	compiled = true;
	return !regexec(&form, text, 0, NULL, 0);
}

/* Deals the block at *@text, and moves past it. Returns false if a number is too large. */
static bool deal_block(const char **text, uint32_t *hosts, unsigned int *dealt)
{
	double first, nr_nodes = 1, each = 1;
	int length = 0;

	if (sscanf(*text, " (%lf ,%lf ,%lf ) %n", &first, &nr_nodes, &each, &length) != 3)
		CHECK_EQ(sscanf(*text, "%lf %n", &first, &length), 1);
	*text += length;
	if (first + nr_nodes > JOB_MAX_TASKS || each > JOB_MAX_TASKS)
		return false;
	for (uint32_t node = 0; each && node < nr_nodes && *dealt < NR_TASKS; node++)
		for (uint32_t i = 0; i < each && *dealt < NR_TASKS; i++)
			hosts[(*dealt)++] = (uint32_t)first + node;
	return true;
}

/* The same for blocks in brackets, which it reads again for each round. */
static bool deal_rounds(const char **text, uint32_t *hosts, unsigned int *dealt)
{
	char *end;
	double nr_rounds = strtod(strchr(*text, 'x') + 1, &end);
	unsigned int full = NR_TASKS;

	/* Blocks of no rounds deal nothing, but their numbers are checked. */
	for (int round = 0; !round || (round < nr_rounds && round < NR_TASKS); round++) {
		for (const char *next = *text; *next != ']';) {
			next++;
			if (!deal_block(&next, hosts, nr_rounds ? dealt : &full))
				return false;
		}
	}
	*text = end;
	return nr_rounds <= JOB_MAX_TASKS;
}

/* Goes through the items once. */
static bool deal(const char *text, uint32_t *hosts, unsigned int *dealt)
{
	while ((text = strchr(text, ','))) {
		text += 1 + strspn(text + 1, " ");
		if (!(*text == '[' ? deal_rounds : deal_block)(&text, hosts, dealt))
			return false;
	}
	return true;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	char *text = take_string(&(struct input){ data, size });
	uint32_t hosts[NR_TASKS], expected[NR_TASKS];
	bool taken = pmi_mapping_parse(text, hosts, NR_TASKS), is_sound;
	unsigned int dealt = 0;

	for (char *tab = text; (tab = strchr(tab, '\t'));)
		*tab = ' ';
	is_sound = is_well_formed(text);
	while (is_sound && dealt < NR_TASKS)
		is_sound = deal(text, expected, &dealt) && dealt;
	CHECK_EQ(taken, is_sound);
	CHECK(!taken || !memcmp(hosts, expected, sizeof(hosts)));
	free(text);
	return 0;
}
