/* Remembers compressed frames that have been inflated and checked, since many players get the same chunks and
 * id tables. A frame is found by a keyed hash and then compared, so no peer can make two collide. For one
 * thread. */
#pragma once

#include "base/blob.h"
#include "base/buf.h"
#include "decoders/schema/schema.h"

struct hg_memo;

/* Past max_bytes, the frames that were used longest ago go. */
struct hg_memo *hg_memo_new(size_t max_bytes);
void hg_memo_free(struct hg_memo *memo);

/* A frame is whole, with its header, and becomes the present one.
 * True, with the checked payload, which is valid until the next hg_memo_keep(). Otherwise *is_repeat says
 * whether the frame seems to have come before, or is likely to come again because most others do. Most are
 * worth keeping only then, so frames that never repeat cost one hash. */
bool hg_memo_find(struct hg_memo *memo, const struct hg_packet_type *type, struct hg_span frame,
		  struct hg_span *payload, bool *is_repeat);
/* Copies both, unless they would take over three quarters of the memo. If `owner` is not NULL, it is the
 * buffer that holds the payload. The memo may then take its memory instead, which leaves the payload in
 * place. */
void hg_memo_keep(struct hg_memo *memo, const struct hg_packet_type *type, struct hg_span frame,
		  struct hg_span payload, struct hg_buf *owner);

/* The frame's body if it is the present frame, or else NULL. Those who keep the body through this share the
 * memo's hash and one copy. It is valid until hg_memo_end_frame(), which must come before the frame's memory
 * is used again. */
struct hg_shareable *hg_memo_body(struct hg_memo *memo, struct hg_span frame);
void hg_memo_end_frame(struct hg_memo *memo);
