/* The model's players, and what each record does to them. */
#include <stdio.h>

#include "base/alloc.h"
#include "store/report.h"
#include "tui/model/internal.h"

enum { SECOND_US = 1000000, DISORDER_US = 5 * SECOND_US, JSON_BODY_BYTES = 64 << 10, MEMO_BYTES = 16 << 20 };

/* Far beyond any real time, and low enough for sums and differences of times. */
#define LAST_US (INT64_C(1) << 58)

struct player_entry {
	struct hg_model_player player;
	uint64_t departure; /* the player's rank among those who have left */
	bool has_statistics;
	int64_t statistics_us;
	double bytes[2]; /* of the present second, while it has no statistics */
};

static struct player_entry *entry_of(struct hg_model_player *player)
{
	return (struct player_entry *)player;
}

/* The player's index in model->players, or the index at which to insert them. */
static size_t index_of(const struct hg_model *model, uint64_t id)
{
	size_t low = 0, high = model->player_count;

	while (low < high) {
		size_t middle = (low + high) / 2;

		if (model->players[middle]->id < id)
			low = middle + 1;
		else
			high = middle;
	}
	return low;
}

struct hg_model_player *hg_model_player(const struct hg_model *model, uint64_t id)
{
	size_t at = index_of(model, id);

	return at < model->player_count && model->players[at]->id == id ? model->players[at] : NULL;
}

static void remove_player(struct hg_model *model, struct hg_model_player *player)
{
	size_t at = index_of(model, player->id);

	memmove(model->players + at, model->players + at + 1, (--model->player_count - at) * sizeof(void *));
	hg_conn_free(player->conn);
	free(player->by_type);
	free(player);
}

/* Removes the player who went first, if more than `kept` have gone. */
static void trim_gone(struct hg_model *model, size_t kept)
{
	struct player_entry *first = NULL;
	size_t gone = 0;

	for (size_t i = 0; i < model->player_count; i++) {
		struct player_entry *entry = entry_of(model->players[i]);

		gone += entry->player.is_gone;
		if (entry->player.is_gone && (!first || entry->departure < first->departure))
			first = entry;
	}
	if (first && gone > kept)
		remove_player(model, &first->player);
}

static void on_deliver(void *user, const struct hg_packet *packet)
{
	(void)user, (void)packet;
}

static void on_kick(void *user, const char *reason, const char *cause)
{
	(void)user, (void)reason, (void)cause;
}

/* NULL if the model is full. */
static struct hg_model_player *add_player(struct hg_model *model, uint64_t id)
{
	static const struct hg_sink nowhere = { .deliver = on_deliver, .kick = on_kick };

	if (model->player_count == HG_MODEL_PLAYERS)
		trim_gone(model, 0);
	if (model->player_count == HG_MODEL_PLAYERS)
		return NULL;

	struct hg_model_player *player = &HG_NEW(struct player_entry)->player;
	size_t at = index_of(model, id);

	player->id = id;
	player->conn = hg_conn_new(model->priv->inspector, id, "", &nowhere, NULL);
	for (size_t kind = 0; kind < HG_PING_KINDS; kind++)
		player->ping_us[kind] = -1;
	for (uint64_t number = model->findings.first; number < model->findings.end; number++)
		player->findings += hg_model_finding(model, number)->player == id;
	memmove(model->players + at + 1, model->players + at, (model->player_count++ - at) * sizeof(void *));
	return model->players[at] = player;
}

/* Appends seconds to a series: the first with one value, and the others with another. */
static void add_seconds(double *series, int64_t seconds, double first, double others)
{
	size_t count = (size_t)HG_MIN(seconds, HG_MODEL_SECONDS), kept = HG_MODEL_SECONDS - count;

	memmove(series, series + count, kept * sizeof *series);
	for (size_t i = kept; i < HG_MODEL_SECONDS; i++)
		series[i] = i == kept && seconds <= HG_MODEL_SECONDS ? first : others;
}

