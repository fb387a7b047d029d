/* A Wireshark dissector in Lua (docs/debug/wireshark.md): the schemas as tables, then frames.lua, which shows
 * one frame, and streams.lua and records.lua, which find the frames in a capture and in a recording.
 *
 * A frame appears once, in the captured packet that completes it. It is a post-dissector, so Decode As does
 * not list it, and sharkd shows its fields only after one `frames` request. */
#pragma once

#include "base/buf.h"
#include "decoders/schema/catalog.h"

/* Appends the whole file. `preferred` is the default of the preference hytale.build, or NULL for none. */
void hg_dissector_write(struct hg_buf *out, const struct hg_catalog *catalog,
			const struct hg_schema *preferred);
