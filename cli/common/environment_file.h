/* The file that a systemd unit names with EnvironmentFile=, in the syntax of systemd.exec(5). */
#pragma once

/* Sets the variables that systemd would set, and warns of each line that it would ignore or misread. A
 * warning gives the line's number and none of its text, which may be a token. The file need not exist. Call
 * it before any thread starts. */
void hg_environment_file_apply(const char *path);
