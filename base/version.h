#pragma once

#define HG_VERSION "0.2.0"
