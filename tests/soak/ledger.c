#include "tests/soak/ledger.h"

#include <inttypes.h>

#include "base/table.h"
#include "tests/support/test.h"

struct entry {
	uint64_t hash, sent_ms;
};

static struct entry entry_of(const struct ledger_stream *stream, uint64_t number)
{
	struct entry entry;

	memcpy(&entry, stream->on_the_way.p + (number - stream->first) * sizeof entry, sizeof entry);
	return entry;
}

void ledger_fini(struct ledger *ledger)
{
	for (size_t i = 0; i < LEDGER_STREAMS; i++)
		hg_buf_fini(&ledger->streams[i].on_the_way);
}

void ledger_send(struct ledger *ledger, int64_t stream, struct hg_span frame, uint64_t now_ms)
{
	struct entry entry = { hg_hash(frame), now_ms };

	assert_true(stream < LEDGER_STREAMS);
	hg_buf_add(&ledger->streams[stream].on_the_way, hg_span(&entry, sizeof entry));
	ledger->streams[stream].sent++;
}

bool ledger_arrive(struct ledger *ledger, int64_t stream, struct hg_span frame, struct hg_error *err)
{
	if (stream >= LEDGER_STREAMS)
		return hg_fail(err, "nothing was sent on stream %" PRId64, stream);

	struct ledger_stream *its = &ledger->streams[stream];
	uint64_t hash = hg_hash(frame), number = its->arrived;

	while (number < its->sent && entry_of(its, number).hash != hash)
		number++;
	if (number == its->sent)
		return hg_fail(err,
			       "number %" PRIu64 " of stream %" PRId64 " is repeated, changed or made up",
			       its->arrived, stream);
	if (number != its->arrived)
		return hg_fail(err, "number %" PRIu64 " of stream %" PRId64 " came in place of %" PRIu64,
			       number, stream, its->arrived);
	if (++its->arrived == its->sent) {
		its->first = its->sent;
		its->on_the_way.len = 0;
	}
	return true;
}

uint64_t ledger_oldest_ms(const struct ledger *ledger)
{
	uint64_t oldest_ms = UINT64_MAX;

	for (const struct ledger_stream *its = ledger->streams; its < ledger->streams + LEDGER_STREAMS; its++)
		if (its->arrived < its->sent)
			oldest_ms = HG_MIN(oldest_ms, entry_of(its, its->arrived).sent_ms);
	return oldest_ms;
}
