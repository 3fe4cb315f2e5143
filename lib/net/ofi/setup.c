// SPDX-License-Identifier: MIT
/* Choosing a provider, and making the endpoint and its buffers. */
#include <errno.h>
#include <netinet/in.h>
#include <rdma/fi_errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

#include "lib/net/ofi/ofi.h"

#define API_VERSION  FI_VERSION(1, 9)
#define BUFFER_BYTES (LINK_FRAME_BYTES + 64)
#define POOL_BYTES   ((size_t)(OFI_RECEIVES + OFI_SENDS) * BUFFER_BYTES)

/* Frames may wait behind an RDMA, and must not wait for so long that they pass for lost. */
#define MAX_RDMA_BYTES (16 << 20)

struct ofi ofi = { .rdmas = LIST_INIT(ofi.rdmas) };

int ofi_failed(const char *call, long err)
{
	return ofi.host->fail(err == -FI_ENOMEM ? -ENOMEM : -EIO, "libfabric: %s: %s", call,
			      fi_strerror((int)-err));
}

/* The hints set every mode bit whose requirements this link meets. */
static struct fi_info *make_hints(void)
{
	struct fi_info *hints = fi_allocinfo();

	if (!hints)
		return NULL;
	hints->caps = FI_MSG | FI_RMA | FI_REMOTE_COMM;
	hints->mode = FI_CONTEXT | FI_CONTEXT2;
	hints->ep_attr->type = FI_EP_RDM;
	hints->domain_attr->threading = FI_THREAD_DOMAIN;
	hints->domain_attr->resource_mgmt = FI_RM_ENABLED;
	hints->domain_attr->mr_mode = FI_MR_LOCAL | FI_MR_VIRT_ADDR | FI_MR_ALLOCATED |
				      FI_MR_PROV_KEY | FI_MR_ENDPOINT;
	hints->domain_attr->control_progress = FI_PROGRESS_MANUAL;
	return hints;
}

/* A provider that runs over IP must use the address that we were given. */
static bool has_our_address(const struct fi_info *info)
{
	const struct sockaddr_in *v4 = info->src_addr, *our_v4 = (const void *)ofi.host->address;
	const struct sockaddr_in6 *v6 = info->src_addr, *our_v6 = (const void *)ofi.host->address;

	if (info->addr_format != FI_SOCKADDR && info->addr_format != FI_SOCKADDR_IN &&
	    info->addr_format != FI_SOCKADDR_IN6)
		return true;
	if (!v4 || v4->sin_family != our_v4->sin_family)
		return false;
	return v4->sin_family == AF_INET ? v4->sin_addr.s_addr == our_v4->sin_addr.s_addr :
					   IN6_ARE_ADDR_EQUAL(&v6->sin6_addr, &our_v6->sin6_addr);
}

static bool is_of(const struct fi_info *info, const char *provider)
{
	const char *layers = info->fabric_attr->prov_name;

	return strlen(provider) == strcspn(layers, ";") &&
	       !strncasecmp(provider, layers, strlen(provider));
}

/* SOFTMU_NET_DEVICE names a provider, such as tcp, or one of its domains. */
static bool is_wanted(const struct fi_info *info)
{
	const char *device = ofi.host->device;

	if (info->ep_attr->max_msg_size < BUFFER_BYTES)
		return false;
	if (*device && !strcmp(device, info->domain_attr->name))
		return true;
	/* ofi_rxd, which adds reliability to datagrams, is used only if its domain is named. */
	return (!*device || is_of(info, device)) && has_our_address(info) &&
	       !strstr(info->fabric_attr->prov_name, "ofi_rxd");
}

/* libfabric lists the best first. */
static int choose_provider(void)
{
	struct fi_info *hints = make_hints(), *all = NULL;
	int err = hints ? fi_getinfo(API_VERSION, NULL, NULL, 0, hints, &all) : -FI_ENOMEM;

	for (const struct fi_info *info = err ? NULL : all; info && !ofi.info; info = info->next)
		if (is_wanted(info))
			ofi.info = fi_dupinfo(info);
	fi_freeinfo(all);
	fi_freeinfo(hints);
	if (err && err != -FI_ENODATA)
		return ofi_failed("fi_getinfo", err);
	if (!ofi.info && *ofi.host->device)
		return ofi.host->fail(-ENODEV, "SOFTMU_NET_DEVICE=%s is no provider or domain %s",
				      ofi.host->device,
				      "of libfabric with reliable messages and RMA");
	if (!ofi.info)
		return ofi.host->fail(-ENODEV,
				      "libfabric has no provider with reliable messages and RMA");
	return 0;
}

/* Some providers give a descriptor that only a thread inside libfabric's own wait would signal. */
static int open_completions(void)
{
	struct fi_cq_attr attributes = { .format = FI_CQ_FORMAT_MSG, .wait_obj = FI_WAIT_FD };

	ofi.on_tcp = is_of(ofi.info, "tcp") || is_of(ofi.info, "net");
	ofi.wait_fd = -1;
	if ((ofi.on_tcp || is_of(ofi.info, "verbs")) &&
	    !fi_cq_open(ofi.domain, &attributes, &ofi.completions, NULL)) {
		if (fi_control(&ofi.completions->fid, FI_GETWAIT, &ofi.wait_fd))
			ofi.wait_fd = -1;
		return 0;
	}
	attributes.wait_obj = FI_WAIT_NONE;
	return fi_cq_open(ofi.domain, &attributes, &ofi.completions, NULL);
}

