/* Numbers as the text that printf makes of them. printf works a float out in numbers of any length, which is
 * most of the cost of an output that has millions. */
#pragma once

#include "base/buf.h"

void hg_decimal_add_int(struct hg_buf *out, int64_t number);
/* As "%.2f". */
void hg_decimal_add_hundredths(struct hg_buf *out, double number);
/* As "%.17g", with ".0" after a whole number. False, with nothing added, unless the number is 0 or its size
 * is from 0.0001 to 10^15, where it needs no exponent. */
bool hg_decimal_add_exact(struct hg_buf *out, double number);
