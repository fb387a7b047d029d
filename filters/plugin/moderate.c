/* Strikes, sanctions, alerts and the rules' word lists. */
#include <inttypes.h>

#include "filters/moderation/moderation.h"
#include "filters/plugin/internal.h"
#include "filters/words/words.h"

static bool check_text(struct hygate *hg, const char *text)
{
	return !text || hg_utf8_valid_bytes(hg_span_of(text)) == strlen(text) ||
	       hygate_fail(hg, "the text is not UTF-8");
}

/* Before the join, a name and a uuid are only claims, and acting on them would hit someone else. */
static struct hg_conn *offender(struct hygate *hg, hygate_player id)
{
	struct hg_plugin_player *player = hg_plugin_player(hg, id);

	if (player && !player->conn->joined)
		hygate_fail(hg, "player #%" PRIu64 " has not joined yet", id);
	return player && player->conn->joined ? player->conn : NULL;
}

static struct hg_cause cause_of(const struct hygate *hg, const char *reason, struct hg_error *by)
{
	hg_error_set(by, "plugin %s", hygate_name(hg));
	return (struct hg_cause){ .by = by->text, .reason = reason && *reason ? reason : NULL };
}

bool hygate_strike(struct hygate *hg, hygate_player player, unsigned count)
{
	struct hg_conn *conn = offender(hg, player);
	struct hg_error by;
	struct hg_cause cause = cause_of(hg, NULL, &by);

	if (count < 1 || count > HG_MAX_STRIKES)
		return hygate_fail(hg, "give 1 to %d strikes", HG_MAX_STRIKES);
	return conn && (hg_conn_strike(conn, count, &cause) || hygate_fail(hg, "the strike was not added"));
}

static bool sanction(struct hygate *hg, hygate_player player, enum hg_effect_kind kind, uint64_t seconds,
		     const char *reason)
{
	struct hg_conn *conn = offender(hg, player);
	struct hg_error by;
	struct hg_cause cause = cause_of(hg, reason, &by);

	if (seconds != HYGATE_FOR_GOOD && (seconds < 1 || seconds > HG_MAX_SANCTION_S))
		return hygate_fail(hg, "a %s lasts from a second to ten years, or for good",
				   hg_effect_name(kind));
	if (!conn || !check_text(hg, reason))
		return false;
	return (kind == HG_EFFECT_BAN ? hg_conn_ban : hg_conn_mute)(
		       conn, seconds == HYGATE_FOR_GOOD ? 0 : (int64_t)seconds, &cause) ||
	       hygate_fail(hg, "the %s was not added", hg_effect_name(kind));
}

bool hygate_mute(struct hygate *hg, hygate_player player, uint64_t seconds, const char *reason)
{
	return sanction(hg, player, HG_EFFECT_MUTE, seconds, reason);
}

bool hygate_ban(struct hygate *hg, hygate_player player, uint64_t seconds, const char *reason)
{
	return sanction(hg, player, HG_EFFECT_BAN, seconds, reason);
}

bool hygate_notify(struct hygate *hg, const char *text)
{
	struct hg_error by;
	struct hg_cause cause = cause_of(hg, text, &by);

	if (!cause.reason)
		return hygate_fail(hg, "the alert is empty");
	if (!check_text(hg, text))
		return false;
	hg_inspector_notify(hg->host->inspector, NULL, &cause);
	return true;
}

bool hygate_has(struct hygate *hg, const char *list, const char *text, size_t size, bool *out)
{
	struct hg_plugin_host *host = hg->host;
	const struct hg_words *words =
		host->outside.words ? host->outside.words(host->outside.user, list) : NULL;

	if (!words)
		return hygate_fail(hg, "the rules have no word list named \"%.80s\"", list);
	if (!host->matcher)
		host->matcher = hg_matcher_new();
	*out = hg_words_find(words, host->matcher, hg_span(text, size));
	return true;
}
