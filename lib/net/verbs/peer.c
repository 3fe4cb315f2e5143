// SPDX-License-Identifier: MIT
/* A queue pair's life cycle, and the business card that connects it. */
#include <endian.h>
#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#include "lib/net/verbs/verbs.h"

#define CARD_MAGIC	0x4d555631 /* "MUV1" */
#define MAX_QUEUE_DEPTH 128
#define MAX_READS	16
#define MAX_RDMA_BYTES	(1U << 30)
#define PSN_MASK	0xffffff

/*
 * Seven tries of 4.096 us << 18, about a second each: a congested fabric is not a dead one.
 * Soft-RoCE would take one more retry, the most there can be, to mean no end.
 */
#define ACK_TIMEOUT 18
#define NR_RETRIES  6
/* Credits make a lack of receive buffers rare and brief, so try every 0.64 ms, without end. */
#define RNR_TIMER	  12
#define RNR_RETRY_FOREVER 7

/* The content of a struct link_card: big-endian, with no padding. */
struct verbs_card {
	uint32_t magic;
	uint32_t qp_num;
	uint32_t first_psn;
	uint32_t max_rdma_bytes;
	uint8_t gid[16];
	uint16_t lid;
	uint8_t gid_type; /* enum ibv_gid_type, which tells InfiniBand from either RoCE */
	uint8_t mtu; /* enum ibv_mtu */
	uint8_t initiator_depth, responder_resources; /* RDMA reads in flight */
	uint8_t needs_grh;
	uint8_t reserved;
};

_Static_assert(sizeof(struct verbs_card) == 40 && sizeof(struct verbs_card) <= LINK_CARD_BYTES,
	       "card layout");

static uint8_t initiator_depth(void)
{
	return min_u64(verbs.port.device.max_qp_init_rd_atom, MAX_READS);
}

static uint8_t responder_resources(void)
{
	return min_u64(verbs.port.device.max_qp_rd_atom, MAX_READS);
}

static bool needs_grh(void)
{
	return verbs.port.attr.link_layer == IBV_LINK_LAYER_ETHERNET ||
	       (verbs.port.attr.flags & IBV_QPF_GRH_REQUIRED);
}

uint32_t peer_max_rdma_bytes(void)
{
	if (!initiator_depth() || !responder_resources())
		return 0;
	return min_u64(verbs.port.attr.max_msg_sz, MAX_RDMA_BYTES);
}

static struct ibv_qp *create_queue_pair(struct link_peer *peer, struct ibv_qp_cap *granted)
{
	struct ibv_qp_init_attr init = {
		.qp_context = peer,
		.send_cq = verbs.cq,
		.recv_cq = verbs.cq,
		.srq = verbs.srq,
		.cap.max_send_wr = verbs.queue_depth,
		.cap.max_send_sge = 1,
		.cap.max_inline_data = verbs.inline_asked,
		.qp_type = IBV_QPT_RC,
	};
	struct ibv_qp *qp = ibv_create_qp(verbs.pd, &init);

	*granted = init.cap;
	return qp;
}

/* No query gives the inline size, and a device's deepest queue may be only for small entries. */
int peer_probe_limits(void)
{
	/* With its headers, the first size makes a queue entry of 256 bytes. */
	static const uint32_t inline_sizes[] = { 220, 96, 48, 32, 0 };
	uint32_t deepest = min_u64(verbs.port.device.max_qp_wr, verbs.max_requests / 2);
	struct ibv_qp_cap granted;

	for (verbs.queue_depth = MAX_QUEUE_DEPTH; verbs.queue_depth; verbs.queue_depth /= 2) {
		if (verbs.queue_depth > deepest)
			continue;
		for (size_t i = 0; i < sizeof(inline_sizes) / sizeof(*inline_sizes); i++) {
			struct ibv_qp *qp;

			verbs.inline_asked = inline_sizes[i];
			qp = create_queue_pair(NULL, &granted);
			if (!qp)
				continue;
			verbs.inline_bytes = min_u64(granted.max_inline_data, MAX_INLINE_BYTES);
			ibv_destroy_qp(qp);
			return 0;
		}
	}
	return verbs_refused("make a queue pair", errno);
}

static int start_queue_pair(struct link_peer *peer)
{
	struct ibv_qp_attr attr = {
		.qp_state = IBV_QPS_INIT,
		.port_num = verbs.port.number,
		.qp_access_flags = IBV_ACCESS_REMOTE_READ | IBV_ACCESS_REMOTE_WRITE,
	};
	struct ibv_qp_cap granted;
	int error;

	peer->qp = create_queue_pair(peer, &granted);
	if (!peer->qp)
		return verbs_refused("make a queue pair", errno);
	error = ibv_modify_qp(peer->qp, &attr,
			      IBV_QP_STATE | IBV_QP_PKEY_INDEX | IBV_QP_PORT | IBV_QP_ACCESS_FLAGS);
	if (!error)
		return 0;
	ibv_destroy_qp(peer->qp);
	return verbs_refused("prepare a queue pair", error);
}

static void write_card(const struct link_peer *peer, struct link_card *own)
{
	struct verbs_card card = {
		.magic = htobe32(CARD_MAGIC),
		.qp_num = htobe32(peer->qp->qp_num),
		.first_psn = htobe32(peer->first_psn),
		.max_rdma_bytes = htobe32(peer_max_rdma_bytes()),
		.lid = htobe16(verbs.port.attr.lid),
		.gid_type = verbs.port.gid.gid_type,
		.mtu = verbs.port.attr.active_mtu,
		.initiator_depth = initiator_depth(),
		.responder_resources = responder_resources(),
		.needs_grh = needs_grh(),
	};

	memcpy(card.gid, &verbs.port.gid.gid, sizeof(card.gid));
	memset(own, 0, sizeof(*own));
	memcpy(own, &card, sizeof(card));
}

