#include "cli/replay/recurrence.h"

#include "base/alloc.h"
#include "filters/tracker.h"

struct comparison {
	uint64_t number;
	uint64_t recorded[HG_FINDING_KINDS];
	struct hg_conn *live; /* NULL if it is not played */
};

struct hg_recurrence {
	struct hg_inspector_options options;
	struct hg_inspector *inspector;
	struct hg_tracker *tracker;
	struct comparison *comparisons; /* one for each track of the scenario */
	size_t count;
};

struct hg_recurrence *hg_recurrence_new(const struct hg_inspector_options *options)
{
	struct hg_recurrence *recurrence = HG_NEW(struct hg_recurrence);

	recurrence->options = *options;
	return recurrence;
}

void hg_recurrence_free(struct hg_recurrence *recurrence)
{
	if (!recurrence)
		return;
	for (size_t i = 0; i < recurrence->count; i++)
		if (recurrence->comparisons[i].live)
			hg_conn_free(recurrence->comparisons[i].live);
	hg_tracker_free(recurrence->tracker);
	if (recurrence->inspector)
		hg_inspector_free(recurrence->inspector);
	free(recurrence->comparisons);
	free(recurrence);
}

static void count_findings(struct hg_conn *conn, uint64_t counts[HG_FINDING_KINDS])
{
	const struct hg_findings *findings = conn->schema ? hg_tracker_catch_up(conn)->findings : NULL;

	for (size_t i = 0; findings && i < findings->count; i++)
		counts[findings->all[i].kind] += findings->all[i].count;
}

void hg_recurrence_note(struct hg_recurrence *recurrence, struct hg_conn *captured)
{
	struct comparison comparison = { .number = captured->id };

	count_findings(captured, comparison.recorded);
	HG_APPEND(recurrence->comparisons, recurrence->count, comparison);
}

static void feed(const struct comparison *comparison, enum hg_dir dir, int64_t stream, struct hg_span frames)
{
	hg_conn_feed(comparison->live, dir, stream, frames, (int64_t)(uv_hrtime() / 1000));
}

static void on_packet(void *user, const struct hg_arrival *in)
{
	feed(user, HG_OUTBOUND, in->stream, in->frame.whole);
}

static void on_sent(void *user, int64_t stream, struct hg_span frames)
{
	feed(user, HG_INBOUND, stream, frames);
}

static void ignore_packet(void *user, const struct hg_packet *packet)
{
	(void)user, (void)packet;
}

/* The client gives up on a stream that cannot be read, and says so itself. */
static void ignore_kick(void *user, const char *reason, const char *cause)
{
	(void)user, (void)reason, (void)cause;
}

void hg_recurrence_watch(struct hg_recurrence *recurrence, struct hg_replay *replay)
{
	static const struct hg_endpoint_events events = { .packet = on_packet, .sent = on_sent };
	static const struct hg_sink sink = { .deliver = ignore_packet, .kick = ignore_kick };

	recurrence->inspector = hg_inspector_new(&recurrence->options);
	recurrence->tracker = hg_tracker_new(recurrence->inspector,
					     &(struct hg_shadow_limits)HG_SHADOW_LIMITS_DEFAULT, NULL, NULL);
	for (size_t a = 0; a < replay->client_count && replay->clients[a].copy == 1; a++) {
		for (size_t i = 0; i < recurrence->count; i++) {
			struct comparison *comparison = &recurrence->comparisons[i];

			if (comparison->number != replay->clients[a].track->number)
				continue;
			comparison->live =
				hg_conn_new(recurrence->inspector, comparison->number, "", &sink, NULL);
			replay->clients[a].tap = (struct hg_endpoint_observer){ &events, comparison };
		}
	}
}

struct hg_difference *hg_recurrence_compare(const struct hg_replay_client *client, size_t *count)
{
	const struct comparison *comparison = client->tap.user;
	struct hg_difference *rows = hg_alloc(HG_FINDING_KINDS, sizeof *rows);
	uint64_t live[HG_FINDING_KINDS] = { 0 };

	count_findings(comparison->live, live);
	*count = 0;
	for (enum hg_finding_kind kind = 0; kind < HG_FINDING_KINDS; kind++)
		if (comparison->recorded[kind] || live[kind])
			rows[(*count)++] = (struct hg_difference){ hg_finding_name(kind),
								   comparison->recorded[kind], live[kind] };
	return rows;
}
