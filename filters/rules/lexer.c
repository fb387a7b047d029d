#include "filters/rules/lexer.h"

#include <ctype.h>
#include <stdarg.h>
#include <stdio.h>

#include "base/error.h"
#include "base/text.h"

bool hg_lexer_fail(struct hg_lexer *lexer, const struct hg_lexeme *at, const char *format, ...)
{
	struct hg_error err;
	va_list args;

	va_start(args, format);
	vsnprintf(err.text, sizeof err.text, format, args);
	va_end(args);
	if (!lexer->failed)
		hg_problem(lexer->problems, "%s:%u:%u: %s", lexer->path, at->line, at->column, err.text);
	lexer->failed = true;
	lexer->token.kind = HG_TOKEN_END;
	return false;
}

static int peek(const struct hg_lexer *lexer, size_t ahead)
{
	return ahead < lexer->rest.len ? lexer->rest.p[ahead] : EOF;
}

static void skip(struct hg_lexer *lexer, size_t bytes)
{
	for (size_t i = 0; i < bytes; i++) {
		lexer->line += lexer->rest.p[i] == '\n';
		lexer->column =
			lexer->rest.p[i] == '\n' ? 1 : lexer->column + ((lexer->rest.p[i] & 0xc0) != 0x80);
	}
	lexer->rest = hg_span_skip(lexer->rest, bytes);
}

static void skip_line(struct hg_lexer *lexer)
{
	while (peek(lexer, 0) != '\n' && peek(lexer, 0) != EOF)
		skip(lexer, 1);
}

/* White space, no-break spaces and comments. */
static void skip_blanks(struct hg_lexer *lexer)
{
	for (;;) {
		if (peek(lexer, 0) == '#')
			skip_line(lexer);
		else if (isspace(peek(lexer, 0)))
			skip(lexer, 1);
		else if (peek(lexer, 0) == 0xc2 && peek(lexer, 1) == 0xa0)
			skip(lexer, 2);
		else
			return;
	}
}

static void scan_string(struct hg_lexer *lexer)
{
	size_t end = 1, len = 0;

	while (peek(lexer, end) != '"' && peek(lexer, end) != '\n' && peek(lexer, end) != EOF)
		end += peek(lexer, end) == '\\' && peek(lexer, end + 1) > ' ' ? 2 : 1;
	if (peek(lexer, end) != '"') {
		hg_lexer_fail(lexer, &lexer->token, "this text has no closing \" on its line");
		return;
	}

	char *text = hg_arena_alloc(lexer->arena, end, 1);

	/* Any other backslash stays, so that a regular expression works with one or with two. */
	for (size_t i = 1; i < end; i++) {
		bool escape = peek(lexer, i) == '\\' && strchr("\"\\nt", peek(lexer, i + 1));
		int c = peek(lexer, i += escape);

		text[len++] = (char)(!escape ? c : c == 'n' ? '\n' : c == 't' ? '\t' : c);
	}
	lexer->token.kind = HG_TOKEN_STRING;
	lexer->token.text = hg_span(text, len);
	skip(lexer, end + 1);
}

static void refuse_character(struct hg_lexer *lexer)
{
	struct hg_span c = hg_span(lexer->rest.p, 1);
	const char *hint = "";

	while ((peek(lexer, c.len) & 0xc0) == 0x80)
		c.len++;
	if (hg_span_contains(hg_span_of("'`“”„‘’«»"), c))
		hint = "; put text between plain double quotes (\")";
	else if (hg_span_contains(hg_span_of("&|!"), c))
		hint = "; write and, or, not";
	hg_lexer_fail(lexer, &lexer->token, "unexpected character %.*s%s", HG_SPAN_ARG(c), hint);
}

static size_t name_bytes(const struct hg_lexer *lexer)
{
	size_t len = 1;

	for (int c; isalnum(c = peek(lexer, len)) || c == '_' || c == '.' || c == '-';)
		len++;
	return len;
}

