/* Explains why a player does or does not see an entity. */
#include <inttypes.h>
#include <math.h>

#include "base/alloc.h"
#include "base/text.h"
#include "store/entities/internal.h"
#include "store/phrases.h"

enum { MAX_ANSWERS = 8, NAME_BYTES = 80 };

static void add_subject(int32_t id, struct hg_span name, struct hg_buf *out)
{
	hg_buf_printf(out, "Entity %d", id);
	if (!name.len)
		return;
	hg_buf_printf(out, " (\"");
	hg_text_escape(out, hg_utf8_cut(name, NAME_BYTES));
	hg_buf_printf(out, "\")");
}

static void explain_place(const struct hg_shadow *shadow, const struct hg_entity *entity, struct hg_buf *out)
{
	const double *at = entity->position;
	int32_t radius = hg_entities_view_radius(shadow);
	struct hg_entity own;

	if (!at || !isfinite(at[0] + at[1] + at[2])) {
		hg_buf_printf(out, "%s, so it cannot be drawn.\n",
			      at ? "Its position is NaN or infinite" : "It has never been given a position");
		return;
	}
	hg_entity_read(shadow, hg_entities_own(shadow), &own);

	double distance = own.position ? hg_distance(at, own.position) : 0;

	hg_buf_printf(out, "It is at %.1f, %.1f, %.1f", at[0], at[1], at[2]);
	if (own.position && own.networked != entity->networked)
		hg_buf_printf(out, ", %.1f blocks from the player", distance);
	hg_buf_printf(out, ".\n");
	if (distance > radius)
		hg_buf_printf(out, "That is %.1f blocks beyond the view radius of %d.\n", distance - radius,
			      radius);
	if (hg_position_is_unloaded(shadow, at))
		hg_buf_printf(out, "It stands in a section that is not loaded for this player.\n");
}

static void explain_looks(const struct hg_shadow *shadow, struct hg_ref ref, const struct hg_entity *entity,
			  struct hg_buf *out)
{
	const struct hg_entities *entities = shadow->entities;
	const struct hg_entity_shared *shared = entities->shared;

	if (hg_view_present(hg_view_get(hg_entity_component(shadow, ref, shared->model), "model"))) {
		hg_buf_printf(out, "Its model is \"");
		hg_text_escape(out, hg_utf8_cut(entity->model, NAME_BYTES));
		hg_buf_printf(out, "\", at scale %g%s.\n", entity->scale,
			      entity->scale > 0.01 ? "" : ", which is too small to see");
	} else if (hg_store_get(entities->store, ref, shared->item) ||
		   hg_store_get(entities->store, ref, shared->block)) {
		hg_buf_printf(out, "It is a dropped item or a block, which needs no model.\n");
	} else if (hg_entities_saw_all(shadow)) {
		hg_buf_printf(out, "It has no model, so there is nothing to draw.\n");
	} else {
		hg_buf_printf(out, "No model is known for it here, but one may have been sent earlier.\n");
	}
}

static void explain_present(const struct hg_shadow *shadow, struct hg_ref ref, const struct hg_entity *entity,
			    struct hg_buf *out)
{
	const struct hg_networked *networked = entity->networked;

	add_subject(networked->id, entity->name, out);
	hg_buf_printf(out, " is present%s. It was last updated %s",
		      networked->id == shadow->entities->own_id ? ": it is the player" : "",
		      hg_say_when(networked->updated_us, shadow->now_us).text);
	hg_buf_printf(out, ", and gets %.0f update%s a second.\n", networked->updates_per_s,
		      lrintf(networked->updates_per_s) == 1 ? "" : "s");
	explain_place(shadow, entity, out);
	explain_looks(shadow, ref, entity, out);
	if (entity->movement)
		hg_buf_printf(out, "Its movement state is: %s.\n",
			      hg_movement_state(shadow, entity->movement->flags));
}

static void explain_gone(const struct hg_shadow *shadow, const struct hg_entity_record *record,
			 struct hg_buf *out)
{
	int32_t radius = hg_entities_view_radius(shadow);

	add_subject(record->id, hg_span_of(hg_entity_fate(record)->name), out);
	if (record->state == HG_NEVER_SENT) {
		hg_buf_printf(out, " has never reached this player%s.\n",
			      shadow->saw_join ? " in this world" : " since the store began");
		return;
	}
	if (record->state == HG_EVICTED) {
		hg_buf_printf(
			out,
			" was forgotten by the store, which was full, %s. The player may still see it.\n",
			hg_say_when(hg_entity_fate(record)->gone_us, shadow->now_us).text);
		return;
	}
	hg_buf_printf(out, " was removed by the server %s.\n",
		      hg_say_when(hg_entity_fate(record)->gone_us, shadow->now_us).text);
	if (hg_entity_fate(record)->distance > radius)
		hg_buf_printf(out, "It was then %.1f blocks beyond the view radius of %d.\n",
			      hg_entity_fate(record)->distance - radius, radius);
	else if (isfinite(hg_entity_fate(record)->distance))
		hg_buf_printf(out,
			      "It was then %.1f blocks away, within the view radius of %d. So it died, was "
			      "hidden, or was too small to "
			      "be sent at that distance; the packet does not say which.\n",
			      hg_entity_fate(record)->distance, radius);
}

