#include <sys/stat.h>

#include "base/file.h"
#include "net/certificate.h"
#include "tests/support/process.h"
#include "tests/support/test.h"

TEST(the_file_is_private_and_kept)
{
	const char *path = scratch_path("kept.pem");
	struct hg_error err;
	struct hg_certificate *made = hg_certificate_open(path, &err),
			      *read = hg_certificate_open(path, &err);
	struct stat status;

	assert_true(made && read);
	assert_true(hg_span_equal(hg_certificate_der(made), hg_certificate_der(read)));
	assert_true(hg_span_equal(hg_certificate_key(made), hg_certificate_key(read)));
	assert_int_equal(stat(path, &status), 0);
	assert_int_equal(status.st_mode & 0777, 0600);
	hg_certificate_free(made);
	hg_certificate_free(read);
}

/* Returns where the key starts. */
static size_t make_file(const char *name, struct hg_buf *pem)
{
	struct hg_error err;

	hg_certificate_free(hg_certificate_open(scratch_path(name), &err));
	assert_true(hg_file_read(scratch_path(name), 1 << 16, pem, &err));
	const char *text = hg_buf_text(pem), *key = strstr(text + 1, "-----BEGIN");

	assert_non_null(key);
	return key - text;
}

static void expect_fault(struct hg_span content, const char *words)
{
	struct hg_error err;

	assert_null(hg_certificate_open(scratch_write_bytes("damaged.pem", content), &err));
	assert_contains(err.text, "damaged.pem");
	assert_contains(err.text, words);
}

TEST(a_damaged_file_is_reported)
{
	struct hg_buf one = { 0 }, other = { 0 };
	size_t key_at = make_file("one.pem", &one), other_key_at = make_file("other.pem", &other);

	expect_fault(hg_span_of(""), "no PEM certificate");
	expect_fault(hg_span(one.p, key_at / 2), "no PEM certificate");
	expect_fault(hg_span(one.p, key_at + 60), "private key");
	one.len = key_at;
	hg_buf_add(&one, hg_span_skip(hg_buf_span(&other), other_key_at));
	expect_fault(hg_buf_span(&one), "not the certificate's");
	hg_buf_fini(&one);
	hg_buf_fini(&other);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(the_file_is_private_and_kept),
		cmocka_unit_test(a_damaged_file_is_reported),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
