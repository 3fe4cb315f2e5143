/* SPDX-License-Identifier: MIT */
/* Messages between two processes: the program's, and those by which groups and mutexes agree. */
#ifndef LIB_ARMCI_MESSAGES_H
#define LIB_ARMCI_MESSAGES_H

#include "lib/armci/wait.h"

enum topic {
	TOPIC_PROGRAM,
	TOPIC_GROUP_ID,
	TOPIC_MUTEX_WANTED,
	TOPIC_MUTEX_YOURS,
};

/* A receive takes the oldest message whose subject is the same in all its parts. */
struct subject {
	enum topic topic;
	unsigned int world; /* its id; 0 for a group's id, which may be that of a new world */
	int tag;
	int host; /* of a mutex */
};

void mail_start(void);

/* The caller of the rest holds the context's lock. */

/* Returns when all that we have sent in this world has arrived. */
void mail_flush(void);

/* Drops what nobody has received in this world. */
void mail_drop(void);

void mail_send(struct subject subject, const void *data, size_t bytes, int proc);

/* @proc may be ANY_PROC, and @length NULL. Returns the sender. */
int mail_receive(struct subject subject, void *buffer, size_t room, int *length, int proc);

#endif
