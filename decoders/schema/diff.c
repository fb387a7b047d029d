#include "decoders/schema/diff.h"

#include <inttypes.h>

#include "base/alloc.h"
#include "base/text.h"

enum { MOVED_NAMES_SHOWN = 5 };

enum group { PACKETS, STRUCTS, UNIONS, ENUMS, GROUP_COUNT };
enum change { ADDED, REMOVED, CHANGED, CHANGE_COUNT };

static const char *const group_names[] = { "packet", "struct", "union", "enum" };
static const char *const change_names[] = { "added", "removed", "changed" };

struct diff {
	struct hg_buf *out;
	struct hg_buf details; /* of the packet or type in hand */
	size_t counts[GROUP_COUNT][CHANGE_COUNT];
	bool differs;
};

/* A field or a value that both sides have, with where each side puts it. */
struct pair {
	const char *name;
	const struct hg_field *older, *newer; /* NULL for a value */
	int64_t place[2], null_bit[2];
};

static void add_escaped(struct hg_buf *out, const char *before, const char *text)
{
	hg_buf_printf(out, "%s", before);
	hg_text_escape(out, hg_span_of(text));
}

static void compare_text(struct hg_buf *out, const char *what, const char *older, const char *newer)
{
	if (!strcmp(older, newer))
		return;
	hg_buf_printf(out, "    %s", what);
	add_escaped(out, ": ", older);
	add_escaped(out, " -> ", newer);
	hg_buf_printf(out, "\n");
}

static void compare_number(struct hg_buf *out, const char *what, int64_t older, int64_t newer)
{
	if (older != newer)
		hg_buf_printf(out, "    %s: %" PRId64 " -> %" PRId64 "\n", what, older, newer);
}

static bool is_bit(const struct hg_type *type)
{
	return type->kind == HG_BOOL && type->mask != UINT8_MAX;
}

/* By meaning, so that `str` is `str(4096000)`. A named type's own changes are listed under its name, and
 * the N of bit(N) counts as a place. The recursion is bounded by the length of a spelling. */
static bool same_type(const struct hg_type *a, const struct hg_type *b)
{
	if (!a || !b)
		return a == b;
	if (a->kind != b->kind)
		return false;
	if (a->kind == HG_STRUCT || a->kind == HG_UNION || a->kind == HG_ENUM)
		return !strcmp(a->name, b->name);
	if (a->element)
		return a->fixed == b->fixed && a->limit == b->limit && a->sparse == b->sparse &&
		       same_type(a->key, b->key) && same_type(a->element, b->element) &&
		       a->element->mask == b->element->mask && (!a->key || a->key->mask == b->key->mask);
	return a->fixed == b->fixed && a->size == b->size && a->limit == b->limit && a->ascii == b->ascii &&
	       is_bit(a) == is_bit(b);
}

static size_t var_index(const struct hg_field *field)
{
	size_t index = 0;

	while (field->owner->vars[index] != field)
		index++;
	return index;
}

/* Rises along the wire: the fixed fields by byte and bit, then the variable ones. */
static int64_t place_of(const struct hg_field *field)
{
	if (!field->type->fixed)
		return ((int64_t)1 << 40) + (int64_t)var_index(field);
	return (int64_t)field->offset * 8 + (is_bit(field->type) ? __builtin_ctz(field->type->mask) : 0);
}

static void describe_field(struct hg_buf *out, const struct hg_field *field)
{
	if (field->type->fixed)
		hg_buf_printf(out, "%s, byte %d", field->type->name, field->offset);
	else
		hg_buf_printf(out, "%s, variable %zu", field->type->name, var_index(field));
	if (field->null_bit >= 0)
		hg_buf_printf(out, ", optional (bit %d)", field->null_bit);
	if (field->has_min)
		hg_buf_printf(out, ", at least %" PRId64, field->min);
}

/* Whether more than its place changed. */
static bool is_altered(const struct pair *pair)
{
	const struct hg_field *older = pair->older, *newer = pair->newer;

	return older && (!same_type(older->type, newer->type) || older->type->fixed != newer->type->fixed ||
			 (older->null_bit < 0) != (newer->null_bit < 0) || older->has_min != newer->has_min ||
			 (older->has_min && older->min != newer->min));
}

