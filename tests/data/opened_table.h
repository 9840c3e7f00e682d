#pragma once

#include <string>
#include <string_view>

#include <gmock/gmock.h>

#include "reel/data/open.h"

#include "support/temp_folder.h"

namespace reel::testing {

/// `count` lines, made from their numbers.
template <class Line>
std::string lines(int count, const Line& line) {
  std::string text;
  for (int i = 0; i < count; ++i) text += line(i) + '\n';
  return text;
}

inline DataSchema schema_of(const TrainingData& data) {
  return {data.input, data.preprocessing, data.class_names};
}

class OpenedTable : public ::testing::Test {
 protected:
  TrainingData open(std::string_view text, const DataOptions& options = {}) const {
    return open_data(folder.write("t.csv", text), options);
  }
  NewData reopen(const TrainingData& data, std::string_view text) const {
    return open_new_data(folder.write("new.csv", text), data.input, data.preprocessing,
                         data.class_names);
  }

  TempFolder folder;
};

}  // namespace reel::testing
