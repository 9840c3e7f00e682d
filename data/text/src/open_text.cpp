#include "reel/data/open_text.h"

#include <algorithm>
#include <cmath>
#include <map>

#include "reel/io/json.h"
#include "reel/io/memory_budget.h"
#include "reel/io/text.h"

#include "corpus.h"

namespace reel::text {
namespace {

constexpr std::int64_t default_context = 64;
constexpr double default_text_test_ratio = 0.1;
constexpr std::int64_t most_characters = 1 << 16;

struct Stretch {
  std::int64_t first = 0, count = 0;
};

// A stretch of tokens, cut into rows. y is x, one token on.
class Windows final : public Dataset {
 public:
  Windows(std::shared_ptr<const TokenStore> store, Stretch stretch, std::int64_t context,
          bool shifts)
      : store_(std::move(store)),
        stretch_(stretch),
        length_(std::min(context, stretch.count - 1)),
        shifts_(shifts) {}

  std::int64_t size() const override { return (stretch_.count - 1) / length_; }
  Batch empty_batch(std::int64_t count, Device device) const override {
    const TensorOptions tokens{DType::int64, device};
    return {Tensor::empty({count, length_}, tokens), Tensor::empty({count, length_}, tokens)};
  }
  bool in_memory() const override { return store_->is_in_memory() && !shifts_; }

 private:
  void fill(const Batch& batch, std::span<const std::int64_t> rows) const override {
    fill_augmented(batch, rows, {});
  }

  // In training a row starts anywhere before the next, so no token keeps its place in the context.
  void fill_augmented(const Batch& batch, std::span<const std::int64_t> rows,
                      std::span<const RandomStream> streams) const override {
    Tokens window(length_ + 1);
    for (std::size_t i = 0; i < rows.size(); ++i) {
      std::int64_t start = rows[i] * length_;
      if (shifts_ && !streams.empty()) {
        start +=
            RandomSequence(streams[i]).below(std::min(length_, stretch_.count - length_ - start));
      }
      store_->read(stretch_.first + start, window);
      std::copy_n(window.begin(), length_, batch.x.data<std::int64_t>() + i * length_);
      std::copy_n(window.begin() + 1, length_, batch.y.data<std::int64_t>() + i * length_);
    }
  }

  std::shared_ptr<const TokenStore> store_;
  Stretch stretch_;
  std::int64_t length_;
  bool shifts_;
};

// Without a tokenizer, characters are numbered as they come, and in order once all are known.
class CorpusReader {
 public:
  CorpusReader(TrainingData& data, const DataOptions& options) : data_(data), options_(options) {
    Preprocessing& known = data.preprocessing;
    if (known.contains(tokenizer_key)) tokenizer_ = Tokenizer::from_json(known[tokenizer_key]);
    if (tokenizer_ && !known.contains(end_tokens_key)) {
      for (const char* usual : {"<|endoftext|>", "<|end_of_text|>", "</s>"}) {
        if (const auto token = tokenizer_->find(usual)) {
          known.try_emplace(end_tokens_key, fmt::format("[{}]", *token));
        }
      }
    }
    ends_ = end_tokens(known);
    std::erase_if(ends_,
                  [&](std::int64_t end) { return !tokenizer_ || end >= tokenizer_->size(); });
    store = std::make_shared<TokenStore>(tokenizer_ ? tokenizer_->size() : most_characters,
                                         memory_budget(options.text.memory_bytes));
  }

  Stretch read(const std::filesystem::path& path) {
    const std::int64_t first = store->size();
    std::int64_t documents = 0;
    bool ends_line = true;
    const auto add = [&](std::string_view part, bool is_first, bool is_last) {
      Tokens tokens;
      try {
        if (is_first && documents++ > 0) {
          if (!ends_.empty()) tokens.push_back(ends_.front());
          if (ends_.empty() && !ends_line) encode("\n", false, false, tokens);
        }
        encode(part, is_first, is_last, tokens);
      } catch (const Error& error) {
        fail("{}: {}", path.string(), error.what());
      }
      ends_line = part.ends_with('\n');
      store->append(tokens);
    };
    read_documents(path, options_.read.table.encoding, data_.report, add);
    const Stretch all{first, store->size() - first};
    data_.report.notes.push_back(fmt::format(
        "{}: {} in {}", path.string(), count_of(all.count, tokenizer_ ? "token" : "character"),
        count_of(documents, "file")));
    return all;
  }

  Tokenizer finish() {
    if (tokenizer_) return *tokenizer_;
    std::vector<std::string> sorted;
    store->renumbered.resize(characters_.size());
    for (const auto& [character, number] : characters_) {
      store->renumbered[number] = std::ssize(sorted);
      sorted.push_back(character);
    }
    return Tokenizer::of_characters(sorted);
  }

  std::shared_ptr<TokenStore> store;

