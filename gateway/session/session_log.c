#include "gateway/session/session_log.h"

#include <inttypes.h>

#include "gateway/backends/close_reason.h"

void hg_session_log_join(const struct hg_conn *conn, const char *remedy)
{
	char uuid[HG_UUID_TEXT_BYTES];

	hg_uuid_format(conn->uuid, uuid);
	if (conn->unknown_build)
		hg_conn_log(conn, HG_WARNING,
			    "no schema has CRC %d (build %d), so this connection is relayed undecoded and no "
			    "rule is enforced on it; %s",
			    conn->crc, conn->build, remedy);
	else
		hg_conn_log(conn, HG_INFO, "joined (uuid %s, build %d)", uuid, conn->schema->build);
}

static void log_undecoded(struct hg_log_once *once, const struct hg_packet *packet)
{
	const char *sender = packet->dir == HG_INBOUND ? "player" : "server";

	if (hg_log_once_first(once, "%d %s %s", packet->conn->crc, sender, hg_packet_name(packet)))
		hg_conn_log(packet->conn, HG_WARNING,
			    "passed on the %s's %s (id %d), which does not decode: %s; this is logged once",
			    sender, hg_packet_name(packet), packet->id, packet->error);
}

static void log_detour(struct hg_log_once *once, const struct hg_packet *packet, const char *field)
{
	struct hg_view address = hg_view_get(packet->view, field);

	if (hg_view_present(address) && hg_log_once_first(once, "%s", field))
		hg_conn_log(packet->conn, HG_WARNING,
			    "%s.%s sends players to %.*s port %d; unless a gateway listens there, they go "
			    "unfiltered; this is logged once",
			    packet->type->name, field,
			    HG_SPAN_ARG(hg_view_bytes(hg_view_get(address, "host"))),
			    (uint16_t)hg_view_int(hg_view_get(address, "port")));
}

void hg_session_log_packet(struct hg_log_once *once, const struct hg_packet *packet)
{
	/* It was warned of when its schema was loaded. */
	if (hg_packet_is_opaque(packet))
		return;
	if (packet->error)
		log_undecoded(once, packet);
	else if (hg_packet_role(packet) == HG_ROLE_CLIENT_REFERRAL)
		log_detour(once, packet, "hostTo");
	else if (hg_packet_role(packet) == HG_ROLE_SERVER_INFO)
		log_detour(once, packet, "fallbackServer");
}

bool hg_session_is_crash(const struct hg_packet *disconnect)
{
	return !strcmp(hg_view_enum(hg_view_get(disconnect->view, "type")), "Crash");
}

void hg_session_log_disconnect(const struct hg_packet *disconnect)
{
	bool by_player = disconnect->dir == HG_INBOUND;
	struct hg_buf reason = { 0 };

	hg_close_reason_read(disconnect->view, &reason);
	if (hg_session_is_crash(disconnect))
		hg_conn_log(disconnect->conn, HG_WARNING, "the %s reports a crash: %s",
			    by_player ? "player's game" : "server", hg_buf_text(&reason));
	else if (!by_player)
		hg_conn_log(disconnect->conn, HG_INFO, "kicked by the server: %s", hg_buf_text(&reason));
	hg_buf_fini(&reason);
}

void hg_session_log_end(const struct hg_conn *conn)
{
	const uint64_t *undecoded = conn->undecoded;

	if (undecoded[HG_INBOUND] || undecoded[HG_OUTBOUND])
		hg_conn_log(conn, HG_INFO,
			    "packets that did not decode: %" PRIu64 " from the player, %" PRIu64
			    " from the server",
			    undecoded[HG_INBOUND], undecoded[HG_OUTBOUND]);
}

/* What a server gets wrong it gets wrong for every player who is near, so each kind is logged once a minute.
 */
void hg_session_log_finding(struct hg_log_once *once, struct hg_conn *conn, const struct hg_finding *finding)
{
	const char *kind = hg_finding_name(finding->kind);
	bool warns = hg_finding_is_warning(finding->kind) || finding->kind == HG_STORE_FULL;

	if (hg_log_once_first(once, "%s %d", kind, (int)(finding->first_us / 60000000)))
		hg_conn_log(conn, warns ? HG_WARNING : HG_INFO, "%s: %s", kind, finding->text);
}
