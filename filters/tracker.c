#include "filters/tracker.h"

#include "base/alloc.h"
#include "filters/inspector_internal.h"
#include "store/history.h"
#include "store/tables.h"

struct hg_tracker {
	struct hg_inspector *inspector;
	struct hg_registration *registration;
	struct hg_shadows *shadows;
	hg_finding_fn *found;
	void *user;
};

struct hg_shadow *hg_conn_shadow(const struct hg_conn *conn)
{
	return conn->shadow;
}

struct hg_shadows *hg_tracker_shadows(const struct hg_inspector *inspector)
{
	return inspector->tracker ? inspector->tracker->shadows : NULL;
}

static void on_finding(struct hg_shadow *shadow, const struct hg_finding *finding)
{
	struct hg_conn *conn = shadow->user;
	const struct hg_tracker *tracker = conn->inspector->tracker;

	if (tracker->found)
		tracker->found(tracker->user, conn, finding);
}

static void ensure_shadow(struct hg_conn *conn)
{
	if (conn->shadow)
		return;
	conn->shadow = hg_shadow_new(conn->inspector->tracker->shadows, conn->schema, conn);
	conn->shadow->findings->raised = on_finding;
	hg_shadow_keep_warm(conn->shadow, &conn->working_set);
}

static void tick(void *conn)
{
	hg_shadow_tick(((struct hg_conn *)conn)->shadow, ((struct hg_conn *)conn)->now_us);
}

struct hg_shadow *hg_tracker_catch_up(struct hg_conn *conn)
{
	ensure_shadow(conn);
	hg_inspector_run(conn->inspector, tick, conn);
	return conn->shadow;
}

void hg_tracker_gap(struct hg_conn *conn)
{
	for (size_t i = 0; conn->shadow && i < conn->schema->packet_count; i++)
		hg_shadow_missed(conn->shadow, &conn->schema->packets[i]);
}

void hg_tracker_restart(struct hg_conn *conn)
{
	struct hg_shadow *old = conn->shadow;

	if (!old)
		return;
	conn->shadow = NULL;
	ensure_shadow(conn);

	struct hg_findings *empty = conn->shadow->findings;

	conn->shadow->findings = old->findings;
	old->findings = empty;
	hg_shadow_free(old);
}

void hg_tracker_restore(struct hg_conn *conn, const json_t *history)
{
	if (!conn->inspector->tracker || !conn->schema)
		return;
	ensure_shadow(conn);
	hg_history_restore(conn->shadow, history);
}

static struct hg_span deflated(const struct hg_packet *packet)
{
	struct hg_frame frame;

	return packet->type && packet->type->compressed && hg_frame_read(packet->frame, &frame)
		       ? frame.body
		       : hg_span(NULL, 0);
}

void hg_tracker_prepare(struct hg_decoding *decoding)
{
	decoding->derive = hg_tables_index_new;
	decoding->free_derived = hg_tables_index_free;
}

/* The view of a packet that was edited, or is another one, lies elsewhere. */
static void **prepared_index(const struct hg_packet *packet)
{
	struct hg_decoding *decoded = packet->conn->inspector->decoded;

	return decoded && decoded->derived && decoded->view.p == packet->view.p ? &decoded->derived : NULL;
}

static void watch(void *user, const struct hg_packet *packet)
{
	struct hg_conn *conn = packet->conn;
	bool edited = packet->verdict == HG_EDIT;
	struct hg_observed_packet observed = {
		.type = packet->type,
		.dir = packet->dir,
		.view = packet->view,
		.payload = edited ? hg_view_extent(packet->view) : packet->payload,
		.deflated = edited ? hg_span(NULL, 0) : deflated(packet),
		.shareable = edited ? NULL : packet->shareable,
		.table_index = prepared_index(packet),
		.time_us = conn->now_us,
		.is_snapshot = packet->snapshot,
		.rule = packet->rule,
	};

	(void)user;
	ensure_shadow(conn);
	if (packet->error)
		hg_shadow_missed(conn->shadow, packet->type);
	else if (hg_packet_is_delivered(packet))
		hg_shadow_apply(conn->shadow, &observed);
	else
		hg_shadow_withheld(conn->shadow, &observed);
}

static bool wants(void *user, const struct hg_schema *schema, const struct hg_packet_type *type,
		  enum hg_dir dir)
{
	(void)user, (void)schema;
	return type->travels[dir] && hg_shadow_wants(type);
}

static void on_closed(void *user, struct hg_conn *conn)
{
	(void)user;
	if (conn->shadow)
		hg_shadow_free(conn->shadow);
	conn->shadow = NULL;
}

struct hg_tracker *hg_tracker_new(struct hg_inspector *inspector, const struct hg_shadow_limits *limits,
				  hg_finding_fn *found, void *user)
{
	struct hg_tracker *tracker = inspector->tracker = HG_NEW(struct hg_tracker);
	struct hg_adapter adapter = { .watch = watch,
				      .closed = on_closed,
				      .rank = HG_RANK_STORE,
				      .inbound = true,
				      .outbound = true,
				      .snapshots = true,
				      .wants = wants,
				      .user = tracker };

	*tracker = (struct hg_tracker){ inspector, hg_chain_register(inspector->chain, &adapter),
					hg_shadows_new(limits), found, user };
	return tracker;
}

void hg_tracker_limit(struct hg_tracker *tracker, const struct hg_shadow_limits *limits)
{
	hg_shadows_limit(tracker->shadows, limits);
}

void hg_tracker_free(struct hg_tracker *tracker)
{
	if (!tracker)
		return;
	hg_chain_deregister(tracker->inspector->chain, tracker->registration);
	tracker->inspector->tracker = NULL;
	hg_shadows_free(tracker->shadows);
	free(tracker);
}
