/* --help, from a command's own description. */
#pragma once

#include "cli/command.h"

/* Of the verb that the first words name, or else of the command. */
void hg_help_print(const struct hg_args *args);
