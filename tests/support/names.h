/* Sets of names, gathered from text with PCRE2 patterns in which ^ and $ match at each line. */
#pragma once

#include "base/error.h"
#include "base/span.h"

/* Zeroed, it is empty. All that these functions return lasts until the program ends. */
struct names {
	const char **all; /* in the order of adding, each once */
	size_t count;
};

const char *names_format(const char *format, ...) HG_PRINTF(1);
/* The text of a file, which must exist. */
const char *names_read(const char *path);

void names_add(struct names *names, const char *name);
bool names_have(struct names names, const char *name);
/* Adds group 1 of each match. */
void names_gather(struct names *names, const char *text, const char *pattern);
struct names names_in(const char *text, const char *pattern);
/* All that the pattern gathers, a line each. */
const char *names_cut(const char *text, const char *pattern);
/* Adds the paths that a shell pattern matches. */
void names_glob(struct names *names, const char *pattern);
