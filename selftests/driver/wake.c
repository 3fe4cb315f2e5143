// SPDX-License-Identifier: MIT
/* Sleeping and waking: poll(), epoll, WAIT and WAKE, and the news of a task's end. */
#include <stddef.h>
#include <sys/epoll.h>
#include <sys/time.h>

#include "selftests/driver/pair.h"

#define BELL(task) (mu_segment_offset(UNIT(task)) + offsetof(struct mu_unit_pages, control.bell))
#define ENGINE_BELL(task) offsetof(struct mu_status, tasks[task].engine_bell)

static long counter;

static bool is_asleep(pid_t pid)
{
	char path[32];

	snprintf(path, sizeof(path), "/proc/%d/stat", pid);
	return strstr(read_text(path), ") S ");
}

/* Returns once the peer is asleep in @function. A wake-up that is lost makes the test hang. */
static void put_to_sleep(long (*function)(long), long argument)
{
	peer_begin(peer, function, argument);
	/* Outlasts the driver's second look, which would hide a lost wake-up. */
	usleep(60000);
	while (!is_asleep(peer.pid))
		usleep(1000);
	CHECK_EQ(poll_events(peer.socket, 0), 0);
}

static long sleep_in_poll(long unused)
{
	return poll_events(self.fd, -1);
}

static long sleep_in_epoll(long flags)
{
	struct epoll_event event = { .events = EPOLLIN | EPOLLPRI | flags };
	static int epoll;

	if (!epoll) {
		epoll = epoll_create1(0);
		CHECK_EQ(epoll_ctl(epoll, EPOLL_CTL_ADD, self.fd, &event), 0);
	}
	CHECK_EQ(epoll_wait(epoll, &event, 1, -1), 1);
	return event.events;
}

static long sleep_on_bell(long bits)
{
	STORE(self.unit->control.bell, bits);
	return wait_at(self.fd, BELL(1), bits, -1);
}

static long sleep_as_engine(long unused)
{
	STORE(self.status->tasks[1].engine_bell, MU_ENGINE_ASLEEP);
	STORE(self.unit->control.bell, MU_BELL_RELAY);
	return wait_at(self.fd, ENGINE_BELL(1), MU_ENGINE_ASLEEP, -1);
}

static void send_by_doorbell(void)
{
	CHECK_EQ(execute(&self, packet_to(1, NULL, 0)), 0);
}

static void send_by_stores(void)
{
	store_packet(peer_unit, MU_FIFO_RECEPTION);
	CHECK(__atomic_exchange_n(&peer_unit->control.bell, 0, __ATOMIC_SEQ_CST));
	CHECK_EQ(wake_at(self.fd, BELL(1)), 0);
}

/* Each sender twice, since a bell that has rung must be set again. */
static void packets_wake(long (*sleeper)(long), long argument, long result)
{
	start_pair();
	for (int round = 0; round < 4; round++) {
		put_to_sleep(sleeper, argument);
		if (round < 2)
			send_by_doorbell();
		else
			send_by_stores();
		CHECK_EQ(peer_result(peer), result);
		CHECK(receive(peer_unit));
	}
}

TEST(packets_wake_poll)
{
	packets_wake(sleep_in_poll, 0, POLLIN);
}

TEST(packets_wake_epoll)
{
	packets_wake(sleep_in_epoll, 0, EPOLLIN);
}

TEST(packets_wake_edge_triggered_epoll)
{
	packets_wake(sleep_in_epoll, EPOLLET, EPOLLIN);
}

TEST(packets_wake_a_wait_on_the_bell)
{
	packets_wake(sleep_on_bell, MU_BELL_SLEEPER, 0);
}

TEST(the_doorbell_relays_to_the_engine)
{
	start_pair();
	put_to_sleep(sleep_as_engine, 0);
	send_by_doorbell();
	CHECK_EQ(peer_result(peer), 0);
	CHECK_EQ(self.status->tasks[1].engine_bell, MU_ENGINE_AWAKE);
}

TEST(a_counter_rings_its_tasks_bell)
{
	struct mu_descriptor put = put_to(1, NULL, NULL, 0);

	start_pair();
	put_to_sleep(sleep_on_bell, MU_BELL_SLEEPER);
	put.put.reception_counter = ADDRESS(&counter);
	CHECK_EQ(execute(&self, put), 0);
	CHECK_EQ(peer_result(peer), 0);
}

TEST(poll_covers_a_unit_made_while_it_sleeps)
{
	__u32 endpoint = mu_endpoint(1, 3);

	start_pair();
	put_to_sleep(sleep_in_poll, 0);
	CHECK_EQ(alloc_segment(self.fd, mu_unit_segment(0, endpoint), UNIT_BYTES), 0);
	CHECK_EQ(execute(&self, packet_to(endpoint, NULL, 0)), 0);
	CHECK_EQ(peer_result(peer), POLLIN);
}

TEST(poll_sees_own_reception_fifos_and_lanes)
{
	start_pair();
	send_by_doorbell();
	for (__u32 fifo = 0; fifo < MU_NR_FIFOS; fifo++) {
		CHECK_EQ(poll_events(self.fd, 0), 0);
		store_packet(self.unit, fifo);
		CHECK_EQ(poll_events(self.fd, 0), fifo == MU_FIFO_SERVICE ? 0 : POLLIN);
		self.unit->control.rings[fifo].head.slot++;
	}
	CHECK_EQ(poll_events(self.fd, 0), 0);
}

static long sleep_on_word(long offset)
{
	return wait_at(self.fd, offset, 0, -1);
}

