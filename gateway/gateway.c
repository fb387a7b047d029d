#include <errno.h>
#include <fcntl.h>
#include <sys/file.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/alloc.h"
#include "base/file.h"
#include "base/runtime/log_once.h"
#include "gateway/auth_options.h"
#include "gateway/config/schemas.h"
#include "gateway/notify.h"
#include "gateway/service.h"
#include "gateway/services/upgrade/upgrade.h"
#include "gateway/state/database/postgres.h"
#include "gateway/state/leftovers.h"
#include "gateway/state/sanctions/import.h"

static struct hg_auth_options auth_options(const struct hg_gateway *gateway)
{
	struct hg_auth_options options = hg_auth_options_of(gateway->startup);

	if (gateway->extras.session_token) {
		options.session_token = gateway->extras.session_token;
		options.identity_token = gateway->extras.identity_token;
	}
	return options;
}

static void check_credentials(const struct hg_gateway *gateway, struct hg_problems *problems)
{
	struct hg_auth_options options = auth_options(gateway);
	struct hg_error err;
	struct hg_credentials *credentials = hg_credentials_open(&options, &err);

	if (credentials)
		hg_credentials_free(credentials);
	else
		hg_problem(problems, "%s", err.text);
}

struct hg_gateway *hg_gateway_new(const struct hg_config *config, const struct hg_gateway_extras *extras,
				  struct hg_problems *problems)
{
	struct hg_gateway *gateway = HG_NEW(struct hg_gateway);
	struct hg_error err;

	gateway->startup = config;
	gateway->extras = *extras;
	gateway->state_lock = -1;
	pthread_mutex_init(&gateway->generation_lock, NULL);
	gateway->log_once = hg_log_once_new();
	gateway->limiter = hg_handshake_limiter_new();
	gateway->roster = hg_roster_new();
	gateway->health = hg_health_new();
	gateway->records = hg_records_new();
	gateway->peers = hg_peers_new(gateway->records, config->name);
	gateway->mailbox = hg_mailbox_new(gateway->records, hg_peers_self(gateway->peers)->id);
	gateway->accounts = hg_accounts_new(gateway->records);
	gateway->staff = hg_staff_new(gateway->records);
	gateway->modes = hg_modes_new(gateway->records, gateway->accounts,
				      config->auth_mode == HG_AUTH_NONE ? NULL : gateway->staff);
	gateway->budget = hg_budget_new(config->workers);
	gateway->budget->max_bytes = (size_t)config->buffer_megabytes << 20;
	gateway->generation = hg_generation_new(config, extras->rules_text, NULL, problems);
	if (config->auth_mode == HG_AUTH_HYTALE)
		check_credentials(gateway, problems);
	if (config->database && !hg_postgres_check_url(config->database, &err))
		hg_problem(problems, "state.database: %s", err.text);
	gateway->sanctions = hg_sanctions_new(gateway->records);
	if (!hg_bans_file_import(config->state_dir, NULL, &err))
		hg_problem(problems, "%s", err.text);
	gateway->plugins = hg_plugins_load(config->plugins.items, config->plugins.count, config->settings,
					   config->setting_count, problems);
	if (!problems->count) {
		hg_generation_log_warnings(gateway->generation);
		return gateway;
	}
	hg_gateway_free(gateway);
	return NULL;
}

/* The old processes' players are known only through the state, so an upgrade cannot move it. */
static bool inherit_lock(struct hg_gateway *gateway, const char *folder, struct hg_error *err)
{
	struct stat named, held;

	gateway->state_lock = hg_handover_take_fd(gateway->extras.inherited, "state", NULL);
	return (!stat(folder, &named) && !fstat(gateway->state_lock, &held) && named.st_dev == held.st_dev &&
		named.st_ino == held.st_ino) ||
	       hg_fail(err, "the state folder is now %s, and changing it takes a restart", folder);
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

static bool open_certificate(struct hg_gateway *gateway, struct hg_error *err)
{
	const char *folder = gateway->startup->state_dir;

	if (!folder) {
		gateway->certificate = hg_certificate_new(err);
	} else if (gateway->extras.inherited
			   ? inherit_lock(gateway, folder, err)
			   : hg_folder_make(folder, err) && lock_state_dir(gateway, folder, err)) {
		char *path = hg_format("%s/certificate.pem", folder);

		gateway->certificate = hg_certificate_open(path, err);
		free(path);
	}
	return gateway->certificate;
}

static bool bind_listeners(struct hg_gateway *gateway, struct hg_error *err)
{
	const struct hg_config *config = gateway->startup;

	for (size_t i = 0; i < config->listen.count; i++)
		if (!hg_url_parse(config->listen.items[i], &gateway->urls[i], err))
			return false;

	struct hg_bundle bundle;

	hg_upgrade_take_bundle(gateway->extras.inherited, &bundle);

	bool ok = hg_listeners_adopt(&bundle, gateway->urls, config->listen.count, config->workers,
				     gateway->listeners, &gateway->listener_count, err);

	hg_bundle_fini(&bundle);
	if (!ok)
		return false;
	for (size_t i = 0; i < gateway->listener_count; i++)
		gateway->urls[i] = *hg_listener_url(gateway->listeners[i]);
	return true;
}

static bool start_auth_client(struct hg_gateway *gateway, struct hg_error *err)
{
	struct hg_auth_options options = auth_options(gateway);

	if (gateway->startup->auth_mode == HG_AUTH_NONE)
		return true;
	gateway->auth = hg_auth_client_new(&options, hg_certificate_der(gateway->certificate), err);
	return gateway->auth;
}

/* Each TCP or TLS connection takes a descriptor, and the usual soft limit is 1,024. */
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
	gateway->worker_count = gateway->startup->workers;
	gateway->workers = hg_alloc(gateway->worker_count, sizeof *gateway->workers);
	for (size_t i = 0; i < gateway->worker_count; i++)
		if (!hg_worker_init(&gateway->workers[i], gateway, err))
			return false;
	return true;
}

