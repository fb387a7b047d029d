#include <math.h>
#include <stdio.h>

#include "tests/support/hosted.h"
#include "tests/support/test.h"

static struct hosted h;
static void (*script)(struct hygate_packet *packet);

static const char tree[] =
	"{'message':{'messageId':'chat','bold':true,'children':[{'rawText':'a'},{'rawText':'b\\u0000c'}],"
	"'params':[['name',{'$type':'StringParamValue','value':'Bob'}],"
	"['#a]b',{'$type':'IntParamValue','value':7}]]}}";

static enum hygate_verdict run_script(struct hygate *hg, struct hygate_packet *packet, void *user)
{
	(void)hg;
	script(packet);
	++*(int *)user;
	return HYGATE_PASS;
}

/* What leaves once a filter has done this to the packet. */
static const char *filtered(const char *name, const char *json, void (*what)(struct hygate_packet *))
{
	static char out[4096];
	int calls = 0;

	script = what;
	hosted_init(&h, 258, NULL);
	inspected_join(&h.it);
	assert_true(hygate_register_filter(h.hg, HYGATE_INBOUND | HYGATE_OUTBOUND, name, run_script, &calls));
	snprintf(out, sizeof out, "%s", inspected_send(&h.it, name, json));
	assert_int_equal(calls, 1);
	hosted_fini(&h);
	return out;
}

static bool set_text(struct hygate_packet *packet, const char *path, const char *to)
{
	return hygate_set_text(packet, path, to, strlen(to));
}

static void read_tree(struct hygate_packet *p)
{
	int64_t number;
	size_t size;
	bool bold;

	assert_string_equal(hygate_packet_name(p), "ServerMessage");
	assert_string_equal(hygate_packet_category(p), "interface");
	assert_int_equal(hygate_packet_direction(p), HYGATE_OUTBOUND);
	assert_string_equal(hygate_get_text(p, "type", NULL), "Chat");
	assert_true(hygate_get_bool(p, "message.bold", &bold) && bold);
	assert_int_equal(hygate_get_count(p, "message.children"), 2);
	assert_memory_equal(hygate_get_text(p, "message.children[1].rawText", &size), "b\0c", 4);
	assert_int_equal(size, 3);
	assert_string_equal(hygate_get_text(p, "message.children[0].rawText", NULL), "a");
	assert_string_equal(hygate_get_text(p, "message.params[name].value", NULL), "Bob");
	assert_string_equal(hygate_get_type(p, "message.params[#1]"), "IntParamValue");
	assert_true(hygate_get_int(p, "message.params[\"#a]b\"].value", &number) && number == 7);
	assert_string_equal(hygate_get_key(p, "message.params", 1), "#a]b");
	assert_string_equal(hygate_get_key(p, "", 1), "message");
	assert_refused(h.hg, hygate_get_key(p, "", 2), "no key at position 2");
	assert_string_equal(hygate_get_json(p, "message.params[name]"),
			    "{\"value\":\"Bob\",\"$type\":\"StringParamValue\"}");
	assert_string_equal(hygate_get_json(p, "message.link"), "null");
}

TEST(paths_reach_into_arrays_maps_and_unions)
{
	filtered("ServerMessage", tree, read_tree);
}

static void read_badly(struct hygate_packet *p)
{
	static const char *const absent[] = { "message.rawText", "message.children[2].rawText",
					      "message.params[nobody].value",
					      "message.messageParams[x].color" };
	static const char *const faulty[][2] = {
		{ "message.rawTxt", "did you mean \"rawText\"" },
		{ "message.children[9].colour", "no field \"colour\"" },
		{ "message.children[-1]", "a number from 0" },
		{ "message.children[0", "] is missing" },
		{ "message.params[\"a]", "\"] is missing" },
		{ "message.children[0]x", "expected . or [" },
		{ "message.", "name is missing" },
		{ "message[0]", "neither an array nor a map" },
	};
	int64_t number;

	for (size_t i = 0; i < HG_COUNT(absent); i++)
		assert_int_equal(hygate_get_kind(p, absent[i]), HYGATE_ABSENT);
	for (size_t i = 0; i < HG_COUNT(faulty); i++)
		assert_refused(h.hg, hygate_get_kind(p, faulty[i][0]), faulty[i][1]);
	assert_refused(h.hg, hygate_get_text(p, "message.rawText", NULL), "message.rawText is absent");
	assert_refused(h.hg, hygate_get_int(p, "message.messageId", &number), "not an integer");
}

