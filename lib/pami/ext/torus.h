/* SPDX-License-Identifier: MIT */
/* EXT_torus_network: coordinates for tasks, the last varying fastest. */
#ifndef LIB_PAMI_EXT_TORUS_H
#define LIB_PAMI_EXT_TORUS_H

#include "lib/job/settings.h"

/* The nodes on five axes, longest first and near in length; then the tasks of a node. */
struct shape torus_default_shape(size_t nr_nodes, size_t tasks_per_node);

/* Comes before any use of the symbols. Returns -EINVAL if SOFTMU_TORUS does not fit the job. */
int torus_prepare(void);

#endif
