#include "records/anonymizer.h"

#include <jansson.h>

#include "base/alloc.h"
#include "decoders/codec.h"
#include "filters/packet.h"
#include "store/findings.h"

enum { KEEP_BYTES = 1 << 20 };

struct hg_anonymizer {
	struct hg_aliases *aliases;
	struct hg_codec *codec;
	struct hg_arena arena;
	struct hg_buf text, rule, frame, out, body;
	const struct hg_packet_type *packet; /* the one that is being rewritten */
};

struct hg_anonymizer *hg_anonymizer_new(struct hg_aliases *aliases)
{
	struct hg_anonymizer *anonymizer = HG_NEW(struct hg_anonymizer);

	anonymizer->aliases = aliases;
	anonymizer->codec = hg_codec_new(HG_DEFAULT_ZSTD_LEVEL);
	return anonymizer;
}

void hg_anonymizer_free(struct hg_anonymizer *anonymizer)
{
	hg_codec_free(anonymizer->codec);
	hg_arena_fini(&anonymizer->arena);
	hg_buf_fini(&anonymizer->text);
	hg_buf_fini(&anonymizer->rule);
	hg_buf_fini(&anonymizer->frame);
	hg_buf_fini(&anonymizer->out);
	hg_buf_fini(&anonymizer->body);
	free(anonymizer);
}

/* The list has a space on either side of each word. */
static bool is_listed(const char *list, const char *word)
{
	size_t len = strlen(word);

	for (const char *at = list; len && (at = strstr(at + 1, word));)
		if (at[-1] == ' ' && at[len] == ' ')
			return true;
	return false;
}

static struct hg_span replace_text(struct hg_anonymizer *anonymizer, struct hg_span text, struct hg_buf *into)
{
	hg_buf_clear(into, KEEP_BYTES);
	hg_aliases_replace_text(anonymizer->aliases, text, into);
	return hg_buf_span(into);
}

static struct hg_span replace_nameplate(struct hg_anonymizer *anonymizer, struct hg_span text)
{
	hg_buf_clear(&anonymizer->text, KEEP_BYTES);
	hg_aliases_replace_nameplate(anonymizer->aliases, text, &anonymizer->text);
	return hg_buf_span(&anonymizer->text);
}

/* Asset ids must stay even if a player is named like one. */
static bool holds_asset_id(const struct hg_packet_type *packet, const struct hg_field *field)
{
	static const char fields[] =
		" itemId armorIds leftHandItemId rightHandItemId itemInHandId utilityItemId toolsItemId"
		" interactedItemId keyItemId resourceTypeId recipeId known animationId itemAnimationsId"
		" activeAnimations emoteId modelId systemId particleSystemId particleSystemIds trailId"
		" modifierKey modifiers statusEffectIcon markerImage compassImage musicEvent language"
		" clientVersion protocolHash ";
	static const char structs[] =
		" Asset Model ModelAttachment ModelParticle ModelTrail AnimationSet Animation ";

	return (!strcmp(packet->category, "assets") && strcmp(field->name, "translations") != 0) ||
	       is_listed(fields, field->name) || is_listed(structs, field->owner->name);
}

/* Private messages and other servers' chat look like any other ServerMessage, so all of its text goes. */
static bool holds_chat(const struct hg_packet_type *packet, const struct hg_field *field, struct hg_span text)
{
	if (packet->role == HG_ROLE_SERVER_MESSAGE)
		return !is_listed(" messageId color ", field->name) ||
		       hg_span_contains(text, hg_span_of(" "));
	return packet->privacy == HG_PRIVACY_CHAT || packet->privacy == HG_PRIVACY_COMMAND ||
	       packet->privacy == HG_PRIVACY_ARGUMENT || !strcmp(packet->name, "OpenChatWithCommand");
}

/* These keep their text, with aliases in it: the store has the names, and a replay needs the
 * game's own keywords. Any other text may be something that a person wrote. */
static bool holds_name(const struct hg_field *field, struct hg_span text)
{
	static const char keywords[] =
		" messageId color icon hitDetail placeMode collisionType typeKey argTypeId"
		" interactionHint sourceNodeName targetNodeName ";

	return is_listed(" username playerNames host ", field->name) ||
	       (is_listed(keywords, field->name) && !hg_span_contains(text, hg_span_of(" ")));
}

/* A server that gets a form or an item's metadata in a replay expects a JSON object there. A map's keys must
 * stay distinct. */
