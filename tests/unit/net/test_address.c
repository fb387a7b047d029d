#include "net/address.h"
#include "tests/support/test.h"

TEST(urls_are_completed_with_defaults)
{
	static const char *const cases[][2] = {
		{ "example.org", "quic://example.org:5520" },
		{ "TCP://127.0.0.1:0", "tcp://127.0.0.1:0" },
		{ "tls://[::1]:65535", "tls://[::1]:65535" },
		{ "[fe80::1%eth0]", "quic://[fe80::1%eth0]:5520" },
	};
	char text[HG_URL_TEXT_BYTES];
	struct hg_error err;
	struct hg_url url;

	for (size_t i = 0; i < HG_COUNT(cases); i++) {
		assert_true(hg_url_parse(cases[i][0], &url, &err));
		assert_string_equal(hg_url_format(&url, text), cases[i][1]);
	}
}

TEST(a_bad_url_names_itself_and_its_fault)
{
	static const char *const cases[][2] = {
		{ "udp://host", "quic://" },
		{ "::1:5520", "brackets" },
		{ "[::1", "\"]\"" },
		{ "[host]", "IPv6" },
		{ ":5520", "host is missing" },
		{ "5520", "HOST:PORT" },
		{ "host:65536", "port" },
		{ "host:", "port" },
		{ "a b", "host name" },
	};
	struct hg_error err;
	struct hg_url url;

	for (size_t i = 0; i < HG_COUNT(cases); i++) {
		assert_false(hg_url_parse(cases[i][0], &url, &err));
		assert_contains(err.text, cases[i][0]);
		assert_contains(err.text, cases[i][1]);
	}
}

static union hg_address address_of(const char *text)
{
	union hg_address address;
	struct hg_error err;
	struct hg_url url;

	assert_true(hg_url_parse(text, &url, &err) && hg_url_resolve(&url, &address, &err));
	return address;
}

TEST(a_mapped_address_counts_as_ipv4)
{
	union hg_address mapped = address_of("[::ffff:127.0.0.9]:7"), plain = address_of("127.0.0.9:7");
	union hg_address any = address_of("[::]");
	char ip[INET6_ADDRSTRLEN];

	assert_string_equal(hg_address_ip(&mapped, ip), "127.0.0.9");
	assert_true(hg_address_is_loopback(&mapped));
	assert_true(hg_address_equal(&mapped, &plain));
	assert_int_equal(hg_address_port(&mapped), 7);
	assert_false(hg_address_is_loopback(&any));
}

TEST(an_ipv6_bucket_is_a_64)
{
	union hg_address a = address_of("[2001:db8::1]"), b = address_of("[2001:db8::2]");
	union hg_address c = address_of("[2001:db8:0:1::1]");

	assert_true(hg_span_equal(hg_address_bucket_key(&a), hg_address_bucket_key(&b)));
	assert_false(hg_span_equal(hg_address_bucket_key(&a), hg_address_bucket_key(&c)));
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(urls_are_completed_with_defaults),
		cmocka_unit_test(a_bad_url_names_itself_and_its_fault),
		cmocka_unit_test(a_mapped_address_counts_as_ipv4),
		cmocka_unit_test(an_ipv6_bucket_is_a_64),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
