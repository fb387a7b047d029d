#include "base/text.h"
#include "cli/common/convert.h"
#include "decoders/codec.h"
#include "decoders/text/json.h"

struct decoder {
	struct hg_codec *codec;
	struct hg_buf payload;
};

/* White space or colons may stand between bytes, as hex dumps and Wireshark write them. */
static bool parse_hex(struct hg_buf *out, const json_t *hex)
{
	static const char separators[] = " \t\r\n:";
	const char *at = json_string_value(hex), *end = at + json_string_length(hex);

	while ((at += strspn(at, separators)) < end) {
		size_t len = strcspn(at, separators);

		if (!len || !hg_hex_decode(out, hg_span(at, len)))
			return false;
		at += len;
	}
	return true;
}

static bool decode(void *state, const struct hg_packet_type *packet, json_t *request, json_t *answer,
		   struct hg_error *err)
{
	struct decoder *decoder = state;
	struct hg_buf *payload = &decoder->payload;
	json_t *hex = json_object_get(request, "hex");
	struct hg_view view;

	payload->len = 0;
	if (!json_is_string(hex) || !parse_hex(payload, hex))
		return hg_fail(err, "\"hex\" must be a string with two hex digits for each byte");
	if (!hg_codec_fits(packet, payload->len, err) ||
	    hg_codec_check(decoder->codec, packet->type, hg_buf_span(payload), &view, err) != HG_OK)
		return false;
	json_object_set_new(answer, "name", json_string(packet->name));
	json_object_set_new(answer, "value", hg_json_from_view(view));
	return true;
}

static int decode_lines(const struct hg_args *args, const struct hg_catalog *catalog,
			const struct hg_schema *schema)
{
	struct decoder decoder = { .codec = hg_codec_new(HG_DEFAULT_ZSTD_LEVEL) };
	int status = hg_convert_lines(args, schema, decode, &decoder);

	(void)catalog;
	hg_codec_free(decoder.codec);
	hg_buf_fini(&decoder.payload);
	return status;
}

static int run(const struct hg_args *args)
{
	return hg_with_schemas(args, decode_lines);
}

const struct hg_command hg_cmd_decode = {
	.name = "decode",
	.summary = "turn packet payloads into JSON",
	.usage = "--build N [--schema-dir FOLDER] <LINES",
	.about = "Reads JSON lines {\"id\",\"hex\"}, where hex is the uncompressed payload without the frame "
		 "header.\n"
		 "Answers each with {\"id\",\"name\",\"value\"} or {\"id\",\"error\"}, and exits with 1 if "
		 "any failed.\n",
	.example = "  echo '{\"id\":211,\"hex\":\"01026869\"}' | hygate decode --build 258\n",
	.flags = hg_convert_flags,
	.run = run,
};
