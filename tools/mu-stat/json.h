/* SPDX-License-Identifier: MIT */
/* Writes one JSON object a line to standard output. In an array, a key is NULL. */
#ifndef TOOLS_MU_STAT_JSON_H
#define TOOLS_MU_STAT_JSON_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* Grows when a field is removed or changes its meaning, not when one is added. */
#define JSON_FORMAT_VERSION 1

void json_begin_document(void);
void json_end_document(void);

void json_begin_object(const char *key);
void json_end_object(void);
void json_begin_array(const char *key);
void json_end_array(void);

void json_null(const char *key);
void json_bool(const char *key, bool value);
void json_number(const char *key, uint64_t value);
void json_real(const char *key, double value);
void json_string(const char *key, const char *value);

/* A string of two hexadecimal digits a byte. */
void json_bytes(const char *key, const uint8_t *bytes, size_t count);

/* An object with "task" and "context". */
void json_endpoint(const char *key, uint32_t endpoint);

#endif
