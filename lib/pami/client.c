// SPDX-License-Identifier: MIT
/* Creating and destroying clients, and the calls on tasks and endpoints. */
#include "lib/pami/core/client.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "lib/mu/progress/drain.h"
#include "lib/mu/progress/engine.h"
#include "lib/pami/coll/collective.h"
#include "lib/pami/core/result.h"
#include "lib/util/cancel.h"

pami_client_t PAMI_CLIENT_NULL;
pami_endpoint_t PAMI_ENDPOINT_NULL = UINT32_MAX;

/* Handles point into this array, so a bad one is recognised without being dereferenced. */
static struct client clients[MAX_CLIENTS];
static struct mutex clients_lock = MUTEX_INITIALIZER;
static uint32_t nr_starting; /* calls that are joining the job */
static bool exiting;

struct client *client_of(pami_client_t handle, const char *call)
{
	uintptr_t offset = (uintptr_t)handle - (uintptr_t)clients;

	if (offset < sizeof(clients) && offset % sizeof(clients[0]) == 0 &&
	    clients[offset / sizeof(clients[0])].live)
		return handle;
	return refuse(NULL, call, "%p is not a client", handle);
}

bool is_a_context(const void *address)
{
	bool found = false;

	mutex_lock(&clients_lock);
	for (const struct client *client = clients; client < clients + MAX_CLIENTS; client++)
		for (int i = 0; client->live && i < MAX_CONTEXTS; i++)
			found |= READ_ONCE(client->contexts[i]) == address;
	mutex_unlock(&clients_lock);
	return found;
}

static int open_client(struct client *client, const char *name)
{
	struct member_list all = members_of_range(0, mu_node.job.nr_tasks);
	int err;

	*client = (struct client){ .name = strdup(name), .lock = PTHREAD_MUTEX_INITIALIZER };
	if (!client->name)
		return fail(-ENOMEM, "out of memory");
	err = mu_domain_open(&client->domain, name);
	if (!err) {
		err = geometry_open(client, 0, &all, 0, &client->world);
		if (err)
			mu_domain_close(&client->domain);
	}
	if (err)
		free(client->name);
	client->live = !err;
	return err;
}

static int add_client(const char *name, pami_client_t *handle)
{
	struct client *unused = NULL;
	int err;

	for (struct client *client = clients; client < clients + MAX_CLIENTS; client++) {
		if (client->live && !strcmp(client->name, name))
			return fail(-EINVAL, "this task already has a client named \"%s\"", name);
		if (!client->live && !unused)
			unused = client;
	}
	if (!unused)
		return fail(-ENOSPC, "a task can have %d clients at a time", MAX_CLIENTS);
	err = open_client(unused, name);
	if (!err)
		*handle = unused;
	return err;
}

/* Joining the job waits for other tasks, so it runs unlocked: an exit must not wait for it. */
static int create_client(const char *name, pami_client_t *handle)
{
	int err;

	mutex_lock(&clients_lock);
	err = exiting ? fail(-EPERM, "this task is exiting") : 0;
	nr_starting += !err;
	mutex_unlock(&clients_lock);
	if (err)
		return err;
	err = mu_node_start();
	mutex_lock(&clients_lock);
	err = err ?: add_client(name, handle);
	nr_starting--;
	mutex_unlock(&clients_lock);
	return err;
}

pami_result_t PAMI_Client_create(const char *name, pami_client_t *client,
				 pami_configuration_t configuration[], size_t count)
{
	int err, cancel_state;

	if (!name || !client)
		return invalid(__func__, "%s is NULL", name ? "client" : "name");
	if (count && !configuration)
		return invalid(__func__, "configuration is NULL");
	cancel_state = cancel_disable();
	/* A child may have been forked with the lock held. mu_node_start() just refuses it. */
	err = mu_node.forked ? mu_node_start() : create_client(name, client);
	cancel_restore(cancel_state);
	return err ? result_of(err, __func__) : PAMI_SUCCESS;
}

