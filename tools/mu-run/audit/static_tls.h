/* SPDX-License-Identifier: MIT */
/*
 * With an audit module, glibc fixes the size of static thread-local storage before it has seen the
 * program's libraries. One that needs much of it, such as jemalloc or ThreadSanitizer's runtime,
 * would then fail to load. So the program, of which nothing has run yet, starts over with more.
 */
#ifndef MU_RUN_AUDIT_STATIC_TLS_H
#define MU_RUN_AUDIT_STATIC_TLS_H

#include <link.h>

/* Call this for each library that is loaded at start. It returns unless the program starts over. */
void static_tls_make_room(const struct link_map *library, char **argv, char **environment);

#endif
