#include <curses.h>
#include <locale.h>
#include <math.h>
#include <poll.h>
#include <pty.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>
#include <wchar.h>

#include "base/runtime/thread.h"
#include "tests/support/test.h"
#include "tui/tab.h"
#include "tui/terminal.h"

static struct hg_area blank(const char *locale, int rows, int columns)
{
	assert_non_null(setlocale(LC_CTYPE, locale));
	if (!stdscr)
		assert_non_null(newterm("xterm", tmpfile(), tmpfile()));
	erase();
	return (struct hg_area){ 0, 0, rows, columns };
}

static const char *row(int y)
{
	static char text[2048];
	wchar_t cells[512] = { 0 };

	mvinnwstr(y, 0, cells, HG_COUNT(cells) - 1);
	for (size_t len = wcstombs(text, cells, sizeof text); len && text[len - 1] == ' ';)
		text[--len] = '\0';
	return text;
}

TEST(text_is_clipped_to_its_area)
{
	struct hg_area area = blank("C.UTF-8", 1, 6);

	hg_area_left(&area, 2);
	assert_int_equal(hg_drawf(area, 0, -1, HG_PLAIN, "abcdefg"), 6);
	hg_drawf(area, 1, 0, HG_PLAIN, "below");
	hg_drawf((struct hg_area){ 0, 0, -1, -1 }, 0, 0, HG_PLAIN, "nowhere");
	assert_string_equal(row(0), "  bcde");
	assert_string_equal(row(1), "");
}

TEST(half_a_wide_character_is_a_blank)
{
	hg_drawf(blank("C.UTF-8", 1, 4), 0, -1, HG_PLAIN, "世界世");
	assert_string_equal(row(0), " 界");
}

TEST(marks_take_no_cells_and_are_capped)
{
	struct hg_area area = blank("C.UTF-8", 1, 20);

	assert_int_equal(hg_drawf(area, 0, 0, HG_PLAIN, "\u0301e\u0301\u0302\u0303\u0304\u200d\ufe0fx"), 2);
	assert_string_equal(row(0), "e\u0301\u0302x");
}

TEST(controls_are_spelt_and_an_ascii_locale_gets_question_marks)
{
	hg_drawf(blank("C", 1, 40), 0, 0, HG_PLAIN, "\033[2J\xff世é");
	assert_string_equal(row(0), "\\x1b[2J\\xff??");
}

TEST(text_wraps_at_spaces_and_line_ends)
{
	struct hg_span text = hg_span_of("one two three\n\nunbreakable");
	const char *rows[] = { "one two", "three", "", "unbreak", "able" };

	assert_int_equal(hg_draw_wrapped(blank("C.UTF-8", 9, 7), 0, HG_PLAIN, text), HG_COUNT(rows));
	for (size_t i = 0; i < HG_COUNT(rows); i++)
		assert_string_equal(row(i), rows[i]);
	assert_int_equal(hg_draw_wrapped(blank("C.UTF-8", 9, 0), 0, HG_PLAIN, hg_span_of("世界")), 2);
}

TEST(figures_keep_their_width_whatever_the_number)
{
	struct hg_buf out = { 0 };

	blank("C", 0, 0);
	hg_put_bar(&out, NAN, 2);
	hg_put_bar(&out, INFINITY, 2);
	hg_put_sparkline(&out, (double[]){ NAN, 4, 8 }, 3, 4);
	hg_put_size(&out, 999600);
	assert_string_equal(hg_buf_text(&out), "..##  :#1.0 MB");
	hg_buf_fini(&out);
}

static unsigned cell(void *user, size_t number, size_t column, struct hg_buf *out)
{
	(void)user;
	hg_buf_printf(out, column ? "%zu" : "世界世界%zu", number);
	return HG_PLAIN;
}

static const struct hg_table_column columns[] = { { "Name", 6, 9, 0, false },
						  { "Extra", 8, 0, 1, false },
						  { "N", 3, 0, 0, true } };

static void draw_list(struct hg_list_view *list, size_t count, int width)
{
	hg_list_view_draw(list, blank("C.UTF-8", 3, width),
			  &(struct hg_table_rows){ columns, HG_COUNT(columns), count, cell, NULL }, true);
}