static bool crossed(const int64_t a[2], const int64_t b[2])
{
	return (a[0] < b[0]) != (a[1] < b[1]);
}

static bool is_reordered(const struct pair *pair, const struct pair *pairs, size_t count)
{
	for (const struct pair *other = pairs; other < pairs + count; other++) {
		bool optional = pair->null_bit[0] >= 0 && other->null_bit[0] >= 0;

		if ((crossed(pair->place, other->place) ||
		     (optional && crossed(pair->null_bit, other->null_bit))) &&
		    !is_altered(other))
			return true;
	}
	return false;
}

static void show_pair(struct hg_buf *out, const struct pair *pair)
{
	hg_buf_printf(out, "    ~ %s: ", pair->name);
	if (pair->older) {
		describe_field(out, pair->older);
		hg_buf_printf(out, " -> ");
		describe_field(out, pair->newer);
	} else {
		hg_buf_printf(out, "%" PRId64 " -> %" PRId64, pair->place[0], pair->place[1]);
	}
	hg_buf_printf(out, "\n");
}

/* `pushed` says that something came, went or changed its size. Those that then shifted and kept their
 * order share one line. */
static void compare_pairs(struct hg_buf *out, const struct pair *pairs, size_t count, bool pushed,
			  const char *verb)
{
	struct hg_buf names = { 0 };
	size_t moved = 0;

	for (size_t i = 0; i < count; i++) {
		const struct pair *pair = &pairs[i];
		bool shifted = pair->place[0] != pair->place[1] || pair->null_bit[0] != pair->null_bit[1];

		if (is_altered(pair) || (shifted && (!pushed || is_reordered(pair, pairs, count))))
			show_pair(out, pair);
		else if (shifted && moved++ < MOVED_NAMES_SHOWN)
			hg_buf_printf(&names, "%s%s", names.len ? ", " : "", pair->name);
	}
	if (moved > MOVED_NAMES_SHOWN)
		hg_buf_printf(&names, " and %zu more", moved - MOVED_NAMES_SHOWN);
	if (moved)
		hg_buf_printf(out, "    %s: %s\n", verb, hg_buf_text(&names));
	hg_buf_fini(&names);
}

/* Lists the fields that `other` lacks, and says whether there are any. */
static bool list_own_fields(struct hg_buf *out, char sign, const struct hg_type *type,
			    const struct hg_type *other)
{
	size_t start = out->len;

	for (size_t i = 0; i < type->field_count; i++) {
		if (hg_type_field(other, type->fields[i].name))
			continue;
		hg_buf_printf(out, "    %c %s: ", sign, type->fields[i].name);
		describe_field(out, &type->fields[i]);
		hg_buf_printf(out, "\n");
	}
	return out->len > start;
}

static uint32_t room_of(const struct hg_field *field)
{
	return field->type->fixed ? field->type->size : 0;
}

static void compare_fields(struct hg_buf *out, const struct hg_type *older, const struct hg_type *newer)
{
	struct pair *pairs = NULL;
	size_t count = 0;
	bool pushed = list_own_fields(out, '-', older, newer);

	pushed |= list_own_fields(out, '+', newer, older);
	for (size_t i = 0; i < newer->field_count; i++) {
		const struct hg_field *is = &newer->fields[i], *was = hg_type_field(older, is->name);

		if (!was)
			continue;

		struct pair pair = {
			is->name, was, is, { place_of(was), place_of(is) }, { was->null_bit, is->null_bit }
		};

		pushed |= is_altered(&pair) || room_of(was) != room_of(is);
		HG_APPEND(pairs, count, pair);
	}
	compare_pairs(out, pairs, count, pushed, "moved");
	if (!pushed)
		compare_number(out, older->fixed ? "size" : "start of the variable fields", older->size,
			       newer->size);
	free(pairs);
}

static bool list_own_choices(struct hg_buf *out, char sign, const struct hg_type *type,
			     const struct hg_type *other)
{
	size_t start = out->len;

	for (size_t i = 0; i < type->choice_count; i++)
		if (!hg_type_choice(other, type->choices[i].name))
			hg_buf_printf(out, "    %c %s: %d\n", sign, type->choices[i].name,
				      type->choices[i].number);
	return out->len > start;
}

