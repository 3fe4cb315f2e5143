// SPDX-License-Identifier: MIT
/* The IP address by which other nodes reach this one. */
#include <errno.h>
#include <ifaddrs.h>
#include <net/if.h>
#include <netdb.h>
#include <string.h>
#include <unistd.h>

#include "lib/net/connection.h"
#include "lib/util/error.h"

socklen_t address_bytes(const struct sockaddr *address)
{
	return address->sa_family == AF_INET ? sizeof(struct sockaddr_in) :
					       sizeof(struct sockaddr_in6);
}

static bool is_usable(const struct ifaddrs *interface)
{
	const struct sockaddr_in6 *v6 = (const void *)interface->ifa_addr;

	if (!v6 || !(interface->ifa_flags & IFF_UP))
		return false;
	return v6->sin6_family == AF_INET ||
	       (v6->sin6_family == AF_INET6 && !IN6_IS_ADDR_LINKLOCAL(&v6->sin6_addr));
}

static bool is_among(const struct sockaddr *address, const struct addrinfo *list)
{
	for (; list; list = list->ai_next)
		if (list->ai_addrlen == address_bytes(address) &&
		    !memcmp(list->ai_addr, address, list->ai_addrlen))
			return true;
	return false;
}

/* Prefers the address of the host's name, which the launcher has used. Loopback comes last. */
static int score(const struct ifaddrs *interface, const struct addrinfo *of_host)
{
	return 1 + (interface->ifa_addr->sa_family == AF_INET) +
	       2 * is_among(interface->ifa_addr, of_host) +
	       4 * !!(interface->ifa_flags & IFF_RUNNING) +
	       8 * !(interface->ifa_flags & IFF_LOOPBACK);
}

int address_choose(const char *name, struct net_card *card)
{
	const struct addrinfo hints = { .ai_socktype = SOCK_STREAM };
	struct addrinfo *of_host = NULL;
	struct ifaddrs *all;
	char host[256] = "";
	int best = 0;

	if (getifaddrs(&all))
		return fail(-errno, "cannot list network interfaces: %s", strerror(errno));
	if (!*name &&
	    (gethostname(host, sizeof(host) - 1) || getaddrinfo(host, NULL, &hints, &of_host)))
		of_host = NULL;
	for (const struct ifaddrs *interface = all; interface; interface = interface->ifa_next) {
		if (!is_usable(interface) || (*name && strcmp(name, interface->ifa_name) != 0) ||
		    score(interface, of_host) <= best)
			continue;
		best = score(interface, of_host);
		memcpy(&card->address, interface->ifa_addr, address_bytes(interface->ifa_addr));
	}
	if (of_host)
		freeaddrinfo(of_host);
	freeifaddrs(all);
	if (!best && *name)
		return fail(-EINVAL,
			    "SOFTMU_NET_INTERFACE=%s is no interface that is up with an address",
			    name);
	return best ? 0 : fail(-ENETDOWN, "the job spans nodes, and this one has no IP address");
}
