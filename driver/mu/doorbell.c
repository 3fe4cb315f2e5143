// SPDX-License-Identifier: GPL-2.0
/*
 * The doorbell: executes an injection FIFO in the caller's own time. softmu/descriptor.h has the
 * protocol, and names its barriers. A descriptor is copied once, and only the copy is used.
 */
#include <linux/sched/mm.h>
#include <linux/sched/signal.h>
#include <linux/slab.h>
#include <linux/uaccess.h>

#include "driver/mu/doorbell.h"
#include "driver/mu/memory.h"
#include "driver/mu/unit.h"
#include "driver/mu/wake.h"
#include "driver/trace.h"

/* One call. */
struct ringing {
	struct mu_job *job;
	struct mu_segment *unit;
	struct mu_sender *sender;
};

/* One end of a descriptor. */
struct end {
	u32 endpoint;
	struct mm_struct *mm; /* NULL where only its FIFO is needed */
};

static bool is_zero(const void *start, size_t bytes)
{
	return !memchr_inv(start, 0, bytes);
}

static int check_packet(const struct mu_memory_fifo *packet)
{
	if (packet->reserved0 || !is_zero(packet->reserved1, sizeof(packet->reserved1)))
		return -EOPNOTSUPP;
	/* Lanes are opened and closed by those who write to them. */
	if (packet->packet_kind != MU_PACKET_MESSAGE && packet->packet_kind < MU_PACKET_USER)
		return -EINVAL;
	return packet->header_bytes + packet->data_bytes > MU_PACKET_MAX_BYTES ? -EINVAL : 0;
}

static int check_descriptor(const struct mu_job *job, const struct mu_descriptor *descriptor)
{
	const struct mu_remote_get *get = &descriptor->get;

	if (descriptor->flags || descriptor->reserved)
		return -EOPNOTSUPP;
	if (mu_endpoint_task(descriptor->dest) >= job->nr_tasks ||
	    mu_endpoint_index(descriptor->dest) >= MU_MAX_UNITS)
		return -EINVAL;
	switch (descriptor->kind) {
	case MU_DESCRIPTOR_MEMORY_FIFO:
		return check_packet(&descriptor->packet);
	case MU_DESCRIPTOR_DIRECT_PUT:
		return 0;
	case MU_DESCRIPTOR_REMOTE_GET:
		if (get->reserved0 || !is_zero(get->reserved1, sizeof(get->reserved1)))
			return -EOPNOTSUPP;
		return get->count > MU_REMOTE_GET_MAX ? -EINVAL : 0;
	default:
		return -EOPNOTSUPP;
	}
}

static struct mu_segment *get_unit(const struct ringing *ringing, u32 endpoint)
{
	return mu_segment_get(ringing->job,
			      mu_unit_segment(mu_segment_domain(ringing->unit->number), endpoint));
}

/* The counter's task may be asleep on its unit's bell. */
static int count_down(const struct ringing *ringing, struct end at, u64 counter, u64 amount)
{
	int err = mu_memory_count_down(at.mm, counter, amount);
	struct mu_segment *unit = counter && !err ? get_unit(ringing, at.endpoint) : NULL;

	if (unit) {
		mu_ring_unit(ringing->job, unit);
		mu_segment_put(unit);
	}
	return err;
}

static int deliver(const struct ringing *ringing, u32 dest, const struct mu_packet *packet)
{
	struct mu_segment *unit;
	int err;

	/* Its FIFO would fill, and then block the caller's for good. */
	if (READ_ONCE(mu_job_member(ringing->job, mu_endpoint_task(dest))->state) > MU_TASK_RUNNING)
		return -ESRCH;
	unit = get_unit(ringing, dest);
	if (!unit)
		return -ENOENT;
	err = mu_unit_deliver(unit, packet, &ringing->sender->intent);
	if (!err)
		mu_ring_unit(ringing->job, unit);
	mu_segment_put(unit);
	return err;
}

