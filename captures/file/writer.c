#include "captures/file/writer.h"

#include "captures/file/pcapng.h"

/* In this machine's byte order, which the section header declares. */
static void add32(struct hg_buf *out, uint32_t n)
{
	hg_buf_add(out, hg_span(&n, sizeof n));
}

static void add16s(struct hg_buf *out, uint16_t first, uint16_t second)
{
	hg_buf_add(out, hg_span((uint16_t[]){ first, second }, 4));
}

static size_t begin_block(struct hg_buf *out, uint32_t type)
{
	add32(out, type);
	add32(out, 0);
	return out->len - 8;
}

static void pad(struct hg_buf *out, size_t start)
{
	hg_buf_extend(out, (start - out->len) % 4);
}

static void end_block(struct hg_buf *out, size_t start)
{
	pad(out, start);

	uint32_t len = out->len + 4 - start;

	add32(out, len);
	memcpy(out->p + start + 4, &len, sizeof len);
}

void hg_pcapng_begin(struct hg_buf *out, uint16_t link_type)
{
	size_t start = begin_block(out, HG_PCAPNG_SECTION);

	add32(out, HG_PCAPNG_BYTE_ORDER);
	add16s(out, 1, 0);
	add32(out, UINT32_MAX); /* the section's length is not given */
	add32(out, UINT32_MAX);
	end_block(out, start);

	start = begin_block(out, HG_PCAPNG_INTERFACE);
	add16s(out, link_type, 0);
	add32(out, HG_PCAPNG_SNAP_BYTES);
	end_block(out, start);
}

void hg_pcapng_gather(struct hg_buf *out, int64_t time_us, const struct hg_span *pieces, size_t count,
		      struct hg_span comment)
{
	size_t start = begin_block(out, HG_PCAPNG_PACKET), len = 0;

	for (size_t i = 0; i < count; i++)
		len += pieces[i].len;

	add32(out, 0);
	add32(out, (uint64_t)time_us >> 32);
	add32(out, (uint32_t)time_us);
	add32(out, len);
	add32(out, len);
	for (size_t i = 0; i < count; i++)
		hg_buf_add(out, pieces[i]);
	if (comment.len) {
		comment.len = HG_MIN(comment.len, UINT16_MAX);
		pad(out, start);
		add16s(out, HG_PCAPNG_COMMENT, comment.len);
		hg_buf_add(out, comment);
		pad(out, start);
		add32(out, 0);
	}
	end_block(out, start);
}
