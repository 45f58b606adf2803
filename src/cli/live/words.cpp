#include "cli/live/words.hpp"

#include <algorithm>
#include <cctype>
#include <cerrno>
#include <cmath>
#include <cstdio>
#include <span>
#include <system_error>

#include <fmt/ranges.h>
#include <unistd.h>

#include "base/file.hpp"

namespace tenon::cli {

std::string hourly(api::PriceMicros price, bool estimated) {
  return fmt::format("{}${:.4f}", estimated ? "~" : "", api::dollars(price));
}

std::string running_cost(api::PriceMicros price, bool estimated) {
  return fmt::format("{} an hour (${:.2f} a month)", hourly(price, estimated),
                     api::dollars(price * hours_in_month));
}

std::string rough_duration(Duration duration) {
  if (duration < 2min) return fmt::format("{}s", std::max<Duration>(duration, 0s) / 1s);
  if (duration < 2h) return fmt::format("{}m", duration / 1min);
  return duration < 48h ? fmt::format("{}h", duration / 1h) : fmt::format("{}d", duration / 24h);
}

std::string rough_amount(std::string_view resource, std::int64_t amount) {
  const auto in_units = [amount](double unit, double precision) {
    return std::round(static_cast<double>(amount) / unit * precision) / precision;
  };
  if (resource == api::resource::cpu) return fmt::to_string(in_units(1000, 100));
  const bool bytes = resource == api::resource::memory || resource == api::resource::storage;
  if (!bytes || amount < (1 << 20)) return api::format_amount(resource, amount);
  return amount < (1 << 30) ? fmt::format("{}Mi", in_units(0x1p20, 1))
                            : fmt::format("{}Gi", in_units(0x1p30, 10));
}

double share_of(std::string_view resource, const api::Resources& used, const api::Resources& room) {
  const auto whole = static_cast<double>(room.get(resource));
  return whole > 0 ? std::clamp(static_cast<double>(used.get(resource)) / whole, 0.0, 1.0) : 0;
}

std::string first_few(const std::vector<std::string>& names, std::size_t most) {
  const std::string shown =
      fmt::to_string(fmt::join(std::span(names).first(std::min(most, names.size())), ", "));
  return names.size() > most ? fmt::format("{} and {} more", shown, names.size() - most) : shown;
}

std::string as_sentence(std::string text) {
  if (text.empty()) return text;
  // An instance type or a field keeps its spelling.
  const std::string_view first = std::string_view(text).substr(0, text.find_first_of(" ,"));
  if (std::ranges::all_of(first, [](char c) { return c >= 'a' && c <= 'z'; })) {
    text.front() = static_cast<char>(std::toupper(static_cast<unsigned char>(text.front())));
  }
  return text.ends_with('.') ? text : text + '.';
}

std::string owner_of(const api::Pod& pod) {
  const auto owner = std::ranges::find_if(pod.meta.owners, &api::OwnerReference::controller);
  if (owner == pod.meta.owners.end() || pod.mirror()) return "Pod/" + pod.meta.key().text();
  const std::string_view hash = api::value_of(pod.shape->labels, "pod-template-hash");
  if (owner->kind == "ReplicaSet" && owner->name.ends_with(fmt::format("-{}", hash))) {
    return fmt::format("Deployment/{}/{}", pod.meta.ns,
                       owner->name.substr(0, owner->name.size() - hash.size() - 1));
  }
  return fmt::format("{}/{}/{}", owner->kind, pod.meta.ns, owner->name);
}

bool wants_color() {
  return isatty(STDOUT_FILENO) != 0 && !environment("NO_COLOR") && environment("TERM") != "dumb";
}

Result<> print_output(std::string_view text) {
  const bool written = std::fwrite(text.data(), 1, text.size(), stdout) == text.size();
  if (written && std::fflush(stdout) == 0) return {};
  // `| head` has seen enough.
  if (errno == EPIPE) return {};
  return fail(ErrorKind::failed, "cannot write the output: {}",
              std::generic_category().message(errno));
}

}  // namespace tenon::cli
