/* QUIC in captures. Each piece is a step of one of two connections: a byte for what it is, a byte of flags,
 * and then its bytes. Frames are sealed here, so that they get past the decryption. */
#include "base/alloc.h"
#include "tests/fuzz/fuzz.h"
#include "tests/support/captures/staged_quic.h"

enum step {
	SHAKE_HANDS,
	GIVE_KEYS,
	KEY_LOG,
	DATAGRAM,
	INITIAL_FRAMES,
	HANDSHAKE_FRAMES,
	DATA_FRAMES,
	CLIENT_HELLO,
	SERVER_HELLO,
	RETRY,
	UPDATE_KEYS,
	RENUMBER,
	MOVE,
	NEW_ID,
	WAIT,
	STEPS
};

enum { OUTBOUND = 1, SECOND = 2, HELD = 4, LOST = 8 };

static void add_id(struct hg_buf *header, const uint8_t *id, size_t bytes)
{
	*hg_buf_extend(header, 1) = (uint8_t)bytes;
	hg_buf_add(header, hg_span(id, bytes));
}

static void seal(struct visit *v, enum step step, enum hg_dir dir, struct hg_span bytes)
{
	bool is_initial = step == INITIAL_FRAMES;
	struct sealer *sealer = is_initial ? &v->initial[dir] : &v->handshake[dir];
	struct hg_buf header = { 0 }, frames = { 0 };

	/* Header protection needs a sample, so a short packet is padded. */
	hg_buf_add(&frames, hg_span(bytes.p, HG_MIN(bytes.len, 16000)));
	hg_buf_extend(&frames, bytes.len < 3 ? 3 : 0);
	if (step == DATA_FRAMES) {
		visit_frames(v, dir, hg_buf_span(&frames));
	} else {
		size_t length = sealer->number_bytes + frames.len + 16;

		hg_buf_add(&header, is_initial ? BYTES("\xc0\0\0\0\1") : BYTES("\xe0\0\0\0\1"));
		add_id(&header, dir == HG_INBOUND ? v->first_id : v->ids[dir],
		       dir == HG_INBOUND ? sizeof v->first_id : v->id_bytes[dir]);
		add_id(&header, v->ids[!dir], v->id_bytes[!dir]);
		hg_buf_extend(&header, is_initial);
		hg_buf_add(&header, hg_span((uint8_t[]){ 0x40 | length >> 8, length & 0xff }, 2));
		sealer_seal(sealer, &v->stage->pending, hg_buf_span(&header), hg_buf_span(&frames));
	}
	hg_buf_fini(&header);
	hg_buf_fini(&frames);
}

static void take_step(struct visit *v, enum step step, enum hg_dir dir, struct hg_span bytes)
{
	switch (step) {
	case SHAKE_HANDS:
		visit_shake_hands(v);
		break;
	case GIVE_KEYS:
		visit_give_keys(v);
		break;
	case KEY_LOG:
		hg_quic_tracker_add_keys(v->stage->tracker, bytes);
		break;
	case DATAGRAM:
		hg_buf_add(&v->stage->pending, bytes);
		break;
	case CLIENT_HELLO: {
		size_t from = fuzz_take(&bytes, 1) % 48;

		visit_client_hello(v, from, from + fuzz_take(&bytes, 1));
		break;
	}
	case SERVER_HELLO:
		visit_server_hello(v);
		break;
	case RETRY:
		visit_retry(v);
		break;
	case UPDATE_KEYS:
		sealer_update(&v->data[dir]);
		break;
	case RENUMBER:
		v->data[dir].number_bytes = 1 + fuzz_take(&bytes, 1) % 4;
		v->data[dir].number = fuzz_take(&bytes, 5);
		break;
	case MOVE:
		v->ends[dir].port = fuzz_take(&bytes, 2);
		break;
	case NEW_ID:
		v->id_bytes[dir] = HG_MIN(bytes.len, sizeof v->ids[dir]);
		memcpy(v->ids[dir], bytes.p, v->id_bytes[dir]);
		break;
	case WAIT:
		v->stage->now_us += INT64_C(1) << fuzz_take(&bytes, 1) % 36;
		break;
	default:
		seal(v, step, dir, bytes);
	}
}

