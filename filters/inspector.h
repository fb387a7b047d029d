/* The inspector: frame, decode, filters, watchers, bytes out. It does no I/O and reads no clock, so live
 * traffic and captures behave alike. There is one for each thread; filters/conn.h has its connections. */
#pragma once

#include "decoders/schema/catalog.h"
#include "filters/chain.h"
#include "filters/chat.h"
#include "filters/conn.h"

struct hg_inspector_options {
	const struct hg_catalog *catalog; /* outlives the inspector, or lasts until it is replaced */
	/* A connection whose CRC no schema has is refused, or read with the guess, or else left undecoded. */
	bool refuse_unknown_build;
	const struct hg_schema *guess;
	const char *remedy; /* for the log: how to give a refused build a schema. May be NULL */
	/* For a capture, which has nobody to protect: only a rule, or a frame that cannot be read, ends a
	 * connection. */
	bool is_observer;
	/* Whoever feeds it verifies players and names them, so what a peer says of itself is not believed,
	 * and until then no filter sees more than its login. */
	bool verifies;
	bool kick_malformed; /* even where it would be safe to pass the packet */
	/* A player may send so many packets a second, and a quarter of that at once. 0 for no limit. */
	int64_t packets_per_s;
	bool records_voice; /* recordings keep the audio of voice packets */
	bool reencode;
	int zstd_level;
	size_t memo_bytes;                /* for a server's compressed packets that repeat */
	struct hg_chat_commands commands; /* last as long as the catalog */
};

struct hg_inspector *hg_inspector_new(const struct hg_inspector_options *options);
/* After its connections. */
void hg_inspector_free(struct hg_inspector *inspector);

struct hg_chain *hg_inspector_chain(struct hg_inspector *inspector);
const struct hg_inspector_options *hg_inspector_options(const struct hg_inspector *inspector);
/* Replaces all options but zstd_level and memo_bytes. A connection keeps the schema that it has, so the new
 * catalog must hold all schemas of the one before, if only as retired. */
void hg_inspector_configure(struct hg_inspector *inspector, const struct hg_inspector_options *options);
/* The connection after this one, the first for NULL, and NULL after the last. Some may be over. */
struct hg_conn *hg_inspector_next(const struct hg_inspector *inspector, const struct hg_conn *after);

/* Large frames. Each takes milliseconds, in which the thread's other connections would get nothing. After
 * this call, a server's stream waits for hg_inspector_resume() at a frame that inflates to over
 * HG_LARGE_FRAME_BYTES. Its packets keep their order and get the same verdicts. `wake` is called when a
 * stream begins to wait, and must not call the inspector. */
void hg_inspector_allow_waiting(struct hg_inspector *inspector, void (*wake)(void *user), void *user);

struct hg_decoding;

/* Takes one short step for the stream that has waited longest, or returns false if none waits. If it sets
 * *decoding to other than NULL, hg_decoding_run() must have finished with that before this is called again or
 * the inspector is freed. Not from inside an adapter or a sink. */
bool hg_inspector_resume(struct hg_inspector *inspector, int64_t now_us, struct hg_decoding **decoding);

/* For an adapter's work that no packet set off, such as a timer's. What the job sends, and whom it kicks,
 * takes effect when it returns, so no adapter is called from inside it. */
void hg_inspector_run(struct hg_inspector *inspector, void (*job)(void *user), void *user);
