/* The inspector itself, and the way of one frame: its schema, its decoding and the filters. */
#include <assert.h>

#include "base/alloc.h"
#include "filters/inspector_internal.h"
#include "filters/shown.h"

struct hg_inspector *hg_inspector_new(const struct hg_inspector_options *options)
{
	struct hg_inspector *inspector = HG_NEW(struct hg_inspector);

	inspector->options = *options;
	inspector->codec = hg_codec_new(options->zstd_level);
	inspector->memo = hg_memo_new(options->memo_bytes);
	inspector->chain = hg_chain_new();
	inspector->last = &inspector->first;
	TAILQ_INIT(&inspector->waiting);
	return inspector;
}

void hg_inspector_free(struct hg_inspector *inspector)
{
	hg_codec_free(inspector->codec);
	hg_decoding_free(inspector->decoding);
	hg_memo_free(inspector->memo);
	hg_chain_free(inspector->chain);
	hg_arena_fini(&inspector->arena);
	hg_buf_fini(&inspector->payload);
	hg_buf_fini(&inspector->frame);
	free(inspector);
}

struct hg_chain *hg_inspector_chain(struct hg_inspector *inspector)
{
	return inspector->chain;
}

const struct hg_inspector_options *hg_inspector_options(const struct hg_inspector *inspector)
{
	return &inspector->options;
}

void hg_inspector_configure(struct hg_inspector *inspector, const struct hg_inspector_options *options)
{
	struct hg_inspector_options old = inspector->options;

	inspector->options = *options;
	inspector->options.zstd_level = old.zstd_level;
	inspector->options.memo_bytes = old.memo_bytes;
}

void hg_inspector_allow_waiting(struct hg_inspector *inspector, void (*wake)(void *user), void *user)
{
	inspector->wake = wake;
	inspector->wake_user = user;
}

struct hg_conn *hg_inspector_next(const struct hg_inspector *inspector, const struct hg_conn *after)
{
	return after ? LIST_NEXT(after, entry) : LIST_FIRST(&inspector->conns);
}

/* Takes the build from the first frame. False after a kick. */
static bool choose_schema(struct hg_conn *conn, const struct hg_frame *frame)
{
	static const char unsupported[] = "This server does not support your version of the game.";
	const struct hg_inspector_options *options = &conn->inspector->options;

	if (!hg_connect_peek(frame, &conn->crc, &conn->build)) {
		hg_conn_kick(conn, "Protocol error.", "its first packet (id %d) is not Connect", frame->id);
		return false;
	}
	conn->schema = hg_catalog_by_crc(options->catalog, conn->crc);
	conn->unknown_build = !conn->schema;
	if (options->refuse_unknown_build && conn->schema &&
	    !hg_packet_type_has_line(conn->schema->by_role[HG_ROLE_CHAT_MESSAGE])) {
		hg_conn_kick(conn, unsupported,
			     "the schema of build %d has no text ChatMessage.message, so its chat cannot be "
			     "moderated; mend the schema, or set gateway.unknown_build=pass",
			     conn->schema->build);
		return false;
	}
	if (conn->unknown_build && options->refuse_unknown_build) {
		hg_conn_kick(conn, unsupported,
			     "no schema has CRC %d (build %d); %s, or set gateway.unknown_build=pass",
			     conn->crc, conn->build, options->remedy ? options->remedy : "add one");
		return false;
	}
	if (conn->unknown_build)
		conn->schema = options->guess;
	conn->stage = conn->schema ? HG_STAGE_LOGIN : HG_STAGE_PLAY;
	return true;
}

static bool may_inflate(struct hg_conn *conn, size_t bytes)
{
	double idle_s = (double)HG_MAX(conn->now_us - conn->inflated_at_us, 0) / 1e6;

	conn->inflated_bytes =
		HG_MAX(conn->inflated_bytes - idle_s * HG_PLAYER_INFLATE_BYTES_PER_S, 0) + bytes;
	conn->inflated_at_us = conn->now_us;
	return conn->inflated_bytes <= HG_PLAYER_INFLATE_BURST_BYTES;
}

static enum hg_err decode(struct hg_packet *packet, struct hg_span body, struct hg_error *err)
{
	const struct hg_packet_type *type = packet->type;
	struct hg_codec *codec = packet->conn->inspector->codec;
	bool inbound = packet->dir == HG_INBOUND;
	struct hg_span payload;

	if (!type || !type->travels[packet->dir]) {
		hg_error_set(err, "%s",
			     type ? "it is not sent in this direction" : "this build has no such packet");
		return HG_MALFORMED;
	}
	if (!hg_type_is_known(type->type, err))
		return HG_MALFORMED;

	size_t max_bytes = inbound ? HG_PLAYER_PAYLOAD_BYTES : HG_SERVER_PAYLOAD_BYTES;
	enum hg_err result = hg_codec_inflate(codec, type, body, max_bytes, &payload, err);

