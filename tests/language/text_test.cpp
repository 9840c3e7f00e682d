#include "reel/io/text.h"

#include <numeric>
#include <set>

#include "reel/data/open.h"
#include "reel/data/tokenizer.h"
#include "reel/io/json.h"

#include "support/errors.h"
#include "support/temp_folder.h"

namespace reel::testing {
namespace {

using ::testing::ElementsAre;
using ::testing::HasSubstr;

Tokenizer tiny_tokenizer(const std::string& model) {
  return Tokenizer::load(REEL_MODELS "/" + model + "/tokenizer.json");
}

auto tokenizer_with(const std::string& patch) {
  return [=] {
    nlohmann::json file = parse_json(tiny_tokenizer("gpt2").json());
    file.merge_patch(parse_json(patch));
    Tokenizer::from_json(file.dump());
  };
}

TEST(TokenizerFile, WhatReelLacksIsRefusedByName) {
  EXPECT_THAT(tokenizer_with(R"({"model": {"type": "Unigram"}})"), fails_with("Unigram"));
  EXPECT_THAT(tokenizer_with(R"({"model": {"dropout": 0.1}})"), fails_with("dropout"));
  EXPECT_THAT(tokenizer_with(R"({"normalizer": {"type": "NFKC"}})"), fails_with("NFKC"));
  EXPECT_THAT(tokenizer_with(R"({"pre_tokenizer": {"type": "Whitespace"}})"),
              fails_with("Whitespace"));
  EXPECT_THAT(tokenizer_with(R"({"model": {"merges": ["a ab"]}})"),
              fails_with("'ab'", "vocabulary"));
  EXPECT_THAT(tokenizer_with(R"({"model": {"vocab": {"a": 4000000000}}})"),
              fails_with("not below"));
  EXPECT_THAT([] { tiny_tokenizer("gpt2").encode("caf\xe9"); }, fails_with("UTF-8"));
  EXPECT_THAT([] { Tokenizer::of_characters({"a"}).encode("aé"); }, fails_with("'é'"));
}

TEST(TokenizerFile, OneHugeWordComesBack) {
  const Tokenizer tokenizer = tiny_tokenizer("gpt2");
  const std::string text = std::string(1 << 20, 'x') + std::string(1 << 18, ' ') + "!";
  EXPECT_TRUE(tokenizer.decode(tokenizer.encode(text)) == text);
}

TEST(Utf8Stream, HoldsBackTheStartOfACharacter) {
  std::string bytes =
      "a\xff\xe2"
      "b\xf0\x9f";
  EXPECT_EQ(take_utf8(bytes, false), "a\ufffd\ufffdb");
  EXPECT_EQ(take_utf8(bytes += "\x99\x82\xc3", false), "🙂");
  EXPECT_EQ(take_utf8(bytes, true), "\ufffd");
}

class Corpus : public ::testing::Test {
 protected:
  static TrainingData open(const std::filesystem::path& path, DataOptions options = {}) {
    options.task = Task::language;
    return open_data(path, options);
  }
  static Tokens tokens_of(const Dataset& rows) {
    std::vector<std::int64_t> all(rows.size());
    std::iota(all.begin(), all.end(), 0);
    const auto [x, y] = rows.batch(all);
    Tokens tokens = y.to_vector<std::int64_t>();
    tokens.insert(tokens.begin(), x.to_vector<std::int64_t>().front());
    return tokens;
  }
  static std::string text_of(const TrainingData& data, const Dataset& rows) {
    return Tokenizer::from_json(data.preprocessing.at("tokenizer")).decode(tokens_of(rows));
  }
  static std::string whole(const std::filesystem::path& path, const std::string& encoding = "") {
    const TrainingData data =
        open(path, {.read = {.table = {.encoding = encoding}}, .test_ratio = 0, .text = {1}});
    return text_of(data, *data.train);
  }

  TempFolder folder;
};

TEST_F(Corpus, ItsEndIsHeldOut) {
  const TrainingData data = open(folder.write("a.txt", "zabcdefghijklmnopqrsßtuvwxyABC"),
                                 {.validation_ratio = 0.2, .text = {.context = 4}});
  EXPECT_EQ(data.outputs, 30);
  EXPECT_EQ(text_of(data, *data.train), "zabcdefghijklmnopqrsß");
  EXPECT_EQ(text_of(data, *data.validation), "tuvwx");
  EXPECT_EQ(text_of(data, *data.test), "ABC");
  EXPECT_THAT(tokens_of(*data.test), ElementsAre(0, 1, 2));
}

TEST_F(Corpus, ShiftedRowsStayWithinTheTrainingText) {
  const TrainingData data = open(folder.write("a.txt", "abcdefghijklmnopqrst"), {.text = {5}});
  const Batch batch = data.train->empty_batch(1, {});
  std::set<std::int64_t> starts;
  for (std::uint64_t seed = 0; seed < 200; ++seed) {
    data.train->read(batch, std::array{std::int64_t(seed % 3)}, std::array{RandomStream(seed)});
    starts.insert(batch.x.to_vector<std::int64_t>().front());
    EXPECT_LT(batch.y.to_vector<std::int64_t>().back(), 18);
  }
  EXPECT_EQ(starts.size(), 13);
}

TEST_F(Corpus, ReadsTextAsPeopleSaveIt) {
  using namespace std::string_literals;
  EXPECT_EQ(whole(folder.write("a", "\ufeffé\r\nb\rc")), "é\nb\nc");
  EXPECT_EQ(whole(folder.write("a", "\xff\xfe\xe9\0b\0"s)), "éb");
  EXPECT_EQ(whole(folder.write("a", "\xe9t"), "latin1"), "ét");
  EXPECT_THAT([&] { whole(folder / "a"); }, fails_with("a: ", "--encoding"));
  EXPECT_THAT([&] { whole(folder.write("a", "ab\0c"s)); }, fails_with("binary"));
  EXPECT_THAT([&] { whole(folder.write("a", "")); }, fails_with("too little text"));

  folder.write("a", "one");
  folder.write("b.png", "\x89PNG\0"s);
  folder.write("c", "two\n");
  folder.write(".hidden", "three");
  EXPECT_EQ(whole(folder.path()), "one\ntwo\n");
  EXPECT_THAT(open(folder.path(), {.text = {2}}).report.warnings, ElementsAre(HasSubstr("b.png")));
}

TEST_F(Corpus, StreamsInPartsToTheSameTokens) {
  std::string text;
  for (int line = 0; text.size() < 2'200'000; ++line) {
    text += fmt::format("The {}  threads, 世界\n{}", line, line % 3 == 0 ? "\n" : "");
  }
  const std::filesystem::path file = folder.write("a.txt", text);
  for (const char* model : {"llama2", "llama3"}) {
    const Tokenizer tokenizer = tiny_tokenizer(model);
    const Tokens expected = tokenizer.encode(text);
    const TextOptions streamed{std::ssize(expected) - 1, tokenizer.json(), false, 1000};
    const TrainingData data = open(file, {.test_ratio = 0, .text = streamed});
    EXPECT_FALSE(data.train->in_memory());
    EXPECT_TRUE(tokens_of(*data.train) == expected) << model;
  }
}

}  // namespace
}  // namespace reel::testing
