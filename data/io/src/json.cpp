#include "reel/io/json.h"

#include <limits>

#include "reel/io/input_file.h"
#include "reel/io/text.h"

namespace reel {
namespace {

using Json = nlohmann::json;

constexpr int most_nesting = 16;
constexpr std::int64_t most_values = 10'000'000;

// Follows the parser, and keeps nothing.
class LimitCheck final : public nlohmann::json_sax<Json> {
 public:
  bool null() override { return count(); }
  bool boolean(bool) override { return count(); }
  bool number_integer(number_integer_t) override { return count(); }
  bool number_unsigned(number_unsigned_t) override { return count(); }
  bool number_float(number_float_t, const string_t&) override { return count(); }
  bool string(string_t&) override { return count(); }
  bool binary(binary_t&) override { return count(); }
  bool key(string_t&) override { return true; }
  bool start_object(std::size_t) override { return nest(1) && count(); }
  bool start_array(std::size_t) override { return nest(1) && count(); }
  bool end_object() override { return nest(-1); }
  bool end_array() override { return nest(-1); }
  bool parse_error(std::size_t byte, const std::string&, const Json::exception&) override {
    fail("it stops being JSON in UTF-8 at its byte {}", byte);
  }

 private:
  bool count() {
    if (++values_ > most_values) fail("it holds more than the limit of {} values", most_values);
    return true;
  }
  bool nest(int change) {
    depth_ += change;
    if (depth_ > most_nesting) fail("it is nested deeper than the limit of {}", most_nesting);
    return true;
  }

  std::int64_t values_ = 0;
  int depth_ = 0;
};

}  // namespace

Json parse_json(std::string_view text) {
  LimitCheck check;
  Json::sax_parse(text, &check);
  return Json::parse(text);
}

std::string read_json_file(const std::filesystem::path& path) {
  InputFile file(path);
  if (file.size() > 128 << 20) fail("{}: a JSON file may have 128 MiB", file.name());
  std::string text(file.size(), '\0');
  file.read(std::as_writable_bytes(std::span(text)));
  return std::string(without_bom(text));
}

std::int64_t whole_number(const Json& value) {
  const bool too_large = value.is_number_unsigned() &&
                         value.get<std::uint64_t>() > std::numeric_limits<std::int64_t>::max();
  if (!value.is_number_integer() || too_large) {
    fail("expected a whole number, got {}", excerpt(value.dump()));
  }
  return value.get<std::int64_t>();
}

}  // namespace reel
