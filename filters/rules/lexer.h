/* The tokens of a rules file or a filter expression, and errors that point at them. */
#pragma once

#include "base/arena.h"
#include "base/problems.h"

enum hg_token_kind {
	HG_TOKEN_END,    /* of a statement */
	HG_TOKEN_WORD,   /* a name, or a path with its dots */
	HG_TOKEN_NUMBER, /* with any unit after it */
	HG_TOKEN_STRING,
	HG_TOKEN_SIGN,
};

struct hg_lexeme {
	enum hg_token_kind kind;
	struct hg_span text; /* of a string, its content. It has a terminator, and lies in the arena */
	unsigned line, column;
};

/* Set the fields down to is_one_statement, and zero the rest. */
struct hg_lexer {
	const char *path;
	struct hg_span rest; /* valid UTF-8, with line feeds alone */
	struct hg_arena *arena;
	struct hg_problems *problems;
	bool is_one_statement; /* so its lines need no indentation */

	struct hg_lexeme token; /* the next one to be taken */
	bool failed;            /* this statement has had its error; from then on there are only ends */

	/* private */
	unsigned line, column;
};

/* Goes to the first token of the next statement, past what is left of this one. False at the end. */
bool hg_lexer_begin(struct hg_lexer *lexer);
/* Returns the token, and moves on. */
struct hg_lexeme hg_lexer_take(struct hg_lexer *lexer);
/* Whether the token is this sign, or this word in any case. */
bool hg_lexer_at(const struct hg_lexer *lexer, const char *text);
/* Takes it if so. */
bool hg_lexer_accept(struct hg_lexer *lexer, const char *text);

/* These report the statement's first error, and return false. */
bool hg_lexer_fail(struct hg_lexer *lexer, const struct hg_lexeme *at, const char *format, ...) HG_PRINTF(3);
/* "expected WHAT, not ...", at the token. */
bool hg_lexer_expected(struct hg_lexer *lexer, const char *what);

/* These take the token, or report that it is not what was expected. */
bool hg_lexer_require(struct hg_lexer *lexer, const char *text);
bool hg_lexer_require_kind(struct hg_lexer *lexer, enum hg_token_kind kind, const char *what,
			   struct hg_lexeme *out);
/* A time with its unit, such as 10s. */
bool hg_lexer_require_time(struct hg_lexer *lexer, int max_days, int64_t *us);
