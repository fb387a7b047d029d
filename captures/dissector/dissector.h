/* A Wireshark dissector in Lua (docs/debug/wireshark.md): the schemas as tables, then frames.lua, which shows
 * one frame, and streams.lua and records.lua, which find the frames in a capture and in a recording. */
#pragma once

#include "base/buf.h"
#include "decoders/schema/catalog.h"

/* Appends the whole file. `preferred` is the default of the preference hytale.build, or NULL for none. */
void hg_dissector_write(struct hg_buf *out, const struct hg_catalog *catalog,
			const struct hg_schema *preferred);
