#pragma once

namespace tenon::bench {

// The most that the process's resident memory has grown since this was made.
class MemoryGrowth {
 public:
  MemoryGrowth();

  [[nodiscard]] double peak_mib() const;

 private:
  double start_mib_;
};

}  // namespace tenon::bench
