// SPDX-License-Identifier: MIT
#include "lib/util/cpus.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "lib/util/base.h"
#include "lib/util/cgroup.h"

/* The kernel refuses a mask smaller than its own, which has at most 8192 bits. */
enum { KERNEL_CPUS_MAX = 16384 };

/* For machines that publish no clock rate. */
enum { ASSUMED_MHZ = 1000 };

void cpus_allowed(cpu_set_t *set)
{
	cpu_set_t parts[KERNEL_CPUS_MAX / CPU_SETSIZE];

	CPU_ZERO(set);
	if (!sched_getaffinity(0, sizeof(parts), parts))
		for (size_t i = 0; i < ARRAY_SIZE(parts); i++)
			CPU_OR(set, set, &parts[i]);
	if (CPU_COUNT(set))
		return;

	/* A sandbox may deny the call. */
	CPU_SET(0, set);
	for (long cpu = sysconf(_SC_NPROCESSORS_ONLN) - 1; cpu > 0; cpu--)
		CPU_SET(cpu % CPU_SETSIZE, set);
}

unsigned int cpus_quota(void)
{
	return cgroup_cpu_quota("/proc/self");
}

/* The whole number on the first line that starts with @label, or 0. */
static unsigned long read_labelled(const char *path, const char *label)
{
	FILE *file = fopen(path, "rec"); /* with "c", reading is no cancellation point */
	unsigned long number = 0;
	char line[256];

	if (!file)
		return 0;
	while (fgets(line, sizeof(line), file)) {
		if (strncmp(line, label, strlen(label)) == 0) {
			number = strtoul(line + strcspn(line, "0123456789"), NULL, 10);
			break;
		}
	}
	fclose(file);
	return number;
}

unsigned int cpus_mhz(void)
{
	static const struct {
		const char *path;
		const char *label;
		unsigned int per_mhz;
	} sources[] = {
		{ "/sys/devices/system/cpu/cpu0/cpufreq/base_frequency", "", 1000 },
		{ "/sys/devices/system/cpu/cpu0/acpi_cppc/nominal_freq", "", 1 },
		{ "/sys/devices/system/cpu/cpu0/cpufreq/cpuinfo_max_freq", "", 1000 },
		{ "/proc/cpuinfo", "cpu MHz", 1 }, /* x86 */
		{ "/proc/cpuinfo", "clock", 1 }, /* POWER */
	};

	for (size_t i = 0; i < ARRAY_SIZE(sources); i++) {
		unsigned int mhz = read_labelled(sources[i].path, sources[i].label) /
				   sources[i].per_mhz;

		if (mhz)
			return mhz;
	}
	return ASSUMED_MHZ;
}
