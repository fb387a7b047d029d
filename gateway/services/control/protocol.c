#include "gateway/services/control/protocol.h"

#include <stdlib.h>

#include "gateway/services/control/order.h"

#define TARGET_IS                                                                                            \
	"TARGET is a name, a uuid, '#12', a pattern such as 'Bot*', an address or a range,\n"                \
	"or several with commas. Without a TIME, such as 1h30m or 7d, it lasts until lifted.\n"
#define PLAYER_IS "PLAYER is a name in any case, a uuid, or a connection such as '#12'.\n"

const struct hg_verb hg_verbs[] = {
	{ "status", "", .run = hg_verb_status, .access = HG_FOR_MODERATORS, .reach = HG_REACH_NEWEST,
	  .summary = "what the gateway is doing" },
	{ "players", "", .run = hg_verb_players, .access = HG_FOR_HELPERS, .reach = HG_REACH_LIST,
	  .summary = "who is online", .example = "--json" },
	{ "kick", "PLAYER [REASON]", hg_verb_kick, 1, 2, .ends_in_text = true, .access = HG_FOR_MODERATORS,
	  .reach = HG_REACH_PLAYER, .summary = "disconnect a player, who may come back",
	  .about = "The player is shown the reason.\n" PLAYER_IS, .example = "Griefer Calm down" },
	{ "mute", "TARGET [TIME] [REASON]", hg_verb_mute, 1, 2, .ends_in_text = true,
	  .options = "for replace force", .access = HG_FOR_HELPERS, .reach = HG_REACH_PLAYER,
	  .summary = "stop a player's chat, voice and shared markers",
	  .about = "A name must be one that has played here. The mute outlasts a restart.\n" TARGET_IS,
	  .example = "Griefer 30m" },
	{ "unmute", "TARGET", hg_verb_unmute, 1, .max_args = 1, .access = HG_FOR_MODERATORS,
	  .reach = HG_REACH_PLAYER, .summary = "lift a mute", .example = "Griefer" },
	{ "ban", "TARGET [TIME] [REASON]", hg_verb_ban, 1, 2, .ends_in_text = true,
	  .options = "for replace force", .access = HG_FOR_MODERATORS, .reach = HG_REACH_PLAYER,
	  .summary = "keep someone out, whether online or not",
	  .about = "Kicks everyone it applies to, and outlasts a restart.\n" TARGET_IS,
	  .example = "203.0.113.0/24 7d Spam bots" },
	{ "unban", "TARGET", hg_verb_unban, 1, .max_args = 1, .access = HG_FOR_MODERATORS,
	  .summary = "lift a ban", .example = "203.0.113.0/24" },
	{ "bans", "", .run = hg_verb_bans, .access = HG_FOR_MODERATORS,
	  .summary = "the bans and mutes in force" },
	{ "say", "TEXT", hg_verb_say, 1, 1, .ends_in_text = true, .reach = HG_REACH_ALL,
	  .summary = "a chat line to everyone", .about = "The server does not see it.\n",
	  .example = "Restart in five minutes" },
	{ "tell", "PLAYER TEXT", hg_verb_tell, 2, 2, .ends_in_text = true, .access = HG_FOR_HELPERS,
	  .reach = HG_REACH_PLAYER, .summary = "a chat line to one player",
	  .about = "The server does not see it.\n" PLAYER_IS, .example = "Ann Please move your sheep" },
	{ "warn", "PLAYER REASON", hg_verb_warn, 2, 2, .ends_in_text = true, .access = HG_FOR_HELPERS,
	  .reach = HG_REACH_PLAYER, .summary = "show a player a warning, and add a strike",
	  .about = "The rules' `after` steps act on the strike.\n" PLAYER_IS,
	  .example = "Griefer Mind your language" },
	{ "report", "PLAYER TEXT", hg_verb_report, 2, 2, .ends_in_text = true, .access = HG_FOR_ANYONE,
	  .reach = HG_REACH_PLAYER, .may_forward = hg_may_forward_report,
	  .summary = "tell the staff about a player",
	  .about = "It saves the player's last minute, and raises an alert.\n" PLAYER_IS,
	  .example = "Griefer Burnt my house" },
	{ "maintenance", "off|on [TEXT]", hg_verb_maintenance, 1, 2, .ends_in_text = true,
	  .access = HG_FOR_MODERATORS, .summary = "admit only staff",
	  .about = "Others are shown the text. Those who are online stay. It outlasts a restart.\n",
	  .example = "on Back at six" },
	{ "lockdown", "on|off", hg_verb_lockdown, 1, .max_args = 1, .access = HG_FOR_MODERATORS,
	  .summary = "admit only accounts that have played here before",
	  .about = "It spares staff, and outlasts a restart.\n", .example = "on" },
	{ "slow", "TIME|off", hg_verb_slow, 1, .max_args = 1, .access = HG_FOR_MODERATORS,
	  .summary = "let each player say one line in this time",
	  .about = "It spares staff, and outlasts a restart.\n", .example = "10s" },
	{ "staff add", "PLAYER helper|moderator|admin", hg_verb_staff_add, 2, .max_args = 2,
	  .summary = "give an account a role, or change it",
	  .about = "Staff use these verbs in chat, as /hg VERB. The player need not be online.\n" PLAYER_IS,
	  .example = "Ann moderator" },
	{ "staff remove", "PLAYER", hg_verb_staff_remove, 1, .max_args = 1, .summary = "take a role away",
	  .about = PLAYER_IS, .example = "Ann" },
	{ "staff list", "", .run = hg_verb_staff_list, .summary = "who has which role" },
	{ "reload", "", .run = hg_verb_reload, .is_for_group = true, .reach = HG_REACH_NEWEST,
	  .summary = "read the configuration, rules and scripts again",
	  .about = "Players stay. After an error in the configuration or the rules nothing changes.\n"
		   "A changed key that needs a restart is named, and the rest applies.\n" },
	{ "rules", "", .run = hg_verb_rules, .access = HG_FOR_MODERATORS, .reach = HG_REACH_LIST,
	  .is_per_gateway = true, .finish = hg_finish_rules, .summary = "how often each rule has acted" },
	{ "record start", "[PLAYER]", hg_verb_record_start, 0, 1, .options = "file",
	  .access = HG_FOR_MODERATORS, .reach = HG_REACH_PLAYER, .is_per_gateway = true,
	  .summary = "record everyone, or one player",
	  .about = "Prints the path of the file, which `hygate read` and `hygate replay` open.\n" PLAYER_IS,
	  .example = "Ann" },
	{ "record stop", "[PLAYER]", hg_verb_record_stop, .max_args = 1, .access = HG_FOR_MODERATORS,
	  .reach = HG_REACH_PLAYER, .is_per_gateway = true, .finish = hg_finish_record_stop,
	  .summary = "finish all recordings, or one player's", .about = PLAYER_IS, .example = "Ann" },
	{ "record dump", "PLAYER", hg_verb_record_dump, 1, 1, .options = "file", .access = HG_FOR_MODERATORS,
	  .reach = HG_REACH_PLAYER, .summary = "save a player's last minute",
	  .about = "It comes from the flight recorder, so nothing had to be started before.\n"
		   "A player who has gone can be dumped for five more minutes.\n" PLAYER_IS,
	  .example = "Ann --file ann.pcapng" },
	{ "record list", "", .run = hg_verb_record_list, .access = HG_FOR_MODERATORS, .reach = HG_REACH_LIST,
	  .is_per_gateway = true, .summary = "the recordings in progress" },
	{ "state", "PLAYER", hg_verb_state, 1, .max_args = 1, .access = HG_FOR_MODERATORS,
	  .reach = HG_REACH_PLAYER, .summary = "the entities that a player was sent", .about = PLAYER_IS,
	  .example = "Ann" },
	{ "why", "PLAYER ENTITY|X,Y,Z", hg_verb_why, 2, 2, .ends_in_text = true, .access = HG_FOR_HELPERS,
	  .reach = HG_REACH_PLAYER, .summary = "why a player sees an entity or a block, or does not",
	  .about = "ENTITY is a network id, or part of a name or model. Put -- before a negative "
		   "X.\n" PLAYER_IS,
	  .example = "Ann Sheep" },
	{ "compare", "PLAYER [PLAYER]", hg_verb_compare, 1, .max_args = 2, .access = HG_FOR_MODERATORS,
	  .reach = HG_REACH_PLAYER, .summary = "where players' worlds differ",
	  .about = "One player alone is compared with everyone nearby.\n" PLAYER_IS, .example = "Ann Bob" },
	{ "findings", "[PLAYER]", hg_verb_findings, .max_args = 1, .access = HG_FOR_MODERATORS,
	  .reach = HG_REACH_LIST, .summary = "what looks wrong in what was sent", .about = PLAYER_IS,
	  .example = "Ann" },
	{ "ping", "[PLAYER]", hg_verb_ping, .max_args = 1, .access = HG_FOR_MODERATORS,
	  .reach = HG_REACH_LIST, .summary = "round trips over the last minute, in milliseconds",
	  .about = PLAYER_IS, .example = "Ann" },
	{ "fidelity", "", .run = hg_verb_fidelity, .access = HG_FOR_MODERATORS, .reach = HG_REACH_LIST,
	  .is_per_gateway = true, .finish = hg_finish_fidelity,
	  .summary = "how many packets of each type decoded, and why others did not",
	  .about = "It holds nothing personal, so you can paste it into a bug report.\n" },
	{ "impair", "PLAYER [off]", hg_verb_impair, 1, 2, .options = "delay jitter loss for",
	  .reach = HG_REACH_PLAYER, .summary = "give one player lag and loss, or lift them",
	  .about = "It replaces the player's earlier impairment, and ends after 10 minutes unless --for\n"
		   "says otherwise. The player must be connected over QUIC.\n" PLAYER_IS,
	  .example = "Ann --delay 200ms --loss 5%" },
	{ "inject", "PLAYER PACKET [JSON]", hg_verb_inject, 2, 3, .ends_in_text = true,
	  .reach = HG_REACH_PLAYER, .summary = "send a packet to a player, or to the server as that player",
	  .about = "The packet's type gives its direction. Fields that are left out have their "
		   "defaults.\n" PLAYER_IS,
	  .example = "Ann ChatMessage '{\"message\": \"hello\"}'" },
	{ "events", "", .run = hg_verb_events, .is_for_group = true,
	  .summary = "print each alert as it happens, until Ctrl-C",
	  .about = "An alert is a line of JSON about a notify, a report or a ban.\n" },
	{ "history", "PLAYER|ADDRESS", hg_verb_history, 1, .max_args = 1, .options = "since limit",
	  .access = HG_FOR_HELPERS, .summary = "a player's chat, visits and sanctions",
	  .about = "The latest 200 rows, unless --limit says otherwise.\n" PLAYER_IS,
	  .example = "Griefer --since 2d" },
	{ "search", "TEXT", hg_verb_search, 1, 1, .ends_in_text = true, .options = "since limit",
	  .access = HG_FOR_HELPERS, .summary = "find chat in the history",
	  .about = "TEXT is a literal part of a line, in any case.\n", .example = "free gems --since 12h" },
	{ "whois", "PLAYER", hg_verb_whois, 1, .max_args = 1, .access = HG_FOR_HELPERS,
	  .summary = "an account's names and addresses, and who shares them", .about = PLAYER_IS,
	  .example = "Griefer" },
	{ "forget", "PLAYER", hg_verb_forget, 1, .max_args = 1,
	  .summary = "delete a player's history, audit entries and dumps",
	  .about = "A ban or mute in force stays, and so do recordings.\n" PLAYER_IS, .example = "Ann" },
	{ "backends", "", .run = hg_verb_backends, .access = HG_FOR_HELPERS,
	  .summary = "the servers, whether they are up, and their players" },
	{ "move", "PLAYER|all BACKEND", hg_verb_move, 2, 2, .access = HG_FOR_MODERATORS,
	  .reach = HG_REACH_PLAYER_OR_ALL, .summary = "send players to another server", .about = PLAYER_IS,
	  .example = "Ann lobby" },
	{ "restart", "BACKEND", hg_verb_restart, 1, .max_args = 1, .reach = HG_REACH_ALL,
	  .summary = "prepare a server's restart",
	  .about = "Its players are moved or held. It takes nobody until it has started again.\n",
	  .example = "lobby" },
	{ "drain", "", .run = hg_verb_drain, .options = "within", .reach = HG_REACH_ALL,
	  .is_per_gateway = true, .finish = hg_finish_drain,
	  .summary = "admit nobody new, and exit when the last player has left",
	  .about = "With --within the players are told, and it exits then even if some remain.\n",
	  .example = "--within 10m" },
	{ "upgrade", "", .run = hg_verb_upgrade, .options = "within",
	  .summary = "start the program that is now installed, while players stay",
	  .about = "The old process keeps its players until they leave. With --within it then moves\n"
		   "those who remain. If the new program does not start, nothing changes.\n",
	  .example = "--within 1h" },
	{ "resume", "[BACKEND]", hg_verb_resume, .max_args = 1, .reach = HG_REACH_ALL,
	  .summary = "call off a drain or a restart",
	  .about = "Without a BACKEND it calls off the drain and every restart.\n", .example = "lobby" },
	{ 0 },
};

