/* E-mail addresses and phone numbers. A game's chat is full of numbers, so a phone number needs a shape that
 * coordinates and prices lack, or a word about phones nearby. */
#include "filters/words/detect/forms.h"

enum { MAILBOX_CELLS = 64, LEAST_DIGITS = 7, FULL_DIGITS = 9, MOST_DIGITS = 15, WORLD_HEIGHT = 320 };

static const char providers[] = " gmail googlemail hotmail outlook yahoo icloud protonmail gmx yandex aol ";
static const char mail_words[] = " mail email e-mail mails correo courriel почта ";
static const char before_at[] = " is are me us it look vote play online now server join ";
static const char phone_words[] =
	" call text txt sms ring phone number cell mobile tel whatsapp telegram viber telefon telefono "
	"telefone "
	"telephone handy nummer numero numer appelle llama llamame celular movil zap ruf номер телефон звони "
	"позвони ";

bool hg_email_read(const struct hg_folded *text, size_t at, struct hg_word *mailbox,
		   struct hg_detected_host *host)
{
	size_t end = hg_folded_word(text, at).end;

	while (end - at < MAILBOX_CELLS && hg_folded_is_any(text, end, ".+") &&
	       hg_folded_is_alnum(text, end + 1))
		end = hg_folded_word(text, end + 1).end;
	*mailbox = (struct hg_word){ at, end };

	enum hg_sign_style sign = hg_folded_take_sign(text, &end, '@');

	if (!sign)
		return false;
	hg_host_read(text, end, host);

	bool is_provider = hg_folded_is_in(text, host->labels[0], providers);

	if (!hg_host_is_domain(text, host, is_provider || sign <= HG_SIGN_BRACKETED)) {
		host->count = 1;
		return is_provider && sign != HG_SIGN_SPELLED;
	}
	if (sign != HG_SIGN_SPELLED || is_provider || hg_folded_follows(text, at, 3, mail_words))
		return true;
	/* "Vote at example.com" names a place, so the dot must be disguised too. */
	return host->dots[host->count - 1] != HG_SIGN_TIGHT &&
	       !hg_folded_is_in(text, hg_folded_word(text, at), before_at);
}

/* Groups of digits. */
struct number {
	char digits[MOST_DIGITS + 1];
	char shape[MOST_DIGITS + 1]; /* the length of each group, as a hexadecimal digit */
	size_t digit_count, group_count;
	int second_group;
	bool has_plus, has_punctuation;
	bool is_whole; /* no other number is next to it */
	bool is_announced;
};

static bool is_phone(const struct number *number)
{
	const char *digits = number->digits, *shape = number->shape;
	size_t count = number->digit_count;

	if (count < LEAST_DIGITS || strstr(digits, "000000") || hg_vocabulary_has(" 224 422 ", shape))
		return false;
	if (number->has_plus)
		return count >= FULL_DIGITS && digits[0] != '0';
	if (hg_vocabulary_has(" 334 1334 254 244 13322 ", shape) && number->has_punctuation)
		return true;
	if (!number->is_whole)
		return false;
	if (number->is_announced)
		return count >= FULL_DIGITS || number->has_punctuation;
	if (digits[0] == '0')
		return count > FULL_DIGITS && shape[0] != '1';
	if (!strcmp(shape, "334"))
		return number->second_group > WORLD_HEIGHT && digits[0] != '1';
	return !strcmp(shape, "13322") || (!strcmp(shape, "1334") && digits[0] == '1');
}

/* Moves *at past a group of digits. False if there is none, if it is too long, or if a word goes on. */
static bool take_group(const struct hg_folded *text, size_t *at, struct number *number)
{
	size_t start = *at;

	for (; hg_folded_is_digit(text, *at); ++*at) {
		if (number->digit_count == MOST_DIGITS)
			return false;
		number->digits[number->digit_count++] = (char)hg_folded_at(text, *at);
		if (number->group_count == 1 && *at - start < 3)
			number->second_group =
				number->second_group * 10 + (int)(hg_folded_at(text, *at) - '0');
	}
	if (*at == start || hg_folded_is_alnum(text, *at))
		return false;
	number->shape[number->group_count++] = "0123456789abcdef"[*at - start];
	return true;
}

/* Returns the start of the next group, or `at`. A minus sign after a space starts a coordinate. */
static size_t next_group(const struct hg_folded *text, size_t at)
{
	static const char *const separators[] = { " ", "-", ".", " - ", ") ", ")", ")-", " (", "(" };

	for (size_t i = 0; i < HG_COUNT(separators); i++) {
		size_t next = at;

		if (hg_folded_take(text, &next, separators[i]) && hg_folded_is_digit(text, next))
			return next;
	}
	return at;
}

size_t hg_phone_end(const struct hg_folded *text, size_t at)
{
	size_t next = at + hg_folded_is_any(text, at, "+("), end = at;

	if (!hg_folded_is_digit(text, next) || hg_folded_at(text, at - 1) == '-' ||
	    (hg_folded_is_any(text, at - 1, ".,:/") && hg_folded_is_digit(text, at - 2)))
		return at;

	struct number number = { .has_plus = hg_folded_at(text, at) == '+' };
	bool is_announced = hg_folded_follows(text, at, 4, phone_words);
	int dots = 0;

	while (take_group(text, &next, &number)) {
		size_t group_end = next;
		bool goes_on = hg_folded_is_any(text, next, "-.,:/") && hg_folded_is_digit(text, next + 1);

		next = next_group(text, group_end);
		number.is_whole = !hg_folded_is_digit(text, at - 2) && next == group_end;
		number.is_announced = is_announced || hg_folded_precedes(text, group_end, 3, phone_words);
		/* Dots between only some of the groups are decimal points. */
		if (!goes_on && (!dots || (dots > 1 && number.group_count - dots <= 1U + number.has_plus)) &&
		    is_phone(&number))
			end = group_end;
		if (next == group_end)
			break;
		dots += hg_folded_at(text, group_end) == '.';
		number.has_punctuation |= next - group_end > 1 || hg_folded_at(text, group_end) != ' ';
	}
	return end;
}