int peer_open(void *owner, struct link_card *own, struct link_peer **result)
{
	struct link_peer *peer;
	struct timespec now;
	int err;

	if (verbs.failure)
		return verbs_fail(-EIO, "the device has failed: %s", verbs.failure);
	peer = calloc(1, sizeof(*peer) + verbs.queue_depth * sizeof(*peer->requests));
	if (!peer)
		return verbs_fail(-ENOMEM, "out of memory");
	err = start_queue_pair(peer);
	if (err) {
		free(peer);
		return err;
	}
	/* Queue pair numbers are reused, and stray packets for an earlier pair must not match. */
	clock_gettime(CLOCK_MONOTONIC, &now);
	peer->first_psn = now.tv_nsec & PSN_MASK;
	peer->owner = owner;

	peer->pprev = &verbs.peers;
	peer->next = verbs.peers;
	if (peer->next)
		peer->next->pprev = &peer->next;
	verbs.peers = peer;

	write_card(peer, own);
	*result = peer;
	return 0;
}

static int start_receiving(struct link_peer *peer, const struct verbs_card *card)
{
	struct ibv_qp_attr attr = {
		.qp_state = IBV_QPS_RTR,
		.path_mtu = min_u64(verbs.port.attr.active_mtu, card->mtu),
		.dest_qp_num = be32toh(card->qp_num),
		.rq_psn = be32toh(card->first_psn),
		.max_dest_rd_atomic = min_u64(responder_resources(), card->initiator_depth),
		.min_rnr_timer = RNR_TIMER,
		.ah_attr.dlid = be16toh(card->lid),
		.ah_attr.port_num = verbs.port.number,
	};

	if (needs_grh() || card->needs_grh) {
		attr.ah_attr.is_global = 1;
		attr.ah_attr.grh.sgid_index = verbs.port.gid.gid_index;
		attr.ah_attr.grh.hop_limit = UINT8_MAX;
		memcpy(&attr.ah_attr.grh.dgid, card->gid, sizeof(card->gid));
	}
	return ibv_modify_qp(peer->qp, &attr,
			     IBV_QP_STATE | IBV_QP_AV | IBV_QP_PATH_MTU | IBV_QP_DEST_QPN |
				     IBV_QP_RQ_PSN | IBV_QP_MAX_DEST_RD_ATOMIC |
				     IBV_QP_MIN_RNR_TIMER);
}

static int start_sending(struct link_peer *peer, const struct verbs_card *card)
{
	struct ibv_qp_attr attr = {
		.qp_state = IBV_QPS_RTS,
		.sq_psn = peer->first_psn,
		.max_rd_atomic = min_u64(initiator_depth(), card->responder_resources),
		.timeout = ACK_TIMEOUT,
		.retry_cnt = NR_RETRIES,
		.rnr_retry = RNR_RETRY_FOREVER,
	};

	return ibv_modify_qp(peer->qp, &attr,
			     IBV_QP_STATE | IBV_QP_SQ_PSN | IBV_QP_MAX_QP_RD_ATOMIC |
				     IBV_QP_TIMEOUT | IBV_QP_RETRY_CNT | IBV_QP_RNR_RETRY);
}

int peer_connect(struct link_peer *peer, const struct link_card *other)
{
	struct verbs_card card;
	int error;

	memcpy(&card, other, sizeof(card));
	if (be32toh(card.magic) != CARD_MAGIC || card.mtu < IBV_MTU_256 || card.mtu > IBV_MTU_4096)
		return verbs_fail(-EPROTO, "the peer uses another link, or another version");
	if (card.gid_type != verbs.port.gid.gid_type)
		return verbs_fail(-ENETUNREACH,
				  "the two ends differ among InfiniBand, RoCE v1 and RoCE v2");
	error = start_receiving(peer, &card);
	if (error)
		return verbs_refused("find a path to the peer", error);
	peer->connected = true;
	peer->max_rdma_bytes = min_u64(peer_max_rdma_bytes(), be32toh(card.max_rdma_bytes));
	error = start_sending(peer, &card);
	return error ? verbs_refused("start a queue pair", error) : 0;
}

/*
 * On many NICs, destroying a queue pair erases its completions, the only record of which receive
 * buffers it took. So first stop the pair, let it complete those receives, and drain the queue.
 */
static void stop_queue_pair(struct link_peer *peer)
{
	struct ibv_qp_attr attr = { .qp_state = IBV_QPS_ERR };
	uint32_t qp_num = peer->qp->qp_num;

	if (peer->connected && !ibv_modify_qp(peer->qp, &attr, IBV_QP_STATE))
		event_await_last_receive(peer);
	completion_drain();
	if (ibv_destroy_qp(peer->qp)) {
		peer->qp->qp_context = NULL;
		event_device_failed("a queue pair cannot be destroyed");
	}
	/* Other devices erase nothing, and may have added more. */
	completion_drain();
	completion_discard(qp_num);
}

void peer_close(struct link_peer *peer)
{
	if (verbs_inherited())
		return;
	if (peer->failure && !peer->reported)
		verbs.nr_unreported--;
	/* Stopping the queue pair raises events, which must not be reported as a failure. */
	peer->failure = "closed";
	peer->reported = true;
	stop_queue_pair(peer);
	request_abandon_all(peer);

	*peer->pprev = peer->next;
	if (peer->next)
		peer->next->pprev = peer->pprev;
	free(peer);
}
