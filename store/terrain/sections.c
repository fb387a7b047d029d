/* Keeping a player's sections, within the bounds. */
#include "base/alloc.h"
#include "store/findings.h"
#include "store/terrain/internal.h"

enum { SENT_TOGETHER_US = 250000 };

enum {
	MAX_COLUMN_SECTIONS = 4096,
	GROWTH_SECTIONS = 5,     /* a column's room is a multiple of this */
	MAX_OVERLAY_EDITS = 256, /* of a plane; more go into its patch */
	MAX_PATCH_EDITS = 8192,  /* more are folded into the packed data, which is then much smaller */
	MAX_EDITS = 65536,       /* in all of a player's overlays */
	MAX_EVICTIONS = 16,      /* to make room for one plane; evicting shared data frees nothing */
};

static struct hg_terrain_column *find_column(const struct hg_terrain *terrain, int32_t x, int32_t z)
{
	struct hg_terrain_column *newest = TAILQ_LAST(&terrain->by_age, hg_terrain_columns);
	int32_t xz[2] = { x, z };

	/* A column's sections mostly come together. */
	if (newest && newest->xz[0] == x && newest->xz[1] == z)
		return newest;
	return hg_table_get(&terrain->columns, hg_span(xz, sizeof xz));
}

/* Where the section is, or would go. */
static size_t rank(const struct hg_terrain_column *column, int32_t y)
{
	size_t low = 0, high = column->count;

	while (low < high) {
		size_t middle = (low + high) / 2;

		if (column->sections[middle].y < y)
			low = middle + 1;
		else
			high = middle;
	}
	return low;
}

static struct hg_section *find_in(const struct hg_terrain_column *column, int32_t y)
{
	size_t i = column ? rank(column, y) : 0;

	return column && i < column->count && column->sections[i].y == y ? &column->sections[i] : NULL;
}

struct hg_section *hg_sections_find(const struct hg_terrain *terrain, struct hg_place at)
{
	return find_in(find_column(terrain, at.x, at.z), at.y);
}

static void set_state(struct hg_shadow *shadow, struct hg_section *section, enum hg_section_state state)
{
	shadow->terrain->loaded -= section->state == HG_SECTION_LOADED;
	shadow->terrain->loaded += state == HG_SECTION_LOADED;
	section->state = state;
	section->since_us = shadow->restoring ? 0 : shadow->now_us;
}

/* For a plane whose overlay is about to go. */
static void uncount_edits(struct hg_terrain *terrain, const struct hg_section *section,
			  enum hg_plane_kind kind)
{
	if (terrain->edits)
		terrain->edits -= hg_plane_overlay(hg_section_plane(terrain, section, kind)).count;
}

static void set_plane(struct hg_terrain *terrain, struct hg_section *section, enum hg_plane_kind kind,
		      struct hg_content *content)
{
	uncount_edits(terrain, section, kind);
	hg_planes_set(terrain->pool, &section->pair, kind, content);
}

static void empty_section(struct hg_shadow *shadow, struct hg_section *section, enum hg_section_state state)
{
	uncount_edits(shadow->terrain, section, HG_BLOCKS);
	uncount_edits(shadow->terrain, section, HG_FLUIDS);
	hg_planes_release(shadow->terrain->pool, &section->pair);
	set_state(shadow, section, state);
}

/* Leaves room for one more section at least. */
static void fit_room(struct hg_terrain_column *column)
{
	column->sections =
		hg_resize(column->sections, (column->count / GROWTH_SECTIONS + 1) * GROWTH_SECTIONS,
			  sizeof *column->sections);
}

static void remove_sections(struct hg_shadow *shadow, struct hg_terrain_column *column,
			    struct hg_section *first, size_t count)
{
	struct hg_terrain *terrain = shadow->terrain;

	for (size_t i = 0; i < count; i++)
		empty_section(shadow, &first[i], HG_SECTION_UNKNOWN);
	terrain->sections -= count;
	column->count -= count;
	if (column->count) {
		memmove(first, first + count, (column->sections + column->count - first) * sizeof *first);
		fit_room(column);
		return;
	}
	hg_table_remove(&terrain->columns, hg_span(column->xz, sizeof column->xz));
	TAILQ_REMOVE(&terrain->by_age, column, by_age);
	free(column->sections);
	free(column);
}

