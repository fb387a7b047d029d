/* What hygate itself says on a connection: packets, chat lines and kicks. */
#include <stdarg.h>
#include <stdio.h>

#include "base/alloc.h"
#include "decoders/stream.h"
#include "filters/inspector_internal.h"

struct hg_deferred {
	struct hg_deferred *next;
	struct hg_conn *conn;
	unsigned round;

	const struct hg_packet_type *type; /* NULL for a kick */
	enum hg_dir dir;
	struct hg_span payload;
	const char *notice; /* the text of a chat line of ours, which may have to be held after all */
	const char *reason, *cause;
};

static void defer(struct hg_inspector *inspector, struct hg_deferred what)
{
	struct hg_deferred *copy = hg_arena_alloc(&inspector->arena, 1, sizeof *copy);

	*copy = what;
	copy->round = inspector->round + 1;
	*inspector->last = copy;
	inspector->last = &copy->next;
	inspector->deferred_bytes += sizeof *copy + what.payload.len;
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

static void hold_notice(struct hg_conn *conn, const char *text)
{
	if (conn->notice_count < HG_HELD_NOTICES)
		conn->notices[conn->notice_count++] = hg_strdup(text);
}

void hg_inspector_settle(struct hg_inspector *inspector)
{
	if (inspector->busy || !inspector->arena.bytes)
		return;
	inspector->busy = true;
	for (const struct hg_deferred *what = inspector->first; what; what = what->next) {
		const struct hg_sink *sink = what->conn->sink;

		inspector->round = what->round;
		if (sink && what->notice && what->conn->stage != HG_STAGE_PLAY) {
			hold_notice(what->conn, what->notice);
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

static bool defer_packet(struct hg_deferred what, const struct hg_value *value, struct hg_error *err)
{
	if (!what.type->travels[what.dir])
		return hg_fail(err, "%s is not sent to the %s", what.type->name,
			       what.dir == HG_INBOUND ? "server" : "player");
	if (!hg_inspector_encode(what.conn->inspector, what.type, value, &what.payload, err))
		return false;
	defer(what.conn->inspector, what);
	return true;
}

static bool send_packet(struct hg_deferred what, const struct hg_value *value, struct hg_error *err)
{
	struct hg_inspector *inspector = what.conn->inspector;
	bool ok;

	if (what.conn->over)
		ok = hg_fail(err, "the connection is over");
	else if (what.conn->stops_decoding)
		ok = hg_fail(err, "no schema has this player's build");
	else if (inspector->round >= HG_INJECTED_ROUNDS || inspector->deferred_bytes > HG_INJECTED_BYTES)
		ok = hg_fail(err, "too many packets were sent in answer to one");
	else
		ok = defer_packet(what, value, err);
	hg_inspector_settle(inspector);
	return ok;
}

bool hg_conn_send(struct hg_conn *conn, enum hg_dir dir, const struct hg_packet_type *type,
		  const struct hg_value *value, struct hg_error *err)
{
	return send_packet((struct hg_deferred){ .conn = conn, .type = type, .dir = dir }, value, err);
}

/* A new packet whose field, a string or a FormattedMessage, holds as much of the text as is sound. */
static struct hg_value *saying(struct hg_conn *conn, const struct hg_packet_type *type, const char *field,
			       const char *text)
{
	struct hg_value *packet = hg_value_new(&conn->inspector->arena, type->type);
	struct hg_value *place = hg_value_get(packet, field);
	struct hg_span sound = hg_span(text, hg_utf8_valid_bytes(hg_span_of(text)));

	sound = hg_utf8_cut(sound, HG_NOTICE_BYTES);
	if (!hg_value_set_bytes(place, sound))
		hg_value_set_bytes(hg_value_get(place, "rawText"), sound);
	return packet;
}

/* Whether the client can take it is judged when its turn comes: the present packet may be a JoinWorld. */
void hg_conn_tell(struct hg_conn *conn, const char *text)
{
	struct hg_deferred what = { .conn = conn, .dir = HG_OUTBOUND };
	struct hg_error err;

	what.type = conn->schema ? conn->schema->by_role[HG_ROLE_SERVER_MESSAGE] : NULL;
	if (!what.type)
		return;
	what.notice = hg_arena_dup(&conn->inspector->arena, hg_utf8_cut(hg_span_of(text), HG_NOTICE_BYTES));
	send_packet(what, saying(conn, what.type, "message", text), &err);
}

void hg_conn_release_notices(struct hg_conn *conn)
{
	for (size_t i = 0; i < conn->notice_count; i++) {
		hg_conn_tell(conn, conn->notices[i]);
		free(conn->notices[i]);
	}
	conn->notice_count = 0;
}

static const struct hg_packet_type *disconnect_type(const struct hg_schema *schema)
{
	const struct hg_packet_type *own = schema ? schema->by_role[HG_ROLE_SERVER_DISCONNECT] : NULL;

	return own || !schema ? own : schema->by_role[HG_ROLE_DISCONNECT];
}

void hg_conn_kick(struct hg_conn *conn, const char *reason, const char *cause, ...)
{
	struct hg_inspector *inspector = conn->inspector;
	const struct hg_packet_type *type = disconnect_type(conn->schema);
	struct hg_error line, err;
	va_list args;

	if (conn->over)
		return;
	conn->over = true;
	va_start(args, cause);
	vsnprintf(line.text, sizeof line.text, cause, args);
	va_end(args);
	if (type)
		defer_packet((struct hg_deferred){ .conn = conn, .type = type, .dir = HG_OUTBOUND },
			     saying(conn, type, "reason", reason), &err);
	defer(inspector, (struct hg_deferred){
				 .conn = conn,
				 .reason = hg_arena_dup(&inspector->arena, hg_span_of(reason)),
				 .cause = hg_arena_dup(&inspector->arena, hg_span_of(line.text)),
			 });
	hg_inspector_settle(inspector);
}
