// SPDX-License-Identifier: MIT
/*
 * The Messaging Unit with no library: only the uapi headers, and /dev/softmu.
 *
 * Task 0 puts a text into task 1's memory and sends it a packet, which wakes it from poll().
 * When task 1 has answered, task 0 gets a text from its memory. Since task 1 is a fork of task 0,
 * each knows the other's addresses; unrelated programs would send them in a packet.
 */
#include <err.h>
#include <fcntl.h>
#include <poll.h>
#include <stdint.h>
#include <stdio.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include <softmu/ioctl.h>

static char inbox[32], outbox[32];
static uint64_t bytes_to_come = sizeof(inbox); /* a reception counter */

static unsigned int me;
static int task_file;
static struct mu_unit_pages *unit;

static int must(int result, const char *what)
{
	if (result < 0)
		err(1, "%s", what);
	return result;
}

static int create_job(void)
{
	struct mu_job_create create = {
		.size = sizeof(create),
		.abi_version = MU_ABI_VERSION,
		.nr_tasks = 2,
		.name = "doorbell",
	};
	int job = must(open(MU_DEVICE_PATH, O_RDWR), MU_DEVICE_PATH);

	must(ioctl(job, MU_IOCTL_JOB_CREATE, &create), "create");
	return job;
}

static __u32 segment_of(unsigned int task)
{
	return mu_unit_segment(0, mu_endpoint(task, 0));
}

static void join_job(int job)
{
	struct mu_task_join join = { .size = sizeof(join), .task = me };
	struct mu_segment_alloc alloc = { .size = sizeof(alloc), .bytes = sizeof(*unit) };

	task_file = must(ioctl(job, MU_IOCTL_TASK_JOIN, &join), "join");
	/* Whoever comes first makes both units, so a packet need not wait for its receiver. */
	for (unsigned int task = 0; task < 2; task++) {
		alloc.segment = segment_of(task);
		must(ioctl(task_file, MU_IOCTL_SEGMENT_ALLOC, &alloc), "allocate");
	}
	unit = mmap(NULL, sizeof(*unit), PROT_READ | PROT_WRITE, MAP_SHARED, task_file,
		    mu_segment_offset(segment_of(me)));
	if (unit == MAP_FAILED)
		err(1, "mmap");
}

/* The doorbell empties the injection FIFO each time, so there is always room. */
static void execute(struct mu_descriptor descriptor)
{
	struct mu_doorbell doorbell = { .size = sizeof(doorbell), .segment = segment_of(me) };
	struct mu_injection *fifo = &unit->control.injection;

	unit->descriptors[fifo->tail % MU_INJECTION_SLOTS] = descriptor;
	__atomic_store_n(&fifo->tail, fifo->tail + 1, __ATOMIC_RELEASE);
	must(ioctl(task_file, MU_IOCTL_DOORBELL, &doorbell), "doorbell");
}

static void send_word(const char *word)
{
	execute((struct mu_descriptor){
		.kind = MU_DESCRIPTOR_MEMORY_FIFO,
		.dest = mu_endpoint(!me, 0),
		.packet = { .data = (uintptr_t)word, .data_bytes = strlen(word) + 1 },
	});
}

/* For packets that fit their slot. softmu/fifo.h says where longer ones spill. */
static struct mu_slot receive(void)
{
	union mu_position *head = &unit->control.rings[MU_FIFO_RECEPTION].head, next = *head;
	struct mu_slot *slot = &unit->slots[MU_FIFO_RECEPTION][next.slot % MU_FIFO_SLOTS], copy;
	struct pollfd file = { .fd = task_file, .events = POLLIN | POLLPRI };

	for (;;) {
		union mu_label label = { __atomic_load_n(&slot->label.word, __ATOMIC_ACQUIRE) };

		if (label.stamp == mu_stamp(next.slot))
			break;
		if (file.revents & POLLPRI)
			errx(1, "the other task has died");
		must(poll(&file, 1, -1), "poll");
	}
	copy = *slot;
	next.slot++;
	__atomic_store_n(&head->word, next.word, __ATOMIC_RELEASE);
	return copy;
}

/* From the outbox of whoever executes this, to the inbox of @task. */
static struct mu_descriptor put_to(unsigned int task)
{
	return (struct mu_descriptor){
		.kind = MU_DESCRIPTOR_DIRECT_PUT,
		.dest = mu_endpoint(task, 0),
		.put = { .source = (uintptr_t)outbox,
			 .target = (uintptr_t)inbox,
			 .bytes = sizeof(inbox),
			 .reception_counter = (uintptr_t)&bytes_to_come },
	};
}

static void report(struct mu_slot packet)
{
	unsigned long left = __atomic_load_n(&bytes_to_come, __ATOMIC_ACQUIRE);

	printf("task %u: packet \"%s\" from task %u; inbox \"%s\", %lu bytes to come\n", me,
	       (char *)packet.body, mu_endpoint_task(packet.origin), inbox, left);
	fflush(stdout);
}

static void run_task_0(void)
{
	struct mu_descriptor put_to_me = put_to(0);
	struct mu_slot answer;

	snprintf(outbox, sizeof(outbox), "put by task 0");
	receive(); /* a put needs its target to have joined */
	execute(put_to(1));
	send_word("look");
	answer = receive();
	/* A remote get is a descriptor that the other task executes as its own. */
	execute((struct mu_descriptor){
		.kind = MU_DESCRIPTOR_REMOTE_GET,
		.dest = mu_endpoint(1, 0),
		.get = { .descriptors = (uintptr_t)&put_to_me, .count = 1 },
	});
	report(answer);
	send_word("bye");
}

static void run_task_1(void)
{
	snprintf(outbox, sizeof(outbox), "got from task 1");
	send_word("ready");
	report(receive());
	send_word("done");
	receive(); /* our memory must last until task 0 has read it */
}

int main(void)
{
	int job = create_job(), status;

	me = !must(fork(), "fork");
	join_job(job);
	if (me) {
		run_task_1();
		return 0;
	}
	run_task_0();
	must(wait(&status), "wait");
	return status != 0;
}
