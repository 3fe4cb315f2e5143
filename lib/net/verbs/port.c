// SPDX-License-Identifier: MIT
/* Chooses the device, the port and the GID: the best of those that the user's wish allows. */
#include <ctype.h>
#include <errno.h>
#include <netinet/in.h>
#include <stdlib.h>
#include <string.h>

#include "lib/net/verbs/verbs.h"

#define ANY (-1)

/* Each outweighs all that follow it. */
enum merit {
	/* Beside InfiniBand, the Ethernet that bears the node's name is for management. */
	MERIT_INFINIBAND = 1 << 5,
	MERIT_OWN_ADDRESS = 1 << 4,
	MERIT_ROCE_V2 = 1 << 3,
	MERIT_ROUTABLE = 1 << 2,
	MERIT_IPV4 = 1 << 1,
	MERIT_USABLE = 1 << 0,
};

struct search {
	char name[IBV_SYSFS_NAME_MAX]; /* or "" */
	int port, gid_index;	       /* or ANY */
	struct in6_addr address;       /* as RoCE makes a GID of it */
	struct port best;
	unsigned int merit;
	const char *obstacle; /* the latest reason to pass something over */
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

static bool parse_wish(struct search *search, const char *text)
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

static unsigned int merit_of(const struct search *search, const struct port *port)
{
	struct in6_addr gid;

	if (port->attr.link_layer != IBV_LINK_LAYER_ETHERNET)
		return MERIT_INFINIBAND;
	memcpy(&gid, &port->gid.gid, sizeof(gid));
	return (IN6_ARE_ADDR_EQUAL(&gid, &search->address) ? MERIT_OWN_ADDRESS : 0) |
	       (port->gid.gid_type == IBV_GID_TYPE_ROCE_V2 ? MERIT_ROCE_V2 : 0) |
	       (IN6_IS_ADDR_LINKLOCAL(&gid) ? 0 : MERIT_ROUTABLE) |
	       (IN6_IS_ADDR_V4MAPPED(&gid) ? MERIT_IPV4 : 0) | MERIT_USABLE;
}

static void search_port(struct search *search, struct port *port)
{
	if (ibv_query_port(port->context, port->number, &port->attr) ||
	    port->attr.state != IBV_PORT_ACTIVE) {
		search->obstacle = "the port is not active";
		return;
	}
	if (port->attr.max_msg_sz < LINK_FRAME_BYTES) {
		search->obstacle = "the port's messages are too small";
		return;
	}
	search->obstacle = "the port has no such GID";
	for (int i = 0; i < port->attr.gid_tbl_len && i <= UINT8_MAX; i++) {
		unsigned int merit;

		if (search->gid_index != ANY && search->gid_index != i)
			continue;
		/* The table has holes. */
		if (ibv_query_gid_ex(port->context, port->number, i, &port->gid, 0))
			continue;
		merit = merit_of(search, port);
		if (merit > search->merit) {
			search->merit = merit;
			search->best = *port;
		}
	}
}

static void search_ports(struct search *search, struct ibv_context *context)
{
	struct port port = { .context = context };

	if (ibv_query_device(context, &port.device) || port.device.max_srq <= 0) {
		search->obstacle = "the device has no shared receive queues";
		return;
	}
	search->obstacle = "the device has no such port";
	for (int number = 1; number <= port.device.phys_port_cnt; number++) {
		port.number = number;
		if (search->port == ANY || search->port == number)
			search_port(search, &port);
	}
}

/* Only the device of the best port so far stays open. */
static void search_device(struct search *search, struct ibv_device *device)
{
	struct ibv_context *context, *former = search->best.context;

	if (*search->name && strcmp(search->name, ibv_get_device_name(device)) != 0)
		return;
	/* iWARP connects only through its own manager, and EFA has no reliable connections. */
	if (device->transport_type != IBV_TRANSPORT_IB) {
		search->obstacle = "the device is neither InfiniBand nor RoCE";
		return;
	}
	context = ibv_open_device(device);
	if (!context) {
		search->obstacle = "the device does not open";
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
	struct search search = {
		.address = gid_of_address(verbs.host->address),
		.obstacle = "there is no such device",
	};
	const char *wish = verbs.host->device;
	struct ibv_device **devices;

	if (!parse_wish(&search, wish))
		return verbs_fail(-EINVAL, "'%s' is not NAME[:PORT[:GID_INDEX]]", wish);
	devices = ibv_get_device_list(NULL);
	if (devices) {
		for (int i = 0; devices[i]; i++)
			search_device(&search, devices[i]);
		ibv_free_device_list(devices);
	}
	if (!search.merit)
		return verbs_fail(-ENODEV, "cannot use %s: %s", *wish ? wish : "InfiniBand or RoCE",
				  search.obstacle);
	*port = search.best;
	return 0;
}
