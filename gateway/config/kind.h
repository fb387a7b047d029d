/* How a key's value is held in struct hg_config. For this folder only. */
#pragma once

/* The first four are a text, the next two a list, and then come an int64_t, a bool and an int. */
enum kind { TEXT, SERVICE, PATH, URL, PATHS, URLS, NUMBER, SWITCH, CHOICE };
