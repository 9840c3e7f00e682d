#include "reel/io/progress.h"

#include <algorithm>
#include <cmath>
#include <cstdio>
#include <cstdlib>

#include <fmt/format.h>
#include <sys/ioctl.h>
#include <unistd.h>

namespace reel {
namespace {

constexpr double seconds_between_bars = 0.1;
constexpr double seconds_between_lines = 10;
constexpr std::string_view erase_line = "\r\033[K";

bool can_redraw() {
  const char* terminal = std::getenv("TERM");
  return ::isatty(STDERR_FILENO) && (terminal == nullptr || std::string_view(terminal) != "dumb");
}

int terminal_columns() {
  winsize size{};
  return ::ioctl(STDERR_FILENO, TIOCGWINSZ, &size) == 0 && size.ws_col > 0 ? size.ws_col : 80;
}

std::string bar(double share, int width) {
  std::string text;
  for (int cell = 0; cell < width; ++cell) text += cell + 1 <= share * width ? "█" : "░";
  return text;
}

// A log that cannot be written must not end the job, so errors are ignored.
void print(const std::string& text) { std::fputs(text.c_str(), stderr); }

}  // namespace

std::string format_duration(double seconds) {
  if (seconds < 59.95) return fmt::format("{:.1f}s", seconds);
  const auto whole = std::llround(std::min(seconds, 1e15));
  if (whole < 3600) return fmt::format("{}m{:02}s", whole / 60, whole % 60);
  return fmt::format("{}h{:02}m", whole / 3600, whole / 60 % 60);
}

Progress::Progress(Options options) : options_(std::move(options)), terminal_(can_redraw()) {}

Progress::~Progress() {
  if (done_ > 0) show(true);
}

void Progress::update(std::int64_t done) {
  done_ = done;
  if (since_shown_.seconds() < (terminal_ ? seconds_between_bars : seconds_between_lines)) return;
  since_shown_.restart();
  show(false);
}

void Progress::note(std::string_view text) const {
  if (options_.visible) print(fmt::format("{}{}\n", terminal_ ? erase_line : "", text));
}

std::string Progress::line(bool finished) const {
  const double elapsed = running_.seconds();
  const double rate = static_cast<double>(done_ - done_before_) / elapsed;
  std::string text = fmt::format("{}/{} {}, {:.{}f}/s, ", done_, options_.total, options_.unit,
                                 rate, rate < 100 ? 1 : 0);
  if (finished || done_ == 0) {
    text += format_duration(elapsed);
  } else {
    text += format_duration(static_cast<double>(options_.total - done_) / rate) + " left";
  }
  return detail_.empty() ? text : text + ", " + detail_;
}

void Progress::show(bool finished) const {
  if (!options_.visible) return;
  std::string text = line(finished);
  if (!terminal_) {
    print(fmt::format("{}: {}\n", options_.label, text));
    return;
  }

  // A line that wraps could not be erased, so the bar takes only the room that is left.
  const int room = std::max(0, terminal_columns() - static_cast<int>(options_.label.size()) - 3);
  text = text.substr(0, room);
  const int width = std::min((room - static_cast<int>(text.size())) / 5 * 5, 30);
  const double share = static_cast<double>(done_) / static_cast<double>(options_.total);
  print(fmt::format("{}{} {} {}{}", erase_line, options_.label, bar(share, width), text,
                    finished ? "\n" : ""));
}

}  // namespace reel
