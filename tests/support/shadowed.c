#include "tests/support/shadowed.h"

#include <stdio.h>

#include "store/part.h"
#include "store/report.h"
#include "tests/support/inspected.h"
#include "tests/support/test.h"
#include "tests/support/updates.h"

void shadowed_init(struct shadowed *it, int32_t build, const struct hg_shadow_limits *limits)
{
	*it = (struct shadowed){
		.common =
			hg_shadows_new(limits ? limits : &(struct hg_shadow_limits)HG_SHADOW_LIMITS_DEFAULT),
		.schema = hg_catalog_by_build(test_catalog(), build),
		.now_us = INT64_C(1800000000000000),
	};
	it->shadow = hg_shadow_new(it->common, it->schema, it);
}

void shadowed_fini(struct shadowed *it)
{
	hg_shadow_free(it->shadow);
	hg_shadows_free(it->common);
	hg_buf_fini(&it->text);
}

void shadowed_show(struct shadowed *it, const char *rule, const struct hg_packet_type *type,
		   struct hg_span payload)
{
	struct hg_observed_packet packet = {
		.type = type,
		.dir = type->travels[HG_OUTBOUND] ? HG_OUTBOUND : HG_INBOUND,
		.view = { type->type, payload.p },
		.payload = payload,
		.time_us = it->now_us,
		.rule = rule,
	};
	struct hg_buf frame = { 0 };
	struct hg_error err;

	if (it->deflates && type->compressed &&
	    hg_codec_frame(hg_shadows_codec(it->common), type, packet.payload, &frame, &err))
		packet.deflated = hg_span_skip(hg_buf_span(&frame), HG_FRAME_HEADER_BYTES);
	(rule ? hg_shadow_withheld : hg_shadow_apply)(it->shadow, &packet);
	hg_buf_fini(&frame);
}

static void show(struct shadowed *it, const char *rule, const char *name, const char *json)
{
	const struct hg_packet_type *type = hg_schema_packet_named(it->schema, name);
	struct hg_arena arena = { 0 };
	struct hg_buf payload = { 0 };
	struct hg_error err;

	assert_non_null(type);
	hg_buf_reserve(&payload, 1);
	if (!hg_value_encode(test_value(&arena, type, json), &payload, &err))
		fail_msg("%s: %s", name, err.text);
	shadowed_show(it, rule, type, hg_buf_span(&payload));
	hg_buf_fini(&payload);
	hg_arena_fini(&arena);
}

void shadowed_apply(struct shadowed *it, const char *packet, const char *json, ...)
{
	va_list args;
	char *text;

	va_start(args, json);
	int len = vasprintf(&text, json, args);

	va_end(args);
	assert_true(len >= 0);
	show(it, NULL, packet, text);
	free(text);
}

void shadowed_withhold(struct shadowed *it, const char *rule, const char *packet, const char *json)
{
	show(it, rule, packet, json);
}

void shadowed_wait(struct shadowed *it, int64_t ms)
{
	for (; ms > 0; ms -= 100) {
		it->now_us += 1000 * HG_MIN(ms, 100);
		hg_shadow_tick(it->shadow, it->now_us);
	}
}

void shadowed_update(struct shadowed *it, int32_t id, const char *components)
{
	shadowed_apply(it, "EntityUpdates", "{'updates':[{'networkId':%d,'updates':[%s]}]}", id, components);
}

void shadowed_join(struct shadowed *it)
{
	shadowed_apply(it, "UpdateEntityStatTypes",
		       "{'type':'Init','maxId':4,'types':[[3,{'id':'Health','value':80,'max':100}]]}");
	shadowed_apply(it, "JoinWorld", "{'clearWorld':true}");
	shadowed_apply(it, "SetClientId", "{'clientId':1}");
	shadowed_update(it, 1, AT(0, 100, 0) "," MODEL("Player"));
	shadowed_apply(it, "ClientReady", "{'readyForGameplay':true}");
}

const char *shadowed_state(struct shadowed *it)
{
	json_t *state = hg_report_state(it->shadow);
	char *text = json_dumps(state, JSON_COMPACT);

	assert_non_null(text);
	for (char *quote = text; (quote = strchr(quote, '"'));)
		*quote = '\'';
	it->text.len = 0;
	hg_buf_add(&it->text, hg_span_of(text));
	free(text);
	json_decref(state);
	return hg_buf_text(&it->text);
}

const char *shadowed_why(struct shadowed *it, const char *subject)
{
	it->text.len = 0;
	hg_report_why(it->shadow, subject, &it->text);
	return hg_buf_text(&it->text);
}

const char *shadowed_findings(struct shadowed *it)
{
	it->text.len = 0;
	for (size_t i = 0; i < it->shadow->findings->count; i++)
		hg_buf_printf(&it->text, "%s ", hg_finding_name(it->shadow->findings->all[i].kind));
	return hg_buf_text(&it->text);
}

struct rebuilding {
	struct hg_shadow *shadow;
	struct hg_codec *codec;
	int64_t now_us;
};

static void restore(void *user, const struct hg_packet_type *type, enum hg_dir dir, struct hg_span payload,
		    bool is_deflated, struct hg_blob *blob)
{
	struct rebuilding *to = user;
	struct hg_observed_packet packet = {
		.type = type, .dir = dir, .payload = payload, .time_us = to->now_us, .is_snapshot = true
	};
	struct hg_error err;

	(void)blob;
	if (is_deflated)
		packet.deflated = payload;
	if ((is_deflated && hg_codec_inflate(to->codec, type, payload, SIZE_MAX, &packet.payload, &err)) ||
	    hg_codec_check(to->codec, type->type, packet.payload, &packet.view, &err))
		fail_msg("a snapshot's %s: %s", type->name, err.text);
	hg_shadow_apply(to->shadow, &packet);
}

struct hg_shadow *shadow_rebuilt(const struct hg_shadow *shadow)
{
	struct rebuilding to = { hg_shadow_new(shadow->common, shadow->schema, NULL),
				 hg_codec_new(HG_DEFAULT_ZSTD_LEVEL), shadow->now_us };

	hg_shadow_snapshot(shadow, restore, &to);
	hg_codec_free(to.codec);
	return to.shadow;
}
