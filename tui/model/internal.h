/* What the model's own files share. */
#pragma once

#include "decoders/codec.h"
#include "records/reader.h"
#include "tui/model/model.h"

/* A history's storage. Each entry is one allocation, at the index of its number modulo `room`. */
struct hg_model_ring {
	struct hg_model_range *range;
	void **entries;
	size_t room;
};

struct hg_model_private {
	struct hg_catalog catalog;
	size_t given_schemas;
	struct hg_inspector *inspector;
	struct hg_tracker *tracker;
	int64_t second;      /* the second whose bytes are being counted */
	uint64_t departures; /* how many players have left so far */

	/* The rule of the packet that is being applied, kept here because the inspector forgets the rule of a
	 * packet that passed. */
	struct hg_rule_text rule;
	bool has_decoded;

	struct hg_model_ring packets, chat, findings;
	size_t packet_bytes;

	/* For hg_model_decode(). */
	struct hg_codec *codec;
	struct hg_buf payload;
	struct hg_error error;
};

void hg_model_histories_init(struct hg_model *model);
void hg_model_histories_clear(struct hg_model *model);
void hg_model_histories_fini(struct hg_model *model);

/* These copy what they are given. A finding is kept, with a true result, only if it is new. */
void hg_model_keep_packet(struct hg_model *model, const struct hg_model_packet *packet);
void hg_model_keep_chat(struct hg_model *model, const struct hg_model_chat *line);
bool hg_model_keep_finding(struct hg_model *model, const struct hg_model_finding *finding);

/* Keeps a ChatMessage or a ServerMessage as plain text, and ignores any other packet. */
void hg_model_add_chat_packet(struct hg_model *model, const struct hg_packet *packet);
