#include "tests/support/rig.h"
#include "tests/support/test.h"

TEST(strikes_lead_to_a_mute_and_then_to_a_ban)
{
	struct rig *rig =
		RIG(.rules = "drop CreateUserMarker then strike\n"
			     "after 1 strike in 1m then mute 1h\nafter 2 strikes in 1m then ban 1h\n");
	struct rig_player *ann = rig_join(rig, 258, "Ann");

	rig_send(&ann->client, "CreateUserMarker", "{}");
	rig_send(&ann->client, "ChatMessage", "{'message':'hello'}");
	rig_sync(ann);
	assert_int_equal(rig_count(&ann->server, "ChatMessage"), 0);
	rig_send(&ann->client, "CreateUserMarker", "{}");
	assert_contains(rig_await_reason(ann), "2 strikes");
	assert_contains(rig_await_reason(rig_dial(rig, 258, "Ann")), "banned");
	rig_stop(rig);
}

int main(void)
{
	const struct CMUnitTest tests[] = { cmocka_unit_test(strikes_lead_to_a_mute_and_then_to_a_ban) };

	return cmocka_run_group_tests(tests, NULL, NULL);
}
