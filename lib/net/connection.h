/* SPDX-License-Identifier: MIT */
/*
 * What lib/net's files share. A *contact* is all that we have with one other task: a connection
 * of the link for frames, and a TCP socket beside it for *records*. The socket proves who is
 * calling, carries the link's cards, needs no credits, and tells by closing that the task is gone.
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
/* How often we look into why the link does not take a contact's first frame. */
#define LINK_CHECK_NS (250 * NSEC_PER_MSEC)

/* What a task leaves with the launcher. A caller shows one secret, and the task the other. */
struct net_card {
	union {
		struct sockaddr any;
		struct sockaddr_in v4;
		struct sockaddr_in6 v6;
	} address;
	uint8_t knock[NET_SECRET_BYTES], answer[NET_SECRET_BYTES];
	char link[8];
	in_port_t witness; /* a second port: see check_silence() */
};

enum record_kind {
	RECORD_HELLO = 0x534d5503, /* the low byte is the protocol's version */
	RECORD_WELCOME = 0x534d5603,
	RECORD_CROSSED, /* both have called at once, and the lower task's call stands */
	RECORD_GRANT,	/* .value credits */
	RECORD_WANT,
	RECORD_RECALL,
	RECORD_RETURN, /* .value credits */
	RECORD_BYE,    /* after .value frames in all */
	RECORD_AUDIT,
	RECORD_TALLY, /* its answer: .value frames have arrived */
	RECORD_REFUSED, /* for good; .value is a shortage, or 0 */
	RECORD_INQUIRY, /* how has the task .value ended? */
	RECORD_FATE,	/* the answer, or news: .value is a task << 8 | its enum net_fate */
};

struct record {
	uint32_t kind;
	uint32_t task;
	uint64_t value; /* of a hello or a welcome: what frames to its sender must bear */
	uint8_t secret[NET_SECRET_BYTES];
	struct link_card card;
};

struct frame_head {
	uint64_t pass;
	uint32_t task;
	uint32_t credits;
};

/* A socket, with the record that is coming in. */
struct line {
	int fd;
	struct contact *contact; /* NULL until the caller has proved itself */
	struct line *next;
	uint64_t shortage; /* if it has the spare descriptor, and is only to be refused */
	size_t filled;
	struct record record;
};

struct posted_frame {
	struct posted_frame *next;
	size_t bytes;
	uint64_t frame[];
};

enum contact_state {
	CONTACT_DIALING,
	CONTACT_GREETED,
	CONTACT_CROSSED, /* has no call out: it waits for the other's, or to call again */
	CONTACT_OPEN,
	CONTACT_ENDING, /* its last frames may be on their way */
	CONTACT_ENDED,
};

struct contact {
	uint32_t task;
	enum contact_state state;
	struct link_peer *peer;
	uint64_t pass_out, pass_in;

	/* See credit.c. */
	uint32_t credits, granted;
	bool counted; /* among the open ones */
	bool said_want;	   /* we have asked for credits, and not used one since */
	bool is_wanting;   /* it has asked, and not got any */
	bool was_recalled; /* and has yet to answer */

	/* See audit.c. */
	uint64_t frames_confirmed;
	uint64_t frames_audited; /* sent before the audit that is unanswered, or 0 */
	uint32_t nr_bad_audits;
	uint32_t nr_idle_audits; /* answered before the link has taken a frame */

	/* See fate.c. */
	uint32_t nr_passed; /* of those who may know why it is gone */
	uint32_t asked_about; /* the task plus 1, until it has answered */
	bool is_asking;	      /* that next one */
	int64_t gone_ns, turn_ns;

	uint64_t shortage; /* for which it ends: a limit of open files << 32 | whose; or 0 */
	uint64_t frames_sent, frames_received, last_frame;
	bool said_bye, heard_bye;
	enum net_fate fate;
	char link_failure[96]; /* empty unless it ends for that reason, or for a shortage */
	int64_t deadline_ns; /* or 0 */

