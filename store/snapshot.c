/* Turning what the parts write into a snapshot's packets. */
#include "base/alloc.h"
#include "base/log.h"
#include "store/content.h"
#include "store/part.h"

struct hg_snapshot {
	const struct hg_schema *schema;
	struct hg_codec *codec;
	hg_snapshot_fn *emit;
	void *user;
	struct hg_arena arena;
	struct hg_buf payload;
	const struct hg_packet_type *type; /* of the packet that is being written */
	struct hg_value *value;
	bool from_player;
};

static void emit_packet(const struct hg_snapshot *snapshot, const struct hg_packet_type *type,
			struct hg_span bytes, bool is_deflated, struct hg_blob *blob)
{
	snapshot->emit(snapshot->user, type,
		       type->travels[HG_OUTBOUND] && !snapshot->from_player ? HG_OUTBOUND : HG_INBOUND, bytes,
		       is_deflated, blob);
}

/* A compressed packet is also appended to `frame`, unless that is NULL. */
static void end_packet(struct hg_snapshot *snapshot, struct hg_buf *frame)
{
	struct hg_error err;

	if (!snapshot->type)
		return;
	snapshot->payload.len = 0;
	hg_buf_reserve(&snapshot->payload, 1);
	if (!hg_value_encode(snapshot->value, &snapshot->payload, &err))
		hg_log(HG_WARNING, "a snapshot lacks a %s: %s", snapshot->type->name, err.text);
	else if (frame && snapshot->type->compressed &&
		 hg_codec_frame(snapshot->codec, snapshot->type, hg_buf_span(&snapshot->payload), frame,
				&err))
		emit_packet(snapshot, snapshot->type, hg_span_skip(hg_buf_span(frame), HG_FRAME_HEADER_BYTES),
			    true, NULL);
	else
		emit_packet(snapshot, snapshot->type, hg_buf_span(&snapshot->payload), false, NULL);
	snapshot->type = NULL;
	snapshot->from_player = false;
	hg_arena_reset(&snapshot->arena);
}

struct hg_value *hg_snapshot_begin(struct hg_snapshot *snapshot, const char *packet)
{
	end_packet(snapshot, NULL);
	snapshot->type = hg_schema_packet_named(snapshot->schema, packet);
	if (snapshot->type && snapshot->type->opaque)
		snapshot->type = NULL;
	return snapshot->value = snapshot->type ? hg_value_new(&snapshot->arena, snapshot->type->type) : NULL;
}

void hg_snapshot_from_player(struct hg_snapshot *snapshot)
{
	snapshot->from_player = snapshot->type;
}

void hg_snapshot_keep(struct hg_snapshot *snapshot, struct hg_buf *frame)
{
	end_packet(snapshot, frame);
}

void hg_snapshot_add(struct hg_snapshot *snapshot, const struct hg_packet_type *type, struct hg_span body)
{
	end_packet(snapshot, NULL);
	emit_packet(snapshot, type, body, true, NULL);
}

void hg_snapshot_add_content(struct hg_snapshot *snapshot, const struct hg_packet_type *type,
			     const struct hg_content *body)
{
	end_packet(snapshot, NULL);
	emit_packet(snapshot, type, body->bytes, true, body->blob);
}

struct hg_snapshot *hg_snapshot_new(const struct hg_shadow *shadow, hg_snapshot_fn *emit, void *user)
{
	struct hg_snapshot *snapshot = HG_NEW(struct hg_snapshot);

	*snapshot = (struct hg_snapshot){ .schema = shadow->schema,
					  .codec = hg_shadows_codec(shadow->common),
					  .emit = emit,
					  .user = user };
	return snapshot;
}

void hg_snapshot_finish(struct hg_snapshot *snapshot)
{
	end_packet(snapshot, NULL);
	hg_arena_fini(&snapshot->arena);
	hg_buf_fini(&snapshot->payload);
	free(snapshot);
}
