#include "tests/support/inspected.h"

#include <stdio.h>

#include "base/alloc.h"
#include "decoders/text/json.h"
#include "tests/support/test.h"

const struct hg_catalog *test_catalog(void)
{
	static struct hg_catalog *catalog;
	struct hg_error err;

	if (!catalog)
		catalog = hg_catalog_new(NULL, &err);
	assert_non_null(catalog);
	return catalog;
}

static void swap(char *text, char from, char to)
{
	for (char *c = strchr(text, from); c; c = strchr(c + 1, from))
		*c = to;
}

/* Decodes what leaves afresh, so that a test sees what the peer would. */
static void on_deliver(void *user, const struct hg_packet *packet)
{
	struct inspected *it = user;
	struct hg_span payload, body = hg_span_skip(packet->out, HG_FRAME_HEADER_BYTES);
	struct hg_view view;
	struct hg_error err;

	hg_buf_add(&it->out[packet->dir], packet->out);
	if (!packet->type || hg_codec_inflate(it->codec, packet->type, body, 1 << 24, &payload, &err) ||
	    hg_codec_check(it->codec, packet->type->type, payload, &view, &err)) {
		hg_buf_printf(&it->delivered, "undecoded\n");
		return;
	}

	json_t *value = hg_json_from_view(view);
	char *text = json_dumps(value, JSON_COMPACT);

	swap(text, '"', '\'');
	hg_buf_printf(&it->delivered, "%s %s\n", packet->type->name, text);
	free(text);
	json_decref(value);
}

static void on_kick(void *user, const char *reason, const char *cause)
{
	struct inspected *it = user;

	snprintf(it->kick_reason, sizeof it->kick_reason, "%s", reason);
	snprintf(it->kick_cause, sizeof it->kick_cause, "%s", cause);
}

void inspected_init(struct inspected *it, int32_t build, const struct hg_inspector_options *options)
{
	static const struct hg_sink sink = { .deliver = on_deliver, .kick = on_kick };
	struct hg_inspector_options chosen = options ? *options : (struct hg_inspector_options){ 0 };

	chosen.catalog = test_catalog();
	chosen.memo_bytes = 128 << 20;
	chosen.commands = (struct hg_chat_commands){ HG_SPEECH_COMMANDS, HG_SECRET_COMMANDS };
	*it = (struct inspected){
		.inspector = hg_inspector_new(&chosen),
		.schema = hg_catalog_by_build(chosen.catalog, build),
		.codec = hg_codec_new(HG_DEFAULT_ZSTD_LEVEL),
		.now_us = 1000000,
	};
	it->chain = hg_inspector_chain(it->inspector);
	it->conn = hg_conn_new(it->inspector, 1, "192.0.2.1", &sink, it);
}

void inspected_join(struct inspected *it)
{
	static const char alice[] = "'username':'Alice','uuid':'00112233-4455-6677-8899-aabbccddeeff'";
	bool named_later = it->schema->by_role[HG_ROLE_INSECURE_OPTIONS];
	char json[256];

	snprintf(json, sizeof json, "{'protocolCrc':%d%s%s}", it->schema->crc, named_later ? "" : ",",
		 named_later ? "" : alice);
	inspected_send(it, "Connect", json);
	snprintf(json, sizeof json, "{%s}", alice);
	if (named_later)
		inspected_send(it, "InsecurePlayerOptions", json);
	inspected_send(it, "WorldSettings", "{}");
	inspected_send(it, "JoinWorld", "{}");
	inspected_send(it, "SetClientId", "{'clientId':7}");
	it->out[HG_INBOUND].len = it->out[HG_OUTBOUND].len = 0;
}

void inspected_close(struct inspected *it)
{
	if (it->conn)
		hg_conn_free(it->conn);
	it->conn = NULL;
}

void inspected_fini(struct inspected *it)
{
	inspected_close(it);
	hg_inspector_free(it->inspector);
	hg_codec_free(it->codec);
	hg_buf_fini(&it->frame);
	hg_buf_fini(&it->out[HG_INBOUND]);
	hg_buf_fini(&it->out[HG_OUTBOUND]);
	hg_buf_fini(&it->delivered);
}

struct hg_value *test_value(struct hg_arena *arena, const struct hg_packet_type *type, const char *json)
{
	char *text = hg_strdup(json);
	struct hg_error err;

	swap(text, '\'', '"');

	json_t *fields = json_loads(text, JSON_ALLOW_NUL, NULL);
	struct hg_value *value = hg_value_new(arena, type->type);

	free(text);
	assert_non_null(fields);
	if (!hg_json_to_value(fields, value, &err))
		fail_msg("%s: %s", type->name, err.text);
	json_decref(fields);
	return value;
}

struct hg_span inspected_frame(struct inspected *it, const char *name, const char *json)
{
	const struct hg_packet_type *type = hg_schema_packet_named(it->schema, name);
	struct hg_arena arena = { 0 };
	struct hg_error err;

	assert_non_null(type);
	it->frame.len = 0;
	if (!hg_codec_frame_value(it->codec, type, test_value(&arena, type, json), &it->frame, &err))
		fail_msg("%s: %s", name, err.text);
	hg_arena_fini(&arena);
	return hg_buf_span(&it->frame);
}

const char *inspected_feed(struct inspected *it, enum hg_dir dir, struct hg_span bytes)
{
	it->delivered.len = 0;
	hg_conn_feed(it->conn, dir, 0, bytes, it->now_us);
	return hg_buf_text(&it->delivered);
}

const char *inspected_send(struct inspected *it, const char *name, const char *json)
{
	struct hg_span frame = inspected_frame(it, name, json);

	return inspected_feed(
		it, hg_schema_packet_named(it->schema, name)->travels[HG_INBOUND] ? HG_INBOUND : HG_OUTBOUND,
		frame);
}
