#include "names.h"

#include "excerpt.h"

namespace reel {

std::string lower_case(std::string text) {
  for (char& letter : text) {
    if (letter >= 'A' && letter <= 'Z') letter += 'a' - 'A';
  }
  return text;
}

std::string list_some(const std::vector<std::string>& names) {
  constexpr std::size_t most = 6;
  std::string list;
  for (std::size_t i = 0; i < names.size() && i <= most; ++i) {
    if (i > 0) list += ", ";
    list += i < most ? excerpt(names[i]) : "...";
  }
  return list;
}

}  // namespace reel
