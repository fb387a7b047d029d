#include "gateway/session/session_log.h"

#include <inttypes.h>

#include "base/log_once.h"

void hg_remark_join(const struct hg_session *session)
{
	const struct hg_conn *conn = session->conn;
	char uuid[HG_UUID_TEXT_BYTES];

	hg_uuid_format(conn->uuid, uuid);
	if (conn->unknown_build)
		hg_conn_log(conn, HG_WARNING,
			    "no schema has CRC %d (build %d), so this connection is relayed undecoded and no "
			    "rule is enforced on it; %s",
			    conn->crc, conn->build, session->worker->gateway->remedy);
	else
		hg_conn_log(conn, HG_INFO, "joined (uuid %s, build %d)", uuid, conn->schema->build);
}

static void remark_undecoded(struct hg_log_once *once, const struct hg_packet *packet)
{
	const char *sender = packet->dir == HG_INBOUND ? "player" : "server";

	if (hg_log_once_first(once, "%d %s %s", packet->conn->crc, sender, hg_packet_name(packet)))
		hg_conn_log(packet->conn, HG_WARNING,
			    "passed on the %s's %s (id %d), which does not decode: %s; this is logged once",
			    sender, hg_packet_name(packet), packet->id, packet->error);
}

static void remark_detour(struct hg_log_once *once, const struct hg_packet *packet, const char *field)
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

void hg_remark_packet(const struct hg_session *session, const struct hg_packet *packet)
{
	struct hg_log_once *once = session->worker->gateway->once;

	/* It was warned of when its schema was loaded. */
	if (hg_packet_is_opaque(packet))
		return;
	if (packet->error)
		remark_undecoded(once, packet);
	else if (hg_packet_role(packet) == HG_ROLE_CLIENT_REFERRAL)
		remark_detour(once, packet, "hostTo");
	else if (hg_packet_role(packet) == HG_ROLE_SERVER_INFO)
		remark_detour(once, packet, "fallbackServer");
}

void hg_remark_end(const struct hg_session *session)
{
	const uint64_t *undecoded = session->conn->undecoded;

	if (session->joined && (undecoded[HG_INBOUND] || undecoded[HG_OUTBOUND]))
		hg_conn_log(session->conn, HG_INFO,
			    "packets that did not decode: %" PRIu64 " from the player, %" PRIu64
			    " from the server",
			    undecoded[HG_INBOUND], undecoded[HG_OUTBOUND]);
}

/* What a server gets wrong it gets wrong for every player who is near, so each kind is logged once a minute.
 */
void hg_remark_finding(struct hg_log_once *once, struct hg_conn *conn, const struct hg_finding *finding)
{
	const char *kind = hg_finding_name(finding->kind);
	bool warns = hg_finding_is_warning(finding->kind) || finding->kind == HG_STORE_FULL;

	if (hg_log_once_first(once, "%s %d", kind, (int)(finding->first_us / 60000000)))
		hg_conn_log(conn, warns ? HG_WARNING : HG_INFO, "%s: %s", kind, finding->text);
}
