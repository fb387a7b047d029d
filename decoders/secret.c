#include "decoders/secret.h"

#include <ctype.h>

#include "base/alloc.h"

static bool has_secret_role(const struct hg_packet_type *type)
{
	switch (type->role) {
	case HG_ROLE_CONNECT:
	case HG_ROLE_AUTH_GRANT:
	case HG_ROLE_AUTH_TOKEN:
	case HG_ROLE_SERVER_AUTH_TOKEN:
	case HG_ROLE_CONNECT_ACCEPT:
	case HG_ROLE_PASSWORD_RESPONSE:
	case HG_ROLE_PASSWORD_REJECTED:
	case HG_ROLE_SET_SERVER_ACCESS:
	case HG_ROLE_CONFIGURE_ICE_PEER:
		return true;
	default:
		return false;
	}
}

static bool is_known_to_be_public(const struct hg_packet_type *type, const struct hg_field *field)
{
	static const char *const of_connect[] = { "clientVersion", "username", "language", "referralData",
						  "referralSource" };

	for (size_t i = 0; type->role == HG_ROLE_CONNECT && i < HG_COUNT(of_connect); i++)
		if (!strcmp(field->name, of_connect[i]))
			return true;
	return type->role == HG_ROLE_CONFIGURE_ICE_PEER && !strcmp(field->name, "remoteCandidates");
}

static bool is_string(const struct hg_type *type)
{
	return type->kind == HG_TEXT || type->kind == HG_BYTES;
}

static bool could_hold_token(const struct hg_type *type)
{
	return is_string(type) || type->kind == HG_STRUCT || type->kind == HG_UNION ||
	       type->kind == HG_ARRAY || type->kind == HG_MAP;
}

bool hg_text_names_a_secret(struct hg_span text)
{
	static const char *const words[] = { "password", "token", "secret", "authorization" };

	for (size_t at = 0; at < text.len; at++)
		for (size_t i = 0; i < HG_COUNT(words); i++)
			if (tolower(text.p[at]) == words[i][0] &&
			    hg_span_is_like(hg_span(text.p + at, HG_MIN(strlen(words[i]), text.len - at)),
					    words[i]))
				return true;
	return false;
}

static bool is_named_like_a_secret(const struct hg_field *field)
{
	return hg_text_names_a_secret(hg_span_of(field->name));
}

enum hg_privacy hg_privacy_of(const struct hg_packet_type *type)
{
	static const struct {
		const char *packet, *field;
		enum hg_privacy privacy;
	} known[] = {
		{ "ChatMessage", NULL, HG_PRIVACY_CHAT },
		{ "CommandSuggestionsRequest", "cursorPosition", HG_PRIVACY_COMMAND },
		{ "ArgValuesRequest", "partial", HG_PRIVACY_ARGUMENT },
		{ "CustomPageEvent", NULL, HG_PRIVACY_FORM },
		{ "ServerMessage", NULL, HG_PRIVACY_ECHO },
		{ "Disconnect", NULL, HG_PRIVACY_ECHO },
		{ "ServerDisconnect", NULL, HG_PRIVACY_ECHO },
		{ "Connect", "referralData", HG_PRIVACY_REFERRAL },
		{ "ClientReferral", "hostTo", HG_PRIVACY_REFERRAL },
		{ "VoiceData", "opusData", HG_PRIVACY_VOICE },
		{ "RelayedVoiceData", NULL, HG_PRIVACY_VOICE },
	};

	for (size_t i = 0; i < HG_COUNT(known); i++)
		if (!strcmp(type->name, known[i].packet))
			return known[i].privacy;
	for (size_t i = 0; i < type->type->field_count; i++) {
		const struct hg_field *field = &type->type->fields[i];

		for (size_t k = 0; k < HG_COUNT(known); k++)
			if (known[k].field && !strcmp(field->name, known[k].field))
				return known[k].privacy;
		if (type->channel == HG_CHANNEL_VOICE && field->type->kind == HG_BYTES)
			return HG_PRIVACY_VOICE;
		if (!strcmp(field->type->name, "CustomPageEventType"))
			return HG_PRIVACY_FORM;
		if (!strcmp(field->type->name, "FormattedMessage") || hg_type_field(field->type, "rawText"))
			return HG_PRIVACY_ECHO;
	}
	return HG_PRIVACY_NONE;
}

bool hg_type_names_a_secret(const struct hg_type *type)
{
	for (size_t i = 0; i < type->field_count; i++)
		if (could_hold_token(type->fields[i].type) && is_named_like_a_secret(&type->fields[i]))
			return true;
	return false;
}

bool hg_packet_type_has_secrets(const struct hg_packet_type *type)
{
	return type->names_a_secret || has_secret_role(type);
}

/* In a packet that is known for its secrets, whatever could hold a token is taken to, so that a build which
 * adds, renames or wraps one leaks nothing. */
bool hg_field_is_secret(const struct hg_packet_type *type, const struct hg_field *field)
{
	return could_hold_token(field->type) &&
	       (has_secret_role(type) ? !is_known_to_be_public(type, field) : is_named_like_a_secret(field));
}

bool hg_field_holds_secret(const struct hg_packet_type *type, struct hg_view view,
			   const struct hg_field *field)
{
	view = hg_view_field(view, field);
	return hg_field_is_secret(type, field) &&
	       (is_string(field->type) ? hg_view_bytes(view).len > 0 : hg_view_present(view));
}

void hg_mask_secrets(const struct hg_packet_type *type, struct hg_view view, struct hg_value *value)
{
	for (size_t i = 0; i < type->type->field_count; i++) {
		const struct hg_field *field = &type->type->fields[i];

		if (hg_field_holds_secret(type, view, field) &&
		    !(is_string(field->type) &&
		      hg_value_set_bytes(hg_value_field(value, field), hg_span_of("***"))))
			hg_value_set_default(hg_value_field(value, field));
	}
}
