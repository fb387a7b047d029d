/* Asks a rig's gateway for its metrics. It needs `--metrics 127.0.0.1:0`. */
#pragma once

#include "tests/support/rig.h"

uint16_t scrape_port(struct rig *rig);
/* Sends these bytes, and returns the socket. */
int scrape_ask(uint16_t port, const char *request);
/* The whole answer, valid until the next call. */
const char *scrape_fetch(uint16_t port, const char *method_and_path);
/* -1 if there is no such series. */
double scrape_value(uint16_t port, const char *series);
void scrape_await(struct rig *rig, const char *series, double value);
