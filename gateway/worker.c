#include "gateway/worker.h"

#include "base/clock.h"
#include "gateway/service.h"
#include "gateway/services/keylog.h"
#include "gateway/services/lists/lists.h"
#include "gateway/session/session_log.h"

struct job {
	struct hg_worker *worker;
	struct hg_problems *problems;
};

static uint64_t now_ms(void *worker)
{
	(void)worker;
	return hg_steady_us() / 1000;
}

static void on_alarm(uv_timer_t *alarm)
{
	hg_timers_run(&((struct hg_worker *)alarm->data)->timers);
}

/* Never 0, which would let a timer that sets itself again keep the loop from its sockets. */
static void wake_after(void *user, uint64_t ms)
{
	uv_timer_t *alarm = &((struct hg_worker *)user)->alarm;

	uv_update_time(alarm->loop);
	uv_timer_start(alarm, on_alarm, HG_MAX(ms, 1), 0);
}

static void on_finding(void *user, struct hg_conn *conn, const struct hg_finding *finding)
{
	struct hg_worker *worker = user;

	worker->findings[finding->kind]++;
	hg_session_log_finding(worker->gateway->log_once, conn, finding);
	if (hg_finding_is_warning(finding->kind))
		hg_services_incident(worker, conn, hg_finding_name(finding->kind), false);
}

static void on_dump(void *worker, struct hg_conn *conn, const char *why)
{
	hg_services_incident(worker, conn, why, true);
}

static struct hg_inspector_options inspector_options(const struct hg_generation *generation)
{
	const struct hg_config *config = &generation->config;
	bool verifies = config->auth_mode != HG_AUTH_NONE;

	return (struct hg_inspector_options){
		.catalog = generation->catalog,
		.refuse_unknown_build = config->unknown_build == HG_UNKNOWN_REFUSE ||
					(verifies && config->unknown_build != HG_UNKNOWN_PASS),
		/* A login that the gateway answers itself cannot be relayed undecoded. */
		.guess = verifies ? hg_catalog_newest(generation->catalog) : NULL,
		.remedy = generation->remedy,
		.verifies = verifies,
		.kick_malformed = config->malformed == HG_MALFORMED_KICK,
		.packets_per_s = config->packets_per_s,
		.records_voice = config->record_voice,
		.reencode = config->reencode,
		.zstd_level = (int)config->zstd_level,
		.memo_bytes = ((size_t)config->recall_megabytes << 20) / config->workers,
		.commands = config->commands,
	};
}

static struct hg_shadow_limits shadow_limits(const struct hg_config *config)
{
	return (struct hg_shadow_limits){ config->max_entities, config->max_sections,
					  (size_t)config->store_megabytes << 20 };
}

static void trust_proxies(struct hg_worker *worker)
{
	struct hg_trusted_proxies proxies;
	struct hg_error err;

	if (hg_trusted_proxies_parse(worker->sessions.generation->config.trusted_proxies, &proxies, &err))
		hg_net_trust(worker->net, &proxies);
}

static bool open_net(struct hg_worker *worker, struct hg_error *err)
{
	struct hg_gateway *gateway = worker->gateway;
	size_t index = worker - gateway->workers;
	struct hg_net_options options = {
		.certificate = gateway->certificate,
		.no_offload = !gateway->startup->offload,
		.is_gateway = true,
		.secrets = hg_keylog_service_secrets(hg_service_state(gateway, &hg_keylog_service)),
		.limiter = gateway->limiter,
	};

	worker->net = hg_net_new(hg_thread_loop(worker->thread), &options, err);
	if (!worker->net)
		return false;
	trust_proxies(worker);
	worker->sessions.dialer = (struct hg_dialer){
		.net = worker->net,
		.timers = &worker->timers,
		.codec = hg_codec_new(HG_DEFAULT_ZSTD_LEVEL),
		.exposure = { .own = gateway->urls, .own_count = gateway->listener_count },
	};
	worker->sessions.prober = (struct hg_prober){
		.dialer = &worker->sessions.dialer,
		.health = gateway->health,
		.generation = &worker->sessions.generation,
	};
	if (!index)
		hg_prober_start(&worker->sessions.prober);
	worker->sessions.budget = hg_budget_start(gateway->budget, index, worker->net, &worker->timers);
	for (size_t i = 0; i < gateway->listener_count; i++)
		hg_net_listen(worker->net, gateway->listeners[i], index, hg_session_accept,
			      &worker->sessions);
	hg_net_offer_strays(worker->net, hg_lists_answer, hg_service_part(worker, &hg_lists_service));
	return true;
}

