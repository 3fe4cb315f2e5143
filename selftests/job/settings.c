// SPDX-License-Identifier: MIT
/* Settings as people type them, rightly and wrongly. Each test is a process of its own. */
#include <errno.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "lib/job/settings.h"
#include "lib/util/error.h"
#include "selftests/support/job.h"

static int read_with(struct settings *settings, const char *name, const char *value)
{
	clearenv();
	CHECK_EQ(setenv(name, value, 1), 0);
	memset(settings, 0xff, sizeof(*settings));
	return settings_read(settings);
}

static struct settings with(const char *name, const char *value)
{
	struct settings settings;

	CHECK_EQ(read_with(&settings, name, value), 0);
	return settings;
}

static const char *refusal(const char *name, const char *value)
{
	struct settings settings;

	CHECK_EQ(read_with(&settings, name, value), -EINVAL);
	return error_text();
}

/* What reading the settings twice prints. */
static const char *warnings(void)
{
	int output = memfd_create("warnings", 0), saved = dup(STDERR_FILENO);
	struct settings settings;
	static char text[4096];
	int err;

	CHECK(output >= 0 && saved >= 0 && dup2(output, STDERR_FILENO) >= 0);
	err = settings_read(&settings) ?: settings_read(&settings);
	CHECK(dup2(saved, STDERR_FILENO) >= 0);
	CHECK_EQ(err, 0);
	CHECK(pread(output, text, sizeof(text) - 1, 0) >= 0);
	return text;
}

TEST(unset_or_blank_is_the_default)
{
	struct settings settings = with("SOFTMU_ENGINE", " ");

	EXPECT_EQ(BACKING_AUTO, settings.backing);
	EXPECT_EQ(YIELD_AUTO, settings.yield);
	EXPECT_TRUE(settings.engine);
	EXPECT_FALSE(settings.idle_success);
	EXPECT_EQ(10, settings.drain_seconds);
	EXPECT_EQ(0, settings.torus.nr_axes);
	EXPECT_EQ(0, with("SOFTMU_TORUS", " ").torus.nr_axes);
}

TEST(switches_have_many_spellings)
{
	static const char *const on[] = { "on", "ON", "Yes", "y", "1", "true", " \tTrue\n" };
	static const char *const off[] = { "off", "OFF", "No", "n", "0", "false", " 0 " };

	for (size_t i = 0; i < sizeof(on) / sizeof(on[0]); i++) {
		EXPECT_TRUE(with("SOFTMU_IDLE_SUCCESS", on[i]).idle_success);
		EXPECT_FALSE(with("SOFTMU_ENGINE", off[i]).engine);
		EXPECT_EQ(YIELD_ON, with("SOFTMU_YIELD", on[i]).yield);
		EXPECT_EQ(YIELD_OFF, with("SOFTMU_YIELD", off[i]).yield);
	}
}

TEST(words_and_numbers)
{
	EXPECT_EQ(BACKING_DRIVER, with("SOFTMU_BACKING", "Driver").backing);
	EXPECT_EQ(BACKING_EMBEDDED, with("SOFTMU_BACKING", " embedded ").backing);
	EXPECT_EQ(0, with("SOFTMU_DRAIN_SECONDS", "0").drain_seconds);
	EXPECT_EQ(10, with("SOFTMU_DRAIN_SECONDS", "010").drain_seconds);
	EXPECT_EQ(86400, with("SOFTMU_DRAIN_SECONDS", " 86400 ").drain_seconds);
}

TEST(sizes_and_times_have_units)
{
	static const char *const sizes[] = { "4096", "4096B", "4k", "4K", "4KB", " 4 KiB\r\n" };
	static const char *const times[] = { "120", "120s", "120 Sec", "2m", "2min", "120000ms" };

	for (size_t i = 0; i < sizeof(sizes) / sizeof(sizes[0]); i++) {
		EXPECT_EQ(4096, with("SOFTMU_IMMEDIATE_MAX", sizes[i]).immediate_max);
		EXPECT_EQ(120, with("SOFTMU_DRAIN_SECONDS", times[i]).drain_seconds);
		EXPECT_EQ(120, with("SOFTMU_NET_TIMEOUT", times[i]).net_timeout_seconds);
	}
	EXPECT_EQ(512, with("SOFTMU_IMMEDIATE_MAX", "0.5k").immediate_max);
	EXPECT_EQ(5400, with("SOFTMU_NET_TIMEOUT", "1.5h").net_timeout_seconds);
	EXPECT_STREQ("SOFTMU_IMMEDIATE_MAX=\"64k\" is not valid: "
		     "use 128 to 16384 bytes, such as 512 or 4k",
		     refusal("SOFTMU_IMMEDIATE_MAX", "64k"));
	EXPECT_NE(NULL, strstr(refusal("SOFTMU_IMMEDIATE_MAX", "1s"), "bytes"));
	EXPECT_NE(NULL, strstr(refusal("SOFTMU_IMMEDIATE_MAX", "0.3k"), "bytes"));
	EXPECT_NE(NULL, strstr(refusal("SOFTMU_NET_TIMEOUT", "2500ms"), "whole seconds"));
	EXPECT_NE(NULL, strstr(refusal("SOFTMU_NET_TIMEOUT", "4k"), "whole seconds"));
}

