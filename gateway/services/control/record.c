/* The `record` verbs. */
#include "base/alloc.h"
#include "gateway/services/control/order.h"
#include "gateway/services/record/recorder.h"

/* Leaves *player zeroed for everyone. */
static bool find_subject(struct hg_order *order, struct hg_online *player)
{
	*player = (struct hg_online){ 0 };
	return !order->request.args[0] ||
	       (hg_online_find(order, order->request.args[0], player) && hg_order_may_act_on(order, player));
}

static json_t *entry_for(const struct hg_online *player, const char *path)
{
	json_t *entry = player->conn_id ? hg_online_json(player) : json_object();

	json_object_set_new(entry, "path", hg_order_text(path));
	return entry;
}

static struct hg_recorder *recorder_of(const struct hg_order *order)
{
	return hg_service_state(order->gateway, &hg_record_service);
}

void hg_verb_record_start(struct hg_order *order)
{
	const char *word = order->request.args[0];
	struct hg_online player;
	struct hg_error err;

	if (!find_subject(order, &player))
		return;

	char *path = hg_recorder_start(recorder_of(order), player.conn_id, order->request.file,
				       order->is_echo, order->role, &err);

	if (path)
		hg_order_done(order, entry_for(&player, path), "Recording %s to %s", word ? word : "everyone",
			      path);
	else
		hg_problem(&order->problems, "%s", err.text);
	free(path);
}

static struct hg_online player_of(const struct hg_visitor *visitor)
{
	struct hg_online player = { .conn_id = visitor->conn_id };

	hg_text_copy(player.name, sizeof player.name, hg_span_of(visitor->name));
	hg_uuid_format(visitor->uuid, player.uuid);
	return player;
}

static bool goes_by(const struct hg_visitor *visitor, const void *word)
{
	struct hg_online player = player_of(visitor);

	return visitor->name[0] && hg_online_goes_by(&player, word);
}

/* A player who is online, or else the latest visit of one who has gone. */
static bool find_visitor(struct hg_order *order, struct hg_online *player)
{
	const char *word = order->request.args[0];
	struct hg_visitor visitor;

	if (hg_online_count(order, word, player) ||
	    !hg_recorder_find(recorder_of(order), goes_by, word, &visitor))
		return find_subject(order, player);
	*player = player_of(&visitor);
	return hg_order_may_act_on(order, player);
}

void hg_verb_record_dump(struct hg_order *order)
{
	const char *word = order->request.args[0];
	struct hg_online player;
	struct hg_error err;
	double seconds;

	if (!find_visitor(order, &player))
		return;

	char *path =
		hg_recorder_dump(recorder_of(order), player.conn_id, order->request.file, &seconds, &err);

	if (!path) {
		hg_problem(&order->problems, "%s", err.text);
		return;
	}

	json_t *entry = entry_for(&player, path);

	json_object_set_new(entry, "seconds", json_real(seconds));
	if (seconds > 0)
		hg_order_done(order, entry, "Saved the last %.1f s of %s to %s", seconds, word, path);
	else
		hg_order_done(order, entry, "Saved only the state of %s, with no history, to %s", word, path);
	free(path);
}

void hg_verb_record_stop(struct hg_order *order)
{
	struct hg_online player;

	if (!find_subject(order, &player))
		return;

	size_t i, spared;
	json_t *paths = hg_recorder_stop(recorder_of(order), player.conn_id, order->role, &spared), *path;

	json_array_foreach(paths, i, path)
		hg_order_done(order, entry_for(&player, json_string_value(path)), "Finished %s",
			      json_string_value(path));
	if (spared && i)
		hg_error_set(&order->warning,
			     "Recordings that higher staff or the configuration started go on: %zu.", spared);
	if (spared && !i)
		hg_order_deny(order,
			      "you may not stop a recording that higher staff or the configuration started");
	else
		order->note.text[0] = 0; /* it names only the last */
	json_decref(paths);
}

void hg_finish_record_stop(struct hg_order *order)
{
	const char *word = order->request.args[0];

	if (!json_array_size(order->rows) && !order->problems.count)
		hg_problem(&order->problems, "there is no recording%s%s to stop", word ? " of " : "",
			   word ? word : "");
}

void hg_verb_record_list(struct hg_order *order)
{
	json_decref(order->rows);
	order->rows = hg_recorder_status(recorder_of(order));
	if (!json_array_size(order->rows))
		hg_error_set(&order->note, "Nothing is being recorded.");
}
