// SPDX-License-Identifier: MIT
/* The libfabric link's peers, frames and RDMA. */
#include "lib/net/ofi/ofi.h"

#include <errno.h>
#include <rdma/fi_cm.h>
#include <rdma/fi_errno.h>
#include <rdma/fi_rma.h>
#include <stdlib.h>
#include <string.h>
#include <sys/random.h>

#define BATCH	   16
#define INDEX_BITS 24

struct ofi_card {
	uint64_t tag;
	uint32_t protocol, address_format;
	char name[LINK_CARD_BYTES - 16];
};

static int peer_open(void *owner, struct link_card *own, struct link_peer **result)
{
	struct link_peer **peers = realloc(ofi.peers,
					   (ofi.nr_peers + 1) * sizeof(struct link_peer *));
	struct ofi_card card = { 0, ofi.info->ep_attr->protocol, ofi.info->addr_format, "" };
	size_t bytes = sizeof(card.name);
	int err = fi_getname(&ofi.endpoint->fid, card.name, &bytes);

	ofi.peers = peers ?: ofi.peers;
	if (err)
		return ofi_failed("fi_getname", err);
	if (getrandom(&card.tag, sizeof(card.tag), 0) < 0)
		return ofi.host->fail(-errno, "no random numbers");
	card.tag = card.tag << INDEX_BITS | ofi.nr_peers;
	*result = peers ? malloc(sizeof(**result)) : NULL;
	if (!*result)
		return ofi.host->fail(-ENOMEM, "out of memory");
	**result = (struct link_peer){ .owner = owner,
				       .address = FI_ADDR_NOTAVAIL,
				       .tag_in = card.tag };
	list_init(&(*result)->exports);
	peers[ofi.nr_peers++] = *result;
	memcpy(own, &card, sizeof(card));
	return 0;
}

static int peer_connect(struct link_peer *peer, const struct link_card *other)
{
	struct ofi_card card;
	int count;

	memcpy(&card, other, sizeof(card));
	if (card.protocol != ofi.info->ep_attr->protocol ||
	    card.address_format != ofi.info->addr_format)
		return ofi.host->fail(-EPROTO, "it uses another provider of libfabric");
	peer->tag_out = card.tag;
	count = fi_av_insert(ofi.addresses, card.name, 1, &peer->address, 0, NULL);
	return count == 1 ? 0 : ofi_failed("fi_av_insert", count ?: -FI_EADDRNOTAVAIL);
}

static void push(struct ofi_work **list, struct ofi_work *work)
{
	work->next = *list;
	*list = work;
}

static struct ofi_work *pop(struct ofi_work **list)
{
	struct ofi_work *work = *list;

	*list = work->next;
	return work;
}

/*
 * Work may fail at once because the connection was lost and cannot be made again, or for a reason
 * of its own. An empty message, which the peer ignores, tells the two apart.
 */
static bool has_connection(const struct link_peer *peer)
{
	ssize_t err;

	if (peer->is_connected || !peer->next_out)
		return peer->is_connected;
	err = fi_inject(ofi.endpoint, "", 0, peer->address);
	return !err || err == -FI_EAGAIN;
}

/*
 * Unless ofi.disconnects, the address stays: removing one with work in flight is undefined. It also
 * stays if there is no connection to close, since rxm crashes after a connect that failed.
 */
static void peer_close(struct link_peer *peer)
{
	peer->owner = NULL;
	for (size_t i = 0; peer->nr_sends && i < OFI_RECEIVES + OFI_SENDS; i++)
		if (ofi.works[i].peer == peer)
			fi_cancel(&ofi.endpoint->fid, &ofi.works[i]);
	ofi_revoke_keys(peer);
	if (ofi.disconnects && has_connection(peer))
		fi_av_remove(ofi.addresses, &peer->address, 1, 0);
	while (peer->out_of_order)
		push(&ofi.unposted, pop(&peer->out_of_order));
	ofi_post_receives();
}

static void *buffer_descriptor(void)
{
	return ofi.buffer_region ? fi_mr_desc(ofi.buffer_region) : NULL;
}

void ofi_post_receives(void)
{
	while (ofi.unposted && !fi_recv(ofi.endpoint, ofi.unposted->buffer,
					sizeof(struct ofi_header) + LINK_FRAME_BYTES,
					buffer_descriptor(), FI_ADDR_UNSPEC, ofi.unposted))
		pop(&ofi.unposted);
}

/* One peer that takes nothing must not hold every buffer. */
static void *reserve(struct link_peer *peer, size_t bytes)
{
	return ofi.free_sends && peer->nr_sends < OFI_SENDS / 4 ? ofi.free_sends->buffer + 1 : NULL;
}

/* rxm connects within the first send, and tries again in the next. lib/net limits how long. */
static int result_of(struct link_peer *peer, const char *call, ssize_t err)
{
	if (err != -FI_EAGAIN)
		peer->is_connected = !err;
	if (err && ofi.on_rxm && !peer->next_out)
		return -EAGAIN;
	return !err ? 0 : err == -FI_EAGAIN ? -EAGAIN : ofi_failed(call, err);
}

static int send_frame(struct link_peer *peer, size_t bytes)
{
	struct ofi_work *work = ofi.free_sends;
	ssize_t err;

	*work->buffer = (struct ofi_header){ peer->tag_out, peer->next_out };
	bytes += sizeof(*work->buffer);
	/*
	 * An injected frame reports no failure, but over TCP a lost frame goes unreported anyway.
	 */
	if (ofi.on_tcp && bytes <= ofi.info->tx_attr->inject_size) {
		err = fi_inject(ofi.endpoint, work->buffer, bytes, peer->address);
	} else {
		err = fi_send(ofi.endpoint, work->buffer, bytes, buffer_descriptor(), peer->address,
			      work);
		if (!err) {
			pop(&ofi.free_sends)->peer = peer;
			peer->nr_sends++;
		}
	}
	peer->next_out += !err;
	return result_of(peer, "fi_send", err);
}

