/* The keys, and what each takes. */
#include "gateway/config/config.h"

#include <assert.h>
#include <inttypes.h>
#include <strings.h>
#include <uv.h>

#include "base/alloc.h"
#include "base/file.h"
#include "base/text.h"
#include "gateway/auth/http.h"
#include "gateway/config/kind.h"
#include "gateway/config/self_dial.h"
#include "net/proxy/trust.h"

enum { MAX_WORKERS = 64 };

#define AT(scope_, kind_, member)                                                                            \
	.scope = (scope_), .kind = (kind_), .offset = offsetof(struct hg_config, member)
#define LIVE(kind, member) AT(HG_KEY_LIVE, kind, member)
#define NEW_SESSIONS(kind, member) AT(HG_KEY_NEW_SESSIONS, kind, member)
#define RESTART(kind, member) AT(HG_KEY_RESTART, kind, member)

const struct hg_config_key hg_config_keys[] = {
	{ "gateway.listen", "listen", "URL", "where players connect; repeatable (quic://[::]:5520)",
	  RESTART(URLS, listen), "quic://[::]:5520" },
	{ "gateway.backend", "backend", "URL", "the server, such as quic://127.0.0.1:5521",
	  NEW_SESSIONS(URL, backend) },
	{ "gateway.backend_password", NULL, "TEXT", NULL, NEW_SESSIONS(TEXT, backend_password) },
	{ "gateway.name", NULL, "NAME", NULL, RESTART(TEXT, name) },
	{ "gateway.public_address", NULL, "HOST:PORT", NULL, LIVE(URL, public_address) },
	{ "gateway.route", NULL, "NAMES", NULL, LIVE(TEXT, route) },
	{ "gateway.hold_seconds", NULL, "N", NULL, LIVE(NUMBER, hold_seconds), "180", 0, 86400 },
	{ "gateway.trusted_proxies", NULL, "RANGES", NULL, LIVE(TEXT, trusted_proxies) },
	{ "gateway.query", NULL, NULL, NULL, LIVE(SWITCH, query) },
	{ "gateway.discovery_token", NULL, "TEXT", NULL, RESTART(TEXT, discovery_token) },
	{ "gateway.rules", "rules", "FILE", "a rules file; repeatable", LIVE(PATHS, rules) },
	{ "gateway.state_dir", "state-dir", "DIR",
	  "where the certificate and credentials are kept (~/.local/state/hygate)",
	  RESTART(PATH, state_dir) },
	{ "gateway.schema_dir", "schema-dir", "DIR", "more schemas (schemas in the state folder)",
	  NEW_SESSIONS(PATH, schema_dir) },
	{ "gateway.control", "control", "PATH", "the control socket (control.sock in the state folder)",
	  RESTART(PATH, control) },
	{ "gateway.control_group", NULL, "GROUP", NULL, RESTART(TEXT, control_group) },
	{ "gateway.metrics", "metrics", "HOST:PORT", "serve /metrics, /healthz and /readyz there",
	  RESTART(TEXT, metrics) },
	{ "gateway.workers", "workers", "N", "threads (one for each core)", RESTART(NUMBER, workers), NULL, 1,
	  MAX_WORKERS },
	{ "gateway.max_players", NULL, "N", NULL, LIVE(NUMBER, max_players), "0", 0, INT32_MAX },
	{ "gateway.max_connections_per_address", NULL, "N", NULL, LIVE(NUMBER, max_connections_per_address),
	  NULL, 0, INT32_MAX },
	{ "gateway.max_packets_per_second", NULL, "N", NULL, LIVE(NUMBER, packets_per_s), "2000", 0,
	  1000000 },
	{ "gateway.max_buffer_megabytes", NULL, "N", NULL, LIVE(NUMBER, buffer_megabytes), "128", 1,
	  1 << 20 },
	{ "gateway.chunk_rate", NULL, "N", NULL, NEW_SESSIONS(NUMBER, chunk_rate), NULL, 0, 1000000 },
	{ "gateway.unknown_build", NULL, "pass|refuse", NULL, NEW_SESSIONS(CHOICE, unknown_build) },
	{ "gateway.malformed", NULL, "pass|kick", NULL, LIVE(CHOICE, malformed), "pass" },
	{ "gateway.reencode", "reencode", NULL, "re-encode every packet, edited or not",
	  LIVE(SWITCH, reencode) },
	{ "gateway.zstd_level", NULL, "N", NULL, RESTART(NUMBER, zstd_level), "3", -7, 19 },
	{ "gateway.recall_megabytes", NULL, "N", NULL, RESTART(NUMBER, recall_megabytes), "128", 1, 1 << 20 },
	{ "gateway.offload", NULL, NULL, NULL, RESTART(SWITCH, offload), "true" },
	{ "auth.mode", "auth", "hytale|none", "verify players, or relay the login as it is (hytale)",
	  RESTART(CHOICE, auth_mode), "hytale" },
	{ "auth.allow_open", NULL, NULL, NULL, RESTART(SWITCH, allow_open) },
	{ "auth.allow_open_backend", NULL, NULL, NULL, NEW_SESSIONS(SWITCH, allow_open_backend) },
	{ "auth.session_url", NULL, "URL", NULL, RESTART(SERVICE, session_url),
	  "https://sessions.hytale.com" },
	{ "auth.oauth_url", NULL, "URL", NULL, RESTART(SERVICE, oauth_url),
	  "https://oauth.accounts.hytale.com" },
	{ "auth.account_url", NULL, "URL", NULL, RESTART(SERVICE, account_url),
	  "https://account-data.hytale.com" },
	{ "auth.discovery_url", NULL, "URL", NULL, RESTART(SERVICE, discovery_url),
	  "https://server-discovery.hytale.com" },
	{ "auth.max_logins", NULL, "N", NULL, LIVE(NUMBER, max_logins), "512", 1, 100000 },
	{ "auth.max_logins_per_address", NULL, "N", NULL, LIVE(NUMBER, max_logins_per_address), "16", 1,
	  100000 },
	{ "log.level", "log-level", "error|warning|info|debug", "the least severe that is logged (info)",
	  LIVE(CHOICE, log_level), "info" },
	{ "log.format", NULL, "text|json", NULL, LIVE(CHOICE, log_format), "text" },
	{ "audit.file", NULL, "FILE", NULL, RESTART(PATH, audit_file) },
	{ "audit.max_megabytes", NULL, "N", NULL, RESTART(NUMBER, audit_megabytes), "64", 1, 1 << 20 },
	{ "audit.max_files", NULL, "N", NULL, RESTART(NUMBER, audit_files), "16", 2, 10000 },
	{ "state.database", NULL, "URL", NULL, RESTART(TEXT, database) },
	{ "history.days", NULL, "N", NULL, LIVE(NUMBER, history_days), "30", 0, 36500 },
	{ "history.max_megabytes", NULL, "N", NULL, LIVE(NUMBER, history_megabytes), "1024", 1, 1 << 20 },
	{ "notify.webhook", NULL, "URL", NULL, LIVE(TEXT, webhook) },
	{ "record.file", "record", "FILE", "record everyone into this pcapng file", LIVE(PATH, record_file) },
	{ "record.dir", NULL, "DIR", NULL, LIVE(PATH, record_dir) },
	{ "record.max_megabytes", NULL, "N", NULL, LIVE(NUMBER, record_megabytes), "256", 1, 1 << 20 },
	{ "record.max_files", NULL, "N", NULL, LIVE(NUMBER, record_files), "8", 1, 10000 },
	{ "record.flight_megabytes", NULL, "N", NULL, LIVE(NUMBER, flight_megabytes), NULL, 0, 1 << 20 },
	{ "record.flight_seconds", NULL, "N", NULL, LIVE(NUMBER, flight_seconds), "60", 1, 3600 },
	{ "record.dump_on_warning", NULL, NULL, NULL, LIVE(SWITCH, dump_on_warning) },
	{ "record.voice", NULL, NULL, NULL, LIVE(SWITCH, record_voice) },
	{ "store.max_entities", NULL, "N", NULL, LIVE(NUMBER, max_entities), "16384", 2, 1 << 20 },
	{ "store.max_sections", NULL, "N", NULL, LIVE(NUMBER, max_sections), "65536", 1, 1 << 22 },
	{ "store.max_megabytes", NULL, "N", NULL, LIVE(NUMBER, store_megabytes), "512", 1, 1 << 20 },
	{ "plugins.load", "plugin", "FILE", "a .so or .lua file, run after the rules; repeatable",
	  LIVE(PATHS, plugins) },
	{ "chat.speech_commands", NULL, "NAMES", NULL, LIVE(TEXT, commands.speech), HG_SPEECH_COMMANDS },
	{ "chat.secret_commands", NULL, "NAMES", NULL, LIVE(TEXT, commands.secret), HG_SECRET_COMMANDS },
	{ "record.keylog", "keylog", "FILE", "append TLS secrets, with which a capture can be decrypted",
	  LIVE(PATH, keylog) },
	{ 0 },
};

