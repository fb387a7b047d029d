/* How an entry's values are spelt in the columns that rows are found by. For this folder only. */
#pragma once

/* Valid UTF-8 with its letter case folded. The caller frees it. NULL for NULL and for invalid text. */
char *hg_history_fold(const char *text);
