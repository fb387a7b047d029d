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

/* The packet names of all builds, each once. Read-only once made. */
struct hg_packet_names {
	const char **names; /* by slot; HG_UNKNOWN_PACKET is the first */
	size_t count;

	/* private */
	const struct hg_catalog *catalog;
	size_t **slots; /* by schema, then by the packet's index */
};

void hg_packet_names_init(struct hg_packet_names *names, const struct hg_catalog *catalog);
void hg_packet_names_fini(struct hg_packet_names *names);

static inline size_t hg_packet_slot(const struct hg_packet_names *names, const struct hg_packet *packet)
{
	for (size_t i = 0; packet->type && i < names->catalog->count; i++)
		if (names->catalog->schemas[i] == packet->conn->schema)
			return names->slots[i][packet->type->index];
	return HG_UNKNOWN_PACKET;
}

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
/* Made if it is new. Past max_rules labels, new ones share the label "(other)". */
struct hg_rule_tally *hg_figures_rule(struct hg_figures *figures, const char *label, size_t max_rules);
/* Sets every figure to 0, and keeps the labels. */
void hg_figures_zero(struct hg_figures *figures);
void hg_figures_add(struct hg_figures *sum, const struct hg_figures *part);
