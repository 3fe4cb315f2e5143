/* SPDX-License-Identifier: MIT */
/* Messages between two processes: the program's, and those by which groups and mutexes agree. */
#ifndef LIB_ARMCI_MAIL_H
#define LIB_ARMCI_MAIL_H

#include "lib/armci/wait.h"

enum topic {
	TOPIC_PROGRAM,
	TOPIC_ID_WANTED,
	TOPIC_ID_CHOSEN,
	TOPIC_MUTEX_WANTED,
	TOPIC_MUTEX_YOURS
};

/* A receive takes the oldest message whose subject is the same in all its parts. */
struct subject {
	enum topic topic;
	int tag;
	int host; /* of a mutex */
};

void mail_start(void);
void mail_stop(void);

void mail_send(struct subject subject, const void *data, size_t bytes, int proc);

/* @proc may be ANY_PROC, and @length NULL. Returns the sender. */
int mail_receive(struct subject subject, void *buffer, size_t room, int *length, int proc);

#endif
