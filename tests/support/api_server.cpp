#include "tests/support/api_server.hpp"

#include <ranges>

#include <boost/json/parse.hpp>

#include "base/text.hpp"
#include "base/yaml.hpp"

namespace tenon::testing {
namespace {

// The value at a JSON pointer, or null.
const json::Value& at(const json::Object& object, std::string_view key,
                      std::string_view pointer = "") {
  static const json::Value null;
  boost::system::error_code missing;
  const json::Value* found = object.if_contains(key);
  if (found != nullptr) found = found->find_pointer(pointer, missing);
  return found == nullptr ? null : *found;
}

std::string text_at(const json::Object& object, std::string_view key, std::string_view pointer) {
  const json::Value& value = at(object, key, pointer);
  return value.is_string() ? std::string(value.get_string()) : "";
}

bool meets(const json::Object& object, const json::Object& holder, std::string_view key) {
  return std::ranges::all_of(std::array{"/uid", "/resourceVersion"}, [&](const char* field) {
    return at(holder, key, field).is_null() ||
           at(holder, key, field) == at(object, "metadata", field);
  });
}

bool may_go(const json::Object& object) {
  const json::Value& finalizers = at(object, "metadata", "/finalizers");
  return at(object, "metadata", "/deletionGracePeriodSeconds") == 0 &&
         (finalizers.is_null() || finalizers.as_array().empty());
}

}  // namespace

void merge_patch(json::Value& target, const json::Value& change) {
  if (!change.is_object()) {
    target = change;
    return;
  }
  json::Object& object = target.is_object() ? target.get_object() : target.emplace_object();
  for (const auto& [key, value] : change.get_object()) {
    if (value.is_null()) {
      object.erase(key);
    } else {
      merge_patch(object[key], value);
    }
  }
}

json::Object yaml(std::string_view text) {
  const auto documents = parse_yaml(text);
  if (!documents) throw std::invalid_argument(documents.error().message);
  return boost::json::parse(documents->at(0).json).as_object();
}

HttpResponse ApiServer::refuse(int status, std::string_view reason, std::string_view message) {
  return {.status = status,
          .body = json::text(
              json::Object{{"kind", "Status"}, {"reason", reason}, {"message", message}})};
}

Task<Result<HttpResponse>> ApiServer::send(HttpRequest request) {
  const std::string target = request.url.substr(request.url.find('/', request.url.find("//") + 2));
  requests.push_back(request.method + ' ' + target);
  co_await sleep(loop_, 1ms);
  if (down_) co_return fail(ErrorKind::unreachable, "connection refused");
  if (auto reply = intercept ? intercept(request) : std::nullopt) co_return std::move(*reply);

  const auto halves = split(target, '?');
  Query query;
  for (const std::string_view pair : split(halves.size() > 1 ? halves[1] : "", '&')) {
    query[std::string(split(pair, '=')[0])] = split(pair, '=').back();
  }
  const auto all_steps = split(halves[0], '/');
  auto steps = std::span(all_steps).subspan(all_steps[1] == "api" ? 3 : 4);
  if (steps.empty()) {
    // Discovery. A group is served if it has an object.
    for (const json::Object& object :
         objects_ | std::views::values | std::views::join | std::views::values) {
      if (target.ends_with('/' + text_at(object, "apiVersion", "")))
        co_return HttpResponse{.body = "{}"};
    }
    co_return refuse(404, "NotFound", "no such group");
  }
  Address address;
  if (steps[0] == "namespaces" && steps.size() > 2) {
    address.key.ns = steps[1];
    steps = steps.subspan(2);
  }
  address.plural = steps[0];
  if (steps.size() > 1) address.key.name = steps[1];
  if (steps.size() > 2) address.subresource = steps[2];

  if (query.contains("watch")) co_return co_await watch(std::move(request), address.plural, query);
  HttpResponse reply = answer(request, address, query);
  co_await sleep(loop_, 1ms);
  co_return reply;
}

HttpResponse ApiServer::answer(const HttpRequest& request, const Address& address, Query query) {
  const json::Object body =
      request.body.empty() ? json::Object() : boost::json::parse(request.body).as_object();
  if (address.key.name.empty()) {
    return request.method == "POST" ? add(address, body) : list_page(address, std::move(query));
  }
  const auto found = objects_[address.plural].find(address.key);
  if (found == objects_[address.plural].end()) {
    if (header(request.headers, "Content-Type").contains("apply-patch")) return add(address, body);
    return refuse(404, "NotFound", address.key.text() + " not found");
  }
  if (request.method == "GET") return {.body = json::text(found->second)};
  if (request.method == "DELETE") return erase(address, body);
  if (address.subresource == "eviction")
    return erase(address, body.at("deleteOptions").as_object());

  json::Object change = body;
  if (const json::Value& status = at(body, "status");
      status.is_object() && status.get_object().contains("nominatedNodeName")) {
    merge_patch(change["metadata"],
                yaml(fmt::format("managedFields: [{{manager: {}, fieldsV1: {{'f:status': "
                                 "{{'f:nominatedNodeName': {{}}}}}}}}]",
                                 query["fieldManager"])));
  }
  return merge(address, change);
}

HttpResponse ApiServer::list_page(const Address& address, Query query) {
  const auto& objects = objects_[address.plural];
  // A token is the list's version and the position in it.
  const auto token = split(query["continue"], '.');
  const std::string version = token.empty() ? fmt::to_string(version_) : std::string(token[0]);
  const std::size_t first = token.empty() ? 0 : *parse_integer(token[1]);
  const std::size_t limit = parse_integer(query["limit"]).value_or(1'000'000);

  const std::string selector = query["fieldSelector"];
  const auto is_selected = [&](const json::Object& object) {
    return !selector.starts_with("spec.nodeName") ||
           selector == url_encode("spec.nodeName=" + text_at(object, "spec", "/nodeName"));
  };

  json::Array items;
  for (const auto& entry : objects | std::views::drop(first) | std::views::take(limit)) {
    if (is_selected(entry.second)) items.push_back(entry.second);
  }
  json::Object metadata{{"resourceVersion", version}};
  if (first + limit < objects.size())
    metadata["continue"] = fmt::format("{}.{}", version, first + limit);
  return {.body = json::text(json::Object{{"metadata", metadata}, {"items", std::move(items)}})};
}

Task<Result<HttpResponse>> ApiServer::watch(HttpRequest request, std::string plural, Query query) {
  std::uint64_t seen = *parse_integer(query["resourceVersion"]);
  const Instant end = loop_.steady() + *parse_integer(query["timeoutSeconds"]) * 1s;
  for (; loop_.steady() < end; co_await changed_.wait_for(end - loop_.steady())) {
    if (down_) co_return fail(ErrorKind::unreachable, "connection reset");
    if (watches_held_) continue;
    if (seen < compacted_at_) {
      request.on_data(R"({"type":"ERROR","object":{"code":410,"message":"too old"}})"
                      "\n");
      co_return HttpResponse();
    }
    std::string frames;
    for (auto change = std::ranges::upper_bound(history_, seen, {}, &Change::version);
         change != history_.end(); ++change) {
      if (change->plural == plural) frames += change->frame;
    }
    seen = version_;
    // A real stream is cut wherever the network likes.
    for (std::size_t start = 0; start < frames.size(); start += 700) {
      if (!request.on_data(std::string_view(frames).substr(start, 700))) co_return HttpResponse();
    }
  }
  request.on_data(
      fmt::format(R"({{"type":"BOOKMARK","object":{{"metadata":{{"resourceVersion":"{}"}}}}}})"
                  "\n",
                  seen));
  co_return HttpResponse();
}

HttpResponse ApiServer::add(const Address& address, json::Object object) {
  Address named = address;
  named.key.name = text_at(object, "metadata", "/name");
  if (objects_[address.plural].contains(named.key))
    return refuse(409, "AlreadyExists", "it exists");
  json::Object& metadata = object["metadata"].as_object();
  if (!named.key.ns.empty()) metadata["namespace"] = named.key.ns;
  metadata["uid"] = fmt::format("uid-{}", version_);
  metadata["generation"] = 1;
  metadata["creationTimestamp"] = format_time(loop_.now());
  return save(named, std::move(object), "ADDED");
}

HttpResponse ApiServer::merge(const Address& address, const json::Object& change) {
  const json::Object& old = objects_[address.plural].at(address.key);
  if (!meets(old, change, "metadata"))
    return refuse(409, "Conflict", "the object has been modified");
  json::Value merged = old;
  merge_patch(merged, change);
  json::Object& object = merged.get_object();
  if (object == old) return {.body = json::text(old)};
  if (at(object, "spec") != at(old, "spec")) ++merged.at_pointer("/metadata/generation").as_int64();
  return save(address, object, may_go(object) ? "DELETED" : "MODIFIED");
}

HttpResponse ApiServer::erase(const Address& address, const json::Object& options) {
  const json::Object& old = objects_[address.plural].at(address.key);
  if (!meets(old, options, "preconditions"))
    return refuse(409, "Conflict", "a precondition failed");
  std::int64_t grace = 0;
  if (address.plural == "pods" && !at(old, "spec", "/nodeName").is_null()) {
    const json::Value& asked = at(options, "gracePeriodSeconds");
    const json::Value& own = at(old, "spec", "/terminationGracePeriodSeconds");
    grace = asked.is_int64() ? asked.get_int64() : own.is_int64() ? own.get_int64() : 30;
  }
  const auto known = parse_time(text_at(old, "metadata", "/deletionTimestamp"));
  const Time time = loop_.now() + grace * 1s;
  return merge(address,
               {{"metadata", json::Object{{"deletionTimestamp",
                                           format_time(std::min(known.value_or(time), time))},
                                          {"deletionGracePeriodSeconds", grace}}}});
}

HttpResponse ApiServer::save(const Address& address, json::Object object, std::string_view event) {
  object["metadata"].as_object()["resourceVersion"] = fmt::to_string(++version_);
  std::string text = json::text(object);
  history_.push_back({version_, address.plural,
                      fmt::format(R"({{"type":"{}","object":{}}})"
                                  "\n",
                                  event, text)});
  if (event == "DELETED") {
    objects_[address.plural].erase(address.key);
  } else {
    objects_[address.plural][address.key] = std::move(object);
  }
  changed_.notify();
  return {.body = std::move(text)};
}

void ApiServer::create(const api::Kind& kind, json::Object object) {
  object["apiVersion"] = kind.api_version;
  object["kind"] = kind.name;
  const Address address{std::string(kind.plural), {text_at(object, "metadata", "/namespace"), ""}};
  if (!add(address, std::move(object)).ok()) throw std::invalid_argument("the object exists");
}

void ApiServer::patch(const api::Kind& kind, const api::ObjectKey& key,
                      const json::Object& change) {
  if (find(kind, key) != nullptr) merge({std::string(kind.plural), key}, change);
}

void ApiServer::remove(const api::Kind& kind, const api::ObjectKey& key,
                       std::int64_t grace_seconds) {
  json::Object options;
  if (grace_seconds >= 0) options["gracePeriodSeconds"] = grace_seconds;
  if (find(kind, key) != nullptr) erase({std::string(kind.plural), key}, options);
}

const json::Object* ApiServer::find(const api::Kind& kind, const api::ObjectKey& key) const {
  const auto all = objects_.find(std::string(kind.plural));
  return all == objects_.end() || !all->second.contains(key) ? nullptr : &all->second.at(key);
}

std::vector<json::Object> ApiServer::list(const api::Kind& kind) const {
  const auto all = objects_.find(std::string(kind.plural));
  if (all == objects_.end()) return {};
  return std::views::values(all->second) | std::ranges::to<std::vector>();
}

void ApiServer::set_down(bool down) {
  down_ = down;
  changed_.notify();
}

void ApiServer::hold_watches(bool held) {
  watches_held_ = held;
  changed_.notify();
}

}  // namespace tenon::testing