TEST(wake_ends_a_wait_on_any_word)
{
	__u64 offset = mu_segment_offset(ATOMIC(0)) + 2 * PAGE - 4;
	__u32 *words;

	start_pair();
	words = use_segment(self.fd, ATOMIC(0), 2 * PAGE);
	put_to_sleep(sleep_on_word, offset);
	STORE(words[2 * PAGE / 4 - 1], 1);
	CHECK_EQ(wake_at(self.fd, offset), 0);
	CHECK_EQ(peer_result(peer), 0);
}

/* A second sleeper may set the bell again before the first has run, and found its work. */
TEST(wake_ends_a_wait_whose_word_is_as_it_was)
{
	start_pair();
	put_to_sleep(sleep_on_bell, MU_BELL_SLEEPER);
	CHECK_EQ(wake_at(self.fd, BELL(1)), 0);
	CHECK_EQ(peer_result(peer), 0);
}

TEST(freeing_a_segment_ends_the_waits_in_it)
{
	start_pair();
	CHECK_EQ(alloc_segment(self.fd, ATOMIC(0), 2 * PAGE), 0);
	put_to_sleep(sleep_on_word, mu_segment_offset(ATOMIC(0)) + PAGE);
	CHECK_EQ(free_segments(self.fd, ATOMIC(0), ATOMIC(0)), 0);
	CHECK_EQ(peer_result(peer), 0);
}

static void do_nothing(int signal)
{
}

TEST(the_other_ends_of_a_wait)
{
	struct itimerval often = { .it_interval.tv_usec = 10000, .it_value.tv_usec = 10000 };
	struct sigaction action = { .sa_handler = do_nothing };
	int task = join(create_job(1), 0);

	CHECK_EQ(wait_at(task, 0, MU_MAGIC + 1, -1), 0);
	CHECK_EQ(wait_at(task, 0, MU_MAGIC, 0), -ETIMEDOUT);
	CHECK_EQ(wait_at(task, 0, MU_MAGIC, 1000000), -ETIMEDOUT);
	CHECK_EQ(wait_at(task, 2, 0, -1), -EINVAL);
	CHECK_EQ(wait_at(task, PAGE, 0, -1), -ENOENT);
	CHECK_EQ(wait_at(task, 1ULL << 62, 0, -1), -ENOENT);
	CHECK_EQ(wake_at(task, PAGE), -ENOENT);
	CHECK_EQ(sigaction(SIGALRM, &action, NULL), 0);
	CHECK_EQ(setitimer(ITIMER_REAL, &often, NULL), 0);
	CHECK_EQ(wait_at(task, 0, MU_MAGIC, -1), -EINTR);
	CHECK_EQ(wait_at(task, 0, MU_MAGIC, INT64_MAX), -EINTR);
}

/* The child holds the task's file and mappings, until the test closes the pipe. */
static long leave_a_child(long pipe_end)
{
	char byte;

	if (!spawn())
		_exit(read(pipe_end, &byte, 1));
	return 0;
}

static long close_file(long fd)
{
	return close(fd);
}

static long die(long unused)
{
	return raise(SIGKILL);
}

static long exec_cat(long pipe_end)
{
	dup2(pipe_end, STDIN_FILENO);
	return execl("/bin/cat", "cat", NULL);
}

/* Task 2 meets its @end, while task 1 is in @sleeper. */
static void death_wakes(long (*end)(long), long (*sleeper)(long), long result)
{
	struct peer victim;
	int alive[2];

	start_pair();
	CHECK_EQ(pipe(alive), 0);
	victim = start_peer();
	peer_call(victim, close_file, alive[1]);
	peer_call(victim, become_task, 2);
	peer_call(victim, leave_a_child, alive[0]);
	put_to_sleep(sleeper, sleeper == sleep_on_bell ? MU_BELL_SLEEPER : 0);
	CHECK_EQ(self.status->departures, 0);
	peer_begin(victim, end, alive[0]);
	CHECK_EQ(peer_result(peer), result);
	CHECK_EQ(poll_events(self.fd, -1), POLLPRI);
	CHECK_EQ(LOAD(self.status->tasks[2].state), MU_TASK_DEAD);
	CHECK_EQ(self.status->tasks[1].state, MU_TASK_RUNNING);
	CHECK_EQ(LOAD(self.status->departures), 1);
	CHECK_EQ(execute(&self, put_to(2, &counter, &counter, 8)), -ESRCH);
	close(alive[1]);
	CHECK_EQ(reap(victim.pid), end == die ? SIGKILL : 0);
}

TEST(a_kill_wakes_poll)
{
	death_wakes(die, sleep_in_poll, POLLPRI);
}

TEST(an_exec_wakes_epoll)
{
	death_wakes(exec_cat, sleep_in_epoll, EPOLLPRI);
}

TEST(a_death_rings_unit_bells)
{
	death_wakes(die, sleep_on_bell, 0);
}

TEST(a_death_rings_engine_bells)
{
	death_wakes(die, sleep_as_engine, 0);
}

TEST(a_task_that_says_goodbye_is_not_dead)
{
	start_pair();
	if (in_child()) {
		become_task(2);
		STORE(self.status->tasks[2].state, MU_TASK_EXITED);
		_exit(0);
	}
	CHECK_EQ(self.status->tasks[2].state, MU_TASK_EXITED);
	CHECK_EQ(poll_events(self.fd, 0), 0);
}

TEST(a_task_ends_when_closed_and_unmapped)
{
	struct mu_status *status;
	int task;

	start_pair();
	task = join(job, 2);
	status = map_segment(task, 0, PAGE);
	close(task);
	CHECK_EQ(poll_events(self.fd, 0), 0);
	munmap(status, PAGE);
	CHECK_EQ(poll_events(self.fd, 0), POLLPRI);
	CHECK_EQ(self.status->tasks[2].state, MU_TASK_DEAD);
}

TEST_HARNESS_MAIN
