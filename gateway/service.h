/* What runs beside the relay: the audit log, the control socket, the feed, metrics and recording. Each is a
 * folder gateway/NAME/ whose service.c defines `const struct hg_service hg_NAME_service`, and keeps its state
 * in its own fields of the gateway and the workers. */
#pragma once

#include "gateway/worker.h"

/* In the order of their calls. Each is optional, and is made for all services before the next. After a
 * failure to open only `close` follows, so it must take a service that was never opened. */
struct hg_service {
	/* Before there are workers. The state folder, if there is one, exists and is ours. */
	bool (*open)(struct hg_gateway *gateway, struct hg_error *err);
	/* On each worker's thread, before it has connections. */
	void (*attach)(struct hg_worker *worker);
	/* From now on it may call on the workers. */
	void (*start)(struct hg_gateway *gateway);

	/* On the worker's thread, perhaps from inside an adapter: a `dump` rule has acted, or a warning was
	 * found. `why` is the rule's label or the finding's kind. */
	void (*incident)(struct hg_worker *worker, struct hg_conn *conn, const char *why, bool by_rule);

	/* Once this returns it calls on no worker. It is also called if `start` was not. */
	void (*stop)(struct hg_gateway *gateway);
	/* On each worker's thread, after its connections were freed. */
	void (*detach)(struct hg_worker *worker);
	void (*close)(struct hg_gateway *gateway);
};

/* NULL ends it. */
extern const struct hg_service *const hg_services[];

#define HG_EACH_SERVICE(call, ...)                                                                           \
	for (const struct hg_service *const *service_ = hg_services; *service_; service_++)                  \
		if ((*service_)->call)                                                                       \
	(*service_)->call(__VA_ARGS__)
