#include "captures/file/blocks.h"

#include "captures/file/pcapng.h"

enum {
	MIN_BLOCK_BYTES = 12,
	MAX_BLOCK_BYTES = 16 << 20,
	LENGTH_AT = 4,
	BODY_AT = 8,
	TRAILER_BYTES = 4,
	SECRETS_LENGTH_AT = 12,
	SECRETS_AT = 16,
	CAPTURED_LENGTH_AT = 20,
	PACKET_AT = 28,
	OPTION_HEADER_BYTES = 4,
};

/* 0 if it lies outside the block. */
static uint32_t number(const struct hg_pcapng_block *block, size_t at, size_t size)
{
	uint32_t n = 0;

	if (at + size > block->bytes.len)
		return 0;
	for (size_t i = 0; i < size; i++)
		n = n << 8 | block->bytes.p[at + (block->big_endian ? i : size - 1 - i)];
	return n;
}

/* Nothing unless it lies before the block's trailer. */
static struct hg_span part(const struct hg_pcapng_block *block, size_t at, size_t len)
{
	bool fits = len < block->bytes.len && at + len + TRAILER_BYTES <= block->bytes.len;

	return fits ? hg_span(block->bytes.p + at, len) : hg_span(NULL, 0);
}

static size_t padded(size_t len)
{
	return (len + 3) & ~(size_t)3;
}

enum hg_err hg_block_peek(struct hg_capture_input *input, struct hg_pcapng_block *block)
{
	block->bytes = hg_capture_input_peek(input, MIN_BLOCK_BYTES);
	if (block->bytes.len < MIN_BLOCK_BYTES)
		return HG_MORE;
	block->type = number(block, 0, 4);
	if (block->type == HG_PCAPNG_SECTION)
		block->big_endian = block->bytes.p[BODY_AT] == HG_PCAPNG_BYTE_ORDER >> 24;

	size_t len = number(block, LENGTH_AT, 4);

	if (len < MIN_BLOCK_BYTES || len > MAX_BLOCK_BYTES || len != padded(len))
		return HG_MALFORMED;
	block->bytes = hg_capture_input_peek(input, len);
	if (block->bytes.len < len)
		return HG_MORE;
	block->bytes.len = len;
	return HG_OK;
}

struct hg_span hg_block_secrets(const struct hg_pcapng_block *block)
{
	if (block->type != HG_PCAPNG_SECRETS || number(block, BODY_AT, 4) != HG_PCAPNG_TLS_KEY_LOG)
		return hg_span(NULL, 0);
	return part(block, SECRETS_AT, number(block, SECRETS_LENGTH_AT, 4));
}

struct hg_span hg_block_comment(const struct hg_pcapng_block *block)
{
	size_t at = PACKET_AT + padded(number(block, CAPTURED_LENGTH_AT, 4));

	while (block->type == HG_PCAPNG_PACKET && part(block, at, OPTION_HEADER_BYTES).len) {
		uint32_t code = number(block, at, 2), len = number(block, at + 2, 2);

		if (code == HG_PCAPNG_COMMENT)
			return part(block, at + OPTION_HEADER_BYTES, len);
		if (!code)
			break;
		at += OPTION_HEADER_BYTES + padded(len);
	}
	return hg_span(NULL, 0);
}

uint32_t hg_block_interface(const struct hg_pcapng_block *block)
{
	if (block->type == HG_PCAPNG_OLD_PACKET)
		return number(block, BODY_AT, 2);
	return block->type == HG_PCAPNG_PACKET ? number(block, BODY_AT, 4) : 0;
}

uint16_t hg_block_link_type(const struct hg_pcapng_block *block)
{
	return number(block, BODY_AT, 2);
}

uint32_t hg_block_snap_length(const struct hg_pcapng_block *block)
{
	return number(block, BODY_AT + 4, 4);
}

uint32_t hg_block_simple_length(const struct hg_pcapng_block *block)
{
	return number(block, BODY_AT, 4);
}
