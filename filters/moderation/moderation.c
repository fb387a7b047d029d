#include "filters/moderation/moderation.h"

#include <ctype.h>
#include <stdio.h>

#include "filters/inspector_internal.h"

const char *hg_effect_name(enum hg_effect_kind effect)
{
	return (const char *[]){ "strike", "mute", "ban", "notify" }[effect];
}

struct hg_offender hg_offender_of(struct hg_conn *conn)
{
	return (struct hg_offender){ conn->name, conn->uuid, conn, conn->now_us };
}

bool hg_offender_has_account(const struct hg_offender *offender)
{
	static const uint8_t none[HG_UUID_BYTES];

	return memcmp(offender->uuid, none, sizeof none) != 0;
}

bool hg_offender_key(const struct hg_offender *offender, char key[HG_OFFENDER_KEY_BYTES])
{
	if (hg_offender_has_account(offender)) {
		hg_uuid_format(offender->uuid, key);
		return true;
	}
	snprintf(key, HG_OFFENDER_KEY_BYTES, "name:%s", offender->name);
	for (char *c = key; *c; c++)
		*c = (char)tolower((unsigned char)*c);
	return offender->name[0];
}

struct hg_moderation *hg_inspector_moderation(struct hg_inspector *inspector)
{
	return &inspector->moderation;
}

static unsigned note(enum hg_effect_kind effect, const struct hg_cause *cause)
{
	if (cause->packet)
		cause->packet->effects |= 1U << effect;
	return 1U << effect;
}

static unsigned sanction(const struct hg_moderation *moderation, const struct hg_offender *offender,
			 enum hg_effect_kind effect, int64_t seconds, const struct hg_cause *cause)
{
	return moderation->ops &&
			       moderation->ops->sanction(moderation->user, offender, effect, seconds, cause)
		       ? note(effect, cause)
		       : 0;
}

static unsigned notify(const struct hg_moderation *moderation, const struct hg_offender *offender,
		       const struct hg_cause *cause)
{
	if (moderation->ops && moderation->ops->notify)
		moderation->ops->notify(moderation->user, offender, cause);
	return note(HG_EFFECT_NOTIFY, cause);
}

static unsigned apply_all_but_strikes(const struct hg_moderation *moderation,
				      const struct hg_offender *offender, const struct hg_effect_set *effects,
				      const struct hg_cause *cause)
{
	unsigned done = 0;

	if (effects->notifies)
		done |= notify(moderation, offender, cause);
	if (effects->mute_s)
		done |= sanction(moderation, offender, HG_EFFECT_MUTE, effects->mute_s, cause);
	if (effects->ban_s)
		done |= sanction(moderation, offender, HG_EFFECT_BAN, effects->ban_s, cause);
	return done;
}

/* Of two with as many strikes, the first is taken. NULL if none is reached. */
static const struct hg_step *highest_step(const struct hg_moderation *moderation,
					  const struct hg_offender *offender)
{
	const struct hg_step *highest = NULL;

	for (size_t i = 0; i < moderation->step_count; i++) {
		const struct hg_step *step = &moderation->steps[i];

		if ((!highest || step->strikes > highest->strikes) &&
		    moderation->ops->count_strikes(moderation->user, offender,
						   offender->now_us - step->period_us) >= step->strikes)
			highest = step;
	}
	return highest;
}

static unsigned take_step(const struct hg_moderation *moderation, const struct hg_offender *offender,
			  const struct hg_cause *last_strike)
{
	const struct hg_step *step = highest_step(moderation, offender);
	struct hg_error by, reason;

	if (!step)
		return 0;
	hg_error_set(&by, "rule %s", step->label);
	hg_error_set(&reason, "%u strike%s", step->strikes, step->strikes == 1 ? "" : "s");
	return apply_all_but_strikes(
		moderation, offender, &step->effects,
		&(struct hg_cause){ by.text, last_strike->label ? last_strike->label : step->label,
				    reason.text, last_strike->packet });
}

unsigned hg_moderation_apply(const struct hg_moderation *moderation, const struct hg_offender *offender,
			     const struct hg_effect_set *effects, const struct hg_cause *cause)
{
	bool is_struck = effects->strikes && moderation->ops &&
			 moderation->ops->add_strikes(moderation->user, offender, effects->strikes, cause);
	unsigned done = apply_all_but_strikes(moderation, offender, effects, cause);

	return is_struck ? done | note(HG_EFFECT_STRIKE, cause) | take_step(moderation, offender, cause)
			 : done;
}

bool hg_conn_strike(struct hg_conn *conn, unsigned count, const struct hg_cause *cause)
{
	struct hg_offender offender = hg_offender_of(conn);

	return hg_moderation_apply(&conn->inspector->moderation, &offender,
				   &(struct hg_effect_set){ .strikes = HG_MIN(count, HG_MAX_STRIKES) },
				   cause);
}

bool hg_conn_mute(struct hg_conn *conn, int64_t seconds, const struct hg_cause *cause)
{
	struct hg_offender offender = hg_offender_of(conn);

	return sanction(&conn->inspector->moderation, &offender, HG_EFFECT_MUTE, seconds, cause);
}

bool hg_conn_ban(struct hg_conn *conn, int64_t seconds, const struct hg_cause *cause)
{
	struct hg_offender offender = hg_offender_of(conn);

	return sanction(&conn->inspector->moderation, &offender, HG_EFFECT_BAN, seconds, cause);
}

void hg_inspector_notify(struct hg_inspector *inspector, struct hg_conn *conn, const struct hg_cause *cause)
{
	struct hg_offender offender = conn ? hg_offender_of(conn) : (struct hg_offender){ 0 };

	notify(&inspector->moderation, conn ? &offender : NULL, cause);
}

unsigned hg_conn_strikes(struct hg_conn *conn)
{
	const struct hg_moderation *moderation = &conn->inspector->moderation;
	struct hg_offender offender = hg_offender_of(conn);

	return moderation->ops
		       ? moderation->ops->count_strikes(moderation->user, &offender,
							conn->now_us - HG_RECENT_STRIKES_S * INT64_C(1000000))
		       : 0;
}

const char *hg_conn_role(const struct hg_conn *conn)
{
	const struct hg_moderation *moderation = &conn->inspector->moderation;

	return moderation->ops && moderation->ops->role ? moderation->ops->role(moderation->user, conn)
							: NULL;
}

bool hg_conn_first_seen(const struct hg_conn *conn, int64_t *first_us)
{
	const struct hg_moderation *moderation = &conn->inspector->moderation;

	return moderation->ops && moderation->ops->first_seen &&
	       moderation->ops->first_seen(moderation->user, conn, first_us);
}
