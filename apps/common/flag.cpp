#include "common/flag.h"

#include <cctype>
#include <cmath>
#include <map>
#include <utility>

#include <fmt/format.h>
#include <fmt/ranges.h>
#include <nlohmann/json.hpp>

#include "reel/core/fail.h"
#include "reel/core/parse_number.h"
#include "reel/data/model_files.h"
#include "reel/data/registered.h"

namespace reel::apps {
namespace {

namespace fs = std::filesystem;

// Takes the whole text or nothing. As in TOML, "+5" and "500_000" are numbers.
template <class T>
std::optional<T> parse(std::string_view text) {
  std::string digits(text.substr(text.starts_with('+') ? 1 : 0));
  std::erase(digits, '_');
  return parse_finite<T>(digits);
}

// A positive number and one of the units, in either case; 0 for anything else.
double parse_quantity(std::string_view text, const std::map<std::string, double>& units) {
  const std::size_t length = text.find_last_of("0123456789.") + 1;
  std::string unit;
  for (const unsigned char c : text.substr(length)) {
    if (c != ' ') unit += static_cast<char>(std::tolower(c));
  }
  const double amount = parse<double>(text.substr(0, length)).value_or(0);
  return units.contains(unit) && amount > 0 ? amount * units.at(unit) : 0;
}

// The shortest text that reads back as the same value.
template <class T>
std::string plain(const T& value) {
  return fmt::format("{}", value);
}

// TOML has JSON's escapes.
std::string toml_string(const std::string& text) {
  return nlohmann::json(text).dump(-1, ' ', false, nlohmann::json::error_handler_t::replace);
}

Format<double> number_below(double bound, const char* expected) {
  const auto read = [=](std::string_view text) {
    const double value = parse<double>(text).value_or(-1);
    if (value < 0 || value >= bound) fail("expected {}, got '{}'", expected, text);
    return value;
  };
  return {"X", read, plain<double>};
}

}  // namespace

namespace formats {

Format<std::int64_t> integer(std::int64_t least, std::int64_t most) {
  const auto read = [=](std::string_view text) {
    const auto value = parse<std::int64_t>(text);
    if (!value || *value < least || *value > most) {
      const bool is_open = most == std::numeric_limits<std::int64_t>::max();
      if (is_open) fail("expected a whole number from {} up, got '{}'", least, text);
      fail("expected a whole number from {} to {}, got '{}'", least, most, text);
    }
    return *value;
  };
  return {"N", read, plain<std::int64_t>};
}

Format<std::uint64_t> seed() {
  const auto read = [](std::string_view text) {
    const auto value = parse<std::uint64_t>(text);
    if (!value) fail("expected a whole number from 0 to 2^64 - 1, got '{}'", text);
    return *value;
  };
  const auto write = [](std::uint64_t value) {  // TOML's integers are signed
    return std::in_range<std::int64_t>(value) ? plain(value) : toml_string(plain(value));
  };
  return {"N", read, write};
}

Format<double> number() { return number_below(INFINITY, "a finite number that is not negative"); }

Format<double> share() { return number_below(1, "a number that is at least 0 and below 1"); }

Format<std::int64_t> bytes() {
  const auto read = [](std::string_view text) {
    const double size = parse_quantity(text, {{"", 1},
                                              {"b", 1},  //
                                              {"k", 0x1p10},
                                              {"kib", 0x1p10},
                                              {"kb", 1e3},
                                              {"m", 0x1p20},
                                              {"mib", 0x1p20},
                                              {"mb", 1e6},
                                              {"g", 0x1p30},
                                              {"gib", 0x1p30},
                                              {"gb", 1e9},
                                              {"t", 0x1p40},
                                              {"tib", 0x1p40},
                                              {"tb", 1e12}});
    if (size < 1 || size > 0x1p62) fail("expected a size such as 2GiB or 500MB, got '{}'", text);
    return static_cast<std::int64_t>(size);
  };
  return {"SIZE", read, plain<std::int64_t>};
}

Format<double> duration() {
  const auto read = [](std::string_view text) {
    const double seconds = parse_quantity(
        text, {{"", 1}, {"ms", 1e-3}, {"s", 1}, {"m", 60}, {"min", 60}, {"h", 3600}, {"d", 86400}});
    if (seconds == 0) fail("expected a time such as 90s, 5m or 2h, got '{}'", text);
    return seconds;
  };
  return {"TIME", read, plain<double>};
}

Format<bool> boolean() {
  const auto read = [](std::string_view text) {
    if (text != "true" && text != "false") fail("expected true or false, got '{}'", text);
    return text == "true";
  };
  return {"", read, plain<bool>};
}

Format<std::string> text(std::string placeholder) {
  const auto read = [](std::string_view text) {
    if (text.empty()) fail("the value is empty");
    return std::string(text);
  };
  return {std::move(placeholder), read, toml_string};
}

Format<std::string> choice(const std::vector<std::string>& names) {
  const auto read = [=](std::string_view text) {
    if (std::ranges::count(names, text) == 0) {
      fail("expected one of {}, got '{}'", fmt::join(names, ", "), text);
    }
    return std::string(text);
  };
  return {fmt::format("{}", fmt::join(names, "|")), read, toml_string};
}

Format<fs::path> path(std::string placeholder) {
  const auto write = [](const fs::path& path) {
    return path.empty() ? "" : toml_string(fs::absolute(path).native());
  };
  return {std::move(placeholder), text("").read, write};
}

Format<fs::path> data(std::string placeholder) {
  Format<fs::path> format = path(std::move(placeholder));
  format.write = [as_path = format.write](const fs::path& name) {
    return name == "fake" || is_registered_data(name) ? toml_string(name) : as_path(name);
  };
  return format;
}

Format<fs::path> pretrained(std::string placeholder) {
  Format<fs::path> format = path(std::move(placeholder));
  format.write = [as_path = format.write](const fs::path& name) {
    return ModelFiles::is_on_hub(name.native()) ? toml_string(name) : as_path(name);
  };
  return format;
}

Format<std::string> registered(std::vector<std::string> (*names)()) {
  Format<std::string> format = choice(names());
  format.read = [names](std::string_view text) {
    try {
      return choice(names()).read(text);
    } catch (const Error& error) {
      fail("{}; for a plugin's, pass --plugin", error.what());
    }
  };
  return format;
}

Format<Shape> shape() {
  const auto read = [](std::string_view text) {
    Shape shape;
    for (const auto size : items_of(text, ",x")) shape.push_back(integer(1, 1 << 30).read(size));
    if (shape.size() == Shape::max_rank || shape.numel() > 1 << 30) fail("the shape is too large");
    return shape;
  };
  const auto write = [](const Shape& shape) {
    return fmt::format("\"{}\"", fmt::join(shape, ","));
  };
  return {"C,H,W", read, write};
}

}  // namespace formats

Flag Flag::with_letter(std::string short_name) && {
  letter = std::move(short_name);
  return std::move(*this);
}

Flag Flag::instead_of(std::string other) && {
  rival = std::move(other);
  return std::move(*this);
}

Flag Flag::mandatory() && {
  required = true;
  return std::move(*this);
}

Flag Flag::positional() && {
  kind = Kind::positional;
  return std::move(*this).mandatory();
}

Flag Flag::unsaved() && {
  saved = false;
  return std::move(*this);
}

Flag Flag::output() && {
  is_output = true;
  return std::move(*this);
}

Flag toggle(std::string name, bool& variable, std::string help) {
  Flag result = flag(std::move(name), variable, formats::boolean(), std::move(help));
  result.kind = Flag::Kind::toggle;
  return result;
}

std::vector<Flag> joined(const std::vector<std::vector<Flag>>& lists) {
  std::vector<Flag> all;
  for (const std::vector<Flag>& flags : lists) all.insert(all.end(), flags.begin(), flags.end());
  return all;
}

std::vector<Flag> in_group(const std::string& group, std::vector<Flag> flags) {
  for (Flag& each : flags) each.group = group;
  return flags;
}

Flag& named(std::vector<Flag>& flags, std::string_view name) {
  const auto found = std::ranges::find(flags, name, &Flag::name);
  if (found == flags.end()) fail("there is no flag --{}", name);
  return *found;
}

std::vector<std::string_view> items_of(std::string_view text, std::string_view separators) {
  std::vector<std::string_view> items;
  for (std::size_t start = 0; start <= text.size(); start += items.back().size() + 1) {
    items.push_back(text.substr(start, text.find_first_of(separators, start) - start));
  }
  return items;
}

}  // namespace reel::apps
