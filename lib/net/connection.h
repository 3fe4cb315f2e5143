/* SPDX-License-Identifier: MIT */
/*
 * What lib/net's files share. A *connection* is all our state for one other task: a peer of the
 * link, which carries frames, and an out-of-band (oob) TCP socket, which carries fixed-size control
 * *records*. The socket authenticates the task, carries the link's cards, needs no credits, and
 * tells by closing that the task is gone.
 */
#ifndef LIB_NET_CONNECTION_H
#define LIB_NET_CONNECTION_H

#include <netinet/in.h>

#include "lib/net/net.h"
#include "lib/util/base.h"
#include "lib/util/cancel.h"

#define NET_SECRET_BYTES 16

/* How long frames may still come in after their sender's socket has closed. */
#define GRACE_NS (100 * NSEC_PER_MSEC)
/* How often we look into why the link does not take a connection's first frame. */
#define LINK_CHECK_NS (250 * NSEC_PER_MSEC)

/*
 * A task's business card, which it stores with the launcher. Whoever connects to the task shows
 * .client_secret, and the task replies with .server_secret.
 */
struct net_card {
	union {
		struct sockaddr any;
		struct sockaddr_in v4;
		struct sockaddr_in6 v6;
	} address;
	uint8_t client_secret[NET_SECRET_BYTES], server_secret[NET_SECRET_BYTES];
	char link[8];
	in_port_t check_port; /* a second port: see check_silence() */
};

enum record_kind {
	RECORD_HELLO = 0x534d5503, /* the low byte is the protocol's version */
	RECORD_WELCOME = 0x534d5603,
	RECORD_COLLISION,    /* both connected at once; the lower task's socket is kept */
	RECORD_CREDIT_GRANT, /* .value credits */
	RECORD_CREDIT_REQUEST,
	RECORD_CREDIT_RECALL,
	RECORD_CREDIT_RETURN, /* .value credits */
	RECORD_BYE,	      /* the sender exits, and has sent .value frames in all */
	RECORD_LOSS_PROBE,
	RECORD_LOSS_REPLY, /* .value frames have arrived */
	RECORD_REFUSED,	   /* for good; .value is from fd_shortage(), or 0 */
	RECORD_EXIT_QUERY, /* how has the task .value ended? */
	RECORD_EXIT_STATE, /* a reply, or news: .value is task << 8 | its net_exit_state */
};

struct oob_record {
	uint32_t kind;
	uint32_t task;
	uint64_t value; /* in a hello or a welcome: the token for frames to its sender */
	uint8_t secret[NET_SECRET_BYTES];
	struct link_card card;
};

struct frame_header {
	uint64_t token;
	uint32_t task;
	uint32_t credits;
};

/* An out-of-band socket, with the record that is coming in. */
struct oob_socket {
	int fd;
	struct connection *conn; /* NULL until the client is authenticated */
	struct oob_socket *next;
	uint64_t shortage; /* nonzero if the socket uses the reserve descriptor, only to refuse */
	size_t filled;
	struct oob_record record;
};

struct queued_frame {
	struct queued_frame *next;
	size_t bytes;
	uint64_t frame[];
};

enum conn_state {
	CONN_CONNECTING,
	CONN_HELLO_SENT,
	CONN_WAITING, /* has no socket: waits for the peer to connect, or to try again */
	CONN_OPEN,
	CONN_CLOSING, /* the peer's last frames may be on their way */
	CONN_CLOSED,
};

struct connection {
	uint32_t task;
	enum conn_state state;
	struct link_peer *peer;
	uint64_t token_out, token_in;

	/* Flow control: see credit.c. We may spend .credits, and the peer holds .granted. */
	uint32_t credits, granted;
	bool was_opened;    /* credit_open() has counted it in net.nr_open */
	bool sent_request;  /* we have asked for credits, and not used one since */
	bool needs_credits; /* the peer has asked, and not got any */
	bool was_recalled;  /* the peer has yet to answer our recall */

	/* See loss_probe.c. */
	uint64_t frames_confirmed;
	uint64_t frames_probed; /* sent before the unanswered probe, or 0 */
	uint32_t nr_stuck_probes;
	uint32_t nr_early_probes; /* answered before the link has taken a frame */

	/* See exit_state.c. */
	uint32_t query_cursor; /* how many tasks the query about this peer has passed */
	uint32_t asked_about;  /* 1 + the task that we asked this peer about; 0 once answered */
	bool is_asking;	       /* the query has gone to the task at .query_cursor */
	int64_t gone_ns, turn_start_ns;

	uint64_t shortage; /* the fd_shortage(), of either end, that closed it; or 0 */
	uint64_t frames_sent, frames_received, last_frame;
	bool sent_bye, received_bye;
	enum net_exit_state exit_state;
	char link_failure[96]; /* empty unless the link broke or descriptors ran out */
	int64_t deadline_ns; /* or 0 */

