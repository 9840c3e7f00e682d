// An activation whose formula and derivative are written once, for the CPU and for CUDA.
#include <iostream>

#include <reel/extend.h>
#include <reel/reel.h>

using namespace reel;

struct Mish {
  template <class T>
  REEL_HOST_DEVICE T operator()(T x) const {
    return x * math::tanh(math::softplus(x));
  }
  template <class T>
  REEL_HOST_DEVICE T derivative(T x) const {
    const T gate = math::tanh(math::softplus(x));
    return gate + x * (1 - gate * gate) * math::sigmoid(x);
  }
};

Var mish(const Var& x) { return elementwise("mish", Mish{}, x); }

int main(int argc, char** argv) {
  const Device device = Device::parse(argc > 1 ? argv[1] : "auto");

  const Parameter x(linspace(-2, 2, 5, {.device = device}));
  Tape tape;
  const Var y = mish(x);
  tape.backward(sum(y));
  std::cout << "mish   " << y << '\n';
  std::cout << "slope  " << x.grad() << '\n';

  gradcheck(mish, normal({3, 7}, 0, 2, RandomStream(0), {.device = device}));
  std::cout << "gradcheck passed\n";
}
