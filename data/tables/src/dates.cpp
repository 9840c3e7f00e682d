#include "dates.h"

#include <chrono>
#include <cmath>
#include <cstring>
#include <ctime>
#include <numbers>
#include <string>

namespace reel::table {
namespace {

// Takes the first of the formats that fits the start of the text, and ends at the end of a number.
bool take(const char*& text, std::initializer_list<const char*> formats, std::tm& time) {
  for (const char* format : formats) {
    std::tm found = time;
    const char* end = strptime(text, format, &found);
    // %Y also takes a short number, which is then no year.
    if (end == nullptr || (*end >= '0' && *end <= '9') || found.tm_year < -900) continue;
    text = end;
    time = found;
    return true;
  }
  return false;
}

}  // namespace

std::optional<double> parse_date(std::string_view cell, bool day_first) {
  if (cell.size() > 40) return {};
  const std::string text(cell);
  const char* at = text.c_str();
  std::tm time{.tm_mday = 1, .tm_year = 70};
  take(at, {"%a, ", "%a "}, time);
  const bool has_date =
      take(at,
           {"%Y-%m-%d", "%Y/%m/%d", "%Y.%m.%d", "%d %b %Y", "%d. %b %Y", "%d-%b-%Y", "%d-%b-%y",
            "%d %b %y", "%b %d, %Y", "%b %d %Y", "%b %Y", "%b-%Y", "%Y-%m", "%Y/%m", "%m/%Y",
            "%d.%m.%Y", "%d.%m.%y"},
           time) ||
      (day_first ? take(at, {"%d/%m/%Y", "%d/%m/%y", "%d-%m-%Y", "%d-%m-%y"}, time)
                 : take(at, {"%m/%d/%Y", "%m/%d/%y", "%m-%d-%Y", "%m-%d-%y"}, time));
  at += std::strspn(at, has_date ? "T, " : "");
  const bool has_time = take(at, {"%I:%M:%S %p", "%I:%M %p", "%H:%M:%S", "%H:%M"}, time);
  const std::chrono::year_month_day day{std::chrono::year(time.tm_year + 1900),
                                        std::chrono::month(time.tm_mon + 1),
                                        std::chrono::day(time.tm_mday)};
  const bool ends = *at == 0 || (has_time && std::strchr(".+-Z ", *at) != nullptr);
  if (!(has_date || has_time) || !ends || !day.ok()) return {};
  return double(std::chrono::sys_days(day).time_since_epoch().count()) +
         (time.tm_hour + (time.tm_min + time.tm_sec / 60.0) / 60) / 24;
}

Cycles cycles_of(double days) {
  using namespace std::chrono;
  const double day = std::floor(days);
  const year_month_day date{sys_days(std::chrono::days(std::lround(day)))};
  Cycles cycles{};
  float* next = cycles.data();
  for (const double turns : {day / 365.2425, unsigned(date.day()) / 31.0, day / 7, days}) {
    const double angle = 2 * std::numbers::pi * (turns - std::floor(turns));
    // Rounded, so that one weekday is one number.
    for (const double wave : {std::sin(angle), std::cos(angle)})
      *next++ = float(std::round(wave * 4096) / 4096);
  }
  return cycles;
}

}  // namespace reel::table
