/* Prints one report for each connection in the order of their numbers, though they end in any order. */
#pragma once

#include "base/buf.h"

/* Zeroed, it waits for number 1. */
struct hg_reports {
	uint64_t printed;
	struct hg_report *waiting;
	size_t waiting_bytes;
};

/* Takes the text, which may be empty, and leaves *text empty. Past 64 MiB of reports that wait for an earlier
 * one, the order is given up. */
void hg_reports_add(struct hg_reports *reports, uint64_t number, struct hg_buf *text);
