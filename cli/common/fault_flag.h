/* The --fault flag of the commands that run the stand-ins. */
#pragma once

#include "cli/command.h"

/* Sets a bit for each kind that was given. False after reporting bad usage. */
bool hg_args_faults(const struct hg_args *args, unsigned *faults);
