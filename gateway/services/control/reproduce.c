/* The verbs that bring a fault about on purpose: impair and inject. */
#include "decoders/secret.h"
#include "decoders/text/summary.h"
#include "filters/plugin/send.h"
#include "gateway/services/control/order.h"
#include "net/impair.h"

enum { DEFAULT_IMPAIR_S = 600, AUDITED_BYTES = 500 };

/* Staff may try these verbs on themselves. */
static bool find_subject(struct hg_order *order, struct hg_online *player)
{
	return hg_online_find(order, order->request.args[0], player) &&
	       (player->conn_id == order->conn_id || hg_order_may_act_on(order, player));
}

struct impairing {
	const struct hg_impairment *impairment; /* NULL lifts it */
	bool was_impaired, is_done;
};

static void impair(struct hg_session *session, void *user)
{
	struct impairing *job = user;
	struct hg_link *link = hg_session_link(session);

	job->was_impaired = link && hg_link_is_impaired(link);
	job->is_done = link && hg_link_impair(link, job->impairment);
}

static bool check_impairment(const struct hg_request *request, struct hg_error *err)
{
	const char *word = request->args[1];
	bool spoils = request->delay_us || request->jitter_us || request->loss_percent > 0;

	if (word && strcasecmp(word, "off") != 0)
		return hg_fail(err, "expected off or a flag after the player, not \"%s\"", word);
	if (word)
		return (!spoils && !request->duration_us) || hg_fail(err, "off takes no flags");
	if (HG_MAX(request->delay_us, request->jitter_us) > HG_IMPAIR_MAX_DELAY_MS * INT64_C(1000))
		return hg_fail(err, "--delay and --jitter are %d s at most", HG_IMPAIR_MAX_DELAY_MS / 1000);
	return spoils || hg_fail(err, "impair needs --delay, --jitter or a --loss above 0%%, or else off");
}

static void report_impairment(struct hg_order *order, const struct hg_online *player,
			      const struct hg_impairment *impairment)
{
	double delay_ms = (double)impairment->delay_us / 1000,
	       jitter_ms = (double)impairment->jitter_us / 1000;
	double seconds = (double)impairment->duration_us / 1e6, percent = order->request.loss_percent;
	json_t *entry = hg_online_json(player);

	json_object_update_new(entry, json_pack("{sb sf sf sf sf}", "impaired", true, "delay_ms", delay_ms,
						"jitter_ms", jitter_ms, "loss_percent", percent, "seconds",
						seconds));
	hg_order_done(order, entry, "Impaired %s for %.10g s: delay %g ms, jitter %g ms, loss %g%%.",
		      player->name, seconds, delay_ms, jitter_ms, percent);
}

void hg_verb_impair(struct hg_order *order)
{
	const struct hg_request *request = &order->request;
	struct hg_impairment impairment = {
		.delay_us = request->delay_us,
		.jitter_us = request->jitter_us,
		.loss = request->loss_percent / 100,
		.duration_us =
			request->duration_us ? request->duration_us : DEFAULT_IMPAIR_S * INT64_C(1000000),
	};
	struct impairing job = { .impairment = request->args[1] ? NULL : &impairment };
	struct hg_online player;
	struct hg_error err;

	if (!check_impairment(request, &err)) {
		hg_problem(&order->problems, "%s", err.text);
		return;
	}
	if (!find_subject(order, &player) || !hg_visit_players(order, &player, impair, &job))
		return;
	if (job.impairment && job.is_done) {
		report_impairment(order, &player, &impairment);
	} else if (job.impairment) {
		hg_problem(&order->problems,
			   "%s is not connected over QUIC, so there are no datagrams to impair", player.name);
	} else if (job.was_impaired) {
		json_t *entry = hg_online_json(&player);

		json_object_set_new(entry, "impaired", json_false());
		hg_order_done(order, entry, "%s is no longer impaired.", player.name);
	} else {
		hg_error_set(&order->note, "%s was not impaired.", player.name);
	}
}

struct injection {
	const char *name;
	json_t *fields;

	bool is_sent;
	enum hg_dir dir;
	struct hg_buf summary; /* without secrets */
	struct hg_error err;
};

static const struct hg_packet_type *find_type(const struct hg_conn *conn, const char *name,
					      struct hg_error *err)
{
	struct hg_nearest nearest = { .wrong = hg_span_of(name) };

	if (!conn->schema) {
		hg_error_set(err, "build %d has no schema and is relayed undecoded", conn->build);
		return NULL;
	}

	const struct hg_packet_type *type = hg_schema_packet_named(conn->schema, name);

	if (type)
		return type;
	for (size_t i = 0; i < conn->schema->packet_count; i++)
		hg_nearest_offer(&nearest, conn->schema->packets[i].name);
	hg_error_set(err, "build %d has no packet \"%s\"%s", conn->schema->build, name,
		     hg_nearest_hint(&nearest));
	return NULL;
}

static bool can_take(const struct hg_session *session, const struct hg_packet_type *type,
		     struct hg_error *err)
{
	if (hg_session_state(session) != HG_SESSION_PLAYING)
		return hg_fail(err, "the player is between servers; try again in a moment");
	return type->role != HG_ROLE_SERVER_MESSAGE || hg_session_conn(session)->stage == HG_STAGE_PLAY ||
	       hg_fail(err, "the client takes no chat until it is in a world; try again in a moment");
}

static void inject(struct hg_session *session, void *user)
{
	struct injection *job = user;
	struct hg_conn *conn = hg_session_conn(session);
	const struct hg_packet_type *type = find_type(conn, job->name, &job->err);
	struct hg_buf payload = { 0 };
	struct hg_arena arena = { 0 };

	if (!type || !can_take(session, type, &job->err))
		return;
	job->dir = type->travels[HG_OUTBOUND] ? HG_OUTBOUND : HG_INBOUND;
	if (hg_plugin_make(type, job->dir, job->fields, &payload, &job->err)) {
		struct hg_view view = { type->type, payload.p };
		struct hg_packet packet = { .conn = conn, .dir = job->dir, .type = type };

		if (!hg_packet_type_has_secrets(type))
			hg_view_summarize(hg_packet_shown(&packet, view), AUDITED_BYTES, &job->summary);
		job->is_sent = hg_conn_send(conn, job->dir, type, hg_value_of(&arena, view), &job->err);
	}
	hg_arena_fini(&arena);
	hg_buf_fini(&payload);
}

void hg_verb_inject(struct hg_order *order)
{
	const char *json = order->request.args[2];
	struct injection job = { .name = order->request.args[1] };
	struct hg_online player;

	job.fields = hg_plugin_parse(hg_span_of(json ? json : "{}"), &job.err);
	if (job.fields && find_subject(order, &player))
		hg_visit_players(order, &player, inject, &job);
	if (job.is_sent) {
		json_t *entry = hg_online_json(&player);

		json_object_update_new(entry, json_pack("{ss ss so}", "packet", job.name, "direction",
							hg_dir_name(job.dir), "summary",
							hg_order_text(hg_buf_text(&job.summary))));
		hg_order_done(order, entry, "Sent %s %s %s.", job.name,
			      job.dir == HG_INBOUND ? "to the server as" : "to", player.name);
	} else if (!order->problems.count) {
		hg_problem(&order->problems, "%s", job.err.text);
	}
	hg_buf_fini(&job.summary);
	json_decref(job.fields);
}
