#include "reel/kernels/profile_section.h"

#include "reel/kernels/timeline.h"

namespace reel {

using kernels::current_timeline;

ProfileSection::ProfileSection(std::string_view name) {
  if (current_timeline != nullptr) current_timeline->begin_section(name);
}

ProfileSection::~ProfileSection() {
  if (current_timeline != nullptr) current_timeline->end();
}

}  // namespace reel
