/* `hygate --version`. */
#pragma once

/* Prints the release, the bundled game builds, and the libraries as they were loaded. Returns the exit
 * status. */
int hg_print_version(void);