	struct queued_frame *first_queued, **last_queued;
	struct oob_socket *oob;
	struct link_card own_card;
	struct net_card card;
	uint32_t nr_resets;
	int64_t first_connect_ns;
	int port_check_fd; /* a socket to the peer's check port, or -1 */
	struct connection *next;
};

struct net {
	struct mutex lock;
	const struct job *job;
	const struct net_hooks *hooks;
	const struct link_ops *link;
	struct link_limits limits;
	struct mu_link_traffic *traffic;
	struct net_exit_states *exit_states;
	bool *death_forwarded; /* by task */
	uint32_t nr_deaths_forwarded;
	struct net_card card;
	int64_t timeout_ns;
	int64_t loss_probe_ns; /* when the next loss probe is due, or 0 */

	struct connection **by_task, *conns;
	uint32_t nr_open, nr_need_credits, free_credits;
	uint32_t nr_deadlines; /* connections that have a deadline */
	uint32_t nr_queued;
	bool refused; /* somebody waits for the .space hook */
	bool stalled; /* see note_stall() */
	bool accept_pending; /* accept() must be retried, and no event will say when */
	bool leaving, closed;
};

extern struct net net __attribute__((visibility("hidden")));

/* Adds to a traffic counter. The counters have no other writer. */
#define net_count(field, n) stat_add(net.traffic->field, n)

/* poll.c */
int poll_init(void);
/* Call this when the serving thread has something new to wait for. */
void wake_serving_thread(void);
/* Makes the next poll retry queued work, and call the .space hook if a sender was refused. */
void note_space(void);
/* Call this when the link has no space. It raises no event for that, so polls keep retrying. */
void note_stall(void);

/* address.c. Picks an address of @interface, or of the best one for "". The port is left 0. */
int address_choose(const char *interface, struct net_card *card);
socklen_t address_bytes(const struct sockaddr *address);

/* fd_limit.c. fd_limit_raise() adds to the soft limit of open files, up to the hard limit. */
bool fd_limit_raise(unsigned int count);
/*
 * Returns 0 if a descriptor is free, or may be soon; or else a *shortage*, which has the limit of
 * open files in its high 32 bits and this task in the low ones.
 */
uint64_t fd_shortage(void);
/* The reserve descriptor lets a task at its limit accept a connection, to say why it refuses. */
void fd_reserve_open(void);
bool fd_reserve_release(void);

/* oob.c. oob_init() returns a descriptor that is readable when oob_progress() has work. */
int oob_init(void);
void oob_progress(void);
void oob_close_in_child(void);
struct oob_socket *oob_connect(const struct net_card *card, int *err);
void oob_close(struct oob_socket *oob);
bool oob_send(struct oob_socket *oob, const struct oob_record *record);
/* Connects to the check port: a descriptor, or -1. port_check_end() is true if it was refused. */
int port_check_start(const struct net_card *card);
bool port_check_end(int *port_check_fd);

/* connection.c. conn_for() connects if need be. It gives NULL without memory, or if we leave. */
struct connection *conn_for(uint32_t task);
void conn_connect_done(struct connection *conn, int err);
void conn_handle_record(struct oob_socket *oob);
void conn_lost(struct connection *conn, int err);
void conn_link_broke(struct connection *conn, const char *why);
void conn_give_up(struct connection *conn, const char *why);
void conn_await_link(struct connection *conn, bool waits);
void conn_send_record(struct connection *conn, enum record_kind kind, uint64_t value);
void conn_close_if_complete(struct connection *conn);
void conn_handle_deadlines(void);

/* exit_state.c */
void exit_state_send_deaths(struct connection *conn);
void exit_state_handle_record(struct connection *conn, const struct oob_record *record);
/* Asks how a task that refused our connect has ended. Returns true, with .exit_state, when done. */
bool exit_state_query(struct connection *gone);

/* credit.c */
uint32_t credit_grantable(struct connection *conn);
void credit_grant(struct connection *conn, uint32_t credits);
bool credit_available(struct connection *conn);
void credit_received_frame(struct connection *conn, uint32_t credits);
void credit_handle_record(struct connection *conn, const struct oob_record *record);
void credit_open(struct connection *conn);
void credit_close(struct connection *conn);

/* loss_probe.c */
void loss_probe_schedule(void);
void loss_probe_if_due(void);
void loss_probe_first_frame(struct connection *conn);
void loss_probe_handle_reply(struct connection *conn, uint64_t arrived);

/* frame.c */
void frame_received(const void *frame, size_t bytes);
bool frame_send_empty(struct connection *conn);
void frames_flush(void);
void frames_discard(struct connection *conn);

/* rdma.c */
void rdma_done(void *cookie, bool succeeded);
void rdmas_retry(void);
void rdmas_fail(struct connection *conn);

#endif
