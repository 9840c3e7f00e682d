#pragma once

#include <cstdint>
#include <map>
#include <optional>

#include "reel/io/progress.h"

#include "member_folder.h"
#include "votes.h"

namespace reel::bagging {

/// Rank 0's books: saves members as they come, and adds up their votes in the order of their
/// numbers, so that no figure depends on who was first.
class Collector {
 public:
  /// `saved` members are to be taken over; the others count for the progress.
  Collector(const Members& members, const MemberFolder& folder, std::int64_t saved);

  /// A member from the folder, whose predictions are still to come.
  void take_over(const Report& saved);
  void take(Report report);
  /// `steps` are those of the members that are in training here.
  void show_progress(std::int64_t steps);
  BaggingResult finish();

 private:
  struct Entry {
    MemberReport report;
    nn::Model model;
    std::optional<Answers> answers;
  };

  void admit(const Report& trained);
  void count_first();

  const Members& members_;
  const MemberFolder& folder_;
  std::map<std::int64_t, Entry> waiting_;  // for their answers, or for those of an earlier member
  Votes test_votes_, out_of_bag_votes_;
  BaggingResult result_;
  std::int64_t trained_ = 0;
  Progress progress_;
};

}  // namespace reel::bagging