	/* A packet that fails is charged the limit, since it may have been inflated that far. */
	if (inbound && type->compressed && !packet->conn->inspector->options.is_observer &&
	    !may_inflate(packet->conn, result ? max_bytes : payload.len)) {
		hg_error_set(err, "it sends more than %d MiB of compressed packets at once",
			     HG_PLAYER_INFLATE_BURST_BYTES >> 20);
		return HG_TOOBIG;
	}
	if (result)
		return result;
	packet->payload = payload;
	packet->size = payload.len;
	return hg_codec_check(codec, type->type, payload, &packet->view, err);
}

static enum hg_err adopt(struct hg_packet *packet, const struct hg_decoding *decoded, struct hg_error *err)
{
	packet->payload = decoded->payload;
	packet->size = decoded->payload.len;
	packet->view = decoded->view;
	*err = decoded->err;
	return decoded->result;
}

static bool is_large(const struct hg_packet_type *type, struct hg_span body)
{
	return hg_codec_stated_bytes(body) > HG_LARGE_FRAME_BYTES && type->travels[HG_OUTBOUND] &&
	       !type->type->opaque;
}

/* The memo takes only a server's packets, because players send little that repeats and could crowd it out.
 * HG_MORE means that the frame is postponed. */
static enum hg_err decode_or_recall(struct hg_packet *packet, struct hg_span body,
				    struct hg_postponed *postponed, struct hg_error *err)
{
	const struct hg_packet_type *type = packet->type;
	struct hg_inspector *inspector = packet->conn->inspector;
	const struct hg_decoding *decoded = postponed ? postponed->decoded : NULL;
	bool is_repeat = false;

	if (!type || !type->compressed || packet->dir != HG_OUTBOUND)
		return decode(packet, body, err);
	/* Even a frame that the memo knows takes its turn, because passing it on takes a millisecond for each
	 * MB, and players who join together complete it together. */
	if (postponed && !postponed->type && is_large(type, body)) {
		postponed->type = type;
		return HG_MORE;
	}
	if (hg_memo_find(inspector->memo, type, packet->frame, &packet->payload, &is_repeat)) {
		packet->size = packet->payload.len;
		packet->view = (struct hg_view){ type->type, packet->payload.p };
		return HG_OK;
	}
	if (postponed && postponed->type && !decoded) {
		postponed->is_repeat = is_repeat;
		hg_memo_end_frame(inspector->memo);
		return HG_MORE;
	}
	/* The memo has mistaken this second look at the frame for a repeat. */
	if (decoded)
		is_repeat = postponed->is_repeat;

	enum hg_err result = decoded ? adopt(packet, decoded, err) : decode(packet, body, err);

	/* A large packet of the set-up is a table or an asset, which the next player is bound to get. */
	is_repeat |= packet->conn->stage == HG_STAGE_SETUP && packet->size > HG_LARGE_FRAME_BYTES;
	if (!result && is_repeat)
		hg_memo_keep(inspector->memo, type, packet->frame, packet->payload,
			     hg_codec_inflated(decoded ? decoded->codec : inspector->codec));
	return result;
}

/* Our schema may be what is wrong, so a packet that does not decode passes wherever that is safe. */
static void judge_undecoded(struct hg_packet *packet, enum hg_err failure, const struct hg_route *route)
{
	struct hg_conn *conn = packet->conn;
	const struct hg_inspector_options *options = &conn->inspector->options;

	conn->undecoded[packet->dir]++;
	if (packet->dir == HG_OUTBOUND)
		return;
	if (hg_route_concerns(route, conn) ||
	    (!options->is_observer &&
	     (failure == HG_TOOBIG || options->kick_malformed || !hg_conn_has_player(conn)))) {
		packet->verdict = HG_KICK;
		hg_conn_kick(conn, "Your game sent a packet that this server cannot take.",
			     "bad %s (id %d): %s", hg_packet_name(packet), packet->id, packet->error);
	}
}

static void note_identity(const struct hg_packet *packet)
{
	struct hg_conn *conn = packet->conn;
	struct hg_span name = hg_view_bytes(hg_view_get(packet->view, "username"));
	struct hg_span uuid = hg_view_bytes(hg_view_get(packet->view, "uuid"));

	if (conn->stage != HG_STAGE_LOGIN || conn->name[0] || !name.len || uuid.len != HG_UUID_BYTES)
		return;
	hg_text_copy(conn->name, sizeof conn->name, name);
	memcpy(conn->uuid, uuid.p, uuid.len);
}

static void filter(struct hg_packet *packet, const struct hg_route *route)
{
	struct hg_inspector *inspector = packet->conn->inspector;
	enum hg_role role = packet->type->role;
	struct hg_span payload;
	struct hg_error err;

	if (!packet->type->opaque)
		hg_packet_set_view(packet, packet->view);
	packet->original = packet->view;
	if (inspector->options.verifies) {
		if (!packet->conn->name[0] && !hg_role_is_login(role) && !hg_role_is_disconnect(role))
			return;
	} else if (role == HG_ROLE_CONNECT || role == HG_ROLE_INSECURE_OPTIONS) {
		note_identity(packet);
	}
	hg_route_filter(route, packet);

	if (packet->verdict == HG_EDIT)
		packet->out = hg_inspector_frame(inspector, packet->type, hg_view_extent(packet->unmasked));
	else if (packet->verdict == HG_PASS && inspector->options.reencode && !packet->type->opaque &&
		 hg_inspector_encode(inspector, packet->type,
				     hg_value_of(&inspector->arena, packet->unmasked), &payload, &err))
		packet->out = hg_inspector_frame(inspector, packet->type, payload);
}

