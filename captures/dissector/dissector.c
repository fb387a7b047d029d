#include "captures/dissector/dissector.h"

#include <ctype.h>

#include "decoders/secret.h"

#define EMBED(name)                                                                                          \
	__asm__(".pushsection .rodata\n"                                                                     \
		"hg_dissector_" #name ": .incbin \"captures/dissector/" #name ".lua\"\n"                     \
		".byte 0\n"                                                                                  \
		".popsection");                                                                              \
	extern const char hg_dissector_##name[] __attribute__((visibility("hidden")))
EMBED(frames);
EMBED(streams);
EMBED(records);

static const char *const kinds[] = {
	[HG_BOOL] = "bool",   [HG_INT] = "int",     [HG_FLOAT] = "float", [HG_UUID] = "uuid",
	[HG_TEXT] = "text",   [HG_BYTES] = "bytes", [HG_ENUM] = "enum",   [HG_STRUCT] = "struct",
	[HG_UNION] = "union", [HG_ARRAY] = "array", [HG_MAP] = "map",
};

/* The one way for a schema's text to reach the file, so that it stays text whatever the compiler allows. */
static void write_name(struct hg_buf *out, const char *name)
{
	hg_buf_printf(out, "\"");
	for (const unsigned char *p = (const unsigned char *)name; *p; p++)
		hg_buf_printf(out, isalnum(*p) || *p == '_' ? "%c" : "\\%03d", *p);
	hg_buf_printf(out, "\"");
}

/* Lua counts from 1. */
static size_t number_of(const struct hg_type *type)
{
	return type->index + 1;
}

static void write_fields(struct hg_buf *out, const struct hg_schema *schema, const struct hg_type *type)
{
	const struct hg_packet_type *packet = hg_schema_packet_named(schema, type->name);

	hg_buf_printf(out, ",fields={");
	for (size_t i = 0; i < type->field_count; i++) {
		const struct hg_field *field = &type->fields[i];

		hg_buf_printf(out, "{");
		write_name(out, field->name);
		hg_buf_printf(out, ",%zu,%d,%d%s},", number_of(field->type), field->null_bit, field->offset,
			      packet && hg_field_is_secret(packet, field) &&
					      (field->type->kind == HG_TEXT || field->type->kind == HG_BYTES)
				      ? ",secret=true"
				      : "");
	}
	hg_buf_printf(out, "}");
}

static void write_choices(struct hg_buf *out, const struct hg_type *type)
{
	hg_buf_printf(out, ",%s={", type->kind == HG_ENUM ? "names" : "members");
	for (size_t i = 0; i < type->choice_count; i++) {
		hg_buf_printf(out, "[%d]=", type->choices[i].number);
		if (type->kind == HG_ENUM)
			write_name(out, type->choices[i].name);
		else
			hg_buf_printf(out, "%zu", number_of(type->choices[i].type));
		hg_buf_printf(out, ",");
	}
	hg_buf_printf(out, "}");
}

static void write_type(struct hg_buf *out, const struct hg_schema *schema, const struct hg_type *type)
{
	hg_buf_printf(out, "{kind=\"%s\",size=%u%s%s", kinds[type->kind], type->size,
		      type->fixed ? ",fixed=true" : "", type->sparse ? ",sparse=true" : "");
	if (type->kind == HG_STRUCT || type->kind == HG_ENUM || type->kind == HG_UNION) {
		hg_buf_printf(out, ",name=");
		write_name(out, type->name);
		if (type->kind == HG_STRUCT)
			write_fields(out, schema, type);
		else
			write_choices(out, type);
	} else if (type->kind == HG_BOOL) {
		hg_buf_printf(out, ",mask=%u", type->mask);
	} else {
		hg_buf_printf(out, ",limit=%u", type->limit);
	}
	if (type->element)
		hg_buf_printf(out, ",element=%zu", number_of(type->element));
	if (type->key)
		hg_buf_printf(out, ",key=%zu", number_of(type->key));
	hg_buf_printf(out, "},\n");
}

static void write_build(struct hg_buf *out, const struct hg_schema *schema, bool preferred)
{
	/* Even an opaque one tells the build. */
	const struct hg_packet_type *connect = hg_schema_packet_named(schema, hg_role_name(HG_ROLE_CONNECT));

	hg_buf_printf(out, "{number=%d,crc=%d,%s", schema->build, schema->crc,
		      preferred ? "preferred=true," : "");
	if (connect)
		hg_buf_printf(out, "connect=%d,", connect->id);
	hg_buf_printf(out, "types={\n");
	for (size_t i = 0; i < schema->type_count; i++)
		write_type(out, schema, schema->types[i]);
	hg_buf_printf(out, "},packets={\n");
	for (size_t i = 0; i < schema->packet_count; i++) {
		const struct hg_packet_type *packet = &schema->packets[i];

		hg_buf_printf(out, "[%d]={type=%zu,max_bytes=%u%s%s},\n", packet->id, number_of(packet->type),
			      packet->max_bytes, packet->compressed ? ",compressed=true" : "",
			      packet->opaque ? ",opaque=true" : "");
	}
	hg_buf_printf(out, "}},\n");
}

void hg_dissector_write(struct hg_buf *out, const struct hg_catalog *catalog,
			const struct hg_schema *preferred)
{
	hg_buf_printf(out,
		      "-- A Wireshark dissector for Hytale, written by `hygate schema dissector`.\n"
		      "-- Use it with `wireshark -X lua_script:hytale.lua`, or put it in the Lua plugins "
		      "folder.\n\n"
		      "local function load_frames(...)\n%send\n\n"
		      "local function load_streams(...)\n%send\n\n"
		      "local function load_records(...)\n%send\n\n"
		      "local builds = {\n",
		      hg_dissector_frames, hg_dissector_streams, hg_dissector_records);
	for (size_t i = 0; i < catalog->count; i++)
		write_build(out, catalog->schemas[i], catalog->schemas[i] == preferred);
	hg_buf_printf(out, "}\n\nlocal frames = load_frames(builds)\n"
			   "load_streams(builds, frames)\nload_records(builds, frames)\n");
}
