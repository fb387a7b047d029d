/* The inflating and checking of one body, as a job that any thread can run. It has its own copy of the body
 * and its own codec, so it depends on nothing but the schema. */
#pragma once

#include "decoders/codec.h"

struct hg_decoding {
	const struct hg_packet_type *type;
	struct hg_codec *codec; /* holds the payload */
	/* Optional, as a pair: more work on a view that has passed the check. */
	void *(*derive)(const struct hg_packet_type *type, struct hg_view view);
	void (*free_derived)(void *derived);

	/* Set by hg_decoding_run(), as by hg_codec_inflate() and hg_codec_check(). */
	enum hg_err result;
	struct hg_span payload; /* the body, if that does not inflate */
	struct hg_view view;
	struct hg_error err;
	void *derived; /* or NULL. Whoever takes it leaves NULL */

	/* private */
	struct hg_buf body;
	size_t max_bytes;
};

struct hg_decoding *hg_decoding_new(const struct hg_packet_type *type, struct hg_span body, size_t max_bytes);
/* Takes NULL. */
void hg_decoding_free(struct hg_decoding *decoding);
void hg_decoding_run(struct hg_decoding *decoding);