TEST(a_narrow_list_drops_columns_and_cuts_cells)
{
	struct hg_list_view list = { 0 };

	draw_list(&list, 2, 10);
	assert_string_equal(row(0), "Name     N");
	assert_string_equal(row(2), "世界 …   1");
	draw_list(&list, 2, 40);
	assert_string_equal(row(2), "世界世界1 1          1");
}

TEST(a_tail_follows_until_the_cursor_leaves_it)
{
	struct hg_list_view list = { .is_tail = true };

	draw_list(&list, 10, 40);
	assert_true(hg_list_view_key(&list, (struct hg_key_event){ HG_KEY_CLICK, 1, 0 }));
	draw_list(&list, 20, 40);
	assert_int_equal(list.cursor, 8);
	assert_true(hg_list_view_key(&list, (struct hg_key_event){ .code = HG_KEY_END }));
	draw_list(&list, 30, 40);
	assert_int_equal(list.cursor, 29);
	assert_false(hg_list_view_key(&list, (struct hg_key_event){ HG_KEY_WHEEL_UP, 3, 0 }));
}

TEST(sorting_skips_hidden_columns_and_a_click_reverses_it)
{
	struct hg_list_view list = { .is_sortable = true };

	draw_list(&list, 2, 10);
	hg_list_view_key(&list, (struct hg_key_event){ .code = 's' });
	assert_int_equal(list.sorted_by, 2);
	hg_list_view_key(&list, (struct hg_key_event){ HG_KEY_CLICK, 0, 9 });
	draw_list(&list, 2, 10);
	assert_string_equal(row(0), "Name    N▼");
}

TEST(input_edits_whole_characters_and_scrolls_to_its_cursor)
{
	const int keys[] = { 'a', 0x4e16, 0xe9, 'z', HG_KEY_LEFT, HG_KEY_LEFT, HG_KEY_BACKSPACE, HG_KEY_END };
	struct hg_line_editor input = { 0 };

	for (size_t i = 0; i < HG_COUNT(keys); i++)
		assert_true(hg_line_editor_key(&input, (struct hg_key_event){ .code = keys[i] }));
	assert_false(hg_line_editor_key(&input, (struct hg_key_event){ .code = HG_KEY_ENTER }));
	assert_int_equal(hg_line_editor_draw(&input, blank("C.UTF-8", 1, 4), "/", true), 0);
	assert_string_equal(row(0), "/éz");
	for (size_t i = 0; i < sizeof input.text; i++)
		hg_line_editor_key(&input, (struct hg_key_event){ .code = 0x4e16 });
	assert_int_equal(strlen(input.text), sizeof input.text - 1);
}

TEST(a_search_ignores_letter_case)
{
	struct hg_ui_state ui = { 0 };

	assert_true(hg_ui_search_matches(&ui, hg_span(NULL, 0)));
	strcpy(ui.searches[0].text, "éLa");
	assert_true(hg_ui_search_matches(&ui, hg_span_of("\xff世Élan")));
	assert_false(hg_ui_search_matches(&ui, hg_span_of("Él")));
}

/* A child that opens a terminal of its own, and exits with its first key, or with 0 at its end. */
static pid_t start_terminal(int *master, int *slave, hg_job_fn *crash)
{
	struct hg_error err;
	struct hg_key_event key;

	assert_int_equal(openpty(master, slave, NULL, NULL, NULL), 0);
	fflush(NULL);

	pid_t child = fork();

	if (child)
		return child;
	alarm(10);
	close(*master);
	dup2(*slave, STDIN_FILENO);
	dup2(*slave, STDOUT_FILENO);
	setenv("TERM", "xterm", 1);
	setrlimit(RLIMIT_CORE, &(struct rlimit){ 0 });
	signal(SIGABRT, SIG_DFL);
	signal(SIGSEGV, SIG_DFL);
	if (!hg_terminal_open(&err))
		_exit(1);
	hg_terminal_show();
	if (crash)
		hg_thread_call(hg_thread_new("crashing", &err), crash, NULL);
	while (hg_terminal_wait(-1, -1) != HG_TERMINAL_ENDED)
		if (hg_terminal_key(&key))
			_exit(key.code < HG_KEY_UP ? key.code : 1);
	hg_terminal_close();
	_exit(0);
}