#define TRY(call)                                     \
	({                                            \
		int err_ = (call);                    \
		err_ ? ofi_failed(#call, err_) : 0;   \
	})

static int open_endpoint(void)
{
	struct fi_av_attr table = { .type = FI_AV_UNSPEC };

	return TRY(fi_fabric(ofi.info->fabric_attr, &ofi.fabric, NULL)) ?:
	       TRY(fi_domain(ofi.fabric, ofi.info, &ofi.domain, NULL)) ?:
	       TRY(fi_av_open(ofi.domain, &table, &ofi.addresses, NULL)) ?:
	       TRY(open_completions()) ?:
	       TRY(fi_endpoint(ofi.domain, ofi.info, &ofi.endpoint, NULL)) ?:
	       TRY(fi_ep_bind(ofi.endpoint, &ofi.addresses->fid, 0)) ?:
	       TRY(fi_ep_bind(ofi.endpoint, &ofi.completions->fid, FI_TRANSMIT | FI_RECV)) ?:
	       TRY(fi_enable(ofi.endpoint));
}

static int open_buffers(uint32_t nr_receives)
{
	void *pool = mmap(NULL, POOL_BYTES, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1,
			  0);

	if (pool == MAP_FAILED)
		return ofi.host->fail(-ENOMEM, "out of memory for the link's buffers");
	ofi.buffers = pool;
	for (uint32_t i = 0; i < nr_receives + OFI_SENDS; i++) {
		struct ofi_work *work = &ofi.works[i];
		struct ofi_work **list = i < nr_receives ? &ofi.unposted : &ofi.free_sends;

		work->kind = i < nr_receives ? OFI_RECEIVE : OFI_SEND;
		work->buffer = (void *)((char *)pool + (size_t)i * BUFFER_BYTES);
		work->next = *list;
		*list = work;
	}
	if (!(ofi.info->domain_attr->mr_mode & FI_MR_LOCAL))
		return 0;
	return ofi_register(pool, POOL_BYTES, FI_SEND | FI_RECV, &ofi.buffer_region);
}

static void describe(struct link_limits *limits)
{
	const struct fi_info *info = ofi.info;

	*limits = (struct link_limits){
		.nr_receives = info->rx_attr->size < OFI_RECEIVES ? info->rx_attr->size :
								    OFI_RECEIVES,
		.max_rdma_bytes = info->ep_attr->max_msg_size < MAX_RDMA_BYTES ?
					  info->ep_attr->max_msg_size :
					  MAX_RDMA_BYTES,
		.pins = info->domain_attr->mr_mode & FI_MR_ALLOCATED,
		/* libfabric 1.17 crashes if a TCP connection closes under a read's reply. */
		.writes_only = ofi.on_tcp,
		.loses_silently = ofi.on_tcp,
	};
	/* libfabric cannot cancel an RDMA, so RDMA is used only if we can close its connection. */
	if (!ofi.disconnects || info->domain_attr->mr_key_size > sizeof(uint64_t))
		limits->max_rdma_bytes = 0;
	snprintf(limits->name, sizeof(limits->name), "%s", info->fabric_attr->prov_name);
}

/* libfabric reads the variable once, as it starts: see ofi_process_prepare(). */
static bool removal_disconnects(void)
{
	const char *cleanup = getenv("FI_AV_REMOVE_CLEANUP");

	return ofi.on_rxm && FI_VERSION_GE(fi_version(), FI_VERSION(1, 17)) && cleanup &&
	       !strcmp(cleanup, "1");
}

int ofi_open(const struct link_host *host, struct link_limits *limits)
{
	int err;

	ofi.host = host;
	err = choose_provider() ?: open_endpoint();
	if (!err) {
		ofi.on_rxm = strstr(ofi.info->fabric_attr->prov_name, "ofi_rxm");
		ofi.disconnects = removal_disconnects();
		describe(limits);
		err = open_buffers(limits->nr_receives);
	}
	if (err)
		ofi_close();
	else
		ofi_post_receives();
	return err;
}

#define CLOSE(object) ((object) ? fi_close(&(object)->fid) : 0)

void ofi_close(void)
{
	CLOSE(ofi.endpoint);
	CLOSE(ofi.buffer_region);
	CLOSE(ofi.completions);
	CLOSE(ofi.addresses);
	CLOSE(ofi.domain);
	CLOSE(ofi.fabric);
	fi_freeinfo(ofi.info);
	if (ofi.buffers)
		munmap(ofi.buffers, POOL_BYTES);
	for (uint32_t i = 0; i < ofi.nr_peers; i++)
		free(ofi.peers[i]);
	free(ofi.peers);
	list_for_each_entry(work, &ofi.rdmas, struct ofi_work, rdma_node)
		free(work);
	ofi = (struct ofi){ .rdmas = LIST_INIT(ofi.rdmas) };
}
