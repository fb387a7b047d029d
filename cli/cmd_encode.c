#include "base/text.h"
#include "cli/common/convert.h"
#include "decoders/codec.h"
#include "decoders/text/json.h"

struct encoder {
	struct hg_arena arena;
	struct hg_buf payload, hex;
};

static bool encode(void *state, const struct hg_packet_type *packet, json_t *request, json_t *answer,
		   struct hg_error *err)
{
	struct encoder *encoder = state;
	json_t *json = json_object_get(request, "value");

	if (!json_is_object(json))
		return hg_fail(err, "\"value\" must be an object");
	hg_arena_reset(&encoder->arena);
	encoder->payload.len = encoder->hex.len = 0;

	struct hg_value *value = hg_value_new(&encoder->arena, packet->type);

	if (!hg_json_to_value(json, value, err) || !hg_value_encode(value, &encoder->payload, err) ||
	    !hg_codec_fits(packet, encoder->payload.len, err))
		return false;
	hg_hex_encode(&encoder->hex, hg_buf_span(&encoder->payload));
	json_object_set_new(answer, "hex", json_string_nocheck(hg_buf_text(&encoder->hex)));
	return true;
}

static int encode_lines(const struct hg_args *args, const struct hg_catalog *catalog,
			const struct hg_schema *schema)
{
	struct encoder encoder = { 0 };
	int status = hg_convert_lines(args, schema, encode, &encoder);

	(void)catalog;
	hg_arena_fini(&encoder.arena);
	hg_buf_fini(&encoder.payload);
	hg_buf_fini(&encoder.hex);
	return status;
}

static int run(const struct hg_args *args)
{
	return hg_with_schemas(args, encode_lines);
}

const struct hg_command hg_cmd_encode = {
	.name = "encode",
	.summary = "turn JSON into packet payloads",
	.usage = "--build N [--schema-dir FOLDER] <LINES",
	.about =
		"Reads JSON lines {\"id\",\"value\"}. A field that is left out is absent, or else zero or "
		"empty.\n"
		"Answers each with {\"id\",\"hex\"} or {\"id\",\"error\"}, and exits with 1 if any failed.\n",
	.example = "  echo '{\"id\":211,\"value\":{\"message\":\"hi\"}}' | hygate encode --build 258\n",
	.flags = hg_convert_flags,
	.run = run,
};
