/* Tells the game's frames by their content: a Connect at the start of a stream, or a run of frames
 * somewhere in a stream whose start is lost. */
#pragma once

#include "decoders/codec.h"
#include "decoders/schema/catalog.h"

enum { HG_BOUNDARY_CANDIDATES = 16 };

/* HG_OK if the bytes begin with a Connect of any build, HG_MORE if they are too few to tell. */
enum hg_err hg_boundary_is_connect(const struct hg_catalog *catalog, struct hg_span start);

/* A search through one direction of a stream. Zeroed, it has seen nothing. Append to `bytes`. */
struct hg_boundary {
	struct hg_buf bytes;
	bool has_dropped; /* some from the front */

	/* private */
	size_t scanned;
	size_t candidates[HG_BOUNDARY_CANDIDATES]; /* where a run may start, once more has come */
	size_t candidate_count;
};

struct hg_boundary_query {
	const struct hg_catalog *catalog; /* the frames are of any one of its schemas */
	struct hg_codec *codec;
	/* The stream is the game's and `dir` is given, so less proof will do. Otherwise `dir` is found. */
	bool is_known;
	enum hg_dir dir;
};

/* Leaves it zeroed. */
void hg_boundary_fini(struct hg_boundary *search);
/* The bytes from the start of the first run of frames on, or nothing so far. Each byte is scanned once. It
 * keeps 256 KiB at most, so it passes over a frame that is longer. */
struct hg_span hg_boundary_find(struct hg_boundary *search, struct hg_boundary_query *query);
/* Makes the next search look at all the bytes again, for another query. */
void hg_boundary_rewind(struct hg_boundary *search);
