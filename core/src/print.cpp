#include <algorithm>
#include <cmath>
#include <ostream>
#include <vector>

#include <fmt/format.h>

#include "reel/core/fail.h"
#include "reel/core/tensor.h"
#include "reel/core/visit_dtype.h"

namespace reel {
namespace {

constexpr std::int64_t most_elements = 1000;
constexpr std::int64_t edge_items = 3;
constexpr std::size_t line_width = 100;
constexpr std::int64_t gap = -1;  // among positions: those left out

class Printer {
 public:
  Printer(const Tensor& host, int digits) : host_(host), abridged_(host.numel() > most_elements) {
    collect(0, 0);
    visit_dtype(host.dtype(), [&]<class T>(T) { format_cells(host.data<T>(), digits); });
    for (const std::string& cell : cells_) width_ = std::max(width_, cell.size());
    write(0);
  }

  const std::string& text() const { return text_; }

 private:
  std::vector<std::int64_t> positions(int dim) const {
    const std::int64_t size = host_.shape()[dim];
    std::vector<std::int64_t> shown;
    for (std::int64_t i = 0; i < size; ++i) {
      if (abridged_ && size > 2 * edge_items && i == edge_items) {
        shown.push_back(gap);
        i = size - edge_items;
      }
      shown.push_back(i);
    }
    return shown;
  }

  void collect(int dim, std::int64_t offset) {
    if (dim == host_.dim()) return offsets_.push_back(offset);
    for (const std::int64_t i : positions(dim)) {
      if (i != gap) collect(dim + 1, offset + i * host_.strides()[dim]);
    }
  }

  // One notation for all cells, so that the points line up and no value rounds away to zero.
  template <class T>
  void format_cells(const T* data, int digits) {
    bool whole = true;
    bool scientific = false;
    for (const std::int64_t offset : offsets_) {
      const double size = std::abs(static_cast<double>(data[offset]));
      if (!std::isfinite(size) || size == 0) continue;
      whole = whole && size == std::floor(size);
      scientific = scientific || size >= 1e8 || size < std::pow(10.0, -digits);
    }
    for (const std::int64_t offset : offsets_) {
      if constexpr (!std::is_floating_point_v<T>) {
        cells_.push_back(fmt::format("{}", data[offset]));
      } else if (std::isnan(data[offset])) {
        cells_.emplace_back("nan");
      } else if (scientific) {
        cells_.push_back(fmt::format("{:.{}e}", data[offset], digits));
      } else {
        cells_.push_back(fmt::format("{:.{}f}", data[offset], whole ? 0 : digits));
      }
    }
  }

  void write(int dim) {
    if (dim == host_.dim()) {
      text_ += fmt::format("{:>{}}", cells_[written_++], width_);
      return;
    }
    text_ += '[';
    for (const std::int64_t i : positions(dim)) {
      if (i != 0) separate(dim);
      if (i == gap) {
        text_ += "...";
      } else {
        write(dim + 1);
      }
    }
    text_ += ']';
  }

  // Rows get a line each, and matrices a blank line between them.
  void separate(int dim) {
    text_ += ',';
    const std::size_t column = text_.size() - (text_.rfind('\n') + 1);
    const int full = column + width_ + 2 > line_width ? 1 : 0;
    const int breaks = std::max(std::min(host_.dim() - dim - 1, 2), full);
    text_ += std::string(breaks, '\n') + std::string(breaks > 0 ? dim + 1 : 1, ' ');
  }

  const Tensor& host_;
  bool abridged_;
  std::vector<std::int64_t> offsets_;
  std::vector<std::string> cells_;
  std::size_t width_ = 0;
  std::size_t written_ = 0;
  std::string text_;
};

}  // namespace

std::string to_string(const Tensor& tensor, int digits) {
  if (digits < 0 || digits > 20) fail("to_string: digits must be from 0 to 20, got {}", digits);
  if (!tensor.defined()) return "undefined";
  std::string values = "[]";
  if (tensor.device().is_dry_run()) {
    values = "?";
  } else if (tensor.numel() > 0) {
    values = Printer(tensor.to(Device::cpu()), digits).text();
  }
  return fmt::format(
      "{}{}{} {} on {}", values, values.find('\n') == std::string::npos ? "  " : "\n",
      to_string(tensor.dtype()), to_string(tensor.shape()), to_string(tensor.device()));
}

std::ostream& operator<<(std::ostream& stream, const Tensor& tensor) {
  return stream << to_string(tensor);
}

}  // namespace reel
