// SPDX-License-Identifier: MIT
/* A file's hints, under the standard's keys and ROMIO's. A value that makes no sense is ignored. */
#include <limits.h>
#include <stdlib.h>

#include "lib/mpi/coll/collective.h"
#include "lib/mpi/io/file.h"
#include "lib/util/parse.h"

#define MAX_BUFFER_BYTES (1 << 30)
#define MIN_BUFFER_BYTES 64

/* A local file's buffers should stay in the caches. Elsewhere each call costs a round trip. */
#define LOCAL_CHUNK_BYTES   (1 << 20)
#define LOCAL_SIEVE_BYTES   (256 << 10)
#define LOCAL_AGGREGATORS   4
#define REMOTE_CHUNK_BYTES  (16 << 20)
#define REMOTE_SIEVE_BYTES  (4 << 20)

enum hint_form { FORM_BYTES, FORM_COUNT, FORM_PER_NODE, FORM_SWITCH, FORM_OCTAL };

static const struct {
	const char *key;
	enum hint_form form;
} known[NR_HINTS] = {
	[HINT_CB_BUFFER_SIZE] = { "cb_buffer_size", FORM_BYTES },
	[HINT_CB_NODES] = { "cb_nodes", FORM_COUNT },
	[HINT_CB_CONFIG_LIST] = { "cb_config_list", FORM_PER_NODE },
	[HINT_CB_READ] = { "romio_cb_read", FORM_SWITCH },
	[HINT_CB_WRITE] = { "romio_cb_write", FORM_SWITCH },
	[HINT_DS_READ] = { "romio_ds_read", FORM_SWITCH },
	[HINT_DS_WRITE] = { "romio_ds_write", FORM_SWITCH },
	[HINT_IND_RD_BUFFER_SIZE] = { "ind_rd_buffer_size", FORM_BYTES },
	[HINT_IND_WR_BUFFER_SIZE] = { "ind_wr_buffer_size", FORM_BYTES },
	[HINT_STRIPING_UNIT] = { "striping_unit", FORM_BYTES },
	[HINT_STRIPING_FACTOR] = { "striping_factor", FORM_COUNT },
	[HINT_FILE_PERM] = { "file_perm", FORM_OCTAL },
};

static const char *const switch_names[] = { "", "automatic", "enable", "disable" };

/* These return 0 for what they cannot read. */
static int64_t parse_switch(struct word word)
{
	bool is_on;

	for (int value = SWITCH_AUTOMATIC; value <= SWITCH_DISABLE; value++)
		if (word_is(word, switch_names[value]))
			return value;
	if (!word_to_switch(word, &is_on))
		return 0;
	return is_on ? SWITCH_ENABLE : SWITCH_DISABLE;
}

static int64_t parse_count(struct word word)
{
	uint64_t count;

	return word_to_count(word, &count) ? (int64_t)min_size(count, INT_MAX) : 0;
}

static int64_t parse(const char *text, enum hint_form form)
{
	uint64_t number;
	char *end;

	switch (form) {
	case FORM_BYTES:
		if (!word_to_bytes(word_of(text), &number) || !number)
			return 0;
		return (int64_t)min_size(number < MIN_BUFFER_BYTES ? MIN_BUFFER_BYTES : number,
					 MAX_BUFFER_BYTES);
	case FORM_PER_NODE:
		if (!word_is(word_split(&text, ":"), "*") || !text)
			return 0;
		return word_is(word_of(text), "*") ? INT_MAX : parse_count(word_of(text));
	case FORM_SWITCH:
		return parse_switch(word_of(text));
	case FORM_OCTAL:
		number = strtoul(text, &end, 8);
		return word_of(end).length || number > 0777 ? 0 : (int64_t)number;
	default:
		return parse_count(word_of(text));
	}
}

void hints_read(struct info *info, int64_t hints[NR_HINTS])
{
	char text[MPI_MAX_INFO_VAL + 1];

	if (!info)
		return;
	if (info_read(info, "collective_buffering", text, sizeof(text), NULL)) {
		int64_t value = parse(text, FORM_SWITCH);

		/* That the program may gain from it is no order. */
		if (value)
			hints[HINT_CB_READ] = hints[HINT_CB_WRITE] = value == SWITCH_DISABLE ?
									     SWITCH_DISABLE :
									     SWITCH_AUTOMATIC;
	}
	for (enum hint hint = 0; hint < NR_HINTS; hint++)
		if (info_read(info, known[hint].key, text, sizeof(text), NULL))
			hints[hint] = parse(text, known[hint].form) ?: hints[hint];
}

