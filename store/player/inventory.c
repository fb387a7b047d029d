#include "store/findings.h"
#include "store/player/parts.h"

/* Builds differ in their sections, so these are whichever fields have the type. */
struct hg_inventory_fields {
	const struct hg_field *sections[HG_INVENTORY_SECTIONS];
	size_t count;
};

static void find_sections(void *memory, const struct hg_schema *schema, struct hg_arena *arena)
{
	const struct hg_type *packet = hg_schema_type(schema, "UpdatePlayerInventory");
	struct hg_inventory_fields *fields = memory;

	(void)arena;
	for (size_t i = 0; packet && i < packet->field_count && fields->count < HG_INVENTORY_SECTIONS; i++)
		if (packet->fields[i].type == hg_schema_type(schema, "InventorySection"))
			fields->sections[fields->count++] = &packet->fields[i];
}

void hg_inventory_init(struct hg_shadow *shadow)
{
	static const struct hg_per_schema key = { sizeof(struct hg_inventory_fields), find_sections };

	shadow->player->fields = hg_shadow_resolved(shadow, &key);
}

void hg_inventory_update(struct hg_shadow *shadow, const struct hg_observed_packet *packet)
{
	struct hg_player *player = shadow->player;

	for (size_t i = 0; i < player->fields->count; i++) {
		const struct hg_field *field = player->fields->sections[i];
		struct hg_span bytes = hg_view_extent(hg_view_field(packet->view, field));

		if (!bytes.len)
			continue;
		hg_buf_clear(&player->sections[i], 2 * bytes.len);
		if (bytes.len <= HG_INVENTORY_SECTION_BYTES)
			hg_buf_add(&player->sections[i], bytes);
		else
			hg_finding_raise(
				shadow, HG_STORE_FULL, HG_NO_ENTITY,
				"The inventory's %s has %zu bytes, more than the store keeps, so it is "
				"unknown here.",
				field->name, bytes.len);
	}
}

const char *hg_player_section_name(const struct hg_shadow *shadow, size_t index)
{
	return index < shadow->player->fields->count ? shadow->player->fields->sections[index]->name : NULL;
}

struct hg_view hg_player_section(const struct hg_shadow *shadow, size_t index)
{
	const struct hg_player *player = shadow->player;

	if (index >= player->fields->count || !player->sections[index].len)
		return (struct hg_view){ 0 };
	return (struct hg_view){ player->fields->sections[index]->type, player->sections[index].p };
}

void hg_inventory_snapshot(const struct hg_shadow *shadow, struct hg_snapshot *snapshot)
{
	const struct hg_player *player = shadow->player;

	for (size_t i = 0; i < player->fields->count; i++)
		if (player->sections[i].len)
			hg_value_set_view(hg_value_field(hg_snapshot_begin(snapshot, "UpdatePlayerInventory"),
							 player->fields->sections[i]),
					  hg_player_section(shadow, i));
}
