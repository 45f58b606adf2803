#include "bench/memory.hpp"

#include <fstream>
#include <string>

#include <malloc.h>

#include "base/file.hpp"

namespace tenon::bench {
namespace {

double high_water_mib() {
  constexpr std::string_view key = "VmHWM:";
  const std::string status = read_file("/proc/self/status").value();
  return std::stod(status.substr(status.find(key) + key.size())) / 1024;
}

// What earlier benchmarks have freed would otherwise be used again, unseen.
double reset_high_water() {
  malloc_trim(0);
  std::ofstream("/proc/self/clear_refs") << "5";
  return high_water_mib();
}

}  // namespace

MemoryGrowth::MemoryGrowth() : start_mib_(reset_high_water()) {}

double MemoryGrowth::peak_mib() const { return high_water_mib() - start_mib_; }

}  // namespace tenon::bench
