// SPDX-License-Identifier: MIT
/* The PMI-1 line parser: examples, round trips of random lines, and random bytes. */
#include <errno.h>
#include <string.h>

#include "lib/job/pmi_line.h"
#include "selftests/support/job.h"
#include "selftests/support/random.h"

enum { ROUNDS = 20000, WORD_MAX = 12 };

static int parse(struct pmi_line *line, const char *text)
{
	return pmi_line_parse(line, text, strlen(text));
}

TEST(finds_fields)
{
	struct pmi_line line;

	ASSERT_EQ(0, parse(&line, "  cmd=put\tkey=a=b  value= key=second message=out of luck \r"));
	EXPECT_EQ(5, line.nr_fields);
	EXPECT_TRUE(pmi_line_has(&line, "cmd", "put"));
	EXPECT_FALSE(pmi_line_has(&line, "cmd", "pu"));
	EXPECT_STREQ("a=b", pmi_line_value(&line, "key"));
	EXPECT_STREQ("", pmi_line_value(&line, "value"));
	EXPECT_STREQ("out of luck", pmi_line_value(&line, "message"));
	EXPECT_EQ(NULL, pmi_line_value(&line, "ke"));
}

TEST(refuses_what_is_not_pmi)
{
	struct pmi_line line;

	EXPECT_EQ(-EPROTO, parse(&line, ""));
	EXPECT_EQ(-EPROTO, parse(&line, "  "));
	EXPECT_EQ(-EPROTO, parse(&line, "hello cmd=init"));
	EXPECT_EQ(-EPROTO, parse(&line, "=init"));
	EXPECT_EQ(-EPROTO, parse(&line, "a=b\nc=d"));
	EXPECT_EQ(-EPROTO, pmi_line_parse(&line, "a=b\0c", 5));
}

TEST(limits_are_exact)
{
	struct pmi_input input = { .length = PMI_LINE_MAX - 1 };
	struct pmi_line line;

	memset(input.bytes, 'x', sizeof(input.bytes));
	input.bytes[1] = '=';
	EXPECT_EQ(-EMSGSIZE, pmi_line_parse(&line, input.bytes, PMI_LINE_MAX));
	EXPECT_EQ(-EAGAIN, pmi_line_take(&line, &input));
	input.length++;
	EXPECT_EQ(-EMSGSIZE, pmi_line_take(&line, &input));
	input.bytes[PMI_LINE_MAX - 1] = '\n';
	ASSERT_EQ(0, pmi_line_take(&line, &input));
	EXPECT_EQ(PMI_LINE_MAX - 3, strlen(pmi_line_value(&line, "x")));

	for (size_t i = 0; i < sizeof(input.bytes); i++)
		input.bytes[i] = "k= "[i % 3];
	EXPECT_EQ(0, pmi_line_parse(&line, input.bytes, (size_t)3 * PMI_FIELDS_MAX));
	EXPECT_EQ(-EMSGSIZE, pmi_line_parse(&line, input.bytes, (size_t)3 * (PMI_FIELDS_MAX + 1)));
}

TEST(reads_whole_ints_only)
{
	static const char *const wrong[] = {
		NULL, "", "x", "1x", "1 ", "2147483648", "99999999999999999999"
	};
	int number = 0;

	EXPECT_TRUE(pmi_parse_int("-2147483648", &number));
	EXPECT_EQ(INT32_MIN, number);
	for (size_t i = 0; i < sizeof(wrong) / sizeof(wrong[0]); i++)
		EXPECT_FALSE(pmi_parse_int(wrong[i], &number));
}

struct sample {
	unsigned int nr_fields;
	char keys[PMI_FIELDS_MAX][WORD_MAX + 1];
	char values[PMI_FIELDS_MAX][WORD_MAX + 1];
};

