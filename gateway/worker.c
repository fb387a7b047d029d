#include "gateway/worker.h"

#include "base/alloc.h"
#include "gateway/plugin_port.h"
#include "gateway/service.h"
#include "gateway/services/mute.h"
#include "gateway/session/session.h"
#include "gateway/session/session_log.h"

struct errand {
	struct hg_worker *worker;
	struct hg_problems *problems;
};

static void on_finding(void *user, struct hg_conn *conn, const struct hg_finding *finding)
{
	struct hg_worker *worker = user;

	worker->findings[finding->kind]++;
	hg_remark_finding(worker->gateway->once, conn, finding);
	if (hg_finding_is_warning(finding->kind))
		HG_EACH_SERVICE(incident, worker, conn, hg_finding_name(finding->kind), false);
}

/* A login that the gateway answers itself cannot be relayed undecoded. */
static const struct hg_schema *guess_of(const struct hg_gateway *gateway)
{
	return gateway->config->auth_mode == HG_AUTH_NONE ? NULL : hg_catalog_newest(gateway->catalog);
}

static void start(void *arg)
{
	struct hg_worker *worker = ((struct errand *)arg)->worker;
	struct hg_problems *problems = ((struct errand *)arg)->problems;
	struct hg_gateway *gateway = worker->gateway;
	const struct hg_config *config = gateway->config;
	struct hg_net_options net = {
		.certificate = gateway->certificate,
		.no_offload = !config->offload,
		.slices = true,
		.secrets = hg_keylog_writer_secrets(gateway->keylog),
		.limiter = gateway->limiter,
	};
	bool verifies = config->auth_mode != HG_AUTH_NONE;
	struct hg_inspector_options options = {
		.catalog = gateway->catalog,
		.refuse_unknown_build = config->unknown_build == HG_UNKNOWN_REFUSE ||
					(verifies && config->unknown_build != HG_UNKNOWN_PASS),
		.guess = guess_of(gateway),
		.remedy = gateway->remedy,
		.verifies = verifies,
		.kick_malformed = config->malformed == HG_MALFORMED_KICK,
		.packets_per_s = config->packets_per_s,
		.reencode = config->reencode,
		.zstd_level = (int)config->zstd_level,
		.memo_bytes = ((size_t)gateway->config->recall_megabytes << 20) / gateway->worker_count,
		.commands = config->commands,
	};
	struct hg_shadow_limits limits = { config->max_entities, config->max_sections,
					   (size_t)config->store_megabytes << 20 };
	struct hg_error err;

	worker->inspector = hg_inspector_new(&options);
	worker->tracker = hg_tracker_new(worker->inspector, &limits, on_finding, worker);
	hg_mute_register(worker);
	HG_EACH_SERVICE(attach, worker);
	worker->enforcer = hg_enforcer_new(worker->inspector);
	hg_enforcer_use(worker->enforcer, gateway->rules);
	hg_plugin_port_open(worker, problems);
	if (gateway->extras.setup)
		gateway->extras.setup(gateway->extras.user, hg_inspector_chain(worker->inspector));

	if (problems->count)
		return;
	worker->net = hg_net_new(hg_thread_loop(worker->thread), &net, &err);
	if (worker->net)
		hg_budget_start(worker);
	else
		hg_problem(problems, "%s", err.text);
	for (size_t i = 0; worker->net && i < gateway->listener_count; i++)
		hg_net_listen(worker->net, gateway->listeners[i], worker - gateway->workers,
			      hg_session_accept, worker);
}

bool hg_worker_init(struct hg_worker *worker, struct hg_gateway *gateway, struct hg_error *err)
{
	*worker = (struct hg_worker){ .gateway = gateway, .thread = hg_thread_new("hygate-worker", err) };
	return worker->thread;
}

void hg_worker_start(struct hg_worker *worker, struct hg_problems *problems)
{
	hg_thread_call(worker->thread, start, &(struct errand){ worker, problems });
}

static void refresh(void *arg)
{
	struct errand *errand = arg;
	const struct hg_gateway *gateway = errand->worker->gateway;

	struct hg_inspector_options options = *hg_inspector_options(errand->worker->inspector);

	options.catalog = gateway->catalog;
	options.guess = guess_of(gateway);
	hg_inspector_configure(errand->worker->inspector, &options);
	hg_enforcer_use(errand->worker->enforcer, gateway->rules);
	hg_plugin_host_refresh(errand->worker->plugins, errand->problems);
}

void hg_worker_refresh(struct hg_worker *worker, struct hg_problems *problems)
{
	hg_thread_call(worker->thread, refresh, &(struct errand){ worker, problems });
}

static void stop(void *arg)
{
	struct hg_worker *worker = arg;

	while (!LIST_EMPTY(&worker->sessions))
		hg_conn_kick(LIST_FIRST(&worker->sessions)->conn, "The server is shutting down.",
			     "the gateway stops");
	if (!worker->net)
		return;
	hg_budget_stop(worker);
	hg_net_close(worker->net);
}

void hg_worker_stop(struct hg_worker *worker)
{
	if (worker->thread)
		hg_thread_call(worker->thread, stop, worker);
}

/* Sessions free their connections a turn of the loop after they end, so this may have to be tried again. */
static void finish(void *arg)
{
	struct hg_worker *worker = arg;

	if (hg_inspector_next(worker->inspector, NULL))
		return;
	hg_plugin_port_close(worker);
	HG_EACH_SERVICE(detach, worker);
	hg_enforcer_free(worker->enforcer);
	hg_tracker_free(worker->tracker);
	hg_inspector_free(worker->inspector);
	worker->inspector = NULL;
}

void hg_worker_fini(struct hg_worker *worker)
{
	while (worker->inspector)
		hg_thread_call(worker->thread, finish, worker);
	if (worker->thread)
		hg_thread_free(worker->thread);
}

struct kick {
	struct hg_worker *worker;
	uint64_t conn_id;
	const char *reason, *cause;
};

static void kick(void *arg)
{
	struct kick *job = arg;
	struct hg_session *session = LIST_FIRST(&job->worker->sessions);

	while (session && session->conn->id != job->conn_id)
		session = LIST_NEXT(session, entry);
	if (session)
		hg_conn_kick(session->conn, job->reason, "%s", job->cause);
	free(job);
}

void hg_worker_kick(struct hg_worker *worker, uint64_t conn_id, const char *reason, const char *cause)
{
	struct kick *job = HG_NEW(struct kick);

	*job = (struct kick){ worker, conn_id, reason, cause };
	hg_thread_post(worker->thread, kick, job);
}
