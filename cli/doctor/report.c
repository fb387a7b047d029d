#include <stdarg.h>
#include <stdio.h>

#include "base/text.h"
#include "cli/common/output.h"
#include "cli/doctor/doctor.h"

enum { TEXT_BYTES = 2048, CHECK_CELLS = 14 };

void hg_doctor_report(struct hg_doctor *doctor, const char *check, bool ok, const char *format, ...)
{
	struct hg_buf text = { 0 }, line = { 0 };
	char raw[TEXT_BYTES];
	va_list args;

	va_start(args, format);
	vsnprintf(raw, sizeof raw, format, args);
	va_end(args);
	hg_text_escape(&text, hg_span_of(raw));
	if (doctor->prints_json)
		hg_add_json(&line, json_pack("{s:s, s:b, s:s}", "check", check, "ok", ok, "text",
					     hg_buf_text(&text)));
	else
		hg_buf_printf(&line, "%-4s  %-*s %s\n", ok ? "ok" : "FAIL", CHECK_CELLS, check,
			      hg_buf_text(&text));
	fputs(hg_buf_text(&line), stdout);
	hg_output_flush();
	doctor->lines++;
	doctor->failures += !ok;
	hg_buf_fini(&text);
	hg_buf_fini(&line);
}
