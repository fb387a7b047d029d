/* The one pass that decides whether a payload is valid. Private to decoders/. */
#pragma once

#include "decoders/keys.h"

/* As hg_codec_check(). payload.p is not NULL. The caller clears `keys` afterwards. */
enum hg_err hg_check(const struct hg_type *type, struct hg_span payload, struct hg_map_keys *keys,
		     struct hg_error *err);
