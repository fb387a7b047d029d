#include "sim/pen.h"

#include <stdlib.h>

#include "base/log.h"

/* The fastest level: one thread compresses for every player. */
enum { ZSTD_LEVEL = 1 };

void hg_pen_init(struct hg_pen *pen)
{
	*pen = (struct hg_pen){ .codec = hg_codec_new(ZSTD_LEVEL) };
}

void hg_pen_fini(struct hg_pen *pen)
{
	hg_codec_free(pen->codec);
	hg_arena_fini(&pen->arena);
	hg_buf_fini(&pen->bytes);
}

struct hg_value *hg_pen_begin_part(struct hg_pen *pen, const struct hg_type *type)
{
	hg_arena_reset(&pen->arena);
	pen->packet = NULL;
	pen->value = type ? hg_value_new(&pen->arena, type) : NULL;
	return pen->value;
}

struct hg_value *hg_pen_begin(struct hg_pen *pen, const struct hg_packet_type *packet)
{
	hg_pen_begin_part(pen, packet ? packet->type : NULL);
	pen->packet = packet;
	return pen->value;
}

struct hg_value *hg_pen_begin_named(struct hg_pen *pen, const struct hg_schema *schema, const char *name)
{
	return hg_pen_begin(pen, hg_schema_packet_named(schema, name));
}

static _Noreturn void blunder(const struct hg_pen *pen, const struct hg_error *err)
{
	hg_log(HG_ERROR, "a stand-in cannot write %s: %s", hg_value_type(pen->value)->name, err->text);
	abort();
}

void hg_pen_append(struct hg_pen *pen, struct hg_buf *out)
{
	struct hg_error err;

	if (pen->packet && !hg_codec_frame_value(pen->codec, pen->packet, pen->value, out, &err))
		blunder(pen, &err);
}

struct hg_span hg_pen_frame(struct hg_pen *pen)
{
	pen->bytes.len = 0;
	hg_pen_append(pen, &pen->bytes);
	return hg_buf_span(&pen->bytes);
}

struct hg_span hg_pen_payload(struct hg_pen *pen)
{
	struct hg_error err;

	pen->bytes.len = 0;
	if (pen->value && !hg_value_encode(pen->value, &pen->bytes, &err))
		blunder(pen, &err);
	return hg_buf_span(&pen->bytes);
}

void hg_put_bool(struct hg_value *value, const char *path, bool to)
{
	hg_value_set_bool(hg_value_get(value, path), to);
}

void hg_put_int(struct hg_value *value, const char *path, int64_t to)
{
	hg_value_set_int(hg_value_get(value, path), to);
}

void hg_put_float(struct hg_value *value, const char *path, double to)
{
	hg_value_set_float(hg_value_get(value, path), to);
}

void hg_put_text(struct hg_value *value, const char *path, const char *to)
{
	hg_value_set_text(hg_value_get(value, path), to);
}

void hg_put_bytes(struct hg_value *value, const char *path, struct hg_span to)
{
	hg_value_set_bytes(hg_value_get(value, path), to);
}

struct hg_value *hg_put_element(struct hg_value *value, const char *path)
{
	return hg_value_add(hg_value_get(value, path), NULL);
}

struct hg_value *hg_put_numbered(struct hg_value *value, const char *path, int64_t key)
{
	struct hg_value *place = NULL, *element = hg_value_add(hg_value_get(value, path), &place);

	hg_value_set_int(place, key);
	return element;
}

struct hg_value *hg_put_named(struct hg_value *value, const char *path, const char *key)
{
	struct hg_value *place = NULL, *element = hg_value_add(hg_value_get(value, path), &place);

	hg_value_set_text(place, key);
	return element;
}
