/* What `make install` leaves, and how the program behaves as a service. */
#include <signal.h>
#include <stdio.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

#include "base/alloc.h"
#include "base/version.h"
#include "gateway/config/config.h"
#include "tests/support/process.h"
#include "tests/support/test.h"

/* The build is finished, and other tests are using it: -o keeps make from touching it. */
#define MAKE                                                                                                 \
	"B=${HYGATE%/*}; MAKEFLAGS= make -s -C \"$TOP\" B=$B -o $B/libraries.mk -o $B/hygate "               \
	"-o $B/completions/generate PREFIX=/opt/hg "
#define GATEWAY                                                                                              \
	"[auth]\nmode = none\n[gateway]\nlisten = quic://127.0.0.1:0\nbackend = "                            \
	"quic://127.0.0.1:9\nworkers = 1\n"

/* Runs in the scratch folder, with the installed program on the PATH, and must succeed. */
static const char *shell(const char *script)
{
	static struct child child;
	char *whole = hg_format("TOP=$PWD; cd; P=$PWD/stage/opt/hg; PATH=$P/bin:$PATH; %s", script);

	child_fini(&child);
	child_start_program(&child, "bash", ARGS("-ec", whole), NULL);
	free(whole);
	if (child_wait(&child))
		fail_msg("%s\n%s%s", script, child_out(&child), child_log(&child));
	return child_out(&child);
}

static int install(void **state)
{
	(void)state;
	shell(MAKE "install DESTDIR=$PWD/stage");
	return 0;
}

TEST(the_version_names_the_release_the_builds_and_the_libraries)
{
	assert_string_equal(shell("$P/bin/hygate --version | sed -n 1p"), "hygate " HG_VERSION "\n");
	assert_contains(shell("hygate --version"), "\n  258 ");
	assert_string_equal(shell("hygate --version | grep -cE '^  (ngtcp2|OpenSSL|Lua) +[0-9]+[.][0-9.]+$'"),
			    "3\n");
}

TEST(the_installed_examples_build_and_load)
{
	assert_contains(shell("export PKG_CONFIG_PATH=$P/share/pkgconfig PKG_CONFIG_SYSROOT_DIR=$PWD/stage; "
			      "E=$P/share/doc/hygate/examples; "
			      "cc -shared -fPIC $(pkg-config --cflags hygate) -o welcome.so $E/welcome.c; "
			      "hygate check -c stage/etc/hygate/hygate.conf --state-dir none --auth none "
			      "--listen quic://127.0.0.1:0 --plugin ./welcome.so --plugin $E/manners.lua; "
			      "sed 's/^#\\([a-z]\\|  \\)/\\1/' stage/etc/hygate/hygate.rules >starter.rules; "
			      "hygate read $E/captures/quic-258.pcapng --rules starter.rules -Y ChatMessage"),
			"ChatMessage");
	shell("ls $P/share/{hygate/lua/hygate.lua,man/man1/hygate.1,man/man5/hygate.{conf,rules}.5}; "
	      "grep -q '^ExecStart=/opt/hg/bin/hygate run' $P/lib/systemd/system/hygate.service");
}

TEST(the_licence_of_ngtcp2_is_installed_if_its_code_is)
{
	shell("L=$P/share/doc/hygate/LICENSE.ngtcp2; ldd $P/bin/hygate >linked; "
	      "if grep -q libngtcp2 linked; then test ! -e $L; else grep -q 'ngtcp2 contributors' $L; fi");
}

static void assert_shows_default(const char *file, const struct hg_config_key *key)
{
	const char *name = strchr(key->name, '.') + 1;
	const char *initial = key->initial ? key->initial : key->value ? "" : "false";
	char *head = hg_format("\n[%.*s]\n", (int)(name - 1 - key->name), key->name);
	char *shown = hg_format("\n#%s =%s%s\n", name, initial[0] ? " " : "", initial);
	char *set = hg_format("\n%s = ", name);
	const char *start = strstr(file, head);

	assert_non_null(start);

	const char *end = strstr(start + 1, "\n[");
	size_t len = end ? (size_t)(end + 1 - start) : strlen(start);

	if (!memmem(start, len, shown, strlen(shown)) &&
	    (initial[0] || !memmem(start, len, set, strlen(set))))
		fail_msg("packaging/service/hygate.conf lacks, under%sthe line%s", head, shown);
	free(head);
	free(shown);
	free(set);
}

