// SPDX-License-Identifier: GPL-2.0
#include <linux/mm.h>

bool probe(struct page *page);
bool probe(struct page *page)
{
	struct folio *folio = page_folio(page);

	return folio_nr_pages(folio) && folio_pfn(folio) && folio_test_anon(folio) &&
	       folio_test_swapbacked(folio) && folio_test_hugetlb(folio);
}
