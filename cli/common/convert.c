#include "cli/common/convert.h"

#include <errno.h>
#include <stdio.h>

#include "base/log.h"
#include "base/text.h"
#include "cli/common/output.h"

enum { MAX_LINE_BYTES = 64 << 20 };

const struct hg_flag hg_convert_flags[] = {
	{ "build", "N", "the game build; `hygate schema list` has them", 0 },
	{ HG_SCHEMA_DIR_FLAG },
	{ 0 },
};

/* Keeps one byte past the limit, to show that the line is too long. False at the end of the input. */
static bool read_line(struct hg_buf *line)
{
	int c;

	line->len = 0;
	while ((c = getchar_unlocked()) != EOF && c != '\n') {
		if (line->len == line->room)
			hg_buf_reserve(line, 1);
		if (line->len <= MAX_LINE_BYTES)
			line->p[line->len++] = c;
	}
	return c != EOF || line->len;
}

/* A byte order mark can start any line, since files get joined. */
static struct hg_span content_of(struct hg_span line)
{
	if (line.len > MAX_LINE_BYTES)
		return line;
	if (line.len >= 3 && !memcmp(line.p, "\xef\xbb\xbf", 3))
		line = hg_span_skip(line, 3);
	return hg_text_trim(line);
}

static json_t *parse(struct hg_span line, struct hg_error *err)
{
	json_error_t syntax;

	if (line.len > MAX_LINE_BYTES) {
		hg_error_set(err, "the line is longer than the limit of %d MiB", MAX_LINE_BYTES >> 20);
		return NULL;
	}

	json_t *json = json_loadb((const char *)line.p, line.len,
				  JSON_ALLOW_NUL | JSON_DECODE_ANY | JSON_REJECT_DUPLICATES, &syntax);

	if (!json && (hg_utf8_valid_bytes(line) < line.len || memchr(line.p, 0, line.len)))
		hg_error_set(err, "the line is not UTF-8 text (UTF-16 or ANSI, perhaps); save it as UTF-8");
	else if (!json)
		hg_error_set(err, "not valid JSON at column %d: %s", syntax.column, syntax.text);
	return json;
}

static const struct hg_packet_type *packet_of(const struct hg_schema *schema, json_t *request, json_t *answer,
					      struct hg_error *err)
{
	json_t *id = json_object_get(request, "id");
	json_int_t number = json_integer_value(id);

	if (!json_is_integer(id)) {
		hg_error_set(err, "expected an object whose \"id\" is a whole number");
		return NULL;
	}
	json_object_set(answer, "id", id);

	const struct hg_packet_type *packet =
		number == (int32_t)number ? hg_schema_packet(schema, number) : NULL;

	if (!packet)
		hg_error_set(err, "build %d has no packet with the id %lld", schema->build, number);
	return packet;
}

static void add_error(json_t *answer, const struct hg_error *err)
{
	struct hg_buf text = { 0 };

	/* The error is escaped, because it may quote input that is cut in the middle of a character. */
	hg_text_escape(&text, hg_span_of(err->text));
	json_object_set_new(answer, "error", json_string(hg_buf_text(&text)));
	hg_buf_fini(&text);
}

static bool answer_line(const struct hg_schema *schema, struct hg_span line, hg_converter *convert,
			void *state)
{
	struct hg_error err;
	struct hg_buf text = { 0 };
	json_t *request = parse(line, &err), *answer = json_pack("{sn}", "id");
	const struct hg_packet_type *packet = request ? packet_of(schema, request, answer, &err) : NULL;
	bool ok = packet &&
		  ((hg_type_is_known(packet->type, &err) && convert(state, packet, request, answer, &err)) ||
		   hg_fail_in(&err, "%s", packet->name));

	if (!ok)
		add_error(answer, &err);
	hg_add_json(&text, answer);
	fwrite(text.p, 1, text.len, stdout);
	hg_buf_fini(&text);
	json_decref(request);
	return ok;
}

int hg_convert_lines(const struct hg_args *args, const struct hg_schema *schema, hg_converter *convert,
		     void *state)
{
	struct hg_buf line = { 0 };
	size_t failed = 0, first_failed = 0;

	if (!schema)
		return hg_bad_usage(args, "--build N is needed; `hygate schema list` has the builds");
	/* Each answer is flushed, for a program that waits for it before it sends the next line. */
	for (size_t number = 1; hg_output_flush() && read_line(&line); number++) {
		struct hg_span content = content_of(hg_buf_span(&line));

		if (content.len && !answer_line(schema, content, convert, state) && !failed++)
			first_failed = number;
	}
	hg_buf_fini(&line);
	if (ferror(stdin))
		hg_log(HG_ERROR, "hygate %s: cannot read the input: %s", args->command->name,
		       strerror(errno));
	if (failed)
		hg_log(HG_ERROR, "hygate %s: %zu of the lines got an \"error\", the first of them line %zu",
		       args->command->name, failed, first_failed);
	return failed || ferror(stdin) ? HG_EXIT_FAILURE : HG_EXIT_OK;
}
