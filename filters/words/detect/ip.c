/* IP addresses, and the versions, countdowns and prices that look like them. */
#include <arpa/inet.h>

#include "filters/words/detect/forms.h"

enum { OCTETS = 4, SMALL = 20, NO_OCTET = -1 };

static const char version_words[] = " version versions ver v patch update build release driver launcher mod ";

static int octet_of(const struct hg_folded *text, struct hg_word label)
{
	int value = 0;

	if (label.end - label.start > 3)
		return NO_OCTET;
	for (size_t at = label.start; at < label.end; at++) {
		if (!hg_folded_is_digit(text, at) || (at > label.start && !value))
			return NO_OCTET;
		value = value * 10 + (int)(hg_folded_at(text, at) - '0');
	}
	return value <= UINT8_MAX ? value : NO_OCTET;
}

bool hg_host_is_ipv4(const struct hg_folded *text, struct hg_detected_host *host)
{
	size_t start = host->labels[0].start;
	int octets[OCTETS], largest = 0;
	bool is_even_series = true;

	if (host->count < OCTETS)
		return false;
	for (size_t i = 0; i < OCTETS; i++) {
		octets[i] = octet_of(text, host->labels[i]);
		if (octets[i] == NO_OCTET)
			return false;
		largest = HG_MAX(largest, octets[i]);
		is_even_series &= i < 2 || octets[i] - octets[i - 1] == octets[1] - octets[0];
	}

	size_t end = host->labels[OCTETS - 1].end;
	bool is_announced =
		hg_port_end(text, end) > end || hg_folded_follows(text, start, 2, " ip join connect ");
	bool is_version = largest <= SMALL ||
			  (octets[0] <= 2 * SMALL && hg_folded_follows(text, start, 3, version_words));

	if (!octets[0] || (!is_announced && (is_version || is_even_series)))
		return false;
	host->count = OCTETS;
	return true;
}

size_t hg_ipv6_end(const struct hg_folded *text, size_t at)
{
	char spelled[HG_WORD_BYTES];
	struct in6_addr address;
	size_t end = at;

	/* Each address that a player can reach starts with four digits, which spares faces and C++. */
	if (!hg_folded_is_any(text, at, "23f") || hg_folded_at(text, at + 4) != ':')
		return at;
	while (end - at < INET6_ADDRSTRLEN && hg_folded_is_any(text, end, "0123456789abcdef:"))
		end++;
	if (hg_folded_at(text, end - 1) == ':' && hg_folded_at(text, end - 2) != ':')
		end--;
	hg_folded_spell(text, (struct hg_word){ at, end }, spelled);
	return strpbrk(spelled, "0123456789") && inet_pton(AF_INET6, spelled, &address) == 1 ? end : at;
}
