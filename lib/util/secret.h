/* SPDX-License-Identifier: MIT */
/* Checking the secret by which a peer proves that it belongs to the job. */
#ifndef LIB_UTIL_SECRET_H
#define LIB_UTIL_SECRET_H

#include "lib/util/base.h"

/* Runs in constant time, so that timing tells an attacker nothing. */
static inline bool secret_matches(const uint8_t *shown, const uint8_t *secret, size_t bytes)
{
	uint8_t difference = 0;

	for (size_t i = 0; i < bytes; i++)
		difference |= shown[i] ^ secret[i];
	return !difference;
}

#endif