static const char *default_state_dir(struct hg_arena *arena)
{
	const char *state = getenv("XDG_STATE_HOME"), *home = getenv("HOME");

	if (!(state && state[0]) && !home)
		return NULL;

	char *path =
		state && state[0] ? hg_format("%s/hygate", state) : hg_format("%s/.local/state/hygate", home);
	const char *kept = hg_arena_dup(arena, hg_span_of(path));

	free(path);
	return kept;
}

void hg_config_init(struct hg_config *config)
{
	*config = (struct hg_config){
		.workers = HG_MIN(uv_available_parallelism(), MAX_WORKERS),
		.max_connections_per_address = -1,
		.chunk_rate = -1,
		.flight_megabytes = -1,
		.unknown_build = HG_UNKNOWN_BY_AUTH_MODE,
	};
	config->state_dir = default_state_dir(&config->arena);
	for (const struct hg_config_key *key = hg_config_keys; key->name; key++) {
		struct hg_error err;
		bool ok = !key->initial || hg_config_assign(config, key, key->initial, NULL, &err);

		assert(ok);
	}
	config->source++;
}

void hg_config_fini(struct hg_config *config)
{
	hg_arena_fini(&config->arena);
}

const struct hg_config_key *hg_config_key(const char *name, struct hg_error *err)
{
	struct hg_nearest nearest = { .wrong = hg_span_of(name) };
	const char *dot = strchr(name, '.'), *misplaced = NULL;

	for (const struct hg_config_key *key = hg_config_keys; key->name; key++) {
		if (!strcasecmp(key->name, name))
			return key;
		hg_nearest_offer(&nearest, key->name);
		if (!strcasecmp(strchr(key->name, '.') + 1, dot ? dot + 1 : name))
			misplaced = key->name;
	}
	if (misplaced)
		nearest.best = misplaced;
	hg_error_set(err, "no key named \"%s\"%s", name, hg_nearest_hint(&nearest));
	return NULL;
}