static void compare_choices(struct hg_buf *out, const struct hg_type *older, const struct hg_type *newer)
{
	struct pair *pairs = NULL;
	size_t count = 0;

	compare_number(out, "size", older->size, newer->size);

	bool pushed = list_own_choices(out, '-', older, newer);

	pushed |= list_own_choices(out, '+', newer, older);
	for (size_t i = 0; i < newer->choice_count; i++) {
		const struct hg_choice *is = &newer->choices[i], *was = hg_type_choice(older, is->name);

		if (was)
			HG_APPEND(pairs, count,
				  (struct pair){ .name = is->name, .place = { was->number, is->number } });
	}
	compare_pairs(out, pairs, count, pushed, "renumbered");
	free(pairs);
}

/* Starts the entry's line, which the caller ends. */
static void begin_entry(struct diff *diff, enum group group, enum change change, const char *name)
{
	diff->counts[group][change]++;
	diff->differs = true;
	hg_buf_printf(diff->out, "%c %s %s", "+-~"[change], group_names[group], name);
}

static void flush_details(struct diff *diff, enum group group, const char *name)
{
	if (!diff->details.len)
		return;
	begin_entry(diff, group, CHANGED, name);
	hg_buf_printf(diff->out, "\n%s", hg_buf_text(&diff->details));
	diff->details.len = 0;
}

static void list_own_packets(struct diff *diff, enum change change, const struct hg_schema *schema,
			     const struct hg_schema *other)
{
	for (size_t i = 0; i < schema->packet_count; i++) {
		const struct hg_packet_type *packet = &schema->packets[i];

		if (hg_schema_packet_named(other, packet->name))
			continue;
		begin_entry(diff, PACKETS, change, packet->name);
		hg_buf_printf(diff->out, ": id %d, %s%s\n", packet->id, hg_packet_direction(packet),
			      packet->opaque ? ", opaque" : "");
	}
}

static void compare_packet(struct hg_buf *out, const struct hg_packet_type *older,
			   const struct hg_packet_type *newer)
{
	compare_number(out, "id", older->id, newer->id);
	compare_text(out, "direction", hg_packet_direction(older), hg_packet_direction(newer));
	compare_text(out, "channel", hg_channel_name(older->channel), hg_channel_name(newer->channel));
	compare_text(out, "compressed", older->compressed ? "yes" : "no", newer->compressed ? "yes" : "no");
	compare_number(out, "max size", older->max_bytes, newer->max_bytes);
	compare_text(out, "category", older->category, newer->category);
	if (!older->opaque && !newer->opaque) {
		compare_fields(out, older->type, newer->type);
	} else if (!older->opaque) {
		add_escaped(out, "    now opaque: ", newer->opaque);
		hg_buf_printf(out, "\n");
	} else if (!newer->opaque) {
		hg_buf_printf(out, "    no longer opaque\n");
	}
}

static void compare_packets(struct diff *diff, const struct hg_schema *older, const struct hg_schema *newer)
{
	list_own_packets(diff, REMOVED, older, newer);
	list_own_packets(diff, ADDED, newer, older);
	for (size_t i = 0; i < newer->packet_count; i++) {
		const struct hg_packet_type *is = &newer->packets[i],
					    *was = hg_schema_packet_named(older, is->name);

		if (was)
			compare_packet(&diff->details, was, is);
		flush_details(diff, PACKETS, is->name);
	}
}

/* The type of this name and group. A packet counts as a struct, since a field can hold one. */
static const struct hg_type *find_type(const struct hg_schema *schema, const char *name, enum group group)
{
	static const enum hg_kind kinds[] = { [STRUCTS] = HG_STRUCT, [UNIONS] = HG_UNION, [ENUMS] = HG_ENUM };
	const struct hg_type *type = hg_schema_type(schema, name);

	return type && type->kind == kinds[group] ? type : NULL;
}

struct reach {
	bool *used; /* by a type's index */
	const struct hg_type **queue;
	size_t count;
};

