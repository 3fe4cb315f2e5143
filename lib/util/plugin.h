/* SPDX-License-Identifier: MIT */
/* Parts of the library that need another library, and are loaded only when a job needs them. */
#ifndef LIB_UTIL_PLUGIN_H
#define LIB_UTIL_PLUGIN_H

/*
 * Loads softmu/@name.so from beside libpami.so, for good, and returns the address of its @symbol;
 * or NULL, with the cause in error_text(). A plug-in cannot call libpami's internal functions.
 */
const void *plugin_open(const char *name, const char *symbol);

#endif
