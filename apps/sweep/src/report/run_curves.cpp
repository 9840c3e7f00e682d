#include "report/run_curves.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <map>

#include <fmt/format.h>

#include "reel/core/fail.h"
#include "reel/core/integers.h"
#include "reel/core/parse_number.h"
#include "reel/data/records.h"
#include "reel/io/line_reader.h"
#include "reel/io/text.h"

namespace reel::sweeps {
namespace {

namespace fs = std::filesystem;

constexpr std::size_t most_curve_rows = 200;
constexpr std::int64_t most_points = 250;
constexpr std::int64_t most_bytes = std::int64_t{64} << 20;

// The numbers in a metrics.csv, which a program other than reel's may have written.
class MetricsFile {
 public:
  explicit MetricsFile(const fs::path& path) {
    LineReader file(path);
    table::RecordParser parser(',');
    std::int64_t bytes = 0;
    while (const auto line = file.next()) {
      bytes += std::ssize(*line) + 1;
      if (std::max(bytes, file.known_bytes()) > most_bytes)
        fail("{} has more than 64 MiB", file.name());
      const auto state = parser.take(without_bom(*line), file.number());
      if (state == table::RecordParser::State::broken) break;
      if (state == table::RecordParser::State::complete) take_row(parser.record());
    }
    if (parser.state() != table::RecordParser::State::complete) {
      fail("{}: the quote in line {} is not closed", file.name(), parser.record().line);
    }
    if (rows_ > 1 && first_value().empty()) {
      fail("{} should have names in its first line, then numbers, all set apart by commas",
           file.name());
    }
  }

  bool has(const std::string& name) const {
    const auto found = columns_.find(name);
    return found != columns_.end() && !found->second.empty();
  }
  /// By row. A cell that is no number is not there.
  const std::map<std::int64_t, double>& column(const std::string& name) { return columns_[name]; }
  /// Empty if there are only counters.
  std::string first_value() const {
    for (const std::string& name : names_) {
      const bool is_counter = name == "step" || name == "epoch" || name.empty();
      if (!is_counter && has(name)) return name;
    }
    return "";
  }

 private:
  void take_row(const table::Record& record) {
    if (record.is_blank()) return;
    for (std::size_t column = 0; column < record.cells.size(); ++column) {
      const std::string& text = record.cells[column];
      if (rows_ == 0) {
        names_.push_back(text.substr(text.starts_with('\'') ? 1 : 0));  // see csv_text
      } else if (const auto number = parse_number<double>(text); number && column < names_.size()) {
        columns_[names_[column]][rows_] = *number;
      }
    }
    ++rows_;
  }

  std::vector<std::string> names_;
  std::map<std::string, std::map<std::int64_t, double>> columns_;
  std::int64_t rows_ = 0;
};

// One run's values of one name. `epoch` is NaN where the file has none.
struct Reading {
  double step, epoch, value;
};
using Trace = std::vector<Reading>;

Trace averaged_down(const Trace& trace) {
  const std::int64_t group = ceil_div(std::ssize(trace), most_points);
  Trace means;
  for (std::int64_t first = 0; first < std::ssize(trace); first += group) {
    const auto part = std::span(trace).subspan(first, std::min(group, std::ssize(trace) - first));
    means.push_back({part.back().step, part.back().epoch, 0});
    for (const Reading& reading : part) means.back().value += reading.value / double(part.size());
  }
  return means;
}

Trace trace_of(MetricsFile& file, const std::string& name) {
  const auto at = [&](const std::string& counter, std::int64_t row, double otherwise) {
    const auto found = file.column(counter).find(row);
    return found == file.column(counter).end() ? otherwise : found->second;
  };
  Trace trace;
  for (const auto& [row, value] : file.column(name)) {
    trace.push_back({at("step", row, double(row)), at("epoch", row, NAN), value});
  }
  return averaged_down(trace);
}

std::vector<std::string> names_to_draw(const MetricsFile& file, const std::string& objective) {
  std::vector<std::string> names{objective};
  const std::string loss = file.has("train_loss") ? "train_loss" : "loss";
  if (loss != objective) names.push_back(loss);
  if (!file.has(objective) && !file.has(loss)) names.push_back(file.first_value());
  return names;
}

// `traces` has those of each row's runs.
CurveSet set_of(const std::string& name, const std::vector<std::vector<Trace>>& traces) {
  bool by_epoch = true;
  for (const auto& runs : traces) {
    for (const Trace& trace : runs) {
      for (const Reading& reading : trace) by_epoch = by_epoch && std::isfinite(reading.epoch);
    }
  }
  CurveSet set{name, by_epoch ? "epoch" : "step"};
  for (const auto& runs : traces) {
    Curve& curve = set.curves.emplace_back();
    for (const Trace& trace : runs) {
      if (!curve.x.empty()) curve.x.push_back(curve.y.emplace_back(NAN));
      for (const auto [step, epoch, value] : trace) {
        curve.x.push_back(by_epoch ? epoch : step);
        curve.y.push_back(value);
      }
    }
  }
  return set;
}

}  // namespace

RunCurves read_curves(const SweepResult& result) {
  RunCurves found;
  const std::size_t rows = std::min(result.rows.size(), most_curve_rows);
  std::vector<std::string> names;  // chosen by the best run that has curves
  std::map<std::string, std::vector<std::vector<Trace>>> traces;
  const auto read = [&](std::size_t row, const fs::path& path) {
    MetricsFile file(path);
    if (file.first_value().empty()) return;
    if (names.empty()) names = names_to_draw(file, result.objective);
    for (const std::string& name : names) {
      if (!file.has(name)) continue;
      traces.try_emplace(name, rows).first->second[row].push_back(trace_of(file, name));
    }
  };

  for (std::size_t row = 0; row < rows; ++row) {
    for (const TrialRun& run : result.rows[row].runs) {
      const fs::path path = run.folder / "metrics.csv";
      std::error_code ignored;
      if (run.folder.empty() || !fs::is_regular_file(path, ignored)) continue;
      try {
        read(row, path);
      } catch (const Error& error) {
        if (found.warning.empty()) found.warning = fmt::format("curves left out: {}", error.what());
      }
    }
  }
  for (const std::string& name : names) {
    if (traces.contains(name)) found.sets.push_back(set_of(name, traces[name]));
  }
  return found;
}

}  // namespace reel::sweeps
