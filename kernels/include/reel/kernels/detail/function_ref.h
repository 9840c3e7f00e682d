#pragma once

namespace reel::kernels::cpu {

/// A borrowed callable, for parameters: unlike std::function it never allocates.
template <class Signature>
class FunctionRef;

template <class... Args>
class FunctionRef<void(Args...)> {
 public:
  template <class Body>
  FunctionRef(const Body& body)
      : body_(&body),
        call_([](const void* body, Args... args) { (*static_cast<const Body*>(body))(args...); }) {}

  void operator()(Args... args) const { call_(body_, args...); }

 private:
  const void* body_;
  void (*call_)(const void*, Args...);
};

}  // namespace reel::kernels::cpu
