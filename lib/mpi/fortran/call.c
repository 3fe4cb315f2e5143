// SPDX-License-Identifier: MIT
/* Raises the errors that are found before libmpi is called. */
#include <stdarg.h>
#include <stdio.h>

#include "lib/mpi/fortran/call.h"

int call_raise(const struct call *call, int errorclass, const char *format, ...)
{
	char text[MPI_MAX_ERROR_STRING];
	va_list arguments;

	va_start(arguments, format);
	vsnprintf(text, sizeof(text), format, arguments);
	va_end(arguments);
	return MPII_Raise(call->owner, call->name, errorclass, text);
}