/* The payload is read first: a slot that is reserved must be published, and a read can fail. */
static int execute_packet(const struct ringing *ringing, struct end source, struct end dest,
			  const struct mu_memory_fifo *from)
{
	u8 *payload = kmalloc(from->header_bytes + from->data_bytes + 1, GFP_KERNEL_ACCOUNT);
	struct mu_packet packet = {
		.label = { .kind = from->packet_kind,
			   .dispatch = from->dispatch,
			   .header_bytes = from->header_bytes,
			   .data_bytes = from->data_bytes },
		.origin = source.endpoint,
	};
	int err;

	if (!payload)
		return -ENOMEM;
	packet.header = payload;
	packet.data = payload + from->header_bytes;
	err = mu_memory_read(payload, source.mm, from->header, from->header_bytes);
	if (!err)
		err = mu_memory_read(payload + from->header_bytes, source.mm, from->data,
				     from->data_bytes);
	if (!err)
		err = deliver(ringing, dest.endpoint, &packet);
	kfree(payload);
	return err;
}

static int execute_put(const struct ringing *ringing, struct end source, struct end dest,
		       const struct mu_descriptor *descriptor)
{
	const struct mu_direct_put *put = &descriptor->put;
	u64 *copied = &ringing->sender->copied[MU_PATH_DOORBELL];
	int err = mu_memory_copy(dest.mm, put->target, source.mm, put->source, put->bytes);

	if (err)
		return err;
	WRITE_ONCE(*copied, READ_ONCE(*copied) + put->bytes);
	/* The ack comes last, since a program may take it to free all three. */
	err = count_down(ringing, source, descriptor->sent_counter, 1);
	if (!err)
		err = count_down(ringing, dest, put->reception_counter, put->bytes);
	return err ? err : count_down(ringing, source, put->ack_counter, 1);
}

/* A packet or a put, of the caller's own or from a remote get. */
static int execute_transfer(const struct ringing *ringing, struct end source, struct end dest,
			    const struct mu_descriptor *descriptor)
{
	int err;

	if (descriptor->kind == MU_DESCRIPTOR_DIRECT_PUT)
		return execute_put(ringing, source, dest, descriptor);
	err = execute_packet(ringing, source, dest, &descriptor->packet);
	return err ? err : count_down(ringing, source, descriptor->sent_counter, 1);
}

/* The descriptors are executed here and now: the other task's FIFO would wait for its claim. */
static int execute_get(const struct ringing *ringing, struct end caller, struct end other,
		       struct mu_remote_get *get)
{
	struct mu_descriptor wanted;
	int err;

	for (; get->count; get->count--, get->descriptors += sizeof(wanted)) {
		if (copy_from_user(&wanted, u64_to_user_ptr(get->descriptors), sizeof(wanted)))
			return -EFAULT;
		err = check_descriptor(ringing->job, &wanted);
		if (err)
			return err;
		if (wanted.kind == MU_DESCRIPTOR_REMOTE_GET ||
		    mu_endpoint_task(wanted.dest) != mu_endpoint_task(caller.endpoint))
			return -EINVAL;
		err = execute_transfer(ringing, other, (struct end){ wanted.dest, caller.mm },
				       &wanted);
		if (err)
			return err;
	}
	return 0;
}

static int execute(const struct ringing *ringing, struct mu_descriptor *descriptor)
{
	struct end caller = { mu_unit_endpoint(ringing->unit->number), current->mm };
	struct end other = { descriptor->dest, NULL };
	int err = check_descriptor(ringing->job, descriptor);

	if (err)
		return err;
	if (descriptor->kind == MU_DESCRIPTOR_MEMORY_FIFO)
		return execute_transfer(ringing, caller, other, descriptor);
	other.mm = mu_task_get_mm(ringing->job, mu_endpoint_task(other.endpoint));
	if (IS_ERR(other.mm))
		return PTR_ERR(other.mm);
	if (descriptor->kind == MU_DESCRIPTOR_DIRECT_PUT) {
		err = execute_transfer(ringing, caller, other, descriptor);
	} else {
		err = execute_get(ringing, caller, other, &descriptor->get);
		if (!err)
			err = count_down(ringing, caller, descriptor->sent_counter, 1);
	}
	mmput(other.mm);
	return err;
}

