/* The types that a layout file uses without defining them: i32, Vector3fc, str(255), map<str,Item[]>. */
#include "base/text.h"
#include "decoders/schema/compiler.h"

/* Every level of a type takes two bytes or more of its spelling, so this bounds the recursion too. */
enum { MAX_SPELLING_BYTES = 200 };

struct hg_type_draft *hg_compiler_add(struct hg_compiler *c, struct hg_span name, struct hg_type type)
{
	if (hg_table_get(&c->schema->by_name, name)) {
		hg_error_set(c->err, "another type has this name");
		return NULL;
	}
	if (c->draft_count == HG_MAX_TYPES) {
		hg_error_set(c->err, "more than %d types", HG_MAX_TYPES);
		return NULL;
	}

	struct hg_type_draft *draft = hg_arena_alloc(c->arena, 1, sizeof *draft);

	draft->type = type;
	draft->type.name = hg_arena_dup(c->arena, name);
	draft->type.index = c->draft_count;
	c->drafts[c->draft_count++] = draft;
	hg_table_put(&c->schema->by_name, hg_span_of(draft->type.name), &draft->type);
	return draft;
}

static struct hg_type fixed(enum hg_kind kind, uint32_t size)
{
	return (struct hg_type){ .kind = kind, .fixed = true, .size = size };
}

static struct hg_type *add_builtin(struct hg_compiler *c, const char *name, struct hg_type type)
{
	return &hg_compiler_add(c, hg_span_of(name), type)->type;
}

static void add_vector(struct hg_compiler *c, const char *name, const struct hg_type *f32, size_t count)
{
	static const char *const axes[] = { "x", "y", "z", "w" };
	struct hg_type *type = add_builtin(c, name, fixed(HG_STRUCT, count * f32->size));
	struct hg_field *fields = hg_arena_alloc(c->arena, count, sizeof *fields);

	for (size_t i = 0; i < count; i++)
		fields[i] = (struct hg_field){
			.name = axes[i], .type = f32, .owner = type, .null_bit = -1, .offset = i * f32->size
		};
	type->fields = fields;
	type->field_count = count;
}

void hg_compiler_add_builtins(struct hg_compiler *c)
{
	const struct hg_type *f32 = add_builtin(c, "f32", fixed(HG_FLOAT, 4));
	struct hg_type text = { .kind = HG_TEXT, .limit = HG_DEFAULT_LIMIT };

	add_builtin(c, "f64", fixed(HG_FLOAT, 8));
	add_builtin(c, "i8", fixed(HG_INT, 1));
	add_builtin(c, "i16", fixed(HG_INT, 2));
	add_builtin(c, "i32", fixed(HG_INT, 4));
	add_builtin(c, "i64", fixed(HG_INT, 8));
	add_builtin(c, "uuid", fixed(HG_UUID, HG_UUID_BYTES));
	add_builtin(c, "bool", fixed(HG_BOOL, 1))->mask = UINT8_MAX;
	add_builtin(c, "str", text);
	add_builtin(c, "ascii", text)->ascii = true;
	add_vector(c, "Vector2fc", f32, 2);
	add_vector(c, "Vector3fc", f32, 3);
	add_vector(c, "Vector4fc", f32, 4);
	add_vector(c, "Quaternionfc", f32, 4);

	struct hg_type *matrix = add_builtin(c, "Matrix4fc", fixed(HG_ARRAY, 16 * f32->size));

	matrix->element = f32;
	matrix->limit = 16;
}

static bool take_start(struct hg_span *text, const char *start)
{
	size_t len = strlen(start);

	if (text->len < len || memcmp(text->p, start, len) != 0)
		return false;
	*text = hg_span_skip(*text, len);
	return true;
}

static bool take_end(struct hg_span *text, const char *end)
{
	size_t len = strlen(end);

	if (text->len < len || memcmp(text->p + text->len - len, end, len) != 0)
		return false;
	text->len -= len;
	return true;
}

/* Takes `before`, a number and `after` off the end of the text, if all three are there. */
static bool take_number(struct hg_span *text, const char *before, uint32_t *out, const char *after)
{
	struct hg_span rest = *text;
	uint64_t number = 0, scale = 1;

	if (!take_end(&rest, after))
		return false;
	for (; rest.len && scale <= INT32_MAX && (unsigned)(rest.p[rest.len - 1] - '0') < 10; scale *= 10)
		number += scale * (rest.p[--rest.len] - '0');
	if (scale == 1 || number > INT32_MAX || !take_end(&rest, before))
		return false;
	*text = rest;
	*out = number;
	return true;
}

