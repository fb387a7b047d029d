/* What a character may be taken for. gen/make_looks.c writes the table of these at build time. */
#pragma once

#include <stdint.h>

enum { HG_MAX_READINGS = 7 };

/* What a reading says about the writer's intent. Digits alone are a number, and the letters of one alphabet
 * alone are a word of that alphabet, whatever they look like. Any two kinds together are sure. */
enum hg_evidence {
	HG_EVIDENCE_SURE,
	HG_EVIDENCE_NUMBER,
	HG_EVIDENCE_LATIN,
	HG_EVIDENCE_GREEK,
	HG_EVIDENCE_CYRILLIC,
	HG_EVIDENCE_HEBREW,
	HG_EVIDENCE_ARABIC,
	HG_EVIDENCE_KANA,
};

struct hg_looks {
	uint32_t code;
	uint8_t plain; /* the ASCII letter that it is a form of, where Unicode has no decomposition; or 0 */
	uint8_t evidence;                       /* of the readings */
	uint16_t readings[HG_MAX_READINGS + 1]; /* other letters, in lower case; 0 ends them */
};
