#include <glob.h>
#include <regex.h>

#include "base/alloc.h"
#include "base/file.h"
#include "decoders/secret.h"
#include "decoders/text/summary.h"
#include "gateway/config/schema_support.h"
#include "tests/support/inspected.h"
#include "tests/support/test.h"
#include "tests/support/variant.h"

static struct hg_buf found;

static void collect(void *user, const char *line)
{
	hg_buf_printf(user, "%s\n", line);
}

/* Of build 258, changed. Takes the layout. */
static const char *gaps_of(json_t *layout, const char *text)
{
	struct hg_problems problems = { 0 };
	struct hg_error err;
	struct hg_catalog *catalog = hg_catalog_new(variant_save(layout, "gaps"), &err);

	if (!catalog)
		fail_msg("%s", err.text);

	struct hg_rules *rules = hg_rules_parse(hg_span_of(text), "my.rules", catalog, &problems);

	if (!rules)
		fail_msg("%s", problems.lines[0]);
	found.len = 0;
	hg_schema_support_report(hg_catalog_by_build(catalog, 258), rules, collect, &found);
	hg_rules_free(rules);
	hg_catalog_free(catalog);
	return hg_buf_text(&found);
}

TEST(the_bundled_schemas_have_no_gap)
{
	found.len = 0;
	for (size_t i = 0; i < test_catalog()->count; i++)
		hg_schema_support_report(test_catalog()->schemas[i], NULL, collect, &found);
	assert_string_equal(hg_buf_text(&found), "");
	assert_string_equal(gaps_of(variant_of(258), "drop inbound if message contains \"x\"\n"
						     "log any if ChatMessage or not Pong.type == \"Raw\"\n"
						     "set ViewRadius.value = 3 if value > 3\n"),
			    "");
}

TEST(the_store_and_the_login_name_what_they_lack)
{
	json_t *layout = variant_of(258);

	variant_rename(variant_type(layout, "SetChunk"), "SetSection");
	variant_rename(variant_type(layout, "UnloadChunk"), "Superseded");
	variant_rename(variant_field(layout, "AuthToken", "accessToken"), "token");
	variant_rename(variant_field(layout, "FormattedMessage", "rawText"), "text");
	json_object_set_new(variant_field(layout, "SetClientId", "clientId"), "type", json_string("f32"));
	json_object_del(json_object_get(json_object_get(layout, "enums"), "PongType"), "Tick");
	variant_make_opaque(layout, "NetworkTick", "odd\n\x1b");
	assert_string_equal(
		gaps_of(layout, ""),
		"build 258: NetworkTick is opaque (odd?"
		"?), so no filter can read it\n"
		"build 258 cannot serve the login (the player's token): AuthToken.accessToken is missing\n"
		"build 258 cannot serve chat replies: FormattedMessage.rawText is missing\n"
		"build 258 cannot serve the reason of a kick: FormattedMessage.rawText is missing\n"
		"build 258 cannot serve the store's entities: SetClientId.clientId is f32, not int; "
		"NetworkTick is opaque\n"
		"build 258 cannot serve the store's terrain: SetChunk is missing\n"
		"build 258 cannot serve the store's pings: PongType.Tick is missing\n");
}

TEST(a_rule_is_named_with_what_it_lacks)
{
	json_t *layout = variant_of(258);

	variant_rename(variant_type(layout, "ViewRadius"), "Radius");
	variant_rename(variant_field(layout, "ChatMessage", "message"), "text");
	json_object_del(json_object_get(json_object_get(layout, "enums"), "GameMode"), "Creative");
	json_object_set_new(variant_field(layout, "MountNPC", "entityId"), "type", json_string("fixstr(4)"));

	const char *gaps = gaps_of(layout, "drop ViewRadius\n"
					   "rude: drop inbound if message contains \"x\"\n"
					   "set SetGameMode.gameMode = \"Creative\"\n"
					   "log SetGameMode if gameMode == \"creative\"\n"
					   "drop MountNPC if entityId > 3\n"
					   "set MountNPC.entityId = 3\n"
					   "log any if ViewRadius\n"
					   "log SetGameMode if gameMode == \"Adventure\"\n");

	assert_contains(gaps, "rule my.rules:1: ViewRadius is missing\n");
	assert_contains(gaps, "rule rude (my.rules:2): ChatMessage.message is missing\n");
	assert_contains(gaps, "rule my.rules:3: GameMode.Creative is missing\n");
	assert_contains(gaps, "rule my.rules:4: GameMode.creative is missing\n");
	assert_contains(gaps, "rule my.rules:5: MountNPC.entityId is fixstr(4), which does not fit\n");
	assert_contains(gaps, "rule my.rules:6: MountNPC.entityId is fixstr(4), which does not fit\n");
	assert_contains(gaps, "rule my.rules:7: ViewRadius is missing\n");
	assert_contains(gaps, "refused like those of an unknown build: ChatMessage.message is missing\n");
	assert_null(strstr(gaps, "my.rules:8"));
}

