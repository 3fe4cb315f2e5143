/* SPDX-License-Identifier: MIT */
/* EXT_torus_network: coordinates for tasks, the last varying fastest. */
#ifndef LIB_PAMI_EXT_TORUS_H
#define LIB_PAMI_EXT_TORUS_H

#include "lib/job/settings.h"

/* Puts the nodes on five axes, longest first and near in length, and a node's tasks on a sixth. */
struct torus_shape torus_default_shape(size_t nr_nodes, size_t tasks_per_node);

/* Call before any use of the symbols. Returns -EINVAL if SOFTMU_TORUS does not fit the job. */
int torus_prepare(void);

#endif
