/* List files as people write them. docs/moderate/chat.md has the usual forms.
 *
 * A comment starts with # or //. A count is left out after a comma, or beside the word if most lines have
 * one, and so is a header such as `word,count`. A line such as `go away, toad` is one phrase. */
#include <ctype.h>

#include "base/alloc.h"
#include "base/file.h"
#include "base/text.h"
#include "filters/words/words.h"

enum { MAX_FILE_BYTES = 16 << 20 };

static bool starts_with(struct hg_span text, const char *start)
{
	return text.len >= strlen(start) && !memcmp(text.p, start, strlen(start));
}

static size_t leading_digits(struct hg_span text)
{
	size_t count = 0;

	while (count < text.len && isdigit(text.p[count]))
		count++;
	return count;
}

static bool is_count(struct hg_span text)
{
	return text.len && leading_digits(text) == text.len;
}

static bool has_space(struct hg_span text)
{
	return hg_span_contains(text, hg_span_of(" "));
}

static bool is_separator(uint8_t c)
{
	return c == ',' || c == ';' || c == '\t';
}

static bool is_comment(struct hg_span text)
{
	return starts_with(text, "#") || starts_with(text, "//");
}

static struct hg_span without_bullet(struct hg_span line)
{
	static const char *const bullets[] = { "-", "*", "+", "•", "–" };
	size_t len = leading_digits(line);

	len = len && len < line.len && (line.p[len] == '.' || line.p[len] == ')') ? len + 1 : 0;
	for (size_t i = 0; i < HG_COUNT(bullets); i++)
		if (starts_with(line, bullets[i]))
			len = strlen(bullets[i]);
	return len && len < line.len && isblank(line.p[len]) ? hg_text_trim(hg_span_skip(line, len)) : line;
}

/* Takes a cell in quotes off *rest. An apostrophe inside a word closes nothing. */
static bool take_quoted(struct hg_span *rest, struct hg_span *cell)
{
	static const char *const quotes[][2] = { { "\"", "\"" }, { "'", "'" }, { "“", "”" },
						 { "‘", "’" },   { "„", "“" }, { "`", "`" } };

	for (size_t i = 0; i < HG_COUNT(quotes); i++) {
		if (!starts_with(*rest, quotes[i][0]))
			continue;

		struct hg_span inside = hg_span_skip(*rest, strlen(quotes[i][0]));

		for (size_t at = 0, end; (end = at + strlen(quotes[i][1])) <= inside.len; at++) {
			if (!starts_with(hg_span_skip(inside, at), quotes[i][1]) ||
			    (end < inside.len && isalpha(inside.p[end])))
				continue;
			*cell = hg_span(inside.p, at);
			*rest = hg_span_skip(inside, end);
			return true;
		}
	}
	return false;
}

static struct hg_span take_bare(struct hg_span *rest)
{
	struct hg_span cell = hg_span(rest->p, 0);

	for (; rest->len && !is_separator(rest->p[0]); cell.len++) {
		if (cell.len && rest->p[-1] == ' ' && is_comment(*rest))
			break;
		*rest = hg_span_skip(*rest, 1);
	}
	return hg_text_trim(cell);
}

/* The cells of one line. */
struct row {
	struct hg_span *cells;
	size_t count;
	bool quoted, had_count;
};

static void drop_counts(struct row *row)
{
	size_t kept = 0;

	for (size_t i = 0; i < row->count; i++)
		if (!is_count(row->cells[i]))
			row->cells[kept++] = row->cells[i];
	row->had_count = kept && kept < row->count;
	if (kept)
		row->count = kept;
}

static void split_row(struct row *row, struct hg_span line)
{
	*row = (struct row){ .cells = row->cells };
	line = without_bullet(hg_text_trim(line));
	if (hg_span_is(line, "[") || hg_span_is(line, "]"))
		return;
	if (starts_with(line, "[\"") && line.p[line.len - 1] == ']')
		line = hg_span(line.p + 1, line.len - 2);
	while (line.len && !is_comment(line)) {
		struct hg_span cell;

		if (is_separator(line.p[0]) || line.p[0] == ' ') {
			line = hg_span_skip(line, 1);
			continue;
		}
		if (take_quoted(&line, &cell))
			row->quoted = true;
		else
			cell = take_bare(&line);
		if (hg_text_trim(cell).len)
			HG_APPEND(row->cells, row->count, hg_text_trim(cell));
	}
	drop_counts(row);
}

