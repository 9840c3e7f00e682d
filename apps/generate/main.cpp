#include <functional>

#include <fmt/ranges.h>
#include <unistd.h>

#include "reel/io/text.h"
#include "reel/train/generate.h"

#include "common/any_model.h"
#include "common/command_line.h"

namespace reel::apps {
namespace {

namespace fs = std::filesystem;

Run::JsonText as_list(const Tokens& tokens) { return {fmt::format("{}", tokens)}; }

// A terminal would obey the control characters that a model may write.
void print_text(std::string_view text) {
  print(::isatty(STDOUT_FILENO) != 0 ? printable(text, /*keep_spacing=*/true) : text);
}

struct Generate {
  fs::path model;
  std::string prompt;
  GenerateOptions options;

  Command command() {
    using namespace formats;
    Sampling& sampling = options.sampling;
    const Format<std::string> any_text{
        "TEXT", [](std::string_view given) { return std::string(given); }, text("").write};
    return {
        .name = "reel-generate",
        .help = "Continues a text with a language model, and prints it as it goes.",
        .examples = {"reel-generate runs/shakespeare --prompt 'ROMEO:' --tokens 500",
                     "reel-generate hf:openai-community/gpt2 --prompt 'Once upon' --top-p 0.9"},
        .flags = {flag("model", model, pretrained("MODEL"),
                       "A model's file, the folder of its run or sweep, or what --pretrained takes")
                      .positional(),
                  flag("prompt", prompt, any_text, "The text to continue"),
                  flag("tokens", options.tokens, integer(0), "The most to add"),
                  flag("temperature", sampling.temperature, number(),
                       "Divides the logits; 0 takes the most probable token"),
                  flag("top-k", sampling.top_k, integer(0),
                       "Draw among so many of the most probable tokens; 0 for all"),
                  flag("top-p", sampling.top_p, number(),
                       "Draw among the fewest whose probabilities add up to this")},
        .run = std::ref(*this)};
  }

  SavedModel load(const Run& run, Device device) const {
    Ensemble one = load_any_model(run, model, device);
    return {std::move(one.members.at(0)), one.info};
  }

  void operator()(Run& run) {
    sample_token({0}, options.sampling, 0);  // bad flags are refused before a long download
    const LanguageModel language(load(run, run.choose_device()));
    if (std::ssize(language.tokenizer.encode(prompt)) > language.context) {
      run.warn(fmt::format("the model sees only the prompt's last {} tokens", language.context));
    }
    options.seed = run.common().seed;
    if (!run.common().json) {
      print_text(prompt);
      options.on_text = print_text;
    }
    const Generation result = generate(language, prompt, options);
    if (!run.common().json) {
      print("\n");
      run.say(fmt::format("{}, {:.1f} a second", count_of(std::ssize(result.tokens), "token"),
                          result.tokens_per_second));
      return;
    }
    run.report("text", result.text);
    run.report("prompt_tokens", as_list(result.prompt_tokens));
    run.report("tokens", as_list(result.tokens));
    run.report("tokens_per_second", result.tokens_per_second);
  }
};

}  // namespace
}  // namespace reel::apps

int main(int argc, char** argv) {
  reel::apps::Generate generate;
  return run_program(generate.command(), argc, argv);
}
