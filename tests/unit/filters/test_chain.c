#include "tests/support/inspected.h"
#include "tests/support/test.h"

static struct inspected it;
static struct hg_buf calls;

static void begin(int32_t build)
{
	inspected_init(&it, build, NULL);
	inspected_join(&it);
}

static void end(const char *expected_calls)
{
	assert_string_equal(hg_buf_text(&calls), expected_calls);
	hg_buf_fini(&calls);
	inspected_fini(&it);
}

static struct hg_registration *add_filter(enum hg_verdict (*filter)(void *, struct hg_packet *), void *user)
{
	struct hg_adapter adapter = { .filter = filter, .inbound = true, .outbound = true, .user = user };

	return hg_chain_register(it.chain, &adapter);
}

static void add_watcher(void (*watch)(void *, const struct hg_packet *))
{
	hg_chain_register(it.chain,
			  &(struct hg_adapter){ .watch = watch, .inbound = true, .outbound = true });
}

static const char *say(void)
{
	return inspected_send(&it, "ChatMessage", "{'message':'hi'}");
}

static enum hg_verdict note(void *user, struct hg_packet *packet)
{
	hg_buf_printf(&calls, "%s(%.*s) ", (char *)user,
		      HG_SPAN_ARG(hg_view_bytes(hg_view_get(packet->view, "message"))));
	return HG_PASS;
}

static enum hg_verdict drop(void *user, struct hg_packet *packet)
{
	(void)user, (void)packet;
	return HG_DROP;
}

static enum hg_verdict rewrite(void *user, struct hg_packet *packet)
{
	hg_value_set_text(hg_value_get(hg_packet_edit(packet), "message"), user);
	hg_value_set_int(hg_value_get(hg_packet_edit(packet), "mountedTo"), 5);
	return HG_PASS;
}

static void watch(void *user, const struct hg_packet *packet)
{
	(void)user;
	hg_buf_printf(&calls, "%s%s=%c ", packet->injected ? "+" : "", packet->type->name,
		      "pedk"[packet->verdict]);
}

TEST(filters_run_in_order_until_one_drops_and_watchers_see_the_verdict)
{
	begin(258);
	add_watcher(watch);
	add_filter(note, "first");
	add_filter(drop, NULL);
	add_filter(note, "third");
	assert_string_equal(say(), "");
	end("first(hi) ChatMessage=d ");
}

TEST(an_edit_reaches_the_next_filter_and_the_peer)
{
	begin(20);
	add_filter(rewrite, "hello there");
	add_filter(note, "next");
	add_watcher(watch);
	assert_string_equal(say(), "ChatMessage {'message':'hello there'}\n");
	end("next(hello there) ChatMessage=e ");
}

TEST(an_edit_that_blanks_a_chat_line_drops_it)
{
	begin(258);
	add_filter(rewrite, "");
	assert_string_equal(say(), "");
	end("");
}

TEST(what_the_connection_depends_on_is_neither_dropped_nor_edited)
{
	begin(258);
	add_filter(rewrite, "");
	assert_contains(inspected_send(&it, "ClientMovement", "{}"), "'mountedTo':5");
	add_filter(drop, NULL);
	assert_string_equal(inspected_send(&it, "ClientMovement", "{}"), "");
	assert_contains(inspected_send(&it, "ClientMovement", "{'teleportAck':{}}"), "'mountedTo':0");
	assert_contains(inspected_send(&it, "CustomPageEvent", "{'type':'Acknowledge'}"), "CustomPageEvent");
	assert_contains(inspected_send(&it, "Ping", "{}"), "Ping");
	end("");
}

static bool only_chat(void *user, const struct hg_schema *schema, const struct hg_packet_type *type,
		      enum hg_dir dir)
{
	(void)user, (void)schema, (void)dir;
	hg_buf_printf(&calls, "asked ");
	return type->role == HG_ROLE_CHAT_MESSAGE;
}

TEST(a_type_that_is_not_wanted_costs_no_call)
{
	begin(51);
	hg_chain_register(
		it.chain,
		&(struct hg_adapter){ .filter = note, .inbound = true, .wants = only_chat, .user = "f" });
	inspected_send(&it, "ClientMovement", "{}");
	inspected_send(&it, "ClientMovement", "{}");
	inspected_send(&it, "ServerMessage", "{}");
	say();
	say();
	end("asked asked f(hi) f(hi) ");
}

