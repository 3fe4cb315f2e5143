// SPDX-License-Identifier: MIT
/*
 * The calls that put, get and accumulate. PAMI's transfers may overtake each other, so a blocking
 * call keeps ARMCI's order by returning only when the target has the data.
 */
#include "lib/armci/operation.h"
#include "lib/armci/transfer.h"
#include "lib/armci/wait.h"

static const struct action put = { .kind = PUT }, get = { .kind = GET };

#define ACC_ACTION(type, scale) (&(struct action){ ACCUMULATE, type, scale })

static always_inline int finish(const struct action *action)
{
	if (action->kind == GET) {
		smp_rmb(); /* pairs with WRITTEN: what preceded a flag is visible after the flag */
		count_poll();
	} else {
		smp_mb(); /* WRITTEN, pairs with a get's smp_rmb(): data before our next access */
	}
	return 0;
}

static always_inline int contiguous(const struct action *action, void *src, void *dst, int bytes,
				    int proc, armci_hdl_t *handle, const char *call)
{
	struct strided_desc desc;

	enter(call);
	strided_init_contiguous(&desc, src, dst, bytes);
	transfer(action, &desc, peer_of(proc), handle);
	return finish(action);
}

static int strided(const struct action *action, void *src, const int src_stride[], void *dst,
		   const int dst_stride[], const int count[], int levels, int proc,
		   armci_hdl_t *handle, const char *call)
{
	struct strided_desc desc;

	enter(call);
	strided_init(&desc, src, src_stride, dst, dst_stride, count, levels);
	transfer(action, &desc, peer_of(proc), handle);
	return finish(action);
}

static void transfer_set(const struct action *action, const armci_giov_t *set,
			 struct armci_peer *peer, armci_hdl_t *handle)
{
	struct strided_desc desc;

	check_count(set->ptr_array_len);
	if (set->ptr_array_len && (!set->src_ptr_array || !set->dst_ptr_array))
		die("an array of segments is NULL");
	for (int i = 0; i < set->ptr_array_len; i++) {
		strided_init_contiguous(&desc, set->src_ptr_array[i], set->dst_ptr_array[i],
					set->bytes);
		transfer(action, &desc, peer, handle);
	}
}

static int vector(const struct action *action, const armci_giov_t *sets, int count, int proc,
		  armci_hdl_t *handle, const char *call)
{
	armci_hdl_t own = { 0 }; /* lets a blocking call's segments be in flight together */
	struct armci_peer *peer;

	enter(call);
	peer = peer_of(proc);
	check_count(count);
	if (count)
		check_pointer(sets);
	for (int i = 0; i < count; i++)
		transfer_set(action, &sets[i], peer, handle == &blocking ? &own : handle);
	if (own.end)
		handle_wait(&own);
	return finish(action);
}

static int put_word(void *value, int bytes, void *dst, int proc, armci_hdl_t *handle,
		    const char *call)
{
	return contiguous(&put, value, dst, bytes, proc, handle, call);
}

static void get_word(void *value, int bytes, void *src, int proc, const char *call)
{
	contiguous(&get, src, value, bytes, proc, &blocking, call);
}

static int put_flag(int *flag, int value, int proc, const char *call)
{
	check_pointer(flag);
	return put_word(&value, sizeof(value), flag, proc, &blocking, call);
}

int ARMCI_Put(void *src, void *dst, int bytes, int proc)
{
	return contiguous(&put, src, dst, bytes, proc, &blocking, __func__);
}
PROFILED(ARMCI_Put);

int ARMCI_Get(void *src, void *dst, int bytes, int proc)
{
	return contiguous(&get, src, dst, bytes, proc, &blocking, __func__);
}
PROFILED(ARMCI_Get);

int ARMCI_Acc(int type, void *scale, void *src, void *dst, int bytes, int proc)
{
	return contiguous(ACC_ACTION(type, scale), src, dst, bytes, proc, &blocking, __func__);
}
PROFILED(ARMCI_Acc);

int ARMCI_NbPut(void *src, void *dst, int bytes, int proc, armci_hdl_t *handle)
{
	return contiguous(&put, src, dst, bytes, proc, handle, __func__);
}
PROFILED(ARMCI_NbPut);

int ARMCI_NbGet(void *src, void *dst, int bytes, int proc, armci_hdl_t *handle)
{
	return contiguous(&get, src, dst, bytes, proc, handle, __func__);
}
PROFILED(ARMCI_NbGet);

int ARMCI_NbAcc(int type, void *scale, void *src, void *dst, int bytes, int proc,
		armci_hdl_t *handle)
{
	return contiguous(ACC_ACTION(type, scale), src, dst, bytes, proc, handle, __func__);
}
PROFILED(ARMCI_NbAcc);

int ARMCI_PutS(void *src, int src_stride[], void *dst, int dst_stride[], int count[], int levels,
	       int proc)
{
	return strided(&put, src, src_stride, dst, dst_stride, count, levels, proc, &blocking,
		       __func__);
}
PROFILED(ARMCI_PutS);

int ARMCI_GetS(void *src, int src_stride[], void *dst, int dst_stride[], int count[], int levels,
	       int proc)
{
	return strided(&get, src, src_stride, dst, dst_stride, count, levels, proc, &blocking,
		       __func__);
}
PROFILED(ARMCI_GetS);

