#include "filters/moderation/dry_run.h"

#include <inttypes.h>
#include <stdio.h>

#include "base/alloc.h"
#include "filters/moderation/tally.h"

struct hg_dry_run {
	struct hg_inspector *inspector;
	struct hg_tally tally;
	uint64_t next_id;
};

/* A capture that starts in mid-game does not say who plays, so the connection stands for the player. */
static void key_of(const struct hg_offender *offender, char key[HG_OFFENDER_KEY_BYTES])
{
	if (!hg_offender_key(offender, key))
		snprintf(key, HG_OFFENDER_KEY_BYTES, "#%" PRIu64, offender->conn->id);
}

static bool add_strikes(void *user, const struct hg_offender *offender, unsigned count,
			const struct hg_cause *cause)
{
	struct hg_dry_run *run = user;
	char key[HG_OFFENDER_KEY_BYTES];

	(void)cause;
	key_of(offender, key);

	const struct hg_tally_sheet *sheet = hg_tally_sheet(&run->tally, key);

	if (sheet && sheet->count >= HG_OFFENDER_ENTRIES)
		hg_tally_set(&run->tally, key, (struct hg_tally_entry){ .id = sheet->entries[0].id });
	if (run->tally.entry_count >= HG_TALLY_ENTRIES)
		return false;
	hg_tally_set(&run->tally, key, (struct hg_tally_entry){ run->next_id++, offender->now_us, count });
	return true;
}

static unsigned count_strikes(void *user, const struct hg_offender *offender, int64_t since_us)
{
	char key[HG_OFFENDER_KEY_BYTES];

	key_of(offender, key);
	return hg_tally_count(&((struct hg_dry_run *)user)->tally, key, since_us);
}

static bool sanction(void *user, const struct hg_offender *offender, enum hg_effect_kind effect,
		     int64_t seconds, const struct hg_cause *cause)
{
	(void)user, (void)offender, (void)effect, (void)seconds, (void)cause;
	return true;
}

struct hg_dry_run *hg_dry_run_new(struct hg_inspector *inspector)
{
	static const struct hg_moderation_ops ops = { .add_strikes = add_strikes,
						      .count_strikes = count_strikes,
						      .sanction = sanction };
	struct hg_dry_run *run = HG_NEW(struct hg_dry_run);

	run->inspector = inspector;
	hg_inspector_moderation(inspector)->ops = &ops;
	hg_inspector_moderation(inspector)->user = run;
	return run;
}

void hg_dry_run_free(struct hg_dry_run *run)
{
	hg_inspector_moderation(run->inspector)->ops = NULL;
	hg_tally_fini(&run->tally);
	free(run);
}
