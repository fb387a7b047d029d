/* From a layout file to a schema: declare every name, define the types, then list the packets. */
#include "decoders/schema/compiler.h"

#include <ctype.h>

#include "base/alloc.h"
#include "base/text.h"
#include "decoders/secret.h"

enum { FORMAT = 2, MAX_REASON_BYTES = 400, MAX_CHOICES = 4096, MAX_PACKET_ID = 65535, MAX_GAME_BYTES = 80 };

static bool read_heading(struct hg_compiler *c, json_t *root)
{
	const char *game = json_string_value(json_object_get(root, "game"));
	int64_t format = FORMAT, version, build, crc;

	if (!json_is_object(root))
		return hg_fail(c->err, "a layout file is one JSON object");
	if (json_object_get(root, "format") && !hg_compiler_int(c, root, "format", 1, INT32_MAX, &format))
		return false;
	if (format > FORMAT)
		return hg_fail(c->err, "it has format %d, and this hygate reads format %d; upgrade hygate",
			       (int)format, FORMAT);
	if (!hg_compiler_int(c, root, "build", 0, INT32_MAX, &build) ||
	    !hg_compiler_int(c, root, "crc", INT32_MIN, INT32_MAX, &crc) ||
	    !hg_compiler_int(c, root, "version", 0, INT32_MAX, &version))
		return false;

	size_t len = 0;

	while (game && isprint((unsigned char)game[len]))
		len++;
	if (!game || game[len] || len > MAX_GAME_BYTES)
		return hg_fail(c->err, "\"game\" must be at most %d printable ASCII characters",
			       MAX_GAME_BYTES);
	c->schema->build = build;
	c->schema->crc = crc;
	c->schema->version = version;
	c->schema->game = hg_arena_dup(c->arena, hg_span_of(game));
	return true;
}

static struct hg_type_draft *declare_enum(struct hg_compiler *c, const char *name, json_t *sizes)
{
	json_t *stated = json_object_get(sizes, name);
	json_int_t size = stated ? json_integer_value(stated) : 1;

	if (size != 1 && size != 2 && size != 4) {
		hg_error_set(c->err, "its size in \"enum_sizes\" must be 1, 2 or 4");
		return NULL;
	}
	return hg_compiler_add(c, hg_span_of(name),
			       (struct hg_type){ .kind = HG_ENUM, .fixed = true, .size = size });
}

static bool declare(struct hg_compiler *c, json_t *root, enum hg_kind kind, const char *name, json_t *source)
{
	struct hg_type_draft *draft;

	if (!hg_compiler_name_is_valid(c, name))
		draft = NULL;
	else if (kind == HG_STRUCT)
		draft = hg_compiler_declare_struct(c, name, source);
	else if (kind == HG_ENUM)
		draft = declare_enum(c, name, json_object_get(root, "enum_sizes"));
	else
		draft = hg_compiler_add(c, hg_span_of(name), (struct hg_type){ .kind = kind });
	if (!draft)
		return hg_fail_in(c->err, "%.100s", name);
	draft->source = source;
	return true;
}

static bool declare_section(struct hg_compiler *c, json_t *root, const char *key, enum hg_kind kind)
{
	json_t *section = json_object_get(root, key), *source;
	const char *name;

	if (section && !json_is_object(section))
		return hg_fail(c->err, "\"%s\" must be an object", key);
	json_object_foreach(section, name, source)
		if (!declare(c, root, kind, name, source))
			return false;
	return true;
}

/* The reason is only ever shown, so it is cut to one short line of printable ASCII here. */
static const char *read_reason(struct hg_compiler *c, json_t *source)
{
	const char *text = json_string_value(json_object_get(source, "opaque"));
	size_t len = strnlen(text, MAX_REASON_BYTES);
	char *reason = hg_arena_alloc(c->arena, len + 1, 1);

	for (size_t i = 0; i < len; i++)
		reason[i] = text[i] >= ' ' && text[i] <= '~' ? text[i] : '?';
	return reason;
}

static bool declare_opaque(struct hg_compiler *c, const char *name, json_t *source)
{
	static const char *const layout[] = { "null_bytes", "fixed_size", "var_start", "fields" };
	struct hg_type type = { .kind = HG_STRUCT, .fixed = true };

	if (!json_string_length(json_object_get(source, "opaque")))
		return hg_fail(c->err, "%s: \"opaque\" must be a text that gives the reason", name);
	for (size_t i = 0; i < sizeof layout / sizeof *layout; i++)
		if (json_object_get(source, layout[i]))
			return hg_fail(c->err, "%s: an opaque packet cannot have \"%s\"", name, layout[i]);
	type.opaque = read_reason(c, source);
	return hg_compiler_add(c, hg_span_of(name), type) || hg_fail_in(c->err, "%s", name);
}

