#include "store/tables.h"

#include "base/alloc.h"
#include "base/text.h"
#include "store/content.h"
#include "store/findings.h"
#include "store/part.h"

enum {
	MAX_ENTRIES = 131072,        /* of a table's first packet */
	MAX_CHANGED_BYTES = 2 << 20, /* of the entries that later packets change, for one player and table */
	MAX_NAME_BYTES = 255,
	SLOT_BYTES = 64, /* about what an entry costs its hash table */
	LOW_IDS = 64,    /* need no hashing: stats are looked up for every operation */
};

static const struct layout {
	const char *packet, *map, *name;
} layouts[HG_TABLE_KINDS] = {
	[HG_TABLE_BLOCKS] = { "UpdateBlockTypes", "blockTypes", "name" },
	[HG_TABLE_FLUIDS] = { "UpdateFluids", "fluids", "id" },
	[HG_TABLE_STATS] = { "UpdateEntityStatTypes", "types", "id" },
	[HG_TABLE_EFFECTS] = { "UpdateEntityEffects", "entityEffects", "id" },
	[HG_TABLE_SOUNDS] = { "UpdateSoundEvents", "soundEvents", "id" },
};

struct entry {
	int32_t id;
	bool removed; /* it only hides the shared entry of this id */
	struct hg_stat_type stat;
	char name[];
};

struct index {
	struct hg_table by_id;
	const struct entry *low[LOW_IDS];
	size_t bytes;
	struct hg_buf frame; /* of a shared one: what a snapshot says of it, once one has */
};

struct table {
	struct hg_content *first; /* its first packet, from which a shared index is derived */
	struct index *changed;    /* by later packets; NULL until there is one */
	bool known;
};

struct hg_tables {
	struct table of[HG_TABLE_KINDS];
	int32_t health;
};

void hg_tables_index_free(void *memory)
{
	struct index *index = memory;
	size_t cursor = 0;

	if (!index)
		return;
	for (void *entry; (entry = hg_table_next(&index->by_id, &cursor));)
		free(entry);
	hg_table_fini(&index->by_id);
	hg_buf_fini(&index->frame);
	free(index);
}

static size_t bytes_of(const struct entry *entry)
{
	return entry ? SLOT_BYTES + sizeof *entry + strlen(entry->name) : 0;
}

static void index_put(struct index *index, struct entry *entry)
{
	struct hg_span key = hg_span(&entry->id, sizeof entry->id);
	struct entry *old = hg_table_remove(&index->by_id, key);

	index->bytes = index->bytes - bytes_of(old) + bytes_of(entry);
	free(old);
	if ((uint32_t)entry->id < LOW_IDS)
		index->low[entry->id] = entry;
	hg_table_put(&index->by_id, key, entry);
}

static const struct entry *index_get(const struct index *index, int32_t id)
{
	if (!index)
		return NULL;
	return (uint32_t)id < LOW_IDS ? index->low[id] : hg_table_get(&index->by_id, hg_span(&id, sizeof id));
}

static const struct index *shared_index(const struct table *table)
{
	return table->first ? table->first->derived : NULL;
}

static const struct entry *find(const struct table *table, int32_t id)
{
	const struct entry *entry = index_get(table->changed, id);

	if (!entry)
		return index_get(shared_index(table), id);
	return entry->removed ? NULL : entry;
}

struct cursor {
	size_t shared, changed;
};

/* The next entry that is in force, in no order, or NULL. */
static const struct entry *next_entry(const struct table *table, struct cursor *cursor)
{
	const struct entry *entry;

	while (table->first && (entry = hg_table_next(&shared_index(table)->by_id, &cursor->shared)))
		if (!index_get(table->changed, entry->id))
			return entry;
	while (table->changed && (entry = hg_table_next(&table->changed->by_id, &cursor->changed)))
		if (!entry->removed)
			return entry;
	return NULL;
}

static struct entry *read_entry(enum hg_table_kind kind, const struct hg_iter *pair, bool removed)
{
	struct hg_view value = pair->value;
	struct hg_span name =
		hg_utf8_cut(hg_view_bytes(hg_view_get(value, layouts[kind].name)), MAX_NAME_BYTES);
	struct entry *entry = hg_alloc(1, sizeof *entry + name.len + 1);

