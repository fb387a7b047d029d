/* Writes packets by field name. A builder is one thread's scratch memory, and holds one packet at a time.
 * It is for values that the caller made itself, so one that does not encode aborts the process. */
#pragma once

#include "decoders/codec.h"

struct hg_builder {
	struct hg_codec *codec;
	struct hg_arena arena;
	struct hg_buf bytes;
	const struct hg_packet_type *packet; /* the one that is being written */
	struct hg_value *value;
};

void hg_builder_init(struct hg_builder *builder);
void hg_builder_fini(struct hg_builder *builder);

/* These discard the previous value. For a packet that the build lacks they return NULL, which every setter
 * takes, and its frame is empty. */
struct hg_value *hg_builder_begin(struct hg_builder *builder, const struct hg_packet_type *packet);
struct hg_value *hg_builder_begin_named(struct hg_builder *builder, const struct hg_schema *schema,
					const char *name);
/* The same for a part of a packet. It has a payload, but no frame. */
struct hg_value *hg_builder_begin_struct(struct hg_builder *builder, const struct hg_type *type);

/* Appends the packet's frame. */
void hg_builder_append(struct hg_builder *builder, struct hg_buf *out);
/* The bytes are valid until the next call of either function. */
struct hg_span hg_builder_frame(struct hg_builder *builder);
struct hg_span hg_builder_payload(struct hg_builder *builder);

/* Each sets the field at a path, if this build has it. */
void hg_put_bool(struct hg_value *value, const char *path, bool to);
void hg_put_int(struct hg_value *value, const char *path, int64_t to);
void hg_put_float(struct hg_value *value, const char *path, double to);
void hg_put_text(struct hg_value *value, const char *path, const char *to);
void hg_put_bytes(struct hg_value *value, const char *path, struct hg_span to);
/* Each adds to the array or map at a path, and returns the new element. */
struct hg_value *hg_put_element(struct hg_value *value, const char *path);
struct hg_value *hg_put_numbered(struct hg_value *value, const char *path, int64_t key);
struct hg_value *hg_put_named(struct hg_value *value, const char *path, const char *key);
