// SPDX-License-Identifier: MIT
/* Chooses the device, the port and the GID: the best of those that SOFTMU_NET_DEVICE allows. */
#include <ctype.h>
#include <errno.h>
#include <netinet/in.h>
#include <stdlib.h>
#include <string.h>

#include "lib/net/verbs/verbs.h"

#define ANY (-1)

/* Each bit outweighs all the bits below it. */
enum port_score {
	/* Where there is InfiniBand, the Ethernet with the node's address is for management. */
	SCORE_INFINIBAND = 1 << 5,
	SCORE_OWN_ADDRESS = 1 << 4,
	SCORE_ROCE_V2 = 1 << 3,
	SCORE_ROUTABLE = 1 << 2,
	SCORE_IPV4 = 1 << 1,
	SCORE_USABLE = 1 << 0,
};

struct port_search {
	char name[IBV_SYSFS_NAME_MAX]; /* or "" */
	int port, gid_index;	       /* or ANY */
	struct in6_addr address;       /* as RoCE makes a GID of it */
	struct port best;
	unsigned int score;
	const char *skip_reason; /* the latest reason to pass something over */
};

/* An address vector has 8 bits for a port, and for a GID's index. */
static bool parse_field(const char **text, int *value)
{
	unsigned long number;
	char *end;

	*value = ANY;
	if (!**text)
		return true;
	if (**text != ':' || !isdigit((unsigned char)(*text)[1]))
		return false;
	number = strtoul(*text + 1, &end, 10);
	*text = end;
	*value = number;
	return number <= UINT8_MAX;
}

static bool parse_setting(struct port_search *search, const char *text)
{
	size_t length = strcspn(text, ":");

	if (length >= sizeof(search->name))
		return false;
	memcpy(search->name, text, length);
	text += length;
	return parse_field(&text, &search->port) && parse_field(&text, &search->gid_index) &&
	       !*text;
}

static struct in6_addr gid_of_address(const struct sockaddr *address)
{
	struct in6_addr gid = { 0 };

	if (address && address->sa_family == AF_INET6) {
		gid = ((const struct sockaddr_in6 *)address)->sin6_addr;
	} else if (address && address->sa_family == AF_INET) {
		gid.s6_addr16[5] = 0xffff;
		gid.s6_addr32[3] = ((const struct sockaddr_in *)address)->sin_addr.s_addr;
	}
	return gid;
}

static unsigned int score_of(const struct port_search *search, const struct port *port)
{
	struct in6_addr gid;

	if (port->attr.link_layer != IBV_LINK_LAYER_ETHERNET)
		return SCORE_INFINIBAND;
	memcpy(&gid, &port->gid.gid, sizeof(gid));
	return (IN6_ARE_ADDR_EQUAL(&gid, &search->address) ? SCORE_OWN_ADDRESS : 0) |
	       (port->gid.gid_type == IBV_GID_TYPE_ROCE_V2 ? SCORE_ROCE_V2 : 0) |
	       (IN6_IS_ADDR_LINKLOCAL(&gid) ? 0 : SCORE_ROUTABLE) |
	       (IN6_IS_ADDR_V4MAPPED(&gid) ? SCORE_IPV4 : 0) | SCORE_USABLE;
}

static void search_port(struct port_search *search, struct port *port)
{
	if (ibv_query_port(port->context, port->number, &port->attr) ||
	    port->attr.state != IBV_PORT_ACTIVE) {
		search->skip_reason = "the port is not active";
		return;
	}
	if (port->attr.max_msg_sz < LINK_FRAME_BYTES) {
		search->skip_reason = "the port's messages are too small";
		return;
	}
	search->skip_reason = "the port has no such GID";
	for (int i = 0; i < port->attr.gid_tbl_len && i <= UINT8_MAX; i++) {
		unsigned int score;

		if (search->gid_index != ANY && search->gid_index != i)
			continue;
		/* The table has holes. */
		if (ibv_query_gid_ex(port->context, port->number, i, &port->gid, 0))
			continue;
		score = score_of(search, port);
		if (score > search->score) {
			search->score = score;
			search->best = *port;
		}
	}
}

static void search_ports(struct port_search *search, struct ibv_context *context)
{
	struct port port = { .context = context };

	if (ibv_query_device(context, &port.device) || port.device.max_srq <= 0) {
		search->skip_reason = "the device has no shared receive queues";
		return;
	}
	search->skip_reason = "the device has no such port";
	for (int number = 1; number <= port.device.phys_port_cnt; number++) {
		port.number = number;
		if (search->port == ANY || search->port == number)
			search_port(search, &port);
	}
}

/* Only the device of the best port so far stays open. */
static void search_device(struct port_search *search, struct ibv_device *device)
{
	struct ibv_context *context, *former = search->best.context;

	if (*search->name && strcmp(search->name, ibv_get_device_name(device)) != 0)
		return;
	/* iWARP connects only through its own manager, and EFA has no reliable connections. */
	if (device->transport_type != IBV_TRANSPORT_IB) {
		search->skip_reason = "the device is neither InfiniBand nor RoCE";
		return;
	}
	context = ibv_open_device(device);
	if (!context) {
		search->skip_reason = "the device does not open";
		return;
	}
	search_ports(search, context);
	if (search->best.context != context)
		ibv_close_device(context);
	else if (former)
		ibv_close_device(former);
}

int port_open(struct port *port)
{
	struct port_search search = {
		.address = gid_of_address(verbs.host->address),
		.skip_reason = "there is no such device",
	};
	const char *setting = verbs.host->device;
	struct ibv_device **devices;

	if (!parse_setting(&search, setting))
		return verbs_fail(-EINVAL, "'%s' is not NAME[:PORT[:GID_INDEX]]", setting);
	devices = ibv_get_device_list(NULL);
	if (devices) {
		for (int i = 0; devices[i]; i++)
			search_device(&search, devices[i]);
		ibv_free_device_list(devices);
	}
	if (!search.score)
		return verbs_fail(-ENODEV, "cannot use %s: %s",
				  *setting ? setting : "InfiniBand or RoCE", search.skip_reason);
	*port = search.best;
	return 0;
}
