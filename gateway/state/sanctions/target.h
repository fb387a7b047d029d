/* Whom a ban or a mute is about, and the key of its record. */
#pragma once

#include "base/error.h"
#include "base/netmask.h"
#include "base/text.h"

enum { HG_SANCTION_KEY_BYTES = 96 };

enum hg_sanction_target_form {
	HG_SANCTION_ON_ACCOUNT,
	HG_SANCTION_ON_NAME,
	HG_SANCTION_ON_PATTERN,
	HG_SANCTION_ON_RANGE
};

struct hg_sanction_target {
	enum hg_sanction_target_form form;
	/* The form's word, a colon and the value. Every spelling of one target has the same key. */
	char key[HG_SANCTION_KEY_BYTES];
	struct hg_netmask range;
	/* Why it looks like a slip of the hand, as the end of a sentence about it; or NULL. */
	const char *doubt;
};

/* A uuid with or without dashes, a name, a name with stars, an address or a range. */
bool hg_sanction_target_parse(const char *text, struct hg_sanction_target *target, struct hg_error *err);
/* Any text as a name, with no meaning for a star. Text that is too long for a key is cut. */
struct hg_sanction_target hg_sanction_target_of_name(const char *name);
struct hg_sanction_target hg_sanction_target_of_account(const uint8_t uuid[HG_UUID_BYTES]);
/* False for a key that this version does not know. */
bool hg_sanction_target_of_key(const char *key, struct hg_sanction_target *target);

/* The key without its form: a uuid with dashes, a name or pattern in lower case, or a range. */
const char *hg_sanction_target_value(const struct hg_sanction_target *target);
/* The name is empty while a connection has no player. */
bool hg_sanction_target_covers(const struct hg_sanction_target *target, const char *ip, const char *name,
			       const uint8_t uuid[HG_UUID_BYTES]);
