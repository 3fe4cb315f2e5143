// SPDX-License-Identifier: MIT
#include "lib/mu/xfer/doorbell.h"

#include <softmu/ioctl.h>
#include <sys/ioctl.h>

/* The descriptor goes in front of the queued ones, which are not the driver's to run. */
static bool ring(struct mu_unit *unit, const struct mu_descriptor *descriptor)
{
	struct mu_doorbell doorbell = { sizeof(doorbell), MU_DOORBELL_F_CLAIMED, unit->segment, 1 };
	struct mu_injection *injection = mu_injection_of(unit);
	bool done = false;
	uint32_t head;

	if (!mu_try_claim(unit, MU_CLAIM_CONTEXT))
		return false;
	head = injection->head;
	if (injection->tail - head < MU_INJECTION_SLOTS) {
		unit->pages->descriptors[(head - 1) % MU_INJECTION_SLOTS] = *descriptor;
		WRITE_ONCE(injection->head, head - 1);
		done = !ioctl(mu_node.fd, MU_IOCTL_DOORBELL, &doorbell);
		WRITE_ONCE(injection->head, head);
	}
	mu_unclaim(unit);
	return done;
}

bool mu_doorbell_copy(struct mu_peer *peer, void *local, uint64_t remote, size_t bytes,
		      enum mu_access access)
{
	bool is_put = access == MU_WRITE;
	struct mu_descriptor put = {
		.kind = MU_DESCRIPTOR_DIRECT_PUT,
		.dest = mu_endpoint_on_node(is_put ? peer->endpoint : peer->unit->endpoint),
		.put = { .source = is_put ? address_of(local) : remote,
			 .target = is_put ? remote : address_of(local),
			 .bytes = bytes },
	};
	struct mu_descriptor get = {
		.kind = MU_DESCRIPTOR_REMOTE_GET,
		.dest = mu_endpoint_on_node(peer->endpoint),
		.get = { .descriptors = address_of(&put), .count = 1 },
	};

	return peer->pages && mu_peer_presence(peer) != MU_LEFT &&
	       ring(peer->unit, is_put ? &put : &get);
}