	entry->id = (int32_t)hg_view_int(pair->key);
	entry->removed = removed;
	if (name.len)
		memcpy(entry->name, name.p, name.len);
	if (kind == HG_TABLE_STATS)
		entry->stat = (struct hg_stat_type){
			(float)hg_view_float(hg_view_get(value, "value")),
			(float)hg_view_float(hg_view_get(value, "min")),
			(float)hg_view_float(hg_view_get(value, "max")),
			!strcmp(hg_view_enum(hg_view_get(value, "resetBehavior")), "MaxValue"),
		};
	return entry;
}

static void forget(struct hg_shadow *shadow, struct table *table)
{
	hg_content_release(hg_shadows_contents(shadow->common), table->first);
	hg_tables_index_free(table->changed);
	*table = (struct table){ 0 };
}

/* By its compressed bytes where it has them. The two forms are of different kinds, so they cannot be
 * confused. */
static struct hg_content *hold_packet(struct hg_contents *contents, const struct hg_observed_packet *packet)
{
	if (packet->deflated.len)
		return hg_content_hold_deflated(contents, packet);
	return hg_content_hold(contents, packet->type->type, packet->payload);
}

static enum hg_table_kind kind_of(const struct hg_packet_type *type)
{
	enum hg_table_kind kind = 0;

	while (kind < HG_TABLE_KINDS - 1 && strcmp(layouts[kind].packet, type->name) != 0)
		kind++;
	return kind;
}

static struct index *read_index(enum hg_table_kind kind, struct hg_view map)
{
	struct index *index = HG_NEW(struct index);

	for (struct hg_iter it = hg_view_iter(map); hg_iter_next(&it);)
		index_put(index, read_entry(kind, &it, false));
	return index;
}

void *hg_tables_index_new(const struct hg_packet_type *type, struct hg_view packet)
{
	enum hg_table_kind kind = kind_of(type);
	struct hg_view map = hg_view_get(packet, layouts[kind].map);

	if (strcmp(layouts[kind].packet, type->name) != 0 || hg_view_count(map) > MAX_ENTRIES)
		return NULL;
	return read_index(kind, map);
}

/* Both of these return false if there is no room. */
static bool share(struct hg_shadow *shadow, enum hg_table_kind kind, const struct hg_observed_packet *packet)
{
	struct hg_contents *contents = hg_shadows_contents(shadow->common);
	struct hg_view map = hg_view_get(packet->view, layouts[kind].map);
	struct hg_content *content = hg_view_count(map) > MAX_ENTRIES ? NULL : hold_packet(contents, packet);

	if (content && !content->derived) {
		struct index *index = packet->table_index ? *packet->table_index : read_index(kind, map);

		if (packet->table_index)
			*packet->table_index = NULL;
		hg_content_derive(contents, content, index, sizeof *index + index->bytes,
				  hg_tables_index_free);
	}
	shadow->tables->of[kind].first = content;
	return content;
}

static bool change(struct table *table, enum hg_table_kind kind, struct hg_view packet, bool removes)
{
	if (!table->changed)
		table->changed = HG_NEW(struct index);
	for (struct hg_iter it = hg_view_iter(hg_view_get(packet, layouts[kind].map)); hg_iter_next(&it);) {
		if (!removes || find(table, (int32_t)hg_view_int(it.key)))
			index_put(table->changed, read_entry(kind, &it, removes));
		if (table->changed->bytes > MAX_CHANGED_BYTES)
			return false;
	}
	return true;
}

/* The lowest, so that the order of a hash table does not decide between two of that name. */
static int32_t find_health(const struct table *stats)
{
	struct cursor cursor = { 0 };
	int32_t health = -1;

	for (const struct entry *entry; (entry = next_entry(stats, &cursor));)
		if ((uint32_t)entry->id < (uint32_t)health && entry->id >= 0 &&
		    !strcmp(entry->name, "Health"))
			health = entry->id;
	return health;
}

static void update(struct hg_shadow *shadow, const struct hg_observed_packet *packet)
{
	enum hg_table_kind kind = kind_of(packet->type);
	struct table *table = &shadow->tables->of[kind];
	const char *how = hg_view_enum(hg_view_get(packet->view, "type"));
	bool removes = !strcmp(how, "Remove");

	if (!strcmp(how, "Init")) {
		forget(shadow, table);
		table->known = true;
	}
	if (table->first ? !change(table, kind, packet->view, removes)
			 : !removes && !share(shadow, kind, packet)) {
		/* No name is better than a stale one. */
		forget(shadow, table);
		hg_finding_raise(
			shadow, HG_STORE_FULL, HG_NO_ENTITY,
			"The table of %s is larger than the store has room for, so its ids are no longer "
			"named "
			"or checked. Traffic is not affected. Check for a plugin that keeps adding assets.",
			packet->type->name);
	}
	if (kind == HG_TABLE_STATS)
		shadow->tables->health = find_health(table);
}

