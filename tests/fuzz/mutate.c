/* Most changes to the bytes of JSON only break its syntax, which a library checks. So a piece that is a JSON
 * object is more often changed as a tree. */
#include <jansson.h>

#include "tests/fuzz/fuzz.h"

size_t LLVMFuzzerMutate(uint8_t *data, size_t size, size_t max_size);
size_t LLVMFuzzerCustomMutator(uint8_t *data, size_t size, size_t max_size, unsigned seed);

enum { TEXT_BYTES = 600 };

/* A member of an object, or an element of an array. */
struct node {
	json_t *parent, *value;
	const char *key;
	size_t index;
};

static void draw(struct hg_rng *rng, json_t *json, struct node *drawn, uint32_t *seen)
{
	struct node node = { .parent = json };

	json_object_foreach(json, node.key, node.value) {
		if (!hg_rng_below(rng, ++*seen))
			*drawn = node;
		draw(rng, node.value, drawn, seen);
	}
	json_array_foreach(json, node.index, node.value) {
		if (!hg_rng_below(rng, ++*seen))
			*drawn = node;
		draw(rng, node.value, drawn, seen);
	}
}

static struct node any_node(struct hg_rng *rng, json_t *root)
{
	struct node node = { 0 };

	draw(rng, root, &node, &(uint32_t){ 0 });
	return node;
}

/* NULL if it is no longer UTF-8. */
static json_t *changed_text(const char *text)
{
	uint8_t bytes[TEXT_BYTES] = { 0 };
	size_t len = strnlen(text, sizeof bytes);

	memcpy(bytes, text, len);
	len = LLVMFuzzerMutate(bytes, HG_MAX(len, 1), sizeof bytes);
	return json_stringn((const char *)bytes, len);
}

static json_t *changed_value(struct hg_rng *rng, const json_t *value)
{
	uint64_t number = json_integer_value(value), power = UINT64_C(1) << hg_rng_below(rng, 64);
	uint64_t numbers[] = { number + 1, number - 1, hg_rng_below(rng, 16), power, power - 1, -power };

	if (json_is_string(value) && hg_rng_below(rng, 8))
		return changed_text(json_string_value(value));
	if (json_is_boolean(value))
		return json_boolean(json_is_false(value));
	if (!hg_rng_below(rng, 16))
		return hg_rng_below(rng, 2) ? json_null() : json_real((double)power * -(double)power);
	return json_integer((json_int_t)numbers[hg_rng_below(rng, HG_COUNT(numbers))]);
}

/* Takes the value. */
static void put(struct node at, json_t *value)
{
	if (at.key)
		json_object_set_new(at.parent, at.key, value);
	else
		json_array_set_new(at.parent, at.index, value);
}

static void change(struct hg_rng *rng, json_t *root)
{
	struct node node = any_node(rng, root), other = any_node(rng, root);

	switch (hg_rng_below(rng, 8)) {
	case 0:
		if (node.key)
			json_object_del(node.parent, node.key);
		else
			json_array_remove(node.parent, node.index);
		break;
	case 1:
		put(node, json_deep_copy(other.value));
		break;
	case 2:
		if (node.key)
			put((struct node){ .parent = node.parent, .key = other.key ? other.key : "" },
			    json_deep_copy(other.value));
		else
			json_array_insert_new(node.parent, node.index, json_deep_copy(node.value));
		break;
	case 3:
		if (node.key) {
			json_t *key = changed_text(node.key);

			json_object_set_new(node.parent, json_string_value(key), json_deep_copy(node.value));
			json_decref(key);
		} else {
			put(node, json_deep_copy(json_array_get(node.parent, 0)));
		}
		break;
	case 4:
		/* A name in place of another, such as a field's type. */
		put(node, other.key ? json_string(other.key) : json_array());
		break;
	default:
		put(node, changed_value(rng, node.value));
	}
}

static struct hg_span any_piece(struct hg_rng *rng, struct hg_span rest)
{
	struct hg_span drawn = rest;

	for (size_t at = hg_rng_below(rng, rest.len), passed = 0; rest.len && passed <= at;) {
		const uint8_t *end = memmem(rest.p, rest.len, FUZZ_SEPARATOR, strlen(FUZZ_SEPARATOR));

		drawn = fuzz_take_span(&rest, end ? (size_t)(end - rest.p) : rest.len);
		passed += drawn.len + fuzz_take_span(&rest, strlen(FUZZ_SEPARATOR)).len;
	}
	return drawn;
}

size_t LLVMFuzzerCustomMutator(uint8_t *data, size_t size, size_t max_size, unsigned seed)
{
	struct hg_rng rng = { seed };
	struct hg_span piece = any_piece(&rng, hg_span(data, size));
	bool as_tree = piece.len && piece.p[0] == '{' && hg_rng_below(&rng, 8);
	json_t *json = as_tree ? json_loadb((const char *)piece.p, piece.len, JSON_ALLOW_NUL, NULL) : NULL;

	if (json_object_size(json))
		change(&rng, json);

	char *text = json_object_size(json) ? json_dumps(json, JSON_COMPACT) : NULL;
	size_t at = piece.p - data, len = text ? strlen(text) : 0;

	if (text && size - piece.len + len <= max_size) {
		memmove(data + at + len, data + at + piece.len, size - at - piece.len);
		memcpy(data + at, text, len); /* NOLINT(bugprone-not-null-terminated-result) */
		size = size - piece.len + len;
	} else {
		/* Inputs that grow slowly stay fast. */
		size = LLVMFuzzerMutate(data, size, HG_MIN(max_size, size + 256));
	}
	free(text);
	json_decref(json);
	return size;
}
