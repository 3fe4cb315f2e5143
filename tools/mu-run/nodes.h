/* SPDX-License-Identifier: MIT */
/* The nodes that the tasks are told they run on. All of them are this machine. */
#ifndef MU_RUN_NODES_H
#define MU_RUN_NODES_H

#include <stdbool.h>

enum { MAPPING_TEXT_MAX = 80 };

/* Either way of dealing gives the first nr_tasks % nr_nodes nodes one task more than the rest. */
struct nodes {
	unsigned int nr_tasks;
	unsigned int nr_nodes; /* from 1 to nr_tasks */
	bool cyclic;
};

unsigned int nodes_node_of(const struct nodes *nodes, unsigned int task);
unsigned int nodes_place_of(const struct nodes *nodes, unsigned int task);
unsigned int nodes_nr_places(const struct nodes *nodes, unsigned int node);

/* The value of PMI_process_mapping. */
void nodes_describe(const struct nodes *nodes, char text[MAPPING_TEXT_MAX]);

#endif
