// SPDX-License-Identifier: MIT
#include "lib/pami/core/result.h"

#include <errno.h>
#include <string.h>

#include "lib/mu/remote/remote.h"

void blame(const char *call)
{
	error_record("%s: %s", call, error_text());
}

pami_result_t result_of(int err, const char *call)
{
	blame(call);
	if (err == -EINVAL)
		return PAMI_INVAL;
	return err == -ENOMEM ? PAMI_ENOMEM : PAMI_ERROR;
}

pami_result_t lost_task(pami_task_t task, const char *call)
{
	uint32_t state = mu_task_state(task);
	const char *fate = "has destroyed its client", *obstacle = mu_remote_obstacle(task);

	if (obstacle)
		return refuse(PAMI_ERROR, call, "task %u cannot be reached: %s", task, obstacle);
	if (state <= MU_TASK_RUNNING && mu_spans_nodes() && mu_remote_is_said_dead(task))
		fate = "has died";
	else if (state == MU_TASK_ABSENT)
		fate = "has exited or died";
	else if (state > MU_TASK_RUNNING)
		fate = state == MU_TASK_EXITED ? "has exited" : "has died";
	return refuse(PAMI_ERROR, call, "task %u %s", task, fate);
}

size_t PAMI_Error_text(char *string, size_t length)
{
	size_t written;

	if (!string || !length)
		return 0;
	written = strnlen(error_text(), length - 1);
	memcpy(string, error_text(), written);
	string[written] = '\0';
	return written;
}

bool is_more_to_blame(pami_task_t task, int than)
{
	return than < 0 ||
	       (mu_task_state(task) == MU_TASK_DEAD && mu_task_state(than) != MU_TASK_DEAD);
}
