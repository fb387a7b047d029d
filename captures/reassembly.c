#include "captures/reassembly.h"

#include "base/alloc.h"

/* Tiny pieces are charged at least this, which also bounds the length of the list that is searched. */
enum { MIN_CHARGE_BYTES = 1024 };

/* By rising offset, without overlap. */
struct hg_piece {
	struct hg_piece *next;
	uint64_t offset;
	size_t len;
	uint8_t bytes[];
};

static void drop_first(struct hg_reassembly *stream)
{
	struct hg_piece *piece = stream->first;

	stream->first = piece->next;
	if (!stream->first)
		stream->last = NULL;
	stream->held_bytes -= HG_MAX(piece->len, MIN_CHARGE_BYTES);
	free(piece);
}

void hg_reassembly_fini(struct hg_reassembly *stream)
{
	while (stream->first)
		drop_first(stream);
}

static void insert(struct hg_reassembly *stream, struct hg_piece **place, uint64_t offset,
		   struct hg_span bytes)
{
	struct hg_piece *piece = hg_resize(NULL, 1, sizeof *piece + bytes.len);

	*piece = (struct hg_piece){ *place, offset, bytes.len };
	memcpy(piece->bytes, bytes.p, bytes.len);
	*place = piece;
	if (!piece->next)
		stream->last = piece;
	stream->held_bytes += HG_MAX(bytes.len, MIN_CHARGE_BYTES);
}

static void hold(struct hg_reassembly *stream, uint64_t offset, struct hg_span bytes)
{
	const struct hg_piece *last = stream->last;
	struct hg_piece **place =
		last && last->offset + last->len <= offset ? &stream->last->next : &stream->first;

	for (; bytes.len; place = &(*place)->next) {
		const struct hg_piece *piece = *place;

		if (!piece || offset < piece->offset)
			insert(stream, place, offset,
			       hg_span(bytes.p,
				       piece ? HG_MIN(bytes.len, piece->offset - offset) : bytes.len));

		uint64_t end = (*place)->offset + (*place)->len;
		size_t covered = end > offset ? HG_MIN(end - offset, bytes.len) : 0;

		bytes = hg_span_skip(bytes, covered);
		offset += covered;
	}
}

static void drain(struct hg_reassembly *stream, hg_ordered_fn *deliver, void *user)
{
	while (stream->first && stream->first->offset == stream->next) {
		stream->next += stream->first->len;
		deliver(user, hg_span(stream->first->bytes, stream->first->len));
		drop_first(stream);
	}
}

void hg_reassembly_add(struct hg_reassembly *stream, uint64_t offset, struct hg_span bytes,
		       hg_ordered_fn *deliver, void *user)
{
	if (offset < stream->next) {
		bytes = hg_span_skip(bytes, HG_MIN(stream->next - offset, bytes.len));
		offset = stream->next;
	}
	if (bytes.len && offset == stream->next &&
	    (!stream->first || offset + bytes.len <= stream->first->offset)) {
		stream->next += bytes.len;
		deliver(user, bytes);
	} else {
		hold(stream, offset, bytes);
	}
	drain(stream, deliver, user);
}

void hg_reassembly_skip(struct hg_reassembly *stream, hg_ordered_fn *deliver, void *user)
{
	if (stream->first)
		stream->next = stream->first->offset;
	drain(stream, deliver, user);
}
