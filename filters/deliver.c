/* The end of a packet's way: the watchers, the sink, and then whatever the adapters deferred meanwhile. */
#include <assert.h>

#include "decoders/stream.h"
#include "filters/inspector_internal.h"

void hg_inspector_defer(struct hg_inspector *inspector, struct hg_deferred what)
{
	struct hg_deferred *copy = hg_arena_alloc(&inspector->arena, 1, sizeof *copy);

	*copy = what;
	copy->round = inspector->round + 1;
	*inspector->last = copy;
	inspector->last = &copy->next;
	inspector->deferred_bytes += sizeof *copy + what.payload.len;
}

static void hold_notice(struct hg_conn *conn, struct hg_span payload)
{
	if (conn->notice_count < HG_HELD_NOTICES)
		hg_buf_add(&conn->notices[conn->notice_count++], payload);
}

static void release_notices(struct hg_conn *conn)
{
	struct hg_deferred what = { .conn = conn, .dir = HG_OUTBOUND, .is_notice = true };

	what.type = conn->schema->by_role[HG_ROLE_SERVER_MESSAGE];
	for (size_t i = 0; i < conn->notice_count; i++) {
		struct hg_span held = hg_buf_span(&conn->notices[i]);

		what.payload = hg_span(hg_arena_dup(&conn->inspector->arena, held), held.len);
		if (!conn->stops_decoding)
			hg_inspector_defer(conn->inspector, what);
		hg_buf_fini(&conn->notices[i]);
	}
	conn->notice_count = 0;
}

/* A server's packet changes the client's stage even if it does not decode here. */
static void note_stage(const struct hg_packet *packet)
{
	switch (packet->type && packet->dir == HG_OUTBOUND ? packet->type->role : HG_ROLE_NONE) {
	case HG_ROLE_WORLD_SETTINGS:
	case HG_ROLE_JOIN_WORLD:
		packet->conn->stage = HG_STAGE_SETUP;
		break;
	case HG_ROLE_SET_CLIENT_ID:
		packet->conn->stage = HG_STAGE_PLAY;
		release_notices(packet->conn);
		break;
	default:
		/* A capture may lack the packet that ends the login. */
		if (packet->conn->stage == HG_STAGE_LOGIN && packet->conn->inspector->options.is_observer &&
		    !hg_role_is_login(hg_packet_is_opaque(packet) ? packet->type->role
								  : hg_packet_role(packet)))
			packet->conn->stage = HG_STAGE_SETUP;
	}
}

void hg_inspector_conclude(const struct hg_route *route, struct hg_packet *packet)
{
	struct hg_conn *conn = packet->conn;

	if (hg_packet_is_delivered(packet))
		note_stage(packet);
	if (!conn->joined && conn->schema && !conn->stops_decoding && hg_conn_has_player(conn)) {
		conn->joined = true;
		hg_inspector_announce(conn, true, true);
	}
	packet->shareable = hg_memo_body(conn->inspector->memo, packet->frame);
	hg_route_watch(route, packet);
	if (hg_packet_is_delivered(packet) && conn->sink)
		conn->sink->deliver(conn->user, packet);
	hg_memo_end_frame(conn->inspector->memo);
}

static void inject(const struct hg_deferred *what)
{
	struct hg_inspector *inspector = what->conn->inspector;
	struct hg_packet packet = {
		.conn = what->conn,
		.dir = what->dir,
		.stream = hg_stream_for(what->type, what->dir),
		.id = what->type->id,
		.type = what->type,
		.injected = true,
		.frame = hg_inspector_frame(inspector, what->type, what->payload),
		.payload = what->payload,
		.size = what->payload.len,
	};

	hg_packet_set_view(&packet, (struct hg_view){ what->type->type, what->payload.p });
	packet.original = packet.view;
	packet.out = packet.frame;
	hg_inspector_conclude(hg_chain_route(inspector->chain, what->conn->schema, what->type, what->dir),
			      &packet);
}

void hg_inspector_settle(struct hg_inspector *inspector)
{
	if (inspector->busy || !inspector->arena.bytes)
		return;
	inspector->busy = true;
	for (const struct hg_deferred *what = inspector->first; what; what = what->next) {
		const struct hg_sink *sink = what->conn->sink;

		inspector->round = what->round;
		if (sink && what->is_notice && what->conn->stage != HG_STAGE_PLAY) {
			hold_notice(what->conn, what->payload);
		} else if (sink && what->type) {
			inject(what);
		} else if (sink) {
			hg_conn_end(what->conn);
			sink->kick(what->conn->user, what->reason, what->cause);
		}
	}
	inspector->busy = false;
	inspector->first = NULL;
	inspector->last = &inspector->first;
	inspector->round = 0;
	inspector->deferred_bytes = 0;
	hg_arena_reset(&inspector->arena);
}

void hg_inspector_announce(struct hg_conn *conn, bool players_only, bool opened)
{
	struct hg_inspector *inspector = conn->inspector;
	bool was_busy = inspector->busy;

	inspector->busy = true;
	hg_chain_announce(inspector->chain, conn, players_only, opened);
	inspector->busy = was_busy;
	hg_inspector_settle(inspector);
}

void hg_inspector_run(struct hg_inspector *inspector, void (*job)(void *user), void *user)
{
	assert(!inspector->busy);
	inspector->busy = true;
	job(user);
	inspector->busy = false;
	hg_inspector_settle(inspector);
}
