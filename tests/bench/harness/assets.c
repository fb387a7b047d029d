#include "tests/bench/harness/assets.h"

#include <stdio.h>

#include "base/rng.h"
#include "game/builder.h"

enum { BLOCK_TYPES = 6135, BLOCK_TABLE_BYTES = 5900 * 1000, ITEMS = 3971, ITEM_TABLE_BYTES = 2600 * 1000 };
enum { NAME_BYTES = 64, TAGS = 8 };

struct table {
	struct hg_rng rng;
	size_t bytes;          /* of its entries so far */
	char name[NAME_BYTES]; /* of the entry that is being written */
};

static const char *word(struct table *table)
{
	static const char *const words[] = { "Rock",  "Soil",   "Wood",   "Plant", "Cloth", "Metal",
					     "Brick", "Smooth", "Mossy",  "Roof",  "Beam",  "Stairs",
					     "Half",  "Corner", "Ornate", "Large" };

	return words[hg_rng_below(&table->rng, HG_COUNT(words))];
}

static void name_entry(struct table *table, int id)
{
	const char *family = word(table), *shape = word(table);

	snprintf(table->name, sizeof table->name, "%s_%s_%d", family, shape, id);
}

static void put_path(const struct table *table, struct hg_value *value, const char *field,
		     const char *extension)
{
	char path[2 * NAME_BYTES];

	snprintf(path, sizeof path, "Assets/%s.%s", table->name, extension);
	hg_put_text(value, field, path);
}

static void put_tags(struct table *table, struct hg_value *entry)
{
	for (int i = 0; i < TAGS; i++)
		hg_value_set_int(hg_put_element(entry, "tagIndexes"), hg_rng_below(&table->rng, 500));
}

/* Adds pairs to the entry's map of names to numbers, until the table has `due` bytes. */
static void fill_up(struct table *table, struct hg_value *entry, const char *map, size_t due)
{
	struct hg_buf encoded = { 0 };
	struct hg_error err;
	char key[NAME_BYTES];

	hg_value_encode(entry, &encoded, &err);
	table->bytes += encoded.len;
	hg_buf_fini(&encoded);
	for (int i = 0; table->bytes < due; i++) {
		int len = snprintf(key, sizeof key, "Variant_%d_Of_%s", i, word(table));

		hg_value_set_int(hg_put_named(entry, map, key), hg_rng_below(&table->rng, BLOCK_TYPES));
		table->bytes += 1 + (size_t)len + sizeof(int32_t);
	}
}

static void put_defaults(struct hg_value *entry, const char *const *fields)
{
	for (; *fields; fields++)
		hg_value_get(entry, *fields);
}

void assets_put_blocks(struct hg_value *packet)
{
	static const char *const faces[] = { "top", "bottom", "front", "back", "left", "right" };
	static const char *const parts[] = {
		"particleColor",     "tint",      "biomeTint", "movementSettings",
		"placementSettings", "gathering", NULL
	};
	struct table table = { .rng = { 1 } };

	hg_put_text(packet, "type", "Init");
	hg_put_int(packet, "maxId", BLOCK_TYPES);
	for (int id = 0; id < BLOCK_TYPES; id++) {
		struct hg_value *block = hg_put_numbered(packet, "blockTypes", id);
		struct hg_value *textures = hg_put_element(block, "cubeTextures");

		name_entry(&table, id);
		table.bytes += sizeof(int32_t);
		hg_put_text(block, "name", table.name);
		hg_put_text(block, "item", table.name);
		hg_put_text(block, "blockParticleSetId", word(&table));
		hg_put_int(block, "hitbox", hg_rng_below(&table.rng, 200));
		put_path(&table, block, "model", "blockymodel");
		put_path(&table, hg_put_element(block, "modelTexture"), "texture", "png");
		for (size_t i = 0; i < HG_COUNT(faces); i++)
			put_path(&table, textures, faces[i], "png");
		put_defaults(block, parts);
		put_tags(&table, block);
		fill_up(&table, block, "states", (size_t)BLOCK_TABLE_BYTES * (size_t)(id + 1) / BLOCK_TYPES);
	}
}

void assets_put_items(struct hg_value *packet)
{
	static const char *const parts[] = { "iconProperties", "itemEntity", "utility", "interactionConfig",
					     NULL };
	struct table table = { .rng = { 2 } };

	hg_put_text(packet, "type", "Init");
	for (int id = 0; id < ITEMS; id++) {
		name_entry(&table, id);
		table.bytes += 1 + strlen(table.name);

		struct hg_value *item = hg_put_named(packet, "items", table.name);

		hg_put_text(item, "id", table.name);
		hg_put_int(item, "maxStack", 1 + hg_rng_below(&table.rng, 100));
		hg_put_int(item, "blockId", hg_rng_below(&table.rng, BLOCK_TYPES));
		put_path(&table, item, "model", "blockymodel");
		put_path(&table, item, "texture", "png");
		put_path(&table, item, "icon", "png");
		put_path(&table, item, "translationProperties.name", "name");
		hg_value_set_text(hg_put_element(item, "categories"), word(&table));
		put_defaults(item, parts);
		put_tags(&table, item);
		fill_up(&table, item, "interactionVars", (size_t)ITEM_TABLE_BYTES * (size_t)(id + 1) / ITEMS);
	}
}