static bool open_database(struct hg_gateway *gateway, struct hg_error *err)
{
	const char *folder = gateway->startup->state_dir;
	char *path = folder ? hg_format("%s/state.db", folder) : NULL;

	if (gateway->startup->database) {
		gateway->database =
			hg_database_connect(gateway->startup->database, folder, gateway->records, err);
		hg_peers_announce(gateway->peers);
	} else {
		gateway->database = hg_database_open(path, gateway->records, err);
	}
	gateway->tickets = hg_tickets_new(gateway->records);
	free(path);
	return gateway->database;
}

static bool open_all(struct hg_gateway *gateway, struct hg_error *err)
{
	if (!open_certificate(gateway, err))
		return false;
	hg_leftovers_clear(gateway->startup);
	gateway->admin = hg_thread_new("hygate-admin", err);
	return gateway->admin && open_database(gateway, err) && bind_listeners(gateway, err) &&
	       start_auth_client(gateway, err) && hg_services_open(gateway, err) &&
	       make_workers(gateway, err);
}

bool hg_gateway_start(struct hg_gateway *gateway, struct hg_problems *problems)
{
	char text[HG_URL_TEXT_BYTES];
	struct hg_error err;

	raise_descriptor_limit();
	if (!open_all(gateway, &err))
		hg_problem(problems, "%s", err.text);
	for (size_t i = 0; i < gateway->worker_count && !problems->count; i++)
		hg_worker_start(&gateway->workers[i], problems);
	if (!problems->count && gateway->extras.inherited &&
	    !hg_listeners_switch(gateway->listeners, gateway->listener_count, &err))
		hg_problem(problems, "%s", err.text);
	if (problems->count)
		return false;

	/* Once the control service runs, a reload may replace it. */
	struct hg_generation *first = hg_generation_hold(gateway->generation);

	gateway->started_s = time(NULL);
	hg_schemas_log(first->catalog, NULL);
	hg_services_start(gateway);
	for (size_t i = 0; i < first->backends.count; i++)
		hg_log(HG_INFO, "relaying to %s%s%s (workers: %zu, rules: %zu)",
		       hg_url_format(&first->backends.all[i].url, text),
		       first->backends.count > 1 ? " as " : "",
		       first->backends.count > 1 ? first->backends.all[i].name : "", gateway->worker_count,
		       hg_rules_count(first->rules));
	for (size_t i = 0; i < gateway->listener_count; i++)
		hg_log(HG_INFO, "listening on %s", hg_url_format(&gateway->urls[i], text));
	hg_notify_ready(hg_rules_count(first->rules), problems);
	hg_generation_release(first);
	return true;
}

void hg_gateway_free(struct hg_gateway *gateway)
{
	gateway->plugin_bus.is_closed = true;
	hg_services_stop(gateway);
	for (size_t i = 0; i < gateway->worker_count; i++)
		hg_worker_stop(&gateway->workers[i]);
	if (gateway->auth)
		hg_auth_client_free(gateway->auth);
	for (size_t i = 0; i < gateway->worker_count; i++)
		hg_worker_fini(&gateway->workers[i]);
	if (gateway->admin)
		hg_thread_free(gateway->admin);
	hg_peers_withdraw(gateway->peers);
	hg_database_close(gateway->database);
	hg_services_close(gateway);
	free(gateway->workers);
	for (size_t i = 0; i < gateway->listener_count; i++)
		hg_listener_free(gateway->listeners[i]);
	if (gateway->certificate)
		hg_certificate_free(gateway->certificate);
	hg_plugins_free(gateway->plugins);
	hg_generation_release(gateway->generation);
	pthread_mutex_destroy(&gateway->generation_lock);
	hg_log_once_free(gateway->log_once);
	hg_handshake_limiter_free(gateway->limiter);
	hg_roster_free(gateway->roster);
	hg_health_free(gateway->health);
	hg_tickets_free(gateway->tickets);
	free(gateway->budget);
	hg_sanctions_free(gateway->sanctions);
	hg_accounts_free(gateway->accounts);
	hg_modes_free(gateway->modes);
	hg_staff_free(gateway->staff);
	hg_mailbox_free(gateway->mailbox);
	hg_peers_free(gateway->peers);
	hg_records_free(gateway->records);
	if (gateway->state_lock >= 0)
		close(gateway->state_lock);
	free(gateway);
}

const struct hg_url *hg_gateway_url(const struct hg_gateway *gateway, size_t index)
{
	return &gateway->urls[index];
}

size_t hg_gateway_rule_count(const struct hg_gateway *gateway)
{
	return hg_rules_count(gateway->generation->rules);
}
