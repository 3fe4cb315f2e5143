// SPDX-License-Identifier: MIT
/* The input is a PMI_process_mapping. It must mean what a pattern and plain counting find. */
#include <regex.h>

#include "lib/job/job.h"
#include "lib/job/mapping.h"
#include "selftests/fuzz/fuzz.h"

#define NR_TASKS 23
#define NUMBER " *[0-9]+ *"
#define MAPPING "^ *\\( *vector *(, *\\(" NUMBER "," NUMBER "," NUMBER "\\) *)*\\) *$"

static bool is_well_formed(const char *text)
{
	static regex_t form;
	static bool compiled;

	CHECK(compiled || !regcomp(&form, MAPPING, REG_EXTENDED | REG_NOSUB));
	compiled = true;
	return !regexec(&form, text, 0, NULL, 0);
}

/* Goes through the blocks once. Returns false if a number is too large. */
static bool deal(const char *text, uint32_t *hosts, unsigned int *dealt)
{
	double first, nr_nodes, each;

	for (text = strchr(text, 'v'); (text = strchr(text + 1, '('));) {
		CHECK_EQ(sscanf(text, "(%lf ,%lf ,%lf", &first, &nr_nodes, &each), 3);
		if (first + nr_nodes > JOB_MAX_TASKS || each > JOB_MAX_TASKS)
			return false;
		for (uint32_t node = 0; each && node < nr_nodes && *dealt < NR_TASKS; node++)
			for (uint32_t i = 0; i < each && *dealt < NR_TASKS; i++)
				hosts[(*dealt)++] = (uint32_t)first + node;
	}
	return true;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	char *text = take_string(&(struct input){ data, size });
	uint32_t hosts[NR_TASKS], expected[NR_TASKS];
	bool taken = mapping_parse(text, hosts, NR_TASKS), is_sound;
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
