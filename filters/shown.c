/* Decides what of a packet is fit to be logged, recorded or shown. Every output asks here. */
#include "filters/shown.h"

#include "decoders/secret.h"
#include "filters/echo.h"
#include "filters/form.h"
#include "filters/inspector_internal.h"

enum { SHOWN_COMMAND_BYTES = 100 };

/* A text or bytes in a packet, with the name of its field or its key in a map. */
struct leaf {
	struct hg_view view;
	struct hg_span name;
};

struct masking {
	const struct hg_conn *conn;
	enum hg_privacy privacy;
	bool hides_quotes; /* of secret commands in the server's text, even if this player typed none */
};

/* Appends the text with "***" in place of its end. False if that end is empty. */
static bool hide_end(struct hg_span text, struct hg_span end, size_t max_bytes, struct hg_buf *out)
{
	struct hg_span start = hg_utf8_cut(hg_span(text.p, text.len - end.len), max_bytes);

	if (!end.len)
		return false;
	hg_buf_add(out, start);
	hg_buf_add(out, hg_span_of(start.len && start.p[start.len - 1] != ' ' ? " ***" : "***"));
	return true;
}

static struct hg_span longer(struct hg_span a, struct hg_span b)
{
	return a.len > b.len ? a : b;
}

static struct hg_span echoed_secret(const struct masking *masking, struct hg_span name, struct hg_span text)
{
	const struct hg_chat_commands *commands = &masking->conn->inspector->options.commands;
	struct hg_span secret = hg_echo_secret(masking->conn, text);

	if (masking->hides_quotes)
		secret = longer(secret, hg_chat_quoted_secret(commands, text));
	if (hg_span_is_like(name, "cmd") || hg_span_is_like(name, "command"))
		secret = longer(secret, hg_chat_command_secret(commands, text));
	return secret;
}

/* Appends what stands in for the leaf. False if it may be shown as it is. Where a leaf is told by its name,
 * the harmless ones are named, so that a build which renames a field leaks nothing. */
static bool replace(const struct masking *masking, struct leaf leaf, struct hg_buf *out)
{
	const struct hg_chat_commands *commands = &masking->conn->inspector->options.commands;
	struct hg_span text = hg_view_bytes(leaf.view);
	bool is_text = leaf.view.type->kind == HG_TEXT;

	switch (masking->privacy) {
	case HG_PRIVACY_CHAT:
		return hide_end(text, hg_chat_secret(commands, text), SHOWN_COMMAND_BYTES, out);
	case HG_PRIVACY_COMMAND:
		return is_text &&
		       hide_end(text, hg_chat_command_secret(commands, text), SHOWN_COMMAND_BYTES, out);
	case HG_PRIVACY_ARGUMENT:
		return !hg_span_is(leaf.name, "argTypeId") && hide_end(text, text, 0, out);
	case HG_PRIVACY_FORM:
		return hg_form_hide_secrets(text, out);
	case HG_PRIVACY_ECHO:
		return is_text && hide_end(text, echoed_secret(masking, leaf.name, text), text.len, out);
	case HG_PRIVACY_REFERRAL:
		return (!is_text || hg_span_is(leaf.name, "data") || hg_span_is(leaf.name, "referralData")) &&
		       hide_end(text, text, 0, out);
	case HG_PRIVACY_VOICE:
		if (!is_text)
			hg_buf_extend(out, text.len);
		return !is_text;
	default:
		return false;
	}
}

static bool hide_leaf(const struct masking *masking, struct leaf leaf, struct hg_value *value)
{
	struct hg_buf shown = { 0 };
	bool hid = hg_view_bytes(leaf.view).len && replace(masking, leaf, &shown);

	if (hid && !hg_value_set_bytes(value, hg_buf_span(&shown)))
		hg_value_set_default(value);
	hg_buf_fini(&shown);
	return hid;
}

/* Whether the view holds a secret, which is then replaced in `value`, unless that is NULL. The decoder has
 * bounded the depth, at HG_MAX_DEPTH. */
static bool hide(const struct masking *masking, struct hg_view view, struct hg_span name,
		 struct hg_value *value)
{
	bool hid = false;

	if (hg_view_is(view, HG_TEXT) || hg_view_is(view, HG_BYTES))
		return hide_leaf(masking, (struct leaf){ view, name }, value);
	for (size_t i = 0; hg_view_is(view, HG_STRUCT) && i < view.type->field_count; i++) {
		const struct hg_field *field = &view.type->fields[i];
		struct hg_view part = hg_view_field(view, field);

		/* A struct of one field, such as a message's parameter, only wraps its value. */
		if (hg_view_present(part))
			hid |= hide(masking, part,
				    view.type->field_count > 1 ? hg_span_of(field->name) : name,
				    hg_value_field(value, field));
	}
	for (struct hg_iter it = hg_view_iter(view); hg_iter_next(&it);)
		if (hg_view_present(it.value))
			hid |= hide(masking, it.value,
				    hg_view_is(it.key, HG_TEXT) ? hg_view_bytes(it.key) : name,
				    hg_value_at(value, it.index));
	return hid;
}

