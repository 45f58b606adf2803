#include "aws/templates.hpp"

#include "api/hash.hpp"
#include "aws/keys.hpp"
#include "runtime/log.hpp"

namespace tenon::aws {
namespace {

constexpr std::string_view name_prefix = "karpenter.k8s.aws/";
constexpr Duration unused_lifetime = 1min;

}  // namespace

Templates::Templates(Context& context)
    : context_(context), freed_(context.loop), scope_(context.loop) {}

void Templates::start() {
  scope_.spawn(repeat(context_.loop, "launchtemplates.adopt", 12h, [this] { return adopt(); }));
  scope_.spawn(repeat(context_.loop, "launchtemplates.sweep", 30s, [this] { return sweep(); }));
}

Templates::Entry& Templates::entry_for(const std::string& name) {
  Entry& entry = entries_[name];
  if (!entry.name) entry = {std::make_shared<const std::string>(name), context_.loop.steady()};
  return entry;
}

Task<Result<TemplateName>> Templates::ensure(Query content) {
  // Holding the name also keeps its entry in place.
  Entry& entry = entry_for(fmt::format("{}{}", name_prefix, api::hash::text(content.parameters())));
  const TemplateName name = entry.name;
  entry.used_at = context_.loop.steady();
  const bool was_being_made = entry.busy && !entry.exists;
  while (entry.busy) co_await freed_.wait();
  if (!entry.exists && !(was_being_made && entry.error)) {
    scope_.spawn(create(std::move(content), name));
    while (entry.busy) co_await freed_.wait();
  }
  if (!entry.exists && entry.error) co_return std::unexpected(*entry.error);
  co_return name;
}

Task<> Templates::create(Query content, TemplateName name) {
  Entry& entry = entries_.at(*name);
  entry.busy = true;
  const Result<XmlReply> reply =
      co_await context_.aws.ec2(content.add("LaunchTemplateName", *name));
  // The name stands for the content, so a namesake is the very thing.
  entry.exists = reply || failed_as(reply, "InvalidLaunchTemplateName.AlreadyExistsException");
  entry.error = entry.exists ? std::nullopt : std::optional(reply.error());
  entry.busy = false;
  freed_.notify();
  if (reply) log::debug("created launch template", {{"launch-template-name", *name}});
}

void Templates::forget(const std::string& name) { entry_for(name).exists = false; }

Task<Result<std::vector<std::string>>> Templates::list(Query query) {
  std::vector<std::string> names;
  const std::string& cluster = context_.settings.cluster_name;
  const Result<> listed = co_await context_.aws.describe(
      query.filter(fmt::format("tag:{}", tag::cluster_name), cluster), "launchTemplates", 200,
      [&](Xml each) {
        const std::string_view name = each["launchTemplateName"].view();
        if (name.starts_with(name_prefix) &&
            api::value_of(each.tags(), tag::cluster_name) == cluster) {
          names.emplace_back(name);
        }
      });
  co_return listed.transform([&] { return std::move(names); });
}

Task<Result<>> Templates::adopt() {
  const auto names = co_await list(Query("DescribeLaunchTemplates"));
  if (!names) co_return std::unexpected(names.error());
  for (const std::string& name : *names) {
    if (!entries_.contains(name)) entry_for(name).exists = true;
  }
  co_return {};
}

Task<Result<>> Templates::sweep() {
  std::vector<std::string> names;
  for (const auto& [name, entry] : entries_) names.push_back(name);
  Result<> outcome;
  // One at a time, as deletions share a request limit with launches.
  for (const std::string& name : names) {
    const auto found = entries_.find(name);
    if (found == entries_.end()) continue;
    Entry& entry = found->second;
    if (entry.name.use_count() > 1) entry.used_at = context_.loop.steady();
    if (context_.loop.steady() - entry.used_at < unused_lifetime) continue;
    if (Result<> removed = co_await remove(name); !removed) outcome = std::move(removed);
  }
  co_return outcome;
}

Task<Result<>> Templates::remove(std::string name) {
  Entry& entry = entry_for(name);
  const TemplateName held = entry.name;
  while (entry.busy) co_await freed_.wait();
  entry.busy = true;
  const Result<XmlReply> reply =
      co_await context_.aws.ec2(Query("DeleteLaunchTemplate").add("LaunchTemplateName", name));
  entry.busy = entry.exists = false;
  entry.error.reset();
  freed_.notify();
  if (!reply && !reply.error().code.contains("NotFound")) co_return std::unexpected(reply.error());
  if (held.use_count() == 2) entries_.erase(name);
  co_return {};
}

Task<Result<>> Templates::remove_all_of(std::string class_name) {
  const auto names = co_await list(
      Query("DescribeLaunchTemplates").filter(fmt::format("tag:{}", tag::node_class), class_name));
  if (!names) co_return std::unexpected(names.error());
  for (const std::string& name : *names) {
    if (Result<> removed = co_await remove(name); !removed) co_return removed;
  }
  co_return {};
}

}  // namespace tenon::aws
