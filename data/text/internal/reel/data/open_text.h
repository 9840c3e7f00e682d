#pragma once

#include "reel/data/sample_keys.h"

namespace reel::text {

// The preprocessing of a language model; docs/reference/formats.md has their values.
inline constexpr const char* tokenizer_key = "tokenizer";
inline constexpr const char* end_tokens_key = "end_tokens";
inline constexpr const char* context_key = "context";

/// Those that end a document; the first also goes between two.
std::vector<std::int64_t> end_tokens(const Preprocessing& preprocessing);

TrainingData open_for_training(const std::filesystem::path& path, const DataOptions& options);

}  // namespace reel::text
