/* The gateway: listeners, and worker threads that each own a share of the connections. These calls are for
 * the one thread that made it, except that any thread of the caller's may reload it. */
#pragma once

#include "filters/inspector.h"
#include "gateway/config/config.h"
#include "gateway/handover.h"

struct hg_gateway;

/* For a program that has the gateway inside it. All may be zero. */
struct hg_gateway_extras {
	const char *rules_text; /* in place of gateway.rules */
	/* In place of the HYTALE_SERVER_*_TOKEN variables. */
	const char *session_token, *identity_token;
	/* For a reload: reads the settings again, into a configuration that has only its defaults. Without it
	 * the settings stay, and the files that they name are read again. */
	void (*read_config)(const void *source, struct hg_config *config, struct hg_problems *problems);
	const void *config_source;
	/* Called on each worker's thread as it starts, after the rules are registered. */
	void (*setup)(void *user, struct hg_chain *chain);
	void *user;
	/* Whether running the process's command again gives a gateway that can take this one's place. */
	bool may_upgrade;
	/* What the process that this one replaces has handed over. It is used until the gateway has started.
	 */
	struct hg_handover *inherited;
};

/* Loads everything that the configuration names, and binds and writes nothing. The configuration outlives
 * the gateway. Without a state folder, the certificate lasts for this run. NULL if there are problems. */
struct hg_gateway *hg_gateway_new(const struct hg_config *config, const struct hg_gateway_extras *extras,
				  struct hg_problems *problems);
/* Once it returns, connections are accepted. */
bool hg_gateway_start(struct hg_gateway *gateway, struct hg_problems *problems);
/* Reloads a started gateway (gateway/reload.h), and logs how that went. */
void hg_gateway_reload(struct hg_gateway *gateway);
/* Begins an upgrade (gateway/services/upgrade/upgrade.h), which logs how it went. It does not wait. */
void hg_gateway_upgrade(struct hg_gateway *gateway);
/* Tells the players, and waits for their connections to close: a few seconds at most. */
void hg_gateway_free(struct hg_gateway *gateway);

/* One listener of a started gateway, with its real port. */
const struct hg_url *hg_gateway_url(const struct hg_gateway *gateway, size_t index);
/* Before it is started. */
size_t hg_gateway_rule_count(const struct hg_gateway *gateway);
