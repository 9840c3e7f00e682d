#include <algorithm>
#include <map>

#include <fmt/format.h>

#include "reel/core/fail.h"
#include "reel/core/integers.h"
#include "reel/report/confusion_matrix.h"
#include "reel/report/gnuplot.h"
#include "reel/report/script_parts.h"

namespace reel {
namespace {

constexpr std::int64_t most_counted = 40;  // classes for which cells show their counts
constexpr std::int64_t most_named = 120;
constexpr std::int64_t most_cells = 250;  // along a side; beyond it, neighbouring classes share one
constexpr std::int64_t longest_class_name = 24;
constexpr double pixels_per_point = 0.85;  // a character's width, by its font's size

using Counts = std::map<std::pair<std::int64_t, std::int64_t>, std::int64_t>;

// The palette is steep near zero, where the mistakes are.
constexpr std::string_view look = R"(
unset key
set border lc rgb '#888888'
set tics nomirror out scale 0 textcolor rgb '#333333'
set style fill solid noborder
set palette defined (0 '#eef4fb', 0.03 '#d3e3f3', 0.15 '#9cc5e3', 0.5 '#3f8cc3', 1 '#08407e')
set cbrange [0:100]
set format cb '%.0f%%'
set cbtics 25 font ',10'
set cblabel 'share of the true class' font ',10' textcolor rgb '#444444'
)";

class Figure {
 public:
  Figure(const std::vector<std::string>& names, const Counts& counts)
      : classes_(std::ssize(names)),
        group_(ceil_div(classes_, most_cells)),
        row_totals_(ceil_div(classes_, group_)),
        side_(classes_ > most_named ? 1000 : classes_ * cell_pixels(classes_)),
        font_(classes_ > most_named ? 11 : std::clamp<std::int64_t>(side_ / classes_ / 2, 8, 12)) {
    for (const auto& [cell, count] : counts) {
      cells_[{cell.first / group_, cell.second / group_}] += count;
      row_totals_[cell.first / group_] += count;
    }
    std::int64_t widest = std::ssize(std::to_string(classes_));
    if (classes_ <= most_named) {
      for (const std::string& name : names) {
        names_.push_back(shortened(name, longest_class_name));
        widest = std::max(widest, columns_of(names_.back()));
      }
    }
    const auto name_pixels = static_cast<std::int64_t>(double(widest * font_) * pixels_per_point);
    upright_names_ = !names_.empty() && name_pixels > side_ / classes_;
    left_ = name_pixels + 70;
    bottom_ = (upright_names_ ? name_pixels : 15) + 65;
  }

  gnuplot::Size size() const {
    return {static_cast<int>(left_ + side_ + right), static_cast<int>(top + side_ + bottom_)};
  }

  std::string script(const std::string& title, std::string verdict) const {
    if (group_ > 1) verdict += fmt::format("; a cell is {0} by {0} classes", group_);
    return std::string(look) + frame() + captions(title, verdict) + tics() + cells();
  }

 private:
  static constexpr std::int64_t top = 95;
  static constexpr std::int64_t right = 185;

  static std::int64_t cell_pixels(std::int64_t classes) {
    return std::max<std::int64_t>(std::min<std::int64_t>(300 + 35 * classes, 840) / classes,
                                  classes <= most_counted ? 34 : 15);
  }

  std::string at(std::int64_t x, std::int64_t y) const { return gnuplot::at_pixel(size(), x, y); }

  std::string frame() const {
    const std::int64_t bar = std::min<std::int64_t>(side_, 400);
    return gnuplot::margins(size(), left_, left_ + side_, bottom_, bottom_ + side_) +
           fmt::format(
               "set xrange [-0.5:{0}]\nset yrange [{0}:-0.5]\nset y2range [{0}:-0.5]\n"
               "set colorbox user origin {1} size {2} noborder\n",
               double(classes_) - 0.5, at(left_ + side_ + 80, bottom_ + (side_ - bar) / 2),
               at(16, bar));
  }

