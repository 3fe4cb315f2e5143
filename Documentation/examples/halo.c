// SPDX-License-Identifier: MIT
/*
 * Solves Poisson's equation on the unit square by conjugate gradients, with any number of tasks.
 *
 *	mu-run -n 4 halo [--size N] [--inspect COMMAND]
 *
 * Each task owns a band of the grid's N rows. To apply the five-point stencil it also needs the
 * row on either side, its halo:
 *
 *  - Neighbours tell each other by active message where their halos are.
 *  - In each iteration a task puts its edge rows there, and a message announces each arrival.
 *  - Dot products are allreduces.
 *  - At the end, task 0 gets the value at the centre from the task that owns it.
 *
 * The solution is u = 16 x (1 - x) y (1 - y). The stencil is exact for it, so every grid point must
 * match to within the solver's tolerance, or the program fails.
 */
#include <err.h>
#include <getopt.h>
#include <math.h>
#include <pami.h>
#include <stdbool.h>
#include <stdio.h>

#define DEFAULT_SIZE 384
#define MAX_SIZE 16384
#define RESIDUAL_REDUCTION 1e-9
#define ALLOWED_ERROR 1e-8

enum { DISPATCH_ADDRESS, DISPATCH_ARRIVED };
enum side { ABOVE, BELOW, NR_SIDES };

static struct {
	pami_client_t client;
	pami_context_t context;
	pami_geometry_t world;
	pami_algorithm_t barrier, broadcast, allreduce;
	size_t task, nr_tasks;
} job;

/* Arrays have a border of one point all round: zeros at the grid's edge, and halos elsewhere. */
static struct {
	size_t size; /* rows in the whole grid, and columns */
	size_t first_row, nr_rows;
	double *solution, *residual, *direction, *product;
} band;

static struct neighbour {
	pami_endpoint_t endpoint;
	double *edge; /* our row that it needs; NULL if we have no neighbour on this side */
	double *remote_halo; /* where it wants that row, in its address space */
} neighbours[NR_SIDES];

static size_t nr_neighbours, addresses_known, halos_arrived, edges_delivered;
static double halo_seconds, allreduce_seconds;

static void must(pami_result_t result)
{
	char text[256] = "";

	if (result == PAMI_SUCCESS)
		return;
	PAMI_Error_text(text, sizeof(text));
	errx(1, "%s", text);
}

static void count_event(pami_context_t context, void *counter, pami_result_t result)
{
	must(result);
	++*(size_t *)counter;
}

/* Advances until callbacks have counted @events, and takes those off the counter. */
static void await(size_t *counter, size_t events)
{
	while (*counter < events) {
		pami_result_t result = PAMI_Context_advance(job.context, 100);

		if (result != PAMI_EAGAIN)
			must(result);
	}
	*counter -= events;
}

static pami_endpoint_t endpoint_of(size_t task)
{
	pami_endpoint_t endpoint;

	must(PAMI_Endpoint_create(job.client, task, 0, &endpoint));
	return endpoint;
}

static pami_algorithm_t first_algorithm(pami_xfer_type_t kind)
{
	pami_algorithm_t algorithm;

	must(PAMI_Geometry_algorithms_query(job.world, kind, &algorithm, NULL, 1, NULL, NULL, 0));
	return algorithm;
}

static void join_job(void)
{
	pami_configuration_t query[] = {
		{ .name = PAMI_CLIENT_TASK_ID },
		{ .name = PAMI_CLIENT_NUM_TASKS },
	};

	must(PAMI_Client_create("halo", &job.client, NULL, 0));
	must(PAMI_Client_query(job.client, query, 2));
	job.task = query[0].value.intval;
	job.nr_tasks = query[1].value.intval;
	must(PAMI_Context_createv(job.client, NULL, 0, &job.context, 1));
	must(PAMI_Geometry_world(job.client, &job.world));
	job.barrier = first_algorithm(PAMI_XFER_BARRIER);
	job.broadcast = first_algorithm(PAMI_XFER_BROADCAST);
	job.allreduce = first_algorithm(PAMI_XFER_ALLREDUCE);
}

