#pragma once

#include <map>
#include <string>
#include <string_view>

namespace reel::nn {

/// The layer types in a description that plugins have brought, each with its plugin's file name.
std::map<std::string, std::string> plugins_of(std::string_view description);

}  // namespace reel::nn
