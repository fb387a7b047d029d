#include "gateway/services/metrics/figures.h"

#include "base/alloc.h"

const int64_t hg_bucket_bounds_us[HG_BUCKETS - 1] = {
	1000, 2500, 5000, 10000, 25000, 50000, 75000, 100000, 150000, 250000, 500000, 1000000, 5000000,
};

void hg_histogram_add(struct hg_histogram *histogram, int64_t us)
{
	size_t bucket = 0;

	while (bucket < HG_COUNT(hg_bucket_bounds_us) && us > hg_bucket_bounds_us[bucket])
		bucket++;
	histogram->buckets[bucket]++;
	histogram->sum_us += us;
}

static size_t slot_for(struct hg_packet_names *names, const char *name)
{
	size_t slot = 0;

	while (slot < names->count && strcmp(names->names[slot], name) != 0)
		slot++;
	if (slot == names->count)
		HG_APPEND(names->names, names->count, name);
	return slot;
}

void hg_packet_names_init(struct hg_packet_names *names)
{
	*names = (struct hg_packet_names){ 0 };
	pthread_mutex_init(&names->lock, NULL);
	slot_for(names, "(unknown)");
}

void hg_packet_names_fini(struct hg_packet_names *names)
{
	pthread_mutex_destroy(&names->lock);
	free(names->names);
}

size_t *hg_packet_names_learn(struct hg_packet_names *names, const struct hg_schema *schema,
			      size_t *slot_count)
{
	size_t *slots = hg_alloc(schema->packet_count, sizeof *slots);

	pthread_mutex_lock(&names->lock);
	for (size_t i = 0; i < schema->packet_count; i++)
		slots[i] = slot_for(names, schema->packets[i].name);
	*slot_count = names->count;
	pthread_mutex_unlock(&names->lock);
	return slots;
}

const char **hg_packet_names_copy(struct hg_packet_names *names)
{
	pthread_mutex_lock(&names->lock);

	const char **copy = hg_alloc(names->count, sizeof *copy);

	memcpy(copy, names->names, names->count * sizeof *copy);
	pthread_mutex_unlock(&names->lock);
	return copy;
}

void hg_figures_init(struct hg_figures *figures, size_t slot_count)
{
	*figures = (struct hg_figures){ .traffic = hg_alloc(slot_count, sizeof *figures->traffic),
					.slot_count = slot_count };
}

void hg_figures_fini(struct hg_figures *figures)
{
	for (size_t i = 0; i < figures->rule_count; i++)
		free(figures->rules[i]);
	free(figures->rules);
	free(figures->traffic);
	hg_table_fini(&figures->by_label);
}

void hg_figures_widen(struct hg_figures *figures, size_t slot_count)
{
	if (slot_count <= figures->slot_count)
		return;

	struct hg_traffic *traffic = hg_alloc(slot_count, sizeof *traffic);

	memcpy(traffic, figures->traffic, figures->slot_count * sizeof *traffic);
	free(figures->traffic);
	figures->traffic = traffic;
	figures->slot_count = slot_count;
}

struct hg_rule_tally *hg_figures_rule(struct hg_figures *figures, const char *label, size_t max_rules)
{
	struct hg_rule_tally *tally = hg_table_get(&figures->by_label, hg_span_of(label));

	if (!tally && figures->rule_count >= max_rules) {
		label = "(other)";
		tally = hg_table_get(&figures->by_label, hg_span_of(label));
	}
	if (tally)
		return tally;

	size_t bytes = strlen(label) + 1;

	tally = hg_alloc(1, sizeof *tally + bytes);
	memcpy(tally->label, label, bytes);
	hg_table_put(&figures->by_label, hg_span_of(tally->label), tally);
	HG_APPEND(figures->rules, figures->rule_count, tally);
	return tally;
}

void hg_figures_zero(struct hg_figures *figures)
{
	figures->totals = (struct hg_totals){ 0 };
	memset(figures->traffic, 0, figures->slot_count * sizeof *figures->traffic);
	for (size_t i = 0; i < figures->rule_count; i++)
		memset(figures->rules[i]->verdicts, 0, sizeof figures->rules[i]->verdicts);
}

static void add_words(void *sum, const void *part, size_t bytes)
{
	for (size_t i = 0; i < bytes / sizeof(uint64_t); i++)
		((uint64_t *)sum)[i] += ((const uint64_t *)part)[i];
}

void hg_figures_add(struct hg_figures *sum, const struct hg_figures *part)
{
	hg_figures_widen(sum, part->slot_count);
	add_words(&sum->totals, &part->totals, sizeof part->totals);
	add_words(sum->traffic, part->traffic, part->slot_count * sizeof *part->traffic);
	for (size_t i = 0; i < part->rule_count; i++)
		add_words(hg_figures_rule(sum, part->rules[i]->label, SIZE_MAX)->verdicts,
			  part->rules[i]->verdicts, sizeof part->rules[i]->verdicts);
}
