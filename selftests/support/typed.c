// SPDX-License-Identifier: MIT
#include "selftests/support/typed.h"

#define AREA_BYTES (MAX_SHIFT + MAX_WINDOW)
#define MAX_HEADER (32 * KIB)

struct transfer transfers[MAX_TRANSFERS];

/* By whether it is the peer's, and whether it is shared. */
static struct area {
	char *base;
	pami_memregion_t region;
} areas[2][2];

/* A header starts at its transfer's index, so its first byte names the transfer. */
static unsigned char headers[MAX_TRANSFERS + MAX_HEADER];

bool is_origin(void)
{
	return task.id == 0;
}

bool is_peer(void)
{
	return task.id == task.nr_tasks - 1;
}

static bool owns(bool far)
{
	return far ? is_peer() : is_origin();
}

static bool is_get(const struct transfer *transfer)
{
	return transfer->call == GET_TYPED || transfer->call == RGET_TYPED;
}

static struct area *area_of(const struct transfer *transfer, bool far)
{
	return &areas[far][!!(transfer->mix & (far ? FAR_SHARED : NEAR_SHARED))];
}

char *transfer_window(const struct transfer *transfer, bool far)
{
	return area_of(transfer, far)->base + transfer->shift;
}

static bool has_failed(struct transfer *transfer, pami_result_t result)
{
	if (result == PAMI_SUCCESS)
		return false;
	CHECK_RESULT(result, transfer->may_fail ? PAMI_ERROR : PAMI_SUCCESS);
	transfer->failures++;
	return true;
}

static void on_local(pami_context_t context, void *cookie, pami_result_t result)
{
	struct transfer *transfer = cookie;
	char *window = transfer_window(transfer, false);

	CHECK_EQ(transfer->callbacks++, 0);
	if (has_failed(transfer, result))
		return;
	if (is_get(transfer)) {
		trial_check_target(&transfer->trial, window);
		return;
	}
	trial_check_source(&transfer->trial, window);
	/* A library that still reads the source now delivers the wrong data. */
	memset(window, 0, transfer->trial.from.window);
}

static void on_remote(pami_context_t context, void *cookie, pami_result_t result)
{
	struct transfer *transfer = cookie;

	CHECK_EQ(transfer->callbacks++, 1);
	if (!has_failed(transfer, result) && is_peer() && !transfer->immediate)
		trial_check_target(&transfer->trial, transfer_window(transfer, true));
}

static void on_landing(pami_context_t context, void *cookie, pami_result_t result)
{
	struct transfer *transfer = cookie;

	CHECK(!transfer->landed);
	transfer->landed = true;
	if (!has_failed(transfer, result))
		trial_check_target(&transfer->trial, transfer_window(transfer, true));
}

static void on_message(pami_context_t context, void *cookie, const void *header,
		       size_t header_bytes, const void *data, size_t bytes, pami_endpoint_t origin,
		       pami_recv_t *recv)
{
	size_t index = *(const unsigned char *)header;
	struct transfer *transfer = &transfers[index];
	struct trial *trial = &transfer->trial;
	size_t limit = dispatch_attribute(context, transfer->dispatch,
					  PAMI_DISPATCH_RECV_IMMEDIATE_MAX);

	CHECK(!transfer->handled && !data != !recv);
	CHECK_EQ(header_bytes, 1 + transfer->header_bytes);
	CHECK(memcmp(header, headers + index, header_bytes) == 0);
	CHECK_EQ(bytes, trial->bytes);
	CHECK_EQ(!recv, transfer->dispatch == BY_SIZE && header_bytes + bytes <= limit);
	transfer->handled = true;
	if (data) {
		CHECK(memcmp(data, trial->packed, bytes) == 0);
		transfer->immediate = true;
		transfer->landed = true;
		return;
	}
	*recv = (pami_recv_t){
		.cookie = transfer,
		.local_fn = on_landing,
		.addr = transfer_window(transfer, true) + trial->to.origin,
		.type = trial->to.layout.type,
		.offset = trial->to.offset,
		.data_fn = trial->function,
		.data_cookie = trial,
	};
}

void typed_register(size_t dispatch)
{
	pami_dispatch_hint_t deferred = { .recv_immediate = PAMI_HINT_DISABLE };

	set_handler(task.context, dispatch, on_message, NULL,
		    dispatch == BY_SIZE ? NO_HINTS : deferred);
}

static void open_area(struct area *area, bool far, bool shared)
{
	size_t granted;

	if (owns(far)) {
		if (shared)
			CHECK_OK(PAMIX_Memory_alloc(task.client, AREA_BYTES, (void **)&area->base));
		else
			area->base = allocate(AREA_BYTES);
		CHECK_OK(PAMI_Memregion_create(task.context, area->base, AREA_BYTES, &granted,
					       &area->region));
	}
	task_broadcast(far ? task.nr_tasks - 1 : 0, area, sizeof(*area));
}

