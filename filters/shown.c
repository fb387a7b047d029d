/* Decides what of a packet is fit to be logged, recorded or shown. Every output asks here. */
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

static struct hg_span echoed_secret(const struct hg_conn *conn, struct hg_span name, struct hg_span text)
{
	struct hg_span secret = hg_echo_secret(conn, text);

	if (!hg_span_is_like(name, "cmd") && !hg_span_is_like(name, "command"))
		return secret;

	struct hg_span arguments = hg_chat_command_secret(&conn->inspector->options.commands, text);

	return arguments.len > secret.len ? arguments : secret;
}

/* Appends what stands in for the leaf. False if it may be shown as it is. Where a leaf is told by its name,
 * the harmless ones are named, so that a build which renames a field leaks nothing. */
static bool replace(const struct hg_packet *packet, struct leaf leaf, struct hg_buf *out)
{
	const struct hg_chat_commands *commands = &packet->conn->inspector->options.commands;
	struct hg_span text = hg_view_bytes(leaf.view);
	bool is_text = leaf.view.type->kind == HG_TEXT;

	switch (packet->type->privacy) {
	case HG_PRIVACY_CHAT:
		return is_text && hide_end(text, hg_chat_secret(commands, text), SHOWN_COMMAND_BYTES, out);
	case HG_PRIVACY_COMMAND:
		return is_text &&
		       hide_end(text, hg_chat_command_secret(commands, text), SHOWN_COMMAND_BYTES, out);
	case HG_PRIVACY_ARGUMENT:
		return !hg_span_is(leaf.name, "argTypeId") && hide_end(text, text, 0, out);
	case HG_PRIVACY_FORM:
		return hg_form_hide_secrets(text, out);
	case HG_PRIVACY_ECHO:
		return is_text && hide_end(text, echoed_secret(packet->conn, leaf.name, text), text.len, out);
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

static bool hide_leaf(const struct hg_packet *packet, struct leaf leaf, struct hg_value *value)
{
	struct hg_buf shown = { 0 };
	bool hid = hg_view_bytes(leaf.view).len && replace(packet, leaf, &shown);

	if (hid && !hg_value_set_bytes(value, hg_buf_span(&shown)))
		hg_value_set_default(value);
	hg_buf_fini(&shown);
	return hid;
}

/* Whether the view holds a secret, which is then replaced in `value`, unless that is NULL. The decoder has
 * bounded the depth, at HG_MAX_DEPTH. */
static bool hide(const struct hg_packet *packet, struct hg_view view, struct hg_span name,
		 struct hg_value *value)
{
	bool hid = false;

	if (hg_view_is(view, HG_TEXT) || hg_view_is(view, HG_BYTES))
		return hide_leaf(packet, (struct leaf){ view, name }, value);
	for (size_t i = 0; hg_view_is(view, HG_STRUCT) && i < view.type->field_count; i++) {
		const struct hg_field *field = &view.type->fields[i];
		struct hg_view part = hg_view_field(view, field);

		/* A struct of one field, such as a message's parameter, only wraps its value. */
		if (hg_view_present(part))
			hid |= hide(packet, part, view.type->field_count > 1 ? hg_span_of(field->name) : name,
				    hg_value_field(value, field));
	}
	for (struct hg_iter it = hg_view_iter(view); hg_iter_next(&it);)
		if (hg_view_present(it.value))
			hid |= hide(packet, it.value,
				    hg_view_is(it.key, HG_TEXT) ? hg_view_bytes(it.key) : name,
				    hg_value_at(value, it.index));
	return hid;
}

struct hg_view hg_packet_shown(const struct hg_packet *packet, struct hg_view view)
{
	enum hg_privacy privacy = packet->type && !packet->error ? packet->type->privacy : HG_PRIVACY_NONE;

	/* Whoever reads a file that has audio in it has the audio already. */
	if (privacy == HG_PRIVACY_NONE ||
	    (privacy == HG_PRIVACY_VOICE && packet->conn->inspector->options.is_observer))
		return view;
	if (privacy == HG_PRIVACY_CHAT) {
		const struct hg_field *message = hg_type_field(packet->type->type, "message");

		/* With no line to look at, any of it may be a password. */
		if (!message || message->type->kind != HG_TEXT)
			return (struct hg_view){ view.type, NULL };
	}
	if (!hide(packet, view, hg_span_of(""), NULL))
		return view;

	struct hg_value *shown = hg_value_of(&packet->conn->inspector->arena, view);

	hide(packet, view, hg_span_of(""), shown);
	return hg_packet_view_of(packet, shown);
}

struct hg_span hg_packet_shown_bytes(const struct hg_packet *packet)
{
	struct hg_view shown = hg_packet_shown(packet, packet->original);

	if (hg_view_present(shown))
		return shown.p == packet->payload.p ? packet->payload : hg_view_extent(shown);
	if (packet->type && (hg_packet_type_has_secrets(packet->type) || packet->type->privacy))
		return hg_span("", 0);
	return packet->payload;
}
