#include "gateway/state/sanctions/target.h"

#include <arpa/inet.h>
#include <ctype.h>
#include <fnmatch.h>
#include <stdio.h>

#define NAME_CHARACTERS "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789_"

enum { NAME_LETTERS = 16, PATTERN_BYTES = 2 * NAME_LETTERS + 1, MAPPED_BITS = 96 };

static const char *const prefixes[] = { [HG_SANCTION_ON_ACCOUNT] = "account:",
					[HG_SANCTION_ON_NAME] = "name:",
					[HG_SANCTION_ON_PATTERN] = "pattern:",
					[HG_SANCTION_ON_RANGE] = "range:" };

static struct hg_sanction_target target_of(enum hg_sanction_target_form form, const char *value)
{
	struct hg_sanction_target target = { .form = form };
	size_t at = strlen(prefixes[form]);
	struct hg_span kept = hg_utf8_cut(hg_span_of(value), sizeof target.key - at - 1);

	memcpy(target.key, prefixes[form], at);
	for (size_t i = 0; i < kept.len; i++)
		target.key[at + i] = (char)(kept.p[i] < 0x80 ? tolower(kept.p[i]) : kept.p[i]);
	return target;
}

struct hg_sanction_target hg_sanction_target_of_name(const char *name)
{
	return target_of(HG_SANCTION_ON_NAME, name);
}

struct hg_sanction_target hg_sanction_target_of_account(const uint8_t uuid[HG_UUID_BYTES])
{
	char text[HG_UUID_TEXT_BYTES];

	hg_uuid_format(uuid, text);
	return target_of(HG_SANCTION_ON_ACCOUNT, text);
}

static struct hg_sanction_target target_of_range(const struct hg_netmask *typed)
{
	static const struct hg_netmask ipv4 = { .bytes = { [10] = 0xff, 0xff }, .bits = MAPPED_BITS };
	struct hg_netmask range = *typed;
	char address[INET6_ADDRSTRLEN], text[INET6_ADDRSTRLEN + 12];

	for (unsigned bit = range.bits; bit < 128; bit++)
		range.bytes[bit / 8] &= (uint8_t) ~(0x80U >> bit % 8);
	inet_ntop(AF_INET6, range.bytes, address, sizeof address);
	snprintf(text, sizeof text, "%s/%u", address, range.bits);

	struct hg_sanction_target target = target_of(HG_SANCTION_ON_RANGE, text);

	target.range = range;
	if (memcmp(range.bytes, typed->bytes, sizeof range.bytes) != 0)
		target.doubt = "has bits set beyond its prefix";
	else if (hg_netmask_covers(&range, &ipv4) && range.bits <= MAPPED_BITS)
		target.doubt = "covers every IPv4 address";
	else if (hg_netmask_covers(&ipv4, &range) && range.bits < MAPPED_BITS + 8)
		target.doubt = "is wider than /8";
	else if (range.bits < 32)
		target.doubt = "is wider than /32";
	return target;
}

static bool parse_uuid(const char *text, uint8_t uuid[HG_UUID_BYTES])
{
	char dashed[HG_UUID_TEXT_BYTES];

	if (strlen(text) != 2 * (size_t)HG_UUID_BYTES)
		return hg_uuid_parse(hg_span_of(text), uuid);
	snprintf(dashed, sizeof dashed, "%.8s-%.4s-%.4s-%.4s-%.12s", text, text + 8, text + 12, text + 16,
		 text + 20);
	return hg_uuid_parse(hg_span_of(dashed), uuid);
}

bool hg_sanction_target_parse(const char *text, struct hg_sanction_target *target, struct hg_error *err)
{
	size_t len = strlen(text), letters = 0;
	uint8_t uuid[HG_UUID_BYTES];
	struct hg_netmask range;

	for (size_t i = 0; i < len; i++)
		letters += text[i] != '*';
	if (parse_uuid(text, uuid)) {
		*target = hg_sanction_target_of_account(uuid);
	} else if (hg_netmask_parse(hg_span_of(text), &range)) {
		*target = target_of_range(&range);
	} else if (len && len <= PATTERN_BYTES && letters <= NAME_LETTERS &&
		   strspn(text, NAME_CHARACTERS "*") == len) {
		*target = target_of(letters == len ? HG_SANCTION_ON_NAME : HG_SANCTION_ON_PATTERN, text);
		target->doubt = letters ? NULL : "matches every name";
	} else if (strpbrk(text, "./:")) {
		return hg_fail(err, "\"%s\" is no address or range, such as 203.0.113.0/24", text);
	} else {
		return hg_fail(err,
			       "\"%s\" is no name, uuid or address; a name is 1 to %d letters, digits or _",
			       text, NAME_LETTERS);
	}
	return true;
}

bool hg_sanction_target_of_key(const char *key, struct hg_sanction_target *target)
{
	for (size_t form = 0; form < HG_COUNT(prefixes); form++) {
		size_t len = strlen(prefixes[form]);

		if (strncmp(key, prefixes[form], len) != 0)
			continue;
		*target = target_of((enum hg_sanction_target_form)form, key + len);
		return !strcmp(target->key, key) && (form != HG_SANCTION_ON_RANGE ||
						     hg_netmask_parse(hg_span_of(key + len), &target->range));
	}
	return false;
}

const char *hg_sanction_target_value(const struct hg_sanction_target *target)
{
	return target->key + strlen(prefixes[target->form]);
}

bool hg_sanction_target_covers(const struct hg_sanction_target *target, const char *ip, const char *name,
			       const uint8_t uuid[HG_UUID_BYTES])
{
	struct hg_netmask address;

	if (target->form == HG_SANCTION_ON_RANGE)
		return hg_netmask_parse(hg_span_of(ip), &address) &&
		       hg_netmask_covers(&target->range, &address);
	if (!name[0])
		return false;
	if (target->form == HG_SANCTION_ON_PATTERN)
		return !fnmatch(hg_sanction_target_value(target), name, FNM_CASEFOLD);

	struct hg_sanction_target own = target->form == HG_SANCTION_ON_NAME
						? hg_sanction_target_of_name(name)
						: hg_sanction_target_of_account(uuid);

	return !strcmp(target->key, own.key);
}
