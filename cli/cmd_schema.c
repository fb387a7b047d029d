#include <inttypes.h>
#include <stdio.h>
#include <strings.h>

#include "base/text.h"
#include "captures/dissector/dissector.h"
#include "cli/common/schemas.h"
#include "cli/schema/diff.h"
#include "cli/schema/import.h"

static void list_one(const struct hg_schema *schema)
{
	struct hg_buf origin = { 0 };

	hg_text_escape(&origin, hg_span_of(schema->origin));
	printf("%-6d %-21s %-12d hytale/%-3d %-8zu %s\n", schema->build, schema->game, schema->crc,
	       schema->version, schema->packet_count, hg_buf_text(&origin));
	hg_buf_fini(&origin);
}

static void list_packets(const struct hg_schema *schema)
{
	printf("%-5s %-44s %-10s %-9s %s\n", "ID", "PACKET", "DIRECTION", "CHANNEL", "CATEGORY");
	for (size_t i = 0; i < schema->packet_count; i++) {
		const struct hg_packet_type *packet = &schema->packets[i];

		printf("%-5d %-44s %-10s %-9s %s%s\n", packet->id, packet->name, hg_packet_direction(packet),
		       hg_channel_name(packet->channel), packet->category, packet->opaque ? " (opaque)" : "");
	}
}

static int list(const struct hg_args *args, const struct hg_catalog *catalog, const struct hg_schema *schema)
{
	(void)args;
	if (schema) {
		list_packets(schema);
		return HG_EXIT_OK;
	}
	printf("%-6s %-21s %-12s %-10s %-8s %s\n", "BUILD", "GAME", "CRC", "ALPN", "PACKETS", "FROM");
	for (size_t i = 0; i < catalog->count; i++)
		list_one(catalog->schemas[i]);
	return HG_EXIT_OK;
}

static void show_fields(const struct hg_type *type)
{
	size_t name_width = strlen("FIELD"), type_width = strlen("TYPE");

	if (!type->field_count) {
		puts("  no fields");
		return;
	}
	for (size_t i = 0; i < type->field_count; i++) {
		name_width = HG_MAX(name_width, strlen(type->fields[i].name));
		type_width = HG_MAX(type_width, strlen(type->fields[i].type->name));
	}
	printf("\n  %-*s  %-*s  PLACE\n", (int)name_width, "FIELD", (int)type_width, "TYPE");
	for (size_t i = 0; i < type->field_count; i++) {
		const struct hg_field *field = &type->fields[i];

		printf("  %-*s  %-*s  ", (int)name_width, field->name, (int)type_width, field->type->name);
		if (field->type->fixed)
			printf("byte %d", field->offset);
		for (size_t var = 0; var < type->var_count; var++)
			if (type->vars[var] == field)
				printf("variable %zu", var);
		if (field->null_bit >= 0)
			printf(", optional (bit %d)", field->null_bit);
		if (field->has_min)
			printf(", at least %" PRId64, field->min);
		putchar('\n');
	}
}

static void show_type(const struct hg_schema *schema, const struct hg_type *type)
{
	const struct hg_packet_type *packet = hg_schema_packet_named(schema, type->name);
	const char *kind = type->kind == HG_ENUM ? "enum" : type->kind == HG_UNION ? "union" : "struct";

	printf("%s %s, build %d\n", packet ? "packet" : kind, type->name, schema->build);
	if (packet)
		printf("  id %d, %s, channel %s, category %s, %sat most %u bytes\n", packet->id,
		       hg_packet_direction(packet), hg_channel_name(packet->channel), packet->category,
		       packet->compressed ? "compressed, " : "", packet->max_bytes);
	else if (type->fixed)
		printf("  %u %s\n", type->size, type->size == 1 ? "byte" : "bytes");
	if (type->opaque)
		printf("  opaque: %s\n", type->opaque);
	else if (type->kind == HG_STRUCT)
		show_fields(type);
	for (size_t i = 0; i < type->choice_count; i++)
		printf("%s  %3d  %s\n", i ? "" : "\n", type->choices[i].number, type->choices[i].name);
}

/* An exact match of the name wins over one in another letter case. */
static const struct hg_type *find(const struct hg_schema *schema, const char *name,
				  struct hg_nearest *nearest)
{
	const struct hg_type *found = hg_schema_type(schema, name);

	for (size_t i = 0; !found && i < schema->type_count; i++) {
		const struct hg_type *type = hg_schema_type(schema, schema->types[i]->name);

		if (type && !strcasecmp(type->name, name))
			found = type;
		else if (type)
			hg_nearest_offer(nearest, type->name);
	}
	return found;
}