void hg_sections_drop(struct hg_shadow *shadow, struct hg_place at, enum hg_scope scope)
{
	struct hg_terrain_column *column = find_column(shadow->terrain, at.x, at.z), *next;
	struct hg_section *section = find_in(column, at.y);

	if (scope == HG_OF_SECTION && section)
		remove_sections(shadow, column, section, 1);
	else if (scope == HG_OF_COLUMN && column)
		remove_sections(shadow, column, column->sections, column->count);
	else if (scope == HG_OF_WORLD)
		for (column = TAILQ_FIRST(&shadow->terrain->by_age); column; column = next) {
			next = TAILQ_NEXT(column, by_age);
			remove_sections(shadow, column, column->sections, column->count);
		}
}

static void evict(struct hg_shadow *shadow, struct hg_place at)
{
	struct hg_terrain *terrain = shadow->terrain;

	if (!terrain->reported_full)
		hg_finding_raise(
			shadow, HG_STORE_FULL, HG_NO_ENTITY,
			"The chunk store is full, with %zu sections of this player (at most %zu) and %zu KiB "
			"for "
			"all players, so it forgets the oldest. Traffic is not affected. Check the view "
			"radius, "
			"and that the server unloads chunks.",
			terrain->sections, shadow->limits->sections,
			hg_contents_bytes(hg_shadows_contents(shadow->common)) >> 10);
	terrain->reported_full |= !shadow->restoring;
	terrain->coverage = HG_PARTIAL;
	hg_notes_add(shadow, (struct hg_note){ .kind = HG_NOTE_EVICTED, .scope = HG_OF_SECTION, .place = at },
		     NULL);
	hg_sections_drop(shadow, at, HG_OF_SECTION);
}

static void evict_oldest(struct hg_shadow *shadow, const struct hg_terrain_column *column)
{
	const struct hg_section *oldest = column->sections;

	for (size_t i = 1; i < column->count; i++)
		if (column->sections[i].since_us < oldest->since_us)
			oldest = &column->sections[i];
	evict(shadow, (struct hg_place){ column->xz[0], oldest->y, column->xz[1] });
}

/* Finds or makes the column, and marks it as the last to be evicted. */
static struct hg_terrain_column *renew_column(struct hg_terrain *terrain, struct hg_place at)
{
	struct hg_terrain_column *column = find_column(terrain, at.x, at.z);

	if (column) {
		TAILQ_REMOVE(&terrain->by_age, column, by_age);
	} else {
		column = HG_NEW(struct hg_terrain_column);
		*column = (struct hg_terrain_column){ .xz = { at.x, at.z } };
		hg_table_put(&terrain->columns, hg_span(column->xz, sizeof column->xz), column);
	}
	TAILQ_INSERT_TAIL(&terrain->by_age, column, by_age);
	return column;
}

static struct hg_section *find_or_add(struct hg_shadow *shadow, struct hg_place at)
{
	struct hg_terrain *terrain = shadow->terrain;
	struct hg_terrain_column *column = find_column(terrain, at.x, at.z);
	struct hg_section *section = find_in(column, at.y);

	if (section)
		return section;
	if (column && column->count == MAX_COLUMN_SECTIONS)
		evict_oldest(shadow, column);
	else if (terrain->sections && terrain->sections >= shadow->limits->sections)
		evict_oldest(shadow, TAILQ_FIRST(&terrain->by_age));
	column = renew_column(terrain, at);

	size_t i = rank(column, at.y);

	if (column->count % GROWTH_SECTIONS == 0)
		fit_room(column);
	section = &column->sections[i];
	memmove(section + 1, section, (column->count++ - i) * sizeof *section);
	*section = (struct hg_section){ .y = at.y };
	terrain->sections++;
	return section;
}

/* The last quarter of the memory is reserved for the id tables, which cannot be evicted. */
static bool is_over_share(const struct hg_shadow *shadow)
{
	return hg_contents_bytes(hg_shadows_contents(shadow->common)) > shadow->limits->content_bytes / 4 * 3;
}

static struct hg_content *try_to_hold(const struct hg_shadow *shadow, enum hg_plane_kind kind,
				      struct hg_span data, const struct hg_observed_packet *packet)
{
	bool is_new;
	struct hg_content *content = hg_section_data_hold(shadow->common, kind, data, packet, &is_new);

	if (!is_new || !is_over_share(shadow))
		return content;
	hg_content_release(hg_shadows_contents(shadow->common), content);
	return NULL;
}

/* May evict any section. If that makes no room, it evicts the one that the data is for, and returns NULL. */
static struct hg_content *hold(struct hg_shadow *shadow, struct hg_place at, enum hg_plane_kind kind,
			       struct hg_span data, const struct hg_observed_packet *packet)
{
	struct hg_content *content = try_to_hold(shadow, kind, data, packet);

