/* What the log says about the packets that a session relays. */
#pragma once

#include "gateway/session/session.h"

void hg_remark_join(const struct hg_session *session);
/* For every delivered packet. It says nothing about most, and each thing once. */
void hg_remark_packet(const struct hg_session *session, const struct hg_packet *packet);
void hg_remark_end(const struct hg_session *session);
void hg_remark_finding(struct hg_log_once *once, struct hg_conn *conn, const struct hg_finding *finding);
