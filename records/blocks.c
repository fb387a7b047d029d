#include "records/blocks.h"

enum { BLOCK_LENGTH_AT = 4, DATA_LENGTH_AT = 20, DATA_AT = 28 };

/* The tap makes blocks in this machine's byte order. */
static uint32_t word_at(struct hg_span block, size_t at)
{
	uint32_t word;

	memcpy(&word, block.p + at, sizeof word);
	return word;
}

bool hg_blocks_next_record(struct hg_record_reader *reader, struct hg_span *blocks, int64_t time_us,
			   struct hg_record *out)
{
	struct hg_error err;

	while (blocks->len) {
		struct hg_span data = hg_span(blocks->p + DATA_AT, word_at(*blocks, DATA_LENGTH_AT));

		*blocks = hg_span_skip(*blocks, word_at(*blocks, BLOCK_LENGTH_AT));
		if (hg_record_read(reader, data, time_us, out, &err) == HG_OK)
			return true;
	}
	return false;
}
