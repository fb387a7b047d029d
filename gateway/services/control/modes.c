/* The verbs that switch maintenance, lockdown and slow mode. */
#include "gateway/services/control/order.h"
#include "store/phrases.h"

static bool read_switch(struct hg_order *order, bool *is_on)
{
	const struct hg_request *request = &order->request;

	*is_on = !strcasecmp(request->args[0], "on");
	if (*is_on || (!strcasecmp(request->args[0], "off") && !request->args[1]))
		return true;
	hg_problem(&order->problems, "%s takes %s", request->verb->name, request->verb->usage);
	return false;
}

void hg_verb_maintenance(struct hg_order *order)
{
	const char *text = order->request.args[1];
	bool is_on;

	if (!read_switch(order, &is_on) || !hg_order_fits(order, "the text", text, HG_MAINTENANCE_TEXT_BYTES))
		return;
	hg_modes_set_maintenance(order->gateway->modes, is_on, text);
	hg_order_save(order);

	json_t *entry = json_pack("{sb so}", "on", is_on, "text", hg_order_text(text));

	if (is_on)
		hg_order_done(
			order, entry, "Maintenance is on: %s. Those who are online stay (players: %zu).",
			order->gateway->auth ? "only staff may join" : "with --auth none, nobody may join",
			hg_roster_players(order->gateway->roster));
	else
		hg_order_done(order, entry, "Maintenance is off.");
}

void hg_verb_lockdown(struct hg_order *order)
{
	bool is_on;

	if (!read_switch(order, &is_on))
		return;
	hg_modes_set_lockdown(order->gateway->modes, is_on);
	hg_order_save(order);
	hg_order_done(order, json_pack("{sb}", "on", is_on), "The lockdown is %s.",
		      is_on ? "on: only accounts that have played here before may join" : "off");
}

void hg_verb_slow(struct hg_order *order)
{
	const char *word = order->request.args[0];
	struct hg_error err;
	int64_t gap_us = 0;

	if (strcasecmp(word, "off") != 0 && !hg_request_read_time(word, &gap_us, &err)) {
		hg_problem(&order->problems, "slow takes a time or off: %s", err.text);
		return;
	}
	hg_modes_set_slow(order->gateway->modes, gap_us);
	hg_order_save(order);
	if (gap_us)
		hg_order_done(order, json_pack("{sb sf}", "on", true, "seconds", (double)gap_us / 1e6),
			      "Slow mode is on: a player may say one line every %s.",
			      hg_say_span(gap_us).text);
	else
		hg_order_done(order, json_pack("{sb}", "on", false), "Slow mode is off.");
}
