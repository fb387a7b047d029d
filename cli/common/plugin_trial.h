/* The plugins and scripts of --plugin, on a capture. Their timers follow the capture's clock, and what they
 * store is kept in memory. */
#pragma once

#include "cli/command.h"
#include "filters/rules/rules.h"

struct hg_plugin_trial;

/* NULL if there is no --plugin, or if there are problems. The inspector has a tracker. *rules is read each
 * time that a script asks for a list. */
struct hg_plugin_trial *hg_plugin_trial_new(const struct hg_args *args, struct hg_inspector *inspector,
					    struct hg_rules *const *rules, struct hg_problems *problems);
/* These two take NULL. The trial ends after the inspector's connections and before its tracker. */
void hg_plugin_trial_free(struct hg_plugin_trial *trial);
/* Runs the timers and delivers the messages that are due by this time of the capture. */
void hg_plugin_trial_advance(struct hg_plugin_trial *trial, int64_t time_us);
