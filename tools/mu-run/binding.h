/* SPDX-License-Identifier: MIT */
/* Which CPUs each task runs on. Binding is an aid to speed: where it fails, tasks run unbound. */
#ifndef MU_RUN_BINDING_H
#define MU_RUN_BINDING_H

struct binding;

/* Deals out the cores that the launcher may use. NULL, valid below, leaves the tasks unbound. */
struct binding *binding_plan(unsigned int nr_tasks);
void binding_free(struct binding *binding);

/* Binds the calling process. */
void binding_apply(const struct binding *binding, unsigned int task);

void binding_report(const struct binding *binding);

#endif
