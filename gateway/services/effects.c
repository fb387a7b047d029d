#include "gateway/services/effects.h"

#include "base/alloc.h"
#include "base/clock.h"
#include "base/runtime/settled_clock.h"
#include "decoders/text/summary.h"
#include "filters/rules/quota.h"
#include "gateway/service.h"
#include "gateway/services/alerts/alerts.h"
#include "gateway/services/history/events.h"
#include "gateway/services/record/recorder.h"
#include "gateway/state/strikes.h"
#include "store/phrases.h"

enum { UPKEEP_MS = 3600000, TELL_PERIOD_US = 10000000 };

/* The service's state. Each worker has a copy as its part. */
struct effects {
	struct hg_gateway *gateway;
	struct hg_strikes *strikes;
	struct hg_worker *worker; /* NULL in the state */
};

static struct effects *effects_of(const struct hg_gateway *gateway)
{
	return hg_service_state(gateway, &hg_effects_service);
}

static json_t *text_or_null(const char *text)
{
	return text ? hg_event_text(hg_span_of(text)) : json_null();
}

static json_t *event_about(const struct hg_offender *offender, const struct hg_cause *cause)
{
	char uuid[HG_UUID_TEXT_BYTES];

	hg_uuid_format(offender->uuid, uuid);
	return json_pack("{so ss ss* ss* so so}", "player", text_or_null(offender->name), "uuid", uuid, "ip",
			 offender->conn ? offender->conn->ip : NULL, "backend",
			 offender->conn && offender->conn->backend[0] ? offender->conn->backend : NULL, "by",
			 text_or_null(cause->by), "reason", text_or_null(cause->reason));
}

static bool add_strikes(void *user, const struct hg_offender *offender, unsigned count,
			const struct hg_cause *cause)
{
	struct effects *effects = user;
	char key[HG_OFFENDER_KEY_BYTES];

	if (!hg_offender_key(offender, key) ||
	    !hg_strikes_add(effects->strikes, key, count, offender->now_us))
		return false;

	json_t *event = event_about(offender, cause);

	json_object_set_new(event, "count", json_integer(count));
	if (effects->worker && offender->conn)
		hg_event_record_folded(effects->worker, offender->conn, cause->by, "strike", event);
	else
		hg_event_record(effects->gateway, "strike", event);
	return true;
}

static unsigned count_strikes(void *user, const struct hg_offender *offender, int64_t since_us)
{
	char key[HG_OFFENDER_KEY_BYTES];

	return hg_offender_key(offender, key)
		       ? hg_strikes_count(((struct effects *)user)->strikes, key, since_us)
		       : 0;
}

/* Without a verified login a player can take any name, such as "*" or "0.0.0.0/0", which must not become a
 * target. False if there is nothing to go by. */
static bool aim(struct hg_sanction *sanction, const struct hg_offender *offender,
		char uuid[HG_UUID_TEXT_BYTES])
{
	struct hg_sanction_target target;
	struct hg_error ignored;

	hg_uuid_format(offender->uuid, uuid);
	if (hg_offender_has_account(offender))
		sanction->target = sanction->uuid = uuid;
	if (hg_sanction_target_parse(offender->name, &target, &ignored) && target.form == HG_SANCTION_ON_NAME)
		sanction->target = offender->name;
	return sanction->target;
}

/* One that ends at the same second as the one in force would change nothing, and only fill the audit log. */
static bool lengthens(struct hg_sanctions *sanctions, enum hg_sanction_kind kind, struct hg_sanction sanction)
{
	struct hg_error ignored;

	sanction.expires_s = sanction.expires_s ? sanction.expires_s - 1 : INT64_MAX;
	return hg_sanctions_can_add(sanctions, kind, &sanction, 1, &ignored);
}

static void report(struct hg_gateway *gateway, const struct hg_offender *offender, enum hg_effect_kind effect,
		   const struct hg_sanction *sanction, const struct hg_cause *cause)
{
	json_t *event = json_pack("{ss}", "action", hg_effect_name(effect));

	json_object_update_new(event, event_about(offender, cause));
	json_object_set_new(event, "target", text_or_null(sanction->target));
	json_object_set_new(event, "expires",
			    sanction->expires_s ? json_integer(sanction->expires_s) : json_null());
	if (effect == HG_EFFECT_BAN) {
		json_t *path =
			hg_recorder_dump_banned(hg_service_state(gateway, &hg_record_service), sanction,
						offender->conn ? offender->conn->id : 0, true);

		if (path)
			json_object_set_new(event, "path", path);
	}
	hg_event_record(gateway, "control", event);
}

static bool impose(void *user, const struct hg_offender *offender, enum hg_effect_kind effect,
		   int64_t seconds, const struct hg_cause *cause)
{
	struct hg_gateway *gateway = ((struct effects *)user)->gateway;
	enum hg_sanction_kind kind = effect == HG_EFFECT_BAN ? HG_BAN : HG_MUTE;
	char uuid[HG_UUID_TEXT_BYTES], reason[HG_SANCTION_TEXT_BYTES];
	struct hg_sanction sanction = {
		.reason = cause->reason ? reason : NULL,
		.by = cause->by,
		.expires_s = seconds ? time(NULL) + HG_MIN(seconds, HG_MAX_SANCTION_S) : 0,
		.covers_name = gateway->startup->auth_mode == HG_AUTH_NONE,
	};
	struct hg_conn *conn = offender->conn;
	struct hg_error told;

	if (cause->reason)
		hg_text_copy(reason, sizeof reason, hg_span_of(cause->reason));
	if (!aim(&sanction, offender, uuid))
		return false;

	bool is_new = lengthens(gateway->sanctions, kind, sanction) &&
		      hg_sanctions_add(gateway->sanctions, kind, &sanction, &told);

	if (is_new) {
		hg_log(HG_INFO, "%s %s%s%s, by %s", kind == HG_BAN ? "banned" : "muted", sanction.target,
		       seconds ? " for " : "",
		       seconds ? hg_say_span(HG_MIN(seconds, HG_MAX_SANCTION_S) * 1000000).text : "",
		       cause->by);
		report(gateway, offender, effect, &sanction, cause);
	}
	if (!hg_sanctions_match(gateway->sanctions, kind, conn ? conn->ip : "", offender->name,
				offender->uuid, &told))
		return false;
	/* The ban service kicks only in a later turn, after the packets that have arrived already. */
	if (conn && kind == HG_BAN)
		hg_conn_kick(conn, told.text, "banned by %s", cause->by);
	else if (conn && is_new && hg_quota_take(conn, (uintptr_t)user + 1, 1, TELL_PERIOD_US))
		hg_conn_tell(conn, told.text);
	return true;
}

