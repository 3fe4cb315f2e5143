/* SPDX-License-Identifier: MIT */
/* The calls that accumulate. accumulate.c tells what makes them atomic. */
#ifndef LIB_MPI_RMA_ACCUMULATE_H
#define LIB_MPI_RMA_ACCUMULATE_H

#include "lib/mpi/rma/put_get.h"
#include "lib/mu/accumulate_lock.h"

/* The origin's side of the most general call. A type is NULL if its handle named none. */
struct origin_arguments {
	struct data source; /* of no bytes with MPI_NO_OP */
	const struct datatype *source_type;
	const struct data *result; /* NULL unless the call fetches */
	const struct datatype *result_type;
	const void *compare; /* or NULL */
};

int rma_accumulate(const struct origin_arguments *origin, const struct target_arguments *target,
		   struct op *op, struct request **request, const char *call);

/* MPI_Fetch_and_op(), or with @compare MPI_Compare_and_swap(). */
int rma_accumulate_one(const void *operand, const void *compare, void *result,
		       const struct target_arguments *target, struct op *op, const char *call);

/* @bytes is a constant. */
static always_inline void fetch_and_add(void *word, const void *operand, void *result, size_t bytes)
{
	uint64_t u64[2];
	uint32_t u32[2];

	if (bytes == sizeof(*u64)) {
		memcpy(&u64[0], word, bytes);
		memcpy(&u64[1], operand, bytes);
		u64[1] += u64[0];
		memcpy(word, &u64[1], bytes);
		memcpy(result, &u64[0], bytes);
	} else {
		memcpy(&u32[0], word, bytes);
		memcpy(&u32[1], operand, bytes);
		u32[1] += u32[0];
		memcpy(word, &u32[1], bytes);
		memcpy(result, &u32[0], bytes);
	}
}

/* The fast paths for an integer of 4 or 8 @bytes. The first does nothing if the lock is taken. */
static always_inline bool fetch_and_add_mapped(struct target *target, uint64_t offset,
					       const void *operand, void *result, size_t bytes)
{
	if (unlikely(!accumulate_trylock(&target->mapped_control->accumulating, process.task)))
		return false;
	if (bytes == sizeof(uint64_t))
		fetch_and_add(target->mapped + offset, operand, result, sizeof(uint64_t));
	else
		fetch_and_add(target->mapped + offset, operand, result, sizeof(uint32_t));
	accumulate_unlock(&target->mapped_control->accumulating);
	return true;
}

int fetch_and_add_remotely(struct target *target, uint64_t offset, const void *operand,
			   void *result, size_t bytes, const char *call);

#endif
