#include "report/gnuplot.h"

#include <cerrno>
#include <cstdlib>
#include <fstream>
#include <sstream>
#include <system_error>

#include <gnuplot-iostream.h>

#include "reel/core/fail.h"
#include "reel/data/atomic_file.h"

namespace reel::gnuplot {
namespace {

namespace fs = std::filesystem;

class ScratchFolder {
 public:
  ScratchFolder() : path_(fs::temp_directory_path() / "reel-plot-XXXXXX") {
    if (::mkdtemp(path_.data()) == nullptr) {
      throw std::system_error(errno, std::generic_category(), path_);
    }
  }
  ~ScratchFolder() {
    std::error_code ignored;
    fs::remove_all(path_, ignored);
  }
  ScratchFolder(const ScratchFolder&) = delete;
  ScratchFolder& operator=(const ScratchFolder&) = delete;

  /// A file in the folder, as one word for the shell.
  std::string shell_word(std::string_view name) const {
    std::string word = "'";
    for (const char c : path_) word += c == '\'' ? "'\\''" : std::string(1, c);
    return fmt::format("{}/{}'", word, name);
  }

  std::string read(std::string_view name) const {
    std::ostringstream contents;
    contents << std::ifstream(fs::path(path_) / name, std::ios::binary).rdbuf();
    return contents.str();
  }

 private:
  std::string path_;
};

std::string last_line(std::string text) {
  text.erase(text.find_last_not_of(" \r\n") + 1);
  return text.substr(text.find_last_of('\n') + 1);
}

std::string render(Size size, std::string_view script) {
  const ScratchFolder scratch;
  {
    // gnuplot-iostream hides the exit status, so the shell notes it. The loop then reads whatever
    // gnuplot left unread, so that no write meets a closed pipe and raises SIGPIPE.
    Gnuplot pipe(fmt::format("gnuplot -d >{} 2>{}; echo $? >{}; while read -r line; do :; done",
                             scratch.shell_word("picture"), scratch.shell_word("errors"),
                             scratch.shell_word("status")));
    pipe << "set encoding utf8\n"
         << "set terminal pngcairo noenhanced font 'DejaVu Sans,12' size " << size.width << ','
         << size.height << '\n'
         << script;
  }
  const std::string status = last_line(scratch.read("status"));
  if (status == "127") fail("gnuplot is not installed (Debian's package is gnuplot-nox)");
  std::string picture = scratch.read("picture");
  if (status != "0" || !picture.ends_with("IEND\xae\x42\x60\x82")) {
    const std::string reason = last_line(scratch.read("errors"));
    fail("gnuplot failed: {}", reason.empty() ? "it drew nothing" : reason);
  }
  return picture;
}

}  // namespace

// Within double quotes gnuplot would run backquoted text as a shell command. Within single ones,
// doubling a quote is not enough: gnuplot 5.4 ends the literal at a doubled quote that comes first
// or follows another. So a quote becomes a typographic apostrophe.
std::string quote(std::string_view text) {
  std::string literal = "'";
  for (const char c : text) {
    if (c == '\'') {
      literal += "’";
    } else {
      literal += static_cast<unsigned char>(c) < ' ' ? ' ' : c;
    }
  }
  return literal + "'";
}

std::string chart(std::string_view title, std::string_view x_label, std::string_view y_label) {
  return fmt::format(R"(
set label {} at screen 0.53,0.955 center font ',15'
set xlabel {} textcolor rgb '#444444'
set ylabel {} textcolor rgb '#444444'
set border 3 lc rgb '#888888'
set tics nomirror out scale 0.6, 0.3 textcolor rgb '#444444'
set grid xtics ytics back lt 1 lw 1 lc rgb '#e2e2e2'
set key at screen 0.53,0.915 center top horizontal Left reverse samplen 2 width 1
set tmargin 5.5
set rmargin 4
)",
                     quote(title), quote(x_label), quote(y_label));
}

void draw(const fs::path& png, Size size, std::string_view script) {
  std::string picture;
  try {
    picture = render(size, script);
  } catch (const std::runtime_error& error) {
    fail("cannot draw {}: {}", png.string(), error.what());
  }
  write_file(png, picture);
}

}  // namespace reel::gnuplot
