/* The game's protocol names in TLS. */
#pragma once

#include "base/span.h"

enum { HG_ALPN_BYTES = 32 };

/* The first hytale/N of a client's offer (names, each after its length byte), or nothing. */
struct hg_span hg_alpn_choose(struct hg_span offer);
