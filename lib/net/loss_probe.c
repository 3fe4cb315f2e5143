// SPDX-License-Identifier: MIT
/*
 * For a link that may lose frames and tell nobody. While frames are out, their sender asks now and
 * then how many have arrived. It counts answers and not time, since each shows that both tasks
 * have run and polled: a task that is merely stopped, on either side, is never given up.
 */
#include "lib/net/connection.h"

#define AUDITS_PER_TIMEOUT 4

void audit_schedule(void)
{
	if (!net.limits.loses_silently || net.audit_ns)
		return;
	net.audit_ns = now_ns() + net.timeout_ns / AUDITS_PER_TIMEOUT;
	serve_kick();
}

void audit_if_due(void)
{
	if (!net.audit_ns || now_ns() < net.audit_ns)
		return;
	net.audit_ns = 0;
	for (struct contact *contact = net.contacts; contact; contact = contact->next) {
		if (contact->state != CONTACT_OPEN || contact->frames_audited ||
		    contact->frames_confirmed == contact->frames_sent)
			continue;
		contact->frames_audited = contact->frames_sent;
		contact_tell(contact, RECORD_AUDIT, 0);
	}
}

/* The link's own connection is still to be made, which needs the other task to run. */
void audit_first_frame(struct contact *contact)
{
	if (contact->frames_audited)
		return;
	contact->frames_audited = 1;
	contact_tell(contact, RECORD_AUDIT, 0);
}

void audit_take_tally(struct contact *contact, uint64_t arrived)
{
	bool is_stuck = arrived < contact->frames_audited && arrived == contact->frames_confirmed;

	if (!contact->frames_sent) {
		contact->frames_audited = 0;
		if (++contact->nr_idle_audits == net.timeout_ns / LINK_CHECK_NS)
			contact_give_up(contact, "it answers, but the link does not connect to it");
		return;
	}
	contact->nr_bad_audits = is_stuck ? contact->nr_bad_audits + 1 : 0;
	contact->frames_confirmed = arrived;
	contact->frames_audited = 0;
	if (contact->nr_bad_audits == AUDITS_PER_TIMEOUT)
		contact_give_up(contact, "it answers, but what the link sends does not arrive");
	else if (arrived != contact->frames_sent)
		audit_schedule();
}
