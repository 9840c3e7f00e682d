#include "reel/core/registry.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "reel/core/fail.h"

namespace reel {
namespace {

Registration* current_registration = nullptr;  // of the thread that has the lock

}  // namespace

Registration::Registration(std::string plugin)
    : plugin_(std::move(plugin)), outer_(std::exchange(current_registration, this)) {}

Registration::~Registration() {
  for (const auto& undo : undo_) undo();
  current_registration = outer_;
}

std::unique_lock<std::recursive_mutex> Registration::lock() {
  static std::recursive_mutex mutex;
  return std::unique_lock(mutex);
}

std::string Registration::admit(std::string_view kind, const std::string& name,
                                const std::string* rival, std::function<void()> undo) {
  if (name.empty()) fail("a {} needs a name", kind);
  if (rival != nullptr) {
    fail("the {} '{}' is registered twice; {} has it already", kind, name, *rival);
  }
  if (current_registration == nullptr) return std::string(from_program);
  current_registration->undo_.push_back(std::move(undo));
  return current_registration->plugin_;
}

void Registration::fail_unknown(std::string_view kind, std::string_view name,
                                const std::vector<std::string>& names) {
  fail("unknown {} '{:.60}'; use one of {}, or pass the --plugin that has it", kind, name,
       fmt::join(names, ", "));
}

}  // namespace reel
