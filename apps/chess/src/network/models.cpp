// The named chess models: each is a description with the settings that train it.
#include <algorithm>
#include <cmath>

#include "reel/chess/training.h"
#include "reel/core/fail.h"
#include "reel/train/named_models.h"

namespace reel::chess {
namespace {

// The first convolution is 1x1, so that sight gets unmixed squares and soon learns which are open.
Recipe chess_net() {
  return {
      .name = "chess-net",
      .description =
          "conv(64, kernel=1, bias=false) batchnorm relu sight "
          "3*[residual[conv(64, padding=1, bias=false) batchnorm relu "
          "conv(64, padding=1, bias=false) batchnorm boardmax] relu] "
          "movehead",
      .input = input_shape(Planes::full),
      .loss = "bce+cross-entropy",
      .optimizer = {.name = "adamw", .lr = 0.006, .beta1 = 0.9, .beta2 = 0.95, .eps = 1e-10},
      .fit = {.batch_size = 64,
              .schedule = {.kind = ScheduleOptions::Kind::linear, .warmup = 0.03},
              .evaluate_every = 1000},
  };
}

Recipe chess_small() {
  Recipe recipe = chess_net();
  recipe.name = "chess-small";
  recipe.description =
      "turned[conv(64, kernel=1, bias=false) batchnorm relu sight(8, jumps=true) "
      "residual[conv(64, padding=1, bias=false) batchnorm relu "
      "conv(64, kernel=1, bias=false) batchnorm boardmax] relu "
      "residual[conv(64, padding=1, bias=false) batchnorm relu "
      "conv(64, kernel=1, bias=false) batchnorm] relu movehead(gain=3)]";
  recipe.loss = "bce+light-cross-entropy";
  recipe.optimizer.weight_decay = 0;
  recipe.fit.batch_size = 32;
  return recipe;
}

Recipe chess_player() {
  return {
      .name = "chess-player",
      .description =
          "conv(48, kernel=1, bias=false) batchnorm relu "
          "2*[residual[conv(48, padding=1, bias=false) batchnorm relu "
          "conv(48, padding=1, bias=false) batchnorm boardmax] relu] "
          "playhead",
      .input = input_shape(Planes::mover),
      .loss = play_loss_name,
      .optimizer = {.name = "adamw", .lr = 0.006, .weight_decay = 0.1, .beta1 = 0.9, .beta2 = 0.98},
      .fit = {.batch_size = 128,
              .schedule = {.kind = ScheduleOptions::Kind::linear, .warmup = 0.03}},
  };
}

// The library has these two, since they serve other data too.
Recipe from_library(std::string_view name) {
  const Shape board = input_shape(Planes::classic);
  Recipe recipe = reel::recipe_for(name, fake_data(name, board, move_indices));
  recipe.input = board;
  return recipe;
}

}  // namespace

std::vector<Recipe> named_models() {
  return {chess_small(), chess_net(), from_library("chess-mlp"), from_library("chess-conv"),
          chess_player()};
}

Recipe recipe_for(std::string_view name_or_description, std::optional<Planes> planes) {
  std::string names;
  for (Recipe recipe : named_models()) {
    if (recipe.name == name_or_description) {
      const bool plays = planes_of(recipe.input) == Planes::mover;
      if (planes && plays != (planes == Planes::mover)) {
        fail("{} is a model for --task {}", recipe.name,
             plays ? "play, with planes of its own" : "legal");
      }
      if (planes) recipe.input = input_shape(*planes);
      return recipe;
    }
    names += recipe.name + ", ";
  }
  if (name_or_description.find_first_of(" \t\n([{") == std::string_view::npos &&
      !words().contains(name_or_description)) {
    fail("unknown model '{}'; use {}or a description", name_or_description, names);
  }
  const Network plan = make_network(std::string(name_or_description), planes.value_or(Planes::full),
                                    {.device = Device::cpu().dry_run()});
  if (plan.plays()) {
    Recipe recipe = chess_player();
    recipe.name.clear();
    recipe.description = plan.description;
    return recipe;
  }
  return {.description = plan.description,
          .input = input_shape(plan.planes),
          .loss = plan.model.output() == nn::Output::softmax ? "cross-entropy" : "bce"};
}

std::int64_t epochs_to_play(std::int64_t positions) {
  const double epochs = std::sqrt(4e6 / double(std::max<std::int64_t>(positions, 1)));
  return std::clamp<std::int64_t>(std::llround(epochs), 1, 8);
}

}  // namespace reel::chess