static void explain(const struct hg_shadow *shadow, const struct hg_entity_record *record, struct hg_buf *out)
{
	struct hg_entity entity;

	if (hg_entity_read(shadow, record->ref, &entity))
		explain_present(shadow, record->ref, &entity, out);
	else
		explain_gone(shadow, record, out);
	if (hg_entity_fate(record)->withheld) {
		hg_buf_printf(out, "%" PRIu32 " of its updates %s dropped, the latest by ",
			      hg_entity_fate(record)->withheld,
			      hg_entity_fate(record)->withheld == 1 ? "was" : "were");
		hg_text_escape(out, hg_span_of(hg_entity_fate(record)->rule));
		hg_buf_printf(out, " %s.\n",
			      hg_say_when(hg_entity_fate(record)->withheld_us, shadow->now_us).text);
	}
	for (size_t i = 0; i < shadow->findings->count; i++) {
		const struct hg_finding *finding = &shadow->findings->all[i];

		if (finding->entity == record->id && finding->last_us >= shadow->entities->joined_us)
			hg_buf_printf(out, "It has the finding %s, from %s.\n",
				      hg_finding_name(finding->kind), hg_say_time(finding->first_us).text);
	}
}

static bool resembles(struct hg_span text, const char *name, bool in_part)
{
	char *copy = hg_span_dup(hg_utf8_cut(text, NAME_BYTES));
	bool found = text.len && (in_part ? !!strcasestr(copy, name) : !strcasecmp(copy, name));

	free(copy);
	return found;
}

/* Goes through the entities of this name: those present, and then those that went last. Returns their number.
 */
static size_t explain_named(const struct hg_shadow *shadow, const char *name, bool in_part,
			    struct hg_buf *out)
{
	const struct hg_entities *entities = shadow->entities;
	const struct hg_entity_record *record;
	struct hg_entity entity;
	size_t count = 0;

	TAILQ_FOREACH(record, &entities->present, entry) {
		hg_entity_read(shadow, record->ref, &entity);
		if ((resembles(entity.name, name, in_part) || resembles(entity.model, name, in_part) ||
		     (hg_entity_fate(record)->withheld &&
		      resembles(hg_span_of(hg_entity_fate(record)->name), name, in_part))) &&
		    count++ < MAX_ANSWERS)
			explain(shadow, record, out);
	}
	for (record = TAILQ_LAST(&entities->gone, hg_entity_records); record;
	     record = TAILQ_PREV(record, hg_entity_records, entry))
		if (resembles(hg_span_of(hg_entity_fate(record)->name), name, in_part) &&
		    count++ < MAX_ANSWERS)
			explain(shadow, record, out);
	if (count > MAX_ANSWERS)
		hg_buf_printf(out, "%zu more have that name; ask for one by its id.\n", count - MAX_ANSWERS);
	return count;
}

static void explain_unknown(const struct hg_shadow *shadow, const char *subject, bool may_be_forgotten,
			    struct hg_buf *out)
{
	hg_buf_printf(out, "No entity \"");
	hg_text_escape(out, hg_span_of(subject));
	if (shadow->saw_join)
		hg_buf_printf(out, "\" was ever sent to this player in this world, which they joined %s.\n",
			      hg_say_when(shadow->entities->joined_us, shadow->now_us).text);
	else
		hg_buf_printf(out, "\" is known. The store began in mid-game, so it may have been sent or "
				   "removed before.\n");
	if (shadow->saw_join && shadow->entities->has_gaps)
		hg_buf_printf(
			out,
			"The store has missed or forgotten some of what was sent, so that is not certain.\n");
	if (may_be_forgotten)
		hg_buf_printf(out,
			      "Only the latest %d that are gone are remembered, so it may be an older one.\n",
			      HG_REMEMBERED_ENTITIES);
	hg_buf_printf(out,
		      "The server sends entities within %d blocks of the player, unless they are hidden or "
		      "very small.\n",
		      hg_entities_view_radius(shadow));
}

void hg_entities_why(const struct hg_shadow *shadow, const char *id_or_name, struct hg_buf *out)
{
	int64_t id = INT32_MIN;
	bool is_id = hg_text_to_int(id_or_name, INT32_MIN, INT32_MAX, &id);
	const struct hg_entity_record *record =
		is_id ? hg_entity_record_find(shadow->entities, (int32_t)id) : NULL;

	if (record)
		explain(shadow, record, out);
	else if (!explain_named(shadow, id_or_name, false, out) &&
		 (is_id || !explain_named(shadow, id_or_name, true, out)))
		explain_unknown(shadow, id_or_name, id <= shadow->entities->forgotten_up_to, out);
}
