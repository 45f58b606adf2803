#include <algorithm>
#include <array>
#include <cstdio>
#include <ranges>

#include <fmt/ranges.h>
#include <fnmatch.h>

#include "aws/endpoints.hpp"
#include "aws/keys.hpp"
#include "aws/offline_catalog.hpp"
#include "base/text.hpp"
#include "cli/commands.hpp"
#include "cli/manifests.hpp"
#include "cli/terminal.hpp"

namespace tenon::cli {
namespace {

namespace resource = api::resource;
using api::InstanceType;
using Types = std::vector<const InstanceType*>;
using Rows = std::vector<std::vector<std::string>>;

struct CatalogRequest {
  std::vector<std::string> patterns;
  std::vector<std::string> selectors;
  std::string fits;
  std::string prices;
  std::string region = "us-east-1";
  std::string sort = "name";
  bool reverse = false;
  std::string output = "table";
};

std::optional<int> parse_request(Arguments arguments, CatalogRequest& request) {
  Flags flags("tenon catalog",
              "Lists instance types as a default AL2023 class would launch them. It needs no "
              "cluster and no credentials.");
  flags.add("types", request.patterns, "Only these, with wildcards: 'm7*' '*.xlarge'");
  flags.add("-l,--selector", request.selectors,
            "Conditions on labels, by full key or last word: 'arch=arm64,cpu>=8,category=c|m'");
  flags.add("--fits", request.fits, "Only types with room for this: cpu=3,memory=10Gi");
  flags.add("--prices", request.prices,
            "A CSV file of instance_type,on_demand[,spot]; only the types that it lists exist");
  flags.add("--region", request.region, "The AWS region");
  flags.add_choice("--sort", request.sort,
                   {"name", "cpu", "memory", "pods", "price", "price-per-cpu", "price-per-gib"},
                   "The order of the rows");
  flags.add("--reverse", request.reverse, "Largest first");
  flags.add_choice("-o,--output", request.output, {"table", "csv", "json"}, "json has every label");
  return flags.parse(arguments);
}

// `cpu` is karpenter.k8s.aws/instance-cpu, and `arch` is kubernetes.io/arch.
Result<std::string> full_key(std::string_view word) {
  for (const std::string_view key : api::well_known_keys()) {
    const std::string_view name = key.substr(key.find('/') + 1);
    if (api::normalize_key(word) == key || word == name ||
        fmt::format("instance-{}", word) == name) {
      return std::string(key);
    }
  }
  return fail(ErrorKind::invalid,
              "{:?} is no label of an instance type; `-o json m5.large` shows those there are",
              word);
}

Result<api::Expression> parse_condition(std::string_view text) {
  using enum api::Operator;
  constexpr auto operators = std::to_array<std::pair<std::string_view, api::Operator>>(
      {{"!=", not_in}, {">=", gte}, {"<=", lte}, {"==", in}, {"=", in}, {">", gt}, {"<", lt}});
  api::Expression condition{.op = text.starts_with('!') ? does_not_exist : exists};
  std::string_view key = text.substr(text.starts_with('!') ? 1 : 0);
  const auto* const found =
      std::ranges::find_if(operators, [&](const auto& each) { return text.contains(each.first); });
  if (found != operators.end()) {
    key = text.substr(0, text.find(found->first));
    condition.op = found->second;
    for (const std::string_view value : split(text.substr(key.size() + found->first.size()), '|')) {
      condition.values.emplace_back(trim(value));
    }
    const bool compares = condition.op != in && condition.op != not_in;
    if (compares && (condition.values.size() != 1 || !parse_integer(condition.values[0]))) {
      return fail(ErrorKind::invalid, "{:?} must compare with one whole number", text);
    }
    if (condition.values.empty()) condition.values.emplace_back();
  }
  return full_key(trim(key)).transform([&](std::string full) {
    condition.key = std::move(full);
    return condition;
  });
}

Result<api::Resources> parse_requests(std::string_view text) {
  api::Resources requests;
  for (const std::string_view pair : split(text, ',')) {
    const std::vector<std::string_view> sides = split(pair, '=');
    const auto amount =
        sides.size() == 2 ? api::parse_amount(trim(sides[0]), trim(sides[1])) : std::nullopt;
    if (!amount) return fail(ErrorKind::invalid, "--fits has {:?}; write it as memory=10Gi", pair);
    requests.set(trim(sides[0]), *amount);
  }
  return requests;
}

const api::Offering* on_demand(const InstanceType& type) {
  for (const api::Offering& offering : type.offerings) {
    if (offering.market->capacity_type == api::CapacityType::on_demand &&
        offering.price_micros > 0) {
      return &offering;
    }
  }
  return nullptr;
}

std::string label_of(const InstanceType& type, std::string_view word) {
  return std::string(api::value_of(*type.labels, full_key(word).value()));
}

double nominal_gib(const InstanceType& type) {
  return *parse_number(label_of(type, "memory")) / 1024;
}

// Nullopt for a price that is not known.
std::optional<double> measure(const InstanceType& type, std::string_view by) {
  const double vcpus = type.capacity.get(resource::cpu) / 1000.0;
  if (by == "name") return 0;
  if (by == "cpu") return vcpus;
  if (by == "memory") return nominal_gib(type);
  if (by == "pods") return type.capacity.get(resource::pods);
  const api::Offering* const offering = on_demand(type);
  if (offering == nullptr) return std::nullopt;
  const double units = by == "price" ? 1 : by == "price-per-cpu" ? vcpus : nominal_gib(type);
  return api::dollars(offering->price_micros) / units;
}

Result<Types> select(const api::Catalog& catalog, const CatalogRequest& request) {
  api::Selector selector;
  for (const std::string& list : request.selectors) {
    for (const std::string_view text : split(list, ',')) {
      Result<api::Expression> condition = parse_condition(trim(text));
      if (!condition) return fail("--selector", condition.error());
      selector.expressions.push_back(std::move(*condition));
    }
  }
  const Result<api::Resources> requests = parse_requests(request.fits);
  if (!requests) return std::unexpected(requests.error());

  std::vector<std::pair<std::optional<double>, const InstanceType*>> found;
  for (const InstanceType& type : catalog.types) {
    const auto names_it = [&](const std::string& pattern) {
      return fnmatch(pattern.c_str(), type.name.c_str(), 0) == 0;
    };
    if ((request.patterns.empty() || std::ranges::any_of(request.patterns, names_it)) &&
        selector.matches(*type.labels) && requests->fits_in(type.allocatable)) {
      found.emplace_back(measure(type, request.sort), &type);
    }
  }
  std::ranges::sort(found);
  if (request.reverse) std::ranges::reverse(found);
  std::ranges::stable_partition(found, [](const auto& each) { return each.first.has_value(); });
  return std::views::values(found) | std::ranges::to<std::vector>();
}

Rows rows_of(const Types& types, std::vector<std::string> header, std::string_view blank) {
  Rows rows{std::move(header)};
  for (const InstanceType* const type : types) {
    const std::string_view kind =
        type->labels->contains(aws::label::gpu_count) ? "gpu" : "accelerator";
    const std::string devices = label_of(*type, fmt::format("{}-name", kind));
    const api::Offering* const offering = on_demand(*type);
    rows.push_back(
        {type->name, label_of(*type, "arch"), label_of(*type, "cpu"),
         fmt::to_string(nominal_gib(*type)),
         fmt::to_string(type->allocatable.get(resource::cpu) / 1000.0),
         fmt::format("{:.2f}", type->allocatable.get(resource::memory) / double{1 << 30}),
         fmt::to_string(type->allocatable.get(resource::pods)),
         devices.empty()
             ? std::string(blank)
             : fmt::format("{} {}", label_of(*type, fmt::format("{}-count", kind)), devices),
         offering == nullptr ? std::string(blank)
                             : fmt::to_string(api::dollars(offering->price_micros))});
  }
  return rows;
}

// The first two columns are a price file's, so the output can be edited and given to --prices.
std::string as_csv(const Types& types) {
  std::string text;
  for (auto& row : rows_of(types,
                           {"instance_type", "arch", "vcpus", "memory_gib", "allocatable_cpu",
                            "allocatable_gib", "pods", "accelerators", "on_demand"},
                           "")) {
    std::ranges::rotate(row.begin() + 1, row.end() - 1, row.end());
    text += fmt::format("{}\n", fmt::join(row, ","));
  }
  return text;
}

std::string as_json(const Types& types) {
  std::vector<std::string> entries;
  for (const InstanceType* const type : types) {
    json::Object labels = api::to_json(*type->labels);
    labels.erase(aws::label::region);
    json::Object entry{{"labels", std::move(labels)},
                       {"allocatable", to_json(type->allocatable)},
                       {"capacity", to_json(type->capacity)}};
    std::string text = json::text(entry);
    if (const api::Offering* const offering = on_demand(*type)) {
      // Spelt here, as the library would write 9.6E-2.
      text.insert(text.size() - 1,
                  fmt::format(R"(,"price":{},"estimated":{})", api::dollars(offering->price_micros),
                              offering->estimated));
    }
    entries.push_back(fmt::format("\n\"{}\":{}", type->name, text));
  }
  return fmt::format("{{{}\n}}\n", fmt::join(entries, ","));
}

std::string as_table(const Types& types, const CatalogRequest& request) {
  if (types.empty()) return "No instance type matches.\n";
  const std::string source =
      !request.prices.empty()
          ? "from " + printable(input_name(request.prices))
          : fmt::format(
                "AWS's list prices in us-east-1 as of {}{}", aws::built_in_prices_date(),
                request.region == "us-east-1" ? "" : ", so only estimates for " + request.region);
  return fmt::format("{}\n{}. On-Demand prices are {}.\n",
                     format_table(rows_of(types,
                                          {"TYPE", "ARCH", "VCPUS", "GIB", "CPU FOR PODS",
                                           "GIB FOR PODS", "PODS", "ACCELERATORS", "$/HOUR"},
                                          "-")),
                     count_of(types.size(), "type"), source);
}

Result<std::string> list_types(const CatalogRequest& request) {
  if (!aws::is_region_name(request.region)) {
    return fail(ErrorKind::invalid, "--region is {:?}; give a region such as eu-west-1",
                request.region);
  }
  aws::OfflineOptions options{.region = request.region};
  if (!request.prices.empty()) {
    Result<api::PriceList> prices = load_prices(request.prices);
    if (!prices) return std::unexpected(prices.error());
    options.prices = std::move(*prices);
  }
  const api::Catalog catalog = aws::OfflineCatalog(std::move(options)).for_class();
  return select(catalog, request).transform([&](const Types& types) {
    return request.output == "json"  ? as_json(types)
           : request.output == "csv" ? as_csv(types)
                                     : as_table(types, request);
  });
}

}  // namespace

int catalog_command(Arguments arguments) {
  CatalogRequest request;
  if (const auto status = parse_request(arguments, request)) return *status;
  const Result<std::string> text = list_types(request);
  if (!text) {
    fmt::print(stderr, "tenon catalog: {}\n", printable(text.error().message));
    return 1;
  }
  if (std::fputs(text->c_str(), stdout) < 0 || std::fflush(stdout) != 0) {
    std::perror("tenon catalog: cannot write the list");
    return 1;
  }
  return 0;
}

}  // namespace tenon::cli
