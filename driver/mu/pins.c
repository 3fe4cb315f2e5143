// SPDX-License-Identifier: GPL-2.0
/*
 * One pinned page keeps all of its folio in memory, and further pins keep no more. So a folio is
 * charged in full, and once: the account's .folios counts the pins of each, by its first page frame.
 * A pinned folio cannot be split, so it is the same when its last pin goes.
 */
#include "driver/compat.h"
#include "driver/mu/pins.h"

/* How many of the first pages belong to one folio. */
static unsigned long run_length(struct page **pages, unsigned long count)
{
	unsigned long length = 1;

	while (length < count && page_folio(pages[length]) == page_folio(pages[0]))
		length++;
	return length;
}

/* Returns how many pages it has counted. *@fresh grows by the size of each folio that is new. */
static unsigned long count_in(struct xarray *folios, struct page **pages, unsigned long count,
			      unsigned long *fresh)
{
	unsigned long i, run;

	for (i = 0; i < count; i += run) {
		struct folio *folio = page_folio(pages[i]);
		unsigned long pins = xa_to_value(xa_load(folios, folio_pfn(folio)));

		run = run_length(pages + i, count - i);
		if (xa_is_err(xa_store(folios, folio_pfn(folio), xa_mk_value(pins + run),
				       GFP_KERNEL_ACCOUNT)))
			break;
		if (!pins)
			*fresh += folio_nr_pages(folio);
	}
	return i;
}

/* Returns the size of the folios that have lost their last pin. It allocates nothing. */
static unsigned long count_out(struct xarray *folios, struct page **pages, unsigned long count)
{
	unsigned long i, run, freed = 0;

	for (i = 0; i < count; i += run) {
		struct folio *folio = page_folio(pages[i]);
		unsigned long pins = xa_to_value(xa_load(folios, folio_pfn(folio)));

		run = run_length(pages + i, count - i);
		xa_store(folios, folio_pfn(folio), pins > run ? xa_mk_value(pins - run) : NULL,
			 GFP_NOWAIT);
		if (pins == run)
			freed += folio_nr_pages(folio);
	}
	return freed;
}

int mu_pins_charge(struct mu_account *account, struct page **pages, unsigned long count)
{
	unsigned long counted, fresh = 0;
	int err = -ENOMEM;

	mutex_lock(&account->folios_lock);
	counted = count_in(&account->folios, pages, count, &fresh);
	if (counted == count)
		err = fresh ? mu_account_charge(account, MU_BUDGET_PINS, fresh) : 0;
	if (err)
		count_out(&account->folios, pages, counted);
	mutex_unlock(&account->folios_lock);
	return err;
}

void mu_pins_uncharge(struct mu_account *account, struct page **pages, unsigned long count)
{
	mutex_lock(&account->folios_lock);
	mu_account_uncharge(account, MU_BUDGET_PINS, count_out(&account->folios, pages, count));
	mutex_unlock(&account->folios_lock);
}