int ARMCI_AccS(int type, void *scale, void *src, int src_stride[], void *dst, int dst_stride[],
	       int count[], int levels, int proc)
{
	return strided(ACC_ACTION(type, scale), src, src_stride, dst, dst_stride, count, levels,
		       proc, &blocking, __func__);
}
PROFILED(ARMCI_AccS);

int ARMCI_NbPutS(void *src, int src_stride[], void *dst, int dst_stride[], int count[], int levels,
		 int proc, armci_hdl_t *handle)
{
	return strided(&put, src, src_stride, dst, dst_stride, count, levels, proc, handle,
		       __func__);
}
PROFILED(ARMCI_NbPutS);

int ARMCI_NbGetS(void *src, int src_stride[], void *dst, int dst_stride[], int count[], int levels,
		 int proc, armci_hdl_t *handle)
{
	return strided(&get, src, src_stride, dst, dst_stride, count, levels, proc, handle,
		       __func__);
}
PROFILED(ARMCI_NbGetS);

int ARMCI_NbAccS(int type, void *scale, void *src, int src_stride[], void *dst, int dst_stride[],
		 int count[], int levels, int proc, armci_hdl_t *handle)
{
	return strided(ACC_ACTION(type, scale), src, src_stride, dst, dst_stride, count, levels,
		       proc, handle, __func__);
}
PROFILED(ARMCI_NbAccS);

int ARMCI_PutV(armci_giov_t *sets, int count, int proc)
{
	return vector(&put, sets, count, proc, &blocking, __func__);
}
PROFILED(ARMCI_PutV);

int ARMCI_GetV(armci_giov_t *sets, int count, int proc)
{
	return vector(&get, sets, count, proc, &blocking, __func__);
}
PROFILED(ARMCI_GetV);

int ARMCI_AccV(int type, void *scale, armci_giov_t *sets, int count, int proc)
{
	return vector(ACC_ACTION(type, scale), sets, count, proc, &blocking, __func__);
}
PROFILED(ARMCI_AccV);

int ARMCI_NbPutV(armci_giov_t *sets, int count, int proc, armci_hdl_t *handle)
{
	return vector(&put, sets, count, proc, handle, __func__);
}
PROFILED(ARMCI_NbPutV);

int ARMCI_NbGetV(armci_giov_t *sets, int count, int proc, armci_hdl_t *handle)
{
	return vector(&get, sets, count, proc, handle, __func__);
}
PROFILED(ARMCI_NbGetV);

int ARMCI_NbAccV(int type, void *scale, armci_giov_t *sets, int count, int proc,
		 armci_hdl_t *handle)
{
	return vector(ACC_ACTION(type, scale), sets, count, proc, handle, __func__);
}
PROFILED(ARMCI_NbAccV);

int ARMCI_Put_flag(void *src, void *dst, int bytes, int *flag, int value, int proc)
{
	contiguous(&put, src, dst, bytes, proc, &blocking, __func__);
	return put_flag(flag, value, proc, __func__);
}
PROFILED(ARMCI_Put_flag);

int ARMCI_PutS_flag(void *src, int src_stride[], void *dst, int dst_stride[], int count[],
		    int levels, int *flag, int value, int proc)
{
	strided(&put, src, src_stride, dst, dst_stride, count, levels, proc, &blocking, __func__);
	return put_flag(flag, value, proc, __func__);
}
PROFILED(ARMCI_PutS_flag);

/* The three calls that move one value differ from type to type only in its size. */
#define DEFINE_VALUE_CALLS(name, type)							\
	int ARMCI_PutValue##name(type value, void *dst, int proc)			\
	{										\
		return put_word(&value, sizeof(value), dst, proc, &blocking, __func__);	\
	}										\
	int ARMCI_NbPutValue##name(type value, void *dst, int proc, armci_hdl_t *handle) \
	{										\
		return put_word(&value, sizeof(value), dst, proc, handle, __func__);	\
	}										\
	type ARMCI_GetValue##name(void *src, int proc)					\
	{										\
		type value;								\
											\
		get_word(&value, sizeof(value), src, proc, __func__);			\
		return value;								\
	}										\
	PROFILED(ARMCI_PutValue##name);							\
	PROFILED(ARMCI_NbPutValue##name);						\
	PROFILED(ARMCI_GetValue##name)

DEFINE_VALUE_CALLS(Int, int);
DEFINE_VALUE_CALLS(Long, long);
DEFINE_VALUE_CALLS(Float, float);
DEFINE_VALUE_CALLS(Double, double);

void ARMCI_Copy(void *src, void *dst, int bytes)
{
	contiguous(&put, src, dst, bytes, process.me, NULL, __func__);
}

static void repack(void *start, int levels, const int stride[], const int count[], char *packed,
		   bool packs, const char *call)
{
	struct strided_desc desc;

	enter(call);
	strided_init(&desc, start, stride, start, stride, count, levels);
	strided_set_packed(&desc, packs ? &desc.to : &desc.from, packed);
	transfer(&put, &desc, self(), NULL);
}

void armci_write_strided(void *start, int levels, int stride[], int count[], char *packed)
{
	repack(start, levels, stride, count, packed, true, __func__);
}

void armci_read_strided(void *start, int levels, int stride[], int count[], char *packed)
{
	repack(start, levels, stride, count, packed, false, __func__);
}
