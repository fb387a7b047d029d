/* What a process tells the others that share its database without wanting an answer. Bulletins are gathered
 * for a moment, and go to each process as one letter. */
#pragma once

#include "gateway/service.h"

extern const struct hg_service hg_bulletin_service;

/* These two are for any thread, and do not wait. The first is for the other processes' staff and followers,
 * and the second for a player with this name or uuid, if another process has one. */
void hg_bulletins_post_alert(struct hg_gateway *gateway, const json_t *alert);
void hg_bulletins_post_line(struct hg_gateway *gateway, const char *player, struct hg_span line);

/* On the admin thread: acts on the `bulletins` of a letter. */
void hg_bulletins_read(struct hg_gateway *gateway, const json_t *bulletins);
