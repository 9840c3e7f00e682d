// For the one file of a plugin that registers what it brings:
//
//     REEL_PLUGIN() { reel::register_activation("mish", mish); }
//
// CMake's reel_add_plugin builds it, and --plugin or load_plugin loads it.
#pragma once

#include "reel/autograd/functional.h"
#include "reel/autograd/ops.h"
#include "reel/core/interface.h"
#include "reel/data/registered.h"
#include "reel/extend.h"
#include "reel/nn/benchmark.h"
#include "reel/nn/description.h"
#include "reel/nn/layers.h"
#include "reel/nn/replayable.h"
#include "reel/train/named_models.h"
#include "reel/train/recipe.h"

#ifdef REEL_SIMULATED
#define REEL_PLUGIN_TARGET ", simulated"
#else
#define REEL_PLUGIN_TARGET ""
#endif

// The loader compares the stamp with its own before it runs any of the plugin's code.
#define REEL_PLUGIN()                                                              \
  extern "C" __attribute__((visibility("default"), used, section(".reel_plugin"))) \
  const char reel_plugin_stamp[] =                                                 \
      REEL_VERSION " (interface " REEL_INTERFACE ")" REEL_PLUGIN_TARGET;           \
  extern "C" __attribute__((visibility("default"))) void reel_register_plugin()