bool hg_packet_type_has_line(const struct hg_packet_type *type)
{
	const struct hg_field *message =
		type && type->role == HG_ROLE_CHAT_MESSAGE ? hg_type_field(type->type, "message") : NULL;

	return message && message->type->kind == HG_TEXT;
}

static struct hg_view masked(const struct hg_packet *packet, struct hg_view view, enum hg_privacy privacy,
			     bool hides_quotes)
{
	const struct masking masking = { packet->conn, privacy, hides_quotes };

	if (privacy == HG_PRIVACY_NONE || !hide(&masking, view, hg_span_of(""), NULL))
		return view;

	struct hg_value *shown = hg_value_of(&packet->conn->inspector->arena, view);

	hide(&masking, view, hg_span_of(""), shown);
	return hg_packet_view_of(packet, shown);
}

/* This spares the search of terrain, which is most of what a server sends. */
static bool has_only_numbers_and_bytes(const struct hg_type *type)
{
	for (size_t i = 0; i < type->field_count; i++) {
		enum hg_kind kind = type->fields[i].type->kind;

		if (kind != HG_INT && kind != HG_FLOAT && kind != HG_BOOL && kind != HG_BYTES)
			return false;
	}
	return !type->opaque;
}

static enum hg_privacy privacy_of(const struct hg_packet *packet, struct hg_view view)
{
	const struct hg_packet_type *type = packet->type;
	const struct hg_conn *conn = packet->conn;

	if (!type || type->privacy || !conn || !conn->schema)
		return type ? type->privacy : HG_PRIVACY_NONE;
	/* If the build has renamed the chat packet, any packet from the player may be it. */
	if (packet->dir == HG_INBOUND)
		return conn->schema->by_role[HG_ROLE_CHAT_MESSAGE] ||
				       hg_schema_packet_named(conn->schema,
							      hg_role_name(HG_ROLE_CHAT_MESSAGE))
			       ? HG_PRIVACY_NONE
			       : HG_PRIVACY_CHAT;
	if (!hg_echo_is_expected(conn) || has_only_numbers_and_bytes(type->type))
		return HG_PRIVACY_NONE;

	bool is_as_it_came = !hg_view_present(view) || view.p == packet->payload.p;

	return hg_echo_secret(conn, is_as_it_came ? packet->payload : hg_view_extent(view)).len
		       ? HG_PRIVACY_ECHO
		       : HG_PRIVACY_NONE;
}

enum hg_privacy hg_packet_privacy(const struct hg_packet *packet)
{
	enum hg_privacy privacy = privacy_of(packet, packet->original);

	return privacy || packet->view.p == packet->original.p ? privacy : privacy_of(packet, packet->view);
}

struct hg_view hg_packet_shown(const struct hg_packet *packet, struct hg_view view)
{
	enum hg_privacy privacy = packet->error ? HG_PRIVACY_NONE : privacy_of(packet, view);

	/* Whoever reads a file that has audio in it has the audio already. */
	if (privacy == HG_PRIVACY_NONE ||
	    (privacy == HG_PRIVACY_VOICE && packet->conn->inspector->options.is_observer))
		return view;
	/* With no line to look at, any of it may be a password. */
	if (packet->type->privacy == HG_PRIVACY_CHAT && !hg_packet_type_has_line(packet->type))
		return (struct hg_view){ view.type, NULL };
	return masked(packet, view, privacy, packet->type->privacy == HG_PRIVACY_ECHO);
}

/* The server says a line to everyone unless it starts with a slash or a dot. Outside the interface, its texts
 * are names of things, which a player must not be able to mask by using one as a password. */
static bool must_be_judged_whole(const struct hg_packet *packet)
{
	const struct hg_packet_type *type = packet->type;

	if (packet->dir == HG_OUTBOUND)
		return !type->privacy && strncmp(type->category, "interface", strlen("interface")) != 0;

	struct hg_span line = hg_view_bytes(hg_view_get(packet->view, "message"));

	return type->role == HG_ROLE_CHAT_MESSAGE && line.len && line.p[0] != '/' && line.p[0] != '.';
}

struct hg_view hg_packet_without_passwords(const struct hg_packet *packet, bool is_for_filter)
{
	enum hg_privacy privacy =
		hg_view_present(packet->view) ? privacy_of(packet, packet->view) : HG_PRIVACY_NONE;

	if (privacy == HG_PRIVACY_NONE || privacy == HG_PRIVACY_VOICE || privacy == HG_PRIVACY_REFERRAL ||
	    (is_for_filter && must_be_judged_whole(packet)))
		return packet->view;
	return masked(packet, packet->view, privacy, false);
}

struct hg_span hg_packet_shown_bytes(const struct hg_packet *packet)
{
	struct hg_view shown = hg_packet_shown(packet, packet->original);

	if (hg_view_present(shown))
		return shown.p == packet->payload.p ? packet->payload : hg_view_extent(shown);
	if (packet->type && (hg_packet_type_has_secrets(packet->type) || hg_packet_privacy(packet)))
		return hg_span("", 0);
	return packet->payload;
}
