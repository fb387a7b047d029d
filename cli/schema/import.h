/* `hygate schema import JAR`. When root runs it, the file goes to the owner of the folder.
 *
 * It does not learn a number's maximum, a minimum length, the fraction of a float's minimum, or limits that
 * only the game's decoder applies. */
#pragma once

#include "cli/command.h"

/* Returns the exit status. */
int hg_schema_import(const struct hg_args *args);
