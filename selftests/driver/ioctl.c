// SPDX-License-Identifier: MIT
/* The rules that all calls share, and who may create, join and use a job. */
#include <stddef.h>

#include "selftests/driver/process.h"
#include "selftests/driver/unit.h"

#define LAST_TASK_CALL MU_IOCTL_REGION_ATTACH
#define LAST_CALL MU_IOCTL_JOB_INSPECT

union arguments {
	struct {
		__u32 size, flags;
	};
	struct mu_info info;
	struct mu_job_create create;
	struct mu_task_join join;
	struct mu_segment_alloc alloc;
	struct mu_segment_free free;
	struct mu_doorbell doorbell;
	struct mu_wait wait;
	struct mu_wake wake;
	struct mu_region_attach attach;
	struct mu_job_inspect inspect;
	__u8 bytes[128];
};

/* A call that would succeed, and the file to make it on. */
struct sample {
	int fd;
	unsigned long command;
	union arguments args;
};

/* The job lasts as long as the process. */
static struct mu_job_inspect new_job_to_inspect(void)
{
	struct mu_job_create create = { .size = sizeof(create),
					.abi_version = MU_ABI_VERSION,
					.nr_tasks = 1 };

	CHECK_EQ(call(open_device(), MU_IOCTL_JOB_CREATE, &create), 0);
	return (struct mu_job_inspect){ .size = sizeof(struct mu_job_inspect),
					.job_id = create.out_job_id,
					.key = { create.out_key[0], create.out_key[1] } };
}

static struct sample sample_of(unsigned long command)
{
	static struct task task;
	struct sample sample;
	union arguments *args = &sample.args;

	if (!task.unit)
		task = start_task(create_job(1), 0);
	memset(&sample, 0, sizeof(sample));
	sample.fd = task.fd;
	sample.command = command;
	switch (command) {
	case MU_IOCTL_INFO:
		args->size = sizeof(args->info);
		break;
	case MU_IOCTL_JOB_CREATE:
		sample.fd = open_device();
		args->size = sizeof(args->create);
		args->create.abi_version = MU_ABI_VERSION;
		args->create.nr_tasks = 1;
		break;
	case MU_IOCTL_TASK_JOIN:
		sample.fd = create_job(1);
		args->size = sizeof(args->join);
		break;
	case MU_IOCTL_SEGMENT_ALLOC:
		args->size = sizeof(args->alloc);
		args->alloc.segment = ATOMIC(0);
		args->alloc.bytes = PAGE;
		break;
	case MU_IOCTL_SEGMENT_FREE:
		args->size = sizeof(args->free);
		args->free.first = args->free.last = ATOMIC(0);
		break;
	case MU_IOCTL_DOORBELL:
		args->size = sizeof(args->doorbell);
		args->doorbell.segment = UNIT(0);
		break;
	case MU_IOCTL_WAIT:
		args->size = sizeof(args->wait); /* the word at offset 0 is not 0 */
		break;
	case MU_IOCTL_WAKE:
		args->size = sizeof(args->wake);
		break;
	case MU_IOCTL_JOB_INSPECT:
		sample.fd = open_device();
		args->inspect = new_job_to_inspect();
		break;
	default:
		args->size = sizeof(args->attach);
		args->attach.address = ADDRESS(&task);
		args->attach.bytes = 1;
		args->attach.stale_offset = PAGE - sizeof(__u32);
	}
	return sample;
}

static int make(struct sample *sample)
{
	return call(sample->fd, sample->command, &sample->args);
}

static __u32 first_published_size(const struct sample *sample)
{
	if (sample->command == MU_IOCTL_INFO)
		return offsetof(struct mu_info, out_admitted);
	if (sample->command == MU_IOCTL_JOB_CREATE)
		return offsetof(struct mu_job_create, out_key);
	return sample->args.size;
}

TEST(short_arguments_are_refused)
{
	for (unsigned long command = MU_IOCTL_INFO; command <= LAST_CALL; command++) {
		struct sample sample = sample_of(command);
		__u32 size = first_published_size(&sample);

		for (sample.args.size = 0; sample.args.size < size; sample.args.size++)
			CHECK_EQ(make(&sample), -EINVAL);
		CHECK(make(&sample) >= 0);
		for (size_t i = size; i < sizeof(sample.args); i++)
			CHECK_EQ(sample.args.bytes[i], 0);
	}
}

