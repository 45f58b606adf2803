#include "aws/images.hpp"

#include <algorithm>
#include <ranges>

#include "aws/keys.hpp"
#include "aws/selectors.hpp"
#include "runtime/log.hpp"

namespace tenon::aws {
namespace {

// A day, so that a new release does not reach every cluster at once.
constexpr Duration alias_lifetime = 24h;
constexpr Duration deprecated_alias_lifetime = 30min;
constexpr Duration parameter_lifetime = 5min;

Query images_with(const std::vector<std::string>& ids) {
  return Query("DescribeImages").filter("image-id", ids);
}

Query images_like(const Term& term) {
  Query query("DescribeImages");
  if (!term.name.empty()) query.filter("name", term.name);
  if (term.tags) filter_by_tags(query, *term.tags);
  if (!term.owner.empty()) return query.add("Owner.1", term.owner);
  // Anyone can publish an image under any name, but only we can see our tags.
  if (!term.name.empty()) query.add("Owner.1", "self").add("Owner.2", "amazon");
  return query;
}

}  // namespace

Task<Result<std::vector<Image>>> Images::find(ClassSpec spec) {
  Result<Candidates> candidates = co_await (
      spec.alias().empty() ? by_terms(spec.image_terms) : by_alias(std::string(spec.alias())));
  if (!candidates) co_return std::unexpected(candidates.error());

  std::ranges::stable_sort(*candidates, std::greater(), [](const Candidate& each) {
    return std::tuple(!each.image.deprecated, each.created_at, std::string_view(each.image.name));
  });
  Candidates best;
  for (const Candidate& candidate : *candidates) {
    const auto requirements = [](const Candidate& each) -> auto& {
      return each.image.requirements;
    };
    if (!std::ranges::contains(best, requirements(candidate), requirements))
      best.push_back(candidate);
  }
  std::ranges::stable_sort(best, [](const Candidate& a, const Candidate& b) {
    return std::tie(b.created_at, a.image.id) < std::tie(a.created_at, b.image.id);
  });
  co_return std::views::transform(best, &Candidate::image) | std::ranges::to<std::vector>();
}

Task<Result<Images::Candidates>> Images::by_alias(std::string text) {
  const Result<Alias> alias = parse_alias(text);
  if (!alias) co_return std::unexpected(alias.error());
  const Result<std::int64_t> minor = co_await cluster_.minor_version();
  if (!minor) co_return std::unexpected(Error{ErrorKind::unreachable, minor.error().message});
  const auto variants = alias_images(*alias, *minor);
  if (!variants) co_return std::unexpected(variants.error());

  Candidates named;
  std::vector<std::string> ids, sources;
  for (const AliasImage& variant : *variants) {
    const Result<std::string> id = co_await parameter(variant.parameter, alias_lifetime);
    if (!id) co_return std::unexpected(id.error());
    if (id->empty()) continue;
    named.push_back({{.id = *id, .requirements{variant.requirements}}});
    ids.push_back(*id);
    sources.push_back(variant.parameter);
  }
  const Instant now = context_.loop.steady();
  if (named.empty() || now < forbidden_until_) co_return named;

  const Result<Candidates> described = co_await describe(images_with(ids));
  if (!described && is_forbidden(described.error())) {
    if (!std::exchange(forbidden_until_, now + 1h)) {
      log::info("going without a permission",
                {{"controller", "nodeclass.images"}, {"reason", described.error().message}});
    }
    co_return named;
  }
  if (!described) co_return described;
  Candidates found;
  for (std::size_t i = 0; i < named.size(); ++i) {
    const auto match = std::ranges::find(
        *described, ids[i], [](const Candidate& each) -> auto& { return each.image.id; });
    if (match == described->end() || match->image.deprecated) {
      parameters_[sources[i]].lifetime = deprecated_alias_lifetime;
    }
    if (match == described->end()) continue;
    found.emplace_back(*match).image.requirements = named[i].image.requirements;
  }
  co_return found;
}

Task<Result<Images::Candidates>> Images::by_terms(std::vector<Term> terms) {
  std::vector<Query> queries;
  std::vector<std::string> ids;
  for (const Term& term : terms) {
    if (!term.id.empty()) {
      ids.push_back(term.id);
    } else if (!term.ssm_parameter.empty()) {
      const Result<std::string> id = co_await parameter(term.ssm_parameter, parameter_lifetime);
      if (!id) co_return std::unexpected(id.error());
      if (id->starts_with("ami-")) ids.push_back(*id);
    } else if (term.tags || !term.name.empty()) {
      queries.push_back(images_like(term));
    }
  }
  if (!ids.empty()) queries.push_back(images_with(ids));
  Candidates found;
  for (const Query& query : queries) {
    const Result<Candidates> described = co_await describe(query);
    if (!described) co_return described;
    found.append_range(*described);
  }
  co_return found;
}

Task<Result<Images::Candidates>> Images::describe(Query query) {
  Candidates found;
  query.filter("state", "available").add("IncludeDeprecated", true);
  const Result<> listed = co_await context_.aws.describe(query, "imagesSet", 1000, [&](Xml item) {
    const std::string arch(kubernetes_arch(item["architecture"].view()));
    if (arch.empty()) return;
    const std::optional<Time> deprecated_at = item["deprecationTime"].time();
    found.push_back(
        {{.id = item["imageId"].string(),
          .name = item["name"].string(),
          .deprecated = deprecated_at && *deprecated_at <= context_.loop.now(),
          .requirements{{api::Expression{std::string(label::arch), api::Operator::in, {arch}}}}},
         std::chrono::floor<std::chrono::seconds>(item["creationDate"].time().value_or(Time{}))});
  });
  co_return listed.transform([&] { return std::move(found); });
}

// Only SSM's own word makes a parameter absent. Dropping a variant on any other error would drift
// every node that runs it.
Task<Result<std::string>> Images::parameter(std::string name, Duration lifetime) {
  const Instant now = context_.loop.steady();
  std::erase_if(parameters_, [now](const auto& entry) {
    return now - entry.second.read_at >= entry.second.lifetime;
  });
  if (const auto known = parameters_.find(name); known != parameters_.end()) {
    co_return known->second.value;
  }
  json::Object request{{"Name", name}};
  Result<std::string> value =
      read_reply(co_await context_.aws.post(Service::ssm, "GetParameter", std::move(request)),
                 [](Field root) { return root["Parameter"]["Value"].required().string(); });
  if (failed_as(value, "ParameterNotFound")) value = "";
  if (value) parameters_[name] = {*value, now, value->empty() ? parameter_lifetime : lifetime};
  co_return value;
}

}  // namespace tenon::aws
