/* SPDX-License-Identifier: MIT */
/* Two-sided messages: the program's own, and those that groups and mutexes use internally. */
#ifndef LIB_ARMCI_MESSAGES_H
#define LIB_ARMCI_MESSAGES_H

#include "lib/armci/wait.h"

enum armci_msg_kind {
	MESSAGE_USER,
	MESSAGE_GROUP_ID,
	MESSAGE_MUTEX_ENQUEUE,
	MESSAGE_MUTEX_GRANT,
};

/* A receive matches the oldest message whose key is equal in every field. */
struct armci_msg_key {
	enum armci_msg_kind kind;
	unsigned int world; /* the world's id; 0 for MESSAGE_GROUP_ID, which may create a world */
	int tag;
	int host; /* the process that hosts the mutex, in a mutex's messages */
};

void messages_start(void);

/* The functions below require the context's lock. */

/* Returns when all that we have sent in this world has arrived. */
void messages_flush(void);

/* Discards this world's messages that nobody has received. */
void messages_discard(void);

void message_send(struct armci_msg_key key, const void *data, size_t bytes, int proc);

/* Returns the sender. @proc may be ANY_PROC, and @length may be NULL. */
int message_receive(struct armci_msg_key key, void *buffer, size_t capacity, int *length, int proc);

#endif
