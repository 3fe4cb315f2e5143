/* SPDX-License-Identifier: MIT */
/* The Linux kernel's small helpers, built on compiler atomics that also work on uapi structs. */
#ifndef LIB_UTIL_BASE_H
#define LIB_UTIL_BASE_H

#include <assert.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <time.h>

#include "lib/util/cancel.h"

#define likely(condition)   __builtin_expect(!!(condition), 1)
#define unlikely(condition) __builtin_expect(!!(condition), 0)
#define always_inline	    inline __attribute__((__always_inline__))
#define noinline	    __attribute__((__noinline__))

/* Checks an invariant in a build with DEBUG=1 or a sanitizer. Elsewhere it costs nothing. */
#ifdef SOFTMU_DEBUG
#define debug_assert(condition) assert(condition)
#else
#define debug_assert(condition) ((void)sizeof(!(condition)))
#endif

#define ARRAY_SIZE(array)		    (sizeof(array) / sizeof((array)[0]))
#define container_of(pointer, type, member) \
	((type *)(void *)((char *)(pointer) - offsetof(type, member)))

#define READ_ONCE(x)		 __atomic_load_n(&(x), __ATOMIC_RELAXED)
#define WRITE_ONCE(x, v)	 __atomic_store_n(&(x), v, __ATOMIC_RELAXED)
#define smp_load_acquire(p)	 __atomic_load_n(p, __ATOMIC_ACQUIRE)
#define smp_store_release(p, v)	 __atomic_store_n(p, v, __ATOMIC_RELEASE)
#define barrier()		 __atomic_signal_fence(__ATOMIC_SEQ_CST)
#define xchg(p, v)		 __atomic_exchange_n(p, v, __ATOMIC_SEQ_CST)
#define atomic_add(p, v)	 __atomic_fetch_add(p, v, __ATOMIC_SEQ_CST)
#define atomic_sub(p, v)	 __atomic_fetch_sub(p, v, __ATOMIC_SEQ_CST)
#define atomic_or(p, v)		 __atomic_fetch_or(p, v, __ATOMIC_SEQ_CST)
#define atomic_and(p, v)	 __atomic_fetch_and(p, v, __ATOMIC_SEQ_CST)
#define try_cmpxchg(p, old, new) \
	__atomic_compare_exchange_n(p, old, new, false, __ATOMIC_SEQ_CST, __ATOMIC_SEQ_CST)

/* For a statistic with one writer at a time. */
#define stat_add(x, n) WRITE_ONCE(x, READ_ONCE(x) + (n))

#ifdef __SANITIZE_THREAD__
/* ThreadSanitizer rejects fences. Ours order wake-ups and other processes, which it cannot see. */
#define smp_mb() __atomic_fetch_add(&(int){ 0 }, 0, __ATOMIC_SEQ_CST)
#define smp_rmb() barrier()
#elif defined(__x86_64__)
/* A compiler's fence is an mfence, or locks the stack word that the next pop or return needs. */
#define smp_mb() __asm__ volatile("lock addl $0, -4(%%rsp)" ::: "memory", "cc")
#define smp_rmb() barrier()
#else
#define smp_mb() __atomic_thread_fence(__ATOMIC_SEQ_CST)
#define smp_rmb() __atomic_thread_fence(__ATOMIC_ACQUIRE)
#endif

/* Unlike the kernel's, the atomics above are full barriers only on x86: later accesses may pass. */
#ifdef __x86_64__
#define smp_mb__after_atomic() barrier()
#else
#define smp_mb__after_atomic() smp_mb()
#endif

/* Starts to fetch a cache line for writing. The address need not be valid. */
static always_inline void prefetchw(const void *address)
{
#ifdef __x86_64__
	/* Without -mprfchw the builtin would fetch the line for reading. */
	__asm__ __volatile__("prefetchw (%0)" : : "r"(address));
#else
	__builtin_prefetch(address, 1);
#endif
}

/* Call this in a loop that spins on another thread. */
static always_inline void cpu_relax(void)
{
#if defined(__x86_64__)
	__builtin_ia32_pause();
#elif defined(__aarch64__)
	__asm__ __volatile__("yield");
#endif
}

#define NSEC_PER_USEC 1000LL
#define NSEC_PER_MSEC 1000000LL
#define NSEC_PER_SEC  1000000000LL

static inline int64_t now_ns(void)
{
	struct timespec time;

	clock_gettime(CLOCK_MONOTONIC, &time);
	return time.tv_sec * NSEC_PER_SEC + time.tv_nsec;
}

static inline int64_t now_ms(void)
{
	return now_ns() / NSEC_PER_MSEC;
}

static inline struct timespec timespec_of(int64_t ns)
{
	return (struct timespec){ ns / NSEC_PER_SEC, ns % NSEC_PER_SEC };
}

/* Sleeps, perhaps less on a signal. Not a cancellation point: most callers are in mid-work. */
static inline void nap_ns(int64_t ns)
{
	struct timespec time = timespec_of(ns);
	int cancel_state = cancel_disable();

	nanosleep(&time, NULL);
	cancel_restore(cancel_state);
}

static inline size_t min_size(size_t a, size_t b)
{
	return a < b ? a : b;
}

static inline int64_t min_ns(int64_t a, int64_t b)
{
	return a < b ? a : b;
}

/* Shared pages hold addresses as 64-bit numbers. */
static inline uint64_t address_of(const void *pointer)
{
	return (uintptr_t)pointer;
}

static inline void *pointer_to(uint64_t address)
{
	return (void *)(uintptr_t)address;
}

#endif
