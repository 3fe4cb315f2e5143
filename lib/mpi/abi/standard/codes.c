// SPDX-License-Identifier: MIT
/*
 * Converts error codes between the standard ABI and the core. A callback may return any number and
 * must get it back, so this maps nearly every int one to one:
 *
 *   What                             In the core              In the ABI
 *   predefined classes               below 128                up to 1018
 *   the library's codes, with texts  128 to MPI_ERR_LASTCODE  the same, with HAS_TEXT set
 *   what the program has added       above MPI_ERR_LASTCODE   above the ABI's MPI_ERR_LASTCODE
 *   small numbers that are no codes  from INT_MIN on          below the ABI's MPI_ERR_LASTCODE
 *
 * The ABI's MPI_ERR_LASTCODE is too low to keep the texts' serial numbers below it.
 */
#include <limits.h>

#include "lib/mpi/abi/common/convert.h"

#define FIRST_WITH_TEXT 128
#define HAS_TEXT (MPI_ERR_LASTCODE + 1)
#define ADDED_SHIFT (MPI_ERR_LASTCODE - ABI_MPI_ERR_LASTCODE)
#define LAST_ADDED (HAS_TEXT + FIRST_WITH_TEXT - 1) /* in the ABI */

#define CLASS(name) [name] = ABI_##name

/* The index is the core's number. */
static const short classes[FIRST_WITH_TEXT] = {
	CLASS(MPI_ERR_BUFFER), CLASS(MPI_ERR_COUNT), CLASS(MPI_ERR_TYPE), CLASS(MPI_ERR_TAG),
	CLASS(MPI_ERR_COMM), CLASS(MPI_ERR_RANK), CLASS(MPI_ERR_REQUEST), CLASS(MPI_ERR_ROOT),
	CLASS(MPI_ERR_GROUP), CLASS(MPI_ERR_OP), CLASS(MPI_ERR_TOPOLOGY), CLASS(MPI_ERR_DIMS),
	CLASS(MPI_ERR_ARG), CLASS(MPI_ERR_UNKNOWN), CLASS(MPI_ERR_TRUNCATE), CLASS(MPI_ERR_OTHER),
	CLASS(MPI_ERR_INTERN), CLASS(MPI_ERR_PENDING), CLASS(MPI_ERR_IN_STATUS),
	CLASS(MPI_ERR_ACCESS), CLASS(MPI_ERR_AMODE), CLASS(MPI_ERR_ASSERT),
	CLASS(MPI_ERR_BAD_FILE), CLASS(MPI_ERR_BASE), CLASS(MPI_ERR_CONVERSION),
	CLASS(MPI_ERR_DISP), CLASS(MPI_ERR_DUP_DATAREP), CLASS(MPI_ERR_FILE_EXISTS),
	CLASS(MPI_ERR_FILE_IN_USE), CLASS(MPI_ERR_FILE), CLASS(MPI_ERR_INFO_KEY),
	CLASS(MPI_ERR_INFO_NOKEY), CLASS(MPI_ERR_INFO_VALUE), CLASS(MPI_ERR_INFO),
	CLASS(MPI_ERR_IO), CLASS(MPI_ERR_KEYVAL), CLASS(MPI_ERR_LOCKTYPE), CLASS(MPI_ERR_NAME),
	CLASS(MPI_ERR_NO_MEM), CLASS(MPI_ERR_NOT_SAME), CLASS(MPI_ERR_NO_SPACE),
	CLASS(MPI_ERR_NO_SUCH_FILE), CLASS(MPI_ERR_PORT), CLASS(MPI_ERR_QUOTA),
	CLASS(MPI_ERR_READ_ONLY), CLASS(MPI_ERR_RMA_ATTACH), CLASS(MPI_ERR_RMA_CONFLICT),
	CLASS(MPI_ERR_RMA_RANGE), CLASS(MPI_ERR_RMA_SHARED), CLASS(MPI_ERR_RMA_SYNC),
	CLASS(MPI_ERR_SERVICE), CLASS(MPI_ERR_SIZE), CLASS(MPI_ERR_SPAWN),
	CLASS(MPI_ERR_UNSUPPORTED_DATAREP), CLASS(MPI_ERR_UNSUPPORTED_OPERATION),
	CLASS(MPI_ERR_WIN), CLASS(MPI_ERR_RMA_FLAVOR), CLASS(MPI_ERR_PROC_ABORTED),
	CLASS(MPI_ERR_VALUE_TOO_LARGE), CLASS(MPI_ERR_SESSION), CLASS(MPI_ERR_ERRHANDLER),
	CLASS(MPI_ERR_ABI),
	CLASS(MPI_T_ERR_CANNOT_INIT), CLASS(MPI_T_ERR_NOT_ACCESSIBLE),
	CLASS(MPI_T_ERR_NOT_INITIALIZED), CLASS(MPI_T_ERR_NOT_SUPPORTED), CLASS(MPI_T_ERR_MEMORY),
	CLASS(MPI_T_ERR_INVALID), CLASS(MPI_T_ERR_INVALID_INDEX), CLASS(MPI_T_ERR_INVALID_ITEM),
	CLASS(MPI_T_ERR_INVALID_SESSION), CLASS(MPI_T_ERR_INVALID_HANDLE),
	CLASS(MPI_T_ERR_INVALID_NAME), CLASS(MPI_T_ERR_OUT_OF_HANDLES),
	CLASS(MPI_T_ERR_OUT_OF_SESSIONS), CLASS(MPI_T_ERR_CVAR_SET_NOT_NOW),
	CLASS(MPI_T_ERR_CVAR_SET_NEVER), CLASS(MPI_T_ERR_PVAR_NO_WRITE),
	CLASS(MPI_T_ERR_PVAR_NO_STARTSTOP), CLASS(MPI_T_ERR_PVAR_NO_ATOMIC),
};

int error_code_to(int code)
{
	if (code < 0)
		return code < INT_MIN + ABI_MPI_ERR_LASTCODE ? code - INT_MIN : code;
	if (code < FIRST_WITH_TEXT)
		return classes[code] ?: ABI_MPI_ERR_UNKNOWN;
	if (code < MPI_ERR_LASTCODE)
		return code | HAS_TEXT;
	return code - ADDED_SHIFT <= LAST_ADDED ? code - ADDED_SHIFT : code;
}

int code_from(int code)
{
	if (code <= 0 || code == INT_MAX)
		return code;
	if (code > LAST_ADDED)
		return code & ~HAS_TEXT;
	if (code >= ABI_MPI_ERR_LASTCODE)
		return code + ADDED_SHIFT;
	for (int class = 0; class < FIRST_WITH_TEXT; class ++)
		if (classes[class] == code)
			return class;
	return INT_MIN + code;
}

/* The number is brought up to date whenever the program asks for the attribute. */
const int *last_code_in_abi(void)
{
	static int last_code;

	WRITE_ONCE(last_code, code_to(READ_ONCE(last_used_code)));
	return &last_code;
}