 private:
  void encode(std::string_view part, bool is_first, bool is_last, Tokens& tokens) {
    if (tokenizer_) return tokenizer_->encode_part(part, is_first, is_last, tokens);
    std::array<std::int64_t, 128> ascii;  // spares most characters the search
    ascii.fill(-1);
    while (!part.empty()) {
      const auto byte = std::uint8_t(part.front());
      const std::size_t bytes = byte < ascii.size() ? 1 : character_bytes(part);
      std::int64_t number = bytes == 1 ? ascii[byte] : -1;
      if (number < 0) {
        number = characters_.try_emplace(std::string(part.substr(0, bytes)), characters_.size())
                     .first->second;
        if (bytes == 1) ascii[byte] = number;
        if (number == most_characters) fail("it has over {} characters; give --tokenizer", number);
      }
      tokens.push_back(number);
      part.remove_prefix(bytes);
    }
  }

  TrainingData& data_;
  const DataOptions& options_;
  std::optional<Tokenizer> tokenizer_;
  Tokens ends_;
  std::map<std::string, std::int64_t> characters_;
};

Preprocessing given_preprocessing(const DataOptions& options) {
  const TableColumns& columns = options.columns;
  if (options.folds > 0 || !columns.group.empty() || !columns.target.empty()) {
    fail(
        "a language model learns the next token of a text, so it takes no --target, --group or "
        "--folds");
  }
  const std::string& tokenizer = options.text.tokenizer;
  if (!options.init || options.init->preprocessing.empty()) {
    return tokenizer.empty() ? Preprocessing() : Preprocessing{{tokenizer_key, tokenizer}};
  }
  const Preprocessing& earlier = options.init->preprocessing;
  if (!earlier.contains(tokenizer_key)) fail("the model to start from is no language model");
  if (!tokenizer.empty() && tokenizer != earlier.at(tokenizer_key)) {
    fail("the model to start from has its own tokenizer; leave out --tokenizer");
  }
  return earlier;
}

}  // namespace

std::vector<std::int64_t> end_tokens(const Preprocessing& preprocessing) {
  const auto found = preprocessing.find(end_tokens_key);
  if (found == preprocessing.end()) return {};
  return read_json(found->second, "damaged preprocessing", [](const nlohmann::json& list) {
    Tokens tokens;
    for (const auto& token : list) tokens.push_back(whole_number(token));
    std::erase_if(tokens, [](std::int64_t token) { return token < 0; });
    return tokens;
  });
}

TrainingData open_for_training(const std::filesystem::path& path, const DataOptions& options) {
  TrainingData data{.task = Task::language, .preprocessing = given_preprocessing(options)};
  CorpusReader reader(data, options);
  Stretch train = reader.read(path);
  const auto held_out = [&, all = train.count](const std::filesystem::path& own, double ratio) {
    if (!own.empty()) return reader.read(own);
    if (std::isnan(ratio) || ratio < 0 || ratio >= 1)
      fail("a held-out ratio must be from 0 to below 1, got {}", ratio);
    const auto count = std::min<std::int64_t>(std::ceil(ratio * double(all)), train.count);
    return Stretch{train.count -= count, count};
  };
  const Stretch test =
      held_out(options.test_data, options.test_ratio.value_or(default_text_test_ratio));
  const Stretch validation = held_out(options.validation_data, options.validation_ratio);
  if (train.count < 2) {
    fail("{}: there is too little text to train on: {}", path.string(),
         count_of(train.count, "token"));
  }
  const Tokenizer tokenizer = reader.finish();

  std::int64_t context = options.text.context;
  if (context == 0) {
    context =
        options.init && options.init->input.size() == 1 ? options.init->input[0] : default_context;
  }
  if (context < 1) fail("the context must be at least 1 token, got {}", context);
  if (context >= train.count) {
    context = train.count - 1;
    data.report.warnings.push_back(fmt::format("the text allows a context of only {}", context));
  }
  const auto rows_of = [&](Stretch stretch, bool shifts) {
    return stretch.count < 2 ? nullptr
                             : std::make_shared<Windows>(reader.store, stretch, context, shifts);
  };
  data.train = rows_of(train, options.text.shifts);
  data.validation = rows_of(validation, false);
  data.test = rows_of(test, false);
  data.input = {context};
  data.outputs = tokenizer.size();
  data.preprocessing[tokenizer_key] = tokenizer.json();
  if (!data.preprocessing.contains(pretrained_key)) {
    data.preprocessing[context_key] = std::to_string(context);
  }
  data.report.notes.push_back(fmt::format(
      "a vocabulary of {}, in rows of {}: {} to train on, {}{} to test on", data.outputs, context,
      count_of(train.count, "token"),
      data.validation ? fmt::format("{} to validate on, ", validation.count) : "", test.count));
  return data;
}

}  // namespace reel::text
