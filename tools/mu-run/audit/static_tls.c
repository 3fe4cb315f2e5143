// SPDX-License-Identifier: MIT
#include "tools/mu-run/audit/static_tls.h"

#include <fcntl.h>
#include <sys/syscall.h>

#include "lib/util/base.h"
#include "tools/mu-run/audit/bare.h"

#define TUNABLES "GLIBC_TUNABLES="
#define TUNABLE	 "glibc.rtld.optional_static_tls="

/* glibc keeps the tunable's bytes spare, 512 unless it is set, and some more besides. */
enum { TUNABLE_DEFAULT = 512, ALSO_SPARE = 1024 };

/* A new start also leaves room for the small libraries that are still to come. */
enum { HEADROOM = 2048 };

static size_t tls_size(const struct link_map *library)
{
	const ElfW(Ehdr) *header = pointer_to(library->l_addr);
	const ElfW(Phdr) *segments = pointer_to(library->l_addr + header->e_phoff);

	for (unsigned int i = 0; i < header->e_phnum; i++)
		if (segments[i].p_type == PT_TLS)
			return segments[i].p_memsz + segments[i].p_align;
	return 0;
}

/* Only a library that is linked at address 0, as all but prelinked ones are, has its header there. */
static bool header_is_at_base(const struct link_map *library)
{
	unsigned char resident;

	/* mincore() fails where nothing is mapped. */
	return !bare_syscall(SYS_mincore, (long)library->l_addr, 1, (long)&resident, 0) &&
	       after_prefix(pointer_to(library->l_addr), ELFMAG);
}

/* The last setting counts. */
static size_t tunable_value(const char *tunables)
{
	size_t value = TUNABLE_DEFAULT;

	while ((tunables = find_part(tunables, TUNABLE))) {
		tunables = after_prefix(tunables, TUNABLE);
		for (value = 0; *tunables >= '0' && *tunables <= '9'; tunables++)
			value = 10 * value + (*tunables - '0');
	}
	return value;
}

static size_t count_strings(char *const *strings)
{
	size_t count = 0;

	while (strings[count])
		count++;
	return count;
}

/* A new start would leave valgrind behind, or lose the arguments of a loader that was run by name. */
static bool can_start_over(char **environment)
{
	const ElfW(auxv_t) *entry = (void *)(environment + count_strings(environment) + 1);

	while (entry->a_type != AT_NULL && entry->a_type != AT_BASE)
		entry++;
	return entry->a_type == AT_BASE && entry->a_un.a_val &&
	       !find_part(find_value(environment, "LD_PRELOAD="), "vgpreload");
}

static void start_over(char **argv, char **environment, size_t room)
{
	static struct text setting, program;
	const char *before = find_value(environment, TUNABLES);
	char **changed = __builtin_alloca((count_strings(environment) + 2) * sizeof(char *));
	size_t count = 0;

	setting.length = 0;
	text_add(&setting, TUNABLES);
	text_add(&setting, before);
	text_add(&setting, *before ? ":" TUNABLE : TUNABLE);
	text_add_number(&setting, room);
	changed[count++] = setting.bytes;
	for (; *environment; environment++)
		if (!after_prefix(*environment, TUNABLES))
			changed[count++] = *environment;
	changed[count] = NULL;

	/* A setting that was cut short would have the program start over for ever. */
	if (tunable_value(setting.bytes) == room &&
	    bare_syscall(SYS_readlinkat, AT_FDCWD, (long)"/proc/self/exe", (long)program.bytes,
			 sizeof(program.bytes) - 1) > 0)
		bare_syscall(SYS_execve, (long)program.bytes, (long)argv, (long)changed, 0);
}

void static_tls_make_room(const struct link_map *library, char **argv, char **environment)
{
	static size_t needed;

	if (!header_is_at_base(library))
		return;
	needed += tls_size(library);
	if (needed > tunable_value(find_value(environment, TUNABLES)) + ALSO_SPARE &&
	    can_start_over(environment))
		start_over(argv, environment, needed + HEADROOM);
}
