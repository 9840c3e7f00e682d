#include "language/recipes.h"

#include <algorithm>
#include <cmath>

#include "reel/core/fail.h"
#include "reel/core/integers.h"
#include "reel/data/open_text.h"

namespace reel {
namespace {

struct GptSize {
  std::int64_t layers, heads, width, batch_size;
  double lr;
  const char* activation = "gelu";
};

Recipe on_a_cosine(std::string description, double lr, std::int64_t batch_size,
                   const TrainingData& data, std::int64_t steps = 2000,
                   std::int64_t most_epochs = 20) {
  Recipe recipe{.description = std::move(description),
                .loss = "cross-entropy",
                .optimizer = {.name = "adamw", .lr = lr, .weight_decay = 0.1, .beta2 = 0.99},
                .fit = {.batch_size = batch_size,
                        .schedule = {.kind = ScheduleOptions::Kind::cosine, .warmup = 0.05}}};
  if (data.train) {
    recipe.fit.epochs =
        std::clamp<std::int64_t>(ceil_div(steps * batch_size, data.train->size()), 1, most_epochs);
  }
  return recipe;
}

Recipe gpt(const GptSize& size, const TrainingData& data) {
  if (data.task != Task::language)
    fail("a GPT trains on text; give --data a text file or a folder");
  // GPT-2's 0.02 suits its own width.
  const double deviation = 0.02 * std::sqrt(768 / double(size.width));
  return on_a_cosine(
      fmt::format(R"(gpt2 {{"vocab_size":{},"n_positions":{},"n_layer":{},"n_head":{},"n_embd":{},)"
                  R"("activation_function":"{}","initializer_range":{:.2g}}})",
                  data.outputs, data.input[0], size.layers, size.heads, size.width, size.activation,
                  deviation),
      size.lr, size.batch_size, data);
}

Recipe lstm_network(const TrainingData& data) {
  if (data.task == Task::language) {
    return on_a_cosine("embedding(classes, 256) lstm(256, layers=2) linear(classes)", 0.005, 32,
                       data);
  }
  return {.description = "lstm(256, layers=2) last linear(classes)",
          .optimizer = {.name = "adamw", .lr = 0.002},
          .fit = {.batch_size = 32,
                  .schedule = {.kind = ScheduleOptions::Kind::cosine, .warmup = 0.05},
                  .clip_norm = 1}};
}

}  // namespace

std::vector<NamedRecipe> language_models() {
  const auto named = [](const char* name, const char* summary, std::int64_t context,
                        std::int64_t vocabulary = 65) {
    return NamedModel{name, summary, {context}, vocabulary, Task::language};
  };
  return {{named("gpt-tiny", "a GPT of 4 x 128; the default for text", 64),
           std::bind_front(gpt, GptSize{4, 4, 128, 12, 0.003})},
          {named("gpt-small", "a GPT of 6 x 384", 256),
           std::bind_front(gpt, GptSize{6, 6, 384, 8, 0.001})},
          {named("gpt-long", "a GPT of 2 x 256, with a context of 2048", 2048),
           std::bind_front(gpt, GptSize{2, 4, 256, 1, 0.002})},
          {named("gpt2", "GPT-2's 12 x 768, from random weights", 64, 50'257),
           std::bind_front(gpt, GptSize{12, 12, 768, 4, 0.0003, "gelu_new"})},
          {named("lstm", "two LSTM layers of 256, for text or sequences", 64), lstm_network}};
}

Recipe language_recipe(std::string_view description, const TrainingData& data) {
  if (!data.preprocessing.contains(pretrained_key)) {
    return on_a_cosine(std::string(description), 0.002, 16, data);
  }
  Recipe recipe = on_a_cosine(std::string(description), 5e-5, 4, data, 100, 3);
  recipe.optimizer = {.name = "adamw", .lr = 5e-5};
  return recipe;
}

bool is_decoder(std::string_view description) {
  const std::string_view name = description.substr(0, description.find_first_of(" \t\n{"));
  const std::size_t next = description.find_first_not_of(" \t\n", name.size());
  return (name == "gpt2" || name == "llama") && next != std::string_view::npos &&
         description[next] == '{';
}

}  // namespace reel