TEST(only_a_rule_that_needs_a_field_of_an_opaque_packet_is_disabled)
{
	static const struct {
		const char *rule, *packet; /* NULL if it works */
		bool drops;
	} cases[] = {
		{ "drop ChatMessage", NULL, false },
		{ "kick ChatMessage if packet.size > 9", NULL, false },
		{ "log any if NetworkTick", NULL, false },
		{ "drop any if not ViewRadius.value == 1 and ViewRadius", "ClientMovement", false },
		{ "log any if not ViewRadius.value == 1", NULL, false },
		{ "drop ChatMessage if not message == \"x\"", "ChatMessage", true },
		{ "log any if ChatMessage contains \"x\"", "ChatMessage", false },
		{ "set ChatMessage.message = \"x\"", "ChatMessage", true },
		{ "drop ClientMovement", "ClientMovement", false },
		/* No other build has this packet. */
		{ "log NetworkTick if tickDurationMicros > 1", "NetworkTick", false },
		{ "log any if NetworkTick.tickDurationMicros > 1", "NetworkTick", false },
		{ "set NetworkTick.tickDurationMicros = 1", "NetworkTick", false },
	};

	for (size_t i = 0; i < HG_COUNT(cases); i++) {
		json_t *layout = variant_of(258);

		variant_make_opaque(layout, "ChatMessage", "odd");
		variant_make_opaque(layout, "ClientMovement", "odd");
		variant_make_opaque(layout, "NetworkTick", "odd");

		const char *line = strstr(gaps_of(layout, cases[i].rule), "rule my.rules:1: ");
		char *wanted = cases[i].packet ? hg_format("rule my.rules:1: %s is opaque, so the rule %s\n",
							   cases[i].packet,
							   cases[i].drops ? "drops each one from a player"
									  : "is disabled for it")
					       : hg_strdup("");

		assert_string_equal(line ? line : "", wanted);
		free(wanted);
	}
}

TEST(a_layout_cannot_misuse_an_opaque_packet)
{
	static const char *const faults[] = { "which no type can hold", "cannot have \"fields\"",
					      "must be a text" };

	for (size_t i = 0; i < HG_COUNT(faults); i++) {
		json_t *layout = variant_of(51);
		struct hg_error err;

		variant_make_opaque(layout, "ViewRadius", i == 2 ? "" : "odd");
		if (i == 0)
			json_object_set_new(variant_field(layout, "ChatMessage", "message"), "type",
					    json_string("ViewRadius[]"));
		if (i == 1)
			json_object_set_new(variant_type(layout, "ViewRadius"), "fields", json_array());
		assert_null(hg_catalog_new(variant_save(layout, "faulty"), &err));
		assert_contains(err.text, faults[i]);
	}
}

/* Renames every field of that name, in place. */
static void rename_fields(const struct hg_schema *schema, const char *from, const char *to)
{
	for (size_t i = 0; i < schema->type_count; i++) {
		union {
			const struct hg_field *found;
			struct hg_field *field;
		} one = { hg_type_field(schema->types[i], from) };

		if (one.field)
			one.field->name = to;
	}
}

static bool is_missed(const struct hg_schema *schema, const char *name)
{
	found.len = 0;
	rename_fields(schema, name, "_");
	hg_schema_support_report(schema, NULL, collect, &found);
	rename_fields(schema, "_", name);
	return found.len;
}