TEST(the_default_configuration_has_every_key_with_its_default)
{
	const char *file = shell("cat stage/etc/hygate/hygate.conf");
	long count = 0;

	for (; hg_config_keys[count].name; count++)
		assert_shows_default(file, &hg_config_keys[count]);
	assert_int_equal(strtol(shell("grep -cE '^#?[a-z_0-9]+ =' stage/etc/hygate/hygate.conf"), NULL, 10),
			 count);
}

TEST(bash_completes_commands_verbs_flags_and_values)
{
	assert_string_equal(
		shell(". $P/share/bash-completion/completions/hygate; compopt() { :; }; "
		      "try() { COMP_WORDS=(hygate \"$@\"); COMP_CWORD=$#; _hygate; echo ${COMPREPLY[*]}; }; "
		      "try sch; try schema di; try ctl --json rec; try ctl record st; try ctl kick st; "
		      "try run --back; try run --auth ''; try check --set log.f"),
		"schema\ndiff dissector\nrecord\nstart stop\n\n--backend\nhytale none\nlog.format=\n");
}

TEST(the_operators_files_outlast_install_and_uninstall)
{
	assert_string_equal(shell("mkdir -p again/etc/hygate; echo mine >again/etc/hygate/hygate.conf; "
				  "for verb in install uninstall; do " MAKE
				  "$verb DESTDIR=$PWD/again >&2; done; "
				  "find again -type f | sort; cat again/etc/hygate/hygate.conf"),
			    "again/etc/hygate/hygate.conf\nagain/etc/hygate/hygate.rules\nmine\n");
}

TEST(the_package_brings_samples_once_and_leaves_them_alone_until_a_purge)
{
	assert_string_equal(
		shell("export DPKG_ROOT=$PWD/root; D=$TOP/packaging/debian; E=root/etc/hygate; "
		      "mkdir -p $E root/usr/share/hygate tools; PATH=$PWD/tools:$PATH; "
		      "for tool in sysusers tmpfiles; do ln -s /bin/true tools/systemd-$tool; done; "
		      "cp stage/etc/hygate/* root/usr/share/hygate; sh $D/postinst configure; ls $E; "
		      "echo mine >$E/hygate.conf; rm $E/hygate.rules; sh $D/postinst configure 0.1.0; "
		      "sh $D/postrm remove; cat $E/*; sh $D/postrm purge; ls root/etc"),
		"hygate.conf\nhygate.rules\nmine\n");
}

/* Starts the installed program as systemd would, and returns the socket that it notifies. */
static int start_service(struct child *service, const char *config)
{
	struct sockaddr_un address = { .sun_family = AF_UNIX };
	struct timeval patience = { .tv_sec = 30 };
	int fd = socket(AF_UNIX, SOCK_DGRAM | SOCK_CLOEXEC, 0);

	assert_true(fd >= 0);
	snprintf(address.sun_path, sizeof address.sun_path, "%s", scratch_path("notify"));
	assert_int_equal(bind(fd, (struct sockaddr *)&address, sizeof address), 0);
	setsockopt(fd, SOL_SOCKET, SO_RCVTIMEO, &patience, sizeof patience);
	setenv("NOTIFY_SOCKET", address.sun_path, 1);
	child_start_program(service, scratch_path("stage/opt/hg/bin/hygate"), ARGS("run", "-c", config),
			    NULL);
	unsetenv("NOTIFY_SOCKET");
	return fd;
}

static const char *notice(int fd)
{
	static char text[4096];
	ssize_t len = recv(fd, text, sizeof text - 1, 0);

	assert_true(len > 0);
	text[len] = 0;
	return text;
}

