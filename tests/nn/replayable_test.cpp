#include <gtest/gtest.h>

#include "reel/nn/inspection.h"
#include "reel/nn/transformer.h"

namespace reel {
namespace {

TEST(Replayable, ABlockIsKnownUnlessItsActivationIsYours) {
  const auto is_known = [](const nn::Layer& activation) {
    return nn::is_replayable(nn::Model([&](const nn::Scope& scope) {
      return nn::TransformerBlock(scope, 8, {.activation = activation});
    }));
  };
  EXPECT_TRUE(is_known(gelu));
  EXPECT_TRUE(is_known(relu));
  EXPECT_FALSE(is_known([](const Var& x) { return x * 2; }));
}

}  // namespace
}  // namespace reel
