// SPDX-License-Identifier: MIT
#include "tools/mu-run/grace.h"

#include "lib/util/base.h"
#include "tools/mu-run/report.h"

/* timeout(1) signals its child and then its process group, and systemd adds a SIGHUP. */
enum { COPY_MS = 250 };

void grace_begin(struct grace *grace, int signal, bool is_relayed, int64_t duration_ms)
{
	*grace = (struct grace){ .signal = signal,
				 .start_ms = now_ms(),
				 .was_relayed = is_relayed,
				 .was_direct = !is_relayed };
	grace->end_ms = grace->start_ms + duration_ms;
}

/* A batch system signals every process of the job, so the keeper hears of it in both ways. */
bool grace_is_refused(struct grace *grace, bool is_relayed)
{
	bool *has_come = is_relayed ? &grace->was_relayed : &grace->was_direct;
	bool is_second = *has_come && now_ms() - grace->start_ms >= COPY_MS;

	*has_come = true;
	return is_second;
}

int64_t grace_left_ms(struct grace *grace)
{
	int64_t left_ms = grace->end_ms - now_ms();

	if (left_ms <= 0)
		return 0;
	if (!grace->is_announced)
		report("the tasks have %.0f s more to end; a second signal kills them",
		       (double)left_ms / 1000);
	grace->is_announced = true;
	return left_ms;
}
