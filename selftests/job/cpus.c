// SPDX-License-Identifier: MIT
/* Affinity on the real machine, and cgroup quotas in made-up file trees. */
#include <ftw.h>
#include <limits.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "lib/util/cgroup.h"
#include "lib/util/cpus.h"
#include "selftests/support/job.h"

#define V2_MOUNT "30 20 0:26 / v2 rw,nosuid shared:4 - cgroup2 cgroup2 rw\n"

static void put(const char *path, const char *text)
{
	FILE *file;

	for (const char *slash = strchr(path, '/'); slash; slash = strchr(slash + 1, '/')) {
		char dir[PATH_MAX];

		snprintf(dir, sizeof(dir), "%.*s", (int)(slash - path), path);
		mkdir(dir, 0700);
	}
	file = fopen(path, "w");
	CHECK(file);
	CHECK(fputs(text, file) >= 0 && fclose(file) == 0);
}

static int remove_entry(const char *path, const struct stat *status, int type, struct FTW *walk)
{
	return remove(path);
}

static char scratch[] = "/tmp/softmu-cpus-XXXXXX";
static pid_t scratch_owner;

static void remove_scratch(void)
{
	if (getpid() == scratch_owner)
		nftw(scratch, remove_entry, 8, FTW_DEPTH | FTW_PHYS);
}

static void enter_empty_folder(void)
{
	char name[] = "XXXXXX";

	CHECK(chdir(scratch) == 0 && mkdtemp(name) && chdir(name) == 0);
}

TEST(quota_is_in_whole_cpus)
{
	static const struct {
		const char *text;
		unsigned int cpus;
	} cases[] = {
		{ "200000 100000\n", 2 },     { "299999 100000\n", 2 },	 { "1000 100000\n", 1 },
		{ "max 100000\n", UINT_MAX }, { "100000 0\n", UINT_MAX }, { "", UINT_MAX },
		{ "99999999999999999999 1\n", UINT_MAX },
	};

	enter_empty_folder();
	put("mountinfo", V2_MOUNT);
	put("cgroup", "0::/\n");
	for (size_t i = 0; i < sizeof(cases) / sizeof(cases[0]); i++) {
		put("v2/cpu.max", cases[i].text);
		EXPECT_EQ(cases[i].cpus, cgroup_cpu_quota("."));
	}
}

TEST(the_tightest_ancestor_counts)
{
	enter_empty_folder();
	put("mountinfo", V2_MOUNT);
	put("cgroup", "0::/a/b:c/d\n");
	put("cpu.max", "100000 100000\n");
	put("v2/sibling/cpu.max", "100000 100000\n");
	put("v2/a/cpu.max", "300000 100000\n");
	put("v2/a/b:c/cpu.max", "max 100000\n");
	put("v2/a/b:c/d/cpu.max", "800000 100000\n");
	EXPECT_EQ(3, cgroup_cpu_quota("."));
	put("v2/a/b:c/d/cpu.max", "100000 50000\n");
	EXPECT_EQ(2, cgroup_cpu_quota("."));
}

TEST(version_1_beside_version_2)
{
	enter_empty_folder();
	put("mountinfo", V2_MOUNT "31 20 0:27 / set rw - cgroup cgroup rw,cpuset\n"
				  "32 20 0:28 / c\\040pu rw - cgroup cgroup rw,cpu,cpuacct\n");
	put("cgroup", "3:cpuset:/other\n2:cpu,cpuacct:/job\n0::/\n");
	put("set/job/cpu.cfs_quota_us", "100000\n");
	put("set/job/cpu.cfs_period_us", "100000\n");
	put("c pu/cpu.cfs_quota_us", "-1\n");
	put("c pu/cpu.cfs_period_us", "100000\n");
	put("c pu/job/cpu.cfs_quota_us", "200000\n");
	put("c pu/job/cpu.cfs_period_us", "50000\n");
	EXPECT_EQ(4, cgroup_cpu_quota("."));
}

TEST(a_container_sees_part_of_the_hierarchy)
{
	enter_empty_folder();
	put("mountinfo", "30 20 0:26 /box v2 ro - cgroup2 cgroup2 rw\n");
	put("v2/cpu.max", "600000 100000\n");
	put("v2/job/cpu.max", "500000 100000\n");
	put("cgroup", "0::/box/job\n");
	EXPECT_EQ(5, cgroup_cpu_quota("."));
	put("cgroup", "0::/boxer\n");
	EXPECT_EQ(UINT_MAX, cgroup_cpu_quota("."));
}

TEST(missing_or_broken_files_mean_no_quota)
{
	enter_empty_folder();
	EXPECT_EQ(UINT_MAX, cgroup_cpu_quota("."));
	put("v2/cpu.max", "100000 100000\n");
	put("mountinfo", "\n - \n1 2 - cgroup2\n1 2 3 / v2 - cgroup\n" V2_MOUNT);
	EXPECT_EQ(UINT_MAX, cgroup_cpu_quota("."));
	put("cgroup", "\n0\n0:\n");
	EXPECT_EQ(UINT_MAX, cgroup_cpu_quota("."));
}

TEST(allowed_follows_affinity)
{
	cpu_set_t only, allowed;

	CPU_ZERO(&only);
	CPU_SET(sched_getcpu(), &only);
	ASSERT_EQ(0, sched_setaffinity(0, sizeof(only), &only));
	memset(&allowed, 0xff, sizeof(allowed));
	cpus_allowed(&allowed);
	EXPECT_TRUE(CPU_EQUAL(&only, &allowed));
}

TEST(this_machine_has_plausible_figures)
{
	EXPECT_GE(cpus_quota(), 1);
	EXPECT_GE(cpus_mhz(), 100);
	EXPECT_LE(cpus_mhz(), 10000);
}

int main(int argc, char **argv)
{
	scratch_owner = getpid();
	CHECK(mkdtemp(scratch) && atexit(remove_scratch) == 0);
	return test_harness_run(argc, argv);
}