/*
 * A leak checker reports the memory of a thread that is still running at exit. But peers take the
 * engine's end for the task's, so the engine stays if there is a client, whose threads may still be
 * writing. The priority runs this after the library's other destructor, which leaves the job.
 */
static void __attribute__((destructor(101))) stop_engine_if_unused(void)
{
	if (mu_node.forked || !mutex_trylock(&clients_lock))
		return;
	exiting = !nr_starting;
	for (const struct client *client = clients; client < clients + MAX_CLIENTS; client++)
		exiting &= !client->live;
	if (exiting)
		mu_engine_stop();
	mutex_unlock(&clients_lock);
}

static void close_client(struct client *client)
{
	int cancel_state = cancel_disable();

	mu_drain(&client->domain);
	for (int i = 0; i < MAX_CONTEXTS; i++)
		if (client->contexts[i])
			collectives_fail(client->contexts[i]);
	/* A geometry that one context is destroying may have collectives on another. */
	for (int i = 0; i < MAX_CONTEXTS; i++)
		if (client->contexts[i])
			collectives_abandon(client->contexts[i]);
	for (int i = 0; i < MAX_CONTEXTS; i++)
		if (client->contexts[i])
			context_free(client->contexts[i]);
	geometries_close(client);
	mu_domain_close(&client->domain);
	mutex_lock(&clients_lock);
	free(client->name);
	client->live = false;
	mutex_unlock(&clients_lock);
	cancel_restore(cancel_state);
}

pami_result_t PAMI_Client_destroy(pami_client_t *handle)
{
	struct client *client = client_of(handle ? *handle : NULL, __func__);

	if (!client)
		return PAMI_INVAL;
	for (int i = 0; i < MAX_CONTEXTS; i++)
		if (client->contexts[i] && !context_retire(client->contexts[i]))
			return invalid(__func__, "context %d is being advanced", i);
	/* A forked child runs its parent's atexit() handlers, and must not leave in its name. */
	if (!mu_node.forked)
		close_client(client);
	*handle = NULL;
	return PAMI_SUCCESS;
}

static pami_result_t check_task(pami_client_t client, pami_task_t task, const char *call)
{
	if (!client_of(client, call))
		return PAMI_INVAL;
	if (task >= mu_node.job.nr_tasks)
		return invalid(call, "no task %u in a job of %u", task, mu_node.job.nr_tasks);
	return PAMI_SUCCESS;
}

pami_result_t PAMIX_Task_node(pami_client_t client, pami_task_t task, size_t *node)
{
	if (check_task(client, task, __func__) != PAMI_SUCCESS)
		return PAMI_INVAL;
	if (!node)
		return invalid(__func__, "node is NULL");
	*node = mu_node.job.node_of ? mu_node.job.node_of[task] : 0;
	return PAMI_SUCCESS;
}

pami_result_t PAMI_Endpoint_create(pami_client_t client, pami_task_t task, size_t offset,
				   pami_endpoint_t *endpoint)
{
	if (check_task(client, task, __func__) != PAMI_SUCCESS)
		return PAMI_INVAL;
	if (offset >= MAX_CONTEXTS)
		return invalid(__func__, "context offset %zu is not below %d", offset,
			       MAX_CONTEXTS);
	if (!endpoint)
		return invalid(__func__, "endpoint is NULL");
	*endpoint = mu_endpoint(task, offset);
	return PAMI_SUCCESS;
}

pami_result_t PAMI_Endpoint_query(pami_endpoint_t endpoint, pami_task_t *task, size_t *offset)
{
	if (mu_endpoint_index(endpoint) >= MAX_CONTEXTS)
		return invalid(__func__, "%#x is not an endpoint", endpoint);
	if (!task || !offset)
		return invalid(__func__, "%s is NULL", task ? "offset" : "task");
	*task = mu_endpoint_task(endpoint);
	*offset = mu_endpoint_index(endpoint);
	return PAMI_SUCCESS;
}
