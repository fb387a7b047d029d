/* The aliases that stand in for names, uuids and addresses in an anonymised recording. They are numbered in
 * the order of their first use, so an alias tells nothing about what it replaces. */
#pragma once

#include "base/text.h"

enum { HG_ALIAS_COUNT = 1 << 20, HG_ALIAS_TERM_CHARS = 256 };

enum hg_alias_kind { HG_ALIAS_NAME, HG_ALIAS_ADDRESS };

struct hg_aliases *hg_aliases_new(void);
void hg_aliases_free(struct hg_aliases *aliases);

/* From now on this text is replaced. Of a longer one, the first HG_ALIAS_TERM_CHARS characters are. */
void hg_aliases_learn(struct hg_aliases *aliases, enum hg_alias_kind kind, struct hg_span text);
/* From now on a nameplate may keep the words of this model's id. */
void hg_aliases_learn_model(struct hg_aliases *aliases, struct hg_span id);
/* Replaces a uuid in place, and from now on finds it in text. The nil uuid stays. */
void hg_aliases_replace_uuid(struct hg_aliases *aliases, uint8_t uuid[HG_UUID_BYTES]);
/* Appends the text with aliases for what was learnt, in any letter case, and for whatever has the form of a
 * uuid or an IP address. A term of under four characters is only replaced as a word of its own. */
void hg_aliases_replace_text(struct hg_aliases *aliases, struct hg_span text, struct hg_buf *out);
/* Appends "[text N]", which is the same for equal texts, so that ids still match. Past HG_ALIAS_COUNT texts,
 * N is 0. */
void hg_aliases_replace_whole(struct hg_aliases *aliases, struct hg_span text, struct hg_buf *out);
/* A learnt name gets its alias. Words of models' ids stay, with a short number after them, as in "Bear 7".
 * Any other nameplate is replaced whole. */
void hg_aliases_replace_nameplate(struct hg_aliases *aliases, struct hg_span text, struct hg_buf *out);
/* Whether more than HG_ALIAS_COUNT were needed, so that a name may have been missed. */
bool hg_aliases_overflowed(const struct hg_aliases *aliases);
