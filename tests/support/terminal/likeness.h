/* Whether real output is what a page of the manual shows. There, `...` stands for any text in a line, or
 * alone for any lines. Runs of spaces are alike, and so are any two dates, times, or numbers with one
 * decimal. */
#pragma once

#include "base/buf.h"

/* With `more`, the output may go on. */
bool is_like(const char *shown, const char *real, bool more);
/* Appends the text, with each date or time that a page showed replaced by the one that it last stood for. */
void likeness_translate(const char *text, struct hg_buf *out);
