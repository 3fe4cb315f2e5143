/* SPDX-License-Identifier: MIT */
/* The netlink family with libc alone. Calls return what the driver does: a result, or -errno. */
#ifndef SELFTESTS_DRIVER_NETLINK_H
#define SELFTESTS_DRIVER_NETLINK_H

#include <linux/genetlink.h>
#include <softmu/netlink.h>
#include <sys/socket.h>

#include "selftests/driver/device.h"

/* A message's attributes by type, each as a number and as text. */
struct message {
	int command;
	bool has[MU_NL_NR_ATTRS];
	__u64 number[MU_NL_NR_ATTRS];
	char text[MU_NL_NR_ATTRS][MU_NAME_BYTES];
};

/* What the last call received. */
static struct message messages[512];
static __u16 family;

static inline void send_request(int sock, __u16 to, int flags, int command, int type,
				const void *value, size_t bytes)
{
	struct {
		struct nlmsghdr header;
		struct genlmsghdr generic;
		struct nlattr attribute;
		char value[16];
	} request = {
		.header = { .nlmsg_type = to, .nlmsg_flags = NLM_F_REQUEST | flags },
		.generic = { .cmd = command, .version = MU_NL_VERSION },
		.attribute = { .nla_type = type, .nla_len = NLA_HDRLEN + bytes },
	};
	size_t length = NLMSG_LENGTH(GENL_HDRLEN) + (type ? NLA_ALIGN(NLA_HDRLEN + bytes) : 0);

	memcpy(request.value, value, bytes);
	request.header.nlmsg_len = length;
	CHECK_EQ(send(sock, &request, length, 0), length);
}

static inline void parse_message(struct message *message, const struct nlmsghdr *header)
{
	const char *at = NLMSG_DATA(header), *end = (const char *)header + header->nlmsg_len;

	*message = (struct message){ .command = ((const struct genlmsghdr *)at)->cmd };
	for (at += GENL_HDRLEN; at < end; at += NLA_ALIGN(((const struct nlattr *)at)->nla_len)) {
		const struct nlattr *attribute = (const struct nlattr *)at;
		size_t bytes = attribute->nla_len - NLA_HDRLEN, type = attribute->nla_type;

		if (type >= MU_NL_NR_ATTRS || bytes > MU_NAME_BYTES)
			continue;
		message->has[type] = true;
		memcpy(message->text[type], at + NLA_HDRLEN, bytes);
		memcpy(&message->number[type], message->text[type], sizeof(__u64));
	}
}

/* Counts messages up to the end of an answer, or until none is left. It never has to wait. */
static inline int receive_all(int sock)
{
	static __u32 buffer[2048];
	size_t count = 0;
	ssize_t left;

	while ((left = recv(sock, buffer, sizeof(buffer), MSG_DONTWAIT)) > 0) {
		for (struct nlmsghdr *at = (void *)buffer; NLMSG_OK(at, left);
		     at = NLMSG_NEXT(at, left)) {
			if (at->nlmsg_type == NLMSG_DONE || at->nlmsg_type == NLMSG_ERROR)
				return *(int *)NLMSG_DATA(at) ?: (int)count;
			CHECK(count < COUNT_OF(messages));
			parse_message(&messages[count++], at);
		}
	}
	return errno == EAGAIN ? (int)count : -errno;
}

static inline int open_netlink(void)
{
	int sock = socket(AF_NETLINK, SOCK_RAW, NETLINK_GENERIC);

	CHECK(sock >= 0);
	send_request(sock, GENL_ID_CTRL, 0, CTRL_CMD_GETFAMILY, CTRL_ATTR_FAMILY_NAME, MU_NL_FAMILY,
		     sizeof(MU_NL_FAMILY));
	CHECK_EQ(receive_all(sock), 1);
	family = messages[0].number[CTRL_ATTR_FAMILY_ID];
	return sock;
}

static inline int get_jobs(int sock)
{
	send_request(sock, family, NLM_F_DUMP, MU_NL_CMD_GET_JOBS, 0, "", 0);
	return receive_all(sock);
}

static inline int get_tasks(int sock, __u64 id)
{
	send_request(sock, family, NLM_F_DUMP, MU_NL_CMD_GET_TASKS, MU_NL_ATTR_JOB_ID, &id,
		     sizeof(id));
	return receive_all(sock);
}

static inline int subscribe(int sock)
{
	send_request(sock, family, NLM_F_ACK, MU_NL_CMD_SUBSCRIBE, 0, "", 0);
	return receive_all(sock);
}

#endif
