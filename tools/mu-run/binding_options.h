/* SPDX-License-Identifier: MIT */
/* The values of --bind-to and --map-by, as Hydra and Open MPI spell them. */
#ifndef MU_RUN_BINDING_OPTIONS_H
#define MU_RUN_BINDING_OPTIONS_H

#include "tools/mu-run/binding.h"

/* These exit after a mistake. */
void binding_parse_bind_to(struct binding_policy *policy, const char *text);
void binding_parse_map_by(struct binding_policy *policy, const char *text);

/* As Hydra spells it. */
const char *binding_level_name(enum level level);

#endif
