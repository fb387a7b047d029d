/* Reading the chunk packets, and finding fault with them. */
#include "base/alloc.h"
#include "store/findings.h"
#include "store/phrases.h"
#include "store/terrain/internal.h"

const struct hg_plane_names hg_plane_names[HG_PLANES] = {
	[HG_BLOCKS] = { "block",
			HG_TABLE_BLOCKS,
			"SetChunk",
			"ServerSetBlock",
			"ServerSetBlocks",
			{ "blockId", "filler", "rotation" } },
	[HG_FLUIDS] = { "fluid",
			HG_TABLE_FLUIDS,
			"SetFluids",
			"ServerSetFluid",
			"ServerSetFluids",
			{ "fluidId", "fluidLevel" } },
};

/* Those that a packet has of the fields that are read often. `index` and `layers` may be its commands'. */
struct fields {
	enum hg_plane_kind plane;
	const struct hg_field *x, *y, *z, *data, *commands, *index, *layers[HG_LAYERS];
};

struct hg_terrain_fields {
	struct fields *by_type;
};

static void resolve_packet(struct fields *fields, const struct hg_packet_type *packet)
{
	const struct hg_plane_names *fluids = &hg_plane_names[HG_FLUIDS];
	const struct hg_type *type = packet->type;

	*fields = (struct fields){
		.plane = !strcmp(packet->name, fluids->set) || !strcmp(packet->name, fluids->edit_one) ||
					 !strcmp(packet->name, fluids->edit_many)
				 ? HG_FLUIDS
				 : HG_BLOCKS,
		.x = hg_type_field(type, "x"),
		.y = hg_type_field(type, "y"),
		.z = hg_type_field(type, "z"),
		.data = hg_type_field(type, "data"),
		.commands = hg_type_field(type, "cmds"),
	};
	if (fields->commands)
		type = fields->commands->type->element;
	fields->index = hg_type_field(type, "index");
	for (size_t i = 0; i < HG_LAYERS && hg_plane_names[fields->plane].layers[i]; i++)
		fields->layers[i] = hg_type_field(type, hg_plane_names[fields->plane].layers[i]);
}

static void resolve(void *memory, const struct hg_schema *schema, struct hg_arena *arena)
{
	struct hg_terrain_fields *all = memory;

	all->by_type = hg_arena_alloc(arena, schema->packet_count, sizeof *all->by_type);
	for (size_t i = 0; i < schema->packet_count; i++)
		resolve_packet(&all->by_type[i], &schema->packets[i]);
}

static const struct fields *fields_of(const struct hg_shadow *shadow, const struct hg_observed_packet *packet)
{
	return &shadow->terrain->fields->by_type[packet->type->index];
}

static int32_t number(struct hg_view view, const struct hg_field *field)
{
	return (int32_t)hg_view_int(hg_view_field(view, field));
}

static struct hg_place place_of(const struct hg_shadow *shadow, const struct hg_observed_packet *packet)
{
	const struct fields *fields = fields_of(shadow, packet);

	return (struct hg_place){ number(packet->view, fields->x), number(packet->view, fields->y),
				  number(packet->view, fields->z) };
}

/* The first packet to tell shows whether the store was there from the start: set-up or JoinWorld comes before
 * any play, though chunks may overtake JoinWorld. */
static void on_start(struct hg_shadow *shadow, const struct hg_observed_packet *packet)
{
	if (packet->is_snapshot)
		shadow->terrain->coverage = HG_PARTIAL;
	else if (shadow->terrain->coverage == HG_NOTHING_YET)
		shadow->terrain->coverage = HG_COMPLETE;
}

static void on_play(struct hg_shadow *shadow, const struct hg_observed_packet *packet)
{
	if (packet->is_snapshot || shadow->terrain->coverage == HG_NOTHING_YET)
		shadow->terrain->coverage = HG_PARTIAL;
}

