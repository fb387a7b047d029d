#include "game/message.h"

bool hg_message_set(struct hg_value *message, struct hg_span text)
{
	return hg_value_set_bytes(message, text) ||
	       hg_value_set_bytes(hg_value_get(message, "rawText"), text);
}

void hg_message_encode(const struct hg_schema *schema, struct hg_span text, struct hg_buf *out)
{
	const struct hg_type *type = hg_schema_type(schema, "FormattedMessage");
	struct hg_arena arena = { 0 };
	struct hg_value *message = type ? hg_value_new(&arena, type) : NULL;
	struct hg_error err;

	if (hg_message_set(message, text))
		hg_value_encode(message, out, &err);
	hg_arena_fini(&arena);
}

struct hg_view hg_message_decode(struct hg_codec *codec, const struct hg_schema *schema, struct hg_span bytes)
{
	const struct hg_type *type = hg_schema_type(schema, "FormattedMessage");
	struct hg_view message;
	struct hg_error err;

	if (!type || !hg_type_is_known(type, &err) || hg_codec_check(codec, type, bytes, &message, &err))
		return (struct hg_view){ 0 };
	return message;
}
