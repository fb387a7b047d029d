/* The verb `compare`, and the witness that `why` cites. The control thread takes a comparison from worker to
 * worker, so each touches only its own stores and none waits for another. */
#include "store/compare/compare.h"

#include "base/text.h"
#include "gateway/services/control/order.h"
#include "store/entities/entities.h"
#include "store/report.h"

struct tour {
	enum hg_compare_scope scope;
	uint64_t subject;
	int64_t entity; /* that a witness must see, if `why` gives its id; else HG_NO_ENTITY */
	struct hg_comparison *comparison;
};

static struct hg_compared compared(struct hg_conn *conn)
{
	return (struct hg_compared){ .shadow = hg_tracker_catch_up(conn),
				     .name = conn->name,
				     .backend = conn->backend };
}

/* A world is costly to copy, and only one that has the entity can be a witness to one that lacks it. */
static bool can_skip(const struct tour *tour, struct hg_conn *conn)
{
	if (!conn->schema || tour->entity == HG_NO_ENTITY)
		return !conn->schema;

	bool has_entity = hg_entities_find(hg_tracker_catch_up(conn), (int32_t)tour->entity).generation;

	return conn->id == tour->subject ? has_entity : !has_entity;
}

static void begin(struct hg_session *session, void *user)
{
	struct tour *tour = user;

	if (!can_skip(tour, hg_session_conn(session)))
		tour->comparison = hg_comparison_new(compared(hg_session_conn(session)), tour->scope);
}

static void add(struct hg_session *session, void *user)
{
	struct tour *tour = user;
	struct hg_conn *conn = hg_session_conn(session);

	if (conn->id != tour->subject && !can_skip(tour, conn))
		hg_comparison_add(tour->comparison, compared(conn));
}

static void complete(struct hg_session *session, void *tour)
{
	hg_comparison_complete(((struct tour *)tour)->comparison, hg_conn_shadow(hg_session_conn(session)));
}

/* NULL if the subject has left, plays a build that is not decoded, or needs no witness. */
static struct hg_comparison *gather(struct hg_order *order, uint64_t subject, const struct hg_online *other,
				    enum hg_compare_scope scope)
{
	struct tour tour = { scope, subject, HG_NO_ENTITY, NULL };
	int64_t id;

	if (scope == HG_COMPARE_WITNESS && hg_text_to_int(order->request.args[1], INT32_MIN, INT32_MAX, &id))
		tour.entity = id;
	hg_visit_connection(order->gateway, subject, begin, &tour);
	if (!tour.comparison)
		return NULL;
	if (other)
		hg_visit_players(order, other, add, &tour);
	else
		hg_visit_players_in_turns(order->gateway, add, &tour);
	hg_visit_connection(order->gateway, subject, complete, &tour);
	return tour.comparison;
}

/* A player's store is in the memory of their process. */
static bool find_other(struct hg_order *order, struct hg_online *other)
{
	const char *const *words = order->request.args;
	struct hg_peer holder;

	if (hg_online_count(order, words[1], other) ||
	    !hg_peers_locate(order->gateway->peers, words[1], &holder))
		return hg_online_find(order, words[1], other);
	hg_problem(&order->problems,
		   "%s is on %s (pid %d), and only players of one process can be compared; "
		   "`why` and `state` work for each",
		   words[1], holder.gateway, (int)holder.pid);
	return false;
}

static void name_backend(struct hg_session *session, void *name)
{
	hg_error_set(name, "%s", hg_session_conn(session)->backend);
}

static void warn_of_absent(struct hg_order *order, uint64_t subject)
{
	struct hg_error backend = { "" }, before = order->warning;

	hg_visit_connection(order->gateway, subject, name_backend, &backend);

	size_t absent = hg_peers_count(order->gateway->peers, backend.text, NULL);

	if (absent)
		hg_error_set(&order->warning,
			     "%s%sPlayers of this backend on other processes were left out: %zu.",
			     before.text, before.text[0] ? " " : "", absent);
}

void hg_verb_compare(struct hg_order *order)
{
	const char *const *words = order->request.args;
	struct hg_online subject, other;
	struct hg_buf note = { 0 };

	if (!hg_online_find(order, words[0], &subject) || (words[1] && !find_other(order, &other)))
		return;
	if (words[1] && subject.conn_id == other.conn_id) {
		hg_problem(&order->problems, "\"%s\" and \"%s\" are the same player", words[0], words[1]);
		return;
	}

	struct hg_comparison *comparison = gather(order, subject.conn_id, words[1] ? &other : NULL,
						  words[1] ? HG_COMPARE_PAIR : HG_COMPARE_NEARBY);

	if (!comparison) {
		hg_problem(&order->problems, "%s has left, or plays a build that has no schema", words[0]);
		return;
	}
	json_decref(order->rows);
	order->rows = hg_comparison_rows(comparison, &note);
	hg_error_set(json_array_size(order->rows) ? &order->warning : &order->note, "%s", hg_buf_text(&note));
	if (!words[1])
		warn_of_absent(order, subject.conn_id);
	hg_buf_fini(&note);
	hg_comparison_free(comparison);
}

void hg_order_cite_witness(struct hg_order *order, json_t *row)
{
	const char *said = json_string_value(json_object_get(row, "text"));
	struct hg_buf text = { 0 };
	struct hg_place block;

	if (!said || hg_place_parse(order->request.args[1], &block))
		return;

	struct hg_comparison *comparison = gather(
		order, (uint64_t)json_integer_value(json_object_get(row, "conn")), NULL, HG_COMPARE_WITNESS);

	hg_buf_printf(&text, "%s", said);
	if (comparison)
		hg_comparison_witness(comparison, order->request.args[1], &text);
	json_object_set_new(row, "text", hg_order_text(hg_buf_text(&text)));
	hg_buf_fini(&text);
	hg_comparison_free(comparison);
}