  std::string captions(const std::string& title, const std::string& verdict) const {
    const auto label = [&](std::string_view text, const std::string& place, std::string_view how) {
      return fmt::format("set label {} at {} {}\n", gnuplot::quote(text), place, how);
    };
    const std::string_view grey = "center textcolor rgb '#444444'";
    const std::int64_t middle = size().width / 2;
    std::string script =
        label(shortened(title, size().width / 12), at(middle, size().height - 28),
              "center font ',15'") +
        label(verdict, at(middle, size().height - 58), grey) +
        label("predicted class", at(left_ + side_ / 2, 22), grey) +
        label("true class", at(22, bottom_ + side_ / 2), fmt::format("{} rotate by 90", grey));
    if (!names_.empty()) {
      script += label("recall", at(left_ + side_ + 10, bottom_ + side_ + 10),
                      "left font ',10' textcolor rgb '#666666'");
    }
    return script;
  }

  std::string tics() const {
    if (names_.empty()) return "set xtics scale 0.6\nset ytics scale 0.6\n";
    std::vector<Mark> names;
    std::vector<Mark> recalls;
    std::string rules;
    for (std::int64_t row = 0; row < classes_; ++row) {
      names.push_back({names_[row], double(row)});
      if (row_totals_[row] > 0) {
        recalls.push_back({fmt::format("{:.1f}%", percent(row, row)), double(row)});
      }
      if (row == 0) continue;
      rules += fmt::format(
          "set arrow from graph 0, first {0} to graph 1, first {0} {1}\n"
          "set arrow from first {0}, graph 0 to first {0}, graph 1 {1}\n",
          double(row) - 0.5, "nohead front lw 0.7 lc rgb '#dddddd'");
    }
    return rules + fmt::format(
                       "set xtics {0} font ',{1}' {2}\nset ytics {0} font ',{1}'\n"
                       "set y2tics {3} font ',{4}' scale 0 textcolor rgb '#666666'\n",
                       gnuplot::tic_list(names), font_, upright_names_ ? "rotate by 90 right" : "",
                       gnuplot::tic_list(recalls), std::min<std::int64_t>(font_, 10));
  }

  double percent(std::int64_t row, std::int64_t column) const {
    const auto found = cells_.find({row, column});
    return found == cells_.end() ? 0 : 100 * double(found->second) / double(row_totals_[row]);
  }

  // Columns: x, y, share, count, the count's colour.
  std::string cells() const {
    const auto centre = [&](std::int64_t cell) {
      return double(cell * group_) + double(group_ - 1) / 2;
    };
    std::string script = "$cells << END\n";
    std::int64_t largest = 0;
    for (const auto& [cell, count] : cells_) {
      const double share = percent(cell.first, cell.second);
      script += fmt::format("{} {} {} {} {}\n", centre(cell.second), centre(cell.first), share,
                            count, share > 40 ? 0xffffff : 0x222222);
      largest = std::max(largest, count);
    }
    script += fmt::format("END\nplot $cells using 1:2:({0}):({0}):3 with boxxyerror lc palette",
                          double(group_) / 2);
    if (classes_ <= most_counted) {
      const std::int64_t digits = std::max<std::int64_t>(std::ssize(std::to_string(largest)), 3);
      script += fmt::format(
          ", $cells using 1:2:(strcol(4)):5 with labels font ',{}' textcolor rgb variable",
          std::clamp<std::int64_t>(side_ / classes_ / digits, 4, classes_ <= 5 ? 15 : 12));
    }
    return script + '\n';
  }

  std::int64_t classes_;
  std::int64_t group_;  // classes along a cell's side
  std::vector<std::int64_t> row_totals_;
  Counts cells_;
  std::vector<std::string> names_;  // empty if there are too many to show
  bool upright_names_ = false;
  std::int64_t side_, font_;
  std::int64_t left_ = 0, bottom_ = 0;
};

}  // namespace

void ConfusionMatrix::plot(const std::filesystem::path& png, const std::string& title) const {
  if (total_ == 0) fail("cannot draw {}: no samples were counted", png.string());
  const Figure figure(names_, counts_);
  const std::string verdict = fmt::format("accuracy {:.2f}% on {} sample{}", 100 * accuracy(),
                                          total_, total_ == 1 ? "" : "s");
  gnuplot::draw(png, figure.size(), figure.script(title, verdict));
}

}  // namespace reel
