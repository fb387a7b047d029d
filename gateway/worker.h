/* A worker, and what all workers share. For the gateway's own files. */
#pragma once

#include <stdatomic.h>
#include <sys/queue.h>

#include "filters/plugin/host.h"
#include "filters/rules/rules.h"
#include "filters/tracker.h"
#include "gateway/auth/authority.h"
#include "gateway/gateway.h"
#include "gateway/keylog.h"
#include "gateway/roster.h"
#include "gateway/thread.h"
#include "gateway/transport/net.h"

/* Workers only read this, but for what is atomic or has a lock. */
struct hg_gateway {
	const struct hg_config *config;
	struct hg_gateway_extras extras;
	struct hg_url backend;
	struct hg_catalog *catalog;
	struct hg_rules *rules; /* workers reach them only through their enforcers */
	struct hg_plugins *plugins;
	struct hg_certificate *certificate;
	struct hg_keylog_writer *keylog; /* or NULL */
	struct hg_auth_options auth;
	struct hg_authority *authority; /* NULL with --auth none */
	struct hg_listener *listeners[HG_CONFIG_LIST_ITEMS];
	size_t listener_count;
	struct hg_worker *workers;
	size_t worker_count;

	atomic_uint_fast64_t last_conn_id;
	atomic_size_t plugin_messages, plugin_message_bytes; /* under way between workers */
	atomic_bool stopping;
	struct hg_once *once;
	struct hg_roster *roster;
};

struct hg_worker {
	struct hg_gateway *gateway;
	struct hg_thread *thread;
	struct hg_net *net;
	struct hg_inspector *inspector;
	struct hg_enforcer *enforcer;
	struct hg_tracker *tracker;
	LIST_HEAD(, hg_session) sessions;

	struct hg_plugin_host *plugins;
	struct hg_plugin_outside outside;
	uv_timer_t plugin_timer;
};

/* From the gateway's thread, in this order, each for all workers before the next. Each waits for the worker.
 */
bool hg_worker_init(struct hg_worker *worker, struct hg_gateway *gateway, struct hg_error *err);
void hg_worker_start(struct hg_worker *worker, struct hg_problems *problems);
/* Takes up the gateway's present rules and scripts. */
void hg_worker_refresh(struct hg_worker *worker, struct hg_problems *problems);
/* Turns everyone away. Once all workers are stopped, none posts to another. */
void hg_worker_stop(struct hg_worker *worker);
void hg_worker_fini(struct hg_worker *worker);

/* From any thread, without waiting. The connection may be gone by then. The texts must last. */
void hg_worker_kick(struct hg_worker *worker, uint64_t conn_id, const char *reason, const char *cause);
