/* Counts the connections that could not be read in full, and says what to do about them. */
#pragma once

#include "base/problems.h"

enum hg_quic_trouble {
	HG_QUIC_NO_TROUBLE,
	HG_QUIC_NO_SECRET,
	HG_QUIC_WRONG_SECRET,
	HG_QUIC_MISSED_HANDSHAKE,
	HG_QUIC_LATE_SECRET,
	HG_QUIC_GAP,
	HG_QUIC_CROWDED_OUT,
	HG_QUIC_TROUBLES,
};

struct hg_quic_tally {
	bool read_a_game;
	uint64_t game[HG_QUIC_TROUBLES], other[HG_QUIC_TROUBLES];
};

void hg_quic_tally_add(struct hg_quic_tally *tally, enum hg_quic_trouble trouble, bool is_game);
/* Other traffic counts only if nothing is known to be the game's. `logged` connections had secrets. */
void hg_quic_tally_explain(const struct hg_quic_tally *tally, uint64_t logged, struct hg_problems *notes);