TEST(absent_values_differ_from_faulty_paths)
{
	filtered("ServerMessage", tree, read_badly);
}

static void edit_tree(struct hygate_packet *p)
{
	assert_true(set_text(p, "message.params[name].value", "Eve"));
	assert_string_equal(hygate_get_text(p, "message.params[name].value", NULL), "Eve");
	assert_true(set_text(p, "message.children[2].rawText", "appended"));
	assert_true(set_text(p, "message.messageParams[new].color", "#fff"));
	assert_true(hygate_set_int(p, "message.params[#1].value", -2));
	assert_true(
		hygate_set_json(p, "message.params[on]", "{\"$type\":\"BoolParamValue\",\"value\":true}"));
	assert_true(hygate_set_absent(p, "message.messageId"));
	assert_true(hygate_set_bool(p, "message.bold", false));
	assert_int_equal(hygate_packet_verdict(p), HYGATE_EDIT);
}

TEST(edits_are_seen_at_once_and_delivered)
{
	static const char *const parts[] = { "'value':'Eve'", "'rawText':'appended'", "[['new',{",
					     "'value':-2", "['on',{'$type':'BoolParamValue','value':true}]" };
	const char *out = filtered("ServerMessage", tree, edit_tree);

	for (size_t i = 0; i < HG_COUNT(parts); i++)
		assert_contains(out, parts[i]);
	assert_null(strstr(out, "'chat'"));
	assert_null(strstr(out, "'bold':true"));
}

static void edit_badly(struct hygate_packet *p)
{
	assert_refused(h.hg, hygate_set_int(p, "message.messageParams[x].color", 1), "expected a string");
	assert_refused(h.hg, set_text(p, "message.children[3].rawText", "x"), "past the end");
	assert_refused(h.hg, set_text(p, "message.params[x].value", "x"), "holds no member");
	assert_refused(h.hg, set_text(p, "message.rawText", "\xff"), "UTF-8");
	assert_refused(h.hg, set_text(p, "type", "Chatt"), "did you mean \"Chat\"");
	assert_refused(h.hg, hygate_set_int(p, "message.params[#1].value", INT64_MAX), "fits i32");
	assert_refused(h.hg, hygate_set_json(p, "message", "{\"rawText\":\"x\",\"nope\":1}"), "nope");
	assert_refused(h.hg, hygate_set_json(p, "message", "{"), "bad JSON at line 1");
	assert_refused(h.hg, hygate_set_absent(p, "type"), "cannot be null");
	assert_true(hygate_set_absent(p, "message.messageParams[x].color"));
	assert_int_equal(hygate_packet_verdict(p), HYGATE_PASS);
}

TEST(an_edit_that_fails_changes_nothing)
{
	char before[4096];

	snprintf(before, sizeof before, "%s", filtered("ServerMessage", tree, read_tree));
	assert_string_equal(filtered("ServerMessage", tree, edit_badly), before);
}

static void spoil_chat(struct hygate_packet *p)
{
	char big[300] = "";

	memset(big, 'x', sizeof big - 1);
	assert_refused(h.hg, set_text(p, "message", ""), "empty chat line");
	assert_refused(h.hg, hygate_set_absent(p, "message"), "empty chat line");
	assert_refused(h.hg, set_text(p, "message", big), "at most 255 bytes");
	assert_string_equal(hygate_get_json(p, ""), "{\"message\":\"/login ***\"}");
	assert_string_equal(hygate_get_text(p, "message", NULL), "/login ***");
	assert_true(set_text(p, "message", "/login ***"));
}

TEST(chat_is_never_blanked_and_its_json_hides_secret_commands)
{
	assert_string_equal(filtered("ChatMessage", "{'message':'/login hunter2'}", spoil_chat),
			    "ChatMessage {'message':'/login hunter2'}\n");
}

