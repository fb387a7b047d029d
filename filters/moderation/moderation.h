/* How a filter acts on a player: strikes, mutes, bans and alerts, and what is known of the account. Nothing
 * here does I/O or waits. The gateway carries these out (gateway/services/effects.h), a capture only keeps
 * count (dry_run.h), and on an inspector with neither they do nothing. */
#pragma once

#include "filters/conn.h"

enum {
	HG_MAX_STRIKES = 1000,             /* at once, and in a step */
	HG_STRIKE_LIFETIME_S = 30 * 86400, /* after this a strike is forgotten */
	HG_RECENT_STRIKES_S = 86400,       /* what `player.strikes` counts */
	HG_MAX_SANCTION_S = 3650 * 86400,
	HG_OFFENDER_KEY_BYTES = 72,
};

/* A packet's `effects` has the bit 1 << effect for each that it set off. */
enum hg_effect_kind { HG_EFFECT_STRIKE, HG_EFFECT_MUTE, HG_EFFECT_BAN, HG_EFFECT_NOTIFY, HG_EFFECT_KINDS };

const char *hg_effect_name(enum hg_effect_kind effect);

/* What follows a `then`. Zero stands for an effect that is left out. */
struct hg_effect_set {
	unsigned strikes;
	int64_t mute_s, ban_s;
	bool notifies;
};

/* `after STRIKES strikes in PERIOD then EFFECTS`. Its effects add no strike. */
struct hg_step {
	const char *label;
	unsigned strikes;
	int64_t period_us;
	struct hg_effect_set effects;
};

/* Why a player is acted on. The texts are UTF-8. */
struct hg_cause {
	const char *by;           /* for the audit log: "rule LABEL", a script's name, a moderator */
	const char *label;        /* of the rule, or NULL */
	const char *reason;       /* which the player may read, or NULL */
	struct hg_packet *packet; /* that set it off, or NULL */
};

struct hg_offender {
	const char *name; /* "" until the login has named the player */
	const uint8_t *uuid;
	struct hg_conn *conn; /* NULL unless the call comes from this connection's thread */
	int64_t now_us;
};

struct hg_offender hg_offender_of(struct hg_conn *conn);
/* False for a uuid of zeros. */
bool hg_offender_has_account(const struct hg_offender *offender);
/* What strikes are kept under: the uuid, or the name of a player who has none. False if there is neither. */
bool hg_offender_key(const struct hg_offender *offender, char key[HG_OFFENDER_KEY_BYTES]);

/* For whoever carries the effects out. The last three are optional. */
struct hg_moderation_ops {
	bool (*add_strikes)(void *user, const struct hg_offender *offender, unsigned count,
			    const struct hg_cause *cause);
	unsigned (*count_strikes)(void *user, const struct hg_offender *offender, int64_t since_us);
	/* `effect` is a mute or a ban. True if one that lasts at least so long is then in force. */
	bool (*sanction)(void *user, const struct hg_offender *offender, enum hg_effect_kind effect,
			 int64_t seconds, const struct hg_cause *cause);
	/* `offender` may be NULL. */
	void (*notify)(void *user, const struct hg_offender *offender, const struct hg_cause *cause);
	const char *(*role)(void *user, const struct hg_conn *conn);
	bool (*first_seen)(void *user, const struct hg_conn *conn, int64_t *first_us);
};

struct hg_moderation {
	const struct hg_moderation_ops *ops; /* or NULL */
	void *user;
	const struct hg_step *steps; /* of the rules in force */
	size_t step_count;
};

/* The inspector's own, which starts zeroed. The enforcer sets the steps, and the inspector's owner the rest.
 */
struct hg_moderation *hg_inspector_moderation(struct hg_inspector *inspector);

/* Carries out the effects, and those of the step that a strike reaches. Returns their bits. */
unsigned hg_moderation_apply(const struct hg_moderation *moderation, const struct hg_offender *offender,
			     const struct hg_effect_set *effects, const struct hg_cause *cause);

/* For adapters, on the connection's thread. The first three are false if nothing could be done, as for a
 * player who has no name yet. None of them shortens a sanction, and a ban kicks as hg_conn_kick() does. */

/* `count` is from 1 to HG_MAX_STRIKES. Of the steps that are then reached, the one with the most acts. */
bool hg_conn_strike(struct hg_conn *conn, unsigned count, const struct hg_cause *cause);
/* `seconds` is from 1 to HG_MAX_SANCTION_S, or 0 for good. */
bool hg_conn_mute(struct hg_conn *conn, int64_t seconds, const struct hg_cause *cause);
bool hg_conn_ban(struct hg_conn *conn, int64_t seconds, const struct hg_cause *cause);
/* Alerts the staff with the cause's label, reason and packet. `conn` is NULL if it is about no player. */
void hg_inspector_notify(struct hg_inspector *inspector, struct hg_conn *conn, const struct hg_cause *cause);

/* Those of the last day. */
unsigned hg_conn_strikes(struct hg_conn *conn);
/* "player", "helper", "moderator" or "admin". NULL unless the login is verified. */
const char *hg_conn_role(const struct hg_conn *conn);
/* Unix time. False if that is not known. */
bool hg_conn_first_seen(const struct hg_conn *conn, int64_t *first_us);
