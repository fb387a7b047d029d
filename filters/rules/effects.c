#include "filters/rules/effects.h"

#include "base/text.h"

static void parse_count(struct hg_lexer *lexer, unsigned *count)
{
	struct hg_lexeme number;
	int64_t n;

	if (!hg_lexer_require_kind(lexer, HG_TOKEN_NUMBER, "a number of strikes", &number))
		return;
	if (hg_text_to_int((const char *)number.text.p, 1, HG_MAX_STRIKES, &n))
		*count = (unsigned)n;
	else
		hg_lexer_fail(lexer, &number, "strikes are a whole number from 1 to %d", HG_MAX_STRIKES);
}

static void parse_term(struct hg_lexer *lexer, int64_t *seconds)
{
	int64_t us = 0;

	hg_lexer_require_time(lexer, HG_MAX_SANCTION_S / 86400, &us);
	*seconds = (us + 999999) / 1000000;
}

/* HG_EFFECT_KINDS after an error. */
static enum hg_effect_kind parse_name(struct hg_lexer *lexer)
{
	struct hg_nearest nearest = { .wrong = lexer->token.text };

	for (enum hg_effect_kind kind = 0; kind < HG_EFFECT_KINDS; kind++) {
		if (hg_lexer_accept(lexer, hg_effect_name(kind)))
			return kind;
		hg_nearest_offer(&nearest, hg_effect_name(kind));
	}
	if (lexer->token.kind == HG_TOKEN_WORD && nearest.best)
		hg_lexer_fail(lexer, &lexer->token, "no effect named \"%s\"%s", nearest.wrong.p,
			      hg_nearest_hint(&nearest));
	hg_lexer_expected(lexer, "strike, mute, ban or notify");
	return HG_EFFECT_KINDS;
}

static void parse_effects(struct hg_lexer *lexer, struct hg_effect_set *effects, bool may_strike)
{
	unsigned seen = 0;

	do {
		struct hg_lexeme word = lexer->token;
		enum hg_effect_kind kind = parse_name(lexer);

		if (seen & 1U << kind)
			hg_lexer_fail(lexer, &word, "%s is given twice", word.text.p);
		else if (kind == HG_EFFECT_STRIKE && !may_strike)
			hg_lexer_fail(lexer, &word, "a step cannot add strikes; it may mute, ban or notify");
		else if (kind == HG_EFFECT_STRIKE && lexer->token.kind == HG_TOKEN_NUMBER)
			parse_count(lexer, &effects->strikes);
		else if (kind == HG_EFFECT_STRIKE)
			effects->strikes = 1;
		else if (kind == HG_EFFECT_NOTIFY)
			effects->notifies = true;
		else
			parse_term(lexer, kind == HG_EFFECT_MUTE ? &effects->mute_s : &effects->ban_s);
		seen |= 1U << kind;
	} while (hg_lexer_accept(lexer, ","));
	if (hg_lexer_at(lexer, "reply") || hg_lexer_at(lexer, "if"))
		hg_lexer_fail(lexer, &lexer->token,
			      "then and its effects end a rule, so %s cannot follow them",
			      lexer->token.text.p);
}

void hg_effects_parse(struct hg_lexer *lexer, struct hg_effect_set *effects)
{
	parse_effects(lexer, effects, true);
}

void hg_step_parse(struct hg_lexer *lexer, struct hg_step *step)
{
	parse_count(lexer, &step->strikes);
	if ((hg_lexer_accept(lexer, "strike") || hg_lexer_require(lexer, "strikes")) &&
	    hg_lexer_require(lexer, "in") &&
	    hg_lexer_require_time(lexer, HG_STRIKE_LIFETIME_S / 86400, &step->period_us) &&
	    hg_lexer_require(lexer, "then"))
		parse_effects(lexer, &step->effects, false);
}