	for (int i = 0; !content && i < MAX_EVICTIONS && shadow->terrain->sections; i++) {
		evict_oldest(shadow, TAILQ_FIRST(&shadow->terrain->by_age));
		content = try_to_hold(shadow, kind, data, packet);
	}
	if (!content)
		evict(shadow, at);
	return content;
}

const struct hg_packed *hg_sections_load(struct hg_shadow *shadow, struct hg_place at,
					 enum hg_plane_kind kind, struct hg_span data,
					 const struct hg_observed_packet *packet)
{
	struct hg_content *content = NULL;

	data.len = HG_MIN(data.len, HG_PACKED_MAX_BYTES);
	if (data.p && !(content = hold(shadow, at, kind, data, packet)))
		return NULL;
	if (!content && kind == HG_FLUIDS && !hg_sections_find(shadow->terrain, at))
		return NULL;

	struct hg_section *section = find_or_add(shadow, at);
	const struct hg_packed *packed = hg_section_data_packed(content);

	set_plane(shadow->terrain, section, kind, content);
	/* A section's time is that of its blocks, so fluids that come apart from them count as an edit. */
	if (kind == HG_FLUIDS && !shadow->restoring && section->state != HG_SECTION_UNKNOWN &&
	    shadow->now_us - section->since_us > SENT_TOGETHER_US)
		hg_notes_add(shadow,
			     (struct hg_note){ .packet = packet->type,
					       .place = at,
					       .kind = HG_NOTE_EDITED,
					       .scope = HG_OF_SECTION,
					       .plane = kind },
			     NULL);
	if (kind == HG_BLOCKS)
		set_state(shadow, section, packed && packed->damage ? HG_SECTION_DAMAGED : HG_SECTION_LOADED);
	else if (!content && section->state == HG_SECTION_UNKNOWN)
		hg_sections_drop(shadow, at, HG_OF_SECTION);
	return packed;
}

void hg_sections_set_absent(struct hg_shadow *shadow, struct hg_place at)
{
	empty_section(shadow, find_or_add(shadow, at), HG_SECTION_ABSENT);
}

static struct hg_edit *edit_of(struct hg_overlay *overlay, unsigned index)
{
	for (size_t i = 0; overlay && i < overlay->count; i++)
		if (overlay->edits[i].index == index)
			return &overlay->edits[i];
	return NULL;
}

struct hg_cell hg_plane_cell(const struct hg_plane *plane, unsigned index)
{
	const struct hg_edit *edit = edit_of(plane->overlay, index);

	if (!edit)
		edit = hg_patch_find(hg_plane_patch(plane), index);
	return edit ? edit->cell
		    : hg_packed_cell(hg_plane_packed(plane), hg_section_data_data(plane->content), index);
}

static void overlay_put(struct hg_terrain *terrain, struct hg_plane *plane, const struct hg_edit *edit)
{
	struct hg_edit *earlier = edit_of(plane->overlay, edit->index);
	size_t count = plane->overlay ? plane->overlay->count : 0;

	if (earlier) {
		*earlier = *edit;
		return;
	}
	if (!(count & (count - 1)))
		plane->overlay = hg_resize(plane->overlay, 1,
					   sizeof *plane->overlay + HG_MAX(1, 2 * count) * sizeof *edit);
	plane->overlay->edits[count] = *edit;
	plane->overlay->count = count + 1;
	terrain->edits++;
}

/* Packs a plane with these edits, which include its own. Players who got the same edits share the result
 * again. */
static void fold(struct hg_shadow *shadow, struct hg_place at, enum hg_plane_kind kind,
		 const struct hg_edit *edits, size_t count)
{
	const struct hg_plane *plane =
		hg_section_plane(shadow->terrain, hg_sections_find(shadow->terrain, at), kind);
	struct hg_cell *cells = hg_resize(NULL, HG_CELLS, sizeof *cells);
	const uint8_t *old = hg_section_data_data(plane->content);
	struct hg_buf data = { 0 };

	for (unsigned i = 0; i < HG_CELLS; i++)
		cells[i] = hg_packed_cell(hg_plane_packed(plane), old, i);
	for (size_t i = 0; i < count; i++)
		cells[edits[i].index] = edits[i].cell;
	hg_pack(kind, cells, &data);

	struct hg_content *content = hold(shadow, at, kind, hg_buf_span(&data), NULL);
	struct hg_section *survivor = hg_sections_find(shadow->terrain, at);

	if (survivor)
		set_plane(shadow->terrain, survivor, kind, content);
	else
		hg_content_release(hg_shadows_contents(shadow->common), content);
	hg_buf_fini(&data);
	free(cells);
}

