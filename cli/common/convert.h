/* The loop of `decode` and `encode`: a JSON line in, a JSON line out. */
#pragma once

#include <jansson.h>

#include "cli/common/schemas.h"

/* Adds its result to `answer`, or fails. `request` is an object with the id of that packet. */
typedef bool hg_converter(void *state, const struct hg_packet_type *packet, json_t *request, json_t *answer,
			  struct hg_error *err);

extern const struct hg_flag hg_convert_flags[];

/* Answers every line of standard input that is not blank. Returns the exit status. */
int hg_convert_lines(const struct hg_args *args, const struct hg_schema *schema, hg_converter *convert,
		     void *state);
