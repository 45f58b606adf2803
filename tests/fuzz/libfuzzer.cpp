#include <algorithm>
#include <cstdint>
#include <cstdlib>
#include <filesystem>
#include <fstream>

#include <fmt/format.h>

#include "base/file.hpp"
#include "runtime/log.hpp"
#include "tests/fuzz/targets.hpp"

namespace {

using tenon::fuzz::Target;

// `TENON_FUZZ` is its corpus, a folder with the target's name. Without that, the names are listed.
const Target& chosen_target() {
  static const Target& chosen = []() -> const Target& {
    const std::filesystem::path corpus = tenon::environment("TENON_FUZZ").value_or("");
    const auto all = tenon::fuzz::targets();
    const auto found = std::ranges::find(all, corpus.filename().native(), &Target::name);
    if (found == all.end()) {
      for (const Target& each : all) fmt::println("{}", each.name);
      std::exit(corpus.empty() ? 0 : 2);
    }
    std::filesystem::create_directories(corpus);
    for (std::size_t at = 0; at < found->seeds.size(); ++at) {
      std::ofstream(corpus / fmt::format("seed-{}", at)) << found->seeds[at];
    }
    return *found;
  }();
  return chosen;
}

}  // namespace

// NOLINTBEGIN(readability-identifier-naming): libFuzzer's names.
extern "C" int LLVMFuzzerInitialize(int* /*argc*/, char*** /*argv*/) {
  tenon::log::configure(tenon::log::Level::error, {}, "").value();
  chosen_target();
  return 0;
}

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  chosen_target().run({reinterpret_cast<const char*>(data), size});
  return 0;
}
// NOLINTEND(readability-identifier-naming)
