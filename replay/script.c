#include "replay/script.h"

#include "base/alloc.h"
#include "decoders/stream.h"

static void part_free(struct hg_part *part)
{
	hg_answers_fini(&part->answers);
	free(part->cues);
	free(part);
}

void hg_script_fini(struct hg_script *script)
{
	for (size_t i = 0; i < script->part_count; i++)
		part_free(script->parts[i]);
	free(script->parts);
	hg_arena_fini(&script->arena);
}

struct hg_part *hg_script_add_part(struct hg_script *script, uint64_t number, const struct hg_schema *schema,
				   int64_t time_us)
{
	script->is_too_big |= script->part_count == HG_REPLAY_MAX_CLIENTS;
	if (script->is_too_big)
		return NULL;

	struct hg_part *part = HG_NEW(struct hg_part);

	*part = (struct hg_part){ .number = number,
				  .schema = schema,
				  .crc = schema->crc,
				  .build = schema->build,
				  .first_us = time_us,
				  .entered_us = time_us,
				  .last_us = time_us,
				  .view_radius_type = hg_schema_packet_named(schema, "ViewRadius") };
	hg_answers_init(&part->answers, schema, true);
	HG_APPEND(script->parts, script->part_count, part);
	return part;
}

static struct hg_span keep(struct hg_script *script, struct hg_span bytes)
{
	script->bytes += bytes.len + sizeof(struct hg_cue);
	script->is_too_big |= script->bytes > HG_SCRIPT_MAX_BYTES;
	return hg_span(hg_arena_dup(&script->arena, bytes), bytes.len);
}

static void keep_view(struct hg_script *script, struct hg_view *kept, struct hg_view view)
{
	if (hg_view_present(view))
		*kept = (struct hg_view){ view.type, keep(script, hg_view_extent(view)).p };
}

/* Returns whether the live client sends its own version of this packet. */
static bool take_answer(struct hg_script *script, struct hg_part *part, const struct hg_scripted *packet)
{
	const struct hg_packet_type *type = packet->type;

	if (type->role == HG_ROLE_CONNECT) {
		keep_view(script, &part->connect, packet->view);
	} else if (hg_role_is_disconnect(type->role)) {
		keep_view(script, &part->goodbye, packet->view);
	} else if (type->role == HG_ROLE_CLIENT_READY) {
		if (part->has_login && !part->entered &&
		    hg_view_bool(hg_view_get(packet->view, "readyForGameplay"))) {
			part->entered = true;
			part->entered_us = packet->time_us;
		}
	} else if (type == part->view_radius_type) {
		if (!part->has_login || part->entered)
			return false;
		keep_view(script, &part->view_radius, packet->view);
	} else if (hg_role_is_login(type->role) || !strcmp(type->category, "setup")) {
		keep_view(script, &part->skin, hg_view_get(packet->view, "skin"));
	} else if (type->role == HG_ROLE_CLIENT_MOVEMENT) {
		return hg_view_present(hg_view_get(packet->view, "teleportAck"));
	} else {
		return type->role == HG_ROLE_PONG;
	}
	return true;
}

static void take_from_client(struct hg_script *script, struct hg_part *part, const struct hg_scripted *packet)
{
	const struct hg_packet_type *type = packet->type;

	if ((type && take_answer(script, part, packet)) || !packet->frame.len)
		return;
	if (packet->is_secret) {
		part->secrets++;
		return;
	}

	int64_t stream = type ? hg_stream_for(type, HG_INBOUND) : packet->stream;
	struct hg_cue cue = { packet->time_us, type, keep(script, packet->frame),
			      stream != HG_STREAM_DEFAULT };

	HG_APPEND(part->cues, part->cue_count, cue);
}

void hg_script_add(struct hg_script *script, struct hg_part *part, enum hg_dir dir,
		   const struct hg_scripted *packet)
{
	enum hg_role role = packet->type ? packet->type->role : HG_ROLE_NONE;

	if (script->is_too_big)
		return;
	part->last_us = HG_MAX(part->last_us, packet->time_us);
	part->has_login |= !part->admitted && (hg_role_is_login(role) || role == HG_ROLE_WORLD_SETTINGS);
	part->admitted |= !hg_role_is_login(role) && !hg_role_is_disconnect(role);
	if (dir == HG_INBOUND) {
		take_from_client(script, part, packet);
		return;
	}
	hg_answers_add(&part->answers, hg_view_present(packet->view) ? packet->type : NULL, packet->view);
	if (hg_role_is_disconnect(role))
		hg_answers_end(&part->answers, hg_view_get(packet->view, "reason"));
}

void hg_script_prune(struct hg_script *script)
{
	size_t kept = 0;

	for (size_t i = 0; i < script->part_count; i++) {
		if (script->parts[i]->admitted)
			script->parts[kept++] = script->parts[i];
		else
			part_free(script->parts[i]);
	}
	script->part_count = kept;
}
