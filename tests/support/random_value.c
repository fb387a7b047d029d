#include "tests/support/random_value.h"

#include <math.h>

#include "base/text.h"
#include "tests/support/test.h"

/* From LAST_DEPTH on, all that can be absent or empty is, which ends a recursive type. */
enum { LAST_DEPTH = 8, MAX_ELEMENTS = 3, MAX_BYTES = 200 };

struct maker {
	struct hg_rng *rng;
	struct hg_arena *arena;
	unsigned depth;
};

static int64_t random_int(struct hg_rng *rng, size_t bytes)
{
	int64_t max = INT64_MAX >> (64 - 8 * bytes);
	int64_t choices[] = { 0, -1, max, -max - 1, hg_rng_below(rng, 100), (int64_t)hg_rng_next(rng) % max };

	return choices[hg_rng_below(rng, HG_COUNT(choices))];
}

static double random_float(struct hg_rng *rng)
{
	static const double odd[] = { 0.0, -0.0, NAN, INFINITY, -INFINITY, 1e-40, 3e38 };

	return hg_rng_below(rng, 8) ? 2000 * hg_rng_unit(rng) - 1000 : odd[hg_rng_below(rng, HG_COUNT(odd))];
}

static void fill_bytes(struct hg_rng *rng, struct hg_value *value)
{
	const struct hg_type *type = hg_value_type(value);
	size_t len = hg_rng_below(rng, HG_MIN(type->limit, MAX_BYTES) + 1);
	struct hg_buf bytes = { 0 };

	while (bytes.len < (type->fixed ? type->size : len))
		*hg_buf_extend(&bytes, 1) = hg_rng_next(rng);
	assert_true(hg_value_set_bytes(value, hg_buf_span(&bytes)));
	hg_buf_fini(&bytes);
}

static void fill_text(struct hg_rng *rng, struct hg_value *value)
{
	static const char *const wide[] = { "\u00e9", "\u4e16", "\u2028", "\U0001f600" };
	const struct hg_type *type = hg_value_type(value);
	size_t len = hg_rng_below(rng, hg_rng_below(rng, 16) ? 12 : MAX_BYTES);
	struct hg_buf text = { 0 };

	while (text.len < len) {
		if (type->ascii || hg_rng_below(rng, 4))
			*hg_buf_extend(&text, 1) = type->fixed + hg_rng_below(rng, 128 - type->fixed);
		else
			hg_buf_add(&text, hg_span_of(wide[hg_rng_below(rng, HG_COUNT(wide))]));
	}
	assert_true(hg_value_set_bytes(value, hg_utf8_cut(hg_buf_span(&text), type->limit)));
	hg_buf_fini(&text);
}

static void fill(struct maker m, struct hg_value *value);

static void fill_part(struct maker m, struct hg_value *part)
{
	m.depth++;
	if ((m.depth < LAST_DEPTH && hg_rng_below(m.rng, 3)) || !hg_value_set_absent(part))
		fill(m, part);
}

static void fill_struct(struct maker m, struct hg_value *value)
{
	const struct hg_type *type = hg_value_type(value);

	for (size_t i = 0; i < type->field_count; i++) {
		const struct hg_field *field = &type->fields[i];
		struct hg_value *part = hg_value_field(value, field);

		if (field->has_min)
			assert_true(hg_value_set_int(part, field->min + hg_rng_below(m.rng, 100)));
		else
			fill_part(m, part);
	}
}

static size_t random_count(struct maker m, const struct hg_type *type)
{
	return m.depth < LAST_DEPTH ? hg_rng_below(m.rng, HG_MIN(type->limit, MAX_ELEMENTS) + 1) : 0;
}

static void fill_array(struct maker m, struct hg_value *value)
{
	const struct hg_type *type = hg_value_type(value);

	for (size_t i = 0, count = type->fixed ? type->limit : random_count(m, type); i < count; i++)
		fill_part(m, type->fixed ? hg_value_at(value, i) : hg_value_add(value, NULL));
}

static void fill_map(struct maker m, struct hg_value *value)
{
	const struct hg_type *type = hg_value_type(value);
	struct hg_buf keys[MAX_ELEMENTS] = { 0 };

	for (size_t i = 0, count = random_count(m, type); i < count; i++) {
		/* A key is drawn on trial, and again from the same state once it has proved new. */
		struct hg_rng replay = *m.rng;
		struct hg_value *key = hg_value_new(m.arena, type->key);
		struct hg_error err;
		bool is_new = true;

		fill_part(m, key);
		assert_true(hg_value_encode(key, &keys[i], &err));
		for (size_t j = 0; j < i; j++)
			is_new = is_new && !hg_span_equal(hg_buf_span(&keys[i]), hg_buf_span(&keys[j]));
		if (is_new) {
			fill_part(m, hg_value_add(value, &key));
			fill_part((struct maker){ &replay, m.arena, m.depth }, key);
		}
	}
	for (size_t i = 0; i < HG_COUNT(keys); i++)
		hg_buf_fini(&keys[i]);
}

static const char *random_choice(struct hg_rng *rng, const struct hg_type *type)
{
	return type->choices[hg_rng_below(rng, type->choice_count)].name;
}

static void fill(struct maker m, struct hg_value *value)
{
	const struct hg_type *type = hg_value_type(value);

	switch (type->kind) {
	case HG_BOOL:
		assert_true(hg_value_set_bool(value, hg_rng_below(m.rng, 2)));
		break;
	case HG_INT:
		assert_true(hg_value_set_int(value, random_int(m.rng, type->size)));
		break;
	case HG_FLOAT:
		assert_true(hg_value_set_float(value, random_float(m.rng)));
		break;
	case HG_UUID:
	case HG_BYTES:
		fill_bytes(m.rng, value);
		break;
	case HG_TEXT:
		fill_text(m.rng, value);
		break;
	case HG_ENUM:
		assert_true(hg_value_set_text(value, random_choice(m.rng, type)));
		break;
	case HG_STRUCT:
		fill_struct(m, value);
		break;
	case HG_UNION:
		fill_struct(m, hg_value_choose(value, random_choice(m.rng, type)));
		break;
	case HG_ARRAY:
		fill_array(m, value);
		break;
	case HG_MAP:
		fill_map(m, value);
		break;
	}
}

struct hg_value *random_value(struct hg_rng *rng, struct hg_arena *arena, const struct hg_type *type)
{
	struct hg_value *value = hg_value_new(arena, type);

	fill((struct maker){ rng, arena, 0 }, value);
	return value;
}
