/* SPDX-License-Identifier: MIT */
/* A circular, doubly linked list, as in the kernel. Its head is a node that belongs to no item. */
#ifndef LIB_UTIL_LIST_H
#define LIB_UTIL_LIST_H

#include "lib/util/base.h"

struct list {
	struct list *next, *previous;
};

#define LIST_INIT(head) { &(head), &(head) }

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

static always_inline void list_prepend(struct list *head, struct list *item)
{
	list_append(head->next, item);
}

static always_inline void list_remove(struct list *item)
{
	debug_assert(item->previous->next == item && item->next->previous == item);
	item->previous->next = item->next;
	item->next->previous = item->previous;
}

/* Returns the item after @node, or NULL after the last. @offset is a node's within its item. */
static always_inline void *list_item_after(const struct list *head, const struct list *node,
					   size_t offset)
{
	return node->next == head ? NULL : (char *)node->next - offset;
}

#define list_first(head, type, field) ((type *)list_item_after(head, head, offsetof(type, field)))

/* The body of either loop may remove @item, and nothing else. */
/* NOLINTBEGIN(bugprone-macro-parentheses): it declares @item. */
#define list_for_each(item, head)							\
	for (struct list *item = (head)->next, *item##_next = item->next; item != (head);	\
	     item = item##_next, item##_next = item->next)

#define list_for_each_entry(item, head, type, field)					\
	for (type *item = list_first(head, type, field), *item##_next;			\
	     item && (item##_next = list_item_after(head, &item->field, offsetof(type, field)), 1); \
	     item = item##_next)
/* NOLINTEND(bugprone-macro-parentheses) */

#endif
