// SPDX-License-Identifier: MIT
/* The tool interface's count of users, and its sessions. */
#include <stdlib.h>

#include "lib/mpi/tool/mpi_t.h"

struct session {
	struct session *next;
};

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER; /* guards what follows */
static unsigned long nr_users; /* calls of tool_init() that no tool_finalize() has undone */
static struct session *sessions;

int check_tool_ready(void)
{
	return READ_ONCE(nr_users) ? MPI_SUCCESS : MPI_T_ERR_NOT_INITIALIZED;
}

int check_tool_pointer(const void *pointer)
{
	return check_tool_ready() ?: pointer ? MPI_SUCCESS : MPI_T_ERR_INVALID;
}

int tool_init(int required, int *provided)
{
	if (!provided || required < MPI_THREAD_SINGLE || required > MPI_THREAD_MULTIPLE)
		return MPI_T_ERR_INVALID;
	pthread_mutex_lock(&lock);
	WRITE_ONCE(nr_users, nr_users + 1);
	pthread_mutex_unlock(&lock);
	*provided = required;
	return MPI_SUCCESS;
}

/* With the lock. Returns the pointer to @session in the list, or the NULL at its end. */
static struct session **find_session(const void *session)
{
	struct session **at = &sessions;

	while (*at && *at != session)
		at = &(*at)->next;
	return at;
}

/* With the lock. */
static int remove_session(struct session **at)
{
	struct session *session = *at;

	if (!session)
		return MPI_T_ERR_INVALID_SESSION;
	*at = session->next;
	free(session);
	return MPI_SUCCESS;
}

int tool_finalize(void)
{
	int err;

	pthread_mutex_lock(&lock);
	err = check_tool_ready();
	if (!err)
		WRITE_ONCE(nr_users, nr_users - 1);
	while (!nr_users && sessions)
		remove_session(&sessions);
	pthread_mutex_unlock(&lock);
	return err;
}

int tool_session_create(void **result)
{
	struct session *session = malloc(sizeof(*session));

	if (!session)
		return MPI_T_ERR_OUT_OF_SESSIONS;
	pthread_mutex_lock(&lock);
	session->next = sessions;
	sessions = session;
	pthread_mutex_unlock(&lock);
	*result = session;
	return MPI_SUCCESS;
}

int tool_session_free(void *session)
{
	int err;

	pthread_mutex_lock(&lock);
	err = remove_session(find_session(session));
	pthread_mutex_unlock(&lock);
	return err;
}

int check_tool_session(const void *session)
{
	bool exists;

	pthread_mutex_lock(&lock);
	exists = *find_session(session);
	pthread_mutex_unlock(&lock);
	return check_tool_ready() ?: exists ? MPI_SUCCESS : MPI_T_ERR_INVALID_SESSION;
}
