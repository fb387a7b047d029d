/* A report is a line of the page, with the rise in place of the value. */
#include "gateway/services/metrics/counts.h"

#include <math.h>

#include "base/alloc.h"
#include "base/text.h"

#define SAMPLE "%s %.15g"

/* Cuts the value off a sample's line, which leaves the series. */
static double cut_value(char *line)
{
	char *space = strrchr(line, ' ');

	if (!space)
		return 0;
	*space = 0;
	return strtod(space + 1, NULL);
}

static double value_at(const json_t *object, const char *series)
{
	return json_real_value(json_object_get(object, series));
}

void hg_counts_report(json_t *known, struct hg_span page, hg_counts_send_fn *send, void *user)
{
	bool is_gauge = false;

	for (struct hg_span line; hg_text_split(&page, '\n', &line);) {
		char *series = hg_span_dup(line);

		if (series[0] == '#')
			is_gauge = !strcmp(strrchr(series, ' '), " gauge");

		double value = series[0] == '#' || is_gauge ? 0 : cut_value(series);

		if (value > value_at(known, series)) {
			char *report = hg_format(SAMPLE, series, value - value_at(known, series));

			if (send(user, report))
				json_object_set_new(known, series, json_real(value));
			free(report);
		}
		free(series);
	}
}

void hg_counts_take(json_t *rises, const char *report)
{
	char *series = hg_strdup(report);
	double rise = cut_value(series);

	if (rise > 0 && isfinite(rise) && !strchr(series, '\n') &&
	    (json_object_size(rises) < HG_COUNTS_SERIES || json_object_get(rises, series)))
		json_object_set_new(rises, series, json_real(value_at(rises, series) + rise));
	free(series);
}

/* Adds the series of a metric that only old processes have, such as that of a rule which acted there. */
static void end_metric(struct hg_buf *out, const char *metric, json_t *left)
{
	const char *series;
	json_t *rise;

	json_object_foreach(left, series, rise)
		if (!strncmp(series, metric, strlen(metric)) && series[strlen(metric)] == '{')
			hg_buf_printf(out, SAMPLE "\n", series, json_real_value(rise));
}

void hg_counts_add_to_page(struct hg_buf *out, struct hg_span page, const json_t *rises)
{
	json_t *left = json_deep_copy(rises);
	char metric[128] = "";

	for (struct hg_span line; hg_text_split(&page, '\n', &line) && line.len;) {
		char *series = hg_span_dup(line);
		double value = cut_value(series);

		if (!strncmp(series, "# HELP ", strlen("# HELP "))) {
			end_metric(out, metric, left);
			sscanf(series, "# HELP %127s", metric);
		}
		if (json_object_get(left, series))
			hg_buf_printf(out, SAMPLE "\n", series, value + value_at(left, series));
		else
			hg_buf_printf(out, "%.*s\n", HG_SPAN_ARG(line));
		json_object_del(left, series);
		free(series);
	}
	end_metric(out, metric, left);
	json_decref(left);
}
