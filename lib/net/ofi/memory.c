// SPDX-License-Identifier: MIT
/*
 * Registered memory. The endpoint hears anyone who has a key, even a peer that we have closed. So
 * each peer gets keys of its own, which are revoked with it.
 */
#include <errno.h>
#include <stdlib.h>
#include <sys/random.h>

#include "lib/net/ofi/ofi.h"

struct ofi_loan {
	LIST_ENTRY(ofi_loan) of_memory, of_peer;
	struct link_peer *peer;
	struct fid_mr *region;
};

/* Where the key is ours to choose it is random, since nothing else keeps strangers out. */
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
	if (ofi.info->domain_attr->mr_mode & FI_MR_LOCAL)
		err = ofi_register(start, bytes, FI_WRITE | (writable ? FI_READ : 0),
				   &memory->local);
	if (err)
		free(memory);
	else
		*result = memory;
	return err;
}

static void revoke_loan(struct ofi_loan *loan)
{
	LIST_REMOVE(loan, of_memory);
	LIST_REMOVE(loan, of_peer);
	fi_close(&loan->region->fid);
	free(loan);
}

void ofi_memory_close(struct link_memory *memory)
{
	for (struct ofi_loan *loan = LIST_FIRST(&memory->loans), *next; loan; loan = next) {
		next = LIST_NEXT(loan, of_memory);
		revoke_loan(loan);
	}
	if (memory->local)
		fi_close(&memory->local->fid);
	free(memory);
}

void ofi_revoke_keys(struct link_peer *peer)
{
	for (struct ofi_loan *loan = LIST_FIRST(&peer->loans), *next; loan; loan = next) {
		next = LIST_NEXT(loan, of_peer);
		revoke_loan(loan);
	}
}

static int add_loan(struct link_peer *peer, struct link_memory *memory, struct ofi_loan **result)
{
	struct ofi_loan *loan = calloc(1, sizeof(*loan));
	int err;

	if (!loan)
		return ofi.host->fail(-ENOMEM, "out of memory");
	err = ofi_register(memory->start, memory->bytes,
			   FI_REMOTE_READ | (memory->writable ? FI_REMOTE_WRITE : 0),
			   &loan->region);
	if (!loan->region) {
		free(loan);
		return err;
	}
	loan->peer = peer;
	LIST_INSERT_HEAD(&memory->loans, loan, of_memory);
	LIST_INSERT_HEAD(&peer->loans, loan, of_peer);
	*result = loan;
	return 0;
}

int ofi_lend(struct link_peer *peer, struct link_memory *memory, const void *byte,
	     struct link_key *key)
{
	bool virtual = ofi.info->domain_attr->mr_mode & FI_MR_VIRT_ADDR;
	struct ofi_loan *loan = LIST_FIRST(&memory->loans);
	int err;

	while (loan && loan->peer != peer)
		loan = LIST_NEXT(loan, of_memory);
	err = loan ? 0 : add_loan(peer, memory, &loan);
	if (!loan)
		return err;
	key->key = fi_mr_key(loan->region);
	key->address = (uintptr_t)byte - (virtual ? 0 : (uintptr_t)memory->start);
	return 0;
}