static bool declare_packets(struct hg_compiler *c, json_t *root)
{
	json_t *packets = json_object_get(root, "packets");

	if (!json_array_size(packets))
		return hg_fail(c->err, "\"packets\" must be an array of one packet or more");
	for (size_t i = 0; i < json_array_size(packets); i++) {
		json_t *source = json_array_get(packets, i);
		const char *name = hg_compiler_name(c, source, "name");

		if (!name)
			return hg_fail_in(c->err, "packet %zu of the list", i + 1);
		if (json_object_get(source, "opaque") ? !declare_opaque(c, name, source)
						      : !declare(c, root, HG_STRUCT, name, source))
			return false;
	}
	return true;
}

static bool read_enum_value(struct hg_compiler *c, struct hg_type_draft *draft, const char *key,
			    struct hg_choice *choice)
{
	bool wide = draft->type.size == sizeof(int32_t);
	int64_t number, max = wide ? INT32_MAX : (1 << 8 * draft->type.size) - 1;

	if (!hg_compiler_name_is_valid(c, key) ||
	    !hg_compiler_int(c, draft->source, key, wide ? INT32_MIN : 0, max, &number))
		return false;
	*choice = (struct hg_choice){ .name = hg_arena_dup(c->arena, hg_span_of(key)), .number = number };
	return true;
}

static bool read_member(struct hg_compiler *c, struct hg_type_draft *draft, const char *key,
			struct hg_choice *choice)
{
	const char *name = hg_compiler_name(c, draft->source, key);
	int64_t number;

	if (!hg_text_to_int(key, 0, INT32_MAX, &number))
		return hg_fail(c->err, "the type id \"%s\" is not a number from 0 to %d", key, INT32_MAX);

	const struct hg_type *member = name ? hg_compiler_type(c, hg_span_of(name)) : NULL;

	if (!member)
		return false;
	if (member->kind != HG_STRUCT)
		return hg_fail(c->err, "the member %s is not a struct", name);
	if (hg_type_member(&draft->type, member))
		return hg_fail(c->err, "%s is a member twice", name);
	*choice = (struct hg_choice){ .name = member->name, .number = number, .type = member };
	return true;
}

static int by_number(const void *a, const void *b)
{
	const struct hg_choice *x = a, *y = b;

	return (x->number > y->number) - (x->number < y->number);
}

static bool define_choices(struct hg_compiler *c, struct hg_type_draft *draft)
{
	struct hg_type *type = &draft->type;
	size_t count = json_object_size(draft->source);

	if (!count || count > MAX_CHOICES)
		return hg_fail(c->err, "it must be an object of 1 to %d entries", MAX_CHOICES);

	struct hg_choice *choices = hg_arena_alloc(c->arena, count, sizeof *choices);
	const char *key;
	json_t *value;

	type->choices = choices;
	json_object_foreach(draft->source, key, value) {
		struct hg_choice *choice = &choices[type->choice_count];

		if (!(type->kind == HG_ENUM ? read_enum_value : read_member)(c, draft, key, choice))
			return false;
		type->choice_count++;
	}
	qsort(choices, count, sizeof *choices, by_number);
	for (size_t i = 1; i < count; i++)
		if (choices[i].number == choices[i - 1].number)
			return hg_fail(c->err, "%s and %s have the same number", choices[i - 1].name,
				       choices[i].name);
	return true;
}

static bool define_types(struct hg_compiler *c)
{
	for (size_t i = 0; i < c->draft_count; i++) {
		struct hg_type_draft *draft = c->drafts[i];

		if (draft->source &&
		    !(draft->type.kind == HG_STRUCT ? hg_compiler_define_struct : define_choices)(c, draft))
			return hg_fail_in(c->err, "%s", draft->type.name);
	}
	c->schema->types = hg_arena_alloc(c->arena, c->draft_count, sizeof *c->schema->types);
	c->schema->type_count = c->draft_count;
	for (size_t i = 0; i < c->draft_count; i++)
		c->schema->types[i] = &c->drafts[i]->type;
	return true;
}

static bool says(json_t *source, const char *key, const char *word)
{
	const char *text = json_string_value(json_object_get(source, key));

	return text && !strcmp(text, word);
}

