/* What a condition can ask beside a packet's fields: `player.name`, `packet.size` and the like. */
#pragma once

#include "filters/conn.h"
#include "filters/rules/scalar.h"

struct hg_variable {
	const char *name; /* NULL ends the table */
	enum hg_scalar_kind kind;
	/* Text may go into `room`. */
	struct hg_scalar (*get)(const struct hg_packet *packet, char room[HG_UUID_TEXT_BYTES]);
	bool is_address;
};

extern const struct hg_variable hg_variables[];
