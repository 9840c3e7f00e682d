#include "report/page.h"

#include <algorithm>
#include <cmath>

#include <boost/archive/iterators/base64_from_binary.hpp>
#include <boost/archive/iterators/transform_width.hpp>
#include <fmt/format.h>
#include <fmt/ranges.h>

#include "report/colours.h"
#include "report/page_parts.h"
#include "report/plots.h"
#include "report/table.h"
#include "report/text.h"

namespace reel::sweeps {
namespace {

using Kind = Column::Kind;

constexpr std::int64_t most_rows = 2000;
constexpr std::int64_t longest_cell = 70;

// All users' text goes through this, into elements and quoted attributes alike.
std::string escaped(std::string_view text) {
  std::string html;
  for (const char c : printable(text, /*keep_spacing=*/true)) {
    if (std::string_view("<>&\"'").find(c) == std::string_view::npos) {
      html += c;
    } else {
      html += fmt::format("&#{};", int(c));
    }
  }
  return html;
}

// The rest of a cell's opening tag, and its text. What is too long shows whole under the pointer.
std::string cell_text(std::string_view text) {
  const std::string shown = abridged(text, longest_cell);
  if (shown == text) return fmt::format(">{}", escaped(text));
  return fmt::format(R"( title="{}">{})", escaped(text), escaped(shown));
}

std::string base64(const std::string& bytes) {
  using namespace boost::archive::iterators;
  using Digits = base64_from_binary<transform_width<const char*, 6, 8>>;
  return std::string(Digits(bytes.data()), Digits(bytes.data() + bytes.size())) +
         std::string((3 - bytes.size() % 3) % 3, '=');
}

// A curve's shape, on scales of its own.
std::string sketch_of(const Curve& curve) {
  const auto is_shown = [&](std::size_t i) {
    return std::abs(curve.x[i]) < 1e300 && std::abs(curve.y[i]) < 1e300;
  };
  double left = HUGE_VAL;
  double right = -HUGE_VAL;
  double low = HUGE_VAL;
  double high = -HUGE_VAL;
  for (std::size_t i = 0; i < curve.x.size(); ++i) {
    if (!is_shown(i)) continue;
    left = std::min(left, curve.x[i]);
    right = std::max(right, curve.x[i]);
    low = std::min(low, curve.y[i]);
    high = std::max(high, curve.y[i]);
  }
  if (left >= right) return "";
  std::string path;
  for (std::size_t i = 0; i < curve.x.size(); ++i) {
    if (!is_shown(i)) continue;
    path += fmt::format("{}{:.1f} {:.1f}", i > 0 && is_shown(i - 1) ? 'L' : 'M',
                        1 + 88 * (curve.x[i] - left) / (right - left),
                        high > low ? 19 - 18 * (curve.y[i] - low) / (high - low) : 10);
  }
  return fmt::format(R"(<svg width="90" height="20"><path d="{}"/></svg>)", path);
}

// A column as HTML: its header and then its cells.
using Tags = std::vector<std::string>;

ShadeScale scale_of(const Column& column, const SweepResult& result) {
  if (column.kind == Kind::objective) return objective_scale(result);
  std::vector<double> values;
  for (std::size_t row = 0; row < column.cells.size(); ++row) {
    if (result.rows[row].status == TrialStatus::ok) values.push_back(column.cells[row].number);
  }
  return {std::move(values), /*higher_is_better=*/false};
}

std::string style_of(Kind kind, const Cell& cell, TrialStatus status, const ShadeScale& scale) {
  const auto style = [](const Colours& colours) {
    return fmt::format(R"( style="background:{};color:{}")", colours.fill, colours.text);
  };
  if (status != TrialStatus::ok) {
    return kind == Kind::status || kind == Kind::objective ? style(colours_of(status)) : "";
  }
  if (!std::isfinite(cell.number)) return "";
  if (kind == Kind::objective) return style(colours_of(scale.shade_of(cell.number)));
  if (kind != Kind::metric && kind != Kind::time) return "";
  // Which way is better is not known, so these get a neutral tint.
  return fmt::format(R"( style="background:#465a78{:02x}")",
                     std::lround(60 * (1 - scale.shade_of(cell.number))));
}

Tags tags_of(const Column& column, const SweepResult& result, bool sorted) {
  const std::string_view type = column.numeric ? "" : R"( class="text")";
  const bool best_is_highest = column.kind == Kind::objective && result.maximize;
  Tags tags{fmt::format(
      "<th{}{}{}><button{}</button></th>", type, sorted ? R"( aria-sort="ascending")" : "",
      best_is_highest ? R"( data-first="descending")" : "", cell_text(column.name))};
  const ShadeScale scale = scale_of(column, result);
  for (std::size_t row = 0; row < column.cells.size(); ++row) {
    const Cell& cell = column.cells[row];
    const bool has_number = column.numeric && std::isfinite(cell.number);
    tags.push_back(fmt::format(
        "<td{}{}{}{}{}</td>", type,
        has_number ? fmt::format(R"( data-number="{}")", cell.number) : "",
        style_of(column.kind, cell, result.rows[row].status, scale), cell_text(cell.text),
        cell.spread.empty() ? "" : fmt::format(" <small>± {}</small>", cell.spread)));
  }
  return tags;
}

// Empty if no curve has a shape.
Tags sketch_tags(const CurveSet& set, std::size_t rows) {
  Tags tags{fmt::format(R"(<th class="text" style="cursor:auto"{} by {}</th>)", cell_text(set.name),
                        set.x_name)};
  bool any = false;
  for (std::size_t row = 0; row < rows; ++row) {
    const std::string sketch = row < set.curves.size() ? sketch_of(set.curves[row]) : "";
    any = any || !sketch.empty();
    tags.push_back(fmt::format("<td>{}</td>", sketch));
  }
  return any ? tags : Tags();
}

// The status and the curve stand beside the objective, where they show without scrolling.
std::string table_section(const SweepResult& result, std::span<const CurveSet> curves) {
  if (result.rows.empty()) return "";
  std::vector<Column> table = table_of(result, most_rows);
  const std::size_t rows = table.front().cells.size();
  const auto objective = std::ranges::find(table, Kind::objective, &Column::kind);
  std::rotate(objective + 1, table.end() - 1, table.end());

  Column reasons{.kind = Kind::number, .name = "reason", .numeric = false};
  for (std::size_t row = 0; row < rows; ++row) reasons.cells.push_back({result.rows[row].reason});
  if (std::ranges::any_of(reasons.cells, [](const Cell& cell) { return !cell.text.empty(); })) {
    table.push_back(std::move(reasons));
  }
  Tags lines(rows + 1);
  const auto append = [&](const Tags& tags) {
    for (std::size_t line = 0; line < tags.size(); ++line) lines[line] += tags[line];
  };
  for (const Column& column : table) {
    append(tags_of(column, result, /*sorted=*/&column == &table.front()));
    if (column.kind == Kind::status && !curves.empty()) append(sketch_tags(curves.front(), rows));
  }
  return fmt::format(
      "<h2>Trials</h2>\n<p class=\"note\">Click a heading to sort. Deep blue is the best; in the "
      "other columns, darker is larger.{}</p>\n<div class=\"scroll\"><table>\n"
      "<thead><tr>{}</tr></thead>\n<tbody>\n<tr>{}</tr>\n</tbody>\n</table></div>\n",
      rows < result.rows.size() ? fmt::format(" These are the best {}; results.csv has all.", rows)
                                : "",
      lines.front(), fmt::join(lines.begin() + 1, lines.end(), "</tr>\n<tr>"));
}

std::string entry(std::string_view name, std::string_view value) {
  return fmt::format("<div><dt>{}</dt><dd>{}</dd></div>", escaped(name), escaped(value));
}

std::string best_section(const SweepResult& result) {
  if (result.best() == nullptr) return "";
  std::string html = fmt::format("<h2>Best: run {}</h2>\n<dl>", result.best()->run_num);
  for (const Column& column : table_of(result, 1)) {
    if (column.kind != Kind::variable && column.kind != Kind::objective) continue;
    const Cell& cell = column.cells.front();
    html += entry(column.name, cell.spread.empty() ? cell.text : cell.text + " ± " + cell.spread);
  }
  html += "</dl>\n";
  if (const std::string verdict = verdict_of(result); !verdict.empty()) {
    html += fmt::format("<p>Trials are {}. Test scores chose nothing.</p>\n", escaped(verdict));
  }
  if (result.best_command.empty()) return html;
  return fmt::format(
      "{}<div class=\"command\"><pre>{}</pre><button id=\"copy\">Copy</button></div>\n", html,
      escaped(result.best_command));
}

std::string constants_section(const SweepResult& result) {
  std::string entries;
  for (const AnySetting& constant : result.constants) {
    if (constant.value) entries += entry(constant.name, value_text(*constant.value));
  }
  return entries.empty() ? ""
                         : fmt::format("<h2>The same in all trials</h2>\n<dl>{}</dl>\n", entries);
}

}  // namespace

std::string page_of(const SweepResult& result, std::span<const Figure> figures,
                    std::span<const CurveSet> curves) {
  std::string html(page_head);
  html +=
      fmt::format("<title>Sweep: {0}</title>\n<h1>Sweep: {0}</h1>\n<p class=\"note\">{1}{2}</p>\n",
                  escaped(heading_of(result)), tally_of(result),
                  result.complete ? "" : "; the sweep is not finished");
  html += best_section(result) + constants_section(result) + table_section(result, curves);
  for (const auto& [caption, png] : figures) {
    html += fmt::format("<h2>{0}</h2>\n<img alt=\"{0}\" src=\"data:image/png;base64,{1}\">\n",
                        escaped(caption), base64(png));
  }
  return html.append(page_script);
}

}  // namespace reel::sweeps
