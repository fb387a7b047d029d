/* All that is known of one entity. */
#include <inttypes.h>
#include <math.h>
#include <stdio.h>

#include "base/text.h"
#include "decoders/text/outline.h"
#include "store/phrases.h"
#include "store/tables.h"
#include "tui/tabs/entities.h"

enum { VALUE_X = 12, FLAG_CELLS = 18, COMPONENT_BYTES = 4096 };

struct page {
	const struct hg_shadow *shadow;
	struct hg_area area;
	int y;
	struct hg_buf text;
};

static void heading(struct page *page, const char *title)
{
	hg_draw(page->area, page->y++, 0, HG_CYAN | HG_BOLD, hg_span_of(title));
}

/* Draws a label with page->text as its value, and empties that text. */
static void line(struct page *page, const char *label)
{
	int x = hg_drawf(page->area, page->y, 2, HG_DIM, "%s ", label);

	hg_draw(page->area, page->y++, HG_MAX(x, VALUE_X), HG_PLAIN, hg_buf_span(&page->text));
	page->text.len = 0;
}

static void draw_networked(struct page *page, const struct hg_networked *networked)
{
	int64_t now_us = page->shadow->now_us;

	hg_buf_printf(&page->text, "%" PRIu64 " in %s, %.1f/s, ", networked->updates,
		      hg_say_span(now_us - networked->first_us).text, networked->updates_per_s);
	hg_buf_printf(&page->text, "last %s ago", hg_say_span(now_us - networked->updated_us).text);
	line(page, "updates");
}

static void draw_triple(struct page *page, const char *label, const double values[3], bool is_angle)
{
	static const char *const names[2][3] = { { "x", "y", "z" }, { "yaw", "pitch", "roll" } };

	for (size_t i = 0; i < 3; i++) {
		hg_buf_printf(&page->text, "%s ", names[is_angle][i]);
		hg_put_coordinate(&page->text, is_angle ? values[i] * 180 / M_PI : values[i]);
		hg_buf_printf(&page->text, "%s  ", is_angle ? hg_glyph("°", "") : "");
	}
	line(page, label);
}

static void draw_transform(struct page *page, const struct hg_shown_entity *entity)
{
	const struct hg_transform *transform = entity->it.transform;

	if (transform->has_position)
		draw_triple(page, "position", transform->position, false);
	if (transform->has_position)
		draw_triple(page, "velocity", entity->speed > 0 ? transform->velocity : (double[3]){ 0 },
			    false);
	if (transform->has_body)
		draw_triple(page, "body", transform->body, true);
	if (transform->has_look)
		draw_triple(page, "look", transform->look, true);
}

static void draw_flags(struct page *page, uint64_t flags)
{
	int across = HG_MAX(1, (page->area.columns - 2) / FLAG_CELLS), bit = 0;

	for (const char *name; (name = hg_movement_flag_name(page->shadow, (size_t)bit)); bit++) {
		bool is_set = flags >> bit & 1;

		hg_drawf(page->area, page->y + bit / across, 2 + bit % across * FLAG_CELLS,
			 is_set ? HG_GREEN | HG_BOLD : HG_DIM, "%s %s",
			 is_set ? hg_glyph("●", "*") : hg_glyph("·", "."), name);
	}
	page->y += (bit + across - 1) / across;
}

static void draw_change(struct page *page, const struct hg_movement_change *change)
{
	hg_put_clock(&page->text, change->time_us, true);

	int x = hg_draw(page->area, page->y, 2, HG_DIM, hg_buf_span(&page->text));

	page->text.len = 0;
	x = hg_drawf(page->area, page->y, x, HG_PLAIN, " %-18s",
		     hg_movement_state(page->shadow, change->flags));
	if (change->by_server)
		x = hg_drawf(page->area, page->y, x, HG_MAGENTA, " by the server:");
	for (uint64_t rest = change->toggled; rest; rest &= rest - 1) {
		size_t bit = (size_t)__builtin_ctzll(rest);
		bool started = change->flags >> bit & 1;

		x = hg_drawf(page->area, page->y, x, started ? HG_GREEN : HG_RED, " %c%s",
			     started ? '+' : '-', hg_movement_flag_name(page->shadow, bit));
	}
	page->y++;
}

