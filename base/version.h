#pragma once

#define HG_VERSION "0.1.0"
