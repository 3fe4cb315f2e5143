// SPDX-License-Identifier: MIT
#include "lib/net/ofi_process.h"

#include <dlfcn.h>
#include <errno.h>
#include <gnu/lib-names.h>
#include <link.h>
#include <sys/mman.h>

#include "lib/net/link.h"
#include "lib/util/environment.h"
#include "lib/util/error.h"

#define LIBFABRIC "libfabric.so.1"

_Static_assert(LINK_FRAME_BYTES + 64 == 36928, "rxm's eager limit is not a buffer's size");

static bool is_loaded(void)
{
	void *handle = dlopen(LIBFABRIC, RTLD_LAZY | RTLD_NOLOAD);

	if (handle)
		dlclose(handle);
	return handle;
}

#define put_default(name, value) (getenv(name) || environment_put(name "=" value))

int ofi_process_prepare(void)
{
	/*
	 * Libraries below libfabric would otherwise take signals, forbid fork() or hook malloc().
	 */
	bool done = put_default("IPATH_NO_BACKTRACE", "1") &&
		    put_default("HFI_NO_BACKTRACE", "1") && put_default("RDMAV_FORK_SAFE", "1") &&
		    put_default("FI_EFA_FORK_SAFE", "1") &&
		    put_default("FI_MR_CACHE_MONITOR", "disabled");

	/* Send frames eagerly, not by rendezvous. Each endpoint reads this variable as it opens. */
	done = done && environment_put("FI_OFI_RXM_EAGER_LIMIT=36928");
	/*
	 * This makes removing an address close its connection. It comes too late if the program has
	 * started libfabric already; the link then finds the variable unset, and uses no RDMA.
	 */
	done = done && (is_loaded() || environment_put("FI_AV_REMOVE_CLEANUP=1"));
	return done ? 0 : fail(-ENOMEM, "out of memory");
}

/* Everyday words, which a program may well use for its own functions. */
static bool is_common_word(const char *name)
{
	static const char *const words[] = { "accept", "recv", "select", "send", "shutdown" };

	for (size_t i = 0; i < ARRAY_SIZE(words); i++)
		if (!strcmp(name, words[i]))
			return true;
	return false;
}

/* Only the program's definitions count: a library, such as a sanitizer, wraps libc on purpose. */
static bool is_the_programs(const char *name)
{
	struct link_map *map;
	Dl_info info;

	return dladdr1(dlsym(RTLD_DEFAULT, name), &info, (void **)&map, RTLD_DL_LINKMAP) &&
	       !map->l_name[0];
}

static uint64_t dynamic_entry(const struct link_map *map, int tag)
{
	for (const ElfW(Dyn) *entry = map->l_ld; entry->d_tag != DT_NULL; entry++)
		if (entry->d_tag == tag)
			return entry->d_un.d_val;
	return 0;
}

/* The page stays writable, since other slots in it may still be bound lazily. */
static void rebind(uint64_t slot, const char *name)
{
	void *libc = dlopen(LIBC_SO, RTLD_LAZY | RTLD_NOLOAD);
	uint64_t page_bytes = sysconf(_SC_PAGESIZE);

	if (!mprotect(pointer_to(slot & -page_bytes), page_bytes, PROT_READ | PROT_WRITE))
		WRITE_ONCE(*(void **)pointer_to(slot), dlsym(libc, name));
	dlclose(libc);
}

static void rebind_table(const struct link_map *map, int table_tag, int bytes_tag)
{
	const ElfW(Rela) *table = pointer_to(dynamic_entry(map, table_tag));
	const ElfW(Sym) *symbols = pointer_to(dynamic_entry(map, DT_SYMTAB));
	const char *names = pointer_to(dynamic_entry(map, DT_STRTAB));
	size_t count = dynamic_entry(map, bytes_tag) / sizeof(*table);

	for (size_t i = 0; table && symbols && names && i < count; i++) {
		const char *name = names + symbols[ELF64_R_SYM(table[i].r_info)].st_name;

		if (is_common_word(name) && is_the_programs(name))
			rebind(map->l_addr + table[i].r_offset, name);
	}
}

/*
 * The loader gives libfabric the program's send() if there is one. RTLD_DEEPBIND would prevent
 * that, but would also give libfabric another malloc() than the rest of the process has.
 */
void ofi_process_bind_to_libc(void)
{
	void *handle = dlopen(LIBFABRIC, RTLD_LAZY | RTLD_NOLOAD);
	struct link_map *map;

	if (!handle)
		return;
	if (!dlinfo(handle, RTLD_DI_LINKMAP, (void *)&map)) {
		rebind_table(map, DT_JMPREL, DT_PLTRELSZ);
		rebind_table(map, DT_RELA, DT_RELASZ);
	}
	dlclose(handle);
}
