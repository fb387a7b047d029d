/* What the workers put in the audit log. */
#include "gateway/service.h"

#include "base/alloc.h"
#include "gateway/services/audit/journal.h"

enum { TEXT_BYTES = 4096 };

/* As it is, unless a JSON reader would choke on it. */
static json_t *text_of(struct hg_span text)
{
	if (hg_utf8_valid_bytes(text) == text.len && !hg_span_contains(text, hg_span("", 1))) {
		text = hg_utf8_cut(text, TEXT_BYTES);
		return json_stringn(text.len ? (const char *)text.p : "", text.len);
	}

	struct hg_buf escaped = { 0 };

	hg_text_escape(&escaped, hg_span(text.p, HG_MIN(text.len, TEXT_BYTES)));

	json_t *string = json_string(hg_buf_text(&escaped));

	hg_buf_fini(&escaped);
	return string;
}

static json_t *entry_about(const struct hg_conn *conn)
{
	char uuid[HG_UUID_TEXT_BYTES];

	hg_uuid_format(conn->uuid, uuid);
	return json_pack("{sossss}", "player", text_of(hg_span_of(conn->name)), "uuid", uuid, "ip", conn->ip);
}

static struct hg_span line_of(struct hg_view view)
{
	return hg_view_bytes(hg_view_get(view, "message"));
}

static void on_chat(void *audit, const struct hg_packet *packet)
{
	if (packet->verdict == HG_PASS || hg_packet_role(packet) != HG_ROLE_CHAT_MESSAGE)
		return;

	json_t *entry = entry_about(packet->conn);
	struct hg_span typed = line_of(hg_packet_shown(packet, packet->original));
	/* An edit may change a secret command into something that no longer looks like one. */
	bool is_secret = !hg_span_equal(typed, line_of(packet->original));

	json_object_set_new(entry, "verdict", json_string(hg_verdict_name(packet->verdict)));
	json_object_set_new(entry, "rule", packet->rule ? text_of(hg_span_of(packet->rule)) : json_null());
	json_object_set_new(entry, "text", text_of(typed));
	if (typed.len > TEXT_BYTES)
		json_object_set_new(entry, "cut_from_bytes", json_integer((json_int_t)typed.len));
	if (packet->verdict == HG_EDIT && !is_secret)
		json_object_set_new(entry, "became", text_of(line_of(hg_packet_shown(packet, packet->view))));
	hg_audit_add(audit, "chat", entry);
}

static bool wants_chat(void *audit, const struct hg_schema *schema, const struct hg_packet_type *type,
		       enum hg_dir dir)
{
	(void)audit, (void)schema, (void)dir;
	return type->role == HG_ROLE_CHAT_MESSAGE;
}

static void on_join(void *audit, struct hg_conn *conn)
{
	hg_audit_add(audit, "join", entry_about(conn));
}

static void on_leave(void *audit, struct hg_conn *conn)
{
	hg_audit_add(audit, "leave", entry_about(conn));
}

static void *attach(void *audit, struct hg_worker *worker)
{
	const struct hg_adapter adapters[] = {
		{ .watch = on_chat, .inbound = true, .wants = wants_chat, .user = audit },
		{ .opened = on_join, .closed = on_leave, .players_only = true, .user = audit },
	};

	for (size_t i = 0; i < HG_COUNT(adapters); i++)
		hg_chain_register(hg_inspector_chain(worker->inspector), &adapters[i]);
	return NULL;
}

static bool is_wanted(const struct hg_config *config)
{
	return config->audit_file || config->state_dir;
}

static void *open_audit(struct hg_gateway *gateway, struct hg_error *err)
{
	const struct hg_config *config = gateway->startup;
	char *path = config->audit_file ? hg_strdup(config->audit_file)
					: hg_format("%s/audit.log", config->state_dir);
	struct hg_audit *audit =
		hg_audit_open(path, (size_t)config->audit_megabytes << 20, config->audit_files, err);

	free(path);
	if (!audit)
		hg_error_prefix(err, "audit.file");
	return audit;
}

static void close_audit(void *audit)
{
	hg_audit_close(audit);
}

const struct hg_service hg_audit_service = {
	.is_wanted = is_wanted, .open = open_audit, .attach = attach, .close = close_audit
};
