#include "captures/quic/notes.h"

#include <inttypes.h>

#include "captures/quic/secrets.h"

/* The words before and after "3 QUIC connections". */
struct wording {
	const char *before, *after;
};

static const struct wording wordings[HG_QUIC_TROUBLES] = {
	[HG_QUIC_NO_SECRET] = { "the key log lacks the secrets of",
				"; use the one that was written while this capture was taken" },
	[HG_QUIC_WRONG_SECRET] = { "the secrets logged for",
				   " do not decrypt the traffic; the key log or the capture has been altered "
				   "or damaged, so use the originals" },
	[HG_QUIC_MISSED_HANDSHAKE] = { "the capture missed the handshake of",
				       ", without which nothing can be decrypted; start the capture before "
				       "the player joins" },
	[HG_QUIC_LATE_SECRET] = { "the secrets of",
				  " came too late for some packets; give the whole key log with --keylog" },
	[HG_QUIC_GAP] = { "a gap in a stream of",
			  " hides the rest of that stream; the capture dropped packets, so take it with a "
			  "larger buffer (tcpdump -B) or a narrower filter" },
	[HG_QUIC_CROWDED_OUT] = { "too many were open at once to keep following",
				  "; narrow the capture to fewer hosts or ports" },
};

static const struct wording no_log = {
	"there are no secrets to decrypt",
	"; give --keylog the file that `hygate run --keylog FILE` wrote during the capture. The game is not "
	"known to write a key log, so without that file, capture again through hygate"
};

static const struct wording overlong_log = {
	"the key log is too long to keep whole, and what was kept lacks the secrets of",
	"; cut it down to the lines from the time of this capture"
};

void hg_quic_tally_add(struct hg_quic_tally *tally, enum hg_quic_trouble trouble, bool is_game)
{
	(is_game ? tally->game : tally->other)[trouble]++;
}

static const struct wording *wording_of(size_t trouble, uint64_t logged)
{
	if (trouble == HG_QUIC_NO_SECRET && !logged)
		return &no_log;
	return trouble == HG_QUIC_NO_SECRET && logged > HG_QUIC_MAX_LOGGED ? &overlong_log
									   : &wordings[trouble];
}

void hg_quic_tally_explain(const struct hg_quic_tally *tally, uint64_t logged, struct hg_problems *notes)
{
	bool saw_game = tally->read_a_game;

	for (size_t i = HG_QUIC_NO_SECRET; i < HG_QUIC_TROUBLES; i++)
		saw_game |= tally->game[i] > 0;
	for (size_t i = HG_QUIC_NO_SECRET; i < HG_QUIC_TROUBLES; i++) {
		uint64_t count = saw_game ? tally->game[i] : tally->other[i];
		const struct wording *words = wording_of(i, logged);

		if (count)
			hg_problem(notes, "%s %" PRIu64 " QUIC connection%s%s", words->before, count,
				   count == 1 ? "" : "s", words->after);
	}
}
