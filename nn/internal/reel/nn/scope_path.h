// Scopes' names, such as "body.3.first". The top is "".
#pragma once

#include <string>
#include <string_view>

namespace reel::scope_path {

inline std::string parent(std::string_view path) {
  const std::size_t dot = path.rfind('.');
  return std::string(path.substr(0, dot == std::string_view::npos ? 0 : dot));
}

inline std::string last_part(std::string_view path) {
  return std::string(path.substr(path.rfind('.') + 1));
}

/// A scope is within itself.
inline bool is_within(std::string_view path, std::string_view scope) {
  return scope.empty() || path == scope || (path.starts_with(scope) && path[scope.size()] == '.');
}

/// The deepest scope that holds both.
inline std::string common(std::string a, std::string_view b) {
  while (!is_within(b, a)) a = parent(a);
  return a;
}

}  // namespace reel::scope_path