/* Deriving the keys takes longer than most inputs do. */
static struct visit fresh_visit(struct stage *stage, size_t number, size_t suite)
{
	static struct visit made[2][3];

	if (!made[number][suite].suite)
		made[number][suite] = visit_of(NULL, 1 + number, SEALER_AES_128 + suite);

	struct visit visit = made[number][suite];

	visit.stage = stage;
	return visit;
}

void fuzz_run(struct hg_span *pieces, size_t count)
{
	struct stage stage;
	size_t suite = fuzz_take(pieces, 1) % 3;

	stage_init(&stage);

	struct visit visits[] = { fresh_visit(&stage, 0, suite), fresh_visit(&stage, 1, suite) };

	for (size_t i = 1; i < count; i++) {
		enum step step = fuzz_take(&pieces[i], 1) % STEPS;
		uint64_t flags = fuzz_take(&pieces[i], 1);
		enum hg_dir dir = flags & OUTBOUND ? HG_OUTBOUND : HG_INBOUND;
		struct visit *visit = &visits[!!(flags & SECOND)];
		struct hg_buf *pending = &stage.pending;

		take_step(visit, step, dir, pieces[i]);
		if (flags & LOST)
			pending->len = 0;
		if (!pending->len || flags & HELD)
			continue;
		pending->p = hg_resize(pending->p, pending->room = pending->len, 1);
		visit_send(visit, dir);
	}
	stage_finish(&stage);
	stage_fini(&stage);
}

static void seed_step(enum step step, unsigned flags, struct hg_span bytes)
{
	seed_next_piece();
	seed_number(step | flags << 8, 2);
	seed_bytes(bytes);
}

static void seed_traffic(enum step between)
{
	seed_step(DATA_FRAMES, 0, BYTES("\x0e\0\5\5later\x02\1\0\0\0"));
	seed_step(DATA_FRAMES, OUTBOUND, BYTES("\x18\1\0\10new id 1-its reset token"));
	seed_step(between, 0, BYTES("new id 1"));
	seed_step(DATA_FRAMES, 0, BYTES("\x0b\0\5first\x04\4\0\0"));
	seed_step(DATA_FRAMES, OUTBOUND, BYTES("\x08\3chunks"));
	seed_step(DATA_FRAMES, OUTBOUND, BYTES("\x1d\0\3bye"));
	seed_end();
}

/* The same handshake as visit_shake_hands(), in bytes that the fuzzer can change. */
static void seed_open_handshake(void)
{
	struct hg_buf lines = { 0 };
	struct visit visit = fresh_visit(NULL, 0, 0);
	uint8_t random[32];

	memset(random, 0xab, sizeof random);
	memcpy(random, &visit.name, sizeof visit.name);
	visit_log(&visit, &lines);
	seed_number(0, 1);
	seed_step(KEY_LOG, 0, hg_buf_span(&lines));
	seed_step(INITIAL_FRAMES, 0, BYTES("\6\0\x3e\1\0\0\x3a\3\3"));
	seed_bytes(hg_span(random, sizeof random));
	seed_bytes(BYTES("\0\0\2\x13\1\1\0\0\x0f\0\x10\0\x0b\0\x09\10hytale/2"));
	seed_step(INITIAL_FRAMES, OUTBOUND | HELD, BYTES("\6\0\x2c\2\0\0\x28\3\3"));
	seed_bytes(hg_span(random, sizeof random));
	seed_bytes(BYTES("\0\x13\1\0\0\0"));
	seed_step(HANDSHAKE_FRAMES, OUTBOUND,
		  BYTES("\6\0\x15\10\0\0\x11\0\x0f\0\x10\0\x0b\0\x09\10hytale/2"));
	seed_traffic(WAIT);
	hg_buf_fini(&lines);
}

void fuzz_make_seeds(void)
{
	seed_open_handshake();
	for (enum step step = 0; step < STEPS; step++)
		for (int has_keys = 0; has_keys < 2; has_keys++) {
			seed_number(step, 1);
			if (has_keys)
				seed_step(GIVE_KEYS, 0, BYTES(""));
			seed_step(SHAKE_HANDS, 0, BYTES(""));
			seed_traffic(step);
		}
}