static void on_block_types(struct hg_shadow *shadow, const struct hg_observed_packet *packet)
{
	(hg_tables_know(shadow, HG_TABLE_BLOCKS) ? on_start : on_play)(shadow, packet);
}

bool hg_terrain_is_complete(const struct hg_shadow *shadow)
{
	return shadow->terrain->coverage == HG_COMPLETE;
}

/* Zero is air, or no fluid, whatever the table says. */
static bool is_known_id(const struct hg_shadow *shadow, enum hg_plane_kind plane, int32_t id)
{
	enum hg_table_kind table = hg_plane_names[plane].table;

	return !id || !hg_tables_know(shadow, table) || hg_tables_name(shadow, table, id);
}

/* False after a finding. */
static bool check_id(struct hg_shadow *shadow, const struct hg_observed_packet *packet,
		     struct hg_place section, int32_t id)
{
	const struct hg_plane_names *words = &hg_plane_names[fields_of(shadow, packet)->plane];

	if (is_known_id(shadow, fields_of(shadow, packet)->plane, id))
		return true;
	hg_finding_raise(
		shadow, HG_UNKNOWN_TABLE_ID, HG_NO_ENTITY,
		"%s for section %d,%d,%d uses %s id %d, which is not in the table that this player was sent. "
		"Check for an asset that was added without an update to the table, or a plugin with fixed "
		"ids.",
		packet->type->name, HG_PLACE_ARGS(section), words->noun, id);
	return false;
}

static void note_dropped(struct hg_shadow *shadow, const struct hg_observed_packet *packet,
			 struct hg_place at, enum hg_scope scope)
{
	hg_notes_add(shadow,
		     (struct hg_note){ .kind = HG_NOTE_DROPPED,
				       .scope = scope,
				       .plane = fields_of(shadow, packet)->plane,
				       .packet = packet->type,
				       .place = at },
		     packet->rule);
}

enum { MAX_SCANS = 16 };

static void load(struct hg_shadow *shadow, const struct hg_observed_packet *packet)
{
	const struct fields *fields = fields_of(shadow, packet);
	struct hg_place at = place_of(shadow, packet);
	struct hg_view data = hg_view_field(packet->view, fields->data);
	struct hg_span bytes = hg_view_bytes(data);

	on_play(shadow, packet);
	if (!bytes.len)
		bytes.p = data.p;

	const struct hg_packed *packed = hg_sections_load(shadow, at, fields->plane, bytes, packet);

	if (!packed)
		return;
	if (packed->damage)
		hg_finding_raise(
			shadow, HG_BAD_CHUNK_DATA, HG_NO_ENTITY,
			"%s for section %d,%d,%d cannot be read (%s). Check plugins that write or rewrite "
			"chunk packets, and that the server is of the client's build.",
			packet->type->name, HG_PLACE_ARGS(at), packed->damage);

	const struct hg_layer *ids = &packed->layers[HG_LAYER_ID];

	/* An entry that no cell uses does no harm. Finding that out reads every cell. */
	for (size_t i = 0, scans = 0; i < ids->entry_count && scans < MAX_SCANS; i++) {
		if (is_known_id(shadow, fields->plane, ids->entries[i].value))
			continue;
		scans++;
		if (hg_layer_uses(ids, bytes.p, ids->entries[i].key)) {
			check_id(shadow, packet, at, ids->entries[i].value);
			break;
		}
	}
}

static void load_withheld(struct hg_shadow *shadow, const struct hg_observed_packet *packet)
{
	note_dropped(shadow, packet, place_of(shadow, packet), HG_OF_SECTION);
}

/* Of a packet for a section that is not there. They only explain, and more would push out the history. */
enum { MAX_LOST_EDITS = 32 };

/* The edits of one packet. */
struct batch {
	struct hg_place section;
	struct hg_edit *edits;
	size_t count, outside;
	bool is_cut;
};

