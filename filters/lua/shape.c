#include "filters/lua/shape.h"

#include "base/alloc.h"
#include "filters/plugin/internal.h"

struct hg_lua_undo {
	struct hg_packet before;
};

static const struct hg_type *follow(const struct hg_type *type, const char *path, struct hg_nearest *nearest);

static const struct hg_type *follow_field(const struct hg_type *type, const char *path,
					  struct hg_nearest *nearest)
{
	size_t len = strcspn(path, ".[");
	const struct hg_field *field = hg_type_field_span(type, hg_span(path, len));
	const struct hg_type *found = field ? follow(field->type, path + len, nearest) : NULL;

	for (size_t i = 0; nearest && !path[len] && i < type->field_count; i++)
		hg_nearest_offer(nearest, type->fields[i].name);
	for (size_t i = 0; !found && type->kind == HG_UNION && i < type->choice_count; i++)
		found = follow_field(type->choices[i].type, path, nearest);
	return found;
}

static const struct hg_type *follow(const struct hg_type *type, const char *path, struct hg_nearest *nearest)
{
	if (!*path)
		return type;
	if (*path == '[')
		return type->element ? follow(type->element, path + strcspn(path, "]") + 1, nearest) : NULL;
	return follow_field(type, path + (*path == '.'), nearest);
}

static const struct hg_type *type_in(const struct hg_schema *schema, const char *packet, const char *path,
				     struct hg_nearest *nearest)
{
	const struct hg_packet_type *type = schema ? hg_schema_packet_named(schema, packet) : NULL;

	return type ? follow(type->type, path, nearest) : NULL;
}

const struct hg_type *hg_lua_type_at(struct hygate *hg, hygate_player player, const char *packet,
				     const char *path, struct hg_nearest *nearest)
{
	const struct hg_catalog *catalog = hg_plugin_catalog(hg->host);
	const struct hg_plugin_player *known = player ? hg_plugin_player(hg, player) : NULL;
	const struct hg_type *found = type_in(known ? known->conn->schema : NULL, packet, path, nearest);

	for (size_t i = catalog->count; !found && i--;)
		found = type_in(catalog->schemas[i], packet, path, nearest);
	return found;
}

/* Each edit is encoded afresh, and the bytes of the views before it last as long as the packet. */
struct hg_lua_undo *hg_lua_undo_new(struct hygate_packet *packet)
{
	struct hg_lua_undo *undo = HG_NEW(struct hg_lua_undo);

	undo->before = *packet->editable;
	return undo;
}

void hg_lua_undo_apply(const struct hg_lua_undo *undo, struct hygate_packet *packet)
{
	if (hg_packet_is_delivered(packet->editable))
		*packet->editable = undo->before;
}

void hg_lua_undo_free(struct hg_lua_undo *undo)
{
	free(undo);
}
