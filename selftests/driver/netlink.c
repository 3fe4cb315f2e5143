// SPDX-License-Identifier: MIT
/* Netlink's dumps and events, and who may see them. */
#include <sched.h>

#include "selftests/driver/netlink.h"
#include "selftests/driver/pair.h"

#define NUMBER(index, name) (messages[index].number[MU_NL_ATTR_##name])
#define TEXT(index, name)   (messages[index].text[MU_NL_ATTR_##name])

static int open_as(uid_t user)
{
	int sock;

	CHECK_EQ(seteuid(user), 0);
	sock = open_netlink();
	CHECK_EQ(seteuid(0), 0);
	return sock;
}

static int subscriber_as(uid_t user)
{
	int sock = open_as(user);

	CHECK_EQ(subscribe(sock), 0);
	return sock;
}

static int create_job_as(uid_t user, __u32 nr_tasks)
{
	int fd;

	CHECK_EQ(seteuid(user), 0);
	fd = create_job(nr_tasks);
	CHECK_EQ(seteuid(0), 0);
	return fd;
}

TEST(jobs_and_tasks_are_dumped)
{
	int sock = open_netlink();

	CHECK_EQ(prctl(PR_SET_NAME, "lister"), 0);
	start_pair();
	CHECK_EQ(get_jobs(sock), 1);
	CHECK_EQ(NUMBER(0, JOB_ID), self.status->job_id);
	CHECK_EQ(NUMBER(0, NR_TASKS), 3);
	CHECK_EQ(NUMBER(0, SHARED_BYTES), mu_status_bytes(3) + 2 * UNIT_BYTES);
	CHECK(!strcmp(TEXT(0, JOB_NAME), "test"));

	kill_peer(peer);
	/* The driver's own record counts, not the job's pages. */
	memset(self.status->tasks, 0xff, 3 * sizeof(self.status->tasks[0]));
	CHECK_EQ(get_tasks(sock, self.status->job_id), 3);
	CHECK_EQ(NUMBER(0, STATE), MU_TASK_RUNNING);
	CHECK_EQ(NUMBER(0, PID), getpid());
	CHECK(!strcmp(TEXT(0, TASK_NAME), "lister"));
	CHECK_EQ(NUMBER(1, STATE), MU_TASK_DEAD);
	CHECK_EQ(NUMBER(2, STATE), MU_TASK_ABSENT);
	CHECK(!messages[2].has[MU_NL_ATTR_PID]);
}

static void forge_counters(struct mu_unit_control *control)
{
	for (int fifo = 0; fifo < MU_NR_FIFOS; fifo++) {
		control->rings[fifo].packets = 1 + fifo;
		control->rings[fifo].bytes = 100 + fifo;
		control->rings[fifo].stalls = 1;
	}
	for (int path = 0; path < MU_NR_PATHS; path++) {
		control->senders[MU_ROLE_OWNER].copied[path] = 1000 + path;
		control->senders[MU_ROLE_EXECUTOR].copied[path] = 1ULL << 40;
	}
	control->injection.backlog = 7;
	control->rings[MU_FIFO_RECEPTION].tail.slot = MU_FIFO_SLOTS / 4;
}

TEST(counters_are_summed_over_units)
{
	int sock = open_netlink();
	struct mu_unit_pages *second;

	self = start_task(create_job(2), 1);
	second = use_segment(self.fd, mu_unit_segment(9, mu_endpoint(1, 5)), UNIT_BYTES);
	forge_counters(&self.unit->control);
	forge_counters(&second->control);
	CHECK_EQ(get_tasks(sock, self.status->job_id), 2);
	CHECK_EQ(NUMBER(0, FIFO_PACKETS), 0);
	CHECK_EQ(NUMBER(1, FIFO_PACKETS), 2);
	CHECK_EQ(NUMBER(1, SERVICE_PACKETS), 4);
	CHECK_EQ(NUMBER(1, LANE_PACKETS), 104);
	CHECK_EQ(NUMBER(1, FIFO_BYTES), 200);
	CHECK_EQ(NUMBER(1, LANE_BYTES), 1688);
	CHECK_EQ(NUMBER(1, STREAMED_BYTES), (2ULL << 40) + 2000);
	CHECK_EQ(NUMBER(1, REGION_BYTES), (2ULL << 40) + 2002);
	CHECK_EQ(NUMBER(1, DOORBELL_BYTES), (2ULL << 40) + 2004);
	CHECK_EQ(NUMBER(1, STALLS), 20);
	CHECK_EQ(NUMBER(1, BACKLOG), 14);
	CHECK_EQ(NUMBER(1, WAITING), MU_FIFO_SLOTS / 2);
	CHECK_EQ(NUMBER(1, FILL), MU_NL_FILL_FULL / 4);

	second->control.rings[MU_FIFO_SERVICE].tail.line = INT32_MAX;
	CHECK_EQ(get_tasks(sock, self.status->job_id), 2);
	CHECK_EQ(NUMBER(1, FILL), MU_NL_FILL_FULL);
}