static struct hg_cell read_cell(const struct fields *fields, struct hg_view view)
{
	return (struct hg_cell){ {
		number(view, fields->layers[HG_LAYER_ID]),
		number(view, fields->layers[HG_LAYER_FILLER]) &
			(fields->plane == HG_FLUIDS ? 15 : UINT16_MAX),
		number(view, fields->layers[HG_LAYER_ROTATION]) & UINT8_MAX,
	} };
}

static struct hg_place edited_section(const struct hg_shadow *shadow, const struct hg_observed_packet *packet)
{
	struct hg_place at = place_of(shadow, packet);

	return fields_of(shadow, packet)->commands ? at : hg_section_around(at);
}

/* The packet's size bounds the edits too. The caller frees them. */
static struct batch read_batch(const struct hg_shadow *shadow, const struct hg_observed_packet *packet,
			       size_t most)
{
	const struct fields *fields = fields_of(shadow, packet);
	struct hg_place at = place_of(shadow, packet);
	struct batch batch = { .section = edited_section(shadow, packet) };

	if (!fields->commands)
		HG_APPEND(batch.edits, batch.count,
			  (struct hg_edit){ hg_cell_index(at), read_cell(fields, packet->view) });
	for (struct hg_iter it = hg_view_iter(hg_view_field(packet->view, fields->commands));
	     hg_iter_next(&it) && !(batch.is_cut = it.index == most);) {
		unsigned index = number(it.value, fields->index);

		if (index < HG_CELLS)
			HG_APPEND(batch.edits, batch.count,
				  (struct hg_edit){ index, read_cell(fields, it.value) });
		else
			batch.outside++;
	}
	return batch;
}

/* A section far beyond any world wraps round. */
static int32_t block_coordinate(int32_t section, unsigned cell)
{
	return (int32_t)((uint32_t)section << 5 | (cell & 31));
}

static void note_edits(struct hg_shadow *shadow, const struct hg_observed_packet *packet,
		       const struct batch *batch, enum hg_note_kind kind)
{
	struct hg_note note = { .kind = kind,
				.scope = HG_OF_BLOCK,
				.plane = fields_of(shadow, packet)->plane,
				.packet = packet->type };

	/* Earlier ones would only be pushed out again. The one too many tells the history that it is cut. */
	for (size_t i = batch->count - HG_MIN(batch->count, HG_MAX_NOTES + 1); i < batch->count; i++) {
		unsigned index = batch->edits[i].index;

		note.place = (struct hg_place){ block_coordinate(batch->section.x, index),
						block_coordinate(batch->section.y, index >> 10),
						block_coordinate(batch->section.z, index >> 5) };
		note.cell = batch->edits[i].cell;
		hg_notes_add(shadow, note, packet->rule);
	}
}

/* Only a whole column counts: its sections may come one by one, with edits between them. */
static void check_column(struct hg_shadow *shadow, const struct hg_observed_packet *packet,
			 struct hg_place at)
{
	if (!hg_terrain_is_complete(shadow) || hg_terrain_has_column(shadow, at.x, at.z))
		return;

	const struct hg_note *last =
		hg_notes_latest(shadow->terrain, at, 1U << HG_NOTE_UNLOADED | 1U << HG_NOTE_DROPPED);
	struct hg_buf cause = { 0 };

	if (last)
		hg_buf_printf(&cause, ": %s was %s at %s", last->packet->name,
			      last->kind == HG_NOTE_DROPPED ? "dropped by a filter" : "sent",
			      hg_say_time(last->time_us).text);
	hg_finding_raise(
		shadow, HG_EDIT_IN_UNLOADED_CHUNK, HG_NO_ENTITY,
		"%s edits section %d,%d,%d, but the player has nothing of that column%s. Check for a plugin "
		"that sends edits to every player, or a rule that drops chunks.",
		packet->type->name, HG_PLACE_ARGS(at), hg_buf_text(&cause));
	hg_buf_fini(&cause);
}

