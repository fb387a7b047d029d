/* The real binary on the jars in $JARS, with the Java in $JDK. */
#include <dirent.h>
#include <limits.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>
#include <zlib.h>

#include "base/file.h"
#include "tests/support/process.h"
#include "tests/support/test.h"

/* Where a zip file's local and central headers keep an entry's CRC, and how long they are. */
enum { LOCAL_CRC = 14, LOCAL_BYTES = 30, CENTRAL_CRC = 16, CENTRAL_BYTES = 46 };
enum { MAX_FILE_BYTES = 1 << 20, MAJOR_VERSION_LOW_BYTE = 7 };

static const char *jars, *jdk, *folder;
static struct hg_buf content;

/* Valid for the next few calls. */
static const char *path_in(const char *parent, const char *name)
{
	static char paths[8][PATH_MAX];
	static size_t next;
	char *path = paths[next++ % HG_COUNT(paths)];

	snprintf(path, PATH_MAX, "%s/%s", parent, name);
	return path;
}

static const char *jar(const char *name)
{
	return path_in(jars, name);
}

static void load(const char *path)
{
	struct hg_error err;

	if (!hg_file_read(path, MAX_FILE_BYTES, &content, &err))
		fail_msg("%s", err.text);
}

static uint8_t *find(uint8_t *from, const char *text)
{
	return memmem(from, content.p + content.len - from, text, strlen(text));
}

/* Each test has a schema folder of its own, which does not exist yet, and only the JDK's Java. */
static int set_up(void **state)
{
	static int count;
	char name[32];

	(void)state;
	snprintf(name, sizeof name, "schemas-%d", count++);
	folder = scratch_path(name);
	setenv("PATH", path_in(jdk, "bin"), 1);
	unsetenv("JAVA_HOME");
	return 0;
}

static struct outcome import(const char *path)
{
	return run_hygate(ARGS("schema", "import", path, "--schema-dir", folder), NULL);
}

static void assert_succeeded(struct outcome done)
{
	if (done.status)
		fail_msg("status %d: %s", done.status, done.log);
}

static void assert_layout(const char *written, const char *expected, const char *header)
{
	struct outcome done = run_hygate(ARGS("schema", "diff", expected, path_in(folder, written)), NULL);

	assert_succeeded(done);
	assert_contains(done.out, header);
	assert_contains(done.out, "\nNo difference in layout.\n");
}

static void assert_refused(struct outcome done, const char *message)
{
	DIR *dir = opendir(folder);

	assert_contains(done.log, message);
	assert_int_equal(done.status, 1);
	if (!dir)
		return;
	for (const struct dirent *entry; (entry = readdir(dir));)
		if (strcmp(entry->d_name, ".") != 0 && strcmp(entry->d_name, "..") != 0)
			fail_msg("it wrote %s", entry->d_name);
	closedir(dir);
}

TEST(a_protocol_on_bytebuf_imports)
{
	struct outcome done = import(jar("style51.jar"));

	assert_succeeded(done);
	assert_contains(done.out, "build-9051.json");
	assert_null(strstr(done.log, "opaque"));
	assert_layout("build-9051.json", "tests/import/style51/layout.json",
		      "+++ build 9051, CRC 51051, hytale/2");
}

TEST(a_protocol_with_both_codecs_imports_and_its_odd_packets_are_opaque)
{
	struct outcome done = import(jar("style100.jar"));

	assert_succeeded(done);
	assert_contains(done.log, "opaque");
	assert_contains(done.log, "Dated");
	assert_contains(done.log, "Swapped");
	assert_contains(done.log, "Holder");
	assert_null(strstr(done.log, "Move is opaque"));
	assert_layout("build-9100.json", "tests/import/style100/layout.json",
		      "+++ build 9100, CRC -100100, hytale/2");
}

TEST(a_protocol_with_packed_booleans_and_ranges_imports)
{
	assert_succeeded(import(jar("style242.jar")));
	assert_layout("build-9242.json", "tests/import/style242/layout.json",
		      "+++ build 9242, CRC 242242, hytale/3");
}

