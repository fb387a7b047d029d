/* Alerts: what staff should hear of at once. Each goes to the staff who are online, to `ctl events` and to
 * the webhook (docs/moderate/alerts.md). */
#pragma once

#include <jansson.h>

#include "base/error.h"
#include "base/span.h"

enum { HG_ALERT_TEXT_BYTES = 512 };

enum hg_alert_kind {
	HG_ALERT_NOTIFY, /* from a rule, a script or a plugin */
	HG_ALERT_REPORT,
	HG_ALERT_BAN, /* hg_sanctions_add() leads to this one, so whoever bans raises none */
};

struct hg_gateway;

/* What does not apply is NULL, empty or 0. */
struct hg_alert {
	enum hg_alert_kind kind;
	const char *player;  /* whom it is about: a name, or the target of a ban */
	const char *uuid;    /* that player's */
	const char *rule;    /* the label */
	const char *by;      /* who reported or banned, or the plugin that notifies */
	struct hg_span line; /* the chat line that set it off */
	struct hg_span text; /* a report's complaint, a ban's reason or a script's message */
	int64_t expires_s;   /* of a ban, in Unix time */
};

/* From any thread, without waiting. The texts are copied, each up to HG_ALERT_TEXT_BYTES, and the arguments
 * of secret commands are taken out of them. */
void hg_alert_raise(struct hg_gateway *gateway, const struct hg_alert *alert);

/* On the admin thread: shows an alert to this process's staff and followers. It may be another process's, so
 * any JSON is taken. */
void hg_alerts_show(struct hg_gateway *gateway, const json_t *alert);

/* On the admin thread, for `ctl events`: answers the request on this control socket, and from then on sends
 * each alert as a line of JSON. The caller still closes its descriptor. */
bool hg_alerts_follow(struct hg_gateway *gateway, int fd, bool sees_addresses, struct hg_error *err);
