/* A plugin's edits. Each is tried on a copy first, so that one which fails has changed nothing, and is then
 * committed at once, so that reads see it. */
#include <math.h>

#include "filters/plugin/internal.h"

struct change {
	const char *path;
	json_t *json;
	/* From a typed setter: a string is bytes as they are, not hex, and an enum takes its number. */
	bool typed;
};

static bool put(struct hg_value *place, const struct change *change, struct hg_error *err)
{
	const struct hg_type *type = hg_value_type(place);
	json_t *json = change->json;

	if (change->typed && type->kind == HG_BYTES && json_is_string(json))
		return hg_value_set_bytes(place,
					  hg_span(json_string_value(json), json_string_length(json))) ||
		       hg_fail(err, "expected %s %u bytes", type->fixed ? "exactly" : "at most", type->limit);
	if (change->typed && type->kind == HG_ENUM && json_is_integer(json))
		return hg_value_set_int(place, json_integer_value(json)) ||
		       hg_fail(err, "%s has no value with this number", type->name);
	return hg_json_to_value(json, place, err);
}

static bool apply(struct hg_value *value, struct hg_view view, const struct change *change,
		  struct hg_error *err)
{
	struct hg_value *place = hg_path_open(value, view, change->path, err);

	if (!place)
		return false;
	return put(place, change, err) || (*change->path && hg_fail_in(err, "%.200s", change->path));
}

static bool try_on_copy(struct hygate *hg, const struct hg_packet *packet, const struct change *change)
{
	struct hg_arena arena = { 0 };
	struct hg_buf payload = { 0 };
	struct hg_value *copy = hg_value_of(&arena, packet->view);
	bool ok = apply(copy, packet->view, change, &hg->error) &&
		  hg_plugin_encode(packet->type, copy, &payload, &hg->error);

	hg->host->edited_bytes += arena.bytes + payload.len;
	hg_buf_fini(&payload);
	hg_arena_fini(&arena);
	return ok;
}

static bool may_edit(struct hygate *hg, const struct hg_packet *packet)
{
	if (!packet)
		return hg_fail(&hg->error, "a watcher cannot edit a packet; use a filter");
	if (hg_packet_is_protected(packet))
		return hg_fail(&hg->error, "the connection depends on this %s, so it cannot be edited",
			       packet->type->name);
	if (hg->host->edited_bytes > HG_PLUGIN_CALL_BYTES)
		return hg_fail(&hg->error,
			       "the edits of one callback may take %d MiB; make one edit with JSON",
			       HG_PLUGIN_CALL_BYTES >> 20);
	return true;
}

/* The value at the change's path as the callback may have read it, or an absent one if nothing in it is
 * masked. JSON masks more than fields do. */
static struct hg_view masked_value(const struct hygate_packet *shown, const struct change *change)
{
	const struct hg_packet *packet = shown->packet;
	struct hg_view masked = change->typed ? shown->view : hg_packet_shown(packet, packet->view);
	struct hg_view real = packet->unmasked;
	struct hg_path_cache *cache = &shown->hg->host->cache;
	const struct hg_type *declared;
	struct hg_error ignored; /* the edit itself reports a faulty path */

	if (masked.p == real.p || !hg_view_present(masked) ||
	    !hg_path_read(&masked, &declared, change->path, cache, &ignored) ||
	    !hg_path_read(&real, &declared, change->path, cache, &ignored) || !hg_view_present(masked) ||
	    !hg_view_present(real) || hg_span_equal(hg_view_extent(masked), hg_view_extent(real)))
		return (struct hg_view){ 0 };
	return masked;
}

static struct hg_span string_of(const json_t *json)
{
	return hg_span(json_string_value(json), json_string_length(json));
}

/* The parser has bounded the depth, at JSON_PARSER_MAX_DEPTH. */
static bool has_mask(json_t *json)
{
	bool has = json_string_length(json) && hg_span_contains(string_of(json), hg_span_of("***"));
	const char *key;
	json_t *value;
	size_t i;

	json_array_foreach(json, i, value)
		has |= has_mask(value);
	json_object_foreach(json, key, value)
		has |= has_mask(value);
	return has;
}

/* A mask that is written back must not replace the password behind it. */
static bool try_edit(struct hygate_packet *shown, const struct change *change)
{
	struct hygate *hg = shown->hg;
	struct hg_packet *packet = shown->editable;
	struct hg_view masked = has_mask(change->json) ? masked_value(shown, change) : (struct hg_view){ 0 };

	if (hg_view_bytes(masked).len && hg_span_equal(hg_view_bytes(masked), string_of(change->json)))
		return true;
	if (hg_view_present(masked))
		return hg_fail(
			&hg->error, "%.200s has a masked password, which this edit would lose; %s",
			*change->path ? change->path : "the packet",
			change->typed
				? "to edit it, register with secrets = true in Lua, or HYGATE_SECRETS in C"
				: "edit its fields one by one");
	if (!try_on_copy(hg, packet, change))
		return false;
	apply(hg_packet_edit(packet), packet->view, change, &hg->error);
	packet->rule = hygate_name(hg);

	bool ok = hg_packet_commit(packet) || hg_fail(&hg->error, "it does not encode, and is dropped");

	hg_plugin_set_view(shown);
	return ok;
}

/* Takes the reference to the JSON. */
static bool edit(struct hygate_packet *shown, struct change change)
{
	bool ok = may_edit(shown->hg, shown->editable) && try_edit(shown, &change);

	json_decref(change.json);
	return ok;
}

bool hygate_set_bool(struct hygate_packet *packet, const char *path, bool to)
{
	return edit(packet, (struct change){ path, json_boolean(to), true });
}

bool hygate_set_int(struct hygate_packet *packet, const char *path, int64_t to)
{
	return edit(packet, (struct change){ path, json_integer(to), true });
}

bool hygate_set_float(struct hygate_packet *packet, const char *path, double to)
{
	if (isfinite(to))
		return edit(packet, (struct change){ path, json_real(to), true });

	/* JSON spells these as strings, which a text field would take too. */
	enum hygate_kind kind = hygate_get_kind(packet, path);

	if (kind == HYGATE_TEXT)
		return hygate_fail(packet->hg, "%.200s: expected a string", path);
	return hygate_set_json(packet, path,
			       isnan(to) ? "\"NaN\""
			       : to > 0  ? "\"Infinity\""
					 : "\"-Infinity\"");
}

bool hygate_set_text(struct hygate_packet *packet, const char *path, const char *to, size_t size)
{
	if (!to || size > HG_PLUGIN_CALL_BYTES)
		return hygate_fail(packet->hg, "%.200s: the text is %s", path, to ? "too long" : "NULL");
	return edit(packet, (struct change){ path, json_stringn_nocheck(to, size), true });
}

bool hygate_set_absent(struct hygate_packet *packet, const char *path)
{
	/* Opening the path would make the absent things along it present. */
	if (hygate_get_kind(packet, path) == HYGATE_ABSENT)
		return may_edit(packet->hg, packet->editable);
	return edit(packet, (struct change){ path, json_null(), true });
}

bool hygate_set_json(struct hygate_packet *packet, const char *path, const char *json)
{
	json_t *parsed = hg_plugin_parse(hg_span_of(json), &packet->hg->error);

	return parsed && edit(packet, (struct change){ path, parsed, false });
}