static void edit(struct hg_shadow *shadow, const struct hg_observed_packet *packet)
{
	bool is_there = hg_sections_find(shadow->terrain, edited_section(shadow, packet));
	struct batch batch = read_batch(shadow, packet, is_there ? SIZE_MAX : MAX_LOST_EDITS);

	on_play(shadow, packet);
	if (batch.outside)
		hg_finding_raise(
			shadow, HG_BAD_CHUNK_DATA, HG_NO_ENTITY,
			"%s for section %d,%d,%d has a cell index outside the section in %zu of its edits. "
			"Check "
			"plugins that write chunk packets.",
			packet->type->name, HG_PLACE_ARGS(batch.section), batch.outside);
	if (!batch.count)
		return;
	for (size_t i = 0; i < batch.count; i++)
		if (!check_id(shadow, packet, batch.section, batch.edits[i].cell.of[HG_LAYER_ID]))
			break;

	bool done = hg_sections_edit(shadow, batch.section, fields_of(shadow, packet)->plane, batch.edits,
				     batch.count);

	if (!done)
		check_column(shadow, packet, batch.section);
	note_edits(shadow, packet, &batch, done ? HG_NOTE_EDITED : HG_NOTE_EDIT_LOST);
	shadow->terrain->of_blocks.overflowed |= batch.is_cut && !shadow->restoring;
	free(batch.edits);
}

static void edit_withheld(struct hg_shadow *shadow, const struct hg_observed_packet *packet)
{
	struct batch batch = read_batch(shadow, packet, SIZE_MAX);

	note_edits(shadow, packet, &batch, HG_NOTE_EDIT_DROPPED);
	free(batch.edits);
}

typedef void place_fn(struct hg_shadow *shadow, const struct hg_observed_packet *packet, struct hg_place at,
		      enum hg_scope scope);

/* Of a flat array of x, y, z for sections, or x, z for columns. */
static void each_listed(struct hg_shadow *shadow, const struct hg_observed_packet *packet, const char *field,
			enum hg_scope scope, place_fn *visit)
{
	size_t width = scope == HG_OF_SECTION ? 3 : 2;
	int32_t n[3] = { 0 };

	for (struct hg_iter it = hg_view_iter(hg_view_get(packet->view, field)); hg_iter_next(&it);) {
		n[it.index % width] = (int32_t)hg_view_int(it.value);
		if (it.index % width == width - 1)
			visit(shadow, packet, (struct hg_place){ n[0], n[1], n[width - 1] }, scope);
	}
}

/* Visits what a packet unloads, or declares absent. */
static void each_named(struct hg_shadow *shadow, const struct hg_observed_packet *packet, place_fn *visit)
{
	const char *name = packet->type->name;
	struct hg_place at = place_of(shadow, packet);

	if (!strcmp(name, "UnloadChunk")) {
		at.x = (int32_t)hg_view_int(hg_view_get(packet->view, "chunkX"));
		at.z = (int32_t)hg_view_int(hg_view_get(packet->view, "chunkZ"));
		visit(shadow, packet, at, HG_OF_COLUMN);
	} else if (!strcmp(name, "UnloadChunks")) {
		each_listed(shadow, packet, "sections", HG_OF_SECTION, visit);
		each_listed(shadow, packet, "columns", HG_OF_COLUMN, visit);
	} else if (!strcmp(name, "SetAbsentChunks")) {
		for (struct hg_iter it = hg_view_iter(hg_view_get(packet->view, "ys")); hg_iter_next(&it);) {
			at.y = (int32_t)hg_view_int(it.value);
			visit(shadow, packet, at, HG_OF_SECTION);
		}
	} else {
		visit(shadow, packet, at, strcmp(name, "ClearChunks") != 0 ? HG_OF_SECTION : HG_OF_WORLD);
	}
}

