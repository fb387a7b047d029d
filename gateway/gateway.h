/* The gateway: listeners, and worker threads that each own a share of the connections. These calls are for
 * the one thread that made it, except that any thread but a worker may reload it or count its rules. */
#pragma once

#include "filters/inspector.h"
#include "gateway/config/config.h"

struct hg_gateway;

/* For a program that has the gateway inside it. All may be zero. */
struct hg_gateway_extras {
	const char *rules_text; /* in place of gateway.rules */
	/* In place of the HYTALE_SERVER_*_TOKEN variables. */
	const char *session_token, *identity_token;
	/* Called on each worker's thread as it starts, after the rules are registered. */
	void (*setup)(void *user, struct hg_chain *chain);
	void *user;
};

/* Loads everything that the configuration names, and binds and writes nothing. The configuration outlives
 * the gateway. Without a state folder, the certificate lasts for this run. NULL if there are problems. */
struct hg_gateway *hg_gateway_new(const struct hg_config *config, const struct hg_gateway_extras *extras,
				  struct hg_problems *problems);
/* Once it returns, connections are accepted. */
bool hg_gateway_start(struct hg_gateway *gateway, struct hg_problems *problems);
/* Reads the schema folder, the rules, their lists and the Lua scripts again, while traffic flows. Once it
 * returns they are in force. A faulty schema changes nothing. Rules with a problem leave the old rules and
 * schemas running, and a script with one leaves its old version. */
void hg_gateway_reload(struct hg_gateway *gateway, struct hg_problems *problems);
/* Tells the players, and waits for their connections to close: a few seconds at most. */
void hg_gateway_free(struct hg_gateway *gateway);

/* One listener of a started gateway, with its real port. */
const struct hg_url *hg_gateway_url(const struct hg_gateway *gateway, size_t index);
size_t hg_gateway_rule_count(struct hg_gateway *gateway);
