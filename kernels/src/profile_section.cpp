#include "reel/kernels/profile_section.h"

#include "reel/core/tracer.h"

namespace reel {

ProfileSection::ProfileSection(std::string_view name) {
  if (Tracer* tracer = Tracer::current()) tracer->begin_section(name);
}

ProfileSection::~ProfileSection() {
  if (Tracer* tracer = Tracer::current()) tracer->end();
}

}  // namespace reel