static void unload_one(struct hg_shadow *shadow, const struct hg_observed_packet *packet, struct hg_place at,
		       enum hg_scope scope)
{
	hg_sections_drop(shadow, at, scope);
	if (scope == HG_OF_WORLD) {
		/* Whatever the store had missed, the client has now lost too. */
		shadow->terrain->coverage = HG_COMPLETE;
		hg_notes_clear(shadow->terrain);
	}
	hg_notes_add(shadow,
		     (struct hg_note){
			     .kind = HG_NOTE_UNLOADED, .scope = scope, .packet = packet->type, .place = at },
		     NULL);
}

static void unload(struct hg_shadow *shadow, const struct hg_observed_packet *packet)
{
	each_named(shadow, packet, unload_one);
	on_play(shadow, packet);
}

static void set_one_absent(struct hg_shadow *shadow, const struct hg_observed_packet *packet,
			   struct hg_place at, enum hg_scope scope)
{
	(void)scope;
	on_play(shadow, packet);
	hg_sections_set_absent(shadow, at);
}

static void set_absent(struct hg_shadow *shadow, const struct hg_observed_packet *packet)
{
	each_named(shadow, packet, set_one_absent);
}

static void named_withheld(struct hg_shadow *shadow, const struct hg_observed_packet *packet)
{
	each_named(shadow, packet, note_dropped);
}

static void missed(struct hg_shadow *shadow, const struct hg_packet_type *type)
{
	if (type->channel == HG_CHANNEL_CHUNKS)
		shadow->terrain->coverage = HG_PARTIAL;
}

static void init(struct hg_shadow *shadow)
{
	static const struct hg_per_schema fields = { sizeof(struct hg_terrain_fields), resolve };

	shadow->terrain = HG_NEW(struct hg_terrain);
	shadow->terrain->fields = hg_shadow_resolved(shadow, &fields);
	shadow->terrain->pool = hg_plane_pool_of(shadow->common);
	TAILQ_INIT(&shadow->terrain->by_age);
}

static void fini(struct hg_shadow *shadow)
{
	hg_sections_drop(shadow, (struct hg_place){ 0 }, HG_OF_WORLD);
	hg_notes_clear(shadow->terrain);
	hg_table_fini(&shadow->terrain->columns);
	free(shadow->terrain);
}

static const struct hg_handler handlers[] = {
	{ "WorldSettings", on_start, NULL, "" },
	{ "UpdateBlockTypes", on_block_types, NULL, "" },
	{ "JoinWorld", on_start, NULL, "" },
	{ "EntityUpdates", on_play, NULL, "" },
	{ "SetChunk", load, load_withheld, "x,y,z:int data:bytes" },
	{ "SetFluids", load, load_withheld, "x,y,z:int data:bytes" },
	{ "ServerSetBlock", edit, edit_withheld, "x,y,z,blockId,filler,rotation:int" },
	{ "ServerSetBlocks", edit, edit_withheld, "x,y,z:int cmds.index,blockId,filler,rotation:int" },
	{ "ServerSetFluid", edit, edit_withheld, "x,y,z,fluidId,fluidLevel:int" },
	{ "ServerSetFluids", edit, edit_withheld, "x,y,z:int cmds.index,fluidId,fluidLevel:int" },
	{ "SetAbsentChunks", set_absent, named_withheld, "? x,z:int ys:array" },
	{ "UnloadChunk", unload, named_withheld, "UnloadChunks? chunkX,chunkZ:int" },
	{ "UnloadChunks", unload, named_withheld, "? sections,columns:array" },
	{ "UnloadSection", unload, named_withheld, "? x,y,z:int" },
	{ "ClearChunks", unload, named_withheld, "?" },
	{ 0 },
};

const struct hg_shadow_part hg_terrain_part = { .name = "terrain",
						.init = init,
						.fini = fini,
						.handlers = handlers,
						.snapshot = hg_terrain_snapshot,
						.missed = missed };
