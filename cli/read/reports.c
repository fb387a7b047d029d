#include "cli/read/reports.h"

#include <stdio.h>

#include "base/alloc.h"

enum { WAITING_BYTES = 64 << 20, OVERHEAD_BYTES = 4096 };

/* A report that waits for an earlier one, in a list by rising number. Each counts its overhead against the
 * limit, so empty reports are bounded too. */
struct hg_report {
	struct hg_report *next;
	uint64_t number;
	struct hg_buf text;
};

void hg_reports_add(struct hg_reports *reports, uint64_t number, struct hg_buf *text)
{
	struct hg_report **place = &reports->waiting, *report = HG_NEW(struct hg_report);

	while (*place && (*place)->number < number)
		place = &(*place)->next;
	*report = (struct hg_report){ *place, number, *text };
	*place = report;
	reports->waiting_bytes += text->len + OVERHEAD_BYTES;
	*text = (struct hg_buf){ 0 };

	while ((report = reports->waiting) &&
	       (report->number <= reports->printed + 1 || reports->waiting_bytes > WAITING_BYTES)) {
		fputs(hg_buf_text(&report->text), stdout);
		reports->printed = HG_MAX(reports->printed, report->number);
		reports->waiting = report->next;
		reports->waiting_bytes -= report->text.len + OVERHEAD_BYTES;
		hg_buf_fini(&report->text);
		free(report);
	}
}
