/* SPDX-License-Identifier: MIT */
/* Every SOFTMU_ environment variable, read in one place. */
#ifndef LIB_JOB_SETTINGS_H
#define LIB_JOB_SETTINGS_H

#include <stdbool.h>
#include <stddef.h>

#include "lib/util/log.h"

#define MAX_AXES 8
#define NAME_SETTING_BYTES 64

/* The most header plus data that travel in one packet, and reach their handler whole. */
#define IMMEDIATE_MAX 16384

enum backing_choice { BACKING_AUTO, BACKING_DRIVER, BACKING_EMBEDDED };
enum net_choice { NET_AUTO, NET_VERBS, NET_OFI };
enum gpu_choice { GPU_AUTO, GPU_ON, GPU_OFF };
enum yield_choice { YIELD_AUTO, YIELD_ON, YIELD_OFF };

/* The dimensions of a torus. The product of the sizes fits an unsigned int. */
struct torus_shape {
	size_t nr_axes;
	size_t sizes[MAX_AXES];
};

struct settings {
	enum backing_choice backing; /* SOFTMU_BACKING, auto */
	enum yield_choice yield; /* SOFTMU_YIELD, auto: whether an idle advance yields */
	enum gpu_choice gpu; /* SOFTMU_GPU, auto: whether buffers may be on a device */
	enum log_level log; /* SOFTMU_LOG, off */
	bool engine; /* SOFTMU_ENGINE, on: serve peers while the task computes */
	bool idle_success; /* SOFTMU_IDLE_SUCCESS, off: an idle advance succeeds */
	unsigned int drain_seconds; /* SOFTMU_DRAIN_SECONDS, 10: wait for a peer at exit */
	bool drain_is_set; /* if set by the user, it covers unread messages too */
	unsigned int immediate_max; /* SOFTMU_IMMEDIATE_MAX: for programs with small buffers */
	enum net_choice net; /* SOFTMU_NET, auto */
	char net_device[NAME_SETTING_BYTES]; /* SOFTMU_NET_DEVICE, empty: the link chooses */
	char net_interface[NAME_SETTING_BYTES]; /* SOFTMU_NET_INTERFACE, likewise */
	unsigned int net_timeout_seconds; /* SOFTMU_NET_TIMEOUT, 30: for a silent node */
	struct torus_shape torus; /* SOFTMU_TORUS, no axes: the library chooses */
};

/* Returns 0, or -EINVAL with the variable, its value and the choices in error_text(). */
int settings_read(struct settings *settings);

#endif
