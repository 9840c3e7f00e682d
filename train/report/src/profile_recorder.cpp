#include "profile_recorder.h"

#include <algorithm>
#include <functional>

#include <boost/core/demangle.hpp>

#include "reel/core/backend.h"

namespace reel {
namespace {

// "Map<Relu>", from reel::kernels::Map<reel::kernels::Relu>.
std::string short_name(const std::type_info& kernel) {
  std::string name = boost::core::demangle(kernel.name());
  for (const std::string_view noise : {"(anonymous namespace)::", "reel::kernels::", "reel::"}) {
    for (auto at = name.find(noise); at != std::string::npos; at = name.find(noise, at)) {
      name.erase(at, noise.size());
    }
  }
  return name;
}

void wait_for(Device device) {
  if (device.is_cuda()) backend_of(device).finish();
}

}  // namespace

void Profiler::Recorder::begin_kernel(Device device, const std::type_info& kernel) {
  const auto [known, is_new] = kernel_names_.try_emplace(&kernel);
  if (is_new) known->second = number_of(short_name(kernel));
  wait_for(device);  // for copies that were queued, which are not this kernel's
  waited_for_gpu_ = waited_for_gpu_ || device.is_cuda();
  open_.push_back({Kind::kernel, known->second, now(), device});
  if (!op_start_) op_start_ = open_.back().start;
}

void Profiler::Recorder::begin_backward(std::string_view op) {
  give_up_on_op();
  open_.push_back({Kind::backward, number_of(op), now()});
}

void Profiler::Recorder::begin_section(std::string_view name) {
  give_up_on_op();
  open_.push_back({Kind::section, number_of(name), now()});
}

void Profiler::Recorder::end() {
  if (open_.empty()) return;
  const OpenSpan span = open_.back();
  open_.pop_back();
  wait_for(span.device);
  const Nanoseconds length = now() - span.start;
  keep({span.kind, span.name, span.start, length});
  if (span.kind != Kind::kernel) op_start_.reset();

  const Total own{1, length - span.in_sections};
  if (!open_.empty()) {
    open_.back().in_sections += span.kind == Kind::section ? length : span.in_sections;
  }
  if (span.kind != Kind::section && !open_.empty()) return;  // it counts to what encloses it
  if (span.kind != Kind::kernel) {
    count(span.kind == Kind::section ? Phase::other : Phase::backward, span.name, own);
    return;
  }

  auto found = std::ranges::find(op_kernels_, span.name, &std::pair<std::int32_t, Total>::first);
  if (found == op_kernels_.end()) found = op_kernels_.insert(found, {span.name, {}});
  found->second.calls += 1;
  found->second.time += own.time;
}

void Profiler::Recorder::end_op(const Op& op) {
  const std::int32_t name = number_of(op.name);
  if (op_start_) keep({Kind::forward, name, *op_start_, now() - *op_start_});
  op_start_.reset();
  if (!open_.empty()) return;

  Total total{.calls = 1};
  for (const auto& [kernel, part] : op_kernels_) total.time += part.time;
  op_kernels_.clear();
  count(Phase::forward, name, total);
}

// The kernels since the last op turn out to belong to none, so they get rows of their own.
void Profiler::Recorder::give_up_on_op() {
  for (const auto& [kernel, total] : op_kernels_) count(Phase::other, kernel, total);
  op_kernels_.clear();
  op_start_.reset();
}

void Profiler::Recorder::finish() {
  if (finished_) return;
  stop();
  while (!open_.empty()) end();
  give_up_on_op();
  finished_ = now();
}

std::vector<Profiler::Row> Profiler::Recorder::rows() const {
  std::vector<Row> rows;
  Nanoseconds rest = finished_.value_or(now());
  for (const auto& [key, total] : totals_) {
    rows.push_back({key.first, names_[key.second], total.calls, 1e-9 * double(total.time)});
    rest -= total.time;
  }
  std::ranges::sort(rows, std::greater(), &Row::seconds);
  rows.push_back({.phase = Phase::unaccounted, .seconds = 1e-9 * double(rest)});
  return rows;
}

std::int32_t Profiler::Recorder::number_of(std::string_view name) {
  if (const auto found = numbers_.find(name); found != numbers_.end()) return found->second;
  names_.emplace_back(name);
  return numbers_[names_.back()] = static_cast<std::int32_t>(names_.size() - 1);
}

void Profiler::Recorder::count(Phase phase, std::int32_t name, Total total) {
  Total& sum = totals_[{phase, name}];
  sum.calls += total.calls;
  sum.time += total.time;
}

void Profiler::Recorder::keep(const Span& span) {
  if (std::ssize(spans_) < most_spans_) {
    spans_.push_back(span);
  } else {
    ++dropped_spans_;
  }
}

}  // namespace reel
