// SPDX-License-Identifier: MIT
/* From the text of PMI_process_mapping to the nodes and places of struct job. */
#include <string.h>

#include "lib/job/placement.h"
#include "lib/job/pmi_mapping.h"
#include "selftests/support/job.h"
#include "selftests/support/random.h"

enum { TASKS_MAX = 64, ITEMS_MAX = 4, HOSTS_MAX = 12, PASS_MAX = 512, TEXT_MAX = 256 };
enum { ROUNDS = 20000 };

/* @expected has a digit for each task. */
static bool deals(const char *text, const char *expected)
{
	uint32_t hosts[TASKS_MAX];

	if (!pmi_mapping_parse(text, hosts, strlen(expected)))
		return false;
	for (size_t task = 0; expected[task]; task++)
		if (hosts[task] != (uint32_t)(expected[task] - '0'))
			return false;
	return true;
}

TEST(what_launchers_say)
{
	EXPECT_TRUE(deals("(vector,(0,1,1))", "0000"));
	EXPECT_TRUE(deals("(vector,(0,2,2))", "0011"));
	EXPECT_TRUE(deals("(vector,(0,3,1))", "0120120"));
	EXPECT_TRUE(deals("(vector,(0,1,3),(1,2,1))", "00012000"));
	EXPECT_TRUE(deals("(vector,(0,2,1),(0,1,1))", "010"));
	EXPECT_TRUE(deals("(vector,(2,1,2),(5,0,9),(0,1,1))", "220"));
	EXPECT_TRUE(deals("(vector,(0,8388608,8388608))", "000"));
	EXPECT_TRUE(deals(" ( vector , ( 0 , 2 , 1 ) ) ", "01"));
}

TEST(what_hydra_says_since_4_1)
{
	EXPECT_TRUE(deals("(vector,[(0,2,1)]x2)", "0101"));
	EXPECT_TRUE(deals("(vector,2,0,1)", "201"));
	EXPECT_TRUE(deals("(vector,(0,1,2),1)", "001"));
	EXPECT_TRUE(deals("(vector,[(0,1,2),1]x2,0)", "0010010"));
	EXPECT_TRUE(deals("(vector,3,[0,2]x2,[(1,1,2),0]x2,4)", "302021101104"));
	EXPECT_TRUE(deals("(vector,[1,0]x8388608)", "101"));
}

TEST(malformed_text_is_refused)
{
	static const char *const texts[] = {
		"(vector)",
		"(vector,)",
		"(vectors,(0,1,1))",
		"(vector(0,1,1))",
		"(vector,(0,1))",
		"(vector,(0,1,1,1))",
		"(vector,(0,1,1)",
		"(vector,(0,1,1),)",
		"(vector,(0,1,1)))",
		"(vector,(0,1,9),(x))",
		"(vector,(-1,1,1))",
		"(vector,(0,0,1))",
		"(vector,(0,1,0))",
		"(vector,(8388607,2,1))",
		"(vector,(4294967296,1,1))",
		"(vector,(0,1,99999999999999999999999))",
		"(vector,8388608)",
		"(vector,0 1)",
		"(vector,[]x2)",
		"(vector,[0,]x2)",
		"(vector,[0])",
		"(vector,[0]x)",
		"(vector,[0]x0)",
		"(vector,[0)",
		"(vector,0]x2)",
		"(vector,[[0]x2]x2)",
	};
	uint32_t hosts[4];

	EXPECT_FALSE(pmi_mapping_parse("", hosts, 4));
	for (size_t i = 0; i < sizeof(texts) / sizeof(texts[0]); i++)
		EXPECT_STREQ("", pmi_mapping_parse(texts[i], hosts, 4) ? texts[i] : "");
}

/* Appends a block to @text. Returns how many tasks it deals, and their hosts in @pass. */
static unsigned int random_block(struct rng *rng, char *text, uint32_t *pass)
{
	unsigned int first = rng_below(rng, HOSTS_MAX - 3), count = 1, each = 1, dealt = 0;

	if (rng_below(rng, 3)) {
		count += rng_below(rng, 3);
		each += rng_below(rng, 4);
		sprintf(strchr(text, '\0'), "(%u,%u,%u)", first, count, each);
	} else {
		sprintf(strchr(text, '\0'), "%u", first);
	}
	for (unsigned int host = first; host < first + count; host++)
		for (unsigned int i = 0; i < each; i++)
			pass[dealt++] = host;
	return dealt;
}

