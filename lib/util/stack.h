/* SPDX-License-Identifier: MIT */
/* A stack that any thread pushes to, or empties, without a lock. */
#ifndef LIB_UTIL_STACK_H
#define LIB_UTIL_STACK_H

#include "lib/util/base.h"

struct link {
	struct link *next;
};

struct stack {
	struct link *top;
};

static inline void stack_push(struct stack *stack, struct link *item)
{
	struct link *top = READ_ONCE(stack->top);

	/* PUSH, pairs with TAKE. */
	do {
		item->next = top;
	} while (!try_cmpxchg(&stack->top, &top, item));
}

static inline bool stack_is_empty(const struct stack *stack)
{
	return !READ_ONCE(stack->top);
}

/* A private first-in, first-out list of the same items. Zeroed, it is empty. */
struct queue {
	struct link *first, *last;
};

static inline void queue_add(struct queue *queue, struct link *item)
{
	item->next = NULL;
	if (queue->first)
		queue->last->next = item;
	else
		queue->first = item;
	queue->last = item;
}

static inline struct link *queue_pop(struct queue *queue)
{
	struct link *item = queue->first;

	if (item)
		queue->first = item->next;
	return item;
}

/* @before is the item before it, or NULL if it is the first. */
static inline void queue_remove(struct queue *queue, struct link *before, struct link *item)
{
	*(before ? &before->next : &queue->first) = item->next;
	if (queue->last == item)
		queue->last = before;
}

/* Leaves @queue empty, so that what is added while the items are handled waits its turn. */
static inline struct queue queue_take(struct queue *queue)
{
	struct queue taken = *queue;

	queue->first = NULL;
	return taken;
}

/* Moves all that was pushed to the end of @queue, oldest first. */
static inline void stack_take(struct stack *stack, struct queue *queue)
{
	struct link *newest, *item, *reversed = NULL;

	if (stack_is_empty(stack))
		return;
	newest = xchg(&stack->top, NULL); /* TAKE, pairs with PUSH */
	for (item = newest; item;) {
		struct link *older = item->next;

		item->next = reversed;
		reversed = item;
		item = older;
	}
	if (queue->first)
		queue->last->next = reversed;
	else
		queue->first = reversed;
	queue->last = newest;
}

#endif