	struct posted_frame *first_post, **last_post;
	struct line *line;
	struct link_card own_card;
	struct net_card card;
	uint32_t nr_calls;
	int64_t first_call_ns;
	int probe; /* a call to its witness, or -1 */
	struct contact *next;
};

struct net {
	struct mutex lock;
	const struct job *job;
	const struct net_hooks *hooks;
	const struct link_ops *link;
	struct link_limits limits;
	struct mu_link_traffic *traffic;
	struct net_fates *fates;
	bool *passed_on; /* by task: its death */
	uint32_t nr_passed_on;
	struct net_card card;
	int64_t timeout_ns;
	int64_t audit_ns; /* when the next is due, or 0 */

	struct contact **by_task, *contacts;
	uint32_t nr_open, nr_wanting, spare_credits;
	uint32_t nr_unsettled; /* contacts that have a deadline */
	uint32_t nr_posts;
	bool refused; /* somebody waits for the room hook */
	bool stalled;
	bool calls_wait; /* for a descriptor, and nothing will say when there is one */
	bool leaving, closed;
};

extern struct net net __attribute__((visibility("hidden")));

/* The counters have no other writer. */
#define net_count(field, n) stat_add(net.traffic->field, n)

/* serve.c */
int serve_open(void);
/* The serving thread has something new to wait for. */
void serve_kick(void);
/* Tells of room, if anybody has been refused. */
void note_room(void);
/* The link has no room, and will not say when it has. */
void note_stall(void);

/* address.c: on @interface, or with "" on the one that looks best. The port is left 0. */
int address_choose(const char *interface, struct net_card *card);
socklen_t address_bytes(const struct sockaddr *address);

/* files.c. The first adds to the soft limit of open files, as far as the hard one lets it. */
bool files_raise_limit(unsigned int count);
/* Returns 0 if a descriptor is free, or may be soon; or else our shortage. */
uint64_t files_shortage(void);
/* The spare descriptor lets a task that has no other take a call, and say so. */
void files_keep_spare(void);
bool files_give_spare(void);

/* line.c. The first returns a descriptor that is readable when the second has work. */
int lines_open(void);
void lines_serve(void);
void lines_forget(void);
struct line *line_dial(const struct net_card *card, int *err);
void line_close(struct line *line);
bool line_send(struct line *line, const struct record *record);
/* A call to the witness: a descriptor or -1. Ending it tells whether it has been refused. */
int probe_start(const struct net_card *card);
bool probe_end(int *probe);

/* contact.c. NULL for lack of memory. */
struct contact *contact_for(uint32_t task);
void contact_dialed(struct contact *contact, int err);
void contact_take_record(struct line *line);
void contact_lost(struct contact *contact, int err);
void contact_link_broke(struct contact *contact, const char *why);
void contact_give_up(struct contact *contact, const char *why);
void contact_await_link(struct contact *contact, bool waits);
void contact_tell(struct contact *contact, enum record_kind kind, uint64_t value);
void contact_end_if_complete(struct contact *contact);
void contacts_tend(void);

/* fate.c */
void fate_tell_deaths(struct contact *contact);
void fate_take_record(struct contact *contact, const struct record *record);
/* For a task that has refused our first call. Returns whether it is over, with .fate set. */
bool fate_inquire(struct contact *gone);

/* credit.c */
uint32_t credit_offer(struct contact *contact);
void credit_give(struct contact *contact, uint32_t credits);
bool credit_available(struct contact *contact);
void credit_received_frame(struct contact *contact, uint32_t credits);
void credit_take_record(struct contact *contact, const struct record *record);
void credit_open(struct contact *contact);
void credit_close(struct contact *contact);

/* audit.c */
void audit_schedule(void);
void audit_if_due(void);
void audit_first_frame(struct contact *contact);
void audit_take_tally(struct contact *contact, uint64_t arrived);

/* frame.c */
void frame_received(const void *frame, size_t bytes);
bool frame_send_empty(struct contact *contact);
void frames_flush(void);
void frames_discard(struct contact *contact);

/* rdma.c */
void rdma_done(void *cookie, bool succeeded);
void rdmas_retry(void);
void rdmas_fail(struct contact *contact);

#endif