static void call_abort(void *unused)
{
	(void)unused;
	abort();
}

static void write_to_a_constant(void *unused)
{
	(void)unused;
	*(volatile char *)mmap(NULL, 1, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0) = 1;
}

static void overflow_the_stack(void *outer)
{
	static hg_job_fn *volatile again = overflow_the_stack;
	volatile char frame[256] = { outer != NULL };

	again(&outer);
	frame[1] = frame[0];
}

static void assert_restored_after(hg_job_fn *crash, int number)
{
	int master, slave, status;
	struct termios modes;
	char sent[4096] = "";
	size_t len = 0;

	waitpid(start_terminal(&master, &slave, crash), &status, 0);
	assert_true(WIFSIGNALED(status) && WTERMSIG(status) == number);
	tcgetattr(slave, &modes);
	assert_int_equal(modes.c_lflag & (ICANON | ECHO), ICANON | ECHO);
	close(slave);
	for (ssize_t n; (n = read(master, sent + len, sizeof sent - 1 - len)) > 0;)
		len += n;
	assert_non_null(strstr(sent, "\033[?1049l"));
	assert_non_null(strstr(sent, "1000l"));
	close(master);
}

TEST(a_crash_restores_the_terminal)
{
	assert_restored_after(call_abort, SIGABRT);
	assert_restored_after(write_to_a_constant, SIGSEGV);
	assert_restored_after(overflow_the_stack, SIGSEGV);
}

TEST(an_unknown_escape_sequence_is_not_taken_for_keys)
{
	static const char typed[] = "\033[0;13;1mz";
	int master, slave, status;
	pid_t child = start_terminal(&master, &slave, NULL);

	/* Past the start, until the first picture: only then is the input no longer read by lines. */
	for (char sent[4096] = "", *end = sent; !strstr(sent, "\033[2J"); end++)
		assert_int_equal(read(master, end, 1), 1);
	assert_int_equal(write(master, typed, strlen(typed)), strlen(typed));
	waitpid(child, &status, 0);
	assert_int_equal(WEXITSTATUS(status), 'z');
	close(master);
	close(slave);
}

TEST(a_hang_up_ends_the_wait)
{
	int master, slave, status;
	pid_t child = start_terminal(&master, &slave, NULL);

	assert_int_equal(poll(&(struct pollfd){ master, POLLIN, 0 }, 1, 10000), 1);
	close(master);
	close(slave);
	waitpid(child, &status, 0);
	assert_int_equal(status, 0);
}

TEST(a_frozen_terminal_does_not_hold_off_sigterm)
{
	int master, slave, status;
	pid_t child = start_terminal(&master, &slave, NULL);

	assert_int_equal(poll(&(struct pollfd){ master, POLLIN, 0 }, 1, 10000), 1);
	assert_int_equal(tcflow(slave, TCOOFF), 0);
	kill(child, SIGTERM);
	waitpid(child, &status, 0);
	assert_int_equal(status, 0);
	close(master);
	close(slave);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(text_is_clipped_to_its_area),
		cmocka_unit_test(half_a_wide_character_is_a_blank),
		cmocka_unit_test(marks_take_no_cells_and_are_capped),
		cmocka_unit_test(controls_are_spelt_and_an_ascii_locale_gets_question_marks),
		cmocka_unit_test(text_wraps_at_spaces_and_line_ends),
		cmocka_unit_test(figures_keep_their_width_whatever_the_number),
		cmocka_unit_test(a_narrow_list_drops_columns_and_cuts_cells),
		cmocka_unit_test(a_tail_follows_until_the_cursor_leaves_it),
		cmocka_unit_test(sorting_skips_hidden_columns_and_a_click_reverses_it),
		cmocka_unit_test(input_edits_whole_characters_and_scrolls_to_its_cursor),
		cmocka_unit_test(a_search_ignores_letter_case),
		cmocka_unit_test(a_crash_restores_the_terminal),
		cmocka_unit_test(an_unknown_escape_sequence_is_not_taken_for_keys),
		cmocka_unit_test(a_hang_up_ends_the_wait),
		cmocka_unit_test(a_frozen_terminal_does_not_hold_off_sigterm),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
