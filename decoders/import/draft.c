#include "decoders/import/draft.h"

#include "base/alloc.h"
#include "base/text.h"
#include "decoders/codec.h"
#include "decoders/text/json.h"

enum { FORMAT_WITH_OPAQUE = 2 };

static const char name_letters[] = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789_";

/* The fault of the first faulty type that a spelling such as "map<str,Model[]>" names. */
static json_t *fault_in(json_t *faults, const char *spelling)
{
	for (const char *at = spelling; at && *at;) {
		size_t len = strspn(at, name_letters);
		json_t *fault = len ? json_object_getn(faults, at, len) : NULL;

		if (fault)
			return fault;
		at += len ? len : 1;
	}
	return NULL;
}

/* Whether the type, a struct or a union, has just taken on the fault of one that it holds. */
static bool inherit(json_t *faults, const char *name, json_t *type)
{
	json_t *fault = NULL, *part;
	const char *key;
	size_t i;

	if (!name || json_object_get(faults, name))
		return false;
	if (json_object_get(type, "fields")) {
		json_array_foreach(json_object_get(type, "fields"), i, part)
			if (!fault)
				fault = fault_in(faults, json_string_value(json_object_get(part, "type")));
	} else {
		json_object_foreach(type, key, part)
			if (!fault)
				fault = fault_in(faults, json_string_value(part));
	}
	return fault && !json_object_set(faults, name, fault);
}

static const char *name_of(json_t *packet)
{
	return json_string_value(json_object_get(packet, "name"));
}

static void spread(json_t *layout, json_t *faults)
{
	const char *name;
	json_t *type;
	size_t i;

	for (bool grew = true; grew;) {
		grew = false;
		json_object_foreach(json_object_get(layout, "structs"), name, type)
			grew |= inherit(faults, name, type);
		json_object_foreach(json_object_get(layout, "unions"), name, type)
			grew |= inherit(faults, name, type);
		json_array_foreach(json_object_get(layout, "packets"), i, type)
			grew |= inherit(faults, name_of(type), type);
	}
}

/* Takes out every faulty type, and all that hold one. Returns how many packets are opaque. */
static size_t prune(json_t *layout, json_t *faults)
{
	static const char *const struct_keys[] = { "null_bytes", "fixed_size", "var_start", "fields" };
	size_t opaque = 0, i;
	json_t *fault, *packet;
	const char *name;

	spread(layout, faults);
	json_object_foreach(faults, name, fault) {
		json_object_del(json_object_get(layout, "structs"), name);
		json_object_del(json_object_get(layout, "unions"), name);
	}
	json_array_foreach(json_object_get(layout, "packets"), i, packet) {
		fault = json_object_get(faults, name_of(packet));
		if (!fault)
			continue;
		for (size_t k = 0; k < HG_COUNT(struct_keys); k++)
			json_object_del(packet, struct_keys[k]);
		json_object_set(packet, "opaque", fault);
		opaque++;
	}
	return opaque;
}

static int add_bytes(const char *bytes, size_t len, void *out)
{
	hg_buf_add(out, hg_span(bytes, len));
	return 0;
}

static void add_json(struct hg_buf *out, json_t *value)
{
	json_dump_callback(value, add_bytes, out, JSON_COMPACT | JSON_ENCODE_ANY | JSON_ENSURE_ASCII);
}

static void add_key(struct hg_buf *out, const char *before, const char *key)
{
	json_t *text = json_string(key);

	hg_buf_printf(out, "%s\n", before);
	add_json(out, text);
	hg_buf_printf(out, ":");
	json_decref(text);
}

/* One type a line, as the bundled files have it, so that grep and diff work on it. */
static void write_layout(struct hg_buf *out, json_t *layout, int format)
{
	const char *key, *name;
	json_t *value, *type;
	size_t i;

	out->len = 0;
	hg_buf_printf(out, "{\n\"format\":%d", format);
	json_object_foreach(layout, key, value) {
		add_key(out, ",", key);
		if (json_array_size(value)) {
			json_array_foreach(value, i, type) {
				hg_buf_printf(out, "%s\n", i ? "," : "[");
				add_json(out, type);
			}
			hg_buf_printf(out, "\n]");
		} else if (json_object_size(value)) {
			i = 0;
			json_object_foreach(value, name, type) {
				add_key(out, i++ ? "," : "{", name);
				add_json(out, type);
			}
			hg_buf_printf(out, "\n}");
		} else {
			add_json(out, value);
		}
	}
	hg_buf_printf(out, "\n}\n");
}

