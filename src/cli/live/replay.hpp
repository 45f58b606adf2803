#pragma once

#include <memory>

#include "cli/live/view.hpp"
#include "runtime/virtual_loop.hpp"

namespace tenon::cli {

// A view of a capture, at the time that it was taken. It stands in for the API server, so that a
// cluster, a snapshot and a change laid over either are all read as the controller reads.
class Replay final : private HttpClient {
 public:
  [[nodiscard]] static Result<std::unique_ptr<Replay>> open(Capture capture, Assumptions assumed);
  [[nodiscard]] static Result<std::unique_ptr<Replay>> open(const Source& source);

  [[nodiscard]] const Capture& capture() const { return capture_; }
  [[nodiscard]] View& view() { return view_; }
  // What the answers so far had to assume.
  void add_notes(Notes& notes);

  template <class T>
  T run(Task<T> task) {
    return loop_.run(std::move(task));
  }

 private:
  Replay(Capture capture, Assumptions assumed);

  Task<Result<HttpResponse>> send(HttpRequest request) override;

  Capture capture_;
  VirtualLoop loop_;
  Signal never_{loop_};
  View view_;
};

}  // namespace tenon::cli
