#include "decoders/secret.h"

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

static bool is_named_like_a_secret(const struct hg_field *field)
{
	static const char *const words[] = { "password", "token", "secret", "authorization" };

	for (size_t i = 0; i < HG_COUNT(words); i++)
		if (strcasestr(field->name, words[i]))
			return true;
	return false;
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
