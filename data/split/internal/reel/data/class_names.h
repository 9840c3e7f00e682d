#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace reel {

/// By value if all are numbers, else by their bytes.
void sort_class_names(std::vector<std::string>& names);

/// Where each of `found` stands among `known`: by its text, or else as the same number. One that is
/// missing is an error that starts with `source`.
std::vector<std::int32_t> match_classes(const std::vector<std::string>& found,
                                        const std::vector<std::string>& known,
                                        std::string_view source);

/// `known`, in which the names that are new take the places of those that are absent, if there are
/// as many. `indices` say where each of `found` stands in it; past its end means nowhere.
std::vector<std::string> with_new_classes(std::vector<std::string> known,
                                          const std::vector<std::string>& found,
                                          const std::vector<std::int64_t>& indices);
/// The same, where classes compare as in match_classes.
std::vector<std::string> with_new_classes(const std::vector<std::string>& known,
                                          const std::vector<std::string>& found);

}  // namespace reel
