// SPDX-License-Identifier: MIT
/* Error reporting. Nearly every error in ARMCI ends the job. */
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

#include "lib/armci/process.h"
#include "lib/pami/private.h"
#include "lib/util/cancel.h"

#define TEXT_BYTES   512
#define PREFIX_BYTES 64

struct error_line {
	char text[PREFIX_BYTES + TEXT_BYTES];
};

static struct error_line format_line(const char *text)
{
	struct error_line line;

	if (process.peers)
		snprintf(line.text, sizeof(line.text), "process %d: %s: %s", process.me,
			 this_thread.call, text);
	else
		snprintf(line.text, sizeof(line.text), "%s: %s", this_thread.call, text);
	return line;
}

/* With @after_loss, the launcher gets time to name a task that died, and to take its status. */
static _Noreturn void end_job(int code, bool after_loss, const char *text)
{
	softmu_abort(code, after_loss && process.nr_procs > 1, format_line(text).text);
}

void die(const char *format, ...)
{
	char text[TEXT_BYTES];
	va_list arguments;

	va_start(arguments, format);
	vsnprintf(text, sizeof(text), format, arguments);
	va_end(arguments);
	end_job(1, false, text);
}

void die_of_peer_exit(pami_task_t task)
{
	char text[TEXT_BYTES];

	snprintf(text, sizeof(text), "task %u has left", task);
	end_job(1, true, text);
}

void die_of_peer_failure(void)
{
	char text[TEXT_BYTES] = "";

	PAMI_Error_text(text, sizeof(text));
	end_job(1, true, strstr(text, "task ") ?: text);
}

void print_pami_error(void)
{
	int cancel_state = cancel_disable(); /* the other members of a group may wait for us */
	char text[TEXT_BYTES] = "";

	PAMI_Error_text(text, sizeof(text));
	fprintf(stderr, "softmu: %s\n", format_line(text).text);
	cancel_restore(cancel_state);
}

void die_of_pami(void)
{
	char text[TEXT_BYTES] = "";

	PAMI_Error_text(text, sizeof(text));
	end_job(1, true, text);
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
	char text[TEXT_BYTES];

	this_thread.call = __func__;
	snprintf(text, sizeof(text), "%s (%d)", message ?: "", code);
	end_job(code, false, text);
}

void armci_msg_abort(int code)
{
	char text[TEXT_BYTES];

	this_thread.call = __func__;
	snprintf(text, sizeof(text), "code %d", code);
	end_job(code, false, text);
}
