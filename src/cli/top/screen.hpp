#pragma once

#include <memory>
#include <string>

#include "cli/top/frame.hpp"

// Only screen.cpp sees FTXUI.
namespace tenon::cli {

// The whole frame, for a pipe or a file.
[[nodiscard]] std::string frame_as_text(Frame frame, bool color);

// Takes over the terminal for as long as it lives.
class Screen {
 public:
  Screen(std::string title, bool color);
  ~Screen();

  void show(Frame frame);
  // Handles the keys that were pressed, and draws. False once the user has left.
  [[nodiscard]] bool step();

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace tenon::cli