/* False if there is no room for it. */
static bool set_patch(struct hg_shadow *shadow, struct hg_plane *plane, const struct hg_edit *edits,
		      size_t count)
{
	static const char kind;
	struct hg_contents *contents = hg_shadows_contents(shadow->common);
	struct hg_content *patch = hg_content_hold(contents, &kind, hg_span(edits, count * sizeof *edits));

	if (!patch || is_over_share(shadow)) {
		hg_content_release(contents, patch);
		return false;
	}
	shadow->terrain->edits -= hg_plane_overlay(plane).count;
	free(plane->overlay);
	hg_content_release(contents, plane->patch);
	*plane = (struct hg_plane){ plane->content, patch, NULL };
	return true;
}

static void edit_in_bulk(struct hg_shadow *shadow, struct hg_place at, enum hg_plane_kind kind,
			 struct hg_plane *plane, struct hg_edits edits)
{
	const struct hg_edits lists[] = { hg_plane_patch(plane), hg_plane_overlay(plane), edits };
	size_t count;
	struct hg_edit *all = hg_patch_merge(lists, HG_COUNT(lists), &count);

	if (count > MAX_PATCH_EDITS || !set_patch(shadow, plane, all, count))
		fold(shadow, at, kind, all, count);
	free(all);
}

bool hg_sections_edit(struct hg_shadow *shadow, struct hg_place at, enum hg_plane_kind kind,
		      const struct hg_edit *edits, size_t count)
{
	struct hg_terrain *terrain = shadow->terrain;
	struct hg_section *section = hg_sections_find(terrain, at);

	if (section && section->state == HG_SECTION_ABSENT)
		set_state(shadow, section, HG_SECTION_LOADED);
	if (!section || (kind == HG_BLOCKS && section->state != HG_SECTION_LOADED))
		return false;

	struct hg_plane *plane = &hg_planes_own(terrain->pool, &section->pair)[kind];

	if (hg_plane_overlay(plane).count + count > MAX_OVERLAY_EDITS || terrain->edits + count > MAX_EDITS)
		edit_in_bulk(shadow, at, kind, plane, (struct hg_edits){ edits, count });
	else
		for (size_t i = 0; i < count; i++)
			overlay_put(terrain, plane, &edits[i]);
	return true;
}

enum hg_section_state hg_terrain_section(const struct hg_shadow *shadow, struct hg_place section)
{
	const struct hg_section *found = hg_sections_find(shadow->terrain, section);

	return found ? found->state : HG_SECTION_UNKNOWN;
}

bool hg_terrain_has_column(const struct hg_shadow *shadow, int32_t x, int32_t z)
{
	const struct hg_terrain_column *column = find_column(shadow->terrain, x, z);

	for (size_t i = 0; column && i < column->count; i++)
		if (column->sections[i].state != HG_SECTION_UNKNOWN)
			return true;
	return false;
}

size_t hg_terrain_count(const struct hg_shadow *shadow)
{
	return shadow->terrain->loaded;
}

bool hg_terrain_block(const struct hg_shadow *shadow, struct hg_place block, struct hg_block_state *out)
{
	const struct hg_section *section = hg_sections_find(shadow->terrain, hg_section_around(block));

	if (!section || section->state != HG_SECTION_LOADED)
		return false;

	struct hg_cell solid =
		hg_plane_cell(hg_section_plane(shadow->terrain, section, HG_BLOCKS), hg_cell_index(block));
	struct hg_cell fluid =
		hg_plane_cell(hg_section_plane(shadow->terrain, section, HG_FLUIDS), hg_cell_index(block));

	*out = (struct hg_block_state){ solid.of[HG_LAYER_ID], solid.of[HG_LAYER_FILLER],
					solid.of[HG_LAYER_ROTATION], fluid.of[HG_LAYER_ID],
					fluid.of[HG_LAYER_LEVEL] };
	return true;
}

void hg_terrain_each(const struct hg_shadow *shadow,
		     void (*visit)(void *user, struct hg_place section, enum hg_section_state state),
		     void *user)
{
	for (const struct hg_terrain_column *column = TAILQ_FIRST(&shadow->terrain->by_age); column;
	     column = TAILQ_NEXT(column, by_age))
		for (const struct hg_section *one = column->sections; one < column->sections + column->count;
		     one++)
			if (one->state != HG_SECTION_UNKNOWN)
				visit(user, (struct hg_place){ column->xz[0], one->y, column->xz[1] },
				      one->state);
}
