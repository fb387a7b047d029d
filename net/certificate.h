/* A self-signed P-256 certificate and its key, shown on both legs. Any thread may use one. */
#pragma once

#include "base/error.h"

struct hg_certificate;

/* Makes a new certificate, in memory only. */
struct hg_certificate *hg_certificate_new(struct hg_error *err);
/* Reads a PEM file that holds both. If there is no file, makes one with mode 0600; if that cannot be
 * written, the log says so and the certificate lasts for this run. */
struct hg_certificate *hg_certificate_open(const char *path, struct hg_error *err);
void hg_certificate_free(struct hg_certificate *certificate);

struct hg_span hg_certificate_der(const struct hg_certificate *certificate);
/* The private key as DER, for the TLS libraries. */
struct hg_span hg_certificate_key(const struct hg_certificate *certificate);
