#include "reel/kernels/packed.h"

#include "reel/core/fail.h"
#include "reel/kernels/elementwise.h"
#include "reel/kernels/tensors.h"
#include "reel/kernels/unpack_bits.h"

namespace reel {
namespace {

void check_unpacking(std::string_view op, const Tensor& out, const Tensor& words, int per_word) {
  if (out.dtype() == DType::float32 && words.dtype() == DType::int64 && out.is_contiguous() &&
      words.is_contiguous() && out.device() == words.device() &&
      out.numel() == per_word * words.numel()) {
    return;
  }
  fail("{}: expected {} float32 for each int64, contiguous and on one device, got {} {} for {} {}",
       op, per_word, to_string(out.dtype()), to_string(out.shape()), to_string(words.dtype()),
       to_string(words.shape()));
}

}  // namespace

void unpack_bits(const Tensor& out, const Tensor& words) {
  check_unpacking("unpack_bits", out, words, 64);
  launch(out.device(), kernels::UnpackBits{out, words});
}

void unpack_signed_planes(const Tensor& out, const Tensor& words) {
  check_unpacking("unpack_signed_planes", out, words, 32);
  if (words.dim() != 3 || words.size(2) != 2) {
    fail("unpack_signed_planes: expected words [rows, planes, 2], got {}",
         to_string(words.shape()));
  }
  launch(out.device(), kernels::UnpackSignedPlanes{out, words});
}

Tensor gather_columns(const Tensor& in, const Tensor& index, double fill) {
  if (in.dim() != 2 || !is_floating(in.dtype()) || index.dim() != 1 ||
      index.dtype() != DType::int32 || index.device() != in.device()) {
    fail(
        "gather_columns: expected a matrix of floats and int32 [n] on one device, got {} and {} {}",
        to_string(in.shape()), to_string(index.dtype()), to_string(index.shape()));
  }
  Tensor out = Tensor::empty({in.size(0), index.size(0)}, in.options());
  launch(in.device(), kernels::GatherColumns{out, contiguous(in), contiguous(index), fill});
  return out;
}

}  // namespace reel
