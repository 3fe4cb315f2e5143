// SPDX-License-Identifier: MIT
/* The verbs link's entry points, and opening and closing what all peers share. */
#include <errno.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "lib/net/verbs/verbs.h"

/* NICs add one to a completion queue's size, and then round up to a power of two. */
#define MAX_COMPLETIONS 4095
#define MIN_COMPLETIONS 63

struct verbs verbs;

/* Sets the error text for a failed verb. ENOMEM mostly means locked memory, as queues use too. */
int verbs_refused(const char *action, int error)
{
	/* To the caller, -EAGAIN would mean no space. */
	if (error <= 0 || error == EAGAIN)
		error = EIO;
	return verbs_fail(-error, "%s cannot %s: %s%s",
			  ibv_get_device_name(verbs.port.context->device), action, strerror(error),
			  error == ENOMEM ? " (is 'ulimit -l' too low?)" : "");
}

/* A forked child shares the kernel's objects with its parent, and must not destroy them. */
bool verbs_inherited(void)
{
	return getpid() != verbs.opener;
}

static int open_completion_queue(void)
{
	struct ibv_context *context = verbs.port.context;
	int entries = min_u64(verbs.port.device.max_cqe, MAX_COMPLETIONS);

	verbs.channel = ibv_create_comp_channel(context);
	if (!verbs.channel)
		return verbs_refused("make a completion channel", errno);
	for (; entries >= MIN_COMPLETIONS; entries /= 2) {
		verbs.cq = ibv_create_cq(context, entries, NULL, verbs.channel, 0);
		if (verbs.cq) {
			verbs.max_requests = entries;
			return 0;
		}
	}
	return verbs_refused("make a completion queue", errno);
}

static int open_receive_queue(void)
{
	struct ibv_srq_init_attr init = { .attr.max_sge = 1 };
	int err = pool_open(min_u64(verbs.port.device.max_srq_wr, verbs.max_requests / 2));

	if (err)
		return err;
	verbs.max_requests -= verbs.pool.nr_receives;
	init.attr.max_wr = verbs.pool.nr_receives;
	verbs.srq = ibv_create_srq(verbs.pd, &init);
	if (!verbs.srq)
		return verbs_refused("make a shared receive queue", errno);
	for (uint32_t i = 0; i < verbs.pool.nr_receives; i++) {
		err = pool_post_receive(i);
		if (err)
			return verbs_refused("take a receive buffer", err);
	}
	return 0;
}

static int open_queues(void)
{
	int err;

	verbs.pd = ibv_alloc_pd(verbs.port.context);
	if (!verbs.pd)
		return verbs_refused("make a protection domain", errno);
	err = open_completion_queue();
	if (!err)
		err = open_receive_queue();
	if (!err)
		err = peer_probe_limits();
	if (!err)
		err = completion_open();
	return err ?: event_open();
}

static void verbs_close(void)
{
	if (verbs_inherited())
		return;
	while (verbs.peers)
		peer_close(verbs.peers);
	event_close();
	completion_close();
	if (verbs.srq)
		ibv_destroy_srq(verbs.srq);
	if (verbs.cq)
		ibv_destroy_cq(verbs.cq);
	if (verbs.channel)
		ibv_destroy_comp_channel(verbs.channel);
	pool_close();
	if (verbs.pd)
		ibv_dealloc_pd(verbs.pd);
	if (verbs.port.context)
		ibv_close_device(verbs.port.context);
	verbs = (struct verbs){ 0 };
}

static int verbs_open(const struct link_host *host, struct link_limits *limits)
{
	int err;

	verbs = (struct verbs){ .host = host, .opener = getpid() };
	/*
	 * Before Linux 5.12, a fork could leave the NIC with the child's copy of a page. The call
	 * fails if another library has registered memory already; that library's choice stands.
	 */
	if (ibv_is_fork_initialized() == IBV_FORK_DISABLED)
		ibv_fork_init();

	err = port_open(&verbs.port) ?: open_queues();
	if (err) {
		verbs_close();
		return err;
	}
	*limits = (struct link_limits){
		/* One buffer is out of the queue while received() has it. */
		.nr_receives = verbs.pool.nr_receives - 1,
		.max_rdma_bytes = peer_max_rdma_bytes(),
		.pins = true,
		.worth_caching = ibv_is_fork_initialized() == IBV_FORK_UNNEEDED,
	};
	snprintf(limits->name, sizeof(limits->name), "%.20s:%u:%u",
		 ibv_get_device_name(verbs.port.context->device), verbs.port.number,
		 (uint8_t)verbs.port.gid.gid_index);
	return 0;
}

__attribute__((visibility("default"))) const struct link_ops softmu_link = {
	.abi_version = LINK_ABI_VERSION,
	.open = verbs_open,
	.close = verbs_close,
	.peer_open = peer_open,
	.peer_connect = peer_connect,
	.peer_close = peer_close,
	.reserve = request_reserve,
	.send = request_send,
	.memory_open = memory_open,
	.memory_close = memory_close,
	.export_key = memory_export_key,
	.write = request_write,
	.read = request_read,
	.poll = completion_poll,
	.arm = completion_arm,
};
