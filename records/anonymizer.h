/* Rewrites records so that they can be shared: aliases replace names, uuids and addresses, and chat, other
 * free text, skins and voice are removed. What it does not understand, it leaves out.
 *
 * Names come from logins, player lists and the nameplates of entities with a skin. They are found in any
 * letter case, but one of under four characters only as a word of its own. Equal free texts get the same
 * number, and a JSON object becomes `{}`. */
#pragma once

#include "captures/record.h"
#include "records/aliases.h"

/* The aliases have learnt the whole capture, and outlive it. */
struct hg_anonymizer *hg_anonymizer_new(struct hg_aliases *aliases);
void hg_anonymizer_free(struct hg_anonymizer *anonymizer);

/* Points the record at its new bytes, which are valid until the next call. schema is that of its connection,
 * and is only needed for a packet. False if the record must be left out. */
bool hg_anonymize(struct hg_anonymizer *anonymizer, const struct hg_schema *schema, struct hg_record *record);
