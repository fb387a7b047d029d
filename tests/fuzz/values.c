#include "tests/fuzz/values.h"

#include <math.h>

#include "base/alloc.h"
#include "base/text.h"
#include "decoders/text/json.h"
#include "decoders/text/outline.h"
#include "decoders/text/summary.h"
#include "store/report.h"
#include "tests/fuzz/fuzz.h"

enum { LAST_DEPTH = 12, MAX_PARTS = 2000, SHOWN_BYTES = 400 };
enum { SHORT_RUN = 300, LONG_RUN = 9000 };

struct maker {
	struct hg_span *in;
	struct hg_arena arena;
	size_t parts;
};

struct hg_codec *fuzz_codec(void)
{
	static struct hg_codec *codec;

	if (!codec)
		codec = hg_codec_new(1);
	return codec;
}

static int64_t chosen_int(struct hg_span *in, size_t bytes)
{
	int64_t max = INT64_MAX >> (64 - 8 * bytes), choice = (int64_t)fuzz_take(in, 1);

	if (choice < 208)
		return choice % 4;
	if (choice < 240)
		return (choice - 216) * (bytes > 1 && choice % 2 ? 32 : 1);
	if (choice < 248)
		return choice % 2 ? max : -max - 1;
	return (int64_t)(fuzz_take(in, bytes) << (64 - 8 * bytes)) >> (64 - 8 * bytes);
}

static double chosen_float(struct hg_span *in)
{
	static const double odd[] = { NAN,    INFINITY, -INFINITY, -0.0,    1e-40,  3e38, -3e38, 1e308,
				      0x1p31, -0x1p31,  0x1p36,    -0x1p36, 0x1p63, 0.5,  1e4,   -1 };
	uint64_t choice = fuzz_take(in, 1);

	return choice < 240 ? (double)choice : odd[choice - 240];
}

/* Bytes may go on with zeros, which is how a few choices make the cells of a whole section. */
static void fill_bytes(struct maker *m, struct hg_value *value, const struct hg_type *type)
{
	uint64_t choice = type->fixed ? type->size : fuzz_take(m->in, 1);
	struct hg_span bytes = fuzz_take_span(m->in, type->kind == HG_UUID ? 1 : choice % 64);

	if (type->kind == HG_TEXT) {
		hg_value_set_bytes(value, hg_span(bytes.p, hg_utf8_valid_bytes(bytes)));
		return;
	}

	size_t len = type->fixed ? type->size : bytes.len + (choice >= 192 ? 16384 << choice % 3 : 0);
	uint8_t *padded = hg_arena_alloc(&m->arena, len + 1, 1);

	memcpy(padded, bytes.p, bytes.len);
	hg_value_set_bytes(value, hg_span(padded, len));
}

static void fill(struct maker *m, struct hg_value *value, unsigned depth);

static void fill_part(struct maker *m, struct hg_value *part, bool is_optional, unsigned depth)
{
	if (!is_optional || (depth < LAST_DEPTH && fuzz_take(m->in, 1) % 2) || !hg_value_set_absent(part))
		fill(m, part, depth + 1);
}

/* Many structs whose integers count up, such as the edits that make a section be packed anew. */
static void fill_run(struct maker *m, struct hg_value *array, const struct hg_type *element)
{
	size_t count = fuzz_take(m->in, 1) == UINT8_MAX ? LONG_RUN : SHORT_RUN;
	uint64_t first = fuzz_take(m->in, 1) * SHORT_RUN / 4;

	for (size_t i = 0; i < count; i++) {
		struct hg_value *part = hg_value_add(array, NULL);

		for (size_t j = 0; j < element->field_count; j++)
			hg_value_set_int(hg_value_field(part, &element->fields[j]), (int64_t)(first + i));
	}
	m->parts += count;
}

static void fill_elements(struct maker *m, struct hg_value *value, const struct hg_type *type, unsigned depth)
{
	size_t choice = type->fixed ? 0 : fuzz_take(m->in, 1);
	size_t count = type->fixed ? type->limit : choice < 248 ? choice % 4 : choice - 230;
	const struct hg_type *element = type->element;

	if (choice == UINT8_MAX && !type->key && element->kind == HG_STRUCT && element->fixed &&
	    element->size <= 16) {
		fill_run(m, value, element);
		return;
	}
	for (size_t i = 0; i < HG_MIN(count, type->limit) && m->parts < MAX_PARTS; i++) {
		struct hg_value *key = NULL;
		struct hg_value *part =
			type->fixed ? hg_value_at(value, i) : hg_value_add(value, type->key ? &key : NULL);

		fill(m, key, depth + 1);
		fill_part(m, part, type->sparse, depth);
	}
}

