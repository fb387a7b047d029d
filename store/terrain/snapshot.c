/* The chunk store as packets. Packed data goes out as it is, damaged or not, and the rest as edits. */
#include "store/terrain/internal.h"

static struct hg_value *begin_at(struct hg_snapshot *snapshot, const char *name, struct hg_place at)
{
	struct hg_value *packet = hg_snapshot_begin(snapshot, name);

	hg_value_set_int(hg_value_get(packet, "x"), at.x);
	hg_value_set_int(hg_value_get(packet, "y"), at.y);
	hg_value_set_int(hg_value_get(packet, "z"), at.z);
	return packet;
}

static void write_edit(struct hg_value *command, const struct hg_plane_names *words, struct hg_edit edit)
{
	/* The packets' fields are signed. */
	edit.cell.of[HG_LAYER_FILLER] -= edit.cell.of[HG_LAYER_FILLER] > INT16_MAX ? 1 << 16 : 0;
	edit.cell.of[HG_LAYER_ROTATION] -= edit.cell.of[HG_LAYER_ROTATION] > INT8_MAX ? 1 << 8 : 0;
	hg_value_set_int(hg_value_get(command, "index"), edit.index);
	for (size_t i = 0; i < HG_LAYERS && words->layers[i]; i++)
		hg_value_set_int(hg_value_get(command, words->layers[i]), edit.cell.of[i]);
}

static void write_edits(struct hg_snapshot *snapshot, struct hg_place at, const struct hg_plane_names *words,
			struct hg_edits edits)
{
	if (!edits.count)
		return;

	struct hg_value *commands = hg_value_get(begin_at(snapshot, words->edit_many, at), "cmds");

	for (size_t i = 0; i < edits.count; i++)
		write_edit(hg_value_add(commands, NULL), words, edits.p[i]);
}

/* Whoever takes the packets may feed another shadow, which can move the pool. So this works on a copy. */
static void write_plane(struct hg_snapshot *snapshot, struct hg_place at, enum hg_plane_kind kind,
			const struct hg_plane *pooled)
{
	const struct hg_plane copy = *pooled, *plane = &copy;
	const struct hg_plane_names *words = &hg_plane_names[kind];

	if (plane->content && hg_section_data_packet(plane->content))
		hg_snapshot_add_content(snapshot, hg_section_data_packet(plane->content), plane->content);
	else if (plane->content)
		hg_value_set_bytes(hg_value_get(begin_at(snapshot, words->set, at), "data"),
				   plane->content->bytes);
	else if (kind == HG_BLOCKS)
		begin_at(snapshot, words->set, at);
	write_edits(snapshot, at, words, hg_plane_patch(plane));
	write_edits(snapshot, at, words, hg_plane_overlay(plane));
}

static void write_section(struct hg_snapshot *snapshot, const struct hg_terrain *terrain, struct hg_place at,
			  const struct hg_section *section)
{
	if (section->state == HG_SECTION_ABSENT)
		hg_value_set_int(
			hg_value_add(hg_value_get(begin_at(snapshot, "SetAbsentChunks", at), "ys"), NULL),
			at.y);
	else if (section->state != HG_SECTION_UNKNOWN)
		write_plane(snapshot, at, HG_BLOCKS, hg_section_plane(terrain, section, HG_BLOCKS));
	write_plane(snapshot, at, HG_FLUIDS, hg_section_plane(terrain, section, HG_FLUIDS));
}

void hg_terrain_snapshot(const struct hg_shadow *shadow, struct hg_snapshot *snapshot)
{
	for (const struct hg_terrain_column *column = TAILQ_FIRST(&shadow->terrain->by_age); column;
	     column = TAILQ_NEXT(column, by_age))
		for (const struct hg_section *one = column->sections; one < column->sections + column->count;
		     one++)
			write_section(snapshot, shadow->terrain,
				      (struct hg_place){ column->xz[0], one->y, column->xz[1] }, one);
}
