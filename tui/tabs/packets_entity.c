/* Following one entity through the packets. */
#include <inttypes.h>
#include <stdio.h>

#include "base/text.h"
#include "store/entities/entities.h"
#include "tui/tabs/packets.h"

/* The protocol has no type for an entity's id, but the names of such fields end alike. */
static bool holds_entity(const char *field)
{
	static const char *const endings[] = { "entityId", "networkId" };
	size_t len = strlen(field);

	for (size_t i = 0; i < HG_COUNT(endings); i++)
		if (len >= strlen(endings[i]) && !strcasecmp(field + len - strlen(endings[i]), endings[i]))
			return true;
	return false;
}

static bool is_id(struct hg_view view, int64_t id)
{
	return hg_view_is(view, HG_INT) && hg_view_int(view) == id;
}

/* The decoder has bounded the depth, at HG_MAX_DEPTH. */
static bool mentions(struct hg_view view, int64_t id) /* NOLINT(misc-no-recursion) */
{
	for (size_t i = 0; hg_view_is(view, HG_STRUCT) && i < view.type->field_count; i++) {
		const struct hg_field *field = &view.type->fields[i];
		struct hg_view part = hg_view_field(view, field);

		if ((is_id(part, id) && holds_entity(field->name)) || mentions(part, id))
			return true;
	}
	for (struct hg_iter it = hg_view_iter(view); hg_iter_next(&it);)
		if (mentions(it.value, id))
			return true;
	return false;
}

/* Counts the entity's elements in a list of an EntityUpdates, and adds them to `part` unless that is NULL. */
static size_t pick(struct hg_view packet, const char *list, int64_t id, struct hg_value *part)
{
	size_t count = 0;

	for (struct hg_iter it = hg_view_iter(hg_view_get(packet, list)); hg_iter_next(&it);) {
		if (!is_id(hg_view_is(it.value, HG_STRUCT) ? hg_view_get(it.value, "networkId") : it.value,
			   id))
			continue;
		hg_value_set_view(hg_value_add(hg_value_get(part, list), NULL), it.value);
		count++;
	}
	return count;
}

static bool is_named(const struct hg_packet *packet, const char *name)
{
	return packet->type && !strcmp(packet->type->name, name);
}

static bool has_entity(const struct hg_followed *followed, const struct hg_packet *packet,
		       struct hg_view view)
{
	if (is_named(packet, "EntityUpdates"))
		return pick(view, "removed", followed->id, NULL) || pick(view, "updates", followed->id, NULL);
	return mentions(view, followed->id);
}

/* A JoinWorld is listed because an id means another entity after it. */
bool hg_followed_is_in(const struct hg_followed *followed, const struct hg_packet *packet)
{
	if (is_named(packet, "JoinWorld") ||
	    (followed->is_own && (is_named(packet, "ClientMovement") || is_named(packet, "ClientTeleport"))))
		return true;
	return has_entity(followed, packet, packet->original) ||
	       (packet->verdict == HG_EDIT && has_entity(followed, packet, packet->view));
}

bool hg_followed_cuts(const struct hg_followed *followed, const struct hg_packet *packet)
{
	return followed->is_on && is_named(packet, "EntityUpdates");
}

struct hg_view hg_followed_part(const struct hg_followed *followed, const struct hg_packet *packet,
				struct hg_view view, struct hg_buf *room)
{
	view = hg_packet_shown(packet, view);
	if (!hg_followed_cuts(followed, packet) || !hg_view_present(view))
		return view;

	struct hg_arena arena = { 0 };
	struct hg_value *part = hg_value_new(&arena, view.type);
	struct hg_error ignored;

	pick(view, "removed", followed->id, part);
	pick(view, "updates", followed->id, part);
	room->len = 0;
	view.p = hg_value_encode(part, room, &ignored) ? room->p : NULL;
	hg_arena_fini(&arena);
	return view;
}

void hg_followed_ask(struct hg_followed *followed, struct hg_ui_state *ui)
{
	struct hg_line_editor *input = &followed->input;

	*input = (struct hg_line_editor){ 0 };
	if (ui->entity != HG_NO_ENTITY)
		input->cursor = (size_t)snprintf(input->text, sizeof input->text, "%" PRId64, ui->entity);
	followed->is_asking = ui->is_typing = true;
}

bool hg_followed_key(struct hg_followed *followed, struct hg_ui_state *ui, struct hg_key_event key)
{
	const struct hg_shadow *shadow = hg_ui_shadow(ui);

	if (key.code == HG_KEY_ESCAPE) {
		followed->is_asking = ui->is_typing = false;
	} else if (key.code != HG_KEY_ENTER) {
		hg_line_editor_key(&followed->input, key);
	} else if (!hg_text_to_int(followed->input.text, INT32_MIN, INT32_MAX, &followed->id)) {
		snprintf(ui->notice, sizeof ui->notice,
			 "An entity's id is a number, as in the Entities tab.");
	} else {
		followed->is_asking = ui->is_typing = false;
		followed->is_on = true;
		followed->is_own = shadow && hg_entities_own_id(shadow) == followed->id;
		return true;
	}
	return false;
}
