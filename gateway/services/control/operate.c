/* The verbs about the gateway as a whole. */
#include <unistd.h>

#include "base/version.h"
#include "gateway/services/control/order.h"

static void count_session(struct hg_session *session, void *counts)
{
	((json_int_t *)counts)[session->joined]++;
}

void hg_verb_status(struct hg_order *order)
{
	struct hg_gateway *gateway = order->gateway;
	json_t *listen = json_array();
	char url[HG_URL_TEXT_BYTES];
	json_int_t by_joined[2] = { 0 };

	hg_visit_sessions(order, count_session, by_joined);
	for (size_t i = 0; i < gateway->listener_count; i++)
		json_array_append_new(listen, hg_order_text(hg_url_format(hg_gateway_url(gateway, i), url)));
	json_array_append_new(
		order->rows,
		json_pack("{s:s, s:i, s:I, s:o, s:o, s:s, s:i, s:I, s:I, s:o, s:i, s:b}", "version",
			  HG_VERSION, "pid", (int)getpid(), "started", (json_int_t)gateway->started_s,
			  "listen", listen, "backend", hg_order_text(hg_url_format(&gateway->backend, url)),
			  "auth", gateway->authority ? "hytale" : "none", "workers",
			  (int)gateway->worker_count, "players", by_joined[true], "logging_in",
			  by_joined[false], "max_players",
			  gateway->config->max_players ? json_integer(gateway->config->max_players)
						       : json_null(),
			  "rules", (int)hg_gateway_rule_count(gateway), "draining", (int)gateway->draining));
}

/* Even one that fails may have changed something, since each script is taken or left on its own. */
void hg_verb_reload(struct hg_order *order)
{
	struct hg_problems *problems = &order->problems;

	hg_gateway_reload(order->gateway, problems);
	for (size_t i = 0; i < HG_MIN(problems->count, HG_MAX_PROBLEMS); i++)
		hg_log(HG_ERROR, "%s", problems->lines[i]);

	size_t rules = hg_gateway_rule_count(order->gateway);

	pthread_mutex_lock(&order->gateway->rules_lock);

	const char *warning = problems->count ? NULL : hg_rules_warning(order->gateway->rules, 0);

	hg_order_done(order, json_pack("{s:i, s:i}", "rules", (int)rules, "errors", (int)problems->count),
		      "%s (rules: %zu).%s%s",
		      problems->count ? "The files with errors stay in force as they were" : "Reloaded",
		      rules, warning ? " Warning: " : "", warning ? warning : "");
	pthread_mutex_unlock(&order->gateway->rules_lock);
}

void hg_verb_rules(struct hg_order *order)
{
	struct hg_gateway *gateway = order->gateway;

	pthread_mutex_lock(&gateway->rules_lock);
	for (size_t i = 0; i < hg_rules_count(gateway->rules); i++) {
		struct hg_rule_facts rule = hg_rules_at(gateway->rules, i);

		json_array_append_new(order->rows,
				      json_pack("{s:o, s:i, s:s, s:I}", "rule", hg_order_text(rule.label),
						"line", (int)rule.line, "action", rule.action, "hits",
						(json_int_t)rule.hits));
	}
	pthread_mutex_unlock(&gateway->rules_lock);
	if (!json_array_size(order->rows))
		hg_error_set(&order->note, "There are no rules.");
}

/* The service watches for the last player to leave. */
void hg_verb_drain(struct hg_order *order)
{
	order->gateway->draining = true;

	size_t players = hg_roster_players(order->gateway->roster);

	hg_order_done(order, json_pack("{s:I}", "players", (json_int_t)players),
		      "Nobody new is admitted. The gateway exits once everyone has left (players: %zu).",
		      players);
}
