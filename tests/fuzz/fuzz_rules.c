/* Rules files. The first piece is parsed and bound. Then the rules judge packets of the types that they
 * name, made from the choices in the other pieces. */
#include "filters/rules/rules.h"
#include "filters/tracker.h"
#include "filters/words/words.h"
#include "tests/fuzz/fuzz.h"
#include "tests/fuzz/values.h"
#include "tests/support/inspected.h"

enum { NAMED_TYPES = 4, USED_PIECES = 6 };

char *__wrap_hg_path_typed(const char *file, const char *path, struct hg_error *err);

/* The linker sends the rules here, so that no path of the fuzzer's making is ever opened. */
char *__wrap_hg_path_typed(const char *file, const char *path, struct hg_error *err)
{
	(void)file;
	if (strstr(path, ".txt"))
		return strdup("docs/examples/rude-words.txt");
	if (strstr(path, ".rules"))
		return strdup("docs/examples/family.rules");
	hg_error_set(err, "cannot read %s", path);
	return NULL;
}

/* Whatever a rule makes of a packet must decode. */
static void deliver(void *user, const struct hg_packet *packet)
{
	struct hg_span payload, body = hg_span_skip(packet->out, HG_FRAME_HEADER_BYTES);
	struct hg_view view;
	struct hg_error err;

	(void)user;
	if (hg_span_equal(packet->out, packet->frame) && !packet->injected)
		return;
	if (hg_codec_inflate(fuzz_codec(), packet->type, body, HG_SERVER_PAYLOAD_BYTES, &payload, &err) ||
	    hg_codec_check(fuzz_codec(), packet->type->type, payload, &view, &err))
		fail_msg("%s: %s", packet->type->name, err.text);
}

static void kick(void *user, const char *reason, const char *cause)
{
	(void)user, (void)reason;
	assert_true(cause[0]);
}

static void send_chosen(struct hg_conn *conn, const struct hg_packet_type *type, struct hg_span choices)
{
	struct hg_buf frame = { 0 };
	struct hg_span payload;
	struct hg_error err;

	if (fuzz_payload(&choices, type->type, &payload) &&
	    hg_codec_frame(fuzz_codec(), type, payload, &frame, &err))
		hg_conn_feed(conn, type->travels[HG_INBOUND] ? HG_INBOUND : HG_OUTBOUND, 0,
			     hg_buf_span(&frame), HG_MAX(conn->now_us, FUZZ_START_US) + 300000);
	hg_buf_fini(&frame);
}

static void play(struct hg_conn *conn, const char *text, const struct hg_span *pieces, size_t count)
{
	const struct hg_schema *schema = conn->schema;
	const struct hg_packet_type *types[NAMED_TYPES] = { hg_schema_packet_named(schema,
										   "ClientMovement") };
	size_t type_count = 1;

	for (size_t i = 0; i < schema->packet_count && type_count < NAMED_TYPES; i++)
		if (strstr(text, schema->packets[i].name))
			types[type_count++] = &schema->packets[i];
	send_chosen(conn, hg_schema_packet_named(schema, "SetClientId"), hg_span_of("\1"));
	for (size_t i = 0; i < HG_MIN(count, USED_PIECES); i++)
		for (size_t j = 0; j < type_count; j++)
			send_chosen(conn, types[j], pieces[i]);
}

static void enforce(const struct hg_rules *rules, const struct hg_catalog *catalog, struct hg_span *pieces,
		    size_t count)
{
	static const struct hg_sink sink = { .deliver = deliver, .kick = kick };
	struct hg_inspector *inspector = hg_inspector_new(
		&(struct hg_inspector_options){ .catalog = catalog,
						.zstd_level = 1,
						.commands = { HG_SPEECH_COMMANDS, HG_SECRET_COMMANDS } });
	struct hg_shadow_limits limits = HG_SHADOW_LIMITS_DEFAULT;
	struct hg_tracker *tracker =
		hg_rules_need_store(rules) ? hg_tracker_new(inspector, &limits, NULL, NULL) : NULL;
	struct hg_enforcer *enforcer = hg_enforcer_new(inspector);
	struct hg_conn *conn = hg_conn_new(inspector, 1, "192.0.2.1", &sink, NULL);

	hg_enforcer_use(enforcer, rules);
	hg_conn_assume(conn, catalog->schemas[0]);
	play(conn, fuzz_text(pieces[0]), pieces + 1, count - 1);
	hg_conn_free(conn);
	hg_enforcer_free(enforcer);
	hg_tracker_free(tracker);
	hg_inspector_free(inspector);
}

void fuzz_run(struct hg_span *pieces, size_t count)
{
	/* Binding takes most of the time, so most inputs get the newest build alone. */
	const struct hg_catalog *all = test_catalog();
	size_t builds = count % 4 ? 1 : all->count;
	struct hg_catalog catalog = { .schemas = all->schemas + all->count - builds, .count = builds };
	struct hg_problems problems = { 0 };
	struct hg_rules *rules = hg_rules_parse(pieces[0], "fuzz.rules", &catalog, &problems);

	assert_true(!rules == !!problems.count);
	if (hg_rules_count(rules))
		enforce(rules, &catalog, pieces, count);
	hg_rules_free(rules);
	hg_problems_fini(&problems);
}

static void seed_packets(void)
{
	seed_next_piece();
	seed_text("\1\x1f/say darn it, discord.gg/example");
	seed_next_piece();
	seed_noise(60);
	seed_end();
}

static void seed_block(struct hg_span text)
{
	seed_bytes(text);
	seed_packets();
}

/* The manual's tables name every variable and keyword. */
static void seed_phrase(struct hg_span text)
{
	static const char *const tests[] = { "", "== 1", "== '192.0.2.0/24'", "in ['::1', 2]" };

	for (size_t i = 0; i < HG_COUNT(tests) && text.len && text.len <= 40; i++) {
		seed_text("log ClientMovement if %.*s %s\n", HG_SPAN_ARG(text), tests[i]);
		seed_packets();
	}
}

static void seed_field(const struct hg_packet_type *type, const struct hg_field *field)
{
	static const char *const tests[] = { "> 1", "in [1, 'a']", "~ '^a+'", "has ['darn']",
					     "contains 'a'" };
	static size_t turn;
	const char *value = field->type->kind == HG_TEXT ? "'a'" : field->null_bit >= 0 ? "null" : "1";

	if (++turn % 3 == 0)
		seed_text("set %s.%s = %s\n", type->name, field->name, value);
	else if (turn % 3 == 1)
		seed_text("drop %s if not (%s %s or %s) reply 'No.'\n", type->name, field->name,
			  tests[turn % HG_COUNT(tests)], field->name);
	else
		seed_text("censor %s.%s with ['darn'] except ['darnit']\n", type->name, field->name);
	seed_packets();
}

void fuzz_make_seeds(void)
{
	static const char *const examples[] = { "docs/examples/family.rules", "docs/examples/strict.rules",
						"docs/examples/raid.rules",
						"docs/examples/flood-control.rules",
						"docs/examples/no-advertising.rules" };
	const struct hg_schema *schema = hg_catalog_newest(test_catalog());

	for (size_t i = 0; i < HG_COUNT(examples); i++) {
		seed_file(examples[i]);
		seed_packets();
	}
	seed_each_quoted("docs/moderate/rules.md", "```", seed_block);
	seed_each_quoted("docs/moderate/rules.md", "`", seed_phrase);
	for (size_t i = 0; i < schema->packet_count; i++)
		for (size_t j = 0; j < schema->packets[i].type->field_count; j++)
			seed_field(&schema->packets[i], &schema->packets[i].type->fields[j]);
}
