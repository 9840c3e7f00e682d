#include "corpus.h"

#include <algorithm>
#include <cstring>

#include "reel/core/fail.h"
#include "reel/io/decode.h"
#include "reel/io/text.h"

namespace reel::text {
namespace {

namespace fs = std::filesystem;
using UsePart = std::function<void(std::string_view, bool, bool)>;

constexpr std::size_t part_bytes = 1 << 20;

// Where no tokenizer's word goes on: at a space behind a letter or digit, or behind a lone line
// break. Text with neither is cut between two characters.
std::size_t last_cut(std::string_view text) {
  const auto is_visible = [&](std::size_t at) { return std::uint8_t(text[at]) > ' '; };
  for (std::size_t at = text.size() - 1; at > text.size() / 2; --at) {
    const bool ends_word = text[at] == ' ' && std::isalnum(std::uint8_t(text[at - 1])) != 0;
    if (ends_word || (text[at - 1] == '\n' && is_visible(at) && is_visible(at - 2))) return at;
  }
  std::size_t at = text.size() - 1;
  while (at > text.size() - 4 && (text[at] & 0xC0) == 0x80) --at;
  return at - (text[at - 1] == '\r' ? 1 : 0);
}

std::string with_line_feeds(std::string_view text) {
  std::string plain;
  for (std::size_t at = 0; (at = text.find('\r')) != std::string_view::npos;) {
    plain.append(text.substr(0, at)) += '\n';
    text.remove_prefix(at + (text.substr(at).starts_with("\r\n") ? 2 : 1));
  }
  return plain.append(text);
}

// False, before any use, for a file that is not text.
bool read_document(const fs::path& file, const std::string& encoding, const UsePart& use) {
  const auto stream = decoded(open_decompressed(file), encoding, file.string());
  std::string unread;
  for (bool is_first = true, is_last = false; !is_last; is_first = false) {
    std::size_t filled = unread.size();
    unread.resize(part_bytes + 4);  // a character always fits behind a part
    while (filled < part_bytes && !is_last) {
      const std::int64_t count = stream->read(std::span(unread).subspan(filled));
      filled += count;
      is_last = count == 0;
    }
    unread.resize(filled);
    if (is_first && unread.find('\0') != std::string::npos) return false;
    const std::size_t cut = is_last ? filled : last_cut({unread.data(), part_bytes});
    const std::string_view part(unread.data(), cut);
    if (!is_utf8(part)) {
      fail("{}: the text is not in UTF-8; name its --encoding, such as windows-1252",
           file.string());
    }
    if (filled > 0) use(with_line_feeds(is_first ? without_bom(part) : part), is_first, is_last);
    unread.erase(0, cut);
  }
  return true;
}

}  // namespace

void read_documents(const fs::path& path, const std::string& encoding, DataReport& report,
                    const UsePart& use) {
  if (!fs::is_directory(path)) {
    if (read_document(path, encoding, use)) return;
    fail("{}: a language model trains on text, but this has zero bytes, as binary data does",
         path.string());
  }
  std::vector<fs::path> files;
  for (fs::recursive_directory_iterator entry(path), end; entry != end; ++entry) {
    if (entry->path().filename().string().starts_with('.')) {
      entry.disable_recursion_pending();
    } else if (entry->is_regular_file()) {
      files.push_back(entry->path());
    }
  }
  std::ranges::sort(files);
  std::vector<std::string> others;
  for (const fs::path& file : files) {
    if (!read_document(file, encoding, use)) others.push_back(file.lexically_relative(path));
  }
  if (others.empty()) return;
  report.warnings.push_back(
      fmt::format("{}: passed over what is not text: {}", path.string(), list_of(others, 3)));
}

void TokenStore::append(std::span<const std::int64_t> tokens) {
  std::size_t at = bytes_.size();
  bytes_.resize(at + tokens.size() * width_);
  for (const std::int64_t token : tokens) {
    std::memcpy(&bytes_[std::exchange(at, at + width_)], &token, width_);  // little-endian
  }
  size_ += std::ssize(tokens);
  if (tokens.empty() || (!file_ && std::ssize(bytes_) <= budget_)) return;
  if (!file_) file_.emplace("a large corpus streams from a file of its tokens", "");
  file_->append(std::exchange(bytes_, {}));
}

void TokenStore::read(std::int64_t first, std::span<std::int64_t> tokens) const {
  std::vector<std::byte> fetched(file_ ? tokens.size() * width_ : 0);
  if (file_) file_->read_some(first * width_, fetched);
  const std::byte* from = file_ ? fetched.data() : &bytes_[first * width_];
  for (std::int64_t& token : tokens) {
    token = 0;
    std::memcpy(&token, std::exchange(from, from + width_), width_);
    if (!renumbered.empty()) token = renumbered[token];
  }
}

}  // namespace reel::text
