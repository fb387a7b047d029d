/* `hygate schema import JAR`. */
#pragma once

#include "cli/command.h"

/* Returns the exit status. */
int hg_schema_import(const struct hg_args *args);
