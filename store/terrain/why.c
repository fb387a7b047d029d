/* The chunk store's short history, and the sentences that explain a block. */
#include "base/alloc.h"
#include "base/text.h"
#include "store/phrases.h"
#include "store/terrain/internal.h"

enum { EDITS_SHOWN = 5 };

void hg_notes_add(struct hg_shadow *shadow, struct hg_note note, const char *rule)
{
	struct hg_notes *notes =
		note.scope == HG_OF_BLOCK ? &shadow->terrain->of_blocks : &shadow->terrain->of_sections;

	if (shadow->restoring)
		return;
	note.time_us = shadow->now_us;
	note.rule = rule ? hg_strdup(rule) : NULL;
	if (notes->count < HG_MAX_NOTES) {
		HG_APPEND(notes->ring, notes->count, note);
		return;
	}
	free(notes->ring[notes->oldest].rule);
	notes->ring[notes->oldest] = note;
	notes->oldest = (notes->oldest + 1) % HG_MAX_NOTES;
	notes->overflowed = true;
}

static void clear(struct hg_notes *notes)
{
	for (size_t i = 0; i < notes->count; i++)
		free(notes->ring[i].rule);
	free(notes->ring);
	*notes = (struct hg_notes){ 0 };
}

void hg_notes_clear(struct hg_terrain *terrain)
{
	clear(&terrain->of_blocks);
	clear(&terrain->of_sections);
}

/* 0 is the oldest. */
static const struct hg_note *note_at(const struct hg_notes *notes, size_t i)
{
	return &notes->ring[(notes->oldest + i) % HG_MAX_NOTES];
}

static bool covers(const struct hg_note *note, struct hg_place at)
{
	return note->scope == HG_OF_WORLD || (note->place.x == at.x && note->place.z == at.z &&
					      (note->scope == HG_OF_COLUMN || note->place.y == at.y));
}

const struct hg_note *hg_notes_latest(const struct hg_terrain *terrain, struct hg_place section,
				      unsigned kinds)
{
	for (size_t i = terrain->of_sections.count; i--;) {
		const struct hg_note *note = note_at(&terrain->of_sections, i);

		if (kinds >> note->kind & 1 && covers(note, section))
			return note;
	}
	return NULL;
}

static struct hg_phrase when(const struct hg_shadow *shadow, int64_t time_us)
{
	return time_us ? hg_say_when(time_us, shadow->now_us)
		       : (struct hg_phrase){ "before this recording began" };
}

static void say_unknown(const struct hg_shadow *shadow, struct hg_place at, struct hg_buf *out)
{
	const struct hg_notes *notes = &shadow->terrain->of_sections;
	const struct hg_note *note =
		hg_notes_latest(shadow->terrain, at, 1U << HG_NOTE_UNLOADED | 1U << HG_NOTE_EVICTED);

	if (note && note->kind == HG_NOTE_EVICTED)
		hg_buf_printf(out, "was evicted from hygate's full store %s. The player may still have it.\n",
			      when(shadow, note->time_us).text);
	else if (note)
		hg_buf_printf(out, "is not loaded: %s was unloaded by %s %s.\n",
			      note->scope == HG_OF_WORLD    ? "everything"
			      : note->scope == HG_OF_COLUMN ? "its column"
							    : "it",
			      note->packet->name, when(shadow, note->time_us).text);
	else if (!hg_terrain_is_complete(shadow))
		hg_buf_printf(out,
			      "is not known. hygate has not seen or kept all of this session's chunks, so "
			      "the player may have it.\n");
	else if (notes->overflowed)
		hg_buf_printf(out, "is not loaded: it was never sent, or was unloaded before %s.\n",
			      hg_say_time(note_at(notes, 0)->time_us).text);
	else
		hg_buf_printf(out, "was never sent to this player%s.\n",
			      hg_terrain_has_column(shadow, at.x, at.z) ? ", though others of its column were"
									: "");
}

static void say_state(const struct hg_shadow *shadow, struct hg_place at, const struct hg_section *section,
		      struct hg_buf *out)
{
	if (!section || section->state == HG_SECTION_UNKNOWN)
		say_unknown(shadow, at, out);
	else if (section->state == HG_SECTION_ABSENT)
		hg_buf_printf(out, "is absent: the server said %s that it is empty.\n",
			      when(shadow, section->since_us).text);
	else if (section->state == HG_SECTION_DAMAGED)
		hg_buf_printf(out, "is damaged: it was sent %s, but cannot be read (%s).\n",
			      when(shadow, section->since_us).text,
			      hg_plane_packed(hg_section_plane(shadow->terrain, section, HG_BLOCKS))->damage);
	else
		hg_buf_printf(out, "was loaded %s.\n", when(shadow, section->since_us).text);
}

static void say_dropped(const struct hg_shadow *shadow, const struct hg_note *note, struct hg_buf *out)
{
	hg_buf_printf(out, " was dropped %s by ", when(shadow, note->time_us).text);
	hg_buf_printf(out, "%s", note->rule ? "the rule " : "a filter");
	hg_text_escape(out, hg_span_of(note->rule ? note->rule : ""));
	hg_buf_printf(out, ".\n");
}

/* The latest of each packet type, since the section was last sent. */
static void say_dropped_packets(const struct hg_shadow *shadow, struct hg_place at, int64_t since_us,
				struct hg_buf *out)
{
	const struct hg_notes *notes = &shadow->terrain->of_sections;
	bool *said = hg_alloc(shadow->schema->packet_count, sizeof *said);

