#include "kube/meter.hpp"

#include <algorithm>
#include <array>

#include "base/text.hpp"

namespace tenon::kube {
namespace {

constexpr auto request_buckets = [] {
  std::array<double, 20> bounds{0.001};
  for (std::size_t i = 1; i < bounds.size(); ++i) bounds[i] = bounds[i - 1] * 1.5;
  return bounds;
}();

constexpr Metric request_count{"client_go_request_total", "Requests to the API server."};
constexpr Metric request_duration{"client_go_request_duration_seconds",
                                  "How long a request to the API server took, watches aside.",
                                  request_buckets};

// From …/api/VERSION or …/apis/GROUP/VERSION, then [/namespaces/NS]/KIND[/NAME[/SUBRESOURCE]].
std::optional<MetricLabels> request_labels(const HttpRequest& request) {
  const auto parts = split(std::string_view(request.url).substr(0, request.url.find('?')), '/');
  std::span<const std::string_view> rest(parts);
  const auto take = [&rest] {
    if (rest.empty()) return std::string();
    return std::string(std::exchange(rest, rest.subspan(1)).front());
  };
  for (int i = 0; i < 3; ++i) take();  // The scheme and the host.
  std::string root = take();
  while (!rest.empty() && root != "api" && root != "apis") root = take();
  MetricLabels labels{{"group", root == "apis" ? take() : ""}};
  labels["version"] = take();
  if (rest.size() > 2 && rest.front() == "namespaces") rest = rest.subspan(2);
  if (rest.empty()) return std::nullopt;
  labels["kind"] = take();
  const bool named = !take().empty();
  labels["subresource"] = take();
  const std::string& method = request.method;
  labels["verb"] = method == "POST"            ? "CREATE"
                   : method == "PUT"           ? "UPDATE"
                   : method == "GET" && !named ? "LIST"
                                               : method;
  return labels;
}

}  // namespace

Task<Result<HttpResponse>> Meter::send(HttpRequest request) {
  const std::string method = request.method;
  const auto labels = request.on_data ? std::nullopt : request_labels(request);
  const Instant began = clock_.steady();
  Result<HttpResponse> response = co_await inner_.send(std::move(request));
  metrics_.count(request_count, {{"code", response ? fmt::to_string(response->status) : "<error>"},
                                 {"method", method}});
  if (labels) metrics_.observe(request_duration, *labels, seconds(clock_.steady() - began));
  co_return response;
}

}  // namespace tenon::kube