static void run_collective(pami_xfer_t xfer)
{
	size_t done = 0;

	xfer.cb_done = count_event;
	xfer.cookie = &done;
	must(PAMI_Collective(job.context, &xfer));
	await(&done, 1);
}

static void barrier(void)
{
	run_collective((pami_xfer_t){ .algorithm = job.barrier });
}

static double allreduce(pami_data_function op, double mine)
{
	double start = PAMI_Wtime(job.client), all = 0;

	run_collective((pami_xfer_t){
		.algorithm = job.allreduce,
		.cmd.xfer_allreduce = {
			.sndbuf = (char *)&mine,
			.stype = PAMI_TYPE_DOUBLE,
			.stypecount = 1,
			.rcvbuf = (char *)&all,
			.rtype = PAMI_TYPE_DOUBLE,
			.rtypecount = 1,
			.op = op,
		},
	});
	allreduce_seconds += PAMI_Wtime(job.client) - start;
	return all;
}

/* The grid */

/* Rows and columns count from 1; 0 and the one past the last are the border. */
static double *row(double *array, size_t index)
{
	return array + index * (band.size + 2);
}

static size_t first_row_of(size_t task)
{
	return 1 + task * band.size / job.nr_tasks;
}

/* x (1 - x) at a row or column of the whole grid. */
static double parabola(size_t index)
{
	double x = (double)index / (double)(band.size + 1);

	return x * (1 - x);
}

static void create_band(size_t size)
{
	band.size = size;
	band.first_row = first_row_of(job.task);
	band.nr_rows = first_row_of(job.task + 1) - band.first_row;
	band.solution = calloc(4 * (band.nr_rows + 2) * (size + 2), sizeof(double));
	if (!band.solution)
		err(1, "cannot allocate the grid");
	band.residual = row(band.solution, band.nr_rows + 2);
	band.direction = row(band.residual, band.nr_rows + 2);
	band.product = row(band.direction, band.nr_rows + 2);
}

/* Halo exchange */

struct address_header {
	enum side side; /* of the receiver, on which the sender lies */
	double *halo;
};

static void on_address(pami_context_t context, void *cookie, const void *header, size_t header_size,
		       const void *data, size_t data_size, pami_endpoint_t origin,
		       pami_recv_t *recv)
{
	const struct address_header *address = header;

	neighbours[address->side].remote_halo = address->halo;
	addresses_known++;
}

static void on_arrived(pami_context_t context, void *cookie, const void *header, size_t header_size,
		       const void *data, size_t data_size, pami_endpoint_t origin,
		       pami_recv_t *recv)
{
	halos_arrived++;
}

static void set_handler(size_t dispatch, pami_dispatch_p2p_function function)
{
	pami_dispatch_callback_function handler = { .p2p = function };
	pami_dispatch_hint_t hints = { .recv_immediate = PAMI_HINT_ENABLE };

	must(PAMI_Dispatch_set(job.context, dispatch, handler, NULL, hints));
}

static void add_neighbour(enum side side, size_t task, size_t edge_row, size_t halo_row)
{
	struct neighbour *neighbour = &neighbours[side];
	struct address_header address = {
		.side = side == ABOVE ? BELOW : ABOVE,
		.halo = row(band.direction, halo_row) + 1,
	};
	pami_send_immediate_t message = {
		.header = { .iov_base = &address, .iov_len = sizeof(address) },
		.dispatch = DISPATCH_ADDRESS,
		.dest = endpoint_of(task),
	};

	neighbour->endpoint = message.dest;
	neighbour->edge = row(band.direction, edge_row) + 1;
	nr_neighbours++;
	must(PAMI_Send_immediate(job.context, &message));
}

static void meet_neighbours(void)
{
	set_handler(DISPATCH_ADDRESS, on_address);
	set_handler(DISPATCH_ARRIVED, on_arrived);
	if (job.task > 0)
		add_neighbour(ABOVE, job.task - 1, 1, 0);
	if (job.task + 1 < job.nr_tasks)
		add_neighbour(BELOW, job.task + 1, band.nr_rows, band.nr_rows + 1);
	await(&addresses_known, nr_neighbours);
}

