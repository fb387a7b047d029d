/* What a worker counts, as plain data that can be copied and added up. */
#pragma once

#include "gateway/worker.h"
#include "store/pings.h"

enum { HG_BUCKETS = 14, HG_VERDICTS = HG_KICK + 1, HG_UNKNOWN_PACKET = 0 };

/* The upper bounds of all buckets but the last. */
extern const int64_t hg_bucket_bounds_us[HG_BUCKETS - 1];

struct hg_histogram {
	uint64_t buckets[HG_BUCKETS]; /* not cumulative */
	uint64_t sum_us;
};

void hg_histogram_add(struct hg_histogram *histogram, int64_t us);

/* The packet names of the schemas that workers have met, each once, in slots that last. HG_UNKNOWN_PACKET is
 * the first. For any thread. The schemas outlive it, and their catalog bounds it. */
struct hg_packet_names {
	pthread_mutex_t lock;
	const char **names;
	size_t count;
};

void hg_packet_names_init(struct hg_packet_names *names);
void hg_packet_names_fini(struct hg_packet_names *names);
/* The slots of a schema's packets, by their index, for the caller to free. *slot_count exceeds each. */
size_t *hg_packet_names_learn(struct hg_packet_names *names, const struct hg_schema *schema,
			      size_t *slot_count);
/* The names so far, by slot. The caller frees the array. */
const char **hg_packet_names_copy(struct hg_packet_names *names);

/* Only uint64_t, so that two can be added word by word. Pairs are by direction. */
struct hg_totals {
	uint64_t accepted, logins[HG_LOGIN_OUTCOMES], findings[HG_FINDING_KINDS];
	uint64_t injected[2], decode_errors[2];
	struct hg_histogram pings[HG_PING_KINDS], loop_delay;

	/* These also fall. */
	uint64_t connections, players, queued_bytes[2], entities, sections, shared_bytes;
};

struct hg_traffic {
	uint64_t packets[2], bytes[2];
};

struct hg_rule_tally {
	uint64_t verdicts[HG_VERDICTS];
	char label[];
};

struct hg_figures {
	struct hg_totals totals;
	struct hg_traffic *traffic; /* by slot */
	size_t slot_count;
	struct hg_rule_tally **rules; /* in the order of their first verdict */
	size_t rule_count;

	/* private */
	struct hg_table by_label;
};

void hg_figures_init(struct hg_figures *figures, size_t slot_count);
void hg_figures_fini(struct hg_figures *figures);
/* Makes room for so many slots, if there are fewer. */
void hg_figures_widen(struct hg_figures *figures, size_t slot_count);
/* Made if it is new. Past max_rules labels, new ones share the label "(other)". */
struct hg_rule_tally *hg_figures_rule(struct hg_figures *figures, const char *label, size_t max_rules);
/* Sets every figure to 0, and keeps the labels. */
void hg_figures_zero(struct hg_figures *figures);
void hg_figures_add(struct hg_figures *sum, const struct hg_figures *part);
