/* SPDX-License-Identifier: MIT */
/* Singly linked lists: a lock-free stack that any thread pushes to or empties, and a queue. */
#ifndef LIB_UTIL_STACK_H
#define LIB_UTIL_STACK_H

#include "lib/util/base.h"

struct slist_node {
	struct slist_node *next;
};

struct stack {
	struct slist_node *top;
};

static inline void stack_push(struct stack *stack, struct slist_node *item)
{
	struct slist_node *top = READ_ONCE(stack->top);

	/* PUSH, pairs with TAKE. */
	do {
		item->next = top;
	} while (!try_cmpxchg(&stack->top, &top, item));
}

static inline bool stack_is_empty(const struct stack *stack)
{
	return !READ_ONCE(stack->top);
}

/* A first-in, first-out list of the same nodes, not thread-safe. A zeroed queue is empty. */
struct queue {
	struct slist_node *first, *last;
};

static inline void queue_add(struct queue *queue, struct slist_node *item)
{
	item->next = NULL;
	if (queue->first)
		queue->last->next = item;
	else
		queue->first = item;
	queue->last = item;
}

static inline struct slist_node *queue_pop(struct queue *queue)
{
	struct slist_node *item = queue->first;

	if (item)
		queue->first = item->next;
	return item;
}

/* @before is the node before @item, or NULL if @item is the first. */
static inline void queue_remove(struct queue *queue, struct slist_node *before,
				struct slist_node *item)
{
	*(before ? &before->next : &queue->first) = item->next;
	if (queue->last == item)
		queue->last = before;
}

/* Takes all items and leaves @queue empty, so that items added meanwhile wait for the next call. */
static inline struct queue queue_take(struct queue *queue)
{
	struct queue taken = *queue;

	queue->first = NULL;
	return taken;
}

/* Moves all that was pushed to the end of @queue, oldest first. */
static inline void stack_take(struct stack *stack, struct queue *queue)
{
	struct slist_node *newest, *item, *reversed = NULL;

	if (stack_is_empty(stack))
		return;
	newest = xchg(&stack->top, NULL); /* TAKE, pairs with PUSH */
	for (item = newest; item;) {
		struct slist_node *older = item->next;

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
