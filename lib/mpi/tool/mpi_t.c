// SPDX-License-Identifier: MIT
/*
 * The tool information interface, with no variables, enumerations or categories: every index, name
 * and handle is invalid. It is independent of MPI_Init(), and no error handler sees its results.
 */
#include <stdlib.h>

#include "lib/mpi/runtime/error.h"

struct MPIR_T_pvar_session_s {
	struct MPIR_T_pvar_session_s *next;
};

static struct MPIR_T_pvar_handle_s {
	char unused;
} all_handles;

struct MPIR_T_pvar_handle_s *const MPI_T_PVAR_ALL_HANDLES = &all_handles;

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static unsigned long
	nr_users; /* calls of MPI_T_init_thread() that no MPI_T_finalize() has undone */
static MPI_T_pvar_session sessions;

static int check_ready(void)
{
	return READ_ONCE(nr_users) ? MPI_SUCCESS : MPI_T_ERR_NOT_INITIALIZED;
}

static int check_given(const void *pointer)
{
	return check_ready() ?: pointer ? MPI_SUCCESS : MPI_T_ERR_INVALID;
}

static int report_zero(int *number)
{
	int err = check_given(number);

	if (!err)
		*number = 0;
	return err;
}

int PMPI_T_init_thread(int required, int *provided)
{
	if (!provided || required < MPI_THREAD_SINGLE || required > MPI_THREAD_MULTIPLE)
		return MPI_T_ERR_INVALID;
	pthread_mutex_lock(&lock);
	WRITE_ONCE(nr_users, nr_users + 1);
	pthread_mutex_unlock(&lock);
	*provided = required;
	return MPI_SUCCESS;
}
EXPORT_MPI(T_init_thread);

/* With the lock. */
static void remove_session(MPI_T_pvar_session *place)
{
	MPI_T_pvar_session session = *place;

	*place = session->next;
	free(session);
}

int PMPI_T_finalize(void)
{
	int err;

	pthread_mutex_lock(&lock);
	err = check_ready();
	if (!err)
		WRITE_ONCE(nr_users, nr_users - 1);
	while (!nr_users && sessions)
		remove_session(&sessions);
	pthread_mutex_unlock(&lock);
	return err;
}
EXPORT_MPI(T_finalize);

/* Sessions */

int PMPI_T_pvar_session_create(MPI_T_pvar_session *session)
{
	int err = check_given(session);

	if (err)
		return err;
	*session = malloc(sizeof(**session));
	if (!*session)
		return MPI_T_ERR_OUT_OF_SESSIONS;
	pthread_mutex_lock(&lock);
	(*session)->next = sessions;
	sessions = *session;
	pthread_mutex_unlock(&lock);
	return MPI_SUCCESS;
}
EXPORT_MPI(T_pvar_session_create);

/* With the lock. The place holds NULL if there is no such session. */
static MPI_T_pvar_session *place_of(MPI_T_pvar_session session)
{
	MPI_T_pvar_session *place = &sessions;

	while (*place && *place != session)
		place = &(*place)->next;
	return place;
}

int PMPI_T_pvar_session_free(MPI_T_pvar_session *session)
{
	int err = check_given(session);
	MPI_T_pvar_session *place;

	if (err)
		return err;
	pthread_mutex_lock(&lock);
	place = place_of(*session);
	if (*place) {
		remove_session(place);
		*session = MPI_T_PVAR_SESSION_NULL;
	} else {
		err = MPI_T_ERR_INVALID_SESSION;
	}
	pthread_mutex_unlock(&lock);
	return err;
}
EXPORT_MPI(T_pvar_session_free);

static int check_session(MPI_T_pvar_session session)
{
	bool exists;

	pthread_mutex_lock(&lock);
	exists = *place_of(session);
	pthread_mutex_unlock(&lock);
	return check_ready() ?: exists ? MPI_SUCCESS : MPI_T_ERR_INVALID_SESSION;
}

/* To start, stop or reset all of no variables succeeds. */
static int on_all_handles(MPI_T_pvar_session session, MPI_T_pvar_handle handle)
{
	return check_session(session) ?: handle == &all_handles ? MPI_SUCCESS :
								  MPI_T_ERR_INVALID_HANDLE;
}

/* Performance variables */

int PMPI_T_pvar_get_num(int *num_pvar)
{
	return report_zero(num_pvar);
}
EXPORT_MPI(T_pvar_get_num);

int PMPI_T_pvar_get_index(const char *name, int var_class, int *pvar_index)
{
	return check_given(name) ?: MPI_T_ERR_INVALID_NAME;
}
EXPORT_MPI(T_pvar_get_index);

int PMPI_T_pvar_get_info(int pvar_index, char *name, int *name_len, int *verbosity, int *var_class,
			 MPI_Datatype *datatype, MPI_T_enum *enumtype, char *desc, int *desc_len,
			 int *bind, int *readonly, int *continuous, int *atomic)
{
	return check_ready() ?: MPI_T_ERR_INVALID_INDEX;
}
EXPORT_MPI(T_pvar_get_info);

int PMPI_T_pvar_handle_alloc(MPI_T_pvar_session session, int pvar_index, void *obj_handle,
			     MPI_T_pvar_handle *handle, int *count)
{
	return check_session(session) ?: MPI_T_ERR_INVALID_INDEX;
}
EXPORT_MPI(T_pvar_handle_alloc);