static void pass_seconds(struct hg_model *model, struct player_entry *entry, int64_t seconds)
{
	struct hg_shadow *shadow = hg_conn_shadow(entry->player.conn);

	for (size_t dir = 0; dir < 2 && (!entry->has_statistics || entry->player.is_gone); dir++) {
		add_seconds(entry->player.bytes_per_s[dir], seconds, entry->bytes[dir], 0);
		entry->bytes[dir] = 0;
	}
	/* The shadow's clock advances without a tick, so that speeds and windows age but a player whose
	 * packets are no longer subscribed to does not count as stalled. It lags the model's clock, so that
	 * packets still in transit keep their times. */
	if (shadow && !entry->player.is_gone)
		shadow->now_us = HG_MAX(shadow->now_us, model->now_us - SECOND_US);
}

static int64_t clamped_time(int64_t time_us)
{
	return HG_MIN(HG_MAX(time_us, 0), LAST_US);
}

void hg_model_advance(struct hg_model *model, int64_t now_us)
{
	now_us = clamped_time(now_us);
	/* The workers' records interleave, so a small step back in time is ignored. A longer one means that
	 * the clock was set, or that an earlier time was damaged. */
	if (now_us < model->now_us && now_us > model->now_us - DISORDER_US)
		return;

	int64_t seconds = now_us / SECOND_US - model->priv->second;

	model->now_us = now_us;
	model->priv->second += seconds;
	for (size_t i = 0; seconds > 0 && i < model->player_count; i++)
		pass_seconds(model, entry_of(model->players[i]), seconds);
}

static void take_open(struct hg_model *model, uint64_t id, const json_t *body)
{
	struct hg_model_player *player = hg_model_player(model, id);
	const char *ip = json_string_value(json_object_get(body, "ip"));

	if (player && player->is_gone) {
		remove_player(model, player);
		player = NULL;
	}
	if (!player && !(player = add_player(model, id)))
		return;
	if (ip)
		snprintf(player->conn->ip, sizeof player->conn->ip, "%s", ip);
	hg_record_apply_open(player->conn, body, NULL);
}

static void take_close(struct hg_model *model, struct player_entry *entry)
{
	entry->player.is_gone = true;
	entry->player.is_marked = false;
	entry->departure = model->priv->departures++;
	hg_conn_end(entry->player.conn);
	trim_gone(model, HG_MODEL_GONE_PLAYERS);
}

static uint64_t count_of(const json_t *number)
{
	return (uint64_t)HG_MAX(json_integer_value(number), 0);
}

static void take_pings(struct hg_model_player *player, const json_t *pings)
{
	struct hg_shadow *shadow = hg_conn_shadow(player->conn);

	for (enum hg_ping_kind kind = 0; kind < HG_PING_KINDS; kind++) {
		const json_t *us = json_object_get(pings, hg_ping_kind_name(kind));

		player->ping_us[kind] = json_is_integer(us) ? HG_MAX(json_integer_value(us), -1) : -1;
		if (shadow && (kind == HG_PING_PLAYER_LEG || kind == HG_PING_SERVER_LEG))
			hg_pings_add(shadow, kind, player->ping_us[kind]);
	}
}

static void take_findings(struct hg_model *model, const struct hg_model_player *player, const json_t *found)
{
	for (size_t i = 0; i < json_array_size(found); i++) {
		struct hg_model_finding one = { .player = player->id, .name = player->conn->name };

		if (hg_report_read_finding(json_array_get(found, i), &one.finding))
			hg_model_keep_finding(model, &one);
		free(one.finding.text);
	}
}

static void take_statistics(struct player_entry *entry, const json_t *body, int64_t time_us)
{
	struct hg_model_player *player = &entry->player;
	double elapsed_s = (double)(time_us - entry->statistics_us) / SECOND_US;

	for (size_t dir = 0; dir < 2; dir++) {
		uint64_t bytes = count_of(json_array_get(json_object_get(body, "bytes"), dir));

		if (entry->has_statistics && elapsed_s > 0 && bytes >= player->traffic.bytes[dir]) {
			double rate = (double)(bytes - player->traffic.bytes[dir]) / elapsed_s;

			add_seconds(player->bytes_per_s[dir], HG_MAX((int64_t)(elapsed_s + 0.5), 1), rate,
				    rate);
		}
		player->traffic.bytes[dir] = bytes;
		player->traffic.packets[dir] =
			count_of(json_array_get(json_object_get(body, "packets"), dir));
		entry->bytes[dir] = 0;
	}
	player->rule_hits = count_of(json_object_get(body, "rule_hits"));
	player->findings = count_of(json_object_get(body, "findings"));
	player->is_muted = json_is_true(json_object_get(body, "muted"));
	player->is_recorded = json_is_true(json_object_get(body, "recorded"));
	take_pings(player, json_object_get(body, "ping_us"));
	entry->has_statistics = true;
	entry->statistics_us = time_us;
}