bool hg_config_key_is_repeatable(const struct hg_config_key *key)
{
	return key->kind == URLS || key->kind == PATHS;
}

/* The value's place among names that stand between bars, or -1. */
static int choose(const char *names, const char *value)
{
	struct hg_span rest = hg_span_of(names), name;

	for (int i = 0; hg_text_split(&rest, '|', &name); i++)
		if (hg_span_is_like(name, value))
			return i;
	return -1;
}

static const char *keep(struct hg_config *config, const char *value)
{
	return value[0] ? hg_arena_dup(&config->arena, hg_span_of(value)) : NULL;
}

static bool add_item(struct hg_config *config, struct hg_config_list *list, const char *item,
		     struct hg_error *err)
{
	if (list->source != config->source)
		*list = (struct hg_config_list){ .source = config->source };
	if (list->count == HG_CONFIG_LIST_ITEMS)
		return hg_fail(err, "more than %d values", HG_CONFIG_LIST_ITEMS);
	if (item)
		list->items[list->count++] = item;
	return true;
}

static bool assign(struct hg_config *config, const struct hg_config_key *key, const char *value,
		   struct hg_error *err)
{
	void *place = (char *)config + key->offset;
	struct hg_url url;
	int choice;

	if ((key->kind == URL || key->kind == URLS) && !hg_url_parse(value, &url, err))
		return false;
	if (key->kind == SERVICE && !hg_http_check_url(value, err))
		return false;
	switch ((enum kind)key->kind) {
	case TEXT:
	case SERVICE:
	case URL:
	case PATH:
		*(const char **)place = keep(config, value);
		return true;
	case URLS:
	case PATHS:
		return add_item(config, place, keep(config, value), err);
	case NUMBER:
		return hg_text_to_int(value, key->min, key->max, place) ||
		       hg_fail(err, "expected a whole number from %" PRId64 " to %" PRId64 ", not \"%s\"",
			       key->min, key->max, value);
	case SWITCH:
		choice = choose("false|true", value);
		*(bool *)place = choice == 1;
		return choice >= 0 || hg_fail(err, "expected true or false, not \"%s\"", value);
	case CHOICE:
		choice = choose(key->value, value);
		*(int *)place = HG_MAX(choice, 0);
		return choice >= 0 || hg_fail(err, "expected one of %s, not \"%s\"", key->value, value);
	}
	return false;
}

bool hg_config_assign(struct hg_config *config, const struct hg_config_key *key, const char *value,
		      const char *file, struct hg_error *err)
{
	bool is_path = (key->kind == PATH || key->kind == PATHS) && value[0];
	char *whole = is_path ? hg_path_typed(file, value, err) : hg_strdup(value);
	bool ok = whole && assign(config, key, whole, err);

	free(whole);
	return ok || hg_fail_in(err, "%s", key->name);
}

bool hg_config_is_setting(const char *name)
{
	return !strncasecmp(name, "plugin.", strlen("plugin.")) && strchr(name + strlen("plugin."), '.');
}

