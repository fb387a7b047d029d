#include <errno.h>
#include <fcntl.h>
#include <sys/file.h>
#include <sys/resource.h>
#include <unistd.h>

#include "base/alloc.h"
#include "base/file.h"
#include "base/log_once.h"
#include "gateway/config/schema_support.h"
#include "gateway/config/schemas.h"
#include "gateway/notify.h"
#include "gateway/service.h"

static struct hg_rules *load_rules(const struct hg_gateway *gateway, const struct hg_catalog *catalog,
				   struct hg_problems *problems)
{
	const char *text = gateway->extras.rules_text, *path = gateway->config->rules;

	if (text)
		return hg_rules_parse(hg_span_of(text), "rules", catalog, problems);
	return path ? hg_rules_load(path, catalog, problems) : NULL;
}

static void warn_of_gaps(const struct hg_gateway *gateway)
{
	for (size_t i = 0; i < gateway->catalog->count; i++)
		hg_schema_support_log(gateway->catalog->schemas[i], gateway->rules);
	hg_rules_log_warnings(gateway->rules);
}

static const char *variable(const char *name)
{
	const char *value = getenv(name);

	return value && value[0] ? value : NULL;
}

static void check_credentials(struct hg_gateway *gateway, struct hg_problems *problems)
{
	const struct hg_gateway_extras *extras = &gateway->extras;
	struct hg_auth_options *auth = &gateway->auth;
	const struct hg_config *config = gateway->config;
	struct hg_error err;

	*auth = (struct hg_auth_options){
		.session_url = config->session_url,
		.oauth_url = config->oauth_url,
		.account_url = config->account_url,
		.state_dir = config->state_dir,
		.session_token = extras->session_token ? extras->session_token
						       : variable("HYTALE_SERVER_SESSION_TOKEN"),
		.identity_token = extras->session_token ? extras->identity_token
							: variable("HYTALE_SERVER_IDENTITY_TOKEN"),
	};

	struct hg_credentials *credentials = hg_credentials_open(auth, &err);

	if (credentials)
		hg_credentials_free(credentials);
	else
		hg_problem(problems, "%s", err.text);
}

static char *remedy_for(const struct hg_config *config)
{
	char *folder = hg_schemas_folder(config), *command = hg_schemas_import_command(folder);
	char *remedy = hg_format("run `%s` and reload (`hygate ctl reload`, or SIGHUP)", command);

	free(command);
	free(folder);
	return remedy;
}

struct hg_gateway *hg_gateway_new(const struct hg_config *config, const struct hg_gateway_extras *extras,
				  struct hg_problems *problems)
{
	struct hg_gateway *gateway = HG_NEW(struct hg_gateway);
	struct hg_error err;

	gateway->config = config;
	gateway->extras = *extras;
	gateway->state_lock = -1;
	pthread_mutex_init(&gateway->rules_lock, NULL);
	gateway->once = hg_log_once_new();
	gateway->limiter = hg_handshake_limiter_new();
	gateway->roster = hg_roster_new(config);
	hg_config_check(config, problems);
	if (config->auth_mode == HG_AUTH_HYTALE)
		check_credentials(gateway, problems);
	gateway->sanctions = hg_sanctions_open(config->state_dir, &err);
	if (!gateway->sanctions)
		hg_problem(problems, "%s", err.text);
	if (config->backend)
		hg_url_parse(config->backend, &gateway->backend, &err);
	gateway->remedy = remedy_for(config);
	gateway->catalog = hg_schemas_load(config, NULL, &err);
	if (gateway->catalog) {
		gateway->rules = load_rules(gateway, gateway->catalog, problems);
		gateway->plugins = hg_plugins_load(config->plugins.items, config->plugins.count,
						   config->settings, config->setting_count, problems);
	} else {
		hg_problem(problems, "%s", err.text);
	}
	if (!problems->count) {
		warn_of_gaps(gateway);
		return gateway;
	}
	hg_gateway_free(gateway);
	return NULL;
}