/* The row's only cell without a number that a space sets off at either end; else nothing. */
static struct hg_span beside_number(const struct row *row)
{
	struct hg_span none = { 0 };

	if (row->count != 1 || row->quoted || row->had_count)
		return none;

	struct hg_span cell = row->cells[0];
	size_t start = leading_digits(cell), end = cell.len;

	while (end && isdigit(cell.p[end - 1]))
		end--;
	if (end && end < cell.len && cell.p[end - 1] == ' ')
		return hg_text_trim(hg_span(cell.p, end));
	return start && start < cell.len && cell.p[start] == ' ' ? hg_text_trim(hg_span_skip(cell, start))
								 : none;
}

/* A number beside a word may belong to a phrase, so it is a count only if most rows have one. */
static bool has_count_column(struct hg_span text, struct row *row)
{
	size_t rows = 0, counted = 0;

	for (struct hg_span line; hg_text_split(&text, '\n', &line);) {
		split_row(row, line);
		rows += row->count > 0;
		counted += row->had_count || beside_number(row).len;
	}
	return 2 * counted > rows;
}

/* The text of a row that is two cells with only a comma and a space between them; else nothing. */
static struct hg_span comma_pair(const struct row *row)
{
	const struct hg_span *cells = row->cells;

	if (row->count != 2 || row->quoted || cells[1].p != cells[0].p + cells[0].len + 2 ||
	    memcmp(cells[0].p + cells[0].len, ", ", 2) != 0)
		return (struct hg_span){ 0 };
	return hg_span(cells[0].p, cells[0].len + 2 + cells[1].len);
}

static void add_row(struct hg_entries *entries, struct row *row, bool has_counts)
{
	if (!row->count)
		return;

	struct hg_span pair = comma_pair(row), word = beside_number(row);

	if (pair.len && (has_space(row->cells[0]) || has_space(row->cells[1]))) {
		row->cells[0] = pair;
		row->count = 1;
	} else if (pair.len && !entries->split_pair.len) {
		entries->split_pair = pair;
	} else if (word.len && (has_counts || hg_span_contains(row->cells[0], hg_span_of("  ")))) {
		row->cells[0] = word;
	}
	for (size_t i = 0; i < row->count; i++)
		HG_APPEND(entries->all, entries->count, row->cells[i]);
}

static bool is_header(const struct row *row)
{
	static const char *const titles[] = { "count", "frequency", "freq",   "hits", "n",
					      "score", "severity",  "weight", "id" };

	for (size_t i = 0; row->count > 1 && i < row->count; i++)
		for (size_t k = 0; k < HG_COUNT(titles); k++)
			if (hg_span_is_like(row->cells[i], titles[k]))
				return true;
	return false;
}

bool hg_entries_read(struct hg_entries *entries, const char *path, struct hg_error *err)
{
	*entries = (struct hg_entries){ 0 };
	if (!hg_file_read_text(path, MAX_FILE_BYTES, &entries->text, err)) {
		hg_entries_fini(entries);
		return false;
	}
	hg_buf_printf(&entries->path, "%s", path);

	struct row row = { 0 };
	bool has_counts = has_count_column(hg_buf_span(&entries->text), &row);

	for (struct hg_span rest = hg_buf_span(&entries->text), line; hg_text_split(&rest, '\n', &line);) {
		split_row(&row, line);
		if (entries->count || row.had_count || !is_header(&row))
			add_row(entries, &row, has_counts);
	}
	free(row.cells);
	return true;
}

void hg_entries_fini(struct hg_entries *entries)
{
	free(entries->all);
	hg_buf_fini(&entries->text);
	hg_buf_fini(&entries->path);
	*entries = (struct hg_entries){ 0 };
}

unsigned hg_entries_line(const struct hg_entries *entries, struct hg_span entry)
{
	size_t offset = (uintptr_t)entry.p - (uintptr_t)entries->text.p;
	unsigned line = 1;

	if (offset >= entries->text.len)
		return 0;
	for (size_t i = 0; i < offset; i++)
		line += entries->text.p[i] == '\n';
	return line;
}
