#include "cli/replay/summary.h"

#include <inttypes.h>
#include <stdio.h>

#include "base/alloc.h"
#include "cli/common/output.h"
#include "cli/replay/recurrence.h"

enum { MAX_ROWS = 20 };

static json_t *rows_json(struct hg_difference *rows, size_t count, const char *key)
{
	json_t *list = json_array();

	for (size_t i = 0; i < count; i++)
		json_array_append_new(list, json_pack("{s:o, s:I, s:I}", key, hg_json_text(rows[i].what),
						      "recorded", (json_int_t)rows[i].recorded, "live",
						      (json_int_t)rows[i].live));
	free(rows);
	return list;
}

static void add_json(struct hg_buf *out, const struct hg_replay_client *client)
{
	const struct hg_track *track = client->track;
	size_t type_count, line_count;
	struct hg_difference *types =
		hg_answers_compare_types(&track->answers, &client->answers, &type_count);
	struct hg_difference *lines = hg_answers_compare_chat(&track->answers, &client->answers, &line_count);
	char uuid[HG_UUID_TEXT_BYTES];

	hg_uuid_format(client->account.uuid, uuid);

	json_t *row =
		json_pack("{s:I, s:I, s:s, s:s, s:i, s:b, s:f}", "conn", (json_int_t)track->number, "copy",
			  (json_int_t)client->copy, "player", client->account.name, "uuid", uuid, "build",
			  track->build, "joined", client->joined, "seconds", (double)client->played_us / 1e6);

	json_object_update_new(row, json_pack("{s:I, s:I, s:I, s:I}", "sent", (json_int_t)client->sent,
					      "scripted", (json_int_t)track->packet_count, "secrets_left_out",
					      (json_int_t)track->secrets, "voice_left_out",
					      (json_int_t)client->unsendable));
	json_object_update_new(row, json_pack("{s:{s:o, s:o}, s:o, s:o, s:b}", "ending", "recorded",
					      hg_json_text(track->answers.ending.text), "live",
					      hg_json_text(client->answers.ending.text), "packets",
					      rows_json(types, type_count, "name"), "chat",
					      rows_json(lines, line_count, "text"), "chat_is_cut",
					      track->answers.chat_is_cut || client->answers.chat_is_cut));
	if (hg_recurrence_watches(client)) {
		size_t count;
		struct hg_difference *kinds = hg_recurrence_compare(client, &count);

		json_object_set_new(row, "findings", rows_json(kinds, count, "kind"));
	}
	hg_add_json(out, row);
}

/* Takes the rows, of which those that differ come first. */
static void add_table(struct hg_buf *out, const char *title, struct hg_difference *rows, size_t count)
{
	size_t differing = 0;

	while (differing < count && rows[differing].recorded != rows[differing].live)
		differing++;
	if (differing)
		hg_buf_printf(out, "  %8s %8s  %s\n", "recorded", "live", title);
	else
		hg_buf_printf(out, "  no difference in %s\n", title);
	for (size_t i = 0; i < HG_MIN(differing, MAX_ROWS); i++) {
		hg_buf_printf(out, "  %8" PRIu64 " %8" PRIu64 "  ", rows[i].recorded, rows[i].live);
		hg_text_escape(out, hg_span_of(rows[i].what));
		hg_buf_printf(out, "\n");
	}
	if (differing > MAX_ROWS)
		hg_buf_printf(out, "  and %zu more, which --json lists\n", differing - MAX_ROWS);
	free(rows);
}

/* For findings, the rows that agree matter most, since they show that a fault came again. */
static void add_findings(struct hg_buf *out, const struct hg_replay_client *client)
{
	size_t count;
	struct hg_difference *rows = hg_recurrence_compare(client, &count);

	if (count)
		hg_buf_printf(out, "  %8s %8s  findings\n", "recorded", "live");
	else
		hg_buf_printf(out, "  no findings, recorded or live\n");
	for (size_t i = 0; i < count; i++)
		hg_buf_printf(out, "  %8" PRIu64 " %8" PRIu64 "  %s\n", rows[i].recorded, rows[i].live,
			      rows[i].what);
	free(rows);
}

static void add_ending(struct hg_buf *out, const char *side, const struct hg_answers *answers)
{
	if (!*answers->ending.text)
		return;
	hg_buf_printf(out, "  %s ending: ", side);
	hg_text_escape(out, hg_span_of(answers->ending.text));
	hg_buf_printf(out, "\n");
}

static void add_comparison(struct hg_buf *out, const struct hg_replay_client *client)
{
	const struct hg_answers *recorded = &client->track->answers, *live = &client->answers;
	struct hg_difference *rows;
	size_t count;

	add_ending(out, "recorded", recorded);
	if (client->track->secrets)
		hg_buf_printf(out, "  left out for holding a secret: %" PRIu64 "\n", client->track->secrets);
	if (client->unsendable)
		hg_buf_printf(out, "  left out for want of a voice stream: %zu\n", client->unsendable);
	if (hg_recurrence_watches(client))
		add_findings(out, client);
	rows = hg_answers_compare_types(recorded, live, &count);
	add_table(out, "packets from the server", rows, count);
	rows = hg_answers_compare_chat(recorded, live, &count);
	add_table(out, "chat lines", rows, count);
	if (recorded->chat_is_cut || live->chat_is_cut)
		hg_buf_printf(out, "  only the first %d different chat lines were compared\n",
			      HG_ANSWERS_MAX_LINES);
}

static void add_text(struct hg_buf *out, const struct hg_replay_client *client)
{
	hg_buf_printf(out, "connection %" PRIu64 ", %s, build %" PRId32 ": ", client->track->number,
		      client->account.name, client->track->build);
	if (client->joined)
		hg_buf_printf(out, "sent %zu of %zu packets in %.1f s\n", client->sent,
			      client->track->packet_count, (double)client->played_us / 1e6);
	else
		hg_buf_printf(out, "did not get into the world\n");
	add_ending(out, "live", &client->answers);
	if (client->joined && client->copy == 1)
		add_comparison(out, client);
}

void hg_replay_summarize(const struct hg_replay *replay, bool json)
{
	struct hg_buf out = { 0 };

	for (size_t i = 0; i < replay->client_count; i++) {
		if (replay->clients[i].stage == HG_REPLAY_WAITING)
			continue;
		out.len = 0;
		(json ? add_json : add_text)(&out, &replay->clients[i]);
		fwrite(out.p, 1, out.len, stdout);
	}
	hg_buf_fini(&out);
}
