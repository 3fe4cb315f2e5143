// SPDX-License-Identifier: MIT
/* mu-stat dump: picks the one FIFO or atomic segment that the user means, and shows it. */
#include <stdio.h>
#include <sys/param.h>

#include "tools/mu-stat/array.h"
#include "tools/mu-stat/commands.h"
#include "tools/mu-stat/fifo_copy.h"
#include "tools/mu-stat/job_file.h"
#include "tools/mu-stat/json.h"
#include "tools/mu-stat/list.h"

/* One of .unit and .atomic is set. */
struct match {
	const struct job_view *job;
	const struct domain_view *domain;
	const struct unit_view *unit;
	const struct atomic_view *atomic;
};

struct matches {
	struct match *all;
	size_t count;
};

static bool names_atomic(const char *word, const struct atomic_view *atomic)
{
	uint64_t id;

	if (parse_number(word, mu_segment_id(UINT32_MAX), &id))
		return id == mu_segment_id(atomic->segment);
	return name_matches(&atomic->name, word);
}

static void search_domain(struct matches *matches, const struct dump_target *target,
			  const struct job_view *job, const struct domain_view *domain)
{
	struct match match = { .job = job, .domain = domain };

	for (size_t i = 0; target->atomic && i < domain->nr_atomics; i++) {
		match.atomic = &domain->atomics[i];
		if (names_atomic(target->atomic, match.atomic))
			*array_append(matches->all, matches->count) = match;
	}
	for (size_t i = 0; !target->atomic && i < domain->nr_units; i++) {
		match.unit = &domain->units[i];
		if (match.unit->endpoint == target->endpoint)
			*array_append(matches->all, matches->count) = match;
	}
}

static void explain_mismatch(const struct matches *matches, const struct dump_target *target)
{
	struct text wanted = text_of("context %s", endpoint_text(target->endpoint).chars);

	if (target->atomic)
		wanted = text_of("atomic '%s'", escaped_name(target->atomic, MU_NAME_BYTES).chars);
	if (!matches->count) {
		warnx("found no %s; 'mu-stat' lists what there is", wanted.chars);
		return;
	}
	warnx("there is more than one %s; choose with one of:", wanted.chars);
	for (size_t i = 0; i < matches->count; i++) {
		const struct match *match = &matches->all[i];

		fprintf(stderr, "  --job %" PRIu64 " --client %u", match->job->id,
			match->domain->number);
		if (match->atomic)
			fprintf(stderr, " atomic %u", mu_segment_id(match->atomic->segment));
		fprintf(stderr, "  (%s)\n", domain_title(match->domain).chars);
	}
}

static void begin_report(const struct match *match, bool json)
{
	if (!json) {
		printf("%s\n%s", job_title(match->job).chars, domain_title(match->domain).chars);
		return;
	}
	json_begin_document();
	json_begin_object("job");
	json_job_identity(match->job);
	json_end_object();
	json_number("client", match->domain->number);
}

static void describe_fifo(const struct match *match, const struct fifo_copy *copy, bool json)
{
	bool injection = copy->fifo == FIFO_INJECTION;
	struct text name = fifo_name(copy->fifo);

	if (!json) {
		printf(", context %s\n", endpoint_text(match->unit->endpoint).chars);
		printf("FIFO %s: head %u, tail %u, %u waiting", name.chars, copy->head, copy->tail,
		       copy->waiting);
		if (injection)
			printf(", backlog %u", match->unit->injection.backlog);
		putchar('\n');
		return;
	}
	json_number("task", mu_endpoint_task(match->unit->endpoint));
	json_number("context", mu_endpoint_index(match->unit->endpoint));
	json_string("fifo", name.chars);
	json_number("head", copy->head);
	json_number("tail", copy->tail);
	json_number("waiting", copy->waiting);
	if (injection)
		json_number("backlog", match->unit->injection.backlog);
}

static void dump_fifo(const struct match *match, const struct options *options)
{
	static struct fifo_copy copy;
	uint32_t history;

	fifo_copy_take(&copy, &match->job->file, match->unit->segment, options->target.fifo);
	history = fifo_copy_history(&copy, options->nr_received);
	describe_fifo(match, &copy, options->json);
	if (options->json) {
		json_begin_array("entries");
	} else if (history + copy.waiting) {
		putchar('\n');
		record_print_heading();
	}
	for (uint32_t i = 0; i < history + copy.waiting; i++) {
		struct record record;

		fifo_copy_decode(&copy, copy.head - history + i, options->payload_bytes, &record);
		if (options->json)
			record_write_json(&record);
		else
			record_print(&record);
	}
}

static void show_word(uint64_t index, uint64_t value, bool json)
{
	if (!json) {
		printf("%10" PRIu64 "  0x%016" PRIx64 " %20" PRId64 "\n", index, value,
		       (int64_t)value);
		return;
	}
	json_begin_object(NULL);
	json_number("index", index);
	json_string("value", text_of("0x%" PRIx64, value).chars);
	json_end_object();
}

static void show_nonzero_words(const struct job_file *file, const struct atomic_view *atomic,
			       bool json)
{
	uint64_t first = mu_segment_offset(atomic->segment) + sizeof(struct mu_atomic_header);
	uint64_t words[512], end = first + atomic->nr_words * sizeof(*words);

	for (uint64_t at = first; job_file_next_data(file, &at, end); at += sizeof(words)) {
		size_t count = MIN(ARRAY_SIZE(words), (end - at) / sizeof(*words));

		job_file_read(file, at, words, count * sizeof(*words));
		for (size_t i = 0; i < count; i++) {
			if (words[i])
				show_word((at - first) / sizeof(*words) + i, words[i], json);
		}
	}
}

static void dump_atomic(const struct job_file *file, const struct atomic_view *atomic, bool json)
{
	if (json) {
		json_number("id", mu_segment_id(atomic->segment));
		json_string("name", atomic->name.chars);
		json_number("words", atomic->nr_words);
		json_begin_array("entries");
	} else {
		printf("\nAtomic %u \"%s\": %" PRIu64 " words, of which these are not zero\n",
		       mu_segment_id(atomic->segment), shortened(atomic->name, MU_NAME_BYTES).chars,
		       atomic->nr_words);
		printf("\n%10s  %-18s %20s\n", "WORD", "VALUE", "SIGNED");
	}
	show_nonzero_words(file, atomic, json);
}

static void dump(const struct match *match, const struct options *options)
{
	begin_report(match, options->json);
	if (match->unit)
		dump_fifo(match, options);
	else
		dump_atomic(&match->job->file, match->atomic, options->json);
	if (options->json) {
		json_end_array();
		json_end_document();
	}
}

int dump_command(const struct options *options)
{
	struct matches matches = { 0 };
	struct snapshot snapshot;

	snapshot_take(&snapshot, &options->filter, SNAPSHOT_KEEP_FILES);
	snapshot_require_match(&snapshot, &options->filter);
	for (size_t i = 0; i < snapshot.nr_jobs; i++) {
		const struct job_view *job = &snapshot.jobs[i];

		for (size_t domain = 0; domain < job->nr_domains; domain++)
			search_domain(&matches, &options->target, job, &job->domains[domain]);
	}
	if (matches.count == 1)
		dump(matches.all, options);
	else
		explain_mismatch(&matches, &options->target);
	free(matches.all);
	snapshot_free(&snapshot);
	return matches.count == 1 ? EXIT_SUCCESS : EXIT_FAILURE;
}