TEST(an_adapter_for_players_misses_the_login)
{
	inspected_init(&it, 258, NULL);
	hg_chain_register(it.chain,
			  &(struct hg_adapter){ .watch = watch, .inbound = true, .players_only = true });
	inspected_join(&it);
	say();
	assert_string_equal(it.conn->name, "Alice");
	end("ChatMessage=p ");
}

static enum hg_verdict reshuffle(void *user, struct hg_packet *packet)
{
	struct hg_registration **both = user;

	(void)packet;
	hg_chain_deregister(it.chain, both[0]);
	hg_chain_deregister(it.chain, both[1]);
	add_filter(note, "new");
	return HG_PASS;
}

TEST(adapters_may_come_and_go_inside_a_call)
{
	struct hg_registration *both[2];

	begin(258);
	both[0] = add_filter(reshuffle, both);
	both[1] = add_filter(note, "old");
	assert_contains(say(), "ChatMessage");
	assert_string_equal(hg_buf_text(&calls), "");
	say();
	end("new(hi) ");
}

static enum hg_verdict answer(void *user, struct hg_packet *packet)
{
	const struct hg_packet_type *chat = packet->conn->schema->by_role[HG_ROLE_CHAT_MESSAGE];
	struct hg_arena arena = { 0 };
	struct hg_value *line = hg_value_new(&arena, chat->type);
	struct hg_error err;

	hg_value_set_text(hg_value_get(line, "message"), user);
	assert_false(hg_conn_send(packet->conn, HG_OUTBOUND, chat, line, &err));
	assert_true(hg_conn_send(packet->conn, HG_INBOUND, chat, line, &err));
	hg_conn_tell(packet->conn, "noted");
	hg_arena_fini(&arena);
	return HG_PASS;
}

TEST(a_filter_writes_to_either_side_after_the_packet_and_past_the_filters)
{
	begin(100);
	add_filter(answer, "extra");
	add_watcher(watch);
	assert_contains(say(),
			"ChatMessage {'message':'hi'}\nChatMessage {'message':'extra'}\nServerMessage");
	end("ChatMessage=p +ChatMessage=p +ServerMessage=p ");
}

static void echo(void *user, const struct hg_packet *packet)
{
	(void)user;
	hg_buf_printf(&calls, ".");
	hg_conn_tell(packet->conn, "again");
}

TEST(a_watcher_that_answers_its_own_packets_comes_to_an_end)
{
	begin(258);
	add_watcher(echo);
	say();
	end(".....");
}

static enum hg_verdict kick(void *user, struct hg_packet *packet)
{
	hg_conn_kick(packet->conn, user, "a test");
	return HG_PASS;
}

TEST(a_kick_stops_the_packet_and_all_after_it)
{
	static const int32_t builds[] = { 20, 258 };

	for (size_t i = 0; i < HG_COUNT(builds); i++) {
		begin(builds[i]);
		add_filter(kick, "Play fair.");
		add_filter(note, "later");
		assert_contains(say(), "'Play fair.'");
		assert_string_equal(it.kick_reason, "Play fair.");
		assert_string_equal(say(), "");
		assert_int_equal(it.out[HG_INBOUND].len, 0);
		end("");
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(filters_run_in_order_until_one_drops_and_watchers_see_the_verdict),
		cmocka_unit_test(an_edit_reaches_the_next_filter_and_the_peer),
		cmocka_unit_test(an_edit_that_blanks_a_chat_line_drops_it),
		cmocka_unit_test(what_the_connection_depends_on_is_neither_dropped_nor_edited),
		cmocka_unit_test(a_type_that_is_not_wanted_costs_no_call),
		cmocka_unit_test(an_adapter_for_players_misses_the_login),
		cmocka_unit_test(adapters_may_come_and_go_inside_a_call),
		cmocka_unit_test(a_filter_writes_to_either_side_after_the_packet_and_past_the_filters),
		cmocka_unit_test(a_watcher_that_answers_its_own_packets_comes_to_an_end),
		cmocka_unit_test(a_kick_stops_the_packet_and_all_after_it),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
