/* What a condition can ask beside a packet's fields: `player.name`, `packet.size` and the like. */
#pragma once

#include "filters/conn.h"
#include "filters/rules/scalar.h"
#include "store/entities/entities.h"

struct hg_variable {
	const char *name;
	enum hg_scalar_kind kind;
	bool is_address;
	bool only_selects;   /* it describes a packet that has been judged, so no rule can ask it */
	const char *choices; /* all the values that it can have, with commas between; or NULL */

	/* One of the two is set. */
	struct hg_scalar (*of_packet)(const struct hg_packet *packet, char room[HG_UUID_TEXT_BYTES]);
	struct hg_scalar (*of_entity)(const struct hg_shadow *shadow, const struct hg_entity *own,
				      const char *name);
};

/* In any letter case. NULL if there is none; every name has then been offered. */
const struct hg_variable *hg_variable_find(const char *name, struct hg_nearest *nearest);
/* Whether its name is a prefix, which the name of a movement flag follows. */
bool hg_variable_is_flag(const struct hg_variable *variable);
/* name is the one that found it. Text may go into `room`. */
struct hg_scalar hg_variable_get(const struct hg_variable *variable, const char *name,
				 const struct hg_packet *packet, char room[HG_UUID_TEXT_BYTES]);
