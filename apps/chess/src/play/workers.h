#pragma once

#include <atomic>
#include <cstdint>
#include <exception>
#include <functional>
#include <map>
#include <mutex>
#include <thread>
#include <vector>

namespace reel::chess {

/// Plays games 0 to count - 1 on several threads. Each calls work(play_all) once, to set up and to
/// pass a function from a game's number to its Result. `take` gets the results in order, one at a
/// time. After a failure no game starts; those that end are still taken, and then it is thrown.
template <class Result, class Work>
void play_in_parallel(int threads, std::int64_t count, const Work& work,
                      const std::function<void(Result)>& take) {
  std::mutex mutex;
  std::map<std::int64_t, Result> finished;
  std::int64_t taken = 0;
  std::atomic<std::int64_t> next = 0;
  std::exception_ptr failure;
  const auto play_all = [&](const std::function<Result(std::int64_t)>& play) {
    for (std::int64_t number = next++; number < count; number = next++) {
      Result result = play(number);
      const std::scoped_lock lock(mutex);
      finished.emplace(number, std::move(result));
      for (; finished.contains(taken); ++taken) take(std::move(finished.extract(taken).mapped()));
    }
  };
  const auto guarded = [&] {
    try {
      work(play_all);
    } catch (...) {
      next = count;
      const std::scoped_lock lock(mutex);
      if (!failure) failure = std::current_exception();
    }
  };
  {
    std::vector<std::jthread> others;
    for (int thread = 1; thread < threads && thread < count; ++thread) others.emplace_back(guarded);
    guarded();
  }
  for (auto& [number, result] : finished) take(std::move(result));
  if (failure) std::rethrow_exception(failure);
}

}  // namespace reel::chess
