#include "kube/mirror.hpp"

#include <set>

#include "base/text.hpp"
#include "runtime/log.hpp"

namespace tenon::kube {
namespace {

// Small enough that parsing one page holds up neither the loop nor much memory.
constexpr int page_size = 250;
constexpr Duration watch_length = 5min;
// No object can come near this, as etcd refuses values over a few megabytes.
constexpr std::size_t max_event_bytes = 64 << 20;
constexpr Backoff retry{.first = 250ms, .longest = 10s};

std::uint64_t version_in(Field object) {
  return parse_integer(object["metadata"]["resourceVersion"].view()).value_or(0);
}

ObjectKey key_of(Field object) {
  const Field metadata = object["metadata"];
  return {metadata["namespace"].string(), metadata["name"].required().string()};
}

Error with_fix(Error error, const Kind& kind) {
  if (error.kind == ErrorKind::not_found) {
    error.message = fmt::format(
        "the API server does not serve {} in {}; install the CRDs with `kubectl apply "
        "--server-side -f deploy/crds`",
        kind.plural, kind.api_version);
  } else if (error.code == "403") {
    error.message += "; grant the roles in deploy/rbac.yaml";
  }
  return error;
}

}  // namespace

Mirror::Mirror(Client& client, Kind kind, Filter filter)
    : client_(client), kind_(kind), filter_(std::move(filter)), scope_(client.loop()) {}

void Mirror::start() { scope_.spawn(follow()); }

std::optional<Error> Mirror::problem() const {
  if (problem_ || synced_) return problem_;
  return Error{ErrorKind::not_ready, fmt::format("{} are still being listed", kind_.plural), {}};
}

std::string Mirror::url(std::string_view query, std::string field_selector) const {
  std::string text = fmt::format("{}?{}", path_of(kind_, {filter_.ns, ""}), query);
  if (!field_selector.empty() && !filter_.field_selector.empty()) field_selector += ',';
  field_selector += filter_.field_selector;
  if (!field_selector.empty()) text += "&fieldSelector=" + url_encode(field_selector);
  if (!filter_.label_selector.empty())
    text += "&labelSelector=" + url_encode(filter_.label_selector);
  return text;
}

Task<> Mirror::follow() {
  Loop& loop = client_.loop();
  bool listed = false;
  int failures = 0;
  while (true) {
    const Instant began = loop.steady();
    const Result<> outcome = co_await (listed ? watch() : list());
    if (outcome && !std::exchange(listed, true)) continue;

    if (!outcome) {
      report(with_fix(outcome.error(), kind_));
      // A resumed watch cannot say when it has caught up, but a list is known to be current.
      listed = false;
    }
    // A watch that ends at once, even without an error, counts as a failure.
    failures = loop.steady() - began > retry.longest ? 0 : failures + 1;
    if (failures > 0) co_await sleep(loop, retry.after(failures));
  }
}

void Mirror::report(Error problem) {
  const bool news = !problem_ || problem_->kind != problem.kind;
  if (news && problem.kind != ErrorKind::expired) {
    log::error("cannot watch", problem, {{"resource", kind_.plural}});
  }
  problem_ = std::move(problem);
}

Task<Result<>> Mirror::read_pages(std::string field_selector,
                                  std::function<void(Field)> read_page) {
  std::string token;
  do {
    const auto page = co_await client_.send(
        {.path = url(fmt::format("limit={}&continue={}", page_size, url_encode(token)),
                     field_selector)});
    if (!page) co_return std::unexpected(page.error());
    const Result<> read = read_json(*page, [&](Field root) {
      token = root["metadata"]["continue"].string();
      // A reply that is no list at all must not pass for an empty one.
      if (version_in(root) == 0) {
        root["metadata"]["resourceVersion"].reject("expected a list's version");
      }
      read_page(root);
    });
    if (!read) co_return fail(fmt::format("listing {}", kind_.plural), read.error());
  } while (!token.empty());
  co_return Result<>();
}

Task<Result<>> Mirror::catch_up(std::string field_selector) {
  return read_pages(std::move(field_selector), [this](Field page) {
    for (const Field& item : page["items"].items()) {
      // If the watch is already past this version, the object may have been deleted since.
      if (version_in(item) > seen_version_) apply(item);
    }
  });
}

Task<Result<>> Mirror::list() {
  // No two objects share a version, and it takes far less memory than a name.
  std::vector<std::uint64_t> listed;
  std::set<ObjectKey> still_unreadable;
  std::uint64_t version = 0;
  const Result<> read = co_await read_pages({}, [&](Field page) {
    version = version_in(page);
    if (version < seen_version_ && listed.empty()) start_over();
    for (const Field& item : page["items"].items()) {
      listed.push_back(version_in(item));
      apply(item);
      if (unreadable_.contains(key_of(item))) still_unreadable.insert(key_of(item));
    }
  });
  if (!read) co_return read;

  // What we wrote since the list began is missing from it, but not gone.
  std::ranges::sort(listed);
  erase_where([&](std::uint64_t stored) {
    return stored <= version && !std::ranges::binary_search(listed, stored);
  });
  std::erase_if(unreadable_,
                [&](const auto& entry) { return !still_unreadable.contains(entry.first); });
  seen_version_ = version;
  synced_ = true;
  listed_at_ = client_.loop().now();
  problem_.reset();
  co_return Result<>();
}

// Versions went backwards, so etcd was restored from a backup and nothing that we hold is true.
void Mirror::start_over() {
  seen_version_ = 0;
  erase_where([](std::uint64_t) { return true; });
}

Task<Result<>> Mirror::watch() {
  std::string buffer;
  Result<> outcome;
  const auto on_data = [&](std::string_view data) {
    const std::size_t old_size = buffer.size();
    buffer += data;
    std::size_t start = 0;
    for (std::size_t end = buffer.find('\n', old_size); outcome && end != std::string::npos;
         end = buffer.find('\n', start)) {
      outcome = apply_event(std::string_view(buffer).substr(start, end - start));
      start = end + 1;
    }
    buffer.erase(0, start);
    if (buffer.size() > max_event_bytes) outcome = fail(ErrorKind::failed, "an event has no end");
    return outcome.has_value();
  };
  const auto reply = co_await client_.send(
      {.path =
           url(fmt::format("watch=1&allowWatchBookmarks=true&resourceVersion={}&timeoutSeconds={}",
                           seen_version_, watch_length / 1s)),
       .timeout = watch_length + 30s,
       .on_data = on_data});
  if (!reply) co_return std::unexpected(reply.error());
  co_return outcome;
}

Result<> Mirror::apply_event(std::string_view line) {
  if (trim(line).empty()) return {};
  const Result<Field> event = document_.parse(line);
  if (!event) return std::unexpected(event.error());
  const auto applied = try_read(*event, [this](Field frame) -> Result<> {
    const std::string_view type = frame["type"].view();
    const Field object = frame["object"].required();
    if (type == "ERROR") {
      return fail(object["code"].integer() == 410 ? ErrorKind::expired : ErrorKind::failed, "{}",
                  object["message"].view());
    }
    if (type == "ADDED" || type == "MODIFIED") apply(object);
    if (type == "DELETED") {
      const ObjectKey key = key_of(object);
      unreadable_.erase(key);
      if (version_of(key) <= version_in(object)) erase(key);
    }
    seen_version_ = std::max(seen_version_, version_in(object));
    return {};
  });
  return applied ? *applied : std::unexpected(applied.error());
}

void Mirror::apply(Field object) {
  const ObjectKey key = key_of(object);
  // The watch repeats our own writes, and may show older versions before it does.
  if (version_in(object) <= version_of(key)) return;
  try {
    store(key, object);
    unreadable_.erase(key);
  } catch (const FieldError& error) {
    const bool known = std::exchange(unreadable_[key], error.what()) == error.what();
    erase(key);
    if (known) return;
    log::error("skipping an object that cannot be read", {ErrorKind::invalid, error.what(), {}},
               {{kind_.name, log::named(key.name, key.ns)}});
  }
}

Result<> Mirror::apply_write(const Result<std::string>& reply) {
  if (!reply) return std::unexpected(reply.error());
  const Result<Field> object = document_.parse(*reply);
  if (!object) return std::unexpected(object.error());
  return try_read(*object, [this](Field written) {
    // If the watch is already past this write, the object may have been deleted since.
    if (written["kind"].view() == kind_.name && version_in(written) > seen_version_) apply(written);
  });
}

// A creation or deletion with no clear answer may have taken effect. Until the store shows which,
// the caller would count its limits and budgets wrongly.
Task<> Mirror::settle(ObjectKey key, const Result<std::string>& reply) {
  // The client repeats a request after a server's error, and may then meet its own object.
  if (reply || (reply.error().code.starts_with('4') && reply.error().code != "409")) co_return;
  for (int failures = 1;; ++failures) {
    const Result<> read = co_await catch_up("metadata.name=" + key.name);
    if (read || read.error().code == "403") co_return;
    co_await sleep(client_.loop(), retry.after(failures));
  }
}

Task<Result<>> Mirror::send_create(ObjectKey key, json::Object object) {
  const auto reply = co_await client_.create(kind_, key.ns, std::move(object));
  co_await settle(std::move(key), reply);
  co_return apply_write(reply);
}

Task<Result<>> Mirror::send_patch(ObjectKey key, Patch change) {
  co_return apply_write(co_await client_.patch(kind_, std::move(key), std::move(change)));
}

Task<Result<>> Mirror::remove(const api::Metadata& meta, bool if_unchanged) {
  return remove(meta.key(),
                {.uid = meta.uid, .if_version = if_unchanged ? meta.resource_version : 0});
}

Task<Result<>> Mirror::remove(ObjectKey key, Deletion deletion) {
  const auto reply = co_await client_.remove(kind_, key, std::move(deletion));
  co_await settle(std::move(key), reply);
  if (failed_with(reply, ErrorKind::not_found)) co_return Result<>();
  co_return apply_write(reply);
}

}  // namespace tenon::kube
