/* A worker, and what all workers share. For the gateway's own files. */
#pragma once

#include <pthread.h>
#include <stdatomic.h>
#include <sys/queue.h>

#include "base/thread.h"
#include "filters/plugin/host.h"
#include "filters/rules/rules.h"
#include "filters/tracker.h"
#include "gateway/auth/auth_client.h"
#include "gateway/backends/exposure.h"
#include "gateway/gateway.h"
#include "gateway/services/keylog.h"
#include "gateway/session/budget.h"
#include "gateway/session/roster.h"
#include "gateway/state/sanctions.h"
#include "net/net.h"

/* How a connection's login ended. */
enum hg_outcome {
	HG_LOGIN_JOINED,
	HG_LOGIN_ABANDONED,  /* by the player */
	HG_LOGIN_UNVERIFIED, /* its tokens, or the session service */
	HG_LOGIN_BANNED,
	HG_LOGIN_FULL, /* or draining, or too many logins at once */
	HG_LOGIN_TIMED_OUT,
	HG_LOGIN_UNKNOWN_BUILD,
	HG_LOGIN_SERVER_FAILED, /* it could not be reached, or said no */
	HG_LOGIN_REFUSED,       /* anything else, such as a rule or a bad packet */
	HG_LOGIN_OUTCOMES
};

/* Workers only read this, but for what is atomic or has a lock. */
struct hg_gateway {
	const struct hg_config *config;
	struct hg_gateway_extras extras;
	struct hg_url backend;
	char *remedy; /* for the log: how to give an unknown build a schema */
	/* For reloading, and for reading the next two. A worker asks its inspector and its enforcer instead.
	 */
	pthread_mutex_t rules_lock;
	struct hg_catalog *catalog;
	struct hg_rules *rules;
	struct hg_plugins *plugins;
	struct hg_certificate *certificate;
	struct hg_keylog_writer *keylog; /* or NULL */
	struct hg_auth_options auth;
	struct hg_auth_client *authority; /* NULL with --auth none */
	struct hg_listener *listeners[HG_CONFIG_LIST_ITEMS];
	size_t listener_count;
	struct hg_worker *workers;
	size_t worker_count;

	atomic_uint_fast64_t last_conn_id;
	atomic_size_t plugin_messages, plugin_message_bytes; /* under way between workers */
	atomic_size_t reserved_bytes;                        /* for large frames (gateway/session/budget.h) */
	atomic_bool stopping;
	struct hg_log_once *once;
	struct hg_handshake_limiter *limiter;
	struct hg_roster *roster;
	struct hg_sanctions *sanctions;
	atomic_bool draining; /* nobody new is admitted */
	int64_t started_s;    /* Unix time */
	int state_lock;       /* a descriptor, or -1 */

	/* The services' (gateway/service.h). */
	bool services_opened;
	struct hg_audit *audit;
	struct hg_control *control;
	struct hg_feed *feed;
	struct hg_metrics *metrics;
	struct hg_recorder *recorder;
	struct hg_trimmer *trimmer;
	struct hg_watchdog *watchdog; /* NULL unless systemd asks for one */
};

struct hg_worker {
	struct hg_gateway *gateway;
	struct hg_thread *thread;
	struct hg_net *net;
	struct hg_inspector *inspector;
	struct hg_enforcer *enforcer;
	struct hg_tracker *tracker;
	LIST_HEAD(, hg_session) sessions;
	struct hg_budget budget;
	struct hg_exposure exposure;

	struct hg_plugin_host *plugins;
	struct hg_plugin_outside outside;
	uv_timer_t plugin_timer;

	uint64_t accepted, logins[HG_LOGIN_OUTCOMES], findings[HG_FINDING_KINDS];
	struct hg_feed_tap *feed_tap;
	struct hg_meter *meter;
	struct hg_record_tap *record_tap;
};

/* From the gateway's thread, in this order, each for all workers before the next. Each waits for the worker.
 */
bool hg_worker_init(struct hg_worker *worker, struct hg_gateway *gateway, struct hg_error *err);
void hg_worker_start(struct hg_worker *worker, struct hg_problems *problems);
/* Takes up the gateway's present schemas, rules and scripts. */
void hg_worker_refresh(struct hg_worker *worker, struct hg_problems *problems);
/* Turns everyone away. Once all workers are stopped, none posts to another. */
void hg_worker_stop(struct hg_worker *worker);
void hg_worker_fini(struct hg_worker *worker);

/* From any thread, without waiting. The connection may be gone by then. The texts must last. */
void hg_worker_kick(struct hg_worker *worker, uint64_t conn_id, const char *reason, const char *cause);
