/* Files that are read as one capture, one after another in the order of their first records. */
#pragma once

#include "captures/file/pcap.h"

struct hg_series;

/* Fails if any file cannot be read, or is given twice. The paths outlive the result. */
struct hg_series *hg_series_open(const char *const *paths, size_t count, hg_secrets_fn *secrets, void *user,
				 struct hg_error *err);
/* An interface in place of files. */
struct hg_series *hg_series_listen(const char *interface, struct hg_error *err);
void hg_series_free(struct hg_series *series);

/* These do for all the files what their namesakes in pcap.h do for one. */
enum hg_pcap_result hg_series_next(struct hg_series *series, struct hg_pcap_record *out);
void hg_series_find_secrets(struct hg_series *series);
double hg_series_progress(const struct hg_series *series);
/* Also names the older files of a rotation that were not given. */
void hg_series_explain(struct hg_series *series, struct hg_problems *notes);
/* Whether all are regular files that were given by name, so that reading never waits for a writer. */
bool hg_series_is_of_files(const struct hg_series *series);
