#include <array>
#include <charconv>
#include <set>

#include "reel/core/fail.h"
#include "reel/core/parse_number.h"
#include "reel/io/text.h"

#include "formats.h"

namespace reel {
namespace {

constexpr std::uint32_t most_header_bytes = 1 << 16;

Element parse_element(std::string_view descr) {
  std::string_view type = descr;
  if (!type.empty() && std::string_view("<>|=").find(type[0]) != std::string_view::npos) {
    type.remove_prefix(1);
  }
  if (type.starts_with('O')) {
    fail("it holds pickled Python objects; convert the array with .astype(float) or .astype(str)");
  }
  if (type.starts_with('U') || type.starts_with('S')) {
    const int length = parse_number<int>(type.substr(1)).value_or(0);
    if (length < 1 || length > 4096)
      fail("the dtype {} is not a string of 1 to 4096 letters", excerpt(descr));
    return type[0] == 'U' ? Element{Element::Kind::utf32, 4 * length, descr.starts_with('>')}
                          : Element{Element::Kind::bytes, length};
  }
  const std::set<std::string_view> known = {"f2", "f4", "f8", "i1", "i2", "i4",
                                            "i8", "u1", "u2", "u4", "u8", "b1"};
  if (!known.contains(type)) {
    fail("the dtype {} is not supported: expected floats, integers or booleans", excerpt(descr));
  }
  using enum Element::Kind;
  const std::map<char, Element::Kind> kinds = {
      {'f', floating}, {'i', signed_integer}, {'u', unsigned_integer}, {'b', boolean}};
  return {kinds.at(type[0]), type[1] - '0', descr.starts_with('>')};
}

// The header is a Python literal: {'descr': '<f4', 'fortran_order': False, 'shape': (2, 3), }
class HeaderParser {
 public:
  explicit HeaderParser(std::string_view text) : rest_(text) {}

  void parse(StoredArray& array) {
    std::set<std::string_view> keys;
    expect("{");
    while (!accept("}")) {
      const std::string_view key = quoted();
      expect(":");
      parse_value(key, array);
      keys.insert(key);
      accept(",");
    }
    if (keys.size() != 3) fail("the header lacks one of descr, fortran_order and shape");
  }

 private:
  void parse_value(std::string_view key, StoredArray& array) {
    if (key == "descr") {
      if (accept("[")) fail("it is a record array; save its fields as a plain array");
      array.element = parse_element(quoted());
    } else if (key == "fortran_order") {
      array.fortran_order = accept("True");
      if (!array.fortran_order) expect("False");
    } else if (key == "shape") {
      array.shape = sizes();
    } else {
      fail("the header has the unknown key {}", excerpt(key));
    }
  }

  Shape sizes() {
    Shape shape;
    expect("(");
    while (!accept(")")) {
      std::int64_t size = 0;
      const auto [end, error] = std::from_chars(rest_.data(), rest_.data() + rest_.size(), size);
      if (error != std::errc()) fail_expecting("a size below 2^63");
      rest_.remove_prefix(end - rest_.data());
      shape.push_back(size);
      accept("L");  // Python 2
      accept(",");
    }
    return shape;
  }

  std::string_view quoted() {
    const char quote = accept("\"") ? '"' : '\'';
    if (quote == '\'') expect("'");
    const std::size_t length = rest_.find(quote);
    if (length == std::string_view::npos) fail_expecting("a closing quote");
    const std::string_view text = rest_.substr(0, length);
    rest_.remove_prefix(length + 1);
    return text;
  }

  bool accept(std::string_view token) {
    rest_.remove_prefix(std::min(rest_.find_first_not_of(" \t\r\n"), rest_.size()));
    if (!rest_.starts_with(token)) return false;
    rest_.remove_prefix(token.size());
    return true;
  }
  void expect(std::string_view token) {
    if (!accept(token)) fail_expecting(token);
  }
  [[noreturn]] void fail_expecting(std::string_view what) const {
    fail("the header is damaged: expected {} at {}", what, excerpt(rest_));
  }

  std::string_view rest_;
};

}  // namespace

bool is_npy(std::string_view start) { return start.starts_with("\x93NUMPY"); }

StoredArray open_npy(std::shared_ptr<ByteSource> source) {
  StoredArray array{std::move(source)};
  const auto next = [&](std::span<std::byte> bytes) {
    array.source->read(array.offset, bytes);
    array.offset += std::ssize(bytes);
  };
  std::array<char, 8> start{};
  next(std::as_writable_bytes(std::span(start)));
  if (!is_npy({start.data(), start.size()})) fail("{}: not an .npy array", array.name());
  const int version = static_cast<unsigned char>(start[6]);
  if (version < 1 || version > 3) {
    fail("{}: .npy version {} is not supported, only 1 to 3", array.name(), version);
  }
  std::uint32_t length = 0;
  next(std::as_writable_bytes(std::span(&length, 1)).first(version == 1 ? 2 : 4));
  if (length > most_header_bytes) {
    fail("{}: the header claims {} bytes, and the limit is {}", array.name(), length,
         most_header_bytes);
  }
  std::string text(length, ' ');
  next(std::as_writable_bytes(std::span(text)));

  std::int64_t bytes = 0;
  try {
    HeaderParser(text).parse(array);
    bytes = array.bytes();
  } catch (const Error& cause) {
    fail("{}: {}", array.name(), cause.what());
  }
  array.source->expect_size(array.offset + bytes);
  return array;
}

}  // namespace reel
