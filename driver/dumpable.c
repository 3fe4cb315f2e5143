// SPDX-License-Identifier: GPL-2.0
#include <linux/sched.h>
#include <linux/sched/coredump.h>
#include <linux/sched/signal.h>
#include <linux/sched/task.h>

#include "driver/dumpable.h"

#ifdef HAVE_EXEC_STATE
#include <linux/sched/exec_state.h>

/*
 * The flag is in a structure that all users of an address space share. A module can take no
 * reference to it, so it asks one of those users. A kernel thread only borrows an address space.
 */
static int check_thread(struct task_struct *thread, struct mm_struct *mm)
{
	int err = -ESRCH;

	if (READ_ONCE(thread->mm) != mm || thread->flags & PF_KTHREAD)
		return err;
	/* execve() replaces the address space and the flag together under this lock. */
	task_lock(thread);
	if (thread->mm == mm) {
		struct task_exec_state *state = rcu_dereference(thread->exec_state);

		err = READ_ONCE(state->dumpable) == TASK_DUMPABLE_OWNER ? 0 : -EPERM;
	}
	task_unlock(thread);
	return err;
}

/* The main thread may have exited before the others. */
static int check_process(struct task_struct *process, struct mm_struct *mm)
{
	struct task_struct *thread;

	for_each_thread(process, thread) {
		int err = check_thread(thread, mm);

		if (err != -ESRCH)
			return err;
	}
	return -ESRCH;
}

/* With CLONE_VM, an address space outlives its process in another. */
static int check_any_process(struct mm_struct *mm)
{
	struct task_struct *process;

	for_each_process(process) {
		int err = check_process(process, mm);

		if (err != -ESRCH)
			return err;
	}
	return -ESRCH;
}

int mu_check_dumpable(struct mm_struct *mm, struct pid *pid)
{
	struct task_struct *process;
	int err;

	rcu_read_lock();
	process = pid_task(pid, PIDTYPE_TGID);
	err = process ? check_process(process, mm) : -ESRCH;
	if (err == -ESRCH)
		err = check_any_process(mm);
	rcu_read_unlock();
	return err;
}
#else
int mu_check_dumpable(struct mm_struct *mm, struct pid *pid)
{
	return get_dumpable(mm) == SUID_DUMP_USER ? 0 : -EPERM;
}
#endif
