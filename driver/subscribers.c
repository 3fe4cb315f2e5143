// SPDX-License-Identifier: GPL-2.0
/*
 * A subscriber is a socket, not a port id. A closing socket gives up its id before we hear of it,
 * so netlink_unicast() could hand an event to another user who has just bound that id.
 */
#include <linux/cred.h>
#include <linux/netlink.h>
#include <linux/pid_namespace.h>
#include <net/sock.h>
#include <softmu/netlink.h>

#include "driver/subscribers.h"

/* Every event walks the list, and one person may command many user ids. */
#define MAX_SUBSCRIBERS 1024

struct subscriber {
	struct list_head link;
	struct sock *sock;
	struct mu_viewer viewer;
	const struct cred *opener;
	struct pid_namespace *pid_ns;
};

/* Nothing waits for memory under this lock, since an exiting address space takes it. */
static DEFINE_MUTEX(subscribers_lock);
static LIST_HEAD(subscribers);

static const struct cred *opener_of(const struct sk_buff *request)
{
	return NETLINK_CB(request).sk->sk_socket->file->f_cred;
}

/* The opener counts, or a set-user-ID program could be made to ask on another's socket. */
struct mu_viewer mu_viewer_of(const struct sk_buff *request)
{
	return (struct mu_viewer){
		.user = opener_of(request)->euid,
		.sees_all = netlink_capable(request, CAP_SYS_ADMIN),
	};
}

static void free_subscriber(struct subscriber *subscriber)
{
	sock_put(subscriber->sock);
	put_cred(subscriber->opener);
	put_pid_ns(subscriber->pid_ns);
	kfree(subscriber);
}

static int enlist(struct subscriber *new)
{
	unsigned int total = 0, same_user = 0;
	struct subscriber *old;

	list_for_each_entry(old, &subscribers, link) {
		if (old->sock == new->sock)
			return -EEXIST;
		same_user += uid_eq(old->viewer.user, new->viewer.user);
		total++;
	}
	if (same_user >= MU_NL_USER_SUBSCRIBERS)
		return -EBUSY;
	if (total >= MAX_SUBSCRIBERS && !new->viewer.sees_all)
		return -EBUSY;
	list_add_tail(&new->link, &subscribers);
	return 0;
}

int mu_subscribers_add(const struct sk_buff *request)
{
	struct subscriber *new = kzalloc(sizeof(*new), GFP_KERNEL_ACCOUNT);
	int err;

	if (!new)
		return -ENOMEM;
	new->sock = NETLINK_CB(request).sk;
	sock_hold(new->sock);
	new->viewer = mu_viewer_of(request);
	new->opener = get_cred(opener_of(request));
	new->pid_ns = get_pid_ns(task_active_pid_ns(current));
	mutex_lock(&subscribers_lock);
	err = enlist(new);
	mutex_unlock(&subscribers_lock);
	if (err)
		free_subscriber(new);
	return err == -EEXIST ? 0 : err;
}

static void report_error(struct sock *sock, int error)
{
	WRITE_ONCE(sock->sk_err, error);
	sk_error_report(sock);
}

static void deliver(struct sock *sock, struct sk_buff *message)
{
	int err = message ? sock_queue_rcv_skb(sock, message) : -ENOMEM;

	if (!err)
		return;
	kfree_skb(message);
	/* What the socket's own filter refuses is no loss. */
	if (err != -EPERM)
		report_error(sock, ENOBUFS);
}

void mu_subscribers_send(const struct mu_job *job, mu_event_writer write, const void *event)
{
	struct subscriber *to;

	mutex_lock(&subscribers_lock);
	list_for_each_entry(to, &subscribers, link)
		if (mu_viewer_sees(&to->viewer, to->pid_ns, job))
			deliver(to->sock, write(event, to->opener->user_ns, to->pid_ns));
	mutex_unlock(&subscribers_lock);
}

/* A socket is marked dead before its release is announced. */
static int socket_released(struct notifier_block *block, unsigned long event, void *data)
{
	const struct netlink_notify *notice = data;
	struct subscriber *subscriber, *next;
	LIST_HEAD(closed);

	if (event != NETLINK_URELEASE || notice->protocol != NETLINK_GENERIC)
		return NOTIFY_DONE;
	mutex_lock(&subscribers_lock);
	list_for_each_entry_safe(subscriber, next, &subscribers, link)
		if (sock_flag(subscriber->sock, SOCK_DEAD))
			list_move(&subscriber->link, &closed);
	mutex_unlock(&subscribers_lock);
	list_for_each_entry_safe(subscriber, next, &closed, link)
		free_subscriber(subscriber);
	return NOTIFY_DONE;
}

static struct notifier_block release_notifier = { .notifier_call = socket_released };

int mu_subscribers_init(void)
{
	return netlink_register_notifier(&release_notifier);
}

/* The family and the jobs are gone, so after the notifier nobody else uses the list. */
void mu_subscribers_exit(void)
{
	struct subscriber *subscriber, *next;

	netlink_unregister_notifier(&release_notifier);
	list_for_each_entry_safe(subscriber, next, &subscribers, link) {
		report_error(subscriber->sock, ENODEV);
		free_subscriber(subscriber);
	}
}