TEST(the_servers_jvm_options_and_an_odd_path_do_no_harm)
{
	static const char *const names[] = { "JAVA_TOOL_OPTIONS", "JDK_JAVA_OPTIONS", "_JAVA_OPTIONS" };

	load(jar("style51.jar"));
	for (size_t i = 0; i < HG_COUNT(names); i++)
		setenv(names[i], "-Xms1g -XX:+UseG1GC", 1);

	struct outcome done = import(scratch_write_bytes("mon île 世界/a b%20#.jar", hg_buf_span(&content)));

	for (size_t i = 0; i < HG_COUNT(names); i++)
		unsetenv(names[i]);
	assert_succeeded(done);
	assert_contains(done.out, "build-9051.json");
}

TEST(a_schema_is_replaced_only_with_force)
{
	const char *path = jar("style242.jar");

	folder = scratch_path("taken");
	load("tests/import/style242/layout.json");
	*find(content.p, "Sky") = 'Z';
	scratch_write_bytes("taken/build-9242.json", hg_buf_span(&content));

	char *before = strdup(hg_buf_text(&content));
	struct outcome done = import(path);

	load(path_in(folder, "build-9242.json"));
	assert_string_equal(hg_buf_text(&content), before);
	free(before);
	assert_int_equal(done.status, 1);
	assert_contains(done.log, "--force");
	assert_succeeded(run_hygate(ARGS("schema", "import", path, "--schema-dir", folder, "--force"), NULL));
	assert_layout("build-9242.json", "tests/import/style242/layout.json", "+++ build 9242");
}

TEST(what_root_makes_goes_to_the_owner_of_the_folder_above)
{
	enum { NOBODY = 65534 };
	static const char *const made[] = { "home/state", "home/state/schemas",
					    "home/state/schemas/build-9242.json" };
	struct stat status;

	if (geteuid())
		skip();
	scratch_write("home/file", "");
	assert_int_equal(chown(scratch_path("home"), NOBODY, NOBODY), 0);
	folder = scratch_path("home/state/schemas/");
	assert_succeeded(import(jar("style242.jar")));
	for (size_t i = 0; i < HG_COUNT(made); i++) {
		assert_int_equal(stat(scratch_path(made[i]), &status), 0);
		assert_int_equal(status.st_uid, NOBODY);
	}
}

TEST(what_is_not_a_jar_is_refused)
{
	assert_refused(import(scratch_write("text.jar", "<html>404</html>\n")), "not a jar");
	assert_refused(import(scratch_write("empty.jar", "")), "not a jar");
	assert_refused(import(scratch_path("missing.jar")), "missing.jar");
}

TEST(a_jar_with_no_protocol_is_refused)
{
	const char *path = scratch_path("library.jar");
	struct child child = { 0 };

	child_start_program(&child, "jar", ARGS("cf", path, "-C", jar("style51/classes"), "io"), NULL);
	assert_int_equal(child_wait(&child), 0);
	child_fini(&child);
	assert_refused(import(path), "ProtocolSettings");
}

static struct outcome import_content(void)
{
	return import(scratch_write_bytes("edited.jar", hg_buf_span(&content)));
}

TEST(a_jar_that_is_cut_short_is_refused)
{
	load(jar("style51.jar"));
	content.len /= 2;
	assert_refused(import_content(), "damaged");
}

/* The class still loads with a field of another name, so only the jar's checksum tells. */
TEST(a_jar_with_a_flipped_bit_in_a_class_is_refused)
{
	load(jar("style51.jar"));

	uint8_t *name = find(content.p, "motto");

	assert_non_null(name);
	*name ^= 1;
	assert_refused(import_content(), "damaged");
}

static uint32_t number_at(const uint8_t *p, size_t bytes)
{
	uint32_t number = 0;

	while (bytes--)
		number = number << 8 | p[bytes];
	return number;
}

static void put_crc(uint8_t *p, uint32_t crc)
{
	for (int i = 0; i < 4; i++)
		p[i] = crc >> 8 * i;
}

/* Gives every class a version that no Java has, and keeps the checksums true. */
static void make_classes_newer(void)
{
	for (uint8_t *entry = content.p; (entry = find(entry, "PK\1\2")); entry += CENTRAL_BYTES) {
		uint8_t *local = content.p + number_at(entry + 42, 4);
		uint8_t *data = local + LOCAL_BYTES + number_at(local + 26, 2) + number_at(local + 28, 2);

		if (memcmp(data, "\xca\xfe\xba\xbe", 4) != 0)
			continue;
		data[MAJOR_VERSION_LOW_BYTE] = 44 + 99;

		uint32_t crc = crc32(0, data, number_at(entry + 24, 4));

		put_crc(local + LOCAL_CRC, crc);
		put_crc(entry + CENTRAL_CRC, crc);
	}
}