/* What the code reads by name and what it says that it needs must not drift apart. */
TEST(every_field_that_the_store_or_the_login_looks_up_is_missed)
{
	/* Builds may lack these, or the code only copies or shows them. */
	static const char spared[] =
		" extraJumpsUsed ignoredTransformFields relativeTransformFields messageId ";
	struct hg_error err;
	struct hg_catalog *catalog = hg_catalog_new(variant_save(variant_of(258), "drift"), &err);
	struct hg_buf source = { 0 };
	struct hg_arena arena = { 0 };
	size_t names = 0;
	regmatch_t match[3];
	regex_t lookup;
	glob_t files;

	assert_non_null(catalog);
	assert_int_equal(regcomp(&lookup,
				 "hg_(view_get|value_get|type_field|schema_field)\\([^\";]*\"[A-Za-z.]*\\b(["
				 "a-z][A-Za-z]*)\"",
				 REG_EXTENDED),
			 0);
	assert_int_equal(glob("{store/*.c,store/*/*.c,gateway/session/login.c,gateway/services/mute.c}",
			      GLOB_BRACE, NULL, &files),
			 0);
	for (size_t i = 0; i < files.gl_pathc; i++) {
		source.len = 0;
		assert_true(hg_file_read(files.gl_pathv[i], 1 << 20, &source, &err));
		for (const char *at = hg_buf_text(&source); !regexec(&lookup, at, 3, match, 0);
		     at += match[0].rm_eo, names++) {
			struct hg_span name = hg_span(at + match[2].rm_so, match[2].rm_eo - match[2].rm_so);
			char *word = hg_format(" %.*s ", HG_SPAN_ARG(name));

			if (!strstr(spared, word) &&
			    !is_missed(hg_catalog_by_build(catalog, 258), hg_arena_dup(&arena, name)))
				fail_msg("%s looks up%sbut does not say that it needs it", files.gl_pathv[i],
					 word);
			free(word);
		}
	}
	assert_true(names > 100);
	globfree(&files);
	hg_arena_fini(&arena);
	regfree(&lookup);
	hg_buf_fini(&source);
	hg_catalog_free(catalog);
}

static void show(void *user, const struct hg_packet *packet)
{
	hg_buf_printf(user, "%s ", packet->type->name);
	hg_view_summarize(packet->view, 200, user);
}

TEST(a_renamed_packet_keeps_its_secrets)
{
	json_t *layout = variant_of(258);
	struct hg_error err;
	struct inspected it;

	variant_rename(variant_type(layout, "SetServerAccess"), "SetAccess");
	variant_rename(variant_type(layout, "ConfigureIcePeer"), "ConfigurePeer");

	struct hg_catalog *catalog = hg_catalog_new(variant_save(layout, "renamed"), &err);

	assert_non_null(catalog);

	const struct hg_schema *schema = hg_catalog_by_build(catalog, 258);
	const struct hg_packet_type *peer = hg_schema_packet_named(schema, "ConfigurePeer");

	assert_true(hg_field_is_secret(peer, hg_type_field(peer->type, "remotePassword")));
	assert_false(hg_field_is_secret(peer, hg_type_field(peer->type, "remoteCandidates")));
	/* Its token is a number that pairs it with a request. */
	assert_false(hg_packet_type_has_secrets(hg_schema_packet_named(schema, "FailureReply")));

	inspected_init(&it, 258, NULL);
	hg_inspector_configure(it.inspector, &(struct hg_inspector_options){ .catalog = catalog });
	inspected_join(&it);
	found.len = 0;
	hg_chain_register(
		it.chain,
		&(struct hg_adapter){ .watch = show, .inbound = true, .outbound = true, .user = &found });
	inspected_send(&it, "SetServerAccess", "{'password':'hunter2'}");
	assert_contains(hg_buf_text(&found), "SetAccess");
	assert_contains(hg_buf_text(&found), "password=\"***\"");
	assert_true(hg_span_contains(hg_buf_span(&it.out[HG_INBOUND]), hg_span_of("hunter2")));
	inspected_fini(&it);
	hg_catalog_free(catalog);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(the_bundled_schemas_have_no_gap),
		cmocka_unit_test(the_store_and_the_login_name_what_they_lack),
		cmocka_unit_test(a_rule_is_named_with_what_it_lacks),
		cmocka_unit_test(only_a_rule_that_needs_a_field_of_an_opaque_packet_is_disabled),
		cmocka_unit_test(a_layout_cannot_misuse_an_opaque_packet),
		cmocka_unit_test(every_field_that_the_store_or_the_login_looks_up_is_missed),
		cmocka_unit_test(a_renamed_packet_keeps_its_secrets),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
