/* A worker, and what all workers share. For the gateway's own files and its services. */
#pragma once

#include <pthread.h>
#include <stdatomic.h>

#include "filters/plugin/host.h"
#include "filters/tracker.h"
#include "gateway/gateway.h"
#include "gateway/offload.h"
#include "gateway/plugin_port.h"
#include "gateway/session/session.h"
#include "gateway/state/accounts.h"
#include "gateway/state/database/database.h"
#include "gateway/state/mailbox.h"
#include "gateway/state/staff.h"
#include "net/net.h"

enum { HG_MAX_SERVICES = 24 };

/* It does not change once the workers run, but for `generation`. */
struct hg_gateway {
	const struct hg_config *startup; /* for the keys that need a restart */
	struct hg_gateway_extras extras;
	/* Reloads and control requests run on this thread, one at a time. It may wait for workers and disks.
	 */
	struct hg_thread *admin;
	/* The one in force. Once the gateway has started this is the admin thread's; a worker has its own. */
	struct hg_generation *generation;
	pthread_mutex_t generation_lock; /* held while it is replaced, and for other threads to take a hold */

	struct hg_plugins *plugins;
	struct hg_plugin_bus plugin_bus;
	struct hg_certificate *certificate;
	struct hg_auth_client *auth; /* NULL with --auth none */
	struct hg_listener *listeners[HG_CONFIG_LIST_ITEMS];
	struct hg_url urls[HG_CONFIG_LIST_ITEMS]; /* theirs, with the ports that were bound */
	size_t listener_count;
	struct hg_worker *workers;
	size_t worker_count;

	struct hg_log_once *log_once;
	struct hg_handshake_limiter *limiter;
	struct hg_budget *budget;
	struct hg_roster *roster;
	struct hg_records *records;
	struct hg_database *database; /* from the start on */
	struct hg_accounts *accounts;
	struct hg_staff *staff;
	struct hg_modes *modes;
	struct hg_peers *peers;
	struct hg_mailbox *mailbox;
	struct hg_health *health;
	struct hg_tickets *tickets; /* from the start on */
	struct hg_sanctions *sanctions;
	int64_t started_s; /* Unix time */
	int state_lock;    /* a descriptor, or -1 */
	void *services[HG_MAX_SERVICES];
};

struct hg_worker {
	struct hg_gateway *gateway;
	struct hg_thread *thread;
	struct hg_net *net;
	struct hg_timers timers;
	uv_timer_t alarm; /* wakes the loop for those */
	struct hg_inspector *inspector;
	struct hg_offload offload;
	struct hg_enforcer *enforcer;
	struct hg_tracker *tracker;
	struct hg_sessions sessions;
	struct hg_plugin_port plugins;
	uint64_t findings[HG_FINDING_KINDS];
	void *services[HG_MAX_SERVICES];
};

/* For a thread that is neither the admin thread nor a worker. The caller releases it. */
struct hg_generation *hg_gateway_hold_generation(struct hg_gateway *gateway);

/* From the gateway's thread, in this order, each for all workers before the next. Each waits for the worker.
 */
bool hg_worker_init(struct hg_worker *worker, struct hg_gateway *gateway, struct hg_error *err);
void hg_worker_start(struct hg_worker *worker, struct hg_problems *problems);
/* From the admin thread: takes up the gateway's present generation and scripts. */
void hg_worker_refresh(struct hg_worker *worker, struct hg_problems *problems);
/* Turns everyone away. Once all workers are stopped, none posts to another. */
void hg_worker_stop(struct hg_worker *worker);
void hg_worker_fini(struct hg_worker *worker);
