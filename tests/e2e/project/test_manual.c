/* The manual and the man pages name all that exists, and nothing else. What exists comes from --help, a
 * running gateway and the code's tables. Each test prints every mismatch before it fails. */
#include <ctype.h>
#include <unistd.h>

#include "filters/moderation/moderation.h"
#include "gateway/config/config.h"
#include "store/findings.h"
#include "tests/support/names.h"
#include "tests/support/scrape.h"
#include "tests/support/test.h"

#define COMMANDS_MD "docs/reference/commands.md"
#define MAN "docs/man/hygate.1"
#define MAN_CONF "docs/man/hygate.conf.5"
#define MAN_RULES "docs/man/hygate.rules.5"

#define FOR_EACH(name, set)                                                                                  \
	for (struct names name##_left = (set); name##_left.count; name##_left.all++, name##_left.count--)    \
		for (const char *(name) = name##_left.all[0]; (name); (name) = NULL)

#define MISMATCH(...) (print_error(__VA_ARGS__), print_error("\n"), mismatches++)

static int mismatches;

static void conclude(void)
{
	int count = mismatches;

	mismatches = 0;
	assert_int_equal(count, 0);
}

static void compare(const char *kind, struct names real, const char *page, struct names documented)
{
	assert_true(real.count);
	FOR_EACH(name, real)
		if (!names_have(documented, name))
			MISMATCH("%s lacks the %s \"%s\"", page, kind, name);
	FOR_EACH(name, documented)
		if (!names_have(real, name))
			MISMATCH("%s has the %s \"%s\", which does not exist", page, kind, name);
}

/* Parts of pages */

static const char *md_section(const char *path, const char *title)
{
	return names_cut(names_read(path), names_format("(?s)^## %s\\n(.*?)(?=^## |\\z)", title));
}

/* Up to the next heading of that level or above. */
static const char *man_section(const char *path, const char *heading)
{
	return names_cut(names_read(path),
			 names_format("(?s)^\\.%s\\n(.*?)(?=^\\.(?:Sh|%.2s) |\\z)", heading, heading));
}

static const char *first_column(const char *markdown)
{
	return names_cut(markdown, "^\\| (`.*?) \\|");
}

static const char *items(const char *mdoc)
{
	return names_cut(mdoc, "^\\.(?:It|Op) (.*)");
}

static const char *without_fences(const char *markdown)
{
	return names_cut(markdown, "^ *```(?s:.*?)^ *```|^(.+)");
}

static struct names markdown_pages(void)
{
	struct names pages = { 0 };

	names_glob(&pages, "README.md");
	names_glob(&pages, "CONTRIBUTING.md");
	names_glob(&pages, "docs/README.md");
	names_glob(&pages, "docs/*/*.md");
	names_glob(&pages, "captures/samples/*.md");
	return pages;
}

/* Commands, verbs and flags */

/* Of the program if `command` is NULL. */
static const char *help(const char *command)
{
	static struct names asked;
	static const char *answers[64];
	size_t at = 0;

	names_add(&asked, command ? command : "");
	while (strcmp(asked.all[at], command ? command : "") != 0)
		at++;
	assert_true(at < HG_COUNT(answers));
	if (!answers[at]) {
		struct outcome ran = run_hygate(command ? ARGS(command, "--help") : ARGS("--help"), NULL);

		assert_int_equal(ran.status, 0);
		answers[at] = names_format("%s", ran.out);
	}
	return answers[at];
}

static struct names commands(void)
{
	return names_in(help(NULL), "^  ([a-z]+) ");
}

static const char *before_example(const char *command)
{
	return names_cut(help(command), "(?s)\\A(.*)^Example:");
}

static struct names verbs_of(const char *command)
{
	return names_in(before_example(command), "^  ([a-z]+(?: [a-z]+)?) ");
}

static struct names flags_of(const char *command)
{
	return names_in(names_cut(before_example(command), "^  (-\\w, --\\S+|    --\\S+)"), "(-[-\\w]+)");
}

static const char *md_row(const char *command)
{
	return names_cut(md_section(COMMANDS_MD, "Commands"), names_format("^\\| `%s` \\|(.*)", command));
}

static const char *man_items(const char *command)
{
	return items(man_section(MAN, names_format("Ss %s", command)));
}

TEST(commands_are_documented)
{
	compare("command", commands(), COMMANDS_MD,
		names_in(first_column(md_section(COMMANDS_MD, "Commands")), "`(.*)`"));
	compare("command", commands(), MAN, names_in(man_section(MAN, "Sh COMMANDS"), "^\\.Ss (.*)"));
	conclude();
}

TEST(flags_are_documented)
{
	FOR_EACH(command, commands()) {
		const char *kind = names_format("%s flag", command);
		struct names in_man = { 0 };

		FOR_EACH(flag, names_in(man_items(command), "\\bFl (\\S+)"))
			names_add(&in_man, names_format("-%s", flag));
		if (!flags_of(command).count && !in_man.count)
			continue;
		compare(kind, flags_of(command), MAN, in_man);
		compare(kind, flags_of(command), COMMANDS_MD, names_in(md_row(command), "`(-[-\\w]+)`"));
	}
	conclude();
}

TEST(verbs_are_documented)
{
	/* A command's verbs are in the tables of the page that its row links. */
	FOR_EACH(command, commands()) {
		struct names in_man = names_in(man_items(command), "^Cm ([a-z]+(?: [a-z]+)?)");
		struct names page = names_in(md_row(command), "\\]\\(([^)#]+)");

		if (!verbs_of(command).count && !in_man.count)
			continue;
		assert_int_equal(page.count, 1);

		const char *path = names_format("docs/reference/%s", page.all[0]);
		const char *tables = names_cut(names_read(path), "^\\| Verb \\|.*\\n((?:\\|.*\\n)+)");
		const char *kind = names_format("%s verb", command);

		compare(kind, verbs_of(command), MAN, in_man);
		compare(kind, verbs_of(command), path,
			names_in(first_column(tables), "`([a-z]+(?: [a-z]+)?)"));
	}
	conclude();
}

/* Whatever starts a line, a code span or a pipe's stage with the program's name. */
static void check_command_lines(const char *where, const char *text)
{
	const char *pattern = "(?:^ *|`|\\$ |\\| |sudo )(?:build/)?hygate ([a-z](?:\\\\\\n|[^`|#;&\\n])*)";

	FOR_EACH(line, names_in(text, pattern)) {
		const char *command = names_in(line, "\\A(\\w+)").all[0];
		const char *unquoted = names_cut(line, "'[^']*'|\"[^\"]*\"|([^'\"]+)");

		if (!names_have(commands(), command)) {
			MISMATCH("%s: no such command: hygate %s", where, line);
			continue;
		}

		struct names verbs = verbs_of(command), flags = flags_of(command);
		struct names words = names_in(line, "\\A\\w+ ([a-z]+)\\b");

		names_add(&flags, "--help");
		FOR_EACH(verb, words)
			if (verbs.count &&
			    !names_in(before_example(command), names_format("^  (%s) ", verb)).count)
				MISMATCH("%s: no such verb: hygate %s", where, line);
		FOR_EACH(flag, names_in(unquoted, "[ \\[](--?[a-zA-Z][-\\w]*)"))
			if (!names_have(flags, flag))
				MISMATCH("%s: no flag %s: hygate %s", where, flag, line);
	}
}

TEST(command_lines_in_pages_use_what_exists)
{
	FOR_EACH(page, markdown_pages()) {
		/* Outside of blocks, only what is set as code: a sentence may start with the name too. */
		const char *text = names_read(page);

		check_command_lines(
			page, names_cut(text, "(?s)^ *```(?:sh|console)?\\n(.*?)^ *```|^ *```.*?^ *```"));
		check_command_lines(page, names_cut(without_fences(text), "(^    .*|`[^`\\n]*`)"));
	}
	check_command_lines(MAN, man_section(MAN, "Sh EXAMPLES"));
	conclude();
}

static void check_example(const char *name, const char *text)
{
	const char *example = names_cut(text, "(?s)^Example:\\n(.*)");

	assert_contains(text, names_format("Usage: hygate %s ", name));
	assert_contains(example, names_format("hygate %s", name));
	check_command_lines(names_format("%s --help", name), example);
}

TEST(each_command_and_verb_has_help_with_an_example)
{
	FOR_EACH(command, commands()) {
		check_example(command, help(command));
		FOR_EACH(verb, verbs_of(command)) {
			struct names words = names_in(verb, "(\\w+)");
			struct outcome ran = run_hygate(
				ARGS(command, "--help", words.all[0], words.count > 1 ? words.all[1] : NULL),
				NULL);

			assert_int_equal(ran.status, 0);
			check_example(names_format("%s %s", command, verb), names_format("%s", ran.out));
		}
	}
	conclude();
}

TEST(login_takes_the_flags_that_its_help_leaves_out)
{
	assert_false(names_have(flags_of("login"), "--workers"));
	assert_contains(run_hygate(ARGS("login", "--workers", "none"), NULL).log, "expected a whole number");
}

/* Keys, findings, metrics and the environment */

static void require_in(const char *page, const char *entry, const char *key, const char *part)
{
	if (!strstr(entry, part))
		MISMATCH("%s does not give %s for %s", page, part, key);
}

TEST(keys_are_documented_with_their_flags_and_defaults)
{
	const char *md = "docs/reference/configuration.md", *table = md_section(md, "Keys"),
		   *man = names_read(MAN_CONF);
	struct names keys = { 0 };

	for (const struct hg_config_key *key = hg_config_keys; key->name; key++) {
		const char *row =
			names_cut(table, names_format("^\\|[^|]*`%s`[^|]*(\\|[^|]*\\|[^|]*)", key->name));
		const char *item = names_cut(
			man,
			names_format("(?s)^\\.It Ic %s (?:(?!^\\.It).)*?^Default:\\n(?:\\.Li )?(.*?) ?\\.$",
				     key->name));

		static const char *const scopes[] = { "| at once ", "| for newcomers ",
						      "| after a restart " };

		names_add(&keys, key->name);
		require_in(md,
			   names_cut(table,
				     names_format("^\\|[^|]*`%s`(?:[^|]*\\|){2}[^|]*(\\|[^|]*)", key->name)),
			   key->name, scopes[key->scope]);
		if (key->flag)
			require_in(md, row, key->name, names_format("`--%s`", key->flag));
		if (!key->initial)
			continue;
		require_in(md, row, key->name, names_format("`%s`", key->initial));
		require_in(MAN_CONF, names_format("\"%.*s\"", (int)strcspn(item, "\n"), item), key->name,
			   names_format("\"%s\"", key->initial));
	}
	/* The lower case leaves out plugin.NAME.KEY. */
	compare("key", keys, md, names_in(first_column(table), "`([a-z]+\\.[a-z_0-9]+)`"));
	compare("key", keys, MAN_CONF, names_in(items(man), "^Ic ([a-z]+\\.[a-z_0-9]+) "));
	conclude();
}

TEST(findings_are_documented_with_their_severity)
{
	const char *md = "docs/debug/sync.md", *tables = md_section(md, "Findings");
	static const char *const columns[] = { "Information", "Warning" };
	static const char *const headings[] = { "Ss Information", "Ss Warnings" };
	struct names kinds[2] = { 0 };

	for (enum hg_finding_kind kind = 0; kind < HG_FINDING_KINDS; kind++)
		names_add(&kinds[hg_finding_is_warning(kind)], hg_finding_name(kind));
	for (size_t i = 0; i < HG_COUNT(kinds); i++) {
		const char *table =
			names_cut(tables, names_format("^\\| %s \\|.*\\n((?:\\|.*\\n)+)", columns[i]));

		compare("finding", kinds[i], md, names_in(first_column(table), "`(\\w+)`"));
		compare("finding", kinds[i], MAN,
			names_in(items(man_section(MAN, headings[i])), "^Li (\\w+)"));
	}
	conclude();
}

TEST(metrics_are_documented)
{
	struct rig *rig = RIG(.args = ARGS("--metrics", "127.0.0.1:0"));
	struct names metrics = names_in(scrape_fetch(scrape_port(rig), "GET /metrics"), "^# TYPE (\\w+)");
	const char *md = "docs/operate/monitoring.md";
	const char *table = names_cut(names_read(md), "^\\| Metric \\|.*\\n((?:\\|.*\\n)+)");

	rig_stop(rig);
	compare("metric", metrics, md, names_in(first_column(table), "`(\\w+)`"));
	compare("metric", metrics, MAN, names_in(items(man_section(MAN, "Sh METRICS")), "(?:^Li| ,) (\\w+)"));
	conclude();
}

TEST(environment_variables_are_documented)
{
	struct names sources = { 0 }, variables = { 0 };

	names_glob(&sources, "{base,captures,cli,decoders,filters,game,gateway,net,records,replay,sim,store,"
			     "tui}/{,*/}*.c");
	FOR_EACH(path, sources)
		names_gather(&variables, names_read(path),
			     "(?:getenv\\(|variable\\(|_VARIABLE )\"([A-Z_]+)\"");
	compare("variable", variables, COMMANDS_MD,
		names_in(first_column(md_section(COMMANDS_MD, "Environment")), "`(\\w+)`"));
	compare("variable", variables, MAN,
		names_in(items(man_section(MAN, "Sh ENVIRONMENT")), " ([A-Z_]+)"));
	conclude();
}

/* Rules */

static struct names rule_table(const char *name, const char *pattern)
{
	struct names sources = { 0 }, found = { 0 };

	names_glob(&sources, "filters/rules/*.c");
	FOR_EACH(path, sources) {
		const char *text = names_read(path);

		names_gather(&found,
			     name ? names_cut(text, names_format("(?s) %s\\[\\] = \\{(.*?)^\\};", name))
				  : text,
			     pattern);
	}
	assert_true(found.count);
	return found;
}

static struct names actions(void)
{
	return rule_table("actions", "\"(\\w+)\"");
}

/* The parser has no one table of them: they are also the words that it compares a token with. */
static struct names keywords(void)
{
	struct names words = actions();
	const char *comparison =
		"(?:hg_lexer_(?:at|accept|require)|hg_span_is_like|is_keyword)\\(([^()]*)\\)";

	for (enum hg_effect_kind kind = 0; kind < HG_EFFECT_KINDS; kind++)
		names_add(&words, hg_effect_name(kind));
	FOR_EACH(sign, rule_table("operators", "\\{ \"(.*?)\""))
		names_add(&words, sign);
	FOR_EACH(arguments, rule_table(NULL, comparison))
		names_gather(&words, arguments, "\"([a-z]{2,})\"");
	return words;
}

TEST(rule_keywords_are_documented)
{
	const char *md = "docs/moderate/rules.md", *word = "(?<![\\w.])([a-z]+|[=!<>]=|[<>~])(?![\\w.])";
	const char *tables = names_cut(names_read(md), "^\\| (?:Action|Test) \\|.*\\n((?:\\|.*\\n)+)");
	struct names in_md = names_in(first_column(tables), word);

	names_gather(&in_md, names_cut(md_section(md, "Form"), "(?s)^```\\n(.*?)^```"), word);
	compare("keyword", keywords(), md, in_md);
	compare("keyword", keywords(), MAN_RULES,
		names_in(names_cut(names_read(MAN_RULES), "\\bIc (\\S+(?: \\| \\S+)*)"), word));
	conclude();
}

TEST(rule_variables_are_documented)
{
	const char *md = "docs/moderate/rules.md", *variable = "((?:player|packet)\\.[a-z_.]+)";
	const char *tables = names_cut(names_read(md), "^\\| Variable \\|.*\\n((?:\\|.*\\n)+)");
	struct names variables = rule_table("variables", "\\{ \"(.*?)\"");

	compare("variable", variables, md, names_in(first_column(tables), variable));
	compare("variable", variables, MAN_RULES,
		names_in(items(man_section(MAN_RULES, "Sh VARIABLES")), variable));
	conclude();
}

/* Examples */

static void load_rules(const char *page, const char *path)
{
	struct outcome ran = run_hygate(ARGS("check", "--auth", "none", "--listen", "quic://127.0.0.1:0",
					     "--backend", "quic://127.0.0.1:1", "--rules", path),
					NULL);

	if (ran.status)
		MISMATCH("%s: the rules do not load: %s", page, ran.log);
}

static void load_rules_text(const char *page, const char *text)
{
	FOR_EACH(list, names_in(text, "(?:file|except) \"(.*?)\""))
		scratch_write(list, "toad\n");
	load_rules(page, scratch_write("example.rules", text));
}

static void load_config_text(const char *page, const char *text)
{
	struct hg_problems problems = { 0 };
	struct hg_config config;

	hg_config_init(&config);
	hg_config_read(&config, scratch_write("example.conf", text), &problems);
	if (problems.count)
		MISMATCH("%s: the configuration does not load:\n%s", page, text);
	hg_problems_log(&problems);
	hg_config_fini(&config);
}

/* By its first statement, so that a block needs no mark. Returns whether it was an example. */
static bool load_block(const char *page, const char *block, struct names starters)
{
	const char *comments = "\\A(?: *(?:#.*)?\\n)*";
	struct names first = names_in(block, names_format("%s(?:[-\\w]+: +)?([a-z]+) +[A-Za-z]", comments));

	if (names_in(block, names_format("%s *(\\[[a-z.]+\\])$", comments)).count)
		load_config_text(page, block);
	else if (first.count && names_have(starters, first.all[0]))
		load_rules_text(page, block);
	else
		return false;
	return true;
}

TEST(examples_load)
{
	struct names starters = actions(), files = { 0 }, man_pages = { 0 };
	size_t loaded = 0;

	names_add(&starters, "list");
	FOR_EACH(page, markdown_pages()) {
		const char *text = names_read(page);

		FOR_EACH(block, names_in(text, "(?s)^ *```\\w*\\n(.*?)^ *```"))
			loaded += load_block(page, block, starters);
		FOR_EACH(block, names_in(text, "^ *```(?s:.*?)^ *```|\\n\\n((?:    .*\\n)+)"))
			loaded += load_block(page, block, starters);
		FOR_EACH(line, names_in(text, "echo '(.*)' > *\\S+\\.rules$"))
			loaded += load_block(page, line, starters);
	}
	assert_true(loaded);
	names_glob(&man_pages, "docs/man/*.5");
	FOR_EACH(page, man_pages) {
		/* Each \e is a backslash. */
		char *block =
			strdup(names_cut(man_section(page, "Sh EXAMPLES"), "(?s)^\\.Bd .*?\\n(.*?)^\\.Ed"));

		for (char *at = block; (at = strstr(at, "\\e")); at++)
			memmove(at + 1, at + 2, strlen(at + 1));
		if (!load_block(page, block, starters))
			MISMATCH("%s has no example", page);
		free(block);
	}
	names_glob(&files, "docs/examples/*.rules");
	FOR_EACH(path, files)
		load_rules(path, path);
	conclude();
}

/* Links */

static struct names anchors_of(const char *path)
{
	struct names anchors = { 0 };

	FOR_EACH(title, names_in(without_fences(names_read(path)), "^#+ (.*)")) {
		char anchor[256];
		size_t len = 0;

		for (const char *c = title; *c && len + 1 < sizeof anchor; c++)
			if (isalnum((unsigned char)*c) || strchr(" -_", *c))
				anchor[len++] = (char)(*c == ' ' ? '-' : tolower((unsigned char)*c));
		names_add(&anchors, names_format("%.*s", (int)len, anchor));
	}
	return anchors;
}

TEST(links_resolve)
{
	const char *contents = names_read("docs/README.md");

	FOR_EACH(page, markdown_pages()) {
		const char *slash = strrchr(page, '/');
		int folder_len = slash ? (int)(slash + 1 - page) : 0;

		FOR_EACH(link, names_in(without_fences(names_read(page)), "\\]\\((?!https?:)([^) ]+)\\)")) {
			int len = (int)strcspn(link, "#");
			const char *path = len ? names_format("%.*s%.*s", folder_len, page, len, link) : page;

			if (access(path, F_OK) ||
			    (link[len] && !names_have(anchors_of(path), link + len + 1)))
				MISMATCH("%s: the link to %s leads nowhere", page, link);
		}
		if (slash && !strstr(page, "README") &&
		    !strstr(contents, names_format("](%s)", strchr(page, '/') + 1)))
			MISMATCH("docs/README.md does not link %s", page);
	}
	conclude();
}

TEST(pages_name_real_files_and_functions)
{
	const char *source = "`((?:base|captures|game|net|records|replay|cli|decoders|filters|gateway|sim|"
			     "store|tests|tui)/[\\w/]+\\.[ch])`";
	const char *architecture = "docs/contribute/architecture.md";
	struct names defined = { 0 };

	FOR_EACH(page, markdown_pages()) {
		FOR_EACH(path, names_in(names_read(page), source)) {
			if (access(path, F_OK))
				MISMATCH("%s names %s, which does not exist", page, path);
			else if (!strcmp(page, architecture))
				names_gather(&defined, names_read(path), "^\\w.*?(\\w+\\()");
		}
	}
	assert_true(defined.count);
	FOR_EACH(function, names_in(names_read(architecture), "`(\\w+\\()\\)`"))
		if (!names_have(defined, function))
			MISMATCH("%s names %s), which none of its files has", architecture, function);
	conclude();
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(commands_are_documented),
		cmocka_unit_test(flags_are_documented),
		cmocka_unit_test(verbs_are_documented),
		cmocka_unit_test(command_lines_in_pages_use_what_exists),
		cmocka_unit_test(each_command_and_verb_has_help_with_an_example),
		cmocka_unit_test(login_takes_the_flags_that_its_help_leaves_out),
		cmocka_unit_test(keys_are_documented_with_their_flags_and_defaults),
		cmocka_unit_test(findings_are_documented_with_their_severity),
		cmocka_unit_test(metrics_are_documented),
		cmocka_unit_test(environment_variables_are_documented),
		cmocka_unit_test(rule_keywords_are_documented),
		cmocka_unit_test(rule_variables_are_documented),
		cmocka_unit_test(examples_load),
		cmocka_unit_test(links_resolve),
		cmocka_unit_test(pages_name_real_files_and_functions),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