static void draw_movement(struct page *page, const struct hg_shown_entity *entity)
{
	const struct hg_movement *movement = entity->it.movement;
	uint32_t kept = HG_MIN(movement->change_count, (uint32_t)HG_MOVEMENT_CHANGES);

	hg_buf_printf(&page->text, "%s", entity->state);
	if (movement->extra_jumps)
		hg_buf_printf(&page->text, ", extra jumps: %d", movement->extra_jumps);
	line(page, "state");
	draw_flags(page, movement->flags);
	if (kept)
		heading(page, "Timeline, latest first");
	for (uint32_t age = 1; age <= kept; age++)
		draw_change(page, &movement->changes[(movement->change_count - age) % HG_MOVEMENT_CHANGES]);
}

static void table_line(struct page *page, enum hg_table_kind table, int32_t index)
{
	const char *name = hg_tables_name(page->shadow, table, index);
	char number[16];

	snprintf(number, sizeof number, "#%d", index);
	line(page, name && *name ? name : number);
}

static void draw_stat(struct page *page, const struct hg_stat *stat)
{
	float min, max;

	hg_stat_bounds(page->shadow, stat, &min, &max);
	hg_buf_printf(&page->text, "%g", stat->value);
	if (isfinite(min) && isfinite(max))
		hg_buf_printf(&page->text, " (%g to %g)", min, max);
	table_line(page, HG_TABLE_STATS, stat->index);
	for (size_t i = 0; i < stat->modifier_count; i++) {
		const struct hg_modifier *modifier = &stat->modifiers[i];

		hg_buf_printf(&page->text, "%s %c %g by ", modifier->on_max ? "max" : "min",
			      modifier->multiplies ? '*' : '+', modifier->amount);
		hg_buf_add(&page->text, hg_span(modifier->key, modifier->key_bytes));
		line(page, "");
	}
}

static void draw_effect(struct page *page, const struct hg_effect *effect)
{
	if (effect->infinite)
		hg_buf_printf(&page->text, "without end");
	else
		hg_buf_printf(&page->text, "%.1f s left", hg_effect_remaining_s(page->shadow, effect));
	if (effect->debuff)
		hg_buf_printf(&page->text, ", a debuff");
	table_line(page, HG_TABLE_EFFECTS, effect->index);
}

static void draw_outline(struct page *page, struct hg_view view)
{
	if (!hg_view_present(view))
		return;
	hg_view_outline(view, 2, COMPONENT_BYTES, &page->text);
	for (struct hg_span rest = hg_buf_span(&page->text), part; hg_text_split(&rest, '\n', &part);)
		hg_draw(page->area, page->y++, 0, HG_PLAIN, part);
	page->text.len = 0;
}

static void draw_component(struct page *page, const struct hg_shown_entity *entity, int component)
{
	const void *value = hg_store_get(hg_entities_store(page->shadow), entity->ref, component);
	const struct hg_stats *stats = value;
	const struct hg_effects *effects = value;

	switch (component) {
	case HG_NETWORKED:
		draw_networked(page, value);
		break;
	case HG_TRANSFORM:
		draw_transform(page, entity);
		break;
	case HG_MOVEMENT:
		draw_movement(page, entity);
		break;
	case HG_STATS:
		for (size_t i = 0; i < stats->count; i++)
			draw_stat(page, &stats->all[i]);
		break;
	case HG_EFFECTS:
		for (size_t i = 0; i < effects->count; i++)
			draw_effect(page, &effects->all[i]);
		break;
	default:
		draw_outline(page, hg_entity_component(page->shadow, entity->ref, component));
	}
}

int hg_entity_detail_draw(const struct hg_ui_state *ui, const struct hg_shown_entity *entity,
			  struct hg_area area, int y)
{
	struct page page = { .shadow = hg_ui_shadow(ui), .area = area, .y = y };
	const struct hg_store *store = hg_entities_store(page.shadow);
	struct hg_mask mask = hg_store_mask(store, entity->ref);

	for (int c = hg_mask_next(mask, 0); c != HG_NO_COMPONENT; c = hg_mask_next(mask, c + 1)) {
		heading(&page, hg_registry_component_name(hg_store_registry(store), c));
		draw_component(&page, entity, c);
	}
	hg_buf_fini(&page.text);
	return page.y;
}
