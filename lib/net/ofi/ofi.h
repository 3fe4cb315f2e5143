/* SPDX-License-Identifier: MIT */
/* The libfabric link: one reliable, unconnected endpoint for all peers. */
#ifndef LIB_NET_OFI_OFI_H
#define LIB_NET_OFI_OFI_H

/* This comes first, since libfabric defines container_of() unless it is defined already. */
#include "lib/util/list.h"

#include <rdma/fabric.h>
#include <rdma/fi_domain.h>
#include <rdma/fi_endpoint.h>

#include "lib/net/link.h"

#define OFI_RECEIVES 192
#define OFI_SENDS    64

/* Precedes each frame, since receives may complete in any order and anyone can send to us. */
struct ofi_header {
	uint64_t tag; /* from the receiver's card: which of its peers, and a secret */
	uint64_t serial;
};

enum ofi_work_kind { OFI_RECEIVE, OFI_SEND, OFI_RDMA };

struct ofi_work {
	struct fi_context2 context; /* must be first: the provider returns its address */
	enum ofi_work_kind kind;
	struct link_peer *peer;
	struct ofi_work *next;
	struct list rdma_node;
	void *cookie;
	size_t bytes;
	struct ofi_header *buffer;
};

struct link_peer {
	void *owner; /* NULL once it is closed */
	fi_addr_t address;
	uint64_t tag_in, tag_out;
	uint64_t next_in, next_out;
	uint32_t nr_sends;
	bool is_connected; /* the provider has taken work for this peer, and failed none since */
	struct ofi_work *out_of_order; /* frames that have overtaken another */
	struct list exports;
};

struct link_memory {
	struct fid_mr *local; /* for our own RDMA; NULL if the provider needs none */
	void *start;
	size_t bytes;
	bool writable;
	struct list exports;
};

struct ofi {
	const struct link_host *host;
	struct fi_info *info;
	struct fid_fabric *fabric;
	struct fid_domain *domain;
	struct fid_av *addresses;
	struct fid_cq *completions;
	struct fid_ep *endpoint;
	bool on_tcp, on_rxm;
	bool disconnects; /* removing an address closes the connection to it */
	int wait_fd;

	void *buffers;
	struct fid_mr *buffer_region; /* NULL if the provider needs none */
	struct ofi_work works[OFI_RECEIVES + OFI_SENDS];
	struct ofi_work *free_sends, *unposted;
	struct list rdmas; /* in flight: a provider that is closed hands none back */

	struct link_peer **peers; /* closed ones too, since work in flight may name them */
	uint32_t nr_peers;
};

extern struct ofi ofi;

/* setup.c */
int ofi_open(const struct link_host *host, struct link_limits *limits);
void ofi_close(void);
int ofi_failed(const char *call, long err);

/* memory.c */
int ofi_register(void *start, size_t bytes, uint64_t access, struct fid_mr **region);
int ofi_memory_open(void *start, size_t bytes, bool writable, struct link_memory **memory);
void ofi_memory_close(struct link_memory *memory);
int ofi_export_key(struct link_peer *peer, struct link_memory *memory, const void *byte,
		   struct link_key *key);
void ofi_revoke_keys(struct link_peer *peer);

/* link.c */
void ofi_post_receives(void);

#endif
