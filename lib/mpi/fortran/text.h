/* SPDX-License-Identifier: MIT */
/* Between Fortran's strings, which are padded with blanks, and C's. */
#ifndef LIB_MPI_FORTRAN_TEXT_H
#define LIB_MPI_FORTRAN_TEXT_H

#include "lib/mpi/fortran/call.h"

enum trim { TRIM_END, TRIM_BOTH };

/* Both set @string, which the caller frees. */
int string_take(const struct call *call, char **string, const char *text, size_t length,
		enum trim trim);
int string_reserve(const struct call *call, char **string, size_t length);

/* What does not fit is cut off. */
void string_give(char *text, size_t length, const char *string);

/* A negative @limit is left for libmpi to refuse. */
static inline int string_limit(int limit, size_t length)
{
	return limit < 0 ? limit : (int)min_size(limit, length);
}

/* These make lists that end with NULL, for spawning. They are to be freed after a failure too. */
int commands_take(const struct call *call, char ***list, const char *texts, size_t length,
		  int count);
int argv_take(const struct call *call, char ***list, const char *texts, size_t length);
int argvs_take(const struct call *call, char ****lists, const char *texts, size_t length,
	       int count);
void argv_free(char **list);
void argvs_free(char ***lists);

#endif
