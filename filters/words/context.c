#include "filters/words/context.h"

#include <ctype.h>

enum { HEX_COLOUR_DIGITS = 6 };

static int byte_at(struct hg_span text, size_t at)
{
	return at < text.len ? text.p[at] : 0;
}

static bool is_one_of(int c, const char *set)
{
	return c && strchr(set, c);
}

size_t hg_colour_code_bytes(struct hg_span text)
{
	size_t sign = byte_at(text, 0) == '&'                                ? 1
		      : byte_at(text, 0) == 0xc2 && byte_at(text, 1) == 0xa7 ? 2
									     : 0;

	if (!sign)
		return 0;
	if (is_one_of(tolower(byte_at(text, sign)), "0123456789abcdefklmnorx"))
		return sign + 1;
	if (byte_at(text, sign) != '#')
		return 0;
	for (size_t i = 1; i <= HEX_COLOUR_DIGITS; i++)
		if (!isxdigit(byte_at(text, sign + i)))
			return 0;
	return sign + 1 + HEX_COLOUR_DIGITS;
}

size_t hg_quantity_bytes(struct hg_span text)
{
	static const char *const units[] = {
		"+",  "$",  "€",   "£",  "¢",   "¥",   "!",   "ms", "s",   "sec", "secs", "m",  "min", "mins",
		"h",  "hr", "hrs", "d",  "am",  "pm",  "k",   "b",  "x",   "g",   "kg",   "lb", "lbs", "mm",
		"cm", "km", "ft",  "l",  "ml",  "kb",  "mb",  "gb", "tb",  "hz",  "p",    "px", "fps", "tps",
		"hp", "mp", "xp",  "gp", "dmg", "dps", "lvl", "pt", "pts", "st",  "nd",   "rd", "th",
	};
	size_t digits = 0;

	while (isdigit(byte_at(text, digits)))
		digits++;

	int first = tolower(byte_at(text, digits));

	for (size_t i = 0; digits && first > ' ' && i < HG_COUNT(units); i++) {
		if (first != (uint8_t)units[i][0])
			continue;

		size_t end = digits + strlen(units[i]);

		if (end <= text.len && hg_span_is_like(hg_span(text.p + digits, end - digits), units[i]) &&
		    !isalnum(byte_at(text, end)) && !is_one_of(byte_at(text, end), "$@|+"))
			return end;
	}
	return 0;
}

bool hg_letter_starts_korean_ending(uint32_t letter)
{
	/* The last three are the consonants that stand alone for laughter. */
	static const uint32_t starts[] =
		U"이가은는을를아야다도만의에와과랑로으들냐네니요여임입인일였예라란래고지죠한하해했"
		U"같처보까부께님놈년새나든밖짓잖거구군데면며마조뿐스\u110f\u1112\u1103";

	for (size_t i = 0; letter >= 0x1100 && starts[i]; i++)
		if (starts[i] == letter)
			return true;
	return false;
}

enum hg_name_break hg_name_break_at(struct hg_span name, size_t at)
{
	int before = at ? name.p[at - 1] : 0, c = byte_at(name, at);

	/* No word starts at a digit, or Cl4ss would hold one. */
	if (isdigit(c))
		return isalpha(before) ? HG_NAME_WORD_ENDS : HG_NAME_UNBROKEN;
	if (isdigit(before) && isalpha(c))
		return HG_NAME_WORD_STARTS;
	if (isupper(c) && (islower(before) || (isupper(before) && islower(byte_at(name, at + 1)))))
		return HG_NAME_WORD_STARTS;
	return HG_NAME_UNBROKEN;
}