/* A message may overtake a put, so the announcement waits until the row is in place. */
static void on_edge_delivered(pami_context_t context, void *cookie, pami_result_t result)
{
	const struct neighbour *to = cookie;
	pami_send_immediate_t notice = { .dispatch = DISPATCH_ARRIVED, .dest = to->endpoint };

	must(result);
	must(PAMI_Send_immediate(context, &notice));
	edges_delivered++;
}

/* No one is still reading the old halos: every task has been through an allreduce since. */
static void exchange_halos(void)
{
	double start = PAMI_Wtime(job.client);

	for (struct neighbour *to = neighbours; to < neighbours + NR_SIDES; to++) {
		pami_put_simple_t put = {
			.rma.dest = to->endpoint,
			.rma.bytes = band.size * sizeof(double),
			.rma.cookie = to,
			.addr = { .local = to->edge, .remote = to->remote_halo },
			.put.rdone_fn = on_edge_delivered,
		};

		if (to->edge)
			must(PAMI_Put(job.context, &put));
	}
	await(&edges_delivered, nr_neighbours);
	await(&halos_arrived, nr_neighbours);
	halo_seconds += PAMI_Wtime(job.client) - start;
}

/* The solver. Each step that returns a number returns a dot product over the whole grid. */

/* From a solution of 0, the residual is the right-hand side. Returns its square. */
static double start_residual(void)
{
	double spacing = 1 / (double)(band.size + 1), sum = 0;

	for (size_t i = 1; i <= band.nr_rows; i++) {
		double *r = row(band.residual, i);

		for (size_t j = 1; j <= band.size; j++) {
			r[j] = 32 * spacing * spacing *
			       (parabola(band.first_row + i - 1) + parabola(j));
			sum += r[j] * r[j];
		}
	}
	return allreduce(PAMI_DATA_SUM, sum);
}

static void turn_direction(double keep)
{
	for (size_t i = 1; i <= band.nr_rows; i++) {
		double *d = row(band.direction, i), *r = row(band.residual, i);

		for (size_t j = 1; j <= band.size; j++)
			d[j] = r[j] + keep * d[j];
	}
}

/* Applies the stencil to the direction. Returns the direction times that product. */
static double apply_stencil(void)
{
	double sum = 0;

	for (size_t i = 1; i <= band.nr_rows; i++) {
		double *up = row(band.direction, i - 1), *down = row(band.direction, i + 1);
		double *d = row(band.direction, i), *p = row(band.product, i);

		for (size_t j = 1; j <= band.size; j++) {
			p[j] = 4 * d[j] - d[j - 1] - d[j + 1] - up[j] - down[j];
			sum += d[j] * p[j];
		}
	}
	return allreduce(PAMI_DATA_SUM, sum);
}

/* Moves the solution along the direction. Returns the square of the new residual. */
static double step(double length)
{
	double sum = 0;

	for (size_t i = 1; i <= band.nr_rows; i++) {
		double *u = row(band.solution, i), *r = row(band.residual, i);
		double *d = row(band.direction, i), *p = row(band.product, i);

		for (size_t j = 1; j <= band.size; j++) {
			u[j] += length * d[j];
			r[j] -= length * p[j];
			sum += r[j] * r[j];
		}
	}
	return allreduce(PAMI_DATA_SUM, sum);
}

/* Returns the number of iterations, which is under twice the size when all is well. */
static size_t solve(void)
{
	double square = start_residual(), previous = square;
	double goal = square * RESIDUAL_REDUCTION * RESIDUAL_REDUCTION;
	size_t iterations = 0;

	for (; square > goal && iterations < 4 * band.size; iterations++) {
		turn_direction(square / previous);
		exchange_halos();
		previous = square;
		square = step(square / apply_stencil());
	}
	return iterations;
}

/* Results */

static double largest_error(void)
{
	double largest = 0;

	for (size_t i = 1; i <= band.nr_rows; i++) {
		for (size_t j = 1; j <= band.size; j++) {
			double exact = 16 * parabola(band.first_row + i - 1) * parabola(j);
			double error = fabs(row(band.solution, i)[j] - exact);

			largest = isnan(error) ? INFINITY : fmax(largest, error);
		}
	}
	return allreduce(PAMI_DATA_MAX, largest);
}

