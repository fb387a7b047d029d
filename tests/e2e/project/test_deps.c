/* packaging/deps and packaging/ngtcp2, on a made-up system in the scratch folder that has no network and
 * installs nothing. */
#include <unistd.h>

#include "base/alloc.h"
#include "tests/support/process.h"
#include "tests/support/test.h"

/* The scripts get their own list and libraries, and a PATH without apt unless the test adds it. */
#define SYSTEM                                                                                               \
	"TOP=$PWD; cd; rm -rf bin pc out; mkdir bin pc; cp \"$TOP\"/packaging/{deps,ngtcp2} .; "             \
	"grep '^quic ' \"$TOP/packaging/deps.txt\" >deps.txt; "                                              \
	"tools() { for tool; do ln -s \"$(command -v $tool)\" bin; done; }; "                                \
	"library() { printf 'Name: x\\nDescription: x\\nVersion: %%s\\nLibs: -l%%s\\n' $2 $1 >pc/$1.pc; }; " \
	"ngtcp2() { library libngtcp2 $1; library libngtcp2_crypto_gnutls $1; }; "                           \
	"run() { PATH=$PWD/bin PKG_CONFIG_PATH= PKG_CONFIG_LIBDIR=$PWD/pc \"$@\"; }; "                       \
	"tools awk cat dirname flock grep head id mkdir pkg-config rm sed sort tr xargs; "

static struct outcome on_system(const char *script)
{
	static struct child child;
	char *whole = hg_format(SYSTEM "%s", script);

	child_fini(&child);
	child_start_program(&child, "bash", ARGS("-ec", whole), NULL);
	free(whole);

	int status = child_wait(&child);

	return (struct outcome){ status, child_out(&child), child_log(&child) };
}

TEST(each_library_that_is_missing_or_too_old_is_named)
{
	struct outcome outcome = on_system(
		"printf 'g %s\\n' 'old-dev pc:old 1.11' 'same-dev pc:same 1.11' 'new-dev pc:new 1.11' "
		"'gone-dev pc:gone 2' 'any-dev pc:any' >deps.txt; "
		"library old 1.9.1; library same 1.11.0; library new 1.100; library any 0.1; "
		"run ./deps install g");

	assert_int_equal(outcome.status, 1);
	assert_contains(outcome.log,
			":\n  old-dev 1.11 or later (this system has 1.9.1)\n  gone-dev 2 or later\n");
	assert_null(strstr(outcome.log, "any-dev"));
}

TEST(a_library_that_is_still_too_old_after_apt_is_an_error)
{
	struct outcome outcome =
		on_system("ngtcp2 0.12.1; printf '#!/bin/sh\\n' >bin/apt-get; chmod +x bin/apt-get; "
			  "cp bin/apt-get bin/sudo; tools env; run ./deps install quic");

	assert_int_equal(outcome.status, 1);
	assert_contains(outcome.log, "Installing");
	assert_contains(outcome.log, "libngtcp2-dev 1.11 or later (this system has 0.12.1)");
}

TEST(a_system_ngtcp2_that_is_new_enough_is_used_as_it_is)
{
	struct outcome outcome = on_system("ngtcp2 1.11.0; run ./ngtcp2 out; test ! -e out");

	assert_int_equal(outcome.status, 0);
	assert_contains(outcome.out, "QUIC_LIBS := -llibngtcp2 ");
	assert_null(strstr(outcome.out, "QUIC_LICENSE"));
}

TEST(an_old_ngtcp2_is_never_used)
{
	struct outcome outcome = on_system("ngtcp2 1.10.0; run ./ngtcp2 out");

	assert_int_equal(outcome.status, 1);
	assert_string_equal(outcome.out, "");
	assert_contains(outcome.log, "hygate needs ngtcp2 1.11 or later");
	assert_contains(outcome.log, "libngtcp2-crypto-gnutls-dev");
}

#define BUILT(version)                                                                                       \
	"ngtcp2 0.12.1; mkdir out; touch out/{libngtcp2.a,COPYING}; echo " version " >out/version; "         \
	"sed -n 's/^options=//p' ngtcp2 >out/options; "

TEST(an_earlier_build_is_used_again_unless_it_is_too_old_or_has_other_options)
{
	assert_contains(on_system(BUILT("1.22.1") "run ./ngtcp2 out").out, "QUIC_LIBS := out/libngtcp2.a\n");
	assert_int_equal(on_system(BUILT("1.4.0") "run ./ngtcp2 out").status, 1);
	assert_int_equal(on_system(BUILT("1.22.1") "rm out/options; run ./ngtcp2 out").status, 1);
}

TEST(a_mirror_without_signatures_is_refused)
{
	if (access("/usr/share/keyrings/debian-archive-keyring.gpg", R_OK) ||
	    access("/usr/bin/apt-get", X_OK))
		skip();

	/* The made-up system allows unsigned sources, which must not carry over. */
	struct outcome outcome = on_system(
		". /etc/os-release; mkdir -p none mirror/dists/trixie/main/source; "
		"touch mirror/dists/trixie/main/source/Sources; "
		"echo 'Suite: trixie' >mirror/dists/trixie/Release; "
		"echo \"deb file:$PWD/mirror $VERSION_CODENAME main\" >sources.list; "
		"printf 'Dir::%s \"%s\";\\n' Etc::SourceList $PWD/sources.list Etc::SourceParts $PWD/none "
		"State::Lists $PWD/none Cache $PWD/none >apt.conf; "
		"echo 'Acquire::AllowInsecureRepositories \"true\";' >>apt.conf; "
		"tools apt-get; APT_CONFIG=$PWD/apt.conf run ./ngtcp2 out");

	assert_int_equal(outcome.status, 1);
	assert_string_equal(outcome.out, "");
	assert_contains(outcome.log, "is not signed");
	assert_contains(outcome.log, "hygate needs ngtcp2 1.11 or later");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(each_library_that_is_missing_or_too_old_is_named),
		cmocka_unit_test(a_library_that_is_still_too_old_after_apt_is_an_error),
		cmocka_unit_test(a_system_ngtcp2_that_is_new_enough_is_used_as_it_is),
		cmocka_unit_test(an_old_ngtcp2_is_never_used),
		cmocka_unit_test(an_earlier_build_is_used_again_unless_it_is_too_old_or_has_other_options),
		cmocka_unit_test(a_mirror_without_signatures_is_refused),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
