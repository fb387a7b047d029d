/* What hygate itself says on a connection: packets, chat lines and kicks. */
#include <stdarg.h>
#include <stdio.h>

#include "filters/inspector_internal.h"
#include "game/message.h"

static bool defer_packet(struct hg_deferred what, const struct hg_value *value, struct hg_error *err)
{
	if (!what.type->travels[what.dir])
		return hg_fail(err, "%s is not sent to the %s", what.type->name,
			       what.dir == HG_INBOUND ? "server" : "player");
	if (!hg_inspector_encode(what.conn->inspector, what.type, value, &what.payload, err))
		return false;
	hg_inspector_defer(what.conn->inspector, what);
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
	hg_message_set(place, sound);
	return packet;
}

/* The client's stage is checked only when the line is due, because the present packet may be a JoinWorld. */
void hg_conn_tell(struct hg_conn *conn, const char *text)
{
	struct hg_deferred what = { .conn = conn, .dir = HG_OUTBOUND, .is_notice = true };
	struct hg_error err;

	what.type = conn->schema ? conn->schema->by_role[HG_ROLE_SERVER_MESSAGE] : NULL;
	if (!what.type)
		return;
	send_packet(what, saying(conn, what.type, "message", text), &err);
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
	hg_inspector_defer(inspector, (struct hg_deferred){
					      .conn = conn,
					      .reason = hg_arena_dup(&inspector->arena, hg_span_of(reason)),
					      .cause = hg_arena_dup(&inspector->arena, hg_span_of(line.text)),
				      });
	hg_inspector_settle(inspector);
}