static bool compile(struct hg_draft *draft, json_t *report, const char *origin, struct hg_error *err)
{
	json_t *layout = json_object_get(report, "layout");

	draft->opaque = prune(layout, json_object_get(report, "faults"));
	write_layout(&draft->text, layout, draft->opaque ? FORMAT_WITH_OPAQUE : 1);
	if (draft->schema)
		hg_schema_free(draft->schema);
	draft->schema = hg_schema_new(hg_buf_span(&draft->text), origin, err);
	return draft->schema;
}

static bool decodes_alike(struct hg_codec *codec, const struct hg_type *type, struct hg_span bytes,
			  json_t *expected, struct hg_error *err)
{
	struct hg_view view;

	if (hg_codec_check(codec, type, bytes, &view, err) != HG_OK)
		return hg_fail_in(err, "hygate refuses what the game wrote");

	json_t *read = hg_json_from_view(view);
	bool same = json_equal(read, expected);

	json_decref(read);
	return same || hg_fail(err, "%s: hygate reads another value than the game wrote", type->name);
}

static bool encodes_alike(const struct hg_type *type, json_t *json, struct hg_span expected,
			  struct hg_error *err)
{
	struct hg_arena arena = { 0 };
	struct hg_value *value = hg_value_new(&arena, type);
	struct hg_buf bytes = { 0 };
	bool ok = hg_json_to_value(json, value, err) && hg_value_encode(value, &bytes, err) &&
		  (hg_span_equal(hg_buf_span(&bytes), expected) ||
		   hg_fail(err, "%s: hygate writes other bytes than the game", type->name));

	hg_buf_fini(&bytes);
	hg_arena_fini(&arena);
	return ok;
}

static size_t try_samples(const struct hg_schema *schema, json_t *samples, json_t *faults)
{
	struct hg_codec *codec = hg_codec_new(HG_DEFAULT_ZSTD_LEVEL);
	struct hg_buf bytes = { 0 };
	size_t confirmed = 0, i;
	json_t *sample, *value;

	json_array_foreach(samples, i, sample) {
		const char *name, *hex;
		struct hg_error err;

		bytes.len = 0;
		if (json_unpack(sample, "[sso]", &name, &hex, &value) || json_object_get(faults, name) ||
		    !hg_hex_decode(&bytes, hg_span_of(hex)))
			continue;

		const struct hg_type *type = hg_schema_type(schema, name);

		if (!type)
			continue;
		if (decodes_alike(codec, type, hg_buf_span(&bytes), value, &err) &&
		    encodes_alike(type, value, hg_buf_span(&bytes), &err))
			confirmed++;
		else
			json_object_set_new(faults, name, json_string_nocheck(err.text));
	}
	hg_buf_fini(&bytes);
	hg_codec_free(codec);
	return confirmed;
}

bool hg_draft_prove(struct hg_draft *draft, json_t *report, const char *origin, struct hg_error *err)
{
	const char *error = json_string_value(json_object_get(report, "error"));
	json_t *faults = json_object_get(report, "faults");

	*draft = (struct hg_draft){ 0 };
	if (error)
		return hg_fail(err, "%s: %s", origin, error);
	if (!compile(draft, report, origin, err))
		return false;
	draft->confirmed = try_samples(draft->schema, json_object_get(report, "samples"), faults);
	if (!compile(draft, report, origin, err))
		return false;
	return draft->opaque < draft->schema->packet_count ||
	       hg_fail(err, "%s: no packet could be worked out (%s)", origin,
		       draft->schema->packet_count ? draft->schema->packets[0].opaque : "there are none");
}

void hg_draft_fini(struct hg_draft *draft)
{
	if (draft->schema)
		hg_schema_free(draft->schema);
	hg_buf_fini(&draft->text);
}
