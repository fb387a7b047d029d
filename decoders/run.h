/* Reading a run of adjacent fields at once, for packets that come many times a second. The schema is looked
 * at once, and a struct whose fields lie otherwise is read field by field, with the same result. */
#pragma once

#include "decoders/view.h"

enum { HG_MAX_RUN_FLAGS = 64 };

/* Three numbers of one struct. Any of them may be NULL, and is then read as 0. */
struct hg_number_run {
	const struct hg_field *fields[3];

	/* private */
	const struct hg_type *owner;
	uint32_t offset;
	uint32_t float_bytes; /* of each, or 0 unless they are adjacent floats that are never absent */
};

/* Bool fields of one struct. */
struct hg_flag_run {
	/* private */
	const struct hg_type *owner; /* NULL unless they are adjacent bits that are never absent */
	uint32_t offset;

	/* public */
	size_t count;
	const struct hg_field *fields[HG_MAX_RUN_FLAGS];
};

/* Takes the struct's fields of these names. The type may be NULL. */
void hg_number_run_init(struct hg_number_run *run, const struct hg_type *type, const char *const names[3]);
/* Takes the struct's first HG_MAX_RUN_FLAGS bool fields. The type may be NULL. */
void hg_flag_run_init(struct hg_flag_run *run, const struct hg_type *type);

/* private */
void hg_number_run_read_each(const struct hg_number_run *run, struct hg_view view, double out[3]);

static inline void hg_number_run_read(const struct hg_number_run *run, struct hg_view view, double out[3])
{
	uint32_t float_bytes = view.p && view.type == run->owner ? run->float_bytes : 0;
	float narrow[3];

	if (float_bytes == sizeof *out) {
		memcpy(out, view.p + run->offset, 3 * sizeof *out);
	} else if (float_bytes == sizeof *narrow) {
		memcpy(narrow, view.p + run->offset, sizeof narrow);
		out[0] = narrow[0];
		out[1] = narrow[1];
		out[2] = narrow[2];
	} else {
		hg_number_run_read_each(run, view, out);
	}
}

/* Returns a bit for each flag, by its place in run->fields. */
uint64_t hg_flag_run_read(const struct hg_flag_run *run, struct hg_view view);