static void start(void *arg)
{
	struct hg_worker *worker = ((struct job *)arg)->worker;
	struct hg_problems *problems = ((struct job *)arg)->problems;
	struct hg_gateway *gateway = worker->gateway;
	struct hg_generation *generation = hg_generation_hold(gateway->generation);
	struct hg_inspector_options options = inspector_options(generation);
	struct hg_shadow_limits limits = shadow_limits(&generation->config);
	struct hg_error err;

	worker->timers = (struct hg_timers){ .now_ms = now_ms, .wake_after = wake_after, .user = worker };
	hg_timers_init(&worker->timers);
	uv_timer_init(hg_thread_loop(worker->thread), &worker->alarm);
	worker->alarm.data = worker;
	worker->inspector = hg_inspector_new(&options);
	hg_offload_start(&worker->offload, worker->inspector);
	worker->sessions = (struct hg_sessions){
		.generation = generation,
		.inspector = worker->inspector,
		.timers = &worker->timers,
		.thread = worker->thread,
		.auth = gateway->auth,
		.roster = gateway->roster,
		.sanctions = gateway->sanctions,
		.modes = gateway->modes,
		.staff = gateway->staff,
		.peers = gateway->peers,
		.health = gateway->health,
		.tickets = gateway->tickets,
		.log_once = gateway->log_once,
		.dump = on_dump,
		.user = worker,
	};
	worker->tracker = hg_tracker_new(worker->inspector, &limits, on_finding, worker);
	hg_services_attach(worker);
	worker->enforcer = hg_enforcer_new(worker->inspector);
	hg_enforcer_use(worker->enforcer, generation->rules);
	hg_plugin_port_open(worker, problems);
	if (gateway->extras.setup)
		gateway->extras.setup(gateway->extras.user, hg_inspector_chain(worker->inspector));
	if (!problems->count && !open_net(worker, &err))
		hg_problem(problems, "%s", err.text);
}

bool hg_worker_init(struct hg_worker *worker, struct hg_gateway *gateway, struct hg_error *err)
{
	*worker = (struct hg_worker){ .gateway = gateway, .thread = hg_thread_new("hygate-worker", err) };
	return worker->thread && hg_offload_init(&worker->offload, worker->thread, err);
}

void hg_worker_start(struct hg_worker *worker, struct hg_problems *problems)
{
	hg_thread_call(worker->thread, start, &(struct job){ worker, problems });
}

static void refresh(void *arg)
{
	struct hg_worker *worker = ((struct job *)arg)->worker;
	struct hg_generation *generation = hg_generation_hold(worker->gateway->generation);
	struct hg_inspector_options options = inspector_options(generation);
	struct hg_shadow_limits limits = shadow_limits(&generation->config);

	hg_inspector_configure(worker->inspector, &options);
	hg_tracker_limit(worker->tracker, &limits);
	hg_enforcer_use(worker->enforcer, generation->rules);
	hg_generation_release(worker->sessions.generation);
	worker->sessions.generation = generation;
	trust_proxies(worker);
	hg_plugin_host_refresh(worker->plugins.host, ((struct job *)arg)->problems);
}

void hg_worker_refresh(struct hg_worker *worker, struct hg_problems *problems)
{
	hg_thread_call(worker->thread, refresh, &(struct job){ worker, problems });
}

static void stop(void *arg)
{
	struct hg_worker *worker = arg;

	hg_offload_stop(&worker->offload);
	if (!worker->net)
		return;
	for (struct hg_session *session; (session = hg_sessions_next(&worker->sessions, NULL));)
		hg_conn_kick(hg_session_conn(session), "The server is shutting down.", "the gateway stops");
	hg_prober_stop(&worker->sessions.prober);
	hg_budget_stop(worker->sessions.budget);
	hg_net_close(worker->net);
}

void hg_worker_stop(struct hg_worker *worker)
{
	if (worker->thread)
		hg_thread_call(worker->thread, stop, worker);
}

static void finish(void *arg)
{
	struct hg_worker *worker = arg;

	/* Sessions and upstreams that have ended are freed by their timers. */
	do
		hg_timers_run(&worker->timers);
	while (hg_inspector_next(worker->inspector, NULL));
	hg_plugin_port_close(worker);
	hg_services_detach(worker);
	uv_close((uv_handle_t *)&worker->alarm, NULL);
	hg_enforcer_free(worker->enforcer);
	hg_tracker_free(worker->tracker);
	hg_inspector_free(worker->inspector);
	if (worker->sessions.dialer.codec)
		hg_codec_free(worker->sessions.dialer.codec);
	hg_generation_release(worker->sessions.generation);
}

void hg_worker_fini(struct hg_worker *worker)
{
	hg_offload_fini(&worker->offload);
	if (worker->inspector)
		hg_thread_call(worker->thread, finish, worker);
	if (worker->thread)
		hg_thread_free(worker->thread);
}
