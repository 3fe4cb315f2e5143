// SPDX-License-Identifier: MIT
#include "tools/mu-run/hosts.h"

#include <arpa/inet.h>
#include <ifaddrs.h>
#include <string.h>
#include <sys/utsname.h>

#include "lib/util/parse.h"
#include "tools/mu-run/report.h"
#include "tools/mu-run/text_file.h"

#define NAME_LETTERS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789.-_@"

enum { SLOTS_MAX = 65536 };

struct host_file {
	struct hosts *hosts;
	const char *path;
};

void hosts_add(struct hosts *hosts, const char *name, unsigned int nr_slots)
{
	/* A batch system names a host once for each slot. */
	if (hosts->length && !strcmp(hosts->items[hosts->length - 1].name, name)) {
		hosts->items[hosts->length - 1].nr_slots += nr_slots;
		return;
	}
	hosts->items = grow_array(hosts->items, hosts->length, sizeof(struct host));
	hosts->items[hosts->length++] = (struct host){ name, nr_slots };
}

static unsigned int parse_slots(const char *text, const char *place)
{
	uint64_t number;

	if (!word_to_count(word_of(text), &number) || number < 1 || number > SLOTS_MAX)
		refuse("%s: a host has 1 to %d slots, not '%s'", place, SLOTS_MAX, text);
	return number;
}

static bool is_ipv6(const char *text)
{
	struct in6_addr address;

	return inet_pton(AF_INET6, text, &address) == 1;
}

/* Reads NAME, NAME:SLOTS, an IPv6 address or [ADDRESS]:SLOTS. The slots are 0 if none are given. */
static struct host parse_host(const char *text, const char *place)
{
	bool bracketed = *text == '[' && strchr(text, ']');
	int length = (int)strcspn(text + bracketed, bracketed ? "]" : ":");
	struct host host = { .name = format("%.*s", length, text + bracketed) };
	const char *rest = text + length + (bracketed ? 2 : 0);
	bool is_name = length && *text != '-' && !host.name[strspn(host.name, NAME_LETTERS)];

	if (is_ipv6(text))
		return (struct host){ .name = text };
	if (!(bracketed ? is_ipv6(host.name) : is_name) || (*rest && *rest != ':'))
		refuse("%s: '%s' is not HOST or HOST:SLOTS", place, text);
	if (*rest)
		host.nr_slots = parse_slots(rest + 1, place);
	return host;
}

void hosts_add_list(struct hosts *hosts, const char *list, const char *option)
{
	size_t nr_slots = hosts_nr_slots(hosts);

	for (const char *rest = list; rest;) {
		struct word word = word_split(&rest, ",");
		struct host host;

		/* Scripts that build a list leave a comma at its end. */
		if (!word.length)
			continue;
		host = parse_host(format("%.*s", (int)word.length, word.start), option);
		hosts_add(hosts, host.name, host.nr_slots ?: 1);
	}
	if (hosts_nr_slots(hosts) == nr_slots)
		refuse("%s names no host in '%s'", option, list);
}

/* Open MPI allows blanks around the equals sign. Returns the words that follow. */
static char **take_setting(char **words, const char **setting)
{
	*setting = *words++;
	if (*words && **words == '=')
		*setting = format("%s%s", *setting, *words++);
	if (*words && **setting && (*setting)[strlen(*setting) - 1] == '=')
		*setting = format("%s%s", *setting, *words++);
	return words;
}

/* In a host file, a comment needs no blank before it. */
static void cut_comment(char **words)
{
	do {
		char *mark = strchr(*words, '#');

		if (mark) {
			*mark = '\0';
			words[1] = NULL;
		}
	} while (*++words);
}

static void read_host_line(void *context, char **words, const char *place)
{
	const struct host_file *file = context;
	unsigned int most_slots = 1;
	struct host host;

	cut_comment(words);
	host = parse_host(*words++, place);
	while (*words) {
		const char *setting, *value;
		struct word key;

		words = take_setting(words, &setting);
		value = setting;
		key = word_split(&value, "=");
		if (value &&
		    (word_is(key, "slots") || word_is(key, "cpu") || word_is(key, "count")))
			host.nr_slots = parse_slots(value, place);
		else if (value && (word_is(key, "max_slots") || word_is(key, "max-slots")))
			most_slots = parse_slots(value, place);
		else if (value && (word_is(key, "ifhn") || word_is(key, "user")))
			file->hosts->hydra_file = file->path;
		else
			refuse("%s: '%s' is not understood; write one host to a line, as HOST, %s",
			       place, setting, "HOST:SLOTS or HOST slots=SLOTS");
	}
	hosts_add(file->hosts, host.name, host.nr_slots ?: most_slots);
}

void hosts_add_file(struct hosts *hosts, const char *path)
{
	size_t nr_slots = hosts_nr_slots(hosts);

	text_file_read(path, read_host_line, &(struct host_file){ hosts, path });
	if (hosts_nr_slots(hosts) == nr_slots)
		refuse("%s names no host", path);
}

size_t hosts_nr_slots(const struct hosts *hosts)
{
	size_t sum = 0;

	for (size_t i = 0; i < hosts->length; i++)
		sum += hosts->items[i].nr_slots;
	return sum;
}

static bool has_address(const struct sockaddr *socket, int family, const void *address)
{
	const struct sockaddr_in6 *v6 = (const void *)socket;
	const struct sockaddr_in *v4 = (const void *)socket;

	if (!socket || socket->sa_family != family)
		return false;
	return family == AF_INET ? !memcmp(&v4->sin_addr, address, sizeof(v4->sin_addr)) :
				   !memcmp(&v6->sin6_addr, address, sizeof(v6->sin6_addr));
}

static bool is_our_address(const char *name)
{
	int family = is_ipv6(name) ? AF_INET6 : AF_INET;
	struct ifaddrs *interfaces;
	struct in6_addr address;
	bool found = false;

	if (inet_pton(family, name, &address) != 1)
		return false;
	if (family == AF_INET ? address.s6_addr[0] == IN_LOOPBACKNET :
				IN6_IS_ADDR_LOOPBACK(&address))
		return true;
	if (getifaddrs(&interfaces))
		return false;
	for (const struct ifaddrs *each = interfaces; each && !found; each = each->ifa_next)
		found = has_address(each->ifa_addr, family, &address);
	freeifaddrs(interfaces);
	return found;
}

/* Either may have the domain that the other leaves out. */
static bool is_same_name(const char *a, const char *b)
{
	size_t length = strcspn(a, ".");

	if (strchr(a, '.') && strchr(b, '.'))
		return !strcasecmp(a, b);
	return length == strcspn(b, ".") && !strncasecmp(a, b, length);
}

static bool is_local(const char *name)
{
	struct utsname system;

	if (strchr(name, '@'))
		name = strrchr(name, '@') + 1;
	return is_same_name(name, "localhost.localdomain") || is_our_address(name) ||
	       (!uname(&system) && is_same_name(name, system.nodename));
}

const char *hosts_find_remote(const struct hosts *hosts)
{
	for (size_t i = 0; i < hosts->length; i++)
		if (!is_local(hosts->items[i].name))
			return hosts->items[i].name;
	return NULL;
}
