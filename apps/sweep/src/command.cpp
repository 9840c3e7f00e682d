// The sweep of a command.
#include <algorithm>
#include <cctype>
#include <cstdlib>

#include <fmt/format.h>

#include "reel/core/fail.h"
#include "reel/io/folders.h"
#include "reel/io/input_file.h"
#include "reel/io/log_file.h"
#include "reel/io/shell.h"

#include "output.h"
#include "process.h"
#include "schedule.h"
#include "worker.h"

namespace reel {
namespace sweeps {
namespace {

namespace fs = std::filesystem;

// Of a program's output, only so much of the end is read.
constexpr std::int64_t most_output_bytes = 16 << 20;
constexpr std::int64_t most_error_bytes = 16 << 10;

bool has_placeholder(const SweepCommand& command, std::string_view name) {
  const std::string placeholder = fmt::format("{{{}}}", name);
  return std::ranges::any_of(command.words, [&](const std::string& word) {
    return word.find(placeholder) != std::string::npos;
  });
}

bool has_flag(const SweepCommand& command, const std::string& name) {
  return std::ranges::any_of(command.words, [flag = "--" + name](const std::string& word) {
    return word == flag || word.starts_with(flag + '=');
  });
}

// What the sweep itself tells a run. A setting of the same name comes first.
std::vector<AnySetting> own_settings(const Assignment& assignment) {
  std::vector<AnySetting> settings{{"out", assignment.folder.string()},
                                   {"seed", assignment.seed},
                                   {"threads", assignment.threads},
                                   {"job", assignment.job}};
  if (assignment.stop != no_stop) settings.push_back({"stop-after", assignment.stop});
  return settings;
}

// Empty if there is none.
std::optional<SettingValue> value_of(std::string_view name,
                                     const std::vector<AnySetting>& settings) {
  const auto found = std::ranges::find(settings, name, &AnySetting::name);
  return found == settings.end() ? std::nullopt : found->value;
}

// Other braces stay, as in a script's text, and so do those that a value brings.
std::string substitute(std::string_view word, const std::vector<AnySetting>& settings) {
  std::string result;
  for (std::size_t close = 0; (close = word.find('}')) != std::string_view::npos;) {
    const std::size_t open = word.rfind('{', close);
    const auto value = open == std::string_view::npos
                           ? std::nullopt
                           : value_of(word.substr(open + 1, close - open - 1), settings);
    result += word.substr(0, value ? open : close + 1);
    if (value) result += value->text();
    word.remove_prefix(close + 1);
  }
  return result += word;
}

std::vector<AnySetting> all_settings(const Assignment& assignment) {
  std::vector<AnySetting> settings = assignment.settings;
  for (AnySetting& own : own_settings(assignment)) settings.push_back(std::move(own));
  return settings;
}

// The ranks that an mpiexec starts divide the run's threads, since each is told the number.
Assignment per_rank(const SweepCommand& command, Assignment assignment) {
  const std::vector<std::string>& words = command.words;
  const std::string program = fs::path(words.front()).stem();
  if (program != "mpiexec" && program != "mpirun") return assignment;
  constexpr std::string_view flags[] = {"-n", "-np", "--np"};
  const auto flag = std::ranges::find_first_of(words, flags);
  if (words.end() - flag < 2) return assignment;
  const double ranks = SettingValue(substitute(flag[1], assignment.settings)).number().value_or(1);
  assignment.threads = std::max(1, static_cast<int>(assignment.threads / std::max(ranks, 1.0)));
  return assignment;
}

std::vector<std::string> words_for(const SweepCommand& command, const Assignment& assignment) {
  const std::vector<AnySetting> settings = all_settings(assignment);
  std::vector<std::string> words;
  words.reserve(command.words.size());
  for (const std::string& word : command.words) words.push_back(substitute(word, settings));
  const auto append = [&](const AnySetting& setting) {
    if (has_placeholder(command, setting.name) || !setting.value) return;
    words.insert(words.end(), {"--" + setting.name, setting.value->text()});
  };
  std::ranges::for_each(assignment.settings, append);
  if (!command.append) return words;

  if (!has_flag(command, "json")) words.emplace_back("--json");
  for (const AnySetting& own : own_settings(assignment)) {
    const std::string& name = own.name;
    const bool user_chose = (name == "seed" || name == "threads") && has_flag(command, name);
    if (name != "job" && !user_chose && !value_of(name, assignment.settings)) append(own);
  }
  if (assignment.resume) words.emplace_back("--resume");
  return words;
}

std::map<std::string, std::optional<std::string>> environment_for(const Assignment& assignment) {
  std::map<std::string, std::optional<std::string>> changes = assignment.split;
  changes["OMP_NUM_THREADS"] = std::to_string(assignment.threads);
  // If a launcher started this worker, its runs must not take themselves for that job's ranks.
  for (const char* name :
       {"OMPI_COMM_WORLD_SIZE", "PMI_SIZE", "PMIX_RANK", "SLURM_STEP_NUM_TASKS"}) {
    changes[name] = std::nullopt;
  }
  // OpenMP, and Open MPI 4 and 5, would bind all runs to the same first cores.
  for (const char* name : {"OMP_PROC_BIND", "OMP_PLACES", "GOMP_CPU_AFFINITY", "KMP_AFFINITY"}) {
    changes[name] = std::nullopt;
  }
  for (const char* name :
       {"OMPI_MCA_hwloc_base_binding_policy", "PRTE_MCA_hwloc_default_binding_policy"}) {
    if (std::getenv(name) == nullptr) changes[name] = "none";
  }
  return changes;
}

// For a shell, with the environment that the results depend on.
std::string line_for(const SweepCommand& command, const Assignment& assignment) {
  std::vector<std::string> words = words_for(command, assignment);
  std::vector<std::string> prefix{"env"};
  for (const auto& [name, value] : assignment.split) {
    if (value) prefix.push_back(name + '=' + *value);
  }
  if (prefix.size() > 1) words.insert(words.begin(), prefix.begin(), prefix.end());
  return shell_line(words);
}

// A word that is "{name}" and nothing else is meant as a placeholder.
void check_placeholders(const Definition& definition) {
  const std::vector<AnySetting> own = own_settings({.stop = definition.first_stop()});
  const auto is_name_part = [](unsigned char c) {
    return std::isalnum(c) != 0 || c == '-' || c == '_';
  };
  for (const std::string& word : definition.command.words) {
    if (word.size() < 3 || !word.starts_with('{') || !word.ends_with('}')) continue;
    const std::string name = word.substr(1, word.size() - 2);
    if (std::ranges::all_of(name, is_name_part) && !definition.find(name) && !value_of(name, own)) {
      fail("the command has the placeholder {}, but nothing of that name has a value", word);
    }
  }
}

void check_halving(const Definition& definition) {
  const SweepCommand& command = definition.command;
  const bool is_placed = has_placeholder(command, "stop-after");
  if (definition.find("stop-after") || (!is_placed && has_flag(command, "stop-after"))) {
    fail("halving sets --stop-after itself; give the last round's as its maximum of epochs");
  }
  if (!is_placed && !command.append) {
    fail("halving must tell the command where to stop; put {{stop-after}} in it");
  }
  if (is_placed && definition.last_stop() == no_stop) {
    fail("halving has no value for {{stop-after}} in the last round; give its maximum of epochs");
  }
}

void check_program(const std::string& program) {
  if (can_run(program)) return;
  if (program.find(' ') != std::string::npos &&
      !fs::is_directory(fs::path(program).parent_path())) {
    fail("cannot run '{}': no shell reads the command, so give its words one by one", program);
  }
  if (program.find('{') != std::string::npos) return;  // it differs from trial to trial
  const bool is_path = program.find('/') != std::string::npos;
  fail("cannot run '{}': there is no such {}", program,
       is_path ? "executable file" : "program in PATH");
}

void check_command(const Definition& definition) {
  const SweepCommand& command = definition.command;
  check_program(command.words.front());
  if (definition.find("out")) fail("'out' cannot name a setting: each run has its own folder");
  check_placeholders(definition);
  if (definition.halving) check_halving(definition);
  const bool seed_is_fixed =
      definition.find("seed") || (has_flag(command, "seed") && !has_placeholder(command, "seed"));
  if (definition.repeats > 1 && seed_is_fixed) {
    fail(
        "repeats differ in their seeds, so the command cannot set --seed; give the sweep the "
        "first");
  }
}

std::int64_t bytes_in(const fs::path& file) {
  return fs::exists(file) ? InputFile(file).size() : 0;
}

// What has been added since the file had `start` bytes.
std::string read_end(const fs::path& file, std::int64_t start, std::int64_t most_bytes) {
  const std::int64_t size = bytes_in(file);
  if (size == 0) return {};
  // A program that opens /dev/stdout starts the file again.
  std::string text(std::min(start > size ? size : size - start, most_bytes), '\0');
  InputFile(file).read_some_at(size - std::ssize(text), std::as_writable_bytes(std::span(text)));
  return text;
}

std::optional<Outcome> run_command(const SweepCommand& command, const Assignment& assignment,
                                   const std::atomic<bool>& cancel) {
  // The logs lie beside the folder, which is the program's to do with as it likes.
  const ProcessOptions process{.words = words_for(command, assignment),
                               .environment = environment_for(assignment),
                               .out = assignment.folder.string() + ".stdout",
                               .err = assignment.folder.string() + ".stderr",
                               .keep_open = assignment.presence};
  fs::remove(process.out);
  if (!assignment.resume) fs::remove(process.err);
  append_to_log(process.err, fmt::format("$ {}\n", line_for(command, assignment)));
  const std::int64_t errors_start = bytes_in(process.err);

  const std::optional<ProcessExit> exit = run_process(process, cancel);
  if (!exit) return std::nullopt;
  if (exit->failure.empty()) {
    return Outcome{.metrics = last_metrics(read_end(process.out, 0, most_output_bytes)),
                   .seconds = exit->seconds};
  }
  const std::string line = error_line(read_end(process.err, errors_start, most_error_bytes));
  return failure(exit->failure + (line.empty() ? "" : ": ") + line, exit->seconds);
}

}  // namespace
}  // namespace sweeps

SweepResult sweep(const std::vector<AnySetting>& settings, const SweepCommand& command,
                  const SweepOptions& options) {
  using namespace sweeps;
  if (command.words.empty()) fail("sweep: the command is empty");
  Definition definition = define(settings, command, options);
  rank_on_validation_rows(definition);
  check_command(definition);

  const auto run = [&](const Assignment& assignment, const std::atomic<bool>& cancel) {
    return run_command(command, per_rank(command, assignment), cancel);
  };
  const auto command_line = [&](const Assignment& assignment) {
    // A program that is given {out} finds that folder there.
    if (has_placeholder(command, "out")) make_folder(assignment.folder);
    return line_for(command, per_rank(command, assignment));
  };
  const auto words = [&](const Assignment& assignment) { return words_for(command, assignment); };
  return work(definition, {run, command_line, words}, options);
}

}  // namespace reel