TEST(classes_for_a_later_java_say_which)
{
	load(jar("style51.jar"));
	make_classes_newer();
	assert_refused(import_content(), "Java 99");
}

TEST(no_java_is_an_error)
{
	const char *path = jar("style51.jar"), *java = scratch_path("nowhere/java");

	assert_refused(
		run_hygate(ARGS("schema", "import", path, "--schema-dir", folder, "--java", java), NULL),
		java);
	setenv("PATH", scratch_path("nowhere"), 1);
	assert_refused(import(path), "--java");
}

/* Returns its JAVA_HOME. */
static const char *install_old_java(void)
{
	const char *java = scratch_write("old/bin/java", "#!/bin/sh\n"
							 "echo 'openjdk version \"1.8.0_402\"' >&2\n"
							 "[ \"$1\" = -version ]\n");

	assert_int_equal(chmod(java, 0700), 0);
	return scratch_path("old");
}

TEST(too_old_a_java_is_an_error)
{
	setenv("PATH", path_in(install_old_java(), "bin"), 1);
	assert_refused(import(jar("style51.jar")), "Java 8");
}

TEST(a_signal_ends_java_too_and_leaves_nothing)
{
	const char *java =
		scratch_write("stuck/java", "#!/bin/sh\n"
					    "/bin/sleep 0.5; kill -TERM $PPID; exec /bin/sleep 60\n");

	assert_int_equal(chmod(java, 0700), 0);
	assert_refused(run_hygate(ARGS("schema", "import", jar("style51.jar"), "--schema-dir", folder,
				       "--java", java),
				  NULL),
		       "was interrupted");
}

TEST(the_newer_java_of_path_and_java_home_is_used)
{
	const char *old = install_old_java(), *path = jar("style242.jar");

	setenv("JAVA_HOME", old, 1);
	assert_succeeded(import(path));
	assert_int_equal(unlink(path_in(folder, "build-9242.json")), 0);
	setenv("PATH", path_in(old, "bin"), 1);
	setenv("JAVA_HOME", jdk, 1);
	assert_succeeded(import(path));
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test_setup(a_protocol_on_bytebuf_imports, set_up),
		cmocka_unit_test_setup(a_protocol_with_both_codecs_imports_and_its_odd_packets_are_opaque,
				       set_up),
		cmocka_unit_test_setup(a_protocol_with_packed_booleans_and_ranges_imports, set_up),
		cmocka_unit_test_setup(the_servers_jvm_options_and_an_odd_path_do_no_harm, set_up),
		cmocka_unit_test_setup(a_schema_is_replaced_only_with_force, set_up),
		cmocka_unit_test_setup(what_root_makes_goes_to_the_owner_of_the_folder_above, set_up),
		cmocka_unit_test_setup(what_is_not_a_jar_is_refused, set_up),
		cmocka_unit_test_setup(a_jar_with_no_protocol_is_refused, set_up),
		cmocka_unit_test_setup(a_jar_that_is_cut_short_is_refused, set_up),
		cmocka_unit_test_setup(a_jar_with_a_flipped_bit_in_a_class_is_refused, set_up),
		cmocka_unit_test_setup(classes_for_a_later_java_say_which, set_up),
		cmocka_unit_test_setup(no_java_is_an_error, set_up),
		cmocka_unit_test_setup(too_old_a_java_is_an_error, set_up),
		cmocka_unit_test_setup(the_newer_java_of_path_and_java_home_is_used, set_up),
		cmocka_unit_test_setup(a_signal_ends_java_too_and_leaves_nothing, set_up),
	};

	jars = getenv("JARS");
	jdk = getenv("JDK");
	if (!jars || !jdk) {
		fputs("run this with `make test-import`\n", stderr);
		return 1;
	}

	int failed = cmocka_run_group_tests(tests, NULL, NULL);

	hg_buf_fini(&content);
	return failed;
}
