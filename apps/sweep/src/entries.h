// The journal's entries as JSON, and what each does to a sweep's state. docs/reference/formats.md
// has them.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "journal.h"

namespace reel::sweeps {

/// Fails if a text in it is not UTF-8.
std::string define_entry(const Definition& definition);
/// `values` are those of a new trial, and else null.
std::string start_entry(const Task& task, const std::string& worker,
                        const std::vector<SettingValue>* values);
std::string finish_entry(const Task& task, const Outcome& outcome);
std::string retry_entry();

/// Refuses what no worker could have written in this state, so the rest of a sweep may trust it.
/// `what` begins the message.
void apply_entry(State& state, std::string_view entry, std::string_view what);

}  // namespace reel::sweeps