TEST(long_arguments_pass_if_the_excess_is_zero)
{
	for (unsigned long command = MU_IOCTL_INFO; command <= LAST_CALL; command++) {
		struct sample sample = sample_of(command);
		size_t known = sample.args.size;

		sample.args.size = UINT32_MAX;
		CHECK_EQ(make(&sample), -E2BIG);
		sample.args.size = sizeof(sample.args);
		for (size_t i = known; i < sizeof(sample.args); i++) {
			sample.args.bytes[i] = 1;
			CHECK_EQ(make(&sample), -E2BIG);
			sample.args.bytes[i] = 0;
		}
		CHECK(make(&sample) >= 0);
		CHECK_EQ(sample.args.size, sizeof(sample.args));
		for (size_t i = known; i < sizeof(sample.args); i++)
			CHECK_EQ(sample.args.bytes[i], 0);
	}
}

static __u32 known_flags(unsigned long command)
{
	if (command == MU_IOCTL_DOORBELL)
		return MU_DOORBELL_F_CLAIMED;
	if (command == MU_IOCTL_SEGMENT_ALLOC)
		return MU_SEGMENT_F_FINAL;
	return command == MU_IOCTL_REGION_ATTACH ? MU_REGION_F_WRITE | MU_REGION_F_THRIFTY : 0;
}

TEST(unknown_flags_are_refused)
{
	for (unsigned long command = MU_IOCTL_INFO; command <= LAST_CALL; command++) {
		struct sample sample = sample_of(command);

		for (sample.args.flags = 1; sample.args.flags; sample.args.flags <<= 1) {
			if (sample.args.flags & known_flags(command))
				CHECK(make(&sample) >= 0);
			else
				CHECK_EQ(make(&sample), -EOPNOTSUPP);
		}
		CHECK(make(&sample) >= 0);
	}
}

TEST(reserved_fields_must_be_zero)
{
	struct sample joining = sample_of(MU_IOCTL_TASK_JOIN), waiting = sample_of(MU_IOCTL_WAIT);
	struct sample allocating = sample_of(MU_IOCTL_SEGMENT_ALLOC);

	joining.args.join.reserved = waiting.args.wait.reserved = 1;
	allocating.args.alloc.reserved = 1;
	CHECK_EQ(make(&joining), -EOPNOTSUPP);
	CHECK_EQ(make(&waiting), -EOPNOTSUPP);
	CHECK_EQ(make(&allocating), -EOPNOTSUPP);
}

TEST(bad_pointers_fault)
{
	char *page = guarded_pages(PAGE);

	for (unsigned long command = MU_IOCTL_INFO; command <= LAST_CALL; command++) {
		struct sample sample = sample_of(command);
		char *last = page + PAGE - sample.args.size;

		CHECK_EQ(call(sample.fd, command, NULL), -EFAULT);
		memcpy(last + 4, &sample.args, sample.args.size - 4);
		CHECK_EQ(call(sample.fd, command, last + 4), -EFAULT);
		memcpy(last, &sample.args, sample.args.size);
		CHECK(call(sample.fd, command, last) >= 0);
	}
	*(struct mu_info *)page = (struct mu_info){ .size = sizeof(struct mu_info) };
	CHECK_EQ(mprotect(page, PAGE, PROT_READ), 0);
	CHECK_EQ(call(open_device(), MU_IOCTL_INFO, page), -EFAULT);
}

static int make_read_only(const struct sample *sample)
{
	union arguments *args = guarded_pages(PAGE);

	*args = sample->args;
	CHECK_EQ(mprotect(args, PAGE, PROT_READ), 0);
	return call(sample->fd, sample->command, args);
}

