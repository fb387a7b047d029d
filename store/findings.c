#include "store/findings.h"

#include <stdarg.h>
#include <stdio.h>

#include "base/alloc.h"
#include "base/text.h"

static const char *const names[HG_FINDING_KINDS] = {
	[HG_NON_FINITE_TRANSFORM] = "non_finite_transform",
	[HG_REMOVED_AND_UPDATED] = "removed_and_updated",
	[HG_REMOVED_UNKNOWN_ENTITY] = "removed_unknown_entity",
	[HG_SPAWN_WITHOUT_TRANSFORM] = "spawn_without_transform",
	[HG_STAT_BEFORE_INIT] = "stat_before_init",
	[HG_UNKNOWN_TABLE_ID] = "unknown_table_id",
	[HG_BAD_CHUNK_DATA] = "bad_chunk_data",
	[HG_EDIT_IN_UNLOADED_CHUNK] = "edit_in_unloaded_chunk",
	[HG_TELEPORT_UNACKNOWLEDGED] = "teleport_unacknowledged",
	[HG_TELEPORT_ACK_MISMATCH] = "teleport_ack_mismatch",
	[HG_EQUIPMENT_BEFORE_MODEL] = "equipment_before_model",
	[HG_ENTITY_IN_UNLOADED_CHUNK] = "entity_in_unloaded_chunk",
	[HG_ENTITY_BEYOND_VIEW] = "entity_beyond_view",
	[HG_CONFLICTING_MOVEMENT] = "conflicting_movement",
	[HG_RAPID_UPDATES] = "rapid_updates",
	[HG_TICK_STALL] = "tick_stall",
	[HG_STORE_FULL] = "store_full",
};

struct hg_findings *hg_findings_new(void)
{
	return HG_NEW(struct hg_findings);
}

void hg_findings_free(struct hg_findings *findings)
{
	for (size_t i = 0; i < findings->count; i++)
		free(findings->all[i].text);
	free(findings->all);
	free(findings);
}

const char *hg_finding_name(enum hg_finding_kind kind)
{
	return names[kind];
}

bool hg_finding_is_warning(enum hg_finding_kind kind)
{
	return kind < HG_ENTITY_IN_UNLOADED_CHUNK;
}

static struct hg_finding *repeated(struct hg_findings *findings, enum hg_finding_kind kind, int64_t entity)
{
	struct hg_finding *latest = NULL;

	for (struct hg_finding *one = findings->all;
	     findings->of_kind[kind] && one < findings->all + findings->count; one++) {
		if (one->kind == kind && one->entity == entity)
			return one;
		if (one->kind == kind)
			latest = one;
	}
	return findings->of_kind[kind] == HG_FINDINGS_OF_A_KIND ? latest : NULL;
}

static void add(struct hg_shadow *shadow, struct hg_finding finding, const char *text)
{
	struct hg_findings *findings = shadow->findings;
	struct hg_span valid = hg_span(text, hg_utf8_valid_bytes(hg_span_of(text)));

	finding.text = hg_span_dup(hg_utf8_cut(valid, sizeof(struct hg_error)));
	HG_APPEND(findings->all, findings->count, finding);
	findings->of_kind[finding.kind]++;
	if (findings->raised)
		findings->raised(shadow, &finding);
}

void hg_finding_raise(struct hg_shadow *shadow, enum hg_finding_kind kind, int64_t entity, const char *format,
		      ...)
{
	struct hg_findings *findings = shadow->findings;
	struct hg_finding *known = shadow->restoring ? NULL : repeated(findings, kind, entity);
	struct hg_error text;
	va_list args;

	if (known) {
		known->count++;
		known->last_us = shadow->now_us;
	}
	if (known || shadow->restoring)
		return;
	va_start(args, format);
	vsnprintf(text.text, sizeof text.text, format, args);
	va_end(args);
	add(shadow, (struct hg_finding){ kind, entity, shadow->now_us, shadow->now_us, 1, NULL }, text.text);
}

void hg_finding_adopt(struct hg_shadow *shadow, struct hg_finding finding, const char *text)
{
	struct hg_finding *known = repeated(shadow->findings, finding.kind, finding.entity);

	if (!known) {
		add(shadow, finding, text);
	} else if (known->entity == finding.entity) {
		known->count = HG_MAX(known->count, finding.count);
		known->first_us = HG_MIN(known->first_us, finding.first_us);
		known->last_us = HG_MAX(known->last_us, finding.last_us);
	}
}
