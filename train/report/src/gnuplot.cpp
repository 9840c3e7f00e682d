#include "reel/report/gnuplot.h"

#include <algorithm>
#include <cerrno>
#include <cmath>
#include <cstdlib>
#include <fstream>
#include <sstream>
#include <system_error>

#include <fcntl.h>
#include <fmt/format.h>
#include <fmt/ranges.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include "reel/core/fail.h"
#include "reel/io/atomic_file.h"

#ifdef REEL_HAS_GNUPLOT_IOSTREAM
#include <gnuplot-iostream.h>

#include "reel/report/script_parts.h"
#endif

namespace reel::gnuplot {
namespace {

namespace fs = std::filesystem;

#ifdef REEL_HAS_GNUPLOT_IOSTREAM
Gnuplot open_script(const fs::path& file) { return Gnuplot(">" + file.string()); }
#else
std::ofstream open_script(const fs::path& file) { return {file}; }
#endif

class ScratchFolder {
 public:
  ScratchFolder() : path_(fs::temp_directory_path() / "reel-plot-XXXXXX") {
    if (::mkdtemp(path_.data()) == nullptr) {
      throw std::system_error(errno, std::generic_category(), path_);
    }
  }
  ~ScratchFolder() {
    std::error_code ignored;
    fs::remove_all(path_, ignored);
  }
  ScratchFolder(const ScratchFolder&) = delete;
  ScratchFolder& operator=(const ScratchFolder&) = delete;

  fs::path operator/(std::string_view name) const { return fs::path(path_) / name; }

  void expect_room() const {
    if (fs::space(path_).available > 0) return;
    fail("the temporary folder {} is full", fs::temp_directory_path().string());
  }

  std::string read(std::string_view name) const {
    std::ostringstream contents;
    contents << std::ifstream(*this / name, std::ios::binary).rdbuf();
    return contents.str();
  }

 private:
  std::string path_;
};

// From the folder's "script" to its "plot" and "errors". Unlike a fork, this suits a process that
// is large or uses MPI.
bool run_gnuplot(const ScratchFolder& scratch) {
  posix_spawn_file_actions_t files;
  ::posix_spawn_file_actions_init(&files);
  ::posix_spawn_file_actions_addopen(&files, 0, (scratch / "script").c_str(), O_RDONLY, 0);
  ::posix_spawn_file_actions_addopen(&files, 1, (scratch / "plot").c_str(), O_WRONLY | O_CREAT,
                                     0600);
  ::posix_spawn_file_actions_addopen(&files, 2, (scratch / "errors").c_str(), O_WRONLY | O_CREAT,
                                     0600);
  std::array<std::string, 2> words{"gnuplot", "-d"};
  std::array<char*, 3> arguments{words[0].data(), words[1].data(), nullptr};
  pid_t child = 0;
  const int error =
      ::posix_spawnp(&child, arguments[0], &files, nullptr, arguments.data(), environ);
  ::posix_spawn_file_actions_destroy(&files);
  if (error == ENOENT)
    fail("gnuplot is not installed (gnuplot-nox in Debian, gnuplot in conda-forge)");
  if (error != 0) throw std::system_error(error, std::generic_category(), "gnuplot");
  int status = 0;
  while (::waitpid(child, &status, 0) < 0 && errno == EINTR) continue;
  return status == 0;
}

std::string last_line(std::string text) {
  text.erase(text.find_last_not_of(" \r\n") + 1);
  return text.substr(text.find_last_of('\n') + 1);
}

// Smaller where a curve has many.
double mark_size_for(const std::vector<Curve>& curves) {
  std::size_t most = 1;
  for (const Curve& curve : curves) {
    if (curve.style == Curve::Style::lines || curve.style == Curve::Style::dashes) continue;
    most = std::max(most, curve.x.size());
  }
  return std::clamp(7.5 / std::sqrt(static_cast<double>(most)), 0.8, 1.4);
}

std::string colour_of(const Curve& curve, std::size_t number) {
  return fmt::format("lc rgb '{}'", curve.faint ? "#c4c4c4" : palette[number % palette.size()]);
}

// Once the colours are used up, dashes and the shapes of marks tell curves apart.
std::string look_of(const Curve& curve, std::size_t number, double mark_size) {
  using enum Curve::Style;
  constexpr std::array marks{7, 5, 9, 13, 11};
  const std::size_t round = curve.faint ? 0 : number / palette.size() % marks.size();
  const std::string line =
      fmt::format("lw {} dt {}", curve.faint ? 1.2 : 2.5, round + (curve.style == dashes ? 2 : 1));
  const std::string mark =
      fmt::format("pt {} ps {:.2f}", marks[round], curve.faint ? 0.7 * mark_size : mark_size);

  std::string look = fmt::format("linespoints {} {}", line, mark);
  if (curve.style == lines || curve.style == dashes) look = "lines " + line;
  const auto shown = std::ranges::count_if(curve.y, [](double y) { return !std::isnan(y); });
  if (curve.style == points || shown == 1) look = "points " + mark;
  return fmt::format("{} {}", look, colour_of(curve, number));
}

std::string data_block(std::string_view name, const Curve& curve) {
  std::string data = fmt::format("{} << END\n", name);
  for (std::size_t i = 0; i < curve.x.size(); ++i) {
    if (!std::isnan(curve.y[i])) {
      data +=
          fmt::format("{} {} {}", curve.x[i], curve.y[i], curve.error.empty() ? 0 : curve.error[i]);
    }
    data += '\n';
  }
  return data + "END\n";
}

}  // namespace

// Within double quotes gnuplot would run backquoted text as a shell command. Within single ones,
// doubling a quote is not enough: gnuplot 5.4 ends the literal at a doubled quote that comes first
// or follows another. So a quote becomes a typographic apostrophe.
std::string quote(std::string_view text) {
  std::string literal = "'";
  for (const char c : printable(text)) literal += c == '\'' ? "’" : std::string(1, c);
  return literal + "'";
}

std::string tic_list(const std::vector<Mark>& tics) {
  std::vector<std::string> entries;
  for (const auto& [text, at] : tics) {
    std::string format;  // which a tic's label is
    for (const char c : text) format.append(c == '%' ? 2 : 1, c);
    entries.push_back(fmt::format("{} {}", quote(format), at));
  }
  return fmt::format("({})", fmt::join(entries, ", "));
}

std::string at_pixel(Size size, std::int64_t x, std::int64_t y) {
  return fmt::format("screen {},{}", double(x) / size.width, double(y) / size.height);
}

std::string margins(Size size, std::int64_t left, std::int64_t right, std::int64_t bottom,
                    std::int64_t top) {
  return fmt::format(
      "set lmargin at screen {}\nset rmargin at screen {}\n"
      "set bmargin at screen {}\nset tmargin at screen {}\n",
      double(left) / size.width, double(right) / size.width, double(bottom) / size.height,
      double(top) / size.height);
}

std::string chart(std::string_view title, std::string_view x_label, std::string_view y_label) {
  return fmt::format(R"(
set label {} at screen 0.53,0.955 center font ',15'
set xlabel {} textcolor rgb '#444444'
set ylabel {} textcolor rgb '#444444'
set border 3 lc rgb '#888888'
set tics nomirror out scale 0.6, 0.3 textcolor rgb '#444444'
set grid xtics ytics back lt 1 lw 1 lc rgb '#e2e2e2'
set key at screen 0.53,0.915 center top horizontal Left reverse samplen 2 width 1
set tmargin 5.5
set rmargin 4
)",
                     quote(title), quote(x_label), quote(y_label));
}

