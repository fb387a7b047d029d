/* What `hygate sim` refuses. The how-to test has it at work. */
#include "tests/support/process.h"
#include "tests/support/test.h"

#define ADDRESSES "--listen", "127.0.0.1:5520", "--backend", "127.0.0.1:5521"
#define TWO_SERVICES                                                                                         \
	"--set", "auth.session_url=http://127.0.0.1:5522", "--set", "auth.oauth_url=http://127.0.0.1:5522"

static void expect(const char *const *args, int status, const char *message)
{
	struct outcome outcome = run_hygate(args, NULL);

	assert_contains(outcome.log, message);
	assert_int_equal(outcome.status, status);
}

TEST(a_configuration_for_real_use_is_refused)
{
	expect(ARGS("sim", "server"), 1, "gateway.backend is not set");
	expect(ARGS("sim", "server", "--backend", "127.0.0.1:5521"), 1,
	       "gateway.listen is quic://[::]:5520, but");
	expect(ARGS("sim", "server", "--backend", "127.0.0.1:0"), 1, "need a fixed port on loopback");
	expect(ARGS("sim", "server", "arena", ADDRESSES), 1, "has no [backend.arena]");
	expect(ARGS("sim", "server", ADDRESSES, "--set", "backend.arena.url=127.0.0.1:0"), 1,
	       "backend.arena.url is");
	expect(ARGS("sim", "server", ADDRESSES, TWO_SERVICES), 1, "auth.account_url all to");
	expect(ARGS("sim", "server", ADDRESSES, TWO_SERVICES, "--set",
		    "auth.account_url=http://127.0.0.1:5522"),
	       1, "cannot replace a real one");
}

TEST(bad_usage_is_named)
{
	expect(ARGS("sim"), 2, "`player NAME`");
	expect(ARGS("sim", "player"), 2, "`player NAME`");
	expect(ARGS("sim", "player", "Ann Lee"), 2, "a name is up to 16");
	expect(ARGS("sim", "player", "Ann", "--say", "\xff"), 2, "bytes of UTF-8");
	expect(ARGS("sim", "server", "--say", "hi"), 2, "--say for a player");
	expect(ARGS("sim", "server", "--fault", "teleport_ack_mismatch"), 2, "`hygate demo` plants them");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_configuration_for_real_use_is_refused),
		cmocka_unit_test(bad_usage_is_named),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
