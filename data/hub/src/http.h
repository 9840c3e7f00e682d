#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <string>
#include <string_view>

namespace reel::http {

/// By their names in lower case: the last of each, over all redirects.
using Headers = std::map<std::string, std::string>;

struct Response {
  std::int64_t status = 0;
  Headers headers;
};

/// Follows redirects, and gives the body of a 200 to `take`. The token,
/// if any, goes only to the URL's own host. A transfer that breaks off is an error. Without
/// `take`, it is a HEAD request.
Response get(const std::string& url, const std::string& token,
             const std::function<void(std::string_view)>& take);

}  // namespace reel::http