static int start_rdma(struct link_peer *peer, struct link_memory *memory, struct iovec local,
		      struct link_key remote, void *cookie, bool is_read)
{
	struct ofi_work *work = malloc(sizeof(*work));
	void *descriptor = memory->local ? fi_mr_desc(memory->local) : NULL;
	struct fi_rma_iov there = { remote.address, local.iov_len, remote.key };
	struct fi_msg_rma message = { &local, &descriptor, 1, peer->address, &there, 1, work, 0 };
	ssize_t err;

	if (!work)
		return ofi.host->fail(-ENOMEM, "out of memory");
	*work = (struct ofi_work){ .kind = OFI_RDMA, .peer = peer, .cookie = cookie };
	err = is_read ? fi_readmsg(ofi.endpoint, &message, FI_COMPLETION) :
			fi_writemsg(ofi.endpoint, &message, FI_COMPLETION | FI_DELIVERY_COMPLETE);
	if (err)
		free(work);
	else
		list_append(&ofi.rdmas, &work->rdma_node);
	return result_of(peer, "RMA", err);
}

static int rdma_write(struct link_peer *peer, struct link_memory *memory, const void *source,
		      struct link_key target, size_t bytes, void *cookie)
{
	return start_rdma(peer, memory, (struct iovec){ (void *)source, bytes }, target, cookie,
			  false);
}

static int rdma_read(struct link_peer *peer, struct link_memory *memory, void *target,
		     struct link_key source, size_t bytes, void *cookie)
{
	return start_rdma(peer, memory, (struct iovec){ target, bytes }, source, cookie, true);
}

static struct link_peer *sender_of(const struct ofi_work *work)
{
	uint64_t index = work->buffer->tag & ((1 << INDEX_BITS) - 1);

	if (work->bytes < sizeof(*work->buffer) || index >= ofi.nr_peers)
		return NULL;
	return ofi.peers[index]->tag_in == work->buffer->tag && ofi.peers[index]->owner ?
		       ofi.peers[index] :
		       NULL;
}

static struct ofi_work *take_next(struct link_peer *peer)
{
	for (struct ofi_work **pprev = &peer->out_of_order; *pprev; pprev = &(*pprev)->next)
		if ((*pprev)->buffer->serial == peer->next_in)
			return pop(pprev);
	return NULL;
}

static void receive(struct ofi_work *work)
{
	struct link_peer *peer = sender_of(work);

	push(peer ? &peer->out_of_order : &ofi.unposted, work);
	while (peer && (work = take_next(peer))) {
		peer->next_in++;
		ofi.host->received(work->buffer + 1, work->bytes - sizeof(*work->buffer));
		push(&ofi.unposted, work);
	}
}

static void complete(struct ofi_work *work, size_t bytes, int err)
{
	struct link_peer *peer = work->peer;

	if (work->kind == OFI_RECEIVE) {
		work->bytes = err ? 0 : bytes;
		receive(work);
	} else if (work->kind == OFI_SEND) {
		work->peer = NULL;
		push(&ofi.free_sends, work);
		peer->nr_sends--;
		if (err && peer->owner) {
			ofi_failed("a send", err);
			ofi.host->broken(peer->owner);
		}
	} else {
		if (peer->owner)
			ofi.host->rdma_done(work->cookie, !err);
		list_remove(&work->rdma_node);
		free(work);
	}
}

static void break_all_peers(void)
{
	for (uint32_t i = 0; i < ofi.nr_peers; i++)
		if (ofi.peers[i]->owner)
			ofi.host->broken(ofi.peers[i]->owner);
}

/* Receives are reposted at the next poll, so that the reply to a frame is not delayed. */
static int poll_completions(void)
{
	struct fi_cq_msg_entry entries[BATCH];
	struct fi_cq_err_entry error = { 0 };
	ssize_t count;

	ofi_post_receives();
	count = fi_cq_read(ofi.completions, entries, BATCH);
	for (ssize_t i = 0; i < count; i++)
		complete(entries[i].op_context, entries[i].len, 0);
	if (count >= 0 || count == -FI_EAGAIN || count == -FI_EINTR)
		return count > 0 ? (int)count : 0;
	if (count == -FI_EAVAIL && fi_cq_readerr(ofi.completions, &error, 0) == 1 &&
	    error.op_context)
		complete(error.op_context, 0, -error.err ?: -FI_EOTHER);
	if (count == -FI_EAVAIL && error.err != FI_EOVERRUN)
		return 1;
	ofi_failed("fi_cq_read", count == -FI_EAVAIL ? -error.err : count);
	break_all_peers();
	return 0;
}

static int arm(void)
{
	struct fid *queue = &ofi.completions->fid;
	int err;

	ofi_post_receives();
	if (ofi.wait_fd < 0)
		return -ENOTSUP;
	err = fi_trywait(ofi.fabric, &queue, 1);
	return !err ? ofi.wait_fd : err == -FI_EAGAIN ? -EAGAIN : -ENOTSUP;
}

__attribute__((visibility("default"))) const struct link_ops softmu_link = {
	.abi_version = LINK_ABI_VERSION,
	.open = ofi_open,
	.close = ofi_close,
	.peer_open = peer_open,
	.peer_connect = peer_connect,
	.peer_close = peer_close,
	.reserve = reserve,
	.send = send_frame,
	.memory_open = ofi_memory_open,
	.memory_close = ofi_memory_close,
	.export_key = ofi_export_key,
	.write = rdma_write,
	.read = rdma_read,
	.poll = poll_completions,
	.arm = arm,
};
