/* The records of a capture file or of an interface, as libpcap reads them. */
#pragma once

#include "base/error.h"
#include "base/problems.h"

struct hg_pcap;

/* Valid until the next one is read. */
struct hg_pcap_record {
	int64_t time_us;
	int link_type;
	struct hg_span bytes;
	bool is_cut;           /* by the snap length */
	bool follows_rotation; /* it is the first of a file, and the file rotated before that was just read */
	struct hg_span comment;
};

enum hg_pcap_result {
	HG_PCAP_READ,
	HG_PCAP_NOT_YET, /* an interface is quiet. Only time_us is set */
	HG_PCAP_OVER,
};

/* Is given the lines of each key log in a pcapng, as it passes. */
typedef void hg_secrets_fn(void *user, struct hg_span lines);

/* "-" is standard input. The path and the name outlive the result. */
struct hg_pcap *hg_pcap_open(const char *path, hg_secrets_fn *secrets, void *user, struct hg_error *err);
struct hg_pcap *hg_pcap_listen(const char *interface, struct hg_error *err);
void hg_pcap_free(struct hg_pcap *records);

enum hg_pcap_result hg_pcap_next(struct hg_pcap *records, struct hg_pcap_record *out);
/* Gives the secrets from all over a pcapng file now. Does nothing on a pipe, or the second time. */
void hg_pcap_find_secrets(struct hg_pcap *records);

/* From 0 to 1, or -1 where the length is not known. */
double hg_pcap_progress(const struct hg_pcap *records);
/* Tells of a cut or damaged file, a file without records, and packets that the kernel dropped. */
void hg_pcap_explain(struct hg_pcap *records, struct hg_problems *notes);
