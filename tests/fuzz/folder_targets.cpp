// The record of a folder's files, and the small binary readers: EXIF, protobuf and a plugin's
// stamp.
#include <elf.h>

#include "reel/io/protobuf.h"
#include "reel/train/file_record.h"
#include "reel/train/load_plugin.h"

#include "formats/jobs.h"
#include "fuzz/target.h"
#include "image.h"

namespace reel::fuzz {
namespace {

void run_record(std::string_view input, const TempFolder& scratch) {
  scratch.write(results::record_name, input);
  scratch.write("metrics.csv", "step,epoch,lr\n");
  results::Provenance(scratch.path()).is_reels("metrics.csv");
  if (const auto record = results::FileRecord::of(scratch.path())) record->save(scratch.path());
}

Inputs record_seeds(const TempFolder&) {
  return {
      contents_of(samples::path_of("record-v1/reel-files.json")),
      R"({"version": 1, "digests": {}, "open": ["*.csv"], "moves": ["a"], "removals": ["b/c"]})"};
}

void read_nested(std::string_view message, int depth) {
  for (const ProtobufField& field : protobuf_fields(message)) {
    expect(field.bytes.size() < message.size(), "a field lies within its message");
    if (depth > 0) read_nested(field.bytes, depth - 1);
  }
}

// Each reader gets every input.
void run_headers(std::string_view input, const TempFolder& scratch) {
  const int orientation =
      exif_orientation({reinterpret_cast<const std::uint8_t*>(input.data()), input.size()});
  expect(orientation >= 1 && orientation <= 8, "an orientation is from 1 to 8");
  read_nested(input, 3);
  bool is_refused = false;
  try {
    load_plugin(scratch.write("plugin.so", input));
  } catch (const Error&) {
    is_refused = true;
  }
  expect(is_refused, "a static program loads no plugin");
}

// A shared library with one section, which holds the names of the sections and the stamp.
std::string stamped_library() {
  const std::string name(".reel_plugin\0", 13);
  const Elf64_Ehdr header{.e_ident = {ELFMAG0, ELFMAG1, ELFMAG2, ELFMAG3, ELFCLASS64},
                          .e_type = ET_DYN,
                          .e_shoff = sizeof(Elf64_Ehdr),
                          .e_shnum = 1};
  const Elf64_Shdr section{.sh_offset = sizeof header + sizeof(Elf64_Shdr), .sh_size = name.size()};
  return std::string(reinterpret_cast<const char*>(&header), sizeof header) +
         std::string(reinterpret_cast<const char*>(&section), sizeof section) + name;
}

Inputs header_seeds(const TempFolder&) {
  using namespace std::string_literals;
  return {"MM\0*\0\0\0\x08\0\x01\x01\x12\0\x03\0\0\0\x01\0\x06\0\0"s,
          Protobuf().float64(1, 0.5).integer(2, 300).message(5, Protobuf().float32(2, 1)).bytes(),
          stamped_library()};
}

}  // namespace

std::vector<Target> folder_targets() {
  return {{"record", run_record, record_seeds}, {"headers", run_headers, header_seeds}};
}

}  // namespace reel::fuzz
