/* Two processes' views of each other, over one copy of the records. */
#include "gateway/state/mailbox.h"
#include "tests/support/test.h"

TEST(a_process_counts_the_players_of_the_others_until_they_withdraw)
{
	static const uint8_t anns[HG_UUID_BYTES] = { 1 };
	struct hg_records *records = hg_records_new();
	struct hg_peers *east = hg_peers_new(records, "east"), *west = hg_peers_new(records, "west");
	json_t *seats = json_array();
	struct hg_peer found;

	hg_peers_announce(east);
	hg_peer_seat_add(seats, 7, "Ann", anns, "lobby", 1000);
	hg_peer_seat_add(seats, 8, "Bob", NULL, "arena", 2000);
	hg_peers_publish(east, 3, seats);
	hg_peers_tick(west);
	assert_true(hg_peers_is_announced(west));
	assert_int_equal(hg_peers_count(east, NULL, NULL), 0);
	assert_int_equal(hg_peers_count(west, NULL, NULL), 2);
	assert_int_equal(hg_peers_count(west, "lobby", anns), 0);
	assert_int_equal(hg_peers_seated_us(west, anns), 1000);
	assert_true(hg_peers_locate(west, "bob", &found));
	assert_string_equal(found.gateway, "east");
	assert_false(hg_peers_locate(west, "#7", &found));
	hg_peers_withdraw(east);
	assert_int_equal(hg_peers_count(west, NULL, NULL), 0);
	assert_int_equal(hg_peers_seated_us(west, anns), 0);
	hg_peers_free(east);
	hg_peers_free(west);
	hg_records_free(records);
}

TEST(a_letter_reaches_its_process_once_unless_it_is_withdrawn)
{
	struct hg_records *records = hg_records_new();
	struct hg_mailbox *east = hg_mailbox_new(records, "e"), *west = hg_mailbox_new(records, "w");
	char key[HG_LETTER_KEY_BYTES];

	hg_mailbox_send(east, "w", json_integer(1), key);
	hg_mailbox_withdraw(east, key);
	hg_mailbox_send(east, "w", json_integer(2), key);
	assert_null(hg_mailbox_take(east));

	json_t *letter = hg_mailbox_take(west);

	assert_int_equal(json_integer_value(letter), 2);
	assert_null(hg_mailbox_take(west));
	json_decref(letter);
	hg_mailbox_free(east);
	hg_mailbox_free(west);
	hg_records_free(records);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_process_counts_the_players_of_the_others_until_they_withdraw),
		cmocka_unit_test(a_letter_reaches_its_process_once_unless_it_is_withdrawn),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
