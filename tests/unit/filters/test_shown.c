#include <stdio.h>

#include "filters/chat.h"
#include "tests/support/inspected.h"
#include "tests/support/test.h"

static struct inspected it;
static struct hg_buf shown;

static void watch(void *user, const struct hg_packet *packet)
{
	(void)user;
	shown.len = 0;
	hg_buf_add(&shown, hg_packet_shown_bytes(packet));
}

static bool shows(const char *text)
{
	return hg_span_contains(hg_buf_span(&shown), hg_span_of(text));
}

static void begin(void)
{
	inspected_init(&it, 100, NULL);
	inspected_join(&it);
	hg_chain_register(it.chain,
			  &(struct hg_adapter){ .watch = watch, .inbound = true, .outbound = true });
}

static void end(void)
{
	inspected_fini(&it);
	hg_buf_fini(&shown);
}

static void assert_hidden(const char *name, const char *json, const char *kept)
{
	assert_contains(inspected_send(&it, name, json), "hunter2");
	assert_false(shows("hunter2"));
	assert_true(shows(kept));
}

TEST(a_secret_is_relayed_but_not_shown)
{
	begin();
	assert_hidden("ServerMessage", "{'message':{'children':[{'rawText':'No (/login hunter2)'}]}}",
		      "No (/login ***");
	assert_hidden("ChatMessage",
		      "{'message':'/HG  inject Ann ChatMessage {\\'message\\':\\'/l hunter2\\'}'}",
		      "Ann ChatMessage ***");
	assert_hidden("ChatMessage", "{'message':'/hg inject Ann Connect{hunter2}'}", "inject Ann ***");
	assert_hidden("CommandSuggestionsRequest", "{'command':'login hunter2'}", "login ***");
	assert_hidden("ArgValuesRequest", "{'argTypeId':'word','partial':'hunter2'}", "word");
	assert_hidden("CustomPageEvent",
		      "{'type':'Data','data':'{\\'a\\':[{\\'Token\\':\\'hunter2\\'}],\\'b\\':17}'}", "17");
	assert_hidden("CustomPageEvent", "{'type':'Data','data':'password=hunter2'}", "***");
	assert_hidden("ChatMessage", "{'message':'.Login\xe3\x80\x80hunter2'}", ".Login ***");
	assert_hidden("Notification", "{'message':{'rawText':'Wrong: hunter2'}}", "Wrong: ***");
	assert_hidden("ServerDisconnect", "{'reason':{'rawText':'Bad: hunter2'}}", "Bad: ***");
	end();
}

TEST(talk_of_a_login_is_shown)
{
	begin();
	inspected_send(&it, "ServerMessage", "{'message':{'rawText':'login at a.example/login today'}}");
	assert_true(shows("today"));
	end();
}

TEST(audio_and_referral_data_are_not_shown)
{
	begin();
	inspected_send(&it, "ClientReferral", "{'hostTo':{'host':'lobby'},'data':'68756e74'}");
	assert_true(shows("lobby") && !shows("hunt"));
	inspected_send(&it, "VoiceData", "{'opusData':'68756e74'}");
	assert_true(shown.len > 4 && !shows("hunt"));
	end();
}

static bool is_speech(const char *list, const char *line)
{
	return hg_chat_speech(&(struct hg_chat_commands){ .speech = list }, hg_span_of(line)).len;
}

static bool is_secret(const char *list, const char *line)
{
	return hg_chat_secret(&(struct hg_chat_commands){ .secret = list }, hg_span_of(line)).len;
}

TEST(a_list_names_subcommands_and_adds_to_the_default)
{
	assert_true(is_speech("yell, /crew talk", "/Crew  TALK hi"));
	assert_false(is_speech("yell, crew talk", "/crew talkative on"));
	assert_false(is_speech("yell, crew talk", "/say hi"));
	assert_true(is_speech("+crew talk", "/say hi"));
	assert_false(is_speech("+crew talk", "/talk hi"));
	assert_true(is_secret("+account key", "/login x"));
	assert_true(is_secret("+account key", "/account key x"));
	assert_false(is_secret("+account key", "/account info x"));
}

TEST(spaces_separate_the_entries_of_a_plain_list)
{
	assert_true(is_speech("say yell", "/yell hi"));
	assert_true(is_secret("code key, door", "/code x"));
	assert_true(is_secret("code key, door", "/key x"));
}

TEST(a_password_is_hidden_in_any_packet_that_the_server_copies_it_into)
{
	begin();
	inspected_send(&it, "ChatMessage", "{'message':'/login hunter2'}");
	assert_hidden("CustomPage", "{'key':'menu','commands':[{'data':'Wrong: hunter2'}]}", "Wrong: ***");
	assert_hidden("EntityUpdates",
		      "{'updates':[{'updates':[{'$type':'NameplateUpdate','text':'I am hunter2'}]}]}",
		      "I am ***");
	inspected_send(&it, "CustomPage", "{'commands':[{'data':'Type /login first'}]}");
	assert_true(shows("/login first"));
	end();

	begin();
	inspected_send(&it, "CustomPageEvent",
		       "{'type':'Data','data':'{\\'@Password\\':\\'a\\\\\\\\hunter2\\'}'}");
	assert_hidden("CustomPage", "{'commands':[{'data':'{\\'0\\':\\'a\\\\\\\\hunter2\\'}'}]}", "***");
	end();
}

TEST(each_of_the_latest_passwords_is_remembered_however_short)
{
	char line[64];

	begin();
	inspected_send(&it, "ChatMessage", "{'message':'/login hunter2'}");
	for (int i = 0; i < 14; i++) {
		snprintf(line, sizeof line, "{'message':'/login wrong%c'}", 'a' + i);
		inspected_send(&it, "ChatMessage", line);
	}
	inspected_send(&it, "ChatMessage", "{'message':'/login zq'}");
	assert_hidden("CustomPage", "{'key':'Not login hunter2'}", "Not login ***");
	inspected_send(&it, "CustomPage", "{'key':'Not login zq'}");
	assert_true(shows("Not login ***") && !shows("zq"));
	end();
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_secret_is_relayed_but_not_shown),
		cmocka_unit_test(talk_of_a_login_is_shown),
		cmocka_unit_test(audio_and_referral_data_are_not_shown),
		cmocka_unit_test(a_list_names_subcommands_and_adds_to_the_default),
		cmocka_unit_test(spaces_separate_the_entries_of_a_plain_list),
		cmocka_unit_test(a_password_is_hidden_in_any_packet_that_the_server_copies_it_into),
		cmocka_unit_test(each_of_the_latest_passwords_is_remembered_however_short),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
