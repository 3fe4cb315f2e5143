/* SPDX-License-Identifier: MIT */
/*
 * The log, which SOFTMU_LOG turns on: what the library has chosen, on standard error. Fast paths
 * choose nothing, and so have no call of it. libmpi uses it too, so its names are under
 * SOFTMU_PRIVATE in lib/libpami.map.
 */
#ifndef LIB_UTIL_LOG_H
#define LIB_UTIL_LOG_H

#include "lib/util/base.h"

enum log_level { LOG_OFF, LOG_INFO, LOG_DEBUG };

#pragma GCC visibility push(default)

extern enum log_level softmu_log_level;

void softmu_log(const char *format, ...) __attribute__((cold, format(printf, 1, 2)));

#pragma GCC visibility pop

void log_start(enum log_level level, unsigned int task);

#define log_at(level, ...) \
	(unlikely(softmu_log_level >= (level)) ? softmu_log(__VA_ARGS__) : (void)0)
#define log_info(...)  log_at(LOG_INFO, __VA_ARGS__)
#define log_debug(...) log_at(LOG_DEBUG, __VA_ARGS__)

#endif
