/* Whom a ban or a mute is about, and the key of its record. */
#pragma once

#include "base/error.h"
#include "base/netmask.h"
#include "base/text.h"

enum { HG_TARGET_KEY_BYTES = 96 };

enum hg_target_form { HG_TARGET_ACCOUNT, HG_TARGET_NAME, HG_TARGET_PATTERN, HG_TARGET_RANGE };

struct hg_target {
	enum hg_target_form form;
	/* The form's word, a colon and the value. Every spelling of one target has the same key. */
	char key[HG_TARGET_KEY_BYTES];
	struct hg_netmask range;
	/* Why it looks like a slip of the hand, as the end of a sentence about it; or NULL. */
	const char *doubt;
};

/* A uuid with or without dashes, a name, a name with stars, an address or a range. */
bool hg_target_parse(const char *text, struct hg_target *target, struct hg_error *err);
/* Any text as a name, with no meaning for a star. Text that is too long for a key is cut. */
struct hg_target hg_target_of_name(const char *name);
struct hg_target hg_target_of_account(const uint8_t uuid[HG_UUID_BYTES]);
/* False for a key that this version does not know. */
bool hg_target_of_key(const char *key, struct hg_target *target);

/* The key without its form: a uuid with dashes, a name or pattern in lower case, or a range. */
const char *hg_target_value(const struct hg_target *target);
/* The name is empty while a connection has no player. */
bool hg_target_covers(const struct hg_target *target, const char *ip, const char *name,
		      const uint8_t uuid[HG_UUID_BYTES]);
