// SPDX-License-Identifier: MIT
/* MPI_Dims_create(): the factors whose largest and smallest are closest, by branch and bound. */
#include <limits.h>
#include <string.h>

#include "lib/mpi/topo/topology.h"

#define MAX_DIVISORS 1600 /* of an int: 2,095,133,040 has that many */
#define MAX_FACTORS  31	  /* an int has fewer primes, so any more factors are 1 */

struct search {
	int divisors[MAX_DIVISORS]; /* ascending */
	int nr_divisors, nr_factors;
	int trial[MAX_FACTORS], best[MAX_FACTORS]; /* descending */
	int best_spread;
};

static void find_divisors(struct search *search, int number)
{
	int *divisors = search->divisors, count = 0;

	for (int divisor = 1; divisor <= number / divisor; divisor++)
		if (number % divisor == 0)
			divisors[count++] = divisor;
	for (int i = count - 1; i >= 0; i--)
		if (number / divisors[i] != divisors[i])
			divisors[count++] = number / divisors[i];
	search->nr_divisors = count;
}

/* Any result past INT_MAX stands for all such. */
static int64_t power(int64_t base, int exponent)
{
	int64_t result = 1;

	while (exponent-- && result <= INT_MAX)
		result *= base;
	return result;
}

/* Of two grids with one spread, MPICH takes that with the larger sides, from the smallest up. */
static bool trial_is_better(const struct search *search, int spread)
{
	int i = search->nr_factors - 1;

	if (spread != search->best_spread)
		return spread < search->best_spread;
	while (i && search->trial[i] == search->best[i])
		i--;
	return search->trial[i] > search->best[i];
}

static void consider_trial(struct search *search)
{
	int spread = search->trial[0] - search->trial[search->nr_factors - 1];

	if (!trial_is_better(search, spread))
		return;
	search->best_spread = spread;
	memcpy(search->best, search->trial, sizeof(search->best));
}

/* Tries each way to make @rest from the factors from @level on, none of them above @limit. */
static void factorise(struct search *search, int level, int rest, int limit)
{
	int left = search->nr_factors - level;

	if (!left) {
		consider_trial(search);
		return;
	}
	for (int i = 0; i < search->nr_divisors && search->divisors[i] <= limit; i++) {
		int factor = search->divisors[i], least;

		if (rest % factor || power(factor, left) < rest)
			continue;
		search->trial[level] = factor;
		least = search->trial[0] - search->best_spread; /* for as good a result */
		if (least > 1 && power(least, left - 1) > rest / factor)
			return;
		if (factor >= least)
			factorise(search, level + 1, rest / factor,
				  factor < rest / factor ? factor : rest / factor);
	}
}

static void fill_dims(int ndims, int dims[], int nr_free, int number)
{
	struct search search = { .best_spread = INT_MAX };

	search.nr_factors = nr_free < MAX_FACTORS ? nr_free : MAX_FACTORS;
	find_divisors(&search, number);
	factorise(&search, 0, number, number);
	for (int i = 0, next = 0; i < ndims; i++)
		if (!dims[i])
			dims[i] = next < search.nr_factors ? search.best[next++] : 1;
}

int dims_create(int nnodes, int ndims, int dims[])
{
	int rest = nnodes, nr_free = 0;

	if (nnodes < 1)
		return fail(MPI_ERR_ARG, "nnodes is %d", nnodes);
	if (ndims < 0)
		return fail(MPI_ERR_DIMS, "ndims is %d", ndims);
	for (int i = 0; i < ndims; i++) {
		if (dims[i] < 0 || (dims[i] && rest % dims[i]))
			return fail(MPI_ERR_DIMS, "dims[%d] is %d, no factor of %d", i, dims[i],
				    rest);
		if (dims[i])
			rest /= dims[i];
		else
			nr_free++;
	}
	if (nr_free)
		fill_dims(ndims, dims, nr_free, rest);
	return MPI_SUCCESS;
}