TEST(long_dumps_go_on_where_they_stopped)
{
	int sock = open_netlink();
	__u64 id;

	job = create_job(500);
	for (int i = 1; i < 120; i++)
		create_job(1);
	CHECK_EQ(get_jobs(sock), 120);
	id = NUMBER(0, JOB_ID);
	for (int i = 0; i < 120; i++)
		CHECK_EQ(NUMBER(i, JOB_ID), id + i);
	CHECK_EQ(get_tasks(sock, id), 500);
	for (int i = 0; i < 500; i++)
		CHECK_EQ(NUMBER(i, TASK), i);

	/* A dump that is not read keeps no job alive. */
	send_request(sock, family, NLM_F_DUMP, MU_NL_CMD_GET_TASKS, MU_NL_ATTR_JOB_ID, &id, 8);
	close(job);
	CHECK_EQ(receive_all(sock), -ENOENT);
	CHECK_EQ(get_jobs(sock), 119);
}

TEST(wrong_requests_are_refused)
{
	int sock = open_netlink();

	CHECK_EQ(get_tasks(sock, 0), -ENOENT);
	CHECK_EQ(get_tasks(sock, UINT64_MAX), -ENOENT);
	send_request(sock, family, NLM_F_DUMP, MU_NL_CMD_GET_TASKS, 0, "", 0);
	CHECK_EQ(receive_all(sock), -EINVAL);
	send_request(sock, family, NLM_F_DUMP, MU_NL_CMD_GET_TASKS, MU_NL_ATTR_JOB_ID, "", 1);
	CHECK_EQ(receive_all(sock), -EINVAL);
	send_request(sock, family, NLM_F_ACK, MU_NL_CMD_SUBSCRIBE, MU_NL_ATTR_TASK, "abc", 4);
	CHECK_EQ(receive_all(sock), -EINVAL);
	send_request(sock, family, NLM_F_ACK, MU_NL_EVENT_DEATH, 0, "", 0);
	CHECK_EQ(receive_all(sock), -EOPNOTSUPP);
}

TEST(a_dump_shows_a_user_only_their_own)
{
	int root = open_netlink(), owner = open_as(OTHER_USER);
	__u64 id;

	create_job(1);
	create_job_as(OTHER_USER, 2);
	CHECK_EQ(get_jobs(root), 2);
	id = NUMBER(1, JOB_ID);
	CHECK_EQ(get_tasks(root, id), 2);
	/* Though root asks, it is the user's socket. */
	CHECK_EQ(get_jobs(owner), 1);
	CHECK_EQ(NUMBER(0, UID), OTHER_USER);
	CHECK_EQ(get_tasks(owner, id), 2);
	CHECK_EQ(get_tasks(owner, id - 1), -ENOENT);

	become(OTHER_USER + 1);
	CHECK_EQ(get_jobs(open_netlink()), 0);
	CHECK_EQ(get_tasks(open_netlink(), id), -ENOENT);
	/* Capabilities in a namespace of one's own count for nothing. */
	CHECK_EQ(unshare(CLONE_NEWUSER | CLONE_NEWNET), 0);
	CHECK_EQ(get_jobs(open_netlink()), 0);
}

static void expect_event(int index, int command, __u32 task, __u32 state, pid_t pid)
{
	CHECK_EQ(messages[index].command, command);
	CHECK_EQ(NUMBER(index, TASK), task);
	CHECK_EQ(NUMBER(index, STATE), state);
	CHECK_EQ(NUMBER(index, PID), pid);
	CHECK(!strcmp(TEXT(index, JOB_NAME), "test"));
}