/* Gives a recorded packet the verdict that it had. An edit that does not decode leaves the view as it came.
 */
static void apply_recorded(struct hg_packet *packet, const struct hg_recorded_verdict *recorded)
{
	struct hg_inspector *inspector = packet->conn->inspector;
	struct hg_frame out;
	struct hg_error err;

	packet->verdict = recorded->verdict;
	packet->rule = recorded->rule;
	if (packet->error)
		return;
	/* The payload is copied, because decoding the edit reuses the codec's memory. */
	packet->payload.p = (const uint8_t *)hg_arena_dup(&inspector->arena, packet->payload);
	hg_packet_set_view(packet, (struct hg_view){ packet->type->type, packet->payload.p });
	packet->original = packet->view;

	struct hg_packet edited = *packet;

	if (recorded->verdict == HG_EDIT && hg_frame_read(recorded->out, &out) &&
	    !decode(&edited, out.body, &err)) {
		hg_packet_set_view(packet, edited.view);
		packet->out = recorded->out;
	}
}

static bool inspect(struct hg_conn *conn, enum hg_dir dir, int64_t stream, const struct hg_frame *frame,
		    const struct hg_recorded_verdict *recorded, struct hg_postponed *postponed)
{
	struct hg_packet packet = {
		.conn = conn,
		.dir = dir,
		.stream = stream,
		.id = frame->id,
		.type = conn->schema ? hg_schema_packet(conn->schema, frame->id) : NULL,
		.recorded = recorded,
		.injected = recorded && recorded->injected,
		.snapshot = recorded && recorded->snapshot,
		.frame = frame->whole,
		.payload = frame->body,
		.size = frame->body.len,
		.out = frame->whole,
	};
	const struct hg_route *route = hg_chain_route(conn->inspector->chain, conn->schema, packet.type, dir);
	struct hg_error err;
	enum hg_err failure = conn->schema ? decode_or_recall(&packet, frame->body, postponed, &err) : HG_OK;

	if (failure == HG_MORE)
		return false;
	if (failure) {
		packet.error = err.text;
		packet.view = (struct hg_view){ 0 };
	}
	if (hg_packet_role(&packet) == HG_ROLE_CONNECT && !conn->language[0])
		hg_text_copy(conn->language, sizeof conn->language,
			     hg_view_bytes(hg_view_get(packet.view, "language")));
	if (recorded && packet.type &&
	    (recorded->verdict != HG_PASS || recorded->injected || recorded->snapshot))
		apply_recorded(&packet, recorded);
	else if (failure && !hg_packet_is_opaque(&packet))
		judge_undecoded(&packet, failure, route);
	else if (packet.type)
		filter(&packet, route);
	if (hg_packet_is_delivered(&packet) && conn->sink->take && conn->sink->take(conn->user, &packet)) {
		packet.verdict = conn->over ? HG_KICK : HG_DROP;
		packet.rule = HG_RULE_LOGIN;
	}
	if (!hg_packet_is_delivered(&packet))
		packet.out = hg_span(NULL, 0);
	hg_inspector_conclude(route, &packet);
	return true;
}

bool hg_inspector_handle(struct hg_conn *conn, enum hg_dir dir, int64_t stream, const struct hg_frame *frame,
			 const struct hg_recorded_verdict *recorded, struct hg_postponed *postponed)
{
	struct hg_inspector *inspector = conn->inspector;
	bool is_done = true;

	assert(!inspector->busy);
	inspector->busy = true;
	if (conn->stops_decoding)
		conn->schema = NULL;
	if (conn->stage != HG_STAGE_CONNECT || choose_schema(conn, frame))
		is_done = inspect(conn, dir, stream, frame, recorded, postponed);
	inspector->busy = false;
	hg_inspector_settle(inspector);
	return is_done;
}

void hg_inspector_note_unread(struct hg_conn *conn)
{
	struct hg_inspector *inspector = conn->inspector;
	int32_t header[] = { 0, conn->unread_id };
	struct hg_packet packet = {
		.conn = conn,
		.dir = HG_OUTBOUND,
		.id = conn->unread_id,
		.type = conn->schema ? hg_schema_packet(conn->schema, conn->unread_id) : NULL,
		.error = "it was relayed unread, since memory was short",
		.frame = hg_span(header, sizeof header),
		.out = hg_span(header, sizeof header),
		.size = conn->unread_bytes,
		.unread_bytes = conn->unread_bytes,
	};

	assert(!inspector->busy);
	inspector->busy = true;
	hg_route_watch(hg_chain_route(inspector->chain, conn->schema, packet.type, HG_OUTBOUND), &packet);
	inspector->busy = false;
	hg_inspector_settle(inspector);
}
