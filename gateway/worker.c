#include "gateway/worker.h"

#include "base/alloc.h"
#include "gateway/session.h"

struct start {
	struct hg_worker *worker;
	struct hg_error *err;
};

static enum hg_stranger stranger_policy(const struct hg_config *config)
{
	if (config->auth_mode == HG_AUTH_NONE)
		return config->unknown_build == HG_UNKNOWN_REFUSE ? HG_STRANGER_REFUSED
								  : HG_STRANGER_UNDECODED;
	return config->unknown_build == HG_UNKNOWN_PASS ? HG_STRANGER_AS_NEWEST : HG_STRANGER_REFUSED;
}

static void start(void *arg)
{
	struct hg_worker *worker = ((struct start *)arg)->worker;
	struct hg_gateway *gateway = worker->gateway;
	const struct hg_config *config = gateway->config;
	struct hg_net_options net = { .certificate = gateway->certificate, .no_offload = !config->offload };
	struct hg_inspector_options options = {
		.catalog = gateway->catalog,
		.stranger = stranger_policy(config),
		.kick_malformed = config->malformed == HG_MALFORMED_KICK,
		.reencode = config->reencode,
		.zstd_level = (int)config->zstd_level,
	};

	worker->inspector = hg_inspector_new(&options);
	hg_rules_register(gateway->rules, hg_inspector_chain(worker->inspector));
	if (gateway->extras.setup)
		gateway->extras.setup(gateway->extras.user, hg_inspector_chain(worker->inspector));

	worker->net = hg_net_new(hg_thread_loop(worker->thread), &net, ((struct start *)arg)->err);
	for (size_t i = 0; worker->net && i < gateway->listener_count; i++)
		hg_net_listen(worker->net, gateway->listeners[i], worker - gateway->workers,
			      hg_session_accept, worker);
}

bool hg_worker_start(struct hg_worker *worker, struct hg_gateway *gateway, struct hg_error *err)
{
	*worker = (struct hg_worker){ .gateway = gateway, .thread = hg_thread_new("hygate-worker", err) };
	if (worker->thread)
		hg_thread_call(worker->thread, start, &(struct start){ worker, err });
	return worker->net;
}

static void stop(void *arg)
{
	struct hg_worker *worker = arg;

	while (!LIST_EMPTY(&worker->sessions))
		hg_conn_kick(LIST_FIRST(&worker->sessions)->conn, "The server is shutting down.",
			     "the gateway stops");
	if (worker->net)
		hg_net_close(worker->net);
}

void hg_worker_stop(struct hg_worker *worker)
{
	if (worker->thread)
		hg_thread_call(worker->thread, stop, worker);
}

void hg_worker_fini(struct hg_worker *worker)
{
	if (!worker->thread)
		return;
	hg_thread_free(worker->thread);
	hg_inspector_free(worker->inspector);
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