static bool add_setting(struct hg_config *config, const char *name, const char *value, struct hg_error *err)
{
	char *plugin = hg_arena_dup(&config->arena, hg_span_of(strchr(name, '.') + 1)),
	     *key = strchr(plugin, '.');
	struct hg_plugin_setting *setting = config->settings, *end = setting + config->setting_count;

	*key++ = 0;
	while (setting < end &&
	       (strcasecmp(setting->plugin, plugin) != 0 || strcasecmp(setting->key, key) != 0))
		setting++;
	if (setting == config->settings + HG_CONFIG_SETTINGS)
		return hg_fail(err, "plugins have %d settings at most", HG_CONFIG_SETTINGS);
	*setting = (struct hg_plugin_setting){ plugin, key, hg_arena_dup(&config->arena, hg_span_of(value)) };
	config->setting_count += setting == end;
	return true;
}

bool hg_config_set(struct hg_config *config, const char *key, const char *value, struct hg_error *err)
{
	if (hg_config_is_setting(key))
		return add_setting(config, key, value, err);
	if (hg_config_is_backend_key(key))
		return hg_config_set_backend_key(config, key, value, err);

	const struct hg_config_key *found = hg_config_key(key, err);

	return found && hg_config_assign(config, found, value, NULL, err);
}

static void check_self_dial(const struct hg_url *backend, const char *key, const struct hg_url *listener,
			    const union hg_address *bound, struct hg_problems *problems)
{
	char texts[2][HG_URL_TEXT_BYTES];

	if (hg_backend_is_listener(backend, listener->scheme, bound))
		hg_problem(problems,
			   "the backend %s is the gateway's own listener %s, so the gateway would relay to "
			   "itself; "
			   "run the server on a port other than %u, and name that port in %s",
			   hg_url_format(backend, texts[0]), hg_url_format(listener, texts[1]),
			   listener->port, key);
}

static void check_listener(const struct hg_config *config, const char *text, struct hg_problems *problems)
{
	union hg_address address;
	struct hg_error err;
	struct hg_url url, backend;

	if (!hg_url_parse(text, &url, &err) || !hg_url_resolve(&url, &address, &err)) {
		hg_problem(problems, "gateway.listen: %s", err.text);
		return;
	}
	if (config->backend && hg_url_parse(config->backend, &backend, &err))
		check_self_dial(&backend, "gateway.backend", &url, &address, problems);
	for (size_t i = 0; i < config->backend_count; i++)
		if (config->backends[i].url.host[0])
			check_self_dial(&config->backends[i].url, "its url", &url, &address, problems);
	if (config->auth_mode == HG_AUTH_HYTALE && url.scheme == HG_TCP)
		hg_problem(
			problems,
			"players cannot be verified on %s, which has no certificate to bind their token to; "
			"listen on quic:// or tls://, or use --auth none",
			text);
	else if (config->auth_mode == HG_AUTH_NONE && !config->allow_open &&
		 !hg_address_is_loopback(&address))
		hg_problem(problems,
			   "with --auth none, anyone who reaches %s can be any player; listen on 127.0.0.1, "
			   "or set "
			   "auth.allow_open=true if you mean it",
			   text);
}

/* The URL is a secret, so the problem does not quote it. It may have a query. */
static void check_webhook(const char *url, struct hg_problems *problems)
{
	char *base = hg_span_dup(hg_span(url, strcspn(url, "?")));
	struct hg_error ignored;

	if (!hg_http_check_url(base, &ignored) || strpbrk(url, " \t"))
		hg_problem(problems,
			   "notify.webhook: expected the URL as Discord gives it, which starts with "
			   "https://; http:// is for loopback only");
	free(base);
}

/* The token is a secret, so no problem quotes it. */
static void check_discovery(const struct hg_config *config, struct hg_problems *problems)
{
	struct hg_span token = hg_span_of(config->discovery_token);

	if (hg_utf8_valid_bytes(token) != token.len)
		hg_problem(problems, "gateway.discovery_token: expected UTF-8 text");
	if (config->auth_mode == HG_AUTH_NONE)
		hg_problem(problems,
			   "gateway.discovery_token: the heartbeat needs the gateway's own session, "
			   "and with --auth none there is none");
}

void hg_config_check(const struct hg_config *config, struct hg_problems *problems)
{
	if (config->discovery_token)
		check_discovery(config, problems);
	struct hg_trusted_proxies proxies;
	struct hg_error why;

	if (!hg_trusted_proxies_parse(config->trusted_proxies, &proxies, &why))
		hg_problem(problems, "gateway.trusted_proxies: %s", why.text);
	if (config->webhook)
		check_webhook(config->webhook, problems);
	if (!config->backend && !config->backend_count)
		hg_problem(problems,
			   "no server to relay to; give --backend quic://HOST:PORT, or set gateway.backend");
	for (size_t i = 0; i < config->listen.count; i++)
		check_listener(config, config->listen.items[i], problems);
}
