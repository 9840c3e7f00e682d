#include "program.h"

#include <algorithm>
#include <cmath>
#include <cstdlib>

#include <nlohmann/json.hpp>
#include <sys/wait.h>

namespace reel::testing {

Program::Result Program::run(const std::string& arguments, const std::string& environment) const {
  const std::string command = "cd '" + folder.path().string() + "' && " + environment + " '" +
                              program + "' " + arguments + " >stdout 2>stderr";
  const int status = std::system(command.c_str());  // NOLINT(bugprone-command-processor)
  return {WIFEXITED(status) ? WEXITSTATUS(status) : -1, folder.read("stdout"),
          folder.read("stderr")};
}

Program::Summary Program::summary(const std::string& arguments) const {
  const Result result = run(arguments + " --json");
  EXPECT_EQ(result.status, 0) << arguments << '\n' << result.err;
  const auto object = nlohmann::json::parse(result.out);
  Summary numbers;
  for (const auto& [key, value] : object.items()) {
    if (value.is_null()) numbers[key] = NAN;
    if (value.is_number()) numbers[key] = value;
    for (std::size_t i = 0; value.is_array() && i < value.size(); ++i) {
      numbers[key + '.' + std::to_string(i)] = value[i].is_null() ? NAN : value[i].get<double>();
    }
  }
  return numbers;
}

void Program::expect_failure(const std::string& arguments,
                             const std::vector<std::string>& parts) const {
  SCOPED_TRACE(arguments);
  const Result result = run("--quiet --json " + arguments);
  EXPECT_THAT(result.status, ::testing::AnyOf(1, 2));
  EXPECT_EQ(result.out, "");
  EXPECT_EQ(std::ranges::count(result.err, '\n'), 1) << result.err;
  for (const std::string& part : parts) EXPECT_THAT(result.err, ::testing::HasSubstr(part));
}

}  // namespace reel::testing
