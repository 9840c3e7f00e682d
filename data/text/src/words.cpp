#include "words.h"

namespace reel::text {
namespace {

constexpr std::size_t most_steps = 16;
constexpr std::string_view gpt2_words =
    R"('s|'t|'re|'ve|'m|'ll|'d| ?\p{L}+| ?\p{N}+| ?[^\s\p{L}\p{N}]+|\s+(?!\S)|\s+)";

}  // namespace

std::string replaced(std::string_view text, std::string_view from, std::string_view to) {
  std::string result;
  for (std::size_t at = 0; (at = text.find(from)) != std::string_view::npos;) {
    result.append(text.substr(0, at)).append(to);
    text.remove_prefix(at + from.size());
  }
  return result.append(text);
}

WordSplitter::Step WordSplitter::normalizer(const std::string& type, const Json& stage) {
  if (type == "Prepend") {
    expect_setting(stage, "prepend", space_mark);
    return {.prefix = space_mark};
  }
  if (type != "Replace") refuse("normalizer", type);
  expect_setting(stage, "pattern", {{"String", " "}});
  expect_setting(stage, "content", space_mark);
  return {.marks_spaces = true};
}

WordSplitter::Step WordSplitter::pre_tokenizer(const std::string& type, const Json& stage) {
  Step step{.when = Prefix::if_missing};
  if (type == "ByteLevel") {
    if (setting(stage, "add_prefix_space", true)) step.prefix = " ";
    if (setting(stage, "use_regex", true)) step.pattern.emplace(gpt2_words);
  } else if (type == "Digits") {
    step.pattern.emplace(setting(stage, "individual_digits", false) ? R"(\p{N})" : R"(\p{N}+)");
  } else if (type == "Split") {
    expect_setting(stage, "behavior", "Isolated");
    expect_setting(stage, "invert", false);
    const Json& pattern = stage.at("pattern");
    const bool is_literal = pattern.contains("String");
    step.pattern.emplace(pattern.at(is_literal ? "String" : "Regex").get<std::string>(),
                         is_literal);
  } else if (type == "Metaspace") {
    expect_setting(stage, "replacement", space_mark);
    const auto scheme = setting<std::string>(
        stage, "prepend_scheme", setting(stage, "add_prefix_space", true) ? "always" : "never");
    if (scheme != "always" && scheme != "first" && scheme != "never")
      refuse("prepend_scheme", scheme);
    step.marks_spaces = true;
    if (scheme != "never") step.prefix = space_mark;
    if (scheme == "first") step.when = Prefix::at_start_if_missing;
    if (setting(stage, "split", true)) step.pattern.emplace(fmt::format("{0}[^{0}]*", space_mark));
  } else {
    refuse("pre_tokenizer", type);
  }
  return step;
}

WordSplitter::WordSplitter(const Json& file) {
  const auto add = [&](const Step& step) {
    if (is_byte_level) fail("reel does not implement a pre_tokenizer after ByteLevel");
    if (steps_.size() == most_steps) fail("it has over {} steps before the model", most_steps);
    marks_spaces = marks_spaces || step.marks_spaces;
    adds_mark = adds_mark || step.prefix == space_mark;
    steps_.push_back(step);
  };
  for_each_stage(setting(file, "normalizer", Json()), "normalizers",
                 [&](const std::string& type, const Json& stage) { add(normalizer(type, stage)); });
  has_normalizer = !steps_.empty();
  for_each_stage(setting(file, "pre_tokenizer", Json()), "pretokenizers",
                 [&](const std::string& type, const Json& stage) {
                   add(pre_tokenizer(type, stage));
                   is_byte_level = type == "ByteLevel";
                 });
}

std::vector<std::string> WordSplitter::split(std::string_view text, Place place) const {
  if (text.empty()) return {};
  std::vector<std::string> words{std::string(text)};
  for (const Step& step : steps_) {
    std::vector<std::string> next;
    for (std::string& word : words) {
      if (step.marks_spaces) word = replaced(word, " ", space_mark);
      const bool may_start = !next.empty() || place != Place::within;
      const bool is_due =
          step.when != Prefix::at_start_if_missing || (next.empty() && place == Place::start);
      if (may_start && is_due && (step.when == Prefix::always || !word.starts_with(step.prefix))) {
        word.insert(0, step.prefix);
      }
      if (const auto& pattern = step.pattern; pattern.has_value()) {
        pattern->split(word, next);
      } else {
        next.push_back(std::move(word));
      }
    }
    words = std::move(next);
  }
  return words;
}

}  // namespace reel::text
