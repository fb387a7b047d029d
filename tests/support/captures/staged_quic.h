/* Made-up QUIC connections played to a capture's tracker, and a record of what it makes of them. */
#pragma once

#include "captures/quic/tracker.h"
#include "tests/support/captures/sealer.h"

#define BYTES(literal) hg_span(literal, sizeof(literal) - 1)

struct stage {
	struct hg_quic_tracker *tracker;
	int64_t now_us, latest_data_us;
	struct hg_buf
		events; /* "+1 hytale/2 " opened, "1>text " and "1<text " data, "1! " broken, "-1 " closed */
	struct hg_buf notes;   /* after stage_finish() */
	struct hg_buf pending; /* packets that are not sent yet */
	size_t open, most_open;
	uint64_t stream_bytes;
};

/* Events name it by its first port. Arrays go by direction. */
struct visit {
	struct stage *stage;
	uint16_t name, suite;
	const char *offers, *choice; /* ALPN, each name after its length */
	struct hg_flow_end ends[2];  /* the sender */
	uint8_t ids[2][20], first_id[8];
	size_t id_bytes[2];
	uint8_t fixed_bit;
	struct sealer initial[2], handshake[2], data[2];
	uint64_t offsets[2];
};

void stage_init(struct stage *stage);
/* Returns the notes. */
const char *stage_finish(struct stage *stage);
/* Asserts the events since the last call. */
void stage_expect(struct stage *stage, const char *events);
void stage_fini(struct stage *stage);

struct visit visit_of(struct stage *stage, uint16_t port, uint16_t suite);
void visit_log(const struct visit *visit, struct hg_buf *lines);
void visit_give_keys(const struct visit *visit);

/* These add one packet to what is pending. The hello is cut to the bytes from `from` to `to`. */
void visit_client_hello(struct visit *visit, size_t from, size_t to);
void visit_server_hello(struct visit *visit);
void visit_extensions(struct visit *visit);
void visit_retry(struct visit *visit);
void visit_frames(struct visit *visit, enum hg_dir dir, struct hg_span frames);
void visit_text(struct visit *visit, enum hg_dir dir, const char *text);

/* Sends what is pending as one payload. */
void visit_send(struct visit *visit, enum hg_dir dir);
void visit_shake_hands(struct visit *visit);
void visit_say(struct visit *visit, enum hg_dir dir, const char *text);
/* A whole handshake, with the secrets known. */
struct visit visit_begin(struct stage *stage, uint16_t port);
