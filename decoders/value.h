/* Making and editing packets. A value is a tree in the caller's arena. One made from a view opens only
 * the parts that are asked for, and borrows the view's bytes until it has been encoded.
 *
 * Every call takes NULL for the value, and then does nothing and returns NULL or false. So code can set
 * a field that only some builds have. A setter also returns false, and changes nothing, if the value
 * is of another kind or the new content does not fit its type. */
#pragma once

#include "base/arena.h"
#include "base/buf.h"
#include "decoders/view.h"

struct hg_value;

/* Zero, empty, the first of an enum; fields that can be absent are. A union needs hg_value_choose(). */
struct hg_value *hg_value_new(struct hg_arena *arena, const struct hg_type *type);
/* NULL for an absent view. */
struct hg_value *hg_value_of(struct hg_arena *arena, struct hg_view view);

/* For a union whose member is known, the member's type. */
const struct hg_type *hg_value_type(const struct hg_value *value);

/* A struct's field, which becomes present if it was not. NULL if there is no such field. */
struct hg_value *hg_value_field(struct hg_value *value, const struct hg_field *field);
struct hg_value *hg_value_get(struct hg_value *value, const char *path);
/* Makes a union this member, with its defaults, and returns it. */
struct hg_value *hg_value_choose(struct hg_value *value, const char *member);

/* Elements of an array, or pairs of a map. */
size_t hg_value_count(struct hg_value *value);
/* An array's element, which becomes present if it was not, or a map's value. NULL past the end. */
struct hg_value *hg_value_at(struct hg_value *value, size_t index);
/* Adds an element to an array, or a pair to a map, whose key then goes to *key. key is NULL for an array. */
struct hg_value *hg_value_add(struct hg_value *value, struct hg_value **key);

bool hg_value_set_bool(struct hg_value *value, bool to);
/* Also for a float. */
bool hg_value_set_int(struct hg_value *value, int64_t to);
bool hg_value_set_float(struct hg_value *value, double to);
/* Text, i8[], or a uuid's 16 bytes. They are copied. */
bool hg_value_set_bytes(struct hg_value *value, struct hg_span to);
/* Text, or an enum by name. */
bool hg_value_set_text(struct hg_value *value, const char *to);
/* Borrows the view, whose type is the value's, or a member of it. An absent view makes it absent. */
bool hg_value_set_view(struct hg_value *value, struct hg_view to);
/* Makes it present, and what hg_value_new() gives. */
bool hg_value_set_default(struct hg_value *value);
/* False if it cannot be absent. */
bool hg_value_set_absent(struct hg_value *value);

/* Appends the canonical payload: what the game's serializers would write. It passes hg_codec_check().
 * Fails, appending nothing and naming the field, for too many elements, a duplicate map key, a number
 * below its minimum, a union with no member, or too deep a nesting. */
bool hg_value_encode(const struct hg_value *value, struct hg_buf *out, struct hg_error *err);
