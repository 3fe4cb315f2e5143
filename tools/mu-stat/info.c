// SPDX-License-Identifier: MIT
/* mu-stat info: the choice that a job started here and now would make. */
#include <err.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "lib/job/settings.h"
#include "lib/mu/shm/driver_probe.h"
#include "lib/util/error.h"
#include "tools/mu-stat/commands.h"
#include "tools/mu-stat/json.h"

struct verdict {
	const char *backing; /* NULL if a job would not start */
	char reason[512];
	char gain[640];
	bool driver_usable;
	struct mu_info driver;
};

static void word_gain(struct verdict *verdict, const char *obstacle)
{
	if (obstacle)
		snprintf(
			verdict->gain, sizeof(verdict->gain),
			"the driver would copy large transfers on ordinary memory once instead of twice, but %s",
			obstacle);
	else
		snprintf(
			verdict->gain, sizeof(verdict->gain),
			"the driver copies large transfers on up to %s of ordinary memory once instead of twice",
			size_text(verdict->driver.out_pin_limit_bytes).chars);
}

/* It judges for a job of two tasks, the least that gains anything. */
static void decide(struct verdict *verdict, enum backing_choice choice)
{
	int fd = mu_probe_driver(&verdict->driver);
	bool fits = fd >= 0 && !mu_driver_check_fit(&verdict->driver, 2);
	const char *driver_state = fits ? MU_DEVICE_PATH " is usable" : error_text();
	const char *setting = "";

	verdict->driver_usable = fd >= 0;
	if (fd >= 0)
		close(fd);
	word_gain(verdict, !fits ? driver_state :
			   choice == BACKING_EMBEDDED ? "SOFTMU_BACKING=embedded is set" :
							NULL);
	verdict->backing = backing_name(fits ? MU_BACKING_DRIVER : MU_BACKING_EMBEDDED);
	if (choice == BACKING_EMBEDDED) {
		verdict->backing = backing_name(MU_BACKING_EMBEDDED);
		setting = "SOFTMU_BACKING=embedded asks for it; ";
	} else if (choice == BACKING_DRIVER && fd >= 0) {
		verdict->backing = backing_name(MU_BACKING_DRIVER);
		setting = "SOFTMU_BACKING=driver asks for it; ";
	} else if (choice == BACKING_DRIVER) {
		verdict->backing = NULL;
		setting = "SOFTMU_BACKING=driver, but ";
	}
	snprintf(verdict->reason, sizeof(verdict->reason), "%s%s", setting, driver_state);
}

static void write_verdict(const struct verdict *verdict)
{
	json_begin_document();
	if (verdict->backing)
		json_string("backing", verdict->backing);
	else
		json_null("backing");
	json_string("reason", verdict->reason);
	json_string("gain", verdict->gain);
	json_number("abi_version", MU_ABI_VERSION);
	json_number("context_bytes", sizeof(struct mu_unit_pages));
	if (verdict->driver_usable) {
		json_begin_object("driver");
		json_number("max_tasks", verdict->driver.out_max_tasks);
		json_string("features", text_of("0x%llx", verdict->driver.out_features).chars);
		json_number("user_limit_bytes", verdict->driver.out_user_limit_bytes);
		json_number("user_bytes", verdict->driver.out_user_bytes);
		json_bool("admitted", verdict->driver.out_admitted);
		json_number("pin_limit_bytes", verdict->driver.out_pin_limit_bytes);
		json_number("user_pinned_bytes", verdict->driver.out_pinned_bytes);
		json_number("pin_refusals", verdict->driver.out_pin_refusals);
		json_end_object();
	} else {
		json_null("driver");
	}
	json_end_document();
}

static void print_verdict(const struct verdict *verdict)
{
	const struct mu_info *driver = &verdict->driver;

	printf("Backing:  %s\n",
	       verdict->backing ? verdict->backing : "none: a job would not start");
	printf("Reason:   %s\n", verdict->reason);
	printf("Gain:     %s\n", verdict->gain);
	printf("Layout:   ABI version %d, %s of shared memory a context\n", MU_ABI_VERSION,
	       size_text(sizeof(struct mu_unit_pages)).chars);
	if (!verdict->driver_usable)
		return;
	printf("Driver:   at most %u tasks a job, features 0x%llx\n", driver->out_max_tasks,
	       driver->out_features);
	printf("Memory:   this user's jobs hold %s of the %s that the driver allows\n",
	       size_text(driver->out_user_bytes).chars,
	       size_text(driver->out_user_limit_bytes).chars);
	printf("Pins:     they pin %s of a budget of %s, and were refused %s times\n",
	       size_text(driver->out_pinned_bytes).chars,
	       size_text(driver->out_pin_limit_bytes).chars,
	       count_text(driver->out_pin_refusals).chars);
}

int info_command(const struct options *options)
{
	struct settings settings;
	struct verdict verdict;

	if (settings_read(&settings))
		errx(EXIT_FAILURE, "%s", error_text());
	decide(&verdict, settings.backing);
	if (options->json)
		write_verdict(&verdict);
	else
		print_verdict(&verdict);
	return verdict.backing ? EXIT_SUCCESS : EXIT_FAILURE;
}
