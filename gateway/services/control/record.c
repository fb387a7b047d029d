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

static void make_file(struct hg_order *order, const char *doing,
		      char *(*make)(struct hg_recorder *, uint64_t, const char *, struct hg_error *))
{
	const char *word = order->request.args[0];
	struct hg_online player;
	struct hg_error err;

	if (!find_subject(order, &player))
		return;

	char *path = make(hg_service_state(order->gateway, &hg_record_service), player.conn_id,
			  order->request.file, &err);

	if (path)
		hg_order_done(order, entry_for(&player, path), "%s %s to %s", doing, word ? word : "everyone",
			      path);
	else
		hg_problem(&order->problems, "%s", err.text);
	free(path);
}

void hg_verb_record_start(struct hg_order *order)
{
	make_file(order, "Recording", hg_recorder_start);
}

void hg_verb_record_dump(struct hg_order *order)
{
	make_file(order, "Saved the latest packets of", hg_recorder_dump);
}

void hg_verb_record_stop(struct hg_order *order)
{
	const char *word = order->request.args[0];
	struct hg_online player;

	if (!find_subject(order, &player))
		return;

	json_t *paths =
		       hg_recorder_stop(hg_service_state(order->gateway, &hg_record_service), player.conn_id),
	       *path;
	size_t i;

	json_array_foreach(paths, i, path)
		hg_order_done(order, entry_for(&player, json_string_value(path)), "Finished %s",
			      json_string_value(path));
	if (!i)
		hg_problem(&order->problems, "there is no recording%s%s to stop", word ? " of " : "",
			   word ? word : "");
	else
		order->note.text[0] = 0; /* it names only the last */
	json_decref(paths);
}

void hg_verb_record_list(struct hg_order *order)
{
	json_decref(order->rows);
	order->rows = hg_recorder_status(hg_service_state(order->gateway, &hg_record_service));
	if (!json_array_size(order->rows))
		hg_error_set(&order->note, "Nothing is being recorded.");
}
