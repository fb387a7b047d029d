/* The chat filter with a short and a long list. Words and messages are random, with English letter
 * frequencies, so the messages' words share their beginnings with many entries. */
#include <malloc.h>
#include <stdio.h>

#include "base/alloc.h"
#include "base/rng.h"
#include "base/text.h"
#include "filters/words/words.h"
#include "tests/bench/harness/bench.h"

enum { RUNS = 7, MESSAGES = 20000, WORDS_EACH = 8, LONG_LINE_BYTES = 4 << 20 };

struct list {
	size_t size, heap_bytes, masked;
	struct hg_words *words;
	struct samples load_ms, message_ns, noise_ms;
};

static void add_word(struct hg_buf *text, struct hg_rng *rng, uint32_t letters, char after)
{
	static const char english[] = "eeeeeeeeeeeetttttttttaaaaaaaaoooooooiiiiiiinnnnnnnsssssshhhhhhrrrrrrdd"
				      "ddllllcccuuummwwffggyyppbvkjxqz";

	while (letters--)
		*hg_buf_extend(text, 1) = english[hg_rng_below(rng, sizeof english - 1)];
	*hg_buf_extend(text, 1) = after;
}

static size_t heap_bytes(void)
{
	struct mallinfo2 info = mallinfo2();

	return info.uordblks + info.hblkhd;
}

static void load(struct list *list)
{
	struct hg_rng rng = { 1 };
	struct hg_buf text = { 0 };
	struct hg_entries entries = { 0 };

	for (size_t i = 0; i < list->size; i++)
		add_word(&text, &rng, 5 + hg_rng_below(&rng, 6), '\n');
	for (struct hg_span rest = hg_buf_span(&text), line; hg_text_split(&rest, '\n', &line);)
		HG_APPEND(entries.all, entries.count, line);
	hg_words_free(list->words);

	size_t before = heap_bytes();
	double start = cpu_s(0);

	list->words = hg_words_new(&entries, NULL);
	samples_add(&list->load_ms, (cpu_s(0) - start) * 1e3);
	list->heap_bytes = heap_bytes() - before;
	hg_entries_fini(&entries);
	hg_buf_fini(&text);
}

/* Returns the CPU seconds. */
static double censor_lines(const struct list *list, struct hg_span lines, size_t *masked)
{
	struct hg_matcher *matcher = hg_matcher_new();
	struct hg_buf out = { 0 };
	double start = cpu_s(0);

	*masked = 0;
	for (struct hg_span line; hg_text_split(&lines, '\n', &line); out.len = 0)
		*masked += hg_words_censor(list->words, matcher, line, &out);

	double spent = cpu_s(0) - start;

	hg_buf_fini(&out);
	hg_matcher_free(matcher);
	return spent;
}

static void report(struct list *list)
{
	printf("  %6zu words: %s ns a message, %zu masked\n", list->size, samples_text(&list->message_ns, 0),
	       list->masked);
	printf("                %s ms to load, %zu kB\n", samples_text(&list->load_ms, 1),
	       list->heap_bytes / 1000);
	printf("                %s ms for a 4 MiB line of digits and symbols\n",
	       samples_text(&list->noise_ms, 0));
}

int main(void)
{
	static const char ambiguous[] = "1|!$@+03457 ";
	static struct list lists[] = { { .size = 100 }, { .size = 100000 }, { .size = 1000000 } };
	struct hg_rng rng = { 2 };
	struct hg_buf messages = { 0 }, noise = { 0 };
	size_t masked;

	for (int i = 1; i <= MESSAGES * WORDS_EACH; i++)
		add_word(&messages, &rng, 2 + hg_rng_below(&rng, 6), i % WORDS_EACH ? ' ' : '\n');
	while (noise.len < LONG_LINE_BYTES)
		*hg_buf_extend(&noise, 1) = ambiguous[hg_rng_below(&rng, sizeof ambiguous - 1)];
	for (int run = 0; run < RUNS; run++)
		for (struct list *list = lists; list < lists + HG_COUNT(lists); list++) {
			load(list);
			samples_add(&list->message_ns,
				    censor_lines(list, hg_buf_span(&messages), &list->masked) * 1e9 /
					    MESSAGES);
			if (run < 3)
				samples_add(&list->noise_ms,
					    censor_lines(list, hg_buf_span(&noise), &masked) * 1e3);
		}

	printf("Chat filter: %d messages of %zu bytes on average, CPU time, %d runs\n", MESSAGES,
	       messages.len / MESSAGES, RUNS);
	for (size_t i = 0; i < HG_COUNT(lists); i++) {
		report(&lists[i]);
		hg_words_free(lists[i].words);
	}
	printf("  1,000 times the words take %.2f times as long a message\n",
	       samples_median(&lists[1].message_ns) / samples_median(&lists[0].message_ns));
	hg_buf_fini(&messages);
	hg_buf_fini(&noise);
	return 0;
}
