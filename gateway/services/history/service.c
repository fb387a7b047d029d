/* The events that the workers see: chat, joins, leaves and refused attempts. Lines that pass and refused
 * attempts go to the history alone. */
#include "gateway/service.h"

#include <stdio.h>

#include "base/alloc.h"
#include "base/clock.h"
#include "gateway/services/audit/audit.h"
#include "gateway/services/history/events.h"
#include "gateway/services/history/floods.h"

/* How many entries keep rows of their own before a flood is folded. */
enum { OFFENCES_BURST = 20, ADDRESS_BURST = 10, REFUSALS_BURST = 500 };

#define DAY_US (INT64_C(86400) * 1000000)

struct part {
	struct hg_events *events;
	struct hg_floods offences; /* dropped lines and strikes, by account and rule */
	/* Refused attempts pass through both, since a flood may come from any number of addresses. */
	struct hg_floods refusals_by_address, refusals;
};

static struct hg_span line_of(struct hg_view view)
{
	return hg_view_bytes(hg_view_get(view, "message"));
}

static json_t *chat_details(const struct hg_packet *packet)
{
	json_t *entry = hg_event_about(packet->conn);
	struct hg_span typed = line_of(hg_packet_shown(packet, packet->original));
	/* An edit may change a secret command into something that no longer looks like one. */
	bool is_secret = !hg_span_equal(typed, line_of(packet->original));

	json_object_set_new(entry, "verdict", json_string(hg_verdict_name(packet->verdict)));
	json_object_set_new(entry, "rule",
			    packet->rule ? hg_event_text(hg_span_of(packet->rule)) : json_null());
	json_object_set_new(entry, "text", hg_event_text(typed));
	if (typed.len > HG_EVENT_TEXT_BYTES)
		json_object_set_new(entry, "cut_from_bytes", json_integer((json_int_t)typed.len));
	if (packet->verdict == HG_EDIT && !is_secret)
		json_object_set_new(entry, "became",
				    hg_event_text(line_of(hg_packet_shown(packet, packet->view))));
	return entry;
}

static void record_folded(struct part *part, const struct hg_conn *conn, const char *cause, const char *event,
			  json_t *details)
{
	char uuid[HG_UUID_TEXT_BYTES];

	hg_uuid_format(conn->uuid, uuid);

	char *key = hg_format("%s %s %s %s %s", event, uuid, conn->ip, conn->name, cause ? cause : "");

	hg_floods_add(&part->offences, key, hg_events_stamp(part->events, event, details));
	free(key);
}

void hg_event_record_folded(struct hg_worker *worker, const struct hg_conn *conn, const char *cause,
			    const char *event, json_t *details)
{
	record_folded(hg_service_part(worker, &hg_history_service), conn, cause, event, details);
}

static void on_chat(void *user, const struct hg_packet *packet)
{
	struct part *part = user;

	/* A line that a plugin sends in a player's name is not the player's. */
	if (packet->injected || hg_packet_role(packet) != HG_ROLE_CHAT_MESSAGE)
		return;
	if (packet->verdict == HG_DROP)
		record_folded(part, packet->conn, packet->rule, "chat", chat_details(packet));
	else
		hg_events_write(part->events, hg_events_stamp(part->events, "chat", chat_details(packet)),
				packet->verdict != HG_PASS);
}

static bool wants_chat(void *part, const struct hg_schema *schema, const struct hg_packet_type *type,
		       enum hg_dir dir)
{
	(void)part, (void)schema, (void)dir;
	return type->role == HG_ROLE_CHAT_MESSAGE;
}

static void record_visit(const struct part *part, const struct hg_conn *conn, const char *event,
			 json_t *details)
{
	struct hg_gateway *gateway = part->events->gateway;

	hg_history_note_account(gateway->accounts, conn->uuid,
				json_string_value(json_object_get(details, "player")), hg_unix_us());
	hg_event_record(gateway, event, details);
}

static void on_join(void *part, struct hg_conn *conn)
{
	record_visit(part, conn, "join", hg_event_about(conn));
}

static void on_close(void *user, struct hg_conn *conn)
{
	const struct hg_session_ending *ending = hg_session_ending(conn);
	struct part *part = user;

	if (!ending || (!conn->joined && !ending->is_refusal))
		return;

	/* Until the login has proved who it is, a connection has no name. */
	json_t *details =
		conn->joined || conn->name[0] ? hg_event_about(conn) : json_pack("{ss}", "ip", conn->ip);

	json_object_set_new(details, "reason", hg_event_text(hg_span_of(ending->reason)));
	if (conn->joined)
		record_visit(part, conn, "leave", details);
	else
		hg_floods_add(&part->refusals_by_address, conn->ip,
			      hg_events_stamp(part->events, "refused", details));
}

static void write_offence(void *events, json_t *entry)
{
	hg_events_write(events, entry, true);
}

static void write_refusal(void *events, json_t *entry)
{
	hg_events_write(events, entry, false);
}

static void fold_among_all(void *refusals, json_t *entry)
{
	hg_floods_add(refusals, "", entry);
}

static void *attach(void *events, struct hg_worker *worker)
{
	struct part *part = HG_NEW(struct part);
	struct hg_timers *timers = &worker->timers;
	const struct hg_adapter adapters[] = {
		{ .watch = on_chat, .inbound = true, .wants = wants_chat, .user = part },
		{ .opened = on_join, .players_only = true, .user = part },
		{ .closed = on_close, .user = part },
	};

	*part = (struct part){
		.events = events,
		.offences = { .timers = timers,
			      .burst = OFFENCES_BURST,
			      .emit = write_offence,
			      .user = events },
		.refusals_by_address = { .timers = timers,
					 .burst = ADDRESS_BURST,
					 .emit = fold_among_all,
					 .user = &part->refusals },
		.refusals = { .timers = timers,
			      .burst = REFUSALS_BURST,
			      .emit = write_refusal,
			      .user = events },
	};
	for (size_t i = 0; i < HG_COUNT(adapters); i++)
		hg_chain_register(hg_inspector_chain(worker->inspector), &adapters[i]);
	return part;
}

static void detach(void *user)
{
	struct part *part = user;

	hg_floods_fini(&part->offences);
	hg_floods_fini(&part->refusals_by_address);
	hg_floods_fini(&part->refusals);
	free(part);
}

static void take_limits(void *state, const struct hg_config *config, struct hg_problems *problems)
{
	struct hg_history *history = &((struct hg_events *)state)->history;

	(void)problems;
	history->keep_us = config->history_days * DAY_US;
	history->max_bytes = config->history_megabytes << 20;
}

static void *open_events(struct hg_gateway *gateway, struct hg_error *err)
{
	const struct hg_audit *audit = hg_service_state(gateway, &hg_audit_service);
	struct hg_events *events = HG_NEW(struct hg_events);

	(void)err;
	events->gateway = gateway;
	events->history.database = gateway->database;
	/* The hash has a secret of this process, so no other process counts from near here. */
	events->next_id = (int64_t)(hg_hash(hg_span_of("event")) >> 2);
	take_limits(events, gateway->startup, NULL);
	hg_history_schedule_pruning(&events->history);
	if (audit)
		events->import = hg_import_start(&events->history, gateway->accounts, hg_audit_path(audit),
						 gateway->startup->audit_files);
	return events;
}

static void close_events(void *events)
{
	hg_import_free(((struct hg_events *)events)->import);
	free(events);
}

const struct hg_service hg_history_service = {
	.open = open_events, .attach = attach, .reload = take_limits, .detach = detach, .close = close_events
};