static void missed(struct hg_shadow *shadow, const struct hg_packet_type *type)
{
	shadow->tables->of[kind_of(type)].known = false;
}

static void write_entry(struct hg_value *map, enum hg_table_kind kind, const struct entry *entry)
{
	struct hg_value *key = NULL, *value = hg_value_add(map, &key);

	hg_value_set_int(key, entry->id);
	hg_value_set_text(hg_value_get(value, layouts[kind].name), entry->name);
	if (kind != HG_TABLE_STATS)
		return;
	hg_value_set_float(hg_value_get(value, "value"), entry->stat.initial);
	hg_value_set_float(hg_value_get(value, "min"), entry->stat.min);
	hg_value_set_float(hg_value_get(value, "max"), entry->stat.max);
	if (entry->stat.resets_to_max)
		hg_value_set_text(hg_value_get(value, "resetBehavior"), "MaxValue");
}

static void write_snapshot(const struct hg_shadow *shadow, struct hg_snapshot *snapshot)
{
	for (enum hg_table_kind kind = 0; kind < HG_TABLE_KINDS; kind++) {
		const struct table *table = &shadow->tables->of[kind];
		struct cursor cursor = { 0 };

		if (!table->first)
			continue;

		/* Most players have the same table, and writing it takes milliseconds. */
		struct hg_buf *frame = table->known && !table->changed
					       ? &((struct index *)table->first->derived)->frame
					       : NULL;

		if (frame && frame->len) {
			hg_snapshot_add(snapshot,
					hg_schema_packet_named(shadow->schema, layouts[kind].packet),
					hg_span_skip(hg_buf_span(frame), HG_FRAME_HEADER_BYTES));
			continue;
		}

		struct hg_value *packet = hg_snapshot_begin(snapshot, layouts[kind].packet);
		struct hg_value *map = hg_value_get(packet, layouts[kind].map);

		hg_value_set_text(hg_value_get(packet, "type"), table->known ? "Init" : "AddOrUpdate");
		for (const struct entry *entry; (entry = next_entry(table, &cursor));)
			write_entry(map, kind, entry);
		hg_snapshot_keep(snapshot, frame);
	}
}

bool hg_tables_know(const struct hg_shadow *shadow, enum hg_table_kind table)
{
	return shadow->tables->of[table].known;
}

const char *hg_tables_name(const struct hg_shadow *shadow, enum hg_table_kind table, int32_t id)
{
	const struct entry *entry = find(&shadow->tables->of[table], id);

	return entry ? entry->name : NULL;
}

const struct hg_stat_type *hg_tables_stat(const struct hg_shadow *shadow, int32_t id)
{
	const struct entry *entry = find(&shadow->tables->of[HG_TABLE_STATS], id);

	return entry ? &entry->stat : NULL;
}

int32_t hg_tables_health(const struct hg_shadow *shadow)
{
	return shadow->tables->health;
}

static void init(struct hg_shadow *shadow)
{
	shadow->tables = HG_NEW(struct hg_tables);
	shadow->tables->health = -1;
}

static void fini(struct hg_shadow *shadow)
{
	for (size_t kind = 0; kind < HG_TABLE_KINDS; kind++)
		forget(shadow, &shadow->tables->of[kind]);
	free(shadow->tables);
}

static const struct hg_handler handlers[] = {
	{ "UpdateBlockTypes", update, NULL,
	  "type=Init,AddOrUpdate,Remove blockTypes:map blockTypes.name:text" },
	{ "UpdateFluids", update, NULL, "type=Init,AddOrUpdate,Remove fluids:map fluids.id:text" },
	{ "UpdateEntityStatTypes", update, NULL,
	  "type=Init,AddOrUpdate,Remove types:map types.id:text types.value,min,max:number "
	  "types.resetBehavior=MaxValue" },
	{ "UpdateEntityEffects", update, NULL,
	  "type=Init,AddOrUpdate,Remove entityEffects:map ?entityEffects.id:text" },
	{ "UpdateSoundEvents", update, NULL,
	  "type=Init,AddOrUpdate,Remove soundEvents:map soundEvents.id:text" },
	{ 0 },
};

const struct hg_shadow_part hg_tables_part = { .name = "id tables",
					       .init = init,
					       .fini = fini,
					       .handlers = handlers,
					       .snapshot = write_snapshot,
					       .missed = missed };
