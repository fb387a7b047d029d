/* The inspector: frame, decode, filters, watchers, bytes out. It does no I/O and reads no clock, so live
 * traffic and captures behave alike. There is one for each thread; filters/conn.h has its connections. */
#pragma once

#include "decoders/catalog.h"
#include "filters/chain.h"
#include "filters/conn.h"

/* What becomes of a connection whose CRC no schema has. */
enum hg_stranger { HG_STRANGER_UNDECODED, HG_STRANGER_REFUSED, HG_STRANGER_AS_NEWEST };

struct hg_inspector_options {
	const struct hg_catalog *catalog; /* outlives the inspector */
	enum hg_stranger stranger;
	bool kick_malformed; /* even where it would be safe to pass the packet */
	bool reencode;
	int zstd_level;
};

struct hg_inspector *hg_inspector_new(const struct hg_inspector_options *options);
/* After its connections. */
void hg_inspector_free(struct hg_inspector *inspector);

struct hg_chain *hg_inspector_chain(struct hg_inspector *inspector);
