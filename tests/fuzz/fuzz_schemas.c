/* Layout files, which a recording may bring. The first piece is compiled, and the schema is used: each other
 * piece is a payload of each of its packets, and the choices for one. */
#include <ctype.h>
#include <glob.h>
#include <jansson.h>

#include "decoders/schema/diff.h"
#include "decoders/text/summary.h"
#include "tests/fuzz/fuzz.h"
#include "tests/fuzz/values.h"
#include "tests/support/toy_schema.h"

enum { USED_PACKETS = 4, USED_PIECES = 4, WALKED_BYTES = 64 << 10, SEED_BYTES = 7000 };

static void use(struct hg_shadow *shadow, const struct hg_packet_type *type, struct hg_span payload)
{
	struct hg_observed_packet packet = { .type = type,
					     .dir = type->travels[HG_OUTBOUND] ? HG_OUTBOUND : HG_INBOUND,
					     .payload = payload,
					     .time_us = FUZZ_START_US };
	struct hg_buf text = { 0 };
	struct hg_error err;

	if (payload.len > WALKED_BYTES ||
	    hg_codec_check(fuzz_codec(), type->type, payload, &packet.view, &err))
		return;
	fuzz_round_trip(packet.view);
	hg_packet_summarize(type, packet.view, 200, &text);
	hg_buf_fini(&text);
	hg_shadow_apply(shadow, &packet);
}

static void compare(const struct hg_schema *schema)
{
	struct hg_buf text = { 0 };

	if (!toy.schema)
		toy_setup(NULL);
	hg_schema_diff(&text, toy.schema, schema);
	hg_buf_fini(&text);
}

void fuzz_run(struct hg_span *pieces, size_t count)
{
	struct hg_error err = { "" };
	struct hg_schema *schema = hg_schema_new(pieces[0], "fuzz.json", &err);

	if (!schema) {
		assert_true(err.text[0]);
		return;
	}

	struct hg_shadows *common = hg_shadows_new(&(struct hg_shadow_limits)HG_SHADOW_LIMITS_DEFAULT);
	struct hg_shadow *shadow = hg_shadow_new(common, schema, NULL);

	compare(schema);
	for (size_t i = 1; i < HG_MIN(count, USED_PIECES); i++)
		for (size_t j = 0; j < HG_MIN(schema->packet_count, USED_PACKETS); j++) {
			const struct hg_packet_type *type = &schema->packets[j];
			struct hg_span choices = pieces[i], payload;

			use(shadow, type, pieces[i]);
			if (fuzz_payload(&choices, type->type, &payload))
				use(shadow, type, payload);
		}
	hg_shadow_free(fuzz_rebuild(shadow));
	hg_shadow_free(shadow);
	hg_shadows_free(common);
	hg_schema_free(schema);
}

static const char *const sections[] = { "enum_sizes", "enums", "unions", "structs" };

static void copy_named(json_t *to, const json_t *from, json_t *part);

static void copy_type(json_t *to, const json_t *from, const char *name)
{
	for (size_t i = 0; i < HG_COUNT(sections); i++) {
		json_t *type = json_object_get(json_object_get(from, sections[i]), name);
		json_t *section = json_object_get(to, sections[i]);

		if (type && !json_object_get(section, name) && !json_object_set(section, name, type))
			copy_named(to, from, type);
	}
}

/* Copies every type that a part of a layout file names. */
static void copy_named(json_t *to, const json_t *from, json_t *part)
{
	const char *key;
	json_t *inner;
	size_t index;

	for (const char *text = json_string_value(part); text && *text; text += HG_MAX(index, 1)) {
		for (index = 0; isalnum((uint8_t)text[index]) || text[index] == '_';)
			index++;
		copy_type(to, from, fuzz_text(hg_span(text, index)));
	}
	json_object_foreach(part, key, inner)
		copy_named(to, from, inner);
	json_array_foreach(part, index, inner)
		copy_named(to, from, inner);
}

static void seed_layout(const char *text)
{
	seed_bytes(hg_span_of(text));
	seed_next_piece();
	seed_noise(100);
	seed_end();
}

/* A layout file of this packet alone. */
static void seed_packet(json_t *whole, json_t *packet)
{
	json_t *layout = json_copy(whole);

	for (size_t i = 0; i < HG_COUNT(sections); i++)
		json_object_set_new(layout, sections[i], json_object());
	json_object_set_new(layout, "packets", json_pack("[O]", packet));
	copy_named(layout, whole, packet);

	char *text = json_dumps(layout, JSON_COMPACT);

	assert_non_null(text);
	if (strlen(text) <= SEED_BYTES)
		seed_layout(text);
	free(text);
	json_decref(layout);
}

/* EntityUpdates is too large a seed with all its components, so it gets one for each. */
static void seed_components(json_t *whole, json_t *packet)
{
	json_t *unions = json_object_get(whole, "unions"), *member;
	json_t *members = json_incref(json_object_get(unions, "ComponentUpdate"));
	const char *number;

	json_object_foreach(members, number, member) {
		json_object_set_new(unions, "ComponentUpdate", json_pack("{sO}", number, member));
		seed_packet(whole, packet);
	}
	json_object_set_new(unions, "ComponentUpdate", members);
}

void fuzz_make_seeds(void)
{
	glob_t files;

	seed_layout(toy_layout("", ""));
	assert_false(glob("decoders/schemas/*.json", 0, NULL, &files));
	for (size_t i = 0; i < files.gl_pathc; i++) {
		json_t *whole = json_load_file(files.gl_pathv[i], 0, NULL), *packet;
		size_t index;

		assert_non_null(whole);
		json_array_foreach(json_object_get(whole, "packets"), index, packet) {
			if (!strcmp(json_string_value(json_object_get(packet, "name")), "EntityUpdates"))
				seed_components(whole, packet);
			else
				seed_packet(whole, packet);
		}
		json_decref(whole);
	}
	globfree(&files);
}