static bool parse_array(struct hg_compiler *c, struct hg_span element, struct hg_type *type)
{
	type->sparse = take_end(&element, "?");
	type->kind = !type->sparse && hg_span_is(element, "i8") ? HG_BYTES : HG_ARRAY;
	type->element = hg_compiler_type(c, element);
	if (!type->element || !type->fixed)
		return type->element;

	uint64_t size = (uint64_t)type->limit * type->element->size;

	if (type->sparse || !type->element->fixed || !size || size > HG_MAX_FIXED_BYTES)
		return hg_fail(c->err, "T[N] takes a fixed type T, and from 1 to %d bytes in all",
			       HG_MAX_FIXED_BYTES);
	type->size = size;
	return true;
}

static bool parse_map(struct hg_compiler *c, struct hg_span inside, struct hg_type *type)
{
	struct hg_span key;

	if (!hg_text_split(&inside, ',', &key) || !inside.len)
		return hg_fail(c->err, "a map is spelt map<KEY,VALUE>");
	type->kind = HG_MAP;
	type->key = hg_compiler_type(c, key);
	type->element = type->key ? hg_compiler_type(c, inside) : NULL;
	if (type->element && type->key->fixed && !type->key->size)
		return hg_fail(c->err, "the key of a map cannot be an empty struct");
	return type->element;
}

static bool unknown(struct hg_compiler *c, struct hg_span spelling)
{
	struct hg_nearest nearest = { .wrong = spelling };

	for (size_t i = 0; i < c->draft_count; i++)
		hg_nearest_offer(&nearest, c->drafts[i]->type.name);
	return hg_fail(c->err, "no type \"%.*s\"%s", HG_SPAN_ARG(spelling), hg_nearest_hint(&nearest));
}

/* NAME(N) */
static bool parse_sized(struct hg_span name, uint32_t n, struct hg_type *type)
{
	if (hg_span_is(name, "bit") && n < 8) {
		*type = fixed(HG_BOOL, 1);
		type->mask = 1 << n;
		return true;
	}
	type->kind = HG_TEXT;
	type->limit = n;
	type->fixed = take_start(&name, "fix");
	type->size = type->fixed ? n : 0;
	type->ascii = hg_span_is(name, "ascii");
	return (type->ascii || hg_span_is(name, "str")) && (!type->fixed || (n && n <= HG_MAX_FIXED_BYTES));
}

static bool parse(struct hg_compiler *c, struct hg_span spelling, struct hg_type *type)
{
	struct hg_span rest = spelling;
	uint32_t n;

	if (take_end(&rest, "[]") || take_number(&rest, "[<=", &type->limit, "]"))
		return parse_array(c, rest, type);
	if (take_number(&rest, "[", &type->limit, "]")) {
		type->fixed = true;
		return parse_array(c, rest, type);
	}
	if (take_number(&rest, "(", &n, ")"))
		return parse_sized(rest, n, type) || unknown(c, spelling);
	if (take_start(&rest, "map<") &&
	    (take_end(&rest, ">") || take_number(&rest, "><=", &type->limit, "")))
		return parse_map(c, rest, type);
	return unknown(c, spelling);
}

const struct hg_type *hg_compiler_type(struct hg_compiler *c, struct hg_span spelling)
{
	const struct hg_type *known = hg_table_get(&c->schema->by_name, spelling);
	struct hg_type type = { .limit = HG_DEFAULT_LIMIT };

	if (known && known->opaque) {
		hg_error_set(c->err, "%s is an opaque packet, which no type can hold", known->name);
		return NULL;
	}
	if (known)
		return known;
	if (spelling.len > MAX_SPELLING_BYTES) {
		hg_error_set(c->err, "its type is longer than %d characters", MAX_SPELLING_BYTES);
		return NULL;
	}

	struct hg_type_draft *draft = parse(c, spelling, &type) ? hg_compiler_add(c, spelling, type) : NULL;

	return draft ? &draft->type : NULL;
}
