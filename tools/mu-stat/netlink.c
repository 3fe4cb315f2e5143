// SPDX-License-Identifier: MIT
#include "tools/mu-stat/netlink.h"

#include <netlink/genl/ctrl.h>
#include <netlink/genl/genl.h>

/* For the burst of events when a large job starts or ends. The kernel may grant less. */
#define RECEIVE_BUFFER_BYTES (8 << 20)

static void read_attribute(struct message *message, const struct nlattr *attribute)
{
	int type = nla_type(attribute), bytes = nla_len(attribute);

	if (type == MU_NL_ATTR_JOB_NAME)
		message->job_name = escaped_name(nla_data(attribute), bytes);
	else if (type == MU_NL_ATTR_TASK_NAME)
		message->task_name = escaped_name(nla_data(attribute), bytes);
	else if (type < MU_NL_NR_ATTRS && bytes == sizeof(uint64_t))
		message->numbers[type] = nla_get_u64(attribute);
	else if (type < MU_NL_NR_ATTRS && bytes == sizeof(uint32_t))
		message->numbers[type] = nla_get_u32(attribute);
}

static int on_message(struct nl_msg *received, void *argument)
{
	const struct netlink *netlink = argument;
	struct nlmsghdr *header = nlmsg_hdr(received);
	struct message message = { 0 };
	struct nlattr *attribute;
	int left;

	/* A privileged process can write to this socket too; the kernel's port is 0. */
	if (nlmsg_get_src(received)->nl_pid || !genlmsg_valid_hdr(header, 0))
		return NL_SKIP;
	message.command = genlmsg_hdr(header)->cmd;
	attribute = nlmsg_attrdata(header, GENL_HDRLEN);
	left = nlmsg_attrlen(header, GENL_HDRLEN);
	for (; nla_ok(attribute, left); attribute = nla_next(attribute, &left))
		read_attribute(&message, attribute);
	netlink->visit(&message, netlink->argument);
	return NL_OK;
}

int netlink_open(struct netlink *netlink)
{
	struct nl_sock *socket = nl_socket_alloc();
	int result;

	if (!socket)
		return -NLE_NOMEM;
	result = genl_connect(socket);
	if (!result)
		result = genl_ctrl_resolve(socket, MU_NL_FAMILY);
	if (result < 0) {
		nl_socket_free(socket);
		return result;
	}
	*netlink = (struct netlink){ .socket = socket, .family = result };
	nl_socket_disable_seq_check(socket); /* events answer no request */
	nl_socket_modify_cb(socket, NL_CB_VALID, NL_CB_CUSTOM, on_message, netlink);
	return 0;
}

void netlink_close(struct netlink *netlink)
{
	nl_socket_free(netlink->socket);
}

int netlink_receive(struct netlink *netlink)
{
	return nl_recvmsgs_default(netlink->socket);
}

/* @job may be NULL. */
static int ask(struct netlink *netlink, uint8_t command, int flags, const uint64_t *job)
{
	struct nl_msg *request = nlmsg_alloc();
	int result = -NLE_NOMEM;

	if (request &&
	    genlmsg_put(request, NL_AUTO_PORT, NL_AUTO_SEQ, netlink->family, 0, flags, command,
			MU_NL_VERSION) &&
	    (!job || !nla_put_u64(request, MU_NL_ATTR_JOB_ID, *job)))
		result = nl_send_auto(netlink->socket, request);
	nlmsg_free(request);
	return result < 0 ? result : netlink_receive(netlink);
}

int netlink_dump_jobs(struct netlink *netlink)
{
	return ask(netlink, MU_NL_CMD_GET_JOBS, NLM_F_DUMP, NULL);
}

int netlink_dump_tasks(struct netlink *netlink, uint64_t job)
{
	return ask(netlink, MU_NL_CMD_GET_TASKS, NLM_F_DUMP, &job);
}

int netlink_subscribe(struct netlink *netlink)
{
	nl_socket_set_buffer_size(netlink->socket, RECEIVE_BUFFER_BYTES, 0);
	return ask(netlink, MU_NL_CMD_SUBSCRIBE, NLM_F_ACK, NULL);
}
