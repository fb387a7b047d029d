/* The forms that the detectors know. Each function looks for its form at one position where a word or a sign
 * starts, and reads a bounded number of cells.
 *
 * Top-level domains come from the system's public suffix list. Those in scripts without spaces count only in
 * their xn-- form. Version numbers and countdowns are not IP addresses. */
#pragma once

#include "filters/words/detect/folded.h"

enum { HG_HOST_LABELS = 10 };

/* Words with dots between them. */
struct hg_detected_host {
	struct hg_word labels[HG_HOST_LABELS];
	enum hg_sign_style dots[HG_HOST_LABELS]; /* the dot before each label */
	size_t count;
};

/* Reads the public suffix list, once. It may wait for the disk, and comes before any search. */
void hg_suffixes_load(void);

/* As many labels as there are, whatever they say. */
void hg_host_read(const struct hg_folded *text, size_t at, struct hg_detected_host *host);
/* Whether the host starts with a domain, to which it is then cut. With is_announced, as after an at sign,
 * any real top-level domain will do. */
bool hg_host_is_domain(const struct hg_folded *text, struct hg_detected_host *host, bool is_announced);
/* Whether the host starts with an IPv4 address, to which it is then cut. */
bool hg_host_is_ipv4(const struct hg_folded *text, struct hg_detected_host *host);

/* These return the end of the form, or `at` if it is not there. */
size_t hg_port_end(const struct hg_folded *text, size_t at);
size_t hg_ipv6_end(const struct hg_folded *text, size_t at);
size_t hg_phone_end(const struct hg_folded *text, size_t at);

/* Whether an e-mail address starts here. */
bool hg_email_read(const struct hg_folded *text, size_t at, struct hg_word *mailbox,
		   struct hg_detected_host *host);

static inline size_t hg_host_end(const struct hg_detected_host *host)
{
	return host->labels[host->count - 1].end;
}
