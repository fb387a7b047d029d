/* The pass over a text that tries each form at each word, and the exceptions. An exception and a find are
 * compared as keys: folded, without a scheme or a port, and for a phone number only its digits. */
#include "filters/words/detect/detect.h"

#include "base/alloc.h"
#include "filters/words/detect/forms.h"

enum { SPARED_PATH_CELLS = 200 };

struct hg_detector {
	unsigned kinds;
	char **except; /* sorted keys */
	size_t except_count;
};

struct search {
	const struct hg_detector *detector;
	struct hg_folded text;
	struct hg_buf key, *ranges;
};

unsigned hg_detected_by(struct hg_span entry)
{
	if (hg_span_is(entry, HG_ADDRESS_ENTRY))
		return HG_DETECT_ADDRESS;
	return hg_span_is(entry, HG_CONTACT_ENTRY) ? HG_DETECT_CONTACT : 0;
}

/* Returns the position after "https://" or the like, or `at`. */
static size_t scheme_end(const struct hg_folded *text, size_t at)
{
	size_t end = hg_folded_word(text, at).end;

	return hg_folded_take(text, &end, "://") && hg_folded_is_alnum(text, end) ? end : at;
}

static void append_digits(const struct hg_folded *text, struct hg_word number, struct hg_buf *key)
{
	for (size_t at = number.start; at < number.end; at++)
		if (hg_folded_is_digit(text, at))
			hg_folded_append(text, (struct hg_word){ at, at + 1 }, key);
}

static char *key_of(struct hg_span entry)
{
	struct hg_folded text = hg_fold(entry);
	struct hg_word word = { scheme_end(&text, 0), text.count };
	struct hg_buf key = { 0 };
	size_t dialled = 0;

	while (hg_folded_is_any(&text, dialled, "0123456789+-() "))
		dialled++;
	while (hg_folded_is_any(&text, word.start, "*.@"))
		word.start++;
	hg_folded_take(&text, &word.start, "www.");
	while (word.end > word.start && hg_folded_is_any(&text, word.end - 1, "/. "))
		word.end--;
	if (dialled == text.count) {
		append_digits(&text, word, &key);
	} else {
		size_t host_end = word.start;

		while (host_end < word.end && hg_folded_at(&text, host_end) != ':')
			host_end++;
		if (hg_port_end(&text, host_end) == word.end)
			word.end = host_end;
		hg_folded_append(&text, word, &key);
	}
	free(text.cells);
	hg_buf_extend(&key, 1)[0] = '\0';
	return (char *)key.p;
}

static int compare_keys(const void *a, const void *b)
{
	return strcmp(*(const char *const *)a, *(const char *const *)b);
}

struct hg_detector *hg_detector_new(unsigned kinds, const struct hg_span *except, size_t except_count)
{
	struct hg_detector *detector = HG_NEW(struct hg_detector);

	hg_suffixes_load();
	*detector = (struct hg_detector){ kinds, hg_alloc(except_count + 1, sizeof(char *)), except_count };
	for (size_t i = 0; i < except_count; i++)
		detector->except[i] = key_of(except[i]);
	qsort((void *)detector->except, except_count, sizeof(char *), compare_keys);
	return detector;
}

void hg_detector_free(struct hg_detector *detector)
{
	if (!detector)
		return;
	for (size_t i = 0; i < detector->except_count; i++)
		free(detector->except[i]);
	free((void *)detector->except);
	free(detector);
}

static bool is_excepted(struct search *search)
{
	const char *key = hg_buf_text(&search->key);

	return bsearch((const void *)&key, (const void *)search->detector->except,
		       search->detector->except_count, sizeof key, compare_keys);
}

static void append_host(struct search *search, const struct hg_detected_host *host, size_t first)
{
	for (size_t i = first; i < host->count; i++) {
		hg_buf_add(&search->key, hg_span_of(i > first ? "." : ""));
		hg_folded_append(&search->text, host->labels[i], &search->key);
	}
}

/* Whether an exception names the host or a parent of it, alone or with a start of the path. */
static bool is_spared(struct search *search, const struct hg_detected_host *host, struct hg_word path)
{
	const struct hg_folded *text = &search->text;

	for (size_t first = 0; search->detector->except_count && first < host->count; first++) {
		/* A reader takes "other.com.example.net" for two domains. */
		if (first > 1 && hg_folded_is_in(text, host->labels[first - 1], " com net org "))
			return false;
		search->key.len = 0;
		append_host(search, host, first);
		if (is_excepted(search))
			return true;
		for (size_t at = path.start; at < path.end && at - path.start < SPARED_PATH_CELLS; at++) {
			hg_folded_append(text, (struct hg_word){ at, at + 1 }, &search->key);
			if ((at + 1 == path.end || hg_folded_is_any(text, at + 1, "/?#")) &&
			    is_excepted(search))
				return true;
		}
	}
	return false;
}

