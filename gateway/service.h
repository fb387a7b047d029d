/* What runs beside the relay, in gateway/services/. A service owns its state: the gateway keeps only the
 * pointer that `open` returns, and each worker the one that `attach` returns, its part. */
#pragma once

#include "gateway/worker.h"

/* In the order of their calls. Each is optional, and is made for all services before the next. */
struct hg_service {
	/* Whether it runs with this configuration. One that does not is never called, and its state is NULL.
	 */
	bool (*is_wanted)(const struct hg_config *config);
	/* Before there are workers. The state folder, if there is one, exists and is ours. NULL on failure.
	 * A service without it has the gateway as its state. */
	void *(*open)(struct hg_gateway *gateway, struct hg_error *err);
	/* On each worker's thread, before it has connections. */
	void *(*attach)(void *state, struct hg_worker *worker);
	/* From now on it may call on the workers. */
	void (*start)(void *state);

	/* On the admin thread, once the workers have taken up a new configuration. It is valid for the call.
	 */
	void (*reload)(void *state, const struct hg_config *config, struct hg_problems *problems);
	/* On the worker's thread, perhaps from inside an adapter: a `dump` rule has acted, or a warning was
	 * found. `why` is the rule's label or the finding's kind. */
	void (*incident)(void *part, struct hg_conn *conn, const char *why, bool by_rule);

	/* These two are on the admin thread. The first adds what a new process takes over, which finds it in
	 * `extras.inherited`. The second follows if that process has started: it gives up all that only the
	 * newest process does, while this one's players stay. */
	void (*hand_over)(void *state, struct hg_handover *handover);
	void (*retire)(void *state);

	/* Once this returns it calls on no worker. It is also called if `start` was not. */
	void (*stop)(void *state);
	/* On each worker's thread, after its connections were freed. */
	void (*detach)(void *part);
	/* After the workers' threads have ended and the database is closed. The services are closed in
	 * reverse order. */
	void (*close)(void *state);
};

extern const struct hg_service hg_stored_service, hg_alert_service, hg_audit_service, hg_ban_service,
	hg_command_service, hg_control_service, hg_effects_service, hg_fallback_service, hg_presence_service,
	hg_feed_service, hg_fidelity_service, hg_history_service, hg_keylog_service, hg_lists_service,
	hg_metrics_service, hg_mute_service, hg_record_service, hg_slow_service, hg_staff_command_service,
	hg_trim_service, hg_upgrade_service, hg_watchdog_service;

/* For one service that uses another. NULL if that does not run. */
void *hg_service_state(const struct hg_gateway *gateway, const struct hg_service *service);
void *hg_service_part(const struct hg_worker *worker, const struct hg_service *service);

/* For the gateway and its workers. Each makes that call on every service that runs. */
bool hg_services_open(struct hg_gateway *gateway, struct hg_error *err);
void hg_services_attach(struct hg_worker *worker);
void hg_services_start(struct hg_gateway *gateway);
void hg_services_reload(struct hg_gateway *gateway, struct hg_problems *problems);
void hg_services_incident(struct hg_worker *worker, struct hg_conn *conn, const char *why, bool by_rule);
void hg_services_hand_over(struct hg_gateway *gateway, struct hg_handover *handover);
void hg_services_retire(struct hg_gateway *gateway);
void hg_services_stop(struct hg_gateway *gateway);
void hg_services_detach(struct hg_worker *worker);
void hg_services_close(struct hg_gateway *gateway);
