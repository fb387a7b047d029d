#include "decoders/secret.h"

/* Every text and byte string of these packets is a secret, so that a field which a later build adds is too.
 */
bool hg_packet_type_has_secrets(const struct hg_packet_type *type)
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

bool hg_field_is_secret(const struct hg_packet_type *type, const struct hg_field *field)
{
	/* Connect mostly describes the client. */
	return hg_packet_type_has_secrets(type) &&
	       (field->type->kind == HG_TEXT || field->type->kind == HG_BYTES) &&
	       (type->role != HG_ROLE_CONNECT || strcasestr(field->name, "token"));
}

void hg_mask_secrets(const struct hg_packet_type *type, struct hg_view view, struct hg_value *value)
{
	for (size_t i = 0; i < type->type->field_count; i++) {
		const struct hg_field *field = &type->type->fields[i];

		if (hg_field_is_secret(type, field) && hg_view_bytes(hg_view_field(view, field)).len &&
		    !hg_value_set_bytes(hg_value_field(value, field), hg_span_of("***")))
			hg_value_set_default(hg_value_field(value, field));
	}
}