static void reach_type(struct reach *reach, const struct hg_type *type)
{
	if (!type || reach->used[type->index])
		return;
	reach->used[type->index] = true;
	HG_APPEND(reach->queue, reach->count, type);
}

/* By index, whether some packet holds the type. The caller frees it. */
static bool *used_types(const struct hg_schema *schema)
{
	struct reach reach = { .used = hg_alloc(schema->type_count, sizeof *reach.used) };

	for (size_t i = 0; i < schema->packet_count; i++)
		reach_type(&reach, schema->packets[i].opaque ? NULL : schema->packets[i].type);
	for (size_t next = 0; next < reach.count; next++) {
		const struct hg_type *type = reach.queue[next];

		reach_type(&reach, type->element);
		reach_type(&reach, type->key);
		for (size_t i = 0; i < type->field_count; i++)
			reach_type(&reach, type->fields[i].type);
		for (size_t i = 0; i < type->choice_count; i++)
			reach_type(&reach, type->choices[i].type);
	}
	free(reach.queue);
	return reach.used;
}

/* A jar may have classes left over from earlier builds, which are never on the wire. */
static void list_own_types(struct diff *diff, enum group group, enum change change,
			   const struct hg_schema *schema, const struct hg_schema *other)
{
	bool *used = used_types(schema);

	for (size_t i = 0; i < schema->type_count; i++) {
		const char *name = schema->types[i]->name;

		if (!find_type(schema, name, group) || find_type(other, name, group) ||
		    hg_schema_packet_named(schema, name))
			continue;
		if (!used[i]) {
			hg_buf_printf(diff->out, "%c %s %s, which no packet holds\n", "+-"[change],
				      group_names[group], name);
			continue;
		}
		begin_entry(diff, group, change, name);
		hg_buf_printf(diff->out, "\n");
	}
	free(used);
}

static void compare_types(struct diff *diff, enum group group, const struct hg_schema *older,
			  const struct hg_schema *newer)
{
	list_own_types(diff, group, REMOVED, older, newer);
	list_own_types(diff, group, ADDED, newer, older);
	for (size_t i = 0; i < newer->type_count; i++) {
		const char *name = newer->types[i]->name;
		const struct hg_type *was = find_type(older, name, group),
				     *is = find_type(newer, name, group);

		if (!was || !is ||
		    (hg_schema_packet_named(older, name) && hg_schema_packet_named(newer, name)))
			continue;
		if (group == STRUCTS)
			compare_fields(&diff->details, was, is);
		else
			compare_choices(&diff->details, was, is);
		flush_details(diff, group, name);
	}
}

static void introduce(struct hg_buf *out, const char *sign, const struct hg_schema *schema)
{
	hg_buf_printf(out, "%s build %d, CRC %d, hytale/%d", sign, schema->build, schema->crc,
		      schema->version);
	add_escaped(out, ", game ", schema->game);
	add_escaped(out, " (", schema->origin);
	hg_buf_printf(out, ")\n");
}

static void summarise(const struct diff *diff)
{
	const char *gap = "\nIn all, ";

	for (enum group group = 0; group < GROUP_COUNT; group++) {
		bool named = false;

		for (enum change change = 0; change < CHANGE_COUNT; change++) {
			size_t count = diff->counts[group][change];

			if (!count)
				continue;
			if (named)
				hg_buf_printf(diff->out, ", %zu %s", count, change_names[change]);
			else
				hg_buf_printf(diff->out, "%s%zu %s%s %s", gap, count, group_names[group],
					      count == 1 ? "" : "s", change_names[change]);
			named = true;
			gap = "; ";
		}
	}
	hg_buf_printf(diff->out, ".\n");
}

void hg_schema_diff(struct hg_buf *out, const struct hg_schema *older, const struct hg_schema *newer)
{
	struct diff diff = { .out = out };

	introduce(out, "---", older);
	introduce(out, "+++", newer);
	hg_buf_printf(out, "\n");
	compare_packets(&diff, older, newer);
	for (enum group group = STRUCTS; group < GROUP_COUNT; group++)
		compare_types(&diff, group, older, newer);
	if (diff.differs)
		summarise(&diff);
	else
		hg_buf_printf(out, "No difference in layout.\n");
	hg_buf_fini(&diff.details);
}
