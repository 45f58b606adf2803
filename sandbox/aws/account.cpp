#include "sandbox/aws/account.hpp"

#include <algorithm>

#include <arpa/inet.h>

#include "base/text.hpp"
#include "sandbox/aws/images.hpp"
#include "sandbox/openshift/resources.hpp"

namespace tenon::sandbox {
namespace {

using State = Instance::State;

constexpr Duration terminated_stay_listed = 1h;
constexpr Duration message_retention = 5min;
constexpr Duration token_rotation = 5h + 30min;
// EC2 empties a capacity block this long before its end.
constexpr Duration block_notice = 30min;

void add_cluster_resources(Account& account) {
  const std::string& name = account.options.cluster.name;
  const Tags discovery{{"karpenter.sh/discovery", name},
                       {"kubernetes.io/cluster/" + name, "owned"},
                       {"cluster-name", name}};
  for (std::size_t i = 0; i < 3; ++i) {
    Tags tags = discovery;
    api::put(tags, "Name", fmt::format("{}-private-{}", name, zones.at(i).name));
    account.add_subnet(zones.at(i), fmt::format("127.16.{}.0/18", 64 * i), std::move(tags));
  }
  const Flavor flavor = account.options.cluster.flavor;
  const std::string group =
      name + (flavor == Flavor::hosted || flavor == Flavor::guest ? "-default-sg" : "-node");
  Tags group_tags = discovery;
  if (flavor != Flavor::eks) api::put(group_tags, "Name", group);
  account.add_security_group(group, "The nodes of " + name, std::move(group_tags));
  account.add_security_group("default", "default VPC security group", {});

  const Role spot{"AWSServiceRoleForEC2Spot", "/aws-service-role/spot.amazonaws.com/"};
  account.roles[spot.name] = spot;

  const std::string node_role = "KarpenterNodeRole-" + name;
  for (const std::string& role : {node_role, std::string("KarpenterNodeRole-Rafay"),
                                  account.options.cluster.controller_role()}) {
    account.roles[role] = {.name = role};
  }
  for (const std::string& profile :
       {std::string("KarpenterNodeInstanceProfile"), "KarpenterNodeInstanceProfile-" + name}) {
    account.profiles[profile] = {
        .name = profile, .role = node_role, .created_at = account.created_at};
  }
}

}  // namespace

std::optional<AddressRange> AddressRange::parse(std::string_view cidr) {
  const auto parts = split(cidr, '/');
  if (parts.size() != 2) return std::nullopt;
  in_addr address{};
  const auto bits = parse_integer(parts[1]);
  if (inet_pton(AF_INET, std::string(parts[0]).c_str(), &address) != 1 || !bits || *bits < 16 ||
      *bits > 28) {
    return std::nullopt;
  }
  const std::uint32_t size = 1U << (32 - *bits);
  return AddressRange{ntohl(address.s_addr) & ~(size - 1), size};
}

std::string_view Instance::state_name() const {
  constexpr std::array names{"pending",    "running",  "shutting-down",
                             "terminated", "stopping", "stopped"};
  return names.at(std::to_underlying(state) / 16);
}

std::string_view Instance::capacity_type() const {
  if (spot) return "spot";
  return reservation_id.empty() ? "on-demand" : "reserved";
}

std::string Instance::ip() const {
  return fmt::format("{}.{}.{}.{}", address >> 24, address >> 16 & 255, address >> 8 & 255,
                     address & 255);
}

std::string Instance::host_name() const {
  std::string dashed = ip();
  std::ranges::replace(dashed, '.', '-');
  return fmt::format("ip-{}.ec2.internal", dashed);
}

std::string Role::arn() const {
  return fmt::format("arn:aws:iam::{}:role{}{}", account_id, path, name);
}

std::string InstanceProfile::arn() const {
  return fmt::format("arn:aws:iam::{}:instance-profile{}{}", account_id, path, name);
}

std::string ec2_arn(std::string_view type, std::string_view id) {
  return fmt::format("arn:aws:ec2:{}:{}:{}/{}", region, type == "image" ? "" : account_id, type,
                     id);
}

Account::Account(Loop& event_loop, AccountOptions account_options)
    : loop(event_loop),
      options(std::move(account_options)),
      created_at(loop.now()),
      random(options.seed),
      faults(loop),
      message_sent(loop),
      scope_(loop) {
  for (const Keys& keys : {controller_keys, admin_keys}) {
    const bool admin = keys.id == admin_keys.id;
    identities[std::string(keys.id)] = {
        .key_id = std::string(keys.id),
        .secret = std::string(keys.secret),
        .arn = fmt::format("arn:aws:iam::{}:user/{}", account_id, admin ? "admin" : "controller"),
        .admin = admin};
  }
  add_cluster_resources(*this);
  add_public_images(*this);
  if (options.cluster.flavor == Flavor::eks) return;
  add_openshift_resources(*this);
  scope_.spawn(rotate_tokens());
}

Task<> Account::rotate_tokens() {
  while (true) {
    co_await sleep(loop, token_rotation);
    ignition.rotate(new_uuid());
  }
}

std::string Account::new_id(std::string_view prefix) {
  return fmt::format("{}-0{:016x}", prefix, random.next());
}

std::string Account::new_uuid() {
  const std::uint64_t high = random.next();
  const std::uint64_t low = random.next();
  return fmt::format("{:08x}-{:04x}-{:04x}-{:04x}-{:012x}", high >> 32, high >> 16 & 0xffff,
                     high & 0xffff, low >> 48, low & 0xffff'ffff'ffff);
}

Instant Account::visible_from() {
  const auto lag = faults.strike(Fault::Kind::lag);
  return loop.steady() + (lag ? lag->delay : 0s);
}

std::string Account::cluster_arn() const {
  return fmt::format("arn:aws:eks:{}:{}:cluster/{}", region, account_id, options.cluster.name);
}

Subnet& Account::add_subnet(const Zone& zone, std::string cidr, Tags subnet_tags) {
  const std::string id = new_id("subnet");
  const AddressRange range = AddressRange::parse(cidr).value();
  tags[id] = std::move(subnet_tags);
  return subnets[id] = {.id = id, .zone = &zone, .cidr = std::move(cidr), .range = range};
}

SecurityGroup& Account::add_security_group(std::string name, std::string description,
                                           Tags group_tags) {
  const std::string id = new_id("sg");
  tags[id] = std::move(group_tags);
  return security_groups[id] = {id, std::move(name), std::move(description)};
}

Reservation& Account::add_reservation(Reservation reservation, Tags reservation_tags) {
  const std::string id = new_id("cr");
  reservation.id = id;
  reservation.created_at = loop.now();
  tags[id] = std::move(reservation_tags);
  Reservation& added = reservations[id] = std::move(reservation);
  if (added.ends_at) scope_.spawn(expire(id));
  return added;
}

void Account::end_reservation(Reservation& reservation, std::string state) {
  reservation.state = std::move(state);
  for (auto& [id, instance] : instances) {
    if (instance.reservation_id != reservation.id) continue;
    if (reservation.kind == Reservation::Kind::standard) {
      instance.reservation_id.clear();
    } else {
      terminate(instance);
    }
  }
}

Task<> Account::expire(std::string reservation_id) {
  Reservation& reservation = reservations.at(reservation_id);
  if (reservation.kind == Reservation::Kind::capacity_block) {
    co_await sleep(loop, *reservation.ends_at - block_notice - loop.now());
    end_reservation(reservation, reservation.state);
  }
  co_await sleep(loop, *reservation.ends_at - loop.now());
  if (reservation.state == "active") end_reservation(reservation, "expired");
}

const Identity& Account::open_session(std::string_view role, std::string_view name,
                                      Duration lifetime) {
  const std::string key_id = fmt::format("SESSION{:016X}", random.next());
  return identities[key_id] = {
             .key_id = key_id,
             .secret = random.suffix(40),
             .session_token = random.suffix(64),
             .expires_at = loop.now() + std::min(lifetime, options.session_lifetime),
             .arn = fmt::format("arn:aws:sts::{}:assumed-role/{}/{}", account_id, role, name)};
}

Instance& Account::start(Instance instance, Tags instance_tags) {
  // Addresses go round in turn, so that a Node's name is not soon used again.
  Subnet& subnet = subnets.at(instance.spec.subnet_id);
  assert(subnet.free_addresses() > 0);
  const std::uint32_t usable = subnet.range.size - Subnet::reserved_addresses;
  do {
    instance.address = subnet.range.first + 4 + subnet.handed_out++ % usable;
  } while (!subnet.in_use.insert(instance.address).second);
  if (Reservation* reservation = find_in(reservations, instance.reservation_id))
    ++reservation->used;

  const Target target{.capacity_type = instance.capacity_type(),
                      .instance_type = instance.type->name,
                      .zone = instance.zone->name};
  if (faults.strike(Fault::Kind::never_join, target)) instance.boot_problem = "fault: never-join";
  if (const auto fault = faults.strike(Fault::Kind::memory, target)) {
    instance.real_memory_mib = fault->memory_mib;
  }

  const std::string id = new_id("i");
  instance.id = id;
  instance.launched_at = loop.now();
  instance.visible_at = visible_from();
  tags[id] = std::move(instance_tags);
  Instance& started = instances[id] = std::move(instance);
  enter(started, State::pending);
  scope_.spawn(boot(id));
  return started;
}

void Account::stop(Instance& instance) {
  if (!instance.alive()) return;
  enter(instance, State::stopping);
  scope_.spawn(halt(instance.id));
}

void Account::terminate(Instance& instance, Duration after) {
  scope_.spawn(shut_down(instance.id, after));
}

void Account::enter(Instance& instance, State state) {
  instance.state = state;
  publish("aws.ec2", "EC2 Instance State-change Notification", instance,
          {{"instance-id", instance.id}, {"state", instance.state_name()}});
  if (on_instance) on_instance(instance);
}

Task<> Account::boot(std::string id) {
  co_await sleep(loop, options.boot_time / 4);
  Instance* instance = find_in(instances, id);
  if (instance == nullptr || instance->state != State::pending) co_return;
  if (instance->key_refused) co_return terminate(*instance);
  enter(*instance, State::running);

  co_await sleep(loop, options.boot_time - options.boot_time / 4);
  instance = find_in(instances, id);
  if (instance == nullptr || instance->state != State::running) co_return;
  instance->booted = true;
  if (on_instance) on_instance(*instance);
}

Task<> Account::halt(std::string id) {
  co_await sleep(loop, options.shutdown_time);
  Instance* instance = find_in(instances, id);
  if (instance != nullptr && instance->state == State::stopping) enter(*instance, State::stopped);
}

Task<> Account::shut_down(std::string id, Duration after) {
  if (after > 0s) co_await sleep(loop, after);
  Instance* instance = find_in(instances, id);
  if (instance == nullptr || instance->state == State::shutting_down ||
      instance->state == State::terminated) {
    co_return;
  }
  enter(*instance, State::shutting_down);
  co_await sleep(loop, options.shutdown_time);

  subnets.at(instance->spec.subnet_id).in_use.erase(instance->address);
  if (Reservation* reservation = find_in(reservations, instance->reservation_id))
    --reservation->used;
  enter(*instance, State::terminated);
  co_await sleep(loop, terminated_stay_listed);
  tags.erase(id);
  instances.erase(id);
}

const Message& Account::enqueue(std::string body) {
  while (!queue.empty() && queue.front().sent_at + message_retention < loop.now()) {
    queue.pop_front();
  }
  message_sent.notify();
  return queue.emplace_back(new_uuid(), std::move(body), loop.now());
}

void Account::publish(std::string_view source, std::string_view detail_type, const Instance& about,
                      json::Object detail) {
  const std::string resource = source == "aws.health" ? about.id : ec2_arn("instance", about.id);
  enqueue(json::text(json::Object{{"version", "0"},
                                  {"id", new_uuid()},
                                  {"detail-type", detail_type},
                                  {"source", source},
                                  {"account", account_id},
                                  {"time", format_time(loop.now())},
                                  {"region", region},
                                  {"resources", json::Array{resource}},
                                  {"detail", std::move(detail)}}));
}

}  // namespace tenon::sandbox