TEST(the_service_is_found_and_tells_of_its_start_its_reloads_and_its_stop)
{
	const char *config =
		scratch_write("etc/hygate.conf", GATEWAY "state_dir = ../var\nrules = r.rules\n");
	struct child service;

	scratch_write("etc/r.rules", "drop ChatMessage");
	setenv("HYGATE_SERVICE_CONFIG", config, 1);

	int fd = start_service(&service, config);

	assert_string_equal(notice(fd), "READY=1\nSTATUS=Relaying (rules: 1)");
	assert_contains(shell("hygate check"), "good, with 1 rule");

	scratch_write("etc/r.rules", "drop Nonsense");
	assert_int_equal(run_hygate(ARGS("ctl", "reload"), NULL).status, 1);
	assert_contains(notice(fd), "RELOADING=1\nMONOTONIC_USEC=");
	assert_contains(notice(fd), "READY=1\nSTATUS=Relaying (rules: 1); the last reload failed: ");

	scratch_write("etc/r.rules", "");
	kill(service.pid, SIGHUP);
	assert_contains(notice(fd), "RELOADING=1");
	assert_string_equal(notice(fd), "READY=1\nSTATUS=Relaying (rules: 0)");

	kill(service.pid, SIGTERM);
	assert_contains(notice(fd), "STOPPING=1");
	assert_int_equal(child_wait(&service), 0);
	child_fini(&service);
	close(fd);
}

TEST(a_state_folder_that_is_yet_to_be_made_is_the_services_too)
{
	enum { NOBODY = 65534 };
	bool is_root = !geteuid();

	scratch_write("later/r.rules", "");
	scratch_write("later/var/file", "");
	if (is_root)
		assert_int_equal(chown(scratch_path("later/var"), NOBODY, NOBODY), 0);
	setenv("HYGATE_SERVICE_CONFIG",
	       scratch_write("later/hygate.conf", is_root ? GATEWAY
							  "rules = r.rules\nstate_dir = var/new/state\n"
							  : GATEWAY "state_dir = /no/such/state\n"),
	       1);
	/* As the folder's owner, it cannot enter the scratch folder. */
	assert_contains(run_hygate(ARGS("check"), NULL).log, is_root ? "Permission denied" : "with sudo");
}

TEST(a_gateway_of_ones_own_comes_before_the_service)
{
	setenv("HYGATE_SERVICE_CONFIG", scratch_write("other/hygate.conf", GATEWAY "state_dir = var\n"), 1);
	scratch_write("other/var/schemas/bad.json", "?");
	assert_contains(run_hygate(ARGS("schema", "list"), NULL).log, "other/var/schemas/bad.json");
	assert_contains(run_hygate(ARGS("run"), NULL).log, "no server to relay to");
	assert_contains(run_hygate(ARGS("ctl", "status", "--state-dir", scratch_path("named")), NULL).log,
			"named/control.sock");

	scratch_write(".local/state/hygate/bans.txt", "");
	assert_int_equal(run_hygate(ARGS("schema", "list"), NULL).status, 0);
	assert_contains(run_hygate(ARGS("ctl", "status"), NULL).log, "other/var/control.sock");
	scratch_write(".local/state/hygate/control.sock", "");
	assert_contains(run_hygate(ARGS("ctl", "status"), NULL).log, ".local/state/hygate/control.sock");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(the_version_names_the_release_the_builds_and_the_libraries),
		cmocka_unit_test(the_installed_examples_build_and_load),
		cmocka_unit_test(the_licence_of_ngtcp2_is_installed_if_its_code_is),
		cmocka_unit_test(the_default_configuration_has_every_key_with_its_default),
		cmocka_unit_test(bash_completes_commands_verbs_flags_and_values),
		cmocka_unit_test(the_operators_files_outlast_install_and_uninstall),
		cmocka_unit_test(the_package_brings_samples_once_and_leaves_them_alone_until_a_purge),
		cmocka_unit_test(the_service_is_found_and_tells_of_its_start_its_reloads_and_its_stop),
		cmocka_unit_test(a_state_folder_that_is_yet_to_be_made_is_the_services_too),
		cmocka_unit_test(a_gateway_of_ones_own_comes_before_the_service),
	};

	return cmocka_run_group_tests(tests, install, NULL);
}
