#include "aws/inventory.hpp"

#include <cmath>

#include <malloc.h>

#include "base/text.hpp"
#include "runtime/log.hpp"

namespace tenon::aws {
namespace {

constexpr Duration refresh_interval = 12h;
constexpr Duration longest_wait_for_prices = 20s;

api::PriceMicros micros_of(std::string_view price) {
  const double amount = parse_number(price).value_or(0);
  return amount > 0 && amount < 1e9 ? std::llround(amount * 1e6) : 0;
}

json::Object product_query(const std::string& region, bool metal) {
  const std::pair<std::string_view, std::string_view> terms[] = {
      {"regionCode", region},
      {"serviceCode", "AmazonEC2"},
      {"preInstalledSw", "NA"},
      {"operatingSystem", "Linux"},
      {"capacitystatus", "Used"},
      {"marketoption", "OnDemand"},
      {"tenancy", metal ? "Dedicated" : "Shared"},
      {"productFamily", metal ? "Compute Instance (bare metal)" : "Compute Instance"}};
  json::Array filters;
  for (const auto& [field, value] : terms) {
    filters.push_back(json::Object{{"Type", "TERM_MATCH"}, {"Field", field}, {"Value", value}});
  }
  return {{"ServiceCode", "AmazonEC2"}, {"Filters", std::move(filters)}, {"MaxResults", 100}};
}

// The type and its price, which is zero if there is none.
std::pair<std::string, api::PriceMicros> read_product(Field item, std::string_view currency) {
  api::PriceMicros price = 0;
  for (const auto& term : item["terms"]["OnDemand"].members()) {
    for (const auto& dimension : term.value["priceDimensions"].members()) {
      price = std::max(price, micros_of(dimension.value["pricePerUnit"][currency].view()));
    }
  }
  return {item["product"]["attributes"]["instanceType"].string(), price};
}

}  // namespace

Inventory::Inventory(Context& context, std::function<void()> changed)
    : context_(context),
      changed_(std::move(changed)),
      problem_(
          {ErrorKind::unreachable, "instance types and prices are still being loaded", "Loading"}),
      settled_(context.loop),
      scope_(context.loop) {}

void Inventory::start() {
  Loop& loop = context_.loop;
  awaiting_on_demand_ =
      !context_.settings.isolated_vpc && !context_.aws.region().starts_with("us-gov-");
  if (awaiting_on_demand_) {
    scope_.spawn(
        repeat(loop, "prices.on-demand", refresh_interval, [this] { return refresh_on_demand(); }));
  }
  scope_.spawn(repeat(loop, "prices.spot", refresh_interval, [this] { return refresh_spot(); }));
  scope_.spawn(repeat(loop, "instancetypes", refresh_interval, [this] { return refresh_types(); }));
  patience_ = loop.after(longest_wait_for_prices, [this] {
    if (!awaiting_on_demand_ && !awaiting_spot_) return;
    awaiting_on_demand_ = awaiting_spot_ = false;
    publish();
  });
}

Task<> Inventory::first_load() {
  if (problem_ && problem_->code == "Loading") co_await settled_.wait_for(longest_wait_for_prices);
}

Task<Result<>> Inventory::refresh_types() {
  Result<RegionTypes> loaded = co_await load_types();
  if (!loaded) {
    if (types_.empty()) problem_ = loaded.error();
    settled_.notify();
    co_return std::unexpected(loaded.error());
  }
  const std::string& region = context_.aws.region();
  const RegionTypes built_in = built_in_types(region);
  for (RegionType& type : *loaded) {
    // EC2 does not report these two, or not as the labels have them.
    if (const RegionType* const known = find_type(built_in, type.hardware.name)) {
      type.hardware.branch_interfaces = known->hardware.branch_interfaces;
      type.hardware.network_mbps = known->hardware.network_mbps;
      if (known->on_demand) built_in_[type.hardware.name] = known->on_demand->micros;
      built_in_estimated_ |= known->on_demand && known->on_demand->estimated;
    }
    type.labels = std::make_shared<const api::Labels>(labels_of(type.hardware, region));
  }
  types_ = std::move(*loaded);
  log::debug("loaded instance types", {{"count", types_.size()}});
  publish();
  co_return {};
}

Task<Result<RegionTypes>> Inventory::load_types() {
  RegionTypes types;
  const std::vector<std::string> architectures{"x86_64", "arm64"};
  Result<> listed = co_await context_.aws.describe(
      Query("DescribeInstanceTypes")
          .filter("supported-virtualization-type", "hvm")
          .filter("processor-info.supported-architecture", architectures),
      "instanceTypeSet", 100, [&](Xml entry) {
        Hardware hardware = read_hardware(entry);
        if (!hardware.arch.empty() && hardware.vcpus > 0) types.push_back({std::move(hardware)});
      });
  if (!listed) co_return std::unexpected(listed.error());
  const auto name_of = [](const RegionType& type) -> auto& { return type.hardware.name; };
  std::ranges::sort(types, {}, name_of);
  types.erase(std::ranges::unique(types, {}, name_of).begin(), types.end());

  bool offered = false;
  listed = co_await context_.aws.describe(
      Query("DescribeInstanceTypeOfferings").add("LocationType", "availability-zone"),
      "instanceTypeOfferingSet", 1000, [&](Xml entry) {
        if (RegionType* const type = find_type(types, entry["instanceType"].view())) {
          type->zones.push_back(entry["location"].string());
          offered = true;
        }
      });
  if (!listed) co_return std::unexpected(listed.error());
  if (!offered) co_return fail(ErrorKind::unreachable, "EC2 lists no instance types on offer");
  co_return types;
}

Task<Result<>> Inventory::refresh_on_demand() {
  std::vector<Task<Result<Quotes>>> passes;
  for (const bool metal : {false, true}) passes.push_back(load_on_demand(metal));
  Result<> outcome;
  for (const Result<Quotes>& quotes : co_await all_of(context_.loop, std::move(passes))) {
    if (!quotes) outcome = std::unexpected(quotes.error());
    for (const auto& [name, price] : quotes.value_or(Quotes{})) on_demand_[name] = price;
  }
  if (std::exchange(awaiting_on_demand_, false) || outcome) publish();
  co_return outcome;
}

Task<Result<Inventory::Quotes>> Inventory::load_on_demand(bool metal) {
  const std::string& region = context_.aws.region();
  const std::string_view currency = region.starts_with("cn-") ? "CNY" : "USD";
  json::Object request = product_query(region, metal);
  Quotes quotes;
  std::string token;
  do {
    const auto page = co_await context_.aws.post(Service::pricing, "GetProducts", request);
    const Result<std::string> next = read_reply(page, [&](Field root) {
      // Each item is JSON inside a string.
      for (const Field& item : root["PriceList"].items()) {
        const auto quote =
            read_json(item.view(), [&](Field product) { return read_product(product, currency); });
        if (quote && quote->second > 0) quotes.insert(*quote);
      }
      return root["NextToken"].string();
    });
    if (!next) co_return std::unexpected(next.error());
    token = *next == token ? "" : *next;
    request["NextToken"] = token;
  } while (!token.empty());
  co_return quotes;
}

Task<Result<>> Inventory::refresh_spot() {
  const std::vector<std::string> products{"Linux/UNIX", "Linux/UNIX (Amazon VPC)"};
  decltype(spot_) quotes;
  const Result<> listed = co_await context_.aws.describe(
      Query("DescribeSpotPriceHistory")
          .add("StartTime", format_time(context_.loop.now()))
          .add_list("ProductDescription", products),
      "spotPriceHistorySet", 1000, [&](Xml entry) {
        // The newest comes first.
        if (const api::PriceMicros price = micros_of(entry["spotPrice"].view()); price > 0) {
          quotes[entry["instanceType"].string()].emplace(entry["availabilityZone"].string(),
                                                         Price{price});
        }
      });
  if (listed) {
    quotes.merge(spot_);
    spot_ = std::move(quotes);
  }
  if (std::exchange(awaiting_spot_, false) || listed) publish();
  co_return listed;
}

void Inventory::publish() {
  if (types_.empty() || awaiting_on_demand_ || awaiting_spot_) return;
  // Estimates are scaled to the region's quotes, which in China are not even in dollars.
  double ratios = 0;
  int compared = 0;
  for (const auto& [name, price] : built_in_) {
    if (const auto quote = on_demand_.find(name);
        quote != on_demand_.end() && built_in_estimated_) {
      ratios += static_cast<double>(quote->second) / price;
      ++compared;
    }
  }
  const double scale = compared == 0 ? 1 : ratios / compared;

  for (RegionType& type : types_) {
    const std::string& name = type.hardware.name;
    if (const auto quote = on_demand_.find(name); quote != on_demand_.end()) {
      type.on_demand = Price{quote->second};
    } else if (const auto listed = built_in_.find(name); listed != built_in_.end()) {
      type.on_demand = Price{std::llround(listed->second * scale), built_in_estimated_};
    }
    type.spot.clear();
    if (const auto quotes = spot_.find(name); quotes != spot_.end()) type.spot = quotes->second;
    // Until Spot has been quoted at all, it is taken to cost what On-Demand does.
    if (spot_.empty() && type.on_demand) {
      for (const std::string& zone : type.zones) type.spot[zone] = {type.on_demand->micros, true};
    }
  }
  problem_.reset();
  settled_.notify();
  changed_();
  // Megabytes of replies have come and gone, and the allocator would keep their pages.
  trim_ = context_.loop.after(1s, [] { malloc_trim(0); });
}

}  // namespace tenon::aws
