/* What a snapshot's packets cannot say of the chunks: how much the store has seen, and its notes. */
#include "store/history.h"

#include "base/alloc.h"
#include "base/text.h"
#include "store/terrain/internal.h"

/* This keeps a history within what readers take. */
enum { MAX_SECTION_ROWS = 131072 };

struct section_row {
	int64_t since_us;
};

static const struct hg_column section_columns[] = { HG_COLUMN(AMOUNT, section_row, since_us), { 0 } };

static const struct hg_column terrain_columns[] = {
	HG_COLUMN(AMOUNT, hg_terrain, coverage),
	HG_COLUMN(AMOUNT, hg_terrain, loaded),
	HG_COLUMN(BOOL, hg_terrain, reported_full),
	HG_COLUMN(BOOL, hg_terrain, of_blocks.overflowed),
	HG_COLUMN(BOOL, hg_terrain, of_sections.overflowed),
	{ 0 },
};

/* The packet's name and the rule follow. */
static const struct hg_column note_columns[] = {
	HG_COLUMN(AMOUNT, hg_note, time_us),
	HG_COLUMN(INT, hg_note, kind),
	HG_COLUMN(INT, hg_note, scope),
	HG_COLUMN(INT, hg_note, plane),
	HG_COLUMN(INT, hg_note, place.x),
	HG_COLUMN(INT, hg_note, place.y),
	HG_COLUMN(INT, hg_note, place.z),
	HG_COLUMN(INT, hg_note, cell.of[HG_LAYER_ID]),
	HG_COLUMN(INT, hg_note, cell.of[HG_LAYER_FILLER]),
	HG_COLUMN(INT, hg_note, cell.of[HG_LAYER_ROTATION]),
	{ 0 },
};

static void save_notes(const struct hg_notes *notes, json_t *rows)
{
	for (size_t i = 0; i < notes->count; i++) {
		const struct hg_note *note = &notes->ring[(notes->oldest + i) % HG_MAX_NOTES];
		json_t *row = hg_row_save(note_columns, note);

		json_array_append_new(row, hg_history_text(note->packet ? note->packet->name : NULL));
		json_array_append_new(row, hg_history_text(note->rule));
		json_array_append_new(rows, row);
	}
}

/* Sections that hold only fluids have no time. The rest go in the order of the snapshot's packets. */
static json_t *save_sections(const struct hg_terrain *terrain)
{
	const struct hg_terrain_column *column;
	json_t *rows = json_array();

	TAILQ_FOREACH(column, &terrain->by_age, by_age)
		for (size_t i = 0; i < column->count && json_array_size(rows) < MAX_SECTION_ROWS; i++)
			if (column->sections[i].state != HG_SECTION_UNKNOWN)
				json_array_append_new(
					rows,
					hg_row_save(section_columns,
						    &(struct section_row){ column->sections[i].since_us }));
	return rows;
}

static void restore_sections(struct hg_terrain *terrain, const json_t *rows)
{
	struct hg_terrain_column *column;
	size_t next = 0;

	TAILQ_FOREACH(column, &terrain->by_age, by_age)
		for (size_t i = 0; i < column->count; i++)
			if (column->sections[i].state != HG_SECTION_UNKNOWN) {
				struct section_row row = { 0 };

				hg_row_restore(section_columns, json_array_get(rows, next++), &row);
				column->sections[i].since_us = row.since_us;
			}
}

void hg_terrain_save_history(const struct hg_shadow *shadow, json_t *history)
{
	json_t *notes = json_array();

	save_notes(&shadow->terrain->of_blocks, notes);
	save_notes(&shadow->terrain->of_sections, notes);
	json_object_set_new(history, "terrain", hg_row_save(terrain_columns, shadow->terrain));
	json_object_set_new(history, "sections", save_sections(shadow->terrain));
	json_object_set_new(history, "notes", notes);
}

static bool is_sound(const struct hg_note *note)
{
	bool is_late_fluids =
		note->kind == HG_NOTE_EDITED && note->scope == HG_OF_SECTION && note->plane == HG_FLUIDS;

	return note->kind <= HG_NOTE_DROPPED && note->scope <= HG_OF_WORLD && note->plane < HG_PLANES &&
	       (is_late_fluids || (note->kind <= HG_NOTE_EDIT_DROPPED) == (note->scope == HG_OF_BLOCK)) &&
	       (note->packet || note->kind == HG_NOTE_EVICTED);
}

static void restore_note(struct hg_shadow *shadow, const json_t *row)
{
	struct hg_note note = { 0 };
	size_t next = hg_row_restore(note_columns, row, &note);
	const char *packet = json_string_value(json_array_get(row, next));
	const char *rule = json_string_value(json_array_get(row, next + 1));
	struct hg_notes *notes =
		note.scope == HG_OF_BLOCK ? &shadow->terrain->of_blocks : &shadow->terrain->of_sections;

	note.packet = packet ? hg_schema_packet_named(shadow->schema, packet) : NULL;
	if (!is_sound(&note) || notes->count == HG_MAX_NOTES)
		return;
	note.rule = rule ? hg_span_dup(hg_utf8_cut(hg_span_of(rule), UINT8_MAX)) : NULL;
	HG_APPEND(notes->ring, notes->count, note);
}

void hg_terrain_restore_history(struct hg_shadow *shadow, const json_t *history)
{
	struct hg_terrain *terrain = shadow->terrain, saved = { .coverage = HG_PARTIAL };
	const json_t *row;
	size_t i;

	hg_row_restore(terrain_columns, json_object_get(history, "terrain"), &saved);
	/* This store may have less room than the one that was saved, or have lost some of the snapshot. */
	terrain->coverage =
		saved.coverage < HG_PARTIAL && saved.loaded == terrain->loaded ? saved.coverage : HG_PARTIAL;
	if (saved.loaded == terrain->loaded)
		restore_sections(terrain, json_object_get(history, "sections"));
	terrain->reported_full = saved.reported_full;
	hg_notes_clear(terrain);
	json_array_foreach(json_object_get(history, "notes"), i, row)
		restore_note(shadow, row);
	terrain->of_blocks.overflowed = saved.of_blocks.overflowed && terrain->of_blocks.count;
	terrain->of_sections.overflowed = saved.of_sections.overflowed && terrain->of_sections.count;
}