/* The same for a few rounds of a few blocks. */
static unsigned int random_rounds(struct rng *rng, char *text, uint32_t *pass)
{
	unsigned int nr_blocks = 1 + rng_below(rng, 3), nr_rounds = 1 + rng_below(rng, 3);
	unsigned int dealt = 0;

	for (unsigned int block = 0; block < nr_blocks; block++) {
		sprintf(strchr(text, '\0'), block ? "," : "[");
		dealt += random_block(rng, text, pass + dealt);
	}
	sprintf(strchr(text, '\0'), "]x%u", nr_rounds);
	for (size_t round = 1; round < nr_rounds; round++)
		memcpy(pass + round * dealt, pass, dealt * sizeof(*pass));
	return nr_rounds * dealt;
}

/* Returns how many tasks one pass over @text deals, and their hosts in @pass. */
static unsigned int random_mapping(struct rng *rng, char *text, uint32_t *pass)
{
	unsigned int dealt = 0;

	sprintf(text, "(vector");
	for (uint64_t left = 1 + rng_below(rng, ITEMS_MAX); left; left--) {
		sprintf(strchr(text, '\0'), ",");
		dealt += (rng_below(rng, 3) ? random_block : random_rounds)(rng, text,
									    pass + dealt);
	}
	sprintf(strchr(text, '\0'), ")");
	return dealt;
}

/* Against the definitions in job.h, the slow way. */
static void check_placement(const uint32_t *hosts, unsigned int own, unsigned int nr_tasks)
{
	struct job job = { .task = own, .nr_tasks = nr_tasks };
	unsigned int nr_nodes = 0, nr_local_ranks = 0;

	CHECK_EQ(placement_fill(&job, hosts), 0);
	for (unsigned int task = 0; task < nr_tasks; task++) {
		unsigned int node = job.node_of ? job.node_of[task] : 0, place = 0;

		for (unsigned int other = 0; other < task; other++) {
			place += hosts[other] == hosts[task];
			CHECK_EQ(hosts[other] == hosts[task],
				 !job.node_of || job.node_of[other] == node);
		}
		CHECK(place || node == nr_nodes++);
		CHECK_EQ(job_local_rank_of(&job, task), place);
		CHECK_EQ(job_is_local(&job, task), hosts[task] == hosts[own]);
		if (hosts[task] == hosts[own])
			CHECK_EQ(job_task_at(&job, nr_local_ranks++), task);
	}
	CHECK(job.nr_nodes == nr_nodes && job.nr_local_ranks == nr_local_ranks);
	CHECK_EQ(job.local_rank, job_local_rank_of(&job, own));
	CHECK_EQ(nr_nodes == 1, !job.node_of && !job.local_rank_of && !job.task_at);
	free((void *)job.node_of);
}

TEST(random_mappings)
{
	struct rng rng;

	rng_seed(&rng, test_seed());
	for (int round = 0; round < ROUNDS; round++) {
		unsigned int nr_tasks = 1 + rng_below(&rng, TASKS_MAX);
		uint32_t pass[PASS_MAX], hosts[TASKS_MAX];
		char text[TEXT_MAX];
		unsigned int period = random_mapping(&rng, text, pass);

		CHECK(period && pmi_mapping_parse(text, hosts, nr_tasks));
		for (unsigned int task = 0; task < nr_tasks; task++)
			CHECK_EQ(hosts[task], pass[task % period]);
		check_placement(hosts, rng_below(&rng, nr_tasks), nr_tasks);
	}
}

TEST(damaged_text_is_refused_or_places_every_task)
{
	static const char noise[] = "()[]x,,0199 -v\xff";
	struct rng rng;

	rng_seed(&rng, test_seed());
	for (int round = 0; round < ROUNDS; round++) {
		uint32_t hosts[PASS_MAX];
		char text[TEXT_MAX];
		size_t length;

		random_mapping(&rng, text, hosts);
		length = strlen(text);
		/* The noise includes its terminator, which cuts the text short. */
		for (uint64_t left = 1 + rng_below(&rng, 3); left; left--)
			text[rng_below(&rng, length)] = noise[rng_below(&rng, sizeof(noise))];
		memset(hosts, 0xff, sizeof(hosts));
		if (!pmi_mapping_parse(text, hosts, TASKS_MAX))
			continue;
		for (unsigned int task = 0; task < TASKS_MAX; task++)
			CHECK(hosts[task] < JOB_MAX_TASKS);
		check_placement(hosts, 0, TASKS_MAX);
	}
}

TEST_HARNESS_MAIN