#define OPTION(kind, help, field) HG_OPTION_##kind, help, offsetof(struct hg_request, field)

const struct hg_option hg_options[] = {
	{ "for", OPTION(TIME, "how long it lasts, such as 30m, 1h30m or 7d", duration_us) },
	{ "replace", OPTION(SWITCH, "replace a longer ban or mute by this one", replace) },
	{ "force", OPTION(SWITCH, "take a target that looks like a slip", force) },
	{ "since", OPTION(TIME, "only what happened in this last time, such as 2d", since_us) },
	{ "limit", OPTION(COUNT, "only the latest so many rows", limit) },
	{ "delay", OPTION(TIME, "what impair adds to the round trip, such as 200ms", delay_us) },
	{ "jitter", OPTION(TIME, "how far that delay varies up and down, such as 50ms", jitter_us) },
	{ "loss", OPTION(PERCENT, "how many datagrams impair loses each way, such as 5%", loss_percent) },
	{ "within", OPTION(TIME, "how long drain or upgrade waits for players, such as 10m", within_us) },
	{ "file", OPTION(PATH, "where record start or record dump writes", file) },
	{ 0 },
};

enum hg_staff_role hg_verb_least_role(const struct hg_verb *verb)
{
	static const enum hg_staff_role roles[] = { [HG_FOR_ADMINS] = HG_STAFF_ADMIN,
						    [HG_FOR_MODERATORS] = HG_STAFF_MODERATOR,
						    [HG_FOR_HELPERS] = HG_STAFF_HELPER,
						    [HG_FOR_ANYONE] = HG_STAFF_NONE };

