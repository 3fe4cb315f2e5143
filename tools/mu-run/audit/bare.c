// SPDX-License-Identifier: MIT
#include "tools/mu-run/audit/bare.h"

void text_add_bytes(struct text *text, const char *bytes, size_t length)
{
	for (size_t i = 0; i < length && bytes[i] && text->length + 1 < sizeof(text->bytes); i++)
		text->bytes[text->length++] = bytes[i];
	text->bytes[text->length] = '\0';
}

void text_add(struct text *text, const char *string)
{
	text_add_bytes(text, string, sizeof(text->bytes));
}

void text_add_number(struct text *text, size_t number)
{
	size_t unit = 1;

	while (number / unit >= 10)
		unit *= 10;
	for (; unit; unit /= 10)
		text_add_bytes(text, &"0123456789"[number / unit % 10], 1);
}

const char *after_prefix(const char *string, const char *prefix)
{
	while (*prefix)
		if (*string++ != *prefix++)
			return NULL;
	return string;
}

const char *find_part(const char *string, const char *part)
{
	for (; *string; string++)
		if (after_prefix(string, part))
			return string;
	return NULL;
}

const char *find_value(char *const *environment, const char *prefix)
{
	for (; *environment; environment++)
		if (after_prefix(*environment, prefix))
			return after_prefix(*environment, prefix);
	return "";
}

long bare_syscall(long number, long first, long second, long third, long fourth)
{
#if defined(__x86_64__)
	register long r10 __asm__("r10") = fourth;

	__asm__ volatile("syscall"
			 : "+a"(number)
			 : "D"(first), "S"(second), "d"(third), "r"(r10)
			 : "rcx", "r11", "memory");
	return number;
#elif defined(__aarch64__)
	register long x8 __asm__("x8") = number, x0 __asm__("x0") = first;
	register long x1 __asm__("x1") = second, x2 __asm__("x2") = third,
			 x3 __asm__("x3") = fourth;

	__asm__ volatile("svc 0" : "+r"(x0) : "r"(x8), "r"(x1), "r"(x2), "r"(x3) : "memory");
	return x0;
#elif defined(__powerpc64__)
	register long r0 __asm__("r0") = number, r3 __asm__("r3") = first;
	register long r4 __asm__("r4") = second, r5 __asm__("r5") = third,
			 r6 __asm__("r6") = fourth;

	__asm__ volatile("sc; bns+ 1f; neg %1, %1; 1:"
			 : "+r"(r0), "+r"(r3), "+r"(r4), "+r"(r5), "+r"(r6)
			 :
			 : "r7", "r8", "r9", "r10", "r11", "r12", "cr0", "ctr", "xer", "memory");
	return r3;
#else
#error "bare_syscall() does not know this machine's system calls"
#endif
}
