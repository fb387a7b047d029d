/* The verbs about the gateway as a whole. */
#include <unistd.h>

#include "base/version.h"
#include "gateway/reload.h"
#include "gateway/services/control/order.h"
#include "gateway/services/upgrade/upgrade.h"

static void count_session(struct hg_session *session, void *counts)
{
	((json_int_t *)counts)[hg_session_has_joined(session)]++;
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
			  "listen", listen, "backend",
			  hg_order_text(hg_url_format(&gateway->generation->backends.route[0]->url, url)),
			  "auth", gateway->auth ? "hytale" : "none", "workers", (int)gateway->worker_count,
			  "players", by_joined[true] + (json_int_t)hg_peers_count(gateway->peers, NULL, NULL),
			  "logging_in", by_joined[false], "max_players",
			  gateway->generation->config.max_players
				  ? json_integer(gateway->generation->config.max_players)
				  : json_null(),
			  "rules", (int)hg_gateway_rule_count(gateway), "draining",
			  (int)hg_roster_is_draining(gateway->roster)));
	json_object_set_new(json_array_get(order->rows, 0), "old_process_players",
			    json_integer((json_int_t)hg_peers_count_on_siblings(gateway->peers, NULL)));
	json_object_update_new(json_array_get(order->rows, 0), hg_modes_json(gateway->modes));
}

/* Even one that fails may have changed something, since each script is taken or left on its own. */
void hg_verb_reload(struct hg_order *order)
{
	struct hg_error summary;

	hg_reload(order->gateway, &order->problems, &summary);
	hg_order_done(order,
		      json_pack("{s:i, s:i}", "rules", (int)hg_rules_count(order->gateway->generation->rules),
				"errors", (int)order->problems.count),
		      "%s", summary.text);
}

void hg_verb_upgrade(struct hg_order *order)
{
	pid_t pid = hg_upgrade(order->gateway, order->request.within_us, &order->problems);
	size_t players = hg_roster_players(order->gateway->roster);

	if (pid)
		hg_order_done(order, json_pack("{si sI}", "pid", (int)pid, "players", (json_int_t)players),
			      "Process %d takes new players. The old one exits once its own have %s "
			      "(players: %zu).",
			      (int)pid, order->request.within_us ? "left or been moved" : "left", players);
}

void hg_verb_rules(struct hg_order *order)
{
	struct hg_gateway *gateway = order->gateway;

	for (size_t i = 0; i < hg_rules_count(gateway->generation->rules); i++) {
		struct hg_rule_facts rule = hg_rules_at(gateway->generation->rules, i);

		json_array_append_new(order->rows,
				      json_pack("{s:o, s:i, s:s, s:I}", "rule", hg_order_text(rule.label),
						"line", (int)rule.line, "action", rule.action, "hits",
						(json_int_t)rule.hits));
	}
	if (!json_array_size(order->rows))
		hg_error_set(&order->note, "There are no rules.");
}

void hg_finish_rules(struct hg_order *order)
{
	hg_forward_sum_rows(order, "rule", "line");
}
