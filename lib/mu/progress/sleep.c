// SPDX-License-Identifier: MIT
#include "lib/mu/progress/sleep.h"

#include <errno.h>
#include <sys/eventfd.h>
#include <unistd.h>

#include "lib/mu/remote/remote.h"
#include "lib/util/cancel.h"
#include "lib/util/error.h"
#include "lib/util/fd.h"

static uint32_t *task_sleepers(void)
{
	return &mu_node.shared->tasks[mu_node.job.local_rank].sleepers;
}

static void empty_relay(const struct mu_unit *unit)
{
	int cancel_state = cancel_disable();
	eventfd_t stale;

	eventfd_read(unit->relay_fd, &stale);
	cancel_restore(cancel_state);
}

static void fill_relay(const struct mu_unit *unit)
{
	int cancel_state = cancel_disable();

	eventfd_write(unit->relay_fd, 1);
	cancel_restore(cancel_state);
}

void mu_arm(struct mu_unit *unit, enum mu_sleeper sleeper)
{
	bool relay = sleeper == MU_WAKE_EVENTFD;

	if (relay)
		empty_relay(unit);
	if (!unit->counted_asleep)
		atomic_add(task_sleepers(), 1);
	unit->counted_asleep = true;
	atomic_or(&unit->pages->control.bell, sleeper);
	/* Pairs with mu_relay(), which must not see this before the bell. */
	smp_store_release(&unit->relay_armed, relay);
	smp_mb(); /* ARM, pairs with mu_wake_unit() and with ANNOUNCE */
}

void mu_disarm(struct mu_unit *unit)
{
	if (!unit->counted_asleep)
		return;
	unit->counted_asleep = false;
	WRITE_ONCE(unit->relay_armed, false);
	atomic_and(&unit->pages->control.bell, ~(MU_BELL_SLEEPER | MU_BELL_OWNER | MU_BELL_RELAY));
	atomic_sub(task_sleepers(), 1);
}

/*
 * A signal does not cut the sleep short, since a brief sleep must last its full time. The loop
 * tests MU_BELL_OWNER, because a communication thread may set MU_BELL_SLEEPER again after a ring.
 */
bool mu_sleep(struct mu_unit *unit, int64_t timeout_ns)
{
	struct mu_bell bell = mu_unit_bell(unit->pages, unit->segment);
	int64_t start = now_ns(), left = timeout_ns;
	uint32_t value;

	while ((value = READ_ONCE(*bell.word)) & MU_BELL_OWNER) {
		if (left <= 0)
			return true;
		mu_bell_wait(bell, value, left);
		left = timeout_ns - (now_ns() - start);
	}
	return false;
}

int mu_relay_fd(struct mu_unit *unit)
{
	if (unit->relay_fd < 0)
		unit->relay_fd = fd_above_stdio(eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK));
	if (unit->relay_fd < 0)
		return fail(-errno, "cannot create an eventfd: %s", strerror(errno));
	return unit->relay_fd;
}

void mu_sleep_close(struct mu_unit *unit)
{
	mu_disarm(unit);
	if (unit->relay_fd >= 0)
		close_nocancel(unit->relay_fd);
}

void mu_relay(struct mu_unit *unit)
{
	/* Pairs with the store-release in mu_arm(). */
	if (smp_load_acquire(&unit->relay_armed) &&
	    !(READ_ONCE(unit->pages->control.bell) & MU_BELL_RELAY) &&
	    xchg(&unit->relay_armed, false))
		fill_relay(unit);
}

/* Ignores the bell: a task may have died between clearing it and waking the sleeper. */
void mu_wake_for_peer_exit(struct mu_unit *unit)
{
	struct mu_bell bell = mu_unit_bell(unit->pages, unit->segment);

	if (unit->spans_nodes) /* other nodes may have sleepers too */
		mu_remote_forward_deaths();
	smp_mb(); /* pairs with ARM: the sleeper sees the exit, or we see the sleeper */
	if (!READ_ONCE(*task_sleepers()))
		return;
	xchg(bell.word, 0);
	mu_node.backing->wake(mu_node.fd, bell);
}
