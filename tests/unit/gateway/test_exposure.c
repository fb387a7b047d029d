#include <uv.h>

#include "gateway/backends/exposure.h"
#include "tests/support/test.h"

static bool is_remote(const char *ip)
{
	union hg_address address;

	assert_true(!uv_ip4_addr(ip, 5520, &address.v4) || !uv_ip6_addr(ip, 5520, &address.v6));
	return hg_exposure_is_remote(&address);
}

TEST(only_a_public_address_of_another_machine_is_remote)
{
	static const char *const near[] = { "127.0.0.1",   "::1",        "10.0.0.7", "172.31.0.1",
					    "192.168.1.2", "100.64.0.1", "fd00::1",  "::ffff:10.0.0.7" };
	static const char *const far[] = { "203.0.113.7", "172.32.0.1", "100.128.0.1", "2001:db8::7",
					   "::ffff:203.0.113.7" };

	for (size_t i = 0; i < HG_COUNT(near); i++)
		assert_false(is_remote(near[i]));
	for (size_t i = 0; i < HG_COUNT(far); i++)
		assert_true(is_remote(far[i]));
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(only_a_public_address_of_another_machine_is_remote),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
