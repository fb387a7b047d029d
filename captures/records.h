/* The records of a capture file or of an interface, as libpcap reads them. */
#pragma once

#include "base/error.h"
#include "base/problems.h"

struct hg_records;

/* Valid until the next one is read. */
struct hg_record {
	int64_t time_us;
	int link_type;
	struct hg_span bytes;
	bool is_cut; /* by the snap length */
	struct hg_span comment;
};

enum hg_records_result {
	HG_RECORD_READ,
	HG_RECORD_NOT_YET, /* an interface is quiet. Only time_us is set */
	HG_RECORDS_OVER,
};

/* Is given the lines of each key log in a pcapng, as it passes. */
typedef void hg_secrets_fn(void *user, struct hg_span lines);

/* "-" is standard input. The path and the name outlive the result. */
struct hg_records *hg_records_open(const char *path, hg_secrets_fn *secrets, void *user,
				   struct hg_error *err);
struct hg_records *hg_records_listen(const char *interface, struct hg_error *err);
void hg_records_free(struct hg_records *records);

enum hg_records_result hg_records_next(struct hg_records *records, struct hg_record *out);
/* Gives the secrets from all over a pcapng file now. Does nothing on a pipe, or the second time. */
void hg_records_find_secrets(struct hg_records *records);

/* From 0 to 1, or -1 where the length is not known. */
double hg_records_progress(const struct hg_records *records);
/* Tells of a cut or damaged file, a file without records, and packets that the kernel dropped. */
void hg_records_explain(struct hg_records *records, struct hg_problems *notes);