static void tally(struct hg_model_traffic *sum, const struct hg_model_packet *packet)
{
	sum->packets[packet->dir]++;
	sum->bytes[packet->dir] += packet->frame.len;
}

static void count_packet(struct player_entry *entry, const struct hg_model_packet *packet)
{
	struct hg_model_player *player = &entry->player;
	const struct hg_shadow *shadow = hg_conn_shadow(player->conn);

	if (packet->type) {
		if (!player->by_type)
			player->by_type = hg_alloc(packet->schema->packet_count, sizeof *player->by_type);
		tally(&player->by_type[packet->type->index], packet);
	}
	if (entry->has_statistics)
		return;
	tally(&player->traffic, packet);
	entry->bytes[packet->dir] += (double)packet->frame.len;
	player->rule_hits += packet->rule && strcmp(packet->rule, HG_RULE_LOGIN) != 0;
	for (enum hg_ping_kind kind = 0; shadow && kind < HG_PING_KINDS; kind++)
		player->ping_us[kind] = hg_pings_latest_us(shadow, kind);
}

static void take_packet(struct hg_model *model, struct player_entry *entry, const struct hg_record *record)
{
	struct hg_conn *conn = entry->player.conn;
	struct hg_recorded_verdict past = hg_record_verdict_of(record, &model->priv->rule);
	struct hg_frame frame;

	if (!hg_frame_read(record->frame, &frame))
		return;
	model->priv->has_decoded = false;
	if (conn->schema)
		hg_conn_replay(conn, record->dir, record->stream, record->frame, &past,
			       clamped_time(record->time_us));
	if (record->snapshot)
		return;

	struct hg_model_packet packet = {
		.player = conn->id,
		.time_us = clamped_time(record->time_us),
		.dir = record->dir,
		.stream = record->stream,
		.id = frame.id,
		.schema = conn->schema,
		.type = conn->schema ? hg_schema_packet(conn->schema, frame.id) : NULL,
		.verdict = past.verdict,
		.rule = past.rule,
		.injected = past.injected,
		.is_undecoded = !model->priv->has_decoded,
		.frame = record->frame,
		.out = past.verdict == HG_EDIT ? past.out : hg_span(NULL, 0),
	};

	count_packet(entry, &packet);
	hg_model_keep_packet(model, &packet);
}

static void take_schema(struct hg_model *model, struct hg_span text)
{
	struct hg_model_private *in = model->priv;
	struct hg_error err;
	struct hg_schema *schema = hg_record_load_schema(&in->catalog, in->given_schemas, text, &err);

	if (!schema)
		return;
	HG_APPEND(in->catalog.schemas, in->catalog.count, schema);
	model->generation++;
}

/* NULL unless it is an object. */
static json_t *json_body(const struct hg_record *record)
{
	if (record->kind == HG_RECORD_PACKET || record->kind == HG_RECORD_HISTORY || !record->body.len ||
	    record->body.len > JSON_BODY_BYTES)
		return NULL;

	json_t *body = json_loadb((const char *)record->body.p, record->body.len, JSON_ALLOW_NUL, NULL);

	if (json_is_object(body))
		return body;
	json_decref(body);
	return NULL;
}