TEST(a_call_whose_results_cannot_be_written_makes_nothing)
{
	struct sample creating = sample_of(MU_IOCTL_JOB_CREATE);
	struct sample attaching = sample_of(MU_IOCTL_REGION_ATTACH);
	int next_file = open_device();

	close(next_file);
	CHECK_EQ(make_read_only(&attaching), -EFAULT);
	CHECK_EQ(make(&attaching), next_file);
	CHECK_EQ(make_read_only(&creating), -EFAULT);
	CHECK_EQ(make(&creating), 0);
}

TEST(calls_belong_to_a_kind_of_file)
{
	int fresh = open_device(), job = create_job(1), task = join(job, 0);
	const int files[] = { fresh, job, task };

	for (size_t i = 0; i < COUNT_OF(files); i++) {
		CHECK_EQ(CALL(files[i], MU_IOCTL_INFO, mu_info), 0);
		CHECK_EQ(CALL(files[i], MU_IOCTL_INFO - 1, mu_info), -ENOTTY);
		CHECK_EQ(CALL(files[i], LAST_CALL + 1, mu_info), -ENOTTY);
		CHECK_EQ(CALL(files[i], _IO(MU_IOCTL_TYPE + 1, 0x40), mu_info), -ENOTTY);
	}
	for (unsigned long command = MU_IOCTL_SEGMENT_ALLOC; command <= LAST_TASK_CALL; command++) {
		struct sample sample = sample_of(command);

		CHECK_EQ(call(fresh, command, &sample.args), -ENOTTY);
		CHECK_EQ(call(job, command, &sample.args), -ENOTTY);
	}
	CHECK_EQ(try_join(fresh, 0), -ENOTTY);
	CHECK_EQ(try_join(task, 0), -ENOTTY);
	CHECK_EQ(try_create(task, 1), -ENOTTY);
	CHECK_EQ(try_map(job, 0, PAGE, PROT_READ, MAP_SHARED), -ENODEV);
}

TEST(versions_must_match)
{
	struct sample sample = sample_of(MU_IOCTL_JOB_CREATE);

	CHECK_EQ(driver_info().out_abi_version, MU_ABI_VERSION);
	sample.args.create.abi_version++;
	CHECK_EQ(make(&sample), -EPROTO);
	sample.args.create.abi_version = 0;
	CHECK_EQ(make(&sample), -EPROTO);
}

TEST(a_file_becomes_one_job)
{
	int fd = open_device();

	CHECK_EQ(driver_info().out_max_tasks, MU_MAX_TASKS);
	CHECK_EQ(try_create(fd, 0), -EINVAL);
	CHECK_EQ(try_create(fd, MU_MAX_TASKS + 1), -EINVAL);
	CHECK_EQ(try_create(fd, MU_MAX_TASKS), 0);
	CHECK_EQ(try_create(fd, 1), -EBUSY);
	CHECK_EQ(try_join(fd, MU_MAX_TASKS), -EINVAL);
	CHECK(try_join(fd, MU_MAX_TASKS - 1) >= 0);
}

TEST(the_status_page_describes_the_job)
{
	struct sample sample = sample_of(MU_IOCTL_JOB_CREATE);
	struct mu_status *status;

	sample.args.create.nr_tasks = 2;
	memset(sample.args.create.name, 'x', MU_NAME_BYTES);
	CHECK_EQ(make(&sample), 0);
	CHECK_EQ(prctl(PR_SET_NAME, "joiner"), 0);
	status = map_segment(join(sample.fd, 1), 0, mu_status_bytes(2));
	CHECK_EQ(status->magic, MU_MAGIC);
	CHECK_EQ(status->abi_version, MU_ABI_VERSION);
	CHECK_EQ(status->backing, MU_BACKING_DRIVER);
	CHECK_EQ(status->nr_tasks, 2);
	CHECK(status->job_id);
	CHECK_EQ(status->job_id, sample.args.create.out_job_id);
	CHECK_EQ(strnlen(status->name, MU_NAME_BYTES), MU_NAME_BYTES - 1);
	CHECK_EQ(status->tasks[0].state, MU_TASK_ABSENT);
	CHECK_EQ(status->tasks[1].state, MU_TASK_RUNNING);
	CHECK_EQ(status->tasks[1].pid, getpid());
	CHECK(!strcmp(status->tasks[1].name, "joiner"));
}

