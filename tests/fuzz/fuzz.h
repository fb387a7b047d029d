/* What the libFuzzer targets share. An input is a list of pieces with FUZZ_SEPARATOR between them, so that a
 * mutation within one piece leaves the others as they are. Targets run in the top folder. Given a file in
 * place of a folder, one repeats that input. */
#pragma once

#include "base/buf.h"
#include "base/rng.h"
#include "decoders/schema/schema.h"
#include "tests/support/test.h"

#define FUZZ_SEPARATOR "\n@@\n"
#define FUZZ_START_US INT64_C(1800000000000000)

enum { FUZZ_MAX_PIECES = 256 };

/* Each target defines these two. */

/* Makes the seeds, which go to the folder $HYGATE_SEEDS if that is set. */
void fuzz_make_seeds(void);
/* There is one piece at least. Each is a heap block of its own size, so a read past its end is seen. */
void fuzz_run(struct hg_span *pieces, size_t count);

/* These take from the front, and give zeros, or fewer bytes, once it is used up. */
uint64_t fuzz_take(struct hg_span *in, size_t bytes);
struct hg_span fuzz_take_span(struct hg_span *in, size_t bytes);

/* A copy with a terminator, which lasts for this input. */
const char *fuzz_text(struct hg_span bytes);
/* Replaces a file in fuzz_folder(). The path lasts for this input. */
const char *fuzz_file(const char *name, struct hg_span bytes);
const char *fuzz_folder(void);
/* One of the bundled schemas. */
const struct hg_schema *fuzz_schema(uint64_t choice);

/* These add to the seed that is being made. */
void seed_bytes(struct hg_span bytes);
void seed_number(uint64_t number, size_t bytes);
void seed_noise(size_t bytes);
/* With ' for ". */
void seed_text(const char *format, ...) HG_PRINTF(1);
void seed_file(const char *path);
void seed_next_piece(void);
void seed_end(void);
/* Calls `make` with each text that stands between two fences in the files that match. */
void seed_each_quoted(const char *pattern, const char *fence, void (*make)(struct hg_span quoted));