void hg_model_apply(struct hg_model *model, const struct hg_record *record)
{
	if (record->kind == HG_RECORD_SCHEMA) {
		take_schema(model, record->body);
		return;
	}

	struct hg_model_player *player = hg_model_player(model, record->conn);
	bool is_here = player && !player->is_gone;
	json_t *body = json_body(record);

	hg_model_advance(model, record->time_us);
	if (record->kind == HG_RECORD_PACKET && is_here) {
		take_packet(model, entry_of(player), record);
	} else if (record->kind == HG_RECORD_OPEN && body) {
		take_open(model, record->conn, body);
	} else if (record->kind == HG_RECORD_CLOSE && is_here) {
		take_close(model, entry_of(player));
	} else if (record->kind == HG_RECORD_STATISTICS && is_here && body) {
		take_statistics(entry_of(player), body, clamped_time(record->time_us));
		take_findings(model, player, json_object_get(body, "found"));
	} else if (record->kind == HG_RECORD_HISTORY && is_here) {
		hg_record_apply_history(player->conn, record->body);
	} else if (record->kind == HG_RECORD_GAP) {
		model->lost += count_of(json_object_get(body, "lost"));
		if (is_here || !record->conn)
			hg_record_apply_gap(model->priv->inspector, is_here ? player->conn : NULL);
	}
	json_decref(body);
}

void hg_model_add_finding(struct hg_model *model, const struct hg_model_finding *finding)
{
	struct hg_model_player *player = hg_model_player(model, finding->player);

	if (hg_model_keep_finding(model, finding) && player && !entry_of(player)->has_statistics)
		player->findings++;
}

static void on_finding(void *model, struct hg_conn *conn, const struct hg_finding *finding)
{
	struct hg_model_player *player = hg_model_player(model, conn->id);

	/* A gateway's statistics bring its findings. The shadow here may be stale, since a player who is not
	 * selected sends only chat. */
	if (player && entry_of(player)->has_statistics)
		return;
	hg_model_add_finding(model, &(struct hg_model_finding){ conn->id, conn->name, *finding });
}

static void watch(void *user, const struct hg_packet *packet)
{
	struct hg_model *model = user;

	model->priv->has_decoded = packet->type && !packet->error;
	hg_model_add_chat_packet(model, packet);
}

struct hg_model *hg_model_new(const struct hg_catalog *catalog)
{
	struct hg_model *model = HG_NEW(struct hg_model);
	struct hg_model_private *in = model->priv = HG_NEW(struct hg_model_private);
	struct hg_inspector_options options = {
		.catalog = &in->catalog,
		.is_observer = true,
		.zstd_level = HG_DEFAULT_ZSTD_LEVEL,
		.memo_bytes = MEMO_BYTES,
		.commands = { HG_SPEECH_COMMANDS, HG_SECRET_COMMANDS },
	};
	struct hg_adapter watcher = { .watch = watch, .inbound = true, .outbound = true, .user = model };

	for (size_t i = 0; i < catalog->count; i++)
		HG_APPEND(in->catalog.schemas, in->catalog.count, catalog->schemas[i]);
	in->given_schemas = catalog->count;
	in->inspector = hg_inspector_new(&options);
	in->tracker = hg_tracker_new(in->inspector, &(struct hg_shadow_limits)HG_SHADOW_LIMITS_DEFAULT,
				     on_finding, model);
	hg_chain_register(hg_inspector_chain(in->inspector), &watcher);
	model->catalog = &in->catalog;
	model->players = hg_alloc(HG_MODEL_PLAYERS, sizeof(void *));
	hg_model_histories_init(model);
	return model;
}

void hg_model_reset(struct hg_model *model)
{
	while (model->player_count)
		remove_player(model, model->players[model->player_count - 1]);
	hg_model_histories_clear(model);
	model->now_us = model->priv->second = 0;
	model->lost = 0;
	model->generation++;
}

void hg_model_free(struct hg_model *model)
{
	if (!model)
		return;

	struct hg_model_private *in = model->priv;

	hg_model_reset(model);
	hg_model_histories_fini(model);
	hg_tracker_free(in->tracker);
	hg_inspector_free(in->inspector);
	while (in->catalog.count > in->given_schemas)
		hg_schema_free(in->catalog.schemas[--in->catalog.count]);
	free(in->catalog.schemas);
	free(model->players);
	free(in);
	free(model);
}
