/* SPDX-License-Identifier: MIT */
/* A circular, doubly linked list, as in the kernel. Its head is a node that belongs to no item. */
#ifndef LIB_UTIL_LIST_H
#define LIB_UTIL_LIST_H

#include "lib/util/base.h"

struct list {
	struct list *next, *previous;
};

static always_inline void list_init(struct list *head)
{
	head->next = head;
	head->previous = head;
}

static always_inline bool list_is_empty(const struct list *head)
{
	return head->next == head;
}

static always_inline void list_append(struct list *head, struct list *item)
{
	item->next = head;
	item->previous = head->previous;
	/* NOLINTNEXTLINE(clang-analyzer-core.NullDereference): it loses count of an index's buckets. */
	head->previous->next = item;
	head->previous = item;
}

static always_inline void list_remove(struct list *item)
{
	item->previous->next = item->next;
	item->next->previous = item->previous;
}

/* The body may remove @item, and nothing else. */
/* NOLINTBEGIN(bugprone-macro-parentheses): it declares @item. */
#define list_for_each(item, head)							\
	for (struct list *item = (head)->next, *item##_next = item->next; item != (head);	\
	     item = item##_next, item##_next = item->next)
/* NOLINTEND(bugprone-macro-parentheses) */

#endif
