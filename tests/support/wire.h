/* Links on loopback, on one loop, whose ends note all that happens to them. */
#pragma once

#include "base/buf.h"
#include "net/net.h"

enum { WIRE_STREAMS = 4 * HG_LINK_MAX_STREAMS, WIRE_SHARES = 4, WIRE_ENDS = 400 };

struct wire_stream {
	struct hg_buf got;
	bool ended, reset, stopped;
	uint64_t code, stop_code;
	int drained;
};

struct wire_end {
	struct hg_link *link; /* NULL once it has closed or been given up */
	size_t share;         /* that accepted it */
	bool ready, closed;
	int moves;
	struct hg_close close;
	struct hg_buf reason;
	/* Runs last in the accept, `data` and `closed` events. */
	void (*react)(struct wire_end *end);
	struct wire_end *other; /* for react's use */
	struct wire_stream streams[WIRE_STREAMS];
};

extern struct wire {
	uv_loop_t loop;
	uv_timer_t tick;
	struct hg_certificate *certificate;
	struct hg_net *dialler, *nets[WIRE_SHARES];
	struct hg_listener *listener;
	struct hg_url url;                   /* the listener's */
	void (*react)(struct wire_end *end); /* of ends that are accepted from now on */
	struct wire_end *accepted[WIRE_ENDS], *dialled[WIRE_ENDS];
	size_t accepted_count, dialled_count;
} wire;

void wire_start(const char *url, size_t shares, bool no_offload);
/* Closes what is left, and fails the test unless the loop then ends. */
void wire_stop(void);

struct wire_end *wire_dial(const struct hg_url *url, const char *alpn);
/* Dials the listener, waits for both ends, and sets each one's `other`. Returns the dialling end. */
struct wire_end *wire_connect(void);
void wire_close(struct wire_end *end, uint64_t code, struct hg_span reason);

/* Runs the loop once. Fails the test, naming what it waited for, if since_ms is 20 s ago. */
void wire_step(uint64_t since_ms, const char *what);
uint64_t wire_now_ms(void);

#define WIRE_UNTIL(condition)                                                                                \
	for (uint64_t since_ = wire_now_ms(); !(condition);)                                                 \
	wire_step(since_, #condition)

/* Seeded bytes, valid until the next call. */
struct hg_span wire_noise(uint64_t seed, size_t len);
/* Writes len bytes to a stream, and fails the test unless the same bytes reach the other end. */
void wire_transfer(struct wire_end *from, int64_t id, size_t len);
