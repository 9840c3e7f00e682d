// CLI11 splits the command line. Values stay text until a Flag reads them, so
// that the command line and a configuration file get the same checks and messages.
#include "common/command_line.h"

#include <algorithm>
#include <filesystem>
#include <iostream>
#include <new>
#include <sstream>

#include <CLI/CLI.hpp>
#include <fmt/format.h>
#include <fmt/ranges.h>

#include "reel/core/config.h"
#include "reel/core/fail.h"
#include "reel/distributed/mpi.h"
#include "reel/train/load_plugin.h"

#include "common/config_file.h"
#include "common/help.h"
#include "common/process.h"

namespace reel::apps {
namespace {

void declare(CLI::App& app, const Flag& flag, const Command& command) {
  if (flag.kind == Flag::Kind::trailing) return;  // CLI11 never sees those words
  const std::string names = spellings_of(flag, command);
  if (flag.kind == Flag::Kind::toggle) {
    app.add_flag(names);
    return;
  }
  CLI::Option* option = app.add_option(names)->take_all();
  if (flag.kind == Flag::Kind::list && flag.is_greedy) option->expected(1, -1)->allow_extra_args();
}

void declare(CLI::App& app, const Command& command, const std::vector<Flag>& common) {
  for (const Flag& flag : command.flags) declare(app, flag, command);
  for (const Flag& flag : common) declare(app, flag, command);
  app.set_version_flag("--version", "reel " REEL_VERSION);
  const std::string parent = app.get_parent() ? app.get_parent()->get_name() + ' ' : "";
  app.formatter_fn([&command, &common, words = parent + command.name](const auto&...) {
    return help_of(command, words, common);
  });
}

// Lays what `app` got on the command line over `settings`.
void take_given(const CLI::App& app, const std::vector<Flag>& flags, Settings& settings) {
  for (const Flag& flag : flags) {
    const CLI::Option* option = app.get_option_no_throw(flag.spelling());
    if (option == nullptr || option->empty()) continue;
    std::vector<std::string> values = option->results();
    if (flag.kind != Flag::Kind::list) values = {values.back()};
    // A common flag may stand both before a subcommand and after it.
    if (flag.kind == Flag::Kind::list && settings.contains(flag.name)) {
      const std::vector<std::string>& earlier = settings.at(flag.name).values;
      values.insert(values.begin(), earlier.begin(), earlier.end());
    }
    settings[flag.name] = {values, flag.spelling()};
  }
}

std::string flag_name(const Command& command, const std::string& key) {
  for (const auto& [name, spellings] : command.aliases) {
    if (std::ranges::count(spellings, "--" + key) > 0) return name;
  }
  return key;
}

void add_config(const std::vector<Flag>& flags, const Command& command, Settings& settings) {
  const std::string path = settings.at("config").values.front();
  if (path.empty()) return;  // the flag itself will complain
  const Settings given = settings;
  for (const auto& [key, setting] : read_config(path, command.name, flags)) {
    const std::string name = flag_name(command, key);
    const auto flag = std::ranges::find(flags, name, &Flag::name);
    if (flag == flags.end() || name == "config") {
      fail("{}: unknown key; the keys are the flags that --help lists", setting.origin);
    }
    // Whoever wrote the file could otherwise run anything.
    if (name == "plugin" && !given.contains(name) && !setting.values.empty()) {
      fail("{}: a configuration loads no code by itself; if you trust the plugin, pass{}",
           setting.origin, plugin_flags({setting.values.begin(), setting.values.end()}));
    }
    if (!given.contains(flag->rival)) settings.try_emplace(name, setting);
  }
}

void set_variable(const Flag& flag, const Settings& settings) {
  const auto found = settings.find(flag.name);
  if (found == settings.end()) {
    if (flag.required && !settings.contains(flag.rival)) {
      fail("{}{} is required; see --help", flag.spelling(),
           flag.rival.empty() ? "" : " or --" + flag.rival);
    }
    return;
  }
  const auto& [values, origin] = found->second;
  if (settings.contains(flag.rival)) {
    fail("{} and {} exclude each other", origin, settings.at(flag.rival).origin);
  }
  if (values.empty() || (!flag.takes_many() && values.size() > 1)) {
    fail("{}: expected one value, got '{}'", origin, fmt::join(values, "', '"));
  }
  try {
    for (const std::string& value : values) flag.set(value);
  } catch (const Error& error) {
    fail("{}: {}", origin, error.what());
  }
}

// Cuts the words after "--" off the command line, if the program has a flag for them.
Settings take_trailing(const Command& program, int& argc, char** argv) {
  const auto flag = std::ranges::find(program.flags, Flag::Kind::trailing, &Flag::kind);
  char** const end = argv + argc;
  char** const mark = std::find(argv, end, std::string_view("--"));
  if (flag == program.flags.end() || mark == end) return {};
  argc = static_cast<int>(mark - argv);
  if (mark + 1 == end) return {};
  return {{flag->name, {{mark + 1, end}, flag->spelling()}}};
}

// Returns the answer to --help or --version, and else nothing.
std::string parse(CLI::App& app, int argc, char** argv) {
  std::ostringstream answer;
  try {
    app.parse(argc, argv);
  } catch (const CLI::Success& request) {
    app.exit(request, answer);
  }
  return answer.str();
}

// A command, with what the command line gives its flags.
struct Invocation {
  const Command* command;
  std::string name;  // "reel-chess train"
  std::vector<Flag> flags;
  Settings settings;
};

Invocation invocation_of(const CLI::App& app, const Command& program,
                         const std::vector<Flag>& common, Settings settings) {
  Invocation chosen{&program, program.name, {}};
  const CLI::App* innermost = &app;
  std::vector<std::string> names;
  for (const Command& subcommand : program.subcommands) {
    names.push_back(subcommand.name);
    if (!app.got_subcommand(subcommand.name)) continue;
    chosen = {&subcommand, program.name + ' ' + subcommand.name, {}};
    innermost = app.get_subcommand(subcommand.name);
  }
  if (!chosen.command->run) fail("expected a command: {}; see --help", fmt::join(names, ", "));
  chosen.flags = chosen.command->flags;
  chosen.flags.insert(chosen.flags.end(), common.begin(), common.end());

  take_given(app, chosen.flags, settings);
  if (innermost != &app) take_given(*innermost, chosen.flags, settings);
  chosen.settings = std::move(settings);
  return chosen;
}

// Before any other flag is read, since that may name something of a plugin's.
void load_plugins(const Settings& given) {
  if (!given.contains("plugin")) return;
  for (const std::string& file : given.at("plugin").values) load_plugin(file);
}

void set_variables(Invocation& chosen) {
  if (chosen.settings.contains("config"))
    add_config(chosen.flags, *chosen.command, chosen.settings);
  for (const Flag& flag : chosen.flags) set_variable(flag, chosen.settings);
}

Ranks join_ranks(const Command& program, const CommonFlags& common) {
  if (program.launched == Launched::as_ranks) return Ranks::world({common.stall_limit});
  if (program.launched == Launched::refused && mpi::launched_processes() > 1) {
    fail("this program cannot use {} ranks; start it once, and it takes all of a machine's cores",
         mpi::launched_processes());
  }
  return {};
}

// Even a failure over the flags connects the ranks first, so that only one of them speaks.
void abort_ranks(std::string_view message, int status) {
  try {
    if (const Ranks ranks = Ranks::world(); ranks.size() > 1) ranks.abort(message, status);
  } catch (const Error&) {
    return;  // they cannot be connected, so each speaks for itself
  }
}

}  // namespace

int run_program(const Command& program, int argc, char** argv) {
  make_write_faults_errors();
  const ExitOnSignal signals(program.name + ": interrupted");
  int status = 2;
  const auto report = [&](std::string_view message) {
    if (program.launched != Launched::as_copies) abort_ranks(message, status);
    std::cerr << program.name << ": " << message << '\n';
    return status;
  };

  CommonFlags common{.device = program.device};
  const std::vector<Flag> common_flags = common.declare(program.launched == Launched::as_ranks);
  CLI::App app(program.help, program.name);
  try {
    app.require_subcommand(0, 1);
    declare(app, program, common_flags);
    for (const Command& subcommand : program.subcommands) {
      declare(*app.add_subcommand(subcommand.name, subcommand.help), subcommand, common_flags);
    }
    const Settings trailing = take_trailing(program, argc, argv);
    if (const std::string answer = parse(app, argc, argv); !answer.empty()) {
      status = 1;
      print(answer);
      return 0;
    }
    Invocation chosen = invocation_of(app, program, common_flags, trailing);
    status = 1;
    load_plugins(chosen.settings);
    status = 2;
    set_variables(chosen);

    status = 1;
    Run run(chosen.name, common, chosen.flags, join_ranks(program, common));
    chosen.command->run(run);
    run.finish();
    return 0;
  } catch (const CLI::Error& error) {
    return report(fmt::format("{}; see --help", error.what()));
  } catch (const std::bad_alloc&) {
    return report("out of memory");
  } catch (const std::filesystem::filesystem_error& error) {
    if (error.path1().empty()) return report(error.what());
    return report(fmt::format("{}: {}", error.path1().string(), error.code().message()));
  } catch (const std::exception& error) {
    return report(error.what());
  }
}

}  // namespace reel::apps