Drawing drawing(const std::vector<Curve>& curves, std::string_view block, OnTop on_top) {
  const double mark_size = mark_size_for(curves);
  std::string data;
  std::vector<std::string> elements;
  std::string legend;      // in the curves' order, whichever lies on top
  std::size_t number = 0;  // faint curves take no colour
  for (const Curve& curve : curves) {
    const std::string name = fmt::format("${}{}", block, elements.size());
    data += data_block(name, curve);
    if (!curve.error.empty()) {
      elements.push_back(fmt::format("{} using 1:2:3 with yerrorbars pt -1 lw 1.5 {} notitle", name,
                                     colour_of(curve, number)));
    }
    const std::string look = look_of(curve, number, mark_size);
    elements.push_back(fmt::format("{} using 1:2 with {} notitle", name, look));
    if (!curve.name.empty())
      legend += fmt::format(", keyentry with {} title {}", look, quote(curve.name));
    number += curve.faint ? 0 : 1;
  }
  if (on_top == OnTop::first) std::ranges::reverse(elements);
  return {data, fmt::format("plot {}{}\n", fmt::join(elements, ", "), legend)};
}

std::string render(Size size, std::string_view script) {
  const ScratchFolder scratch;
  open_script(scratch / "script") << "set encoding utf8\n"
                                  << "set terminal pngcairo noenhanced font 'DejaVu Sans,12' size "
                                  << size.width << ',' << size.height << '\n'
                                  << script;
  const bool has_succeeded = run_gnuplot(scratch);
  std::string figure = scratch.read("plot");
  if (!has_succeeded || !figure.ends_with("IEND\xae\x42\x60\x82")) {
    scratch.expect_room();
    const std::string reason = last_line(scratch.read("errors"));
    fail("gnuplot failed: {}", reason.empty() ? "it drew nothing" : reason);
  }
  return figure;
}

void draw(const fs::path& png, Size size, std::string_view script) {
  std::string figure;
  try {
    figure = render(size, script);
  } catch (const std::runtime_error& error) {
    fail("cannot draw {}: {}", png.string(), error.what());
  }
  write_file(png, figure);
}

}  // namespace reel::gnuplot
