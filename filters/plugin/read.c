/* What a plugin can learn of a packet. Only masked views are read here. */
#include "base/alloc.h"
#include "filters/plugin/internal.h"
#include "filters/shown.h"

void hg_plugin_set_view(struct hygate_packet *packet)
{
	packet->view = packet->shows_secrets ? packet->packet->view
					     : hg_packet_without_passwords(packet->packet, packet->editable);
}

const char *hygate_packet_name(const struct hygate_packet *packet)
{
	return packet->packet->type ? packet->packet->type->name : "";
}

const char *hygate_packet_category(const struct hygate_packet *packet)
{
	return packet->packet->type ? packet->packet->type->category : "";
}

int32_t hygate_packet_id(const struct hygate_packet *packet)
{
	return packet->packet->id;
}

enum hygate_direction hygate_packet_direction(const struct hygate_packet *packet)
{
	return packet->packet->dir == HG_INBOUND ? HYGATE_INBOUND : HYGATE_OUTBOUND;
}

size_t hygate_packet_size(const struct hygate_packet *packet)
{
	return packet->packet->size;
}

enum hygate_verdict hygate_packet_verdict(const struct hygate_packet *packet)
{
	static const enum hygate_verdict verdicts[] = {
		[HG_PASS] = HYGATE_PASS,
		[HG_EDIT] = HYGATE_EDIT,
		[HG_DROP] = HYGATE_DROP,
		[HG_KICK] = HYGATE_KICK,
	};

	return verdicts[packet->packet->verdict];
}

const char *hygate_packet_rule(const struct hygate_packet *packet)
{
	return packet->packet->rule ? packet->packet->rule : "";
}

hygate_player hygate_packet_player(const struct hygate_packet *packet)
{
	return packet->packet->conn->id;
}

bool hygate_packet_is_injected(const struct hygate_packet *packet)
{
	return packet->packet->injected;
}

bool hygate_packet_is_protected(const struct hygate_packet *packet)
{
	return packet->packet->type && hg_packet_is_protected(packet->packet);
}

/* Moves *view, which is the whole packet, along the path. */
static bool follow(const struct hygate_packet *packet, const char *path, struct hg_view *view,
		   const struct hg_type **declared)
{
	const char *error = packet->packet->error;

	if (!hg_view_present(*view))
		return hg_fail(&packet->hg->error, "the packet does not decode: %s",
			       error ? error : "its build is not known");
	return hg_path_read(view, declared, path, &packet->hg->host->cache, &packet->hg->error);
}

/* `kinds` has a bit for each enum hg_kind that will do, and `what` says the same in words. */
static bool find(const struct hygate_packet *packet, const char *path, unsigned kinds, const char *what,
		 struct hg_view *view)
{
	const struct hg_type *declared;

	*view = packet->view;
	if (!follow(packet, path, view, &declared))
		return false;
	if (!hg_view_present(*view))
		return hg_fail(&packet->hg->error, "%.200s is absent", path);
	return kinds & 1u << view->type->kind || hg_fail(&packet->hg->error, "%.200s is of type %s, not %s",
							 *path ? path : "the packet", view->type->name, what);
}

enum hygate_kind hygate_get_kind(const struct hygate_packet *packet, const char *path)
{
	static const enum hygate_kind kinds[] = {
		[HG_BOOL] = HYGATE_BOOL, [HG_INT] = HYGATE_INT,       [HG_FLOAT] = HYGATE_FLOAT,
		[HG_UUID] = HYGATE_UUID, [HG_TEXT] = HYGATE_TEXT,     [HG_BYTES] = HYGATE_BYTES,
		[HG_ENUM] = HYGATE_ENUM, [HG_STRUCT] = HYGATE_STRUCT, [HG_ARRAY] = HYGATE_ARRAY,
		[HG_MAP] = HYGATE_MAP,
	};
	struct hg_view view = packet->view;
	const struct hg_type *declared;

