/* Starts the process that replaces this one, and waits until it takes players. */
#pragma once

#include <sys/types.h>

#include "base/problems.h"
#include "gateway/handover.h"

struct hg_successor {
	pid_t child; /* what was started, which may be a wrapper */
	pid_t pid;   /* the gateway's */
	int channel;
};

/* Adds how the first process of this gateway was started, as "folder", "program" and each "argument". A
 * wrapper may have changed all three, so they are taken from `inherited` unless that is NULL. */
void hg_successor_note_command(struct hg_handover *command, const struct hg_handover *inherited);

/* Runs the command in `handover`, and sends it all the items. `meanwhile` is called many times a second, and
 * returns false to give up. After a failure nothing of the new program is left, and the problems end with
 * what it wrote. */
bool hg_successor_start(struct hg_successor *successor, struct hg_handover *handover,
			bool (*meanwhile)(void *user), void *user, struct hg_problems *problems);
/* In the new process: tells the old one that it takes players, and takes over its standard error. */
void hg_successor_report_ready(struct hg_handover *inherited, int channel);
