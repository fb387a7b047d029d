/* Runs the importer (decoders/import/) on the operator's Java. */
#pragma once

#include <jansson.h>

#include "base/error.h"

/* The importer's report on the jar, as a new reference, or NULL. Without `java`, it takes the newer of the
 * one on the PATH and the one in JAVA_HOME. It takes five minutes at most. */
json_t *hg_java_import(const char *java, const char *jar, struct hg_error *err);
