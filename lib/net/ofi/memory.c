// SPDX-License-Identifier: MIT
/*
 * Registered memory. The endpoint serves anyone who has a key, even a peer that we have closed. So
 * each peer gets keys of its own, which are revoked with it.
 */
#include <errno.h>
#include <stdlib.h>
#include <sys/random.h>

#include "lib/net/ofi/ofi.h"

/* One peer's key to one piece of memory. */
struct ofi_export {
	struct list memory_node, peer_node;
	struct link_peer *peer;
	struct fid_mr *region;
};

/* Where we choose the key, it is random, since nothing else keeps outsiders from the memory. */
int ofi_register(void *start, size_t bytes, uint64_t access, struct fid_mr **result)
{
	size_t key_bytes = ofi.info->domain_attr->mr_key_size;
	struct fid_mr *region;
	uint64_t key = 0;
	int err;

	if (!(ofi.info->domain_attr->mr_mode & FI_MR_PROV_KEY) &&
	    getrandom(&key, sizeof(key), 0) < 0)
		return ofi.host->fail(-errno, "no random numbers");
	if (key_bytes < sizeof(key))
		key &= (UINT64_C(1) << 8 * key_bytes) - 1;
	err = fi_mr_reg(ofi.domain, start, bytes, access, 0, key, 0, &region, NULL);
	if (!err && ofi.info->domain_attr->mr_mode & FI_MR_ENDPOINT) {
		err = fi_mr_bind(region, &ofi.endpoint->fid, 0) ?: fi_mr_enable(region);
		if (err)
			fi_close(&region->fid);
	}
	if (err)
		return ofi_failed("fi_mr_reg", err);
	*result = region;
	return 0;
}

int ofi_memory_open(void *start, size_t bytes, bool writable, struct link_memory **result)
{
	struct link_memory *memory = malloc(sizeof(*memory));
	int err = 0;

	if (!memory)
		return ofi.host->fail(-ENOMEM, "out of memory");
	*memory = (struct link_memory){ .start = start, .bytes = bytes, .writable = writable };
	list_init(&memory->exports);
	if (ofi.info->domain_attr->mr_mode & FI_MR_LOCAL)
		err = ofi_register(start, bytes, FI_WRITE | (writable ? FI_READ : 0),
				   &memory->local);
	if (err)
		free(memory);
	else
		*result = memory;
	return err;
}

static void revoke_export(struct ofi_export *exported)
{
	list_remove(&exported->memory_node);
	list_remove(&exported->peer_node);
	fi_close(&exported->region->fid);
	free(exported);
}

void ofi_memory_close(struct link_memory *memory)
{
	list_for_each_entry(exported, &memory->exports, struct ofi_export, memory_node)
		revoke_export(exported);
	if (memory->local)
		fi_close(&memory->local->fid);
	free(memory);
}

void ofi_revoke_keys(struct link_peer *peer)
{
	list_for_each_entry(exported, &peer->exports, struct ofi_export, peer_node)
		revoke_export(exported);
}

static struct ofi_export *find_export(const struct link_peer *peer, struct link_memory *memory)
{
	list_for_each_entry(exported, &memory->exports, struct ofi_export, memory_node)
		if (exported->peer == peer)
			return exported;
	return NULL;
}

static int add_export(struct link_peer *peer, struct link_memory *memory,
		      struct ofi_export **result)
{
	struct ofi_export *exported = calloc(1, sizeof(*exported));
	int err;

	if (!exported)
		return ofi.host->fail(-ENOMEM, "out of memory");
	err = ofi_register(memory->start, memory->bytes,
			   FI_REMOTE_READ | (memory->writable ? FI_REMOTE_WRITE : 0),
			   &exported->region);
	if (!exported->region) {
		free(exported);
		return err;
	}
	exported->peer = peer;
	list_prepend(&memory->exports, &exported->memory_node);
	list_prepend(&peer->exports, &exported->peer_node);
	*result = exported;
	return 0;
}

int ofi_export_key(struct link_peer *peer, struct link_memory *memory, const void *byte,
		   struct link_key *key)
{
	bool virtual = ofi.info->domain_attr->mr_mode & FI_MR_VIRT_ADDR;
	struct ofi_export *exported = find_export(peer, memory);
	int err;

	err = exported ? 0 : add_export(peer, memory, &exported);
	if (!exported)
		return err;
	key->key = fi_mr_key(exported->region);
	key->address = (uintptr_t)byte - (virtual ? 0 : (uintptr_t)memory->start);
	return 0;
}
