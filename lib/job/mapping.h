/* SPDX-License-Identifier: MIT */
/* The value of PMI-1's key PMI_process_mapping, which says where the tasks run. */
#ifndef LIB_JOB_MAPPING_H
#define LIB_JOB_MAPPING_H

#include <stdbool.h>
#include <stdint.h>

/*
 * Reads "(vector,(FIRST,NODES,EACH),...)": each block gives EACH tasks in a row to each of NODES
 * nodes from FIRST on, and the list repeats until all tasks are dealt. Fills @hosts, by task, with
 * numbers below JOB_MAX_TASKS. Returns false if @text is malformed or deals nothing.
 */
bool mapping_parse(const char *text, uint32_t *hosts, unsigned int nr_tasks);

#endif
