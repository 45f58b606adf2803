#include "cli/live/replay.hpp"

#include <algorithm>

#include "base/text.hpp"
#include "cli/snapshot/kinds.hpp"

namespace tenon::cli {
namespace {

constexpr std::size_t replay_page_size = 250;
constexpr kube::RateLimit no_rate_limit{.per_second = 1e9, .burst = 1e9};

// Only a controller that has the gate on gives these kinds a status.
Assumptions with_evident_gates(const Capture& capture, Assumptions assumed) {
  const auto is_served = [&capture](const api::Kind& kind) {
    return std::ranges::any_of(capture.of(kind.name), [](const std::string& object) {
      return read_json(object, [](Field root) { return !!root["status"]["conditions"]; })
          .value_or(false);
    });
  };
  assumed.control.gates.node_overlay |= is_served(api::NodeOverlay::kind);
  assumed.control.gates.capacity_buffer |= is_served(api::CapacityBuffer::kind);
  return assumed;
}

std::string_view kind_named(std::string_view plural) {
  const auto found = std::ranges::find(stored_kinds(), plural,
                                       [](const StoredKind& each) { return each.kind.plural; });
  return found == stored_kinds().end() ? "" : found->kind.name;
}

std::string page_of(const std::vector<std::string>& objects, std::string_view query) {
  constexpr std::string_view token = "continue=";
  std::size_t first = 0;
  for (const std::string_view parameter : split(query, '&')) {
    if (!parameter.starts_with(token)) continue;
    first = static_cast<std::size_t>(parse_integer(parameter.substr(token.size())).value_or(0));
  }
  const std::size_t end = std::min(objects.size(), first + replay_page_size);
  std::string page =
      fmt::format(R"({{"metadata":{{"resourceVersion":"1","continue":"{}"}},"items":[)",
                  end < objects.size() ? fmt::to_string(end) : "");
  for (std::size_t at = first; at < end; ++at) {
    page.append(at > first ? "," : "").append(objects[at]);
  }
  page += "]}";
  return page;
}

}  // namespace

Replay::Replay(Capture capture, Assumptions assumed)
    : capture_(std::move(capture)),
      loop_(capture_.taken_at),
      view_(loop_, *this, {}, no_rate_limit, with_evident_gates(capture_, std::move(assumed))) {}

Result<std::unique_ptr<Replay>> Replay::open(Capture capture, Assumptions assumed) {
  std::unique_ptr<Replay> self(new Replay(std::move(capture), std::move(assumed)));
  if (const Result<> loaded = self->run(self->view_.load()); !loaded) {
    return fail("the snapshot is damaged", loaded.error());
  }
  return self;
}

Result<std::unique_ptr<Replay>> Replay::open(const Source& source) {
  Result<Capture> capture = source.capture();
  if (!capture) return std::unexpected(capture.error());
  Result<Assumptions> assumed = source.assumptions(capture->settings);
  if (!assumed) return std::unexpected(assumed.error());
  return open(std::move(*capture), std::move(*assumed));
}

void Replay::add_notes(Notes& notes) {
  view_.cloud().add_notes(notes);
  for (const std::string& plural : capture_.denied) {
    notes.add("Left out, for lack of the right to list them: {}.", plural);
  }
}

Task<Result<HttpResponse>> Replay::send(HttpRequest request) {
  // Nothing changes, so a watch has nothing to say.
  if (request.on_data) co_await never_.wait();
  const std::vector<std::string_view> halves = split(request.url, '?');
  const std::vector<std::string_view> path = split(halves.front(), '/');
  if (halves.size() > 1) {
    co_return HttpResponse{.body = page_of(capture_.of(kind_named(path.back())), halves.back())};
  }
  // It ends in NAMESPACE/PLURAL/NAME.
  const auto last = path.rbegin();
  const std::string* const object =
      capture_.find(kind_named(last[1]), {std::string(last[2]), std::string(last[0])});
  if (object == nullptr) co_return HttpResponse{.status = 404};
  co_return HttpResponse{.body = *object};
}

}  // namespace tenon::cli
