#include "pattern.h"

#define PCRE2_CODE_UNIT_WIDTH 8
#include <pcre2.h>

#include "reel/core/fail.h"
#include "reel/io/text.h"

namespace reel::text {
namespace {

constexpr std::size_t longest_pattern = 4096;

std::string message_of(int error) {
  char message[256] = {};
  pcre2_get_error_message(error, reinterpret_cast<PCRE2_UCHAR*>(message), sizeof message);
  return message;
}

// Tokenizers are written for Oniguruma, whose \s is Unicode's white space. PCRE2's has one more.
std::string with_unicode_spaces(std::string_view pattern) {
  std::string result;
  for (std::size_t at = 0; at < pattern.size();) {
    const std::string_view next = pattern.substr(at, pattern[at] == '\\' ? 2 : 1);
    const std::string_view property = next == R"(\s)" ? R"(\p{White_Space})" : R"(\P{White_Space})";
    result += next == R"(\s)" || next == R"(\S)" ? property : next;
    at += next.size();
  }
  return result;
}

}  // namespace

Pattern::Pattern(std::string_view pattern, bool is_literal) {
  if (pattern.size() > longest_pattern) fail("a pattern has over {} bytes", longest_pattern);
  const std::string source = is_literal ? std::string(pattern) : with_unicode_spaces(pattern);
  int error = 0;
  PCRE2_SIZE place = 0;
  pcre2_code* code =
      pcre2_compile(reinterpret_cast<PCRE2_SPTR>(source.data()), source.size(),
                    PCRE2_UTF | (is_literal ? PCRE2_LITERAL : PCRE2_UCP | PCRE2_NEVER_BACKSLASH_C),
                    &error, &place, nullptr);
  if (code == nullptr) fail("the pattern {}: {}", excerpt(pattern), message_of(error));
  code_.reset(code, pcre2_code_free);
  pcre2_jit_compile(code, PCRE2_JIT_COMPLETE);  // without it, matching is only slower
}

void Pattern::split(std::string_view text, std::vector<std::string>& pieces) const {
  const std::unique_ptr<pcre2_match_data, void (*)(pcre2_match_data*)> match(
      pcre2_match_data_create(1, nullptr), pcre2_match_data_free);
  std::size_t done = 0;
  while (done < text.size()) {
    const int found = pcre2_match(static_cast<pcre2_code*>(code_.get()),
                                  reinterpret_cast<PCRE2_SPTR>(text.data()), text.size(), done,
                                  PCRE2_NO_UTF_CHECK | PCRE2_NOTEMPTY, match.get(), nullptr);
    if (found == PCRE2_ERROR_NOMATCH) break;
    if (found < 0) fail("the tokenizer's pattern cannot split the text: {}", message_of(found));
    const PCRE2_SIZE* ends = pcre2_get_ovector_pointer(match.get());
    if (ends[0] < done || ends[1] <= ends[0]) fail("the tokenizer's pattern does not advance");
    if (ends[0] > done) pieces.emplace_back(text.substr(done, ends[0] - done));
    pieces.emplace_back(text.substr(ends[0], ends[1] - ends[0]));
    done = ends[1];
  }
  if (done < text.size()) pieces.emplace_back(text.substr(done));
}

}  // namespace reel::text
