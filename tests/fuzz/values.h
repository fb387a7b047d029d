/* Packets for the targets: valid ones from the fuzzer's choices, and what must hold for any that decodes. */
#pragma once

#include "decoders/codec.h"
#include "store/shadow.h"

struct hg_codec *fuzz_codec(void);

/* Makes a payload of the type, of any schema. Most of its numbers are small, so that ids and places meet.
 * False if the choices break a rule of the type. It is valid until the next call. */
bool fuzz_payload(struct hg_span *choices, const struct hg_type *type, struct hg_span *payload);
/* Shows the view in every form, and asserts that encoding it keeps its value. */
void fuzz_round_trip(struct hg_view view);
/* Reports on the shadow in every form, and returns a new one that is built from its snapshot. */
struct hg_shadow *fuzz_rebuild(const struct hg_shadow *shadow);
