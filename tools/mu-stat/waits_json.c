// SPDX-License-Identifier: MIT
#include "tools/mu-stat/json.h"
#include "tools/mu-stat/list.h"
#include "tools/mu-stat/waits.h"

static void write_ranks(const char *key, const struct mpi_job *job, const struct places *set)
{
	json_begin_array(key);
	for_each_place(place, set)
		json_number(NULL, job->ranks[place].task->in_job);
	json_end_array();
}

static void write_comm(const struct rank *rank, uint32_t id)
{
	json_begin_object("communicator");
	json_number("id", id);
	json_string("name", comm_name(rank, id).chars);
	json_end_object();
}

static void write_envelope(int32_t peer_rank, uint32_t task, int32_t tag)
{
	if (peer_rank == MU_BOARD_ANY) {
		json_string("peer", "any");
	} else {
		json_number("peer", task);
		json_number("peer_in_communicator", (uint32_t)peer_rank);
	}
	if (tag < 0)
		json_string("tag", tag_text(tag).chars);
	else
		json_number("tag", tag);
}

static void write_request(const struct mpi_job *job, const struct rank *rank,
			  const struct mu_board_request *request)
{
	struct dependence on = dependence_of(job, rank, request);

	json_begin_object(NULL);
	json_string("kind", request_kind_name(request).chars);
	write_comm(rank, request->comm);
	if (request_has_peer(request))
		write_envelope(request->rank, request->task, request->tag);
	write_ranks("awaits", job, &on.awaited);
	json_bool("other_nodes", on.is_remote);
	json_end_object();
}

static void write_wait(const struct mpi_job *job, const struct rank *rank,
		       const struct mu_board_wait *wait)
{
	json_begin_object(NULL);
	json_string("call", call_name(wait).chars);
	json_real("seconds", (double)wait->waited_ns / 1e9);
	json_number("request_count", wait->nr_requests);
	json_begin_array("requests");
	for (uint32_t i = 0; i < wait->nr_listed; i++)
		write_request(job, rank, request_of(rank, wait, i));
	json_end_array();
	json_end_object();
}

static void write_messages(const struct rank *rank)
{
	json_number("unmatched_count", rank->board.nr_messages);
	json_begin_array("unmatched");
	for (uint32_t i = 0; i < rank->nr_messages; i++) {
		const struct mu_board_message *message = &rank->board.messages[i];

		json_begin_object(NULL);
		write_comm(rank, message->comm);
		write_envelope(message->rank, message->task, message->tag);
		json_number("bytes", message->bytes);
		json_end_object();
	}
	json_end_array();
}

static void write_rank(const struct mpi_job *job, const struct hang *hang, uint32_t place)
{
	const struct rank *rank = &job->ranks[place];

	json_begin_object(NULL);
	json_number("rank", rank->task->in_job);
	json_number("task", place);
	json_number("pid", rank->task->pid);
	json_string("state", rank_state_name(rank->state));
	write_ranks("lost", job, &hang->of_rank[place].lost);
	json_number("wait_count", rank->board.nr_waits);
	json_begin_array("waits");
	for (uint32_t i = 0; i < rank->nr_waits; i++)
		write_wait(job, rank, &rank->board.waits[i]);
	json_end_array();
	if (rank->nr_waits)
		write_messages(rank);
	json_end_object();
}

static void write_cycle(const struct mpi_job *job, const struct cycle *cycle)
{
	json_begin_object(NULL);
	json_begin_array("ranks");
	for (size_t i = 0; i < cycle->length; i++)
		json_number(NULL, job->ranks[cycle->places[i]].task->in_job);
	json_end_array();
	json_bool("certain", cycle->is_certain);
	json_end_object();
}

void waits_json(const struct mpi_job *job, const struct hang *hang)
{
	json_begin_object(NULL);
	json_job_identity(job->view);
	json_begin_array("ranks");
	for (uint32_t place = 0; place < job->nr_ranks; place++)
		write_rank(job, hang, place);
	json_end_array();
	write_ranks("stuck", job, &hang->stuck);
	json_begin_array("cycles");
	for (size_t i = 0; i < hang->nr_cycles; i++)
		write_cycle(job, &hang->cycles[i]);
	json_end_array();
	json_end_object();
}
