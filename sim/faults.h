/* Sync faults that the stand-ins commit on request, against one player. Each has the name of the finding that
 * it should raise, and raises no other. A time in brackets is how long a fault must last to be found. */
#pragma once

#include "sim/bots/bot.h"
#include "sim/server/server.h"

enum hg_fault {
	HG_FAULT_NON_FINITE_TRANSFORM,     /* a sheep's x becomes NaN */
	HG_FAULT_REMOVED_AND_UPDATED,      /* one packet removes a sheep and updates it */
	HG_FAULT_REMOVED_UNKNOWN_ENTITY,   /* an id that was never sent is removed */
	HG_FAULT_SPAWN_WITHOUT_TRANSFORM,  /* a first update has only a name */
	HG_FAULT_STAT_BEFORE_INIT,         /* Mana is added to a sheep that has none */
	HG_FAULT_UNKNOWN_TABLE_ID,         /* a sheep gets stat 99 */
	HG_FAULT_BAD_CHUNK_DATA,           /* the lowest section under the player lacks half of its data */
	HG_FAULT_EDIT_IN_UNLOADED_CHUNK,   /* a block is placed at 1000, 64, 1000 */
	HG_FAULT_TELEPORT_ACK_MISMATCH,    /* the bot acknowledges from 3 blocks away */
	HG_FAULT_TELEPORT_UNACKNOWLEDGED,  /* the bot acknowledges after 6 s (5 s) */
	HG_FAULT_EQUIPMENT_BEFORE_MODEL,   /* Equipment comes before the player's first update */
	HG_FAULT_ENTITY_IN_UNLOADED_CHUNK, /* a sheep's column is unloaded for good (15 s) */
	HG_FAULT_ENTITY_BEYOND_VIEW,       /* a sheep hangs 320 blocks beyond the view radius (10 s) */
	HG_FAULT_CONFLICTING_MOVEMENT,     /* a sheep is idle and sprinting (5 s) */
	HG_FAULT_RAPID_UPDATES,            /* a sheep is sent 90 times a second (5 s) */
	HG_FAULT_TICK_STALL,               /* the default stream and other faults are held back (4 s) */
	HG_FAULTS
};

/* A fault that needs an entity forges one, whose id is this plus the fault's number. */
enum { HG_FAULT_FIRST_ID = 9000001 };

/* Those that take a bot's help, a bit for each. */
enum { HG_FAULTS_OF_BOTS = 1 << HG_FAULT_TELEPORT_ACK_MISMATCH | 1 << HG_FAULT_TELEPORT_UNACKNOWLEDGED };

const char *hg_fault_name(enum hg_fault fault);
/* In any letter case. HG_FAULTS if there is none of that name. */
enum hg_fault hg_fault_named(const char *name);

/* `faults` has a bit for each. How long after a join they have all gone on for long enough to be found. */
unsigned hg_faults_seconds(unsigned faults);

/* Once for a bot, which lives until the server is stopped, and neither of which is quiet. The faults begin
 * once the bot plays and has its terrain. Equipment before the model is part of the join, so it must be asked
 * for before that. From here on the player is not teleported at random. */
void hg_faults_plant(struct hg_sim_server *server, struct hg_bot *bot, unsigned faults);