/* Returns 0 if the descriptor at @head was executed, and -EAGAIN if it has to stay. */
static int run_one(const struct ringing *ringing, u32 head)
{
	struct mu_unit_pages *pages = mu_unit_pages(ringing->unit);
	struct mu_descriptor *slot = &pages->descriptors[head % MU_INJECTION_SLOTS];
	struct mu_injection *fifo = &pages->control.injection;
	struct mu_descriptor descriptor;
	u64 *tally;
	int err;

	memcpy(&descriptor, slot, sizeof(descriptor));
	barrier(); /* the compiler may not go back to the slot for a field */
	err = execute(ringing, &descriptor);
	if (err == -EAGAIN) {
		if (descriptor.kind == MU_DESCRIPTOR_REMOTE_GET)
			slot->get = descriptor.get;
		return err;
	}
	tally = err ? &fifo->failed : &fifo->executed;
	WRITE_ONCE(*tally, READ_ONCE(*tally) + 1);
	/* RETIRE, pairs with the producer's SPACE. */
	smp_store_release(&fifo->head, head + 1);
	return err;
}

static int run_fifo(const struct ringing *ringing, u32 limit)
{
	struct mu_injection *fifo = &mu_unit_pages(ringing->unit)->control.injection;
	u32 head, count;
	int err = 0;

	head = READ_ONCE(fifo->head);
	/* FETCH, pairs with the producer's INJECT. */
	count = smp_load_acquire(&fifo->tail) - head;
	if (count > MU_INJECTION_SLOTS)
		err = -EINVAL;
	if (limit)
		count = min(count, limit);
	for (; count && !err; count--) {
		err = run_one(ringing, head++);
		/* With no limit to count afresh, the call can start over after a signal. */
		if (!err && count > 1 && signal_pending(current) &&
		    (!limit || fatal_signal_pending(current)))
			err = -ERESTARTNOINTR;
		cond_resched();
	}
	return err;
}

static int claim_and_run(const struct ringing *ringing, u32 limit)
{
	struct mu_injection *fifo = &mu_unit_pages(ringing->unit)->control.injection;
	int err;

	/* CLAIM, pairs with UNCLAIM. */
	if (cmpxchg(&fifo->claim, MU_CLAIM_FREE, MU_CLAIM_DRIVER) != MU_CLAIM_FREE)
		return -EBUSY;
	err = run_fifo(ringing, limit);
	/* UNCLAIM, pairs with CLAIM. */
	smp_store_release(&fifo->claim, MU_CLAIM_FREE);
	return err;
}

int mu_doorbell_ioctl(struct mu_task *task, void *args)
{
	const struct mu_doorbell *doorbell = args;
	struct ringing ringing = { .job = task->job };
	int err;

	if (mu_segment_type(doorbell->segment) != MU_SEGMENT_UNIT)
		return -EINVAL;
	if (mu_endpoint_task(mu_unit_endpoint(doorbell->segment)) != task->number)
		return -EPERM;
	ringing.unit = mu_segment_get(task->job, doorbell->segment);
	if (!ringing.unit)
		return -ENOENT;
	ringing.sender = &mu_unit_pages(ringing.unit)->control.senders[MU_ROLE_EXECUTOR];
	if (doorbell->flags & MU_DOORBELL_F_CLAIMED)
		err = run_fifo(&ringing, doorbell->limit);
	else
		err = claim_and_run(&ringing, doorbell->limit);
	trace_mu_doorbell(task, mu_segment_offset(doorbell->segment), err);
	mu_segment_put(ringing.unit);
	return err;
}
