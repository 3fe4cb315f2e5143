// SPDX-License-Identifier: MIT
/* Converts strings, and lists of them. */
#include <stdlib.h>
#include <string.h>

#include "lib/mpi/fortran/special.h"
#include "lib/mpi/fortran/text.h"

static size_t trimmed_length(const char *text, size_t length)
{
	while (length && text[length - 1] == ' ')
		length--;
	return length;
}

int string_take(const struct call *call, char **string, const char *text, size_t length,
		enum trim trim)
{
	length = trimmed_length(text, length);
	for (; trim == TRIM_BOTH && length && *text == ' '; length--)
		text++;
	*string = strndup(length ? text : "", length);
	return *string ? MPI_SUCCESS : call_lacks_memory(call);
}

int string_reserve(const struct call *call, char **string, size_t length)
{
	*string = calloc(length + 1, 1);
	return *string ? MPI_SUCCESS : call_lacks_memory(call);
}

void string_give(char *text, size_t length, const char *string)
{
	size_t used = strnlen(string, length);

	memcpy(text, string, used);
	memset(text + used, ' ', length - used);
}

static int take_list(const struct call *call, char ***list, const char *texts, size_t length,
		     size_t step, size_t count)
{
	int err = MPI_SUCCESS;

	*list = calloc(count + 1, sizeof(**list));
	if (!*list)
		return call_lacks_memory(call);
	for (size_t i = 0; !err && i < count; i++)
		err = string_take(call, &(*list)[i], texts + i * step, length, TRIM_BOTH);
	return err;
}

static int take_until_blank(const struct call *call, char ***list, const char *texts, size_t length,
			    size_t step)
{
	size_t count = 0;

	while (trimmed_length(texts + count * step, length))
		count++;
	return take_list(call, list, texts, length, step, count);
}

int commands_take(const struct call *call, char ***list, const char *texts, size_t length,
		  int count)
{
	return count > 0 ? take_list(call, list, texts, length, length, count) : MPI_SUCCESS;
}

int argv_take(const struct call *call, char ***list, const char *texts, size_t length)
{
	if (is_argv_null(texts))
		return MPI_SUCCESS;
	return take_until_blank(call, list, texts, length, length);
}

/* A command's arguments are a row of the array, and so lie @count strings apart. */
int argvs_take(const struct call *call, char ****lists, const char *texts, size_t length, int count)
{
	int err = MPI_SUCCESS;

	if (is_argvs_null(texts) || count <= 0)
		return MPI_SUCCESS;
	*lists = calloc((size_t)count + 1, sizeof(**lists));
	if (!*lists)
		return call_lacks_memory(call);
	for (int i = 0; !err && i < count; i++)
		err = take_until_blank(call, &(*lists)[i], texts + i * length, length,
				       count * length);
	return err;
}

void argv_free(char **list)
{
	for (size_t i = 0; list && list[i]; i++)
		free(list[i]);
	free(list);
}

void argvs_free(char ***lists)
{
	for (size_t i = 0; lists && lists[i]; i++)
		argv_free(lists[i]);
	free(lists);
}
