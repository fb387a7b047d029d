/* Sync faults that the stand-ins commit on request, against one player. Each has the name of the finding that
 * it should raise, and raises no other. docs/start/sim.md says what is sent for each. */
#pragma once

#include "sim/bots/bot.h"
#include "sim/server/server.h"

enum hg_fault {
	HG_FAULT_NON_FINITE_TRANSFORM,
	HG_FAULT_REMOVED_AND_UPDATED,
	HG_FAULT_REMOVED_UNKNOWN_ENTITY,
	HG_FAULT_SPAWN_WITHOUT_TRANSFORM,
	HG_FAULT_STAT_BEFORE_INIT,
	HG_FAULT_UNKNOWN_TABLE_ID,
	HG_FAULT_BAD_CHUNK_DATA,
	HG_FAULT_EDIT_IN_UNLOADED_CHUNK,
	HG_FAULT_TELEPORT_ACK_MISMATCH,
	HG_FAULT_TELEPORT_UNACKNOWLEDGED,
	HG_FAULT_EQUIPMENT_BEFORE_MODEL,
	HG_FAULT_ENTITY_IN_UNLOADED_CHUNK,
	HG_FAULT_ENTITY_BEYOND_VIEW,
	HG_FAULT_CONFLICTING_MOVEMENT,
	HG_FAULT_RAPID_UPDATES,
	HG_FAULT_TICK_STALL,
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