static size_t add_range(struct search *search, size_t start, size_t end)
{
	struct hg_text_range range = { search->text.cells[start].start, search->text.cells[end - 1].end };

	hg_buf_add(search->ranges, hg_span(&range, sizeof range));
	return end;
}

/* A path runs to the next space, or for `most` cells, without the punctuation that ends its sentence. */
static struct hg_word path_at(const struct hg_folded *text, size_t at, size_t most)
{
	struct hg_word path = { at, at };

	if (!hg_folded_take(text, &at, " / ") && !hg_folded_take(text, &at, "/"))
		return path;
	for (; at < text->count && at - path.start < most && hg_folded_at(text, at) != ' '; at++)
		if (!hg_folded_is_any(text, at, ".,;:!?)]>\"'"))
			path.end = at + 1;
	return path;
}

/* A link's host needs no known top-level domain, but its dots are plain. */
static bool is_linked(struct hg_detected_host *host)
{
	for (size_t i = 1; i < host->count; i++)
		if (host->dots[i] != HG_SIGN_TIGHT)
			host->count = i;
	return host->count > 1;
}

/* This and find_contact() return where the search goes on, which is `at` if there is nothing. */
static size_t find_address(struct search *search, size_t at)
{
	const struct hg_folded *text = &search->text;
	size_t start = scheme_end(text, at), end = hg_ipv6_end(text, at);
	struct hg_detected_host host;

	if (end > at) {
		bool is_bracketed = hg_folded_at(text, at - 1) == '[' && hg_folded_at(text, end) == ']';

		host = (struct hg_detected_host){ .labels = { { at, end } }, .count = 1 };
		if (is_spared(search, &host, (struct hg_word){ 0 }))
			return end;
		return is_bracketed ? add_range(search, at - 1, hg_port_end(text, end + 1))
				    : add_range(search, at, end);
	}
	if (!hg_folded_is_alnum(text, at))
		return at;
	hg_host_read(text, start, &host);
	if (!(start > at && is_linked(&host))) {
		hg_host_read(text, start, &host);
		if (!hg_host_is_ipv4(text, &host) && !hg_host_is_domain(text, &host, start > at))
			return at;
	}
	end = hg_port_end(text, hg_host_end(&host));
	/* The path of a spared link is searched too, so that it is no cover for another address. */
	if (is_spared(search, &host, path_at(text, end, SPARED_PATH_CELLS)))
		return end;
	return add_range(search, at, path_at(text, end, SIZE_MAX).end);
}

static size_t find_contact(struct search *search, size_t at)
{
	const struct hg_folded *text = &search->text;
	struct hg_word mailbox;
	struct hg_detected_host host;
	size_t end;

	search->key.len = 0;
	if (hg_folded_is_alnum(text, at) && hg_email_read(text, at, &mailbox, &host)) {
		end = hg_host_end(&host);
		hg_folded_append(text, mailbox, &search->key);
		hg_buf_add(&search->key, hg_span_of("@"));
		append_host(search, &host, 0);
		return is_excepted(search) || is_spared(search, &host, (struct hg_word){ 0 })
			       ? end
			       : add_range(search, at, end);
	}
	end = hg_phone_end(text, at);
	append_digits(text, (struct hg_word){ at, end }, &search->key);
	return end == at || is_excepted(search) ? end : add_range(search, at, end);
}

static void find_all(struct search *search, size_t (*find)(struct search *search, size_t at))
{
	for (size_t at = 0, next; at < search->text.count; at = next) {
		next = find(search, at);
		if (next > at)
			continue;
		/* A hyphen may be all that parts an address from the word before it. */
		for (next++;
		     hg_folded_is_alnum(&search->text, at) && hg_folded_is_alnum(&search->text, next);)
			next++;
	}
}

static int compare_ranges(const void *left, const void *right)
{
	const struct hg_text_range *a = left, *b = right;

	return (a->start > b->start) - (a->start < b->start);
}

void hg_text_ranges_join(struct hg_buf *ranges)
{
	struct hg_text_range *all = (struct hg_text_range *)ranges->p;
	size_t count = ranges->len / sizeof *all, last = 0;

	qsort(all, count, sizeof *all, compare_ranges);
	for (size_t i = 1; i < count; i++) {
		if (all[i].start < all[last].end)
			all[last].end = HG_MAX(all[last].end, all[i].end);
		else
			all[++last] = all[i];
	}
	ranges->len = (last + 1) * sizeof *all;
}

void hg_detector_find(const struct hg_detector *detector, struct hg_span text, struct hg_buf *ranges)
{
	struct search search = { detector, hg_fold(text), { 0 }, ranges };
	size_t before = ranges->len;

	if (detector->kinds & HG_DETECT_ADDRESS)
		find_all(&search, find_address);
	if (detector->kinds & HG_DETECT_CONTACT)
		find_all(&search, find_contact);
	if (ranges->len > before)
		hg_text_ranges_join(ranges);
	hg_buf_fini(&search.key);
	free(search.text.cells);
}