int PMPI_T_pvar_handle_free(MPI_T_pvar_session session, MPI_T_pvar_handle *handle)
{
	return check_session(session) ?: MPI_T_ERR_INVALID_HANDLE;
}
EXPORT_MPI(T_pvar_handle_free);

int PMPI_T_pvar_start(MPI_T_pvar_session session, MPI_T_pvar_handle handle)
{
	return on_all_handles(session, handle);
}
EXPORT_MPI(T_pvar_start);

int PMPI_T_pvar_stop(MPI_T_pvar_session session, MPI_T_pvar_handle handle)
{
	return on_all_handles(session, handle);
}
EXPORT_MPI(T_pvar_stop);

int PMPI_T_pvar_reset(MPI_T_pvar_session session, MPI_T_pvar_handle handle)
{
	return on_all_handles(session, handle);
}
EXPORT_MPI(T_pvar_reset);

int PMPI_T_pvar_read(MPI_T_pvar_session session, MPI_T_pvar_handle handle, void *buf)
{
	return check_session(session) ?: MPI_T_ERR_INVALID_HANDLE;
}
EXPORT_MPI(T_pvar_read);

int PMPI_T_pvar_write(MPI_T_pvar_session session, MPI_T_pvar_handle handle, const void *buf)
{
	return check_session(session) ?: MPI_T_ERR_INVALID_HANDLE;
}
EXPORT_MPI(T_pvar_write);

int PMPI_T_pvar_readreset(MPI_T_pvar_session session, MPI_T_pvar_handle handle, void *buf)
{
	return check_session(session) ?: MPI_T_ERR_INVALID_HANDLE;
}
EXPORT_MPI(T_pvar_readreset);

/* Control variables */

int PMPI_T_cvar_get_num(int *num_cvar)
{
	return report_zero(num_cvar);
}
EXPORT_MPI(T_cvar_get_num);

int PMPI_T_cvar_get_index(const char *name, int *cvar_index)
{
	return check_given(name) ?: MPI_T_ERR_INVALID_NAME;
}
EXPORT_MPI(T_cvar_get_index);

int PMPI_T_cvar_get_info(int cvar_index, char *name, int *name_len, int *verbosity,
			 MPI_Datatype *datatype, MPI_T_enum *enumtype, char *desc, int *desc_len,
			 int *bind, int *scope)
{
	return check_ready() ?: MPI_T_ERR_INVALID_INDEX;
}
EXPORT_MPI(T_cvar_get_info);

int PMPI_T_cvar_handle_alloc(int cvar_index, void *obj_handle, MPI_T_cvar_handle *handle,
			     int *count)
{
	return check_ready() ?: MPI_T_ERR_INVALID_INDEX;
}
EXPORT_MPI(T_cvar_handle_alloc);

int PMPI_T_cvar_handle_free(MPI_T_cvar_handle *handle)
{
	return check_ready() ?: MPI_T_ERR_INVALID_HANDLE;
}
EXPORT_MPI(T_cvar_handle_free);

int PMPI_T_cvar_read(MPI_T_cvar_handle handle, void *buf)
{
	return check_ready() ?: MPI_T_ERR_INVALID_HANDLE;
}
EXPORT_MPI(T_cvar_read);

int PMPI_T_cvar_write(MPI_T_cvar_handle handle, const void *buf)
{
	return check_ready() ?: MPI_T_ERR_INVALID_HANDLE;
}
EXPORT_MPI(T_cvar_write);

/* Enumerations */

int PMPI_T_enum_get_info(MPI_T_enum enumtype, int *num, char *name, int *name_len)
{
	return check_ready() ?: MPI_T_ERR_INVALID_HANDLE;
}
EXPORT_MPI(T_enum_get_info);

int PMPI_T_enum_get_item(MPI_T_enum enumtype, int indx, int *value, char *name, int *name_len)
{
	return check_ready() ?: MPI_T_ERR_INVALID_HANDLE;
}
EXPORT_MPI(T_enum_get_item);

/* Categories */

int PMPI_T_category_get_num(int *num_cat)
{
	return report_zero(num_cat);
}
EXPORT_MPI(T_category_get_num);

int PMPI_T_category_changed(int *update_number)
{
	return report_zero(update_number);
}
EXPORT_MPI(T_category_changed);

int PMPI_T_category_get_index(const char *name, int *cat_index)
{
	return check_given(name) ?: MPI_T_ERR_INVALID_NAME;
}
EXPORT_MPI(T_category_get_index);

int PMPI_T_category_get_info(int cat_index, char *name, int *name_len, char *desc, int *desc_len,
			     int *num_cvars, int *num_pvars, int *num_categories)
{
	return check_ready() ?: MPI_T_ERR_INVALID_INDEX;
}
EXPORT_MPI(T_category_get_info);

int PMPI_T_category_get_cvars(int cat_index, int len, int indices[])
{
	return check_ready() ?: MPI_T_ERR_INVALID_INDEX;
}
EXPORT_MPI(T_category_get_cvars);

int PMPI_T_category_get_pvars(int cat_index, int len, int indices[])
{
	return check_ready() ?: MPI_T_ERR_INVALID_INDEX;
}
EXPORT_MPI(T_category_get_pvars);

int PMPI_T_category_get_categories(int cat_index, int len, int indices[])
{
	return check_ready() ?: MPI_T_ERR_INVALID_INDEX;
}
EXPORT_MPI(T_category_get_categories);
