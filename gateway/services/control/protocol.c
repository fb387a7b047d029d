#include "gateway/services/control/protocol.h"

#include "gateway/services/control/order.h"

#define PLAYER_IS "PLAYER is a name in any case, a uuid, or a connection such as '#12'.\n"

const struct hg_verb hg_verbs[] = {
	{ "status", "", .run = hg_verb_status, .summary = "what the gateway is doing" },
	{ "players", "", .run = hg_verb_players, .summary = "who is online", .example = "--json" },
	{ "kick", "PLAYER [REASON]", hg_verb_kick, 1, 2, .ends_in_text = true,
	  .summary = "disconnect a player, who may come back",
	  .about = "The player is shown the reason.\n" PLAYER_IS, .example = "Griefer Calm down" },
	{ "mute", "PLAYER [REASON]", hg_verb_mute, 1, 2, .ends_in_text = true, .takes_duration = true,
	  .summary = "stop a player's chat",
	  .about = "A name must be online. The mute outlasts a restart.\n" PLAYER_IS,
	  .example = "Griefer --for 30m" },
	{ "unmute", "PLAYER", hg_verb_unmute, 1, .max_args = 1, .summary = "lift a mute",
	  .example = "Griefer" },
	{ "ban", "NAME|UUID|CIDR [REASON]", hg_verb_ban, 1, 2, .ends_in_text = true, .takes_duration = true,
	  .summary = "keep someone out, whether online or not",
	  .about = "Kicks everyone it applies to, and outlasts a restart.\n",
	  .example = "203.0.113.0/24 --for 7d Spam bots" },
	{ "unban", "NAME|UUID|CIDR", hg_verb_unban, 1, .max_args = 1, .summary = "lift a ban",
	  .example = "203.0.113.0/24" },
	{ "bans", "", .run = hg_verb_bans, .summary = "the bans and mutes in force" },
	{ "say", "TEXT", hg_verb_say, 1, 1, .ends_in_text = true, .summary = "a chat line to everyone",
	  .about = "The server does not see it.\n", .example = "Restart in five minutes" },
	{ "reload", "", .run = hg_verb_reload, .summary = "read the configuration, rules and scripts again",
	  .about = "Players stay. After an error in the configuration or the rules nothing changes.\n"
		   "A changed key that needs a restart is named, and the rest applies.\n" },
	{ "rules", "", .run = hg_verb_rules, .summary = "how often each rule has acted" },
	{ "record start", "[PLAYER]", hg_verb_record_start, 0, 1, .takes_file = true,
	  .summary = "record everyone, or one player",
	  .about = "Prints the path of the file, which `hygate read` and `hygate replay` open.\n" PLAYER_IS,
	  .example = "Ann" },
	{ "record stop", "[PLAYER]", hg_verb_record_stop, .max_args = 1,
	  .summary = "finish all recordings, or one player's", .about = PLAYER_IS, .example = "Ann" },
	{ "record dump", "PLAYER", hg_verb_record_dump, 1, 1, .takes_file = true,
	  .summary = "save a player's last minute",
	  .about = "It comes from the flight recorder, so nothing had to be started before.\n" PLAYER_IS,
	  .example = "Ann --file ann.pcapng" },
	{ "record list", "", .run = hg_verb_record_list, .summary = "the recordings in progress" },
	{ "state", "PLAYER", hg_verb_state, 1, .max_args = 1,
	  .summary = "the entities that a player was sent", .about = PLAYER_IS, .example = "Ann" },
	{ "why", "PLAYER ENTITY|X,Y,Z", hg_verb_why, 2, 2, .ends_in_text = true,
	  .summary = "why a player sees an entity or a block, or does not",
	  .about = "ENTITY is a network id, or part of a name or model. Put -- before a negative "
		   "X.\n" PLAYER_IS,
	  .example = "Ann Sheep" },
	{ "findings", "[PLAYER]", hg_verb_findings, .max_args = 1,
	  .summary = "what looks wrong in what was sent", .about = PLAYER_IS, .example = "Ann" },
	{ "ping", "[PLAYER]", hg_verb_ping, .max_args = 1,
	  .summary = "round trips over the last minute, in milliseconds", .about = PLAYER_IS,
	  .example = "Ann" },
	{ "history", "PLAYER", hg_verb_history, 1, .max_args = 1,
	  .summary = "what the audit log has about a player",
	  .about = "The latest 200 entries for a name or a uuid, online or not.\n", .example = "Griefer" },
	{ "drain", "", .run = hg_verb_drain,
	  .summary = "admit nobody new, and exit when the last player has left",
	  .about = "It cannot be undone.\n" },
	{ 0 },
};

const struct hg_verb *hg_verb_find(const char *name, struct hg_error *err)
{
	struct hg_nearest nearest = { .wrong = hg_span_of(name) };

	for (const struct hg_verb *verb = hg_verbs; verb->name; verb++) {
		if (!strcasecmp(verb->name, name))
			return verb;
		hg_nearest_offer(&nearest, verb->name);
	}
	for (const struct hg_verb *verb = hg_verbs; verb->name; verb++)
		if (strchr(verb->name, ' ') && !strcasecmp(strchr(verb->name, ' ') + 1, name))
			nearest.best = verb->name;
	hg_error_set(err, "no verb \"%s\"%s", name, hg_nearest_hint(&nearest));
	return NULL;
}

static bool read_args(const json_t *args, struct hg_request *request, struct hg_error *err)
{
	const struct hg_verb *verb = request->verb;
	const json_t *arg;
	size_t i;

	if (args && !json_is_array(args))
		return hg_fail(err, "\"args\" must be an array");
	if (json_array_size(args) < verb->min_args)
		return hg_fail(err, "%s needs %s", verb->name, verb->usage);
	json_array_foreach(args, i, arg) {
		const char *text = json_string_value(arg);

		if (!text)
			return hg_fail(err, "\"args\" must hold strings");
		if (i >= verb->max_args)
			return hg_fail(err, "unexpected argument \"%s\" after %s", text, verb->name);
		if (hg_text_trim(hg_span_of(text)).len)
			request->args[i] = text;
		else if (!i || i < verb->min_args)
			return hg_fail(err, "%s takes %s, not an empty word", verb->name, verb->usage);
	}
	return true;
}

bool hg_request_read(json_t *json, struct hg_request *request, struct hg_error *err)
{
	const char *name, *duration = NULL;
	json_t *args = NULL;
	json_error_t why;
	int version;

	*request = (struct hg_request){ 0 };
	if (json_integer_value(json_object_get(json, "version")) != HG_CONTROL_VERSION)
		return hg_fail(err,
			       "the gateway speaks version %d of the control protocol; use the hygate that "
			       "it was started with",
			       HG_CONTROL_VERSION);
	if (json_unpack_ex(json, &why, JSON_STRICT, "{s:i, s:s, s?o, s?s, s?s}", "version", &version, "verb",
			   &name, "args", &args, "for", &duration, "file", &request->file))
		return hg_fail(err, "not a request: %s", why.text);
	request->verb = hg_verb_find(name, err);
	if (!request->verb || !read_args(args, request, err))
		return false;
	if (duration && !request->verb->takes_duration)
		return hg_fail(err, "--for goes with ban and mute, not with %s", name);
	if (duration && !hg_text_to_duration(duration, &request->duration_us))
		return hg_fail(err, "--for takes a time such as 30m, 2h or 7d, not \"%s\"", duration);
	if (request->file && !request->verb->takes_file)
		return hg_fail(err, "--file goes with record start and record dump, not with %s", name);
	return true;
}
