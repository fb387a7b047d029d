/* The built-in lists that find a form instead of words: `address` and `contact` (docs/moderate/lists.md). A
 * detector never changes once it is made, so any thread may use it. */
#pragma once

#include "base/buf.h"

enum hg_detected { HG_DETECT_ADDRESS = 1, HG_DETECT_CONTACT = 2 };

/* The entries that stand for these lists among a list's words, so that they join as any entry does. No text
 * has their first byte. */
#define HG_ADDRESS_ENTRY "\377address"
#define HG_CONTACT_ENTRY "\377contact"

/* The hg_detected that the entry stands for, or 0. */
unsigned hg_detected_by(struct hg_span entry);

/* Offsets of bytes in a text. */
struct hg_text_range {
	size_t start, end;
};

/* Sorts an array of them that is not empty, and joins those that overlap. */
void hg_text_ranges_join(struct hg_buf *ranges);

struct hg_detector;

/* kinds is a set of hg_detected. An exception is a domain, which covers its subdomains, a link, an IP
 * address, an e-mail address or a phone number. They are copied. */
struct hg_detector *hg_detector_new(unsigned kinds, const struct hg_span *except, size_t except_count);
void hg_detector_free(struct hg_detector *detector);

/* Adds to `ranges`, an array of struct hg_text_range, what it finds in any bytes. If it adds any, it sorts
 * the array and joins the ranges that overlap. The search takes time linear in the text. */
void hg_detector_find(const struct hg_detector *detector, struct hg_span text, struct hg_buf *ranges);
