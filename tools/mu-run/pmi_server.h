/* SPDX-License-Identifier: MIT */
/* The launcher's side of PMI-1. It never blocks, and leaves it to its caller to end the job. */
#ifndef MU_RUN_PMI_SERVER_H
#define MU_RUN_PMI_SERVER_H

#include <stdbool.h>

#include "tools/mu-run/nodes.h"

/* Why the job cannot go on. */
struct pmi_verdict {
	int status; /* for mu-run to exit with; 0 while all is well */
	unsigned int task; /* the one to blame */
	char reason[512];
};

struct pmi_server;

struct pmi_server *pmi_server_create(const struct nodes *nodes);
void pmi_server_destroy(struct pmi_server *server);

/* Returns the task's end of a new connection, close-on-exec; or -1 with errno set. */
int pmi_server_connect(struct pmi_server *server, unsigned int task, unsigned int appnum);

/* Readable when pmi_server_serve() has something to do. */
int pmi_server_fd(const struct pmi_server *server);
void pmi_server_serve(struct pmi_server *server);

/* Serves what a task sent before it exited, and closes its connection. */
void pmi_server_drain(struct pmi_server *server, unsigned int task);

/* From now on, no barrier can be completed. */
void pmi_server_task_gone(struct pmi_server *server, unsigned int task);

bool pmi_server_has_aborted(const struct pmi_server *server, unsigned int task);

const struct pmi_verdict *pmi_server_verdict(const struct pmi_server *server);

#endif