void typed_start(void)
{
	task_start(1);
	for (size_t i = 0; i < sizeof(headers); i++)
		headers[i] = i;
	for (int i = 0; i < 4; i++)
		open_area(&areas[i / 2][i % 2], i / 2, i % 2);
	typed_register(BY_SIZE);
	typed_register(DEFERRED);
}

void typed_stop(void)
{
	task_stop();
	for (int far = 0; far < 2; far++) {
		if (owns(far))
			free(areas[far][0].base);
	}
}

void transfer_prepare(struct transfer *transfer)
{
	bool get = is_get(transfer);

	CHECK(transfer->shift <= MAX_SHIFT && transfer->header_bytes < MAX_HEADER);
	if (owns(get))
		trial_fill_source(&transfer->trial, transfer_window(transfer, get));
	if (owns(!get))
		trial_fill_target(&transfer->trial, transfer_window(transfer, !get));
	transfer->callbacks = 0;
	transfer->handled = false;
	transfer->immediate = false;
	transfer->landed = false;
}

static void start_send(struct transfer *transfer)
{
	struct trial *trial = &transfer->trial;
	const struct side *from = &trial->from;
	char *origin = transfer_window(transfer, false) + from->origin;
	pami_send_typed_t send = {
		.send = { { headers + (transfer - transfers), 1 + transfer->header_bytes },
			  { origin, trial->bytes }, transfer->dispatch, .dest = task.nr_tasks - 1 },
		.typed = { from->layout.type, from->offset,
			   trial->mirrors ? trial_mirror : PAMI_DATA_COPY, trial },
	};

	if (!transfer->silent)
		send.events = (pami_send_event_t){ transfer, on_local, on_remote };
	/* Half of what a plain send can carry goes by one, to meet a typed receive. */
	if (!from->layout.derived && !trial->mirrors && trial->seed % 2) {
		send.send.data.iov_base = origin + from->offset;
		CHECK_OK(PAMI_Send(task.context, &(pami_send_t){ send.send, send.events }));
	} else {
		CHECK_OK(PAMI_Send_typed(task.context, &send));
	}
}

static pami_result_t start_rma(struct transfer *transfer)
{
	const struct trial *trial = &transfer->trial;
	const struct side *near = is_get(transfer) ? &trial->to : &trial->from;
	const struct side *far = is_get(transfer) ? &trial->from : &trial->to;
	pami_rma_t rma = { .dest = task.nr_tasks - 1,
			   .bytes = trial->bytes,
			   .cookie = transfer,
			   .done_fn = transfer->silent ? NULL : on_local };
	pami_rma_put_t put = { transfer->silent ? NULL : on_remote };
	pami_rma_typed_t types = { near->layout.type, far->layout.type };
	pami_rma_addr_t addr = { transfer_window(transfer, false) + near->origin,
				 transfer_window(transfer, true) + far->origin };
	pami_rdma_t rdma = { { &area_of(transfer, false)->region, transfer->shift + near->origin },
			     { &area_of(transfer, true)->region, transfer->shift + far->origin } };

	switch (transfer->call) {
	case PUT_TYPED:
		return PAMI_Put_typed(task.context, &(pami_put_typed_t){ rma, addr, types, put });
	case GET_TYPED:
		return PAMI_Get_typed(task.context, &(pami_get_typed_t){ rma, addr, types });
	case RPUT_TYPED:
		return PAMI_Rput_typed(task.context, &(pami_rput_typed_t){ rma, rdma, types, put });
	default:
		return PAMI_Rget_typed(task.context, &(pami_rget_typed_t){ rma, rdma, types });
	}
}

void transfer_start(struct transfer *transfer)
{
	if (!is_origin())
		return;
	if (transfer->call == SEND_TYPED)
		start_send(transfer);
	else
		CHECK_OK(start_rma(transfer));
	CHECK_EQ(transfer->callbacks, 0);
}

static bool receives(const struct transfer *transfer)
{
	return is_peer() && transfer->call == SEND_TYPED;
}

void transfer_destroy_types(struct transfer *transfer)
{
	layout_destroy_type(&transfer->trial.from.layout);
	if (!receives(transfer) || transfer->handled)
		layout_destroy_type(&transfer->trial.to.layout);
}

bool transfer_is_done(const struct transfer *transfer)
{
	if (is_origin() && !transfer->silent && transfer->callbacks < (is_get(transfer) ? 1 : 2))
		return false;
	return !receives(transfer) || transfer->landed;
}

void transfer_check(const struct transfer *transfer)
{
	bool get = is_get(transfer);

	if (owns(get) && (get || transfer->silent))
		trial_check_source(&transfer->trial, transfer_window(transfer, get));
	if (owns(!get) && !transfer->immediate)
		trial_check_target(&transfer->trial, transfer_window(transfer, !get));
}