static void set_defaults(const struct posix_file *posix, int64_t hints[NR_HINTS])
{
	bool is_local = posix->system == FS_LOCAL;

	hints[HINT_CB_BUFFER_SIZE] = is_local ? LOCAL_CHUNK_BYTES : REMOTE_CHUNK_BYTES;
	hints[HINT_CB_CONFIG_LIST] = is_local ? LOCAL_AGGREGATORS : 1;
	hints[HINT_IND_RD_BUFFER_SIZE] = is_local ? LOCAL_SIEVE_BYTES : REMOTE_SIEVE_BYTES;
	hints[HINT_IND_WR_BUFFER_SIZE] = hints[HINT_IND_RD_BUFFER_SIZE];
	hints[HINT_STRIPING_UNIT] = is_local ? 0 : posix->block_bytes;
	for (enum hint hint = HINT_CB_READ; hint <= HINT_DS_WRITE; hint++)
		hints[hint] = SWITCH_AUTOMATIC;
}

/* Locks may be each node's own, as with Lustre's localflock, so elsewhere it takes the hint. */
void file_want_sieving(struct file *file)
{
	struct posix_file *posix = &file->posix;
	int64_t hint = file->hints[HINT_DS_WRITE];

	posix->sieves_writes = !(file->amode & MPI_MODE_RDONLY) &&
			       (hint == SWITCH_ENABLE ||
				(hint == SWITCH_AUTOMATIC && posix->system == FS_LOCAL));
	if (!posix->sieves_writes || posix->locks_writes)
		return;
	posix->locks_writes = true;
	if (!file->comm->rank)
		posix_clear_marker(posix);
}

int file_apply_hints(struct file *file, struct info *info, struct io_call *call)
{
	int64_t hints[NR_HINTS + 1] = { 0 };
	struct aggregators chosen;
	int err;

	if (!file->comm->rank) {
		memcpy(hints, file->hints, sizeof(file->hints));
		if (!file->aggregators.count)
			set_defaults(&file->posix, hints);
		hints_read(info, hints);
	}
	err = io_agree_on(call, MPI_SUCCESS, hints, NR_HINTS);
	if (err || !memcmp(hints, file->hints, sizeof(file->hints)))
		return err;
	err = io_agree(call, aggregators_choose(&chosen, file, hints));
	aggregators_free(err ? &chosen : &file->aggregators, file->comm);
	if (err)
		return err;
	file->aggregators = chosen;
	memcpy(file->hints, hints, sizeof(file->hints));
	if (file->posix.sieves_writes || hints[HINT_DS_WRITE] == SWITCH_ENABLE)
		file_want_sieving(file);
	return MPI_SUCCESS;
}

int file_set_info(struct file *file, struct info *info, const char *name)
{
	struct io_call call = file_begin_call(file, true, name);

	return file_apply_hints(file, info, &call);
}

static int report(struct info *info, enum hint hint, int64_t value)
{
	enum hint_form form = known[hint].form;
	char text[32];

	if (!value)
		return MPI_SUCCESS;
	if (form == FORM_SWITCH)
		return info_set(info, known[hint].key, switch_names[value]);
	if (form == FORM_PER_NODE && value == INT_MAX)
		return info_set(info, known[hint].key, "*:*");
	snprintf(text, sizeof(text),
		 form == FORM_OCTAL    ? "%#lo" :
		 form == FORM_PER_NODE ? "*:%ld" :
					 "%ld",
		 value);
	return info_set(info, known[hint].key, text);
}

int file_get_info(const struct file *file, struct info **info)
{
	const int64_t *hints = file->hints;
	bool aggregates = hints[HINT_CB_READ] != SWITCH_DISABLE ||
			  hints[HINT_CB_WRITE] != SWITCH_DISABLE;
	int err = info_create_with_memory_kinds(info);

	if (err)
		return err;
	for (enum hint hint = 0; !err && hint < NR_HINTS; hint++)
		err = report(*info, hint,
			     hint == HINT_CB_NODES ? file->aggregators.count : hints[hint]);
	err = err ?: info_set(*info, "collective_buffering", aggregates ? "true" : "false");
	if (!err && strlen(file->posix.path) < MPI_MAX_INFO_VAL)
		err = info_set(*info, "filename", file->posix.path);
	return info_keep_unless(err, *info);
}