	if (!follow(packet, path, &view, &declared))
		return HYGATE_INVALID;
	return hg_view_present(view) ? kinds[view.type->kind] : HYGATE_ABSENT;
}

bool hygate_get_bool(const struct hygate_packet *packet, const char *path, bool *out)
{
	struct hg_view view;

	if (!find(packet, path, 1u << HG_BOOL, "bool", &view))
		return false;
	*out = hg_view_bool(view);
	return true;
}

bool hygate_get_int(const struct hygate_packet *packet, const char *path, int64_t *out)
{
	struct hg_view view;

	if (!find(packet, path, 1u << HG_INT | 1u << HG_ENUM, "an integer", &view))
		return false;
	*out = hg_view_int(view);
	return true;
}

bool hygate_get_float(const struct hygate_packet *packet, const char *path, double *out)
{
	struct hg_view view;

	if (!find(packet, path, 1u << HG_FLOAT | 1u << HG_INT, "a number", &view))
		return false;
	*out = hg_view_float(view);
	return true;
}

const char *hygate_get_text(const struct hygate_packet *packet, const char *path, size_t *size)
{
	char scratch[HG_UUID_TEXT_BYTES];
	struct hg_view view;

	if (!find(packet, path, 1u << HG_TEXT | 1u << HG_BYTES | 1u << HG_ENUM | 1u << HG_UUID, "text",
		  &view))
		return NULL;
	return hg_plugin_lend(packet->hg, hg_path_text(view, scratch), size);
}

const char *hygate_get_type(const struct hygate_packet *packet, const char *path)
{
	struct hg_view view;

	return find(packet, path, ~0u, "", &view) ? view.type->name : NULL;
}

size_t hygate_get_count(const struct hygate_packet *packet, const char *path)
{
	struct hg_view view;

	if (!find(packet, path, 1u << HG_STRUCT | 1u << HG_ARRAY | 1u << HG_MAP,
		  "a struct, an array or a map", &view))
		return 0;
	return view.type->kind == HG_STRUCT ? view.type->field_count : hg_view_count(view);
}

const char *hygate_get_key(const struct hygate_packet *packet, const char *path, size_t index)
{
	char scratch[HG_UUID_TEXT_BYTES];
	struct hg_view view;

	if (!find(packet, path, 1u << HG_STRUCT | 1u << HG_MAP, "a struct or a map", &view))
		return NULL;
	if (index < view.type->field_count)
		return view.type->fields[index].name;

	const struct hg_iter *it = hg_path_element(&packet->hg->host->cache, view, index);

	if (it)
		return hg_plugin_lend(packet->hg, hg_path_text(it->key, scratch), NULL);
	hygate_fail(packet->hg, "%.200s has no key at position %zu", *path ? path : "the packet", index);
	return NULL;
}

const char *hg_plugin_lend_json(struct hygate *hg, struct hg_view view, const char *what, const char *member)
{
	if (hg_view_extent(view).len > HG_PLUGIN_JSON_BYTES) {
		hygate_fail(hg, "%.200s has over %d MiB, too much for JSON; read its parts", what,
			    HG_PLUGIN_JSON_BYTES >> 20);
		return NULL;
	}

	json_t *json = hg_json_from_view(view);

	if (member)
		json_object_set_new(json, "$type", json_string(member));

	char *text = json_dumps(json, JSON_COMPACT | JSON_ENCODE_ANY);
	const char *lent = hg_plugin_lend(hg, hg_span_of(text), NULL);

	free(text);
	json_decref(json);
	return lent;
}

const char *hygate_get_json(const struct hygate_packet *packet, const char *path)
{
	struct hg_view view = hg_packet_shown(packet->packet, packet->packet->view);
	const struct hg_type *declared;

	if (!follow(packet, path, &view, &declared))
		return NULL;
	return hg_plugin_lend_json(packet->hg, view, *path ? path : "the packet",
				   hg_view_present(view) && declared->kind == HG_UNION ? view.type->name
										       : NULL);
}
