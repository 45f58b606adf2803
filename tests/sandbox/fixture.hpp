#pragma once

#include <gtest/gtest.h>

#include "base/text.hpp"
#include "runtime/virtual_loop.hpp"
#include "sandbox/aws/signature.hpp"
#include "sandbox/aws/simulator.hpp"

namespace tenon::sandbox {

using Texts = std::vector<std::string>;

// The text of each element of this name, in order.
inline Texts elements(std::string_view xml, std::string_view name) {
  const std::string open = fmt::format("<{}>", name);
  const std::string close = fmt::format("</{}>", name);
  Texts found;
  for (std::size_t at = 0; (at = xml.find(open, at)) != std::string_view::npos;) {
    at += open.size();
    found.emplace_back(xml.substr(at, xml.find(close, at) - at));
  }
  return found;
}

// The error code of a reply, or `ok`.
inline std::string outcome(const HttpResponse& reply) {
  if (reply.status == 0) return "closed";
  return reply.ok() ? "ok" : elements(reply.body, "Code").at(0);
}

// A simulator on virtual time, with a launch template called `nodes`.
struct World {
  explicit World(AccountOptions options = {}) : simulator(loop, std::move(options)) {
    for (const auto& [id, each] : account.images) {
      if (each.name.starts_with("amazon-eks-node-al2023-x86_64-standard")) image = id;
    }
    add_template("nodes", "");
  }

  void add_template(std::string_view name, std::string_view more) {
    const HttpResponse reply = ec2(
        fmt::format("CreateLaunchTemplate&LaunchTemplateName={}&LaunchTemplateData.ImageId={}"
                    "&LaunchTemplateData.IamInstanceProfile.Name=KarpenterNodeInstanceProfile{}",
                    name, image, more),
        admin_keys);
    EXPECT_TRUE(reply.ok()) << reply.body;
  }

  static HttpRequest form(std::string_view action, std::string_view version = "2016-11-15") {
    return {.method = "POST",
            .url = "/",
            .headers = {{"Host", "aws"}, {"Content-Type", "application/x-www-form-urlencoded"}},
            .body = fmt::format("Version={}&Action={}", version, action)};
  }

  HttpResponse send(HttpRequest request) { return loop.run(simulator.handle(std::move(request))); }

  HttpResponse ec2(std::string_view action, Keys keys = controller_keys) {
    HttpRequest request = form(action);
    sign(request, keys, "ec2", loop.now());
    return send(std::move(request));
  }

  // For SSM, Pricing and SQS.
  HttpResponse call(std::string_view service, std::string target, const json::Object& body) {
    const char* type =
        service == "sqs" ? "application/x-amz-json-1.0" : "application/x-amz-json-1.1";
    HttpRequest request{
        .method = "POST",
        .url = "/",
        .headers = {{"Host", "aws"}, {"Content-Type", type}, {"X-Amz-Target", target}},
        .body = json::text(body)};
    sign(request, controller_keys, service, loop.now());
    return send(std::move(request));
  }

  std::string subnet_in(char zone) const {
    for (const auto& [id, subnet] : account.subnets) {
      if (subnet.zone->name.back() == zone) return id;
    }
    return "subnet-00000000";
  }

  // A CreateFleet. Each pool is a type and a zone's letter, such as `m5.large a`; the last has the
  // highest priority.
  std::string fleet(std::string_view capacity_type, const Texts& pools, int count = 1,
                    std::string_view template_name = "nodes") const {
    std::string text = fmt::format(
        "CreateFleet&Type=instant&TargetCapacitySpecification.TotalTargetCapacity={0}"
        "&TargetCapacitySpecification.DefaultTargetCapacityType={1}"
        "&{3}.LaunchTemplateName={2}&{3}.Version=$Latest",
        count, capacity_type, template_name, "LaunchTemplateConfigs.1.LaunchTemplateSpecification");
    for (std::size_t i = 0; i < pools.size(); ++i) {
      text += fmt::format("&{0}.{1}.InstanceType={2}&{0}.{1}.SubnetId={3}&{0}.{1}.Priority={4}",
                          "LaunchTemplateConfigs.1.Overrides", i + 1, split(pools[i], ' ').front(),
                          subnet_in(pools[i].back()), pools.size() - i);
    }
    return text;
  }

  Instance& launch(std::string_view capacity_type = "on-demand", std::string_view more = "") {
    const HttpResponse reply =
        ec2(fleet(capacity_type, {"m5.large a"}) + std::string(more), admin_keys);
    return account.instances.at(elements(elements(reply.body, "instanceIds").at(0), "item").at(0));
  }

  // Each live instance as a pool, sorted.
  Texts running() const {
    Texts pools;
    for (const auto& [id, instance] : account.instances) {
      if (!instance.alive()) continue;
      pools.push_back(fmt::format("{} {}", instance.type->name, instance.zone->name.back()));
    }
    std::ranges::sort(pools);
    return pools;
  }

  VirtualLoop loop;
  Simulator simulator;
  Account& account = simulator.account();
  std::string image;
};

}  // namespace tenon::sandbox