static bool read_packet(struct hg_compiler *c, json_t *source, struct hg_packet_type *packet)
{
	bool both = says(source, "direction", "both");
	int64_t id, max_bytes;

	if (!hg_compiler_int(c, source, "id", 0, MAX_PACKET_ID, &id) ||
	    !hg_compiler_int(c, source, "max_size", 0, INT32_MAX, &max_bytes))
		return false;
	packet->id = id;
	packet->max_bytes = max_bytes;
	packet->role = hg_role_of(packet->name);
	packet->names_a_secret = hg_type_names_a_secret(packet->type);
	packet->opaque = packet->type->opaque;
	packet->travels[HG_INBOUND] = both || says(source, "direction", "to_server");
	packet->travels[HG_OUTBOUND] = both || says(source, "direction", "to_client");
	if (!packet->travels[HG_INBOUND] && !packet->travels[HG_OUTBOUND])
		return hg_fail(c->err, "\"direction\" must be to_server, to_client or both");
	while (!says(source, "channel", hg_channel_name(packet->channel)))
		if (packet->channel++ == HG_CHANNEL_VOICE)
			return hg_fail(c->err, "\"channel\" must be Default, Chunks, WorldMap or Voice");
	if (!json_is_boolean(json_object_get(source, "compressed")))
		return hg_fail(c->err, "\"compressed\" must be true or false");
	packet->compressed = json_is_true(json_object_get(source, "compressed"));
	packet->category = hg_compiler_name(c, source, "category");
	return packet->category;
}

static int by_id(const void *a, const void *b)
{
	const struct hg_packet_type *x = a, *y = b;

	return x->id - y->id;
}

static bool list_packets(struct hg_compiler *c, json_t *sources)
{
	struct hg_schema *schema = c->schema;
	size_t count = json_array_size(sources);
	struct hg_packet_type *packets = hg_arena_alloc(c->arena, count, sizeof *packets);

	for (size_t i = 0; i < count; i++) {
		json_t *source = json_array_get(sources, i);

		packets[i].type = hg_schema_type(schema, json_string_value(json_object_get(source, "name")));
		packets[i].name = packets[i].type->name;
		if (!read_packet(c, source, &packets[i]))
			return hg_fail_in(c->err, "%s", packets[i].name);
	}
	qsort(packets, count, sizeof *packets, by_id);
	schema->packets = packets;
	schema->packet_count = count;
	schema->id_count = packets[count - 1].id + 1;
	schema->by_id = hg_arena_alloc(c->arena, schema->id_count, sizeof *schema->by_id);
	for (size_t i = 0; i < count; i++) {
		if (i && packets[i].id == packets[i - 1].id)
			return hg_fail(c->err, "%s and %s have the same id", packets[i - 1].name,
				       packets[i].name);
		packets[i].index = i;
		schema->by_id[packets[i].id] = &packets[i];
		packets[i].privacy = hg_privacy_of(&packets[i]);
		if (packets[i].role != HG_ROLE_NONE && !packets[i].opaque)
			schema->by_role[packets[i].role] = &packets[i];
	}
	return true;
}

static bool compile(struct hg_schema *schema, json_t *root, struct hg_error *err)
{
	struct hg_compiler c = { .schema = schema, .arena = &schema->arena, .err = err };

	c.drafts = hg_alloc(HG_MAX_TYPES, sizeof *c.drafts);
	hg_compiler_add_builtins(&c);

	bool ok = read_heading(&c, root) && declare_section(&c, root, "enums", HG_ENUM) &&
		  declare_section(&c, root, "unions", HG_UNION) &&
		  declare_section(&c, root, "structs", HG_STRUCT) && declare_packets(&c, root) &&
		  define_types(&c) && hg_compiler_analyse(&c) &&
		  list_packets(&c, json_object_get(root, "packets"));

	free(c.drafts);
	return ok;
}

struct hg_schema *hg_schema_new(struct hg_span json, const char *origin, struct hg_error *err)
{
	json_error_t syntax;
	json_t *root =
		json_loadb(json.len ? (const char *)json.p : "", json.len, JSON_REJECT_DUPLICATES, &syntax);

	if (!root) {
		hg_error_set(err, "%s:%d:%d: not valid JSON: %s", origin, syntax.line, syntax.column,
			     syntax.text);
		return NULL;
	}

	struct hg_schema *schema = HG_NEW(struct hg_schema);

	schema->origin = hg_arena_dup(&schema->arena, hg_span_of(origin));
	if (!compile(schema, root, err)) {
		hg_error_prefix(err, "%s", origin);
		hg_schema_free(schema);
		schema = NULL;
	}
	json_decref(root);
	return schema;
}

struct hg_schema *hg_schema_new_carried(struct hg_span json, const char *origin, struct hg_error *err)
{
	struct hg_schema *schema = hg_schema_new(json, origin, err);

	if (schema) {
		schema->source = hg_span(hg_arena_dup(&schema->arena, json), json.len);
		hg_fingerprint(json, schema->digest);
	}
	return schema;
}

void hg_schema_free(struct hg_schema *schema)
{
	if (!schema)
		return;
	hg_table_fini(&schema->by_name);
	hg_arena_fini(&schema->arena);
	free(schema);
}