static void scan(struct hg_lexer *lexer)
{
	int c = peek(lexer, 0);
	size_t len = 1;

	lexer->token = (struct hg_lexeme){ .line = lexer->line, .column = lexer->column };
	if (c == '"') {
		scan_string(lexer);
		return;
	}
	if (isalpha(c) || c == '_') {
		lexer->token.kind = HG_TOKEN_WORD;
		len = name_bytes(lexer);
	} else if (isdigit(c) || ((c == '-' || c == '.') && isdigit(peek(lexer, 1)))) {
		lexer->token.kind = HG_TOKEN_NUMBER;
		len = name_bytes(lexer);
	} else if (c && strchr("=!<>", c) && peek(lexer, 1) == '=') {
		lexer->token.kind = HG_TOKEN_SIGN;
		len = 2;
	} else if (c && strchr("=<>~()[],:+", c)) {
		lexer->token.kind = HG_TOKEN_SIGN;
	} else {
		refuse_character(lexer);
		return;
	}
	lexer->token.text = hg_span(hg_arena_dup(lexer->arena, hg_span(lexer->rest.p, len)), len);
	skip(lexer, len);
}

/* A line that is not indented starts a statement, unless it only closes a bracket. */
static bool at_statement_end(const struct hg_lexer *lexer)
{
	return !lexer->rest.len || (!lexer->is_one_statement && lexer->column == 1 && peek(lexer, 0) != ']' &&
				    peek(lexer, 0) != ')');
}

struct hg_lexeme hg_lexer_take(struct hg_lexer *lexer)
{
	struct hg_lexeme taken = lexer->token;

	if (taken.kind == HG_TOKEN_END)
		return taken;
	lexer->token = (struct hg_lexeme){ HG_TOKEN_END, hg_span_of(""), lexer->line, lexer->column };
	skip_blanks(lexer);
	if (!at_statement_end(lexer))
		scan(lexer);
	return taken;
}

bool hg_lexer_begin(struct hg_lexer *lexer)
{
	bool first = !lexer->line;

	if (first)
		lexer->line = lexer->column = 1;
	/* After an error in the very first character, the statement has not been entered yet. */
	if (lexer->failed && lexer->token.line == lexer->line && lexer->token.column == lexer->column)
		skip_line(lexer);
	for (skip_blanks(lexer); !first && !at_statement_end(lexer); skip_blanks(lexer))
		skip_line(lexer);
	lexer->failed = false;
	lexer->token = (struct hg_lexeme){ HG_TOKEN_END, hg_span_of(""), lexer->line, lexer->column };
	if (!lexer->rest.len)
		return false;
	scan(lexer);
	return true;
}

bool hg_lexer_at(const struct hg_lexer *lexer, const char *text)
{
	return (lexer->token.kind == HG_TOKEN_WORD || lexer->token.kind == HG_TOKEN_SIGN) &&
	       hg_span_is_like(lexer->token.text, text);
}

bool hg_lexer_accept(struct hg_lexer *lexer, const char *text)
{
	if (!hg_lexer_at(lexer, text))
		return false;
	hg_lexer_take(lexer);
	return true;
}

bool hg_lexer_expected(struct hg_lexer *lexer, const char *what)
{
	const struct hg_lexeme *token = &lexer->token;

	if (token->kind == HG_TOKEN_END)
		return hg_lexer_fail(lexer, token, "expected %s after this", what);
	return hg_lexer_fail(lexer, token, "expected %s, not \"%.*s\"%s", what,
			     HG_SPAN_ARG(hg_utf8_cut(token->text, 60)),
			     token->kind == HG_TOKEN_STRING ? " in quotes" : "");
}

bool hg_lexer_require(struct hg_lexer *lexer, const char *text)
{
	char quoted[32];

	snprintf(quoted, sizeof quoted, "\"%s\"", text);
	return hg_lexer_accept(lexer, text) || hg_lexer_expected(lexer, quoted);
}

bool hg_lexer_require_kind(struct hg_lexer *lexer, enum hg_token_kind kind, const char *what,
			   struct hg_lexeme *out)
{
	*out = lexer->token;
	if (out->kind != kind)
		return hg_lexer_expected(lexer, what);
	hg_lexer_take(lexer);
	return true;
}

bool hg_lexer_require_time(struct hg_lexer *lexer, int max_days, int64_t *us)
{
	struct hg_lexeme time;

	if (!hg_lexer_require_kind(lexer, HG_TOKEN_NUMBER, "a time such as 10s", &time))
		return false;
	return (hg_text_to_duration((const char *)time.text.p, us) &&
		*us <= max_days * INT64_C(86400000000)) ||
	       hg_lexer_fail(lexer, &time,
			     "expected a time of up to %dd with its unit, such as 500ms, 10s, 5m or 1h",
			     max_days);
}
