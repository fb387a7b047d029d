/* Looking things up in a schema. compiler.c makes one. */
#include "decoders/schema/schema.h"

const struct hg_packet_type *hg_schema_packet(const struct hg_schema *schema, int32_t id)
{
	return (uint32_t)id < schema->id_count ? schema->by_id[id] : NULL;
}

const struct hg_packet_type *hg_schema_packet_named(const struct hg_schema *schema, const char *name)
{
	const struct hg_type *type = hg_schema_type(schema, name);

	for (size_t i = 0; type && i < schema->packet_count; i++)
		if (schema->packets[i].type == type)
			return &schema->packets[i];
	return NULL;
}

const struct hg_type *hg_schema_type(const struct hg_schema *schema, const char *name)
{
	const struct hg_type *type = hg_table_get(&schema->by_name, hg_span_of(name));

	return type && (type->kind == HG_STRUCT || type->choices) ? type : NULL;
}

/* Most names differ in their first letter, which spares measuring them. */
static bool is_named(struct hg_span wanted, const char *name)
{
	return wanted.len && wanted.p[0] == (uint8_t)name[0] && hg_span_is(wanted, name);
}

const struct hg_field *hg_type_field_span(const struct hg_type *type, struct hg_span name)
{
	for (size_t i = 0; type && i < type->field_count; i++)
		if (is_named(name, type->fields[i].name))
			return &type->fields[i];
	return NULL;
}

const struct hg_field *hg_type_field(const struct hg_type *type, const char *name)
{
	return hg_type_field_span(type, hg_span_of(name));
}

const struct hg_choice *hg_type_choice_span(const struct hg_type *type, struct hg_span name)
{
	for (size_t i = 0; type && i < type->choice_count; i++)
		if (is_named(name, type->choices[i].name))
			return &type->choices[i];
	return NULL;
}

const struct hg_choice *hg_type_choice(const struct hg_type *type, const char *name)
{
	return hg_type_choice_span(type, hg_span_of(name));
}

const struct hg_choice *hg_type_choice_numbered(const struct hg_type *type, int64_t number)
{
	for (size_t low = 0, high = type ? type->choice_count : 0; low < high;) {
		size_t middle = (low + high) / 2;

		if (type->choices[middle].number == number)
			return &type->choices[middle];
		if (type->choices[middle].number < number)
			low = middle + 1;
		else
			high = middle;
	}
	return NULL;
}

const struct hg_choice *hg_type_member(const struct hg_type *type, const struct hg_type *member)
{
	for (size_t i = 0; type && member && i < type->choice_count; i++)
		if (type->choices[i].type == member)
			return &type->choices[i];
	return NULL;
}

const char *hg_channel_name(enum hg_channel channel)
{
	static const char *const names[] = {
		[HG_CHANNEL_DEFAULT] = "Default",
		[HG_CHANNEL_CHUNKS] = "Chunks",
		[HG_CHANNEL_WORLD_MAP] = "WorldMap",
		[HG_CHANNEL_VOICE] = "Voice",
	};

	return names[channel];
}

const char *hg_packet_direction(const struct hg_packet_type *packet)
{
	if (!packet->travels[HG_INBOUND])
		return "to_client";
	return packet->travels[HG_OUTBOUND] ? "both" : "to_server";
}