static int show(const struct hg_args *args, const struct hg_catalog *catalog, const struct hg_schema *chosen)
{
	const char *name = args->words[1];
	struct hg_nearest nearest = { .wrong = hg_span_of(name) };
	struct hg_error err;

	for (size_t i = catalog->count; i--;) {
		const struct hg_schema *schema = catalog->schemas[i];
		const struct hg_type *type =
			!chosen || schema == chosen ? find(schema, name, &nearest) : NULL;

		if (type) {
			show_type(schema, type);
			return HG_EXIT_OK;
		}
	}
	hg_error_set(&err, "no packet, struct, union or enum named \"%s\" in %s build%s", name,
		     chosen ? "that" : "any", hg_nearest_hint(&nearest));
	return hg_failure(&err);
}

static int dissector(const struct hg_args *args, const struct hg_catalog *catalog,
		     const struct hg_schema *schema)
{
	struct hg_buf lua = { 0 };

	(void)args;
	hg_dissector_write(&lua, catalog, schema);
	fputs(hg_buf_text(&lua), stdout);
	hg_buf_fini(&lua);
	return HG_EXIT_OK;
}

#define FOLDER_FLAGS "schema-dir state-dir config"

static const struct verb {
	struct hg_verb_help help;
	size_t word_count; /* the verb included */
	int (*job)(const struct hg_args *args, const struct hg_catalog *catalog,
		   const struct hg_schema *schema);
	int (*run)(const struct hg_args *args); /* in place of a job, if it needs no schemas */
} verbs[] = {
	{ { "list", "", "the builds that hygate can decode; with --build, that build's packets", NULL,
	    "--build 258", "build " FOLDER_FLAGS },
	  1,
	  list,
	  NULL },
	{ { "show", "NAME", "a packet, struct, union or enum",
	    "From --build, or else the newest build that has it. Case does not matter.\n", "ChatMessage",
	    "build " FOLDER_FLAGS },
	  2,
	  show,
	  NULL },
	{ { "diff", "A B", "what changed from A to B", "Each is a build, bundled:BUILD or a layout file.\n",
	    "100 258", FOLDER_FLAGS },
	  3,
	  hg_schema_diff_job,
	  NULL },
	{ { "import", "JAR", "learn a new build from the server's jar",
	    "Writes build-N.json into the schema folder; then run `hygate ctl reload`. It needs Java, and\n"
	    "runs the jar's serializers, so give it only a jar that you would run.\n",
	    "HytaleServer.jar", "java force " FOLDER_FLAGS },
	  2,
	  NULL,
	  hg_schema_import },
	{ { "dissector", "", "a Wireshark dissector in Lua, for all builds",
	    "Load it with `wireshark -X lua_script:hytale.lua`. --build is for connections whose Connect\n"
	    "was missed.\n",
	    "> hytale.lua", "build " FOLDER_FLAGS },
	  1,
	  dissector,
	  NULL },
};

static bool describe(size_t index, struct hg_verb_help *out)
{
	if (index == HG_COUNT(verbs))
		return false;
	*out = verbs[index].help;
	return true;
}

static int run(const struct hg_args *args)
{
	if (!args->word_count)
		return hg_bad_usage(args, "expected list, show NAME, diff A B, import JAR or dissector");

	struct hg_nearest nearest = { .wrong = hg_span_of(args->words[0]) };

	for (const struct verb *verb = verbs; verb < verbs + HG_COUNT(verbs); verb++) {
		if (strcmp(verb->help.name, args->words[0]) != 0)
			hg_nearest_offer(&nearest, verb->help.name);
		else if (args->word_count != verb->word_count)
			return hg_bad_usage(args, "expected `hygate schema %s%s%s`", verb->help.name,
					    verb->help.usage[0] ? " " : "", verb->help.usage);
		else
			return verb->run ? verb->run(args) : hg_with_schemas(args, verb->job);
	}
	return hg_bad_usage(args, "no verb \"%s\"%s", args->words[0], hg_nearest_hint(&nearest));
}

const struct hg_command hg_cmd_schema = {
	.name = "schema",
	.summary = "list, show, compare and import game builds; write a Wireshark dissector",
	.usage = "list | show NAME | diff A B | import JAR | dissector [flags]",
	.example = "  hygate schema list\n"
		   "  hygate schema show ClientMovement --build 100\n"
		   "  hygate schema diff 100 258\n"
		   "  hygate schema import HytaleServer.jar\n"
		   "  hygate schema dissector > hytale.lua\n",
	.flags =
		(const struct hg_flag[]){
			{ "build", "N", "the game build to look in", 0 },
			{ HG_SCHEMA_DIR_FLAG },
			{ "state-dir", "DIR", "the gateway's state folder (~/.local/state/hygate)", 0 },
			{ "config", "FILE", "the gateway's configuration, to find its schema folder in",
			  'c' },
			{ "java", "PATH", "the java to import with (the newer of the PATH's and JAVA_HOME's)",
			  0 },
			{ "force", NULL, "let the import replace a schema of the same build or CRC", 0 },
			{ 0 } },
	.verb = describe,
	.max_words = 3,
	.run = run,
};
