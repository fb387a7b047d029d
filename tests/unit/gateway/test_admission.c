/* How many handshakes and connections an address gets. The addresses are only keys: nothing is sent. */
#include "gateway/session/roster.h"
#include "net/handshake_limiter.h"
#include "tests/support/test.h"

static union hg_address address(uint32_t ip)
{
	return (union hg_address){ .v4 = { .sin_family = AF_INET, .sin_addr = { htonl(ip) } } };
}

static void assert_caps(uint32_t stride, size_t unproven, size_t most)
{
	struct hg_handshake_limiter *limiter = hg_handshake_limiter_new();
	struct hg_address_bucket *buckets[1024];
	union hg_address peer = address(1);

	for (size_t i = 0; i < most; i++) {
		peer = address(1 + i * stride);
		assert_int_equal(hg_handshake_limiter_judge(limiter, &peer),
				 i < unproven ? HG_ADMIT : HG_ADMIT_IF_PROVEN);
		buckets[i] = hg_handshake_limiter_enter(limiter, &peer);
	}
	assert_int_equal(hg_handshake_limiter_judge(limiter, &peer), HG_ADMIT_NONE);
	for (size_t i = 0; i < most; i++)
		hg_handshake_limiter_leave(limiter, buckets[i]);
	assert_int_equal(hg_handshake_limiter_judge(limiter, &peer), HG_ADMIT);
	hg_handshake_limiter_free(limiter);
}

TEST(handshakes_bring_on_retry_and_then_refusal)
{
	assert_caps(1, 256, 1024);
	assert_caps(0, 32, 128);
}

enum { CROWD = 1000 };

static size_t admitted(uint32_t ip, int64_t setting)
{
	static struct hg_seat seats[CROWD];
	struct hg_config config;
	union hg_address peer = address(ip);
	struct hg_error err;
	size_t count = 0;

	hg_config_init(&config);
	config.auth_mode = HG_AUTH_NONE;
	config.max_connections_per_address = setting;

	struct hg_roster *roster = hg_roster_new();

	for (size_t i = 0; i < CROWD; i++)
		count += hg_roster_enter(roster, &config, &seats[i], &peer, &(struct hg_seat){ 0 }, &err);
	for (size_t i = 0; i < CROWD; i++)
		hg_roster_leave(roster, &seats[i]);
	hg_roster_free(roster);
	hg_config_fini(&config);
	return count;
}

TEST(an_address_gets_a_school_of_connections_and_loopback_any_number)
{
	const uint32_t documentation = 0xc0000201;

	assert_int_equal(admitted(documentation, -1), 256);
	assert_int_equal(admitted(documentation, 0), CROWD);
	assert_int_equal(admitted(INADDR_LOOPBACK, -1), CROWD);
	assert_int_equal(admitted(INADDR_LOOPBACK, 3), 3);
}

TEST(a_connection_that_moves_counts_toward_its_new_address)
{
	struct hg_seat ann = { 0 }, bob = { 0 }, cat = { 0 }, evicted;
	union hg_address here = address(0xc0000201), there = address(0xc0000202);
	struct hg_config config;
	struct hg_error err;

	hg_config_init(&config);
	config.max_connections_per_address = 1;

	struct hg_roster *roster = hg_roster_new();

	assert_true(hg_roster_enter(roster, &config, &ann, &here, &evicted, &err));
	assert_true(hg_roster_move(roster, &config, &ann, &there, &err));
	assert_true(hg_roster_enter(roster, &config, &bob, &here, &evicted, &err));
	assert_false(hg_roster_enter(roster, &config, &cat, &there, &evicted, &err));
	assert_false(hg_roster_move(roster, &config, &bob, &there, &err));
	assert_contains(err.text, "gateway.max_connections_per_address");
	hg_roster_leave(roster, &ann);
	hg_roster_leave(roster, &bob);
	hg_roster_free(roster);
	hg_config_fini(&config);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_connection_that_moves_counts_toward_its_new_address),
		cmocka_unit_test(handshakes_bring_on_retry_and_then_refusal),
		cmocka_unit_test(an_address_gets_a_school_of_connections_and_loopback_any_number),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
