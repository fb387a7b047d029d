#include "replay/answers.h"

#include "base/alloc.h"
#include "base/text.h"
#include "game/message.h"

struct hg_answer_line {
	char *text;
	uint64_t count;
};

void hg_answers_init(struct hg_answers *answers, const struct hg_schema *schema, bool keeps_chat)
{
	*answers = (struct hg_answers){ .schema = schema,
					.counts = hg_alloc(schema->packet_count + 1, sizeof(uint64_t)),
					.keeps_chat = keeps_chat };
}

void hg_answers_fini(struct hg_answers *answers)
{
	for (size_t i = 0; i < answers->line_count; i++) {
		free(answers->lines[i]->text);
		free(answers->lines[i]);
	}
	free(answers->lines);
	free(answers->counts);
	hg_table_fini(&answers->by_text);
}

static void add_line(struct hg_answers *answers, const char *text)
{
	struct hg_answer_line *line = hg_table_get(&answers->by_text, hg_span_of(text));

	if (!line && answers->line_count == HG_ANSWERS_MAX_LINES) {
		answers->chat_is_cut = true;
		return;
	}
	if (!line) {
		line = HG_NEW(struct hg_answer_line);
		line->text = hg_strdup(text);
		HG_APPEND(answers->lines, answers->line_count, line);
		hg_table_put(&answers->by_text, hg_span_of(line->text), line);
	}
	line->count++;
}

void hg_answers_add(struct hg_answers *answers, const struct hg_packet_type *type, struct hg_view view)
{
	if (type && hg_role_is_login(type->role))
		return;
	answers->counts[type ? type->index : answers->schema->packet_count]++;
	if (!type || type->role != HG_ROLE_SERVER_MESSAGE || !answers->keeps_chat)
		return;

	struct hg_buf text = { 0 };

	hg_message_text(hg_view_get(view, "message"), HG_ANSWERS_LINE_BYTES, &text);
	add_line(answers, hg_buf_text(&text));
	hg_buf_fini(&text);
}

void hg_answers_end(struct hg_answers *answers, struct hg_view reason)
{
	struct hg_buf text = { 0 };

	hg_message_text(reason, HG_ANSWERS_LINE_BYTES, &text);
	hg_error_set(&answers->ending, "disconnected: %s", hg_buf_text(&text));
	hg_buf_fini(&text);
}

static uint64_t gap(const struct hg_difference *row)
{
	return HG_MAX(row->recorded, row->live) - HG_MIN(row->recorded, row->live);
}

static int by_gap(const void *left, const void *right)
{
	const struct hg_difference *a = left, *b = right;

	return gap(a) == gap(b) ? strcmp(a->what, b->what) : gap(a) < gap(b) ? 1 : -1;
}

struct hg_difference *hg_answers_compare_types(const struct hg_answers *recorded,
					       const struct hg_answers *live, size_t *count)
{
	const struct hg_schema *schema = recorded->schema;
	struct hg_difference *rows = hg_alloc(schema->packet_count + 1, sizeof *rows);

	*count = 0;
	for (size_t i = 0; i <= schema->packet_count; i++)
		if (recorded->counts[i] || live->counts[i])
			rows[(*count)++] =
				(struct hg_difference){ i < schema->packet_count ? schema->packets[i].name
										 : "(undecodable)",
							recorded->counts[i], live->counts[i] };
	qsort(rows, *count, sizeof *rows, by_gap);
	return rows;
}

static uint64_t times_said(const struct hg_answers *answers, const char *text)
{
	const struct hg_answer_line *line = hg_table_get(&answers->by_text, hg_span_of(text));

	return line ? line->count : 0;
}

struct hg_difference *hg_answers_compare_chat(const struct hg_answers *recorded,
					      const struct hg_answers *live, size_t *count)
{
	size_t total = recorded->line_count + live->line_count;
	struct hg_difference *rows = hg_alloc(total + 1, sizeof *rows);

	*count = 0;
	for (size_t i = 0; i < total && live->keeps_chat; i++) {
		bool is_live = i >= recorded->line_count;
		const char *text =
			(is_live ? live->lines[i - recorded->line_count] : recorded->lines[i])->text;
		struct hg_difference row = { text, times_said(recorded, text), times_said(live, text) };

		if (is_live ? !row.recorded : row.recorded != row.live)
			rows[(*count)++] = row;
	}
	return rows;
}