/* The kernel lets go of the lock however the process ends. */
static bool lock_state_dir(struct hg_gateway *gateway, const char *folder, struct hg_error *err)
{
	gateway->state_lock = open(folder, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
	if (gateway->state_lock >= 0 && !flock(gateway->state_lock, LOCK_EX | LOCK_NB))
		return true;
	if (errno == EWOULDBLOCK)
		return hg_fail(
			err,
			"another gateway is using the state folder %s; stop it, or give another --state-dir",
			folder);
	return hg_fail(err, "cannot lock the state folder %s: %s", folder, strerror(errno));
}

static bool open_services(struct hg_gateway *gateway, struct hg_error *err)
{
	for (const struct hg_service *const *service = hg_services; *service; service++)
		if ((*service)->open && !(*service)->open(gateway, err))
			return false;
	return gateway->services_opened = true;
}

static bool open_certificate(struct hg_gateway *gateway, struct hg_error *err)
{
	const char *folder = gateway->config->state_dir;

	if (!folder) {
		gateway->certificate = hg_certificate_new(err);
	} else if (hg_folder_make(folder, err) && lock_state_dir(gateway, folder, err)) {
		char *path = hg_format("%s/certificate.pem", folder);

		gateway->certificate = hg_certificate_open(path, err);
		free(path);
	}
	return gateway->certificate;
}

static bool open_keylog(struct hg_gateway *gateway, struct hg_error *err)
{
	const char *path = gateway->config->keylog;

	if (!path)
		return true;
	gateway->keylog = hg_keylog_writer_open(path, err);
	return gateway->keylog || hg_fail_in(err, "record.keylog");
}

static bool bind_listeners(struct hg_gateway *gateway, struct hg_error *err)
{
	const struct hg_config *config = gateway->config;
	struct hg_url urls[HG_CONFIG_LIST_ITEMS];

	for (size_t i = 0; i < config->listen.count; i++)
		if (!hg_url_parse(config->listen.items[i], &urls[i], err))
			return false;
	return hg_listeners_open(urls, config->listen.count, config->workers, gateway->listeners,
				 &gateway->listener_count, err);
}

static bool start_authority(struct hg_gateway *gateway, struct hg_error *err)
{
	if (gateway->config->auth_mode == HG_AUTH_NONE)
		return true;
	gateway->authority =
		hg_auth_client_new(&gateway->auth, hg_certificate_der(gateway->certificate), err);
	return gateway->authority;
}

/* Each player takes a socket to the server, and the usual soft limit is 1,024. */
static void raise_descriptor_limit(void)
{
	struct rlimit limit;

	if (!getrlimit(RLIMIT_NOFILE, &limit)) {
		limit.rlim_cur = limit.rlim_max;
		setrlimit(RLIMIT_NOFILE, &limit);
	}
}

static bool make_workers(struct hg_gateway *gateway, struct hg_error *err)
{
	gateway->worker_count = gateway->config->workers;
	gateway->workers = hg_alloc(gateway->worker_count, sizeof *gateway->workers);
	for (size_t i = 0; i < gateway->worker_count; i++)
		if (!hg_worker_init(&gateway->workers[i], gateway, err))
			return false;
	return true;
}

bool hg_gateway_start(struct hg_gateway *gateway, struct hg_problems *problems)
{
	char text[HG_URL_TEXT_BYTES];
	struct hg_error err;

	raise_descriptor_limit();
	if (!open_certificate(gateway, &err) || !bind_listeners(gateway, &err) ||
	    !open_keylog(gateway, &err) || !start_authority(gateway, &err) || !open_services(gateway, &err) ||
	    !make_workers(gateway, &err))
		hg_problem(problems, "%s", err.text);
	for (size_t i = 0; i < gateway->worker_count && !problems->count; i++)
		hg_worker_start(&gateway->workers[i], problems);
	if (problems->count)
		return false;

	gateway->started_s = time(NULL);
	hg_schemas_log(gateway->catalog, NULL);
	HG_EACH_SERVICE(start, gateway);
	hg_log(HG_INFO, "relaying to %s (workers: %zu, rules: %zu)", hg_url_format(&gateway->backend, text),
	       gateway->worker_count, hg_gateway_rule_count(gateway));
	for (size_t i = 0; i < gateway->listener_count; i++)
		hg_log(HG_INFO, "listening on %s", hg_url_format(hg_gateway_url(gateway, i), text));
	hg_notify_ready(hg_gateway_rule_count(gateway), problems);
	return true;
}

static bool offers_the_same(const struct hg_catalog *one, const struct hg_catalog *other)
{
	return one->count == other->count &&
	       !memcmp(one->schemas, other->schemas, one->count * sizeof *one->schemas);
}

static void refresh_workers(struct hg_gateway *gateway, struct hg_problems *problems)
{
	struct hg_problems repeats = { 0 };

	hg_plugins_reload(gateway->plugins, gateway->config->plugins.items, gateway->config->plugins.count,
			  gateway->config->settings, gateway->config->setting_count, problems);
	for (size_t i = 0; i < gateway->worker_count; i++)
		hg_worker_refresh(&gateway->workers[i], problems->count && i ? &repeats : problems);
	hg_problems_fini(&repeats);
}

/* Schemas and rules change together or not at all: the old rules are not bound to a new schema, whose players
 * would go unfiltered. */
static void reload_with(struct hg_gateway *gateway, struct hg_catalog *catalog, struct hg_problems *problems)
{
	size_t problems_before = problems->count;
	struct hg_rules *old_rules = gateway->rules, *rules = load_rules(gateway, catalog, problems);
	struct hg_catalog *old_catalog = gateway->catalog;

	if (problems->count > problems_before) {
		if (!offers_the_same(catalog, old_catalog))
			hg_problem(problems, "the changes in the schema folder wait until the rules load");
		hg_catalog_free_beside(catalog, old_catalog);
		refresh_workers(gateway, problems);
		return;
	}
	gateway->catalog = catalog;
	gateway->rules = rules;
	refresh_workers(gateway, problems);
	hg_schemas_log(catalog, old_catalog);
	warn_of_gaps(gateway);
	hg_rules_free(old_rules);
	hg_catalog_free_beside(old_catalog, catalog);
}

void hg_gateway_reload(struct hg_gateway *gateway, struct hg_problems *problems)
{
	struct hg_error err;

	pthread_mutex_lock(&gateway->rules_lock);
	hg_notify_reloading();

	struct hg_catalog *catalog = hg_schemas_load(gateway->config, gateway->catalog, &err);

	if (catalog)
		reload_with(gateway, catalog, problems);
	else
		hg_problem(problems, "%s; nothing was reloaded", err.text);
	hg_notify_ready(hg_rules_count(gateway->rules), problems);
	pthread_mutex_unlock(&gateway->rules_lock);
}

void hg_gateway_free(struct hg_gateway *gateway)
{
	gateway->stopping = true;
	if (gateway->services_opened)
		HG_EACH_SERVICE(stop, gateway);
	for (size_t i = 0; i < gateway->worker_count; i++)
		hg_worker_stop(&gateway->workers[i]);
	if (gateway->authority)
		hg_auth_client_free(gateway->authority);
	for (size_t i = 0; i < gateway->worker_count; i++)
		hg_worker_fini(&gateway->workers[i]);
	HG_EACH_SERVICE(close, gateway);
	free(gateway->workers);
	hg_keylog_writer_close(gateway->keylog);
	for (size_t i = 0; i < gateway->listener_count; i++)
		hg_listener_free(gateway->listeners[i]);
	if (gateway->certificate)
		hg_certificate_free(gateway->certificate);
	hg_rules_free(gateway->rules);
	hg_plugins_free(gateway->plugins);
	hg_catalog_free(gateway->catalog);
	free(gateway->remedy);
	hg_log_once_free(gateway->once);
	hg_handshake_limiter_free(gateway->limiter);
	hg_roster_free(gateway->roster);
	hg_sanctions_free(gateway->sanctions);
	pthread_mutex_destroy(&gateway->rules_lock);
	if (gateway->state_lock >= 0)
		close(gateway->state_lock);
	free(gateway);
}

const struct hg_url *hg_gateway_url(const struct hg_gateway *gateway, size_t index)
{
	return hg_listener_url(gateway->listeners[index]);
}

size_t hg_gateway_rule_count(struct hg_gateway *gateway)
{
	pthread_mutex_lock(&gateway->rules_lock);

	size_t count = hg_rules_count(gateway->rules);

	pthread_mutex_unlock(&gateway->rules_lock);
	return count;
}