static struct hg_span replace_whole(struct hg_anonymizer *anonymizer, struct hg_span text, bool is_key)
{
	if (!is_key && text.p[0] == '{')
		return hg_span_of("{}");
	hg_buf_clear(&anonymizer->text, KEEP_BYTES);
	hg_aliases_replace_whole(anonymizer->aliases, text, &anonymizer->text);
	return hg_buf_span(&anonymizer->text);
}

/* Bytes cannot be searched for names, so only those of the terrain and the map stay. */
static bool holds_terrain(const struct hg_field *field)
{
	return is_listed(
		" SetChunk SetChunkEnvironments SetChunkHeightmap SetChunkTintmap SetColumn SetFluids"
		" MapImage EditorBlocksChange ",
		field->owner->name);
}

static void rewrite_text(struct hg_anonymizer *anonymizer, const struct hg_field *field, struct hg_span text,
			 struct hg_value *value, bool is_key)
{
	if (!text.len || holds_asset_id(anonymizer->packet, field))
		return;
	if (!is_key && holds_chat(anonymizer->packet, field, text))
		text = hg_span_of("[removed]");
	else if (is_listed(" Nameplate NameplateUpdate ", field->owner->name))
		text = replace_nameplate(anonymizer, text);
	else if (holds_name(field, text) || hg_span_is(text, "***"))
		text = replace_text(anonymizer, text, &anonymizer->text);
	else
		text = replace_whole(anonymizer, text, is_key);
	if (!hg_value_set_bytes(value, text))
		hg_value_set_default(value);
}

/* The value starts as the view, which lies in this field. The codec has bounded the depth. */
static void rewrite(struct hg_anonymizer *anonymizer, const struct hg_field *field, struct hg_view view,
		    struct hg_value *value, bool is_key);

static void rewrite_struct(struct hg_anonymizer *anonymizer, struct hg_view view, struct hg_value *value)
{
	for (size_t i = 0; i < view.type->field_count; i++) {
		const struct hg_field *field = &view.type->fields[i];
		struct hg_view part = hg_view_field(view, field);

		if (hg_view_present(part))
			rewrite(anonymizer, field, part, hg_value_field(value, field), false);
	}
}

/* A key cannot be changed in place, so the map is made anew. */
static void rewrite_map(struct hg_anonymizer *anonymizer, const struct hg_field *field, struct hg_view view,
			struct hg_value *value)
{
	hg_value_set_default(value);
	for (struct hg_iter it = hg_view_iter(view); hg_iter_next(&it);) {
		struct hg_value *key = NULL, *element = hg_value_add(value, &key);

		hg_value_set_view(key, it.key);
		hg_value_set_view(element, it.value);
		rewrite(anonymizer, field, it.key, key, true);
		rewrite(anonymizer, field, it.value, element, false);
	}
}

static void rewrite(struct hg_anonymizer *anonymizer, const struct hg_field *field, struct hg_view view,
		    struct hg_value *value, bool is_key)
{
	uint8_t uuid[HG_UUID_BYTES];

	if (hg_view_is(view, HG_TEXT)) {
		rewrite_text(anonymizer, field, hg_view_bytes(view), value, is_key);
	} else if (hg_view_is(view, HG_UUID) && strcmp(field->name, "worldUuid") != 0) {
		memcpy(uuid, view.p, sizeof uuid);
		hg_aliases_replace_uuid(anonymizer->aliases, uuid);
		hg_value_set_bytes(value, hg_span(uuid, sizeof uuid));
	} else if (hg_view_is(view, HG_BYTES) && !holds_terrain(field)) {
		hg_value_set_default(value);
	} else if (hg_view_is(view, HG_STRUCT)) {
		if (!strcmp(view.type->name, "PlayerSkin"))
			hg_value_set_default(value);
		else
			rewrite_struct(anonymizer, view, value);
	} else if (hg_view_is(view, HG_MAP)) {
		rewrite_map(anonymizer, field, view, value);
	} else if (hg_view_is(view, HG_ARRAY)) {
		for (struct hg_iter it = hg_view_iter(view); hg_iter_next(&it);)
			if (hg_view_present(it.value))
				rewrite(anonymizer, field, it.value, hg_value_at(value, it.index), false);
	}
}

/* Every packet is encoded again, which also drops any bytes that trailed it. */
static struct hg_span rewrite_frame(struct hg_anonymizer *anonymizer, const struct hg_schema *schema,
				    struct hg_span bytes, struct hg_buf *into)
{
	struct hg_frame frame;
	struct hg_span payload;
	struct hg_view view;
	struct hg_error err;

