/* SPDX-License-Identifier: MIT */
/* The value of PMI-1's key PMI_process_mapping, which says where the tasks run. */
#ifndef LIB_JOB_PMI_MAPPING_H
#define LIB_JOB_PMI_MAPPING_H

#include <stdbool.h>
#include <stdint.h>

/*
 * Reads "(vector,ITEM,...)". An item is a block, or "[BLOCK,...]xN" for N rounds of those blocks.
 * The block "(FIRST,NODES,EACH)" gives EACH consecutive tasks to each of NODES nodes from FIRST on,
 * and a bare number gives one task to that node. The list repeats until all tasks have a node.
 *
 * Fills @hosts, by task, with numbers below JOB_MAX_TASKS. Returns false if @text is malformed or
 * assigns no task.
 */
bool pmi_mapping_parse(const char *text, uint32_t *hosts, unsigned int nr_tasks);

#endif
