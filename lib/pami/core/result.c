// SPDX-License-Identifier: MIT
/* Error texts and the PAMI results that go with them. */
#include "lib/pami/core/result.h"

#include <errno.h>
#include <string.h>

#include "lib/mu/remote/remote.h"

void error_prefix(const char *call)
{
	error_record("%s: %s", call, error_text());
}

pami_result_t result_of(int err, const char *call)
{
	error_prefix(call);
	if (err == -EINVAL)
		return PAMI_INVAL;
	return err == -ENOMEM ? PAMI_ENOMEM : PAMI_ERROR;
}

pami_result_t lost_task(pami_task_t task, const char *call)
{
	uint32_t state = mu_task_state(task);
	const char *exit_state = "has destroyed its client",
		   *obstacle = mu_remote_unreachable_reason(task);

	if (obstacle)
		return refuse(PAMI_ERROR, call, "task %u cannot be reached: %s", task, obstacle);
	if (state <= MU_TASK_RUNNING && mu_spans_nodes() && mu_remote_is_reported_dead(task))
		exit_state = "has died";
	else if (state == MU_TASK_ABSENT)
		exit_state = "has exited or died";
	else if (state > MU_TASK_RUNNING)
		exit_state = state == MU_TASK_EXITED ? "has exited" : "has died";
	return refuse(PAMI_ERROR, call, "task %u %s", task, exit_state);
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

bool is_likelier_cause(pami_task_t task, int than)
{
	return than < 0 ||
	       (mu_task_state(task) == MU_TASK_DEAD && mu_task_state(than) != MU_TASK_DEAD);
}
