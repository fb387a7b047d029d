#include "base/decimal.h"

#include <math.h>

enum { EXACT_DIGITS = 17, MAX_DIGITS = 24 };

/* A double holds each of these exactly. */
static const double powers_of_ten[] = { 1e0,  1e1,  1e2,  1e3,  1e4,  1e5,  1e6,  1e7,  1e8,  1e9, 1e10,
					1e11, 1e12, 1e13, 1e14, 1e15, 1e16, 1e17, 1e18, 1e19, 1e20 };

/* size * 10^places, rounded once, with a tie going to the even number. fma() gives what the product lost. */
static uint64_t scale(double size, int places)
{
	double product = size * powers_of_ten[places], lost = fma(size, powers_of_ten[places], -product);
	double whole = rint(product);

	if (fabs(product - whole) == 0.5 && lost != 0)
		return (uint64_t)(product + copysign(0.5, lost));
	return (uint64_t)((int64_t)whole + (int64_t)rint(lost));
}

/* Appends digits / 10^places. */
static void add_digits(struct hg_buf *out, bool is_negative, uint64_t digits, int places)
{
	char text[MAX_DIGITS], *end = text + MAX_DIGITS, *at = end;
	int left = places;

	/* Each division waits for the one before it, so a long fraction is taken four digits at a time. */
	for (; left >= 4; left -= 4, digits /= 10000) {
		unsigned four = digits % 10000;

		at -= 4;
		at[0] = (char)('0' + four / 1000);
		at[1] = (char)('0' + four / 100 % 10);
		at[2] = (char)('0' + four / 10 % 10);
		at[3] = (char)('0' + four % 10);
	}
	for (; left; left--, digits /= 10)
		*--at = (char)('0' + digits % 10);
	if (places)
		*--at = '.';
	do
		*--at = (char)('0' + digits % 10);
	while (digits /= 10);
	if (is_negative)
		*--at = '-';
	hg_buf_add(out, hg_span(at, (size_t)(end - at)));
}

void hg_decimal_add_int(struct hg_buf *out, int64_t number)
{
	add_digits(out, number < 0, number < 0 ? -(uint64_t)number : (uint64_t)number, 0);
}

void hg_decimal_add_hundredths(struct hg_buf *out, double number)
{
	if (fabs(number) < 1e15)
		add_digits(out, signbit(number), scale(fabs(number), 2), 2);
	else
		hg_buf_printf(out, "%.2f", number);
}

bool hg_decimal_add_exact(struct hg_buf *out, double number)
{
	double size = fabs(number);
	int places = EXACT_DIGITS - 1;

	if (size == 0) {
		add_digits(out, signbit(number), 0, 1);
		return true;
	}
	if (!(size >= 1e-4 && size < 1e15))
		return false;
	while (size >= powers_of_ten[EXACT_DIGITS - places])
		places--;

	uint64_t digits = scale(size, places);

	while (digits < UINT64_C(10000000000000000))
		digits = scale(size, ++places);
	add_digits(out, signbit(number), digits, places);
	while (out->p[out->len - 1] == '0' && out->p[out->len - 2] != '.')
		out->len--;
	return true;
}
