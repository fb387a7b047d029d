#include <stdio.h>

#include "base/alloc.h"
#include "store/findings.h"
#include "store/player/parts.h"
#include "store/tables.h"

static struct hg_event *add_event(struct hg_shadow *shadow, enum hg_event_kind kind, struct hg_view entity,
				  struct hg_view position)
{
	static const char *const axes[] = { "x", "y", "z" };
	struct hg_player *player = shadow->player;

	if (player->event_count < HG_RECENT_EVENTS)
		player->events = hg_resize(player->events, player->event_count + 1, sizeof *player->events);

	struct hg_event *event = &player->events[player->event_count++ % HG_RECENT_EVENTS];

	*event = (struct hg_event){ .kind = kind,
				    .time_us = shadow->now_us,
				    .entity = hg_view_present(entity) ? hg_view_int(entity) : HG_NO_ENTITY,
				    .has_position = hg_view_present(position) };
	for (size_t i = 0; event->has_position && i < HG_COUNT(axes); i++)
		event->position[i] = hg_view_float(hg_view_get(position, axes[i]));
	return event;
}

static void name_from_table(const struct hg_shadow *shadow, struct hg_event *event, enum hg_table_kind table,
			    struct hg_view id)
{
	const char *name = hg_tables_name(shadow, table, (int32_t)hg_view_int(id));

	if (name && name[0])
		hg_text_copy(event->name, sizeof event->name, hg_span_of(name));
	else
		snprintf(event->name, sizeof event->name, "#%d", (int)hg_view_int(id));
}

void hg_event_sound(struct hg_shadow *shadow, const struct hg_observed_packet *packet)
{
	struct hg_view view = packet->view;

	name_from_table(shadow,
			add_event(shadow, HG_EVENT_SOUND, hg_view_get(view, "networkId"),
				  hg_view_get(view, "position")),
			HG_TABLE_SOUNDS, hg_view_get(view, "soundEventIndex"));
}

void hg_event_particles(struct hg_shadow *shadow, const struct hg_observed_packet *packet)
{
	struct hg_view view = packet->view, block = hg_view_get(view, "blockId");
	struct hg_event *event = add_event(shadow, HG_EVENT_PARTICLES, hg_view_get(view, "entityId"),
					   hg_view_get(view, "position"));
	struct hg_iter on_model = hg_view_iter(hg_view_get(view, "modelParticles"));

	if (hg_view_present(block))
		name_from_table(shadow, event, HG_TABLE_BLOCKS, block);
	else if (hg_iter_next(&on_model))
		hg_text_copy(event->name, sizeof event->name,
			     hg_view_bytes(hg_view_get(on_model.value, "systemId")));
	else
		hg_text_copy(event->name, sizeof event->name,
			     hg_view_bytes(hg_view_get(view, "particleSystemId")));
}

void hg_event_animation(struct hg_shadow *shadow, const struct hg_observed_packet *packet)
{
	struct hg_event *event = add_event(shadow, HG_EVENT_ANIMATION, hg_view_get(packet->view, "entityId"),
					   (struct hg_view){ 0 });

	hg_text_copy(event->name, sizeof event->name,
		     hg_view_bytes(hg_view_get(packet->view, "animationId")));
}

void hg_event_world(struct hg_shadow *shadow, const struct hg_observed_packet *packet)
{
	struct hg_span world = hg_view_bytes(hg_view_get(packet->view, "worldUuid"));

	if (!shadow->restoring && world.len == HG_UUID_BYTES)
		hg_uuid_format(world.p,
			       add_event(shadow, HG_EVENT_WORLD, (struct hg_view){ 0 }, (struct hg_view){ 0 })
				       ->name);
}

const struct hg_event *hg_player_event(const struct hg_shadow *shadow, size_t age)
{
	const struct hg_player *player = shadow->player;

	if (age >= HG_MIN(player->event_count, HG_RECENT_EVENTS))
		return NULL;
	return &player->events[(player->event_count - 1 - age) % HG_RECENT_EVENTS];
}

const char *hg_event_kind_name(enum hg_event_kind kind)
{
	return (const char *[]){ "sound", "particles", "animation", "world" }[kind];
}
