// SPDX-License-Identifier: MIT
/* ARMCI's errors end the process. */
#include <stdarg.h>
#include <stdio.h>
#include <unistd.h>

#include "lib/armci/process.h"

#define TEXT_BYTES 512

static void __attribute__((format(printf, 1, 0))) print(const char *format, va_list arguments)
{
	char text[TEXT_BYTES];

	vsnprintf(text, sizeof(text), format, arguments);
	if (process.peers)
		fprintf(stderr, "softmu: process %d: %s: %s\n", process.me, this_thread.call, text);
	else
		fprintf(stderr, "softmu: %s: %s\n", this_thread.call, text);
}

static void __attribute__((format(printf, 1, 2))) complain(const char *format, ...)
{
	va_list arguments;

	va_start(arguments, format);
	print(format, arguments);
	va_end(arguments);
}

/* Leaving as a dead task, with no draining, is what makes the launcher end the others. */
static _Noreturn void leave(int code)
{
	fflush(NULL);
	/* An exit status has eight bits, and an error must not look like success. */
	_exit((code & 0xff) ?: 1);
}

void die(const char *format, ...)
{
	va_list arguments;

	va_start(arguments, format);
	print(format, arguments);
	va_end(arguments);
	leave(1);
}

/* We may know of a loss before the launcher does, which should name that and then end us. */
static _Noreturn void leave_after_launcher(void)
{
	fflush(NULL);
	if (process.nr_procs > 1)
		nap_ns(NSEC_PER_SEC);
	leave(1);
}

void die_of_loss(pami_task_t task, const char *fate)
{
	complain("task %u has %s", task, fate);
	leave_after_launcher();
}

void complain_of_pami(void)
{
	char text[TEXT_BYTES] = "";

	PAMI_Error_text(text, sizeof(text));
	complain("%s", text);
}

void die_of_pami(void)
{
	complain_of_pami();
	leave_after_launcher();
}

void *allocate(size_t count, size_t size)
{
	void *memory = calloc(count ?: 1, size);

	if (!memory)
		die("out of memory");
	return memory;
}

void ARMCI_Error(const char *message, int code)
{
	this_thread.call = __func__;
	complain("%s (%d)", message ?: "", code);
	leave(code);
}

void armci_msg_abort(int code)
{
	this_thread.call = __func__;
	complain("code %d", code);
	leave(code);
}
