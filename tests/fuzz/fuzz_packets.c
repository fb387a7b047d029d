/* Frames and packets, through an inspector. The first piece has the build and the options. Each other has a
 * byte of flags, and then a stream's bytes, or a packet's index and its payload. */
#include <stdio.h>

#include "decoders/text/summary.h"
#include "tests/fuzz/fuzz.h"
#include "tests/fuzz/values.h"
#include "tests/support/inspected.h"
#include "tests/support/random_value.h"

enum {
	MID_GAME = 1,
	REENCODE = 2,
	OBSERVER = 4,
	KICK_MALFORMED = 8,
	VERIFIES = 16,
	REFUSES = 32,
	GUESSES = 64
};
enum { OUTBOUND = 1, IS_PAYLOAD = 2, THRICE = 4, ENDS_STREAM = 8, STREAM_SHIFT = 4 };
enum { SEED_BYTES = 1000, WALKED_BYTES = 64 << 10 };

static void watch(void *user, const struct hg_packet *packet)
{
	struct hg_buf text = { 0 };

	(void)user;
	if (!hg_view_present(packet->view) || packet->size > WALKED_BYTES)
		return;
	fuzz_round_trip(packet->view);
	hg_packet_shown_bytes(packet);
	hg_packet_summarize(packet->type, hg_packet_shown(packet, packet->view), 200, &text);
	hg_buf_fini(&text);
}

static void deliver(void *user, const struct hg_packet *packet)
{
	const struct hg_inspector_options *options = user;
	struct hg_frame frame;
	struct hg_span payload;
	struct hg_view view;
	struct hg_error err;

	assert_true(hg_frame_read(packet->out, &frame));
	if (hg_span_equal(packet->out, packet->frame))
		return;
	assert_true(options->reencode || packet->injected);
	assert_false(hg_codec_inflate(fuzz_codec(), packet->type, frame.body, HG_SERVER_PAYLOAD_BYTES,
				      &payload, &err));
	assert_false(hg_codec_check(fuzz_codec(), packet->type->type, payload, &view, &err));
}

static void kick(void *user, const char *reason, const char *cause)
{
	(void)user;
	assert_true(reason[0] && cause[0]);
}

static void feed(struct hg_conn *conn, const struct hg_schema *schema, struct hg_span piece, int64_t now_us)
{
	uint64_t flags = fuzz_take(&piece, 1);
	enum hg_dir dir = flags & OUTBOUND ? HG_OUTBOUND : HG_INBOUND;
	int64_t stream = (int64_t)flags >> STREAM_SHIFT;
	struct hg_buf frame = { 0 };
	struct hg_error err;

	if (flags & IS_PAYLOAD) {
		const struct hg_packet_type *type =
			&schema->packets[fuzz_take(&piece, 2) % schema->packet_count];

		hg_codec_frame(fuzz_codec(), type, piece, &frame, &err);
		piece = hg_buf_span(&frame);
	}
	/* The third time, a compressed frame is recalled. */
	for (int times = flags & THRICE ? 3 : 1; times--;)
		hg_conn_feed(conn, dir, stream, piece, now_us);
	if (flags & ENDS_STREAM)
		hg_conn_end_stream(conn, dir, stream);
	hg_buf_fini(&frame);
}

void fuzz_run(struct hg_span *pieces, size_t count)
{
	static const struct hg_sink sink = { .deliver = deliver, .kick = kick };
	const struct hg_schema *schema = fuzz_schema(fuzz_take(pieces, 1));
	uint64_t flags = fuzz_take(pieces, 1);
	struct hg_inspector_options options = {
		.catalog = test_catalog(),
		.refuse_unknown_build = flags & REFUSES,
		.guess = flags & GUESSES ? schema : NULL,
		.is_observer = flags & OBSERVER,
		.verifies = flags & VERIFIES,
		.kick_malformed = flags & KICK_MALFORMED,
		.reencode = flags & REENCODE,
		.zstd_level = 1,
		.memo_bytes = 1 << 20,
		.commands = { HG_SPEECH_COMMANDS, HG_SECRET_COMMANDS },
	};
	struct hg_inspector *inspector = hg_inspector_new(&options);

	hg_chain_register(hg_inspector_chain(inspector),
			  &(struct hg_adapter){ .watch = watch, .inbound = true, .outbound = true });

	struct hg_conn *conn = hg_conn_new(inspector, 1, "192.0.2.1", &sink, &options);

	if (flags & MID_GAME)
		hg_conn_assume(conn, schema);
	for (size_t i = 1; i < count; i++)
		feed(conn, schema, pieces[i], FUZZ_START_US + 1000 * (int64_t)i);
	hg_conn_free(conn);
	hg_inspector_free(inspector);
}

static void seed_packet(size_t build, const struct hg_packet_type *type)
{
	static struct hg_rng rng;
	struct hg_arena arena = { 0 };
	struct hg_buf bytes = { 0 };
	struct hg_error err;
	struct hg_value *value = random_value(&rng, &arena, type->type);
	bool is_framed = !hg_rng_below(&rng, 4);
	bool fits = is_framed ? hg_codec_frame_value(fuzz_codec(), type, value, &bytes, &err)
			      : hg_value_encode(value, &bytes, &err);

	if (fits && bytes.len <= SEED_BYTES) {
		seed_number(build | MID_GAME << 8, 2);
		seed_next_piece();
		seed_number((type->travels[HG_INBOUND] ? 0 : OUTBOUND) | (is_framed ? 0 : IS_PAYLOAD), 1);
		seed_number(type->index, is_framed ? 0 : 2);
		seed_bytes(hg_buf_span(&bytes));
		seed_end();
	}
	hg_buf_fini(&bytes);
	hg_arena_fini(&arena);
}

static void seed_login(size_t build)
{
	static const char *const names[] = { "WorldSettings", "JoinWorld", "SetClientId", "ChatMessage" };
	struct inspected it;
	char crc[32];

	inspected_init(&it, fuzz_schema(build)->build, NULL);
	snprintf(crc, sizeof crc, "{'protocolCrc':%d}", it.schema->crc);
	seed_number(build, 2);
	seed_next_piece();
	seed_number(0, 1);
	seed_bytes(inspected_frame(&it, "Connect", crc));
	for (size_t i = 0; i < HG_COUNT(names); i++) {
		bool is_chat = i + 1 == HG_COUNT(names);

		seed_next_piece();
		seed_number(is_chat ? 0 : OUTBOUND, 1);
		seed_bytes(inspected_frame(&it, names[i], is_chat ? "{'message':'/login secret'}" : "{}"));
	}
	seed_end();
	inspected_fini(&it);
}

void fuzz_make_seeds(void)
{
	for (size_t build = 0; build < test_catalog()->count; build++) {
		const struct hg_schema *schema = fuzz_schema(build);

		seed_login(build);
		for (size_t i = 0; i < schema->packet_count; i++)
			if (!schema->packets[i].opaque)
				seed_packet(build, &schema->packets[i]);
	}
}