static void edit_beside_password(struct hygate_packet *p)
{
	assert_true(hygate_set_int(p, "access", 1));
	assert_string_equal(hygate_get_text(p, "password", NULL), "***");
	assert_null(strstr(hygate_get_json(p, ""), "hunter2"));
}

TEST(a_password_is_hidden_and_survives_an_edit)
{
	assert_contains(filtered("SetServerAccess", "{'password':'hunter2'}", edit_beside_password),
			"hunter2");
}

static const char *copied_path;

static void write_json_back(struct hygate_packet *p)
{
	assert_refused(h.hg, hygate_set_json(p, copied_path, hygate_get_json(p, copied_path)), "masked");
}

static void write_password_back(struct hygate_packet *p)
{
	assert_true(set_text(p, "password", "***"));
	assert_true(hygate_set_json(p, "password", hygate_get_json(p, "password")));
}

static void write_stars_beside_mask(struct hygate_packet *p)
{
	assert_true(hygate_set_json(p, "message.children[0]", "{\"rawText\":\"****\"}"));
}

TEST(a_mask_that_is_written_back_never_replaces_what_it_hides)
{
	static const char hint[] =
		"{'message':{'children':[{'rawText':'toad'},{'rawText':'Try /login NAME'}]}}";

	copied_path = "";
	assert_contains(filtered("ChatMessage", "{'message':'/login hunter2'}", write_json_back), "hunter2");
	assert_contains(filtered("SetServerAccess", "{'password':'hunter2'}", write_json_back), "hunter2");
	copied_path = "message";
	assert_contains(filtered("ServerMessage", hint, write_json_back), "/login NAME");
	assert_contains(filtered("SetServerAccess", "{'password':'hunter2'}", write_password_back),
			"hunter2");
	assert_contains(filtered("ServerMessage", hint, write_stars_beside_mask), "****");
}

static void edit_protected(struct hygate_packet *p)
{
	assert_true(hygate_packet_is_protected(p));
	assert_refused(h.hg, hygate_set_int(p, "mountedTo", 1), "cannot be edited");
}

static void forge_acknowledgement(struct hygate_packet *p)
{
	double x;

	assert_refused(h.hg, hygate_set_json(p, "teleportAck", "{}"), "cannot make one");
	assert_true(hygate_set_float(p, "absolutePosition.x", 1.5) && hygate_set_float(p, "velocity.y", NAN));
	assert_true(hygate_get_float(p, "velocity.y", &x) && isnan(x));
}

TEST(acknowledgements_are_neither_edited_nor_forged)
{
	filtered("ClientMovement", "{'teleportAck':{}}", edit_protected);
	assert_contains(filtered("ClientMovement", "{}", forge_acknowledgement), "'x':1.5");
}

static void exhaust_bounds(struct hygate_packet *p)
{
	static char megabyte[1 << 20];
	int edits = 0, reads = 0;

	while (hygate_set_text(p, "part", megabyte, sizeof megabyte))
		assert_in_range(++edits, 1, 64);
	assert_contains(hygate_error(h.hg), "64 MiB");
	while (hygate_get_text(p, "part", NULL))
		assert_in_range(++reads, 1, 64);
	assert_contains(hygate_error(h.hg), "64 MiB");
	assert_true(edits > 16 && reads > 16);
	assert_refused(h.hg, hygate_get_json(p, ""), "too much for JSON");
}

TEST(what_one_callback_reads_and_edits_is_bounded)
{
	assert_contains(filtered("AssetPart", "{}", exhaust_bounds), "'part':'0000");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(paths_reach_into_arrays_maps_and_unions),
		cmocka_unit_test(absent_values_differ_from_faulty_paths),
		cmocka_unit_test(edits_are_seen_at_once_and_delivered),
		cmocka_unit_test(an_edit_that_fails_changes_nothing),
		cmocka_unit_test(chat_is_never_blanked_and_its_json_hides_secret_commands),
		cmocka_unit_test(a_password_is_hidden_and_survives_an_edit),
		cmocka_unit_test(a_mask_that_is_written_back_never_replaces_what_it_hides),
		cmocka_unit_test(acknowledgements_are_neither_edited_nor_forged),
		cmocka_unit_test(what_one_callback_reads_and_edits_is_bounded),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