TEST(a_refusal_names_variable_value_and_choices)
{
	static const char *const wrong[] = { "-1", "86401", "1.5", "1 2", "ten", "4294967297" };

	EXPECT_STREQ("SOFTMU_BACKING=\"drive\" is not valid: use auto, driver or embedded",
		     refusal("SOFTMU_BACKING", "drive"));
	EXPECT_STREQ("SOFTMU_ENGINE=\"auto\" is not valid: use on or off",
		     refusal("SOFTMU_ENGINE", "auto"));
	EXPECT_NE(NULL, strstr(refusal("SOFTMU_BACKING", "1"), "\"1\""));
	for (size_t i = 0; i < sizeof(wrong) / sizeof(wrong[0]); i++)
		EXPECT_NE(NULL, strstr(refusal("SOFTMU_DRAIN_SECONDS", wrong[i]), "0 to 86400"));
}

TEST(a_shape_has_many_spellings)
{
	static const char *const spellings[] = {
		"4x10x2", "4X10X2", " 4 x 10 x 2\r\n", "4*10*2", "4, 10, 2", "4\u00d710\u00d72", "04x010x2",
	};

	for (size_t i = 0; i < sizeof(spellings) / sizeof(spellings[0]); i++) {
		struct torus_shape shape = with("SOFTMU_TORUS", spellings[i]).torus;

		EXPECT_EQ(0,
			  memcmp(&shape, &(struct torus_shape){ 3, { 4, 10, 2 } }, sizeof(shape)));
	}
	EXPECT_EQ(1, with("SOFTMU_TORUS", "6").torus.nr_axes);
	EXPECT_EQ(8, with("SOFTMU_TORUS", "1x2x3x4x5x6x7x8").torus.sizes[7]);
}

TEST(a_wrong_shape_is_refused)
{
	static const char *const wrong[] = {
		"x", "x4", "4xx4", "4 4", "4x0", "0x10", "4x-2", "-2x-2", "2.5x2", "4by4", "auto",
		"1x1x1x1x1x1x1x1x1", "65536x65536", "4294967297", "99999999999999999999",
	};

	EXPECT_STREQ("SOFTMU_TORUS=\"4x\" is not valid: "
		     "use 1 to 8 sizes whose product is the job's size, such as 4x4x2",
		     refusal("SOFTMU_TORUS", "4x"));
	for (size_t i = 0; i < sizeof(wrong) / sizeof(wrong[0]); i++)
		EXPECT_NE(NULL, strstr(refusal("SOFTMU_TORUS", wrong[i]), wrong[i]));
}

TEST(a_misspelt_name_gets_one_warning)
{
	clearenv();
	setenv("SOFTMU_YEILD", "on", 1);
	setenv("SOFTMU_BACKING", "auto", 1);
	setenv("softmu_engine", "off", 1);
	setenv("SOFTMU_DRAIN_SECS", "1", 1);
	setenv("SOFTMUSIC", "1", 1);
	EXPECT_STREQ(
		"softmu: ignoring SOFTMU_YEILD, which is no setting; did you mean SOFTMU_YIELD?\n"
		"softmu: ignoring softmu_engine, which is no setting; did you mean SOFTMU_ENGINE?\n"
		"softmu: ignoring SOFTMU_DRAIN_SECS, which is no setting; "
		"did you mean SOFTMU_DRAIN_SECONDS?\n",
		warnings());
}

TEST(a_name_like_no_other_gets_no_guess)
{
	clearenv();
	setenv("SOFTMU_VERBOSE", "1", 1);
	EXPECT_STREQ("softmu: ignoring SOFTMU_VERBOSE, which is no setting\n", warnings());
}

TEST(a_very_long_name_gets_a_warning)
{
	char name[1024];

	snprintf(name, sizeof(name), "SOFTMU_ENGINE%0900d", 0);
	clearenv();
	setenv(name, "on", 1);
	EXPECT_NE(NULL, strstr(warnings(), name));
}

TEST(only_task_0_warns)
{
	clearenv();
	setenv("SOFTMU_YEILD", "on", 1);
	setenv("PMI_RANK", "1", 1);
	EXPECT_STREQ("", warnings());
}

TEST_HARNESS_MAIN
