/* For the commands that take the gateway's configuration. */
#pragma once

#include "cli/common/installed.h"

/* -c, --set, and the flag of each key that has one. */
const struct hg_flag *hg_config_flags(void);

/* Reads the configuration from the file and the flags, and calls `use` with it and the file's problems,
 * which are then logged. Returns the exit status. */
int hg_with_config(const struct hg_args *args, enum hg_need need,
		   int (*use)(const struct hg_args *args, struct hg_config *config,
			      struct hg_problems *problems));
/* For a reload of `hygate run`, whose hg_args are the source: the file again, with the flags on top. */
void hg_read_config_again(const void *args, struct hg_config *config, struct hg_problems *problems);