	for (size_t i = notes->count; i--;) {
		const struct hg_note *note = note_at(notes, i);

		if (note->kind != HG_NOTE_DROPPED || !covers(note, at) || note->time_us < since_us ||
		    said[note->packet->index])
			continue;
		said[note->packet->index] = true;
		hg_buf_printf(out, "%s for this section", note->packet->name);
		say_dropped(shadow, note, out);
	}
	free(said);
}

static void say_id(const struct hg_shadow *shadow, enum hg_plane_kind kind, int32_t id, struct hg_buf *out)
{
	const struct hg_plane_names *words = &hg_plane_names[kind];
	const char *name = hg_tables_name(shadow, words->table, id);

	if (name && *name) {
		hg_text_escape(out, hg_span_of(name));
		hg_buf_printf(out, " (id %d)", id);
	} else if (!id) {
		hg_buf_printf(out, "%s (id 0)", kind == HG_BLOCKS ? "air" : "none");
	} else {
		hg_buf_printf(out, "id %d (%s)", id,
			      !name && hg_tables_know(shadow, words->table) ? "not in the player's table"
									    : "name not known");
	}
}

/* One of a filler's signed 5-bit fields. */
static int offset_at(int32_t filler, int shift)
{
	return ((filler >> shift & 31) ^ 16) - 16;
}

static void say_cell(const struct hg_shadow *shadow, enum hg_plane_kind kind, struct hg_cell cell,
		     struct hg_buf *out)
{
	int32_t rotation = cell.of[HG_LAYER_ROTATION], filler = cell.of[HG_LAYER_FILLER];

	say_id(shadow, kind, cell.of[HG_LAYER_ID], out);
	if (kind == HG_FLUIDS) {
		if (cell.of[HG_LAYER_ID])
			hg_buf_printf(out, " at level %d", cell.of[HG_LAYER_LEVEL]);
		return;
	}
	if (rotation)
		hg_buf_printf(out, ", with rotation %d (yaw %d, pitch %d, roll %d degrees)", rotation,
			      (rotation & 3) * 90, (rotation >> 2 & 3) * 90, (rotation >> 4 & 3) * 90);
	if (filler)
		hg_buf_printf(out, ", as filler at offset %d,%d,%d from the main cell of a larger block",
			      offset_at(filler, 0), offset_at(filler, 10), offset_at(filler, 5));
}

static void say_value(const struct hg_shadow *shadow, const struct hg_section *section, unsigned index,
		      struct hg_buf *out)
{
	const struct hg_packed *fluids =
		hg_plane_packed(hg_section_plane(shadow->terrain, section, HG_FLUIDS));
	struct hg_cell fluid = hg_plane_cell(hg_section_plane(shadow->terrain, section, HG_FLUIDS), index);

	if (section->state == HG_SECTION_LOADED) {
		hg_buf_printf(out, "The block is ");
		say_cell(shadow, HG_BLOCKS,
			 hg_plane_cell(hg_section_plane(shadow->terrain, section, HG_BLOCKS), index), out);
		hg_buf_printf(out, ".\n");
	}
	if (fluid.of[HG_LAYER_ID]) {
		hg_buf_printf(out, "Its fluid is ");
		say_cell(shadow, HG_FLUIDS, fluid, out);
		hg_buf_printf(out, ".\n");
	}
	if (fluids && fluids->damage)
		hg_buf_printf(out, "The section's fluids cannot be read (%s).\n", fluids->damage);
}

static void say_edit(const struct hg_shadow *shadow, const struct hg_note *note, int64_t since_us,
		     struct hg_buf *out)
{
	hg_buf_printf(out, "%s to ", note->packet->name);
	say_cell(shadow, note->plane, note->cell, out);
	if (note->kind == HG_NOTE_EDIT_DROPPED) {
		say_dropped(shadow, note, out);
		return;
	}
	hg_buf_printf(out, " was delivered %s%s.\n", when(shadow, note->time_us).text,
		      note->kind == HG_NOTE_EDIT_LOST ? ", when hygate knew no blocks of the section"
		      : note->time_us < since_us      ? ", before the section was last sent"
						      : "");
}

static void say_edits(const struct hg_shadow *shadow, struct hg_place block, int64_t since_us, bool is_loaded,
		      struct hg_buf *out)
{
	const struct hg_notes *notes = &shadow->terrain->of_blocks;
	const struct hg_note *latest[EDITS_SHOWN];
	size_t count = 0;

	for (size_t i = notes->count; i-- && count < EDITS_SHOWN;)
		if (covers(note_at(notes, i), block))
			latest[count++] = note_at(notes, i);
	if (!count && is_loaded && notes->overflowed)
		hg_buf_printf(out, "No edit of it is among the last %zu, which go back to %s.\n",
			      notes->count, hg_say_time(note_at(notes, 0)->time_us).text);
	else if (!count && is_loaded)
		hg_buf_printf(out, "No edit of it has been seen.\n");
	while (count--)
		say_edit(shadow, latest[count], since_us, out);
}

void hg_terrain_why(const struct hg_shadow *shadow, struct hg_place block, struct hg_buf *out)
{
	struct hg_place at = hg_section_around(block);
	const struct hg_section *section = hg_sections_find(shadow->terrain, at);
	int64_t since_us = section ? section->since_us : 0;

	hg_buf_printf(out, "Block %d,%d,%d is in section %d,%d,%d, which ", HG_PLACE_ARGS(block),
		      HG_PLACE_ARGS(at));
	say_state(shadow, at, section, out);
	say_dropped_packets(shadow, at, since_us, out);
	if (section)
		say_value(shadow, section, hg_cell_index(block), out);
	say_edits(shadow, block, since_us, section && section->state == HG_SECTION_LOADED, out);
}