	hg_buf_clear(into, KEEP_BYTES);
	if (!hg_frame_read(bytes, &frame))
		return hg_buf_span(into);

	const struct hg_packet_type *type = anonymizer->packet = hg_schema_packet(schema, frame.id);

	if (type && !hg_codec_inflate(anonymizer->codec, type, frame.body, HG_RECORD_BYTES, &payload, &err) &&
	    !hg_codec_check(anonymizer->codec, type->type, payload, &view, &err)) {
		struct hg_value *value = hg_value_of(&anonymizer->arena, view);

		rewrite_struct(anonymizer, view, value);
		if (!hg_codec_frame_value(anonymizer->codec, type, value, into, &err))
			into->len = 0;
		hg_arena_reset(&anonymizer->arena);
	}
	if (!into->len)
		hg_frame_write(into, frame.id, hg_span(NULL, 0));
	return hg_buf_span(into);
}

static bool is_finding_kind(const char *text)
{
	for (enum hg_finding_kind kind = 0; kind < HG_FINDING_KINDS; kind++)
		if (!strcmp(text, hg_finding_name(kind)))
			return true;
	return false;
}

/* Keys stay, and so do the kinds of findings and a schema's digest. The parser has bounded the depth. */
static void rewrite_json(struct hg_anonymizer *anonymizer, json_t *json)
{
	const char *key;
	size_t index;
	json_t *part;

	if (json_is_string(json) && !is_finding_kind(json_string_value(json))) {
		replace_text(anonymizer, hg_span(json_string_value(json), json_string_length(json)),
			     &anonymizer->text);
		if (json_string_set(json, hg_buf_text(&anonymizer->text)))
			json_string_set(json, "");
	}
	json_array_foreach(json, index, part)
		rewrite_json(anonymizer, part);
	json_object_foreach(json, key, part)
		if (!json_is_string(part) || strcmp(key, "schema") != 0)
			rewrite_json(anonymizer, part);
}

/* A history has a row for each entity that is gone or was withheld, whose first text is its nameplate. */
static void rewrite_fates(struct hg_anonymizer *anonymizer, json_t *fates)
{
	size_t index, column;
	json_t *row, *cell;

	json_array_foreach(fates, index, row) {
		bool is_nameplate = true;

		json_array_foreach(row, column, cell) {
			if (!is_nameplate || !json_is_string(cell)) {
				rewrite_json(anonymizer, cell);
				continue;
			}
			is_nameplate = false;
			replace_nameplate(anonymizer,
					  hg_span(json_string_value(cell), json_string_length(cell)));
			if (json_string_set(cell, hg_buf_text(&anonymizer->text)))
				json_string_set(cell, "");
		}
	}
}

static bool rewrite_body(struct hg_anonymizer *anonymizer, struct hg_record *record)
{
	json_t *json = json_loadb((const char *)record->body.p, record->body.len, 0, NULL);

	if (!json)
		return false;

	json_t *fates = json_incref(json_object_get(json, "fates"));

	json_object_del(json, "fates");
	rewrite_json(anonymizer, json);
	rewrite_fates(anonymizer, fates);
	if (fates)
		json_object_set_new(json, "fates", fates);

	char *text = json_dumps(json, JSON_COMPACT);

	hg_buf_clear(&anonymizer->body, KEEP_BYTES);
	hg_buf_add(&anonymizer->body, hg_span_of(text));
	record->body = hg_buf_span(&anonymizer->body);
	free(text);
	json_decref(json);
	return true;
}

bool hg_anonymize(struct hg_anonymizer *anonymizer, const struct hg_schema *schema, struct hg_record *record)
{
	if (record->kind == HG_RECORD_SCHEMA || record->kind == HG_RECORD_CLOSE)
		return true;
	if (record->kind == HG_RECORD_OPEN || record->kind == HG_RECORD_GAP ||
	    record->kind == HG_RECORD_HISTORY)
		return rewrite_body(anonymizer, record);
	if (record->kind != HG_RECORD_PACKET)
		return false;
	if (!hg_span_is(record->rule, HG_RULE_LOGIN))
		record->rule = replace_text(anonymizer, record->rule, &anonymizer->rule);
	record->frame = rewrite_frame(anonymizer, schema, record->frame, &anonymizer->frame);
	record->out = rewrite_frame(anonymizer, schema, record->out, &anonymizer->out);
	return record->frame.len;
}