	return roles[verb->access];
}

bool hg_verb_allows(const struct hg_verb *verb, enum hg_staff_role role)
{
	return role >= hg_verb_least_role(verb);
}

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

bool hg_request_read_time(const char *text, int64_t *us, struct hg_error *err)
{
	if (!hg_text_to_duration(text, us))
		return hg_fail(err, "expected a time such as 30m, 2h or 7d, not \"%s\"", text);
	return !hg_text_duration_is_ambiguous(text) ||
	       hg_fail(err, "\"%s\" may mean minutes or months; write m or mo", text);
}

static bool takes(const struct hg_verb *verb, const char *option)
{
	struct hg_span rest = hg_span_of(verb->options ? verb->options : ""), name;

	while (hg_text_split(&rest, ' ', &name))
		if (hg_span_is(name, option))
			return true;
	return false;
}

static bool refuse_option(const struct hg_verb *given, const char *option, struct hg_error *err)
{
	struct hg_buf names = { 0 };

	for (const struct hg_verb *verb = hg_verbs; verb->name; verb++)
		if (takes(verb, option))
			hg_buf_printf(&names, "%s%s", names.len ? " and " : "", verb->name);
	hg_error_set(err, "--%s goes with %s, not with %s", option, hg_buf_text(&names), given->name);
	hg_buf_fini(&names);
	return false;
}