TEST(a_task_number_is_used_once)
{
	int job = create_job(2), task = join(job, 0);
	struct mu_status *status = map_segment(join(job, 1), 0, PAGE);

	CHECK_EQ(fcntl(task, F_GETFD), FD_CLOEXEC);
	if (in_child()) {
		CHECK_EQ(try_join(job, 0), -EBUSY);
		_exit(0);
	}
	CHECK_EQ(status->tasks[0].state, MU_TASK_RUNNING);
	close(task);
	status->tasks[0].state = MU_TASK_ABSENT; /* not to be believed */
	CHECK_EQ(try_join(job, 0), -EBUSY);
}

TEST(another_user_may_not_join)
{
	int job = create_job(2), theirs = open_device();

	if (in_child()) {
		CHECK_EQ(seteuid(OTHER_USER), 0);
		CHECK_EQ(try_join(job, 0), -EPERM);
		CHECK_EQ(seteuid(0), 0);
		become(OTHER_USER);
		CHECK_EQ(try_join(job, 0), -EPERM);
		CHECK_EQ(try_create(theirs, 2), 0);
		join(theirs, 0);
		_exit(0);
	}
	CHECK_EQ(try_join(theirs, 1), -EPERM);
	join(job, 0);
}

static void expect_refusals(int task)
{
	for (unsigned long command = MU_IOCTL_SEGMENT_ALLOC; command <= LAST_TASK_CALL; command++) {
		struct sample sample = sample_of(command);

		CHECK_EQ(call(task, command, &sample.args), -EPERM);
	}
	CHECK_EQ(try_map(task, 0, PAGE, PROT_READ, MAP_SHARED), -EPERM);
}

TEST(a_task_file_serves_only_its_process)
{
	int task = join(create_job(1), 0);

	if (in_child()) {
		expect_refusals(task);
		_exit(0);
	}
	CHECK_EQ(try_map(task, 0, PAGE, PROT_READ, MAP_SHARED), 0);
}

TEST(a_task_that_changes_its_user_keeps_its_pages_and_loses_the_others_memory)
{
	int task = sample_of(MU_IOCTL_INFO).fd;

	become(OTHER_USER);
	for (unsigned long command = MU_IOCTL_SEGMENT_ALLOC; command <= LAST_TASK_CALL; command++) {
		struct sample sample = sample_of(command);
		bool reaches = command == MU_IOCTL_DOORBELL || command == MU_IOCTL_REGION_ATTACH;

		CHECK_EQ(make(&sample), reaches ? -EPERM : 0);
	}
	CHECK_EQ(try_map(task, 0, PAGE, PROT_READ, MAP_SHARED), 0);
}

TEST(only_its_key_opens_a_job_and_only_for_reading)
{
	struct sample sample = sample_of(MU_IOCTL_JOB_INSPECT);
	struct mu_job_inspect other = new_job_to_inspect();
	struct mu_status status;
	int fd = make(&sample);

	CHECK_EQ(fcntl(fd, F_GETFD), FD_CLOEXEC);
	CHECK_EQ(pread(fd, &status, sizeof(status), 0), sizeof(status));
	CHECK_EQ(status.job_id, sample.args.inspect.job_id);
	CHECK(!status.key[0] && !status.key[1]);
	CHECK(lseek(fd, PAGE, SEEK_DATA) < 0 && errno == ENXIO);
	CHECK(write(fd, &status, 1) < 0 && try_map(fd, 0, PAGE, PROT_READ, MAP_SHARED) < 0);
	other.job_id = sample.args.inspect.job_id;
	CHECK_EQ(call(sample.fd, MU_IOCTL_JOB_INSPECT, &other), -ENOENT);
	for (int bit = 0; bit < 64 * MU_KEY_WORDS; bit++) {
		other = sample.args.inspect;
		other.key[bit / 64] ^= 1ULL << bit % 64;
		CHECK_EQ(call(sample.fd, MU_IOCTL_JOB_INSPECT, &other), -ENOENT);
	}
}

TEST_HARNESS_MAIN
