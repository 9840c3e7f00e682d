#include "reel/train/file_kinds.h"

#include <algorithm>
#include <array>
#include <cstdint>
#include <cstring>
#include <fstream>
#include <iomanip>

#include <fnmatch.h>

#include "reel/io/input_file.h"

namespace reel::results {
namespace {

namespace fs = std::filesystem;

// A pattern of names, and one of the first bytes of such a file.
constexpr std::pair<const char*, const char*> beginnings[] = {
    {"metrics.csv", "@(step\n|step,epoch,lr,train_loss*|member,epoch,train_loss,validation_loss*)"},
    {"resources.csv", "seconds,cpu_percent,resident_bytes,own_bytes\n*"},
    {"ranks.csv", "@(rank,seconds,cpu_percent,resident_bytes,own_bytes|Ranks,Time)\n*"},
    {"cores.csv", "Cores,Time\n*"},
    {"members.csv", "member,test_*,ensemble_test_*"},
    {"classes.csv", "class,rows,precision,recall,f1\n*"},
    {"folds.csv", "fold,test_*"},
    {"tries.csv", "kind,batch_size,fits,peak_bytes,*"},
    {"@(results|runs).csv", "run_num,*"},
    {"graph.dot", "digraph model {\n  graph \\[fontname=\"DejaVu Sans\"*"},
    {"profile.txt", "phase       name *calls    total ms*"},
    {"trace.json", R"({"traceEvents":*"args":{"name":"reel"}*)"},
    {"bench.json", R"({*"context": {*"reel_bench_version": *)"},
    {"games.pgn", "\\[Event \"Network against *"},
    {"report.html", "<!doctype html>*content=\"default-src 'none'; img-src data:;*"},
    {"*.history", R"({"series":*)"},
    {"*.onnx", "\x08\x08\x12\x04reel*"},
    {"*.games", "reel games\n"},
    // These names are reel's own.
    {"@(reel-files.json|events.out.tfevents.+([0-9]).reel|.*.@(lock|tmp|draft))", "*"},
};

std::string start_of(const fs::path& file, std::int64_t most_bytes) {
  InputFile input(file);
  std::string text(std::min(input.size(), most_bytes), '\0');
  text.resize(input.read_some(std::as_writable_bytes(std::span(text))));
  return text;
}

bool is_reel_safetensors(const fs::path& file) {
  const std::string header = safetensors_header(file);
  return std::ranges::any_of(
      std::array{"\"reel_format_version\"", "\"reel_checkpoint_version\""},
      [&](const char* key) { return header.find(key) != std::string::npos; });
}

// Any further comment is a user's.
bool is_saved_configuration(const fs::path& file) {
  const std::string text = start_of(file, 1 << 20);
  return text.starts_with("# To run this again: reel-") && text.find("\n#") == std::string::npos;
}

// gnuplot's cairo terminal puts the background's chunk right after the header, as few others do.
bool is_plot(const fs::path& file) {
  const std::string start = start_of(file, 41);
  return start.starts_with("\x89PNG") && start.ends_with("bKGD");
}

// Regression targets under their fixed header, or a class and then probabilities.
bool is_predictions(const fs::path& file) {
  if (start_of(file, 10) != "prediction") return false;
  std::ifstream stream(file);
  std::string header;
  std::getline(stream, header);
  if (matches("prediction?(_1+(,prediction_+([0-9])))?(,file)", header)) {
    double value = 0;
    return static_cast<bool>(stream >> value);
  }
  if (stream.peek() != '"') {
    while (stream.peek() != ',' && stream.get() != EOF) continue;
  }
  for (std::string part; stream.peek() == '"';) stream >> std::quoted(part, '"', '\0');
  double sum = 0;
  for (int count = 0; count < 2 || sum < 0.999; ++count) {
    double value = 0;
    if (stream.get() != ',' || !(stream >> value) || value < 0) return false;
    sum += value;
  }
  // A column of words is a user's addition, unless it names the images.
  std::string rest;
  std::getline(stream, rest);
  return sum < 1.001 && (header.ends_with(",file") ||
                         rest.find_first_not_of(",.-0123456789e") == std::string::npos);
}

}  // namespace

bool matches(const std::string& pattern, const std::string& name) {
  return ::fnmatch(pattern.c_str(), name.c_str(), FNM_EXTMATCH) == 0;
}

bool looks_like(const fs::path& file, const std::string& name) {
  if (std::error_code error; !fs::is_regular_file(file, error)) return false;
  if (matches("*.@(safetensors|checkpoint)", name)) return is_reel_safetensors(file);
  if (name.ends_with('\n')) return start_of(file, std::ssize(name)) == name;
  if (name.ends_with(".toml")) return is_saved_configuration(file);
  if (name.ends_with(".png")) return is_plot(file);
  if (name == "predictions.csv") return is_predictions(file);
  return std::ranges::any_of(beginnings, [&](const auto& kind) {
    return matches(kind.first, name) && matches(kind.second, start_of(file, 4096));
  });
}

std::string safetensors_header(const fs::path& file) {
  const std::string start = start_of(file, 9);
  std::int64_t length = 0;
  if (start.size() < 9 || start.back() != '{') return {};
  std::memcpy(&length, start.data(), sizeof length);
  return length < 0 || length > 100'000'000 ? "" : start_of(file, 8 + length).substr(8);
}

}  // namespace reel::results
