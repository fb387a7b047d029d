/* The bytes of a capture file or pipe, which are unpacked if they are compressed. Plain and gzip bytes that
 * come down a pipe are seen at once, and the others a block at a time. */
#pragma once

#include "base/error.h"

struct hg_capture_input;

enum hg_capture_input_state {
	HG_INPUT_OPEN,
	HG_INPUT_ENDED,
	HG_INPUT_INTERRUPTED, /* by a signal, while it waited */
	HG_INPUT_CUT,         /* within compressed data */
	HG_INPUT_FAILED,
};

/* "-" is standard input. */
struct hg_capture_input *hg_capture_input_open(const char *path, struct hg_error *err);
/* A second reader, from the start. NULL for a pipe. */
struct hg_capture_input *hg_capture_input_again(const struct hg_capture_input *input);
void hg_capture_input_free(struct hg_capture_input *input);

/* What lies ahead: at least n bytes, unless the input ends first. The caller bounds n. Valid until the next
 * call of this function. */
struct hg_span hg_capture_input_peek(struct hg_capture_input *input, size_t n);
/* Moves past n of those bytes. */
void hg_capture_input_skip(struct hg_capture_input *input, size_t n);

/* Whether a peek has come up short, and why. */
enum hg_capture_input_state hg_capture_input_state(const struct hg_capture_input *input);
/* The cause of HG_INPUT_FAILED. */
const char *hg_capture_input_failure(const struct hg_capture_input *input);
/* From 0 to 1, or -1 for a pipe. */
double hg_capture_input_progress(const struct hg_capture_input *input);