/* The line is the one that the player typed, before any rule masked it. */
static void notify(void *user, const struct hg_offender *offender, const struct hg_cause *cause)
{
	const struct hg_packet *packet = cause->packet;
	struct hg_alert alert = { .kind = HG_ALERT_NOTIFY,
				  .rule = cause->label,
				  .by = cause->label ? NULL : cause->by,
				  .text = hg_span_of(cause->reason ? cause->reason : "") };
	char uuid[HG_UUID_TEXT_BYTES];
	struct hg_buf summary = { 0 };

	if (offender && offender->name[0]) {
		hg_uuid_format(offender->uuid, uuid);
		alert.player = offender->name;
		alert.uuid = uuid;
	}
	if (packet && hg_packet_role(packet) == HG_ROLE_CHAT_MESSAGE) {
		alert.line = hg_view_bytes(hg_view_get(hg_packet_shown(packet, packet->original), "message"));
	} else if (packet && packet->type) {
		hg_buf_printf(&summary, "%s ", packet->type->name);
		if (!packet->error)
			hg_view_summarize(hg_packet_shown(packet, packet->original), HG_ALERT_TEXT_BYTES,
					  &summary);
		alert.line = hg_buf_span(&summary);
	}
	hg_alert_raise(((struct effects *)user)->gateway, &alert);
	hg_buf_fini(&summary);
}

static const char *role(void *user, const struct hg_conn *conn)
{
	const struct hg_gateway *gateway = ((struct effects *)user)->gateway;

	return gateway->startup->auth_mode != HG_AUTH_NONE && conn->name[0]
		       ? hg_staff_role_name(hg_staff_role_of(gateway->staff, conn->uuid))
		       : NULL;
}

/* The history notes an account a moment after it joins, so one that it lacks is seen for the first time. */
static bool first_seen(void *user, const struct hg_conn *conn, int64_t *first_us)
{
	struct hg_known_account account;

	*first_us = hg_accounts_by_uuid(((struct effects *)user)->gateway->accounts, conn->uuid, &account)
			    ? account.first_seen_s * 1000000
			    : conn->now_us;
	return conn->name[0];
}

static const struct hg_moderation_ops ops = {
	.add_strikes = add_strikes,
	.count_strikes = count_strikes,
	.sanction = impose,
	.notify = notify,
	.role = role,
	.first_seen = first_seen,
};

unsigned hg_effects_strike(struct hg_gateway *gateway, const uint8_t uuid[HG_UUID_BYTES], const char *name,
			   unsigned count, const struct hg_cause *cause)
{
	struct hg_moderation moderation = { .ops = &ops, .user = effects_of(gateway) };

	moderation.steps = hg_rules_steps(gateway->generation->rules, &moderation.step_count);
	return hg_moderation_apply(&moderation, &(struct hg_offender){ name, uuid, NULL, hg_unix_us() },
				   &(struct hg_effect_set){ .strikes = count }, cause);
}

unsigned hg_effects_recent_strikes(struct hg_gateway *gateway, const uint8_t uuid[HG_UUID_BYTES])
{
	return count_strikes(effects_of(gateway), &(struct hg_offender){ .name = "", .uuid = uuid },
			     hg_unix_us() - HG_RECENT_STRIKES_S * INT64_C(1000000));
}

void hg_effects_forget(struct hg_gateway *gateway, const char *uuid)
{
	hg_strikes_forget(effects_of(gateway)->strikes, uuid);
}

static bool upkeep(void *strikes, struct hg_sql *sql, bool *has_more)
{
	(void)sql;
	*has_more = false;
	hg_strikes_prune(strikes, hg_settled_us());
	return true;
}

static void *open_effects(struct hg_gateway *gateway, struct hg_error *err)
{
	struct effects *effects = HG_NEW(struct effects);

	(void)err;
	effects->gateway = gateway;
	effects->strikes = hg_strikes_new(gateway->records);
	hg_database_schedule(gateway->database, upkeep, effects->strikes, UPKEEP_MS);
	return effects;
}

static void *attach(void *effects, struct hg_worker *worker)
{
	struct hg_moderation *moderation = hg_inspector_moderation(worker->inspector);
	struct effects *part = HG_NEW(struct effects);

	*part = *(struct effects *)effects;
	part->worker = worker;
	moderation->ops = &ops;
	moderation->user = part;
	return part;
}

static void close_effects(void *effects)
{
	hg_strikes_free(((struct effects *)effects)->strikes);
	free(effects);
}

const struct hg_service hg_effects_service = {
	.open = open_effects, .attach = attach, .detach = free, .close = close_effects
};
