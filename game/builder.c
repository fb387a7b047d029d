#include "game/builder.h"

#include <stdlib.h>

#include "base/log.h"

/* The fastest level: one thread compresses for every player. */
enum { ZSTD_LEVEL = 1 };

void hg_builder_init(struct hg_builder *builder)
{
	*builder = (struct hg_builder){ .codec = hg_codec_new(ZSTD_LEVEL) };
}

void hg_builder_fini(struct hg_builder *builder)
{
	hg_codec_free(builder->codec);
	hg_arena_fini(&builder->arena);
	hg_buf_fini(&builder->bytes);
}

struct hg_value *hg_builder_begin_struct(struct hg_builder *builder, const struct hg_type *type)
{
	hg_arena_reset(&builder->arena);
	builder->packet = NULL;
	builder->value = type ? hg_value_new(&builder->arena, type) : NULL;
	return builder->value;
}

struct hg_value *hg_builder_begin(struct hg_builder *builder, const struct hg_packet_type *packet)
{
	hg_builder_begin_struct(builder, packet ? packet->type : NULL);
	builder->packet = packet;
	return builder->value;
}

struct hg_value *hg_builder_begin_named(struct hg_builder *builder, const struct hg_schema *schema,
					const char *name)
{
	return hg_builder_begin(builder, hg_schema_packet_named(schema, name));
}

static _Noreturn void abort_on_error(const struct hg_builder *builder, const struct hg_error *err)
{
	hg_log(HG_ERROR, "a stand-in cannot write %s: %s", hg_value_type(builder->value)->name, err->text);
	abort();
}

void hg_builder_append(struct hg_builder *builder, struct hg_buf *out)
{
	struct hg_error err;

	if (builder->packet &&
	    !hg_codec_frame_value(builder->codec, builder->packet, builder->value, out, &err))
		abort_on_error(builder, &err);
}

struct hg_span hg_builder_frame(struct hg_builder *builder)
{
	builder->bytes.len = 0;
	hg_builder_append(builder, &builder->bytes);
	return hg_buf_span(&builder->bytes);
}

struct hg_span hg_builder_payload(struct hg_builder *builder)
{
	struct hg_error err;

	builder->bytes.len = 0;
	if (builder->value && !hg_value_encode(builder->value, &builder->bytes, &err))
		abort_on_error(builder, &err);
	return hg_buf_span(&builder->bytes);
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
