/* What the log says about a session and the packets that it relays. */
#pragma once

#include "base/runtime/log_once.h"
#include "filters/conn.h"
#include "store/findings.h"

/* `remedy` says how to give an unknown build a schema. */
void hg_session_log_join(const struct hg_conn *conn, const char *remedy);
/* For every delivered packet. It says nothing about most, and each thing once. */
void hg_session_log_packet(struct hg_log_once *once, const struct hg_packet *packet);
bool hg_session_is_crash(const struct hg_packet *disconnect);
/* For a peer's disconnect packet. It logs a server's kick, and either side's crash. */
void hg_session_log_disconnect(const struct hg_packet *disconnect);
void hg_session_log_end(const struct hg_conn *conn);
void hg_session_log_finding(struct hg_log_once *once, struct hg_conn *conn, const struct hg_finding *finding);