static bool read_percent(const char *text, double *percent, struct hg_error *err)
{
	char *end;

	*percent = strtod(text, &end);
	return (end != text && !strcmp(end, "%") && *percent >= 0 && *percent <= 100) ||
	       hg_fail(err, "expected a share up to 100%%, such as 5%%, not \"%s\"", text);
}

static bool read_value(const struct hg_option *option, const json_t *value, void *field, struct hg_error *err)
{
	const char *text = json_string_value(value);

	if (option->kind == HG_OPTION_SWITCH ? !json_is_boolean(value) : !text)
		return hg_fail(err, "not a request: a value of the wrong type");
	switch (option->kind) {
	case HG_OPTION_SWITCH:
		*(bool *)field = json_is_true(value);
		return true;
	case HG_OPTION_TIME:
		return hg_request_read_time(text, field, err);
	case HG_OPTION_COUNT:
		return hg_text_to_int(text, 1, INT32_MAX, field) ||
		       hg_fail(err, "expected a whole number above zero, not \"%s\"", text);
	case HG_OPTION_PERCENT:
		return read_percent(text, field, err);
	case HG_OPTION_PATH:
		*(const char **)field = text;
	}
	return true;
}

static bool read_option(const char *name, const json_t *value, struct hg_request *request,
			struct hg_error *err)
{
	const struct hg_option *option = hg_options;

	while (option->name && strcmp(option->name, name) != 0)
		option++;
	if (!option->name)
		return hg_fail(err, "not a request: it has the key \"%s\"", name);
	if (!takes(request->verb, name))
		return refuse_option(request->verb, name, err);
	return read_value(option, value, (char *)request + option->offset, err) ||
	       hg_fail_in(err, "--%s", name);
}

bool hg_request_read(json_t *json, struct hg_request *request, struct hg_error *err)
{
	const char *name = json_string_value(json_object_get(json, "verb")), *key;
	json_t *value;

	*request = (struct hg_request){ 0 };
	if (json_integer_value(json_object_get(json, "version")) != HG_CONTROL_VERSION)
		return hg_fail(err,
			       "the gateway speaks version %d of the control protocol; use the hygate that "
			       "it was started with",
			       HG_CONTROL_VERSION);
	if (!name)
		return hg_fail(err, "not a request: it has no verb");
	request->verb = hg_verb_find(name, err);
	if (!request->verb || !read_args(json_object_get(json, "args"), request, err))
		return false;
	json_object_foreach(json, key, value) {
		bool is_option =
			strcmp(key, "version") != 0 && strcmp(key, "verb") != 0 && strcmp(key, "args") != 0;

		if (is_option && !read_option(key, value, request, err))
			return false;
	}
	return true;
}