static void fill(struct maker *m, struct hg_value *value, unsigned depth)
{
	if (!value || ++m->parts > MAX_PARTS || depth > 2 * LAST_DEPTH)
		return;

	const struct hg_type *type = hg_value_type(value);
	const char *choice =
		type->choice_count ? type->choices[fuzz_take(m->in, 1) % type->choice_count].name : "";

	switch (type->kind) {
	case HG_BOOL:
		hg_value_set_bool(value, fuzz_take(m->in, 1) % 2);
		break;
	case HG_INT:
		hg_value_set_int(value, chosen_int(m->in, type->size));
		break;
	case HG_FLOAT:
		hg_value_set_float(value, chosen_float(m->in));
		break;
	case HG_UUID:
	case HG_BYTES:
	case HG_TEXT:
		fill_bytes(m, value, type);
		break;
	case HG_ENUM:
		hg_value_set_text(value, choice);
		break;
	case HG_UNION:
		fill(m, hg_value_choose(value, choice), depth + 1);
		break;
	case HG_STRUCT:
		for (size_t i = 0; i < type->field_count; i++)
			fill_part(m, hg_value_field(value, &type->fields[i]), type->fields[i].null_bit >= 0,
				  depth);
		break;
	case HG_ARRAY:
	case HG_MAP:
		fill_elements(m, value, type, depth);
		break;
	}
}

/* What encodes must decode. It is left in a block of its own size. */
static bool encode(const struct hg_value *value, const struct hg_type *type, struct hg_buf *out,
		   struct hg_view *view, struct hg_error *err)
{
	if (!hg_value_encode(value, out, err))
		return false;
	out->room = HG_MAX(out->len, 1);
	out->p = hg_resize(out->p, out->room, 1);
	if (hg_codec_check(fuzz_codec(), type, hg_buf_span(out), view, err))
		fail_msg("%s was encoded, and does not decode: %s", type->name, err->text);
	return true;
}

bool fuzz_payload(struct hg_span *choices, const struct hg_type *type, struct hg_span *payload)
{
	static struct hg_buf out;
	struct maker m = { .in = choices };
	struct hg_value *value = hg_value_new(&m.arena, type);
	struct hg_view view;
	struct hg_error err;

	fill(&m, value, 0);
	hg_buf_fini(&out);

	bool fits = encode(value, type, &out, &view, &err);

	*payload = hg_buf_span(&out);
	hg_arena_fini(&m.arena);
	return fits;
}

static void show(struct hg_view view)
{
	struct hg_buf text = { 0 };

	hg_view_summarize(view, SHOWN_BYTES, &text);
	hg_view_outline(view, 0, SHOWN_BYTES, &text);
	assert_int_equal(hg_utf8_valid_bytes(hg_buf_span(&text)), text.len);
	assert_true(!text.len || !memchr(text.p, '\033', text.len));
	hg_buf_fini(&text);
}

void fuzz_round_trip(struct hg_view view)
{
	struct hg_arena arena = { 0 };
	struct hg_buf canonical = { 0 }, parsed = { 0 };
	struct hg_value *value = hg_value_new(&arena, view.type);
	struct hg_view again;
	struct hg_error err;

	show(view);
	if (!encode(hg_value_of(&arena, view), view.type, &canonical, &again, &err))
		fail_msg("%s was decoded, and does not encode: %s", view.type->name, err.text);
	assert_int_equal(hg_view_extent(view).len, canonical.len);

	json_t *before = hg_json_from_view(view), *after = hg_json_from_view(again);

	assert_true(json_equal(before, after));
	/* This may fail: JSON has one NaN, and no stray bytes for a fixed string. */
	if (hg_json_to_value(before, value, &err))
		encode(value, view.type, &parsed, &again, &err);
	json_decref(before);
	json_decref(after);
	hg_buf_fini(&canonical);
	hg_buf_fini(&parsed);
	hg_arena_fini(&arena);
}

static void restore(void *user, const struct hg_packet_type *type, enum hg_dir dir, struct hg_span payload,
		    bool is_deflated, struct hg_blob *blob)
{
	struct hg_shadow *shadow = user;
	struct hg_observed_packet packet = {
		.type = type, .dir = dir, .payload = payload, .time_us = FUZZ_START_US, .is_snapshot = true
	};
	struct hg_error err;

	(void)blob;
	if (is_deflated)
		packet.deflated = payload;
	if ((is_deflated && hg_codec_inflate(fuzz_codec(), type, payload, SIZE_MAX, &packet.payload, &err)) ||
	    hg_codec_check(fuzz_codec(), type->type, packet.payload, &packet.view, &err))
		fail_msg("a snapshot's %s: %s", type->name, err.text);
	hg_shadow_apply(shadow, &packet);
}

static void assert_reported(json_t *report)
{
	assert_non_null(report);
	json_decref(report);
}

struct hg_shadow *fuzz_rebuild(const struct hg_shadow *shadow)
{
	struct hg_shadow *rebuilt = hg_shadow_new(shadow->common, shadow->schema, NULL);
	struct hg_buf why = { 0 };

	assert_reported(hg_report_state(shadow));
	assert_reported(hg_report_block(shadow, (struct hg_place){ 0, 0, 0 }));
	for (size_t i = 0; i < shadow->findings->count; i++)
		assert_reported(hg_report_finding(&shadow->findings->all[i]));
	hg_report_why(shadow, "2", &why);
	hg_report_why(shadow, "1,1,1", &why);
	hg_buf_fini(&why);
	hg_shadow_snapshot(shadow, restore, rebuilt);
	assert_int_equal(rebuilt->findings->count, 0);
	return rebuilt;
}