/* The owner of the centre broadcasts its address. Task 0 alone fetches it. */
static double get_centre(void)
{
	size_t centre = (band.size + 1) / 2, owner = 0, done = 0;
	double value = NAN;
	pami_get_simple_t get = {
		.rma = { .bytes = sizeof(value), .cookie = &done, .done_fn = count_event },
		.addr.local = &value,
	};

	while (first_row_of(owner + 1) <= centre)
		owner++;
	get.rma.dest = endpoint_of(owner);
	if (job.task == owner)
		get.addr.remote = row(band.solution, centre - band.first_row + 1) + centre;
	run_collective((pami_xfer_t){
		.algorithm = job.broadcast,
		.cmd.xfer_broadcast = {
			.root = get.rma.dest,
			.buf = (char *)&get.addr.remote,
			.type = PAMI_TYPE_BYTE,
			.typecount = sizeof(get.addr.remote),
		},
	});
	if (job.task == 0) {
		must(PAMI_Get(job.context, &get));
		await(&done, 1);
	}
	return value;
}

static void print_time(const char *what, double seconds, size_t iterations)
{
	printf("  %-14s %10.1f ms %10.1f us an iteration\n", what, seconds * 1e3,
	       seconds * 1e6 / (double)iterations);
}

/* Task 0 reports, and so gives the verdict for the job. */
static bool solve_and_report(void)
{
	double start = PAMI_Wtime(job.client);
	size_t iterations = solve();
	double total = PAMI_Wtime(job.client) - start, reducing = allreduce_seconds;
	double error = largest_error(), centre = get_centre();
	double exact_centre = 16 * pow(parabola((band.size + 1) / 2), 2);
	bool correct = error <= ALLOWED_ERROR && fabs(centre - exact_centre) <= ALLOWED_ERROR;

	if (job.task != 0)
		return true;
	printf("Poisson's equation on %zu x %zu points, %zu task%s: %zu iterations\n", band.size,
	       band.size, job.nr_tasks, job.nr_tasks == 1 ? "" : "s", iterations);
	printf("Task 0's time, waiting for the others included:\n");
	print_time("computing", total - halo_seconds - reducing, iterations);
	print_time("halo exchange", halo_seconds, iterations);
	print_time("allreduce", reducing, iterations);
	print_time("total", total, iterations);
	printf("Centre %.6f, largest error %.1e: %s\n", centre, error,
	       correct ? "correct" : "WRONG");
	return correct;
}

/* The others wait in the closing barrier, so the command finds the whole job alive. */
static bool inspect(const char *command)
{
	printf("\n");
	fflush(stdout);
	if (system(command) == 0)
		return true;
	warnx("'%s' failed", command);
	return false;
}

static bool parse_options(int argc, char **argv, size_t *size, const char **command)
{
	static const struct option options[] = {
		{ "size", required_argument, NULL, 's' },
		{ "inspect", required_argument, NULL, 'i' },
		{ NULL, 0, NULL, 0 },
	};
	char *end = "";
	int letter;

	opterr = 0;
	while ((letter = getopt_long(argc, argv, "", options, NULL)) != -1) {
		if (letter == 'i')
			*command = optarg;
		else if (letter == 's')
			*size = strtoul(optarg, &end, 10);
		if (letter == '?' || *end)
			return false;
	}
	return optind == argc && *size >= job.nr_tasks && *size <= MAX_SIZE;
}

int main(int argc, char **argv)
{
	const char *command = NULL;
	int status = 0;
	size_t size;

	join_job();
	size = job.nr_tasks > DEFAULT_SIZE ? job.nr_tasks : DEFAULT_SIZE;
	if (parse_options(argc, argv, &size, &command)) {
		create_band(size);
		meet_neighbours();
		barrier();
		if (!solve_and_report() || (job.task == 0 && command && !inspect(command)))
			status = 1;
	} else if (job.task == 0) {
		fprintf(stderr, "usage: halo [--size N] [--inspect COMMAND], N from %zu to %d\n",
			job.nr_tasks, MAX_SIZE);
		status = 2;
	}
	barrier();
	must(PAMI_Context_destroyv(&job.context, 1));
	must(PAMI_Client_destroy(&job.client));
	return status;
}