static pid_t run_task(uid_t user, __u32 number, __u32 last_state)
{
	pid_t pid = spawn();

	if (!pid) {
		struct mu_status *status;

		become(user);
		status = map_segment(join(job, number), 0, PAGE);
		status->tasks[number].state = last_state;
		_exit(0);
	}
	CHECK_EQ(reap(pid), 0);
	return pid;
}

TEST(events_reach_the_owner_and_root_alone)
{
	int allowed[] = { subscriber_as(0), subscriber_as(OTHER_USER) };
	int stranger = subscriber_as(OTHER_USER + 1), unsubscribed = open_netlink();
	pid_t exited, died;

	CHECK_EQ(subscribe(allowed[0]), 0);
	job = create_job_as(OTHER_USER, 2);
	exited = run_task(OTHER_USER, 0, MU_TASK_EXITED);
	died = run_task(OTHER_USER, 1, MU_TASK_RUNNING);
	for (size_t i = 0; i < COUNT_OF(allowed); i++) {
		CHECK_EQ(receive_all(allowed[i]), 4);
		expect_event(0, MU_NL_EVENT_JOIN, 0, MU_TASK_RUNNING, exited);
		expect_event(1, MU_NL_EVENT_EXIT, 0, MU_TASK_EXITED, exited);
		expect_event(2, MU_NL_EVENT_JOIN, 1, MU_TASK_RUNNING, died);
		expect_event(3, MU_NL_EVENT_DEATH, 1, MU_TASK_DEAD, died);
		CHECK_EQ(NUMBER(3, UID), OTHER_USER);
	}
	CHECK_EQ(receive_all(stranger), 0);
	CHECK_EQ(receive_all(unsubscribed), 0);
}

TEST(pids_are_in_the_askers_namespace)
{
	int outside = subscriber_as(0);

	job = create_job(2);
	become_task(0);
	CHECK_EQ(unshare(CLONE_NEWPID), 0);
	if (in_child()) {
		int inside = subscriber_as(0);

		join(job, 1);
		CHECK_EQ(receive_all(inside), 1);
		CHECK_EQ(NUMBER(0, PID), 1);
		CHECK_EQ(get_tasks(inside, self.status->job_id), 2);
		CHECK_EQ(NUMBER(0, PID), 0);
		CHECK_EQ(NUMBER(1, PID), 1);
		_exit(0);
	}
	CHECK_EQ(receive_all(outside), 3);
	CHECK(NUMBER(1, PID) > (__u64)getpid());
}

TEST(a_container_with_the_same_user_sees_only_its_own_jobs)
{
	int outside = open_as(OTHER_USER), outer_job = create_job_as(OTHER_USER, 1);

	CHECK_EQ(unshare(CLONE_NEWPID), 0);
	if (in_child()) {
		int inside;

		become(OTHER_USER);
		inside = open_netlink();
		CHECK_EQ(subscribe(inside), 0);
		join(outer_job, 0);
		CHECK_EQ(receive_all(inside), 0);
		create_job(2);
		CHECK_EQ(get_jobs(inside), 1);
		CHECK_EQ(NUMBER(0, NR_TASKS), 2);
		_exit(0);
	}
	CHECK_EQ(get_jobs(outside), 1);
}

TEST(subscribers_are_bounded_and_forgotten)
{
	int last = -1, extra = open_as(OTHER_USER);

	for (int i = 0; i < MU_NL_USER_SUBSCRIBERS; i++)
		last = subscriber_as(OTHER_USER);
	CHECK_EQ(subscribe(extra), -EBUSY);
	subscriber_as(OTHER_USER + 1);
	close(last);
	CHECK_EQ(subscribe(extra), 0);
}

TEST(a_slow_reader_is_told_of_its_loss)
{
	int sock = subscriber_as(0), least = 0;

	CHECK_EQ(setsockopt(sock, SOL_SOCKET, SO_RCVBUF, &least, sizeof(least)), 0);
	job = create_job(17);
	for (int number = 0; number < 16; number++)
		join(job, number);
	CHECK_EQ(receive_all(sock), -ENOBUFS);
	CHECK(receive_all(sock) > 0);
	join(job, 16);
	CHECK_EQ(receive_all(sock), 1);
}

TEST(unloading_tells_subscribers)
{
	int sock = subscriber_as(0);

	CHECK_EQ(system("rmmod softmu && insmod \"$MU_VM_MODULE\" gid=1000"), 0);
	CHECK_EQ(receive_all(sock), -ENODEV);
}

TEST_HARNESS_MAIN