static void random_word(struct rng *rng, char *word, size_t min_length, const char *letters)
{
	size_t length = min_length + rng_below(rng, WORD_MAX + 1 - min_length);

	for (size_t i = 0; i < length; i++)
		word[i] = letters[rng_below(rng, strlen(letters))];
	word[length] = '\0';
}

/* Returns the end of the line that it writes at @text. */
static char *random_line(struct rng *rng, struct sample *sample, char *text)
{
	sample->nr_fields = 1 + rng_below(rng, PMI_FIELDS_MAX);
	for (unsigned int i = 0; i < sample->nr_fields; i++) {
		random_word(rng, sample->keys[i], 1, "abc_-0\xe9");
		random_word(rng, sample->values[i], 0, "abc=(,)%\xe9");
		text += sprintf(text, "%*s%s=%s", (int)rng_below(rng, 3) + (i > 0), "",
				sample->keys[i], sample->values[i]);
	}
	return stpcpy(text, "\n");
}

static void check_line(const struct pmi_line *line, const struct sample *sample)
{
	CHECK_EQ(line->nr_fields, sample->nr_fields);
	for (unsigned int i = 0; i < sample->nr_fields; i++) {
		CHECK_EQ(strcmp(line->fields[i].key, sample->keys[i]), 0);
		CHECK_EQ(strcmp(line->fields[i].value, sample->values[i]), 0);
	}
}

TEST(lines_survive_any_cutting)
{
	struct pmi_input input = { 0 };
	struct rng rng;

	rng_seed(&rng, test_seed());
	for (int round = 0; round < ROUNDS; round++) {
		char text[PMI_LINE_MAX];
		struct sample samples[2];
		struct pmi_line line;
		const char *second = random_line(&rng, &samples[0], text);
		const char *end = random_line(&rng, &samples[1], text + (second - text));
		int nr_taken = 0;

		for (const char *next = text; next < end;) {
			size_t piece = 1 + rng_below(&rng, end - next);

			memcpy(input.bytes + input.length, next, piece);
			input.length += piece;
			next += piece;
			while (nr_taken < 2 && !pmi_line_take(&line, &input))
				check_line(&line, &samples[nr_taken++]);
			ASSERT_EQ((next >= second) + (next == end), nr_taken);
		}
		ASSERT_EQ(0, input.length);
	}
}

/* Written out again, the fields are the input less some blanks: nothing is lost or invented. */
static void check_same_letters(const struct pmi_line *line, const char *bytes, size_t length)
{
	char written[2 * PMI_LINE_MAX] = "", *end = written;
	const char *next = written;

	for (unsigned int i = 0; i < line->nr_fields; i++) {
		CHECK(line->fields[i].key[0] && !strpbrk(line->fields[i].key, "= \t\r"));
		end += sprintf(end, "%s=%s", line->fields[i].key, line->fields[i].value);
	}
	for (size_t i = 0; i < length; i++) {
		if (bytes[i] == *next && *next)
			next++;
		else
			CHECK(bytes[i] && strchr(" \t\r", bytes[i]));
	}
	CHECK(next == end);
}

TEST(random_bytes_are_parsed_or_refused)
{
	int nr_parsed = 0;
	struct rng rng;

	rng_seed(&rng, test_seed());
	for (int round = 0; round < ROUNDS; round++) {
		size_t length = rng_below(&rng, round % 8 ? 40 : PMI_LINE_MAX + 8);
		char bytes[PMI_LINE_MAX + 8];
		struct pmi_line line;
		int err;

		for (size_t i = 0; i < length; i++)
			bytes[i] = (char)(rng_below(&rng, 50) ? "abc== \t"[rng_below(&rng, 7)] :
								(char)rng_next(&rng));
		err = pmi_line_parse(&line, bytes, length);
		ASSERT_TRUE(!err || err == -EPROTO || err == -EMSGSIZE);
		if (!err)
			check_same_letters(&line, bytes, length);
		nr_parsed += !err;
	}
	EXPECT_GT(nr_parsed, ROUNDS / 10);
}

TEST_HARNESS_MAIN
