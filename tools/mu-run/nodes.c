// SPDX-License-Identifier: MIT
#include "tools/mu-run/nodes.h"

#include <stdio.h>

unsigned int nodes_node_of(const struct nodes *nodes, unsigned int task)
{
	unsigned int each = nodes->nr_tasks / nodes->nr_nodes;
	unsigned int nr_larger = nodes->nr_tasks % nodes->nr_nodes;

	if (nodes->cyclic)
		return task % nodes->nr_nodes;
	return task < nr_larger * (each + 1) ? task / (each + 1) : (task - nr_larger) / each;
}

unsigned int nodes_place_of(const struct nodes *nodes, unsigned int task)
{
	unsigned int each = nodes->nr_tasks / nodes->nr_nodes;
	unsigned int nr_larger = nodes->nr_tasks % nodes->nr_nodes;

	if (nodes->cyclic)
		return task / nodes->nr_nodes;
	return task < nr_larger * (each + 1) ? task % (each + 1) : (task - nr_larger) % each;
}

unsigned int nodes_nr_places(const struct nodes *nodes, unsigned int node)
{
	return nodes->nr_tasks / nodes->nr_nodes + (node < nodes->nr_tasks % nodes->nr_nodes);
}

void nodes_describe(const struct nodes *nodes, char text[MAPPING_TEXT_MAX])
{
	unsigned int each = nodes->nr_tasks / nodes->nr_nodes;
	unsigned int nr_larger = nodes->nr_tasks % nodes->nr_nodes;

	/* Blocks read (first node, nodes, tasks each), and repeat until all tasks are dealt. */
	if (nodes->cyclic || !nr_larger)
		snprintf(text, MAPPING_TEXT_MAX, "(vector,(0,%u,%u))", nodes->nr_nodes,
			 nodes->cyclic ? 1 : each);
	else
		snprintf(text, MAPPING_TEXT_MAX, "(vector,(0,%u,%u),(%u,%u,%u))", nr_larger,
			 each + 1, nr_larger, nodes->nr_nodes - nr_larger, each);
}
