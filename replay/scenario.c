#include "replay/scenario.h"

#include "base/alloc.h"
#include "decoders/stream.h"

static void track_free(struct hg_track *track)
{
	hg_answers_fini(&track->answers);
	free(track->packets);
	free(track);
}

void hg_scenario_fini(struct hg_scenario *scenario)
{
	for (size_t i = 0; i < scenario->track_count; i++)
		track_free(scenario->tracks[i]);
	free(scenario->tracks);
	hg_arena_fini(&scenario->arena);
}

struct hg_track *hg_scenario_add_track(struct hg_scenario *scenario, uint64_t number,
				       const struct hg_schema *schema, int64_t time_us)
{
	scenario->is_too_big |= scenario->track_count == HG_REPLAY_MAX_CLIENTS;
	if (scenario->is_too_big)
		return NULL;

	struct hg_track *track = HG_NEW(struct hg_track);

	*track = (struct hg_track){ .number = number,
				    .schema = schema,
				    .crc = schema->crc,
				    .build = schema->build,
				    .first_us = time_us,
				    .entered_us = time_us,
				    .last_us = time_us,
				    .view_radius_type = hg_schema_packet_named(schema, "ViewRadius") };
	hg_answers_init(&track->answers, schema, true);
	HG_APPEND(scenario->tracks, scenario->track_count, track);
	return track;
}

static struct hg_span keep(struct hg_scenario *scenario, struct hg_span bytes)
{
	scenario->bytes += bytes.len + sizeof(struct hg_timed_packet);
	scenario->is_too_big |= scenario->bytes > HG_SCENARIO_MAX_BYTES;
	return hg_span(hg_arena_dup(&scenario->arena, bytes), bytes.len);
}

static void keep_view(struct hg_scenario *scenario, struct hg_view *kept, struct hg_view view)
{
	if (hg_view_present(view))
		*kept = (struct hg_view){ view.type, keep(scenario, hg_view_extent(view)).p };
}

/* Returns whether the live client sends its own version of this packet. */
static bool take_answer(struct hg_scenario *scenario, struct hg_track *track,
			const struct hg_captured_packet *packet)
{
	const struct hg_packet_type *type = packet->type;

	if (type->role == HG_ROLE_CONNECT) {
		keep_view(scenario, &track->connect, packet->view);
	} else if (hg_role_is_disconnect(type->role)) {
		keep_view(scenario, &track->goodbye, packet->view);
	} else if (type->role == HG_ROLE_CLIENT_READY) {
		if (track->has_login && !track->entered &&
		    hg_view_bool(hg_view_get(packet->view, "readyForGameplay"))) {
			track->entered = true;
			track->entered_us = packet->time_us;
		}
	} else if (type == track->view_radius_type) {
		if (!track->has_login || track->entered)
			return false;
		keep_view(scenario, &track->view_radius, packet->view);
	} else if (hg_role_is_login(type->role) || !strcmp(type->category, "setup")) {
		keep_view(scenario, &track->skin, hg_view_get(packet->view, "skin"));
	} else if (type->role == HG_ROLE_CLIENT_MOVEMENT) {
		return hg_view_present(hg_view_get(packet->view, "teleportAck"));
	} else {
		return type->role == HG_ROLE_PONG;
	}
	return true;
}

static void take_from_client(struct hg_scenario *scenario, struct hg_track *track,
			     const struct hg_captured_packet *packet)
{
	const struct hg_packet_type *type = packet->type;

	if ((type && take_answer(scenario, track, packet)) || !packet->frame.len)
		return;
	if (packet->is_secret) {
		track->secrets++;
		return;
	}

	int64_t stream = type ? hg_stream_for(type, HG_INBOUND) : packet->stream;
	struct hg_timed_packet timed = { packet->time_us, type, keep(scenario, packet->frame),
					 stream != HG_STREAM_DEFAULT };

	HG_APPEND(track->packets, track->packet_count, timed);
}

void hg_scenario_add(struct hg_scenario *scenario, struct hg_track *track, enum hg_dir dir,
		     const struct hg_captured_packet *packet)
{
	enum hg_role role = packet->type ? packet->type->role : HG_ROLE_NONE;

	if (scenario->is_too_big)
		return;
	track->last_us = HG_MAX(track->last_us, packet->time_us);
	track->has_login |= !track->admitted && (hg_role_is_login(role) || role == HG_ROLE_WORLD_SETTINGS);
	track->admitted |= !hg_role_is_login(role) && !hg_role_is_disconnect(role);
	if (dir == HG_INBOUND) {
		take_from_client(scenario, track, packet);
		return;
	}
	hg_answers_add(&track->answers, hg_view_present(packet->view) ? packet->type : NULL, packet->view);
	if (hg_role_is_disconnect(role))
		hg_answers_end(&track->answers, hg_view_get(packet->view, "reason"));
}

void hg_scenario_prune(struct hg_scenario *scenario)
{
	size_t kept = 0;

	for (size_t i = 0; i < scenario->track_count; i++) {
		if (scenario->tracks[i]->admitted)
			scenario->tracks[kept++] = scenario->tracks[i];
		else
			track_free(scenario->tracks[i]);
	}
	scenario->track_count = kept;
}
